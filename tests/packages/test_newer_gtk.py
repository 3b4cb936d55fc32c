"""The window on the toolkit in the folder TRACELARK_TOOLKIT. build-aux/check-newer-gtk runs this.

It uses keys and actions alone, because GTK's versions disagree on where a widget is.
"""

import os
import re
from pathlib import Path

from installed import make_trace

TOOLKIT = Path(os.environ["TRACELARK_TOOLKIT"]).resolve()


def test_it_opens_a_trace_and_each_view(launch, tmp_path):
    (tmp_path / "traces").mkdir()
    trace, _ = make_trace(tmp_path / "traces")
    app = launch(trace, env={"GSETTINGS_SCHEMA_DIR": str(TOOLKIT / "share/glib-2.0/schemas")})
    loaded = Path(f"/proc/{app.process.pid}/maps").read_text()
    assert f"{TOOLKIT}/lib/libgtk-4" in loaded and f"{TOOLKIT}/lib/libadwaita-1" in loaded
    app.find("frame", trace.name)
    app.find("page tab", "Overview")

    # Only the rows in sight are listed, so the tree is read at both of its ends.
    tree = app.find(name="Traces")
    first_rows = tree.names("list item")
    app.action("win.edit-filter")
    app.key("Tab", "Tab", "End")
    tree.find("list item", "SQL")
    titles = list(dict.fromkeys(first_rows + tree.names("list item")))
    assert {"Trace Info", "Events", "Timeline", "SQL"} < set(titles)
    for row, title in enumerate(titles[1:], 1):
        app.action("win.edit-filter")
        app.key("Tab", "Tab", "Home", *["Down"] * row, "Return")
        app.find("page tab", title)
        if title == "Trace Info":
            app.find("label", re.compile(r"^[\d,]+ events of \d+ types"))
        elif title == "Events":
            app.find("table", "Event Types").find("table row")
