"""The sample trace, the manual and Preferences."""

import re

from etl_writer import write_shop_trace
from events_view import EventsView
from manual import USER_PAGES
from programs import SOURCE


def close(app):
    app.key("Escape")
    app.wait(lambda: len(app.children) == 1, "the window to close")


def test_the_sample_opens_on_its_slow_request_and_is_not_among_the_recent(launch):
    app = launch(size=(1024, 600))
    app.find("push button", "Open Sample Trace").click()
    app.view("Requests").find("label", re.compile(r"ms in Lookup, which usually takes"))
    assert not app.find_all(name="Health Warning")
    assert app.find(name="Traces").names("list item")[1:] == [
        "Overview", "Trace Info", "Processes", "Threads", "Events", "Timeline", "CPU Stacks", "Thread Time Stacks",
        "Async Stacks", "Any Stacks", "Requests", "GC", "Request Steps", "Calls", "Allocations", "Exceptions",
        "Spans", "Counters", "Locks", "JIT", "Modules", "SQL"]
    app.key("ctrl+shift+w")
    app.find("label", "Open a Trace")
    assert not app.find_all(name="Recently Opened")


def test_f1_opens_the_page_about_the_view_and_only_pages_for_users_are_there(launch):
    app = launch(SOURCE / "data/sample/sample.tlark")
    app.open_view("SQL")
    app.key("F1")
    manual = app.dialog("Manual")
    page, pages = manual.find(name="Page"), manual.find("list", "Pages")
    page.find("label", "SQL")
    titles = {path.read_text().split("\n")[0].lstrip("# ") for path in USER_PAGES}
    assert titles == set(pages.names("list item"))

    app.key("ctrl+f")
    app.type("sidebar divider")
    app.wait(lambda: pages.names("list item") == ["The window"], "one page")
    pages.find("list item").click()
    title = page.find(name="The window")
    app.wait(lambda: title.has_state("focused"), "the page to take the focus")
    app.key("Tab", "Return")
    page.find("label", "Filters and queries")
    app.key("alt+Left")
    page.find("label", "Traces and tabs")
    close(app)

    for view, title in ("Locks", "What the tables mean"), ("Lock Stacks", "Stacks"):
        app.open_view(view)
        app.key("F1")
        app.dialog("Manual").find(name="Page").find(name=title)
        close(app)


def test_preferences_take_effect_and_are_remembered(launch, tmp_path):
    trace = tmp_path / "shop.etl"
    write_shop_trace(trace, 3)
    app = launch(trace, env={"TZ": "Etc/GMT-9"})
    events = EventsView(app)
    events.filter_types("Order")
    app.key("Return")
    events.table.heading("Time MSec")
    assert "TimeStamp" not in events.table.titles()
    app.command("timestamp column", "Time Stamps: Show TimeStamp Column")
    before = app.wait(lambda: "TimeStamp" in events.table.titles() and events.table.column("TimeStamp"), "rows")[0]

    app.key("ctrl+comma")
    preferences = app.dialog("Preferences")
    preferences.find("label", re.compile(r"^1 trace takes [\d.]+\skB of at most"))
    preferences.find("push button", "Clear Cache").activate()
    preferences.find("label", "Empty")
    assert trace.exists() and not list(tmp_path.glob("private/xdg_cache_home/tracelark/*.tlark"))
    preferences.find("text", "Symbol Path").fill(str(tmp_path / "nowhere"))
    app.key("Return")
    preferences.find("label", re.compile("nowhere"))
    preferences.find("combo box", "Time Zone").click()
    app.xdotool("key", "End", "Return")
    after = app.wait(lambda: [each for each in events.table.column("TimeStamp")[:1] if each != before], "the zone")[0]
    app.quit()
    app.forget_investigations()

    app = launch(trace, env={"TZ": "Etc/GMT-9"})
    events = EventsView(app)
    events.filter_types("Order")
    app.key("Return")
    app.wait(lambda: "TimeStamp" in events.table.titles(), "rows")
    events.table.wait_column("TimeStamp", [after])
    app.key("ctrl+comma")
    assert app.dialog("Preferences").find("text", "Symbol Path").text == str(tmp_path / "nowhere")
