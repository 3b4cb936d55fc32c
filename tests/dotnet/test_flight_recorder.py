"""The circular bound and the stop rules, on the web app."""

import contextlib
import os
import signal
import threading

import pytest

from dotnet import WebApp
from sessions import collecting, fields, finish, session, stop_event, wait_for

NOISE_BYTES = 128  # at least so many of each /noise event do not compress


@pytest.fixture(scope="module")
def web():
    with WebApp() as running:
        running.load(["/fast", "/slow", "/noise?count=1"])
        yield running


@contextlib.contextmanager
def sizes_of(path):
    """The sizes of the file with its journal, as often as they can be read."""
    sizes, done = [], threading.Event()

    def size(name):
        try:
            return os.stat(name).st_size
        except FileNotFoundError:
            return 0

    def watch():
        while not done.wait(0.001):
            sizes.append(size(path) + size(f"{path}-journal"))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()


def request_in_background(web, path):
    """One that ends with the app."""
    def request():
        with contextlib.suppress(OSError):
            web.get(path)

    thread = threading.Thread(target=request, daemon=True)
    thread.start()
    return thread


def test_the_slow_request_is_caught_within_the_bound(cli, tmp_path, web):
    out, bound = tmp_path / "out.tlark", 2_000_000
    with sizes_of(out) as sizes, collecting(cli, "-o", out, "--pid", web.pid, "-p", "Demo-Shop:*:*:stacks",
                                            "--circular-mb=2", "--stop-on=request>1500ms", "--after=0.2") as collector:
        cli.run("mark", collector.name, "oldest")
        for _ in range(5 * bound // NOISE_BYTES // 500):
            web.get("/noise?count=500")
        slow = request_in_background(web, "/slow?ms=600000")
        finish(collector)
        assert slow.is_alive()
    assert bound / 2 < max(sizes) <= bound
    info, stop = cli.info(out), stop_event(cli, out)
    assert info["complete"] and info["lost"] == 0 and "wrapped" in info["warnings"][0]
    assert fields(cli, out, "Tracelark/Mark") == []
    assert "GET /slow" in stop["fields"]["reason"]
    assert stop["time_ms"] == pytest.approx(stop["fields"]["start_ms"] + 1500)
    (start,) = cli.rows("events", out, "--type=Hosting/Request/Start", "--text=/slow")
    assert start["activity"] == stop["activity"] and start["pid"] == web.pid and start["process"] == "webapp"
    noise = cli.rows("events", out, "--type=Demo-Shop/CacheMiss")
    assert len(noise) > 1000 and all(event["fields"] and "_bytes" not in event["fields"] for event in noise)
    frames = cli.rows("stacks", out, "--kind=events", "--type=Demo-Shop/CacheMiss")
    assert any(row["name"].startswith("webapp!") and row["inclusive_count"] >= len(noise) - 1 for row in frames)


@pytest.mark.parametrize("rule, path, words", [
    ("exception~InvalidOperation", "/fail", "InvalidOperationException"),
    ("gc>1ms", "/gc?ms=50", "garbage collection"),
    ("activity:Lookup>300ms", "/slow?ms=600000", "Demo-Shop/Lookup/Start"),
    ("event:Demo-Shop/PaymentFailed", "/fail", "Demo-Shop/PaymentFailed"),
])
def test_each_rule_fires_on_a_real_process(cli, tmp_path, web, rule, path, words):
    out = tmp_path / "out.tlark"
    with collecting(cli, "-o", out, "--pid", web.pid, "--profile=events", "-p", "Demo-Shop", "--stop-on", rule,
                    "--after=0") as collector:
        request_in_background(web, path)
        finish(collector)
    stop = stop_event(cli, out)
    assert words in stop["fields"]["reason"] and stop["pid"] == web.pid


def test_perfviews_keys_narrow_a_provider(cli, tmp_path, web):
    out = tmp_path / "out.tlark"
    with session(cli, "s", "-o", out, "--pid", web.pid, "--profile=events",
                 "-p", f"*Demo-Shop:@EventIDsToEnable=1 2;@EventIDStacksToEnable=1;@ProcessIDFilter={web.pid}",
                 "-p", "Microsoft.AspNetCore.Hosting:@ProcessNameFilter=other.exe"):
        web.get("/fast")
        cli.run("stop", "s")
    kept = cli.rows("sql", out, "SELECT id, HasStack AS has_stack FROM events WHERE provider REGEXP 'Demo|Hosting'")
    assert sorted((row["id"], bool(row["has_stack"])) for row in kept) == [(1, True), (2, False)]


def test_a_stalled_target_cannot_hang_stop(cli, tmp_path, web):
    out = tmp_path / "out.tlark"
    with session(cli, "s", "-o", out, "--pid", web.pid, "--profile=web", "-p", "Demo-Shop,demo-shop-rich"):
        web.get("/fast")
        wait_for(lambda: fields(cli, out, "Demo-Shop/Order/Stop"))
        os.kill(web.pid, signal.SIGSTOP)
        try:
            said = cli.run("stop", "s").stderr
        finally:
            os.kill(web.pid, signal.SIGCONT)
    assert cli.info(out)["complete"] and web.get("/fast") == 200
    assert "demo-shop-rich wrote no events. Did you mean Demo-Shop-Rich?" in said
