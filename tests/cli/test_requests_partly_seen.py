"""Requests and activities of which a trace has only a part, and totals that it cannot tell."""

import random

import pytest

from etl_writer import EtlWriter
from nettrace_writer import NettraceWriter
from request_scenes import Core, Iis
from rows import pick
from slices import check_slice


@pytest.fixture
def core(tmp_path):
    """/slow spends 1,998 of 2,000 ms in an activity, /quick fails, and /hung never ends."""
    with NettraceWriter(tmp_path / "core.nettrace") as out:
        web = Core(out)
        web.start(1000, 1, "/slow", "a")
        web.write("begin", 1001, (1, 1), 7, parent=1)
        web.start(1500, 2, "/quick", "b", tid=102)
        web.stop(1510, 2, "b", status=500, tid=102)
        web.write("finish", 2999, (1, 1), 7)
        web.stop(3000, 1, "a")
        web.start(4000, 3, "/hung", "c")
        out.sample(10_000, [0x1000], tid=103)
    return tmp_path / "core.nettrace"


def save(cli, trace, *options):
    cli.run("save", trace, *options, "-o", trace.with_name("saved.tlark"), "--overwrite")
    return trace.with_name("saved.tlark")


def test_a_request_that_spans_a_slice_is_listed_and_marked(cli, core):
    saved = save(cli, core, "--start=2000", "--end=2100")
    [row] = cli.rows("requests", saved)
    assert pick([row], "url", "status", "missing", "duration_ms", "seen_ms", "cause") == [
        ("/slow", 200, "both", 2000, 100, "activity")]
    assert row["verdict"] == ("It began before and ended after the time that the trace covers, and took 2,000 ms in "
                              "all; 100 of the 100 ms seen in Work.")
    assert cli.rows("sql", saved, "SELECT url, missing FROM requests") == [{"url": "/slow", "missing": "both"}]
    assert cli.rows("events", saved) == []


def test_a_slice_keeps_a_request_that_never_ends(cli, core):
    rows = cli.rows("requests", save(cli, core, "--start=5000", "--end=6000"))
    assert pick(rows, "url", "missing", "duration_ms", "seen_ms") == [("/hung", "both", None, 1000)]


def test_a_slice_keeps_the_activities_around_its_events(cli, core):
    options = "--type=App/", "--columns=StartStopActivity,ActivityInfo,DURATION_MSEC"
    assert cli.run("events", save(cli, core, "--start=2500", "--end=2999.5"), *options).stdout == \
        cli.run("events", core, "--start=2500", "--end=2999.5", *options).stdout


def test_a_late_record_of_the_iis_log_adds_no_request_to_a_slice(cli, tmp_path):
    with EtlWriter(tmp_path / "iis.etl") as etl:
        web = Iis(etl)
        web.request(10, 1, "/early", 5)
        web.request(1000, 2, "/late", 5)
        web.log(1100, "/early", 5)
    assert pick(check_slice(cli, tmp_path / "iis.etl", 900, 1100, tmp_path / "saved.tlark")[0], "url") == [("/late",)]


def test_rates_divide_by_the_covered_time(cli, core):
    assert pick(cli.rows("requests", core, "--group-by=machine"), "count", "per_second") == [(3, pytest.approx(0.3))]
    for args in ([core, "--start=1400", "--end=1900"], [save(cli, core, "--start=1400", "--end=1900")]):
        assert pick(cli.rows("requests", *args, "--group-by=machine"), "count", "per_second") == [(2, 4)]


def test_a_request_without_an_end_can_be_the_slowest(cli, core, tmp_path):
    assert pick(cli.rows("requests", core, "--sort=-duration_ms"), "url") == [("/hung",), ("/slow",), ("/quick",)]
    assert pick(cli.rows("requests", core, "--sort=duration_ms"), "url") == [("/quick",), ("/slow",), ("/hung",)]
    assert pick(cli.rows("requests", core, "--group-by=machine"), "slowest_id", "max_ms", "total_ms", "p99_ms") == [
        (3, 6000, 8010, 2000)]
    cli.run("report", core, "-o", tmp_path / "report.html")
    assert ">≥ 6" in (tmp_path / "report.html").read_text()


def test_a_selection_by_type_says_that_it_lacks_events(cli, core):
    slow = cli.rows("requests", save(cli, core, "--type=Hosting"))[0]
    assert slow["cause"] == "unexplained" and "this saved selection lacks" in slow["verdict"]
    assert "collect" not in slow["verdict"] + slow["advice"]
    # Without their Stops, requests must not seem to last until the trace ends.
    rows = cli.rows("requests", save(cli, core, "--type=Hosting/Request/Start"))
    assert pick(rows, "missing", "seen_ms") == [("end", 0)] * 3
    assert "selection lacks the events" in cli.run("requests", save(cli, core, "--type=App/")).stderr


def test_failures_are_unknown_without_statuses(cli, tmp_path):
    with NettraceWriter(tmp_path / "plain.nettrace") as out:
        web = Core(out)
        for n, path in enumerate(["/a", "/a", "/b"], 1):
            web.start(10 * n, n, path)
            if path == "/b":
                web.write("unhandled", 10 * n + 1, n)
            web.stop(10 * n + 2, n)
    keys = "failed", "failed_at_least", "no_status", "status_2xx", "status_5xx"
    assert pick(cli.rows("requests", tmp_path / "plain.nettrace", "--group-by=url"), *keys) == [
        (None, 0, 2, None, None), (1, 1, 1, None, None)]
    assert "Status not recorded" in cli.run("requests", tmp_path / "plain.nettrace", "--group-by=url").stderr
    cli.run("report", tmp_path / "plain.nettrace", "-o", tmp_path / "report.html")
    assert '≥ 1</b><span class="dim">Failed (status not recorded)' in (tmp_path / "report.html").read_text()


def test_a_call_without_an_end_has_not_succeeded(cli, tmp_path):
    with NettraceWriter(tmp_path / "call.nettrace") as out:
        Core(out).write("call", 1, 1, "http", "a", 80, "/")
    assert pick(cli.rows("requests", tmp_path / "call.nettrace", "--calls"), "duration_ms", "failed") == [(None, None)]


def write_busy_server(path, rng):
    """Overlapping requests with SQL commands, and collections of both kinds."""
    with EtlWriter(path) as etl:
        app, writes = Iis(etl, threads=range(101, 125)), []
        for n in range(1, 21):
            at, length, tid = rng.uniform(1, 900), rng.choice((5, 50, 400)), 104 + n
            writes += [(at, app.start, (n, f"/page{n % 3}"), tid), (at + 1, app.enter, (n, "Handler"), tid),
                       (at + 2, app.sql, (n, f"SELECT {n}"), tid), (at + length / 2, app.sql, (n,), tid),
                       (at + length - 1, app.leave, (n, "Handler"), tid),
                       (at + length, app.end, (n, rng.choice((200, 500))), tid)]
        for n, at in enumerate(range(0, 1300, 100)):
            writes += [(at + 1, app.suspend, (), 102), (at + 2, app.gc_start, (2 * n, 2, 0, 1), 102),
                       (at + 10, app.restart, (), 102), (at + 30, app.suspend, (), 102),
                       (at + 31, app.gc_start, (2 * n + 1, 0, 0, 2), 102), (at + 50, app.gc_stop, (2 * n + 1,), 102),
                       (at + 51, app.restart, (), 102), (at + 70, app.gc_stop, (2 * n,), 103)]
        for at, write, args, tid in sorted(writes, key=lambda each: each[0]):
            write(round(at, 3), *args, tid=tid)


@pytest.mark.parametrize("seed", range(3))
def test_a_saved_slice_answers_as_the_range_does(cli, tmp_path, seed):
    rng = random.Random(seed)
    write_busy_server(tmp_path / "busy.etl", rng)
    requests, collections = [], []
    for _ in range(4):
        start = rng.randrange(1, 1000)
        found = check_slice(cli, tmp_path / "busy.etl", start, start + rng.choice((3, 40, 250)), tmp_path / "s.tlark")
        requests += found[0]
        collections += found[1]
    assert any(row["missing"] for row in requests) and any(row["missing"] for row in collections)
