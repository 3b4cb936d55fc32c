"""Real recordings of the test's own programs have figures only for the time that they cover."""

import os
import subprocess
import sys

import pytest

from collector import Collector
from perf_record import record
from puppet import Puppet
from schedule_checks import check_slice, random_ranges
from sessions import wait_for

WORK_ONCE = """
import sys, time
print(flush=True)
open(sys.argv[1]).close()
end = time.thread_time() + 0.05
while time.thread_time() < end:
    pass
open(sys.argv[2], "w").close()
sys.stdin.read()
"""

# Each call is an event whose argument does not compress.
FLOOD = """
import random
close = ctypes.CDLL(None).syscall
number = {"x86_64": 3, "aarch64": 57}[os.uname().machine]
def flood():
    for _ in range(20):
        for _ in range(1000):
            close(number, ctypes.c_ulong(random.getrandbits(63) | 1 << 30))
        time.sleep(0.01)
"""


def test_perf_attached_to_a_thread_that_mostly_sleeps(cli, tmp_path):
    go, done, path = tmp_path / "go", tmp_path / "done", tmp_path / "perf.data"
    os.mkfifo(go)
    os.mkfifo(done)
    with subprocess.Popen([sys.executable, "-c", WORK_ONCE, go, done], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as worker:
        try:
            worker.stdout.readline()
            record(path, "--switch-events", "-e", "cpu-clock", "-g", "-p", str(worker.pid),
                   command=("sh", "-c", f"sleep 0.2; : >{go}; : <{done}; sleep 0.2"))
        finally:
            worker.kill()
    for command in (("threads",), ("stacks", "--kind=thread-time")):
        assert "after the last record of the trace is not counted" in cli.run(*command, path).stderr


def test_slices_of_a_perf_recording_answer_alike(cli, tmp_path):
    path = tmp_path / "perf.data"
    record(path, "--switch-events", "-e", "sched:sched_switch", "-e", "sched:sched_waking", "-g")
    assert sum(check_slice(cli, [path], *bounds, tmp_path) for bounds in random_ranges(cli, [path], 2, seed=14)) > 0


def test_a_circular_recording_has_rates_over_what_it_kept(cli):
    def flood_until_wrapped():
        target.get("flood()")
        return any(fault["kind"] == "wrapped" for fault in cli.info(collector.trace)["faults"])

    with Puppet() as target, Collector() as collector:
        target.run(FLOOD)
        with collector.recording("--pid", target.pid, "--circular-mb=1", "-p",
                                 "syscalls:sys_enter_close"):
            wait_for(flood_until_wrapped, "the wrap")
        info = cli.info(collector.trace)
        kept_from, = (fault["end_ms"] for fault in info["faults"] if fault["kind"] == "wrapped")
        process, = cli.rows("processes", collector.trace, f"--process={target.pid}")
        in_range, = cli.rows("processes", collector.trace, f"--process={target.pid}", f"--start={kept_from}")
    assert process == in_range
    assert process["covered_ms"] == pytest.approx(info["duration_ms"] - kept_from)
    assert 0 < process["cpu_ms"] and process["covered_ms"] < process["duration_ms"]
    assert info["lost"] or process["average_cpus"] == pytest.approx(process["cpu_ms"] / process["covered_ms"])
