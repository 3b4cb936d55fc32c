"""Named sessions, profiles and limits, on processes that the tests start."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from programs import CLI
from puppet import PYTHON, Puppet
from sessions import collecting, fields, finish, session, status, stop_event, wait_for

GETPPID = "syscalls:sys_enter_getppid"


@pytest.fixture
def target():
    with Puppet() as puppet:
        yield puppet


def test_a_session_from_start_to_stop(cli, tmp_path, target):
    out, copy = tmp_path / "out.tlark", tmp_path / "copy.tlark"
    with session(cli, "My Shop", "-o", out, "--pid", target.pid, "--profile=events") as collector:
        assert os.getsid(collector) == collector and os.readlink(f"/proc/{collector}/cwd") == "/"
        assert "running already" in cli.run("start", "My Shop", "-o", copy, "--pid", target.pid, status=1).stderr
        assert "is writing it" in cli.run("snapshot", "My Shop", "-o", out, "--overwrite", status=1).stderr
        assert "is writing it" in cli.run("collect", "-o", out, "--overwrite", "--", "true", status=1).stderr
        assert "no_such" in cli.run("update", "My Shop", "-p", "sched:no_such", status=2).stderr
        target.get("os.getppid()")
        cli.run("update", "trace", "My Shop", "-p", GETPPID, "-ets")
        target.get("[os.getppid() for _ in range(3)]")
        cli.run("mark", "My Shop", "Zoë's", "turn")
        cli.run("snapshot", "My Shop", "-o", copy)
        target.get("os.getppid()")
        (listed,) = cli.rows("query")
        assert (listed["name"], listed["state"], listed["output"]) == ("My Shop", "running", str(out))
        assert listed["providers"] == [GETPPID] and listed["limit_bytes"] == 2_000_000_000
        assert "running" in cli.run("query", "My Shop").stdout
        assert str(out) in cli.run("stop", "My Shop").stderr
    for path, count in ((copy, 3), (out, 4)):
        assert path.stat().st_mode & 0o777 == 0o600 and cli.info(path)["complete"]
        assert len(fields(cli, path, GETPPID.replace(":", "/"))) == count
        assert fields(cli, path, "Tracelark/Mark") == [{"text": "Zoë's turn"}]
    assert stop_event(cli, out)["fields"]["rule"] == ""
    assert os.listdir(Path(cli.env["XDG_RUNTIME_DIR"], "tracelark")) == []


def test_a_session_is_found_after_a_logout_and_a_new_login(cli, tmp_path, target):
    runtime, fallback = Path(cli.env["XDG_RUNTIME_DIR"]), Path(cli.env["TMPDIR"], f"tracelark-{os.geteuid()}")
    with session(cli, "s", "-o", tmp_path / "out.tlark", "--pid", target.pid, "--profile=events"):
        gone = runtime.rename(tmp_path / "gone")
        wait_for(lambda: cli.rows("query"))
        shutil.rmtree(gone)
        cli.run("mark", "s", "logged out")
        runtime.mkdir(0o700)
        wait_for(lambda: cli.rows("query"))
        cli.run("stop", "s")
    assert fields(cli, tmp_path / "out.tlark", "Tracelark/Mark") == [{"text": "logged out"}]
    assert os.listdir(fallback) == []


def test_logman_spelling(cli, tmp_path, target):
    (tmp_path / "list").write_text('"Second" 0x2\r\n# none\nThird\n')
    out = tmp_path / "out.tlark"
    out.write_text("old")
    with session(cli, "Web-Trace", "-p", "First", "0x10", "win:Warning", "-pf", tmp_path / "list", "-o", out, "-ow",
                 "-f", "bincirc", "-max", "7", "-bs", "64", "-rf", "01:00:00", "-ets", "--pid", target.pid):
        running = status(cli, "Web-Trace")
        assert running["circular"] and running["limit_bytes"] == 7_000_000
        cli.run("stop", "-n", "Web-Trace", "-ets")
    assert "Second:0x2:5, Third:0xffffffffffffffff:5, First:0x10:3" in cli.run("info", out).stdout


def test_only_its_owner_is_heard_and_nonsense_does_no_harm(cli, tmp_path, target):
    with session(cli, "s", "-o", tmp_path / "out.tlark", "--pid", target.pid, "--profile=events"):
        folder = os.open(Path(cli.env["XDG_RUNTIME_DIR"], "tracelark"), os.O_PATH)
        address = f"/proc/self/fd/{folder}/s.socket"
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as silent:
            silent.connect(address)
            for message in (b"?", b"m\xff", b"m" * 100_000):
                with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
                    client.connect(address)
                    client.send(message)
                    assert client.recv(4096)[0] == 1
        # Even if the files' modes let another user through.
        os.chmod(address, 0o777)
        os.chmod(os.path.dirname(address), 0o711)
        with Puppet(user=54321, pass_fds=[folder]) as stranger:
            stranger.run(f"import socket; c = socket.socket(1, socket.SOCK_SEQPACKET); c.connect({address!r})")
            assert stranger.get("c.recv(10)") == b""
        os.chmod(os.path.dirname(address), 0o700)
        os.close(folder)
        assert status(cli, "s")["state"] == "running"
        cli.run("stop", "s")


def test_a_session_that_ends_by_itself_waits_to_be_asked(cli, tmp_path):
    cli.run("start", "s", "-o", "out.tlark", "--", "sh", "-c", "exit 3", cwd=tmp_path)
    wait_for(lambda: status(cli, "s")["state"] == "finished")
    assert "exit code 3" in cli.run("mark", "s", "late", status=1).stderr
    assert "exit code 3" in cli.run("stop", "s").stderr
    assert cli.rows("query") == [] and cli.info(tmp_path / "out.tlark")["complete"]


def test_a_vendors_profile_repeats_its_rule(cli, tmp_path, target):
    profile = tmp_path / "shop.tlprofile"
    profile.write_text("\ufeff[Profile]\r\nName=Shop\r\nName[de]=Laden\r\nBase=gc\r\nCircularMB=3\r\nAfter=0\r\n"
                       "X-Vendor=Shop\r\n"
                       f"[Providers]\r\nCalls={GETPPID}\r\n[StopOn]\r\nAsked=event:Mark::text ~ '^now \\d$'\r\n")
    cli.env["LANGUAGE"] = "de"
    with collecting(cli, "-o", tmp_path / "out.tlark", "--pid", target.pid, "--profile", profile, "--repeat=2") as run:
        assert status(cli, run.name)["profile"] == "Shop"
        for number in (1, 2):
            wait_for(lambda: status(cli, run.name)["round"] == number)
            assert status(cli, run.name)["limit_bytes"] == 3_000_000
            target.get("os.getppid()")
            cli.run("mark", run.name, "not now")
            cli.run("mark", run.name, f"now {number}")
        assert "wrote no events" not in finish(run)
    for name, number in (("out.tlark", 1), ("out.2.tlark", 2)):
        assert f'text="now {number}"' in stop_event(cli, tmp_path / name)["fields"]["reason"]
        assert len(fields(cli, tmp_path / name, GETPPID.replace(":", "/"))) == 1


def test_the_blocked_rule_fires_while_the_thread_still_waits(cli, tmp_path, target):
    out = tmp_path / "out.tlark"
    with collecting(cli, "-o", out, "--pid", target.pid, "--profile=events", "--stop-on=blocked:^waiter>200ms",
                    "--after=0.3") as run:
        target.run("def wait(): rename('waiter'); threading.Event().wait()\n"
                   "waiter = threading.Thread(target=wait); waiter.start()")
        finish(run)
    stop = stop_event(cli, out)
    assert stop["tid"] == target.get("waiter.native_id") and stop["fields"]["rule"] == "blocked:^waiter>200ms"
    assert stop["time_ms"] == pytest.approx(stop["fields"]["start_ms"] + 200)
    assert cli.info(out)["duration_ms"] >= stop["time_ms"] + 300


def test_a_time_limit_leaves_the_command_running(cli, tmp_path):
    out, program = tmp_path / "out.tlark", "import sys; print(sys.stdin.read())"
    with subprocess.Popen([CLI, "collect", "-o", out, "--duration=0.3", "--", PYTHON, "-c", program], env=cli.env,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as collector:
        assert collector.wait(120) == 0
        assert collector.communicate(b"alive")[0] == b"alive\n"
    assert "time limit" in stop_event(cli, out)["fields"]["reason"] and cli.info(out)["duration_ms"] >= 300


def test_nohup_covers_the_command(cli, tmp_path):
    done = subprocess.run(["nohup", CLI, "collect", "-o", tmp_path / "out.tlark", "--profile=events", "--", "sh", "-c",
                           "kill -HUP $$; echo alive"], env=cli.env, capture_output=True, timeout=120)
    assert done.stdout == b"alive\n"


def test_a_renamed_copy_starts_sessions(cli, tmp_path):
    copy = shutil.copy(CLI, tmp_path / "collector-0.1")
    subprocess.run([copy, "start", "s", "-o", tmp_path / "out.tlark", "--", "true"], env=cli.env, check=True)
    cli.run("stop", "s")
    assert cli.info(tmp_path / "out.tlark")["complete"]
