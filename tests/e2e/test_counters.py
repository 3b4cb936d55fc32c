"""PerfMon's counters and the event log's recycles on the timeline."""

import re
import zipfile

from etl_writer import EtlWriter
from evtx_writer import write_server_log
from perfmon_writer import write_server_csv
from request_scenes import Iis
from timeline_view import Tracks

CPU = "Processor\\% Processor Time (_Total)"
THREADS = "Process\\Thread Count (app17)"


def test_the_main_counters_lie_under_the_requests_and_others_can_be_picked(launch, tmp_path):
    with EtlWriter(tmp_path / "web.etl", cpus=1) as etl:
        web = Iis(etl, machine="WEB1")
        web.start(1000, 1, "/cart")
        web.end(9000, 1, 200)
    with zipfile.ZipFile(tmp_path / "server.zip", "w") as archive:
        for path in (tmp_path / "web.etl", write_server_csv(tmp_path / "cpu.csv", processes=20),
                     write_server_log(tmp_path / "System.evtx")):
            archive.write(path, path.name)
    app = launch(tmp_path / "server.zip")
    tracks = Tracks(app.open_view("Timeline"))
    app.wait(lambda: tracks.names()[:5] == ["Marks", "Requests", "Machine Counters", CPU, "Process"], "the tracks")

    tracks.view.find("push button", "Counters").click()
    app.find("check box", CPU)
    app.type("thread 17")
    app.wait(lambda: app.names("check box") == [THREADS], "the one counter that matches")
    app.key("Tab", "space", "Escape")
    tracks.row(THREADS + ", pinned")

    tracks.row("Marks").hover(5 / 19)
    app.find("label", re.compile("^Application pool Shop was recycled on schedule"))
