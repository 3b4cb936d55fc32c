"""Holds the main jobs against two peers: release 0.1.0 (R), and DuckDB on the same rows in a Parquet file (D).

    bench_targets.py --release OLD-CLI --duckdb DUCKDB [--rounds 3] [--events 10000000] FOLDER [JOB-PATTERN]

Each round runs both programs, one after the other, as whole processes. FOLDER keeps the traces between runs.
"""

import argparse
import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import large_traces
import measure

START, STOP = "'Demo-Flood/Job/Start'", "'Demo-Flood/Job/Stop'"
BY_NAME = "SELECT name, count(*) FROM events GROUP BY name"
BY_FIELD = "SELECT value, count(*) FROM events GROUP BY value"
SELF_JOIN = ("SELECT count(*), max(b.time_ms - a.time_ms) FROM events a JOIN events b ON a.job = b.job "
             f"WHERE a.name = {START} AND b.name = {STOP}")
GC_JOIN = ("SELECT count(*), max(e.tid) FROM gc JOIN events e "
           "ON e.time_ms BETWEEN gc.start_ms AND gc.start_ms + gc.pause_ms")
PARQUET_ROWS = {
    "flood": {"events": "SELECT time_ms, name, pid, tid, job, step, value, rows, sql, status, path, text FROM events"},
    "real ETL": {"events": "SELECT time_ms, name, pid, tid FROM events", "gc": "SELECT * FROM gc"},
}


class Job(NamedTuple):
    name: str
    trace: str
    options: list
    must: float
    aim: float
    duckdb: str = ""  # the same question for DuckDB. Without one, the peer is the release


JOBS = [
    *(Job(f"first open, {trace}", trace, ["info"], 0.75, 0.5) for trace in ("flood", "real ETL", "Xpress ETL")),
    Job("text search", "flood", ["events", "--text=needle", "--count"], 0.75, 0.4),
    Job("stacks by name", "flood", ["stacks", "--kind=events"], 0.75, 0.4),
    Job("query on DURATION_MSEC", "flood", ["events", "--where=DURATION_MSEC > 0.01", "--count"], 0.5, 0.25),
    Job("export as CSV", "flood", ["events", "--format=csv"], 0.5, 0.25),
    Job("export as JSON lines", "flood", ["events", "--format=jsonl"], 0.5, 0.25),
    Job("filter on a field", "flood", ["events", "--where=value == 77", "--count"], 3, 1,
        "SELECT count(*) FROM events WHERE value = 77"),
    Job("group with percentiles", "flood", ["events", "--group-by=sql", "--measure=rows"], 3, 1,
        "SELECT sql, count(*), sum(rows), avg(rows), quantile_disc(rows, [0.5, 0.95, 0.99]), max(rows) "
        "FROM events GROUP BY sql"),
    Job("top ten", "flood", ["events", "--sort=-value", "--limit=10"], 3, 1,
        "SELECT * FROM events ORDER BY value DESC LIMIT 10"),
    Job("SQL: group by name", "flood", ["sql", BY_NAME], 10, 2, BY_NAME),
    Job("SQL: group by a field", "flood", ["sql", BY_FIELD], 10, 2, BY_FIELD),
    Job("SQL: join events to events", "flood", ["sql", SELF_JOIN], 10, 2, SELF_JOIN),
    Job("SQL: join gc to events", "real ETL", ["sql", GC_JOIN], 10, 2, GC_JOIN),
]


def make_views(subject, trace, duckdb):
    """Converts the trace's rows to Parquet, and returns the statements that give them their names."""
    views = ""
    for table, query in PARQUET_ROWS[trace].items():
        parquet = subject.path.with_suffix(f".{table}.parquet")
        if not parquet.exists():
            rows = parquet.with_suffix(".csv")
            subject.run("sql", query, "--format=csv", "-o", rows)
            subprocess.run([duckdb, "-c", f"COPY (FROM read_csv('{rows}')) TO '{parquet}'"], check=True)
            rows.unlink()
        views += f"CREATE VIEW {table} AS FROM '{parquet}'; "
    return views


def time_job(job, subject):
    if job.options == ["info"]:
        subject.forget()
    else:
        subject.forget_results()
    return subject.run(*job.options)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--release", type=Path, required=True)
    parser.add_argument("--duckdb", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pattern", nargs="?", default="")
    args = parser.parse_args()
    folder = args.folder.resolve()
    folder.mkdir(exist_ok=True)
    traces = {"flood": lambda: large_traces.record_flood(folder, args.events),
              "real ETL": lambda: large_traces.repeat_real_etl(folder, args.events),
              "Xpress ETL": lambda: large_traces.repeat_real_etl(folder, args.events, compress=True)}
    n_missed = 0
    for job in (job for job in JOBS if re.search(args.pattern, job.name)):
        path = traces[job.trace]()
        ours = measure.Subject(folder / f"ours-{path.name}", path)
        release = measure.Subject(folder / f"release-{path.name}", path, args.release)
        if job.options != ["info"]:
            for subject in [ours] if job.duckdb else [ours, release]:
                subject.run("info")
        views = make_views(ours, job.trace, args.duckdb) if job.duckdb else ""
        pairs = [(time_job(job, ours), measure.run(args.duckdb, "-c", views + job.duckdb) if job.duckdb
                  else time_job(job, release)) for _ in range(args.rounds)]
        ratio = statistics.median(a.seconds / b.seconds for a, b in pairs)
        n_missed += ratio > job.must
        print(f"{job.name:<28}{statistics.median(a.seconds for a, _ in pairs):7.3f} s against "
              f"{statistics.median(b.seconds for _, b in pairs):7.3f} s {ratio:6.2f} {'D' if job.duckdb else 'R'} "
              f"{max(a.mib for a, _ in pairs):5.0f} MiB  "
              f"{'aim' if ratio <= job.aim else 'must' if ratio <= job.must else 'MISSED'}", flush=True)
    return n_missed > 0


if __name__ == "__main__":
    sys.exit(main())
