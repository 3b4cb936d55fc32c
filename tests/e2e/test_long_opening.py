"""What the window does while a file is still being read."""

import re
import struct

import pytest

from etl_writer import BUFFER_HEADER, write_shop_trace
from events_view import EventsView
from held_reads import Hold

ORDERS = 3000
BEGINNING = re.compile("only the beginning")
MIB = 1 << 20


def write_large_trace(path):
    """Only a trace of 128 MiB or more has a preview. This one has buffers of 1 MiB that are mostly holes."""
    write_shop_trace(path, ORDERS, buffer_size=8192)
    small = bytearray(path.read_bytes())
    struct.pack_into("<I", small, BUFFER_HEADER + 32, MIB)  # BufferSize, in the file's header
    with path.open("wb") as file:
        for number, at in enumerate(range(0, len(small), 8192)):
            file.seek(number * MIB)
            file.write(struct.pack("<I", MIB) + small[at + 4:at + 8192])
        file.truncate(len(small) // 8192 * MIB)


@pytest.fixture
def half_read(launch, tmp_path):
    path = tmp_path / "large.etl"
    write_large_trace(path)
    hold = Hold(tmp_path, MIB * 100 + 4000)
    app = launch(path, env=hold.env)
    hold.wait()
    yield app, hold, path
    hold.release()


def test_first_rows_show_before_the_end_is_read(half_read):
    app, hold, _ = half_read
    events = EventsView(app)
    events.node.find("label", BEGINNING)
    events.filter_types("Order/Start")
    app.key("Tab", "ctrl+a", "F5")
    events.table.wait_column("orderId", [1000, 1001, 1002])
    assert 0 < int(events.wait_status("^[0-9]+ of [0-9,]+ events").split()[0]) < ORDERS / 8

    hold.release()
    events.wait_count(ORDERS)
    events.node.wait_gone("label", BEGINNING)
    events.table.wait_column("orderId", [1000, 1001, 1002])


def test_sql_says_when_its_rows_are_only_of_the_beginning(half_read):
    app, hold, _ = half_read
    view = app.open_view("SQL")
    view.find("push button", "Run").click()
    view.find("label", re.compile(r"^\d+ rows$"))
    hold.release()
    view.find("label", re.compile("^The trace has changed since"))


def test_cancelling_takes_the_beginning_away(half_read):
    app, hold, _ = half_read
    app.view("Overview").find("label", BEGINNING)
    app.key("Escape", "ctrl+question")
    app.dialog("Open traces")
    hold.release()
    app.find("label", "Opening was cancelled")
    app.wait_gone("label", BEGINNING)
    assert not list(app.home.parent.glob("xdg_cache_home/tracelark/*.tlark"))


def test_a_trace_that_vanishes_is_still_read_to_its_end(half_read):
    app, hold, path = half_read
    path.unlink()
    hold.release()
    app.wait_gone("label", BEGINNING)
    EventsView(app).show("Order/Start", ORDERS)


def test_the_window_closes_in_mid_task_and_leaves_nothing(half_read):
    app, hold, _ = half_read
    app.view("Overview")
    app.key("ctrl+q")
    hold.release()
    app.quit()
    assert not list(app.home.parent.glob("xdg_cache_home/tracelark/.*"))
