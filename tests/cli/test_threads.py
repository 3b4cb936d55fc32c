"""The threads verb, and the times of processes, on schedules that are known."""

import pytest

import damage
from etl_schedule import BATCH, READY, TERMINATED, Switch, Wake, write_schedule
from etl_writer import START_OP, STOP_OP, THREAD, EtlWriter, write_shop_trace
from perf_writer import PerfWriter

A, B, C = 101, 102, 201
STEPS = [
    Switch(10, 0, 0, A),
    Switch(10, 1, 0, C),
    Wake(15, 0, 100, A, B),
    Switch(20, 0, A, B, READY),
    Switch(25, 1, C, A),
    Switch(30, 0, B, 0),
    Wake(35, 1, 100, A, C),
    Switch(35.5, 0, 0, C),
    Switch(36, 0, C, 0, TERMINATED),
    Wake(55, 1, 100, A, B),
    Switch(60, 0, 0, B),
    Switch(70, 0, B, 0),
    Switch(70, 1, A, 0),
]
SPANS = {
    A: [("cpu", 10, 20), ("ready", 20, 25), ("cpu", 25, 70)],
    B: [("ready", 15, 20), ("cpu", 20, 30), ("blocked", 30, 55), ("ready", 55, 60), ("cpu", 60, 70)],
    C: [("cpu", 10, 25), ("blocked", 25, 35), ("ready", 35, 35.5), ("cpu", 35.5, 36)],
}


def new_trace(path, **options):
    etl = EtlWriter(path, **options)
    for pid, name, tids in ((100, "shop.exe", (A, B)), (200, "billing.exe", (C,))):
        etl.process(1, pid, name)
        for tid in tids:
            etl.thread(1, pid, tid, name=f"worker {tid}")
    return etl


def by_tid(cli, path, *options):
    return {row["tid"]: row for row in cli.rows("threads", path, *options)}


def times(row):
    return row["cpu_ms"], row["ready_ms"], row["blocked_ms"]


def read_spans(cli, path, moments):
    """Each thread's spans, from its times between each two moments."""
    spans = {}
    for start, end in zip(moments, moments[1:]):
        for tid, row in by_tid(cli, path, f"--start={start}", f"--end={end}").items():
            for state in ("cpu", "ready", "blocked"):
                if row[f"{state}_ms"]:
                    assert row[f"{state}_ms"] == end - start
                    own = spans.setdefault(tid, [])
                    own.append((state, own.pop()[1] if own and own[-1][::2] == (state, start) else start, end))
    return spans


@pytest.mark.parametrize("batch_size", [0, 2, 16])
def test_plain_and_batched_switches_give_the_known_spans(cli, tmp_path, batch_size):
    path = tmp_path / "switches.etl"
    with new_trace(path) as etl:
        write_schedule(etl, STEPS, batch_size)
    assert read_spans(cli, path, sorted({0, 80} | {step.at for step in STEPS})) == SPANS
    threads = by_tid(cli, path)
    assert [(threads[tid]["waker_tid"], threads[tid]["cpu_basis"]) for tid in (A, B, C)] == [
        (None, "switches"), (A, "switches"), (A, "switches")]
    assert list(threads)[:3] == [A, B, C]


@pytest.mark.parametrize("start, end, waker", [(40, 54, None), (50, 57, A), (57, 65, A), (61, 65, None)])
def test_a_range_and_its_slice_name_the_waker_of_a_thread_that_is_still_ready(cli, tmp_path, start, end, waker):
    path, saved, bounds = tmp_path / "switches.etl", tmp_path / "slice.tlark", (f"--start={start}", f"--end={end}")
    with new_trace(path) as etl:
        write_schedule(etl, STEPS)
    cli.run("save", path, *bounds, "-o", saved)
    assert by_tid(cli, path, *bounds)[B]["waker_tid"] == by_tid(cli, saved)[B]["waker_tid"] == waker


def test_processes_sum_their_threads(cli, tmp_path):
    path = tmp_path / "switches.etl"
    with new_trace(path) as etl:
        write_schedule(etl, STEPS)
    processes = {row["pid"]: row for row in cli.rows("processes", path)}
    assert (times(processes[100]), times(processes[200])) == ((75, 15, 25), (15.5, 0.5, 10))
    assert [times(row) for row in cli.rows("processes", path, "--process=shop", "--start=20", "--end=40")] == [
        (25, 5, 10)]
    assert cli.rows("processes", path, "--process=shop", "--start=20", "--end=40")[0]["average_cpus"] == 1.25
    assert set(by_tid(cli, path, "--process=billing")) == {C}
    assert set(by_tid(cli, path, "--type=ReadyThread")) == {A}


def test_literal_cswitch_records(cli, tmp_path):
    """WMI_CONTEXTSWAP: new and old thread, two priorities, two spare bytes, then the old thread's wait reason, wait
    mode, state and ideal processor, then the new thread's wait time and a reserved word."""
    path = tmp_path / "literal.etl"
    with new_trace(path) as etl:
        for at, payload in ((10, "65000000 00000000 08 00 00 00 00 00 02 00 00000000 00000000"),
                            (13, "66000000 65000000 09 08 00 00 20 00 01 00 00000000 00000000"),
                            (17, "65000000 66000000 08 09 00 00 06 01 05 00 01000000 00000000"),
                            (22, "00000000 65000000 00 08 00 00 0f 01 05 00 00000000 00000000")):
            etl.kernel(at, THREAD, 36, bytes.fromhex(payload), header="perfinfo")
    threads = by_tid(cli, path)
    assert (times(threads[A]), times(threads[B])) == ((8, 4, 0), (4, 0, 5))


def test_a_literal_batch(cli, tmp_path):
    """The clock reads 36,000,000,000 at the start, and gains 10,000 a ms. Bit fields are listed lowest first."""
    batch = bytes.fromhex(
        "a0eec56108000000"  # FirstTimeStamp: 36,000,100,000, which is 10 ms
        "65000000 66000000" + "00000000" * 14 + "08" * 16  # TidTable and ThreadBasePriority
        + "409c"  # IDLE_SHORT: type:2 = 0, delta:14 = 10,000. The idle thread leaves at 11 ms
        + "0256983a"  # LITE: type:2 = 2, index:4 = 0, boost:3 = 0, state:6 = 42 + Ready, delta:17 = 30,000; 14 ms
        + "03350c00 61a00100"  # full: type:2 = 3, delta:30 = 200,000, index:4 = 1, UserRequest:6, 8:5, 3:17; 34 ms
        + "021e1027"  # LITE: index 0 waits for WrQueue (15), delta 20,000; 36 ms
        + "01710200")  # IDLE: type:2 = 1, delta:30 = 40,000; 40 ms
    path = tmp_path / "literal.etl"
    with new_trace(path) as etl:
        etl.kernel(41, THREAD, BATCH, batch, header="perfinfo")
    assert read_spans(cli, path, [0, 11, 14, 34, 36, 40, 50]) == {
        A: [("cpu", 11, 14), ("ready", 14, 34), ("cpu", 34, 36), ("blocked", 36, 40)],
        B: [("cpu", 14, 34), ("blocked", 34, 40)]}


def test_a_missing_switch_leaves_an_unknown_stretch(cli, tmp_path):
    path = tmp_path / "gap.etl"
    with new_trace(path) as etl:
        write_schedule(etl, [Switch(10, 0, 0, A), Switch(12, 0, A, B), Switch(15, 0, B, A), Switch(30, 0, B, A),
                             Switch(34, 0, A, B), Switch(35, 0, B, 0)])
    threads = by_tid(cli, path)
    assert (times(threads[A]), threads[A]["unknown_ms"]) == ((6, 0, 4), 15)
    assert (times(threads[B]), threads[B]["unknown_ms"]) == ((4, 0, 4), 15)


def test_a_reused_id_is_another_thread(cli, tmp_path):
    path = tmp_path / "reused.etl"
    with new_trace(path) as etl:
        for start, pid, length in ((10, 100, 3), (20, 200, 5)):
            etl.thread(start, pid, 77, opcode=START_OP)
            etl.switch(start + 1, 0, 77)
            etl.thread(start + 1 + length, pid, 77, opcode=STOP_OP)
            etl.switch(start + 1 + length, 77, 0, old_state=TERMINATED)
    assert [(t["pid"], t["cpu_ms"]) for t in cli.rows("threads", path) if t["tid"] == 77] == [(200, 5), (100, 3)]


def test_a_loss_within_a_span_is_unknown(cli, tmp_path):
    with PerfWriter(tmp_path / "perf.data") as perf:
        perf.comm(0, 100, 100, "shop", is_exec=True)
        perf.switch(4, 100, 100, out=True)
        perf.switch(10, 100, 100)
        perf.lost(30, 2)
        perf.switch(31, 100, 100, out=True, preempted=True)
        perf.switch(33, 100, 100)
        perf.exit(40, 100, 100)
    thread = by_tid(cli, perf.path)[100]
    assert (times(thread), thread["unknown_ms"]) == ((12, 2, 6), 20)


def test_samples_give_an_estimate_of_cpu_time_only(cli, tmp_path):
    path = tmp_path / "shop.etl"
    write_shop_trace(path, orders=20, samples=True)
    threads = by_tid(cli, path)
    assert (times(threads[1201]), threads[1201]["cpu_basis"]) == ((10, None, None), "samples")
    assert threads[1301]["cpu_ms"] == 0
    assert by_tid(cli, path, "--end=45")[1201]["cpu_ms"] == 2


def test_events_alone_tell_no_times(cli, tmp_path):
    write_shop_trace(tmp_path / "shop.etl")
    for verb in ("threads", "processes"):
        assert {(*times(row), row["cpu_basis"]) for row in cli.rows(verb, tmp_path / "shop.etl")} == {(None,) * 4}


@pytest.mark.parametrize("batch_size", [0, 4])
def test_changed_bytes_never_give_negative_times(cli, tmp_path, batch_size):
    path = tmp_path / "switches.etl"
    with new_trace(path, buffer_size=1024) as etl:
        write_schedule(etl, STEPS, batch_size)
    n_timed = 0
    for label, data in damage.flips(path.read_bytes(), 24):
        copy = tmp_path / f"{label}.etl"
        copy.write_bytes(data)
        for row in cli.rows("threads", copy, status=(0, 1)):
            assert all(value is None or value >= 0 for value in (*times(row), row["unknown_ms"])), label
            n_timed += bool(row["cpu_ms"])
    assert n_timed > 24
