"""Lookup Symbols in the stack viewer, from a server that the test starts."""

import pytest

from events_view import Grid
from symbol_files import SHOP, Pdb, Server


def write_trace(folder, server=None):
    """Gives a trace whose PDB is not beside it, and the address at which `server` has that."""
    (folder / "build").mkdir()
    pdb = Pdb(folder / "build", SHOP)
    address = f"/shop.pdb/{pdb.key}/shop.pdb"
    if server:
        server.files[address] = pdb.path.read_bytes()
    return pdb.write_trace(folder / "a.etl", [pdb.procedures["checkout"][0]]), address


def test_the_window_downloads_only_when_asked(launch, tmp_path):
    with Server() as server:
        trace, address = write_trace(tmp_path, server)
        app = launch(trace, env={"_NT_SYMBOL_PATH": f"srv*{server.url}"})
        table = Grid(app.open_view("CPU Stacks").find("table", "By Name"))
        table.wait_column("Name", ["shop!?"])
        assert server.asked == []
        table.node.find("table row").click(200)
        app.key("ctrl+alt+s")
        table.wait_column("Name", ["shop!checkout"])
        assert server.asked == [address]


@pytest.mark.parametrize("way", ["banner", "menu"])
def test_one_click_downloads_from_the_named_server(launch, tmp_path, way):
    with Server() as server:
        trace, address = write_trace(tmp_path, server)
        app = launch(trace, env={"_NT_SYMBOL_PATH": f"srv*{server.url}"})
        view = app.open_view("CPU Stacks")
        table = Grid(view.find("table", "By Name"))
        table.wait_column("Name", ["shop!?"])
        button = view.find("push button", "Download from 127.0.0.1")
        assert server.asked == []
        if way == "banner":
            button.click()
        else:
            table.choose(0, "Name", "Lookup Symbols of Module")
        table.wait_column("Name", ["shop!checkout"])
        assert server.asked == [address]
        assert not view.find_all("push button", "Download from 127.0.0.1")


def test_without_a_named_server_the_banner_names_microsofts(launch, tmp_path):
    """That button is never pressed here."""
    view = launch(write_trace(tmp_path)[0]).open_view("CPU Stacks")
    view.find("push button", "Download from msdl.microsoft.com")


def test_a_setting_turns_the_offer_of_public_servers_off(launch, tmp_path):
    settings = tmp_path / "private/home/.config/glib-2.0/settings/keyfile"
    settings.parent.mkdir(parents=True)
    settings.write_text("[org/tracelark/Tracelark]\noffer-public-symbol-servers=false\n")
    view = launch(write_trace(tmp_path)[0]).open_view("CPU Stacks")
    Grid(view.find("table", "By Name")).wait_column("Name", ["shop!?"])
    assert not view.find_all("push button", "Download from msdl.microsoft.com")
