"""Heap snapshots of a real app."""

import re
from pathlib import Path

import pytest

from dotnet import within_memory
from leaks import LeakingApp, check_leaks_and_churn
from sessions import collecting, finish
from stored_bytes import find_stored

LINKS = 3_000_000


def test_each_kind_of_leak_is_found_and_churn_is_not(cli, tmp_path):
    check_leaks_and_churn(cli, tmp_path / "out.tlark", 10)
    assert find_stored(tmp_path / "out.tlark", ["Shop.Order", "card-4111"]) == ["Shop.Order"]


@pytest.fixture(scope="module")
def large():
    """It has a chain of 72 MB, whose events take 132 MB."""
    with LeakingApp() as app:
        app.post("/grow", LINKS)
        yield app


def take_snapshot(cli, out, app, *, status, limit_mb=None):
    """In a collection that records nothing else. Returns what the user is told."""
    prefix = within_memory(out.with_name("cgroup"), limit_mb) if limit_mb else ()
    with collecting(cli, "-o", out, "--pid", app.pid, "--profile=events", prefix=prefix) as collector:
        said = cli.run("snapshot", collector.name, "--heap", status=status).stderr
        collector.terminate()
        finish(collector)
    return said


def test_a_large_snapshot_arrives_whole(cli, tmp_path, large):
    take_snapshot(cli, tmp_path / "out.tlark", large, status=0)
    [row] = cli.rows("heap", tmp_path / "out.tlark", "--where=type == Shop.Link")
    assert (row["count"], row["retained_bytes"]) == (LINKS, 24 * LINKS)


def test_a_snapshot_is_refused_near_the_memory_limit(cli, tmp_path, large):
    said = take_snapshot(cli, tmp_path / "out.tlark", large, status=1, limit_mb=64)
    assert re.search(r"was refused: it would need about \d+(\.\d)? MB .* room for 47 MB", said)
    assert cli.rows("heap", tmp_path / "out.tlark", "--snapshots") == []


def test_a_snapshot_that_outgrows_the_estimate_is_incomplete(cli, tmp_path, large):
    """The collector uses 70% of the limit. That is a little more than the estimate here, and less than the events."""
    private_mb = int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{large.pid}/status").read_text())[1]) / 1024
    said = take_snapshot(cli, tmp_path / "out.tlark", large, status=1, limit_mb=int((private_mb + 8) / 0.7))
    assert "is incomplete" in said
    shown = cli.run("heap", tmp_path / "out.tlark", "--format=jsonl")
    assert shown.stdout == "" and "is incomplete" in shown.stderr
