"""What is drawn and what can be clicked after the layout or a filter changes, and what is freed when a trace closes."""

import re
import subprocess

from etl_writer import EtlWriter
from events_view import EventsView
from request_scenes import Iis
from timeline_view import Tracks


def open_sample(launch, **options):
    app = launch(**options)
    app.action("win.open-sample")
    app.view("Requests")
    return app


def crop(app, path, x, y, width, height):
    """The pixels of a part of the window, as bytes of grey."""
    app.screenshot(path)
    return subprocess.run(["convert", path, "-crop", f"{width}x{height}+{x}+{y}", "-depth", "8", "gray:-"], check=True,
                          capture_output=True).stdout


def test_a_tab_that_was_hidden_while_the_window_grew_is_drawn(launch, tmp_path):
    app = open_sample(launch, size=(1100, 600))
    app.open_view("GC").find("table row")
    app.open_view("Trace Info")
    app.resize(1600, 1000)
    app.wait(lambda: app.window.extents[3] > 900, "the window to grow")
    view = app.open_view("GC")
    assert min(crop(app, tmp_path / "gc.png", *view.extents)) < 100, "there is no dark text"


def test_closing_a_trace_frees_it_after_requests_and_a_timeline_menu(launch):
    app = open_sample(launch)
    app.view("Requests").find("table row")
    Tracks(app.open_view("Timeline")).row("Requests").right_click()
    app.find("menu item", "Show Events")
    app.key("Escape")
    assert app.list_open_archives()
    app.action("win.close-trace")
    app.wait_traces_freed()


def test_buttons_beside_a_pane_handle_take_clicks_at_their_top_edge(launch):
    app = open_sample(launch)
    events = EventsView(app)
    events.filter_types("GC/Start")
    app.key("Return")
    events.table.click(0, "Event Name")
    for name in "Header", "Stack", "Raw Bytes", "Fields":
        tab = events.node.find("page tab", name).click(0.5, 1)
        app.wait(lambda: tab.has_state("selected"), f"the page {name}")


def test_a_timeline_label_that_is_cut_ends_in_an_ellipsis(launch, tmp_path):
    """The two bars differ only in text that does not fit, so only an ellipsis can tell their pictures apart."""
    pictures = []
    for name, url in ("whole.etl", "/limit"), ("cut.etl", "/limit" + "\u2003" * 100 + "0"):
        with EtlWriter(tmp_path / name) as etl:
            Iis(etl).request(10, 1, url, 100)
        app = launch(tmp_path / name, size=(1000, 600))
        row = Tracks(app.open_view("Timeline")).row("Requests")
        app.wait(lambda: len(set(crop(app, tmp_path / "row.png", *row.extents))) > 20, "the label to be drawn")
        pictures.append(crop(app, tmp_path / "row.png", *row.extents))
        width = row.extents[2]
        app.quit()
    columns = {i % width for i, (whole, cut) in enumerate(zip(*pictures)) if whole != cut}
    assert columns and min(columns) > width * 0.8 and max(columns) - min(columns) < 16


def test_caller_callee_of_a_frame_that_grouping_has_removed(launch):
    app = open_sample(launch)
    view = app.open_view("CPU Stacks")
    view.find("table row").double_click(40)
    view.find("text", "GroupPats").fill("*->all")
    app.key("Return")
    view.wait_gone("table row")
    app.key("alt+n")
    view.find("table row", re.compile("^all"))
