"""Windows event logs (EVTX), and the layouts of Windows' own providers."""

import shlex
import struct
import zipfile
from uuid import UUID

from damage import check_cuts, check_flips
from etl_writer import EtlWriter, wstr
from evtx_writer import EvtxWriter, write_server_log
from programs import SOURCE

DNS = UUID("1c95126e-7eea-49a9-a3fe-a378b03ddb4d")
NETWORK = UUID("7dd42a49-5329-4832-8dfd-43d979153a88")


def test_records_are_events_and_logs(cli, tmp_path):
    path = write_server_log(tmp_path / "System.evtx")
    assert [(row["time_ms"], row["level"], row["category"], row["event_id"], row["message"], row["machine"], row["pid"])
            for row in cli.rows("logs", path, "--where=time_ms != 2000")] == [
        (0, "Information", "Service Control Manager", 7036, 'EventID(7036): param1="W3SVC" param2="running"', "WEB1",
         None),
        (5000, "Information", "Microsoft-Windows-WAS", 5076, "Application pool Shop was recycled on schedule.", "WEB1",
         None),
        (8900, "Error", ".NET Runtime", 1026, "Stack overflow in <Main> & Zoë \nat Cart.Add()", "WEB1", None),
        (9000, "Error", "Application Error", 1000, "w3wp.exe crashed in ntdll.dll with exception code c00000fd.",
         "WEB1", None),
        (9500, "Warning", "Microsoft-Windows-WAS", 5011,
         "Worker 4242 of application pool Shop crashed or lost its connection to IIS.", "WEB1", None)]
    assert cli.rows("events", path)[0]["time_utc"].startswith("2024-03-01T12:00:00.000")


def test_a_log_that_was_in_use_opens_whole_also_from_a_zip_and_when_saved(cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(write_server_log(tmp_path / "System.evtx", dirty=True), "System.evtx")
    done = cli.run("logs", tmp_path / "logs.zip", "--format=jsonl")
    assert len(done.stdout.splitlines()) == 6 and not done.stderr
    cli.run("save", tmp_path / "logs.zip", "-o", tmp_path / "saved.tlark")
    assert cli.run("logs", tmp_path / "saved.tlark", "--format=jsonl").stdout == done.stdout


def test_recycles_and_crashes_are_findings(cli, tmp_path):
    path = write_server_log(tmp_path / "System.evtx")
    findings = [row for row in cli.rows("findings", path) if row["kind"] != "health"]
    assert [(row["kind"], row["severity"], row["start_ms"], row["end_ms"]) for row in findings] == [
        ("exceptions", "problem", 9000, 9000), ("requests", "problem", 9500, 9500), ("requests", "note", 2000, 5000)]
    assert findings[2]["summary"].startswith(
        "Application pool Shop was recycled 2 times. The last time, at 2024-03-01T12:00:05Z:")
    assert [len(cli.rows(*shlex.split(row["command"])[1:])) for row in findings] == [1, 1, 2]
    assert len(cli.rows("findings", path, "--end=1000")) == 1


def test_idle_shutdowns_and_crashes_of_services_are_findings(cli, tmp_path):
    with EvtxWriter(tmp_path / "a.evtx") as log:
        log.record(0, "Microsoft-Windows-WAS", 5186, ProcessID="11", AppPoolID="Shop", Minutes="20")
        log.record(1000, "Service Control Manager", 7034, param1="W3SVC", param2="1")
    assert [(row["severity"], row["summary"]) for row in cli.rows("findings", tmp_path / "a.evtx")[:2]] == [
        ("problem", "At 2024-03-01T12:00:01Z: The service W3SVC ended unexpectedly."),
        ("note", "At 2024-03-01T12:00:00Z: Worker 11 of application pool Shop was shut down, because it was idle.")]


def test_a_record_that_two_exports_have_counts_once(cli, tmp_path):
    for name, times in (("early", (0, 1, 1, 2)), ("late", (1, 1, 2, 3)), ("part", (2,))):
        with EvtxWriter(tmp_path / f"{name}.evtx") as log:
            for at in times:
                log.record(at, "Shop", 1, "text")
    assert [row["time_ms"] for row in cli.rows("logs", *tmp_path.glob("*.evtx"))] == [0, 1, 1, 2, 3]


def test_text_that_xml_does_not_allow_is_kept(cli, tmp_path):
    with EvtxWriter(tmp_path / "a.evtx") as log:
        log.record(0, 'AT&T "Sync" <2>', 1, **{"a&b": "one\r\ntwo ]]> &amp; \uffff"})
    [row] = cli.rows("events", tmp_path / "a.evtx")
    assert row["name"] == 'AT&T "Sync" <2>/EventID(1)' and row["fields"] == {"a&b": "one\r\ntwo ]]> &amp; \ufffd"}


def test_a_record_has_the_typed_fields_of_its_layout_if_it_fits(cli, tmp_path):
    values = {"QueryName": "shop.example", "QueryType": "28", "QueryOptions": "0x40", "QueryStatus": "9003",
              "QueryResults": ""}
    with EvtxWriter(tmp_path / "dns.evtx") as log:
        log.record(0, "Microsoft-Windows-DNS-Client", 3008, guid=DNS, **values)
        log.record(1, "Microsoft-Windows-DNS-Client", 3008, guid=DNS, machine="WEB2", **values | {"QueryType": "A"})
    with EtlWriter(tmp_path / "dns.etl") as etl:
        etl.event(0, DNS, 3008, wstr("shop.example") + struct.pack("<IQI", 28, 64, 9003) + wstr(""))
    fitting, other = cli.rows("events", tmp_path / "dns.evtx")
    [traced] = cli.rows("events", tmp_path / "dns.etl", "--type=DNS")
    assert (fitting["name"], fitting["fields"]) == (traced["name"], traced["fields"])
    assert traced["fields"]["QueryStatus"] == 9003
    assert (other["name"], other["machine"], other["fields"]) == (traced["name"], "WEB2", values | {"QueryType": "A"})


def test_cut_and_changed_logs(cli, tmp_path):
    with EvtxWriter(tmp_path / "a.evtx") as log:
        for number in range(250):
            log.record(number, "Shop", number % 3, f"order {number}")
    check_cuts(cli, tmp_path / "a.evtx", count=12, keys=("time_ms", "name", "fields"))
    check_flips(cli, tmp_path / "a.evtx", count=12)


def test_only_the_windows_layouts_that_a_trace_needs_are_loaded(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.event(1, NETWORK, 10, struct.pack("<II4B4B", 7, 512, 10, 0, 0, 2, 10, 0, 0, 1)
                  + struct.pack(">HH", 443, 50000) + bytes(16))
    [row] = cli.rows("network", tmp_path / "a.etl")
    assert [row[key] for key in ("pid", "operation", "local", "remote", "bytes")] == [
        7, "send", "10.0.0.1:50000", "10.0.0.2:443", 512]
    cli.env["G_MESSAGES_DEBUG"] = "all"
    done = cli.run("types", tmp_path / "a.etl")
    assert (done.stdout + done.stderr).count("Loading the layouts") == 1


def test_every_windows_layout_parses_and_has_no_message(cli, tmp_path):
    paths = list((SOURCE / "data/layouts/windows").iterdir())
    with EtlWriter(tmp_path / "a.etl") as etl:
        for path in paths:
            statements = [line.split() for line in path.read_text().splitlines()]
            etl.event(1, UUID(statements[1][2]), int([words for words in statements if words[0] == "event"][-1][1]))
            assert "message=" not in path.read_text()
    done = cli.run("types", tmp_path / "a.etl")
    assert len(paths) == 24 and not done.stderr
    assert [row["decoded"] for row in cli.rows("types", tmp_path / "a.etl")] == [True] * 25
