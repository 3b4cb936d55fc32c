"""The view that a declared table gets, on Exceptions, Calls and Threads; and the state that a second tab takes over."""

import csv
import re

import pytest

from etl_writer import EtlWriter
from events_view import Grid
from request_scenes import Iis

N_TIMEOUTS = 500


@pytest.fixture
def server(tmp_path):
    """Two seconds long. A request makes two SQL calls and fails; then another thread throws many times."""
    with EtlWriter(tmp_path / "server.etl", cpus=1) as etl:
        web = Iis(etl)
        web.start(100, 1, "/pay")
        for start, end in (101, 103), (103.5, 104):
            web.sql(start, 1, "select 1")
            web.sql(end, 1)
        web.throw(105, "Declined", "no funds")
        web.end(110, 1, 500)
        for at, message in (300, "disk"), (400, "disk"), (500, "pipe"):
            web.throw(at, "IOException", message, tid=102)
        for i in range(N_TIMEOUTS):
            web.throw(1200 + i, "Timeout", "late", tid=102)
        etl.thread(2000, 100, 103)
    return tmp_path / "server.etl"


def test_groups_open_on_their_rows_which_sort_scroll_and_export(launch, server, tmp_path):
    app = launch(server)
    view = app.open_view("Exceptions")
    grid = Grid(view.find("table", "Groups"))
    grid.wait_column("Type", ["Timeout", "IOException", "Declined"])
    grid.wait_column("Count", [N_TIMEOUTS, 3, 1])
    view.find(name="Exceptions: 504")
    app.key("Return")
    grid.wait_column("Time MSec", ["1,200.000", "1,201.000"])
    app.key("ctrl+End")
    grid.wait_selected("^1,699.000\t")
    grid.heading("Time MSec").click()
    app.wait(lambda: grid.heading("Time MSec").find_all("image"), "the sort")
    grid.heading("Time MSec").click()
    grid.wait_column("Time MSec", ["1,699.000", "1,698.000"])
    app.key("ctrl+s")
    app.choose_file(tmp_path / "timeouts.csv")
    app.find("label", f"Saved {N_TIMEOUTS} rows")
    times = [float(row["time_ms"]) for row in csv.DictReader((tmp_path / "timeouts.csv").open())]
    assert times == list(range(1699, 1199, -1))
    app.key("alt+Left")
    grid.wait_column("Count", [N_TIMEOUTS, 3, 1])


def test_range_search_and_two_keys_narrow_the_groups_and_a_second_tab_keeps_them(launch, server):
    app = launch(server)
    view = app.open_view("Exceptions")
    grid = Grid(view.find("table", "Groups"))
    view.find(name="Chart over Time").drag((0.1, 0.5), (0.5, 0.5))
    view.find(name="Exceptions: 3")
    view.find("push button", "Group By").click()
    app.find(name="Message").activate()
    grid.wait_column("Message", ["disk", "pipe"])
    grid.wait_column("Count", [2, 1])
    search = view.find(name="Filter Rows").fill("[nothing > 1]")
    view.find("label", re.compile("^Query.*nothing"))
    search.fill("pipe(")
    view.find("label", "No Row Matches")
    search.fill("pipe|funds")
    view.find(name="Exceptions: 1")
    app.key("ctrl+n")
    app.wait(lambda: app.view("Exceptions").path != view.path, "the second tab")
    other = app.view("Exceptions")
    other.find(name="Exceptions: 1")
    Grid(other.find("table", "Groups")).wait_column("Message", ["pipe"])
    app.key("alt+BackSpace")
    other.find(name="Exceptions: 504")


def test_groups_and_rows_lead_to_other_views(launch, server):
    app = launch(server)
    view = app.open_view("Exceptions")
    grid = Grid(view.find("table", "Groups"))
    view.find(name="Filter Rows").fill("disk|late")
    grid.wait_column("Count", [N_TIMEOUTS, 2])
    grid.choose(1, "Type", "Open Events")
    Grid(app.view("Events").find("table", "Matching Events")).wait_column("Time MSec", ["300.000", "400.000"])
    app.view("Events").find("label", re.compile("^2 of "))

    app.open_view("Exceptions")
    app.key("alt+BackSpace", "ctrl+2")
    grid.wait_column("Message", ["no funds", "disk"])
    grid.choose(0, "Type", "Open Requests")
    requests = Grid(app.view("Requests").find("table", "Matching Requests"))
    requests.choose(0, "URL", "Open Calls")
    calls = Grid(app.view("Calls").find("table", "Groups"))
    calls.wait_column("Sum", ["2.5 ms"])
    calls.wait_column("Count", [2])

    threads = Grid(app.open_view("Threads").find("table", "Threads"))
    app.wait(lambda: "102" in threads.column("Thread ID"), "the threads")
    threads.choose(threads.column("Thread ID").index("102"), "Thread ID", "Open Exceptions")
    app.view("Exceptions").find("push button", "Remove “tid == 102”")
    app.key("alt+BackSpace")
    view.find(name="Exceptions: 504")
