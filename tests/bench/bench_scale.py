"""Times the main jobs on generated ETL files of two sizes (scale), on files with very many of one thing (wide), and
on 500 files that together are as large as the larger size (many).

    bench_scale.py [--rounds 3] [--events 10000000] FOLDER [scale|wide|many]...

FOLDER keeps the traces between runs, and needs 10 GB for all of them.
"""

import argparse
import statistics
import sys
from datetime import timedelta
from pathlib import Path

import measure

import big_etl
from etl_writer import BOOT, START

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
N_FILES = 500


def run_job(subject, name, options):
    if name == "first open":
        subject.forget()
    subject.forget_results()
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


def many(folder, events):
    """Opens the files as one trace, and then again with one more."""
    size = events // N_FILES
    duration = timedelta(milliseconds=size // big_etl.RECORDS_PER_JOB * big_etl.JOB_MS + 10)
    passed = True
    for title, header in (("one after another", lambda i: {"start": START + i * duration}),
                          ("of as many machines", lambda i: {"boot": BOOT - timedelta(seconds=i)})):
        paths = [folder / f"{size} {title}" / f"{i:03}.etl" for i in range(N_FILES + 1)]
        paths[0].parent.mkdir(exist_ok=True)
        for i, path in enumerate(paths):
            if not path.exists():
                big_etl.write_big_etl(path.with_suffix(".part"), size, compress=True, session=str(i), **header(i))
                path.with_suffix(".part").rename(path)
        subject = measure.Subject(folder, paths[0])
        subject.forget()
        print(f"\n{N_FILES} files {title}")
        for name, others in ("first open", paths[1:-1]), ("with one more", paths[1:]):
            cost = subject.run("events", *others, "--count")
            passed &= cost.mib < SCALE_MEMORY
            print(f"  {name:<16}{int(cost.output):12,} events {cost.seconds:7.2f} s {cost.mib:5.0f} MiB", flush=True)
    return passed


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
        "many": lambda: many(folder, 10 * events),
    }
    return 0 if all([parts[name]() for name in options.parts or parts]) else 1


if __name__ == "__main__":
    sys.exit(main())
