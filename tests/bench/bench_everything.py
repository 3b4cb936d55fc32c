"""Runs every verb that reads a trace, with each output format and main option, and prints each trace's costliest jobs.

    bench_everything.py [--top 15] [--only PATTERN] FOLDER [TRACE...]

Without traces it takes a small and a large one of each of ETL and NetTrace, and one file of each other format from
the corpus in ../shared. The cost is the time per event of the trace, less the time of a second open. It is given only
for jobs that take at least 50 ms more than that. FOLDER keeps the traces and their indexes between runs.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

import large_traces
import measure

from programs import CLI, SOURCE

LEAST_SECONDS = 0.05
CORPUS_PATTERNS = ("*.etl.zip", "*.nettrace", "*perf*.data", "*.gcdump", "u_ex*.log", "*.blg", "*.evtx")
EVENT_JOBS = [
    ["types"], ["findings"], ["events", "--text=needle", "--count"], ["events", "--text=1.*2.*x", "--count"],
    ["events", "--where=DURATION_MSEC > 1", "--count"], ["events", "--group-by=ThreadID"],
    ["events", "--group-by=Rest", "--limit=10"], ["events", "--sort=-DataLength", "--limit=1000"],
    *(["events", f"--format={name}"] for name in ("table", "csv", "jsonl")),
    *(["stacks", f"--kind={kind}"] for kind in ("samples", "events", "thread-time", "allocations", "io", "async")),
    ["requests", "--group-by=route"], ["requests", "--contrast"],
    ["sql", "SELECT name, tid, count(*), max(time_ms) FROM events GROUP BY 1, 2"],
]
FILE_JOBS = [["save"], ["save", "--redact"], ["report"], ["export", "--format=chrome"], ["export", "--format=otlp"]]


def list_default_traces(folder):
    corpus = [max(found, key=lambda path: path.stat().st_size) for pattern in CORPUS_PATTERNS
              if (found := list((SOURCE.parent / "shared").rglob(pattern)))]
    return [*corpus, large_traces.repeat_real_etl(folder, 10_000_000), large_traces.record_flood(folder, 10_000_000)]


def list_jobs(subject, folder):
    listed = subprocess.run([CLI, "tables", "--format=jsonl"], capture_output=True, check=True, text=True).stdout
    tables = sorted({json.loads(line)["table"] for line in listed.splitlines()} - {"events", "types", "findings"})
    output = folder / "output"
    return [*EVENT_JOBS, *([*job, "-o", output, "--overwrite"] for job in FILE_JOBS),
            *([table, *options] for table in tables
              for options in (["--limit=100"], ["--format=jsonl"], ["--limit=100", f"--baseline={subject.path}"])),
            *(["sql", f"SELECT count(*) FROM {table}"] for table in tables)]


def time_trace(folder, path, pattern):
    """Gives the nanoseconds per event, the cost and a description of each job."""
    subject = measure.Subject(folder / f"ours-{path.name}", path)
    subject.forget()
    first_open, second_open = subject.run("info"), subject.run("info")
    n_events = max(1, int(subject.run("events", "--count").output))
    costs = [("first open", first_open)]
    for job in list_jobs(subject, folder):
        if re.search(pattern, name := " ".join(str(word).replace(str(path), "SELF") for word in job)):
            subject.forget_results()
            costs.append((name, subject.run(*job, may_fail=True)))
    return [((cost.seconds - second_open.seconds) / n_events * 1e9, cost, name)
            for name, cost in costs if cost.seconds - second_open.seconds >= LEAST_SECONDS]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--top", type=int, default=15)
    parser.add_argument("--only", default="")
    parser.add_argument("folder", type=Path)
    parser.add_argument("traces", type=Path, nargs="*")
    args = parser.parse_args()
    folder = args.folder.resolve()
    folder.mkdir(exist_ok=True)
    for path in args.traces or list_default_traces(folder):
        print(path.name)
        for nanoseconds, cost, name in sorted(time_trace(folder, path.resolve(), args.only), reverse=True)[:args.top]:
            print(f"{nanoseconds:11,.0f} ns per event {cost.seconds:7.2f} s {cost.mib:5.0f} MiB  {name}", flush=True)


if __name__ == "__main__":
    sys.exit(main())
