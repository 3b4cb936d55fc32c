"""Whether the window stays alive on a large trace: its longest stall in each job, and how soon Esc ends that job.

    bench_window.py [--events 100000000] FOLDER

The main loop answers accessibility calls, so a stall is the longest wait for one, asked every 2 ms from outside.
FOLDER is that of bench_speed.py.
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

MOST_STALL_MS, MOST_ESCAPE_MS = 50, 200


def workers_cpu(app):
    """The ns that all threads but the main one have run."""
    total = 0
    for task in Path(f"/proc/{app.process.pid}/task").iterdir():
        try:
            if task.name != str(app.process.pid) and (task / "comm").read_text().strip() != "gdbus":
                total += int((task / "schedstat").read_text().split()[0])
        except OSError:
            pass
    return total


def wait_rest(app, quiet=0.5):
    """Returns when the workers last ran."""
    last, since = workers_cpu(app), time.monotonic()
    while time.monotonic() - since < quiet:
        time.sleep(0.005)
        if (now := workers_cpu(app)) != last:
            last, since = now, time.monotonic()
    return since


class Results:
    passed = True

    def tell(self, what, ms, most):
        self.passed &= ms <= most
        print(f"  {what:<44}{ms:7.0f} ms {'' if ms <= most else 'MISSED'}", flush=True)

    @contextmanager
    def stalls(self, app, job):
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
            ended = wait_rest(app)
        finally:
            done.set()
            asker.join()
        self.tell(f"longest stall in {ended - started:.1f} s of {job}", 1000 * max(waits), MOST_STALL_MS)

    def escape(self, app, job):
        time.sleep(1)
        before = workers_cpu(app)
        time.sleep(0.05)
        assert workers_cpu(app) != before, f"{job} ended before Esc"
        pressed = time.monotonic()
        app.xdotool("key", "Escape")
        self.tell(f"Esc during {job}", 1000 * (wait_rest(app) - pressed), MOST_ESCAPE_MS)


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
            app.view("Trace Info").find("label", re.compile("only the beginning"))
            print(f"the beginning shows {time.monotonic() - started:.1f} s after the launch")
            app.focus(app.window)
            results.escape(app, "open")
        with desktop.launch(folder / "second", path, size=(1400, 900)) as app:
            app.view("Trace Info")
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
            with results.stalls(app, "export"):
                pass
            status = Path(f"/proc/{app.process.pid}/status").read_text()
            print(f"{(folder / 'whole.csv').stat().st_size / 1e6:,.0f} MB exported; "
                  f"{int(status.split('VmHWM:')[1].split()[0]) // 1024} MiB at the peak")
    return 0 if results.passed else 1


if __name__ == "__main__":
    sys.exit(main())
