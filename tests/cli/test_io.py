"""The tables io and network, on traces with known contents."""

import pytest

from etl_writer import EtlWriter
from io_scene import DATA, DATA_KEY, LOG, LOG_KEY, PID, TCP, TID, UDP, Kernel
from nettrace_writer import NettraceWriter

TRANSFER = "start_ms duration_ms kind operation path bytes missing"
OPERATION = "operation protocol local remote bytes"


def values(cli, verb, trace, keys, *options):
    return [tuple(row[key] for key in keys.split()) for row in cli.rows(verb, trace, *options)]


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("io") / "io.etl"
    with EtlWriter(path, cpus=1) as etl:
        kernel = Kernel(etl)
        kernel.disk_stop(5, 9, LOG_KEY, 512, took=2, write=True)
        kernel.disk_start(10, 1)
        etl.stack(10, 10, PID, TID, [0x10008])
        kernel.disk_start(11, 2, write=True)
        kernel.disk_stop(12, 2, 0x77, 1024, took=1, write=True)
        kernel.disk_stop(30, 1, DATA_KEY, 8192, took=20)
        kernel.hard_fault(44, DATA_KEY, 4096, took=4)
        kernel.file_start(50, 1, DATA_KEY, 65536)
        kernel.file_stop(53, 1, 100)
        kernel.file_start(60, 3, LOG_KEY, 7, write=True)
        kernel.file_close(70, 3, LOG_KEY)
        kernel.file_stop(71, 3, 0)
        here, peer = ("10.0.0.1", 5000), ("10.0.0.2", 443)
        for at, opcode, size in (80, 12, 0), (81, 10, 300), (82, 14, 300), (83, 11, 900), (84, 13, 0):
            kernel.packet(at, TCP, opcode, size, here, peer)
        kernel.packet(85, TCP, 26, 5, ("::1", 1), ("fe80::2", 2))
        kernel.packet(86, UDP, 10, 40, here, ("10.0.0.3", 53))
        kernel.packet(87, UDP, 11, 90, ("10.0.0.3", 53), here)
        kernel.name(100, DATA_KEY, DATA)
        kernel.name(100, LOG_KEY, LOG)
    return path


def test_transfers(cli, trace):
    assert values(cli, "io", trace, TRANSFER) == [
        (3, 2, "disk", "write", LOG, 512, None),
        (10, 20, "disk", "read", DATA, 8192, None),
        (11, 1, "disk", "write", None, 1024, None),
        (40, 4, "hard_fault", "read", DATA, 4096, None),
        (50, 3, "file", "read", DATA, 100, None),
        (60, None, "file", "write", LOG, 7, "end")]
    assert set(values(cli, "io", trace, "process pid tid")) == {("shop", PID, TID)}


def test_a_transfer_has_the_stack_of_its_start(cli, trace):
    assert values(cli, "io", trace, "bytes", "--where", "CallStack Exists") == [(8192,)]


@pytest.mark.parametrize("start, end", [(20, 45), (9, 10.5)])
def test_a_slice_keeps_the_paths_and_durations(cli, trace, tmp_path, start, end):
    times = [f"--start={start}", f"--end={end}"]
    cli.run("save", trace, "-o", tmp_path / "slice.tlark", *times)
    expected = values(cli, "io", trace, TRANSFER, *times)
    assert (10, 20, "disk", "read", DATA, 8192, None) in expected
    assert values(cli, "io", tmp_path / "slice.tlark", TRANSFER) == expected


def test_network_operations(cli, trace):
    assert values(cli, "network", trace, OPERATION) == [
        ("connect", "tcp", "10.0.0.1:5000", "10.0.0.2:443", None),
        ("send", "tcp", "10.0.0.1:5000", "10.0.0.2:443", 300),
        ("retransmit", "tcp", "10.0.0.1:5000", "10.0.0.2:443", 300),
        ("receive", "tcp", "10.0.0.1:5000", "10.0.0.2:443", 900),
        ("send", "tcp", "[::1]:1", "[fe80::2]:2", 5),
        ("send", "udp", "10.0.0.1:5000", "10.0.0.3:53", 40),
        ("receive", "udp", "10.0.0.1:5000", "10.0.0.3:53", 90)]


def test_connects_of_dotnet(cli, tmp_path):
    with NettraceWriter(tmp_path / "app.nettrace", version=6) as trace:
        connect = trace.event_type("System.Net.Sockets", 1, "ConnectStart", {"address": "string"})
        connect.write(1, "InterNetwork:16:{31,144,127,0,0,1,0,0,0,0,0,0,0,0}")
        connect.write(2, "InterNetworkV6:28:{0,80,0,0,0,0,0,0,0,0,0,0,0,0,0,0,255,255,10,0,0,2,0,0,0,0}")
        connect.write(3, "Unix:5:{47,97,0}")
        connect.write(4, "InterNetwork:16:{31")
    assert values(cli, "network", tmp_path / "app.nettrace", "operation remote") == [
        ("connect", "127.0.0.1:8080"), ("connect", "10.0.0.2:80"), ("connect", None)]
