"""The finding `leak`, on heaps that the tests describe. tests/dotnet/test_heap_snapshots.py has real ones."""

import shlex
import struct
from datetime import datetime

import pytest

from heap_scenes import (GC_START, GC_STOP, HANDLE, LOCAL, Heap, runtime_events, shop_heap, write_events, write_gcdump,
                         write_snapshots)
from nettrace_writer import NettraceWriter, wstr

ORDERS = "Order grew by 1,000 objects and 1.04 MB in 60 s. The static field Entries keeps them alive."


def leaks(cli, *arguments):
    return [row["summary"] for row in cli.rows("findings", *arguments, "--where=kind == leak")]


def holding(name, count, size=1000, *, holder=None, field="All", root=None):
    """An array of so many objects, in a static field or under another root."""
    heap = Heap()
    top = heap.add(f"{name}[]", 24, *(heap.add(name, size) for _ in range(count)))
    top = heap.add(holder, 24, top) if holder else top
    heap.roots.append((heap.add("System.String", 24) if root is None else top, root or LOCAL, 0))
    if root is None:
        heap.statics[field] = top
    return heap


def test_a_leak_is_named_by_the_apps_type_and_its_command_shows_the_growth(cli, tmp_path):
    trace = write_snapshots(tmp_path / "a.nettrace", shop_heap(10), shop_heap(1010))
    [finding] = cli.rows("findings", trace, "--where=kind == leak")
    assert (finding["summary"], finding["severity"], finding["pid"]) == (ORDERS, "problem", 100)
    assert leaks(cli, trace, "--start=1000") == []

    trace = write_snapshots(tmp_path / "b.nettrace", shop_heap(10), shop_heap(1000), shop_heap(1010))
    [finding] = cli.rows("findings", trace, "--where=kind == leak")
    [row] = cli.rows(*shlex.split(finding["command"])[1:])
    assert (row["type"], row["count_change"]) == ("Shop.Order", 1000)


def test_a_comparison_reports_a_leak_that_the_baseline_lacks(cli, tmp_path):
    leaking = write_snapshots(tmp_path / "a.nettrace", shop_heap(10), shop_heap(1010))
    steady = write_snapshots(tmp_path / "b.nettrace", shop_heap(10), shop_heap(10))
    [finding] = cli.rows("findings", leaking, "--baseline", steady)
    assert finding["summary"] == f"{ORDERS} The baseline has no such leak."
    [row] = cli.rows(*shlex.split(finding["command"])[1:])
    assert (row["type"], row["count_change"]) == ("Shop.Order", 1000)
    assert leaks(cli, steady, "--baseline", leaking) == leaks(cli, leaking, "--baseline", leaking) == []

    single = write_snapshots(tmp_path / "c.nettrace", shop_heap(10))
    assert "the baseline did not record them: Heap" in cli.run("findings", leaking, "--baseline", single).stderr
    assert "only the baseline recorded them: Heap" in cli.run("findings", single, "--baseline", leaking).stderr
    assert "Not compared" not in cli.run("findings", single, "--baseline", single).stderr


def test_two_dumps_that_are_opened_together_are_compared(cli, tmp_path):
    undated = [write_gcdump(tmp_path / f"a{n}.gcdump", shop_heap(n)) for n in (100, 1100)]
    assert leaks(cli, *undated) == [ORDERS.replace(" in 60 s", "")]
    dated = [write_gcdump(tmp_path / f"b{n}.gcdump", shop_heap(10 + 1000 * n), process="shop", pid=7,
                          time=datetime(2024, 3, 1, 12, n)) for n in (1, 0)]
    assert leaks(cli, *dated) == [ORDERS]
    other = write_gcdump(tmp_path / "c.gcdump", shop_heap(10), process="shop", pid=8, time=datetime(2024, 3, 1, 11))
    assert leaks(cli, other, dated[0]) == []


@pytest.mark.parametrize("options, summary", [
    (dict(name="Shop.Job", root=LOCAL),
     "Job grew by 2,000 objects and 2 MB in 60 s. A local variable keeps them alive."),
    (dict(name="Shop.Job", root=HANDLE, holder="Shop.Queue"),
     "Job grew by 2,000 objects and 2 MB in 60 s. A GC handle keeps them alive, through Queue."),
    (dict(name="System.String", field="<Log>k__BackingField"),
     "String grew by 2,000 objects and 2 MB in 60 s. The static field Log keeps them alive."),
    (dict(name="System.String", field="s_cache"), None),
    (dict(name="Shop.Job", size=24), None),
])
def test_roots_and_thresholds(cli, tmp_path, options, summary):
    trace = write_snapshots(tmp_path / "a.nettrace", holding(count=5, **options), holding(count=2005, **options))
    assert leaks(cli, trace) == [summary] * bool(summary)


def test_objects_that_replace_others_are_no_leak_but_those_freed_elsewhere_hide_none(cli, tmp_path):
    trace = write_snapshots(tmp_path / "a.nettrace", holding("Shop.Old", 2000), holding("Shop.New", 2000))
    assert leaks(cli, trace) == []
    trace = write_snapshots(tmp_path / "b.nettrace", holding("Shop.Old", 2000, field="Startup"), shop_heap(1000))
    assert leaks(cli, trace) == [ORDERS]


def behind(steps, count, leaf="Shop.Job", root=None, field="All"):
    """One object of each type of `steps`, from the root on. The last holds so many of `leaf`, of 1,000 bytes each."""
    heap = Heap()
    tops = [heap.add(leaf, 1000) for _ in range(count)]
    for name in reversed(steps):
        tops = [heap.add(name, 24, *tops)]
    heap.roots.append((heap.add("System.String", 24) if root is None else tops[0], root or LOCAL, 0))
    heap.statics = {field: tops[0]} if root is None else {}
    return heap


EVENT = ["System.EventHandler", "System.Object[]", "System.EventHandler"]
HOST = "Microsoft.Extensions.Hosting.Internal.Host"
JOBS = ["System.Collections.Generic.List`1[Shop.Job]", "Shop.Job[]"]


@pytest.mark.parametrize("steps, options, cause", [
    (EVENT, {}, "The static field All keeps them alive, as subscribers of an event."),
    ([*EVENT, "Shop.Service", *JOBS], {}, "The static field All keeps them alive, through Service, in the List<Job>."),
    ([HOST, "Shop.Ticker", *EVENT], dict(field="s_registrations"),
     "The app's host and its services keep them alive, through Ticker, as subscribers of an event."),
    (["Shop.Tenant", HOST, *JOBS], dict(field="s_tenant"),
     "The static field s_tenant keeps them alive, through Tenant."),
    (["System.Object[]", *JOBS], dict(root=LOCAL),
     "Probably a static field that is [ThreadStatic] or of a generic class keeps them alive."),
    (["Microsoft.Extensions.Caching.Memory.MemoryCache", *JOBS], {},
     "The static field All keeps them alive, in the MemoryCache."),
    (["System.Threading.TimerQueue"], dict(leaf="System.Threading.TimerQueueTimer"),
     "Active timers in the TimerQueue keep them alive."),
    (["Shop.Service", "System.Buffers.SharedArrayPool`1[System.Byte]"], dict(leaf="System.Byte[]"), None),
])
def test_what_lies_between_the_root_and_the_objects(cli, tmp_path, steps, options, cause):
    trace = write_snapshots(tmp_path / "a.nettrace", behind(steps, 1, **options), behind(steps, 2001, **options))
    assert [summary.split(" in 60 s. ")[1] for summary in leaks(cli, trace)] == [cause] * bool(cause)


def test_a_second_root_is_mentioned(cli, tmp_path):
    """The timers are in a list, and active."""
    heaps = [holding("System.Threading.TimerQueueTimer", count, 100) for count in (0, 2000)]
    for timer in range(2000):
        heaps[1].references[timer] = [heaps[1].add("Shop.Job", 1000)]
    heaps[1].roots.append((heaps[1].add("System.Threading.TimerQueue", 24, *range(2000)), HANDLE, 0))
    [summary] = leaks(cli, write_snapshots(tmp_path / "a.nettrace", *heaps))
    assert summary.endswith("All keeps them alive, by way of timers. Other references keep them alive too.")


def test_the_keys_of_a_dictionary_are_no_second_leak(cli, tmp_path):
    heaps = [behind(["Entry[Shop.Key,Shop.Job][]"], count) for count in (0, 2000)]
    heaps[1].references[heaps[1].statics["All"]] += [heaps[1].add("Shop.Key", 200) for _ in range(2000)]
    assert [summary[:8] for summary in leaks(cli, write_snapshots(tmp_path / "a.nettrace", *heaps))] == ["Job grew"]


def test_what_grows_in_old_objects_is_not_blamed_on_a_few_new_ones(cli, tmp_path):
    heaps = [holding("Shop.Session", count, 100) for count in (1000, 1200)]
    for session in range(1200):
        heaps[1].references[session] = [heaps[1].add("Shop.Step", 1000) for _ in range(2)]
    assert leaks(cli, write_snapshots(tmp_path / "a.nettrace", *heaps)) == [
        "Step grew by 2,400 objects and 2.4 MB in 60 s. The static field All keeps them alive, through Session."]


def test_an_array_that_only_becomes_longer_is_a_note(cli, tmp_path):
    trace = write_snapshots(tmp_path / "a.nettrace", *(holding("Shop.Reading[]", 1, size) for size in (0, 16_000_000)))
    [finding] = cli.rows("findings", trace, "--where=kind == leak")
    assert finding["severity"] == "note"
    assert finding["summary"].startswith("Reading[] grew by 16 MB in 60 s. The static field All keeps them alive.")


def test_what_only_dotnet_holds_is_a_note(cli, tmp_path):
    heaps = [holding("System.IO.Pipelines.Pipe", count, 20_000, field="s_open") for count in (0, 1000)]
    [finding] = cli.rows("findings", write_snapshots(tmp_path / "a.nettrace", *heaps), "--where=kind == leak")
    assert finding["severity"] == "note" and "open connections" in finding["summary"]


def tick(name):
    """The payload of a sample that stands for 100 kB."""
    return (100_000).to_bytes(4, "little") + bytes(22) + wstr(name) + bytes(4)


@pytest.mark.parametrize("counts, size, allocated_mb, survivors_mb, severity", [
    ((0, 1000), 2000, 2, [], "problem"),
    ((0, 1000), 2000, 30, [], None),  # a cache that fills
    ((0, 1000), 2000, 30, [2, 2, 2], None),
    ((0, 1000), 2000, 30, [0.7, 0.6, 0.7], "problem"),  # one object in fifteen leaks
    ((0, 500, 1000), 2000, 30, [], "note"),
    ((0, 1000), 12_000, 60, [], "note"),
    ((0, 500, 1000), 12_000, 60, [], "problem"),
    ((0, 1000, 1000), 12_000, 60, [], None),
    ((4000, 4200), 10_000, 2, [], "problem"),  # a leak that began long ago
    ((4000, 4200), 10_000, 30, [], None),  # a cache whose size varies
    ((4000, 4200), 10_000, 0, [], None),
])
def test_growth_is_in_doubt_if_most_objects_were_freed(cli, tmp_path, counts, size, allocated_mb, survivors_mb,
                                                       severity):
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        for number, count in enumerate(counts):
            write_events(trace, 10 + 60_000 * number, runtime_events(holding("Shop.Job", count, size)))
            if number > 0:
                continue
            for sample in range(10 * allocated_mb):
                trace.runtime_event(100 + sample, 10, tick("Shop.Job"), version=2)
            for gc, survived in enumerate(survivors_mb, 2):
                write_events(trace, 1000 * gc, [
                    (GC_START, 2, struct.pack("<IIIIHQ", gc, 0, 0, 0, 0, 0)),
                    (GC_STOP, 1, struct.pack("<IIH", gc, 0, 0)),
                    (4, 1, struct.pack("<QQ", 0, int(survived * 1e6)) + bytes(78))])
    found = cli.rows("findings", tmp_path / "a.nettrace", "--where=kind == leak")
    assert [finding["severity"] for finding in found] == [severity] * bool(severity)


def test_the_pauses_of_snapshots_are_no_finding(cli, tmp_path):
    """Each collection pauses for 2 s. The second is the one with which .NET 8 ends a snapshot."""
    snapshot = runtime_events(shop_heap(10))
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        for number, at in enumerate((10, 3000, 60_000), 1):
            write_events(trace, at, [(9, 1, struct.pack("<IIH", 1, number, 0))])
            write_events(trace, at + 1, [(GC_START, 2, struct.pack("<IIIIHQ", number, 2, 1, 0, 0, 0)),
                                         *snapshot[1:-1] * (number == 1)])
            write_events(trace, at + 1999, [(GC_STOP, 1, struct.pack("<IIH", number, 2, 0))])
            write_events(trace, at + 2000, [(3, 1, bytes(2))])
    [finding] = cli.rows("findings", tmp_path / "a.nettrace", "--where=kind == gc")
    assert "by 1 garbage collection. Those that heap snapshots forced are not counted." in finding["summary"]
    assert cli.rows("findings", tmp_path / "a.nettrace", "--where=kind == gc", "--end=50000") == []


@pytest.mark.parametrize("elsewhere, site", [(2, " Most of their bytes are allocated in Cart.Add."), (8, "")])
def test_a_site_is_named_only_if_the_others_cannot_explain_the_leak(cli, tmp_path, elsewhere, site):
    """The orders have no samples of their own, so those of their arrays count."""
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        write_events(trace, 10, runtime_events(shop_heap(10)))
        for number, method in enumerate([0x1010] * 10 + [0x2010] * elsewhere):
            trace.runtime_event(100 + number, 10, tick("System.Byte[]"), version=2, stack=[method])
        write_events(trace, 60_010, runtime_events(shop_heap(1010)))
        trace.method(70_000, 0x1000, 0x100, "Shop.Cart", "Add")
        trace.method(70_000, 0x2000, 0x100, "Shop.Till", "Print")
        trace.module(70_000, "/srv/shop.dll")
    assert leaks(cli, tmp_path / "a.nettrace") == [ORDERS + site]
