"""Importing an ETL file of ten times the events may take at most 1.5 times the memory.

    bench_etl_memory.py [EVENTS]      the larger file's size, 5,000,000 unless given
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import etl_writer  # noqa: E402
import programs  # noqa: E402

LIMIT = 1.5
EVENTS_PER_ORDER = 5.7


def measure(folder, wanted):
    """Prints what the first open of a trace of about that many events costs, and returns its peak memory."""
    path = folder / f"{wanted}.etl"
    events = etl_writer.write_shop_trace(path, round(wanted / EVENTS_PER_ORDER), samples=True, cpus=8,
                                         buffer_size=65536)
    started = time.monotonic()
    with subprocess.Popen([programs.CLI, "events", path, "--count"], env=programs.private_environment(folder),
                          stdout=subprocess.PIPE) as child:
        counted = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    seconds = time.monotonic() - started
    if status != 0 or int(counted) != events:
        sys.exit(f"expected {events} events, but got {counted!r} and status {status}")
    print(f"{events:>10,} events  {path.stat().st_size >> 20:>4} MiB file  {seconds:5.2f} s  "
          f"{usage.ru_maxrss / 1024:5.1f} MiB peak")
    path.unlink()
    return usage.ru_maxrss


def main():
    events = int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000
    with tempfile.TemporaryDirectory() as folder:
        small, large = (measure(Path(folder), count) for count in (events // 10, events))
    print(f"ratio {large / small:.2f}, at most {LIMIT}")
    return 0 if large <= LIMIT * small else 1


if __name__ == "__main__":
    sys.exit(main())
