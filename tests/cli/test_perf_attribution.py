"""What perf samples weigh, whose they are, and which stacks they get."""

import json
import zipfile

import pytest

from perf_writer import CYCLES, PAGE_FAULTS, PerfWriter
from rows import by_name

A, B, KERNEL = 0x400010, 0x500010, 0xFFFF_FFFF_9A20_0000


def start_shop(perf):
    perf.comm(None, 100, 100, "shop")
    perf.mmap(None, 100, 0x400000, 0x1000, "/srv/liba.so")
    perf.mmap(None, 100, 0x500000, 0x1000, "/srv/libb.so")


def write_uneven(path, **options):
    """The kernel starts with short periods, and lengthens them until it samples once a ms."""
    with PerfWriter(path, frequency=1000, **options) as perf:
        start_shop(perf)
        for i in range(90):
            perf.sample(i / 1000, 100, 100, [A], period=1000)
        for i in range(10):
            perf.sample(1.1 + i, 100, 100, [B], period=10**6)
    return path


def folded(cli, *args):
    lines = cli.run("stacks", *args, "--format=folded").stdout.replace("BROKEN;", "").splitlines()
    return {stack: int(figure) for stack, figure in (line.rsplit(" ", 1) for line in lines)}


def test_cpu_samples_weigh_their_period(cli, tmp_path):
    path = write_uneven(tmp_path / "a.data", event=CYCLES)
    rows = by_name(cli, path)
    assert (rows["libb!?"]["exclusive_percent"], rows["libb!?"]["exclusive_count"]) == (99.11, 10)
    assert rows["ROOT"]["inclusive_ms"] == pytest.approx(10.1, abs=0.1)
    assert cli.rows("threads", path)[0]["cpu_ms"] == pytest.approx(10.1, abs=0.1)
    assert list(folded(cli, path).values()) == [91, 10090]
    profile = json.loads(cli.run("stacks", path, "--format=speedscope").stdout)["profiles"][0]
    assert profile["weights"][1] / profile["endValue"] == pytest.approx(0.9911, abs=1e-4)


def test_a_slice_keeps_the_weights_of_the_whole(cli, tmp_path):
    path = write_uneven(tmp_path / "a.data", event=CYCLES)
    cli.run("save", path, "--end=0.5", "-o", tmp_path / "slice.tlark")
    assert folded(cli, tmp_path / "slice.tlark") == folded(cli, path, "--end=0.5")


def test_other_samples_add_up_their_periods(cli, tmp_path):
    row = by_name(cli, write_uneven(tmp_path / "a.data", event=PAGE_FAULTS))["libb!?"]
    assert (row["exclusive_percent"], row["exclusive_weight"], row["exclusive_ms"]) == (99.11, 10**7, None)


def test_each_program_of_a_process_has_its_own_time_and_code(cli, tmp_path):
    with PerfWriter(tmp_path / "a.data") as perf:
        perf.comm(0, 100, 100, "first", is_exec=True)
        perf.mmap(0, 100, 0x400000, 0x1000, "/srv/first")
        perf.fork(0.5, 100, 101, 100)
        for at in range(1, 201):
            perf.sample(at, 100, 100 + at % 2, [A])
        perf.comm(200.5, 100, 100, "second", is_exec=True)
        perf.mmap(200.5, 100, 0x400000, 0x1000, "/srv/second")
        for at in range(201, 501):
            perf.sample(at, 100, 100, [A])
    assert folded(cli, perf.path) == {"Process first (100);Thread (100) first;first!?": 100,
                                      "Process first (100);Thread (101) first;first!?": 100,
                                      "Process second (100);Thread (100) second;second!?": 300}
    processes = cli.rows("processes", perf.path)
    assert {(p["process"], p["start_ms"], p["end_ms"], round(p["cpu_ms"])) for p in processes} == {
        ("first", None, 200.5, 200), ("second", 200.5, None, 300)}
    assert {(t["process"], t["tid"], round(t["cpu_ms"])) for t in cli.rows("threads", perf.path)} == {
        ("first", 100, 100), ("first", 101, 100), ("second", 100, 300)}


def test_an_exec_of_a_program_with_the_same_name_is_listed(cli, tmp_path):
    with PerfWriter(tmp_path / "a.data") as perf:
        for start, samples in (0, 5), (10, 30):
            perf.comm(start, 100, 100, "python3", is_exec=True)
            for at in range(samples):
                perf.sample(start + at + 1, 100, 100, [A])
    assert sorted(round(p["cpu_ms"]) for p in cli.rows("processes", perf.path)) == [5, 30]


@pytest.mark.parametrize("exec_at, samples, names", [(2, 0, ["ls"]), (2, 1, ["ls", "sh"]), (200, 0, ["ls", "sh"])])
def test_a_child_that_only_starts_a_program_is_listed_once(cli, tmp_path, exec_at, samples, names):
    with PerfWriter(tmp_path / "a.data") as perf:
        perf.comm(0, 100, 100, "sh")
        perf.fork(1, 200, 200, 100)
        for _ in range(samples):
            perf.sample(1.5, 200, 200, [A])
        perf.comm(exec_at, 200, 200, "ls", is_exec=True)
    assert sorted(p["process"] for p in cli.rows("processes", perf.path) if p["pid"] == 200) == names


def test_a_tracepoint_in_an_interrupt_belongs_to_no_process(cli, tmp_path):
    with PerfWriter(tmp_path / "a.data") as perf:
        start_shop(perf)
        for at, flags in enumerate((0x01, 0x09, 0x10, 0x48)):  # interrupts off; hard, soft and non-maskable interrupt
            perf.order(at, 100, 100, "Ann", [], flags=flags)
    assert [e["pid"] for e in cli.rows("events", perf.path, "--type=demo/order")] == [100, None, None, None]


def test_off_cpu_totals_lie_at_the_end(cli, tmp_path):
    with PerfWriter(tmp_path / "a.data") as perf:
        perf.sample(0, 100, 100, [A])
        perf.sample(7, 100, 100, [A], cpu=1)
        perf.sample(5, 100, 100, [A])
        perf.sample(None, 100, 100, [B], raw_time=2**64 - 2**32)
        perf.sample(None, 100, 100, [B], raw_time=2**64 - 2**32 + 1)
    assert [e["time_ms"] for e in cli.rows("events", perf.path)] == [0, 5, 7, 7, 7]


def test_bytes_after_the_declared_fields_are_found(cli, tmp_path):
    with PerfWriter(tmp_path / "a.data") as perf:
        perf.order(0, 100, 100, "Ann", [1], undeclared=b"\x01\x02CScalars\0and more")
        perf.order(1, 100, 100, "Bob", [1])
    assert [e["fields"]["customer"] for e in cli.rows("events", perf.path, "--text=CScalars")] == ["Ann"]


def test_deferred_user_frames_join_their_samples(cli, tmp_path):
    with PerfWriter(tmp_path / "a.data") as perf:
        start_shop(perf)
        perf.sample(0, 100, 100, [KERNEL], cookie=7)
        perf.sample(1, 100, 101, [KERNEL], cookie=7, cpu=1)
        perf.sample(1, 100, 100, [KERNEL], cookie=7)
        perf.user_frames(1.5, 100, 100, 7, [B, A])
        perf.sample(2, 100, 100, [KERNEL], cookie=8)  # its user frames are lost
        perf.sample(3, 100, 100, [KERNEL], cookie=9)
        perf.user_frames(3.5, 100, 100, 9, [A])
    assert folded(cli, perf.path) == {"Process shop (100);Thread (100) shop;liba!?;libb!?;kernel!?": 2,
                                      "Process shop (100);Thread (100) shop;liba!?;kernel!?": 1,
                                      "Process shop (100);Thread (100) shop;kernel!?": 1,
                                      "Process shop (100);Thread (101);kernel!?": 1}


def test_the_perf_map_in_a_perfcollect_zip_names_the_code(cli, tmp_path):
    with PerfWriter(tmp_path / "perf.data") as perf:
        perf.comm(0, 4242, 4242, "dotnet")
        perf.sample(1, 4242, 4242, [0x7F00_0000_0010])
    with zipfile.ZipFile(tmp_path / "shop.trace.zip", "w") as archive:
        archive.write(perf.path, "shop.trace/perf.data")
        archive.writestr("shop.trace/perf-4242.map", "7f0000000000 100 void [Shop] Shop.Cart::Add(int32)[Tier1]\n")
    assert "Shop!Shop.Cart.Add(int32)" in by_name(cli, tmp_path / "shop.trace.zip")
