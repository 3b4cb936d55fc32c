"""Runs `tracelark-cli collect` as root or as any uid, for as long as a `with` block lasts.

    with Collector(user=61001) as collector:
        with collector.recording("--pid", pid):
            ...
        cli.rows("threads", collector.trace)
"""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from helper import HELPER
from programs import BUILD, CLI, private_environment
from puppet import as_user
from sessions import wait_for

NO_PERF = BUILD / "tests/workloads/no-perf"


def list_recorded(cli, table, trace):
    """The rows of `threads` or `processes`, without those that only woke a recorded thread. On a busy machine any
    process may do that, by releasing a lock in the kernel."""
    return [row for row in cli.rows(table, trace) if row["cpu_basis"] is not None]


class Collector:
    """Its PATH is the folder `programs` alone, so it finds no pkexec but one that the test puts there."""

    def __init__(self, user=None, prefix=(), helper=None):
        self.temporary = tempfile.TemporaryDirectory(prefix="col-")
        self.folder = Path(self.temporary.name)
        self.trace, self.programs = self.folder / "out.tlark", self.folder / "bin"
        self.programs.mkdir()
        self.env = private_environment(self.folder) | {"PATH": str(self.programs)}
        self.fds = [helper.channel.fileno()] if helper else []
        if helper:
            self.env["TRACELARK_HELPER_FD"] = str(self.fds[0])
        self.line = [*prefix, CLI]
        if user is not None:
            # The build folder may be where only root can go.
            self.line = [*prefix, *as_user(user), self.take(CLI)]
            self.take(HELPER)
            for path in [self.folder, *self.folder.iterdir()]:
                os.chown(path, user, user)
        self.line = [shutil.which(word) if word in ("setpriv", "unshare", "prlimit", "sh") else word
                     for word in self.line]

    def take(self, built):
        """A copy of a file of the build that every user can run."""
        copy = self.folder / built.relative_to(BUILD)
        copy.parent.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(built, copy))

    def start(self, *arguments):
        with open(self.folder / "said", "w") as said:
            self.process = subprocess.Popen(list(map(str, [*self.line, "collect", "-o", self.trace, *arguments])),
                                            env=self.env, cwd=self.folder, stdin=subprocess.DEVNULL,
                                            stdout=subprocess.PIPE, stderr=said, pass_fds=self.fds, text=True)

    @property
    def said(self):
        return (self.folder / "said").read_text()

    def wait(self, status=0):
        """Returns what a launched command printed."""
        try:
            output = self.process.communicate(timeout=120)[0]
        finally:
            self.process.kill()
        assert self.process.returncode == status, self.said
        return output

    def run(self, *arguments, status=0):
        self.start(*arguments)
        return self.wait(status)

    def control(self, verb, *arguments):
        """Runs a verb on the session that is recording."""
        done = subprocess.run(list(map(str, [*self.line, verb, f"collect-{self.process.pid}", *arguments])),
                              env=self.env, cwd=self.folder, capture_output=True, text=True, timeout=120,
                              pass_fds=self.fds)
        assert done.returncode == 0, done.stderr

    def recording(self, *arguments):
        self.start(*arguments)
        return self.watching()

    @contextlib.contextmanager
    def watching(self):
        """Waits until it is recording, and stops it afterwards."""
        try:
            wait_for(lambda: "Ctrl+C stops" in self.said or self.process.poll() is not None, "the start")
            assert self.process.returncode is None, self.said
            yield
        finally:
            self.process.send_signal(signal.SIGTERM)
            self.process.send_signal(signal.SIGCONT)
            self.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.temporary.cleanup()
