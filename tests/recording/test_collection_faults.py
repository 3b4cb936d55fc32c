"""What goes wrong during a collection, and what is left."""

import errno
import os
import random
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from preload import preload
from programs import CLI
from puppet import Puppet
from sessions import PATIENCE, collecting, fields, finish, session, status, stop_event, wait_for

PROVIDER, EVENT = "syscalls:sys_enter_close", "syscalls/sys_enter_close"

# Each call is an event whose descriptor does not compress.
CALLS = """
import random
close = ctypes.CDLL(None).syscall
number = {"x86_64": 3, "aarch64": 57}[os.uname().machine]
def call(count):
    for _ in range(count):
        close(number, ctypes.c_ulong(random.getrandbits(63) | 1 << 30))
def call_for_ever():
    while True:
        call(500)
        time.sleep(0.01)
def count_for_ever():
    for serial in range(1 << 30, 1 << 31):
        close(number, ctypes.c_ulong(random.getrandbits(32) << 32 | serial))
        serial % 50 or time.sleep(0.01)
"""


@pytest.fixture
def target():
    with Puppet() as puppet:
        puppet.run(CALLS)
        yield puppet


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.tlark"


@pytest.fixture
def options(target, out):
    return ["-o", out, "--pid", target.pid, "--profile=events", "-p", PROVIDER]


def count(cli, out):
    return int(cli.run("events", out, "--type", EVENT, "--count").stdout)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_with_a_whole_file_however_often_it_comes(cli, target, out, options, number):
    with collecting(cli, *options) as collector:
        target.get("call(100)")
        wait_for(lambda: collector.send_signal(number) or collector.poll() is not None)
        finish(collector)
    assert cli.info(out)["complete"] and count(cli, out) == 100
    assert "interrupted" in stop_event(cli, out)["fields"]["reason"]
    assert sorted(os.listdir(out.parent)) == ["out.tlark", "private"] and cli.rows("query") == []


def test_a_killed_collector_loses_only_its_last_second(cli, target, out, options):
    before_start = time.monotonic()
    with session(cli, "s", *options) as collector:
        target.get("call(100)")
        written_ms = (time.monotonic() - before_start) * 1000
        # The session's own clock says when a second has passed, however starved it is.
        wait_for(lambda: status(cli, "s")["elapsed_ms"] > written_ms + 1000)
        os.kill(collector, signal.SIGKILL)
        wait_for(lambda: status(cli, "s")["state"] == "dead")
    assert not cli.info(out)["complete"] and count(cli, out) == 100
    assert target.get("1 + 1") == 2
    assert "dead" in cli.run("query").stdout and "killed" in cli.run("mark", "s", "after", status=1).stderr
    assert "was dead" in cli.run("stop", "s").stderr and cli.rows("query") == []


def collect_until_write(cli, options, **variables):
    return subprocess.run([*preload("kill-at-write", **variables), CLI, "collect", *map(str, options)],
                          env=cli.env, capture_output=True, text=True, timeout=PATIENCE)


def read_unbroken_run(cli, trace):
    """The serial numbers that count_for_ever() gave its events, of which none may be missing in between."""
    serials = [int(str(event["fd"]), 0) & 0xFFFFFFFF for event in fields(cli, trace, EVENT)]
    assert [serial - serials[0] for serial in serials] == list(range(len(serials)))
    return serials


def wait_for_commits(cli, name, ms):
    """The session's own clock says when the time has passed, however starved it is."""
    began = status(cli, name)["elapsed_ms"]
    wait_for(lambda: status(cli, name)["elapsed_ms"] > began + ms)


@pytest.mark.parametrize("kind", ["--max-mb=100", "--circular-mb=1"])
def test_a_kill_at_any_write_leaves_the_old_file_or_an_unbroken_run_of_events(cli, tmp_path, target, kind):
    def collect(name, **variables):
        (tmp_path / name).mkdir()
        out = tmp_path / name / "out.tlark"
        out.write_text("precious")
        options = ["-o", out, "--overwrite", "--pid", target.pid, "--profile=events", "-p", PROVIDER, kind]
        return out, collect_until_write(cli, [*options, "--duration=0.8"], **variables)

    target.send("count_for_ever()")
    assert collect("whole", KILL_TALLY=str(tmp_path / "tally"))[1].returncode == 0
    n_writes, chance, n_cut = (tmp_path / "tally").stat().st_size, random.Random(kind), 0
    for part in range(8):
        point = 1 + int(n_writes * (part + chance.random()) / 8)
        out, done = collect(f"{part}-at-{point}", KILL_AT=str(point))
        assert done.returncode in (0, -signal.SIGKILL), done.stderr
        if out.read_bytes() == b"precious":
            assert "Recording" not in done.stderr
            continue
        left = {path: path.read_bytes() for path in out.parent.iterdir()}
        # Replacing a file takes two calls. A kill between them leaves the new one, whole, under a hidden name.
        for hidden in left.keys() - {out}:
            assert hidden.name.startswith(".tracelark-") and cli.info(hidden)["complete"]
        serials = read_unbroken_run(cli, out)
        if cli.info(out)["complete"]:
            assert "time limit" in stop_event(cli, out)["fields"]["reason"]
        else:
            n_cut += len(serials) > 0
        assert left == {path: path.read_bytes() for path in out.parent.iterdir()}
    assert n_cut > 0 and target.process.poll() is None


@pytest.mark.parametrize("kind", ["--max-mb=100", "--circular-mb=1"])
def test_a_crash_of_the_machine_keeps_what_was_synced(cli, tmp_path, target, options, kind):
    """After a crash, each sector and the length are as at one sync or as at the next."""
    (tmp_path / "syncs").mkdir()
    with collecting(cli, *options, kind, prefix=preload("watch-syncs", SYNC_COPIES=tmp_path / "syncs")):
        target.send("count_for_ever()")
        wait_for(lambda: len(os.listdir(tmp_path / "syncs")) > 10)
    states = [path.read_bytes() for path in sorted((tmp_path / "syncs").iterdir())[3:10]]
    chance, crashed, newest = random.Random(kind), tmp_path / "crashed.tlark", []
    for pair in zip(states, states[1:]):
        length = len(chance.choice(pair))
        padded = [state.ljust(length, b"\0") for state in pair]
        crashed.write_bytes(b"".join(chance.choice(padded)[at:at + 512] for at in range(0, length, 512))[:length])
        newest.append(max(read_unbroken_run(cli, crashed), default=0))
    assert newest == sorted(newest) and newest[-1] > newest[0]


def test_a_disk_that_is_slow_to_sync_costs_no_events(cli, tmp_path, target, out, options):
    gate = tmp_path / "gate"
    gate.touch()
    with collecting(cli, *options, prefix=preload("watch-syncs", SYNC_WAITS_WHILE=gate)) as collector:
        target.get("call(1000)")
        wait_for(lambda: status(cli, collector.name)["events"] >= 1000)
        wait_for_commits(cli, collector.name, 700)
        assert count(cli, out) == 0
        gate.unlink()
        wait_for(lambda: count(cli, out) == 1000)


def test_stopped_readers_cost_no_events_and_read_on_afterwards(cli, tmp_path, target, out, options):
    gate = tmp_path / "gate"
    with collecting(cli, *options, "--circular-mb=1") as collector, closing(sqlite3.connect(out)) as foreign:
        target.get("call(100)")
        wait_for(lambda: count(cli, out) == 100)
        foreign.executescript("BEGIN; SELECT * FROM state")
        (page,) = foreign.execute("SELECT rootpage FROM sqlite_master WHERE name = 'blocks'").fetchone()
        gate.touch()
        holding = preload("hold-reads", HOLD_AT=(page - 1) * 4096, HOLD_WHILE=gate)
        with subprocess.Popen([*holding, CLI, "events", out, "--type=^Tracelark/Mark$", "--count"], env=cli.env,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as reader:
            try:
                wait_for(gate.read_text)
                for _ in range(7):
                    before = status(cli, collector.name)["events"]
                    target.get("call(10_000)")
                    wait_for(lambda: status(cli, collector.name)["events"] >= before + 10_000)
                cli.run("mark", collector.name, "last")
                cli.run("stop", collector.name)
            finally:
                gate.unlink()
            counted, said = reader.communicate(timeout=PATIENCE)
    assert counted == "1\n" and "damaged" not in said
    assert cli.info(out)["lost"] == 0 and out.stat().st_size <= 1_000_000


def test_a_live_file_can_be_moved_but_not_overwritten(cli, tmp_path, target, out, options):
    (tmp_path / "elsewhere").mkdir()
    moved, copy = tmp_path / "elsewhere/moved.tlark", tmp_path / "copy.tlark"
    with session(cli, "s", *options):
        target.get("call(100)")
        out.rename(moved)
        out.write_text("another file")
        target.get("call(100)")
        cli.run("snapshot", "s", "-o", copy)
        assert status(cli, "s")["output"] == str(moved) and count(cli, copy) == 200
        for words in (["save", copy], ["report", copy], ["events", copy], ["snapshot", "s"],
                      ["collect", "--pid", target.pid]):
            assert "is writing it" in cli.run(*words, "-o", moved, "--overwrite", status=1).stderr
        target.get("call(100)")
        cli.run("stop", "s")
    assert cli.info(moved)["complete"] and count(cli, moved) == 300 and out.read_text() == "another file"


def test_a_target_that_dies_keeps_its_events(cli, target, out, options):
    with collecting(cli, *options) as collector:
        target.send("call(100) or os.kill(os.getpid(), 9)")
        assert "processes ended" in finish(collector)
    assert cli.info(out)["complete"] and count(cli, out) == 100


def test_the_size_limit_stops_it(cli, target, out, options):
    with collecting(cli, *options, "--max-mb=1") as collector:
        target.send("call_for_ever()")
        assert "size limit" in finish(collector)
    info = cli.info(out)
    assert info["complete"] and "size limit" in info["warnings"][0] and 100_000 < out.stat().st_size <= 1_000_000


def test_it_stops_before_the_disk_is_full(cli, tmp_path, target):
    (tmp_path / "disk").mkdir()
    script = 'cd "$0" && mount -t tmpfs -o size=2m none disk && "$@" && cp disk/* . && stat -f -c %a disk >free'
    with collecting(cli, "-o", "disk/out.tlark", "--pid", target.pid, "--profile=events", "-p", PROVIDER,
                    prefix=["unshare", "-m", "sh", "-c", script, tmp_path]) as collector:
        target.send("call_for_ever()")
        assert "disk is nearly full" in finish(collector)
    assert cli.info(tmp_path / "out.tlark")["complete"] and count(cli, tmp_path / "out.tlark") > 1000
    assert int((tmp_path / "free").read_text()) > 0


def test_a_disk_that_fills_at_once_is_an_error_and_keeps_what_was_committed(cli, tmp_path, target):
    (tmp_path / "disk").mkdir()
    script = 'cd "$0" && mount -t tmpfs -o size=4m none disk && "$@"; ended=$?; cp disk/out.tlark* .; exit $ended'
    with collecting(cli, "-o", "disk/out.tlark", "--pid", target.pid, "--profile=events", "-p", PROVIDER,
                    prefix=["unshare", "-m", "sh", "-c", script, tmp_path]) as collector:
        target.get("call(100)")
        written_ms = cli.rows("query")[0]["elapsed_ms"]
        wait_for(lambda: cli.rows("query")[0]["elapsed_ms"] > written_ms + 1500)
        with open(f"/proc/{collector.pid}/cwd/disk/filler", "wb", buffering=0) as filler:
            while collector.poll() is None:
                try:
                    filler.write(bytes(1 << 20))
                except OSError as error:
                    assert error.errno == errno.ENOSPC
                    target.get("call(500)")
        said = collector.communicate(timeout=PATIENCE)[1]
    assert collector.returncode == 1 and "out.tlark" in said and "No space left" in said
    assert not cli.info(tmp_path / "out.tlark")["complete"] and count(cli, tmp_path / "out.tlark") >= 100


def test_a_file_that_is_deleted_ends_the_collection_with_an_error(cli, target, out, options):
    with collecting(cli, *options) as collector:
        out.unlink()
        target.send("call_for_ever()")
        said = collector.communicate(timeout=PATIENCE)[1]
    assert collector.returncode == 1 and str(out) in said and os.listdir(out.parent) == ["private"]


def test_a_closed_pipe_ends_neither_a_collection_nor_a_verb_badly(cli, target, out, options):
    with collecting(cli, *options, "-p", "Never-Heard") as collector:
        collector.stderr.close()
        target.get("call(100)")
        for words in (["query"], ["query", collector.name], ["providers"], ["stop", collector.name]):
            reading, writing = os.pipe()
            os.close(reading)
            done = subprocess.run([CLI, *words], env=cli.env, stdout=writing, stderr=writing, timeout=PATIENCE)
            os.close(writing)
            assert done.returncode == 0, words
        assert collector.wait(PATIENCE) == 0
    assert cli.info(out)["complete"] and count(cli, out) == 100


def test_an_existing_output_is_replaced_only_if_asked_and_only_by_a_collection(cli, tmp_path, out):
    out.write_text("precious")
    for verb in (["collect"], ["start", "s"]):
        assert "--overwrite" in cli.run(*verb, "-o", out, "--", "touch", tmp_path / "ran", status=1).stderr
        assert "no-such" in cli.run(*verb, "-o", out, "--overwrite", "--", "/no-such", status=1).stderr
    assert out.read_text() == "precious" and cli.rows("query") == []
    cli.run("collect", "-o", out, "--overwrite", "--", "true")
    assert cli.info(out)["complete"] and out.stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir(tmp_path)) == ["out.tlark", "private"]


def test_every_lost_event_is_counted(cli, target, out, options):
    written = 300_000
    with collecting(cli, *options) as collector:
        collector.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, collector.pid, os.WSTOPPED)
        target.get(f"call({written})")
        collector.send_signal(signal.SIGCONT)
        collector.terminate()
        said = finish(collector)
    lost = cli.info(out)["lost"]
    assert lost > 0 and lost + count(cli, out) == written and f"{lost:,} lost" in said


def test_a_provider_that_never_spoke_is_reported(cli, target, out, options):
    with collecting(cli, *options, "-p", "Demo-Shop", "--stop-on=request>1s") as collector:
        collector.terminate()
        said = finish(collector)
    warnings = " ".join(cli.info(out)["warnings"])
    for name in (PROVIDER, "Demo-Shop"):
        assert f"{name} wrote no events" in said and f"{name} wrote no events" in warnings
    assert "Hosting" not in warnings and "nothing to watch" in said
