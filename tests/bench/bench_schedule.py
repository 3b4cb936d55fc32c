"""Times the import of perf samples with call chains, and the analysis of context switches.

    bench_schedule.py [--samples=N] [--switches=N]
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from etl_writer import EtlWriter  # noqa: E402
from perf_writer import PerfWriter  # noqa: E402
from programs import CLI, private_environment  # noqa: E402

CPUS, THREADS, PER_ROUND = 8, 2000, 500


def write_samples(path, count):
    rng = random.Random(1)
    chains = [[0x400000 + 16 * rng.randrange(5000) for _ in range(rng.randrange(8, 25))] for _ in range(20000)]
    with PerfWriter(path, pipe=True) as perf:
        perf.comm(0, 100, 100, "shop")
    with open(path, "ab") as file:
        for first in range(0, count // CPUS, PER_ROUND):
            perf.records.clear()
            for cpu in range(CPUS):
                for tick in range(first, min(first + PER_ROUND, count // CPUS)):
                    perf.sample(tick + cpu / CPUS, 100, 100 + rng.randrange(16), rng.choice(chains), cpu=cpu)
            perf.end_round()
            file.write(b"".join(perf.records))


def write_switches(path, count):
    """Every switch blocks one thread, and follows the wake-up of another."""
    rng = random.Random(1)
    waiting = deque(range(1000, 1000 + THREADS))
    with EtlWriter(path, cpus=CPUS, buffer_size=1 << 16) as etl:
        etl.process(0, 100, "shop.exe")
        for tid in waiting:
            etl.thread(0, 100, tid)
        running = [waiting.pop() for _ in range(CPUS)]
        for i in range(count):
            at, cpu, tid = 1 + i / 100, rng.randrange(CPUS), waiting.popleft()
            etl.ready(at, tid, pid=100, tid=running[cpu], cpu=cpu)
            etl.switch(at + 0.005, running[cpu], tid, cpu=cpu)
            waiting.append(running[cpu])
            running[cpu] = tid


def measure(label, env, *arguments):
    start = time.monotonic()
    child = subprocess.Popen([CLI, *arguments], env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{label} failed")
    print(f"{label}: {time.monotonic() - start:.2f} s, {usage.ru_utime + usage.ru_stime:.2f} s of CPU, "
          f"{usage.ru_maxrss // 1024} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--samples", type=int, default=1_000_000)
    parser.add_argument("--switches", type=int, default=5_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, env = Path(name), private_environment(name)
        write_samples(folder / "perf.data", args.samples)
        measure(f"import of {args.samples:,} samples", env, "types", folder / "perf.data")
        write_switches(folder / "switches.etl", args.switches)
        measure(f"import of {args.switches:,} switches", env, "types", folder / "switches.etl")
        measure("their threads", env, "threads", folder / "switches.etl")


if __name__ == "__main__":
    main()
