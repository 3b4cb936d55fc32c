"""The installed window. build-aux/check-packages runs this after each way of installing."""

import re
import shlex
import subprocess

import pytest

from desktop import APP_ID
from events_view import EventsView
from installed import OWN_COMMAND, PREFIX, make_trace
from programs import Cli


def test_it_opens_a_trace_and_collects_a_command(launch, tmp_path):
    cli = Cli(tmp_path / "other", PREFIX / "bin/tracelark-cli")
    trace, name = make_trace(tmp_path)
    # An installation into a scratch root runs no package trigger, so the settings schema is compiled here.
    subprocess.run(["glib-compile-schemas", "--strict", "--targetdir", tmp_path, PREFIX / "share/glib-2.0/schemas"],
                   check=True)
    app = launch(trace, program=PREFIX / "bin/tracelark", env={"GSETTINGS_SCHEMA_DIR": str(tmp_path)})
    EventsView(app).show(f"^{name}$", len(cli.rows("events", trace, f"--type=^{name}$")))

    app.key("ctrl+shift+r")
    dialog, own = app.dialog("Collect"), tmp_path / "own.tlark"
    dialog.find("text", re.compile("^Command")).set_text(shlex.join(OWN_COMMAND))
    dialog.find("text", re.compile("^Data File")).set_text(str(own))
    dialog.find("push button", "Start Collection").click()
    app.find("frame", own.name)
    app.wait(lambda: cli.info(own)["complete"], "the collection to end")
    assert "sh" in [row["process"] for row in cli.rows("processes", own)]


@pytest.mark.parametrize("pattern", ["man/man1/tracelark.1*", f"applications/{APP_ID}.desktop", "metainfo/*.xml",
                                     f"mime/packages/{APP_ID}.xml", f"icons/hicolor/scalable/apps/{APP_ID}.svg"])
def test_its_companions_are_there(pattern):
    assert any(path.stat().st_size for path in (PREFIX / "share").glob(pattern))
