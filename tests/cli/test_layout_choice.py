"""Which layout an event gets, and what is shown of a payload that does not fit it."""

import struct

import pytest

import etl_writer as w
from etl_writer import EtlWriter, wstr
from nettrace_writer import RUNTIME, NettraceWriter

GC_START = "Count:UInt32 Depth:UInt32 Reason:UInt32 Type:UInt32 ClrInstanceID:UInt16"
INDUCED_START = struct.pack("<4IH", 1, 0, 1, 0, 9)
HEAP_HISTORY = ("ClrInstanceID:UInt16 FreeListAllocated:Pointer FreeListRejected:Pointer EndOfSegAllocated:Pointer "
                "CondemnedAllocated:Pointer PinnedAllocated:Pointer PinnedAllocatedAdvance:Pointer "
                "RunningFreeListEfficiency:UInt32 CondemnReasons0:UInt32 CondemnReasons1:UInt32 "
                "CompactMechanisms:UInt32 ExpandMechanisms:UInt32 HeapIndex:UInt32 ExtraGen0Commit:Pointer "
                "Count:UInt32")


def clr_manifest(id, version, fields, message=""):
    """A manifest of one CLR event, with neither arrays nor value maps, like those that PerfView puts in a trace."""
    data = "".join('<data name="{}" inType="win:{}"/>'.format(*field.split(":")) for field in fields.split())
    return f"""<instrumentationManifest><instrumentation><events><provider name="{RUNTIME}" guid="{{{w.CLR}}}">
        <events><event value="{id}" version="{version}" template="T" message="{message}"/></events>
        <templates><template tid="T">{data}</template></templates>
        </provider></events></instrumentation></instrumentationManifest>""".encode()


def write_manifest(etl, manifest):
    etl.event(0.5, w.CLR, 0xFFFE, struct.pack("<4BHH", 1, 1, 0, 0x5B, 1, 0) + manifest, opcode=254)


def write_gc_start(path, manifest, version, payload):
    with EtlWriter(path) as etl:
        if manifest:
            write_manifest(etl, manifest)
        etl.event(1, w.CLR, 1, payload, version=version)
    return path


def shown(cli, path, column):
    """The column's text for the one GC/Start event."""
    done = cli.run("events", path, "--type=GC/Start", f"--columns={column}", "--format=csv")
    return done.stdout.split(",")[-1].strip()


@pytest.mark.parametrize("history_version", [3, 4])
def test_a_manifest_without_arrays_does_not_hide_heap_sizes(cli, tmp_path, history_version):
    history = bytes(82) + struct.pack("<I", 4) + struct.pack("<Q72x", 5000) * 4
    events = [(9, 1, struct.pack("<IIH", 1, 0, 0)), (1, 1, INDUCED_START), (204, history_version, history),
              (2, 1, struct.pack("<IIH", 1, 0, 0)), (3, 1, bytes(2))]
    with EtlWriter(tmp_path / "a.etl") as etl:
        write_manifest(etl, clr_manifest(204, history_version, HEAP_HISTORY))
        for at, (id, version, payload) in enumerate(events, 10):
            etl.event(at, w.CLR, id, payload, version=version, pid=100, tid=101)
    cli.run("save", tmp_path / "a.etl", "--type=GC/|Manifest", "-o", tmp_path / "selection.tlark")
    for name in "a.etl", "selection.tlark":
        assert [row["before_bytes"] for row in cli.rows("gc", tmp_path / name)] == [20_000]


def test_a_poorer_manifest_adds_only_its_message(cli, tmp_path):
    manifest = clr_manifest(1, 1, "Count:UInt32 Depth:UInt32 Reason:UInt32", "GC %1 because %3")
    [event] = cli.rows("events", write_gc_start(tmp_path / "a.etl", manifest, 1, INDUCED_START), "--type=GC/Start")
    assert event["fields"] == {"Count": 1, "Depth": 0, "Reason": 1, "Type": 0, "ClrInstanceID": 9}
    assert event["message"] == "GC 1 because Induced"


@pytest.mark.parametrize("version", [1, 7], ids=["richer", "newer"])
def test_a_better_manifest_wins_and_keeps_the_names_of_values(cli, tmp_path, version):
    manifest = clr_manifest(1, version, GC_START + " Extra:UInt32")
    path = write_gc_start(tmp_path / "a.etl", manifest, version, INDUCED_START + struct.pack("<I", 42))
    assert (shown(cli, path, "Extra"), shown(cli, path, "Reason")) == ("42", "Induced")


def test_a_newer_manifest_wins_with_fewer_but_other_fields(cli, tmp_path):
    path = write_gc_start(tmp_path / "a.etl", clr_manifest(1, 7, "Answer:UInt32"), 7, struct.pack("<I", 42))
    assert [event["fields"] for event in cli.rows("events", path, "--type=GC/Start")] == [{"Answer": 42}]


def test_a_new_runtime_event_that_describes_itself_keeps_the_names_of_values(cli, tmp_path):
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        fields = "Count:u32 Depth:u32 Reason:u32 Novelty:u32"
        trace.event_type(RUNTIME, 1, "GCStart", fields, version=7).write(1, 1, 0, 1, 42)
    assert [shown(cli, tmp_path / "a.nettrace", name) for name in ("Novelty", "Reason")] == ["42", "Induced"]


def test_the_users_layout_wins_even_if_poorer_and_is_saved(cli, tmp_path):
    path = write_gc_start(tmp_path / "a.etl", clr_manifest(1, 1, GC_START), 1, INDUCED_START)
    (tmp_path / "own.man").write_bytes(clr_manifest(1, 1, "Mine:UInt32"))
    cli.run("save", path, f"--schemas={tmp_path / 'own.man'}", "--type=GC/Start", "-o", tmp_path / "saved.tlark")
    assert shown(cli, tmp_path / "saved.tlark", "Mine") == "1"


@pytest.mark.parametrize("id, name, shown_name", [(2, "Event", "Event"), (157, "Activity1Stop", "Activity1/Stop")])
def test_diagnostic_source_events_without_a_field_list(cli, tmp_path, id, name, shown_name):
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        payload = wstr("SqlListener") + wstr("Before") + b"\1\0" + wstr("Command") + wstr("select 1")
        trace.event(1, trace.event_type("Microsoft-Diagnostics-DiagnosticSource", id, name), payload)
        trace.event(2, trace.event_type("Microsoft-Diagnostics-DiagnosticSource", id, "Other"), b"\1")
    known, other = cli.rows("events", tmp_path / "a.nettrace")
    assert known["name"] == f"Microsoft-Diagnostics-DiagnosticSource/{shown_name}"
    assert known["fields"] == {"SourceName": "SqlListener", "EventName": "Before",
                               "Arguments": [{"Key": "Command", "Value": "select 1"}]}
    assert other["fields"] == {"_bytes": "01"}


@pytest.fixture
def misfits(tmp_path):
    """A payload that fits, one that lacks its first string, and three with text after the last field."""
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        kind = trace.event_type("Demo-Log", 1, "Line", "EventName:string Text:string")
        whole = wstr("Routed") + wstr("route chosen")
        payloads = [whole, wstr("request began"), whole + b"\1\0Zo\xc3\xab's narrow\0",
                    whole + wstr("Zoë's wide"), whole + b"\7" + wstr("Zoë's unaligned")]
        for at, payload in enumerate(payloads, 1):
            trace.event(at, kind, payload)
    return tmp_path / "a.nettrace"


def test_a_payload_that_does_not_fit_is_marked_everywhere(cli, misfits):
    marks = [None, "too short", "too long", "too long", "too long"]
    assert [event.get("layout_mismatch") for event in cli.rows("events", misfits)] == marks
    assert [row["mark"] for row in cli.rows("sql", misfits, "SELECT layout_mismatch AS mark FROM events")] == marks
    assert [row["time_ms"] for row in cli.rows("events", misfits, "--where", 'LayoutMismatch == "too short"')] == [2]
    for format in "table", "csv":
        lines = cli.run("events", misfits, f"--format={format}").stdout.splitlines()[1:]
        assert [("too short" in line, "_bytes=" in line) for line in lines] == [
            (mark == "too short", mark == "too long") for mark in marks]


@pytest.mark.parametrize("text, times", [("zoë's", [3, 4, 5]), ("narrow$", [3]), ("^Zo.'s wide$", [4]),
                                         ("unaligned", [5]), ("!Zoë", [1, 2]), ("narrower", [])])
def test_text_after_the_last_field_is_found(cli, misfits, text, times):
    assert [event["time_ms"] for event in cli.rows("events", misfits, "--text", text)] == times
