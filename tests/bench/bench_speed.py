"""The jobs of docs/performance.md, each as a whole process, in rounds that also time zstd on the same file.

    bench_speed.py [--rounds 3] [--events 10000000] FOLDER [flood|etl|xpress|scale|wide]...

FOLDER keeps the traces between runs, and needs 15 GB for all of them. The flood trace needs the .NET SDK.
"""

import argparse
import statistics
import subprocess
import sys
from pathlib import Path

import measure

import big_etl
import dotnet

# A job's options, and its time in Z: what it must reach, and the aim.
JOBS = {
    "first open": (["info"], 1.0, 0.5),
    "second open": (["info"], None, None),
    "filter by type": (["events", "--type=Demo-Flood/Query", "--limit=10000"], 0.1, 0.04),
    "text search": (["events", f"--text={big_etl.NEEDLE}", "--count"], 0.5, 0.2),
    "stacks by name": (["stacks", "--kind=events"], 0.3, 0.1),
}
SIZE_LIMITS, MEMORY_LIMITS = (0.25, 0.12), (300, 150)
SCALED_JOBS = {
    **{name: options for name, (options, _, _) in JOBS.items()},
    "field query": ["events", "--where=weight == 131600", "--count"],
    "by duration": ["events", "--type=Job/Stop", "--where=DURATION_MSEC > 0.01", "--count"],
    "sort": ["events", "--sort=-weight,job", "--limit=10000"],
    "group": ["events", "--group-by=job", "--measure=weight", "--limit=10000"],
    "export": ["events", "--format=csv"],
}
SCALE_LIMIT, SCALE_MEMORY = 1.3, 400


def record_flood(folder, events):
    path = folder / f"flood-{events}.nettrace"
    if not path.exists():
        providers = ("Demo-Flood:ffffffffffffffff:5,System.Threading.Tasks.TplEventSource:80:4,"
                     "Microsoft-DotNETCore-SampleProfiler:0:4")
        env = {"DOTNET_EnableEventPipe": "1", "DOTNET_EventPipeOutputPath": path.with_suffix(".part"),
               "DOTNET_EventPipeCircularMB": "400", "DOTNET_EventPipeConfig": providers, "TMPDIR": folder}
        subprocess.run(dotnet.command("flood", "emit", events, 250_000), env=env, check=True)
        path.with_suffix(".part").rename(path)
    return path


def judge(value, must, aim):
    return "" if must is None else "aim" if value <= aim else "must" if value <= must else "MISSED"


def run_job(subject, name, options):
    if name == "first open":
        subject.forget()
    if subject.path.suffix == ".nettrace":
        options = [option.replace(big_etl.NEEDLE, "needle") for option in options]
    cost = subject.run(*options)
    if "--count" in options and int(cost.output) == 0:
        sys.exit(f"{name} found nothing")
    if name == "filter by type":
        total = subject.run(*options[:2], "--count")
        cost = cost._replace(seconds=cost.seconds + total.seconds)
    return cost


def against_zstd(folder, path, rounds):
    subject, units, costs = measure.Subject(folder, path), [], {name: [] for name in JOBS}
    for _ in range(rounds):
        units.append(measure.time_zstd(path))
        for name, (options, _, _) in JOBS.items():
            costs[name].append(run_job(subject, name, options))
    print(f"\n{path.name}: {path.stat().st_size / 1e6:,.0f} MB, Z = {statistics.median(units):.2f} s")
    verdicts = []
    for name, (_, must, aim) in JOBS.items():
        in_z = statistics.median(cost.seconds / unit for cost, unit in zip(costs[name], units))
        seconds, peak = statistics.median(cost.seconds for cost in costs[name]), max(cost.mib for cost in costs[name])
        verdicts += [judge(in_z, must, aim), judge(peak, *MEMORY_LIMITS)]
        print(f"  {name:<16}{seconds:7.3f} s {in_z:6.3f} Z {verdicts[-2]:<7}{peak:5.0f} MiB {verdicts[-1]}")
    share = subject.index_size() / path.stat().st_size
    print(f"  {'index':<16}{share:7.3f} x the file  {judge(share, *SIZE_LIMITS)}", flush=True)
    return "MISSED" not in (*verdicts, judge(share, *SIZE_LIMITS))


def scale(folder, events, rounds):
    small, large = (measure.Subject(folder / str(count), big_etl.kept(folder, count, compress=True))
                    for count in (events, 10 * events))
    print(f"\n{events:,} events against {10 * events:,}")
    passed = True
    for name, options in SCALED_JOBS.items():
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
        "flood": lambda: against_zstd(folder, record_flood(folder, events), rounds),
        "etl": lambda: against_zstd(folder, big_etl.kept(folder, events), rounds),
        "xpress": lambda: against_zstd(folder, big_etl.kept(folder, events, compress=True), rounds),
        "scale": lambda: scale(folder, events, rounds),
        "wide": lambda: wide(folder, events),
    }
    return 0 if all([parts[name]() for name in options.parts or parts]) else 1


if __name__ == "__main__":
    sys.exit(main())
