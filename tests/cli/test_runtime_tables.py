"""The tables allocations, locks, jit and modules, and the figures that gc takes from the sizes of the generations."""

import pytest

from etl_writer import EtlWriter
from nettrace_writer import NettraceWriter
from perf_writer import PerfWriter
from rows import pick
from runtime_scenes import Runtime, write_runtime_trace

WAIT_KEYS = "start_ms", "duration_ms", "kind", "lock", "owner_tid", "tid", "missing"
JIT_KEYS = "start_ms", "duration_ms", "self_ms", "method", "module", "tier", "background", "missing"


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return write_runtime_trace(tmp_path_factory.mktemp("runtime") / "runtime.etl")


def test_a_sample_weighs_the_bytes_that_it_stands_for(cli, trace):
    assert pick(cli.rows("allocations", trace), "type", "bytes", "large") == [
        ("Order", 100_000, False), ("Order", 102_400, False), ("System.Byte[]", 5 << 30, True),
        ("Line", round(24 / (1 - (1 - 1 / 102_400) ** 24)), False), ("System.Char[]", 10_000_000, True)]


def test_each_wait_counts_once(cli, trace):
    assert pick(cli.rows("locks", trace), *WAIT_KEYS) == [
        (100, 19.5, "lock", "0xa0", 103, 102, None),
        (105, 40, "handle", "0xb0", None, 101, None),
        (150, None, "lock", "0xc0", None, 101, "end"),
        (160, 5, "handle", None, None, 101, None),
        (166, 4, "lock", None, None, 103, "start"),
        (180, None, "lock", "0xa0", 101, 102, "end")]


def test_times_choose_the_waits_that_overlap_them(cli, trace):
    assert pick(cli.rows("locks", trace, "--start=130", "--end=135"), "start_ms") == [(105,)]
    assert pick(cli.rows("locks", trace, "--start=200", "--where=LockOwnerThreadID == 101"), "start_ms") == [(180,)]


def test_futex_calls_that_do_not_wait_are_left_out(cli, tmp_path):
    with NettraceWriter(tmp_path / "futex.nettrace") as out:
        enter = out.event_type("syscalls", 1, "sys_enter_futex", "uaddr:u64 op:u64")
        leave = out.event_type("syscalls", 2, "sys_exit_futex", "ret:i64")
        for at, operation, result in (1, 129, 1), (10, 128, -11), (20, 393, 0):
            enter.write(at, 0xF0, operation)
            leave.write(at + 3, result)
    assert pick(cli.rows("locks", tmp_path / "futex.nettrace"), *WAIT_KEYS) == [
        (20, 3, "futex", "0xf0", None, 101, None)]


def test_a_wait_across_lost_events_has_no_duration(cli, tmp_path):
    with NettraceWriter(tmp_path / "lossy.nettrace") as out:
        out.runtime_event(1, 301, bytes(11))
        out.runtime_event(2, 302, bytes(2))
        out.runtime_event(10, 301, bytes(11))
        out.lose(2)
        out.runtime_event(500, 302, bytes(2))
    assert pick(cli.rows("locks", tmp_path / "lossy.nettrace"), "duration_ms") == [(1,), (None,)]


def test_compilations(cli, trace):
    rows = cli.rows("jit", trace)
    assert pick(rows, *JIT_KEYS) == [
        (200, 10, 7, "Shop.Cart.Add(int32)", "Shop", "QuickJitted", False, None),
        (202, 3, 3, "Shop.Cart..cctor(int32)", "Shop", "QuickJitted", False, None),
        (220, 4, 4, "Shop.Cart.Add(int32)", "Shop", "OptimizedTier1", True, None),
        (240, 1, 1, "Shop.Cart.Loop(int32)", "Plugin", "OptimizedTier1OSR", False, None),
        (250, None, None, "Shop.Cart.Unfinished(int32)", "Plugin", None, None, "end")]
    assert pick(rows[::4], "il_bytes", "native_bytes") == [(30, 90), (10, None)]


@pytest.mark.parametrize("verb, keys, start, end", [("locks", WAIT_KEYS, 108, 146), ("locks", WAIT_KEYS, 90, 112),
                                                    ("jit", JIT_KEYS, 209, 222)])
def test_a_slice_has_whole_rows_at_its_edges(cli, trace, tmp_path, verb, keys, start, end):
    times = f"--start={start}", f"--end={end}"
    cli.run("save", trace, *times, "-o", tmp_path / "slice.tlark")
    expected = pick(cli.rows(verb, trace, *times), *keys)
    assert len(expected) == 2
    assert pick(cli.rows(verb, tmp_path / "slice.tlark", "--sort=start_ms"), *keys) == expected


def test_a_module_is_one_row_for_each_load(cli, trace):
    assert pick(cli.rows("modules", trace), "module", "kind", "version", "load_ms", "unload_ms", "bytes") == [
        ("ntdll", "image", None, None, None, 4096),
        ("Shop", "assembly", "1.2.0.0", 1, 230, None),
        ("zip", "image", None, 2, 3, 8192),
        ("zip", "image", None, 4, None, 8192),
        ("Plugin", "assembly", "3.0.0.0", 231, None, None)]
    assert pick(cli.rows("modules", trace, "--start=3.5"), "module") == [("zip",), ("Plugin",)]


def test_mappings_of_files_are_modules(cli, tmp_path):
    with PerfWriter(tmp_path / "perf.data") as perf:
        perf.comm(None, 100, 100, "shop")
        perf.mmap(None, 100, 0x400000, 0x2000, "/usr/bin/shop")
        perf.sample(0, 100, 100, [0x400010])
        perf.mmap(5, 100, 0x500000, 0x3000, "/usr/lib/libz.so.1")
        perf.mmap(6, 100, 0x501000, 0x1000, "/usr/lib/libz.so.1")
        perf.mmap(7, 100, 0x600000, 0x1000, "//anon")
    assert pick(cli.rows("modules", tmp_path / "perf.data"), "path", "load_ms", "bytes") == [
        ("/usr/bin/shop", None, 0x2000), ("/usr/lib/libz.so.1", 5, 0x3000)]


def test_tables_say_what_to_collect(cli, tmp_path):
    with EtlWriter(tmp_path / "empty.etl") as etl:
        Runtime(etl)
    for verb, keyword in ("allocations", ":0x1:5"), ("locks", "0x4000"), ("jit", "0x18"), ("modules", "0x8"):
        assert keyword in cli.run(verb, tmp_path / "empty.etl").stderr


@pytest.fixture
def collections(tmp_path):
    """Collection 8 is missing. The runtime leaves out the sizes afterwards of the generations that it did not touch."""
    with EtlWriter(tmp_path / "gc.etl") as etl:
        app = Runtime(etl)
        for at, number, young, large in (100, 5, 1000, 500), (600, 6, 2100, 500), (850, 7, 1100, 1500), (900, 9, 50, 0):
            app.clr(at - 1, 35, bytes(6), version=0)
            app.suspend(at - 0.5)
            app.clr(at - 0.25, 8, bytes(2))
            app.gc_start(at, number, generation=0)
            app.history(at + 1, (young + 50, 50, 100, 0), (0, 0, 400, 0), (1000, 500, 0, 0), (large, 0, 0, 0))
            app.gc_stop(at + 2, number)
            app.restart(at + 3)
    return tmp_path / "gc.etl"


def test_allocation_survival_and_fragmentation(cli, collections):
    keys = "allocated_bytes", "allocated_bytes_per_second", "survival_percent", "fragmentation_percent", "suspend_ms"
    assert pick(cli.rows("gc", collections), *keys) == [pytest.approx(row) for row in [
        (None, None, 1, 25, 0.25), (2000, 4000, 100 / 210, 25, 0.25), (2000, 8000, 100 / 110, 50 / 3, 0.25),
        (None, None, 20, 100 / 3, 0.25)]]
    [total] = cli.rows("gc", collections, "--group-by=process")
    assert pick([total], *keys) == [pytest.approx((4000, 5333, 4000 / 4250, 200_000 / 8500, 1))]
    assert (total["mode"], total["heaps"]) == ("workstation", 1)


def test_a_slice_knows_what_its_first_collection_allocated(cli, collections, tmp_path):
    cli.run("save", collections, "--start=800", "--end=860", "-o", tmp_path / "slice.tlark")
    assert pick(cli.rows("gc", tmp_path / "slice.tlark"), "number", "allocated_bytes") == [(7, 2000)]


def test_a_server_with_one_heap_is_told_by_its_own_thread(cli, tmp_path):
    with EtlWriter(tmp_path / "server.etl") as etl:
        app = Runtime(etl)
        app.collect(1, 2, 1)
        app.clr(9, 35, bytes(6), version=0, tid=101)
        app.collect(10, 12, 2)
    assert pick(cli.rows("gc", tmp_path / "server.etl"), "mode", "suspend_ms", "survival_percent") == [
        (None, None, None), ("server", None, None)]
