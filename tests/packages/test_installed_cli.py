"""The installed command line. build-aux/check-packages runs this after each way of installing."""

import os
import re
import subprocess

import pytest

from installed import OWN_COMMAND, PREFIX, make_trace
from programs import Cli


@pytest.fixture
def cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Cli(tmp_path / "private", PREFIX / "bin/tracelark-cli")


def test_it_reads_a_trace(cli, tmp_path):
    trace, name = make_trace(tmp_path)
    rows = cli.rows("events", trace, f"--type=^{name}$")
    assert rows and all(row["name"] == name and row["fields"] for row in rows)


def test_it_collects_a_command(cli):
    cli.run("collect", "-o", "own.tlark", "--no-password", "--", *OWN_COMMAND)
    info = cli.info("own.tlark")
    assert info["complete"] and "sh" in [row["process"] for row in cli.rows("processes", "own.tlark")]
    # Where the kernel refuses, the trace must say so.
    assert cli.rows("events", "own.tlark", "--type=cpu-clock") or "rights" in " ".join(info["warnings"])


def test_it_loads_no_toolkit(cli):
    libraries = subprocess.run(["ldd", cli.program], capture_output=True, text=True, check=True).stdout
    assert "libglib" in libraries and not re.search("gtk|adwaita|X11|wayland|not found", libraries)


def test_the_polkit_action_names_the_helper():
    action = (PREFIX / "share/polkit-1/actions/org.tracelark.Tracelark.policy").read_text()
    helper = re.search(r'exec\.path">(.*?)<', action)[1]
    assert helper == "/usr/libexec/tracelark-helper"
    assert helper.encode() in (PREFIX / "bin/tracelark-cli").read_bytes()
    assert os.access(PREFIX / "libexec/tracelark-helper", os.X_OK)


@pytest.mark.parametrize("pattern", ["man/man1/tracelark-cli.1*", "bash-completion/completions/tracelark-cli",
                                     "man/man1/tracelark-fleet.1*", "doc/tracelark/installing.md",
                                     "doc/tracelark/examples/*.service"])
def test_its_companions_are_there(pattern):
    assert any(path.stat().st_size for path in (PREFIX / "share").glob(pattern))


def test_the_fleet_program_gives_its_help_without_spark(tmp_path):
    assert "--master URL" in Cli(tmp_path, PREFIX / "bin/tracelark-fleet").run("--help").stdout
