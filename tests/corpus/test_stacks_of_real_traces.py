"""The stacks of allocations, locks and I/O in real traces."""

import pytest

from programs import SHARED

X64 = SHARED / "corpus/etl/net.4.5.2.x64.etl.zip"


def test_allocations_and_disk_reads(cli):
    top = cli.rows("stacks", X64, "--kind=allocations", "--limit=1")[0]
    assert (top["name"], top["exclusive_weight"]) == ("System.Object", 1_105_577_280)
    root = cli.rows("stacks", X64, "--kind=io", "--where=kind == disk && operation == read", "--weight=bytes", "--tree",
                    "--limit=1")[0]
    assert (root["inclusive_count"], root["inclusive_weight"]) == (1208, 19_564_544)


@pytest.mark.parametrize("options", [["--kind=locks"], ["--kind=events", "--type=Contention/Stop"]])
def test_every_wait_has_frames(cli, options):
    rows = cli.rows("stacks", SHARED / "cases/public/contention.nettrace", *options)
    assert [row["inclusive_count"] for row in rows if "HoldLock" in row["name"]] == [197]
