"""Pans and zooms the timeline of the real window, on a trace of 2,000 threads and on one a hundredth its size.

    bench_timeline.py [--switches=N]

A step is one key, and lasts until the program is idle again. Its whole cost is held against the target for a frame,
though the status line takes a frame of its own. It fails if a target is missed.
"""

import argparse
import ctypes
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from bench_schedule import write_switches  # noqa: E402
from desktop import Desktop  # noqa: E402
from timeline_view import Tracks  # noqa: E402

MOST_MS, MOST_RATIO = 16, 2
TIMEOUT_SECONDS = 180
KEYS = "wwwdwwwa" * 3 + "ddaa" + "sssdsssa" * 3
IDLE_SECONDS = 0.2  # longer than the status line waits


class Cpu(NamedTuple):
    main: float
    whole: float


def read_cpu(pid):
    """The ms that the main thread and the whole process have run, ended threads too, and whether any wants to."""
    busy = False
    for task in Path(f"/proc/{pid}/task").iterdir():
        try:
            busy |= (task / "stat").read_text().rpartition(")")[2].split()[0] == "R"
        except OSError:
            pass
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    main = int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
    return Cpu(main / 1e6, time.clock_gettime_ns(clock.value) / 1e6), busy


def wait_idle(pid):
    last, deadline = None, time.monotonic() + TIMEOUT_SECONDS
    while (now := read_cpu(pid)) != last or now[1]:
        assert time.monotonic() < deadline, f"the program never came to rest: {last}, then {now}"
        last = now
        time.sleep(IDLE_SECONDS)
    return now[0]


def measure(desktop, folder, switches):
    path = folder / f"{switches}.etl"
    write_switches(path, switches)
    with desktop.launch(folder / "home", path, size=(1400, 900)) as app:
        pid, main, others = app.process.pid, [], []
        app.view("Overview")
        before = wait_idle(pid)
        tracks = Tracks(app.open_view("Timeline"))
        opening = wait_idle(pid).whole - before.whole
        app.xdotool("mousemove", 0, 0)
        app.key("0")
        before = wait_idle(pid)
        for key in KEYS:
            app.xdotool("key", key)
            after = wait_idle(pid)
            main.append(after.main - before.main)
            others.append(after.whole - before.whole - main[-1])
            before = after
        app.key("0", "w")
        tracks.wait_range(lambda start, end: start > 0)
        peak = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024
        print(f"{switches:,} switches, {len(tracks.names())} tracks in sight: built in {opening:.0f} ms of CPU, "
              f"{peak} MiB. A step takes {statistics.median(main):.1f} ms of the main thread (at most {max(main):.1f}) "
              f"and {statistics.median(others):.1f} ms of workers (at most {max(others):.1f})")
    return statistics.median(main)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--switches", type=int, default=5_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Desktop() as desktop:
        small, large = (measure(desktop, Path(name), count) for count in (args.switches // 100, args.switches))
    print(f"median {large:.1f} ms (target {MOST_MS}), {large / small:.2f} times the small one (target {MOST_RATIO})")
    sys.exit(large > MOST_MS or large > MOST_RATIO * small)


if __name__ == "__main__":
    main()
