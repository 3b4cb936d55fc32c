"""Credentials of every kind, planted in a running app, are in no file that Tracelark writes."""

import subprocess

import pytest

import sessions
from dotnet import WebApp
from programs import Cli
from stored_bytes import find_stored

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJwbGFudGVkIn0.cGxhbnRlZC1zaWduYXR1cmU"
QUERY = "page=3&access_token=planted-1&sig=planted-2&X-Amz-Signature=planted-3&ms=1"
MESSAGE = ("Cannot open Server=db7;Password=planted 4;Timeout=5 or https://ada:planted-5@files.example/a with "
           f"Bearer planted-6.x, {JWT} or API_KEY=planted-7")
ARGUMENTS = ["--password", "planted-8", "--token=planted-9", "Pwd=planted 10", "--colour", "blue"]
SECRETS = ["planted", JWT.split(".")[1], JWT.split(".")[2]]
HARMLESS = ["page=3", "Server=db7;", ";Timeout=5", "files.example/a", "--colour blue"]


@pytest.fixture(scope="module", params=["", "--keep-secrets", "--redact"])
def written(request, tmp_path_factory):
    """The option of the collection, what it said at its end, and each file."""
    folder = tmp_path_factory.mktemp("credentials")
    cli = Cli(folder / "private")
    files = {name: folder / name for name in ["collection", "snapshot", "selection", "report"]}
    with WebApp() as web, subprocess.Popen(["sh", "-c", "read line", *ARGUMENTS], stdin=subprocess.PIPE) as other:
        with sessions.session(cli, "s", "-o", files["collection"], "--pid", web.pid, "--pid", other.pid,
                              "--profile=web", "-p", "Demo-Shop", *request.param.split()):
            assert web.get(f"/repeat?{QUERY}&hex={MESSAGE.encode().hex()}") == 500
            cli.run("mark", "s", "password=planted-11")
            sessions.wait_for(lambda: any(row["status"] == 500 for row in cli.rows("requests", files["collection"])))
            cli.run("snapshot", "s", "-o", files["snapshot"])
            said = cli.run("stop", "s").stderr
    cli.run("save", files["collection"], "--start=0.001", "-o", files["selection"])
    cli.run("report", files["collection"], "-o", files["report"])
    return request.param, said, files, cli


def test_no_file_holds_a_credential_unless_asked(written):
    option, _, files, _ = written
    found = {name: find_stored(path, SECRETS) for name, path in files.items()}
    assert found == {name: SECRETS if (option, name) == ("--keep-secrets", "collection") else [] for name in files}
    assert {path.stat().st_mode & 0o777 for path in files.values()} == {0o600}


def test_harmless_values_stay_unless_redacted(written):
    option, _, files, _ = written
    for name, path in files.items():
        expected = [] if option == "--redact" else HARMLESS[:4] if name == "report" else HARMLESS
        assert find_stored(path, HARMLESS) == expected, name


def test_the_request_is_still_explained_and_the_count_is_told(written):
    option, said, files, cli = written
    (failed,) = cli.rows("requests", files["collection"], "--where=status == 500")
    assert failed["path"] == "/repeat" and failed["exception"].startswith("System.InvalidOperationException")
    count = cli.info(files["collection"])["masked_values"]
    assert (count == 0) == (option == "--keep-secrets")
    assert {"": f"Masked {count:,} credentials.", "--keep-secrets": "Credentials were not masked.",
            "--redact": f"Redacted {count:,} values."}[option] in said
