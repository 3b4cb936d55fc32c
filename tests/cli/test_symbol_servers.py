"""Downloads, from a server that the test starts."""

from pathlib import Path

import pytest

from symbol_files import SHOP, Library, Pdb, Server, count_names

NAMED, UNNAMED = {"shop!checkout": 1}, {"shop!?": 1}


@pytest.fixture(scope="module")
def pdb(tmp_path_factory):
    return Pdb(tmp_path_factory.mktemp("pdb"), SHOP)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("library"), SHOP)


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def trace(pdb, tmp_path):
    return pdb.write_trace(tmp_path / "a.etl", [pdb.procedures["checkout"][0]])


def list_downloads(cli):
    return [path.name for path in Path(cli.env["XDG_CACHE_HOME"]).glob("tracelark/symbols/*")]


def download(cli, trace, server, *more):
    return cli.run("stacks", trace, "--symbols", server.url, "--download-symbols", *more)


def test_a_server_is_asked_only_on_request_and_only_once(cli, server, pdb, trace):
    address = f"/symbols/shop.pdb/{pdb.key}/shop.pdb"
    server.files[address] = pdb.path.read_bytes()
    cli.env["_NT_SYMBOL_PATH"] = f"SRV*C:\\cache*{server.url}/symbols/"
    assert count_names(cli, trace) == UNNAMED and server.asked == []
    for more in (["--download-symbols"], ["--download-symbols"], []):
        assert count_names(cli, trace, *more) == NAMED
    assert server.asked == [address]


def test_debuginfod(cli, tmp_path, server, library):
    trace = library.write_trace(tmp_path / "a.data", "/opt/shop/libshop.so", [library.functions["discount"][0]])
    server.files[f"/buildid/{library.build_id}/debuginfo"] = library.debug.read_bytes()
    server.files[f"/buildid/{library.build_id}/executable"] = library.stripped.read_bytes()
    cli.env["DEBUGINFOD_URLS"] = f"{server.url}/empty {server.url}"
    assert count_names(cli, trace) == {"libshop!?": 1} and server.asked == []
    assert "Downloaded 2 symbol files" in cli.run("stacks", trace, "--download-symbols").stderr
    server.asked.clear()
    assert count_names(cli, trace, "--download-symbols") == {"libshop!discount": 1} and server.asked == []


def test_a_symbol_server_has_elf_files_too(cli, tmp_path, server, library):
    trace = library.write_trace(tmp_path / "a.data", "/opt/shop/libshop.so", [library.functions["discount"][0]])
    server.files[f"/_.debug/elf-buildid-sym-{library.build_id}/_.debug"] = library.debug.read_bytes()
    assert "libshop!discount" in download(cli, trace, server).stdout


def test_a_redirect_is_followed(cli, server, pdb, trace):
    def redirect(handler):
        handler.send_response(302)
        handler.send_header("Location", "/blob")
        handler.end_headers()

    server.files = {f"/shop.pdb/{pdb.key}/shop.pdb": redirect, "/blob": pdb.path.read_bytes()}
    assert "shop!checkout" in download(cli, trace, server).stdout


@pytest.mark.parametrize("answer, told", [(b"<html>Sign in</html>", "is not used for shop: it is not a PDB"),
                                          (lambda handler: handler.send_error(500), "it answered 500"),
                                          (None, "No server gave symbols for 1 module")])
def test_bad_answers_are_told_and_not_kept(cli, server, pdb, trace, answer, told):
    server.files[f"/shop.pdb/{pdb.key}/shop.pdb"] = answer
    done = download(cli, trace, server)
    assert told in done.stderr and "shop!?" in done.stdout
    assert list_downloads(cli) == []


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n"])
def test_a_server_that_trickles_meets_the_time_limit(cli, server, pdb, trace, start):
    def trickle(handler):
        try:
            handler.wfile.write(start)
            while not server.ending.wait(0.1):
                handler.wfile.write(b"x")
        except OSError:
            pass

    server.files[f"/shop.pdb/{pdb.key}/shop.pdb"] = trickle
    done = download(cli, trace, server, "--download-timeout=1")
    assert "ran out" in done.stderr and "shop!?" in done.stdout
    assert list_downloads(cli) == []


def test_a_trace_chooses_neither_host_nor_path(cli, tmp_path, server, pdb):
    server.files[f"/in/a%3Fb%23.pdb/{pdb.key}/a%3Fb%23.pdb"] = pdb.path.read_bytes()
    with Server() as other:
        for number, name in enumerate(["..", f"{other.url}/../../a?b#.pdb"]):
            trace = pdb.write_trace(tmp_path / f"{number}.etl", [pdb.procedures["checkout"][0]], name)
            cli.run("stacks", trace, "--symbols", f"{server.url}/in", "--download-symbols")
    assert other.asked == [] and server.asked == list(server.files)
    assert list_downloads(cli) == [f"{pdb.key.lower()}.pdb"]


def test_downloading_needs_a_named_server(cli, trace):
    assert "No symbol server is named" in cli.run("stacks", trace, "--download-symbols", status=2).stderr
