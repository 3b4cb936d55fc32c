"""The Events view on real traces."""

from events_view import EventsView
from programs import SHARED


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
        view.table.wait_selected(f"\t{last['time_ms']:.3f}\t")
        app.key("shift+Home", "alt+shift+t")
        app.wait(lambda: app.clipboard().startswith("0 12581.56"), "the span of all rows")


def test_only_this_activity_shows_one_slow_lookup(launch):
    view = EventsView(launch(SHARED / "corpus/nettrace/webapp-net10.nettrace", size=(1500, 900)))
    view.show("Demo-Shop/Lookup/Stop", 200)
    view.enter("Where", "DURATION_MSEC > 1500")
    view.wait_count(4)
    view.table.choose(1, "call", "Only This Activity")
    view.wait_count(3)
    view.table.wait_column("Event Name", [f"Demo-Shop/{name}" for name in ("Lookup/Start", "CacheMiss", "Lookup/Stop")])
    view.table.wait_column("DURATION_MSEC", ["", "", "1998.690"])
    view.enter("Columns To Display", "ActivityID")
    view.table.wait_column("ActivityID", ["//1/1/17/"] * 3)
    view.node.find("push button", "Remove “Only activity //1/1/17/”").click()
    view.wait_count(52_210)
