"""The tables io and network against the counts of PerfView's baseline."""

from programs import SHARED

X64 = SHARED / "corpus/etl/net.4.5.2.x64.etl.zip"


def test_disk_reads_and_hard_faults(cli):
    rows = cli.rows("io", X64)
    reads = [row for row in rows if (row["kind"], row["operation"]) == ("disk", "read")]
    assert (len(reads), sum(row["bytes"] for row in reads)) == (1208, 19_564_544)
    assert all(row["duration_ms"] > 0 for row in reads)
    # One read is of a folder that gets its name only afterwards, when it has been opened.
    assert sum(row["path"].startswith("C:\\") for row in reads if row["path"]) == 1207
    assert sum(row["kind"] == "hard_fault" for row in rows) == 153


def test_tcp_sends_and_receives(cli):
    rows = cli.rows("network", X64, "--where", "protocol == tcp", "--group-by", "operation")
    assert {row["operation"]: row["count"] for row in rows} == {"send": 240, "receive": 250}
