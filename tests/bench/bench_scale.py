"""Times the main jobs on generated ETL files of two sizes (scale), and on files with very many of one thing (wide).

    bench_scale.py [--rounds 3] [--events 10000000] FOLDER [scale|wide]...

FOLDER keeps the traces between runs, and needs 10 GB for all of them.
"""

import argparse
import statistics
import sys
from pathlib import Path

import measure

import big_etl

JOBS = {
    "first open": ["info"],
    "filter by type": ["events", "--type=Demo-Flood/Query", "--limit=10000"],
    "text search": ["events", f"--text={big_etl.NEEDLE}", "--count"],
    "stacks by name": ["stacks", "--kind=events"],
    "field query": ["events", "--where=weight == 131600", "--count"],
    "by duration": ["events", "--type=Job/Stop", "--where=DURATION_MSEC > 0.01", "--count"],
    "sort": ["events", "--sort=-weight,job", "--limit=10000"],
    "group": ["events", "--group-by=job", "--measure=weight", "--limit=10000"],
    "SQL group": ["sql", "SELECT weight, count(*) FROM events GROUP BY weight"],
    "export": ["events", "--format=csv"],
}
SCALE_LIMIT, SCALE_MEMORY = 1.3, 300


def run_job(subject, name, options):
    if name == "first open":
        subject.forget()
    cost = subject.run(*options)
    if "--count" in options and int(cost.output) == 0:
        sys.exit(f"{name} found nothing")
    return cost


def scale(folder, events, rounds):
    small, large = (measure.Subject(folder / str(count), big_etl.kept(folder, count, compress=True))
                    for count in (events, 10 * events))
    print(f"\n{events:,} events against {10 * events:,}")
    passed = True
    for name, options in JOBS.items():
        pairs = [(run_job(small, name, options), run_job(large, name, options)) for _ in range(rounds)]
        ratio = statistics.median(b.seconds / a.seconds / 10 for a, b in pairs)
        peak = max(b.mib for _, b in pairs)
        holds = ratio <= SCALE_LIMIT and peak < SCALE_MEMORY
        passed &= holds
        print(f"  {name:<16}{statistics.median(a.seconds for a, _ in pairs):7.2f} s "
              f"{statistics.median(b.seconds for _, b in pairs):7.2f} s {ratio:5.2f} x per event {peak:5.0f} MiB "
              f"{'' if holds else 'MISSED'}", flush=True)
    return passed


def wide(folder, events):
    """No targets: it shows that nothing gives way."""
    for title, options, size, jobs in (
        (f"{events // 5:,} stacks", {"stacks": events // 5}, 2 * events, [["stacks"]]),
        ("50,000 threads", {"threads": 50_000}, events, [["threads"], ["stacks"]]),
        ("10,000 types", {"types": 10_000}, events, [["types"], ["events", "--text=needle 777", "--count"]]),
        (f"{events // 10:,} requests", {"requests": True}, events, [["requests"], ["requests", "--group-by=url"]]),
    ):
        subject = measure.Subject(folder, big_etl.kept(folder, size, compress=True, **options))
        subject.forget()
        print(f"\n{title}, in {size:,} events")
        for job in (["info"], *jobs):
            cost = subject.run(*job)
            print(f"  {' '.join(job):<36}{cost.seconds:7.2f} s {cost.mib:5.0f} MiB", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*")
    options = parser.parse_args()
    folder, events, rounds = options.folder.resolve(), options.events, options.rounds
    folder.mkdir(exist_ok=True)
    parts = {
        "scale": lambda: scale(folder, events, rounds),
        "wide": lambda: wide(folder, events),
    }
    return 0 if all([parts[name]() for name in options.parts or parts]) else 1


if __name__ == "__main__":
    sys.exit(main())
