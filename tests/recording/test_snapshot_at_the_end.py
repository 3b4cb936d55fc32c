"""A snapshot whose session ends before it has answered."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from programs import CLI
from puppet import Puppet
from sessions import PATIENCE, session, wait_for


def read_state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def waits_for_an_answer(pid):
    return "poll" in Path(f"/proc/{pid}/wchan").read_text()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_snapshot_holds_what_was_recorded(cli, tmp_path, ending):
    final, snapshot = tmp_path / "final.tlark", tmp_path / "snapshot.tlark"
    with Puppet() as target, session(cli, "s", "-o", final, "--pid", target.pid, "--profile=events",
                                     "-p", "syscalls:sys_enter_getppid") as collector:
        target.get("os.getppid()")
        wait_for(lambda: cli.rows("events", final, "--type=getppid"))
        os.kill(collector, signal.SIGSTOP)
        wait_for(lambda: read_state(collector) == "T")
        with subprocess.Popen([CLI, "snapshot", "s", "-o", snapshot], env=cli.env) as client:
            wait_for(lambda: waits_for_an_answer(client.pid))
            os.kill(collector, ending)
            if ending != signal.SIGKILL:
                os.kill(collector, signal.SIGCONT)
            assert client.wait(PATIENCE) == 0
    assert len(cli.rows("events", snapshot, "--type=getppid")) == 1
