"""Recordings by the machine's perf, with `perf script` as the oracle."""

import re
import sys
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path

import pytest

from perf_record import perf, record, script

CLOCK = ("-e", "cpu-clock", "-F", "2000")
SCHED = ("-e", "sched:sched_switch", "-e", "sched:sched_waking")
SHELL = ("sh", "-c", "sleep 0.01; ls / >/dev/null; sleep 0.01")


def since_first(rows):
    """Rows that start with a time in ns, counted from the first of them."""
    first = min(row[0] for row in rows)
    return sorted((row[0] - first, *row[1:]) for row in rows)


def ns(event):
    return round(event["time_ms"] * 1e6)


@pytest.mark.parametrize("options, pipe", [(("-g",), False), (("-g", "-z"), False), (("-g",), True), (("-z",), True)])
def test_samples_match(cli, tmp_path, options, pipe):
    path = tmp_path / "perf.data"
    workers = record(path, *CLOCK, *options, pipe=pipe)
    events = cli.rows("events", path, "--type=cpu-clock")
    assert len(events) > 500 and {e["name"] for e in events} == {"perf/cpu-clock"}
    assert since_first([(ns(e), e["pid"], e["tid"], int(e["fields"]["ip"], 16)) for e in events]) == since_first(
        [(s.ns, s.pid, s.tid, int(s.rest, 16)) for s in script(path, "ip")])
    info = cli.info(path)
    assert (info["complete"], info["lost"], info["warnings"]) == (True, 0, [])
    names = {row["tid"]: (row["name"], row["process"]) for row in cli.rows("threads", path)}
    assert [names[worker["tid"]] for worker in workers] == [(worker["name"], "threads") for worker in workers]


@pytest.mark.parametrize("pipe", [False, True])
def test_tracepoint_fields_match(cli, tmp_path, pipe):
    path = tmp_path / "perf.data"
    record(path, *SCHED, "-e", "sched:sched_process_exec", command=SHELL, pipe=pipe)
    events = cli.rows("events", path, "--type=^sched/")
    samples = script(path, "trace")
    assert [e["name"] for e in events] == [s.event.replace(":", "/") for s in samples]
    # perf gives an event in an interrupt to the interrupted thread.
    assert [e["tid"] for e in events] == [None if e["fields"]["common_flags"] & 0x58 else s.tid
                                          for e, s in zip(events, samples)]
    assert {"sched/sched_switch", "sched/sched_process_exec"} <= {e["name"] for e in events}
    for event, sample in zip(events, samples):
        for name, value in event["fields"].items():
            if name not in ("prev_state", "common_flags"):
                assert re.search(rf"\b{name}=0*{re.escape(str(value))}( |$)", sample.rest), (name, value, sample)
    states = [re.search(r"prev_state=(\S+)", s.rest)[1] for s in samples if s.event == "sched:sched_switch"]
    shown = cli.run("events", path, "--type=sched_switch", "--columns=prev_state").stdout.splitlines()[1:]
    assert [line.split()[-1] for line in shown] == states


def test_every_record_is_an_event(cli, tmp_path):
    path = tmp_path / "perf.data"
    record(path, *CLOCK, "--switch-events", command=SHELL)
    stats = perf(path, "report", "--stats").split("stats:")[1]
    wanted = Counter({kind: int(count) for kind, count in re.findall(r"(\w+) events: +(\d+)", stats)})
    got = Counter({row["name"]: row["count"] for row in cli.rows("types", path)})
    assert sum(got.values()) == wanted["TOTAL"]
    assert [got[f"perf/{name}"] for name in ("Comm", "Fork", "Exit", "Mmap")] == [
        wanted["COMM"], wanted["FORK"], wanted["EXIT"], wanted["MMAP"] + wanted["MMAP2"]]

    switches = [s for s in script(path, "", "--show-switch-events") if s.event == "PERF_RECORD_SWITCH"]
    assert since_first([(ns(e), e["tid"], e["name"].endswith("Out"), e["fields"].get("preempted", False))
                        for e in cli.rows("events", path, "--type=Switch")]) == since_first(
        [(s.ns, s.tid, "OUT" in s.rest, "preempt" in s.rest) for s in switches])
    assert Counter(row["process"] for row in cli.rows("processes", path))["sleep"] == 2


def test_dwarf_samples_keep_registers_and_stack(cli, tmp_path):
    path = tmp_path / "perf.data"
    record(path, "-e", "cpu-clock:u", "-F", "100", "--call-graph", "dwarf,1024")
    samples = [e["fields"] for e in cli.rows("events", path, "--type=cpu-clock")]
    assert samples
    for fields in samples:
        assert len(fields["user_regs"]) == bin(fields["user_regs_mask"]).count("1")
        assert fields["ip"] in fields["user_regs"] and 0 < len(fields["user_stack"]) <= 2 * 1024


def test_a_clock_gives_the_date(cli, tmp_path):
    path = tmp_path / "perf.data"
    before = datetime.now(timezone.utc)
    record(path, *CLOCK, "-k", "CLOCK_MONOTONIC", command=SHELL)
    start = datetime.fromisoformat(cli.info(path)["start_utc"])
    assert before <= start <= datetime.now(timezone.utc)


def test_a_killed_recorder_leaves_its_samples(cli, tmp_path):
    path = tmp_path / "perf.data"
    child = "import os, sys\nwhile os.path.getsize(sys.argv[1]) < 20000: pass\nos.kill(os.getppid(), 9)"
    record(path, *CLOCK, "-m", "2", command=(sys.executable, "-c", child, path), status=-9)
    info = cli.info(path)
    assert not info["complete"] and info["warnings"]
    assert len(cli.rows("events", path, "--type=perf/cpu-clock")) > 100


def read_stolen_ms():
    """The time that a virtual machine's host has taken from its processors, counted in steps of 10 ms."""
    return 10 * int(Path("/proc/stat").read_text().split()[8])


@pytest.mark.quiet
@pytest.mark.parametrize("options", [SCHED + CLOCK, ("-e", "dummy")], ids=["with tracepoints", "records alone"])
def test_threads_have_the_cpu_time_that_they_measured(cli, tmp_path, options):
    path, stolen_before = tmp_path / "perf.data", read_stolen_ms()
    workers = record(path, *options, "--switch-events")
    # Stolen time lies between a thread's switches, but not on its own clock. A machine of its own has none.
    stolen = read_stolen_ms() - stolen_before + 10 if stolen_before else 0
    threads = {row["name"]: row for row in cli.rows("threads", path)}
    assert len(workers) == 4
    for worker in workers:
        thread = threads[worker["name"]]
        assert (thread["tid"], thread["cpu_basis"], thread["unknown_ms"]) == (worker["tid"], "switches", 0)
        assert 0.95 * worker["cpu_ms"] <= thread["cpu_ms"] <= 1.05 * worker["cpu_ms"] + stolen
        life = thread["end_ms"] - thread["start_ms"]
        assert thread["cpu_ms"] + thread["ready_ms"] + thread["blocked_ms"] <= life + 1e-3
    assert threads["sleeper"]["blocked_ms"] > 190 and threads["spinner"]["blocked_ms"] < 100
    if "sched:sched_waking" in options:
        assert threads["ping"]["waker_tid"] == threads["pong"]["tid"]
        assert threads["pong"]["waker_tid"] == threads["ping"]["tid"]


def test_sched_switch_on_one_process_is_not_taken_for_cpu_time(cli, tmp_path):
    """It shows the threads leaving a processor, but not entering it."""
    path = tmp_path / "perf.data"
    record(path, "-e", "sched:sched_switch", command=SHELL)
    assert {row["cpu_ms"] for row in cli.rows("threads", path) if row["process"] == "sh"} == {None}
