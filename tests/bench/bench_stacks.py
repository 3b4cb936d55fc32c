"""Records a generated C program with perf, and times the by-name table against `perf report --stdio`.

    bench_stacks.py [--samples=N] [--runs=N]

It needs cc, perf and the right to record. A million samples take about a minute of CPU to record.
"""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
from pathlib import Path

from measure import Subject, run

LAYERS, WIDTH, FAN_OUT, RATE = 12, 200, 3, 20_000


def write_program(path):
    """Each function works a little and calls one of a few in the next layer, the first of them most often."""
    rng = random.Random(1)
    lines = ["#include <stdlib.h>", "#include <time.h>", "static volatile unsigned long state = 1;",
             "#define STEP (state = state * 6364136223846793005 + 1442695040888963407) >> 33"]
    for layer in reversed(range(LAYERS)):
        for i in range(WIDTH):
            callees = [f"f{layer + 1}_{rng.randrange(WIDTH)}" for _ in range(FAN_OUT)]
            call = (f"switch ((STEP) % 8) {{ case 0: {callees[2]}(); break; case 1: case 2: {callees[1]}(); break; "
                    f"default: {callees[0]}(); }}") if layer < LAYERS - 1 else ""
            work = f"for (int n = 0; n < {rng.randrange(5, 60)}; n++) state++;"
            lines.append(f"void f{layer}_{i}(void) {{ {work} {call} }}")
    lines.append("int main(int count, char **words) { while (clock() < atof(words[1]) * CLOCKS_PER_SEC) "
                 "for (int n = 0; n < 1000; n++) f0_0(); }")
    path.write_text("\n".join(lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--samples", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        source, program, data = (Path(name) / each for each in ("calls.c", "calls", "perf.data"))
        subject = Subject(name, data)
        write_program(source)
        subprocess.run(["cc", "-O0", "-fno-omit-frame-pointer", source, "-o", program], check=True)
        subprocess.run(["perf", "record", "-q", "--no-buildid-cache", "-e", "cpu-clock", "-c", str(10**9 // RATE), "-g",
                        "-o", data, "--", program, str(args.samples / RATE)], env=subject.env, check=True)

        def first_open():
            subject.forget()
            return subject.run("stacks")

        jobs = {
            "perf report --stdio": (lambda: run("perf", "report", "--stdio", "-i", data, env=subject.env), None),
            "the same without call graphs": (
                lambda: run("perf", "report", "--stdio", "-g", "none", "-i", data, env=subject.env), None),
            "first open to the by-name table": (first_open, 0.5),
            "a change of pattern": (lambda: subject.run("stacks", "--group={f%}_->layer $1", "--exclude=f3"), 0.1),
        }
        costs = {label: [] for label in jobs}
        for _ in range(args.runs):
            for label, (job, _) in jobs.items():
                costs[label].append(job())
        root = json.loads(subject.run("stacks", "--tree", "--limit=1", "--depth=1", "--format=jsonl").output)
        print(f"{root['inclusive_count']:,} samples, {data.stat().st_size / 1e6:.0f} MB; medians of {args.runs}")
        seconds = {label: statistics.median(cost.seconds for cost in each) for label, each in costs.items()}
        for label, (_, target) in jobs.items():
            print(f"{label}: {seconds[label]:.2f} s, {max(cost.mib for cost in costs[label]):.0f} MiB, "
                  f"{seconds[label] / seconds['perf report --stdio']:.3f} of perf report"
                  + (f" (must reach {target})" if target else ""))


if __name__ == "__main__":
    main()
