"""Import runs on all cores and in several passes, and none of that shows in the result."""

import random
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from uuid import UUID

import pytest

import etl_writer
from etl_writer import EtlWriter
from nettrace_writer import NettraceWriter

GUID = UUID("11111111-2222-3333-4444-555555555555")
N_EVENTS = 1500


def take_index(cli):
    """The tables of the only index in the cache, which is removed."""
    [path] = (Path(cli.env["XDG_CACHE_HOME"]) / "tracelark").glob("*.tlark")
    with closing(sqlite3.connect(path)) as index:
        names = [name for name, in index.execute("SELECT name FROM sqlite_master")]
        tables = {name: index.execute(f"SELECT * FROM {name} ORDER BY id").fetchall() for name in names}
    path.unlink()
    return tables


def write_etl(path, compress):
    """Several blocks of events from five processors, with equal times, stacks in two parts, and a damaged buffer."""
    rng = random.Random(1)
    with EtlWriter(path, cpus=5, compress=compress, buffer_size=65536 if compress else 1 << 19) as etl:
        for n in range(N_EVENTS):
            thread = {"tid": 100 + n % 7, "pid": 7}
            at, cpu = 1 + n // 3, rng.randrange(5)
            etl.event(at, GUID, n % 40, bytes([n % 251]) * rng.randrange(400 if compress else 20000), cpu=cpu, **thread)
            for part in 0xFFFF_8000_0000_0000, 0x1000:
                etl.stack(at + 0.5, at, frames=[part + rng.randrange(50)], cpu=cpu, **thread)
            if n == N_EVENTS // 2:
                etl.raw(at, b"\xee" * 64, cpu)
                etl.flush(cpu)
        for n in range(12 if compress else 0):  # enough to start the parsing threads
            etl.event(N_EVENTS + n, GUID, 1, bytes(60000), cpu=n % 5)


def write_nettrace(path):
    """Several blocks of events, in batches of one thread that overlap in time."""
    rng = random.Random(2)
    with NettraceWriter(path) as trace:
        kind = trace.event_type("Demo", 1, "Step")
        for first in range(0, N_EVENTS, 300):
            for tid in 1, 2, 3:
                for n in range(first, first + 300, 3):
                    trace.event(1 + n, kind, bytes([n % 251]) * rng.randrange(20000), tid=tid, stack=[1 + n % 50],
                                activity=UUID(int=1 + n // 10))
                trace.flush()


@pytest.mark.parametrize("write, n_blocks", [
    (lambda path: write_etl(path, False), 3), (lambda path: write_etl(path, True), 1), (write_nettrace, 3),
], ids=["etl", "xpress", "nettrace"])
def test_the_index_is_the_same_on_any_number_of_cores(cli, tmp_path, write, n_blocks):
    write(tmp_path / "trace")
    indexes = []
    for cores in "1", "2", "7":
        cli.env["TRACELARK_THREADS"] = cores
        assert cli.rows("sql", tmp_path / "trace", "SELECT count(*) AS n FROM events")[0]["n"] >= N_EVENTS
        indexes.append(take_index(cli))
    assert len(indexes[0]["blocks"]) >= n_blocks and indexes[0]["stacks"]
    assert [name for index in indexes for name in index if index[name] != indexes[0][name]] == []


def test_the_events_of_many_machines_are_in_time_order_with_their_stacks(cli, tmp_path):
    """More machines than are read at once. The first one also has the last file."""
    machines = [*range(19), 0]
    paths = [tmp_path / f"{i:02}.etl" for i in range(len(machines))]
    for i, machine in enumerate(machines):
        with EtlWriter(paths[i], boot=etl_writer.BOOT - timedelta(hours=machine), session=str(i)) as etl:
            if i == machine:
                etl.process(0.5, 7, f"app{machine}.exe")
            etl.image(0.6, 7, (i + 1) << 16, 0x1000, f"C:\\lib{i}.dll")
            for n in range(5):
                at = 1 + n + i * 7 % 20 / 100
                etl.event(at, GUID, 1, bytes([i]), pid=7, tid=8)
                etl.stack(at + 0.5, at, 7, 8, [(i + 1 << 16) + 8])
    rows = cli.rows("events", *paths, "--type=EventID")
    order = sorted(range(len(machines)), key=lambda i: i * 7 % 20) * 5
    assert [(row["fields"]["_bytes"], row["process"]) for row in rows] == [
        (f"{i:02x}", f"app{machines[i]}") for i in order]
    stacks = cli.rows("events", *paths, "--type=EventID", "--columns=CallStack")
    assert [row["fields"]["CallStack"] for row in stacks] == [f"lib{i}!?;" for i in order]
