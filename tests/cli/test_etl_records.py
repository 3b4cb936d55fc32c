"""Every kind of ETL record becomes an event, at its time and under its thread."""

import struct
from datetime import timedelta
from uuid import UUID

import pytest

import etl_writer as w
from etl_writer import EtlWriter
from rows import pick

GUID = UUID("11111111-2222-3333-4444-555555555555")


def stored(cli, *paths):
    """The events but for logfile headers."""
    return [event for event in cli.rows("events", *paths) if event["name"] != "Windows Kernel/EventTrace"]


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("compress", [False, True])
def test_every_kind_of_header(cli, tmp_path, bits, compress):
    path, thread = tmp_path / "a.etl", {"pid": 7, "tid": 9}
    with EtlWriter(path, bits=bits, compress=compress) as etl:
        address = etl.pointers(0x1234)
        etl.kernel(1, w.PERFINFO, 51, address, **thread)
        etl.kernel(2, w.PERFINFO, 51, address, header="compact", **thread)
        etl.kernel(3, w.PERFINFO, 51, address, header="perfinfo")
        etl.kernel(4, w.PERFINFO, 51, address, header="perfinfo", counters=[1, 2, 3], pebs=True)
        etl.kernel(5, w.PERFINFO, 51, address, counters=[1], **thread)
        etl.classic(6, GUID, 12, b"\1", **thread)
        etl.classic(7, GUID, 13, b"\2\3", instance=True, **thread)
        etl.event(8, GUID, 14, b"\4", opcode=3, **thread)
        etl.event(9, GUID, 15, b"\5", items=[(2, bytes(12)), (3, bytes(4))], **thread)
        etl.wpp(10, GUID, 16, b"\6", **thread)
        etl.wpp(11, GUID, 17, b"\7", sequence=99, **thread)
        etl.kernel(12, 0x7F, 18, b"\x08", **thread)
    events = stored(cli, path)
    assert pick(events, "time_ms", "pid", "tid") == [(at, *((None, None) if at in (3, 4) else (7, 9)))
                                                     for at in range(1, 13)]
    assert pick(events[:5], "name", "fields") == [
        ("Windows Kernel/PerfInfo/SysClEnter", {"SysCallAddress": "0x1234"})] * 5
    assert pick(events[5:11], "guid", "id", "opcode", "fields") == [
        (str(GUID), id, opcode, {"_bytes": data}) for id, opcode, data in
        [(None, 12, "01"), (None, 13, "0203"), (14, 3, "04"), (15, 0, "05"), (16, None, "06"), (17, None, "07")]]
    assert pick(events[11:], "name", "fields") == [("Windows Kernel/Group(127)/Opcode(18)", {"_bytes": "08"})]


def test_pointer_size_is_per_record(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl", bits=32) as etl:
        etl.sample(1, 5, 0x11223344)
        etl.sample(2, 5, 0x1122334455667788, bits=64)
    assert [(e["fields"]["InstructionPointer"], e["tid"], e["sample"]) for e in stored(cli, tmp_path / "a.etl")] == [
        ("0x11223344", 5, True), ("0x1122334455667788", 5, True)]


def test_processors_merge_in_time_order_and_ties_stay(cli, tmp_path):
    records = [(1 + i // 2 * 3 + phase, i, cpu) for phase, cpu in enumerate((299, 1, 0)) for i in range(60)]
    with EtlWriter(tmp_path / "a.etl", cpus=300, buffer_size=1024) as etl:
        for at, id, cpu in records:
            etl.event(at, GUID, id, cpu=cpu)
    assert pick(stored(cli, tmp_path / "a.etl"), "time_ms", "id", "cpu") == sorted(records)


@pytest.mark.parametrize("cores", ["1", "4"])
def test_buffers_that_are_expanded_ahead_keep_their_order(cli, tmp_path, cores):
    cli.env["TRACELARK_THREADS"] = cores
    with EtlWriter(tmp_path / "a.etl", cpus=5, compress=True) as etl:
        for n in range(1500):
            etl.event(n + 1, GUID, 1, struct.pack(">H", n) * (1 + n % 30), cpu=n * n % 5)
            if n % 7 == 0:
                etl.flush(n * n % 5)
    assert [event["fields"]["_bytes"] for event in stored(cli, tmp_path / "a.etl")] == [
        f"{n:04x}" * (1 + n % 30) for n in range(1500)]


@pytest.mark.parametrize("compress", [False, True])
def test_large_records_in_large_buffers(cli, tmp_path, compress):
    sizes = [65455, 1, 30001, 65455, 65000, 7, 65455, 40000, 0, 12345]
    with EtlWriter(tmp_path / "a.etl", buffer_size=1 << 20, compress=compress) as etl:
        for i, size in enumerate(sizes):
            etl.event(1 + i, GUID, i, bytes([i]) * size)
    assert [e["fields"].get("_bytes", "") for e in stored(cli, tmp_path / "a.etl")] == [
        f"{i:02x}" * size for i, size in enumerate(sizes)]


@pytest.mark.parametrize("options", [{"frequency": 2_500_000}, {"clock": 2, "frequency": 1}, {"clock": 3, "mhz": 3000}])
def test_clocks(cli, tmp_path, options):
    with EtlWriter(tmp_path / "a.etl", **options) as etl:
        etl.event(1.5, GUID, 1)
        etl.event(3 * 86_400_000, GUID, 2)
    first, last = stored(cli, tmp_path / "a.etl")
    assert (first["time_ms"], last["time_ms"]) == (1.5, 3 * 86_400_000)
    assert first["time_utc"].startswith("2024-03-01T12:00:00.0015")
    assert last["time_utc"].startswith("2024-03-04T12:00:00")


def test_activity(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.event(1, GUID, 1, activity=UUID(int=5), related=UUID(int=6))
        etl.event(2, GUID, 1)
    assert pick(stored(cli, tmp_path / "a.etl"), "activity") == [(str(UUID(int=5)),), (None,)]
    related = cli.run("events", tmp_path / "a.etl", "--columns=RelatedActivityID", "--format=csv").stdout
    assert related.count(str(UUID(int=6))) == 1


def test_kernel_events_belong_to_their_subject(cli, tmp_path):
    caller = {"pid": 100, "tid": 101}
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.process(0.1, 100, "cmd.exe")
        etl.process(1, 200, "app.exe", opcode=w.START_OP, caller=(100, 101))
        etl.kernel(2, w.THREAD, w.START_OP, struct.pack("<II", 200, 201), **caller)
        etl.image(3, 200, 0x1000, 0x100, "a.dll", opcode=w.LOAD)
        etl.sample(4, 201, 0x1000)
        etl.stack(4.5, 4, 200, 201, [0x1000])
        etl.switch(5, 201, 0)
        etl.switch(6, 0, 201)
        etl.ready(7, 201, **caller)
        etl.kernel(8, w.DISK, 10, bytes(48) + struct.pack("<I", 201), version=3, header="perfinfo")
        etl.kernel(9, w.MEMORY, 32, bytes(32) + struct.pack("<II", 201, 0), header="perfinfo")
        etl.kernel(10, w.UDP, 10, struct.pack("<I", 200) + bytes(28), **caller)
        etl.sample(11, 999, 0x1000)
    app, thread = (200, None, "app"), (200, 201, "app")
    assert pick(stored(cli, tmp_path / "a.etl")[1:], "pid", "tid", "process") == [
        app, thread, app, thread, thread, (0, 0, "Idle"), thread, (100, 101, "cmd"), thread, thread, app,
        (None, 999, None)]


def test_a_reused_pid_is_a_new_process(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.process(0.1, 200, "first.exe", "first.exe /a", parent=12, sid=False)
        etl.event(1, GUID, 1, pid=200, tid=201)
        etl.process(2, 200, "first.exe", opcode=w.STOP_OP, parent=12, exit_code=3)
        etl.process(3, 200, "Second.EXE", "second ✓", opcode=w.START_OP, parent=16, wow64=True)
        etl.event(4, GUID, 1, pid=200, tid=201)
    assert [e["process"] for e in stored(cli, tmp_path / "a.etl") if e["id"] == 1] == ["first", "Second"]
    rows = [row for row in cli.rows("processes", tmp_path / "a.etl") if row["pid"] == 200]
    assert set(pick(rows, "process", "command_line", "parent_pid", "exit_code", "bits")) == {
        ("first", "first.exe /a", 12, 3, 64), ("Second", "second ✓", 16, None, 32)}


def test_names_without_a_kernel_process_record(cli, tmp_path):
    provider = UUID("22fb2cd6-0e7b-422b-a0c7-2fad1fd0e716")
    with EtlWriter(tmp_path / "a.etl") as etl:
        for pid in (200, 400):
            start = struct.pack("<IQII", pid, 0, 100, 1) + w.wstr("\\Device\\X\\a-rather-long-name.exe")
            etl.event(1, provider, 1, start, pid=100, tid=101)
        etl.process(1.001, 400, "a-rather-long-", opcode=w.START_OP)
        for name in ("ntdll.dll", "main.exe", "opened.exe"):
            etl.image(2, 300, 0x1000, 0x100, f"\\Device\\X\\{name}")
        for pid, name in ((500, "new.exe"), (600, "child.exe"), (500, "ntdll.dll"), (600, "other.dll")):
            etl.image(3, pid, 0x1000, 0x100, name, opcode=w.LOAD)
    rows = [row for row in cli.rows("processes", tmp_path / "a.etl") if row["pid"] > 100]
    assert sorted(pick(rows, "pid", "process")) == [
        (200, "a-rather-long-name"), (300, "main"), (400, "a-rather-long-name"), (500, "new"), (600, None)]


def test_a_closing_rundown_names_earlier_samples(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.sample(1, 201, 0x1000)
        etl.process(9, 200, "late.exe", opcode=w.DC_STOP)
        etl.thread(9, 200, 201, opcode=w.DC_STOP)
    assert pick(stored(cli, tmp_path / "a.etl")[:1], "pid", "process") == [(200, "late")]


@pytest.mark.parametrize("same_boot", [True, False])
def test_files_of_one_boot_name_each_others_events(cli, tmp_path, same_boot):
    with EtlWriter(tmp_path / "kernel.etl") as etl:
        etl.process(1, 200, "app.exe")
    boot = w.BOOT - timedelta(days=not same_boot)
    with EtlWriter(tmp_path / "user.etl", start=w.START + timedelta(seconds=2), boot=boot) as etl:
        etl.event(5, GUID, 1, pid=200, tid=201)
    event = stored(cli, tmp_path / "user.etl", tmp_path / "kernel.etl")[-1]
    assert (event["time_ms"], event["process"] == "app") == (2005, same_boot)


def test_the_counter_places_files_of_one_boot_better_than_their_dates(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.event(20, GUID, 1)
    with EtlWriter(tmp_path / "b.etl") as etl:
        etl.event(19, GUID, 2)
        etl.start += timedelta(milliseconds=15)
    assert pick(stored(cli, tmp_path / "a.etl", tmp_path / "b.etl"), "time_ms", "id") == [(19, 2), (20, 1)]


def test_trace_info(cli, tmp_path):
    count = w.write_shop_trace(tmp_path / "a.etl", machine="WEB-7", session="My Session", mode=1, samples=True)
    info = cli.info(tmp_path / "a.etl")
    assert (info["format"], info["events"], info["lost"], info["complete"]) == ("etl", count, 0, True)
    assert info["warnings"] == []
    text = cli.run("info", tmp_path / "a.etl").stdout
    for fact in ("WEB-7", "22621", "2500 MHz", "8192 MB", "My Session", "sequential", "Boot Time"):
        assert fact in text
