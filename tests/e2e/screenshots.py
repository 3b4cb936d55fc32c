"""Takes the pictures of docs/images from the files of data/sample. The manual, the README and the metainfo show them.

The sample's customers need fonts for Japanese and emoji, such as fonts-droid-fallback and fonts-noto-color-emoji.

    PYTHONPATH=tests/support /usr/bin/python3 tests/e2e/screenshots.py
"""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from desktop import Desktop
from events_view import EventsView
from programs import SOURCE
from timeline_view import Tracks

SIZE = (1280, 800)
LOW = 520  # the height for a view with little in it
FRAME = 10  # of a window with no window manager, in each direction


@contextmanager
def open_samples(desktop, *names):
    fonts = {name: os.environ[name] for name in ["FONTCONFIG_FILE"] if name in os.environ}
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root, "home/Traces")
        folder.mkdir(parents=True)
        files = [shutil.copy(SOURCE / "data/sample" / name, folder) for name in names]
        with desktop.launch(root, *files, size=[side + FRAME for side in SIZE], env=fonts) as app:
            yield app


def save(app, name, height=SIZE[1]):
    """With the pointer out of the window, and in 256 colours, which takes less than half the bytes."""
    path = SOURCE / "docs/images" / f"{name}.png"
    app.xdotool("mousemove", 1590, 990)
    if height != SIZE[1]:
        app.resize(SIZE[0] + FRAME, height + FRAME)
        app.wait(lambda: app.window.extents[3] == height, "the lower window")
    app.screenshot(path)
    subprocess.run(["convert", path, "+dither", "-colors", "256", "-strip", "-quality", "90", f"PNG8:{path}"],
                   check=True)


def take_sample(app):
    requests = app.view("Requests")
    requests.find("label", re.compile("^GET /slow"))
    save(app, "main")
    requests.find("table row", re.compile("\t/catalog\t")).click()
    requests.find("label", "GET /catalog")
    save(app, "requests")

    events = EventsView(app)
    events.show("Order/Start", 16)
    events.table.click(2, "customer")
    events.wait_detail("Alice")
    save(app, "events")

    Tracks(app.open_view("Timeline")).wait_read()
    save(app, "timeline")

    stacks = app.open_view("CPU Stacks")
    stacks.find("table row")
    app.key("ctrl+6")
    stacks.find("label", re.compile("^ROOT: "))
    save(app, "stacks")

    app.open_view("Overview").find("label", "1 problem was found.")
    save(app, "overview")


def take_sql_and_collect(app):
    sql = app.open_view("SQL")
    sql.find(name="SQL Statement").set_text("SELECT url, type FROM requests JOIN exceptions ON request = id")
    app.key("ctrl+Return")
    sql.find("table row", re.compile("^/fail"))
    save(app, "sql", LOW)

    app.key("ctrl+shift+r")
    app.window = app.dialog("Command")
    save(app, "collect")


def take_comparison(app):
    events = EventsView(app)
    events.show("Order/Start", 16)
    events.enter("Start", "0 600")
    events.wait_count(2)
    app.action("win.baseline-range")
    events.enter("Start", "2700 3440")
    events.wait_count(3)
    app.open_view("Requests").find("table", "Requests by Route").find("table row")
    save(app, "compare")


def take_heap(app):
    heap = app.open_view("Heap")
    heap.find("table row", re.compile("^Shop.Order\t")).click()
    heap.find("table row", re.compile("→ Order$"))
    save(app, "heap")


def take_counters(app):
    Tracks(app.open_view("Timeline")).wait_read()
    save(app, "counters", LOW)


if __name__ == "__main__":
    with Desktop() as screen:
        for take, *samples in [(take_sample, "sample.tlark"), (take_sql_and_collect, "sample.tlark"),
                               (take_heap, "leak.tlark"), (take_counters, "iis.log", "perfmon.csv"),
                               (take_comparison, "sample.tlark")]:
            with open_samples(screen, *samples) as running:
                take(running)
