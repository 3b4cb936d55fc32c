"""perf.data, from files that the tests write."""

import random
import struct

import pytest

import damage
from perf_writer import COMPRESSED, COMPRESSED2, ORDER_FORMAT, SAMPLE, PerfWriter

FORMS = {"file": {}, "pipe": {"pipe": True}, "compressed": {"compress": COMPRESSED},
         "compressed2": {"pipe": True, "compress": COMPRESSED2}}


def write_shop(path, **options):
    with PerfWriter(path, **options) as perf:
        perf.mmap(None, -1, 0xFFFF_8000_0000_0000, 0x100000, "[kernel.kallsyms]_text")
        perf.comm(0, 100, 100, "shop", is_exec=True)
        perf.mmap(0.1, 100, 0x400000, 0x10000, "/srv/shop")
        perf.fork(0.2, 100, 101, 100)
        for i in range(40):
            perf.sample(1 + i, 100, 100 + i % 2, [0x401000 + i % 3, 0x402000], cpu=i % 2)
            perf.order(1.5 + i, 100, 100, f"Zoë {i}", [i, 7])
            if i % 8 == 7:
                perf.end_round()
        perf.exit(50, 100, 101)
    return path


def test_a_folder_that_perf_wrote_opens(cli, tmp_path):
    (tmp_path / "perf.data").mkdir()
    inside = write_shop(tmp_path / "perf.data" / "data")
    assert cli.rows("events", inside.parent) == cli.rows("events", inside)


def named(events, name):
    return [event for event in events if event["name"] == name]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_events(cli, tmp_path, form):
    path = write_shop(tmp_path / "perf.data", **FORMS[form])
    events, info = cli.rows("events", path), cli.info(path)
    assert (info["format"], info["complete"], info["lost"], info["warnings"]) == ("perf", True, 0, [])
    assert info["start_utc"].startswith("2024-03-01T12:00:00")
    assert [(e["time_ms"], e["tid"], e["cpu"], e["process"], e["sample"], e["fields"])
            for e in named(events, "perf/cpu-clock")] == [
        (1 + i, 100 + i % 2, i % 2, "shop", True, {"ip": hex(0x401000 + i % 3), "period": 10**6, "mode": 2})
        for i in range(40)]
    assert [e["fields"] for e in named(events, "demo/order")] == [
        {"shop": "web", "change": -3, "tier": 2, "cart": "0xca27", "address": "0a000001", "customer": f"Zoë {i}",
         "items": [i, 7], "common_flags": 0} for i in range(40)]
    assert [e["fields"]["path"] for e in named(events, "perf/Mmap")] == ["[kernel.kallsyms]_text", "/srv/shop"]
    assert [e["fields"] for e in named(events, "perf/Comm")] == [{"pid": 100, "tid": 100, "comm": "shop", "exec": True}]
    assert len(named(events, "perf/FinishedRound")) == 5


def test_tables_show_the_names_of_a_tracepoints_values(cli, tmp_path):
    assert "Gold" in cli.run("events", write_shop(tmp_path / "perf.data"), "--type=demo/order").stdout


def test_a_reused_id_follows_time_and_not_the_order_stored(cli, tmp_path):
    with PerfWriter(tmp_path / "perf.data") as perf:
        perf.comm(0, 1, 1, "init")
        perf.sample(3, 200, 200, [1], cpu=1)
        perf.end_round()
        perf.sample(13, 200, 200, [1], cpu=1)
        for start, name in ((1, "first"), (11, "second")):
            perf.fork(start, 200, 200, 1)
            perf.comm(start + 1, 200, 200, name, is_exec=True)
            perf.exit(start + 5, 200, 200)
        perf.end_round()
    assert [e["process"] for e in named(cli.rows("events", perf.path), "perf/cpu-clock")] == ["first", "second"]
    lives = [(t["name"], t["start_ms"], t["end_ms"]) for t in cli.rows("threads", perf.path) if t["tid"] == 200]
    assert lives == [("first", 1, 6), ("second", 11, 16)]


@pytest.mark.parametrize("total, lost", [(12, 12), (20, 20)])
def test_losses_count_once(cli, tmp_path, total, lost):
    with PerfWriter(tmp_path / "perf.data") as perf:
        perf.sample(0, 100, 100, [1])
        perf.lost(5, 7)
        perf.lost(9, 5)
        perf.lost_total(total)
    info = cli.info(perf.path)
    assert info["lost"] == lost and info["warnings"]


def test_a_killed_recorder_leaves_all_its_records(cli, tmp_path):
    path = write_shop(tmp_path / "perf.data", closed=False)
    events, info = cli.rows("events", path), cli.info(path)
    assert len(named(events, "perf/cpu-clock")) == len(named(events, "perf/tracepoint-700")) == 40
    assert not info["complete"] and any("formats" in warning for warning in info["warnings"])


def test_reading_resumes_after_damage(cli, tmp_path):
    with PerfWriter(tmp_path / "perf.data") as perf:
        for i in range(20):
            perf.sample(i, 100, 100, [0x401000])
        perf.records[5] = b"\xff" * 13
        perf.records[15] = perf.records[15][:56] + struct.pack("<Q", 2**61) + perf.records[15][64:]
        perf.raw(SAMPLE, b"")
    events = cli.rows("events", perf.path)
    assert [e["time_ms"] for e in named(events, "perf/cpu-clock")] == [i for i in range(20) if i not in (5, 15)]
    assert len(named(events, "perf/Damaged")) == 2
    assert cli.info(perf.path)["warnings"]


@pytest.mark.parametrize("offset, patch, cause", [(0, b"2ELIFREP", "big-endian"), (0, b"PERFFILE", "first version"),
                                                  (75, b"\x01", "directory recording"), (16, bytes(8), "damaged")])
def test_what_is_not_read_is_named(cli, tmp_path, offset, patch, cause):
    path = write_shop(tmp_path / "perf.data")
    data = path.read_bytes()
    path.write_bytes(data[:offset] + patch + data[offset + len(patch):])
    assert cause in cli.run("info", path, status=1).stderr


@pytest.mark.parametrize("form", ["file", "compressed"])
def test_a_cut_file_gives_events_of_the_whole(cli, tmp_path, form):
    damage.check_cuts(cli, write_shop(tmp_path / "perf.data", **FORMS[form]), keys=("time_ms", "cpu", "tid"))


@pytest.mark.parametrize("form", FORMS)
def test_changed_bytes_do_no_harm(cli, tmp_path, form):
    damage.check_flips(cli, write_shop(tmp_path / "perf.data", **FORMS[form]), count=16)


def test_a_faulty_tracepoint_format_costs_only_its_fields(cli, tmp_path):
    rng = random.Random(1)
    for number in range(24):
        text = bytearray(ORDER_FORMAT)
        text[rng.randrange(len(text))] = rng.choice(b'\0\n "09[]*;:x')
        path = write_shop(tmp_path / f"{number}.data", tracepoint_format=bytes(text))
        assert sum(t["count"] for t in cli.rows("types", path)) == 90
