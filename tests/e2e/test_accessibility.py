"""The whole window as a keyboard and a screen reader have it, on the sample trace."""

import re

from desktop import REPRESENTATIVE_VIEWS
from programs import SOURCE

CONTROLS = {"push button", "toggle button", "check box", "radio button", "combo box", "text", "entry", "spin button",
            "slider", "table", "tree table", "table row", "list item", "page tab", "menu item", "check menu item",
            "radio menu item"}
# With no name, GTK gives the widget's type.
NO_NAME = re.compile(r"(Gtk|Adw|Tl)[A-Z]\w*$|\s*$")


def find_controls(parent, is_table=False):
    """Of a table, only the first row."""
    for node in parent.children[:1 if is_table else None]:
        role = node.role
        if role in CONTROLS:
            yield node, role
        if role not in ("label", "image", "scroll bar", "separator", "page tab", "table row", "list item", "text"):
            yield from find_controls(node, role == "table")


def check_names(root):
    def look():
        controls = list(find_controls(root))
        return controls and [[f"{role} in {node.parent.name!r}" for node, role in controls if NO_NAME.match(node.name)]]
    assert not root.app.wait(look, "controls")[0], root.dump()


def test_every_control_of_every_view_and_dialog_has_a_name(launch):
    app = launch(SOURCE / "data/sample/sample.tlark", size=(1024, 600))
    app.view("Requests")
    check_names(app.window)
    for title in REPRESENTATIVE_VIEWS:
        view = app.open_view(title)
        if title == "Events":
            app.key("ctrl+t", "ctrl+f", "ctrl+shift+g")
            view.find("list", "Tracks")
        elif title == "Timeline":
            view.find("list item")
            app.key("F2")
        view.find({"Overview": "list item", "Trace Info": "page tab"}.get(title, "table"))
        check_names(view)
        # The views of stacks have the same pages.
        for page in view.names("page tab")[1:] if title not in ("Allocation Stacks", "Events") else []:
            # Each page of Requests has its own row of tabs.
            view.find("page tab", page).click()
            app.wait(lambda: view.find("page tab", page).has_state("selected"), f"the page {page}")
            check_names(view)
        assert app.window.extents[2] <= 1024 and app.window.extents[3] <= 600, title
        app.key("ctrl+w")

    for key, label in (("ctrl+comma", "Preferences"), ("F1", "Manual"), ("ctrl+shift+o", "Schemas"),
                       ("ctrl+shift+r", "Start Collection"), ("ctrl+shift+c", "Start Collection")):
        app.key(key)
        dialog = app.dialog(label)
        check_names(dialog)
        assert dialog.extents[2] <= 1024 and dialog.extents[3] <= 600, label
        if key == "ctrl+shift+c":
            dialog.find("push button", "Browse…").activate()
            app.wait(lambda: len(app.children) == 3, "the providers")
            check_names(app.children[2])
            app.key("Escape")
            app.wait(lambda: len(app.children) == 2, "the providers to close")
        app.key("Escape")
        app.wait(lambda: len(app.children) == 1, f"{label} to close")


def test_the_keyboard_alone_follows_a_slow_request_through_the_views(launch):
    app = launch(size=(1024, 600))
    app.find("push button", "Open Sample Trace")
    app.key("Tab", "Tab", "Return")
    requests = app.view("Requests")
    requests.find("label", "GET /slow?ms=2000")
    app.key("ctrl+f")
    app.type("limit=2000000")
    requests.find("label", re.compile("^1 of 41 requests"))
    requests.find("label", re.compile("on a CPU, mostly in Work.CountPrimes"))

    app.key("alt+p")
    stacks = app.view("CPU Stacks")
    first = stacks.find("table", "By Name").find("table row")
    app.wait(lambda: first.name.startswith("webapp!Work.CountPrimes"), "the hottest function")
    samples = int(first.name.split("\t")[6])
    app.key("Home", "alt+e")
    events = app.view("Events")
    events.find("label", re.compile(f"^{samples} of [0-9,]+ events"))
    events.find("table", "Matching Events").find("table row", re.compile("^perf/cpu-clock\t"))

    app.key("ctrl+3", "Home", "Down")
    app.wait(lambda: "period" in events.find("text", "Fields").text, "the event's fields")
    app.key("alt+l")
    app.view("Timeline").find("list item", re.compile("TP Worker"))
    app.key("ctrl+w")
    app.view("Events")
    app.key("alt+q")
    app.view("Requests").find("label", "GET /cpu?limit=2000000")
    app.key("F6", "End", "Return")
    sql = app.view("SQL")
    app.key("ctrl+Return")
    sql.find("table row", re.compile("^perf/cpu-clock\t"))


def test_a_double_click_in_the_tree_gives_the_view_the_keyboard_and_escape_empties_a_filter(launch):
    app = launch(SOURCE / "data/sample/sample.tlark")
    app.open_view("Requests").find("table row")
    app.open_view("Processes").find("table row")
    requests = app.open_view("Requests")
    app.key("ctrl+f")
    app.type("/fail")
    requests.find("label", re.compile("^1 of 41 requests"))
    app.key("Escape")
    requests.find("label", re.compile("^41 of 41 requests"))
