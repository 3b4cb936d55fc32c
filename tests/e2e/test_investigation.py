"""An investigation outlasts the program, and is handed over in a saved file."""

import re
import shutil

from carried_state import set_investigation
from events_view import EventsView, Grid
from shop_scene import write_shop
from stack_scenes import SORT, write_till_trace
from timeline_view import Tracks

STATEMENT = "SELECT count(*) AS how_many FROM events"


def add_note(app, text):
    app.key("ctrl+m")
    editor = app.dialog("Add Note").find("text", "Your Note")
    editor.set_text(text)
    app.key("Return")
    app.wait(lambda: len(app.children) == 1, "the dialog to close")


def list_notes(app):
    app.action("win.notes")
    app.find("push button", "Edit Note")
    return app.names("push button", re.compile(" · "))


def close_notes(app):
    app.key("Escape")
    app.wait_gone("push button", "Edit Note")


def follow_note(app, text):
    list_notes(app)
    app.find("push button", re.compile(f"^{text} · ")).activate()


def wait_tabs(app, titles):
    app.wait(lambda: app.find(name="Tabs").names("label") == titles, f"the tabs {titles}")


def wait_saved(app, text):
    folder = app.home / ".local/state/tracelark/investigations"
    app.wait(lambda: any(text in path.read_text() for path in folder.glob("?" * 64)), f"{text!r} to be saved")


def choose_request(app, search, url):
    view = app.open_view("Requests")
    view.find(name="Filter Requests").fill(search)
    view.find("label", "2 of 45 requests")
    rows = Grid(view.find("table", "Matching Requests"))
    rows.wait_column("URL", ["/pay", "/gone"])
    rows.click(rows.column("URL").index(url), "URL")
    view.find("label", f"GET {url}")


def choose_payment_event(app):
    events = EventsView(app)
    events.box("Where").fill("RequestURL contains pay || RequestURL contains gone || RequestURL contains search")
    events.filter_types("GENERAL_REQUEST_START")
    app.key("Tab", "ctrl+a", "F5")
    events.wait_count(3)
    events.table.click(1, "Time MSec")
    events.table.wait_selected("/pay")
    return events


def test_all_is_found_again_after_a_kill_a_move_and_without_the_cache(launch, tmp_path):
    folder = tmp_path / "traces"
    folder.mkdir()
    app = launch(write_shop(folder / "shop.etl"), write_till_trace(folder / "till.nettrace"), size=(1400, 900))
    choose_request(app, "pay|gone", "/gone")
    add_note(app, "A dead link")

    stacks = app.open_view("Thread Time Stacks")
    stacks.find("table", "By Name").find("table row", re.compile(f"^{re.escape(SORT)}\t")).click(200)
    Grid(stacks.find("table", "By Name")).wait_selected(re.escape(SORT))
    add_note(app, "Sorts too often")

    events = choose_payment_event(app)
    app.key("ctrl+b")
    add_note(app, "The card is declined")
    events.enter("Start", "1000")
    events.enter("End", "9000")
    Tracks(app.open_view("Timeline"))
    add_note(app, "The bad minutes")
    app.action("win.notes")
    app.find("push button", "Rename Mark").activate()
    app.dialog("Rename Mark").find("text", "Name").set_text("Payment")
    app.key("Return")
    app.wait(lambda: len(app.children) == 1, "the dialog to close")
    notes = list_notes(app)
    assert [note.split(" · ")[0] for note in notes] == ["Sorts too often", "The bad minutes", "The card is declined",
                                                        "Payment", "A dead link"]
    assert notes[1] == "The bad minutes · Timeline · 1,000.000 to 9,000.000 ms"
    close_notes(app)
    app.open_view("SQL").find(name="SQL Statement").set_text(STATEMENT)
    wait_saved(app, STATEMENT)
    app.process.kill()
    app.process.wait()
    app.has_quit = True

    assert sorted(path.name for path in folder.iterdir()) == ["shop.etl", "till.nettrace"]
    folder = folder.rename(tmp_path / "moved")
    shutil.rmtree(app.env["XDG_CACHE_HOME"])
    app = launch((folder / "shop.etl").rename(folder / "renamed.etl"), folder / "till.nettrace")
    tabs = ["Overview", "Requests", "Thread Time Stacks", "Events", "Timeline", "SQL"]
    wait_tabs(app, tabs)
    sql = app.view("SQL")
    assert sql.find(name="SQL Statement").text == STATEMENT
    assert list_notes(app) == notes
    close_notes(app)
    events = EventsView(app)
    events.wait_count(3)
    events.wait_text("End", "9000")
    events.table.wait_selected("/pay")
    app.open_view("Requests").find("label", "GET /gone")
    assert not app.open_view("SQL").find_all("table row")

    # The stacks now follow the time selection. Their note brings back the whole trace, and its frame.
    follow_note(app, "Sorts too often")
    Grid(app.view("Thread Time Stacks").find("table", "By Name")).wait_selected(re.escape(SORT))

    app.action("win.close-trace")
    app.find("label", "Continue the Last Investigation").click()
    Grid(app.view("Thread Time Stacks").find("table", "By Name")).wait_selected(re.escape(SORT))
    assert list_notes(app) == notes


def test_a_saved_selection_opens_on_the_finding_under_an_empty_home(launch, desktop, cli, tmp_path):
    app = launch(write_shop(tmp_path / "shop.etl"), size=(1400, 900))
    choose_request(app, "pay|gone", "/gone")
    add_note(app, "A dead link, with password=hunter2")
    events = choose_payment_event(app)
    add_note(app, "The card is declined")

    # Positions and request numbers are others in the slice.
    events.box("Where").fill("")
    events.filter_types("")
    app.key("Tab", "ctrl+a")
    events.enter("Start", "7950")
    count = len(cli.rows("events", tmp_path / "shop.etl", "--start=7950"))
    events.wait_count(count)
    events.table.wait_selected("/pay")
    app.key("ctrl+shift+s")
    app.choose_file(tmp_path / "finding.tlark")
    app.find("label", re.compile("finding.tlark. Masked 1 credential"))
    app.quit()

    with desktop.launch(tmp_path / "colleague", tmp_path / "finding.tlark", size=(1400, 900)) as app:
        wait_tabs(app, ["Overview", "Requests", "Events"])
        events = app.view("Events")
        events.find("label", re.compile(f"^{count} of {count} events"))
        Grid(events.find("table", "Matching Events")).wait_selected("/pay")
        follow_note(app, re.escape("A dead link, with password=***"))
        app.view("Requests").find("label", "GET /gone")
        follow_note(app, "The card is declined")
        events = app.view("Events")
        events.find("label", re.compile(f"^2 of {count} events"))
        Grid(events.find("table", "Matching Events")).wait_selected("/pay")
        app.open_view("Trace Info").find("label", "start: 7950 ms")


def test_restored_state_is_not_trusted(launch, cli, tmp_path):
    cli.run("save", write_shop(tmp_path / "shop.etl"), "-o", tmp_path / "odd.tlark")
    shutil.copy(tmp_path / "odd.tlark", tmp_path / "damaged.tlark")
    wild = ("'range': <(int64 -9223372036854775807, int64 9223372036854775807)>, 'thread': <uint32 4000000000>, "
            "'process': <uint32 4000000000>, 'event': <(int64 0, uint64 4000000000)>, 'page': <'nothing'>, "
            "'has-rows': <true>, 'place': <(uint32 4000000000, true, false)>, 'sort': <(uint32 4000000000, true)>, "
            "'in-view': <(int64 -9223372036854775807, int64 9223372036854775807)>, "
            "'request': <(int64 9223372036854775807, int64 0, int64 0)>, "
            "'group': <(just 'x', true, just 'x', true, uint32 4000000000, uint32 4000000000)>")
    views = ["events", "timeline", "requests", "gc", "processes", "cpu-stacks", "nothing"]
    tabs = ", ".join(f"{{'view': <'{view}'>, {wild}}}" for view in views)
    set_investigation(tmp_path / "odd.tlark",
                      f"{{'tabs': <[{tabs}, {{'view': <'sql'>, 'statement': <'{STATEMENT}'>}}]>, 'selection': <7>, "
                      "'plots': <[('No/Type', 'field')]>, 'notes': <[{'note': <5>}]>}")
    set_investigation(tmp_path / "damaged.tlark", "{'notes': <[{'note': <'\\ud800'>}]>}")

    app = launch(tmp_path / "odd.tlark")
    wait_tabs(app, ["Events", "Timeline", "Requests", "GC", "Processes", "SQL"])
    app.open_view("Events").find("label", re.compile(r"^([\d,]+) of \1 events"))
    Tracks(app.open_view("Timeline"))
    app.open_view("Requests").find("label", "0 of 45 requests")
    app.open_view("GC").find("table row")
    sql = app.open_view("SQL")
    assert sql.find(name="SQL Statement").text == STATEMENT
    sql.find("label", "Edit the statement and press Run.")
    app.quit()

    app = launch(tmp_path / "damaged.tlark")
    app.find("label", "The saved notes and views are damaged, and were ignored.")
    wait_tabs(app, ["Overview"])


def test_a_trace_that_is_open_twice_loses_no_note(launch, tmp_path):
    shutil.copy(write_shop(tmp_path / "shop.etl"), tmp_path / "copy.etl")
    app = launch(tmp_path / "shop.etl")
    app.view("Overview")
    app.find(name="Traces").find("label", "copy.etl").double_click()
    app.wait(lambda: app.window.name == "copy.etl", "the copy to be in front")
    add_note(app, "In the copy")
    app.action("win.close-trace")
    app.wait(lambda: app.window.name == "shop.etl", "the original to be in front")
    add_note(app, "In the original")
    add_note(app, "A mistake")
    list_notes(app)
    app.find_all("push button", "Edit Note")[-1].activate()
    app.dialog("Edit Note").find("push button", "Delete").activate()
    app.wait(lambda: len(app.children) == 1, "the dialog to close")
    app.quit()

    app = launch()
    app.find("label", "Continue the Last Investigation").click()
    app.view("Overview")
    assert sorted(list_notes(app)) == ["In the copy · Overview", "In the original · Overview"]
