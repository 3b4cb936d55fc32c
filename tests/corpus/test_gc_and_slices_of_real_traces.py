"""Heap sizes, reasons and paused shares of real traces, and slices saved from them."""

import random

import pytest

from programs import SHARED
from slices import check_slice

X64, X86 = SHARED / "corpus/etl/net.4.5.2.x64.etl.zip", SHARED / "corpus/etl/net.4.5.x86.etl.zip"


def test_the_peak_comes_from_the_private_provider(cli):
    histories = cli.rows("events", X64, "--type=Private/GC/PerHeapHistory", "--process=Test.x64")
    sizes = [sum(heap["SizeBefore"] for heap in event["fields"]["Values"][:4]) for event in histories]
    assert [row["before_bytes"] for row in cli.rows("gc", X64, "--process=Test.x64")] == sizes
    [total] = cli.rows("gc", X64, "--process=Test.x64", "--group-by=process")
    assert total["peak_bytes"] == max(sizes) == pytest.approx(4.23e6, rel=0.01)
    assert total["max_after_bytes"] == 58_744


def test_a_poor_manifest_hides_no_reasons_or_sizes(cli):
    trace = SHARED / "cases/public/GCAnalysisExamples.etl.zip"
    rows = cli.rows("gc", trace)
    assert len(rows) == 742 and all(row["before_bytes"] > 0 and row["reason"].isalpha() for row in rows)
    assert sum(total["induced"] for total in cli.rows("gc", trace, "--group-by=process")) == 79


def test_the_paused_share_of_a_slice(cli, tmp_path):
    check_slice(cli, X86, 1500, 2500, tmp_path / "slice.tlark")
    [total] = cli.rows("gc", tmp_path / "slice.tlark", "--group-by=process")
    assert total["paused_percent"] == pytest.approx(4.28, abs=0.01)


@pytest.mark.parametrize("name", ["etl/iis-freb.etl", "etl/iis-freb2.etl", "etl/HTTP_Server.etl",
                                  "etl/iis-logging.etl", "nettrace/webapp-net10.nettrace"])
def test_slices_that_cut_through_requests(cli, tmp_path, name):
    trace, rng = SHARED / "corpus" / name, random.Random(name)
    rows = cli.rows("requests", trace)
    for _ in range(3):
        start, end = sorted(round(row["start_ms"] + rng.random() * row["seen_ms"], 3) for row in rng.sample(rows, 2))
        assert any(row["missing"] for row in check_slice(cli, trace, start, end, tmp_path / "slice.tlark")[0])
