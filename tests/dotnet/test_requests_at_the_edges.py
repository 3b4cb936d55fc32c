"""Real requests that begin before a collection, outlast it, fire its stop rule, or are cut by a saved slice."""

import contextlib
import http.client
import random

import pytest

from dotnet import WebApp
from rows import pick
from sessions import collecting, finish, session, stop_event
from slices import check_slice


@pytest.fixture(scope="module")
def web():
    with WebApp() as running:
        running.load(["/fast", "/fail", "/throw", "/delay?ms=1", "/slow?ms=1", "/block?ms=1"], clients=1)
        yield running


@contextlib.contextmanager
def pending(web, path):
    """A request that has been sent. The connection gives its response."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", web.port, timeout=120)) as connection:
        connection.request("GET", path)
        yield connection


def test_the_request_that_fired_the_rule_is_first_and_still_awaits(cli, tmp_path, web):
    out = tmp_path / "out.tlark"
    with collecting(cli, "-o", out, "--pid", web.pid, "--profile=web", "--stop-on=request>1500ms",
                    "--after=0.2") as collector:
        web.load(["/fast", "/delay?ms=1"], clients=1)
        with pending(web, "/delay?ms=600000"):
            finish(collector)
    first, *others = cli.rows("requests", out, "--sort=-duration_ms")
    assert first["start_ms"] == pytest.approx(stop_event(cli, out)["fields"]["start_ms"], abs=1e-3)
    assert pick([first], "path", "fired_rule", "missing", "cause") == [("/delay", True, "end", "timer")]
    assert first["seen_ms"] >= 1500 and "awaiting a timer" in first["verdict"]
    assert pick(others, "fired_rule") == [(False,)] * 2
    cli.run("report", out, "-o", tmp_path / "report.html")
    details = (tmp_path / "report.html").read_text().split("<details")
    assert "fired the stop rule" in details[1]


def test_the_request_that_fired_the_rule_is_first_in_a_wrapped_recording(cli, tmp_path, web):
    out = tmp_path / "out.tlark"
    with collecting(cli, "-o", out, "--pid", web.pid, "-p", "Demo-Shop", "--circular-mb=2", "--stop-on=request>3000ms",
                    "--after=0") as collector, pending(web, "/delay?ms=600000"):
        web.load(["/noise?count=500"] * 80, clients=1)
        finish(collector)
    first = cli.rows("requests", out, "--sort=-duration_ms")[0]
    assert first["fired_rule"] and first["duration_ms"] is None
    assert first["start_ms"] == pytest.approx(stop_event(cli, out)["fields"]["start_ms"], abs=1e-3)


def test_a_request_that_began_before_the_collection_is_listed(cli, tmp_path, web):
    out = tmp_path / "out.tlark"
    with pending(web, "/gate/wait?page=3") as early:
        web.get("/gate/arrived")
        with session(cli, "early", "-o", out, "--pid", web.pid, "--profile=web"):
            web.load(["/fail", "/throw", "/gate/open"], clients=1)
            assert early.getresponse().read() == b"ok"
            early.request("GET", "/fast")
            early.getresponse().read()
            cli.run("stop", "early")
    rows = {row["url"]: row for row in cli.rows("requests", out)}
    assert pick([rows["/gate/wait?page=3"]], "missing", "duration_ms", "status") == [("start", None, 200)]
    assert pick([rows["/fail"], rows["/throw"]], "missing", "status") == [(None, 500)] * 2


def test_the_default_profile_leaves_failures_unknown(cli, tmp_path, web):
    out = tmp_path / "out.tlark"
    with session(cli, "plain", "-o", out, "--pid", web.pid):
        web.load(["/fail"] * 3 + ["/fast"], clients=1)
        cli.run("stop", "plain")
    assert pick(cli.rows("requests", out, "--group-by=url", "--text=/fail"), "count", "failed", "status_5xx") == [
        (3, None, None)]
    cli.run("report", out, "-o", tmp_path / "report.html")
    assert '–</b><span class="dim">Failed (status not recorded)' in (tmp_path / "report.html").read_text()


def test_slices_and_selections_of_a_web_collection(cli, tmp_path, web):
    out, saved, rng = tmp_path / "out.tlark", tmp_path / "saved.tlark", random.Random(1)
    with session(cli, "sliced", "-o", out, "--pid", web.pid, "--profile=web", "-p", "Demo-Shop"):
        web.load(["/slow?ms=300", "/block?ms=300"] + ["/fast", "/delay?ms=20", "/fail"] * 5)
        cli.run("stop", "sliced")
    rows = cli.rows("requests", out)
    for path, cause in ("/slow", "activity"), ("/block", "blocked"):
        [row] = [row for row in rows if row["path"] == path]
        start = round(row["start_ms"] + row["duration_ms"] / 2)
        cut = check_slice(cli, out, start, start + 20, saved)[0]
        assert pick([one for one in cut if one["path"] == path], "missing", "cause") == [("both", cause)]
    for _ in range(2):
        start, end = sorted(round(row["start_ms"] + rng.random() * row["seen_ms"], 3) for row in rng.sample(rows, 2))
        check_slice(cli, out, start, end, saved)

    cli.run("save", out, "--type=Hosting", "-o", saved, "--overwrite")
    verdicts = [row["verdict"] for row in cli.rows("requests", saved)]
    assert len(verdicts) == len(rows)
    assert all("this saved selection lacks" in verdict and "--profile" not in verdict for verdict in verdicts)


def test_a_circular_recording_has_rates_over_what_it_kept(cli, tmp_path, web):
    out = tmp_path / "out.tlark"
    with collecting(cli, "-o", out, "--pid", web.pid, "-p", "Demo-Shop", "--circular-mb=2",
                    "--stop-on=exception~declined", "--after=0") as collector:
        web.load(["/noise?count=500"] * 80 + ["/gc?ms=1", "/fail"], clients=1)
        finish(collector)
    [group], rows = cli.rows("requests", out, "--group-by=machine"), cli.rows("requests", out)
    first = rows[0]["start_ms"]
    [later] = cli.rows("requests", out, "--group-by=machine", f"--start={first / 2}")
    assert "wrapped" in cli.info(out)["warnings"][0] and group["count"] < 80
    # The time that was overwritten counts for nothing, so leaving half of it out changes no rate.
    assert later["per_second"] == group["per_second"] > 0
    [total] = cli.rows("gc", out, "--group-by=process")
    assert cli.rows("gc", out, "--group-by=process", f"--start={first / 2}") == [total] and total["paused_percent"] > 0
