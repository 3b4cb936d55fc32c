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


def run(*command, env=None):
    """GNU time measures the memory: a child of this process would start out with ours."""
    with tempfile.NamedTemporaryFile("r") as peak:
        started = time.monotonic()
        with subprocess.Popen(["/usr/bin/time", "-f%M", "-o", peak.name, *map(str, command)], env=env,
                              stdout=subprocess.PIPE) as child:
            output = child.stdout.read(4096)
            with open(os.devnull, "wb") as nowhere:
                while len(output) == 4096 and os.splice(child.stdout.fileno(), nowhere.fileno(), 1 << 20):
                    pass
        seconds = time.monotonic() - started
        if child.returncode != 0:
            sys.exit(f"{command} failed")
        return Cost(seconds, int(peak.read()) / 1024, output.decode(errors="replace"))


def time_zstd(path):
    """The unit Z."""
    started = time.monotonic()
    subprocess.run(["zstd", "-3", "-T1", "-c", path], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - started


class Subject:
    """tracelark-cli on one trace, with a cache of its own in `folder`."""

    def __init__(self, folder, path):
        self.path, self.env = path, programs.private_environment(Path(folder) / "private")
        self.cache = Path(self.env["XDG_CACHE_HOME"]) / "tracelark"

    def forget(self):
        shutil.rmtree(self.cache, ignore_errors=True)

    def index_size(self):
        return sum(path.stat().st_size for path in self.cache.glob("*.tlark"))

    def run(self, verb, *options):
        return run(programs.CLI, verb, self.path, *options, env=self.env)
