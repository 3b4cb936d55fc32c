"""Stop rules while activity ids are reused and events are lost."""

import contextlib
import signal
import socket

from dotnet import within_memory
from sessions import collecting, fields, finish, status, stop_event, wait_for

# With these events on, .NET 10.0.0 gives the requests of one connection the same activity id.
KESTREL = "Microsoft-AspNetCore-Server-Kestrel:0:4"


@contextlib.contextmanager
def unanswered(web, path):
    with socket.create_connection(("127.0.0.1", web.port)) as connection:
        connection.sendall(f"GET {path} HTTP/1.1\r\nHost: test\r\n\r\n".encode())
        yield connection


def test_the_slow_request_is_told_from_others_with_its_activity_id(cli, tmp_path, webapp):
    """Before it begins, others with that id have overlapped for longer than the threshold."""
    out = tmp_path / "out.tlark"
    webapp.load(["/delay?ms=1", "/slow", "/call?ms=1"])
    with collecting(cli, "-o", out, "--pid", webapp.pid, "-p", KESTREL, "--stop-on=request>2s",
                    "--after=0") as collector:
        webapp.get("/overlap?count=90&ms=150&slow=60")
        finish(collector)
    stop = stop_event(cli, out)
    assert "GET /slow" in stop["fields"]["reason"]
    starts = cli.rows("events", out, "--type=Hosting/Request/Start")
    [slow] = [start for start in starts if start["fields"]["path"] == "/slow"]
    assert sum(start["activity"] == slow["activity"] for start in starts) > 10
    assert stop["activity"] == slow["activity"] and abs(stop["fields"]["start_ms"] - slow["time_ms"]) < 0.001


def test_a_request_rule_fires_although_other_events_are_lost(cli, tmp_path, webapp):
    out = tmp_path / "out.tlark"
    with collecting(cli, "-o", out, "--pid", webapp.pid, "--profile=events", "-p", "Demo-Shop", "--stop-on=request>4s",
                    "--after=0", prefix=within_memory(tmp_path / "cgroup", 16)) as collector:
        with unanswered(webapp, "/gate/wait"):
            webapp.get("/gate/arrived")
            collector.send_signal(signal.SIGSTOP)
            webapp.get("/noise/one-thread?count=20000")
            collector.send_signal(signal.SIGCONT)
            wait_for(lambda: webapp.get("/noise/one-thread?count=1") and status(cli, collector.name)["lost"],
                     "the loss")
            finish(collector)
    assert "GET /gate/wait" in stop_event(cli, out)["fields"]["reason"] and cli.info(out)["lost"] > 0


def test_a_lost_stop_raises_no_false_alarm(cli, tmp_path, webapp):
    """Nothing is written after the loss that would reveal it. The stopped collector continues by itself."""
    out = tmp_path / "out.tlark"
    webapp.get("/slow?misses=1")
    with collecting(cli, "-o", out, "--pid", webapp.pid, "--profile=events", "-p", "Demo-Shop",
                    "--stop-on=activity:Lookup>1s", "--duration=5", "--after=0",
                    prefix=within_memory(tmp_path / "cgroup", 16)) as collector:
        collector.send_signal(signal.SIGSTOP)
        webapp.get("/slow?misses=1000000")
        finish(collector)
    assert stop_event(cli, out)["fields"]["rule"] == ""
    assert len(fields(cli, out, "Demo-Shop/Lookup/Start")) == 1 and fields(cli, out, "Demo-Shop/Lookup/Stop") == []
