"""ETL files that are cut, damaged, unclosed, wrapped or lossy open as far as they can, and say so."""

import struct
from uuid import UUID

import pytest

import damage
import etl_writer as w
from etl_writer import EtlWriter

GUID = UUID("11111111-2222-3333-4444-555555555555")
ALL = list(range(50))
both_ways = pytest.mark.parametrize("compress", [False, True], ids=["plain", "xpress"])


def write_numbered(path, **options):
    """Events with the ids 0 to 49, ten to a buffer. Returns the file's bytes and the buffers' offsets."""
    with EtlWriter(path, buffer_size=1024, **options) as etl:
        for i in ALL:
            etl.event(1 + i, GUID, i, bytes([i]) * 8)
    return bytearray(path.read_bytes()), etl.offsets


def read(cli, path, data=None):
    """The ids of the events, and the warnings."""
    if data is not None:
        path.write_bytes(data)
    return [e["id"] for e in cli.rows("events", path) if e["guid"] == str(GUID)], " ".join(cli.info(path)["warnings"])


@both_ways
@pytest.mark.parametrize("at, junk", [(0, bytes(72)), (0, b"\xff" * 4), (48, b"\xff\xff\xff\x7f"), (72, b"\xee" * 12)],
                         ids=["header", "size", "end", "first-record"])
def test_reading_resumes_after_a_damaged_buffer(cli, tmp_path, compress, at, junk):
    data, offsets = write_numbered(tmp_path / "a.etl", compress=compress)
    data[offsets[2] + at:offsets[2] + at + len(junk)] = junk
    ids, warnings = read(cli, tmp_path / "a.etl", data)
    assert ids == ALL[:10] + ALL[20:]
    assert f"byte {offsets[2]}" in warnings


def test_a_size_that_is_too_large_does_not_swallow_the_next_buffer(cli, tmp_path):
    data, offsets = write_numbered(tmp_path / "a.etl", compress=True)
    struct.pack_into("<I", data, offsets[2], offsets[3] - offsets[2] + 30)
    assert read(cli, tmp_path / "a.etl", data)[0] == ALL


def test_a_size_that_skips_a_whole_buffer_is_noticed(cli, tmp_path):
    data, offsets = write_numbered(tmp_path / "a.etl", compress=True)
    struct.pack_into("<I", data, offsets[2], offsets[4] - offsets[2])
    ids, warnings = read(cli, tmp_path / "a.etl", data)
    assert ids == ALL[:20] + ALL[30:] and "cut" in warnings


def test_a_stream_that_ends_early_is_skipped(cli, tmp_path):
    data, offsets = write_numbered(tmp_path / "a.etl", compress=True)
    struct.pack_into("<I", data, offsets[2] + 48, 1024)
    ids, warnings = read(cli, tmp_path / "a.etl", data)
    assert ids == ALL[:10] + ALL[20:] and "decompress" in warnings


def test_records_before_a_damaged_one_are_kept(cli, tmp_path):
    data, offsets = write_numbered(tmp_path / "a.etl")
    struct.pack_into("<H", data, offsets[2] + 72 + 3 * 88, 5)
    ids, warnings = read(cli, tmp_path / "a.etl", data)
    assert ids == ALL[:13] + ALL[20:] and f"byte {offsets[2]}" in warnings


@both_ways
def test_a_cut_file_gives_its_whole_records(cli, tmp_path, compress):
    data, offsets = write_numbered(tmp_path / "a.etl", compress=compress)
    ids, warnings = read(cli, tmp_path / "a.etl", data[:offsets[3] - 5 if compress else offsets[2] + 72 + 10 * 88 - 1])
    assert ids == ALL[:19] and "cut" in warnings
    ids, warnings = read(cli, tmp_path / "b.etl", data[:offsets[3]])
    assert ids == ALL[:20] and "cut" in warnings
    assert cli.info(tmp_path / "b.etl")["complete"] is False


def test_a_file_cut_inside_its_header(cli, tmp_path):
    data, _ = write_numbered(tmp_path / "whole.etl")
    (tmp_path / "stub.etl").write_bytes(data[:200])
    message = cli.run("info", tmp_path / "stub.etl", status=1).stderr
    assert "stub.etl" in message and "header" in message
    info = cli.info(tmp_path / "stub.etl", tmp_path / "whole.etl")
    assert info["events"] == 51 and "stub.etl" in " ".join(info["warnings"])


def test_unclosed_file_with_space_set_aside(cli, tmp_path):
    data, _ = write_numbered(tmp_path / "a.etl", closed=False)
    ids, warnings = read(cli, tmp_path / "a.etl", data + bytes(200_000))
    assert ids == ALL and "closed" in warnings and "byte" not in warnings
    assert cli.info(tmp_path / "a.etl")["complete"] is False


def test_wrapped_circular_file(cli, tmp_path):
    data, offsets = write_numbered(tmp_path / "a.etl", mode=w.CIRCULAR)
    assert cli.info(tmp_path / "a.etl")["complete"] is True
    wrapped = data[:offsets[1]] + data[offsets[4]:] + data[offsets[3]:offsets[4]]
    ids, warnings = read(cli, tmp_path / "b.etl", wrapped)
    assert ids == ALL[20:]
    assert "21" in warnings and "cut" not in warnings


def test_losses_are_counted_and_placed(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl", lost_events=1234, lost_buffers=7) as etl:
        etl.event(100, GUID, 1)
        etl.flush()
        etl.event(250, GUID, 2)
        etl.flush(flags=2)
    info = cli.info(tmp_path / "a.etl")
    assert info["lost"] == 1234
    assert any("1,234" in text and "100" in text and "250" in text for text in info["warnings"])
    assert any("7 " in text and "buffers" in text for text in info["warnings"])


def test_losses_that_only_records_tell_of(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.classic(77, UUID("6a399ae0-4bc6-4de9-870b-3657f8947e7e"), 32)
    info = cli.info(tmp_path / "a.etl")
    assert info["lost"] == 1 and "77" in info["warnings"][0] and "more" in info["warnings"][0]


@both_ways
def test_cut_anywhere(cli, tmp_path, compress):
    w.write_shop_trace(tmp_path / "a.etl", samples=True, compress=compress, buffer_size=3072)
    damage.check_cuts(cli, tmp_path / "a.etl")


@both_ways
def test_flipped_bytes(cli, tmp_path, compress):
    w.write_shop_trace(tmp_path / "a.etl", samples=True, compress=compress, buffer_size=3072)
    damage.check_flips(cli, tmp_path / "a.etl", count=40)
