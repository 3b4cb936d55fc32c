"""The stack viewer, on a trace of a hundred known samples."""

import csv
import re
from xml.etree import ElementTree

import pytest

from etl_writer import EtlWriter
from events_view import EventsView, Grid
from stack_scenes import CART, LOCK, MAIN, PRICE, SORT, write_measured_trace, write_services_trace, write_till_trace
from timeline_view import Tracks


class Stacks:
    def __init__(self, app, node):
        self.app, self.node = app, node

    def table(self, title="By Name"):
        return Grid(self.node.find("table", title))

    def enter(self, label, text):
        self.node.find("text", label).fill(text)
        self.app.key("Return")

    def wait_text(self, label, text):
        box = self.node.find("text", label)
        self.app.wait(lambda: box.text == text, f"{text!r} in {label}")

    def wait_label(self, text):
        self.node.find("label", re.compile(re.escape(text)))

    def select(self, name, title="By Name"):
        self.node.find("table", title).find("table row", re.compile(f"^{re.escape(name)}\t")).click(200)
        self.table(title).wait_selected(re.escape(name))


@pytest.fixture
def view(launch, tmp_path):
    app = launch(write_till_trace(tmp_path / "till.nettrace"), size=(1400, 850))
    view = Stacks(app, app.open_view("Thread Time Stacks"))
    view.table().wait_column("Name", [PRICE, SORT, LOCK])
    return view


def test_patterns_by_box_key_and_preset(view):
    app, table = view.app, view.table()
    view.wait_label("100.000 ms in 100 samples of threads, running or waiting")
    view.select(SORT)
    app.key("alt+g")
    table.wait_column("Name", [PRICE, "module core"])
    view.wait_text("GroupPats", "^core!->module core")
    view.select("module core")
    app.key("alt+m")
    table.wait_column("Fold", ["30 ms", "10 ms"])
    app.key("alt+Left")
    table.wait_column("Exc %", ["60.0", "40.0"])
    app.key("alt+Left")
    view.select(LOCK)
    app.key("alt+x")
    view.wait_label("90.000 ms in 90")
    app.key("F7", "F7")
    view.wait_text("Fold%", "1.6")

    view.enter("GroupPats", "{%!->x")
    view.node.find(name=re.compile("GroupPats: the braces"))
    view.node.find("push button", "Presets").click()
    app.menu("group module entries")
    table.wait_column("Name", [f"module shop <<{MAIN}>>"])
    view.node.find("push button", "Presets").click()
    app.menu("Save as Preset…")
    app.dialog("Preset Name")
    app.type("mine [1]")
    app.key("Return")
    app.wait_gone(name="Preset Name")
    view.enter("GroupPats", "^->all")
    table.wait_column("Name", ["all"])
    view.node.find("push button", "Presets").click()
    app.menu("mine [1]")
    view.wait_text("GroupPats", "[group module entries] {%}!=>module $1")

    view.enter("IncPats", "nothing")
    view.node.find(name=re.compile("No sample passes"))


def test_trees_find_and_drill(view, tmp_path):
    app = view.app
    view.select(PRICE)
    app.key("ctrl+2")
    view.table("Direct Callers").wait_column("Name", [PRICE, CART])
    view.table("Direct Callees").wait_column("Name", [PRICE, SORT])
    view.select(SORT, "Direct Callees")
    app.key("alt+Up")
    view.table("Callers").wait_column("Name", [SORT, PRICE, CART, MAIN])
    view.select(CART, "Callers")
    app.key("ctrl+3")
    tree = view.table("CallTree")
    tree.wait_selected("Cart")
    app.key("space")
    app.wait(lambda: SORT in tree.column("Name"), "the row to open")
    app.key("shift+space")
    app.wait(lambda: SORT not in tree.column("Name"), "the row to close")
    view.enter("Find", "core!")
    tree.wait_selected("Sort")
    app.key("F3")
    tree.wait_selected("Lock")
    app.key("ctrl+s")
    app.choose_file(tmp_path / "tree.csv")
    app.wait((tmp_path / "tree.csv").exists, "the file")
    rows = list(csv.DictReader((tmp_path / "tree.csv").read_text().splitlines()))
    assert (rows[-1]["name"], rows[-1]["depth"], rows[-1]["inclusive_count"]) == (LOCK, "4", "10")

    view.select(PRICE, "CallTree")
    app.key("ctrl+shift+d")
    chip = app.find("push button", f"Remove “Samples ending in {PRICE}”")
    app.find("label", re.compile("^60.000 ms in 60"))
    chip.click()
    app.wait_gone("label", re.compile("^60.000 ms in 60"))


def test_flame_graph(view, tmp_path):
    app = view.app
    view.select(LOCK)
    app.key("ctrl+6")
    view.wait_label(f"{LOCK}: 10.000 ms, 10.0%")
    app.key("Right")
    view.wait_label(f"{CART}: 90.000 ms, 90.0%")
    view.node.find("text", "Find").fill("core")
    view.wait_label("40.0% matches Find")
    reset = view.node.find("push button", "Reset Zoom")
    assert not reset.has_state("sensitive")
    view.node.find("image", "Flame Graph").click(0.2, 130)
    view.wait_label(f"{SORT}: 30.000 ms")
    assert reset.has_state("sensitive")
    app.key("ctrl+s")
    app.choose_file(tmp_path / "flame.svg")
    app.wait((tmp_path / "flame.svg").exists, "the file")
    titles = [title.text for title in ElementTree.parse(tmp_path / "flame.svg").findall(".//{*}title")]
    assert titles[-1].startswith(SORT) and not any(LOCK in title for title in titles)
    view.node.find("image", "Flame Graph").right_click(0.5, 130)
    app.menu("Exclude Item")
    view.wait_label("70.000 ms in 70")


def test_ranges_and_comparisons(view, tmp_path):
    app, table = view.app, view.table()
    x, y = table.point(0, "When")
    app.drag_between((x, y), (x + 40, y))
    view.wait_label("Alt+R zooms")
    app.key("alt+r")
    app.wait(lambda: SORT not in table.column("Name"), "the first third alone")
    view.enter("Start", "1 50")
    view.wait_label("50.000 ms in 50")
    app.key("ctrl+alt+b")
    view.wait_label("against a baseline of 50.000 ms")
    view.enter("Start", "51 100")
    table.wait_column("Exc", ["-40 ms", "+30 ms", "+10 ms"])

    app.key("alt+shift+r", "ctrl+shift+b")
    app.choose_file(write_till_trace(tmp_path / "slower.nettrace", locks=50))
    view.node.find("label", "0.000 ms against a baseline of 100.000 ms, scaled by 0.714 to the same length")
    view.node.find("push button", "Totals").click()
    view.wait_label("-40.000 ms against a baseline of 140.000 ms")
    view.node.find("push button", "Remove “Baseline: slower.nettrace”").click()
    view.wait_label("100.000 ms in 100")


def test_a_range_in_when_is_chosen_by_keys(view):
    """A bucket is a 32nd of the 100 ms, and Price runs alone until 60."""
    app, table = view.app, view.table()
    app.key("Down", *["Right"] * table.titles().index("When"), "shift+Left")
    view.wait_label("96.875 to 100.000 ms")
    app.key("Escape")
    view.wait_label("100.000 ms in 100")
    app.key("shift+Right", *["Right"] * 8, *["shift+Right"] * 7)
    view.wait_label("25.000 to 50.000 ms")
    app.key("Return")
    view.wait_text("Start", "25")
    view.wait_label("25.000 ms in 25 samples")
    assert table.column("Name")[0] == PRICE and SORT not in table.column("Name")


def test_the_events_of_a_thread_are_those_of_its_own_process(launch, tmp_path):
    with EtlWriter(tmp_path / "reused.etl") as etl:
        etl.sampling(1)
        for start, pid, name, count in ((1, 100, "first", 3), (20, 200, "second", 2)):
            etl.process(start, pid, f"{name}.exe", opcode=1)
            etl.thread(start, pid, 7, opcode=1)
            for at in range(count):
                etl.sample(start + 1 + at, 7, 1 << 20)
            etl.thread(start + 10, pid, 7, opcode=2)
    app = launch(tmp_path / "reused.etl")
    view = Stacks(app, app.open_view("CPU Stacks"))
    view.enter("IncPats", "first")
    view.wait_label("in 3 ")
    view.node.find("page tab", "CallTree").click()
    view.select("Thread (7)", "CallTree")
    app.key("alt+e")
    Grid(app.view("Events").find("table", "Matching Events")).wait_column("Process Name", ["first (100)"] * 3)


def test_to_events_and_back(view):
    app = view.app
    view.select(SORT)
    app.key("alt+e")
    app.view("Events")
    events = EventsView(app)
    events.wait_count(30)
    events.box("Where").fill("")
    events.show("Allocation", 3)
    events.table.click(2, "Time MSec")
    events.node.find("page tab", "Stack").click()
    pane = events.box("Stack")
    app.wait(lambda: pane.text == "\n".join([SORT, PRICE, CART, MAIN]), "the event's stack")

    events.table.click(2, "Time MSec")
    app.key("alt+s")
    stacks = Stacks(app, app.view("Any Stacks"))
    tree = stacks.table("CallTree")
    tree.wait_column("Name", ["ROOT", "Process shop (100)", "Thread (101)", MAIN, CART, PRICE, SORT])
    stacks.node.find("push button", "Remove “One event”").click()
    stacks.enter("Weight", "bytes")
    stacks.wait_label("530 in 3 events")


def test_unresolved_modules_and_the_symbol_path(launch, tmp_path):
    with EtlWriter(tmp_path / "bare.etl") as etl:
        etl.sampling(1)
        for pid, name in ((100, "shop"), (200, "billing")):
            etl.process(1, pid, f"{name}.exe")
            etl.thread(1, pid, pid + 1)
            etl.image(1, pid, 1 << 20, 1 << 16, rf"C:\{name}.exe")
        for at in range(2, 6):
            etl.sample(at, 101 if at > 2 else 201, 1 << 20)
    app = launch(tmp_path / "bare.etl", size=(1024, 600))
    view = Stacks(app, app.open_view("CPU Stacks"))
    view.wait_label("100.0% in unnamed code")
    view.node.find("page tab", "Unresolved").click()
    view.wait_text("IncPats", "^Process shop (100)")
    view.enter("IncPats", "")
    view.table("Unresolved Modules").wait_column("Module", ["shop", "billing"])
    view.node.find("push button", "Process").click()
    app.menu("billing (200) · 25.0%")
    view.wait_text("IncPats", "^Process billing (200)")
    view.table("Unresolved Modules").wait_column("Module", ["billing"])

    view.node.find("push button", "Lookup Symbols").click()
    app.dialog("Lookup Symbols").find("label", re.compile("server"))
    app.key("Escape")
    app.wait(lambda: len(app.children) == 1, "the message to go")
    view.node.find("push button", "Symbol Path…").click()
    app.dialog("Symbol Path")
    app.type(str(tmp_path / "absent"))
    app.key("Return")
    app.find("label", re.compile("absent"))


def test_a_group_leads_to_its_stacks_and_back(launch, tmp_path):
    app = launch(write_measured_trace(tmp_path / "a.nettrace"), size=(1400, 850))
    groups = app.open_view("Allocations").find("table", "Groups")
    groups.find("table row", re.compile("^Order\t")).click(100)
    app.key("alt+t")
    view = Stacks(app, app.view("Allocation Stacks"))
    view.wait_label("310 kB in 3 events")
    view.enter("Frame", "bytes")
    view.table().wait_column("Name", ["bytes 100000", "bytes 110000"])
    view.select(CART)
    app.key("alt+e")
    app.view("Allocations").find("label", re.compile("^2 rows"))


def test_it_opens_on_the_busiest_process(launch, tmp_path):
    app = launch(write_services_trace(tmp_path / "a.etl", {(0, "Idle"): 90, (100, "shop"): 30, (200, "cron"): 10}))
    view = Stacks(app, app.open_view("CPU Stacks"))
    view.wait_text("IncPats", "^Process shop (100)")
    view.wait_label("30 CPU samples")
    view.enter("IncPats", "")
    view.wait_label("40 CPU samples")


def test_the_timeline_charts_a_thread_and_lists_hot_functions(view):
    app = view.app
    timeline = app.open_view("Timeline")
    tracks = Tracks(timeline)
    tracks.click_name("Thread 101")
    app.key("c")
    tracks.row("Flame Chart").click(0.75, 0.88)
    tracks.wait_details("Core.Sort()", "core")
    app.key("r")
    timeline.find("push button", "Functions").click()
    functions = timeline.find("table", "Busiest")
    Grid(functions).wait_column("Function", [SORT])
    functions.find("table row", re.compile("Sort")).click(100, count=2)
    Stacks(app, app.view("Thread Time Stacks")).table("Callers").wait_column("Name", [SORT, PRICE, CART, MAIN])
