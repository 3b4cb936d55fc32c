"""The options that every table verb shares, and the table of exceptions."""

import struct

import pytest

from etl_writer import EtlWriter
from nettrace_writer import NettraceWriter
from programs import SOURCE
from request_scenes import Iis
from rows import pick

SAMPLE = SOURCE / "data/sample/sample.tlark"


def write_server(path, seconds, throws):
    """Two requests and three collections, in a recording of this length. `throws` has a time and a type for each."""
    with EtlWriter(path, cpus=1) as etl:
        web = Iis(etl, machine="web1")
        for number, pause in enumerate([0.5, 4, 2], 1):
            web.collect(number * 10, number * 10 + pause, number)
        web.start(100, 1, "/pay")
        web.sql(101, 1, "select 1")
        web.sql(103, 1)
        web.throw(104, "Declined", "in the request")
        web.end(110, 1, 500)
        web.request(200, 2, "/cart", 30)
        for at, kind in throws:
            web.throw(at, kind, "outside", tid=102)
        etl.thread(seconds * 1000, 100, 103)
    return path


@pytest.fixture
def after(tmp_path):
    return write_server(tmp_path / "after.etl", 2, [(300, "Timeout"), (400, "Timeout"), (1500, "Timeout")])


@pytest.fixture
def before(tmp_path):
    return write_server(tmp_path / "before.etl", 4, [(300, "Timeout"), (400, "Gone")])


def test_exceptions(cli, after):
    rows = cli.rows("exceptions", after)
    assert rows[0] == {"time_ms": 104, "type": "Declined", "message": "in the request", "process": "w3wp", "pid": 100,
                       "tid": 101, "machine": "web1", "request": 1}
    assert pick(rows[1:], "time_ms", "tid", "request") == [(300, 102, None), (400, 102, None), (1500, 102, None)]
    assert pick(cli.rows("exceptions", after, "--group-by=type"), "type", "count") == [("Timeout", 3), ("Declined", 1)]
    assert len(cli.rows("exceptions", after, "--where=type == timeout && ThreadID == 102", "--end=400")) == 2
    assert cli.rows("sql", after, "SELECT url, type FROM exceptions e JOIN requests r ON r.id = e.request") == [
        {"url": "/pay", "type": "Declined"}]


def test_exceptions_of_a_nettrace_and_of_a_collection(cli, tmp_path):
    with NettraceWriter(tmp_path / "app.nettrace") as out:
        throw = out.event_type("Microsoft-Windows-DotNETRuntime", 80, version=1)
        out.event(5, throw, "Oops\0Zoë\0".encode("utf-16-le") + struct.pack("<QIHH", 0, 0, 0, 0))
    assert pick(cli.rows("exceptions", tmp_path / "app.nettrace"), "time_ms", "type", "message") == [(5, "Oops", "Zoë")]
    [thrown], [event] = cli.rows("exceptions", SAMPLE), cli.rows("events", SAMPLE, "--type=/Exception/Start")
    assert (thrown["time_ms"], thrown["type"]) == (event["time_ms"], event["fields"]["ExceptionType"])
    [request] = cli.rows("requests", SAMPLE, "--where=exception Exists")
    assert thrown["request"] == request["id"]


def test_a_trace_without_exceptions_says_so(cli, tmp_path):
    with EtlWriter(tmp_path / "quiet.etl") as etl:
        etl.process(1, 100, "idle.exe")
    assert "no exceptions" in cli.run("exceptions", tmp_path / "quiet.etl").stderr


def test_where_sort_limit_and_columns(cli, after):
    rows = cli.rows("gc", after, "--where=pause_ms > 1", "--sort=-pause_ms", "--limit=3", "--columns=number,pause_ms")
    assert rows == [{"number": 2, "pause_ms": 4}, {"number": 3, "pause_ms": 2}]
    assert pick(cli.rows("gc", after, "--where=pause_ms > 1", "--group-by=process"), "count", "pause_ms") == [(2, 6)]
    assert pick(cli.rows("gc", after, "--group-by=process", "--measure=pause_ms"), "count", "p50") == [(3, 2)]
    for option in "--where=absent > 1", "--sort=absent", "--columns=absent", "--group-by=absent", "--measure=absent":
        assert option.split("=")[0] in cli.run("gc", after, option, status=2).stderr


def test_threads_add_up_to_their_process(cli):
    [group] = cli.rows("threads", SAMPLE, "--group-by=process", "--measure=cpu_ms")
    [process] = cli.rows("processes", SAMPLE)
    assert (group["process"], group["sum"]) == (process["process"], pytest.approx(process["cpu_ms"]))


def test_a_name_filters_rows_if_it_is_a_key_and_else_events(cli, after):
    def types(query):
        return [row["name"].split("/", 1)[1] for row in cli.rows("types", after, "--type=DotNET", f"--where={query}")]
    assert types("count == 4") == ["Exception/Start"]
    assert types("fields.Count == 2") == ["GC/Start", "GC/Stop"]
    assert types("ExceptionType == Timeout && count == 3") == ["Exception/Start"]
    assert pick(cli.rows("threads", after, "--where=ExceptionType == Timeout"), "tid") == [(102,)]
    assert pick(cli.rows("calls", after, "--where=duration_ms == 2 && status == 500"), "text") == [("select 1",)]
    assert pick(cli.rows("requests", after, "--calls", "--where=duration_ms == 10"), "duration_ms") == [(2,)]


def test_baselines_and_rates(cli, after, before):
    def compare(*options):
        rows = cli.rows("exceptions", after, f"--baseline={before}", "--group-by=type", *options)
        return {row["type"]: (row["count"], row["count_baseline"], row["count_change"]) for row in rows}
    assert compare() == {"Timeout": (3, 1, 2), "Declined": (1, 1, 0), "Gone": (0, 1, -1)}
    assert compare("--per-second") == {"Timeout": (1.5, 0.25, 1.25), "Declined": (0.5, 0.25, 0.25),
                                       "Gone": (0, 0.25, -0.25)}
    assert "covers 2,000 ms and the baseline 4,000 ms" in cli.run("types", after, f"--baseline={before}").stderr
    assert "covers" not in cli.run("types", after, f"--baseline={before}", "--per-second").stderr
    [row] = cli.rows("types", after, "--type=Exception", "--start=1000", "--baseline=0..500", "--per-second")
    assert (row["count"], row["count_baseline"]) == (1, 6)
    rows = cli.rows("requests", after, "--group-by=url", f"--baseline={before}")
    assert sorted(pick(rows, "url", "p50_ms", "p50_ms_change")) == [("/cart", 30, 0), ("/pay", 10, 0)]


def test_unknown_stays_unknown(cli, after, before):
    assert pick(cli.rows("threads", after, "--group-by=process", "--measure=cpu_ms"), "sum") == [(None,)] * 2
    assert set(pick(cli.rows("threads", after, f"--baseline={before}"), "cpu_ms", "cpu_ms_change")) == {(None, None)}


def test_rows_of_stacks(cli):
    rows = cli.rows("stacks", SAMPLE)
    chosen = sorted((row for row in rows if row["exclusive_count"] > 1), key=lambda row: -row["inclusive_count"])
    options = "--where=exclusive_count > 1", "--sort=-inclusive_count", "--limit=4"
    assert len(chosen) > 4 and cli.rows("stacks", SAMPLE, *options) == chosen[:4]


def test_stacks_per_second_scale_the_baseline(cli, after, before):
    rows = cli.rows("stacks", after, "--kind=events", "--type=Exception", f"--baseline={before}", "--per-second",
                    "--where=name == ROOT")
    assert pick(rows, "inclusive_count") == [(4 / 2 - 3 / 4,)]


def test_output_file(cli, after, before, tmp_path):
    out = tmp_path / "out.csv"
    assert cli.run("gc", after, "--columns=number", "-o", out).stdout == ""
    assert out.read_text().split() == ["number", "1", "2", "3"]
    assert "--overwrite" in cli.run("gc", after, "-o", out, status=1).stderr
    cli.run("gc", after, "--sort=absent", "-o", out, "--overwrite", status=2)
    assert out.read_text().split() == ["number", "1", "2", "3"]
    assert "being read" in cli.run("gc", after, f"--baseline={before}", "-o", before, "--overwrite", status=1).stderr
