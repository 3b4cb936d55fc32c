"""Stack views measure what the user chose, and say so when a recording would mislead."""

import pytest

from perf_writer import PAGE_FAULTS, PerfWriter
from rows import by_name
from stack_scenes import write_services_trace

APP, LIBC, KERNEL = 0x400010, 0x500010, 0xFFFF_FFFF_9A20_0000


def write_samples(path, stacks, **options):
    with PerfWriter(path, **options) as perf:
        perf.comm(None, 100, 100, "shop")
        perf.mmap(None, 100, 0x400000, 0x1000, "/srv/shop")
        perf.mmap(None, 100, 0x500000, 0x1000, "/srv/libc.so.6")
        for at, stack in enumerate(stacks):
            perf.sample(at, 100, 100, stack)
    return path


def warnings(cli, *args):
    return [line for line in cli.run("stacks", *args).stderr.splitlines() if "code without names" not in line]


def test_a_sound_recording_has_no_warning(cli, tmp_path):
    assert warnings(cli, write_samples(tmp_path / "a.data", [[APP, LIBC]] * 50)) == []


def test_no_call_chains(cli, tmp_path):
    warning, = warnings(cli, write_samples(tmp_path / "a.data", [[APP]] * 50, call_chains=False))
    assert "without call chains" in warning and "perf record -g" in warning


def test_few_samples(cli, tmp_path):
    warning, = warnings(cli, write_samples(tmp_path / "a.data", [[APP, LIBC]] * 3))
    assert "only 3 samples" in warning


def test_samples_of_different_events(cli, tmp_path):
    with PerfWriter(tmp_path / "a.data", event=PAGE_FAULTS) as perf:
        perf.sample(0, 100, 100, [APP, LIBC])
        perf.order(1, 100, 100, "Ann", [])
    assert "Samples of different events" in cli.run("stacks", perf.path).stderr
    assert "different events" not in cli.run("stacks", perf.path, "--type=page-faults").stderr


def test_stacks_of_one_frame_are_broken(cli, tmp_path):
    path = write_samples(tmp_path / "a.data", [[APP]] * 70 + [[LIBC]] * 4 + [[APP, 0x1234]] * 21 + [[APP, LIBC]] * 5)
    assert by_name(cli, path)["BROKEN"]["inclusive_percent"] == 95
    warning, = warnings(cli, path)
    assert "95.0% of the stacks" in warning and "74.0% have only one frame" in warning


def test_no_kernel_map(cli, tmp_path):
    path = write_samples(tmp_path / "a.data", [[KERNEL, APP, LIBC]] * 50)
    warning, = warnings(cli, path)
    row = cli.rows("stacks", path, "--unresolved")[0]
    assert (row["module"], row["exclusive_percent"]) == ("kernel", 100)
    assert "no kernel map" in row["reason"] and "kptr_restrict" in row["reason"] and row["reason"] in warning


def test_a_pattern_without_an_arrow_makes_a_plain_group(cli, tmp_path):
    names = by_name(cli, write_samples(tmp_path / "a.data", [[APP, LIBC]]), "--group=libc%!").keys()
    assert "libc!" in names and not any("<<" in name for name in names)


def test_the_idle_process_is_left_out_unless_chosen(cli, tmp_path):
    path = write_services_trace(tmp_path / "a.etl", {(0, "Idle"): 60, (7, "IdleMaster"): 40})

    def count(*options):
        return by_name(cli, path, *options)["ROOT"]["inclusive_count"]

    assert (count(), count("--with-idle"), count("--process=^Idle$"), count("--include=^Process Idle (0)")) == (
        40, 100, 60, 60)


@pytest.mark.parametrize("choice", ["--process=svchost (1104)", "--include=^Process svchost (1104)"])
@pytest.mark.parametrize("baseline, options, change, warning", [
    ({1104: 30, 2000: 100}, [], 20, None),
    ({2000: 40}, [], 10, "no process svchost (1104), so its svchost (2000) is compared"),
    ({2000: 40, 3000: 100}, [], 50, "no process svchost (1104). Choose the baseline's process among svchost (2000), "),
    ({1104: 30, 3000: 100}, ["--baseline-process=svchost (3000)"], -50, None),
    ({1104: 30}, ["--baseline-process=nginx"], 50, "no process nginx"),
])
def test_each_side_has_its_own_process(cli, tmp_path, choice, baseline, options, change, warning):
    after = write_services_trace(tmp_path / "after.etl", {(1104, "svchost"): 50, (2000, "svchost"): 70})
    before = write_services_trace(tmp_path / "before.etl", {(pid, "svchost"): n for pid, n in baseline.items()})
    arguments = (after, choice, "--baseline", before, *options)
    root = by_name(cli, *arguments)["ROOT"]
    assert root["inclusive_count"] == change
    assert (root["inclusive_percent"] is None) == (change == 50)
    said = [line for line in warnings(cli, *arguments) if "no process" in line]
    assert [warning in line for line in said] == ([True] if warning else [])


def test_a_comparison_of_ranges_keeps_the_chosen_process_and_thread(cli, tmp_path):
    path = write_services_trace(tmp_path / "a.etl", {(1104, "svchost"): 50, (2000, "svchost"): 70})
    for pattern in ("^Process svchost (1104)", "^Thread (1104)"):
        rows = by_name(cli, path, "--start=30.5", "--baseline=0..30.2", "--include", pattern)
        assert rows["Process svchost"]["inclusive_count"] == 20 - 30


def test_time_between_two_recordings_is_unknown(cli, tmp_path):
    for name, start in (("a", 0), ("b", 300)):
        with PerfWriter(tmp_path / f"{name}.data") as perf:
            for at in range(start, start + 101):
                perf.sample(at, 100, 100, [APP, LIBC])
    paths = (tmp_path / "a.data", tmp_path / "b.data")
    assert by_name(cli, *paths)["ROOT"]["when"][9:23] == "?" * 14
    assert any("covers only 200.000 of the 400.000 ms" in line for line in warnings(cli, *paths))
