"""A snapshot opened with the final file of its collection."""

from puppet import Puppet
from sessions import session

GETPPID = "syscalls:sys_enter_getppid"


def test_a_snapshot_adds_nothing_to_the_final_file(cli, tmp_path):
    final, snapshot = tmp_path / "final.tlark", tmp_path / "snapshot.tlark"
    with Puppet() as target, session(cli, "s", "-o", final, "--pid", target.pid, "--profile=events", "-p", GETPPID):
        target.get("[os.getppid() for _ in range(3)]")
        cli.run("snapshot", "s", "-o", snapshot)
        target.get("os.getppid()")
        cli.run("stop", "s")
    assert len(cli.rows("events", snapshot, "--type=getppid")) == 3
    for files in (final, snapshot), (snapshot, final):
        assert len(cli.rows("events", *files, "--type=getppid")) == 4
        assert cli.rows("threads", *files) == cli.rows("threads", final)
        assert any("counted once" in note for note in cli.info(*files)["notes"])
