"""Zips as Windows Explorer writes them for large files."""

import zlib

import pytest

import deflate64
from damage import check_cuts, flips, read_damaged
from etl_writer import write_shop_trace

PACKERS = {
    "stored": lambda data: deflate64.without_matches(data, 0),
    "dynamic": deflate64.without_matches,
    "far": lambda data: deflate64.with_far_matches(data, 65536),
}


def write(folder, packer, orders, descriptor=False):
    write_shop_trace(folder / "x.etl", orders=orders)
    data = (folder / "x.etl").read_bytes() + bytes(300_000)
    (folder / "x.zip").write_bytes(deflate64.zipped("x.etl", data, PACKERS[packer](data), descriptor))
    return folder / "x.zip", data


@pytest.mark.parametrize("packer, descriptor", [("stored", False), ("dynamic", True), ("far", False)])
def test_it_gives_the_events_of_the_plain_file(cli, tmp_path, packer, descriptor):
    path, _ = write(tmp_path, packer, 400, descriptor)
    assert cli.info(path)["warnings"] == []
    assert cli.rows("events", path) == cli.rows("events", tmp_path / "x.etl")


def test_a_wrong_checksum_is_a_warning(cli, tmp_path):
    path, data = write(tmp_path, "dynamic", 5)
    path.write_bytes(path.read_bytes().replace(zlib.crc32(data).to_bytes(4, "little"), b"oops"))
    assert "checksum" in cli.info(path)["warnings"][0]


def test_damage(cli, tmp_path):
    write_shop_trace(tmp_path / "x.etl", orders=100)
    data, path = (tmp_path / "x.etl").read_bytes(), tmp_path / "x.zip"
    path.write_bytes(deflate64.zipped("x.etl", data, deflate64.without_matches(data)))
    check_cuts(cli, path, count=12)
    whole = cli.rows("events", path)
    for label, changed in flips(path.read_bytes(), 12):
        path.write_bytes(changed)
        events, warnings = read_damaged(cli, path, label)
        assert warnings or len(events) == len(whole), label
