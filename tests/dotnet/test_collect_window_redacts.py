"""The Collect dialog's choice of masking reaches the collector."""

import re

from stored_bytes import find_stored


def test_a_command_collected_with_redact(launch, cli, tmp_path):
    path = tmp_path / "a.tlark"
    app = launch()
    app.key("ctrl+shift+r")
    dialog = app.dialog("Collect")
    dialog.find("text", re.compile("^Command")).set_text("sh -c 'sleep 0.2' lovelace --password hunter2")
    dialog.find("text", re.compile("^Data File")).set_text(str(path))
    dialog.find("combo box", "Privacy").click()
    app.key("Down", "Return")
    app.key("ctrl+Return")
    app.find("label", re.compile(r"Redacted \d+ values"))
    assert cli.info(path)["complete"]
    assert find_stored(path, ["sleep", "lovelace", "hunter2"]) == ["sleep"]
