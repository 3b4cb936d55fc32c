"""Files that hold parts of one recording contribute each event, process and thread once."""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from itertools import permutations
from uuid import UUID

import pytest

from etl_writer import EtlWriter, write_shop_trace
from programs import SOURCE

GOLDEN = SOURCE / "tests/golden/format-1"


@pytest.fixture
def shop(tmp_path):
    write_shop_trace(tmp_path / "shop.etl", 160, samples=True, lost_events=4)
    return tmp_path / "shop.etl"


def save(cli, trace, name, *options):
    cli.run("save", trace, *options, "-o", trace.with_name(name))
    return trace.with_name(name)


def list_events(cli, *files):
    """Of two equal files the first gives its name."""
    return [{**row, "file": None} for row in cli.rows("events", *files)]


def check_as_alone(cli, whole, *files):
    alone, events = cli.info(whole), list_events(cli, whole)
    for order in files, files[::-1]:
        info = cli.info(*order)
        assert all(info[key] == alone[key] for key in ("events", "processes", "threads", "lost", "warnings")), order
        assert len(info["sources"]) == len(alone["sources"]) and any("counted once" in note for note in info["notes"])
        assert list_events(cli, *order) == events


def test_copies_of_a_file(cli, tmp_path, shop):
    with zipfile.ZipFile(tmp_path / "shop.etl.zip", "w") as container:
        container.write(shop, "shop.etl")
    (tmp_path / "cut.etl").write_bytes(shop.read_bytes()[:20000])
    for copy in tmp_path / "shop.etl.zip", shutil.copy(shop, tmp_path / "again.etl"), tmp_path / "cut.etl":
        check_as_alone(cli, shop, shop, copy)


@pytest.mark.parametrize("options", [[], ["--type=Stop"], ["--process=billing"], ["--redact", "--start=500"]])
def test_a_selection_beside_its_source(cli, shop, options):
    check_as_alone(cli, shop, shop, save(cli, shop, "part.tlark", *options))


def test_a_selection_twice_keeps_its_durations(cli, tmp_path, shop):
    stops = save(cli, shop, "stops.tlark", "--type=Order/Stop")
    expected = cli.run("events", stops, "--format=csv").stdout
    assert "DURATION_MSEC" in expected
    assert cli.run("events", stops, shutil.copy(stops, tmp_path / "again.tlark"), "--format=csv").stdout == expected


def test_a_selection_keeps_its_durations_among_other_files(cli, tmp_path, shop):
    write_shop_trace(tmp_path / "other.etl", 1500, machine="SHOP-02")
    stops = save(cli, shop, "stops.tlark", "--type=Order/Stop")
    question = "--type=Order/Stop", "--columns=DURATION_MSEC"
    expected = cli.rows("events", tmp_path / "other.etl", shop, *question)
    assert cli.rows("events", tmp_path / "other.etl", stops, *question) == expected
    assert all(row["fields"]["DURATION_MSEC"] >= 3 for row in expected)


def test_selections_by_different_filters_add_up(cli, shop):
    files = save(cli, shop, "a.tlark", "--type=Order|Payment"), save(cli, shop, "b.tlark", "--type=Payment|Stock")
    union = save(cli, shop, "union.tlark", "--type=Order|Payment|Stock")
    check_as_alone(cli, union, *files)


def test_time_between_slices_is_not_covered_until_another_fills_it(cli, shop):
    first, middle, last = (save(cli, shop, f"{start}.tlark", f"--start={start}", f"--end={end}")
                           for start, end in [(100, 500), (450, 850), (800, 1500)])
    info = cli.info(first, last)
    assert info["covered_ms"] == 1100 and "between 500.000 and 800.000 ms" in info["warnings"][-1]
    assert [(gap["reason"], gap["start_ms"], gap["end_ms"]) for gap in info["gaps"]] == [("not_selected", 500, 800)]
    count = len(cli.rows("events", shop, "--start=100", "--end=1500"))
    for order in permutations([first, middle, last]):
        info = cli.info(*order)
        assert (info["covered_ms"], info["gaps"], info["events"]) == (1400, [], count)


def test_identical_events_within_a_file_stay(cli, tmp_path):
    with EtlWriter(tmp_path / "same.etl") as etl:
        for at in 1, 1, 1, 2, 2, 3:
            etl.event(at, UUID(int=7), 1, b"same", pid=1, tid=2)
    early = save(cli, tmp_path / "same.etl", "early.tlark", "--start=1", "--end=2")
    late = save(cli, tmp_path / "same.etl", "late.tlark", "--start=2")
    assert [row["time_ms"] for row in cli.rows("events", early, late)] == [1, 1, 1, 2, 2, 3]


def test_other_recordings_with_the_same_events_are_not_joined(cli, tmp_path, shop):
    count = write_shop_trace(tmp_path / "other.etl", 160, samples=True, machine="SHOP-02")
    info = cli.info(tmp_path / "other.etl", save(cli, shop, "all.tlark"))
    assert (info["events"], len(info["sources"])) == (2 * count, 2)


def test_a_selection_without_an_origin_is_known_by_its_events(cli, tmp_path, shop):
    """As one of format 1 is."""
    part = save(cli, shop, "part.tlark", "--start=300", "--end=900")
    with closing(sqlite3.connect(part)) as database, database:
        database.execute("UPDATE sources SET origin = NULL, name = 'renamed.etl'")
    check_as_alone(cli, shop, shop, part)


def test_a_format_1_selection_beside_one_of_its_sources(cli, tmp_path):
    count = write_shop_trace(tmp_path / "shop.etl", 3, samples=True, lost_events=4)
    selection = GOLDEN / "selection.tlark"
    of_shop = len(cli.rows("events", tmp_path / "shop.etl", "--text=!tier="))
    alone = cli.info(selection)
    for order in permutations([tmp_path / "shop.etl", selection]):
        info = cli.info(*order)
        assert info["events"] == alone["events"] - of_shop + count
        assert (len(info["sources"]), info["processes"], info["lost"]) == (4, alone["processes"], 4)
