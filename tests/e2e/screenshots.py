"""Takes the pictures of docs/images, which the metainfo lists. Give it a trace of the web app.

    PYTHONPATH=tests/support /usr/bin/python3 tests/e2e/screenshots.py data/sample/sample.tlark
"""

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
    app.key("Tab", "ctrl+a", "F5")
    events.table.node.find("table row", re.compile("^Demo-Shop"))
    events.table.click(2, "Event Name")
    app.wait(lambda: events.box("Fields").text, "the fields")
    app.screenshot(IMAGES / "events.png")
    app.open_view("Thread Time Stacks").find("table row")
    app.screenshot(IMAGES / "stacks.png")
    app.open_view("Timeline")
    app.screenshot(IMAGES / "timeline.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, Desktop() as desktop:
        trace = Path(root, "home/Traces/shop").with_suffix(Path(sys.argv[1]).suffix)
        trace.parent.mkdir(parents=True)
        shutil.copy(sys.argv[1], trace)
        with desktop.launch(root, trace, size=[side + FRAME for side in SIZE]) as running:
            take(running)
