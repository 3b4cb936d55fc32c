"""How much a collection slows a program, beside `perf record -g` at the same rate, and what the collector itself takes.

    bench_overhead.py [--work=compute|switch|threads] [--size=N]

It needs root. Each pair is a run alone and a recorded one, in alternating order.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import programs

BUSY = programs.BUILD / "tests/workloads/busy"
MOST_PERCENT = 2  # for computing, under the default profile
SIZES = {"compute": 2000, "switch": 300, "threads": 100}


def run(line, env):
    """The program's wall and CPU seconds, and the whole run's CPU seconds and peak MiB."""
    done = subprocess.run(["/usr/bin/time", "-f%U %S %M", *map(str, line)], env=env, capture_output=True, text=True,
                          check=True)
    user, system, kib = map(float, done.stderr.splitlines()[-1].split())
    return *map(float, done.stdout.split()), user + system, kib / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", choices=SIZES, default="compute")
    parser.add_argument("--size", type=int, help="see tests/workloads/busy.c")
    parser.add_argument("--pairs", type=int, default=9)
    parser.add_argument("--profile", default="default")
    options = parser.parse_args()
    work = [BUSY, options.work, options.size or SIZES[options.work]]

    with tempfile.TemporaryDirectory() as folder:
        cli, out = programs.Cli(Path(folder) / "private"), Path(folder) / "out"
        collect = ["collect", f"--profile={options.profile}", "--overwrite", "-o", out, "--"]
        cli.run(*collect, BUSY, "compute", 20)
        period = round(cli.info(out)["sources"][0]["sample_interval_ms"] * 1e6)
        recorders = {
            "perf record -g": ["perf", "record", "-q", "-N", "-g", "-e", "cpu-clock", "-c", period, "-o", out, "--"],
            "tracelark": [programs.CLI, *collect],
        }
        for name, recorder in recorders.items():
            pairs = []
            for number in range(options.pairs):
                step = -1 if number % 2 else 1
                pairs.append([run(line, cli.env) for line in [work, recorder + work][::step]][::step])
            wall, cpu = ([100 * (with_it[i] / alone[i] - 1) for alone, with_it in pairs] for i in (0, 1))
            own = statistics.median(with_it[2] - with_it[1] for _, with_it in pairs)
            print(f"{name}: {statistics.median(alone[0] for alone, _ in pairs):.2f} s alone, slowed by "
                  f"{statistics.median(wall):.1f}% ({min(wall):.1f} to {max(wall):.1f}), "
                  f"{statistics.median(cpu):.1f}% more CPU time; the recorder took {own:.2f} s of CPU and "
                  f"{max(with_it[3] for _, with_it in pairs):.0f} MiB")
        info = cli.info(out)
        print(f"last trace: {info['events']:,} events, {info['lost']:,} lost, {out.stat().st_size / 1e6:.1f} MB")
    return (options.work, options.profile) == ("compute", "default") and statistics.median(wall) > MOST_PERCENT


if __name__ == "__main__":
    sys.exit(main())
