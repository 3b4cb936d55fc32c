"""Archives that were cut short or partly wiped out on their way."""

import sqlite3
from contextlib import closing

import pytest

from damage import cuts
from etl_writer import write_shop_trace
from programs import SOURCE, Cli

GOLDEN = SOURCE / "tests/golden/format-1/collection.tlark"
BLOCK_EVENTS = 65536


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """An archive of two blocks, and the number of its events."""
    folder = tmp_path_factory.mktemp("whole")
    count = write_shop_trace(folder / "shop.etl", 20_000, samples=True, buffer_size=65536)
    Cli(folder / "private").run("save", folder / "shop.etl", "-o", folder / "whole.tlark")
    return folder / "whole.tlark", count


def check_first_block_is_left(cli, path, whole):
    info = cli.info(path)
    assert 0 < info["events"] <= BLOCK_EVENTS and info["events"] + info["unreadable_events"] == whole[1]
    assert not info["complete"] and any(f"{info['events']:,} of the" in warning for warning in info["warnings"])
    assert info["covered_ms"] < info["duration_ms"]
    counted = cli.run("events", path, "--count")
    assert int(counted.stdout) == info["events"] and "warning" in counted.stderr
    types = cli.rows("types", path)
    assert sum(row["count"] for row in types) == info["events"]
    assert sum(row["with_stack"] for row in types) == info["with_stack"]
    assert cli.rows("events", path, "--limit=50") == cli.rows("events", whole[0], "--limit=50")
    return info


def test_a_cut_archive_opens_with_the_blocks_that_it_has(cli, tmp_path, whole):
    data = whole[0].read_bytes()
    (tmp_path / "cut.tlark").write_bytes(data[:len(data) * 19 // 20])
    info = check_first_block_is_left(cli, tmp_path / "cut.tlark", whole)
    assert "cut short" in info["warnings"][0] and [fault["kind"] for fault in info["faults"]] == ["cut"]
    assert cli.info(tmp_path / "cut.tlark", whole[0])["events"] == whole[1]


def test_an_archive_whose_end_is_zeros_is_damaged(cli, tmp_path, whole):
    data = whole[0].read_bytes()
    (tmp_path / "zeros.tlark").write_bytes(data[:len(data) * 9 // 10].ljust(len(data), b"\0"))
    assert "damaged" in check_first_block_is_left(cli, tmp_path / "zeros.tlark", whole)["verdict"]


@pytest.mark.parametrize("table, row, readable", [("columns", "min(id) + 10", False), ("stacks", "min(id)", True)])
def test_info_finds_damage_that_opening_does_not(cli, tmp_path, whole, table, row, readable):
    path = tmp_path / "damaged.tlark"
    path.write_bytes(whole[0].read_bytes())
    assert "healthy" in cli.info(path)["verdict"]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"UPDATE {table} SET data = zeroblob(100) WHERE id = (SELECT {row} FROM {table})")
    info = cli.info(path)
    assert "damaged" in info["verdict"] and not info["complete"] and (info["events"] == whole[1]) == readable
    cli.run("report", path, "-o", tmp_path / "report.html")
    assert "This trace is damaged" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("version", [1, 2])
def test_no_cut_or_wiped_end_passes_for_whole(cli, tmp_path, version):
    path = tmp_path / "part.tlark"
    cli.run("save", GOLDEN, "-o", path)
    data = (GOLDEN if version == 1 else path).read_bytes()
    for label, head in cuts(data, 8):
        for damaged in head, head.ljust(len(data), b"\0"):
            path.write_bytes(damaged)
            done = cli.run("info", path, status=(0, 1))
            if done.returncode == 1:
                assert path.name in done.stderr, label
            else:
                assert "healthy" not in done.stdout or not any(data[len(head):]), label
