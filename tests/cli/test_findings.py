"""Findings: their figures, their order, and the commands that show their evidence."""

import shlex
import struct
from datetime import timedelta

import pytest

from etl_writer import START, EtlWriter
from evtx_writer import EvtxWriter
from io_scene import DATA, DATA_KEY, TCP, Kernel
from perfmon_writer import write_csv
from runtime_scenes import Runtime

STARVATION, COOPERATIVE_BLOCKING = 6, 8


def adjust_pool(app, at, threads, reason):
    app.clr(at, 55, struct.pack("<dIIH", 0, threads, reason, 0), version=0)


def write_trace(path, *, troubled):
    """Ten seconds of one process. Without trouble it does a little of the same things."""
    with EtlWriter(path, cpus=1) as etl:
        app = Runtime(etl, machine="web1", threads=(101, 102, 103))
        app.jit_start(100, 1, "Add")
        app.jit_stop(4100 if troubled else 150, 1, "Add")
        app.lock_start(4200, 0xA0)
        app.lock_stop(5200 if troubled else 4210, 1000 if troubled else 10)
        for number in range(1200 if troubled else 20):
            app.throw(5300 + number / 10, "Can't\nParse", "no")
        for number, threads in enumerate([9, 8, 7, 6] * 3 if troubled else [9, 8, 7, 6]):
            adjust_pool(app, 6000 + number, threads, COOPERATIVE_BLOCKING)
        if troubled:
            adjust_pool(app, 8000, 10, STARVATION)
        app.start(8100, 1, "/pay")
        app.end(9600 if troubled else 8110, 1, 500 if troubled else 404)
        app.handle_start(9700, tid=103)
        app.handle_stop(10_000, tid=103)
    return path


@pytest.fixture
def troubled(tmp_path):
    return write_trace(tmp_path / "it's $slow.etl", troubled=True)


def test_findings_have_figures_and_the_costliest_come_first(cli, troubled):
    rows = cli.rows("findings", troubled)
    assert [(row["kind"], row["severity"], row["cost_ms"]) for row in rows] == [
        ("jit", "problem", 4000), ("requests", "problem", 1500), ("locks", "note", 1000),
        ("thread_pool", "problem", 508), ("exceptions", "problem", None), ("requests", "problem", None),
        ("health", "note", None)]
    assert rows[0]["summary"] == "w3wp spent 4 of 10 s compiling 1 method."
    assert rows[4]["summary"] == "w3wp threw 1,200 exceptions in 10 s. Most were Can't\\nParse."


def test_long_logs_beside_a_trace_change_neither_its_findings_nor_its_rates(cli, troubled, tmp_path):
    with EvtxWriter(tmp_path / "System.evtx") as log:
        for days in (-90, 1):
            log.record(days * 86_400_000, "Shop", 1, "text")
    # Only the trace settles the order of day and month, since the event log covers both dates.
    write_csv(tmp_path / "day.csv", [r"\\web1\Memory\Available MBytes"],
              [[f"{START + timedelta(hours=hours):%d/%m/%Y %H:%M:%S}", 1] for hours in (-5, 5)])
    (tmp_path / "iis.log").write_text("#Software: Microsoft Internet Information Services 10.0\n"
                                      "#Fields: date time cs-uri-stem sc-status time-taken\n"
                                      "2024-03-01 01:00:00 /a 200 1\n2024-03-01 23:00:00 /a 200 1\n")

    def read(*files):
        return ([row["summary"] for row in cli.rows("findings", *files) if row["kind"] != "requests"],
                cli.rows("exceptions", *files, "--group-by=type", "--per-second"),
                [row["inclusive_ms"] for row in cli.rows("stacks", *files, "--kind=exceptions", "--per-second")])

    assert read(troubled, *(tmp_path / name for name in ("System.evtx", "day.csv", "iis.log"))) == read(troubled)


def test_every_command_shows_evidence(cli, troubled):
    for row in cli.rows("findings", troubled):
        program, *arguments = shlex.split(row["command"])
        assert program == "tracelark-cli" and cli.rows(*arguments), row


def test_a_trace_with_nothing_wrong_says_so(cli, tmp_path):
    [row] = cli.rows("findings", write_trace(tmp_path / "calm.etl", troubled=False))
    assert (row["kind"], row["severity"]) == ("health", "note") and "Nothing stands out" in row["summary"]


def test_a_range_or_a_process_narrows_the_search(cli, troubled):
    rows = cli.rows("findings", troubled, "--start=4200", "--end=5200")
    assert [(row["kind"], row["severity"]) for row in rows] == [("locks", "problem"), ("health", "note")]
    assert [row["kind"] for row in cli.rows("findings", troubled, "--process=!w3wp")] == ["health"]
    assert "only by process" in cli.run("findings", troubled, "--type=Exception", status=2).stderr


def test_slow_disk_reads_and_retransmissions(cli, tmp_path):
    send, retransmit = 10, 14
    with EtlWriter(tmp_path / "io.etl", cpus=1) as etl:
        kernel = Kernel(etl)
        kernel.disk_start(100, 1)
        kernel.disk_stop(700, 1, DATA_KEY, 8192, took=600)
        kernel.disk_start(710, 2, write=True)
        kernel.disk_stop(790, 2, DATA_KEY, 8192, took=80, write=True)
        for at, opcode in enumerate([send] * 100 + [retransmit] * 12, 800):
            kernel.packet(at, TCP, opcode, 300, ("10.0.0.1", 5000), ("10.0.0.2", 443))
        kernel.name(1000, DATA_KEY, DATA)
    disk, network, _ = cli.rows("findings", tmp_path / "io.etl")
    assert (disk["kind"], disk["severity"], disk["cost_ms"]) == ("disk", "problem", 600)
    assert disk["summary"] == ("In 1 s, shop made 1 disk read or flush, which took 600 ms. "
                               f"Most of that time went to {DATA}.")
    assert (network["kind"], network["severity"]) == ("network", "problem")
    assert network["summary"] == "shop had 12 TCP retransmissions for 100 sends. Most went to 10.0.0.2:443."
    assert [sum(group["count"] for group in cli.rows(*shlex.split(row["command"])[1:]))
            for row in (disk, network)] == [1, 12]
