"""The thread and process of kernel records whose header names a bystander, and the lives of defunct processes."""

import struct
from datetime import timedelta
from uuid import UUID

import etl_writer as w
from etl_writer import EtlWriter

KERNEL_DISK = UUID("c7bde69a-e1e0-4177-b6ef-283ad1525271")
KERNEL_FILE = UUID("edd08927-9cc4-4e65-b970-c2560fb5c289")
KERNEL_NETWORK = UUID("7dd42a49-5329-4832-8dfd-43d979153a88")
OWNER, BYSTANDER = {"pid": 100, "tid": 101}, {"pid": 200, "tid": 201}
DEFUNCT = 39


def owners(cli, path):
    return [(event["pid"], event["tid"]) for event in cli.rows("events", path, "--start=1")]


def test_io_belongs_to_the_thread_that_issued_it(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.thread(0.1, 100, 101)
        etl.kernel(1, w.DISK, 13, struct.pack("<QI", 0xA0, 101), version=3, **BYSTANDER)
        etl.kernel(2, w.DISK, 11, bytes(48) + struct.pack("<I", 101), version=3, **BYSTANDER)
        etl.kernel(3, w.FILE, 67, struct.pack("<4Q3I", 0, 0xB0, 1, 1, 101, 512, 0), version=3, **OWNER)
        etl.event(4, KERNEL_FILE, 15, struct.pack("<2Q", 4096, 0xC0), **OWNER)
        etl.kernel(5, w.FILE, 76, struct.pack("<2QI", 0xB0, 512, 0), version=3, **BYSTANDER)
        etl.event(6, KERNEL_FILE, 24, struct.pack("<2QI", 0xC0, 512, 0), **BYSTANDER)
        etl.kernel(7, w.FILE, 76, struct.pack("<2QI", 0xD0, 512, 0), version=3, **BYSTANDER)
    assert owners(cli, tmp_path / "a.etl") == [(100, 101)] * 6 + [(None, None)]


def test_network_events_belong_to_the_process_of_the_socket(cli, tmp_path):
    payload = struct.pack("<I", 100) + bytes(28)
    with EtlWriter(tmp_path / "a.etl") as etl:
        for at, header in enumerate((BYSTANDER, OWNER), 1):
            etl.kernel(at, w.TCP, 11, payload, **header)
            etl.event(at, KERNEL_NETWORK, 11, payload, **header)
    assert owners(cli, tmp_path / "a.etl") == [(100, None)] * 4


def test_what_an_interrupt_writes_has_no_thread_but_keeps_its_stack(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.kernel(1, w.PERFINFO, 68, bytes(16), **BYSTANDER)
        etl.event(2, KERNEL_DISK, 10, bytes(48), **BYSTANDER)
        etl.kernel(3, w.THREAD, 50, struct.pack("<I4B", 101, 0, 0, 1, 0), **BYSTANDER)
        etl.stack(3.1, 3, 200, 201, [0xFFFF800000001000])
        etl.ready(4, 101, **BYSTANDER)
    assert owners(cli, tmp_path / "a.etl") == [(None, None)] * 3 + [(200, 201)] * 2
    assert [event["time_ms"] for event in cli.rows("events", tmp_path / "a.etl", "--where=HasStack == true")] == [3]


def test_a_defunct_process_ended_before_the_trace_unless_it_was_seen_alive(cli, tmp_path):
    def defunct_with_exit_time(pid, name, exit_ms):
        payload = struct.pack("<Q4IQII", 1, pid, 0, 0, 0, 0, 0, 0) + w.astr(name) + w.wstr("") * 3
        etl.kernel(90, w.PROCESS, DEFUNCT, payload + struct.pack("<Q", w.filetime(w.START + timedelta(
            milliseconds=exit_ms))), version=5)

    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.process(1, 300, "stopped.exe")
        etl.process(1, 400, "lost-stop.exe")
        etl.process(20, 300, "stopped.exe", opcode=w.STOP_OP)
        for pid, name in (200, "old.exe"), (300, "stopped.exe"), (400, "lost-stop.exe"):
            etl.process(80, pid, name, opcode=DEFUNCT)
        defunct_with_exit_time(500, "dated-old.exe", -5000)
        defunct_with_exit_time(600, "dated.exe", 40)
    rows = [row for row in cli.rows("processes", tmp_path / "a.etl") if row["pid"] > 4]
    assert {row["process"]: row["end_ms"] for row in rows if not row["defunct"]} == {
        "stopped": 20, "lost-stop": 80, "dated": 40}
    assert {row["process"] for row in rows if row["defunct"]} == {"old", "dated-old"}
