"""The main menu's exports for other viewers."""

import re

from exports import read_chrome, read_otlp
from nettrace_writer import NettraceWriter
from request_scenes import Core


def test_both_formats_are_written_masked(launch, tmp_path):
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        core = Core(trace)
        core.start(1, 1, "/find?token=hunter2")
        core.stop(9, 1)
    app = launch(tmp_path / "a.nettrace")
    app.open_view("Events")
    for action, title, name in [("export-chrome", "Export for Perfetto", "out.json"),
                                ("export-otlp", "Export for OpenTelemetry", "out.jsonl")]:
        app.action(f"win.{action}")
        app.find(name=title).find("combo box")
        app.choose_file(tmp_path / name)
        app.find("label", re.compile(rf"{name}\. Masked 1 credential"))
    assert [event["args"]["url"] for event in read_chrome(tmp_path / "out.json") if event["cat"] == "request"] == [
        span["tracelark.url"] for span in read_otlp(tmp_path / "out.jsonl")] == ["/find?token=***"]
