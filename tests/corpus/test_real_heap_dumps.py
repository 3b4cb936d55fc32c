"""PerfView's two test dumps, against the figures of a reader that was written apart from ours."""

import pytest

from programs import SHARED


@pytest.mark.parametrize("name, nodes, types, edges, size", [("test1", 6482, 1994, 15020, 1009270),
                                                             ("test2", 140391, 3333, 235137, 4147128)])
def test_nodes_types_edges_and_totals(cli, name, nodes, types, edges, size):
    dump = SHARED / "cases/public" / f"{name}.gcdump"
    rows = cli.rows("heap", dump)
    assert (sum(row["count"] for row in rows), sum(row["bytes"] for row in rows)) == (nodes, size)
    assert all(row["bytes"] <= row["retained_bytes"] <= size for row in rows)
    assert ("3.46 MB that no root reaches" in cli.run("heap", dump).stderr) == (name == "test2")
    [snapshot] = cli.rows("heap", dump, "--snapshots")
    assert (snapshot["count"], snapshot["references"], snapshot["bytes"]) == (nodes, edges, size)
    assert cli.rows("events", dump, "--type=GCHeapDump/Types", "--measure=Count")[0]["sum"] == types
