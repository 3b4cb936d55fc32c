"""Names and unwinding on real recordings of a C program, against perf's own."""

import os
import re
import shutil
from collections import Counter

import pytest

from perf_record import perf, record
from programs import BUILD, SOURCE
from symbol_files import Server, count_names, run


def build(folder, *flags):
    run("gcc", "-O1", "-D_GNU_SOURCE", "-Wl,--build-id", *flags, SOURCE / "tests/workloads/calls.c", "-o",
        folder / "calls")
    return folder / "calls"


def sample(folder, program, graph, *options, **more):
    record(folder / "perf.data", "-e", "cpu-clock", "-F", "999", "--call-graph", graph, *options,
           command=(program, "80"), **more)
    return folder / "perf.data"


def list_stacks(cli, *args):
    """The functions of each stack, outermost first."""
    lines = cli.run("stacks", *args, "--format=folded").stdout.splitlines()
    return [" ".join(frame.split("!")[-1] for frame in line.rsplit(" ", 1)[0].split(";")[2:]) for line in lines]


def select(counts, modules):
    return {name: count for name, count in counts.items() if re.match(f"({modules})!", name)}


def assert_chains(stacks):
    """All that reach spin do so from main, in one of the three ways that the program has."""
    ways = ["recurse descend descend descend descend", "sort .+ compare", "interrupt .+ handle"]
    spinning = [stack for stack in stacks if stack.endswith(" spin")]
    taken = [[way for way in ways if re.fullmatch(f"_start .* main repeat {way} spin", stack)] for stack in spinning]
    assert all(taken) and {way for way, in taken} == set(ways), spinning


@pytest.mark.parametrize("graph, flag", [("fp", "-fno-omit-frame-pointer"), ("dwarf", "-fomit-frame-pointer")])
def test_exclusive_counts_equal_perf_report(cli, tmp_path, graph, flag):
    data = sample(tmp_path, build(tmp_path, flag), graph)
    report = perf(data, "report", "--stdio", "--no-children", "-g", "none", "-F", "sample,dso,sym", "-q",
                  "-w", "9,99,99")
    theirs = Counter()
    for count, module, name in re.findall(r"^ *(\d+) +\[?([\w-]+)\S* +\[.\] (\S+)", report, re.MULTILINE):
        theirs[f"{module}!{'?' if name.startswith('0x') else name.split('@@')[0]}"] += int(count)
    ours = count_names(cli, data)
    assert ours["calls!spin"] > 50 and ours["kernel!do_syscall_64"] > 0 and ours.total() == theirs.total()
    assert select(ours, "calls|kernel") == select(theirs, "calls|kernel")
    # Of the several names of some functions in the C library, perf's choice hangs on their order in the file.
    assert sorted(select(ours, "libc").values()) == sorted(select(theirs, "libc").values())

    stacks = list_stacks(cli, data)
    assert any(re.search("getppid .*do_syscall_64", stack) for stack in stacks)
    if graph == "dwarf":
        assert_chains(stacks)
        assert any(re.match(r"_start .* repeat ask_kernel \w*getppid .*do_syscall_64", stack) for stack in stacks)
    else:
        assert any(re.fullmatch(r"\S+ main repeat recurse( descend){4} spin", stack) for stack in stacks)


def test_stacks_are_unwound_again_once_the_program_is_found(cli, tmp_path):
    program = build(tmp_path, "-fomit-frame-pointer", "-no-pie", "-g", "-fno-asynchronous-unwind-tables")
    data = sample(tmp_path, program, "dwarf")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", program))[1]
    with Server() as server:
        server.files[f"/buildid/{build_id}/executable"] = program.read_bytes()
        program.unlink()
        assert not any("main repeat" in stack for stack in list_stacks(cli, data))
        assert "Some stacks end early" in cli.run("info", data).stdout
        assert_chains(list_stacks(cli, data, "--symbols", server.url, "--download-symbols"))

    cli.run("save", data, "-o", tmp_path / "saved.tlark")
    shutil.rmtree(cli.env["XDG_CACHE_HOME"])
    shutil.copy(tmp_path / "saved.tlark", tmp_path / "copy.tlark")
    assert_chains(list_stacks(cli, tmp_path / "saved.tlark", tmp_path / "copy.tlark"))


def test_without_build_ids_only_an_unchanged_file_serves(cli, tmp_path):
    program = build(tmp_path, "-fomit-frame-pointer")
    data = sample(tmp_path, program, "dwarf", pipe=True)
    assert_chains(list_stacks(cli, data))
    os.utime(program, (data.stat().st_mtime + 60,) * 2)
    assert "calls!spin" not in count_names(cli, data)
    assert f"{program} is not used for calls: it has changed" in cli.run("stacks", data).stderr


def test_a_collection_keeps_its_names(cli, tmp_path):
    program = tmp_path / "calls"
    shutil.copy(BUILD / "tests/workloads/calls", program)
    cli.run("collect", "-o", tmp_path / "a.tlark", "--", program, "80")
    program.unlink()
    stacks = list_stacks(cli, tmp_path / "a.tlark")
    assert any(stack.endswith("main repeat recurse descend descend descend descend spin") for stack in stacks)
    assert any(re.search("getppid .*do_syscall_64", stack) for stack in stacks)
