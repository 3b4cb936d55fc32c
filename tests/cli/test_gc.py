import struct

import pytest

from etl_writer import EtlWriter
from request_scenes import CLR, Iis
from rows import pick


@pytest.fixture
def trace(tmp_path):
    with EtlWriter(tmp_path / "gc.etl") as etl:
        app = Iis(etl, threads=(101, 102, 103, 104))
        app.suspend(1, reason=0, tid=104)
        app.restart(2, tid=104)

        # The sampler asks for a suspension while a collection has one.
        app.suspend(10)
        app.gc_start(11, 1, generation=0, reason=1)
        app.suspend(12, reason=0, tid=104)
        app.gc_stop(14, 1, sizes=(100, 200, 300, 400))
        app.restart(15)
        app.restart(18, tid=104)

        # A background collection, whose own thread ends its first pause, with a foreground one inside.
        app.suspend(100)
        app.gc_start(101, 2, reason=4, kind=1)
        app.restart(103, tid=103)
        app.suspend(200)
        app.gc_start(201, 3, generation=1, kind=2)
        app.gc_stop(206, 3)
        app.restart(207)
        app.suspend(300, reason=6, tid=103)
        app.restart(320, tid=103)
        app.gc_stop(401, 2, sizes=(0, 0, 5000, 0), tid=103)

        app.suspend(999)
        app.gc_start(1000, 4)
    return tmp_path / "gc.etl"


def test_collections(cli, trace):
    rows = cli.rows("gc", trace)
    assert pick(rows, "start_ms", "generation", "kind", "reason", "pause_ms", "duration_ms", "after_bytes") == [
        (11, 0, "blocking", "Induced", 5, 3, 1000),
        (101, 2, "background", "AllocLarge", 23, 300, 5000),
        (201, 1, "foreground", "AllocSmall", 7, 5, 10),
        (1000, 2, "blocking", "AllocSmall", None, None, None)]
    assert pick(cli.rows("gc", trace, "--start=50", "--end=500"), "number") == [(2,), (3,)]
    assert cli.rows("sql", trace, "SELECT sum(pause_ms) AS ms FROM gc") == [{"ms": 35}]


def test_totals(cli, trace):
    keys = "generation", "count", "induced", "pause_ms", "max_pause_ms", "max_after_bytes"
    [total] = cli.rows("gc", trace, "--group-by=process")
    # The trace ends 1 ms into the last pause.
    assert pick([total], "process", *keys) == [("w3wp", None, 4, 1, 36, 23, 5000)]
    assert total["paused_percent"] == pytest.approx(3.6, abs=0.01)
    assert pick(cli.rows("gc", trace, "--group-by=generation"), *keys) == [
        (0, 1, 1, 5, 5, 1000), (1, 1, 0, 7, 7, 10), (2, 2, 0, 24, 23, 5000)]


def test_sizes_after_collections_tell_no_peak(cli, trace):
    assert pick(cli.rows("gc", trace, "--group-by=process"), "peak_bytes", "max_after_bytes") == [(None, 5000)]
    assert "peak heap is unknown" in cli.run("gc", trace, "--group-by=process").stderr


def test_a_manifest_without_arrays_hides_no_sizes(cli, tmp_path):
    manifest = (f'<instrumentationManifest><instrumentation><events><provider name="Microsoft-Windows-DotNETRuntime" '
                f'guid="{{{CLR}}}"><events><event value="204" version="3" symbol="GCPerHeapHistory" template="t"/>'
                '</events><templates><template tid="t"><data name="ClrInstanceID" inType="win:UInt16"/></template>'
                '</templates></provider></events></instrumentation></instrumentationManifest>')
    history = bytes(2 + 6 * 8 + 6 * 4 + 8) + struct.pack("<I", 4) + struct.pack("<10Q", 5000, *[0] * 9) * 4
    with EtlWriter(tmp_path / "poor.etl") as etl:
        app = Iis(etl)
        etl.event(1, CLR, 0xFFFE, struct.pack("<4BHH", 1, 1, 0, 0x5B, 1, 0) + manifest.encode(), opcode=254,
                  task=0xFFFE, pid=100, tid=102)
        app.suspend(10)
        app.gc_start(11, 1)
        app.clr(12, 204, history, version=3)
        app.gc_stop(13, 1)
        app.restart(14)
    assert pick(cli.rows("gc", tmp_path / "poor.etl"), "before_bytes") == [(20_000,)]


def test_a_range_counts_the_part_of_a_pause_within_it(cli, trace):
    assert pick(cli.rows("gc", trace, "--start=13", "--end=102"), "number", "pause_ms", "seen_pause_ms", "missing") == [
        (1, 5, 2, "start"), (2, 23, 2, "end")]
    keys = "count", "incomplete", "pause_ms", "mean_pause_ms", "paused_percent"
    assert pick(cli.rows("gc", trace, "--start=305", "--end=315", "--group-by=process"), *keys) == [
        (1, 1, 10, None, 100)]


def test_pauses_that_the_trace_cuts_count_as_far_as_they_are_seen(cli, tmp_path):
    with EtlWriter(tmp_path / "cut.etl") as etl:
        app = Iis(etl)
        app.gc_stop(299, 7)
        app.restart(300)
        app.collect(400, 410, 8)
        app.suspend(800)
        app.gc_start(801, 9)
        etl.sample(1000, 102, 0x1000)
    rows = cli.rows("gc", tmp_path / "cut.etl")
    assert pick(rows, "number", "kind", "missing", "pause_ms", "duration_ms", "seen_pause_ms") == [
        (7, None, "start", None, None, 300), (8, "blocking", None, 10, 10, 10), (9, "blocking", "end", None, None, 200)]
    keys = "count", "incomplete", "pause_ms", "mean_pause_ms", "max_pause_ms", "paused_percent"
    assert pick(cli.rows("gc", tmp_path / "cut.etl", "--group-by=process"), *keys) == [(3, 2, 510, 10, 300, 51)]


def test_a_pause_does_not_reach_across_lost_events(cli, tmp_path):
    with EtlWriter(tmp_path / "lossy.etl", lost_events=50) as etl:
        app = Iis(etl)
        app.suspend(10)
        app.gc_start(11, 1)
        app.gc_stop(900, 6)
        app.restart(901)
    assert pick(cli.rows("gc", tmp_path / "lossy.etl"), "number", "missing", "seen_pause_ms") == [
        (1, "end", 1), (6, "start", 1)]


def test_a_selection_without_the_restarts_has_no_pause_times(cli, trace, tmp_path):
    cli.run("save", trace, "--type=GC/(Start|Stop|Suspend)", "-o", tmp_path / "saved.tlark")
    assert pick(cli.rows("gc", tmp_path / "saved.tlark", "--group-by=process"), "count", "pause_ms", "paused_percent") \
        == [(4, None, None)]


def test_wrong_usage(cli, trace):
    assert "no column “day”" in cli.run("gc", trace, "--group-by=day", status=2).stderr
    assert "not by event type, text" in cli.run("gc", trace, "--text=x", status=2).stderr
