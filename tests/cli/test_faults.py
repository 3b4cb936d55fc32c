"""What the machine may do to a running command: kill it, fill its disk, or change its input."""

import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from etl_writer import write_shop_trace
from held_reads import Hold
from programs import CLI, SOURCE, Cli

ORDERS = 14_000  # two blocks


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.etl"
    return path, write_shop_trace(path, ORDERS, samples=True, buffer_size=65536)


@pytest.fixture(scope="module")
def spread(tmp_path_factory):
    """The sample trace so often over, as separate recordings, that it fills several blocks."""
    folder = tmp_path_factory.mktemp("spread")
    cli = Cli(folder / "private")
    cli.run("save", SOURCE / "data/sample/sample.tlark", "-o", folder / "one.tlark")
    copies = [shutil.copy(folder / "one.tlark", folder / f"{i}.tlark") for i in range(26)]
    for i, copy in enumerate(copies):
        with closing(sqlite3.connect(copy)) as database, database:
            database.execute("UPDATE sources SET origin = ?", [bytes([i + 1] * 16)])
    cli.run("save", *copies, "-o", folder / "all.tlark")
    assert count(cli, folder / "all.tlark") > 65536
    return folder / "all.tlark"


def count(cli, path, *options):
    return int(cli.run("events", path, "--count", *options).stdout)


def kill_at_random(cli, command, after_each):
    """Kills it at ten moments of the time that a whole run takes."""
    started = time.monotonic()
    cli.run(*command)
    whole, rng, killed = time.monotonic() - started, random.Random(1), 0
    for _ in range(10):
        after_each()
        with subprocess.Popen([CLI, *map(str, command)], env=cli.env, stdout=subprocess.DEVNULL) as child:
            time.sleep(whole * rng.random() ** 2)
            child.kill()
        killed += child.returncode == -signal.SIGKILL
    after_each()
    assert killed > 0


def test_a_killed_import_leaves_no_wrong_index(cli, large):
    path, events = large

    def check_and_forget():
        assert count(cli, path) == events
        for entry in Path(cli.env["XDG_CACHE_HOME"]).glob("tracelark/*.tlark"):
            entry.unlink()

    kill_at_random(cli, ["info", path], check_and_forget)


def test_a_killed_save_leaves_the_old_file_or_the_new(cli, large, tmp_path):
    path, events = large
    out = tmp_path / "out.tlark"

    def check_and_reset():
        assert out.read_bytes() == b"mine" or (count(cli, out), cli.info(out)["complete"]) == (events, True)
        out.write_bytes(b"mine")

    count(cli, path)
    kill_at_random(cli, ["save", path, "-o", out, "--overwrite"], check_and_reset)


@pytest.mark.parametrize("verb", [["save"], ["events", "--format=csv"]])
def test_a_killed_export_leaves_no_hidden_file(cli, large, tmp_path, verb):
    folder = tmp_path / "out"
    folder.mkdir()

    def check_and_empty():
        assert [path.name for path in folder.iterdir()] in ([], ["result"])
        (folder / "result").unlink(missing_ok=True)

    count(cli, large[0])
    kill_at_random(cli, [*verb, large[0], "-o", folder / "result"], check_and_empty)


@pytest.mark.parametrize("verb", ["save", "report", "events"])
@pytest.mark.parametrize("before, after", [(None, 0o600), (0o644, 0o600), (0o600, 0o600), (0o400, 0o400)])
def test_what_is_written_is_private_and_no_mode_widens(cli, tmp_path, verb, before, after):
    write_shop_trace(tmp_path / "shop.etl", 1)
    out = tmp_path / "result"
    if before:
        out.touch()
        out.chmod(before)
    cli.run(verb, tmp_path / "shop.etl", "-o", out, "--overwrite", umask=0)
    assert out.stat().st_mode & 0o777 == after and out.stat().st_size > 0


@pytest.mark.parametrize("room", [1000, 100_000, 300_000])
def test_a_full_disk_ends_an_import_with_its_cause(cli, large, room):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = cli.run("events", large[0], "--count", status=1, preexec_fn=fill_the_disk)
    assert done.stdout == "" and "Cannot write" in done.stderr and "too large" in done.stderr
    assert not list(Path(cli.env["XDG_CACHE_HOME"]).glob("tracelark/*"))
    assert count(cli, large[0]) == large[1]


@pytest.mark.parametrize("change", ["vanishes", "shrinks"])
def test_a_trace_that_changes_under_the_import(cli, large, tmp_path, change):
    path, hold = tmp_path / "changing.etl", Hold(tmp_path, 65536 * 20 + 4000)
    path.write_bytes(large[0].read_bytes())
    with subprocess.Popen([CLI, "events", path, "--count"], env={**cli.env, **hold.env}, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            hold.wait()
            path.unlink() if change == "vanishes" else path.write_bytes(b"")
        finally:
            hold.release()
        output, errors = child.communicate()
    if change == "vanishes":
        assert (child.returncode, int(output)) == (0, large[1])
    else:
        assert (child.returncode, output) == (1, "") and "changing.etl" in errors


def test_results_do_not_depend_on_the_number_of_cores(cli, large):
    cli.env["TRACELARK_CACHE_MB"] = "0"
    for command in (["events", "--text=zoë", "--sort=-total,customer", "--format=csv"],
                    ["events", "--group-by=approved", "--measure=amount", "--format=csv"], ["threads"],
                    ["stacks"], ["events", "--histogram"], ["events", "--type=Order", "--stats"]):
        outputs = set()
        for cores in ("1", "5"):
            cli.env["TRACELARK_THREADS"] = cores
            outputs.add(cli.run(*command, large[0]).stdout)
        assert len(outputs) == 1 and outputs.pop().count("\n") > 2


@pytest.mark.parametrize("command", [
    ["requests"], ["requests", "--waterfall"], ["gc"], ["processes"], ["threads"], ["types", "--text=e"],
    ["stacks", "--kind=thread-time", "--by-activity"], ["stacks", "--kind=events", "--tree"],
    ["events", "--type=Stop", "--columns=DURATION_MSEC ActivityInfo CallStack"],
], ids=" ".join)
def test_analyses_do_not_depend_on_the_number_of_cores(cli, spread, command):
    outputs = set()
    for cores in ("1", "5"):
        cli.env["TRACELARK_THREADS"] = cores
        outputs.add(cli.run(*command, spread, "--format=jsonl").stdout)
    assert len(outputs) == 1 and outputs.pop()


@pytest.mark.parametrize("statement, words", [
    ("CREATE TRIGGER t AFTER INSERT ON facts BEGIN DELETE FROM blocks; END", "refused"),
    ("DROP TABLE facts; CREATE VIEW facts AS WITH RECURSIVE n(id) AS (SELECT 0 UNION SELECT id + 1 FROM n) "
     "SELECT id, 0, 'a', 'b' FROM n", "refused"),
    ("ALTER TABLE blocks ADD COLUMN more AS (zeroblob(1000000000))", "refused"),
    ("CREATE TABLE theirs(a)", "refused"),
    ("PRAGMA application_id = 7", "SQLite database"),
    ("PRAGMA user_version = 900", "format 900, which is newer"),
])
def test_a_strangers_archive_is_refused_by_cause(cli, tmp_path, statement, words):
    write_shop_trace(tmp_path / "a.etl")
    cli.run("save", tmp_path / "a.etl", "-o", tmp_path / "theirs.tlark")
    with closing(sqlite3.connect(tmp_path / "theirs.tlark")) as database:
        database.executescript(statement)
    errors = cli.run("info", tmp_path / "theirs.tlark", status=1).stderr
    assert "theirs.tlark" in errors and words in errors


def test_a_damaged_block_costs_only_itself(cli, large, tmp_path):
    cli.run("save", large[0], "-o", tmp_path / "a.tlark")
    with closing(sqlite3.connect(tmp_path / "a.tlark")) as database:
        database.executescript("UPDATE columns SET data = substr(data, 1, 99) "
                               "WHERE id = (SELECT min(id) FROM blocks) * 256 + 17")
    done = cli.run("events", tmp_path / "a.tlark", "--type=Order/Start", "--columns=orderId", "--format=csv")
    orders = [int(line.rpartition(",")[2]) for line in done.stdout.splitlines()[1:]]
    assert "1 block of the archive is damaged" in done.stderr
    assert 1000 < orders[0] and orders == list(range(orders[0], 1000 + ORDERS))
