"""What goes wrong during a collection, and what is left."""

import os
import signal
import time

import pytest

from puppet import Puppet
from sessions import collecting, finish, session, status, stop_event, wait_for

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
