import re

from events_view import Grid
from programs import SHARED
from timeline_view import Tracks

CORPUS = SHARED / "corpus"


def test_sampled_cpu_by_processor_process_and_thread(launch):
    view = launch(CORPUS / "etl/net.4.5.2.x64.etl.zip", size=(1400, 900)).open_view("Timeline")
    tracks = Tracks(view)
    assert tracks.names()[:9] == ["CPU (sampled)", *(f"CPU {i}" for i in range(8))]
    notes = [tracks.row(name).description for name in ("CPU 2", "Test.x64 (3676)", "Thread 3680")]
    assert notes == ["≈ 2,461 ms", "≈ 5,129 ms", "≈ 5,128 ms"]
    view.find("label", re.compile("estimated from CPU samples"))
    tracks.row("CPU 2").click(0.55)
    tracks.wait_details("Thread 3680", "Running (sampled)")


def test_samples_of_sleeping_threads_are_not_cpu(launch):
    app = launch(CORPUS / "nettrace/webapp-net10.nettrace")
    view = app.open_view("Timeline")
    assert not any("CPU" in name for name in Tracks(view).names())
    app.key("F2")
    Grid(view.find("table", "Busiest")).wait_titles(["Process", "Thread Time Samples", "Events"])
