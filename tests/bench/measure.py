"""Times whole processes. Importing it also puts tests/support on the path."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import programs  # noqa: E402


class Cost(NamedTuple):
    seconds: float
    mib: float
    output: str  # its first bytes


def run(*command, env=None, may_fail=False):
    """GNU time measures the memory: a child of this process would start out with ours.

    With `may_fail` the exit code may be 1, which says that the trace lacks what was asked for.
    """
    with tempfile.NamedTemporaryFile("r") as peak:
        started = time.monotonic()
        with subprocess.Popen(["/usr/bin/time", "-qf%M", "-o", peak.name, *map(str, command)], env=env,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL if may_fail else None) as child:
            output = child.stdout.read(4096)
            with open(os.devnull, "wb") as nowhere:
                while len(output) == 4096 and os.splice(child.stdout.fileno(), nowhere.fileno(), 1 << 20):
                    pass
        seconds = time.monotonic() - started
        if child.returncode not in (0, int(may_fail)):
            sys.exit(f"{command} failed")
        return Cost(seconds, int(peak.read()) / 1024, output.decode(errors="replace"))


class Subject:
    """tracelark-cli on one trace, with a cache of its own in `folder`."""

    def __init__(self, folder, path, cli=programs.CLI):
        self.cli, self.path, self.env = cli, path, programs.private_environment(Path(folder) / "private")
        self.cache = Path(self.env["XDG_CACHE_HOME"]) / "tracelark"

    def forget(self):
        shutil.rmtree(self.cache, ignore_errors=True)

    def forget_results(self):
        """Leaves the index, and removes what was worked out from it."""
        for path in list(self.cache.rglob("*")):
            if path.is_file() and not path.name.endswith((".tlark", ".origin")):
                path.unlink()

    def run(self, verb, *options, may_fail=False):
        return run(self.cli, verb, self.path, *options, env=self.env, may_fail=may_fail)
