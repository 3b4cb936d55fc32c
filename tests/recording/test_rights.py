"""Collecting as a user without rights: alone, with the helper, and with each answer of a stand-in for pkexec."""

import json
import os
import socket
import stat
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest

from collector import NO_PERF, Collector
from helper import HELPER, Helper
from perf_record import THREADS
from puppet import PYTHON, Puppet
from sessions import wait_for

ALICE, BOB = 61001, 61002


def row_of(cli, collector, tid):
    return next(row for row in cli.rows("threads", collector.trace) if row["tid"] == tid)


def put_pkexec(collector, body):
    """It notes its arguments in the file "asked"."""
    script = collector.programs / "pkexec"
    script.write_text(f"#!{PYTHON}\nimport socket, sys\n"
                      f"print(*sys.argv[1:], file=open('asked', 'a'), flush=True)\n{body}\n")
    script.chmod(0o755)
    return collector.folder / "asked"


def test_a_user_records_her_own_command(cli):
    paranoid = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
    with Collector(user=ALICE) as collector:
        collector.run("--profile=web", "--", collector.take(THREADS))
        info = collector.trace.stat()
        assert (info.st_uid, stat.S_IMODE(info.st_mode)) == (ALICE, 0o600)
        assert collector.said.count("install polkit") == 1
        if paranoid > 2:
            assert "The kernel's events are missing" in collector.said
            return
        assert "Wakers are missing" in collector.said
        assert ("Time spent in the kernel" in collector.said) == (paranoid == 2)
        spinner = next(row for row in cli.rows("threads", collector.trace) if row["name"] == "spinner")
        assert spinner["cpu_basis"] == "switches" and spinner["cpu_ms"] > 180
        assert "threads!spin" in [row["name"] for row in cli.rows("stacks", collector.trace)]


def test_a_users_session_and_its_command_outlive_a_hangup():
    """Her collector stays on the terminal while it starts, in case it must ask for a password."""
    with Collector(user=ALICE) as collector:
        def run(*words):
            return subprocess.run([*collector.line, *words], env=collector.env, cwd=collector.folder, check=True,
                                  capture_output=True, text=True, timeout=120, start_new_session=True)

        script = "echo $$ >pid; while [ -e pid ]; do /bin/sleep 0.05; done"
        with subprocess.Popen([*collector.line, "start", "s", "-o", "out.tlark", "--", "/bin/sh", "-c", script],
                              env=collector.env, cwd=collector.folder, start_new_session=True) as terminal:
            assert terminal.wait(120) == 0
        pid = collector.folder / "pid"
        try:
            wait_for(lambda: pid.exists() and pid.read_text(), "the command")
            collecting = json.loads(run("query", "s", "--format=jsonl").stdout)["pid"]
            assert terminal.pid not in (os.getsid(collecting), os.getsid(int(pid.read_text())))
        finally:
            run("stop", "s")
            pid.unlink()


def test_more_threads_than_descriptors_leave_the_collector_working(cli):
    with Puppet(user=ALICE) as target, Collector(user=ALICE, prefix=["prlimit", "--nofile=100"]) as collector:
        target.run("for _ in range(120): threading.Thread(target=time.sleep, args=[600]).start()")
        with collector.recording("--pid", target.pid):
            target.run("spin(0.1)")
        assert "The kernel's events are missing" in collector.said
        assert len(cli.rows("threads", collector.trace)) == 121 and row_of(cli, collector, target.pid)["cpu_ms"] > 90


@pytest.mark.parametrize("options", [{"user": ALICE}, {"prefix": [NO_PERF]}], ids=["other user", "no perf events"])
def test_proc_gives_a_timeline_whatever_the_rights(cli, options):
    with Puppet(user=BOB) as target, Collector(**options) as collector:
        with collector.recording("--pid", target.pid):
            target.run("ballast = b'x' * 50_000_000\n"
                       "done, end = threading.Event(), threading.Event()\n"
                       "worker = threading.Thread(target=lambda: (rename('a) b'), spin(0.2), done.set(), end.wait()))\n"
                       "worker.start(); done.wait()")
        assert "The kernel's events are missing" in collector.said
        assert ("sudo" if "user" in options else "CAP_PERFMON") in collector.said
        assert any("events are missing" in warning for warning in cli.info(collector.trace)["warnings"])

        row = row_of(cli, collector, target.get("worker.native_id"))
        assert (row["name"], row["cpu_basis"]) == ("a) b", "counters") and 190 < row["cpu_ms"] < 230
        first, *_, last = [event["fields"] for event in cli.rows("events", collector.trace, "--type=proc/Process")]
        assert (first["threads"], last["threads"]) == (1, 2)
        assert last["rss_bytes"] - first["rss_bytes"] > 45_000_000 and last["cpu_ns"] - first["cpu_ns"] > 200_000_000
        assert "-S -c" in cli.rows("processes", collector.trace)[0]["command_line"]


def test_proc_follows_children_until_the_last_has_ended(cli):
    with Puppet() as target, Collector(prefix=[NO_PERF]) as collector:
        with collector.recording("--pid", target.pid):
            child = target.get("os.fork() or os.execv('/bin/sleep', ['sleep', '600'])")
            wait_for(lambda: "sleep" in [row["process"] for row in cli.rows("processes", collector.trace)],
                     "the child")
            target.process.kill()
            wait_for(lambda: any(row["duration_ms"] for row in cli.rows("processes", collector.trace)
                                 if row["pid"] == target.pid), "the parent's end")
            assert collector.process.poll() is None
            subprocess.run(["/bin/sh", "-c", f"kill {child}"], check=True)
            collector.process.wait(120)
        row = next(row for row in cli.rows("processes", collector.trace) if row["pid"] == child)
        assert (row["command_line"], row["parent_pid"]) == ("sleep 600", target.pid)


def check_full_trace(cli, collector, target):
    row = row_of(cli, collector, target.pid)
    assert row["cpu_basis"] == "switches" and row["cpu_ms"] > 90 and row["waker_tid"] is not None
    names = [row["name"] for row in cli.rows("stacks", collector.trace)]
    assert any(name.startswith("python3") for name in names)
    assert any(name.startswith("kernel!") and name != "kernel!?" for name in names)
    assert "warning" not in collector.said and collector.trace.stat().st_uid == ALICE


def exercise(target):
    target.run("spin(0.1); os.urandom(20_000_000)")
    wait_for(lambda: "State:\tS" in Path(f"/proc/{target.pid}/status").read_text(), "the target to block")
    target.get("1")


def test_the_helper_opens_another_users_process(cli):
    with Helper() as helper, Puppet(user=BOB) as target, Collector(user=ALICE, helper=helper) as collector:
        with collector.recording("--pid", target.pid):
            exercise(target)
        check_full_trace(cli, collector, target)


def test_a_command_gets_neither_the_rights_nor_the_helper():
    with Helper() as helper, Collector(user=ALICE, helper=helper) as collector:
        output = collector.run("--", "/bin/sh", "-c", "/usr/bin/id -u; echo $TRACELARK_HELPER_FD; /bin/ls /proc/$$/fd")
        assert output.split() == [str(ALICE), "0", "1", "2"] and "warning" not in collector.said


def test_pkexec_is_asked_once_for_the_helper_alone(cli):
    """The stand-in hands its input to the test, which starts the helper on it."""
    with Puppet(user=BOB) as target, Collector(user=ALICE) as collector, socket.socket(socket.AF_UNIX) as polkit:
        polkit.bind(str(collector.folder / "polkit"))
        (collector.folder / "polkit").chmod(0o777)
        polkit.listen()
        polkit.settimeout(120)
        asked = put_pkexec(collector, "s = socket.socket(socket.AF_UNIX); s.connect('polkit')\n"
                                      "socket.send_fds(s, [b'x'], [0])")
        collector.start("--pid", target.pid)
        with polkit.accept()[0] as connection, socket.socket(fileno=socket.recv_fds(connection, 1, 1)[1][0]) as channel:
            granted = time.time()
            helper = subprocess.Popen([HELPER], stdin=channel)
        with collector.watching():
            exercise(target)
        assert helper.wait(120) == 0
        assert datetime.fromisoformat(cli.info(collector.trace)["start_utc"]).timestamp() > granted
        assert asked.read_text() == f"{collector.folder}/src/collect/tracelark-helper\n"
        check_full_trace(cli, collector, target)


@pytest.mark.parametrize("status, advice", [(126, "was dismissed"), (127, "polkit did not grant")])
def test_a_refusal_costs_one_question_and_leaves_proc(cli, status, advice):
    with Puppet(user=BOB) as target, Collector(user=ALICE) as collector:
        asked = put_pkexec(collector, f"sys.exit({status})")
        with collector.recording("--pid", target.pid):
            target.run("spin(0.1)")
        assert len(asked.read_text().splitlines()) == 1 and advice in collector.said
        assert row_of(cli, collector, target.pid)["cpu_ms"] > 90


@pytest.mark.parametrize("option", ["--no-password", "--profile=events"])
def test_no_password_is_asked_needlessly(option):
    with Puppet(user=BOB) as target, Collector(user=ALICE) as collector:
        asked = put_pkexec(collector, "sys.exit(126)")
        with collector.recording("--pid", target.pid, option):
            target.get("1")
        assert not asked.exists() and ("warning" in collector.said) == (option == "--no-password")


def test_a_helper_that_has_died_is_reported():
    with Helper() as helper, Puppet(user=BOB) as target, Collector(user=ALICE, helper=helper) as collector:
        helper.channel.shutdown(socket.SHUT_WR)
        with collector.recording("--pid", target.pid):
            assert "tracelark-helper has stopped answering" in collector.said
