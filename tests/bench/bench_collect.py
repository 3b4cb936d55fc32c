"""The figures of collecting: loss, slowdown, memory, the cost of masking, and the time from Stop to an open file.

    bench_collect.py [--seconds 20] [--pairs 9] [loss|slowdown|endurance|masking]...

It needs root and the .NET SDK. Endurance floods a circular file for three times as long, while processes come and go.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import programs

import dotnet
import sessions

RATE = 200_000
MEMORY_LIMIT, STOP_LIMIT, MASKING_LIMIT = 100, 2, 5


def read_mib(pid, key):
    lines = Path(f"/proc/{pid}/status").read_text().split("\n")
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) / 1024


def lose_nothing(seconds):
    with tempfile.TemporaryDirectory() as folder, dotnet.Flood(RATE * seconds, RATE) as flood:
        cli, out = programs.Cli(Path(folder) / "private"), Path(folder) / "out.tlark"
        with sessions.session(cli, "s", "-o", out, "--pid", flood.pid, "-p", "Demo-Flood") as collector:
            took, peak = flood.wait_done(), read_mib(collector, "VmHWM")
            asked = time.monotonic()
            cli.run("stop", "s")
            lost, stopping = cli.info(out)["lost"], time.monotonic() - asked
        kept = int(cli.run("events", out, "--type=^Demo-Flood/", "--count").stdout)
    print(f"loss: {kept:,} of {RATE * seconds:,} events, written in {took:.1f} s; {lost:,} lost; {peak:.0f} MiB; "
          f"stop to an open file: {stopping:.2f} s")
    return (kept, lost) == (RATE * seconds, 0) and took <= 1.05 * seconds and stopping <= STOP_LIMIT


def endure(seconds):
    churn = ["sh", "-c", "while /bin/sleep 0.005; do :; done"]
    with tempfile.TemporaryDirectory() as folder, dotnet.Flood(RATE * (seconds + 60), RATE) as flood, \
            subprocess.Popen(churn) as forker:
        cli, out = programs.Cli(Path(folder) / "private"), Path(folder) / "out.tlark"
        try:
            with sessions.session(cli, "s", "-o", out, "--pid", flood.pid, "--pid", forker.pid, "-p", "Demo-Flood",
                                  "--circular-mb=10", "--stop-on=activity:Job>10s") as collector:
                sizes = [time.sleep(seconds / 6) or read_mib(collector, "VmRSS") for _ in range(6)]
                peak, running = read_mib(collector, "VmHWM"), sessions.status(cli, "s")
                asked = time.monotonic()
                cli.run("stop", "s")
                info = cli.info(out)
                stopping = time.monotonic() - asked
        finally:
            forker.kill()
        print(f"endurance: {running['events']:,} events, {info['lost']:,} lost, {info['events']:,} kept in "
              f"{out.stat().st_size / 1e6:.1f} MB, {running['cpu_percent']}% CPU\n"
              f"memory: {', '.join(f'{size:.0f}' for size in sizes)} MiB, peak {peak:.0f} (limit {MEMORY_LIMIT})\n"
              f"stop to an open file: {stopping:.2f} s (limit {STOP_LIMIT})")
    return peak <= MEMORY_LIMIT and stopping <= STOP_LIMIT and info["complete"] and info["lost"] == 0


def sample_collector(seconds):
    """The share of the collector's CPU samples in each function, at the full rate."""
    with tempfile.TemporaryDirectory() as folder, dotnet.Flood(RATE * seconds, RATE) as flood:
        cli, samples = programs.Cli(Path(folder) / "private"), Path(folder) / "perf.data"
        out = Path(folder) / "out.tlark"
        with sessions.session(cli, "s", "-o", out, "--pid", flood.pid, "-p", "Demo-Flood") as pid:
            record = ["perf", "record", "-q", "-e", "cpu-clock", "-F", "4000", "--call-graph", "dwarf,2048"]
            with subprocess.Popen([*record, "-o", samples, "-p", str(pid)]):
                flood.wait_done()
                cli.run("stop", "s")
        return {row["name"]: row["inclusive_percent"] for row in cli.rows("stacks", samples)}


def mask(seconds):
    """Two whole runs differ by more than masking costs, so its share is sampled within one."""
    share = sample_collector(seconds)["tracelark-cli!edit_event"]
    print(f"masking: {share:.1f}% of the collector's CPU time at {RATE:,} events a second (limit {MASKING_LIMIT}%)")
    return share <= MASKING_LIMIT


def run_script(name, *options):
    return subprocess.run([sys.executable, Path(__file__).with_name(name), *map(str, options)]).returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--pairs", type=int, default=9)
    parser.add_argument("jobs", nargs="*")
    options = parser.parse_args()
    jobs = {
        "loss": lambda: lose_nothing(options.seconds),
        "slowdown": lambda: run_script("bench_overhead.py", "--pairs", options.pairs),
        "masking": lambda: mask(options.seconds),
        "endurance": lambda: endure(3 * options.seconds),
    }
    return 0 if all([jobs[name]() for name in options.jobs or jobs]) else 1


if __name__ == "__main__":
    sys.exit(main())
