"""The kernel's events reach all of the target and nothing else: on large machines, in interrupts and in namespaces."""

import os
import shutil
import signal
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from collector import Collector, list_recorded
from preload import preload
from programs import BUILD
from puppet import PROGRAM, PYTHON, Puppet
from sessions import wait_for

CALL = "syscalls:sys_enter_getppid"
SAMPLE_CALLCHAIN, SAMPLE_STACK_USER = 1 << 5, 1 << 13
GAP_NOT_STARTED, GAP_STOPPED, GAP_LOST = range(3)
N_THREADS = 60


def read_gaps(trace):
    with closing(sqlite3.connect(trace)) as database:
        return database.execute("SELECT cpu, reason, start_ns, end_ns FROM gaps").fetchall()


@pytest.fixture
def target():
    with Puppet() as running:
        yield running


@pytest.mark.parametrize("room, warning", [(3.8, None), (2.8, "CPU stacks end early"),
                                           (1.8, "may end in the C library"), (0.8, "are missing")])
def test_other_processes_never_pay_for_the_stacks_of_switches(cli, tmp_path, target, room, warning):
    """A limit on descriptors stands in for many processors: it leaves room for so many events on each thread."""
    target.run(f"for _ in range({N_THREADS - 1}): threading.Thread(target=time.sleep, args=[600]).start()")
    descriptors = int(room * N_THREADS * os.sysconf("SC_NPROCESSORS_ONLN"))
    limit = ["prlimit", f"--nofile={descriptors + min(descriptors, 256)}"]
    with Collector(prefix=[*limit, *preload("log-perf-events", PERF_EVENT_LOG=tmp_path / "log")]) as collector:
        with collector.recording("--pid", target.pid, "--profile=web"):
            target.run("new = threading.Thread(target=time.sleep, args=[0.1]); new.start(); new.join()")
        opened = [[int(word) for word in line.split()] for line in (tmp_path / "log").read_text().splitlines()]
        at_each_switch = [sample_type for tid, period, sample_type in opened if tid == -1 and period == 1]
        assert at_each_switch and not any(kind & (SAMPLE_CALLCHAIN | SAMPLE_STACK_USER) for kind in at_each_switch)
        assert not any(sample_type & SAMPLE_STACK_USER for tid, _, sample_type in opened if tid == -1)

        assert warning in collector.said if warning else "warning" not in collector.said
        (new,) = [row for row in cli.rows("threads", collector.trace) if row["tid"] == target.get("new.native_id")]
        assert new["blocked_ms"] > 90
        names = {row["name"] for row in cli.rows("stacks", collector.trace, "--kind=thread-time")}
        assert ("kernel!do_nanosleep" in names) == (room > 1)


@pytest.fixture
def disk_file():
    """In the build folder, since the temporary one may be in memory."""
    path = BUILD / f"direct-io-{os.getpid()}"
    with open(path, "wb") as file:
        file.write(bytes(4096 * 400))
        file.flush()
        os.fsync(file.fileno())
    yield path
    path.unlink()


@pytest.mark.parametrize("n_writes", [200, 0])
def test_each_disk_request_of_the_target_is_completed_and_none_of_others(cli, disk_file, n_writes):
    dd = [shutil.which("dd"), "if=/dev/zero", f"of={disk_file}", "bs=4096", "oflag=direct", "conv=notrunc"]
    neighbours = " ".join([*dd, "seek=200", "count=200"])
    line = f'{" ".join(dd)} count={n_writes}; /bin/sleep 0.1'
    subprocess.run(["/bin/sh", "-c", line], check=True, capture_output=True)  # so that the programs are cached
    with Collector() as collector, subprocess.Popen(["sh", "-c", f"while :; do {neighbours}; done"],
                                                    stderr=subprocess.DEVNULL, start_new_session=True) as neighbour:
        try:
            collector.run("--profile=events", "-p", "block:block_rq_issue,block:block_rq_complete", "--",
                          "/bin/sh", "-c", line)
        finally:
            os.killpg(neighbour.pid, signal.SIGKILL)
        events = cli.rows("events", collector.trace, "--type=^block/")
    issued, completed = (Counter((event["tid"], event["fields"]["sector"]) for event in events
                                 if event["name"] == f"block/block_rq_{step}") for step in ("issue", "complete"))
    assert issued == completed and issued.total() == n_writes and len(events) == 2 * n_writes
    assert {event["process"] for event in events} <= {"dd"}


def test_a_timer_expires_for_its_owner_and_other_interrupts_are_left_out(cli, target):
    with Puppet() as neighbour, Collector() as collector:
        with collector.recording("--pid", target.pid, "--profile=events", "-p", "irq:softirq_entry"):
            collector.control("update", "-p", "timer:hrtimer_expire_entry")
            neighbour.send("[time.sleep(0.001) for _ in range(100)] and 0")
            target.run("for _ in range(20): time.sleep(0.002)\nspin(0.1)")
            neighbour.receive()
        timers = cli.rows("events", collector.trace, "--type=^timer/")
        ((_, n_wakeups),) = Counter(event["fields"]["function"] for event in timers).most_common(1)
        assert n_wakeups == 20 and {event["tid"] for event in timers} == {target.pid}
        assert cli.rows("events", collector.trace, "--type=^irq/") == []
        assert "irq:softirq_entry also fired in interrupts" in collector.said


@pytest.mark.parametrize("inside", ["collector", "target"])
def test_one_clock_with_a_time_namespace(cli, inside):
    shifted = ["unshare", "-T", "--monotonic=100000", "--boottime=5000"]
    with Puppet(prefix=shifted if inside == "target" else []) as target, \
            Collector(prefix=shifted if inside == "collector" else []) as collector:
        with collector.recording("--pid", target.pid, "-p", CALL):
            collector.control("mark", "before")
            target.get("os.getppid()")
            collector.control("mark", "after")
        events = cli.rows("events", collector.trace, "--type=getppid|Tracelark/Mark")
        assert [event["fields"].get("text") for event in events] == ["before", None, "after"]
        assert all(0 <= event["time_ms"] < 120_000 for event in cli.rows("events", collector.trace))


@pytest.mark.parametrize("profile", ["default", "events"])
def test_each_program_of_a_process_has_its_own_cpu_time(cli, tmp_path, profile):
    for name in "first", "second":
        (tmp_path / name).symlink_to(PYTHON)
    # Without switches, /proc is read only a little after the exec. So the programs sleep around it.
    spin = PROGRAM[:PROGRAM.index("for line")] + "time.sleep(0.6); spin({}); time.sleep(0.6)\n"
    second = [str(tmp_path / "second"), "-Sc", spin.format(0.3)]
    with Collector() as collector:
        collector.run(f"--profile={profile}", "--", tmp_path / "first", "-Sc",
                      spin.format(0.1) + f"os.execv({second[0]!r}, {second!r})")
        rows = {row["process"]: row for row in list_recorded(cli, "processes", collector.trace)}
    assert set(rows) == {"first", "second"}
    assert 90 < rows["first"]["cpu_ms"] < 250 < rows["second"]["cpu_ms"] < 420
    assert all(row["command_line"].startswith(str(tmp_path / name)) for name, row in rows.items())


def test_a_processor_that_comes_online_is_recorded(cli, tmp_path, target):
    """The collector is shown a list of processors that lacks the target's at first."""
    listing, cpus = Path("/sys/devices/system/cpu/online"), sorted(os.sched_getaffinity(0))
    (tmp_path / "online").write_text(f"{cpus[0]}\n")
    target.run(f"os.sched_setaffinity(0, [{cpus[-1]}])")
    script = f'/bin/mount --bind {tmp_path}/online {listing} && exec "$@"'
    with Collector(prefix=["unshare", "-m", "sh", "-c", script, "sh"]) as collector:
        with collector.recording("--pid", target.pid, "--profile=web", "-p", CALL):
            with open(tmp_path / "online", "r+") as online:
                online.write(listing.read_text())
            wait_for(lambda: target.get("os.getppid()") and cli.rows("events", collector.trace, "--type=getppid"))
        assert "warning" not in collector.said
        assert (cpus[-1], GAP_NOT_STARTED) in [gap[:2] for gap in read_gaps(collector.trace)]


@pytest.fixture
def v1_cgroup(tmp_path):
    """A cgroup in a v1 hierarchy without controllers, as systemd has there, and what gives a command that mount."""
    (tmp_path / "v1").mkdir()
    script = f'/bin/mount -t cgroup -o none,name=systemd none {tmp_path}/v1 && exec "$@"'
    with Puppet(prefix=["unshare", "-m", "sh", "-c", script, "sh"]) as holder:
        own = Path("/proc/self/cgroup").read_text().split("name=systemd:")[1].split()[0]
        name = f"{own.rstrip('/')}/tracelark-test-{os.getpid()}.service"
        folder = Path(f"/proc/{holder.pid}/root{tmp_path}/v1{name}")
        folder.mkdir()
        yield name, folder, [shutil.which("nsenter"), f"--mount=/proc/{holder.pid}/ns/mnt"]
        folder.rmdir()


def test_a_service_on_cgroup_v1_with_a_process_that_joins_and_leaves(cli, v1_cgroup):
    name, folder, prefix = v1_cgroup
    with Puppet() as early, Puppet() as late, Puppet() as outside, Collector(prefix=prefix) as collector:
        def list_callers():
            return [event["pid"] for event in cli.rows("events", collector.trace, "--type=getppid")]

        def is_left_out(puppet):
            """Whether its next call is missing when a later one has arrived."""
            collector.control("snapshot", "-o", collector.folder / "copy.tlark", "--overwrite")
            before = list_callers()
            puppet.get("os.getppid()")
            early.get("os.getppid()")
            wait_for(lambda: list_callers().count(early.pid) > before.count(early.pid))
            return list_callers().count(puppet.pid) == before.count(puppet.pid)

        (folder / "cgroup.procs").write_text(str(early.pid))
        with collector.recording("--cgroup", name, "-p", CALL):
            (folder / "cgroup.procs").write_text(str(late.pid))
            wait_for(lambda: late.get("os.getppid()") and list_callers())
            early.run("child = os.fork() or (time.sleep(0.6), os.getppid(), os._exit(0)); os.wait()")
            for puppet in early, outside:
                puppet.get("os.getppid()")
            (folder.parent / "cgroup.procs").write_text(str(late.pid))
            wait_for(lambda: is_left_out(late))
        assert [pid for pid in list_callers() if pid != late.pid][:2] == [early.get("child"), early.pid]
        assert [gap[1] for gap in read_gaps(collector.trace)] == [GAP_NOT_STARTED, GAP_STOPPED]
        assert outside.pid not in list_callers() and list_callers().count(early.get("child")) == 1
        assert "warning" not in collector.said


def test_a_loss_is_a_gap_on_its_processor(target):
    cpu = max(os.sched_getaffinity(0))
    target.run(f"os.sched_setaffinity(0, [{cpu}])")
    with Collector() as collector:
        with collector.recording("--pid", target.pid, "--profile=events", "-p", CALL):
            collector.process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, collector.process.pid, os.WSTOPPED)
            target.run("for _ in range(100_000): os.getppid()")
        ((gap_cpu, reason, start, end),) = read_gaps(collector.trace)
    assert (gap_cpu, reason) == (cpu, GAP_LOST) and 0 < start < end


def test_tracepoints_without_a_target_record_nothing_else(cli):
    """The machine is a pid namespace, in which one process makes the call and others only run."""
    caller = f"{PYTHON} -Sc 'import os, time; os.getppid(); time.sleep(0.5)' caller-argument"
    script = f'"$@" & until /bin/grep -q Recording said; do /bin/sleep 0.05; done; {caller}; kill $!; wait $!'
    with Collector(prefix=["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script, "sh"]) as collector:
        collector.run("--profile=events", "-p", CALL)
        assert [(row["process"], row["command_line"]) for row in cli.rows("processes", collector.trace)] \
            == [("python3", None)]
        events = cli.rows("events", collector.trace)
    assert [event["name"] for event in events if not event["name"].startswith(("perf/", "Tracelark/"))] \
        == ["syscalls/sys_enter_getppid"]
    assert {event["process"] for event in events} <= {"python3", None}
