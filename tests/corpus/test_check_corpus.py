"""The corpus' own check, which holds the command line against values from independent readers."""

import subprocess
import sys

import pytest

from programs import CLI, SHARED


@pytest.mark.parametrize("folder", ["etl", "nettrace", "perf"])
def test_check_corpus(cli, folder):
    command = [sys.executable, SHARED / "check-corpus", CLI, f"{folder}/*"]
    done = subprocess.run(command, env=cli.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
