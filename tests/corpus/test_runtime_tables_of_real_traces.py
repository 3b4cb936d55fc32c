"""Allocations, locks, compilations, modules and GC figures of real traces."""

import pytest

from programs import SHARED
from rows import pick

X64 = SHARED / "corpus/etl/net.4.5.2.x64.etl.zip"


def test_the_net_framework(cli):
    types = cli.rows("allocations", X64, "--group-by=type", "--measure=bytes", "--sort=-sum")
    assert sum(row["count"] for row in types) == 10_382
    assert pick(types[:1], "type", "sum") == [("System.Object", 1_105_577_280)]

    # The sizes of the generations and the allocation ticks are independent measurements.
    [total] = cli.rows("gc", X64, "--process=Test.x64", "--group-by=process")
    assert total["allocated_bytes"] == pytest.approx(sum(row["sum"] for row in types), rel=0.01)

    compilations = cli.rows("jit", X64)
    assert len(compilations) == 290 and all(row["duration_ms"] > 0 and row["module"] for row in compilations)

    loaded = cli.rows("modules", X64, "--where=kind == image && load_ms Exists")
    assert len(loaded) == 35 and sum(row["unload_ms"] is not None for row in loaded) == 32
    assert ("mscoree", "4.0.41209.0", 454_656) in pick(loaded, "module", "version", "bytes")


def test_contention(cli):
    waits = cli.rows("locks", SHARED / "cases/public/contention.nettrace")
    assert len(waits) == 197 and sum(row["duration_ms"] for row in waits) == pytest.approx(19.79, abs=0.005)
    assert pick(waits[:1], "lock", "owner_tid", "tid") == [("0x200806cf448", 49956, 20788)]


def test_the_mode_agrees_with_the_startup_flags(cli):
    trace = SHARED / "cases/public/GCAnalysisExamples.etl.zip"
    modes = {row["pid"]: row["mode"] for row in cli.rows("gc", trace, "--group-by=process")}
    flagged = {(event["pid"], "server" if event["fields"]["StartupFlags"] & 0x1000 else "workstation")
               for event in cli.rows("events", trace, "--type=/Runtime/Start$") if event["pid"] in modes}
    assert {mode for _, mode in flagged} == {"server", "workstation"} and flagged <= set(modes.items())
