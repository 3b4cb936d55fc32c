"""Opens heap snapshots of 2 and 20 million objects to the table of retained sizes, from NetTrace files.

    TRACELARK_BUILD=build-opt /usr/bin/python3 tests/bench/bench_heap.py

Half of the objects are one chain of links. Each link has an item, and each item refers to a random other item.
Targets: at most 64 bytes of memory for each object, and at most 1.3 times the CPU time per object of the small one.
"""

import json
import random
import resource
import struct
import sys
import tempfile
from pathlib import Path

import measure
from heap_scenes import EDGES, LOCAL, NODES, TYPES, Heap, runtime_events, write_events
from nettrace_writer import NettraceWriter

PAIRS_PER_EVENT = 1000
FIRST_ADDRESS, LINK_TYPE, ITEM_TYPE = 0x100000, 0x7000, 0x7008  # as heap_scenes.py numbers them
LINK_BYTES, ITEM_BYTES = 32, 40
PAIR_BYTES = LINK_BYTES + ITEM_BYTES


def bulk_events(n_pairs: int):
    rng, nodes, edges = random.Random(1), struct.Struct("<8Q"), struct.Struct("<QIQIQI")
    for index, first in enumerate(range(0, n_pairs, PAIRS_PER_EVENT)):
        links = [FIRST_ADDRESS + PAIR_BYTES * pair for pair in range(first, first + PAIRS_PER_EVENT)]
        yield NODES, 0, struct.pack("<IIH", index, 2 * len(links), 0) + b"".join(
            nodes.pack(link, LINK_BYTES, LINK_TYPE, 2, link + LINK_BYTES, ITEM_BYTES, ITEM_TYPE, 1) for link in links)
        yield EDGES, 0, struct.pack("<IIH", index, 3 * len(links), 0) + b"".join(
            edges.pack(link + PAIR_BYTES, 0, link + LINK_BYTES, 0,
                       FIRST_ADDRESS + PAIR_BYTES * rng.randrange(n_pairs) + LINK_BYTES, 0) for link in links)


def write_trace(path: Path, n_objects: int) -> Path:
    frame = Heap()
    frame.roots.append((frame.add("Link", LINK_BYTES), LOCAL, 0))
    frame.add("Item", ITEM_BYTES)
    start, *rest = [event for event in runtime_events(frame) if event[0] != NODES]
    assert sum(event[0] == TYPES for event in rest) == 2
    with NettraceWriter(path, block_events=4) as trace:
        write_events(trace, 10, [start])
        write_events(trace, 11, bulk_events(n_objects // 2))
        write_events(trace, 1000, rest)
    return path


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> int:
    ns_per_object = []
    for n_objects in (2_000_000, 20_000_000):
        with tempfile.TemporaryDirectory() as folder:
            subject = measure.Subject(folder, write_trace(Path(folder, "heap.nettrace"), n_objects))
            before = children_cpu()
            cost = subject.run("heap", "--format=jsonl")
            ns_per_object.append((children_cpu() - before) * 1e9 / n_objects)
        link = json.loads(cost.output.splitlines()[0])
        assert (link["count"], link["retained_bytes"]) == (n_objects // 2, n_objects // 2 * PAIR_BYTES), link
        bytes_per_object = cost.mib * 2**20 / n_objects
        print(f"{n_objects:>10,} objects: {cost.seconds:.1f} s, {ns_per_object[-1]:.0f} ns of CPU and "
              f"{bytes_per_object:.1f} bytes for each")
    ratio = ns_per_object[1] / ns_per_object[0]
    print(f"time per object: {ratio:.2f} times that of the small snapshot")
    return 0 if bytes_per_object <= 64 and ratio <= 1.3 else 1


if __name__ == "__main__":
    sys.exit(main())
