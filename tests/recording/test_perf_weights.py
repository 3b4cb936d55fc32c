"""Periods, groups, exec and broken stacks in real recordings, against perf's own reading of them."""

from collections import Counter

import pytest

from collector import Collector
from perf_record import perf, record
from programs import SOURCE
from rows import by_name
from symbol_files import run


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """One program under two names, and once more without frame pointers."""
    folder = tmp_path_factory.mktemp("programs")
    for name, flags in (("first", ["-fno-omit-frame-pointer"]), ("bare", ["-fomit-frame-pointer", "-ffixed-rbp"])):
        run("gcc", "-O1", "-D_GNU_SOURCE", *flags, SOURCE / "tests/workloads/exec-after.c", "-o", folder / name)
    (folder / "second").symlink_to("first")
    return folder


@pytest.mark.parametrize("rate", [("-F", "2000"), ("-c", "7")])
def test_page_faults_weigh_their_period(cli, tmp_path, programs, rate):
    path = tmp_path / "perf.data"
    record(path, "-e", "page-faults", *rate, command=(programs / "first", "100"))
    periods = Counter()
    for line in perf(path, "script", "-F", "period,ip,sym").splitlines():
        periods[line.split()[-1]] += int(line.split()[0])
    rows = by_name(cli, path)
    assert rows["first!touch_page"]["exclusive_weight"] == periods["touch_page"]
    assert rows["ROOT"]["inclusive_weight"] == periods.total()


def test_every_member_of_a_group_has_its_samples(cli, tmp_path, programs):
    path = tmp_path / "perf.data"
    record(path, "-e", "{cpu-clock,page-faults}:S", "-g", command=(programs / "first", "100"))
    lines = [line.split() for line in perf(path, "script", "-F", "period,event").splitlines()]
    expected = [(f"perf/{event.split(':')[0]}", int(period)) for period, event in lines]
    assert {name for name, _ in expected} == {"perf/cpu-clock", "perf/page-faults"}
    assert [(e["name"], e["fields"]["period"]) for e in cli.rows("events", path) if e["sample"]] == expected
    assert by_name(cli, path)["ROOT"]["inclusive_ms"] == pytest.approx(
        sum(period for name, period in expected if name == "perf/cpu-clock") / 1e6, abs=0.001)


def assert_two_programs(cli, path):
    """A virtual machine takes no samples while its host runs something else, so only the counts can be exact."""
    started, = [e["time_ms"] for e in cli.rows("events", path, "--type=perf/Comm") if e["fields"]["comm"] == "second"]
    samples = cli.rows("events", path, "--type=cpu-clock")
    assert all((e["process"] == "second") == (e["time_ms"] > started) for e in samples)
    expected = pytest.approx({"first": 200, "second": 300}, rel=0.5)
    stacks = {row["name"].split()[1]: row["inclusive_ms"] for row in cli.rows("stacks", path)
              if row["name"].startswith("Process ")}
    processes = {row["process"]: row["cpu_ms"] for row in cli.rows("processes", path)}
    threads = {row["name"]: row["cpu_ms"] for row in cli.rows("threads", path)}
    for times in (stacks, processes, threads):
        assert {name: times[name] for name in ("first", "second")} == expected
    assert by_name(cli, path, "--process=first")["first!spin"]["exclusive_percent"] > 50


@pytest.mark.parametrize("options", [(), ("--switch-events",)])
def test_exec_in_a_perf_recording(cli, tmp_path, programs, options):
    record(tmp_path / "perf.data", "-e", "cpu-clock", "-F", "999", "-g", *options,
           command=(programs / "first", "200", programs / "second", "300"))
    assert_two_programs(cli, tmp_path / "perf.data")


def test_exec_in_a_collection(cli, programs):
    with Collector() as collector:
        collector.run("--", programs / "first", "200", programs / "second", "300")
        assert_two_programs(cli, collector.trace)


@pytest.mark.parametrize("program, options, warning", [("first", ["-g"], None), ("first", [], "without call chains"),
                                                       ("bare", ["-g"], "have only one frame")])
def test_a_recording_that_would_mislead_says_so(cli, tmp_path, programs, program, options, warning):
    record(tmp_path / "perf.data", "-e", "cpu-clock", "-F", "999", *options, command=(programs / program, "200"))
    said = cli.run("stacks", tmp_path / "perf.data").stderr
    assert warning in said if warning else said == ""
