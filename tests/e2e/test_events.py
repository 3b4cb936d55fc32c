"""The Events view, with real clicks and keys."""

import csv
import json
import re
from uuid import UUID

import pytest

from etl_writer import SHOP_CUSTOMERS, EtlWriter, write_shop_trace
from events_view import EventsView, Grid
from nettrace_writer import NettraceWriter

FIXED = ["Event Name", "Time MSec", "Process Name"]


@pytest.fixture
def shop(tmp_path):
    path = tmp_path / "traces/shop.etl"
    path.parent.mkdir()
    write_shop_trace(path)
    return path


@pytest.fixture
def view(launch, shop):
    return EventsView(launch(shop, size=(1500, 900)))


def test_from_a_folder_to_the_fields_of_an_event(launch, shop):
    app = launch(shop.parent, size=(1500, 900))
    app.find(name="Traces").find("label", "shop.etl").double_click()
    view = EventsView(app)
    update = view.node.find("push button", "Update")
    update.click()
    view.node.find(name=re.compile("Select one or more event types"))

    view.type_row("Demo-Shop/Order/Start").click()
    view.type_row("Demo-Shop/Payment").click(hold="ctrl")
    view.type_row("Demo-Shop/Log").click(hold="ctrl")
    update.click()
    view.wait_count(44)
    view.table.wait_column("Event Name", [f"Demo-Shop/{name}" for name in ("Order/Start", "Payment", "Log")])
    view.table.wait_column("Time MSec", ["10.000", "11.000", "12.500", "20.000"])
    view.table.wait_column("Process Name", ["shop (1200)", "billing (1300)"])
    view.table.click(3, "Time MSec")
    view.wait_detail("orderId\t1001", "customer\tZoë", "tier\tSilver")

    view.type_row("Demo-Shop/Order/Start").click()
    view.type_row("Demo-Shop/Stock").click(hold="shift")
    app.key("Return")
    view.wait_count(70)
    view.filter_types("log|stock")
    view.types.wait_column("Event Types", ["Demo-Shop", "Demo-Shop/Log", "Demo-Shop/Stock"])
    view.types.wait_column("Count", [14, 4, 10])
    view.type_row("Demo-Shop").double_click()
    view.wait_count(14)
    view.type_row("Demo-Shop/Log").click(hold="ctrl")
    update.click()
    view.wait_count(10)
    view.type_row("Demo-Shop").click(hold="ctrl")
    update.click()
    view.wait_count(14)
    view.filter_types("log|(")
    view.type_row("Demo-Shop/Payment")
    view.type_row("Demo-Shop/Log").double_click()
    view.wait_count(4)


def test_filters_and_their_faults(view):
    app, table = view.app, view.table
    view.show("Order/Start", 20)
    view.enter("Where", 'customer == "Zoë" && orderId > 1,001')
    view.wait_count(3)
    table.wait_column("orderId", [1006, 1011, 1016])
    view.enter("Where", "custmer == Ada")
    view.node.find(name=re.compile("character 1 .*customer"))
    view.enter("Where", "")
    view.enter("Text Filter", "(bob")
    view.node.find(name=re.compile("^Text Filter, at character"))
    view.enter("Text Filter", "bob")
    table.wait_column("customer", [SHOP_CUSTOMERS[4]] * 4)
    view.enter("Text Filter", "!bob")
    view.wait_count(16)
    view.box("Text Filter").click()
    app.key("Down", "Down", "Return")
    view.wait_count(4)

    app.key("alt+BackSpace")
    view.wait_count(20)
    table.choose(2, "tier", "Only This Value")
    view.wait_count(6)
    table.click(0, "customer")
    app.key("alt+x")
    view.wait_count(4)
    app.key("alt+Left", "alt+Left")
    view.wait_count(20)
    view.wait_text("Where", "")
    view.node.find("push button", "Forward").click()
    view.wait_count(6)

    app.key("alt+BackSpace")
    view.show("Demo-Shop/(Payment|Stock)", 30)
    table.click(1, "Event Name")
    app.key("ctrl+p")
    view.wait_count(10)
    view.wait_text("Process Filter", "warehouse (1400)")


def test_time_ranges(view):
    app, table = view.app, view.table
    view.show("Order/Start", 20)
    histogram = view.node.find("image", "Histogram")
    app.wait(lambda: "20 events" in histogram.description, "the histogram")
    histogram.drag((0.26, 0.4), (0.52, 0.4))
    view.wait_count(5)
    table.wait_column("Time MSec", ["60.000"])
    assert 50 < float(view.box("Start").text) < 60 and 100 < float(view.box("End").text) < 110
    app.key("alt+Left")
    view.wait_count(20)
    view.wait_text("Start", "")

    view.enter("Start", "20 40")
    view.wait_count(3)
    view.wait_text("End", "40")
    view.enter("Start", "12:00:00.030Z")
    view.wait_count(2)
    view.wait_text("Start", "12:00:00.030Z")
    app.key("alt+Home")
    view.wait_count(20)

    table.click(1, "Time MSec")
    table.click(4, "Time MSec", hold="ctrl")
    app.key("alt+shift+t")
    app.wait(lambda: app.clipboard() == "20 50", "the time range")
    app.key("alt+shift+h")
    app.wait(lambda: ": 4 events" in histogram.description, "the highlight")
    app.key("alt+r")
    view.wait_count(4)
    table.click(1, "Time MSec")
    app.key("alt+z")
    table.wait_column("Time MSec", ["-10.000", "0.000", "10.000"])
    view.node.find("push button", "Remove “Time zero at 30 ms”").click()
    table.wait_column("Time MSec", ["20.000"])


def test_sorting_and_arranging_columns(launch, view, shop):
    app, table = view.app, view.table
    view.show("Payment", 20)
    table.wait_titles(FIXED + ["orderId", "amount", "approved", "Rest"])
    view.wait_status("amount 400")
    table.heading("amount").click()
    table.heading("amount").click()
    table.wait_column("amount", [29.5, 28.5])

    narrow = table.heading("orderId").extents[2]
    edge = table.heading("orderId").point(1.0)
    app.drag_between((edge[0] + 6, edge[1]), (edge[0] + 66, edge[1]))
    app.wait(lambda: table.heading("orderId").extents[2] == narrow + 60, "a wider column")
    app.click_at((edge[0] + 66, edge[1]), count=2)
    app.wait(lambda: table.heading("orderId").extents[2] == narrow, "a fitted column")

    app.drag_between(table.heading("amount").point(), table.heading("orderId").point())
    table.wait_titles(FIXED + ["amount", "orderId", "approved", "Rest"])
    table.heading("approved").right_click()
    app.menu("Hide Column")
    table.wait_titles(FIXED + ["amount", "orderId", "Rest"])
    view.show("Stock", 10)
    table.wait_titles(FIXED + ["sku", "left", "Rest"])

    view.node.find("push button", "Cols").click()
    app.type("ThreadID")
    app.key("Down", "space", "Return")
    table.wait_titles(FIXED + ["ThreadID"])
    view.enter("Columns To Display", "[left < 90] left sku")
    view.wait_count(4)
    table.wait_titles(FIXED + ["left", "sku"])
    app.quit()
    app.forget_investigations()

    again = EventsView(launch(shop, size=(1500, 900)))
    again.show("Payment", 20)
    again.table.wait_titles(FIXED + ["amount", "orderId", "Rest"])


def test_keys_find_bookmarks_and_copying(view):
    app, table = view.app, view.table
    view.show("Order/Start", 20)
    table.click(0, "orderId")
    app.key("shift+Down", "shift+Down")
    view.wait_status("3,003")
    app.key("shift+Right", "ctrl+c")
    app.wait(lambda: app.clipboard() == "orderId\tcustomer\n1000\tAda\n1001\tZoë\n1002\t李雷\n", "the copied cells")
    app.key("End", "ctrl+b")
    view.wait_detail("orderId\t1019")
    app.key("Home", "Down")
    table.wait_selected("1001")
    app.key("F4")
    table.wait_selected("1019")

    app.key("ctrl+f")
    view.box("Find").point()
    app.type("brien")
    app.key("Return")
    table.wait_selected("1003")
    app.key("F3")
    table.wait_selected("1008")
    app.key("shift+F3")
    table.wait_selected("1003")
    view.enter("Find", "[orderId >= 1017]")
    table.wait_selected("1017")
    app.key("Escape", "F2")
    view.node.wait_gone("text", "Fields")

    app.key("shift+F10")
    app.menu("Dump Event")
    dump = app.find("text", "Event Dump")
    assert "1017" in dump.text and "f9 03 00 00" in dump.text.lower()


def test_groups_and_saved_views(launch, view, shop):
    app, table = view.app, view.table
    view.show("Payment", 20)
    table.choose(0, "approved", "Filter", "Group By This Column")
    table.wait_column("Count", [15, 5])
    view.enter("Measure", "amount")
    table.wait_column("Max", [28.5, 29.5])
    table.click(1, "Count", count=2)
    view.wait_count(5)
    table.wait_column("orderId", [1003, 1007])

    view.menu("Saved Views", "Name This View…")
    app.find("text", "View Name")
    app.type("Refused")
    app.key("Return")
    app.find("label", re.compile("Saved the view"))
    app.quit()

    other = shop.with_name("other.etl")
    write_shop_trace(other, orders=40)
    again = EventsView(launch(other))
    again.menu("Saved Views", "Refused")
    again.wait_count(10)


def test_exports_hold_every_row_and_no_formula(launch, cli, tmp_path):
    texts = ["=1+1", 'two\nlines, "quoted"', "a\tb 🎉", "-5"]
    with EtlWriter(tmp_path / "notes.etl") as etl:
        source = etl.event_source("Demo-Notes", {"Note": "n:Int32 text:UnicodeString"})
        source.manifest(0.5, pid=1, tid=1)
        for n in range(3000):
            source.write(1 + n, "Note", -n, texts[n % 4], pid=1, tid=1)
    view = EventsView(launch(tmp_path / "notes.etl", size=(1500, 900)))
    app = view.app
    view.show("Notes/Note", 3000)
    expected = [(str(-n), texts[n % 4].replace("=", "'=")) for n in range(3000)]

    view.table.click(0, "n")
    app.key("Next", "Next", "End")
    view.wait_detail("n\t-2999")
    app.key("ctrl+a", "ctrl+c")
    app.find("label", "Copied 3,000 rows")
    copied = csv.DictReader(app.clipboard().splitlines(keepends=True), delimiter="\t")
    assert [(row["n"], row["text"]) for row in copied] == expected

    app.key("ctrl+s")
    app.choose_file("notes.csv")  # in the folder that the chooser starts in, which is the trace's
    app.find("label", "Saved 3,000 events to notes.csv")
    with open(tmp_path / "notes.csv", newline="") as file:
        assert [(row["n"], row["text"].replace("'-", "-")) for row in csv.DictReader(file)] == expected

    view.enter("Where", "n > -3")
    view.wait_count(3)
    view.menu("Save View as JSON Lines…")
    app.choose_file(tmp_path / "notes.jsonl")
    app.find("label", "Saved 3 events to notes.jsonl")
    lines = [json.loads(line) for line in (tmp_path / "notes.jsonl").read_text().splitlines()]
    assert [line["fields"]["text"] for line in lines] == texts[:3]
    app.key("ctrl+shift+s")
    app.choose_file(tmp_path / "notes.tlark")
    app.find("label", "Saved 3 events to notes.tlark. Masked 0 credentials.")
    assert cli.rows("events", tmp_path / "notes.tlark") == lines
    app.find("push button", re.compile("^Open File")).activate()
    app.find("frame", "notes.tlark")


def test_a_huge_event_is_shown_in_part_and_copied_whole(launch, tmp_path):
    text = "zoë " * 250_000
    with NettraceWriter(tmp_path / "huge.nettrace") as trace:
        trace.event_type("Demo-Huge", 1, "Essay", "text:string").write(1, text)
    view = EventsView(launch(tmp_path / "huge.nettrace", size=(1500, 900)))
    view.show("Essay", 1)
    view.table.click(0, "text")
    view.wait_detail("too large to show whole", "text\tzoë zoë", "…")
    assert len(view.box("Fields").text) < 70_000
    view.app.key("ctrl+c")
    view.app.wait(lambda: view.app.clipboard() == text, "the whole text")


def test_added_schemas_rename_and_decode_the_rows_shown(launch, tmp_path):
    provider = UUID("6f1c0d2e-3b4a-4c5d-8e9f-0a1b2c3d4e5f")
    with EtlWriter(tmp_path / "lift.etl") as etl:
        for floor in (3, 7):
            etl.event(floor, provider, 1, payload=bytes([floor]), pid=10, tid=11)
    (tmp_path / "schemas").mkdir()
    (tmp_path / "schemas/lift.man").write_text(f"""<instrumentationManifest><instrumentation><events>
        <provider name="Demo-Lift" guid="{{{provider}}}"><tasks><task name="Arrive" value="1"/></tasks>
        <events><event value="1" task="Arrive" template="t"/></events>
        <templates><template tid="t"><data name="floor" inType="win:UInt8"/></template></templates>
        </provider></events></instrumentation></instrumentationManifest>""")
    view = EventsView(launch(tmp_path / "lift.etl", size=(1500, 900)))
    view.show("6f1c0d2e", 2)
    view.table.click(1, "Time MSec")
    view.wait_detail("_bytes\t07", "No layout describes these bytes")
    view.app.key("ctrl+shift+o")
    view.app.dialog("Schemas").find("push button", "Add Folder…").click()
    view.app.choose_file(tmp_path / "schemas")
    view.table.wait_column("Event Name", ["Demo-Lift/Arrive"] * 2)
    view.table.wait_column("floor", [3, 7])
    view.wait_detail("floor\t7")


def test_other_views_lead_here(view):
    app = view.app
    view.show("Order/Start", 20)
    app.open_view("Processes").find("table row", re.compile("warehouse")).double_click()
    view.wait_text("Process Filter", "warehouse (1400)")
    app.wait(lambda: set(view.table.column("Process Name")) == {"warehouse (1400)"}, "the rows of that process")
    app.open_view("Trace Info").find("page tab", "Event Statistics").click()
    app.view("Trace Info").find("table row", re.compile("^Demo-Shop/Log\t")).double_click()
    view.wait_count(4)
    view.wait_text("Process Filter", "")


def test_a_table_sorts_filters_and_exports(launch, shop, tmp_path):
    app = launch(shop, size=(1500, 900))
    view = app.open_view("Processes")
    grid = Grid(view.find("table"))
    name = grid.app.wait(lambda: next((title for title in grid.titles() if re.search("Process|Name", title)), None))
    view.find(name="Filter Rows").fill("shop.exe|billing|warehouse")
    grid.heading(name).click()
    grid.wait_column(name, ["billing", "shop", "warehouse"])
    view.find(name="Filter Rows").fill("nothing of the kind")
    view.find("label", "No Row Matches")
    view.find(name="Filter Rows").fill("warehouse|billing")
    grid.wait_column(name, ["billing", "warehouse"])
    grid.heading(name).click()
    grid.wait_column(name, ["warehouse", "billing"])
    app.key("ctrl+s")
    app.choose_file(tmp_path / "processes.csv")
    app.find("label", "Saved 2 rows")
    with open(tmp_path / "processes.csv", newline="") as file:
        assert [row["pid"] for row in csv.DictReader(file)] == ["1400", "1300"]
