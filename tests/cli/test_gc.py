import pytest

from etl_writer import EtlWriter
from request_scenes import Iis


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


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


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


def test_wrong_usage(cli, trace):
    assert "process or generation" in cli.run("gc", trace, "--group-by=day", status=2).stderr
    assert "process and time only" in cli.run("gc", trace, "--text=x", status=2).stderr
