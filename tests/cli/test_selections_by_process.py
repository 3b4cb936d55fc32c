"""What a selection by process says about the schedule and the covered time of each process."""

from itertools import permutations

import pytest

from etl_schedule import Switch, write_schedule
from etl_writer import EtlWriter

IDLE, SHOP, BILLING = 0, 101, 201  # thread ids


def write_alternating_threads(path, batch_size):
    """From 10 ms on, the two threads take turns of 10 ms on one processor."""
    with EtlWriter(path) as etl:
        for pid, name, tid in (100, "shop.exe", SHOP), (200, "billing.exe", BILLING):
            etl.process(1, pid, name)
            etl.thread(1, pid, tid)
        turns = [0, *[SHOP, BILLING] * 20, 0]
        write_schedule(etl, [Switch(10 + 10 * i, 0, *turns[i:i + 2]) for i in range(len(turns) - 1)], batch_size)
    return path


def read_times(cli, *arguments):
    return {row["tid"]: (row["cpu_ms"], row["blocked_ms"], row["cpu_basis"])
            for row in cli.rows("threads", *arguments) if row["tid"] != IDLE}


@pytest.mark.parametrize("time", [[], ["--start=105", "--end=305"]])
def test_batched_switches_are_kept_but_not_listed(cli, tmp_path, time):
    whole, saved = write_alternating_threads(tmp_path / "whole.etl", 4), tmp_path / "shop.tlark"
    cli.run("save", whole, "--process=shop", *time, "-o", saved)
    expected = read_times(cli, whole, "--process=shop", *time)
    assert expected[SHOP][::2] == (100 if time else 200, "switches")
    assert read_times(cli, saved) == expected
    assert cli.rows("types", saved) == cli.rows("types", whole, "--process=shop", *time)


def test_each_process_covers_only_the_time_of_its_own_selections(cli, tmp_path):
    whole = write_alternating_threads(tmp_path / "whole.etl", 0)
    files = []
    for process, start, end in ("shop", 25, 125), ("billing", 105, 305), ("shop", 205, 245):
        files.append(tmp_path / f"{start}.tlark")
        cli.run("save", whole, f"--process={process}", f"--start={start}", f"--end={end}", "-o", files[-1])
    for order in permutations(files):
        assert read_times(cli, *order) == {SHOP: (70, 70, "switches"), BILLING: (100, 100, "switches")}
