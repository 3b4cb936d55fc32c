import pytest

from nettrace_writer import NettraceWriter, activity_id


def path(*numbers):
    return activity_id(list(numbers), 100)


@pytest.fixture
def trace(tmp_path):
    """Two slow requests overlap, hop between threads and share ids. A third lacks its Start, a fourth its Stop."""
    with NettraceWriter(tmp_path / "web.nettrace") as out:
        request_start = out.event_type("Web", 1, "RequestStart", "url:string", opcode=1)
        request_stop = out.event_type("Web", 2, "RequestStop", opcode=2)
        lookup_start = out.event_type("Web", 3, "LookupStart", "call:i32", opcode=1)
        lookup_stop = out.event_type("Web", 4, "LookupStop", "call:i32", opcode=2)
        miss = out.event_type("Web", 5, "Miss", "call:i32")
        request_stop.write(1, activity=path(1, 9))
        for call, at in ((1, 10), (2, 20)):
            request_start.write(at, f"/{call}", activity=path(1, 3))
            lookup_start.write(at + 1, call, activity=path(1, 3, 1), related=path(1, 3))
            miss.write(at + 2, call, activity=path(1, 3, 1), tid=102)
        for call, at in ((1, 100), (2, 300)):
            lookup_stop.write(at, call, activity=path(1, 3, 1), tid=103)
            request_stop.write(at + 1, activity=path(1, 3), tid=103)
        request_start.write(400, "/open", activity=path(1, 1000))
        miss.write(401, 4, activity=path(1, 1000))
    return tmp_path / "web.nettrace"


def values(cli, trace, statement):
    return [tuple(row.values()) for row in cli.rows("sql", trace, statement)]


def test_durations_survive_reused_ids(cli, trace):
    found = values(cli, trace, "SELECT time_ms, DURATION_MSEC FROM events WHERE name LIKE '%/Stop'")
    assert found == [(1, None), (100, 89), (101, 91), (300, 279), (301, 281)]
    slow = cli.rows("events", trace, "--type=Stop", "--where=DURATION_MSEC > 90", "--sort=-DURATION_MSEC")
    assert [row["time_ms"] for row in slow] == [301, 300, 101]


def test_labels(cli, trace):
    assert values(cli, trace, "SELECT StartStopActivity, ActivityInfo FROM events WHERE name = 'Web/Miss'") == [
        ("Lookup(//1/3/1/)", "Request > Lookup")] * 2 + [("Request(//1/1000/)", "Request")]


@pytest.mark.parametrize("key, times", [
    ("//1/3/@10", [10, 11, 12, 100, 101]),
    ("//1/3/@25", [20, 21, 22, 300, 301]),
    ("//1/3/1/@11", [11, 12, 100]),
    ("//1/3/1", [11, 12, 21, 22, 100, 300]),
    (str(path(1, 1000)), [400, 401]),
    ("//1/3/@5", []),
])
def test_only_this_activity(cli, trace, key, times):
    assert [row["time_ms"] for row in cli.rows("events", trace, f"--activity={key}")] == times


def test_a_reused_id_is_told(cli, trace):
    assert "2 activities have the id //1/3/" in cli.run("events", trace, "--activity=//1/3/").stderr
    assert [cli.run("events", trace, f"--activity={key}").stderr for key in ("//1/3/@10", "//1/1000/")] == ["", ""]


def test_bad_key(cli, trace):
    assert "is no activity" in cli.run("events", trace, "--activity=//1/x/", status=2).stderr


def test_keys_without_activity_ids(cli, tmp_path):
    with NettraceWriter(tmp_path / "keys.nettrace") as out:
        job_start = out.event_type("App", 1, "JobStart", "jobId:i32", opcode=1)
        job_stop = out.event_type("App", 2, "JobStop", "jobId:i32", opcode=2)
        begin = out.event_type("App", 3, "BeginWrite", "size:i32")
        end = out.event_type("App", 4, "EndWrite")
        job_start.write(1, 7)
        job_start.write(2, 8)
        begin.write(3, 0, tid=101)
        begin.write(4, 0, tid=102)
        job_stop.write(10, 7, tid=102)
        end.write(20, tid=101)
        job_stop.write(30, 9)
    found = values(cli, tmp_path / "keys.nettrace", "SELECT DURATION_MSEC FROM events WHERE time_ms >= 10")
    assert found == [(9,), (17,), (None,)]


def activities(cli, trace, *options):
    keys = "start_ms duration_ms name activity parent missing".split()
    return [tuple(row[key] for key in keys) for row in cli.rows("activities", trace, *options)]


def test_the_table_has_a_row_for_each_activity(cli, trace):
    assert activities(cli, trace) == [
        (None, None, "Request", "//1/9/", None, "start"),
        (10, 91, "Request", "//1/3/", None, None), (11, 89, "Lookup", "//1/3/1/", "Request", None),
        (20, 281, "Request", "//1/3/", None, None), (21, 279, "Lookup", "//1/3/1/", "Request", None),
        (400, None, "Request", "//1/1000/", None, "end")]
    assert values(cli, trace, "SELECT name, max(duration_ms) FROM activities GROUP BY name") == [
        ("Lookup", 279), ("Request", 281)]


def test_a_slice_lists_the_activities_that_began_before_it(cli, trace, tmp_path):
    cli.run("save", trace, "-o", tmp_path / "slice.tlark", "--start=200", "--end=350")
    expected = [(20, 281, "Request", "//1/3/", None, None), (21, 279, "Lookup", "//1/3/1/", "Request", None)]
    assert activities(cli, trace, "--start=200", "--end=350") == expected
    assert activities(cli, tmp_path / "slice.tlark", "--sort=start_ms") == expected
