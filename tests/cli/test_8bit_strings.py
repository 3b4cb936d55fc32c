"""Bytes of an 8-bit string that are not UTF-8 stay visible and searchable."""

import pytest

from etl_writer import EtlWriter

ANSI_STRING = 2
URLS = {"/café/menu".encode("cp1252"): "/caf%XE9/menu", "/cafè/menu".encode("cp1252"): "/caf%XE8/menu",
        "/café/€".encode(): "/café/€", b"\xff\xe2\x82": "%XFF%XE2%X82"}


@pytest.fixture
def trace(tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        for at, url in enumerate(URLS, 1):
            etl.tracelogging(at, "Shop", "Get", [("url", [ANSI_STRING], url + b"\0")])
    return tmp_path / "a.etl"


def urls(cli, *args):
    return [event["fields"]["url"] for event in cli.rows("events", *args, "--type=Shop")]


def test_invalid_bytes_are_spelled_in_hex(cli, trace):
    assert urls(cli, trace) == list(URLS.values())


@pytest.mark.parametrize("search", ["--text=/caf%XE9/menu", "--text=%xe9", '--where=url == "/caf%XE9/menu"'])
def test_they_are_found_as_they_are_shown(cli, trace, search):
    assert urls(cli, trace, search) == ["/caf%XE9/menu"]
