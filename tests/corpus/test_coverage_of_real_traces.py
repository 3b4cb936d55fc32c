"""Threads and processes of real traces have figures only for the time that those cover."""

from collections import Counter

import pytest

from programs import SHARED
from schedule_checks import check_slice, random_ranges

CUT_DOWN = SHARED / "cases/public/etw.etl"
X86 = SHARED / "corpus/etl/net.4.5.x86.etl.zip"


def test_a_file_cut_down_to_one_process_tree(cli):
    threads = cli.rows("threads", CUT_DOWN)
    assert (threads[0]["tid"], round(threads[0]["cpu_ms"], 1)) == (41188, 466.2)
    others = [row for row in threads if row["tid"] in (37456, 29264, 2868)]
    assert [(row["cpu_ms"], row["blocked_ms"], row["unknown_ms"] > 5000) for row in others] == [(None, None, True)] * 3
    assert "cut down to some processes" in cli.run("threads", CUT_DOWN).stderr


def test_real_switches_agree_with_the_samples_beside_them(cli):
    """Windows took a sample each ms."""
    samples = Counter(event["tid"] for event in cli.rows("events", CUT_DOWN, "--type=PerfInfo/Sample$"))
    measured = {row["tid"]: row["cpu_ms"] for row in cli.rows("threads", CUT_DOWN) if row["cpu_ms"] is not None}
    assert set(samples) <= set(measured)
    assert measured == pytest.approx({tid: samples[tid] for tid in measured}, rel=0.05, abs=2)


def test_a_file_cut_short_claims_no_more_than_the_whole_one(cli, tmp_path):
    """The buffers of most processors are at the end of the file, so a thread may have run where nothing is left."""
    (tmp_path / "cut.etl").write_bytes(CUT_DOWN.read_bytes()[:700_000])
    whole = {row["tid"]: row for row in cli.rows("threads", CUT_DOWN)}
    threads = [row for row in cli.rows("threads", tmp_path / "cut.etl") if row["cpu_ms"]]
    assert len(threads) > 3
    for row in threads:
        assert all(row[key] <= whole[row["tid"]][key] for key in ("cpu_ms", "ready_ms", "blocked_ms")), row


def test_a_slice_has_the_rate_of_its_range(cli, tmp_path):
    check_slice(cli, [X86], 1500, 2500, tmp_path)
    assert round(cli.rows("processes", tmp_path / "1500-2500.tlark")[0]["average_cpus"], 3) == 0.971


def test_random_ranges_fit_and_slices_answer_alike(cli, tmp_path):
    ranges = [(330, 700), *random_ranges(cli, [CUT_DOWN], 3, seed=14)]
    assert sum(check_slice(cli, [CUT_DOWN], *bounds, tmp_path) for bounds in ranges) > 0


def test_defunct_processes_did_not_live_through_the_trace(cli):
    """Of the 126 that the last rundown lists, wpr has an exit time within the trace."""
    processes = cli.rows("processes", SHARED / "corpus/etl/TraceLoggingTester.etl.zip")
    assert [(row["duration_ms"], row["covered_ms"]) for row in processes if row["defunct"]] == [(0, 0)] * 125
    assert [round(row["duration_ms"]) for row in processes if row["pid"] == 3296] == [522]
