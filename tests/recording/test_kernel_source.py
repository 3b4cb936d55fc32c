"""The kernel's events and /proc, collected as root from processes that the tests start."""

import json
import os
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from collector import Collector, list_recorded
from perf_record import THREADS
from programs import CLI
from puppet import Puppet
from sessions import session, wait_for

CALL = "syscalls:sys_enter_getppid"
WITHOUT_TRACEFS = ["unshare", "-m", "sh", "-c", '/bin/mount -t tmpfs none /sys/kernel && exec "$@"', "sh"]


@pytest.fixture
def collector():
    with Collector() as made:
        yield made


@pytest.fixture
def target():
    with Puppet() as running:
        yield running


def count(cli, trace, pattern):
    return int(cli.run("events", trace, f"--type={pattern}", "--count").stdout)


def inclusive(cli, trace, *options):
    return {row["name"]: row["inclusive_ms"] for row in cli.rows("stacks", trace, *options)}


def asleep(pid):
    wait_for(lambda: "State:\tS" in Path(f"/proc/{pid}/status").read_text(), "the target to block")


def check_workload(cli, trace, output):
    """Returns the rows of its threads, by name."""
    threads = {row["name"]: row for row in list_recorded(cli, "threads", trace)}
    for measured in map(json.loads, output.splitlines()):
        row = threads[measured["name"]]
        assert (row["pid"], row["tid"], row["cpu_basis"]) == (measured["pid"], measured["tid"], "switches")
        # Time that the hypervisor takes away counts as running, but not on the thread's own clock.
        assert 0.9 * measured["cpu_ms"] < row["cpu_ms"] < 2 * measured["cpu_ms"]
    assert threads["sleeper"]["blocked_ms"] > 150
    return threads


def test_a_command_from_its_first_instruction(cli, collector):
    output = collector.run("--profile=web", "--", "/bin/sh", "-c", f"{THREADS}; exit 3")
    threads = check_workload(cli, collector.trace, output)
    assert (threads["ping"]["waker_name"], threads["pong"]["waker_name"]) == ("pong", "ping")
    assert threads["sleeper"]["unknown_ms"] == 0

    # The shell's child is listed as a second "sh" if it was sampled before its exec.
    processes = list_recorded(cli, "processes", collector.trace)
    assert {row["process"] for row in processes} == {"sh", "threads"}
    [shell] = [row for row in processes if row["exit_code"] is not None]
    assert (shell["process"], shell["exit_code"]) == ("sh", 3)
    assert [row["parent_pid"] for row in processes if row["process"] == "threads"] == [shell["pid"]]
    samples = inclusive(cli, collector.trace)
    assert 400 < samples["threads!spin"] < 1000 and any(name.startswith("kernel!") for name in samples)
    waits = inclusive(cli, collector.trace, "--kind=thread-time")
    assert waits["kernel!do_nanosleep"] > 150
    assert waits["threads!main"] > 150, "lost under pthread_join"
    assert cli.info(collector.trace)["lost"] == 0 and "warning" not in collector.said


def test_without_tracefs_only_wakers_are_missing(cli):
    with Collector(prefix=WITHOUT_TRACEFS) as collector:
        threads = check_workload(cli, collector.trace, collector.run("--profile=web", "--", THREADS))
        assert threads["ping"]["waker_tid"] is None and count(cli, collector.trace, "^sched/") == 0
        assert inclusive(cli, collector.trace, "--kind=thread-time")["kernel!do_nanosleep"] > 150
        assert "Wakers are missing" in collector.said and "tracefs" in collector.said
        assert any("Wakers are missing" in warning for warning in cli.info(collector.trace)["warnings"])


@pytest.mark.parametrize("descriptors", [4096, 128], ids=["on threads", "on processors"])
def test_a_running_process_and_nothing_of_its_neighbours(cli, target, descriptors):
    """With few descriptors the events cover whole processors, and the collector does the narrowing."""
    cpu = min(os.sched_getaffinity(0))
    with Puppet() as neighbour, Collector(prefix=["prlimit", f"--nofile={descriptors}"]) as collector:
        for puppet in target, neighbour:
            puppet.run(f"os.sched_setaffinity(0, [{cpu}])")
        neighbour.run("rename('neighbour')")
        target.run("go = threading.Event()\n"
                   "old = threading.Thread(target=lambda: (rename('old'), go.wait(), spin(0.1)))\n"
                   "old.start()\n"
                   "for _ in range(40): threading.Thread(target=time.sleep, args=[600]).start()")
        with collector.recording("--pid", target.pid, "-p", "sched:sched_waking:stacks"):
            neighbour.send("spin(0.3)")
            target.run("go.set(); old.join()\n"
                       "new = threading.Thread(target=lambda: (rename('new'), spin(0.1)))\n"
                       "new.start(); new.join()\n"
                       "child = os.fork() or (spin(0.1), os._exit(0)); os.wait()")
            neighbour.receive()
            asleep(target.pid)
            child = target.get("child")

        threads = cli.rows("threads", collector.trace)
        for row in threads:
            if row["name"] in ("old", "new") or row["pid"] == child:
                assert 90 < row["cpu_ms"] < 250 and row["cpu_basis"] == "switches"
        assert {"old", "new"} < {row["name"] for row in threads} and child in {row["pid"] for row in threads}
        assert any(name.startswith("python3") for name in inclusive(cli, collector.trace, f"--process={child}"))

        events = cli.rows("events", collector.trace)
        ours = {row["tid"] for row in threads if row["pid"] in (target.pid, child)}
        assert {e["name"] for e in events if e["pid"] not in (target.pid, child, None)} == {"sched/sched_waking"}
        assert {e["fields"]["pid"] for e in events if e["name"].startswith("sched/sched_wak")} <= ours
        assert {e["fields"].get(name, -1) for e in events for name in ("next_pid", "next_tid", "prev_tid")} \
            <= ours | {0, -1}
        assert any((e["pid"], e["fields"].get("pid")) == (os.getpid(), target.pid) for e in events)
        assert "neighbour" not in json.dumps([event["fields"] for event in events])
        for pid, has_frames in [(os.getpid(), False), (target.pid, True)]:
            names = inclusive(cli, collector.trace, "--kind=events", "--type=sched_waking", f"--process={pid}")
            assert names and any("!" in name for name in names) == has_frames
        assert [row["command_line"] for row in cli.rows("processes", collector.trace)
                if row["pid"] == os.getpid()] == [None]
        assert {row["cpu_ms"] for row in threads if row["pid"] == os.getpid()} == {None}


def test_threads_that_start_while_it_attaches_are_heard_once(cli, collector, target):
    target.run("go, threads = threading.Event(), []\n"
               "def breed():\n"
               "    while not go.wait(0.001) and len(threads) < 600:\n"
               "        threads.append(threading.Thread(target=lambda: (go.wait(), os.getppid())))\n"
               "        threads[-1].start()\n"
               "breeder = threading.Thread(target=breed); breeder.start()")
    with collector.recording("--pid", target.pid, "--profile=events", "-p", CALL):
        target.run("go.set(); breeder.join(); [thread.join() for thread in threads]")
    callers = [event["tid"] for event in cli.rows("events", collector.trace, "--type=getppid")]
    assert sorted(callers) == sorted(target.get("[thread.native_id for thread in threads]"))


def test_a_cgroup_with_a_process_that_joins_later(cli, collector, cgroup):
    with Puppet() as early, Puppet() as late, Puppet() as outside:
        (cgroup / "cgroup.procs").write_text(str(early.pid))
        with collector.recording("--cgroup", cgroup):
            (cgroup / "below/cgroup.procs").write_text(str(late.pid))
            for puppet in early, late, outside:
                puppet.send("spin(0.1)")
            for puppet in early, late, outside:
                puppet.receive()
    sampled = {event["pid"] for event in cli.rows("events", collector.trace, "--type=^(perf|proc)/|sched_switch")}
    assert sampled - {None} == {early.pid, late.pid}
    for puppet in early, late:
        assert any(name.startswith("python3") for name in inclusive(cli, collector.trace, f"--process={puppet.pid}"))
    busy = [row for row in cli.rows("threads", collector.trace) if row["pid"] in (early.pid, late.pid)]
    assert {row["cpu_ms"] for row in cli.rows("threads", collector.trace) if row["pid"] == os.getpid()} == {None}
    assert len(busy) == 2 and all(90 < row["cpu_ms"] < 250 for row in busy)


def test_a_named_session_on_a_cgroup_as_proc_spells_it(cli, tmp_path, cgroup, target):
    (cgroup / "cgroup.procs").write_text(str(target.pid))
    spelling = Path(f"/proc/{target.pid}/cgroup").read_text().split("0::")[1].strip()
    out, copy = tmp_path / "out.tlark", tmp_path / "copy.tlark"
    with Puppet() as outside, session(cli, "s", "-o", out, "--cgroup", spelling, "--profile=events"):
        cli.run("update", "s", "-p", CALL)
        for puppet in target, outside:
            puppet.get("os.getppid()")
        cli.run("snapshot", "s", "-o", copy)
        assert cli.rows("query", "s")[0]["target"] == spelling
        cli.run("stop", "s")
    for trace in out, copy:
        assert [event["pid"] for event in cli.rows("events", trace, "--type=getppid")] == [target.pid]


def test_wakers_from_inside_a_pid_namespace(cli):
    with Collector(prefix=["unshare", "--pid", "--fork", "--mount-proc"]) as collector:
        threads = check_workload(cli, collector.trace, collector.run("--", THREADS))
        assert (threads["ping"]["waker_name"], threads["pong"]["waker_name"]) == ("pong", "ping")


def test_the_whole_machine_is_a_containers_own_processes(cli):
    """The workload starts once the collector says that it is recording, and stops it afterwards."""
    script = f'"$@" & until /bin/grep -q Recording said; do /bin/sleep 0.05; done; {THREADS}; kill $!; wait $!'
    with Puppet() as neighbour, \
            Collector(prefix=["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh"]) as collector:
        neighbour.run("rename('neighbour')")
        neighbour.send("spin(1)")
        threads = check_workload(cli, collector.trace, collector.run("--all"))
        assert threads["ping"]["waker_name"] == "pong" and "threads!spin" in inclusive(cli, collector.trace)
        processes = cli.rows("processes", collector.trace)
        # One that ends just as the recording begins has no name.
        assert {row["process"] for row in processes} - {"grep", "sleep", None} == {"sh", "tracelark-cli", "threads"}
        assert all(row["pid"] > 0 for row in processes)
        assert "neighbour" not in cli.run("events", collector.trace, "--format=jsonl").stdout


@pytest.mark.parametrize("resumes", [True, False], ids=["in the middle", "at the end"])
def test_every_lost_event_is_counted(cli, collector, target, resumes):
    calls = 100_000
    target.run("os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])")
    with collector.recording("--pid", target.pid, "--profile=events", "-p", CALL):
        collector.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, collector.process.pid, os.WSTOPPED)
        target.run(f"for _ in range({calls}): os.getppid()")
        if resumes:
            collector.process.send_signal(signal.SIGCONT)
            wait_for(lambda: count(cli, collector.trace, "getppid") > 0, "the ring to be read")
            target.run("os.getppid()")
    kept, lost = count(cli, collector.trace, "getppid"), cli.info(collector.trace)["lost"]
    assert lost > 0 and kept + lost == calls + resumes
    assert count(cli, collector.trace, "perf/Lost") == resumes and f"{lost:,} lost" in collector.said


def test_a_tracepoint_added_while_running(cli, collector, target):
    with collector.recording("--pid", target.pid, "--profile=events", "-p", "syscalls:sys_enter_sync"):
        target.run("os.getppid()")
        collector.control("update", "-p", f"{CALL}:stacks")
        target.run("for _ in range(7): os.getppid()")
    assert count(cli, collector.trace, "getppid") == 7
    assert any("getppid" in name for name in inclusive(cli, collector.trace, "--kind=events"))
    assert "sys_enter_sync" in collector.said


def test_targets_and_tracepoints_that_do_not_exist(collector, target):
    target.run("other = threading.Thread(target=time.sleep, args=[600]); other.start()")
    for arguments, status, text in [
        (["--pid", target.pid, "-p", "sched:no_such"], 2, "no tracepoint sched:no_such"),
        (["--pid", target.pid, "-p", "sched:Sched_Switch"], 2, "but it has sched:sched_switch"),
        (["--pid", target.get("other.native_id")], 2, f"is a thread of process {target.pid}"),
        (["--pid", 2**31 - 1], 1, "There is no process"),
        (["--cgroup", collector.folder], 1, "There is no cgroup"),
        (["--", "/no/such"], 1, "Cannot run /no/such: No such file"),
    ]:
        collector.run(*arguments, status=status)
        assert text in collector.said and not collector.trace.exists()


def test_a_command_keeps_its_environment_out_of_the_trace(cli, collector):
    collector.env["TOKEN"] = "swordfish-17"
    line = ["/usr/bin/env", "Shop.Key=swordfish 18", "/bin/sh", "-c", "echo $TOKEN"]
    assert collector.run("--", *line) == "swordfish-17\n"
    assert "env Shop.Key=*** /bin/sh" in cli.run("info", collector.trace).stdout
    with closing(sqlite3.connect(collector.trace)) as database:
        assert "swordfish" not in "".join(database.iterdump())
    assert "swordfish" not in subprocess.check_output([CLI, "events", collector.trace], env=cli.env, text=True)
