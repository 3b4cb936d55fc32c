"""save, and archives among the files that are opened."""

import gzip
import resource
from datetime import timedelta

import pytest

from etl_writer import START, EtlWriter, write_shop_trace


@pytest.fixture
def shop(tmp_path):
    write_shop_trace(tmp_path / "shop.etl", samples=True, lost_events=4)
    return tmp_path / "shop.etl"


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/saved.tlark"


@pytest.mark.parametrize("filters", [[], ["--type=Order"], ["--process=billing", "--start=50"], ["--type=Sample"],
                                     ["--text=nothing has this"]])
def test_saved_rows_are_those_of_the_view(cli, shop, out, filters):
    expected = cli.rows("events", shop, *filters)
    assert cli.rows("save", shop, "-o", out, *filters) == [{"file": str(out), "events": len(expected), "masked": 0}]
    assert cli.rows("events", out) == expected
    assert cli.rows("types", out) == cli.rows("types", shop, *filters)
    before, after = cli.info(shop), cli.info(out)
    assert all(before[key] == after[key] for key in ("start_utc", "duration_ms", "sources", "warnings", "lost"))
    assert any("selection" in note for note in after["notes"]) == bool(filters)
    assert out.stat().st_mode & 0o777 == 0o600 and list(out.parent.iterdir()) == [out]


def test_selection_gives_no_other_process_away(cli, shop, out):
    cli.run("save", shop, "-o", out, "--type=Payment")
    assert [row["command_line"] for row in cli.rows("processes", out)] == ["C:\\Shop\\billing.exe --serve"]
    assert b"warehouse" not in out.read_bytes()


def test_users_layouts_go_along(cli, tmp_path, out):
    with EtlWriter(tmp_path / "bare.etl") as etl:
        source = etl.event_source("Demo", {"Tick": "n:UInt32@Level"}, {"Level": {7: "Seven"}})
        source.write(5, "Tick", 7, pid=1, tid=2)
        etl.event(6, source.guid, 99, b"\1", pid=1, tid=2)
    (tmp_path / "demo.man").write_bytes(source.xml())
    words = tmp_path / "bare.etl", "--schemas", tmp_path / "demo.man"
    cli.run("save", *words, "-o", out)
    assert cli.rows("events", out) == cli.rows("events", *words)
    assert "Seven" in cli.run("events", out, "--type=Demo/Tick").stdout


def test_existing_files_are_safe(cli, shop, out):
    out.write_text("precious")
    assert "--overwrite" in cli.run("save", shop, "-o", out, status=1).stderr
    cli.run("save", shop, "-o", out, "--overwrite", "--where=(", status=2)
    cli.info(shop)
    small = cli.run("save", shop, "-o", out, "--overwrite", status=1,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000)))
    assert out.name in small.stderr
    assert out.read_text() == "precious" and list(out.parent.iterdir()) == [out]
    assert "being read" in cli.run("save", shop, "-o", shop, "--overwrite", status=1).stderr
    cli.run("save", shop, "-o", out, "--overwrite")
    assert cli.info(out)["events"] == cli.info(shop)["events"]


def test_archives_merge_like_their_originals(cli, shop, tmp_path, out):
    other = tmp_path / "other.etl"
    write_shop_trace(other, machine="SHOP-02", start=START - timedelta(milliseconds=33.3))
    cli.run("save", shop, "-o", out)
    expected = cli.rows("events", shop, other)
    assert cli.rows("events", out, other) == expected
    assert cli.rows("events", other, out) == expected
    assert (cli.info(other, out)["with_stack"], cli.info(other, out)["lost"]) == (20, 4)


def test_archive_opens_from_a_pipe_and_a_container(cli, shop, out):
    cli.run("save", shop, "-o", out)
    for data in out.read_bytes(), gzip.compress(out.read_bytes()):
        assert cli.rows("events", "-", stdin=data) == cli.rows("events", shop)
    assert "standard input" in cli.run("info", "-", stdin=out.read_bytes()[:200], status=1).stderr


def test_durations_survive_without_their_start_events(cli, tmp_path, out):
    write_shop_trace(tmp_path / "long.etl", orders=12_000)
    stops = ["--type=Order/Stop", "--where=DURATION_MSEC > 3.5"]
    view = cli.run("events", tmp_path / "long.etl", *stops, "--format=csv").stdout
    assert "DURATION_MSEC" in view and view.count("\n") == 1 + 9600
    cli.run("save", tmp_path / "long.etl", *stops, "-o", out)
    assert cli.run("events", out, "--format=csv").stdout == view

    cli.run("save", out, "--where=DURATION_MSEC == 7", "-o", tmp_path / "again.tlark")
    rows = cli.rows("events", tmp_path / "again.tlark", "--columns=DURATION_MSEC")
    assert [row["fields"]["DURATION_MSEC"] for row in rows] == [7] * 2400
