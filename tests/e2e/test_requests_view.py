"""The Requests and GC views, and Export Report."""

import csv
import re

import pytest

from etl_writer import EtlWriter
from events_view import EventsView, Grid
from request_scenes import CLR, Iis
from shop_scene import HOSTILE_SQL, HOSTILE_URL, N_REQUESTS, write_shop


@pytest.fixture
def shop(tmp_path):
    return write_shop(tmp_path / "shop.etl")


class RequestsView:
    def __init__(self, app, total=N_REQUESTS):
        self.app, self.node, self.total = app, app.open_view("Requests"), total
        self.status = self.node.find("label", f"{total} of {total} requests")
        self.list = Grid(self.node.find("table", "Matching Requests"))
        self.waterfall = Grid(self.node.find("table", "Waterfall"))
        self.title = self.node.find("label", re.compile("^GET "))
        self.list.click(0, "URL")

    def wait_count(self, count):
        self.app.wait(lambda: self.status.name == f"{count} of {self.total} requests", f"{count} requests")

    def wait_chosen(self, url):
        self.app.wait(lambda: self.title.name == f"GET {url}", url)


def test_the_slowest_request_is_explained_at_once(launch, cli, shop):
    app = launch(shop)
    view = RequestsView(app)
    rows = cli.rows("requests", shop, "--sort=-duration_ms")
    for figure in "Requests: 45", "Failed: 2", "Incomplete: 1", "Slowest: 5,000 ms":
        view.node.find(name=figure)
    view.list.wait_column("Duration", ["5,000 ms", "800 ms", "≥ 100 ms", "50 ms"])
    view.list.wait_column("Verdict", [row["verdict"] for row in rows[:2]])
    view.wait_chosen(HOSTILE_URL)
    view.node.find("label", rows[0]["verdict"])
    view.waterfall.wait_column("Step", ["Request", "Handler", "SQL", "Thread 101"])
    view.waterfall.wait_column("0 to 5,000 ms", ["", "EXECUTE_REQUEST_HANDLER", HOSTILE_SQL])
    assert view.node.find(name="Split of Its Time").names("label")[:2] == ["SQL", "4,900 ms"]
    app.key("ctrl+alt+c")
    app.wait(lambda: rows[0]["verdict"] in app.clipboard())

    # Of many steps the longest show, and the rest on asking.
    app.key("Down", "Return")
    view.waterfall.node.find("table row", re.compile("^20 briefer steps")).double_click()
    view.waterfall.wait_column("Step", ["Request"] + [f"Brief{i}" for i in range(20)] + ["Session"])
    app.key("F2")
    view.list.heading("Start MSec").click()
    view.list.wait_column("URL", ["/cart", "/home?page=1"])


def test_filters_groups_and_the_scatter(launch, shop, tmp_path):
    app = launch(shop, write_shop(tmp_path / "other.etl", "web2"))
    view = RequestsView(app, 2 * N_REQUESTS)
    search = view.node.find(name="Filter Requests")
    search.fill("[nothing > 1]")
    app.wait(lambda: "there is no column “nothing”" in view.status.name)
    search.fill("[duration_ms > 500]")
    view.wait_count(4)
    app.key("alt+BackSpace", "alt+f")
    view.list.wait_column("Status", [500, 500, 404, 404])
    view.node.find("push button", "Remove “Failed only”").click()
    view.wait_count(90)

    app.key("ctrl+4")
    Grid(view.node.find("table", "Requests by Machine")).wait_column("Count", [45, 45])
    app.key("ctrl+2")
    urls = Grid(view.node.find("table", "Requests by URL"))
    urls.wait_column("URL", ["/search", "/search", "/cart", "/cart"])
    urls.click(3, "URL")
    view.wait_chosen("/cart")
    app.key("Return")
    view.wait_count(21)
    view.node.find("push button", "Remove “/cart on web2”").click()
    view.wait_count(90)

    # A flat drag chooses times, and a box durations too: here those that are not quick.
    scatter = view.node.find(name="Duration by Start Time")
    assert scatter.description == "Completed: 84, Incomplete: 2, Status 4xx: 2, Server failure: 2"
    scatter.drag((0.6, 0.5), (0.9, 0.5))
    view.wait_count(6)
    scatter.drag((0.04, 12), (0.5, 0.5))
    view.wait_count(2)
    scatter.click(0.5, 0.6)
    view.wait_count(90)
    app.key(*["shift+Right"] * 6, "Return")
    view.wait_count(80)
    app.open_view("GC").find("label", "0 of 4 collections")


def test_the_scatter_zooms_pans_and_chooses_a_point(launch, shop):
    app = launch(shop)
    view = RequestsView(app)
    scatter = view.node.find(name="Duration by Start Time")
    scatter.click(0.5, 0.6)

    def select_all_in_sight(chip):
        app.key("Home", "shift+End", "Return")
        view.node.find("push button", f"Remove “{chip}”")
    app.key("plus")
    select_all_in_sight("From 2500 to 7500 ms")
    app.key("Page_Down")
    select_all_in_sight("From 5000 to 10000 ms")
    view.wait_count(4)
    scatter.scroll(-2, hold="shift")
    select_all_in_sight("From 4000 to 9000 ms")
    view.wait_count(3)
    view.wait_chosen("/cart")

    # The quickest request, which is the 404, lies on the axis.
    _, _, width, height = scatter.extents
    scatter.click(88 + round((width - 100) * (8100 - 4000) / 5000), height - 25)
    view.wait_chosen("/gone")
    view.list.wait_selected("/gone")


def test_charts_count_from_the_time_zero(launch, shop):
    app = launch(shop)
    events = EventsView(app)
    events.show("GENERAL_REQUEST_START", N_REQUESTS)
    events.enter("Start", "7100")
    events.table.wait_column("Time MSec", ["7100.000"])
    events.table.click(0, "Time MSec")
    app.key("alt+z")
    events.table.wait_column("Time MSec", ["0.000"])
    for title in "Requests", "GC":
        view = app.open_view(title)
        view.find("push button", "Remove “From 0 to 2900 ms”")
    view.find("push button", "Remove “Time zero at 7100 ms”").click()
    view.find("push button", "Remove “From 7100 to 10000 ms”")


def test_the_panes_stay_as_they_were_dragged(launch, shop):
    def open_scatter():
        app = launch(shop)
        return app, RequestsView(app).node.find(name="Duration by Start Time")
    app, scatter = open_scatter()
    height = scatter.extents[3]
    pane = scatter.parent.parent  # with the advice beneath the chart
    pane.drag((0.5, pane.extents[3] + 2), (0.5, pane.extents[3] + 42))
    app.wait(lambda: scatter.extents[3] > height, "the pane to grow")
    scatter.hover()
    dragged = scatter.extents[3]
    app.quit()
    app.forget_investigations()
    app, scatter = open_scatter()
    app.wait(lambda: scatter.extents[3] == dragged, "the same height")


def test_bars_lead_to_events_and_events_back(launch, shop):
    app = launch(shop)
    view = RequestsView(app)
    view.list.click(3, "URL")
    view.waterfall.wait_column("Step", ["Request", "Payments", "CardError"])
    view.waterfall.choose(1, "Step", "Open Events")
    events = Grid(app.view("Events").find("table", "Matching Events"))
    events.wait_column("Time MSec", ["8001.000", "8041.000", "8049.000"])

    # The list is as it was left, though the time selection is now the bar's.
    app.open_view("Requests")
    view.wait_count(N_REQUESTS)
    view.node.find(name="Filter Requests").fill("home")
    view.wait_count(20)
    app.open_view("Events")
    events.click(1, "Time MSec")
    app.key("alt+q")
    app.view("Requests")
    view.list.wait_selected("/pay")
    view.wait_chosen("/pay")
    app.key("alt+l")
    app.view("Timeline")


def test_exports_hold_the_matching_requests(launch, shop, tmp_path):
    app = launch(shop)
    view = RequestsView(app)
    app.key("alt+f")
    view.wait_count(2)
    for keys, name in ("ctrl+e", "failed.html"), ("ctrl+s", "failed.csv"), ("ctrl+shift+e", "all.html"):
        app.key(keys)
        app.choose_file(tmp_path / name)
        app.wait((tmp_path / name).exists, name)
    assert "2 of the trace’s 45 requests" in (tmp_path / "failed.html").read_text()
    assert [row["url"] for row in csv.DictReader((tmp_path / "failed.csv").open())] == ["/pay", "/gone"]
    assert "/search?q=&lt;script&gt;" in (tmp_path / "all.html").read_text()


def test_gc(launch, shop):
    app = launch(shop, dark=True, size=(1024, 600))
    view = app.open_view("GC")
    for figure in "Collections: 2", "Paused: 40 ms", "Longest pause: 30 ms", "Peak heap: Not recorded":
        view.find(name=figure)
    assert view.find(name="Pauses").description == "Generation 0: 1, Generation 2: 1"
    collections = Grid(view.find("table", "Collections"))
    collections.wait_column("Pause", ["30 ms", "10 ms"])
    collections.click(0, "Reason")
    app.key("ctrl+2")
    Grid(view.find("table", "Totals by Generation")).wait_column("Generation", [0, 2])
    app.key("ctrl+1")
    view.find(name="Pauses").drag((0.6, 0.5), (0.88, 0.5))
    view.find("label", "1 of 2 collections")
    collections.choose(0, "Reason", "Open Requests")
    app.view("Requests").find("label", f"1 of {N_REQUESTS} requests")
    assert app.window.extents[2] <= 1024 and app.window.extents[3] <= 600


def test_gc_shows_the_process_chosen_in_processes_or_in_its_own_list(launch, tmp_path):
    """Process 100 collects twice and 200 once. The trace names neither."""
    with EtlWriter(tmp_path / "two.etl") as etl:
        for pid, times in (100, [10, 50]), (200, [90]):
            iis = Iis(etl, threads=(), process=None)
            iis.clr = lambda at, id, payload, pid=pid: etl.event(at, CLR, id, payload, version=1, pid=pid, tid=pid + 1)
            for count, at in enumerate(times, 1):
                iis.collect(at, at + 5, count)
    app = launch(tmp_path / "two.etl")
    processes = app.open_view("Processes")
    processes.find("label", re.compile("processes · Process.ID. is a process whose"))
    table = Grid(processes.find("table", "Processes"))
    app.wait(lambda: {"Process(100)", "Process(200)"} <= set(table.column("Name")), "both processes")
    table.choose(table.column("ID").index("200"), "ID", "Open GC")
    view = app.view("GC")
    collections = Grid(view.find("table", "Collections"))
    collections.wait_column("Start MSec", ["90.000"])
    view.find("combo box", "Process").click()
    view.find("list item")
    app.key("Home", "Return")
    collections.wait_column("Start MSec", ["10.000", "50.000"])
    view.find("label", "2 of 3 collections")


def test_routes_failures_and_contrast(launch, tmp_path):
    with EtlWriter(tmp_path / "orders.etl") as etl:
        web = Iis(etl)
        for number in range(1, 21):
            web.request(number * 1000, number, f"/orders/{number}", 200 if number == 7 else 10,
                        "Auth" if number == 7 else "Handler")
        web.request(30_000, 30, "/gone", 5, status=404)
    app = launch(tmp_path / "orders.etl")
    view = RequestsView(app, 21)
    app.key("ctrl+6")
    failures = Grid(view.node.find("table", "Requests by Failure"))
    failures.wait_column("Meaning", ["nothing was found at this URL"])
    failures.click(0, "Failure")
    app.key("Return")
    view.wait_count(1)
    app.key("alt+BackSpace", "ctrl+5")
    routes = Grid(view.node.find("table", "Requests by Route"))
    routes.wait_column("Route", ["/orders/{id}", "/gone"])
    routes.click(0, "Route")
    app.key("Return")
    view.wait_count(20)
    app.key("ctrl+7")
    Grid(view.node.find("table", "Slow Against Typical")).wait_column("What Differs", ["Auth", "Module"])
