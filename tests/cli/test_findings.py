"""Findings: their figures, their order, and the commands that show their evidence."""

import shlex
import struct

import pytest

from etl_writer import EtlWriter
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
