"""Work that is cancelled or loses its tab or window, and a trace whose file is taken from under the window."""

import os
import re
from pathlib import Path

import pytest

from etl_writer import write_shop_trace
from events_view import EventsView
from held_reads import Hold

ORDERS = 400


@pytest.fixture
def shop(tmp_path):
    path = tmp_path / "shop.etl"
    write_shop_trace(path, ORDERS)
    return path


@pytest.fixture
def orders(launch, shop, tmp_path):
    """The orders, and a hold that stops any sort when it reads its scratch file back, once it is armed."""
    hold = Hold(tmp_path, 0)
    hold.release()
    view = EventsView(launch(shop, size=(1500, 900), env={**hold.env, "TRACELARK_SORT_MEMORY": "4096"}))
    view.show("Order/Start", ORDERS)
    yield view, hold
    hold.release()


def is_writing_in(app, folder):
    """An unfinished file has no name, but its descriptor tells its folder."""
    descriptors = Path(f"/proc/{app.process.pid}/fd").iterdir()
    return any(os.path.realpath(descriptor).startswith(f"{folder}/") for descriptor in descriptors)


@pytest.fixture
def exporting(orders, tmp_path):
    """A held export, over an older file."""
    view, hold = orders
    target = tmp_path / "out/orders.csv"
    target.parent.mkdir()
    view.table.choose(0, "orderId", "Column", "Sort Descending")
    view.table.wait_column("orderId", [1000 + ORDERS - 1])
    hold.arm()
    view.app.key("ctrl+s")
    view.app.choose_file(target)
    hold.wait()
    target.write_text("older")
    assert is_writing_in(view.app, target.parent) and os.listdir(target.parent) == [target.name]
    return view.app, hold, target


def test_a_cancelled_sort_leaves_the_table_as_it_was(orders):
    view, hold = orders
    hold.arm()
    view.table.heading("orderId").click()
    hold.wait()
    assert view.table.heading("orderId").find_all("image")
    view.app.action("win.cancel")
    hold.release()
    view.node.find("alert", re.compile("^The update was cancelled"))
    assert not view.table.heading("orderId").find_all("image")


@pytest.mark.parametrize("action", ["win.close-tab", "win.close-trace"])
def test_closing_ends_an_export_and_harms_no_file(exporting, action):
    app, hold, target = exporting
    app.action(action)
    app.wait_gone(name="Events View")
    hold.release()
    app.wait(lambda: not is_writing_in(app, target.parent), "the unfinished file to go")
    assert os.listdir(target.parent) == [target.name] and target.read_text() == "older"


def test_closing_the_window_ends_an_export_and_harms_no_file(exporting):
    app, hold, target = exporting
    app.key("ctrl+q")
    app.wait(lambda: not app.xdotool("search", "--onlyvisible", "--pid", app.process.pid, check=False), "it to close")
    hold.release()
    app.process.wait(90)
    assert os.listdir(target.parent) == [target.name] and target.read_text() == "older"


@pytest.mark.parametrize("kind, change", [("etl", "vanishes"), ("etl", "is overwritten"), ("tlark", "vanishes")])
def test_an_open_trace_outlasts_its_file(launch, cli, shop, kind, change):
    path = shop.with_suffix(f".{kind}")
    if path != shop:
        cli.run("save", shop, "-o", path)
    app = launch(path, size=(1200, 700))
    app.view("Overview")
    path.unlink() if change == "vanishes" else write_shop_trace(path, 3)
    view = EventsView(app)
    view.show("Order/Start", ORDERS)
    view.enter("Where", f"orderId == {1000 + ORDERS - 1}")
    view.table.wait_column("orderId", [1000 + ORDERS - 1])


@pytest.mark.parametrize("change", ["is emptied", "is overwritten"])
def test_an_open_archive_that_changes_is_called_damaged(launch, cli, shop, tmp_path, change):
    path, other = tmp_path / "shop.tlark", tmp_path / "other.tlark"
    cli.run("save", shop, "-o", path)
    cli.run("save", shop, "--type=Payment", "-o", other)
    app = launch(path, size=(1200, 700))
    app.view("Overview")
    path.write_bytes(b"" if change == "is emptied" else other.read_bytes())
    view = EventsView(app)
    view.show("Order/Start", ORDERS)
    view.wait_status("parts of the archive cannot be read")
    view.table.wait_column("Event Name", ["(cannot be read)"])
