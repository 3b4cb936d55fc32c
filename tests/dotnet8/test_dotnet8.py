"""The main kinds of collection, from .NET 8."""

import socket
import tempfile

import pytest

from dotnet import WebApp, command
from leaks import check_leaks_and_churn
from sessions import collecting, finish, session, stop_event


@pytest.fixture(scope="module")
def web():
    with WebApp(version=8) as running:
        running.load(["/fast", "/fail"])
        yield running


def test_default_records_requests_and_collections(cli, tmp_path, web):
    out = tmp_path / "out.tlark"
    with session(cli, "s", "-o", out, "--pid", web.pid):
        web.load(["/fast"] * 5 + ["/gc?ms=1"], clients=1)
        cli.run("stop", "s")
    assert sorted(row["path"] for row in cli.rows("requests", out)) == ["/fast"] * 5 + ["/gc"]
    assert any(row["reason"].startswith("Induced") and row["pause_ms"] > 0 for row in cli.rows("gc", out))


def test_web_records_statuses_and_method_names(cli, tmp_path, web):
    out = tmp_path / "out.tlark"
    with session(cli, "s", "-o", out, "--pid", web.pid, "--profile=web"):
        web.load(["/fast", "/fail", "/fast"], clients=1)
        cli.run("stop", "s")
    assert sorted(row["status"] for row in cli.rows("requests", out)) == [200, 200, 500]
    frames = cli.rows("stacks", out, "--kind=events", "--type=Exception/Start")
    assert any(row["name"].startswith("webapp!Work.Charge(") for row in frames)


def test_a_request_rule_fires(cli, tmp_path, web):
    out = tmp_path / "out.tlark"
    with collecting(cli, "-o", out, "--pid", web.pid, "--stop-on=request>300ms", "--after=0") as collector, \
            socket.create_connection(("127.0.0.1", web.port)) as connection:
        connection.sendall(b"GET /slow?ms=600000 HTTP/1.1\r\nHost: test\r\n\r\n")
        finish(collector)
    assert "GET /slow" in stop_event(cli, out)["fields"]["reason"]


def test_a_command_is_recorded_from_its_first_event(cli, tmp_path):
    out = tmp_path / "out.tlark"
    with tempfile.TemporaryDirectory(prefix="net-") as cli.env["TMPDIR"]:
        done = cli.run("collect", "-o", out, "-p", "Demo-Flood", "--", *command("flood", "emit", 10, version=8))
    assert len(cli.rows("events", out, "--type=Demo-Flood")) == 10 and "recorded from" not in done.stderr


def test_each_kind_of_leak_is_found_and_churn_is_not(cli, tmp_path):
    check_leaks_and_churn(cli, tmp_path / "out.tlark", 8)
