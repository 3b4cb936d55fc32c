"""A collection unwinds the CPU samples of code without frame pointers, and keeps no copy of a stack."""

import re

import pytest

from collector import Collector
from programs import BUILD, SOURCE
from symbol_files import run

PROGRAM = BUILD / "tests/workloads/no-frame-pointers"
CHAINS = [
    r"_start .* main shallow spin",
    r"_start .* main( deep){150} spin",
    r"_start .* main large spin",
    r"\S+ \S+ sort .+ compare spin",
]


def list_stacks(cli, trace):
    """The functions of each stack, outermost first."""
    lines = cli.run("stacks", trace, "--format=folded").stdout.splitlines()
    return [" ".join(frame.split("!")[-1] for frame in line.rsplit(" ", 1)[0].split(";")[2:]) for line in lines]


@pytest.mark.parametrize("user", [None, 61001])
def test_every_sample_has_its_whole_chain_of_callers(cli, user):
    with Collector(user=user) as collector:
        collector.run("--", collector.take(PROGRAM), 100)
        found = [re.match(r"(.* )?spin\b", stack) for stack in list_stacks(cli, collector.trace)]
        spinning = [match[0] for match in found if match]
        taken = [[chain for chain in CHAINS if re.fullmatch(chain, stack)] for stack in spinning]
        assert all(taken) and {chain for chain, in taken} == set(CHAINS), spinning

        samples = cli.rows("events", collector.trace, "--type=perf/cpu-clock")
        assert samples and not any("user_stack" in sample["fields"] for sample in samples)


def test_beyond_the_copy_a_stack_follows_frame_pointers(cli, tmp_path):
    source = (SOURCE / "tests/workloads/no-frame-pointers.c").read_text()
    (tmp_path / "huge.c").write_text(source.replace("buffer[6000]", "buffer[100000]"))
    run("gcc", "-O0", "-pthread", "-fno-omit-frame-pointer", tmp_path / "huge.c", "-o", tmp_path / "huge")
    with Collector() as collector:
        collector.run("--", tmp_path / "huge", 60)
        large = [stack for stack in list_stacks(cli, collector.trace) if "large spin" in stack]
        assert large and all(re.match(r"\S+ main large spin", stack) for stack in large), large
