"""The window asks what a saved file may contain."""

import re

import pytest

from events_view import EventsView
from nettrace_writer import NettraceWriter
from request_scenes import Core
from stored_bytes import find_stored


@pytest.mark.parametrize("steps, found, told", [(0, ["shoes"], "Masked 1 credential"), (1, [], "Redacted 2 values"),
                                                (2, ["shoes", "hunter2"], "Credentials were not masked")])
def test_saving_events_and_exporting_a_report(launch, tmp_path, steps, found, told):
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        core = Core(trace)
        core.start(1, 1, "/find?q=shoes&token=hunter2")
        core.stop(9, 1)
    app = launch(tmp_path / "a.nettrace")
    app.open_view("Events")
    EventsView(app).show("Hosting", 2)
    for key, title, name in [("ctrl+shift+s", "Save Matching Events As", "a.tlark"),
                             ("ctrl+shift+e", "Export Report", "a.html")]:
        app.key(key)
        choice = app.find(name=title).find("combo box")
        if steps:
            choice.click()
            app.key(*["Down"] * steps, "Return")
        app.choose_file(tmp_path / name)
        app.find("label", re.compile(f"{name}. {told}"))
        assert find_stored(tmp_path / name, ["shoes", "hunter2"]) == found
