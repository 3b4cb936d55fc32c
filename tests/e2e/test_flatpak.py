"""The Flatpak's manifest, and collecting from inside its sandbox. No Flatpak is built: flatpak-spawn is a stand-in."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from desktop import APP_ID
from events_view import Grid
from flatpak_spawn import Host
from programs import CLI, SOURCE
from sessions import wait_for

MANIFEST = SOURCE / f"flatpak/{APP_ID}.json"
REAL_CLI = f'exec {CLI} "$@"'


def show_manifest(path):
    return subprocess.run(["flatpak-builder", "--show-manifest", path], capture_output=True, text=True,
                          env={**os.environ, "G_DEBUG": "fatal-warnings"})


def test_flatpak_builder_knows_every_key_of_the_manifest(tmp_path):
    done = show_manifest(MANIFEST)
    assert (done.returncode, done.stderr) == (0, "") and json.loads(done.stdout)["id"] == APP_ID
    (tmp_path / "slip.json").write_text(MANIFEST.read_text().replace("finish-args", "finish-arg"))
    assert show_manifest(tmp_path / "slip.json").returncode != 0


def test_the_manifest_pins_its_sources_and_asks_only_for_a_display():
    manifest = json.loads(MANIFEST.read_text())
    assert set(manifest["finish-args"]) == {"--socket=wayland", "--socket=fallback-x11", "--share=ipc", "--device=dri"}
    *libraries, own = manifest["modules"]
    assert {module["buildsystem"] for module in manifest["modules"]} <= {"meson", "autotools", "cmake-ninja", "simple"}
    for source in (source for module in libraries for source in module["sources"]):
        assert source["url"].startswith("https://") and re.fullmatch("[0-9a-f]{64}", source["sha256"])
    assert (MANIFEST.parent / own["sources"][0]["path"]).resolve() == SOURCE
    for option in own["config-opts"]:
        assert f"option('{option[2:].split('=')[0]}'" in (SOURCE / "meson_options.txt").read_text()


@pytest.fixture
def host(cli, tmp_path):
    return Host(tmp_path / "flatpak", cli.env, APP_ID)


def fill(dialog, name, text):
    dialog.find("text", re.compile("^" + name)).set_text(str(text))


def third_window(app):
    """The one over the Collect dialog. Seeking it by name would walk that whole dialog."""
    return app.wait(lambda: app.children[2:], "a window over the dialog")[0]


def test_the_window_says_what_is_missing_until_it_can_run_a_command(launch, cli, host, tmp_path):
    trace, work = tmp_path / "own.tlark", tmp_path / "work"
    work.mkdir()
    app = launch(env=host.sandbox)
    app.key("ctrl+shift+r")
    dialog = app.dialog("Collect")
    fill(dialog, "Command", "sh -c 'echo \"[$FLATPAK_ID]\" > ran'")
    fill(dialog, "Current", work)
    fill(dialog, "Data File", trace)
    start = dialog.find("push button", "Start Collection")

    def refused(pattern, answer="Close"):
        start.activate()
        advice = third_window(app)
        advice.find("label", re.compile(pattern))
        advice.find("push button", answer).click()
        app.wait(lambda: len(app.children) == 2, "the advice to close")

    refused("cannot record from inside its sandbox", "Copy Command")
    override = app.wait(app.clipboard, "the command")
    assert override.startswith("flatpak override") and override in (SOURCE / "docs/installing.md").read_text()
    host.allow()
    host.install("exit 127")
    refused("this computer has none")
    host.install("echo tracelark-cli 0.0.1")
    refused("this computer has tracelark-cli 0.0.1")
    host.install(REAL_CLI)
    host.allow(unshared=[Path(cli.env["XDG_RUNTIME_DIR"], "tracelark")])
    refused("cannot record from inside its sandbox")
    host.allow(unshared=[tmp_path])
    refused("is not a folder that the Flatpak shares")
    assert not trace.exists()

    host.allow()
    start.activate()
    app.find("frame", trace.name)
    app.wait(lambda: cli.info(trace)["complete"], "the collection to end")
    assert (work / "ran").read_text() == "[]\n"


def test_the_hosts_processes_are_listed_and_a_collection_ends_with_the_window(launch, cli, host, tmp_path):
    trace = tmp_path / "own.tlark"
    app = launch(env=host.sandbox)
    app.key("alt+c")
    dialog = app.dialog("Collect")
    dialog.find("label", re.compile("cannot record from inside its sandbox"))
    host.install(REAL_CLI)
    host.allow()
    target = app.desktop.start("sleep", "600")
    dialog.find(name="Filter Rows").fill(f"^{target.pid}$")
    app.key("F5")
    table = Grid(dialog.find("table", "Running Processes"))
    app.wait(lambda: table.titles() and table.column("ID") == [str(target.pid)], "the process")
    assert "--serve=processes" in host.commands and table.column("Command Line") == ["sleep 600"]
    table.click(0, "Process")
    dialog.find("push button", "Browse…").activate()
    browser = third_window(app)
    browser.find("table row", re.compile("^System.Runtime\t"))
    assert f"--serve=sources:[{target.pid}]" in host.commands
    browser.find("push button", "Close").click()
    app.wait(lambda: len(app.children) == 2, "the browser to close")
    fill(dialog, "Data File", trace)
    dialog.find("push button", "Start Collection").activate()
    dialog.find("push button", "Stop Collection")
    assert [row["output"] for row in cli.rows("query")] == [str(trace)]
    app.quit()
    wait_for(lambda: cli.info(trace)["complete"])
    assert target.pid in [row["pid"] for row in cli.rows("processes", trace)]


def test_the_flatpaks_command_line_refuses_to_record(cli, host, tmp_path):
    cli.env.update(host.sandbox)
    assert "only reads traces" in cli.run("collect", "-o", tmp_path / "x.tlark", "--", "true", status=1).stderr
