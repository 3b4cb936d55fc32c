"""Heap snapshots: reading each format, retained sizes, paths, references and growth."""

import random
import re
from collections import Counter

import pytest

from damage import cuts, flips, read_damaged
from etl_writer import EtlWriter
from heap_scenes import (EDGES, GC_START, GC_STOP, HANDLE, LOCAL, NODES, ROOTS, WEAK, Heap, random_heap,
                         runtime_events, shop_heap, write_events, write_gcdump, write_snapshots)
from nettrace_writer import NettraceWriter
from request_scenes import CLR

LIST = "System.Collections.Generic.List<Shop.Order>"
TEN_ORDERS = {
    LIST: (1, 32, 10536), "Shop.Order[]": (1, 104, 10504), "Shop.Order": (10, 400, 10400),
    "System.Byte[]": (10, 10000, 10000), "System.Object[]": (1, 64, 64), "System.String": (1, 50, 50),
}


def types(rows, *keys):
    """Without the rows that a .gcdump has for its roots."""
    return {row["type"]: tuple(row[key] for key in keys or ("count", "bytes", "retained_bytes"))
            for row in rows if not row["type"].startswith("[")}


def paths(cli, trace, name):
    return [(row["path"], row["count"], row["bytes"]) for row in cli.rows("heap", trace, f"--paths={name}")]


def test_every_format_gives_the_same_types(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl", bits=32) as etl:
        for step, (id, version, payload) in enumerate(runtime_events(shop_heap(10), bits=32, per_event=4)):
            etl.event(10 + step, CLR, id, payload, version=version, pid=100, tid=101)
    nettrace = write_snapshots(tmp_path / "a.nettrace", shop_heap(10))
    dump = write_gcdump(tmp_path / "a.gcdump", shop_heap(10))
    for trace in (nettrace, dump):
        cli.run("save", trace, "-o", f"{trace}.tlark")
    for trace in (tmp_path / "a.etl", nettrace, dump, f"{nettrace}.tlark", f"{dump}.tlark"):
        assert types(cli.rows("heap", trace)) == TEN_ORDERS, trace
    rows = cli.rows("heap", nettrace)
    assert [row["type"] for row in rows] == list(TEN_ORDERS)
    assert (rows[0]["count_change"], rows[0]["process"], rows[0]["pid"]) == (None, "shop", 100)


def test_a_sampled_dump_is_scaled_by_type(cli, tmp_path):
    heap = shop_heap(10)
    heap.types[1] = "System.Byte[] (Bytes > 1K,NoPtrs,ElemSize=1)"
    heap.statics["Zoë"] = heap.add("Shop.Zoë😀", 24)
    dump = write_gcdump(tmp_path / "a.gcdump", heap, multipliers={"Shop.Order": 2.5, "System.Byte[]": 3})
    found = types(cli.rows("heap", dump))
    assert found["System.Byte[]"] == (28, 28000, 28000) and found["Shop.Order"] == (25, 1000, 29000)
    assert found["Shop.Zoë😀"] == (1, 24, 24)
    assert "sampled" in cli.run("heap", dump).stderr


def retained_by_brute_force(heap):
    """An object retains what becomes unreachable without it, and a type all that any one of its objects does."""
    edges = [list(each) for each in heap.references]
    for key, value in heap.weak_values:
        edges[key].append(value)
    roots = [number for number, _, flags in heap.roots if flags != WEAK] + list(heap.statics.values())

    def reach(without):
        seen, waiting = set(), list(roots)
        while waiting:
            number = waiting.pop()
            if number != without and number not in seen:
                seen.add(number)
                waiting += edges[number]
        return seen

    alive, retained = reach(None), {}
    for number, name in enumerate(heap.types):
        retained.setdefault(name, set()).update(alive - reach(number), [number])
    return {name: (sum(heap.sizes[number] for number in numbers),) for name, numbers in retained.items()}


def test_retained_sizes_of_random_graphs_equal_brute_force(cli, tmp_path):
    """The graphs lie side by side in one heap, each with types of its own."""
    rng, whole, expected = random.Random(20), Heap(), {}
    for graph in range(300):
        heap, first = random_heap(rng, rng.randint(1, 60), f"G{graph}.T"), len(whole.types)
        expected.update(retained_by_brute_force(heap))
        for name, size, references in zip(heap.types, heap.sizes, heap.references):
            whole.add(name, size, *(first + target for target in references))
        whole.roots += [(first + number, kind, flags) for number, kind, flags in heap.roots]
        whole.statics.update({field: first + number for field, number in heap.statics.items()})
        whole.weak_values += [(first + key, first + value) for key, value in heap.weak_values]
    rows = cli.rows("heap", write_snapshots(tmp_path / "a.nettrace", whole))
    assert types(rows, "retained_bytes") == expected
    assert {row["type"]: row["count"] for row in rows} == Counter(whole.types)
    assert sum(row["retained_bytes"] > row["bytes"] for row in rows) > len(rows) / 4


def test_paths_and_references(cli, tmp_path):
    heap = shop_heap(10)
    key = heap.add("Shop.Session", 24)
    heap.roots += [(key, LOCAL, 0), (heap.references[-2][0], LOCAL, 0), (heap.add("Shop.Order", 40), HANDLE, WEAK)]
    heap.weak_values += [(key, heap.add("Shop.Order", 40)), (key, heap.add("Shop.Order", 40))]
    trace = write_snapshots(tmp_path / "a.nettrace", heap)
    assert paths(cli, trace, "Shop.Order") == paths(cli, trace, "Order") == [
        (["[static var Entries]", LIST, "Shop.Order[]", "Shop.Order"], 10, 400),
        (["[local vars]", "Shop.Session", "Shop.Order"], 2, 80),
        (["[not reachable from roots]", "Shop.Order"], 1, 40)]
    assert types(cli.rows("heap", trace))["Shop.Session"] == (1, 24, 104)
    assert types(cli.rows("heap", trace, "--references=Order"), "count", "bytes", "references") == {
        "System.Byte[]": (10, 10000, 10), "System.String": (1, 50, 10)}
    assert "no type “Ordr”" in cli.run("heap", trace, "--paths=Ordr").stderr
    dump = write_gcdump(tmp_path / "a.gcdump", shop_heap(2))
    assert paths(cli, dump, "List<Order>") == [(["[static var Shop.Cart.Entries]", LIST], 1, 32)]


def test_long_chains_need_no_stack_and_are_folded(cli, tmp_path):
    """A list whose items are also in an array: the shape on which simpler algorithms take quadratic time."""
    heap, length = Heap(), 50_000
    items = [heap.add("Item", 24) for _ in range(length)]
    for item in items:
        heap.add("Link", 32, *[length + item + 1] * (item + 1 < length), item, length + item - 1)
    heap.references[length].pop()
    heap.statics = {"Head": length, "All": heap.add("Item[]", 24, *items)}
    trace = write_snapshots(tmp_path / "a.nettrace", heap)
    assert types(cli.rows("heap", trace))["Link"] == (length, 32 * length, 32 * length)
    assert paths(cli, trace, "Link") == [(["[static var Head]", "Link"], length, 32 * length)]

    heap = Heap()
    for number in range(300):
        heap.statics["Head"] = heap.add(f"T{number}", 24, *[number - 1] * (number > 0))
    [(path, _, _)] = paths(cli, write_snapshots(tmp_path / "b.nettrace", heap), "T0")
    assert path[:2] == ["[static var Head]", "T299"] and path[-2:] == ["[more steps]", "T0"]


def test_growth_within_a_trace_and_against_a_baseline(cli, tmp_path):
    first = shop_heap(2)
    first.roots.append((first.add("Shop.Startup", 80), LOCAL, 0))
    trace = write_snapshots(tmp_path / "a.nettrace", first, shop_heap(5), shop_heap(10))
    dumps = [write_gcdump(tmp_path / f"{n}.gcdump", shop_heap(n)) for n in (1, 10)]

    def growth(*arguments):
        return types(cli.rows("heap", *arguments), "count", "count_change", "bytes_change")

    assert growth(trace)["Shop.Order"] == (10, 5, 200)
    assert growth(trace, "--against=first")["Shop.Order"] == growth(trace, "--against=1")["Shop.Order"] == (10, 8, 320)
    assert growth(trace, "--snapshot=2") == growth(trace, "--end=70000")
    assert growth(trace, "--snapshot=2")["Shop.Startup"] == (0, -1, -80)
    assert growth(*dumps)["Shop.Order"] == growth(trace, "--baseline", dumps[0])["Shop.Order"] == (10, 9, 360)
    compared = cli.run("heap", trace, "--baseline", dumps[0], "--format=csv")
    assert compared.stdout.count("count_change") == 1 and compared.stderr == ""
    assert [row["count"] for row in cli.rows("heap", trace, "--snapshots")] == [9, 14, 24]
    assert cli.rows("sql", trace, "SELECT count_change n FROM heap WHERE type = 'Shop.Order'") == [{"n": 5}]


@pytest.mark.parametrize("id, place", [(NODES, 1), (NODES, -1), (EDGES, -1), (ROOTS, 0), (GC_START, 0), (GC_STOP, 0),
                                       (None, 0)])
def test_a_snapshot_that_lost_an_event_is_left_out(cli, tmp_path, id, place):
    """The last case loses the static fields, which only the trace's own count of lost events tells."""
    events = runtime_events(shop_heap(20), per_event=1)
    lost = [at for at, event in enumerate(events) if event[0] == id][place] if id else 1
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        write_events(trace, 10, runtime_events(shop_heap(10)))
        write_events(trace, 20, events[:lost])
        trace.lose(id is None)
        write_events(trace, 21, events[lost + 1:])
    path = tmp_path / "a.nettrace"
    assert types(cli.rows("heap", path)) == TEN_ORDERS
    assert re.search("Snapshot 2 .* is incomplete", cli.run("heap", path).stderr)
    snapshots = cli.rows("heap", path, "--snapshots")
    assert [(row["complete"], row["count"]) for row in snapshots] == [(True, 24), (False, None)]


def test_selections_give_a_whole_snapshot_or_none(cli, tmp_path):
    trace = write_snapshots(tmp_path / "a.nettrace", shop_heap(10), shop_heap(200))
    for number, (options, expected) in enumerate([
            (["--end=50000"], TEN_ORDERS), (["--end=60010.005"], TEN_ORDERS), (["--start=60010.001"], {}),
            (["--type=Bulk(Node|Edge|RootEdge|Type)|GC/St"], {})]):
        cli.run("save", trace, *options, "-o", tmp_path / f"{number}.tlark")
        assert types(cli.rows("heap", tmp_path / f"{number}.tlark")) == expected
        assert ("incomplete" in cli.run("heap", tmp_path / f"{number}.tlark").stderr) == (number > 0)


def test_a_cut_or_damaged_dump_is_refused(cli, tmp_path):
    """A changed name or address cannot be told from a true one."""
    data, copy = write_gcdump(tmp_path / "a.gcdump", shop_heap(30)).read_bytes(), tmp_path / "copy.gcdump"
    for label, cut in cuts(data, 20):
        copy.write_bytes(cut)
        events, message = read_damaged(cli, copy, label)
        assert events is None and ("cut short" in message or len(cut) < 50), label
    outcomes = Counter()
    for number, (label, changed) in enumerate(flips(data, 40)):
        (tmp_path / f"{number}.gcdump").write_bytes(changed)
        done = cli.run("heap", tmp_path / f"{number}.gcdump", "--paths=Order", status=(0, 1))
        assert done.returncode == 0 or f"{number}.gcdump" in done.stderr, label
        outcomes[done.returncode] += 1
    assert outcomes[0] > 0 and outcomes[1] > 0
    assert "version 7" in cli.run("heap", write_gcdump(copy, shop_heap(1), version=7), status=1).stderr


def test_stacks_are_the_dominator_tree(cli, tmp_path):
    heap = shop_heap(10)
    heap.statics["Currency"] = 0
    trace = write_snapshots(tmp_path / "a.nettrace", shop_heap(4), heap)
    orders = f"Process shop (100);[static var Entries];{LIST};Shop.Order[];Shop.Order"
    lines = cli.run("stacks", trace, "--kind=heap", "--format=folded").stdout.splitlines()
    assert {f"{orders} 400", f"{orders};System.Byte[] 10000",
            "Process shop (100);[several roots];System.String 50"} <= set(lines)
    by_name = {row["name"]: row["inclusive_weight"] for row in cli.rows("stacks", trace, "--kind=heap")}
    assert {name: by_name[name] for name in TEN_ORDERS} == {name: row[2] for name, row in TEN_ORDERS.items()}
