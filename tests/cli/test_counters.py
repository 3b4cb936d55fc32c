"""The table `counters`, and PerfMon's binary and text logs."""

import shlex
from datetime import timedelta

import pytest

from damage import check_cuts, check_flips
from etl_writer import START, EtlWriter
from nettrace_writer import NettraceWriter
from perfmon_writer import (INVERSE_TIMER_100NS, PER_SECOND, RAW_COUNT, TIMER_100NS, BlgWriter, block, write_csv,
                            write_server_csv)

CPU = r"\\WEB1\Processor(_Total)\% Processor Time"


def read(cli, *arguments, keys=("time_utc", "value")):
    """The rows, with dates as 03-01T12:00:00, and the warnings."""
    rows = cli.rows("counters", *arguments)
    for row in rows:
        row["time_utc"] = row["time_utc"][5:19]
    return [tuple(row[key] for key in keys) for row in rows], cli.run("counters", *arguments).stderr


def test_each_counter_type_has_its_formula(cli, tmp_path):
    # From (100, 2000) to (600, 4000), with a clock of 1000 Hz and a multi-timer of two things.
    expected = {0x00000000: 600, 0x00010100: 600, 0x20020400: 15, 0x30240500: 3.4, 0x00400500: 500, 0x10410400: 250,
                0x10410500: 250, 0x00550500: 0.25, 0x40020500: 0.25, 0x30020400: 0.00025, 0x20510500: 25,
                0x20C20400: 25, 0x20570500: 25, 0x21510500: 75, 0x22510500: 12.5, 0x22410500: 12500, 0x23510500: 175}
    types = [*expected, 0x40030403]
    with BlgWriter(tmp_path / "a.blg", [("Demo", None, f"{kind:x}", kind) for kind in types], part_size=500) as log:
        log.readings(0, *[(100, 2000)] * len(types))
        log.readings(1000, *[(600, 4000)] * len(types))
    rows, warnings = read(cli, tmp_path / "a.blg", "--start=500", keys=("name", "value"))
    assert dict(rows) == pytest.approx({f"Demo\\{kind:x}": value for kind, value in expected.items()})
    assert not warnings


def test_instances_come_and_go_and_a_reset_counter_has_no_value(cli, tmp_path):
    counters = [("Process", "*", "% Processor Time", TIMER_100NS), ("Web Service", "Shop", "Gets/sec", PER_SECOND)]
    with BlgWriter(tmp_path / "a.blg", counters) as log:
        log.readings(0, [("w3wp", 0, 0), ("w3wp", 0, 0), ("old", 0, 0)], (900, 0))
        log.readings(1000, [("w3wp", 10, 100), ("w3wp", 20, 100)], (5, 1000))
        log.readings(2000, [("w3wp", 40, 200), ("old", 90, 200)], (12, 2000))
        log.readings(3000, [], None)
    assert read(cli, tmp_path / "a.blg", keys=("time_ms", "instance", "value", "machine"))[0] == [
        (1000, "w3wp", 10, "WEB1"), (1000, "w3wp#1", 20, "WEB1"), (2000, "w3wp", 30, "WEB1"), (2000, "Shop", 7, "WEB1")]


def test_a_binary_log_is_dated_in_utc_also_when_summer_time_ends(cli, tmp_path):
    with BlgWriter(tmp_path / "zone.blg", [("Memory", None, "Available MBytes", RAW_COUNT)], utc_offset=330) as log:
        log.readings(1000, (7, 0))
    assert read(cli, tmp_path / "zone.blg") == ([("03-01T12:00:01", 7)], "")
    with BlgWriter(tmp_path / "change.blg", [("Processor", "0", "Busy", INVERSE_TIMER_100NS)], utc_offset=120) as log:
        for at, offset in ((0, 120), (1000, 120), (2000, 60)):
            log.readings(at, (0, log.utc(at)), utc_offset=offset)
    assert read(cli, tmp_path / "change.blg")[0] == [("03-01T12:00:01", 100), ("03-01T12:00:02", 100)]


def test_counters_of_an_unknown_form_are_reported(cli, tmp_path):
    with BlgWriter(tmp_path / "a.blg", [("Demo", None, name, RAW_COUNT) for name in ("Odd", "Plain")]) as log:
        log.readings(0, block(0x0903, bytes(40)), (7, 0))
    rows, warnings = read(cli, tmp_path / "a.blg", keys=("name", "value"))
    assert rows == [("Demo\\Plain", 7)] and "Demo\\Odd" in warnings


@pytest.mark.parametrize("times, values, options", [
    (["03/13/2024 23:59:59.000", "03/14/2024 00:00:00.000"], ["1.5", "1234.25"], {}),
    (["13.03.2024 23:59:59,000", "14.03.2024 00:00:00,000"], ["1,500", "1.234,25"], {"delimiter": ";"}),
    (["13/03/2024 23:59:59", "14/03/2024 00:00:00"], ["1,5", "1234,25"], {"delimiter": "\t", "encoding": "utf-16"}),
    (["3/13/24 11:59:59 PM", "3/14/24 12:00:00 AM"], ["1.500", "1,234.25"], {"encoding": "utf-8-sig"}),
    (["13/03/2024 23:59:59", "14/03/2024 00:00:00"], ["1,5", "1\u202f234,25"], {"delimiter": ";", "encoding": "utf-8"}),
    (["13.03.2024 23:59:59", "14.03.2024 00:00:00"], ["1.5", "1'234.25"], {"delimiter": ";"}),
    (["2024/03/13 23:59:59", "2024/03/14 00:00:00"], ["1.5e+000", "1.23425e+003"], {}),
])
def test_text_logs_of_several_locales(cli, tmp_path, times, values, options):
    path = write_csv(tmp_path / "a.csv", [CPU], zip(times, values), zone="(W. Europe Standard Time)(-60)", **options)
    assert read(cli, path) == ([("03-13T22:59:59", 1.5), ("03-13T23:00:00", 1234.25)], "")


def test_counter_paths_and_blank_values(cli, tmp_path):
    counters = [r"\\A\Paging File(\??\C:\pagefile.sys)\% Usage", r"\\B\Arbeitsspeicher\Verfügbare Bytes (MB)",
                r"\\B\Network Interface(Intel(R) PRO, 2)\Bytes/sec", "A comment"]
    path = write_csv(tmp_path / "a.csv", counters, [["03/13/2024 10:00:00", 1, 2, " ", "text"],
                                                    ["03/13/2024 10:00:01", " ", " ", 3, ""]], encoding="cp1252")
    assert read(cli, path, keys=("machine", "name", "instance", "value")) == ([
        ("A", r"Paging File\% Usage", r"\??\C:\pagefile.sys", 1),
        ("B", r"Arbeitsspeicher\Verfügbare Bytes (MB)", None, 2),
        ("B", r"Network Interface\Bytes/sec", "Intel(R) PRO, 2", 3)], "")


def test_the_order_of_day_and_month_is_worked_out_or_said_to_be_ambiguous(cli, tmp_path):
    midnight = write_csv(tmp_path / "a.csv", [CPU], [["01/03/2024 23:59:59", 1], ["02/03/2024 00:00:00", 2]])
    assert read(cli, midnight) == ([("03-01T23:59:59", 1), ("03-02T00:00:00", 2)], "")
    one_day = write_csv(tmp_path / "b.csv", [CPU], [["01/03/2024 12:00:01", 1]])
    rows, warnings = read(cli, one_day)
    assert rows == [("01-03T12:00:01", 1)] and "as 2024-01-03, but may be 2024-03-01" in warnings
    EtlWriter(tmp_path / "march.etl").close()
    assert read(cli, one_day, tmp_path / "march.etl") == ([("03-01T12:00:01", 1)], "")


def test_a_missing_zone_and_an_unclear_number_are_warned_of(cli, tmp_path):
    rows, warnings = read(cli, write_csv(tmp_path / "a.csv", [CPU], [["03/13/2024 10:00:00", "1,234"]], zone=""))
    assert rows == [("03-13T10:00:00", 1.234)] and "time zone" in warnings and "1,234" in warnings


def test_a_text_log_follows_the_end_of_summer_time(cli, tmp_path):
    rows = [[f"10/27/2024 {time}", 1] for time in ("02:59:30", "02:59:45", "02:00:00", "02:00:15")]
    rows, warnings = read(cli, write_csv(tmp_path / "a.csv", [CPU], rows, zone="(CEST)(-120)"))
    assert [time[6:] for time, _ in rows] == ["00:59:30", "00:59:45", "01:00:00", "01:00:15"]
    assert "summer time" in warnings


def test_a_binary_log_and_the_text_made_of_it_give_each_value_once(cli, tmp_path):
    with BlgWriter(tmp_path / "a.blg", [("Memory", None, "Available MBytes", RAW_COUNT)]) as log:
        log.readings(1000.5, (7, 0))
    text = write_csv(tmp_path / "a.csv", [rf"\\{machine}\Memory\Available MBytes" for machine in ("WEB1", "WEB2")],
                     [["03/01/2024 12:00:01.000", 7, 8], ["03/01/2024 12:00:02.000", 9, ""]])
    assert read(cli, tmp_path / "a.blg", text, keys=("machine", "value"))[0] == [("WEB1", 7), ("WEB2", 8), ("WEB1", 9)]


def test_a_counter_that_stays_high_is_a_finding(cli, tmp_path):
    # The disk is slow only on both sides of a pause in the log, and the queue is long only for single values.
    seconds = [*range(0, 300, 15), *range(3000, 3100, 15)]
    rows = [[f"{START + timedelta(seconds=at):%Y-%m-%d %H:%M:%S}", *[97 if 60 <= at <= 240 else 20] * 2,
             0.2 if 270 <= at <= 3015 else 0.001, 50 * (at % 2)] for at in seconds]
    path = write_csv(tmp_path / "a.csv", [CPU, CPU.replace("r(", "r Information("),
                                          r"\\WEB1\PhysicalDisk(_Total)\Avg. Disk sec/Transfer",
                                          r"\\WEB1\ASP.NET\Requests Queued"], rows)
    [row] = [row for row in cli.rows("findings", path) if row["kind"] != "health"]
    assert (row["kind"], row["severity"], row["start_ms"], row["end_ms"]) == ("cpu", "problem", 60_000, 240_000)
    assert max(value["value"] for value in cli.rows(*shlex.split(row["command"])[1:])) == 97
    assert [row["kind"] for row in cli.rows("findings", path, "--start=230000")] == ["health"]


def test_event_counters_and_meters(cli, tmp_path):
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        def meter(number, name, **fields):
            named = {key: "string" for key in ("meterName", "instrumentName", "unit", "tags")}
            return trace.event_type("System.Diagnostics.Metrics", number, name, named | fields)

        payload = {"Name": "string", "Increment": "f64", "IntervalSec": "f64"}
        trace.event_type("System.Runtime", 3, "EventCounters", {"": {"Payload": payload}}).write(1, [["gcs", 6, 2]])
        interval = trace.event_type("System.Diagnostics.Metrics", 2, "CollectionStart",
                                    {"intervalStartTime": "filetime", "intervalEndTime": "filetime"})
        interval.write(2, START, START + timedelta(seconds=5))
        counter = meter(4, "CounterRateValuePublished", rate="string", value="string")
        counter.write(3, "Shop", "sent", "By", "to=eu", "50", "900")
        counter.write(3, "Shop", "sent", "By", "to=us", "", "900")
        counter.write(3, "System.Runtime", "dotnet.thread_pool.thread.count", "", "", "1", "12")
        meter(5, "GaugeValuePublished", lastValue="string").write(4, "Shop", "load", "", "", "0.25")
        meter(6, "HistogramValuePublished", quantiles="string", count="i32").write(
            5, "Shop", "wait", "s", "", "0.5=0.125;0.95=2", 20)
    assert read(cli, tmp_path / "a.nettrace", keys=("category", "name", "instance", "value", "unit"))[0] == [
        ("System.Runtime", "gcs", None, 3, "/s"), ("Shop", "sent", "to=eu", 10, "By/s"),
        ("System.Runtime", "dotnet.thread_pool.thread.count", None, 12, None),
        ("Shop", "load", None, 0.25, None), ("Shop", "wait p50", None, 0.125, "s"), ("Shop", "wait p95", None, 2, "s"),
        ("Shop", "wait count", None, 4, "/s")]
    assert not cli.rows("counters", tmp_path / "a.nettrace", "--process=other")


def test_a_saved_slice_has_the_values_of_its_time(cli, tmp_path):
    path = write_server_csv(tmp_path / "a.csv")
    cli.run("save", path, "--start=3000", "--end=4000", "-o", tmp_path / "slice.tlark")
    assert read(cli, tmp_path / "slice.tlark", "--text=_Total")[0] == [("03-01T12:00:03", 15), ("03-01T12:00:04", 20)]


def test_cut_and_changed_logs(cli, tmp_path):
    counters = [("Process", "*", "% Processor Time", TIMER_100NS), ("Memory", None, "Available MBytes", RAW_COUNT)]
    with BlgWriter(tmp_path / "a.blg", counters, buffer_size=1024, part_size=300) as log:
        for at in range(0, 30_000, 1000):
            log.readings(at, [(f"app{number}", at, log.utc(at)) for number in range(7)], (at, 0))
    for path in (tmp_path / "a.blg", write_server_csv(tmp_path / "a.csv", seconds=60, processes=30)):
        check_cuts(cli, path, count=12, seed=2, keys=("time_ms", "name", "fields"))
        check_flips(cli, path, count=12)
