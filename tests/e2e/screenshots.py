"""Takes the pictures of docs/images, which the README and the metainfo show. Give it a trace of the web app.

Its customers' names need fonts for Japanese and emoji, such as fonts-droid-fallback and fonts-noto-color-emoji.

    PYTHONPATH=tests/support /usr/bin/python3 tests/e2e/screenshots.py data/sample/sample.tlark
"""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from desktop import Desktop
from events_view import EventsView
from programs import SOURCE

IMAGES = SOURCE / "docs/images"
SIZE = (1280, 800)
FRAME = 10  # of a window with no window manager, in each direction


def take(app):
    events = EventsView(app)
    events.filter_types("^Demo-Shop")
    app.key("Tab", "ctrl+a", "F5", "F9")
    events.table.node.find("table row", re.compile("^Demo-Shop"))
    events.table.click(0, "Event Name")
    app.wait(lambda: events.box("Fields").text, "the fields")
    app.screenshot(IMAGES / "events.png")
    app.key("F9")
    app.open_view("Thread Time Stacks").find("table row")
    app.screenshot(IMAGES / "stacks.png")
    app.open_view("Timeline")
    app.screenshot(IMAGES / "timeline.png")
    requests = app.open_view("Requests")
    requests.find("table row", re.compile("\t/lock")).click()
    requests.find("label", re.compile("^GET /lock"))
    app.screenshot(IMAGES / "main.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, Desktop() as desktop:
        trace = Path(root, "home/Traces/shop").with_suffix(Path(sys.argv[1]).suffix)
        trace.parent.mkdir(parents=True)
        shutil.copy(sys.argv[1], trace)
        fonts = {name: os.environ[name] for name in ["FONTCONFIG_FILE"] if name in os.environ}
        with desktop.launch(root, trace, size=[side + FRAME for side in SIZE], env=fonts) as running:
            take(running)
