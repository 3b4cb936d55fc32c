"""Input past each limit of docs/limits.md is dealt with quickly and said so, under a cap on memory and CPU time."""

import resource
import struct
import subprocess
from uuid import UUID

import pytest

from etl_writer import EtlWriter, provider_guid, write_shop_trace
from perf_writer import COMPRESSED2, FINISHED_ROUND, PerfWriter
from programs import SANITIZED

MEMORY_MB, CPU_SECONDS = 400, 20
STRUCT, ARRAY_OF_STRUCTS, BYTE = 0x98, 0xD8, 4


@pytest.fixture
def capped(cli):
    """Runs the command line. ASan's address space cannot be capped, so it watches its own memory."""
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_MB << 20, MEMORY_MB << 20))

    cli.env["ASAN_OPTIONS"] += f":hard_rss_limit_mb={2 * MEMORY_MB}"
    cli.env["TRACELARK_THREADS"] = "2"
    return lambda *args, **options: cli.run(*args, preexec_fn=cap, **options)


def test_structs_nested_too_deeply_show_as_bytes(capped, tmp_path):
    with EtlWriter(tmp_path / "a.etl", buffer_size=65536) as etl:
        etl.tracelogging(1, "Deep", "Event", [*[("s", [STRUCT, 1], b"")] * 10_000, ("n", [BYTE], b"\x2a")])
    assert '_bytes="2a"' in capped("events", tmp_path / "a.etl", "--type=Deep").stdout


def test_arrays_that_take_no_bytes_cannot_multiply(capped, tmp_path):
    fields = [(name, [0xB8, 1, 0xFF, 0xFF], b"") for name in "abc"] + [("empty", [STRUCT, 0], b"")]
    with EtlWriter(tmp_path / "a.etl") as etl:
        for at in range(1, 3001):
            etl.tracelogging(at, "Many", "Event", fields)
    done = capped("events", tmp_path / "a.etl", "--type=Many", "--format=jsonl")
    assert done.stdout.count("\n") == 3000 and len(done.stdout) < 3000 * 10_000


def test_a_count_past_the_payload_gives_what_is_there(capped, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.tracelogging(1, "Long", "Event", [("items", [ARRAY_OF_STRUCTS, 1], struct.pack("<H", 65535)),
                                              ("n", [BYTE], b"\1\2")])
    dump = capped("events", tmp_path / "a.etl", "--type=Long", "--dump").stdout
    assert "0000  ff ff 01 02" in dump and len(dump) < 2000


def test_a_deeper_stack_keeps_its_innermost_frames(capped, tmp_path):
    with EtlWriter(tmp_path / "a.etl", buffer_size=65536) as etl:
        etl.event(1, UUID(int=1), 1, stack=list(range(0x1000, 0x1000 + 8000)), pid=7, tid=8)
    assert "limit of 4096 frames" in capped("info", tmp_path / "a.etl").stdout


def test_a_compressed_bomb(capped, tmp_path):
    zeros = subprocess.run(["zstd", "-c"], input=bytes(1 << 26), capture_output=True, check=True).stdout
    write_shop_trace(tmp_path / "a.etl")
    head = subprocess.run(["zstd", "-c", tmp_path / "a.etl"], capture_output=True, check=True).stdout
    bomb = subprocess.run(["zstd", "-c"], input=head + zeros * 20_000, capture_output=True, check=True).stdout
    (tmp_path / "bomb.zst").write_bytes(bomb)
    assert "expands beyond reason" in capped("types", tmp_path / "bomb.zst", status=(0, 1)).stderr


def test_xpress_buffers_that_expand_beyond_reason(capped, tmp_path):
    with EtlWriter(tmp_path / "a.etl", compress=True, buffer_size=1 << 20) as etl:
        for _ in range(12_000):
            etl.event(1, UUID(int=1), 1)
    data = (tmp_path / "a.etl").read_bytes()
    (tmp_path / "a.etl").write_bytes(data + data[etl.offsets[-1]:] * 5000)
    assert "a.etl expands beyond reason, to 4.8" in capped("types", tmp_path / "a.etl", status=1).stderr


def test_perf_records_that_expand_beyond_reason(capped, tmp_path):
    rounds = struct.pack("<IHH", FINISHED_ROUND, 0, 1024).ljust(1024, b"\0") * (1 << 16)
    frame = subprocess.run(["zstd", "-c"], input=rounds, capture_output=True, check=True).stdout
    with PerfWriter(tmp_path / "perf.data") as perf:
        perf.sample(1, 7, 7, [0x1000])
        for _ in range(200):
            perf.raw(COMPRESSED2, (struct.pack("<Q", len(frame)) + frame).ljust(16 + len(frame) // 8 * 8, b"\0"))
    done = capped("types", tmp_path / "perf.data")
    assert "expand beyond reason" in done.stderr and "cpu-clock" in done.stdout


def test_a_manifest_with_exploding_entities(capped, tmp_path):
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
    (tmp_path / "bomb.man").write_text(f'<!DOCTYPE x [<!ENTITY e0 "ha">{entities}]><instrumentationManifest>'
                                       f'<provider name="&e12;" guid="{{{provider_guid("A")}}}"/>'
                                       "</instrumentationManifest>")
    write_shop_trace(tmp_path / "a.etl")
    assert "bomb.man" in capped("types", tmp_path / "a.etl", f"--schemas={tmp_path / 'bomb.man'}").stderr


@pytest.mark.parametrize("option, status, words", [
    ("--text=^(a|aa)+$", 1, "too much effort"),
    ("--where=" + "(" * 50_000, 2, "nested too deeply"),
], ids=["regex", "query"])
def test_what_the_user_types(capped, tmp_path, option, status, words):
    with EtlWriter(tmp_path / "a.etl") as etl:
        source = etl.event_source("Odd", {"Text": "text:UnicodeString"})
        source.manifest(0.5)
        for at in range(1, 2000):
            source.write(at, "Text", "a" * 80 + "!")
    assert words in capped("events", tmp_path / "a.etl", option, status=status).stderr
