"""What is worked out from a large trace is kept in the cache: used when it is right, and never when it is not."""

import os
import random
import re
import resource
import shutil
import subprocess
from pathlib import Path
from uuid import UUID

import pytest

from etl_writer import EtlWriter, write_shop_trace
from io_scene import write_random_io
from programs import CLI, SOURCE
from request_scenes import Iis
from runtime_scenes import write_runtime_trace
from span_scenes import write_service
from symbol_files import write_pdb
from timeline_scene import write_busy_shop

DURATIONS = "--type=Order/Stop", "--columns=orderId DURATION_MSEC"


@pytest.fixture
def cache(cli):
    cli.env.update(TRACELARK_MEMO_EVENTS="0", G_MESSAGES_DEBUG="all")
    return Path(cli.env["XDG_CACHE_HOME"]) / "tracelark"


@pytest.fixture
def trace(tmp_path):
    (tmp_path / "traces").mkdir()
    write_shop_trace(tmp_path / "traces/shop.etl")
    return tmp_path / "traces/shop.etl"


def run(cli, *args, **options):
    """The output with the warnings, and the names of the memos that were written and of those that were read."""
    done = cli.run(*args, **options)
    text = done.stdout + done.stderr
    output = [line for line in text.splitlines() if line and "DEBUG" not in line]
    return output, set(re.findall("Writing the memo “(.*)”", text)), set(re.findall("Reading the memo “(.*)”", text))


def write_busy(path):
    write_busy_shop(path, ms=300)
    return path


@pytest.mark.parametrize("write, tables, memos", [
    (lambda path: SOURCE / "data/sample/sample.tlark",
     ["requests", "calls", "threads", "gc", "exceptions", "findings", "counters"],
     {"requests", "schedule", "collections", "activities", "requests of events", "counters", "findings"}),
    (write_busy, ["requests", "threads", "processes", "activities"], {"requests", "schedule", "activities"}),
    (lambda path: write_service(path, random.Random(5)), ["requests", "calls", "spans", "logs"], {"requests"}),
    (write_runtime_trace, ["locks", "jit", "gc"], {"locks", "jit", "collections"}),
    (lambda path: write_random_io(path, random.Random(5)), ["io", "network"], {"io", "network", "file names"}),
])
def test_a_second_process_reads_the_same_answers(cli, cache, tmp_path, write, tables, memos):
    path, written = write(tmp_path / "trace"), set()
    for table in tables:
        for memo in cache.glob("*.memo"):
            memo.unlink()
        first, second = (run(cli, table, path, "--format=jsonl") for _ in range(2))
        assert second[:2] == (first[0], set())
        assert first[2] == set() and bool(second[2]) == bool(first[1])
        written |= first[1]
    assert written >= memos


@pytest.mark.parametrize("kind", ["samples", "events"])
def test_stacks_are_kept_for_each_process_and_not_for_other_filters(cli, cache, kind):
    words = "stacks", SOURCE / "data/sample/sample.tlark", f"--kind={kind}", "--tree", "--format=jsonl"
    outputs = set()
    for options in [], ["--process=webapp"], ["--process=!webapp"]:
        first, second = (run(cli, *words, *options) for _ in range(2))
        assert any(name.startswith("stacks") for name in first[1]) and second == (first[0], set(), first[1] | first[2])
        outputs.add(tuple(first[0]))
    assert len(outputs) > 1
    for option in "--end=1000", "--type=.", "--by-activity", "--frame=ThreadID":
        _, written, read = run(cli, *words, option)
        assert not any(name.startswith("stacks") for name in written | read)


def test_a_schedule_in_a_scratch_file_gives_the_same_times(cli, tmp_path):
    path = write_busy(tmp_path / "busy.etl")
    expected = cli.rows("threads", path, "--start=40", "--end=250")
    cli.env["TRACELARK_SORT_MEMORY"] = "4096"
    assert cli.rows("threads", path, "--start=40", "--end=250") == expected


@pytest.mark.parametrize("setting", [{"TRACELARK_MEMO_EVENTS": "1000"}, {"TRACELARK_CACHE_MB": "0"},
                                     {"XDG_CACHE_HOME": "/dev/null/cache"}])
def test_nothing_is_kept_of_a_small_trace_or_without_a_cache(cli, cache, tmp_path, trace, setting):
    cli.env.update(setting)
    assert len(run(cli, "events", trace, *DURATIONS)[0]) == 21
    assert list(tmp_path.rglob("*.memo")) == []


def flip(memo, at):
    data = bytearray(memo.read_bytes())
    data[at] ^= 1
    memo.write_bytes(data)


@pytest.mark.parametrize("spoil", [
    lambda memo, other: memo.write_bytes(b""),
    lambda memo, other: memo.write_bytes(memo.read_bytes()[:200] + memo.read_bytes()[400:]),
    lambda memo, other: flip(memo, 72),
    lambda memo, other: flip(memo, 170),
    lambda memo, other: shutil.copy(other, memo),
], ids=["empty", "cut", "header", "body", "foreign"])
def test_a_damaged_memo_is_replaced(cli, cache, trace, spoil):
    write_shop_trace(trace.parent / "other.etl", orders=3)
    run(cli, "events", trace.parent / "other.etl", *DURATIONS)
    [other] = cache.glob("*.memo")
    expected = run(cli, "events", trace, *DURATIONS)
    [memo] = set(cache.glob("*.memo")) - {other}
    assert memo.stat().st_mode & 0o777 == 0o600
    spoil(memo, other)
    assert run(cli, "events", trace, *DURATIONS) == expected
    assert run(cli, "events", trace, *DURATIONS) == (expected[0], set(), {"durations"})


def test_other_layouts_have_other_memos(cli, cache, tmp_path):
    guid = UUID(int=77)
    with EtlWriter(tmp_path / "a.etl") as etl:
        for at, number in (1, 1), (3, 2), (7, 3):
            etl.event(at, guid, number)
    layouts = tmp_path / "a.man"
    for stop, duration in (2, 2), (3, 6), (2, 2):
        layouts.write_text(f"""<instrumentationManifest><instrumentation><events><provider name="P" guid="{{{guid}}}">
            <tasks><task name="Work" value="1"/></tasks><events><event value="1" task="Work" opcode="win:Start"/>
            <event value="{stop}" task="Work" opcode="win:Stop"/></events></provider></events></instrumentation>
            </instrumentationManifest>""")
        output = run(cli, "events", tmp_path / "a.etl", f"--schemas={layouts}", "--type=Stop", "--format=csv",
                     "--columns=DURATION_MSEC")[0]
        assert float(output[1].split(",")[-1]) == duration


def test_requests_follow_the_symbol_files(cli, cache, tmp_path):
    """Only the name of its function shows that the thread is idle."""
    with EtlWriter(tmp_path / "a.etl", cpus=1) as etl:
        web = Iis(etl)
        etl.image(0, 100, 0x10000, 0x2000, "C:\\pool.dll", pdb=("pool.pdb", UUID(int=5), 1))
        etl.switch(5, 0, 101)
        web.start(10, 1, "/a")
        etl.switch(20, 101, 0)
        etl.switch(900, 0, 101)
        etl.stack(900, 900, 100, 101, [0x11008])
        web.end(910, 1)
        etl.switch(920, 101, 0)

    def find_cause():
        return run(cli, "requests", tmp_path / "a.etl", "--columns=cause", "--format=csv")[0][1]
    assert find_cause() == "blocked"
    write_pdb(tmp_path / "pool.pdb", UUID(int=5), [("NtRemoveIoCompletion", 1, 0)], [0x1000])
    assert find_cause() == "unexplained"
    (tmp_path / "pool.pdb").unlink()
    assert find_cause() == "blocked"


def test_memos_of_an_archive_are_in_the_cache_and_go_when_it_changes(cli, cache, tmp_path, trace):
    own = tmp_path / "own/shop.tlark"
    own.parent.mkdir()
    cli.run("save", trace, "-o", own)
    assert run(cli, "events", own, *DURATIONS)[1] == {"durations"}
    assert run(cli, "events", own, *DURATIONS)[2] == {"durations"}
    assert list(own.parent.iterdir()) == [own]
    write_shop_trace(trace, orders=3)
    cli.run("save", trace, "-o", tmp_path / "new.tlark")
    before = own.stat()
    own.write_bytes((tmp_path / "new.tlark").read_bytes())
    os.utime(own, ns=(before.st_atime_ns, before.st_mtime_ns))
    output, _, read = run(cli, "events", own, *DURATIONS)
    assert (len(output), read) == (4, set())
    assert len(list(cache.glob("*.memo"))) == 1


def test_memos_go_with_their_index(cli, cache, trace):
    run(cli, "events", trace, *DURATIONS)
    assert {path.suffix for path in cache.iterdir()} == {".tlark", ".memo"}
    trace.unlink()
    cli.run("types", SOURCE / "data/sample/sample.tlark")
    assert not list(cache.glob("*.memo"))


def test_a_memo_that_does_not_fit_is_left_out(cli, cache, trace):
    expected = run(cli, "events", trace, *DURATIONS)[0]
    [memo], [index] = cache.glob("*.memo"), cache.glob("*.tlark")
    memo.unlink()
    assert run(cli, "events", trace, *DURATIONS, restore_signals=False,
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)))[0] == expected
    assert list(cache.iterdir()) == [index]


def test_processes_that_write_one_memo_at_once_agree(cli, cache, trace):
    del cli.env["G_MESSAGES_DEBUG"]
    cli.run("types", trace)
    children = [subprocess.Popen([CLI, "events", trace, *DURATIONS], env=cli.env, stdout=subprocess.PIPE, text=True)
                for _ in range(4)]
    assert {child.communicate(timeout=120)[0] for child in children} == {cli.run("events", trace, *DURATIONS).stdout}
    assert len(list(cache.iterdir())) == 2
