"""One collection of the web app, whose tables must agree with what the app measured itself."""

import contextlib
import http.client

import pytest

from dotnet import WebApp
from programs import Cli
from sessions import session


def ask(web, path):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", web.port)) as connection:
        connection.request("GET", path)
        return connection.getresponse().read().decode()


@pytest.fixture(scope="module")
def collected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("totals")
    cli, trace = Cli(folder / "private"), folder / "web.tlark"
    # A collection every 4 MB, so that little is allocated before the first one and after the last.
    with WebApp(env={"DOTNET_GCgen0size": "400000"}) as web:
        cli.env["TMPDIR"] = str(web.tmpdir)
        web.get("/fast")
        with session(cli, "totals", "-o", trace, "--pid", web.pid, "--profile=web"):
            allocated = int(ask(web, "/allocate?mb=400"))
            owner, waited = ask(web, "/contend?count=3&ms=200").split()
            cli.run("stop", "totals")
    return cli, trace, {"bytes": allocated, "owner": int(owner), "waited_ms": float(waited)}


def test_the_planted_type_is_on_top(collected):
    cli, trace, measured = collected
    top = cli.rows("allocations", trace, "--group-by=type", "--measure=bytes", "--sort=-sum")[0]
    assert top["type"] == "Parcel" and top["sum"] == pytest.approx(measured["bytes"], rel=0.1)
    [total] = cli.rows("gc", trace, "--group-by=process")
    assert total["allocated_bytes"] == pytest.approx(measured["bytes"], rel=0.1) and total["mode"] == "workstation"


def test_the_planted_lock_is_on_top_and_counted_once(collected):
    cli, trace, measured = collected
    top = cli.rows("locks", trace, "--where=kind == lock", "--group-by=lock owner_tid tid", "--measure=duration_ms",
                   "--sort=-sum")[0]
    assert (top["owner_tid"], top["count"]) == (measured["owner"], 3)
    # Each lock is held for 200 ms after the wait has begun, and the app's stopwatch runs around all of that.
    assert 3 * 200 * 0.99 <= top["sum"] <= measured["waited_ms"]
    waits = cli.rows("locks", trace, f"--where=tid == {top['tid']} && duration_ms Exists")
    assert all(later["start_ms"] >= wait["start_ms"] + wait["duration_ms"] / 2 for wait, later in zip(waits, waits[1:]))


def test_compilations_have_the_modules_that_were_loaded_before(collected):
    cli, trace, _ = collected
    first = cli.rows("jit", trace, "--where=method Contains Work.AllocateParcels")[0]
    assert (first["module"], first["background"]) == ("webapp", False) and first["duration_ms"] > 0
    [runtime] = cli.rows("modules", trace, "--where=module == libcoreclr.so")
    assert runtime["load_ms"] is None and runtime["bytes"] > 1_000_000
