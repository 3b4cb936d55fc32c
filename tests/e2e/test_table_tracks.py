"""A table that declares a track gets one in each process."""

from etl_writer import CLR, EtlWriter, wstr
from timeline_view import Tracks


def test_rows_are_marks_of_the_process_that_had_the_pid_then(launch, tmp_path):
    def throw(at, kind, message, tid):
        etl.event(at, CLR, 80, wstr(kind) + wstr(message) + bytes(16), version=1, pid=100, tid=tid)

    with EtlWriter(tmp_path / "throws.etl") as etl:
        etl.process(0, 100, "first.exe", opcode=1)
        etl.thread(0, 100, 101, opcode=1)
        throw(10, "System.TimeoutException", "Too slow", 101)
        throw(30, "System.FormatException", "Not a number", 101)
        etl.process(50, 100, "first.exe", opcode=2)
        etl.process(60, 100, "second.exe", opcode=1)
        etl.thread(60, 100, 102, opcode=1)
        throw(80, "System.IO.IOException", "Disk full", 102)
        etl.thread(100, 100, 102, opcode=2)
    app = launch(tmp_path / "throws.etl", size=(1400, 900))
    tracks = Tracks(app.open_view("Timeline"))
    assert tracks.names()[1:3] == ["first (100)", "Exceptions"]
    tracks.row("Exceptions").click(0.3)
    tracks.wait_details("System.FormatException", "Not a number")
    app.key("comma")
    tracks.wait_details("System.TimeoutException", "Too slow")

    tracks.click_name("first (100)")
    tracks.click_name("second (100)")
    app.wait(lambda: tracks.names()[1:4] == ["first (100)", "second (100)", "Exceptions"], "the second's track")
    tracks.row("Exceptions").click(0.8)
    tracks.wait_details("System.IO.IOException", "Disk full")
