"""The verbs info, types and processes."""

from collections import Counter
from uuid import UUID

import pytest

from etl_writer import EtlWriter, write_shop_trace


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop.etl"


def test_healthy_trace(cli, path):
    count = write_shop_trace(path, samples=True, cpus=4, utc_offset=-330)
    info = cli.info(path)
    assert (info["format"], info["events"], info["lost"], info["complete"]) == ("etl", count, 0, True)
    assert (info["warnings"], info["faults"], info["with_stack"]) == ([], [], 20)
    assert (info["start_utc"], info["duration_ms"]) == ("2024-03-01T12:00:00.000000000Z", 207)
    [source] = info["sources"]
    assert [source[key] for key in ("machine", "cpus", "pointer_size", "sample_interval_ms", "utc_offset_minutes")] == [
        "SHOP-01", 4, 8, 1, -330]
    cli.env["TZ"] = "XXX-9"
    done = cli.run("info", path)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert lines[0] == info["verdict"] and "healthy" in lines[0] and done.stderr == ""
    assert {"Machine SHOP-01", "OS Build 22621", "UTC Offset Where Recorded -05:30", "UTC Offset Where Viewed +09:00",
            "Duration 207.000 ms", "Processors 4", "Sample Interval 1.000 ms", "Lost Events 0"} <= set(lines)
    assert all(any(line.startswith(name) for line in lines) for name in ("Boot Time", "End Time", "Memory"))


@pytest.mark.parametrize("verb", ["info", "types", "events", "processes"])
def test_every_verb_warns_of_lost_events(cli, path, verb):
    write_shop_trace(path, lost_events=191054)
    assert "warning: 191,054 events were lost" in cli.run(verb, path).stderr


@pytest.mark.parametrize("options, kind, count, lost, complete, word", [
    ({"lost_events": 1}, "lost_events", 1, 1, True, "gaps"),
    ({"lost_buffers": 3}, "lost_buffers", 3, None, True, "gaps"),
    ({"closed": False}, "unclosed", None, 0, False, "incomplete"),
])
def test_faults(cli, path, options, kind, count, lost, complete, word):
    write_shop_trace(path, **options)
    info = cli.info(path)
    assert [(fault["kind"], fault["count"], fault["file"]) for fault in info["faults"]] == [(kind, count, "shop.etl")]
    assert (info["lost"], info["complete"], len(info["warnings"])) == (lost, complete, 1) and word in info["verdict"]


def test_warnings_name_their_file_among_several(cli, path):
    write_shop_trace(path)
    write_shop_trace(path.with_name("lossy.etl"), lost_events=2)
    info = cli.info(path, path.with_name("lossy.etl"))
    assert info["warnings"] == ["lossy.etl: 2 events were lost."]
    assert [source["lost"] for source in info["sources"]] == [0, 2]


def test_types_without_a_layout(cli, path):
    with EtlWriter(path) as etl:
        for at in 1, 2, 3:
            etl.event(at, UUID(int=77), 5, bytes(at * 2), stack=[0x1000] if at == 1 else None, pid=1, tid=2)
    info = cli.info(path)
    assert info["without_layout"] == 3 and info["warnings"] == []
    assert any("75%" in note and str(UUID(int=77)) in note and "--schemas" in note for note in info["notes"])
    for filters, expected in ([], (3, 4, 1, False)), (["--start=2"], (2, 5, 0, False)):
        [row] = cli.rows("types", path, "--type=EventID", *filters)
        assert (row["count"], row["mean_payload_bytes"], row["with_stack"], row["decoded"]) == expected


@pytest.mark.parametrize("filters", [[], ["--type=Order", "--type=Stock"], ["--process=billing"], ["--text=Zoë"],
                                     ["--start=50", "--end=100"], ["--where=orderId > 1010"], ["--type=nothing"]])
def test_types_and_info_agree_with_events(cli, path, filters):
    write_shop_trace(path)
    expected = Counter((event["name"], event["provider"]) for event in cli.rows("events", path, *filters))
    assert {(row["name"], row["provider"]): row["count"] for row in cli.rows("types", path, *filters)} == expected
    assert cli.info(path, *filters) == {**cli.info(path), "matching_events": expected.total()}
    assert cli.run("info", path, *filters).stdout.endswith(f"filters: {expected.total()}\n") == bool(filters)


def test_processes(cli, path):
    with EtlWriter(path) as etl:
        etl.process(1, 100, "old.exe", "old --run", parent=4, wow64=True)
        etl.process(10, 200, "first.exe", opcode=1, parent=100)
        etl.process(30, 200, "first.exe", opcode=2, parent=100, exit_code=3)
        etl.process(40, 200, "second.exe", opcode=1, parent=100)
        etl.tracelogging(100, "Demo", "Tick", pid=200, tid=201)
    rows = {row["process"]: row for row in cli.rows("processes", path)}
    keys = "pid", "parent_pid", "bits", "start_ms", "end_ms", "duration_ms", "exit_code"
    assert [rows["old"][key] for key in keys] == [100, 4, 32, None, None, 100, None]
    assert [rows["first"][key] for key in keys] == [200, 100, 64, 10, 30, 20, 3]
    assert [rows["second"][key] for key in keys] == [200, 100, 64, 40, None, 60, None]
    assert (rows["old"]["command_line"], rows["old"]["cpu_ms"]) == ("old --run", None)

    def names(*filters):
        return {row["process"] for row in cli.rows("processes", path, *filters)} - {"System"}

    assert names("--process=first|old") == {"first", "old"}
    assert names("--start=35") == {"old", "second"}
    assert names("--type=Tick") == {"second"}
