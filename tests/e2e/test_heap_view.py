"""The Heap view, from a finding to the dominator tree."""

import re

from events_view import Grid
from heap_scenes import shop_heap, write_gcdump, write_snapshots


def test_a_leak_leads_to_its_type_its_paths_and_the_dominator_tree(launch, tmp_path):
    trace = write_snapshots(tmp_path / "shop.nettrace", shop_heap(10), shop_heap(1000), shop_heap(1010))
    app = launch(trace, size=(1400, 850))
    app.view("Overview").find("label", re.compile("^Order grew by 1,000 objects")).click()
    view = app.view("Heap")
    view.find(name="Change in objects: +2,000")
    Grid(view.find("table", "Types")).wait_selected(r"Shop\.Order\t1,010")
    view.find("table row", re.compile(r"^1,010\t.*\[static var Entries\] → List<Order> → Order\[\] → Order$"))
    app.key("ctrl+2")
    Grid(view.find("table", "References")).wait_column("Type", ["System.Byte[]", "System.String"])
    view.find("push button", "Dominator Tree").click()
    app.view("Heap Stacks").find("label", re.compile("in 2,024 objects"))
    app.view("Heap Stacks").find(name=re.compile(r"static var Entries"))

    app.key("ctrl+o")
    app.choose_file(write_gcdump(tmp_path / "shop.gcdump", shop_heap(3)))
    app.find("label", "Snapshot 1, in shop.gcdump: 11 types")
