"""A launched command loses no .NET event, and no process waits long for a collector that is stopped or killed."""

import contextlib
import os
import pty
import select
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import dotnet
from dotnet import Flood
from programs import CLI, SOURCE
from sessions import collecting, finish, wait_for

# Far more than any wait, and less than the 45 s after which the kernel would break a lease.
TIMEOUT = 30
FLOOD = ["--profile=events", "-p", "Demo-Flood:*:5:stacks"]
APP_PLACEHOLDER = b"c3ab8ff13720e8ad9047dd39466b3c8974e592c2fa383d4a3960714caef0c4f2"


@pytest.fixture(autouse=True)
def short_tmpdir(cli):
    """The runtime's own socket does not fit under pytest's folders."""
    with tempfile.TemporaryDirectory(prefix="net-") as folder:
        cli.env |= {"TMPDIR": folder, "DOTNET_ROOT": str(dotnet.ROOT)}
        yield


def emit():
    return dotnet.command("flood", "emit", 10)


def count(cli, path):
    return int(cli.run("events", path, "--type=Demo-Flood", "--count").stdout)


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def read_line(process):
    assert select.select([process.stdout], [], [], TIMEOUT)[0], "timed out waiting for the command"
    return process.stdout.readline()


def by_dotnet(cli, folder):
    return emit()


def by_apphost(cli, folder):
    app = Path(shutil.copytree(dotnet.build("flood").parent, folder / "app"), "flood")
    template = next(dotnet.ROOT.glob("sdk/*/AppHostTemplate/apphost")).read_bytes()
    app.write_bytes(template.replace(APP_PLACEHOLDER, b"flood.dll".ljust(len(APP_PLACEHOLDER), b"\0")))
    app.chmod(0o755)
    return [app, "emit", 10]


def by_dotnet_run(cli, folder):
    project = shutil.copytree(SOURCE / "tests/workloads/flood", folder / "project")
    shutil.copytree(dotnet.build("flood").parent, project / "bin/Debug/net10.0")
    cli.env |= {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_NOLOGO": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
                "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1"}
    return [dotnet.DOTNET, "run", "--no-build", "--project", project, "--", "emit", 10]


def by_script(cli, folder):
    return ["sh", "-c", 'exec "$@"', "sh", *emit()]


def by_orphan(cli, folder):
    return ["sh", "-c", '(setsid "$@" &) | cat', "sh", *emit()]


@pytest.mark.parametrize("way", [by_dotnet, by_apphost, by_dotnet_run, by_script, by_orphan])
def test_no_event_is_missed(cli, tmp_path, way):
    out = tmp_path / "out.tlark"
    done = cli.run("collect", "-o", out, "--profile=events", "-p", "Demo-Flood", "--", *way(cli, tmp_path))
    assert count(cli, out) == 10 and "recorded from" not in done.stderr


def test_processes_that_start_together_are_all_held(cli, tmp_path):
    out = tmp_path / "out.tlark"
    cli.run("collect", "-o", out, *FLOOD, "--", "sh", "-c", '"$@" & "$@" & "$@" & wait', "sh", *emit())
    assert count(cli, out) == 30


def test_a_child_that_cannot_see_our_files_runs_and_the_trace_says_from_when(cli, tmp_path):
    out = tmp_path / "out.tlark"
    sandbox = 'mount -t tmpfs none /run && mount -t tmpfs none "$TMPDIR" && exec "$@"'
    with subprocess.Popen([CLI, "collect", "-o", out, *FLOOD, "--", "unshare", "-m", "sh", "-c", sandbox, "sh", *emit(),
                           "--wait"], env=cli.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as collector:
        assert b"done 10 events" in collector.communicate(timeout=TIMEOUT)[0]
    assert count(cli, out) == 10
    assert "are recorded from" in cli.run("info", out).stdout


@contextlib.contextmanager
def waiting_script(cli, tmp_path):
    """A collector whose command starts .NET when it reads a line. Its `lease` is the file that holds the runtime."""
    script = 'echo "$CORECLR_NOTIFICATION_PROFILERS"; read go; "$@"'
    with subprocess.Popen([CLI, "collect", "-o", tmp_path / "out.tlark", *FLOOD, "--", "sh", "-c", script, "sh",
                           *emit()], env=cli.env, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          start_new_session=True) as collector:
        collector.lease = Path(collector.stdout.readline().decode().partition("=")[0])
        assert collector.lease.parent.name.startswith("tracelark-startup-")
        try:
            yield collector
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(collector.pid, signal.SIGKILL)
            shutil.rmtree(collector.lease.parent, ignore_errors=True)


def test_a_killed_collector_holds_nothing_and_a_later_one_removes_its_folder(cli, tmp_path):
    with waiting_script(cli, tmp_path) as collector:
        collector.kill()
        collector.wait()
        assert b"done 10 events" in collector.communicate(b"go\n", timeout=TIMEOUT)[0]
        os.utime(collector.lease.parent, (0, 0))
        cli.run("collect", "-o", tmp_path / "next.tlark", *FLOOD, "--", "true")
        assert not collector.lease.parent.exists()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_held_runtime_goes_on_whatever_happens_to_the_collector(cli, tmp_path, number):
    """This runtime has no socket, and the collector expects it at its port. So it is held for the longest time."""
    cli.env |= {"TMPDIR": str(tmp_path / ("long" * 30)), "DOTNET_EnableDiagnostics_IPC": "0"}
    with waiting_script(cli, tmp_path) as collector:
        first = collector.lease.stat().st_ino
        collector.stdin.write(b"go\n")
        wait_for(lambda: collector.lease.stat().st_ino != first, "the hold")
        collector.send_signal(number)
        # Not to the end of the pipe: a collector that is stopped after the hold may stay so, and keeps the pipe open.
        while b"done 10 events" not in (line := read_line(collector)):
            assert line, "the command ended early"


def test_a_runtime_that_starts_continues_a_stopped_collector(cli, tmp_path):
    with waiting_script(cli, tmp_path) as collector:
        collector.send_signal(signal.SIGSTOP)
        wait_for(lambda: state(collector.pid) == "T")
        assert b"done 10 events" in collector.communicate(b"go\n", timeout=TIMEOUT)[0]
        assert count(cli, tmp_path / "out.tlark") == 10 and not collector.lease.parent.exists()


def test_a_target_can_exit_although_the_collector_was_stopped(cli, tmp_path):
    """At its exit a runtime sends more than the socket holds."""
    out = tmp_path / "out.tlark"
    with Flood(20_000) as flood, collecting(cli, "-o", out, "--pid", flood.pid, *FLOOD) as collector:
        collector.send_signal(signal.SIGSTOP)
        flood.process.stdin.close()
        assert flood.process.wait(TIMEOUT) == 0
        finish(collector)
    assert count(cli, out) == 20_000


def test_ctrl_z_stops_the_command_and_its_collector_until_fg(cli, tmp_path):
    leader, follower = pty.openpty()
    line = [CLI, "collect", "-o", tmp_path / "out.tlark", *FLOOD, "--", *emit(), "--wait"]
    # The command reads a pipe. .NET changes the mode of a terminal when it begins to read, which loses a Ctrl+D.
    read_end, write_end = os.pipe()
    script = f'set -m; "$@" >"$0" <&{read_end}; echo stopped; sleep 3.5; jobs; fg >/dev/null; echo ended $?'
    printed = tmp_path / "printed"
    with subprocess.Popen(["setsid", "--ctty", "bash", "-c", script, printed, *line], env=cli.env, stdin=follower,
                          stdout=subprocess.PIPE, stderr=follower, pass_fds=[read_end], text=True) as shell:
        try:
            with open(write_end, "w"):
                wait_for(lambda: printed.exists() and "done" in printed.read_text())
                os.write(leader, b"\x1a")
                assert shell.stdout.readline() == "stopped\n"
                assert "Stopped" in shell.stdout.readline()
            assert shell.communicate(timeout=TIMEOUT)[0] == "ended 0\n"
        finally:
            for descriptor in leader, follower, read_end:
                os.close(descriptor)


def test_a_killed_collectors_session_ends_in_the_target(cli, tmp_path):
    def sockets(pid):
        links = []
        for path in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                links.append(os.readlink(path))
        return {link for link in links if link.startswith("socket:")}

    with Flood(10**9, rate=1000) as flood:
        before = sockets(flood.pid)
        with collecting(cli, "-o", tmp_path / "out.tlark", "--pid", flood.pid, "--profile=events", "-p", "Demo-Flood"):
            assert sockets(flood.pid) > before
        wait_for(lambda: sockets(flood.pid) == before, "the session's end")


def test_buffers_stay_within_the_targets_memory_limit(cli, tmp_path):
    def peak_mb(pid):
        return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) >> 10

    out = tmp_path / "out.tlark"
    with Flood(1_000_000) as flood:
        before = peak_mb(flood.pid)
        with collecting(cli, "-o", out, "--pid", flood.pid, "--profile=events", "-p", "Demo-Flood",
                        prefix=dotnet.within_memory(tmp_path / "cgroup", 64)) as collector:
            collector.send_signal(signal.SIGSTOP)
            flood.wait_done()
            collector.send_signal(signal.SIGCONT)
            assert peak_mb(flood.pid) - before < 64
            collector.terminate()
            finish(collector)
    assert count(cli, out) + cli.info(out)["lost"] >= 1_000_000
