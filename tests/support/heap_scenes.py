"""Describes a managed heap, and writes it as a .gcdump or as the .NET runtime's events.

    heap = Heap()
    order = heap.add("Shop.Order", 40, heap.add("System.Byte[]", 1024))
    heap.statics["Entries"] = heap.add("Shop.Order[]", 32, order)
    write_gcdump(path, heap)
    write_snapshots(path, heap, later_heap)     # NetTrace; the snapshots are at 10 ms, 60,010 ms and so on
"""

import struct
from datetime import datetime, timedelta

from nettrace_writer import NettraceWriter, wstr

LOCAL, FINALIZER, HANDLE = range(3)
PINNED, WEAK = 1, 2
GC_START, GC_STOP, TYPES, ROOTS, WEAK_VALUES, NODES, EDGES, STATICS = 1, 2, 15, 16, 17, 18, 19, 38
LIST = "System.Collections.Generic.List`1[Shop.Order]"


class Heap:
    """Objects are known by their numbers, from 0."""

    def __init__(self):
        self.types, self.sizes, self.references = [], [], []
        self.roots = []  # (object, kind, flags)
        self.statics = {}
        self.weak_values = []  # (key, value)

    def add(self, name, size, *references):
        self.types.append(name)
        self.sizes.append(size)
        self.references.append(list(references))
        return len(self.types) - 1


def shop_heap(n_orders):
    """A static list of orders of 40 bytes. Each has 1,000 bytes of its own, and all share one string of 50."""
    heap = Heap()
    currency = heap.add("System.String", 50)
    orders = [heap.add("Shop.Order", 40, heap.add("System.Byte[]", 1000), currency) for _ in range(n_orders)]
    heap.statics["Entries"] = heap.add(LIST, 32, heap.add("Shop.Order[]", 24 + 8 * n_orders, *orders))
    heap.roots.append((heap.add("System.Object[]", 64, heap.statics["Entries"]), HANDLE, PINNED))
    heap.roots.append((currency, LOCAL, 0))
    return heap


def random_heap(rng, n_objects, prefix="T"):
    """Mostly near references, which make deep trees, and some of every other kind."""
    heap, n_types = Heap(), rng.randint(1, n_objects)
    for number in range(n_objects):
        near = [min(n_objects - 1, max(0, number + rng.randint(-2, 3))) for _ in range(rng.randint(0, 3))]
        far = [rng.randrange(n_objects)] if rng.random() < 0.3 else []
        heap.add(f"{prefix}{rng.randrange(n_types)}", 8 * rng.randint(3, 500), *near, *far)
    heap.roots = [(0, LOCAL, 0), (rng.randrange(n_objects), HANDLE, rng.choice((0, WEAK)))]
    heap.statics = {prefix: rng.randrange(n_objects)}
    heap.weak_values = [(rng.randrange(n_objects), rng.randrange(n_objects)) for _ in range(rng.randint(0, 3))]
    return heap


def runtime_events(heap, *, bits=64, per_event=50):
    """(id, version, payload) in the runtime's order: the last objects and the types come after the roots."""
    pointer = "Q" if bits == 64 else "I"
    names = {name: 0x7000 + 8 * i for i, name in enumerate(dict.fromkeys(heap.types))}

    def address(number):
        return 0x100000 + 24 * number

    def bulk(id, form, entries):
        parts = [entries[at:at + per_event] for at in range(0, len(entries), per_event)]
        return [(id, 0, struct.pack("<IIH", index, len(part), 0)
                 + b"".join(struct.pack("<" + form.replace("P", pointer), *entry) for entry in part))
                for index, part in enumerate(parts)]

    nodes = bulk(NODES, "PQQQ", [(address(number), heap.sizes[number], names[name], len(heap.references[number]))
                                 for number, name in enumerate(heap.types)])
    statics = [(STATICS, 0, struct.pack("<IQH", 1, 1, 0) + struct.pack("<QQQI", 1, address(number), 0, 0) + wstr(field))
               for field, number in heap.statics.items()]
    types = [(TYPES, 0, struct.pack("<IH", 1, 0) + struct.pack("<QQIIB", id, 1, 0, 0, 18) + wstr(name) + bytes(4))
             for name, id in names.items()]
    return [
        (GC_START, 2, struct.pack("<IIIIHQ", 1, 2, 1, 0, 0, 0)), *statics, *nodes[:-1],
        *bulk(ROOTS, "PBIP", [(address(number), kind, flags, 0) for number, kind, flags in heap.roots]),
        *bulk(WEAK_VALUES, "PPP", [(address(key), address(value), 0) for key, value in heap.weak_values]),
        *nodes[-1:], *bulk(EDGES, "PI", [(address(target), 0) for each in heap.references for target in each]),
        *types, (GC_STOP, 1, struct.pack("<IIH", 1, 2, 0)),
    ]


def write_events(trace, at, events):
    """They are a microsecond apart."""
    for step, (id, version, payload) in enumerate(events):
        trace.runtime_event(at + step / 1000, id, payload, version=version)


def write_snapshots(path, *heaps):
    with NettraceWriter(path) as trace:
        trace.process_info(1, "/srv/shop")
        for number, heap in enumerate(heaps):
            write_events(trace, 10 + 60_000 * number, runtime_events(heap))
    return path


def _string(text):
    units = struct.unpack(f"<{len(wstr(text)) // 2 - 1}H", wstr(text)[:-2])
    return struct.pack("<i", len(units)) + "".join(map(chr, units)).encode("utf-8", "surrogatepass")


def _number(value):
    groups = [value & 0x7F]
    while not -64 <= value < 64:
        value >>= 7
        groups.insert(0, value & 0x7F | 0x80)
    return bytes(groups)


def _begin(name, version, least_reader):
    return b"\4\4\1" + struct.pack("<ii", version, least_reader) + _string(name) + b"\6"


def write_gcdump(path, heap, *, multipliers=None, process="", pid=0, time=datetime.min, version=10):
    """As dotnet-gcdump does, this adds nodes for the roots. `multipliers`, by type name, make it a sampled dump."""
    nodes = list(zip(heap.types, heap.sizes, heap.references))
    first_label = len(nodes)
    nodes += [(f"[static var Shop.Cart.{field}]", 0, [number]) for field, number in heap.statics.items()]
    nodes.append(("[static vars]", 0, list(range(first_label, len(nodes)))))
    for name, kind in ("[local vars]", LOCAL), ("[pinning Handles]", HANDLE):
        nodes.append((name, 0, [number for number, own_kind, _ in heap.roots if own_kind == kind]))
    nodes.append(("[.NET Roots]", 0, list(range(len(nodes) - 3, len(nodes)))))

    usual_sizes = {"UNDEFINED": 0, **{name: size for name, size, _ in nodes}}
    indexes, blob, offsets = {name: index for index, name in enumerate(usual_sizes)}, bytearray(), []
    for number, (name, size, children) in enumerate(nodes):
        offsets.append(len(blob))
        has_size = size != usual_sizes[name]
        header = [2 * indexes[name] + has_size, *[size] * has_size, len(children)]
        blob += b"".join(map(_number, header + [child - number for child in children]))
    factors = [multipliers.get(name, 1) for name in indexes] if multipliers else []
    data = b"".join([
        _string("!FastSerialization.1"), _begin("GCHeapDump", version, 8), _begin("Graphs.MemoryGraph", 1, 0),
        struct.pack("<qii", sum(heap.sizes), len(nodes) - 1, len(indexes)),
        *(_string(name) + struct.pack("<ii", size, -1) for name, size in usual_sizes.items()),
        struct.pack(f"<i{len(nodes)}Ii", len(nodes), *offsets, len(blob)), blob,
        struct.pack("<i", len(nodes)), bytes(8 * len(nodes)), b"\x08\1\6",
        struct.pack("<Bff", 1, 1, 1), b"\1\1", _string(""),
        struct.pack("<q", (time - datetime.min) // timedelta(microseconds=1) * 10), _string(""), _string(process),
        struct.pack(f"<iqqi{len(factors)}f", pid, 0, 0, len(factors), *factors), b"\x0d", _string("tests"), b"\6\6"])
    path.write_bytes(data + struct.pack("<iII", 0, len(data), len(data) + 4))
    return path
