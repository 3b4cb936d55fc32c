"""The events verb: its keys, filters, columns, summaries and files."""

import csv
import io
import json
import resource
import signal
import struct
from pathlib import Path
from uuid import UUID

import pytest

from etl_writer import EtlWriter, provider_guid, write_shop_trace, wstr

ORDERS = "--type=Demo-Shop/Order/Start"
LEADING = ["Event Name", "TimeStamp", "Time MSec", "Process Name"]
AWKWARD = ["two\nlines", "a\r\nb", 'say "hi", ok', "😀 李雷", "tab\there", " padded ", "\x1b[31mred"]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.etl"
    write_shop_trace(path, utc_offset=60)
    return path


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """Texts that are hard to write out, nested fields, and an event without a layout."""
    path = tmp_path_factory.mktemp("odd") / "odd.etl"
    with EtlWriter(path) as etl:
        source = etl.event_source("Odd", {"Text": "text:UnicodeString delta:Int32 ratio:Float",
                                          "Own": "File:AnsiString"})
        source.manifest(0.5)
        for i, text in enumerate([*AWKWARD, *FORMULAS, "a" * 60 + "!"]):
            source.write(1 + i, "Text", text, -i, -0.1, pid=7, tid=8)
        source.write(20, "Own", "its own", pid=7, tid=8)
        for i in range(3):
            etl.tracelogging(30 + i, "Nest", "Order", [
                ("order", [0x98, 2], b""), ("total", [7], struct.pack("<i", 100 * i)), ("city", [1], wstr(f"Town {i}")),
                ("sizes", [0x47], struct.pack("<H2i", 2, i, i + 10)),
                ("items", [0xD8, 1], struct.pack("<H", 2)), ("sku", [1], wstr(f"A{i}") + wstr(f"B{i}")),
            ], pid=7, tid=8)
        etl.event(40, UUID(int=9), 5, b"\xde\xad\xbe\xef", pid=7, tid=8)
    return path


def read_csv(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def table(cli, *args):
    return read_csv(cli.run("events", *args, "--format=csv").stdout)


def count(cli, *args):
    return int(cli.run("events", *args, "--count").stdout)


def test_a_json_line_has_every_key(cli, shop):
    assert cli.rows("events", shop, ORDERS, "--start=20", "--limit=1") == [{
        "time_ms": 20, "time_utc": "2024-03-01T12:00:00.0200000Z", "name": "Demo-Shop/Order/Start",
        "provider": "Demo-Shop", "guid": str(provider_guid("Demo-Shop")), "id": 1, "opcode": 1, "pid": 1200,
        "tid": 1202, "cpu": 1, "process": "shop", "sample": False, "activity": str(UUID(int=2)),
        "related_activity": None,
        "machine": "SHOP-01", "file": "shop.etl", "fields": {"orderId": 1001, "customer": "Zoë", "tier": 1},
        "message": None,
    }]


@pytest.mark.parametrize("options, expected", [
    (["--where=orderId == 1,001"], 3),
    (["--where=[(Order/Start::orderId > 0x3f8) && (ProcessName Contains SHO)]"], 3),
    (["--where=tier == Gold", "--where=customer != Ada"], 5),
    (["--where=Missing/Event::whatever > 1 || tier >= Silver"], 13),
    ([ORDERS, "--where=Time MSec <= 30"], 3),
    ([ORDERS, "--where=TimeStamp > 13:00:00.190"], 1),
    ([ORDERS, "--columns=[customer ~ '^(ada|zoë)$'] orderId"], 8),
    ([ORDERS, "--thread=1202"], 10),
    ([ORDERS, "--start=13:00:00.050", "--end=2024-03-01T12:00:00.070Z"], 3),
    ([ORDERS, "--start=12:00:00.190", "--zone=utc"], 2),
    ([ORDERS, "--start=50 70"], 3),
    ([ORDERS, "--text=silver", "--columns=orderId"], 7),
    ([ORDERS, '--text=orderId="1003"'], 1),
    ([ORDERS, "--text=customer"], 0),
    (["--type=Stock", "--text=12.000"], 2),
    (["--type=Demo-Shop/(Payment|Stock|Log)", "--process=!shop"], 30),
])
def test_filters(cli, shop, options, expected):
    assert count(cli, shop, *options) == expected


def test_the_keys_of_a_json_line_stand_for_columns(cli, shop):
    [row] = cli.rows("events", shop, "--type=Payment", "--limit=1")
    keys = "time_ms", "time_utc", "name", "provider", "pid", "tid", "cpu", "process", "activity", "machine", "file"
    assert cli.rows("events", shop, *(f"--where={key} == '{row[key]}'" for key in keys)) == [row]


def test_a_context_switch_belongs_to_both_processes(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        for pid, name in enumerate(["one", "two", "three"], 1):
            etl.process(0.1, pid, f"{name}.exe")
            etl.thread(0.1, pid, 10 * pid)
        for at, (old, new) in enumerate([(10, 20), (20, 30), (30, 10)], 1):
            etl.switch(at, old, new)
    rows = cli.rows("events", tmp_path / "a.etl", "--type=CSwitch", "--process=two")
    assert [row["time_ms"] for row in rows] == [1, 2]


def test_blocking_stacks_and_containers(cli, tmp_path):
    container = "2f1c0a52-6a0b-4d0e-9d53-0123456789ab"
    with EtlWriter(tmp_path / "a.etl") as etl:
        for pid in (1, 2):
            etl.process(0.1, pid, f"app{pid}.exe")
            etl.thread(0.1, pid, 10 * pid)
        for at, (old, new) in enumerate([(20, 10), (10, 20), (20, 10), (10, 20)], 1):
            etl.switch(at, old, new)
        etl.stack(3.1, 3, 1, 10, [0x1000, 0x2000])  # Windows takes it when the thread runs again
        etl.event(5, UUID(int=9), 5, items=[(16, container.encode())], pid=1, tid=10)
        etl.event(6, UUID(int=9), 5, pid=2, tid=20)
    assert [row["time_ms"] for row in cli.rows("events", tmp_path / "a.etl", "--where=HasBlockingStack == true")] == [2]
    rows = cli.rows("events", tmp_path / "a.etl", "--start=5", "--columns=ContainerID")
    assert [row["fields"].get("ContainerID") for row in rows] == [container, None]


@pytest.mark.parametrize("option, words", [
    ("--text=ab(c", ["--text", "character 5", "missing closing parenthesis"]),
    ("--process=![a", ["--process", "character 4"]),
    ("--type=*", ["--type", "character 1"]),
    ("--where=customer == Zoë Müller", ["--where", "character 17", "needs quotes"]),
    ("--where=tier == 1 && custmer == x", ["character 14", "did you mean “customer”"]),
    ("--where=orderId > many", ["character 11", "holds numbers"]),
    ("--columns=tier odrerId", ["--columns", "character 6", "did you mean “orderId”"]),
    ("--sort=-totl", ["--sort", "did you mean “total”"]),
    ("--group-by=teir", ["--group-by", "did you mean “tier”"]),
    ("--measure=customer", ["holds numbers"]),
    ("--start=soon", ["--start", "milliseconds"]),
    ("--start=1:00:00.050", ["--start", "AM or PM"]),
    ("--limit=-1", ["--limit"]),
    ("--zone=mars", ["--zone"]),
    ("--view=nothing", ["No view is saved as “nothing”"]),
])
def test_a_slip_is_named_with_its_place(cli, shop, option, words):
    done = cli.run("events", shop, option, status=2)
    assert done.stdout == "" and all(word in done.stderr for word in words), done.stderr


@pytest.mark.parametrize("option", ["--text=^(a|aa)+$", "--where=text ~ '^(a|aa)+$'"])
def test_a_runaway_regex_is_reported(cli, odd, option):
    done = cli.run("events", odd, option, "--count", status=1)
    assert done.stdout == "" and "too much effort" in done.stderr


@pytest.mark.parametrize("columns, expected", [
    ("", [*LEADING, "orderId", "amount", "approved", "Rest"]),
    ("approved,ThreadID", [*LEADING, "approved", "ThreadID"]),
    ("approved * tid", [*LEADING, "approved", "orderId", "amount", "ThreadID"]),
    ("-TimeStamp -amount", ["Event Name", "Time MSec", "Process Name", "orderId", "approved", "Rest"]),
    ('ORDERID "Time MSec" Rest', ["Event Name", "TimeStamp", "Process Name", "orderId", "Time MSec", "Rest"]),
])
def test_choice_of_columns(cli, shop, columns, expected):
    assert table(cli, shop, "--type=Payment", f"--columns={columns}")[0] == expected


def test_rest_zone_and_zero(cli, shop):
    assert table(cli, shop, ORDERS, "--columns=customer Rest", "--zero=12.5")[1] == [
        "Demo-Shop/Order/Start", "2024-03-01T13:00:00.0100000+01:00", "-2.5", "shop (1200)", "Ada",
        'orderId="1000" tier="Basic"']
    cli.env["TZ"] = "EST5"
    assert table(cli, shop, ORDERS, "--zone=local")[1][1] == "2024-03-01T07:00:00.0100000-05:00"


def test_nested_fields_and_arrays(cli, odd):
    rows = cli.rows("events", odd, "--where=order.total >= 100", "--columns=order.city items.sku sizes HasStack",
                    "--sort=-order.total")
    assert [row["fields"] for row in rows] == [
        {"order.city": f"Town {i}", "items.sku": [f"A{i}", f"B{i}"], "sizes": [i, i + 10], "HasStack": False}
        for i in (2, 1)]
    queries = "items.sku == b1", "sizes > 10", "sizes != 10"
    assert [count(cli, odd, f"--where={query}") for query in queries] == [1, 2, 2]
    assert count(cli, odd, "--text=^town [01]$") == 2
    assert "did you mean “order.city”" in cli.run("events", odd, "--where=city == x", status=2).stderr
    offered = {row["name"] for row in cli.rows("events", odd, "--list-columns")}
    assert {"order.total", "items.sku", "ThreadID"} <= offered


def test_a_field_named_like_a_built_in_column(cli, odd):
    def fields(column):
        return [row["fields"] for row in cli.rows("events", odd, "--start=12", "--end=20", f"--columns={column}")]

    assert fields("File") == [{"File": "odd.etl"}, {"File": "its own"}]
    assert fields("fields.File") == [{"File": None}, {"File": "its own"}]


def test_an_event_without_a_layout(cli, odd):
    [row] = cli.rows("events", odd, "--text=adbeef")
    assert table(cli, odd, f"--type={row['name']}")[1][-1] == 'DataLength="4" _bytes="deadbeef"'
    dump = cli.run("events", odd, "--start=40", "--dump").stdout
    assert "EventID: 5\n" in dump and "0000  de ad be ef" in dump


def test_csv_reads_back_whole(cli, odd, tmp_path):
    cli.run("events", odd, "--type=Odd/Text", "--end=11", "--columns=text delta ratio", "-o", tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["text"] for row in rows] == AWKWARD + ["'" + formula for formula in FORMULAS]
    assert [(row["delta"], row["ratio"]) for row in rows] == [(str(-i), "-0.1") for i in range(len(rows))]
    assert rows[0]["TimeStamp"] == "2024-03-01T12:00:00.0010000Z"
    assert table(cli, odd, "--group-by=delta", "--sort=delta", "--limit=1")[1][:2] == ["-11", "1"]


@pytest.mark.parametrize("options", [[], ["--dump"], ["--group-by=text"]])
def test_control_characters_are_spelled(cli, odd, options):
    output = cli.run("events", odd, "--type=Odd/Text", *options).stdout
    assert "\x1b" not in output and "\\x1b[31mred" in output and "two\\nlines" in output


def test_stats_and_groups(cli, shop):
    assert cli.rows("events", shop, "--type=Payment", "--columns=amount", "--stats")[-1] == {
        "column": "amount", "count": 20, "sum": 400, "mean": 20, "min": 10.5, "max": 29.5}
    assert cli.rows("events", shop, "--type=Payment", "--group-by=approved", "--measure=amount", "--sort=-max")[0] == {
        "approved": False, "count": 5, "sum": 107.5, "mean": 21.5, "p50": 21.5, "p95": 29.5, "p99": 29.5, "max": 29.5,
        "query": "approved === false"}
    assert table(cli, shop, ORDERS, "--group-by=tier")[1:] == [
        ["Basic", "7", 'tier === "Basic"'], ["Silver", "7", 'tier === "Silver"'], ["Gold", "6", 'tier === "Gold"']]
    assert count(cli, shop, ORDERS, "--group-by=customer") == 5
    assert "holds numbers" in cli.run("events", shop, "--group-by=tier", "--measure=customer", status=2).stderr


@pytest.mark.parametrize("measure", ["amount", "DURATION_MSEC"])
def test_a_measure_that_the_selected_types_lack_is_refused(cli, shop, measure):
    refusal = cli.run("events", shop, ORDERS, "--group-by=tier", f"--measure={measure}", status=2).stderr
    assert f"none of the selected event types has {measure}" in refusal


def test_an_export_never_harms_a_file(cli, shop, tmp_path):
    folder = tmp_path / "out"
    folder.mkdir()
    target = folder / "events.jsonl"
    target.write_text("mine")
    assert "--overwrite" in cli.run("events", shop, "-o", target, status=1).stderr
    assert "being read" in cli.run("events", shop, "-o", shop, "--overwrite", status=1).stderr
    total = count(cli, shop)

    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert "events.jsonl" in cli.run("events", shop, "-o", target, "--overwrite", status=1,
                                     preexec_fn=fill_the_disk).stderr
    assert list(folder.iterdir()) == [target] and target.read_text() == "mine"
    cli.run("events", shop, "-o", target, "--overwrite")
    assert len([json.loads(line) for line in target.read_text().splitlines()]) == total


def test_a_saved_view_that_was_edited_keeps_its_filter(cli, shop):
    cli.run("events", shop, "--type=PATTERN", "--save-view=edited")
    saved, = Path(cli.env["HOME"]).rglob("edited*")
    saved.write_text(saved.read_text().replace("PATTERN", r"Order\WStart"))
    assert {row["name"] for row in cli.rows("events", shop, "--view=edited")} == {"Demo-Shop/Order/Start"}


def test_a_saved_view_applies_to_another_trace(cli, shop, tmp_path):
    options = [ORDERS, "--where=tier == Gold", "--columns=orderId", "--sort=-orderId", "--zone=utc"]
    cli.run("events", shop, *options, "--save-view=Gold / ../best")
    other = tmp_path / "other.etl"
    write_shop_trace(other, orders=9, utc_offset=60)
    assert table(cli, other, "--view=Gold / ../best") == table(cli, other, *options)
    narrowed = table(cli, other, "--view=Gold / ../best", "--where=orderId < 1008")
    assert [row[-1] for row in narrowed[1:]] == ["1005", "1002"]
    assert "--overwrite" in cli.run("events", shop, "--save-view=Gold / ../best", status=1).stderr
