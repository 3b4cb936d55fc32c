"""Downloads, from a server that the test starts."""

from pathlib import Path
from uuid import UUID

import pytest

from etl_writer import EtlWriter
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


def test_one_slow_answer_leaves_the_server_in_use(cli, tmp_path, server, pdb):
    trace, slow = tmp_path / "a.etl", f"/slow.pdb/{UUID(int=7).hex}1/slow.pdb"
    modules = [("slow", UUID(int=7), 1, 3), ("shop", pdb.guid, pdb.age, 1)]
    with EtlWriter(trace) as etl:
        etl.process(0.1, 100, "app.exe")
        etl.thread(0.1, 100, 101)
        for number, (name, guid, age, samples) in enumerate(modules, 1):
            etl.image(0.2, 100, number << 28, 0x10000, f"C:\\app\\{name}.dll", pdb=(f"{name}.pdb", guid, age))
            for at in range(10 * number, 10 * number + samples):
                address = (number << 28) + pdb.procedures["checkout"][0]
                etl.sample(at, 101, address)
                etl.stack(at + 0.1, at, 100, 101, [address])
    server.files = {slow: lambda handler: server.ending.wait(), f"/shop.pdb/{pdb.key}/shop.pdb": pdb.path.read_bytes()}
    done = download(cli, trace, server, "--download-timeout=8")
    assert server.asked[0] == slow and "timed out" in done.stderr and "shop!checkout" in done.stdout


def test_a_server_with_two_tiers(cli, server, pdb, trace):
    server.files = {"/index2.txt": b"x", f"/sh/shop.pdb/{pdb.key}/shop.pdb": pdb.path.read_bytes()}
    assert "shop!checkout" in download(cli, trace, server).stdout


@pytest.mark.parametrize("kind", ["url", "path", "share"])
def test_a_servers_pointer_is_followed(cli, tmp_path, server, pdb, trace, kind):
    target = {"url": f"{server.url}/blob", "path": pdb.path, "share": "\\\\builds\\drops\\17\\shop.pdb"}[kind]
    server.files = {f"/shop.pdb/{pdb.key}/file.ptr": f"PATH:{target}".encode(), "/blob": pdb.path.read_bytes()}
    if kind == "share":
        assert "points to \\\\builds" in download(cli, trace, server).stderr
        (tmp_path / "mounted/17").mkdir(parents=True)
        (tmp_path / "mounted/17/shop.pdb").write_bytes(pdb.path.read_bytes())
    mounted = ["--symbols", tmp_path / "mounted"] if kind == "share" else []
    assert "shop!checkout" in download(cli, trace, server, *mounted).stdout
