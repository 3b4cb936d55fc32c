"""Split windows, windows of their own, the command palette, and the room that the rows get."""

import re
import subprocess
from collections import defaultdict

from etl_writer import write_shop_trace
from events_view import EventsView, Grid
from programs import BUILD, SOURCE, private_environment

SAMPLE = SOURCE / "data/sample/sample.tlark"


def test_events_at_1280x720_shows_every_field_and_15_rows(launch, cli):
    fields = list(cli.rows("events", SAMPLE, "--type", "Demo-Shop/Order/Start", "--limit=1")[0]["fields"])
    app = launch(SAMPLE, size=(1280, 720))
    view = EventsView(app)
    view.show("Demo-Shop/Order/Start", 16)
    table = view.table
    table.click(0, "Time MSec")
    view.wait_detail(*fields)
    assert app.window.extents[2] <= 1280 and app.window.extents[3] <= 720
    assert "TimeStamp" not in table.titles() and not view.node.find_all("list", "Tracks")

    def is_inside(node):
        (left, top, width, height), (x, y, w, h) = table.node.extents, node.extents
        return w > 0 and left <= x and x + w <= left + width and top <= y and y + h <= top + height
    app.wait(lambda: all(is_inside(table.heading(field)) for field in fields), "every field to be in sight")
    app.wait(lambda: sum(map(is_inside, table.node.find_all("table row"))) >= 15, "15 whole rows")

    app.key("ctrl+t")
    view.node.find("list", "Tracks")
    view.node.wait_gone("image", "Histogram")
    app.key("ctrl+t")

    view.show("Method/LoadVerbose", len(cli.rows("events", SAMPLE, "--type", "Runtime/Method/LoadVerbose")))
    app.wait(lambda: table.titles()[3:5] == ["MethodNamespace", "MethodName"], "names to come first")
    assert table.titles().index("MethodSize") < table.titles().index("MethodID")


def test_text_that_is_cut_keeps_what_tells_it_apart(tmp_path):
    subprocess.run([BUILD / "tests/unit/cut-text"], env=private_environment(tmp_path), check=True)


def test_tabs_side_by_side_and_in_windows_of_their_own(launch, tmp_path):
    write_shop_trace(tmp_path / "before.etl")
    write_shop_trace(tmp_path / "after.etl", machine="SHOP-02")  # a copy would open with the tabs of the first
    app = launch(tmp_path / "before.etl", size=(1600, 900))
    left = EventsView(app)
    left.show("Order/Start", 20)
    app.key("ctrl+n")
    app.wait(lambda: app.find(name="Tabs").names("label").count("Events") == 2, "a second tab")
    app.command("split right", "Split the window, with this tab on the right")
    pages = app.wait(lambda: len(found := app.find_all(name="Events View")) == 2 and found, "two views in sight")
    assert pages[0].point()[0] < pages[1].point()[0]

    def wait_counts(*counts):
        for page, count in zip(pages, counts):
            page.find("label", re.compile(f"^{count} of "))

    def select(page, times):
        page.find("text", "Start").fill(times)
        app.key("Return")
    wait_counts(20, 20)
    select(pages[1], "20 40")
    wait_counts(3, 3)
    app.command("own time", "Keep Its Own Time Selection")
    pages[1].find("label", "Own time selection")
    select(pages[0], "20 60")
    wait_counts(5, 3)
    select(pages[1], "20 30")
    wait_counts(5, 2)

    app.action("win.move-to-window")
    window = app.find("frame", "Events – before.etl")
    window.find("label", re.compile("^2 of "))
    app.action("win.own-selection")
    window.find("label", re.compile("^5 of "))
    Grid(window.find("table", "Matching Events")).wait_column("Time MSec", ["20.000", "30.000", "40.000"])
    app.action("win.join-tabs")
    app.wait(lambda: len(app.children) == 1, "the second window to close")

    app.find(name="Traces").find("label", "after.etl").double_click()
    app.find("frame", "after.etl")
    app.command("processes before", "Processes")
    app.find(name="Tabs").find("label", "Processes – before.etl")
    app.command("after.etl", "after.etl")
    app.find("frame", "after.etl")
    app.action("win.move-to-window")
    app.find("frame", "Overview – after.etl")
    app.action("win.close-trace")
    app.wait(lambda: len(app.children) == 1, "the second window to close")
    app.command("close trace", "Close the trace")
    app.wait_traces_freed()


# What the action of a key that several views use must mean, as a pattern for its name.
SHARED_KEYS = {
    "Escape": "cancel|clear", "F5": "update|refresh", "F2": "details|enlarge|table",
    "F3": "find-next", "<Control>f": "find",
    "<Control>n": "duplicate|new-tab", "<Control>s": "export|save", "<Control>e": "export",
    "<Control><Shift>s": "save-as", "<Control>b": "mark", "<Control><Shift>h": "expand::all|all-steps",
    "<Alt>Left": "back", "<Alt>Right": "forward", "<Alt>BackSpace": "clear", "<Alt>Home": "range",
    "<Alt>e": "events", "<Alt>l": "timeline", "<Alt>p": "cpu-stacks", "<Alt>s": "any-stacks", "<Alt>t": "-stacks",
    "<Alt>r": "set-range", "<Alt>v": r"only-|include|keep-value\(true", "<Alt>x": r"exclude|keep-value\(false",
    "<Alt><Shift>t": "copy-.*range", **{f"<Control>{digit}": "page::|focus::" for digit in range(1, 10)},
}


def test_a_key_has_one_meaning_in_the_window_and_all_views():
    actions = defaultdict(set)
    for path in (SOURCE / "src/app").glob("*/*.c"):
        if path.parent.name != "sidebar":
            for keys, action in re.findall(r'\{N_\("[^"]*"\),\s+"([^"]+)",\s+"([a-z-]+\.[^"]+)"\}', path.read_text()):
                for key in keys.split():
                    actions[key].add(action)
    assert len(actions) > 80
    clashes = {key: names for key, names in actions.items()
               if len(names) > 1 and not all(re.search(SHARED_KEYS.get(key, "^$"), name) for name in names)}
    assert not clashes
