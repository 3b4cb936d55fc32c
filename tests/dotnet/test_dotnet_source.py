"""What a collection gets from .NET processes: those that run, come later, are launched, stall or die."""

import os
import random
import shutil
import signal
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest

import dotnet
from dotnet import Flood, WebApp
from fake_runtime import fake_runtime
from programs import SOURCE
from sessions import wait_for

ORDER = ["Demo-Shop/Order/Start", "Demo-Shop/OrderPriced", "Demo-Shop/Order/Stop"]


class Session:
    def __init__(self, cli, path):
        self.cli, self.path, self.running = cli, path, False

    def start(self, *options, profile="events"):
        self.cli.run("start", "test", "-o", self.path, f"--profile={profile}", *options)
        self.running = True

    def stop(self):
        self.running = False
        self.cli.run("stop", "test")

    def kill(self):
        os.kill(self.cli.rows("query", "test")[0]["pid"], signal.SIGKILL)
        self.running = False

    def events(self, pattern, *options):
        return self.cli.rows("events", self.path, f"--type={pattern}", *options)

    def count(self, pattern):
        return int(self.cli.run("events", self.path, f"--type={pattern}", "--count").stdout)

    def frames(self, pattern):
        return {row["name"] for row in self.cli.rows("stacks", self.path, "--kind=events", f"--type={pattern}")}

    def warnings(self):
        return "\n".join(self.cli.info(self.path)["warnings"])


@pytest.fixture
def session(cli, tmp_path):
    made = Session(cli, tmp_path / "out.tlark")
    yield made
    if made.running:
        cli.run("stop", "test", status=(0, 1))


@pytest.fixture(scope="module")
def shared_app():
    with WebApp(env={"SHOP_PASSWORD": "correct-horse"}) as running:
        running.load(["/fast", "/fail"])
        yield running


def has_frame(frames, part):
    return any(part in frame for frame in frames)


def test_keywords_level_arguments_stacks_and_activities(session, shared_app):
    session.start(f"--pid={shared_app.pid}", "-p", "Demo-Shop:0x1:4:stacks", "-p", "Microsoft.AspNetCore.Hosting", "-p",
                  "System.Runtime:0:4:EventCounterIntervalSec=1")
    shared_app.load(["/fast", "/slow", "/fail"] * 3, clients=1)
    wait_for(lambda: session.count("EventCounters"))
    session.stop()

    events = session.events("^Demo-Shop/")
    assert Counter(event["name"] for event in events) == {ORDER[0]: 3, ORDER[2]: 3, "Demo-Shop/PaymentFailed": 3}
    assert {event["process"] for event in events} == {"webapp"} and {e["pid"] for e in events} == {shared_app.pid}
    activities = [event["activity"] for event in events if "/Order/" in event["name"]]
    assert activities[::2] == activities[1::2] and len(set(activities)) == 3 and all(activities)
    assert has_frame(session.frames("PaymentFailed"), "webapp!ShopEvents.PaymentFailed(")
    assert session.count("Hosting/Request/Start") == 9 and not has_frame(session.frames("Hosting"), "!")
    assert session.count("DotNETRuntime") == 0
    assert session.warnings() == ""
    everything = session.cli.run("events", session.path, "--format=jsonl").stdout
    assert "correct-horse" not in everything and b"correct-horse" not in session.path.read_bytes()


def test_an_update_neither_loses_nor_repeats_an_event(session, shared_app):
    details = 'FilterAndPayloadSpecs="Microsoft.AspNetCore"'
    with Flood(10**9, rate=5000) as flood:
        session.start(f"--pid={flood.pid}", f"--pid={shared_app.pid}", "-p", "Demo-Flood:1:4", "-p", "Demo-Shop:1:4",
                      "-p", f"Microsoft-Diagnostics-DiagnosticSource:2:4:{details}")
        wait_for(lambda: session.count("Demo-Flood"))
        shared_app.get("/fast")
        session.cli.run("update", "test", "-p", "Demo-Flood:3:5", "-p", "Demo-Shop:1:5", "-p",
                        "Microsoft.AspNetCore.Hosting")
        shared_app.get("/fast")
        seen = session.count("Demo-Flood")
        wait_for(lambda: session.count("Demo-Flood") > seen + 5000)
        shared_app.get("/fast")
        session.stop()
    jobs = [event["fields"]["job"] for event in session.events("Demo-Flood/Job/Start")]
    assert jobs == list(range(len(jobs)))
    orders = session.events("^Demo-Shop/")
    assert [event["name"] for event in orders] == ORDER[::2] + ORDER * 2
    assert session.count("Hosting/Request/Start") == 2
    assert session.events("DiagnosticSource/Event")[-1]["time_ms"] > orders[-4]["time_ms"]


def test_a_silent_provider_is_reported_with_its_right_spelling(session, shared_app):
    session.start(f"--pid={shared_app.pid}", "-p", "demo-shop,microsoft.aspnetcore.hosting,No-Such-Source")
    shared_app.get("/fast")
    session.stop()
    lines = session.warnings().split("\n")
    assert len(lines) == 3
    assert "Demo-Shop?" in lines[0] and "Microsoft.AspNetCore.Hosting?" in lines[1]
    assert "No-Such-Source" in lines[2] and "?" not in lines[2]


def test_an_apps_own_event_sources_are_listed(cli, shared_app):
    names = [row["name"] for row in cli.rows("providers", f"--pid={shared_app.pid}")]
    assert [name for name in names if name.startswith("Demo")] == ["Demo-Shop", "Demo-Shop-Rich"]


def test_names_outlive_the_collector_and_the_target_runs_on(session, shared_app):
    session.start(f"--pid={shared_app.pid}", "-p", "Demo-Shop:*:5:stacks")
    # The first was compiled before the session, and the second is compiled during it.
    shared_app.load(["/fail", "/noise?count=1"])
    wanted = ["webapp!ShopEvents.PaymentFailed(", "webapp!ShopEvents.CacheMiss("]
    wait_for(lambda: all(has_frame(session.frames("Demo-Shop"), part) for part in wanted))
    session.kill()
    assert all(has_frame(session.frames("Demo-Shop"), part) for part in wanted)
    assert shared_app.get("/fast") == 200


def test_a_circular_file_keeps_stacks_and_names(session, shared_app):
    session.start(f"--pid={shared_app.pid}", "-p", "Demo-Shop:*:5:stacks", "--circular-mb=4")
    shared_app.get("/fail")
    wait_for(lambda: session.count("PaymentFailed"))
    wait_for(lambda: shared_app.get("/noise?count=10000") and not session.count("PaymentFailed"))
    shared_app.load(["/noise?count=10000", "/fail"], clients=1)
    session.stop()
    assert has_frame(session.frames("PaymentFailed"), "webapp!ShopEvents.PaymentFailed(")
    rows = session.cli.rows("stacks", session.path, "--kind=events", "--type=CacheMiss")
    assert [row["inclusive_count"] for row in rows if "webapp!Program" in row["name"]] == [session.count("CacheMiss")]


def test_a_stalled_target_does_not_hang_the_stop(session, shared_app):
    session.start(f"--pid={shared_app.pid}", "-p", "Demo-Shop")
    shared_app.get("/fast")
    wait_for(lambda: session.count("Demo-Shop") == 3)
    shared_app.process.send_signal(signal.SIGSTOP)
    try:
        session.stop()
    finally:
        shared_app.process.send_signal(signal.SIGCONT)
    assert session.count("Demo-Shop") == 3 and f"webapp ({shared_app.pid}) did not answer" in session.warnings()
    assert shared_app.get("/fast") == 200


def test_a_target_that_is_killed_keeps_its_events_and_names(session):
    with Flood(1000) as flood:
        session.start(f"--pid={flood.pid}", "-p", "Demo-Flood:*:5:stacks")
        wait_for(lambda: session.count("Demo-Flood") == 1000 and has_frame(session.frames("Query"), "flood!Jobs.Run"))
    session.stop()
    assert session.count("Demo-Flood") == 1000 and has_frame(session.frames("Query"), "flood!Jobs.Query(")
    assert f"flood ({flood.pid}) ended abruptly" in session.warnings()


def test_a_later_process_in_a_container_meets_the_kernels_events(session):
    """It has its own pids, /tmp and clock."""
    inside = 'mount -t tmpfs none "$TMPDIR" && exec "$@"'
    container = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--time", "--monotonic=1000", "sh", "-c",
                 inside, "sh", *dotnet.command("flood", "emit", 1000, 2000, "--wait")]
    with tempfile.TemporaryDirectory(prefix="net-") as folder, subprocess.Popen(
            ["sh", "-c", 'read go && exec "$@"', "sh", *container], env={"PATH": os.environ["PATH"], "TMPDIR": folder},
            stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0) as shell:
        try:
            session.start(f"--pid={shell.pid}", "-p", "Demo-Flood", profile="default")
            shell.stdin.write(b"go\n")
            wait_for(lambda: session.count("Demo-Flood") == 1000)
            pid = int(Path(f"/proc/{shell.pid}/task/{shell.pid}/children").read_text())
            session.stop()
        finally:
            shell.kill()
    events = session.events("Demo-Flood")
    assert {(event["pid"], event["tid"], event["process"]) for event in events} == {(pid, pid, "flood")}
    assert 0 < events[0]["time_ms"] < events[-1]["time_ms"] < session.cli.info(session.path)["duration_ms"]
    [thread] = [row for row in session.cli.rows("threads", session.path)
                if (row["tid"], row["process"]) == (pid, "flood")]
    assert thread["cpu_ms"] > 0


def test_a_command_and_its_children_are_recorded_from_their_first_event(session):
    session.cli.run("collect", "-o", session.path, "--profile=events", "-p", "Demo-Flood:*:5:stacks", "--", "sh", "-c",
                    '"$@" 10 && exec "$@" 20', "sh", *dotnet.command("flood", "emit"))
    assert sorted(Counter((e["pid"], e["process"]) for e in session.events("Demo-Flood")).values()) == [10, 20]
    assert {event["process"] for event in session.events("Demo-Flood")} == {"flood"}
    assert has_frame(session.frames("Query"), "flood!Jobs.Query(") and session.warnings() == ""


def test_damaged_assemblies_do_not_hide_the_sound_ones(cli, tmp_path):
    sound, chance = dotnet.build("flood").read_bytes(), random.Random(1)
    for number in range(500):
        damaged = bytearray(sound[:chance.choice([len(sound), chance.randrange(1, len(sound))])])
        for _ in range(30):
            damaged[chance.randrange(len(damaged))] = chance.choice([0, 0xFF, chance.randrange(256)])
        (tmp_path / f"{number}.dll").write_bytes(damaged)
    os.mkfifo(tmp_path / "pipe.dll")
    shutil.copy(dotnet.build("webapp"), tmp_path)
    # It is precompiled, and so large that its tables have wide columns.
    shutil.copy(next(dotnet.ROOT.glob("shared/Microsoft.NETCore.App/*/System.Net.Http.dll")), tmp_path)
    app = shutil.copy(SOURCE / "tests/support/fake_runtime.py", tmp_path / "app.dll")
    with fake_runtime("sound", app=app) as fake:
        names = {row["name"] for row in cli.rows("providers", f"--pid={fake.pid}")}
    assert {"Demo-Shop", "Private.InternalDiagnostics.System.Net.Http"} <= names
