"""The finding `leak`, on heaps that the tests describe. tests/dotnet/test_heap_snapshots.py has real ones."""

import shlex
from datetime import datetime

import pytest

from heap_scenes import HANDLE, LOCAL, Heap, runtime_events, shop_heap, write_events, write_gcdump, write_snapshots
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


def test_objects_that_only_replace_others_are_no_leak(cli, tmp_path):
    trace = write_snapshots(tmp_path / "a.nettrace", holding("Shop.Old", 2000), holding("Shop.New", 2000))
    assert leaks(cli, trace) == []


@pytest.mark.parametrize("elsewhere, site", [(2, " Most are allocated in Cart.Add."), (8, "")])
def test_a_site_is_named_only_if_the_others_cannot_explain_the_leak(cli, tmp_path, elsewhere, site):
    """The orders have no samples of their own, so those of their arrays count."""
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        write_events(trace, 10, runtime_events(shop_heap(10)))
        for number, method in enumerate([0x1010] * 10 + [0x2010] * elsewhere):
            tick = (100_000).to_bytes(4, "little") + bytes(22) + wstr("System.Byte[]") + bytes(4)
            trace.runtime_event(100 + number, 10, tick, version=2, stack=[method])
        write_events(trace, 60_010, runtime_events(shop_heap(1010)))
        trace.method(70_000, 0x1000, 0x100, "Shop.Cart", "Add")
        trace.method(70_000, 0x2000, 0x100, "Shop.Till", "Print")
        trace.module(70_000, "/srv/shop.dll")
    assert leaks(cli, tmp_path / "a.nettrace") == [ORDERS + site]
