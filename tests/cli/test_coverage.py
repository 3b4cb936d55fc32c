"""Threads and processes have figures only for the time that a trace covers."""

import random
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from etl_schedule import READY, WAITING, Switch, Wake, write_schedule
from etl_writer import START, EtlWriter
from perf_writer import PerfWriter
from programs import SOURCE
from schedule_checks import STATES, THREAD_KEYS, check_slice, check_states_fit, figures, random_ranges

GOLDEN = SOURCE / "tests/golden/format-1/collection.tlark"
SAMPLE = SOURCE / "data/sample/sample.tlark"
A, B, C = 101, 102, 201


def new_trace(path, **options):
    etl = EtlWriter(path, **options)
    etl.machine(0, "SHOP-01")
    for pid, name, tids in ((100, "shop.exe", (A, B, 103, 104)), (200, "other.exe", (C, 202))):
        etl.process(0, pid, name)
        for tid in tids:
            etl.thread(0, pid, tid)
    return etl


def states(cli, *arguments):
    return {row["tid"]: tuple(row[state] for state in STATES) for row in cli.rows("threads", *arguments)}


def thread_time(cli, *arguments):
    rows = cli.rows("stacks", *arguments, "--kind=thread-time")
    return {row["name"]: row["exclusive_ms"] for row in rows if row["name"].endswith("_TIME")}


def write_never_out(path, sampled_until):
    """Thread C gets a processor at 3 ms, and no switch takes it off. Without a time there is no sampling at all."""
    with new_trace(path) as etl:
        etl.switch(1, 0, A, cpu=1)
        etl.switch(3, A, C, cpu=1)
        if sampled_until is not None:
            etl.sampling(0, interval_ms=10)
            etl.sample(2, A, 0x401000)
            for at in range(10, sampled_until + 1, 10):
                etl.sample(at, C, 0x401000, cpu=1)
        etl.switch(4990, 0, A)
        etl.switch(5000, A, 0)


@pytest.mark.parametrize("sampled_until, expected", [
    (None, (None, None, None, 4997)), (0, (None, None, None, 4997)), (1000, (997, 0, 0, 4000)),
    (4980, (4997, 0, 0, 0))])
def test_a_thread_that_is_never_switched_out_runs_as_long_as_samples_show(cli, tmp_path, sampled_until, expected):
    path = tmp_path / "never-out.etl"
    write_never_out(path, sampled_until)
    assert states(cli, path)[C] == expected
    assert thread_time(cli, path, "--process=other").get("UNKNOWN_TIME", 0) == expected[3]
    for command in (("threads", path), ("processes", path), ("sql", path, "SELECT cpu_ms FROM threads")):
        assert ("switches are missing" in cli.run(*command).stderr) == (expected[3] > 0)
    check_slice(cli, [path], 500, 2000, tmp_path)


def test_the_processes_that_a_cut_down_file_lacks_are_unknown(cli, tmp_path):
    """Only the switches that involve shop are left."""
    path = tmp_path / "cut-down.etl"
    with new_trace(path) as etl:
        write_schedule(etl, [Switch(10, 0, 0, A), Switch(12, 0, A, C), Switch(20, 0, 202, A), Switch(21, 0, A, C),
                             Switch(25, 0, C, A), Switch(30, 0, A, 0)])
    threads = states(cli, path)
    assert (threads[A], threads[C], threads[202]) == ((8, 0, 12, 0), *[(None, None, None, 30)] * 2)
    assert "cut down to some processes" in cli.run("threads", path).stderr
    assert check_slice(cli, [path], 20.5, 27, tmp_path) == 2.5


@pytest.mark.parametrize("state, expected", [(9, (2, 0, 3, 0)), (7, (2, 3, 0, 0))])
def test_waiting_for_a_swap_in_is_blocked(cli, tmp_path, state, expected):
    with new_trace(tmp_path / "state.etl") as etl:
        write_schedule(etl, [Switch(1, 0, 0, A), Switch(3, 0, A, 0, state), Switch(6, 0, 0, A)])
    assert states(cli, tmp_path / "state.etl")[A] == expected


def test_nothing_is_counted_between_two_recordings(cli, tmp_path):
    """The state of thread B is unknown from the start of the second recording until its first switch there."""
    paths = [tmp_path / "first.etl", tmp_path / "second.etl"]
    for path, seconds in zip(paths, (0, 60)):
        with new_trace(path, start=START + timedelta(seconds=seconds)) as etl:
            write_schedule(etl, [Switch(0, 0, 0, A), Switch(10, 0, A, B), Switch(30, 1, 0, C), Switch(40, 1, C, 0)])
    shop = cli.rows("processes", *paths, "--process=shop")
    assert [sum(row[key] for row in shop) for key in ("cpu_ms", "blocked_ms", "unknown_ms")] == [80, 60, 10]
    assert sum(row["average_cpus"] for row in shop) == 1
    assert thread_time(cli, *paths, "--process=shop") == {"CPU_TIME": 80, "BLOCKED_TIME": 60, "UNKNOWN_TIME": 10}
    assert set(states(cli, *paths, "--start=1000", "--end=2000").values()) == {(None,) * 4}


def test_a_recording_of_one_process_says_what_it_does_not_count(cli, tmp_path):
    """Thread 100 sleeps before and after its records."""
    with PerfWriter(tmp_path / "perf.data") as perf:
        perf.comm(0, 100, 100, "shop")
        perf.switch(1500, 100, 100)
        perf.switch(1550, 100, 100, out=True)
    assert states(cli, perf.path)[100] == (50, 0, 0, 0)
    for command in (("threads",), ("stacks", "--kind=thread-time")):
        assert "after the last record of the trace is not counted" in cli.run(*command, perf.path).stderr


def test_a_thread_runs_on_through_exec(cli, tmp_path):
    with PerfWriter(tmp_path / "perf.data") as perf:
        perf.comm(1, 100, 100, "first", is_exec=True)
        perf.switch(1, 100, 100)
        perf.comm(201, 100, 100, "second", is_exec=True)
        perf.exit(501, 100, 100)
    for verb in ("threads", "processes"):
        assert {row["process"]: row["cpu_ms"] for row in cli.rows(verb, perf.path)} == {"first": 200, "second": 300}


def test_a_selection_without_the_switches_says_so(cli, tmp_path):
    path = tmp_path / "whole.etl"
    write_random_schedule(path, 0)
    for name, option in (("excluded", "--process=!shop"), ("query", f"--where=OldThreadID == {A}")):
        cli.run("save", path, option, "-o", tmp_path / f"{name}.tlark")
        assert set(states(cli, tmp_path / f"{name}.tlark").values()) == {(None,) * 4}
        assert "selection lacks context switches" in cli.run("threads", tmp_path / f"{name}.tlark").stderr


def test_a_selection_of_a_process_has_its_cpu_time(cli, tmp_path):
    whole, saved = tmp_path / "whole.etl", tmp_path / "other.tlark"
    write_random_schedule(whole, 0)
    cli.run("save", whole, "--process=other", "-o", saved)
    cpu = {tid: times[0] for tid, times in states(cli, saved).items() if times[0] is not None}
    assert cpu == {tid: times[0] for tid, times in states(cli, whole, "--process=other").items()}


def test_no_span_crosses_a_damaged_block(cli, tmp_path):
    """Thread A runs at both ends of the second block, and C waits all through it. B runs only within it."""
    with new_trace(tmp_path / "long.etl", buffer_size=65536) as etl:
        etl.switch(1, 0, C)
        etl.switch(2, C, A)
        for i in range(140000):
            if i == 100000:
                write_schedule(etl, [Switch(10 + i / 1000, 0, A, B)])
            if i == 110000:
                write_schedule(etl, [Switch(10 + i / 1000, 0, B, A)])
            etl.ready(10 + i / 1000, 999)
        etl.switch(150, A, C)
    saved = tmp_path / "long.tlark"
    cli.run("save", tmp_path / "long.etl", "-o", saved)
    damaged = shutil.copy(saved, tmp_path / "damaged.tlark")
    with closing(sqlite3.connect(damaged)) as database, database:
        database.execute("UPDATE columns SET data = zeroblob(64) WHERE id / 256 = (SELECT min(id) + 1 FROM blocks)")
    threads = states(cli, damaged)
    assert threads[A] == pytest.approx((82.5, 0, 0, 65.5), abs=0.1)
    assert threads[C] == pytest.approx((1, 0, 82.5, 65.5), abs=0.1)


def test_a_slice_of_the_golden_collection(cli, tmp_path):
    cli.run("save", GOLDEN, "--start=3000", "--end=3100", "-o", tmp_path / "slice.tlark")
    assert states(cli, tmp_path / "slice.tlark")[17][0] == pytest.approx(71.738, abs=0.001)
    assert thread_time(cli, tmp_path / "slice.tlark") == pytest.approx(
        thread_time(cli, GOLDEN, "--start=3000", "--end=3100"))


def write_random_schedule(path, batch_size):
    chance, running, steps = random.Random(1), [0, 0], []
    for step in range(1, 600):
        at, cpu = step * 0.5, chance.randrange(2)
        new = chance.choices((0, A, B, C, 103, 104, 202), (20, 20, 20, 20, 2, 1, 0.2))[0]
        if new in running:
            continue
        if new and running[cpu] and chance.random() < 0.5:
            steps.append(Wake(at - 0.2, cpu, running[cpu] // 100 * 100, running[cpu], new))
        steps.append(Switch(at, cpu, running[cpu], new, chance.choice((READY, WAITING))))
        running[cpu] = new
    with new_trace(path) as etl:
        write_schedule(etl, steps, batch_size)


@pytest.mark.parametrize("seed, trace", list(enumerate(["plain", "batched", GOLDEN, SAMPLE])))
def test_random_ranges_fit_and_slices_answer_alike(cli, tmp_path, seed, trace):
    if isinstance(trace, str):
        write_random_schedule(tmp_path / "random.etl", 4 if trace == "batched" else 0)
        trace = tmp_path / "random.etl"
    check_states_fit(figures(cli, "threads", THREAD_KEYS, trace), cli.info(trace)["duration_ms"])
    assert sum(check_slice(cli, [trace], *bounds, tmp_path) for bounds in random_ranges(cli, [trace], 3, seed)) > 0
