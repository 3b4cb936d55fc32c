"""`findings --baseline` says what got worse, and tables compare only what both sides recorded."""

import shlex

import pytest

from comparison_scenes import write_run
from stack_scenes import write_services_trace


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("before") / "before.etl", 1)


def compare(cli, after, before, *options):
    return cli.rows("findings", after, f"--baseline={before}", *options)


@pytest.mark.parametrize("changes", [{}, {"seconds": 12}, {"seconds": 1}, {"cart_ms": 26}, {"cart_ms": 5},
                                     {"slow_carts": 1}, {"failures": 1}])
def test_noise_a_longer_run_and_an_improvement_are_no_findings(cli, before, tmp_path, changes):
    after = write_run(tmp_path / "after.etl", 2, **changes)
    assert compare(cli, after, before) == []


@pytest.mark.parametrize("changes, kind, words", [
    ({"cart_ms": 80, "machine": "web2"}, "requests", ["/cart got slower", "more in Pricing"]),
    ({"slow_carts": 8}, "requests", ["/cart is slow more often: 8 of 40", "up from 0 of 40", "in Pricing"]),
    ({"failures": 10}, "requests", ["/home fails more often: 10 of 40 requests, up from 0 of 40"]),
    ({"buffers": 3}, "allocation", ["w3wp rose from 20 MB a second to 60 MB a second", "is in Buffer"])])
def test_each_regression_is_named_once_and_has_evidence(cli, before, tmp_path, changes, kind, words):
    [finding] = compare(cli, write_run(tmp_path / "after.etl", 2, **changes), before)
    assert finding["kind"] == kind and all(each in finding["summary"] for each in words), finding
    evidence = cli.rows(*shlex.split(finding["command"])[1:])[0]
    assert evidence.get("route", evidence.get("type")) in finding["summary"] and evidence["count_baseline"] is not None


def test_two_ranges_of_one_trace(cli, tmp_path):
    trace = write_run(tmp_path / "one.etl", 1, failures=15)
    [finding] = compare(cli, trace, "2000..4000", "--end=1450")
    assert "15 of 15 requests, up from 0 of 20" in finding["summary"]
    assert compare(cli, trace, "0..1450", "--start=2000") == []


def test_programs_are_matched_by_name(cli, tmp_path):
    before = write_services_trace(tmp_path / "before.etl", {(0, "Idle"): 2000, (3000, "indexer"): 200, (7, "db"): 900})
    after = write_services_trace(tmp_path / "after.etl", {(0, "Idle"): 2000, (1104, "indexer"): 1200, (8, "db"): 900})
    [finding] = compare(cli, after, before)
    assert (finding["kind"], finding["pid"]) == ("cpu", 1104)
    assert finding["cost_ms_change"] == pytest.approx(1000, abs=2)
    [row] = cli.rows("processes", after, f"--baseline={before}", "--process=indexer (1104)")
    assert row["cpu_ms_baseline"] == pytest.approx(200, abs=1)


def test_what_the_baseline_did_not_record_is_unknown(cli, before, tmp_path):
    without = write_run(tmp_path / "without.etl", 2, buffers=0)
    [row] = cli.rows("allocations", before, f"--baseline={without}", "--group-by=type")
    assert (row["count"], row["count_baseline"], row["count_change"]) == (800, None, None)
    result = cli.run("findings", before, f"--baseline={without}", "--format=jsonl")
    assert result.stdout == "" and "did not record them: Allocations" in result.stderr


def test_a_comparison_says_what_only_the_baseline_recorded(cli, before, tmp_path):
    without = write_run(tmp_path / "without.etl", 2, buffers=0)
    assert "only the baseline recorded them: Allocations." in cli.run("findings", without, "--baseline", before).stderr
    assert "Not compared" not in cli.run("findings", without, "--baseline", without).stderr


def test_per_request(cli, before, tmp_path):
    after = write_run(tmp_path / "after.etl", 2, gone=True)
    [row] = cli.rows("allocations", after, f"--baseline={before}", "--group-by=type", "--per-request")
    assert (row["count"], row["count_baseline"]) == pytest.approx((800 / 121, 800 / 81))
    idle = write_services_trace(tmp_path / "idle.etl", {(7, "db"): 9})
    assert "no requests" in cli.run("types", idle, "--per-request", status=2).stderr
