"""Real logs of PerfMon and of the event log, and a real trace without manifests."""

from collections import Counter
from datetime import datetime, timedelta

import pytest

from programs import SHARED

PUBLIC = SHARED / "cases/public"


def test_a_binary_perfmon_log(cli):
    rows = cli.rows("counters", PUBLIC / "BasicPerfCounters.blg")
    assert Counter(row["category"] for row in rows) == {"PhysicalDisk": 3000, "Processor": 3000}
    # The log was made at UTC-8, and its header says that it began at 02:50:17.844 in UTC.
    assert rows[0]["time_utc"].startswith("2013-02-20T02:50:18.844") and rows[0]["machine"] == "GEORGIS3"
    for at in range(0, 6000, 10):
        _, _, queue, read_queue, write_queue, *processors, total = (row["value"] for row in rows[at:at + 10])
        assert queue == pytest.approx(read_queue + write_queue, abs=0.01)
        assert total == pytest.approx(sum(processors) / 4, abs=1)


def test_an_event_log_equals_its_etl_twin(cli):
    logged, traced = (cli.rows("events", path, "--type=HttpService")
                      for path in (PUBLIC / "HTTP_Server.evtx", SHARED / "corpus/etl/HTTP_Server.etl"))
    assert len(logged) == len(traced) == 2041 == len(cli.rows("logs", PUBLIC / "HTTP_Server.evtx"))
    for ours, theirs in zip(logged, traced):
        for key in ("name", "pid", "tid", "cpu", "activity", "related_activity", "fields"):
            assert ours[key] == theirs[key]
        ours, theirs = (datetime.fromisoformat(event["time_utc"]) for event in (ours, theirs))
        assert abs(ours - theirs) <= timedelta(microseconds=1)


def test_powershell_decodes_as_with_its_manifest(cli):
    def read(*options):
        return [(event["id"], event["fields"], event.get("layout_mismatch"))
                for event in cli.rows("events", PUBLIC / "powershell.etl", "--type=PowerShell", *options)]

    events = read()
    assert len(events) == 112 and all("_bytes" not in fields and not mismatch for _, fields, mismatch in events)
    assert events == read("--schemas", PUBLIC / "windows-manifests/Microsoft-Windows-PowerShell.xml")
