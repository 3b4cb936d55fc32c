"""What the collector says about a session is masked as its file is."""

import sessions

COMMAND = ["--profile=events", "--", "true", "--password=planted", "--colour=blue"]


def test_a_launched_command_is_masked_on_stderr(cli, tmp_path):
    said = cli.run("collect", "-o", tmp_path / "masked.tlark", *COMMAND).stderr
    assert "--password=*** --colour=blue" in said and "planted" not in said
    assert "--password=planted" in cli.run("collect", "-o", tmp_path / "kept.tlark", "--keep-secrets", *COMMAND).stderr


def test_a_launched_command_is_masked_in_query(cli, tmp_path):
    cli.run("start", "s", "-o", tmp_path / "out.tlark", *COMMAND)
    sessions.wait_for(lambda: sessions.status(cli, "s")["state"] == "finished")
    assert sessions.status(cli, "s")["target"] == "true --password=*** --colour=blue"
