"""The cache of imported traces: used when it is right, and never when it is not."""

import ctypes
import os
import subprocess
import time
from pathlib import Path

import pytest

from etl_writer import write_shop_trace
from held_reads import Hold
from programs import CLI


@pytest.fixture
def cache(cli):
    return Path(cli.env["XDG_CACHE_HOME"]) / "tracelark"


@pytest.fixture
def trace(tmp_path):
    (tmp_path / "traces").mkdir()
    write_shop_trace(tmp_path / "traces/shop.etl")
    return tmp_path / "traces/shop.etl"


def test_second_open_uses_the_private_entry(cli, cache, trace):
    first = cli.rows("events", trace)
    [entry] = cache.iterdir()
    made = entry.stat()
    assert (made.st_mode & 0o777, cache.stat().st_mode & 0o777) == (0o600, 0o700)
    assert cli.rows("events", trace.name, cwd=trace.parent) == first
    assert [path.stat().st_ino for path in cache.iterdir()] == [made.st_ino]
    assert list(trace.parent.iterdir()) == [trace]


def test_rewritten_file_of_the_same_size_and_date_is_imported_again(cli, trace):
    assert cli.rows("types", trace, "--text=Uxa") == []
    before = trace.stat()
    trace.write_bytes(trace.read_bytes().replace("Ada".encode("utf-16-le"), "Uxa".encode("utf-16-le")))
    os.utime(trace, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert cli.rows("types", trace, "--text=Uxa") != []


def spoil_events(entry):
    data = bytearray(entry.read_bytes())
    at = -1
    while (at := data.find(b"\x28\xb5\x2f\xfd", at + 1)) >= 0:
        data[at] = 0
    entry.write_bytes(data)


@pytest.mark.parametrize("spoil", [lambda entry: entry.write_bytes(b""), lambda entry: os.truncate(entry, 20000),
                                   spoil_events])
def test_damaged_entry_is_rebuilt(cli, cache, trace, spoil):
    expected = cli.run("events", trace).stdout
    spoil(*cache.iterdir())
    done = cli.run("events", trace)
    assert (done.stdout, done.stderr) == (expected, "")


def test_damage_that_left_no_mark_is_told_and_then_mended(cli, cache, trace):
    expected = cli.run("events", trace).stdout
    [entry] = cache.iterdir()
    before = entry.stat()
    spoil_events(entry)
    os.utime(entry, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "cached index" in cli.run("events", trace).stderr
    assert cli.run("events", trace).stdout == expected


def test_least_recently_used_go_first(cli, cache, tmp_path):
    cli.env["TRACELARK_CACHE_MB"] = "1"
    entries = []
    while all(entry.exists() for entry in entries):
        assert len(entries) < 50
        path = tmp_path / f"{len(entries)}.etl"
        write_shop_trace(path, orders=1)
        cli.info(path)
        entries += set(cache.iterdir()) - set(entries)
        os.utime(entries[-1], ns=(time.time_ns() - (100 - len(entries)) * 10**9, entries[-1].stat().st_mtime_ns))
        cli.info(tmp_path / "0.etl")
    assert [entry for entry in entries if not entry.exists()] == [entries[1]]
    assert sum(entry.stat().st_size for entry in cache.iterdir()) <= 1 << 20


@pytest.mark.parametrize("fate, stays", [("nothing", True), ("deleted", False), ("rewritten", False),
                                         ("unused for 29 days", True), ("unused for 31 days", False)])
def test_an_index_goes_with_its_trace_or_after_30_days(cli, cache, tmp_path, trace, fate, stays):
    cli.info(trace)
    [entry] = cache.iterdir()
    if fate == "deleted":
        trace.unlink()
    elif fate == "rewritten":
        write_shop_trace(trace, orders=2)
    elif fate.startswith("unused"):
        os.utime(entry, ns=(time.time_ns() - int(fate.split()[2]) * 86400 * 10**9, entry.stat().st_mtime_ns))
    used = entry.stat().st_atime_ns
    write_shop_trace(tmp_path / "other.etl", orders=1)
    cli.info(tmp_path / "other.etl")
    assert entry.exists() == stays
    assert not stays or entry.stat().st_atime_ns == used


def test_only_our_stale_temporaries_are_removed(cli, cache, trace):
    cache.mkdir()
    for name in ".tracelark-stale", ".tracelark-fresh", "mine.tlark":
        (cache / name).write_text("x")
        if "fresh" not in name:
            os.utime(cache / name, (0, 0))
    cli.info(trace)
    assert {path.name for path in cache.iterdir() if len(path.name) < 40} == {".tracelark-fresh", "mine.tlark"}


@pytest.mark.parametrize("setting", [{"XDG_CACHE_HOME": "/dev/null/cache"}, {"TRACELARK_CACHE_MB": "0"}])
def test_opening_needs_no_cache(cli, tmp_path, trace, setting):
    cli.env.update(setting)
    assert len(cli.rows("events", trace, "--type=Order/Start")) == 20
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [trace]


def heed_permissions():
    """Takes CAP_DAC_OVERRIDE from root's next program. For others it fails, and need not work."""
    ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)  # PR_CAPBSET_DROP


@pytest.mark.parametrize("state", ["empty", "filled", "damaged"])
def test_a_read_only_cache_is_left_as_it_is(cli, cache, trace, state):
    expected = cli.run("events", trace).stdout
    [entry] = cache.iterdir()
    if state == "damaged":
        os.truncate(entry, 20000)
    entry.unlink() if state == "empty" else entry.chmod(0o400)
    before = {path: path.read_bytes() for path in cache.iterdir()}
    cache.chmod(0o500)
    try:
        assert cli.run("events", trace, preexec_fn=heed_permissions).stdout == expected
    finally:
        cache.chmod(0o700)
    assert {path: path.read_bytes() for path in cache.iterdir()} == before


def test_simultaneous_opens_agree(cli, cache, trace):
    children = [subprocess.Popen([CLI, "types", trace], env=cli.env, stdout=subprocess.PIPE) for _ in range(4)]
    outputs = {child.communicate(timeout=120)[0].decode() for child in children}
    assert outputs == {cli.run("types", trace).stdout} and len(list(cache.iterdir())) == 1


def test_file_that_changes_while_it_is_read_is_not_kept(cli, cache, tmp_path, trace):
    hold = Hold(tmp_path, trace.stat().st_size // 2)
    with subprocess.Popen([CLI, "info", trace], env={**cli.env, **hold.env}, text=True, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE) as child:
        hold.wait()
        os.utime(trace, (0, 0))
        hold.release()
        assert "changed while it was being read" in child.communicate(timeout=120)[1]
    assert not list(cache.glob("*"))
    assert cli.info(trace)["warnings"] == []
