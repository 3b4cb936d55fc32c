"""Runs the C tests beside this file, so that one report covers the whole suite. `meson test` runs them too."""

import subprocess
from pathlib import Path

import pytest

from programs import BUILD, private_environment


@pytest.mark.parametrize("name", sorted(path.stem for path in Path(__file__).parent.glob("test-*.c")))
def test_program(name, tmp_path):
    done = subprocess.run([BUILD / "tests/unit" / name], env=private_environment(tmp_path), capture_output=True,
                          text=True, errors="replace", timeout=600)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-6000:]
    assert "\nok " in done.stdout and "# SKIP" not in done.stdout
