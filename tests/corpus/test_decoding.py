"""Layouts, drive letters and owners of events in real traces."""

from programs import SHARED

PUBLIC = SHARED / "cases/public"
X64 = SHARED / "corpus/etl/net.4.5.2.x64.etl.zip"


def count(cli, *args):
    return int(cli.run("events", *args, "--count").stdout)


def test_a_clr_manifest_without_arrays_and_maps(cli):
    collections = cli.rows("gc", PUBLIC / "GCAnalysisExamples.etl.zip")
    assert len(collections) == 742
    assert sum(row["reason"].startswith("Induced") for row in collections) == 79
    assert all(row["before_bytes"] > 0 for row in collections)


def test_context_switches_of_windows_11_fit_their_layout(cli):
    switches = [PUBLIC / "etw.etl", "--type=CSwitch"]
    assert count(cli, *switches, "--where=DataLength == 28") == 2975
    assert count(cli, *switches, "--where=LayoutMismatch Exists") == 0


def test_text_is_found_in_events_without_a_layout(cli):
    assert count(cli, PUBLIC / "powershell.etl", "--text=^RemoteSession") == 1


def test_disk_reads_are_found_by_drive_and_by_device(cli):
    for text in "C:\\Windows", "\\Device\\HarddiskVolume2\\Windows":
        assert count(cli, X64, "--type=DiskIO/Read$", "--text", text) == 1206


def test_the_drives_of_an_unmerged_trace(cli):
    images = [SHARED / "corpus/etl/ShutdownPerfDiagLogger.etl", "--type=Image/DCStart", "--text=ntdll"]
    assert "C:\\Windows\\System32\\ntdll.dll" in cli.run("events", *images).stdout


def test_disk_io_begun_in_a_dpc_belongs_to_its_issuer(cli):
    events = cli.rows("events", X64, "--type=DiskIO/WriteInit")
    assert len(events) == 21 and all(event["tid"] == event["fields"]["IssuingThreadID"] for event in events)


def test_defunct_processes_had_ended_before_the_trace(cli):
    rows = cli.rows("processes", SHARED / "corpus/etl/TraceLoggingTester.etl.zip")
    assert sum(row["defunct"] for row in rows) == 125
    # The rundown lists one more, whose Stop event is in the trace.
    assert [(row["defunct"], row["end_ms"]) for row in rows if row["pid"] == 3296] == [(False, 521.6912)]
