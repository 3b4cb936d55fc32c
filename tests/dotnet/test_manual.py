"""Runs the manual's command lines that show no output, on a collection of the web app.

tests/cli/test_manual_pages.py runs those that do.
"""

import re
import shutil
import socket
import subprocess

import pytest

from dotnet import ROUND, WebApp, command
from etl_writer import EtlWriter
from manual import USER_PAGES
from programs import CLI, Cli

PLACEHOLDER = re.compile(r"FILE|VERB|COMMAND|\[")
TRACE = re.compile(r"(?<!-o )(?<![\w.])[\w.-]+\.(?:etl\.zip|etl|nettrace|tlark|data)\b")


def list_examples():
    """One script for each block of lines, since a line may need the one before it."""
    for page in [page for page in USER_PAGES if page.name != "reference.md"]:
        for block in re.findall(r"(?:^    tracelark-cli .*\n)+", page.read_text(), re.MULTILINE):
            lines = [re.split(" {3,}", line.strip())[0] for line in block.splitlines()]
            if lines := [line for line in lines if not PLACEHOLDER.search(line)]:
                yield pytest.param(lines, id=f"{page.stem}-{lines[0].split()[1]}")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Traces are told by content, so this one can stand under every name."""
    folder = tmp_path_factory.mktemp("manual")
    cli = Cli(folder / "private")
    with WebApp() as web:
        cli.run("start", "all", "-o", folder / "all.tlark", f"--pid={web.pid}", "--profile=web", "-p", "Demo-Shop",
                "-p", "Microsoft-Windows-DotNETRuntime:0x1:5:stacks")
        try:
            web.load(ROUND * 8)
        finally:
            cli.run("stop", "all")
        yield folder / "all.tlark", web


def narrow(line, web, refusing_port):
    """Keeps an example short, to the web app, and off the network."""
    line = re.sub(r"--pid[ =]\d+|--all\b", f"--pid {web.pid}", line)
    line = re.sub(r"--duration[ =]\d+", "--duration 0.3", line)
    line = re.sub(r"https://\S+", f"http://127.0.0.1:{refusing_port}/", line)
    line = line.replace("dotnet app.dll", " ".join(command("flood", "emit", 10)))
    if line.split()[1] in ("collect", "start") and not re.search("--pid| -- ", line):
        line += f" --pid {web.pid}"
    return line


@pytest.mark.parametrize("lines", list_examples())
def test_example(cli, tmp_path, recorded, lines):
    trace, web = recorded
    for name in TRACE.findall("\n".join(lines)):
        shutil.copy(trace, tmp_path / name)
    for name in ("tmf-folder", "build"):
        (tmp_path / name).mkdir()
    with EtlWriter(tmp_path / "unused") as etl:
        (tmp_path / "MyProvider.man").write_bytes(etl.event_source("MyProvider", {"Event": "n:Int32"}).xml())
    env = {**cli.env, "PATH": f"{CLI.parent}:{cli.env['PATH']}"}
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        try:
            for line in lines:
                done = subprocess.run(narrow(line, web, unheard.getsockname()[1]), shell=True, cwd=tmp_path, env=env,
                                      capture_output=True, text=True, timeout=120)
                assert done.returncode == 0, f"{line}\n{done.stderr}"
        finally:
            for session in cli.rows("query"):
                cli.run("stop", session["name"], status=(0, 1))
