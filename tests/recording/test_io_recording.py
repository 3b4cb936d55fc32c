"""The tables io and network on real recordings of tests/workloads/io.c."""

import json
import os
import shutil
from collections import Counter

import pytest

import perf_record
from collector import Collector
from programs import BUILD, Cli
from puppet import Puppet
from sessions import wait_for

WORKLOAD = BUILD / "tests/workloads/io"
MIB = 1 << 20


def add_bytes(rows, *keys):
    totals = Counter()
    for row in rows:
        totals[tuple(row[key] for key in keys)] += row["bytes"] or 0
    return totals


@pytest.fixture(scope="module")
def recording():
    """Its paths are those of a user's home folder, and one holds a secret."""
    with Collector() as collector:
        collector.work = collector.folder / "home/alice"
        collector.work.mkdir(parents=True)
        line = f"cd {collector.work}; {WORKLOAD}; echo 12345 >password=hunter2; {shutil.which('cp')} planted.db copy"
        collector.ports = json.loads(collector.run("--profile=io", "--", "/bin/sh", "-c", line))
        collector.cli = Cli(collector.folder / "private")
        yield collector


def test_files_have_their_paths_bytes_and_durations(recording):
    rows = recording.cli.rows("io", recording.trace, "--where", "kind == file && process == io")
    own = [row for row in rows if not (row["path"] or "").startswith(("/lib", "/usr", "/etc"))]
    planted = str(recording.work / "planted.db")
    assert dict(add_bytes(own, "path", "operation")) == {
        (planted, "write"): MIB, (planted, "read"): MIB // 2, (planted, "flush"): 0,
        **{(str(recording.work / f"short-{size}"), "write"): size for size in range(1, 21)}}
    assert all(row["duration_ms"] > 0 for row in rows)


def test_peers_have_their_bytes(recording):
    rows = recording.cli.rows("network", recording.trace)
    busy, quiet = (f"127.0.0.1:{recording.ports[name]}" for name in ("busy", "quiet"))
    for operation, side, sizes in [("send", "remote", (MIB, 16384)), ("receive", "local", (MIB, 16384))]:
        assert add_bytes([row for row in rows if row["operation"] == operation], side) == {
            (busy,): sizes[0], (quiet,): sizes[1]}
    assert [row["remote"] for row in rows if row["operation"] == "connect"] == [busy, quiet]
    assert [row["local"] for row in rows if row["operation"] == "accept"] == [busy, quiet]


@pytest.mark.parametrize("verb, query", [("io", "path Contains planted.db && process == io"),
                                         ("network", "operation == send")])
def test_rows_have_stacks(recording, verb, query):
    rows = recording.cli.rows(verb, recording.trace, "--where", query, "--columns", "CallStack")
    assert rows and all("io!main" in str(row["CallStack"]) for row in rows)


def test_paths_are_masked_and_data_is_not_stored(recording):
    cli, redacted = recording.cli, recording.folder / "redacted.tlark"
    events = cli.run("events", recording.trace, "--format=jsonl").stdout
    assert "password=***" in events and "hunter2" not in events and "written-content" not in events
    cli.run("save", recording.trace, "--redact", "-o", redacted)
    paths = cli.run("io", redacted, "--format=csv").stdout
    assert "planted.db" in paths and "alice" not in paths


def test_a_descriptor_that_was_open_before_never_gets_the_path_of_its_successor(cli, tmp_path):
    with Puppet() as target, Collector() as collector:
        target.run(f"import os\nos.chdir({str(tmp_path)!r})\n"
                   "kept, replaced = (os.open(name, os.O_WRONLY | os.O_CREAT) for name in ('kept', 'old'))")
        with collector.recording("--pid", target.pid, "--profile=io"):
            target.run("os.write(kept, b'1'); os.write(replaced, b'22'); os.close(replaced)\n"
                       f"os.write(os.open({str(tmp_path / 'new')!r}, os.O_WRONLY | os.O_CREAT), b'333')")
            wait_for(lambda: cli.rows("io", collector.trace, "--where", "bytes == 3"))
        rows = cli.rows("io", collector.trace, "--where", "kind == file")
    paths = {row["bytes"]: row["path"] and os.path.basename(row["path"]) for row in rows}
    assert paths.pop(2, None) in (None, "old") and paths == {1: "kept", 3: "new"}


def test_the_tracepoints_in_a_file_of_perf(cli, tmp_path):
    names = ["syscalls:sys_enter_pread64", "syscalls:sys_exit_pread64", "sock:sock_send_length",
             "sock:inet_sock_set_state"]
    trace = tmp_path / "perf.data"
    (ports,) = perf_record.record(trace, *(word for name in names for word in ("-e", name)),
                                  command=["env", "-C", tmp_path, WORKLOAD])
    assert sum(row["bytes"] == 16384 and row["duration_ms"] > 0 for row in cli.rows("io", trace)) == 32
    sends = cli.rows("network", trace, "--where", "operation == send")
    assert add_bytes(sends, "remote") == {(f"127.0.0.1:{ports['busy']}",): MIB, (f"127.0.0.1:{ports['quiet']}",): 16384}
