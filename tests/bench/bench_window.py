"""Whether the window stays alive on a large trace: its longest stall in each job, and how soon Esc ends that job.

    bench_window.py [--events 100000000] FOLDER

The main loop answers accessibility calls, so a stall is the longest wait for one, asked every 2 ms from outside.
Esc has taken effect when the progress bar has gone and no worker uses a processor any more.
FOLDER is that of bench_scale.py.
"""

import argparse
import re
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import measure  # noqa: F401  It puts tests/support on the path.

import big_etl
from desktop import Desktop
from events_view import EventsView

MOST_STALL_MS, MOST_ESCAPE_MS, MOST_MIB = 50, 200, 400
LEAST_WORK_NS = 500_000


class Workers:
    """Watches all threads but the main one and that of the bus."""

    def __init__(self, app):
        self.pid = str(app.process.pid)
        self.times = self._read()

    def _read(self):
        times = {}
        for task in Path(f"/proc/{self.pid}/task").iterdir():
            try:
                if task.name != self.pid and (task / "comm").read_text().strip() != "gdbus":
                    times[task.name] = int((task / "schedstat").read_text().split()[0])
            except OSError:
                pass
        return times

    def have_worked(self):
        """Since the last call. An idle thread of GLib's pool wakes half a second later, which is no work."""
        before, self.times = self.times, self._read()
        return sum(ns - before.get(thread, 0) for thread, ns in self.times.items()) > LEAST_WORK_NS


def wait_rest(app, quiet=1.0, is_busy=lambda: False):
    """Returns when the workers last worked, or is_busy() was last true."""
    workers, since = Workers(app), time.monotonic()
    while time.monotonic() - since < quiet:
        time.sleep(0.005)
        if workers.have_worked() or is_busy():
            since = time.monotonic()
    return since


def read_peak(app):
    return int(Path(f"/proc/{app.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


class Results:
    passed = True

    def tell(self, what, figure, most, unit="ms"):
        self.passed &= figure <= most
        print(f"  {what:<44}{figure:7.0f} {unit} {'' if figure <= most else 'MISSED'}", flush=True)

    @contextmanager
    def stalls(self, app, job, is_busy=lambda: False):
        waits, done = [], threading.Event()

        def ask():
            while not done.wait(0.002):
                asked = time.monotonic()
                app.window.name
                waits.append(time.monotonic() - asked)

        asker, started = threading.Thread(target=ask), time.monotonic()
        asker.start()
        try:
            yield
            ended = wait_rest(app, is_busy=is_busy)
        finally:
            done.set()
            asker.join()
        self.tell(f"longest stall in {ended - started:.1f} s of {job}", 1000 * max(waits), MOST_STALL_MS)
        self.tell("peak memory so far", read_peak(app), MOST_MIB, "MiB")

    def escape(self, app, job, after=1):
        """A worker may also wait for the disk, so the job's progress bar must have gone too."""
        started = time.monotonic()
        bar = app.find("progress bar", "Progress").parent
        time.sleep(max(0, started + after - time.monotonic()))

        def shows_progress():
            return bar.path in [each.path for each in bar.parent.children]
        assert shows_progress(), f"{job} ended before Esc"
        pressed = time.monotonic()
        app.xdotool("key", "Escape")
        rested = wait_rest(app, is_busy=shows_progress)
        self.tell(f"Esc {pressed - started:.1f} s into {job}", 1000 * (rested - pressed), MOST_ESCAPE_MS)


def export(app, path):
    app.key("ctrl+s")
    app.choose_file(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=100_000_000)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    path, results = big_etl.kept(options.folder.resolve(), options.events, compress=True), Results()
    with tempfile.TemporaryDirectory(dir=path.parent) as name, Desktop() as desktop:
        folder, started = Path(name), time.monotonic()
        with desktop.launch(folder / "first", path, size=(1400, 900)) as app:
            app.view("Overview").find("label", re.compile("only the beginning"))
            print(f"the beginning shows {time.monotonic() - started:.1f} s after the launch")
            app.focus(app.window)
            results.escape(app, "open")
        with desktop.launch(folder / "second", path, size=(1400, 900)) as app:
            app.view("Overview")
            with results.stalls(app, "open"):
                pass
            events = EventsView(app)
            events.filter_types("Demo-Flood/(Step|Query|Message)")
            app.key("Tab", "ctrl+a")
            wait_rest(app)
            events.box("Where").fill("weight > 0 || text ~ e")
            app.key("Return")
            results.escape(app, "Update")
            with results.stalls(app, "Update"):
                app.xdotool("key", "F5")
            events.table.heading("weight").click()
            results.escape(app, "sort")
            heading = events.table.heading("job").point()
            with results.stalls(app, "sort"):
                app.xdotool("mousemove", *heading, "click", 1)
            export(app, folder / "cancelled.csv")
            results.escape(app, "export")
            export(app, folder / "whole.csv")
            with results.stalls(app, "export", lambda: not (folder / "whole.csv").exists()):
                pass
            print(f"{(folder / 'whole.csv').stat().st_size / 1e6:,.0f} MB exported")
    return 0 if results.passed else 1


if __name__ == "__main__":
    sys.exit(main())
