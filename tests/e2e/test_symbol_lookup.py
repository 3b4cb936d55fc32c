"""Lookup Symbols in the stack viewer, from a server that the test starts."""

from events_view import Grid
from symbol_files import SHOP, Pdb, Server


def test_the_window_downloads_only_when_asked(launch, tmp_path):
    (tmp_path / "build").mkdir()
    pdb = Pdb(tmp_path / "build", SHOP)
    trace = pdb.write_trace(tmp_path / "a.etl", [pdb.procedures["checkout"][0]])
    address = f"/shop.pdb/{pdb.key}/shop.pdb"
    with Server() as server:
        server.files[address] = pdb.path.read_bytes()
        app = launch(trace, env={"_NT_SYMBOL_PATH": f"srv*{server.url}"})
        table = Grid(app.open_view("CPU Stacks").find("table", "By Name"))
        table.wait_column("Name", ["shop!?"])
        assert server.asked == []
        table.node.find("table row").click(200)
        app.key("alt+s")
        table.wait_column("Name", ["shop!checkout"])
        assert server.asked == [address]
