"""The stacks verb: its three kinds, comparisons and exports."""

import json
import re
from collections import Counter
from xml.etree import ElementTree

import pytest

from etl_schedule import READY, Switch, Wake, write_schedule
from etl_writer import EtlWriter
from nettrace_writer import activity_id
from perf_writer import PerfWriter
from rows import by_name
from stack_scenes import CART, LOCK, MAIN, PRICE, SORT, NamedTrace, write_till_trace


@pytest.fixture
def till(tmp_path):
    return write_till_trace(tmp_path / "till.nettrace")


def folded(cli, *arguments):
    lines = cli.run("stacks", *arguments, "--format=folded").stdout.splitlines()
    return {stack: float(figure) for stack, figure in (line.rsplit(" ", 1) for line in lines)}


def test_by_name(cli, till):
    rows = cli.rows("stacks", till)
    assert [(row["name"], row["exclusive_count"], row["inclusive_ms"]) for row in rows[:3]] == [
        (PRICE, 60, 90), (SORT, 30, 30), (LOCK, 10, 10)]
    assert {row["name"] for row in rows[3:]} == {"ROOT", "Process shop (100)", "Thread (101)", MAIN, CART}
    assert (rows[1]["first_ms"], rows[1]["last_ms"], rows[1]["exclusive_percent"]) == (61, 90, 30)
    assert by_name(cli, till, "--start=60.5", "--end=92.5")[SORT]["when"] == "A" * 30 + "__"
    done = cli.run("stacks", till, "--limit=1")
    assert done.stdout.splitlines()[1].endswith(PRICE) and "not CPU time" in done.stderr


def test_outlines(cli, till):
    def outline(*options):
        return [(row["depth"], row["name"], row["inclusive_count"]) for row in cli.rows("stacks", till, *options)]

    assert outline("--tree")[3:] == [(3, MAIN, 100), (4, CART, 90), (5, PRICE, 90), (6, SORT, 30), (4, LOCK, 10)]
    assert outline("--callers=sort", "--depth=2") == [(0, SORT, 30), (1, PRICE, 30), (2, CART, 30)]
    assert outline(f"--callees={MAIN}") == [(0, MAIN, 100), (1, CART, 90), (1, LOCK, 10)]


def test_a_wall_sample_lasts_until_the_next_round(cli, tmp_path):
    with NamedTrace(tmp_path / "slow.nettrace") as trace:
        for at in (10, 14, 18, 22, 5000):
            trace.visit(at, MAIN)
            if at != 14:
                trace.visit(at + 0.1, LOCK, tid=102)
    rows = by_name(cli, trace.path, "--kind=thread-time")
    assert (rows[MAIN]["exclusive_ms"], rows[LOCK]["exclusive_ms"]) == (4 + 4 + 4 + 1 + 1, 4 + 4 + 1 + 1)
    assert not any("CPU" in name for name in rows)


def test_events_by_count_and_by_weight(cli, till):
    rows = by_name(cli, till, "--kind=events", "--type=Allocation")
    assert (rows["Event Demo/Allocation"]["exclusive_count"], rows[SORT]["inclusive_count"]) == (3, 1)
    assert rows[SORT]["inclusive_ms"] is None
    rows = by_name(cli, till, "--kind=events", "--weight=bytes", "--fold=^Event")
    assert [rows[name]["exclusive_weight"] for name in (PRICE, SORT)] == [30, 500]
    assert list(folded(cli, till, "--kind=events", "--weight=bytes", "--where=kind == small").values()) == [30]


def test_the_call_stack_column(cli, till):
    rows = cli.rows("events", till, "--type=Allocation", "--where=CallStack Contains Core.Sort")
    assert [row["time_ms"] for row in rows] == [70.5]


@pytest.fixture
def switches(tmp_path):
    """Thread 101 runs for 10 ms, waits 30 for 102, is ready for 5, runs 5, is preempted for 2 and runs 8."""
    with EtlWriter(tmp_path / "switches.etl") as etl:
        etl.process(1, 100, "shop.exe")
        etl.sampling(1)
        for number, name in enumerate(("ntdll", "work", "wait"), 1):
            etl.image(1, 100, number << 20, 1 << 16, rf"C:\shop\{name}.dll")
        for tid in (101, 102):
            etl.thread(1, 100, tid, name=f"worker {tid}")
        write_schedule(etl, [Switch(10, 0, 0, 101), Switch(10, 1, 0, 102)])
        for at in (11, 12, 19):
            etl.sample(at, 101, 2 << 20)
            etl.stack(at, at, 100, 101, [(2 << 20) + 8, (1 << 20) + 8])
        write_schedule(etl, [Switch(20, 0, 101, 0), Wake(50, 1, 100, 102, 101), Switch(55, 0, 0, 101)])
        etl.stack(55, 55, 100, 101, [(3 << 20) + 8, (1 << 20) + 8])
        etl.sample(57, 101, (2 << 20) + 8)
        write_schedule(etl, [Switch(60, 0, 101, 0, READY), Switch(62, 0, 0, 101), Switch(70, 0, 101, 0),
                             Switch(70, 1, 102, 0)])
    return tmp_path / "switches.etl"


def test_thread_time_from_switches(cli, switches):
    stacks = folded(cli, switches, "--kind=thread-time", "--thread=101")
    assert {stack.split(";", 2)[2]: micros / 1000 for stack, micros in stacks.items()} == {
        "ntdll!?;work!?;CPU_TIME": 1 + 1 + 4,
        "work!?;CPU_TIME": 1 + 2,
        "CPU_TIME": 3 + 3 + 8,
        "ntdll!?;wait!?;WAIT UserRequest;READIED BY TID(102) worker 102 in shop;BLOCKED_TIME": 30,
        "ntdll!?;wait!?;READY_TIME": 5,
        "READY_TIME": 2,
    }


@pytest.mark.parametrize("limits", [(), ("--start=11.5", "--end=56"), ("--start=25", "--end=26")])
def test_thread_time_equals_the_schedule(cli, switches, limits):
    rows, threads = by_name(cli, switches, "--kind=thread-time", *limits), cli.rows("threads", switches, *limits)
    for state in ("cpu", "ready", "blocked"):
        total = rows.get(f"{state.upper()}_TIME", {"exclusive_ms": 0})["exclusive_ms"]
        assert total == pytest.approx(sum(thread[f"{state}_ms"] or 0 for thread in threads))


def test_idle_processors_are_pointed_out(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        for pid, name in ((0, "Idle"), (100, "shop.exe")):
            etl.process(0, pid, name)
            etl.thread(0, pid, pid)
        for at, tid in enumerate((0, 0, 0, 100), 1):
            etl.sample(at, tid, 0x1000)
    note = cli.run("stacks", tmp_path / "a.etl").stderr
    assert "75.0% is of idle processors" in note
    option = re.search(r"--exclude='(.*)'", note)[1]
    assert by_name(cli, tmp_path / "a.etl", f"--exclude={option}").keys() >= {"Process shop (100)"}
    assert "idle" not in cli.run("stacks", tmp_path / "a.etl", f"--exclude={option}").stderr


def test_cpu_samples_and_what_has_no_name(cli, switches):
    assert by_name(cli, switches)["work!?"]["exclusive_ms"] == 4
    modules = cli.rows("stacks", switches, "--unresolved")
    assert [(row["module"], row["exclusive_percent"], row["inclusive_percent"]) for row in modules] == [
        ("work", 100, 100), ("ntdll", 0, 75)]
    assert all(row["reason"] for row in modules)
    assert "100.0% is in code without names, chiefly in work!?." in cli.run("stacks", switches).stderr
    assert "work!?" in by_name(cli, switches, r"--include=\shop\work!", "--include=^ntdll!")


def test_broken_stacks_are_gathered(cli, tmp_path):
    with PerfWriter(tmp_path / "perf.data") as perf:
        perf.comm(0, 100, 100, "shop")
        perf.mmap(0, 100, 0x10000, 0x1000, "/nowhere/libshop-2.so")
        perf.mmap(0, 100, 0x20000, 0x1000, "/nowhere/libc.so.6")
        for at in range(1, 5):
            perf.sample(at, 100, 100, [0x10010, 0x20020] if at > 1 else [0x10010, 0x10020])
    assert by_name(cli, perf.path)["BROKEN"]["inclusive_percent"] == 25
    assert "25.0% of the stacks" in cli.run("stacks", perf.path).stderr
    assert "module libshop-2" in by_name(cli, perf.path, "--group={%}!->module $1")


def test_under_activities(cli, tmp_path):
    with NamedTrace(tmp_path / "orders.nettrace") as trace:
        start = trace.event_type("Demo", 2, "OrderStart", "order:i32", opcode=1)
        stop = trace.event_type("Demo", 3, "OrderStop", "order:i32", opcode=2)
        for at in range(1, 31):
            trace.visit(at, MAIN)
            trace.visit(at + 0.1, LOCK, tid=102)
            for order, span in ((1, (5, 15)), (2, (20, 23))):
                if at in span:
                    (start, stop)[span.index(at)].write(at + 0.5, order, activity=activity_id([1, order], 100))
    assert folded(cli, trace.path, "--by-activity", "--fold=^Process;^Thread") == {
        f"Activity Order;{MAIN}": 13, f"(No Activity);{MAIN}": 17, f"(No Activity);{LOCK}": 30}
    assert folded(cli, trace.path, "--kind=thread-time", "--activity=//1/2/", "--fold=^Process;^Thread") == {MAIN: 3}


def test_against_another_trace(cli, till, tmp_path):
    slower = write_till_trace(tmp_path / "slower.nettrace", locks=50)
    rows = cli.rows("stacks", slower, f"--baseline={till}")
    assert (rows[0]["name"], rows[0]["exclusive_ms"], rows[0]["exclusive_percent"]) == (LOCK, 40, 40)
    assert not any(row["exclusive_count"] for row in rows[1:])
    assert by_name(cli, till, f"--baseline={slower}")[LOCK]["exclusive_count"] == -40
    assert f"Process shop;Threads;{MAIN};{LOCK} 10 50\n" in cli.run(
        "stacks", slower, f"--baseline={till}", "--format=folded").stdout


@pytest.mark.parametrize("baseline", [["--baseline=1..50"], ["--baseline-start=1", "--baseline-end=50"]])
def test_against_a_range(cli, till, baseline):
    rows = by_name(cli, till, "--start=51", *baseline)
    assert [rows[name]["exclusive_count"] for name in (PRICE, SORT, LOCK)] == [-40, 30, 10]
    assert (rows["ROOT"]["inclusive_count"], rows[PRICE]["baseline_exclusive_percent"]) == (0, 100)


def test_exports_keep_hostile_names_as_text(cli, tmp_path):
    odd = 'shop!A;B.<script>&"\n\x1b\uffff()'
    with NamedTrace(tmp_path / "odd.nettrace") as trace:
        for at in range(1, 5):
            trace.visit(at, MAIN, *[odd] * (at > 1))
    assert [(stack.count(";"), count) for stack, count in folded(cli, trace.path).items()] == [(2, 1), (3, 3)]

    document = json.loads(cli.run("stacks", trace.path, "--format=speedscope").stdout)
    profile, = document["profiles"]
    ends = Counter({document["shared"]["frames"][stack[-1]]["name"]: weight
                    for stack, weight in zip(profile["samples"], profile["weights"], strict=True)})
    assert (ends, profile["unit"], profile["endValue"]) == ({MAIN: 1e6, odd: 3e6}, "nanoseconds", 4e6)

    svg = ElementTree.fromstring(cli.run("stacks", trace.path, "--format=svg").stdout)
    widths = {box[0].text: round(float(box[1].get("width")), -1) for box in svg.findall("{*}g")}
    assert widths[f"{MAIN}: 4.000 ms, 100.0%"] == 1200
    assert [width for title, width in widths.items() if "<script>" in title] == [900]


def test_an_empty_result(cli, till):
    assert cli.rows("stacks", till, "--include=nothing") == cli.rows("stacks", till, "--tree", "--process=none") == []
    document = json.loads(cli.run("stacks", till, "--exclude=*", "--format=speedscope").stdout)
    assert document["profiles"][0]["samples"] == []


@pytest.mark.parametrize("options, words", [
    (["--kind=cpu"], "--kind takes"),
    (["--group={%!->x"], "--group: GroupPats: the braces"),
    (["--group=%!->$1"], "captures nothing for $1"),
    (["--exclude=@("], "--exclude: ExcPats"),
    (["--fold-percent=lots"], "no number from 0 to 100"),
    (["--weight=bytes"], "needs --kind=events"),
    (["--kind=events", "--weight=kind"], "is not a number"),
    (["--kind=events", "--weight=byts"], "bytes"),
    (["--callers=nothing"], "No frame"),
    (["--tree", "--format=svg"], "only one of"),
    (["--baseline=1..5", "--format=speedscope"], "no comparison"),
])
def test_wrong_usage(cli, till, options, words):
    assert words in cli.run("stacks", till, *options, status=2).stderr


def test_what_a_trace_lacks(cli, till, switches, tmp_path):
    with EtlWriter(tmp_path / "bare.etl") as etl:
        etl.process(1, 100, "shop.exe")
    assert "has no samples" in cli.run("stacks", tmp_path / "bare.etl", status=1).stderr
    assert "needs context switches" in cli.run("stacks", tmp_path / "bare.etl", "--kind=thread-time", status=1).stderr
    assert "cannot be compared" in cli.run("stacks", till, f"--baseline={switches}", status=1).stderr
    assert "not made of events" in cli.run("stacks", switches, "--kind=thread-time", "--text=x", status=2).stderr
