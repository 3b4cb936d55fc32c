"""logman's spelling with providers and no target. The whole machine is a pid namespace of the test's own."""

import subprocess
import tempfile

import dotnet
from programs import CLI

SCRIPT = """
cli=$1 out=$2; shift 2
sh -c 'sleep 600; :' bystander-argument &
mkfifo "$TMPDIR/in" "$TMPDIR/out"
"$@" <>"$TMPDIR/in" >"$TMPDIR/out" &
exec <"$TMPDIR/out"
read ready
"$cli" start Shop -p Demo-Flood 0xffffffff 5 -o "$out" -ets
read done
/bin/true passer-argument
"$cli" stop Shop -ets
"""


def test_only_the_providers_are_recorded(cli, tmp_path):
    out = tmp_path / "out.tlark"
    with tempfile.TemporaryDirectory(prefix="net-") as folder:
        done = subprocess.run(["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-ec", SCRIPT, "sh",
                               CLI, out, *dotnet.command("flood", "emit", 100, "--wait")],
                              env=cli.env | {"TMPDIR": folder}, stderr=subprocess.PIPE, text=True,
                              timeout=dotnet.PATIENCE)
    assert done.returncode == 0 and "Recording the providers in every process." in done.stderr, done.stderr
    assert {row["name"].partition("/")[0] for row in cli.rows("types", out)} <= {
        "Demo-Flood", "Microsoft-DotNETCore-EventPipe", "Tracelark"}
    events = cli.rows("events", out, "--type=Demo-Flood")
    assert len(events) == 100 and {event["process"] for event in events} == {"flood"}
    processes = cli.run("processes", out, "--format=jsonl").stdout
    assert "flood" in processes and "-argument" not in processes and "sleep" not in processes
