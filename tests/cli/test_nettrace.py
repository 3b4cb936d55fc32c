"""NetTrace files of every version, whole and damaged."""

import struct
from datetime import datetime, timedelta, timezone
from uuid import UUID

import pytest

from damage import check_cuts, check_flips
from nettrace_writer import (EVENTS, METADATA, RUNTIME, START, Fixed, NettraceWriter, activity_id, counted, varuint,
                             write_shop_trace)

ENCODINGS = [(3, False), (4, True), (4, False), (5, True), (6, True), (6, False)]
WHEN = datetime(2020, 2, 29, 23, 59, 58, 123000, tzinfo=timezone.utc)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.nettrace"


def fields_of(cli, path):
    return [event["fields"] for event in cli.rows("events", path)]


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.mark.parametrize("version, compress", ENCODINGS)
def test_every_version_gives_the_same_events(cli, path, version, compress):
    write_shop_trace(path, 12, version=version, compress=compress, block_events=7, frequency=3_000_000)
    info, events = cli.info(path), cli.rows("events", path)
    assert (info["format"], info["events"], info["lost"], info["complete"]) == ("nettrace", 40, 0, True)
    assert info["warnings"] == [] and info["start_utc"].startswith("2024-03-01T12:00:00")
    start, sample, stop = events[33:36]
    assert (start["name"], start["time_ms"], start["id"], start["opcode"]) == ("Demo-Shop/Order/Start", 120, 1, 1)
    assert (start["pid"], start["tid"], start["cpu"]) == (100, 102, 1 if version > 3 else None)
    assert start["fields"] == {"orderId": 1011, "customer": "Zoë 11"} and start["process"].startswith("shop")
    assert (stop["name"], stop["activity"]) == ("Demo-Shop/Order/Stop", start["activity"])
    assert start["activity"] == str(activity_id([1, 12], 100)) and sample["activity"] is None
    assert (sample["name"], sample["tid"]) == ("Microsoft-DotNETCore-SampleProfiler/Thread/Sample", 102)
    assert sample["sample"] and not start["sample"] and sample["cpu"] is None
    assert events[36]["fields"]["MethodName"] == "Add"


def test_file_order_need_not_be_time_order(cli, path):
    with NettraceWriter(path) as trace:
        tick = trace.event_type("P", 1, "Tick", "n:i32")
        for at, tid in (5, 1), (9, 1), (-1, 2), (7, 2):
            tick.write(at, at, tid=tid)
    assert [(event["time_ms"], event["fields"]["n"]) for event in cli.rows("events", path)] == [
        (-1, -1), (5, 5), (7, 7), (9, 9)]


@pytest.mark.parametrize("version", [4, 6])
def test_field_types(cli, path, version):
    fields = {"a": "i8", "b": "u64", "c": "f64", "d": "char", "e": "guid", "list": ["i16"],
              "rows": [{"k": "string", "v": "u8"}], "odd name": {"x": "f32"}}
    with NettraceWriter(path, version=version) as trace:
        trace.event_type("P", 1, "All", fields).write(
            1, -1, 2**64 - 1, 0.1, "é", UUID(int=5), [1, -2], [("😀\n", 1), ("", 2)], [1.5])
    assert fields_of(cli, path) == [{
        "a": -1, "b": 2**64 - 1, "c": 0.1, "d": "é", "e": str(UUID(int=5)), "list": [1, -2],
        "rows": [{"k": "😀\n", "v": 1}, {"k": "", "v": 2}], "odd name": {"x": 1.5}}]


@pytest.mark.parametrize("version, time", [(4, "filetime"), (6, "filetime"), (6, "systemtime")])
def test_the_payload_settles_ambiguous_types(cli, path, version, time):
    with NettraceWriter(path, version=version) as trace:
        for id, flag in enumerate(("bool", "bytebool")):
            fields = {"on": flag, "off": flag, "when": time, "note": "string"}
            trace.event_type("P", id, "Plain", fields).write(1, True, False, WHEN, "the end")
        trace.event_type("P", 2, "Wrapped", {"": fields}).write(2, (True, False, WHEN, "the end"))
    assert [(row["on"], row["off"], row["when"][:23], row["note"]) for row in fields_of(cli, path)] == [
        (True, False, "2020-02-29T23:59:58.123", "the end")] * 3


def test_what_is_not_described_is_shown_as_bytes(cli, path):
    with NettraceWriter(path) as trace:
        trace.event(1, trace.event_type("P", 1, "NoList"), b"\1\2")
        trace.event_type("P", 2, "Strange", "n:u8 odd:unknown later:u8").write(2, 7, b"\xaa", 8)
        trace.event(3, trace.event_type("P", 3), b"\3")
    assert [(event["name"], event["fields"]) for event in cli.rows("events", path)] == [
        ("P/NoList", {"_bytes": "0102"}), ("P/Strange", {"n": 7, "_bytes": "aa08"}), ("P/EventID(3)", {"_bytes": "03"})]


def test_names_are_those_of_perfview(cli, path):
    stored = [("Start", 1), ("Job", 1), ("JobStop", None), ("TaskWait", 9), ("Odd", 24), ("Restart", None)]
    with NettraceWriter(path) as trace:
        for id, (name, opcode) in enumerate(stored):
            trace.event_type("P", id, name, opcode=opcode).write(id)
        trace.event_type(RUNTIME, 2, "GCEnd_V1", "Count:u32 Depth:u32 ClrInstanceID:u16", version=1).write(8, 3, 2, 0)
        trace.event_type(RUNTIME, 2, "GCEnd_V99", "Count:u32 Novel:u8", version=99).write(9, 4, 1)
    events = cli.rows("events", path)
    assert [event["name"] for event in events] == [
        "P/Start", "P/Job/Start", "P/Job/Stop", "P/TaskWait/Send", "P/Odd/24", "P/Restart", *[f"{RUNTIME}/GC/Stop"] * 2]
    assert events[-1]["fields"] == {"Count": 4, "Novel": 1}


@pytest.mark.parametrize("command_line, name", [
    ("/usr/bin/dotnet app.dll tool.exe", "app"),
    ("/usr/bin/dotnet exec --depsfile a.json /srv/x.dll.d/Shop.Web.dll -v b.dll", "Shop.Web"),
    ("/usr/bin/dotnet --info", "dotnet"),
    ("/usr/bin/tool app.dll", "tool"),
    (r'"C:\Program Files\My App\shop.EXE" -v', "shop"),
    (r'C:\Program Files\dotnet\dotnet.exe "C:\My Apps\My App.dll"', "My App")])
def test_the_command_line_names_the_process(cli, path, command_line, name):
    with NettraceWriter(path) as trace:
        trace.process_info(1, command_line)
    assert cli.rows("processes", path)[0]["process"] == name


@pytest.mark.parametrize("version", [4, 6])
def test_lost_events_are_counted_in_gaps_and_at_the_tail(cli, path, version):
    with NettraceWriter(path, version=version) as trace:
        tick = trace.event_type("P", 1, "Tick")
        tick.write(1)
        trace.lose(5)
        tick.write(2)
        trace.lose(20, tid=102)
        trace.sequence_point(3)
        tick.write(4, tid=102)
        trace.lose(1000)
    assert (cli.info(path)["events"], cli.info(path)["lost"]) == (3, 1025)
    assert "1,025" in cli.run("events", path).stderr


def test_version_6_threads_labels_and_messages(cli, path):
    with NettraceWriter(path, version=6) as trace:
        fields = {"n": "varint", "grid": [Fixed("u8", 2)]}
        work = trace.event_type("P", 1, "Work", fields, message="{{{0}}} is 100% of {1}")
        work.write(1, -3, [[1, 2]], pid=200, tid=201, labels=[(7, b"\1"), (4, bytes(8))])
        trace.block(77, b"of a later version")
        work.write(2, 4, [], pid=300, tid=301)
    first, second = cli.rows("events", path)
    assert (first["name"], first["pid"], first["tid"]) == ("P/Work/Start", 200, 201)
    assert first["fields"] == {"n": -3, "grid": [{"Items": [1, 2]}]}
    assert (second["name"], second["pid"], second["message"]) == ("P/Work", 300, "{4} is 100% of []")
    assert cli.info(path)["complete"]


def test_universal_providers(cli, path):
    with NettraceWriter(path, version=6) as trace:
        cpu = trace.event_type("Universal.Events", 0, "cpu")
        for id, (event, name) in enumerate([("ExistingProcess", "old"), ("ProcessCreate", "new")]):
            kind = trace.event_type("Universal.System", id, event)
            trace.event(10 * id, kind, varuint(7) + counted(name) + counted(""), pid=7, tid=7)
            trace.event(10 * id + 1, cpu, varuint(300), pid=7, tid=7)
    events = cli.rows("events", path)
    assert [event["process"] for event in events] == ["old", "old", "new", "new"]
    assert events[0]["fields"] == {"NamespaceId": 7, "Name": "old", "NamespaceName": ""}
    assert events[1]["sample"] and events[1]["fields"] == {"Value": 300}


def test_several_files_share_a_time_axis_but_not_their_layouts(cli, tmp_path):
    paths = [tmp_path / "a.nettrace", tmp_path / "b.nettrace"]
    for seconds, (path, fields, value) in enumerate(zip(paths, ("n:i32", "text:string"), (1, "x"))):
        with NettraceWriter(path, pid=seconds + 1, start=START + timedelta(seconds=seconds)) as trace:
            trace.event_type("P", 1, "E", fields).write(5, value)
    assert [(event["time_ms"], event["pid"], event["fields"]) for event in cli.rows("events", *paths)] == [
        (5, 1, {"n": 1}), (1005, 2, {"text": "x"})]


@pytest.mark.parametrize("version", [3, 4, 6])
def test_a_killed_process_leaves_all_whole_blocks(cli, path, version):
    write_shop_trace(path, 4, version=version, closed=False)
    info = cli.info(path)
    assert (info["events"], info["complete"]) == (16, False) and info["warnings"]


@pytest.mark.parametrize("version, offset, data", [
    (4, 0, b"\xff"), (4, 0, b"\1"), (4, 17, b"?"), (4, 26, struct.pack("<I", 8)), (4, 26, struct.pack("<I", 1 << 20)),
    (6, 0, b"\0\0\0\0"), (6, 0, b"\xff\xff\x0f"), (6, 4, b"\1")])
def test_reading_resumes_after_a_damaged_block(cli, path, version, offset, data):
    with NettraceWriter(path, version=version, block_events=10) as trace:
        tick = trace.event_type("P", 1, "Tick", "n:i32")
        for n in range(40):
            tick.write(n, n)
    start = [start for kind, start, _ in trace.blocks if kind == EVENTS][1]
    overwrite(path, start + offset, data)
    assert [row["n"] for row in fields_of(cli, path)] == [*range(10), *range(20, 40)]
    assert any("block at byte" in warning for warning in cli.info(path)["warnings"])


def test_events_outlive_their_damaged_metadata(cli, path):
    with NettraceWriter(path) as trace:
        trace.event_type("P", 1, "Tick", "n:u8").write(1, 9)
    overwrite(path, next(start for kind, start, _ in trace.blocks if kind == METADATA), b"\xff")
    assert [(event["name"], event["fields"]) for event in cli.rows("events", path)] == [
        ("Unknown/Undescribed", {"_bytes": "09"})]


def test_an_appended_trace_is_reported(cli, path):
    write_shop_trace(path, 1)
    path.write_bytes(path.read_bytes() * 2)
    info = cli.info(path)
    assert info["events"] == 7 and any("Another trace" in warning for warning in info["warnings"])


@pytest.mark.parametrize("version, offset, data, cause", [
    (6, 12, b"\7", "version 7"), (3, 27, b"\2", "version 2"), (4, 77, bytes(8), "frequency"),
    (4, 85, b"\5", "pointer size of 5")])
def test_an_unreadable_header_names_the_cause(cli, path, version, offset, data, cause):
    write_shop_trace(path, 1, version=version)
    overwrite(path, offset, data)
    stderr = cli.run("info", path, status=1).stderr
    assert cause in stderr and path.name in stderr


@pytest.mark.parametrize("version", [3, 4, 6])
def test_cuts_and_flips(cli, path, version):
    write_shop_trace(path, version=version, block_events=8)
    check_cuts(cli, path, seed=version)
    check_flips(cli, path, seed=version)
