"""The window's frame: the tree, the ways of opening a trace, tabs, and what is remembered."""

import os
import re
import subprocess
import sys
import zipfile

import pytest

from etl_writer import write_shop_trace
from programs import SOURCE

CONTROLS = ("push button", "toggle button", "text", "entry", "list")


@pytest.fixture
def traces(tmp_path):
    folder = tmp_path / "traces"
    (folder / "older").mkdir(parents=True)
    for name, orders in (("web10.etl", 3), ("web2.etl", 5), ("older/first.etl", 1)):
        write_shop_trace(folder / name, orders)
    (folder / "notes.txt").write_text("not a trace")
    return folder


def show_info(app):
    """Trace Info of the trace that has just opened, reached through the finding about its health."""
    app.view("Overview").find("label", re.compile("^This trace")).click()
    return app.view("Trace Info")


def count_of(cli, *paths):
    return re.compile(f"^{cli.info(*paths)['events']:,} events of ")


def row(app, name):
    return app.find(name="Traces").find("list item", name)


def wait_for_files(app, *names):
    """The tree's rows, less the views of open traces."""
    def files():
        return [item.name for item in app.find(name="Traces").find_all("list item")
                if item.find_all("image", re.compile("Expand|Collapse"))]
    app.wait(lambda: files() == list(names), f"the rows {names}")


def test_folder_box_filter_and_refresh(launch, traces):
    app = launch()
    app.find("label", "Open a Trace")
    app.find("label", "No traces in this folder")
    app.key("ctrl+l")
    app.type(str(traces))
    app.key("Return")
    wait_for_files(app, "older", "web2.etl", "web10.etl")

    app.find(name="File Filter").fill("WEB*0")
    wait_for_files(app, "web10.etl")
    app.key("Escape")
    row(app, "older").find("image", "Expand").click()
    wait_for_files(app, "older", "first.etl", "web2.etl", "web10.etl")

    write_shop_trace(traces / "older/second.etl", 1)
    (traces / "web2.etl").unlink()
    app.key("F5")
    wait_for_files(app, "older", "first.etl", "second.etl", "web10.etl")
    row(app, "older").double_click()
    wait_for_files(app, "first.etl", "second.etl")
    app.find("push button", "Parent Folder").click()
    wait_for_files(app, "older", "web10.etl")


def test_traces_open_in_tabs_and_close(launch, cli, traces):
    app = launch(traces, size=(1024, 600))
    row(app, "web2.etl").double_click()
    show_info(app).find("label", count_of(cli, traces / "web2.etl"))
    app.view("Trace Info").find("label", "SHOP-01")
    app.open_view("Processes").find(name=re.compile(r"billing\t.*1300|1300\t.*billing"))
    assert app.window.extents[2] <= 1024 and app.window.extents[3] <= 600

    row(app, "web10.etl").click()
    app.key("Return")
    app.find("frame", "web10.etl")
    app.find(name="Tabs").find("label", "Processes – web2.etl")
    app.key("ctrl+shift+w")
    app.view("Processes")

    # An open trace stays in the tree when its folder does not.
    row(app, "older").double_click()
    wait_for_files(app, "web2.etl", "first.etl")
    app.key("ctrl+w", "ctrl+w", "ctrl+w")
    app.find("label", "Open a Trace")
    row(app, "web2.etl").right_click()
    app.menu("Close")
    wait_for_files(app, "first.etl")


def test_selected_files_open_as_one(launch, cli, traces):
    app = launch(traces)
    row(app, "web2.etl").click()
    row(app, "web10.etl").click(hold="ctrl").right_click()
    app.menu("Open as One Trace")
    app.find("frame", "web2.etl and 1 more")
    show_info(app).find("label", count_of(cli, traces / "web2.etl", traces / "web10.etl"))


def test_files_on_the_command_line_open_as_one(launch, cli, traces):
    app = launch("web2.etl", "older/first.etl", cwd=traces)
    show_info(app).find("label", count_of(cli, traces / "web2.etl", traces / "older/first.etl"))


def test_dropped_files_open_as_one(launch, desktop, cli, traces):
    app = launch()
    app.checks_leaks = False
    # Of a drag that the next try, or the source's end, cuts short.
    app.expected_warnings.add("Failed to receive drop data")
    files = traces / "web2.etl", traces / "web10.etl"
    source = desktop.start(sys.executable, SOURCE / "tests/support/drag_source.py", *files, stdout=subprocess.PIPE,
                           env={**app.env, "GTK_A11Y": "none"}, text=True)
    try:
        app.xdotool("windowmove", "--sync", source.stdout.readline().strip(), 1400, 300)

        def drop():
            app.drag_between((1450, 350), app.window.point(0.6, 0.2))
            return app.window.name == "web2.etl and 1 more"
        app.wait(drop, "the drop")
    finally:
        source.terminate()
    show_info(app).find("label", count_of(cli, *files))


def test_members_of_a_container_open_alone_or_together(launch, cli, traces):
    with zipfile.ZipFile(traces / "older/both.zip", "w") as archive:
        archive.write(traces / "web2.etl", "a/one.etl")
        archive.write(traces / "web10.etl", "two.etl")
    app = launch(traces / "older")
    row(app, "both.zip").find("image", "Expand").click()
    wait_for_files(app, "both.zip", "a/one.etl", "two.etl", "first.etl")
    row(app, "two.etl").double_click()
    show_info(app).find("label", count_of(cli, traces / "web10.etl"))
    row(app, "both.zip").double_click()
    show_info(app).find("label", count_of(cli, traces / "older/both.zip"))


def test_standard_input_opens(launch, cli, traces):
    with (traces / "web2.etl").open("rb") as file:
        app = launch("-", stdin=file)
    show_info(app).find("label", count_of(cli, traces / "web2.etl"))


def test_escape_cancels_an_opening(launch, traces):
    reader, writer = os.pipe()
    with open(reader, "rb") as source, open(writer, "wb", buffering=0) as pipe:
        pipe.write((traces / "web2.etl").read_bytes()[:8192])
        app = launch("-", stdin=source)
        app.find("label", "Opening Standard Input…")
        app.key("Escape")
        app.find("label", "Opening was cancelled")
    wait_for_files(app)


@pytest.mark.parametrize("content", [None, b"", b"just some words\n"], ids=["missing", "empty", "foreign"])
def test_a_bad_file_gets_the_sentence_of_the_command_line(launch, cli, tmp_path, content):
    path = tmp_path / "<b>bad & worse.etl"
    if content is not None:
        path.write_bytes(content)
    app = launch(path)
    sentence = app.dialog("Cannot Open the Trace").find("label", re.compile(re.escape(path.name))).name
    assert sentence in cli.run("info", path, status=1).stderr
    app.key("Return")
    app.wait(lambda: len(app.children) == 1, "the message to close")


def test_the_chooser_opens_and_the_next_run_remembers(launch, traces):
    path = (traces / "web2.etl").rename(traces / "<i>R&D_1.etl")
    app = launch()
    app.key("ctrl+o")
    app.choose_file(path)
    app.view("Overview")
    tree = app.find("panel", "Sidebar")
    before = tree.extents[2]
    app.window.drag((before, 0.8), (before + 60, 0.8))
    app.wait(lambda: tree.extents[2] > before + 50, "the sidebar to widen")
    size = app.window.extents
    app.xdotool("windowsize", app.locate(app.window)[0], 1100, 700)
    size = app.wait(lambda: app.window.extents != size and app.window.extents, "the window to shrink")
    width = tree.extents[2]
    app.quit()

    app = launch()
    wait_for_files(app, "older", path.name, "web10.etl")
    assert (app.window.extents, app.find("panel", "Sidebar").extents[2]) == (size, width)
    app.find(name="Recently Opened").find("label", path.name).click()
    app.find("frame", path.name)


def unnamed(root):
    """GTK calls a control without a name by its class."""
    controls = root.app.wait(lambda: [(node.role, node.name) for node in root.walk() if node.role in CONTROLS])
    return [(role, name) for role, name in controls if re.match("(Gtk|Adw|Tl)[A-Z]|$", name)]


def test_shortcuts_and_about_windows_in_the_dark_style(launch):
    app = launch(dark=True)
    app.key("ctrl+question")
    app.dialog("Open traces").find("label", "Copy the summary")
    assert not unnamed(app.dialog("Open traces"))
    app.key("Escape")
    app.wait(lambda: len(app.children) == 1, "the shortcuts to close")
    app.find("push button", "Main Menu").click()
    app.menu("About Tracelark")
    about = app.dialog("Tracelark")
    assert not unnamed(about) and not about.find_all("label", "Troubleshooting")
    about.find("list item", "Legal").click()
    about.find("push button", "Back")
    assert not unnamed(about)


def test_every_button_and_box_has_a_name(launch, traces):
    app = launch(traces / "web2.etl")
    app.view("Overview")
    assert not unnamed(app)


def test_the_keyboard_alone_reaches_a_view_and_leaves_it(launch, traces):
    app = launch(traces)
    row(app, "web2.etl")
    app.key("ctrl+shift+l")
    app.type("web2")
    wait_for_files(app, "web2.etl")
    app.key("Return", "Return")
    app.view("Overview")
    app.key("F6", "Home", "Down", "Down", "Down", "Return")
    app.view("Processes").find(name=re.compile("^billing\t"))
    app.key("F6", "Home", "Left")
    app.find(name="Traces").wait_gone("list item", "Processes")
    app.key("Right", "shift+F10")
    row(app, "Processes")
    app.menu("Copy Path")
    app.wait(lambda: app.clipboard() == str(traces / "web2.etl"), "the path")
