"""Saved slices of real traces, and real files that overlap."""

import zipfile

import pytest

import same_answers
from programs import SHARED

X86 = SHARED / "corpus/etl/net.4.5.x86.etl.zip"


@pytest.mark.parametrize("name", ["public/etw.etl", "public/contention.nettrace", "made/npgsql-and-http.tlark"])
def test_a_slice_answers_as_its_range(cli, tmp_path, name):
    same_answers.check_slices(cli, SHARED / "cases" / name, tmp_path, seed=3, longest=400)


def test_a_part_adds_nothing_to_its_trace(cli, tmp_path):
    same_answers.check_overlaps(cli, SHARED / "cases/public/etw.etl", tmp_path, seed=4, longest=400)


def test_rates_of_a_slice_divide_by_its_length(cli, tmp_path):
    saved = same_answers.save_slice(cli, X86, 1500, 2500, tmp_path / "slice.tlark")
    assert cli.rows("processes", saved)[0]["average_cpus"] == pytest.approx(0.971, abs=0.001)
    paused = max(row["paused_percent"] for row in cli.rows("gc", saved, "--group-by=process"))
    assert paused == pytest.approx(4.28, abs=0.01)


def test_a_zip_beside_its_etl(cli, tmp_path):
    container = SHARED / "corpus/etl/TraceLoggingTester.etl.zip"
    with zipfile.ZipFile(container) as members:
        (etl,) = [members.extract(name, tmp_path) for name in members.namelist() if name.endswith(".etl")]
    alone, together = cli.info(container), cli.info(container, etl)
    assert all(together[key] == alone[key] for key in ("events", "processes", "threads", "warnings"))
