"""Layouts that an ETL file carries: TraceLogging metadata, EventSource manifests and the schemas of a merge."""

import struct
from uuid import UUID

import etl_writer as w
from etl_merge import GUID, event_info, map_info
from etl_writer import EtlWriter, astr, wstr

SID = bytes.fromhex("010100000000000512000000")
OUT, FIXED, COUNTED, CUSTOM = 0x80, 0x20, 0x40, 0x60


def counted(data):
    return struct.pack("<H", len(data)) + data


def own_events(cli, path):
    return [e for e in cli.rows("events", path) if e["provider"] not in ("Windows Kernel", "KernelTraceControl")]


# name, type bytes, payload, value
TRACELOGGING_FIELDS = [
    ("wide text", [1], wstr("Zoë"), "Zoë"),
    ("a:b", [2], astr("x"), "x"),
    ("i8", [3], b"\xff", -1),
    ("u8", [4], b"\xff", 255),
    ("i16", [5], b"\xfe\xff", -2),
    ("u16", [6], b"\xfe\xff", 65534),
    ("i32", [7], struct.pack("<i", -3), -3),
    ("u32", [8], struct.pack("<I", 2**32 - 1), 2**32 - 1),
    ("i64", [9], struct.pack("<q", -2**63), -2**63),
    ("u64", [10], struct.pack("<Q", 2**64 - 1), 2**64 - 1),
    ("float", [11], struct.pack("<f", 1.5), 1.5),
    ("double", [12], struct.pack("<d", 0.1), 0.1),
    ("bool32", [13], b"\1\0\0\0", True),
    ("binary", [14], counted(b"\1\2"), "0102"),
    ("guid", [15], GUID.bytes_le, str(GUID)),
    ("pointer", [16], struct.pack("<Q", 0xABC), "0xabc"),
    ("filetime", [17], struct.pack("<Q", w.filetime(w.START)), "2024-03-01T12:00:00.0000000Z"),
    ("sid", [19], SID, "S-1-5-18"),
    ("hex32", [20], struct.pack("<I", 16), 16),
    ("hex64", [21], struct.pack("<Q", 17), 17),
    ("counted wide", [22], counted("李".encode("utf-16-le")), "李"),
    ("counted text", [23], counted(b"abc"), "abc"),
    ("counted binary", [25], counted(b"\xff"), "ff"),
    ("bool8", [4 | OUT, 3], b"\0", False),
    ("char8", [4 | OUT, 2], b"A", "A"),
    ("char16", [6 | OUT, 2], "é".encode("utf-16-le"), "é"),
    ("port", [6 | OUT, 7], b"\x01\xbb", 443),
    ("ipv4", [8 | OUT, 8], bytes([10, 0, 0, 1]), "10.0.0.1"),
    ("ipv6", [14 | OUT, 9], counted(bytes(15) + b"\1"), "::1"),
    ("endpoint", [14 | OUT, 10], counted(b"\2\0\0\x50" + bytes([10, 0, 0, 2]) + bytes(8)), "10.0.0.2:80"),
    ("hresult", [7 | OUT, 15], struct.pack("<i", -2147024894), -2147024894),
    ("tagged", [4 | OUT, OUT, 0x81, 0x82, 3], b"\7", 7),
    ("fixed", [6 | FIXED, 2, 0], struct.pack("<2H", 1, 2), [1, 2]),
    ("list", [2 | COUNTED], b"\2\0" + astr("a") + astr("b"), ["a", "b"]),
    ("custom", [14 | CUSTOM | OUT, 5, 2, 0, 9, 9], counted(b"\3\4"), "0304"),
]


def test_every_tracelogging_type(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        fields = [field[:3] for field in TRACELOGGING_FIELDS]
        fields.append(("systemtime", [18], struct.pack("<8H", 2024, 3, 5, 1, 12, 30, 15, 250)))
        etl.tracelogging(1, "My Provider", "All Types", fields, tags=b"\x81\x01")
    [event] = own_events(cli, tmp_path / "a.etl")
    assert event["name"] == "My Provider/All Types"
    assert event["fields"].pop("systemtime").startswith("2024-03-01T12:30:15.25")
    assert event["fields"] == {name: value for name, _, _, value in TRACELOGGING_FIELDS}


def test_tracelogging_structs_names_and_unknown_types(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.tracelogging(1, "P", "WorkStart", [("items", [24 | COUNTED | OUT, 2], b"\2\0"), ("n", [4], b"\1\2\3\4"),
                                               ("inner", [24 | OUT, 1], b""), ("m", [4], b""), ("last", [4], b"\5")],
                         opcode=1)
        etl.tracelogging(2, "P", "Work", opcode=2)
        etl.tracelogging(3, "P", "Odd", [("known", [4], b"\1"), ("unknown", [31], b"\2"), ("after", [4], b"\3")])
        etl.tracelogging(4, "P", "Deep", [("s", [24 | OUT, 1], b"")] * 100 + [("n", [4], b"\1")])
        etl.event(5, GUID, 0, wstr("plain text"), flags=4)
    assert [(e["name"], e["fields"]) for e in own_events(cli, tmp_path / "a.etl")] == [
        ("P/Work/Start", {"items": [{"n": 1, "inner": {"m": 2}}, {"n": 3, "inner": {"m": 4}}], "last": 5}),
        ("P/Work/Stop", {}),
        ("P/Odd", {"known": 1, "_bytes": "0203"}),
        ("P/Deep", {"_bytes": "01"}),
        (f"Provider({GUID})/EventWriteString", {"Message": "plain text"})]


def test_late_manifest_in_chunks_from_two_processes(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        shop = etl.event_source("Demo-Shop", w.SHOP_EVENTS, {"Tier": dict(enumerate(w.SHOP_TIERS))})
        shop.write(1, "Order/Start", 7, "Zoë", 2)
        shop.manifest(2, chunks=3, only=[0, 1], pid=10)
        shop.manifest(3, chunks=4, only=[0, 1, 2], pid=20)
        shop.manifest(4, chunks=3, only=[2], pid=10, cpu=1)
    events = own_events(cli, tmp_path / "a.etl")
    assert [e["name"] for e in events] == ["Demo-Shop/Order/Start"] + ["Demo-Shop/ManifestData"] * 6
    assert events[0]["fields"] == {"orderId": 7, "customer": "Zoë", "tier": 2}
    assert "Gold" in cli.run("events", tmp_path / "a.etl", "--type=Order/Start").stdout
    assert cli.info(tmp_path / "a.etl")["warnings"] == []


def test_a_manifest_that_cannot_be_read_is_reported(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        shop = etl.event_source("Demo-Shop", w.SHOP_EVENTS)
        shop.manifest(1, chunks=3, only=[0, 2])
        etl.event(2, GUID, 0xFFFE, struct.pack("<4BHH", 1, 1, 0, 0x5B, 1, 0) + b"<instrumentationManifest><bad")
        shop.write(3, "Stock", "", 1)
    assert own_events(cli, tmp_path / "a.etl")[-1]["fields"] == {"_bytes": "000001000000"}
    warnings = cli.info(tmp_path / "a.etl")["warnings"]
    assert any(str(shop.guid) in text and "missing" in text for text in warnings)
    assert any(str(GUID) in text and "line 1" in text for text in warnings)


def test_schemas_of_a_merge(cli, tmp_path):
    properties = [("n", 0, 4, 0, "", 1, 1), ("data", 2, 14, 0, "", 1, 0), ("pairs", 5, 8, 2, "", 0, 0),
                  ("code", 0, 1, 0, "", 1, 2), ("three", 0, 4, 0, "", 3, 1), ("color", 0, 8, 0, "Colors", 1, 4),
                  ("access", 0, 8, 0, "Rights", 1, 4), ("at", 0, 16, 0, "", 1, 4),
                  ("x", 0, 4, 0, "", 1, 1), ("y", 0, 2, 0, "", 1, 0)]
    payload = b"\2\xaa\xbb\1a\0\2b\0" + "hi".encode("utf-16-le") + b"\1\2\3" + struct.pack("<IIQ", 1, 3, 1 << 40)
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.event(1, GUID, 1, payload, opcode=1)
        etl.event(2, GUID, 2, b"\1\2", opcode=11)
        etl.classic(3, UUID(int=9), 12, b"\5")
        etl.classic(4, w.METADATA, 32, event_info(1, "Paint", properties, top=8, opcode=1, message="Color %6"))
        etl.classic(4, w.METADATA, 32, event_info(2, "", [properties[0], ("loop", 1, 1, 1, "", 1, 0)], opcode=11))
        etl.classic(4, w.METADATA, 32, event_info(0, "Old", properties[:1], opcode=12, source=1))
        etl.classic(5, w.METADATA, 33, map_info("Colors", 1, {0: "Red", 1: "Deep Blue"}))
        etl.classic(5, w.METADATA, 33, map_info("Rights", 2, {1: "Read", 2: "Write"}))
    events = own_events(cli, tmp_path / "a.etl")
    assert [(e["name"], e["fields"]) for e in events] == [
        ("Merged/Paint/Start", {"n": 2, "data": "aabb", "pairs": [{"x": 1, "y": "a"}, {"x": 2, "y": "b"}], "code": "hi",
                                "three": [1, 2, 3], "color": 1, "access": 3, "at": "0x10000000000"}),
        ("Merged/EventID(2)/Own", {"n": 1, "_bytes": "02"}),
        ("Merged/Old/Own", {"n": 5})]
    assert events[0]["message"] == "Color Deep Blue"
    assert "Read|Write" in cli.run("events", tmp_path / "a.etl", "--type=Paint").stdout
