"""Seeded property checks for any trace format: what must hold when a file is cut or has bytes changed.

    check_cuts(cli, path)      a cut file gives a clear error, or only events of the whole one and a warning
    check_flips(cli, path)     a changed file gives a clear error or well-formed events, never a crash or a hang
"""

import json
import random
from collections import Counter

# What a cut cannot change about an event. Names and fields can, when the layout was in the lost part.
STORED_KEYS = ("time_ms", "guid", "id", "cpu", "tid")


def cuts(data, count, seed=1):
    """(label, bytes): a few cuts near either end, where headers lie, and the rest anywhere."""
    rng = random.Random(seed)
    sizes = {rng.randrange(1, min(len(data), 600)) for _ in range(count // 6)} | {len(data) - 1}
    while len(sizes) < min(count, len(data) - 1):
        sizes.add(rng.randrange(1, len(data)))
    return [(f"cut at {size}", data[:size]) for size in sorted(sizes)]


def flips(data, count, seed=1):
    """(label, bytes): copies with 1 to 16 bytes changed, often to the extremes that break lengths and counts."""
    rng = random.Random(seed)
    for number in range(count):
        copy = bytearray(data)
        for _ in range(rng.choice((1, 2, 4, 16))):
            at = rng.randrange(len(copy))
            copy[at] = rng.choice((0, 0x7F, 0x80, 0xFF, copy[at] ^ 1 << rng.randrange(8), rng.randrange(256)))
        yield f"flip {number} of seed {seed}", bytes(copy)


def read_damaged(cli, path, label):
    """The events and the text on stderr. The events are None after a failure, which must name the file."""
    done = cli.run("events", path, "--format=jsonl", status=(0, 1), timeout=60)
    if done.returncode == 1:
        assert path.name in done.stderr, f"{label}: {done.stderr}"
        return None, done.stderr
    events = [json.loads(line) for line in done.stdout.split("\n") if line]
    times = [event["time_ms"] for event in events]
    assert times == sorted(times), label
    return events, done.stderr


def _copies(path, variants):
    for number, (label, data) in enumerate(variants):
        copy = path.with_name(f"damaged-{number}-{path.name}")
        copy.write_bytes(data)
        yield label, copy
        copy.unlink()


def check_cuts(cli, path, count=24, seed=1, keys=STORED_KEYS):
    """Events are compared by `keys`. Most cuts must still open."""
    def tally(events):
        return Counter(json.dumps([event[key] for key in keys]) for event in events)

    whole, opened = tally(cli.rows("events", path)), 0
    for label, copy in _copies(path, cuts(path.read_bytes(), count, seed)):
        events, warnings = read_damaged(cli, copy, label)
        if events is not None:
            opened += 1
            assert not tally(events) - whole, f"{label}: events that the whole file lacks"
            assert warnings or tally(events) == whole, f"{label}: events are missing without a warning"
    assert opened > count // 2


def check_flips(cli, path, count=24, seed=1):
    """Most changed files must still open."""
    copies = _copies(path, flips(path.read_bytes(), count, seed))
    assert sum(read_damaged(cli, copy, label)[0] is not None for label, copy in copies) > count // 2
