"""The Events view on real traces."""

import pytest

from desktop import Desktop
from events_view import EventsView
from programs import SHARED


@pytest.fixture(scope="module")
def desktop():
    with Desktop() as running:
        yield running


def test_every_row_of_a_perfview_trace_can_be_reached(desktop, cli, tmp_path):
    path = SHARED / "corpus/etl/net.4.5.2.x64.etl.zip"
    last = cli.rows("events", path, '--sort=-"Time MSec"', "--limit=1")[0]
    with desktop.launch(tmp_path / "private", path) as app:
        view = EventsView(app)
        view.show("^PerfView/", 108)
        view.wait_status("^108 of 179,474 events")
        view.show("", 179_474)
        view.table.click(0, "Time MSec")
        app.key("End")
        view.table.wait_selected(f"\t{last['time_ms']:,.3f}\t")
        app.key("shift+Home", "alt+h")
        histogram = view.node.find("image", "Histogram")
        app.wait(lambda: "179,474 events" in histogram.description, "all events under the selection")
