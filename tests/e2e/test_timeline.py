import re
import subprocess
from xml.etree import ElementTree

import pytest

from etl_schedule import Switch, Wake, write_schedule
from etl_writer import FILE, EtlWriter, write_shop_trace, wstr
from events_view import EventsView, Grid
from nettrace_writer import NettraceWriter
from timeline_scene import write_busy_shop
from timeline_view import Tracks

WRITER, READER = "<b>writer (101)", "reader (102)"


@pytest.fixture
def handover(tmp_path):
    """In 100 ms: the reader runs until 10, the writer from 20 to 60 and wakes it at 50, and the reader from 60 on."""
    with EtlWriter(tmp_path / "handover.etl", cpus=1) as etl:
        etl.process(0, 100, "app.exe")
        etl.thread(0, 100, 101, name="<b>writer")
        etl.thread(0, 100, 102, name="reader")
        write_schedule(etl, [Switch(0, 0, 0, 102), Switch(10, 0, 102, 0), Switch(20, 0, 0, 101),
                             Wake(50, 0, 100, 101, 102), Switch(60, 0, 101, 102), Switch(100, 0, 102, 0)])
    return tmp_path / "handover.etl"


def test_a_range_on_the_timeline_is_that_of_the_table(launch, tmp_path):
    """Order 1000 + i is paid for at 11 + 10 i ms, and the trace lasts 207."""
    write_shop_trace(tmp_path / "shop.etl")
    app = launch(tmp_path / "shop.etl", size=(1400, 900))
    events = EventsView(app)
    events.show("Payment", 20)
    app.key("ctrl+t")
    marks = Tracks(events.node).row("Selected Events")
    marks.drag((46 / 207, 0.5), (86 / 207, 0.5))
    events.wait_count(4)
    events.table.wait_column("orderId", [1004, 1005, 1006, 1007])
    assert float(events.box("Start").text) == pytest.approx(46, abs=1)

    marks.click(71 / 207)
    events.table.wait_selected("1006")
    events.table.choose(0, "amount", "Plot This Column")
    tracks = Tracks(app.view("Timeline"))
    tracks.wait_current("amount of Payment")
    app.key("Delete")
    tracks.node.wait_gone("list item", "amount of Payment")

    tracks.row("Selected Events").drag((106 / 207, 0.5), (126 / 207, 0.5))
    app.open_view("Events")
    events.wait_count(2)
    events.table.wait_column("orderId", [1010, 1011])
    app.open_view("Timeline")
    tracks.row("Demo-Shop/Payment").click(161 / 207)
    app.view("Events")
    events.table.wait_selected("1015")


def test_a_span_names_its_waker_and_leads_to_its_events(launch, handover):
    app = launch(handover, size=(1024, 600))
    view = app.open_view("Timeline")
    tracks = Tracks(view)
    assert tracks.names()[:6] == ["CPU", "CPU 0", "All Events", "app (100)", READER, WRITER]
    tracks.row(READER).click(0.3)
    tracks.wait_details("Blocked", "40 ms", "UserRequest", "Woken by", WRITER)
    app.key("period")
    tracks.wait_details("Ready", "10 ms")
    app.key("k")
    tracks.wait_details("Running", "40 ms", WRITER)
    assert app.window.extents[2] <= 1024 and app.window.extents[3] <= 600

    app.key("r")
    table = Grid(view.find("table", "Busiest"))
    table.wait_column("CPU", ["40 ms"])
    view.find(name="Threads").click()
    table.wait_column("Thread", [WRITER, READER])
    assert app.window.extents[2] <= 1024 and app.window.extents[3] <= 600

    app.key("F2")
    tracks.row(WRITER).right_click(0.4)
    app.menu("Show Events")
    events = app.view("Events")
    app.wait(lambda: [events.find("text", box).text for box in ("Start", "End")] == ["20", "60"], "the span's range")
    events.find("table row", re.compile("ReadyThread"))


def test_zooming_panning_and_the_clock(launch, handover):
    app = launch(handover)
    view = app.open_view("Timeline")
    tracks = Tracks(view)
    tracks.row(READER).scroll(-4, 0.25, hold="ctrl")
    start, end = tracks.wait_range(lambda start, end: 29 < end - start < 31)
    assert start + (end - start) / 4 == pytest.approx(25, abs=0.5)
    app.key("d", "d", "a")
    tracks.wait_range(lambda now, _: now == pytest.approx(start + 0.15 * (end - start), abs=0.05))
    app.key(*["w"] * 30)
    tracks.wait_range(lambda start, end: end - start < 0.003)
    app.key("0")
    tracks.wait_range(lambda start, end: (start, end) == (0, 100))

    tracks.row(READER).drag((0.2, 0.5), (0.7, 0.5))
    app.key("f")
    tracks.wait_range(lambda start, end: 15 < start < 17 and 73 < end < 75)
    app.key("t")
    view.find("label", re.compile(r"^In view: \d\d:\d\d:\d\d\.\d+ to "))
    app.key("m")
    tracks.row("Marks")


def test_tracks_are_found_pinned_and_exported(launch, tmp_path):
    write_busy_shop(tmp_path / "shop.etl", 300)
    app = launch(tmp_path / "shop.etl")
    view = app.open_view("Timeline")
    tracks = Tracks(view)
    assert {"Requests", "GC Pauses", "Activities"} <= set(tracks.names())
    tracks.click_name("GC Pauses")
    app.key("period")
    tracks.wait_details("Gen 1 Pause", "5 ms")
    app.key("Up", "period")
    view.find(name="Details").find("label", re.compile("^GET /"))

    app.key("ctrl+f")
    app.type("2402")
    tracks.wait_names(["postgres (2400)", "backend (2402)"])
    app.key("Return", "Down", "Down", "p")
    tracks.wait_names(["backend (2402), pinned", "postgres (2400)", "backend (2402)"])
    app.key("ctrl+f", "Escape")
    app.wait(lambda: tracks.names()[:2] == ["backend (2402), pinned", "CPU"], "the other tracks")

    for key, path in (("ctrl+e", tmp_path / "out.png"), ("ctrl+alt+e", tmp_path / "out.svg")):
        app.key(key)
        app.choose_file(path)
        app.wait(path.exists, path.name)
    running = "#26A269"
    assert running in subprocess.check_output(["convert", tmp_path / "out.png", "-unique-colors", "txt:-"], text=True)
    shapes = ElementTree.parse(tmp_path / "out.svg").findall(".//{*}path")
    assert sum("14.9" in shape.get("style", "") + shape.get("fill", "") for shape in shapes) > 20


def test_event_counters_are_tracks(launch, tmp_path):
    with NettraceWriter(tmp_path / "counters.nettrace") as trace:
        payload = {"Name": "string", "DisplayName": "string", "Mean": "f64", "DisplayUnits": "string"}
        counters = trace.event_type("System.Runtime", 3, "EventCounters", {"": {"Payload": payload}})
        for second in range(5):
            for name in ("CPU Usage", "GC Heap Size", "Working Set"):
                counters.write(1000 * second, [[name.lower(), name, 10.0 * second, "MB"]])
    app = launch(tmp_path / "counters.nettrace")
    EventsView(app).filter_types("Counters")
    app.key("Tab", "ctrl+g")
    tracks = Tracks(app.view("Timeline"))
    tracks.wait_current("CPU Usage")
    app.wait(lambda: tracks.row("Working Set").click(0.76) and tracks.view.find_all("label", "30 MB"), "the reading")


def test_the_details_of_an_event_show_drive_letters(launch, tmp_path):
    with EtlWriter(tmp_path / "files.etl") as etl:
        etl.process(0, 100, "app.exe")
        etl.thread(0, 100, 101)
        etl.kernel(50, FILE, 36, etl.pointers(1) + wstr("\\Device\\HarddiskVolume1\\a.db"), pid=100, tid=101)
        etl.volume(100, "\\Device\\HarddiskVolume1\\", "C:\\")
    tracks = Tracks(launch(tmp_path / "files.etl").open_view("Timeline"))
    tracks.row("app (100)").click(0.5)
    tracks.wait_details("C:\\a.db")
