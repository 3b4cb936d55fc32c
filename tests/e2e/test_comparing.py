"""A baseline is chosen once and every view shows the change; and a dialog shifts a file's clock."""

import re

from comparison_scenes import write_run
from events_view import EventsView, Grid
from span_scenes import write_two_services


def test_every_view_shows_the_change(launch, tmp_path):
    before = write_run(tmp_path / "before.etl", 1, seconds=8, gone=True)
    app = launch(write_run(tmp_path / "after.etl", 2, cart_ms=80, buffers=3), size=(1500, 900))
    overview = app.view("Overview")
    app.key("ctrl+shift+b")
    app.choose_file(before)
    overview.find("label", "2 things got worse since the baseline.")
    overview.find("label", re.compile("/cart got slower"))
    for steps, name in (0, "masked.html"), (1, "redacted.html"):
        app.key("ctrl+shift+e")
        if steps:
            app.find(name="Export Report").find("combo box").click()
            app.key("Down", "Return")
        app.choose_file(tmp_path / name)
        app.find("label", re.compile(f"{name}. (Masked|Redacted)"))
        assert re.search("What Got Worse Since before.etl.*/cart got slower", (tmp_path / name).read_text(), re.S)

    routes = Grid(app.open_view("Requests").find("table", "Requests by Route"))
    routes.wait_column("Route", ["/cart", "/home", "/last", "/gone"])
    routes.wait_column("Count/s Change", ["0", "0", "+0.125 (+100%)", "-10 (-100%)"])

    view = app.open_view("Allocations")
    groups = Grid(view.find("table", "Groups"))
    groups.wait_column("Sum/s Change", ["+40 MB (new)", "0"])
    view.find("push button", "Totals").click()
    groups.wait_column("Sum Change", ["+160 MB (new)", "-80 MB (-50%)"])
    app.open_view("Events").find("table row", re.compile(r"AllocationTick.*\+50%"))

    view = app.open_view("Allocations")
    view.find("push button", "Remove “Baseline: before.etl”").click()
    app.wait(lambda: "Sum" in groups.titles() and "Sum Change" not in groups.titles(), "the plain groups")


def test_a_suggested_shift_is_applied_and_kept(launch, tmp_path):
    files = write_two_services(tmp_path, 250)

    def wait_first_stock_request_after(app, ms):
        view = app.open_view("SQL")
        view.find(name="SQL Statement").set_text(
            "SELECT max(first) - min(first) AS gap FROM (SELECT min(start_ms) AS first FROM requests GROUP BY path)")
        app.key("ctrl+Return")
        view.find("table row", re.compile(rf"\b{ms}\b"))

    app = launch(*files)
    app.view("Overview").find("label", re.compile("clock of back.nettrace is about 250 ms ahead"))
    EventsView(app)
    app.action("win.shift-clocks")
    dialog = app.dialog("Shift Clocks")
    dialog.find("push button", "Use -250").click()
    app.wait(lambda: dialog.find("text", "back.nettrace").text == "-250", "the suggestion in its box")
    dialog.find("push button", "Shift").click()
    app.find("label", "The files are on their new time axis")
    wait_first_stock_request_after(app, 7)
    app.quit()
    wait_first_stock_request_after(launch(*files), 7)
