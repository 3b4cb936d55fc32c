"""Collecting from the window."""

import re

import pytest

from dotnet import command
from events_view import EventsView, Grid


def open_dialog(app, key="alt+c"):
    app.key(key)
    return app.dialog("Collect")


def choose_process(dialog, pid):
    dialog.find(name="Filter Rows").fill(f"^{pid}$")
    table = Grid(dialog.find("table", "Running Processes"))
    dialog.app.wait(lambda: table.titles() and table.column("ID") == [str(pid)], "the process")
    table.click(0, "Process")
    return table


def fill(dialog, **boxes):
    for name, text in boxes.items():
        dialog.find("text", re.compile("^" + name.replace("_", " "))).set_text(str(text))


def press(node, label):
    node.find("push button", label).click()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop.tlark"


def test_start_watch_mark_stop_and_find_the_events(launch, cli, webapp, path):
    app = launch()
    press(app, "Collect…")
    dialog = app.dialog("Collect")
    table = choose_process(dialog, webapp.pid)
    assert (table.column("Process"), table.column("Runtime")) == (["webapp"], [".NET"])
    fill(dialog, Data_File=path)
    press(dialog, "Browse…")
    browser = app.dialog("Provider Browser")
    browser.find("table row", re.compile("^Demo-Shop\t")).click(20)
    press(browser, "Add Provider")
    app.wait(lambda: dialog.find("text", "Additional Providers").text == "Demo-Shop", "the provider")
    press(dialog, "Start Collection")
    dialog.find("push button", "Stop Collection")
    dialog.find(name="Lost Events: 0")
    dialog.find(name=re.compile(r"^Estimated CPU Cost in the Target: [\d.]+%$"))
    press(dialog, "Mark")
    app.key("Escape")

    webapp.load(["/fast"] * 5)
    live = EventsView(app)
    live.filter_types("^Demo-Shop")
    live.type_row("Demo-Shop/Order/Stop")
    live.show("^Demo-Shop", 15)
    webapp.load(["/fast"] * 35, clients=1)
    live.wait_count(120)
    app.wait(lambda: live.table.column("orderId")[-1:] == ["40"], "the rows to follow the tail")

    press(app, re.compile(r"^Collecting \d+:\d\d"))
    press(app.dialog("Collect"), "Stop Collection")
    app.wait_gone("push button", re.compile("^Collecting"))
    app.action("win.close-trace")
    app.wait_gone(name="Events View")
    app.forget_investigations()
    app.find(name="Traces").find("label", path.name).double_click()
    events = EventsView(app)
    events.filter_types("^Demo-Shop")
    app.key("Tab", "ctrl+a")
    press(events.node, "Update")
    events.wait_count(120)
    assert [row["fields"]["orderId"] for row in cli.rows("events", path, "--type=Order/Stop")][5:] == [*range(6, 41)]
    assert cli.run("events", path, "--type=Tracelark/Mark", "--text=Mark 1", "--count").stdout == "1\n"
    assert cli.info(path)["complete"]


def test_requests_and_collections_are_listed_as_they_happen(launch, webapp, path):
    app = launch()
    dialog = open_dialog(app)
    choose_process(dialog, webapp.pid)
    fill(dialog, Data_File=path)
    press(dialog, "Start Collection")
    dialog.find("push button", "Stop Collection")
    app.key("Escape")
    webapp.load(["/fast", "/fast", "/gc"], clients=1)
    requests = app.open_view("Requests")
    requests.find("label", "3 of 3 requests")
    # The list is by duration, so its rows change places until every request has ended.
    ended = re.compile("^[^≥]*\tGET\t/")
    app.wait(lambda: len(requests.find_all("table row", ended)) == 3, "the requests to end")
    requests.find("table row", re.compile("\t/fast\t")).click(40)
    requests.find("label", "GET /fast")
    app.key("alt+v")
    requests.find("label", "2 of 3 requests")
    webapp.load(["/fail", "/fast"], clients=1)
    requests.find("label", "3 of 5 requests")

    status = app.open_view("GC").find("label", re.compile(r"^[1-9]\d* of \d+ collections?$"))
    before = int(status.name.split()[0])
    webapp.get("/gc")
    app.wait(lambda: int(status.name.split()[0]) > before, "more collections")
    app.key("ctrl+shift+x")
    app.wait_gone("push button", re.compile("^Collecting"))


def test_run_says_what_is_wrong_and_asks_before_replacing(launch, cli, path):
    path.write_text("precious")
    app = launch()
    dialog = open_dialog(app, "ctrl+shift+r")
    press(dialog, "Start Collection")
    dialog.find("label", "Type the command to run.")
    fill(dialog, Command=" ".join(command("flood", "emit", 100)), Data_File=path, Time_Limit="soon")
    press(dialog, "Start Collection")
    dialog.find("label", re.compile("^Time Limit takes a number"))
    fill(dialog, Time_Limit="", Additional_Providers="Demo-Flood:1:loud")
    press(dialog, "Start Collection")
    dialog.find("label", re.compile("not “loud”"))
    fill(dialog, Additional_Providers="Demo-Flood")
    app.key("Return")
    question = app.dialog("Replace the File?")
    assert path.read_text() == "precious"
    press(question, "Replace")
    app.view("Events").find("table row", re.compile("^Demo-Flood/Step\t40"))
    app.wait(lambda: cli.info(path)["complete"], "the command's end to finish the file")
    app.wait_gone("push button", re.compile("^Collecting"))


def test_a_profile_fills_the_form_and_its_rule_leads_to_the_moment(launch, webapp, path, tmp_path):
    profile = tmp_path / "vendor.tlprofile"
    profile.write_text("[Profile]\nName=Shop <b>\nDescription=For support.\nCircularMB=50\nAfter=0\n"
                       "[StopOn]\nDeclined=exception~declined\n[Providers]\nShop=Demo-Shop\n")
    app = launch(profile)
    dialog = app.dialog("Collect")
    dialog.find("label", "For support.\nProviders: Demo-Shop")
    assert dialog.find("text", "Circular Size (MB)").text == "50"
    assert dialog.find("text", "Stop Rule").text == "exception~declined"
    assert not list(tmp_path.rglob("*.tlark"))
    choose_process(dialog, webapp.pid)
    fill(dialog, Data_File=path)
    press(dialog, "Start Collection")
    dialog.find("push button", "Stop Collection")
    webapp.get("/fail")
    Grid(app.view("Events").find("table", "Matching Events")).wait_selected("Tracelark/Stop")
    app.quit()
    app.forget_investigations()
    Grid(launch(path).view("Events").find("table", "Matching Events")).wait_selected("Tracelark/Stop")


def test_closing_asks_and_leaves_named_sessions_alone(launch, cli, path, tmp_path):
    app = launch()
    sleeper = app.desktop.start("sleep", "600")
    named = tmp_path / "named.tlark"
    for name, output in (("Web-Trace", named), ("Other", tmp_path / "other.tlark")):
        cli.run("start", name, "-o", output, f"--pid={sleeper.pid}", "--profile=events")
    try:
        press(app, "2 Sessions")
        dialog = app.dialog("Collect")
        press(dialog, "Stop Web-Trace")
        dialog.wait_gone("push button", "Stop Web-Trace")
        assert cli.info(named)["complete"]

        choose_process(dialog, sleeper.pid)
        fill(dialog, Data_File=path)
        press(dialog, "Start Collection")
        dialog.find("push button", "Stop Collection")
        app.key("Escape")
        app.wait(lambda: len(app.children) == 1, "the dialog to hide")
        app.key("ctrl+q")
        press(app.dialog("Stop the Collection?"), "Keep Collecting")
        app.wait(lambda: len(app.children) == 1, "the question to go")
        assert not cli.info(path)["complete"]
        app.key("ctrl+q")
        press(app.dialog("Stop the Collection?"), "Stop and Close")
        app.process.wait(90)
        assert cli.info(path)["complete"]
        assert [(row["name"], row["state"]) for row in cli.rows("query")] == [("Other", "running")]
    finally:
        sleeper.kill()
        cli.run("stop", "Other")


def test_a_button_takes_a_heap_snapshot_after_telling_its_cost(launch, cli, webapp, path):
    app = launch()
    dialog = open_dialog(app)
    choose_process(dialog, webapp.pid)
    fill(dialog, Data_File=path)
    press(dialog, "Start Collection")
    dialog.find(name="Lost Events: 0")
    press(dialog, "Heap Snapshot…")
    question = app.dialog("Take a Heap Snapshot?")
    question.find("label", re.compile(r"pauses the target for about [\d.,]+ ms, and needs about [\d.]+ MB"))
    press(question, "Take Snapshot")
    app.wait(lambda: [row["complete"] for row in cli.rows("heap", path, "--snapshots")] == [True], "the snapshot")
    press(dialog, "Stop Collection")
    app.wait_gone("push button", re.compile("^Collecting"))
