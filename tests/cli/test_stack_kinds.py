"""Stacks that end in what was measured, fields as frames, awaits, and the stacks of wakers."""

import pytest

from etl_schedule import Switch, Wake, write_schedule
from etl_writer import EtlWriter
from stack_scenes import CART, LOCK, MAIN, PRICE, SORT, NamedTrace, write_measured_trace, write_till_trace

LOAD, SAVE = "shop!Shop.Cart+<Load>d__1.MoveNext()", "shop!Shop.Cart+<Save>d__2.MoveNext()"


def folded(cli, *arguments):
    """Maps the frames below the process and any thread to their figure."""
    lines = cli.run("stacks", *arguments, "--format=folded").stdout.splitlines()
    return {tuple(frame for frame in stack.split(";")[1:] if not frame.startswith("Thread (")): float(figure)
            for stack, figure in (line.rsplit(" ", 1) for line in lines)}


def test_a_table_gives_its_leaf_and_weight(cli, tmp_path):
    trace = write_measured_trace(tmp_path / "a.nettrace")
    assert folded(cli, trace, "--kind=allocations") == {
        (MAIN, CART, "Order"): 200_000, (MAIN, PRICE, "Order"): 110_000, (MAIN, PRICE, "Line"): 105_000}
    assert folded(cli, trace, "--kind=allocations", "--where=type == Line") == {(MAIN, PRICE, "Line"): 105_000}
    assert folded(cli, trace, "--kind=exceptions") == {(MAIN, CART, "Timeout"): 2}
    assert folded(cli, trace, "--kind=exceptions", "--frame=message", "--frame=tid") == {
        (MAIN, CART, "Timeout", "too\\nlate", "tid 101"): 1, (MAIN, CART, "Timeout", "(no message)", "tid 101"): 1}

    # The second wait never ends, so it counts but has no time.
    top = cli.rows("stacks", trace, "--kind=locks")[0]
    assert (top["name"], top["exclusive_ms"], top["exclusive_count"]) == ("lock 0xab0", 7, 2)


def test_a_stop_borrows_the_stack_of_its_start(cli, tmp_path):
    stacks = folded(cli, write_measured_trace(tmp_path / "a.nettrace"), "--kind=events", "--type=Contention/Stop",
                    "--weight=DURATION_MSEC", "--fold=^Event")
    assert stacks == {(MAIN, LOCK): 7000}


def test_any_field_is_a_frame(cli, tmp_path):
    trace = write_till_trace(tmp_path / "a.nettrace")
    options = "--kind=events", "--type=Allocation", "--weight=bytes", "--frame=kind", "--fold=^Event"
    assert folded(cli, trace, *options) == {
        (MAIN, CART, PRICE, "small"): 30, (MAIN, CART, PRICE, SORT, "big"): 500}


@pytest.mark.parametrize("options, message", [
    (["--kind=gc"], "allocations, exceptions, locks"),
    (["--kind=thread-time", "--frame=tid"], "--frame needs events"),
    (["--kind=allocations", "--frame=tpye"], "--frame: "),
    (["--kind=allocations", "--weight=type"], "--weight: "),
])
def test_mistakes_are_explained(cli, tmp_path, options, message):
    done = cli.run("stacks", write_measured_trace(tmp_path / "a.nettrace"), *options, status=2)
    assert message in done.stderr


def test_just_my_app_keeps_own_code(cli, tmp_path):
    parse, read = "Newtonsoft.Json!Newtonsoft.Json.Reader.Parse()", "System.Private.CoreLib!System.String.Concat()"
    with NamedTrace(tmp_path / "a.nettrace") as trace:
        trace.visit(1, MAIN, parse, read)
    assert list(folded(cli, trace.path, "--group=<framework>=>OTHER")) == [(MAIN, f"OTHER <<{parse}>>")]


class Tasks:
    def __init__(self, trace):
        def event(number, name, fields):
            return trace.event_type("System.Threading.Tasks.TplEventSource", number, name, fields).write
        self.wait = event(10, "TaskWaitBegin", "TaskID:i32 Behavior:i32 ContinueWithTaskID:i32")
        self.wait_end = event(11, "TaskWaitEnd", "TaskID:i32")
        self.begin = event(14, "TraceOperationBegin", "TaskID:i32 OperationName:string")
        self.end = event(15, "TraceOperationEnd", "TaskID:i32")
        self.enter = event(17, "TraceSynchronousWorkBegin", "TaskID:i32 Work:i32")
        self.leave = event(18, "TraceSynchronousWorkEnd", "Work:i32")


def test_awaits_hang_under_their_methods(cli, tmp_path):
    """Save awaits Load, which awaits a delay for 20 ms, runs for 5, and awaits a socket for 30. Save resumes 2 ms after
    Load ends. Another method, which the trace does not name, waits from 70 ms until the trace ends."""
    with NamedTrace(tmp_path / "a.nettrace") as trace:
        tasks = Tasks(trace)
        tasks.begin(10, 1, "Task.Delay")
        tasks.begin(10, 2, "Async: <Load>d__1")
        tasks.wait(10, 1, 2, 2)
        tasks.begin(10, 3, "Async: <Save>d__2")
        tasks.wait(10, 2, 2, 3)
        tasks.end(30, 1, tid=102)
        tasks.wait_end(30, 1, tid=102)
        tasks.enter(30, 2, 2, tid=102)
        tasks.leave(35, 2, tid=102)
        tasks.enter(65, 2, 2)
        tasks.end(66, 2)
        tasks.leave(66, 2)
        tasks.wait_end(68, 2)
        tasks.enter(68, 3, 2)
        tasks.end(69, 3)
        tasks.leave(69, 2)
        tasks.begin(70, 4, "Async: <Poll>d__9")
        tasks.wait(70, 5, 2, 4)
        trace.stack(100, [LOAD, SAVE])
    delay, socket = (SAVE, LOAD, "await Task.Delay"), (SAVE, LOAD, "await ValueTask or other awaitable")
    assert folded(cli, trace.path, "--kind=async") == {
        delay: 20_000, socket: 30_000, (SAVE, "READY_TIME"): 2000, ("async <Poll>d__9", "await Task"): 30_000}
    assert folded(cli, trace.path, "--kind=async", "--start=25", "--end=40") == {delay: 5000, socket: 5000}


def test_awaits_take_their_methods_from_stacks(cli, tmp_path):
    """Main blocks on Save, which awaits Load. The tasks have no names."""
    builder = "core!Core.AwaitOnCompleted()"
    with NamedTrace(tmp_path / "a.nettrace") as trace:
        tasks = Tasks(trace)
        tasks.wait(10, 1, 2, 2, stack=trace.stack(10, [MAIN, SAVE, LOAD, builder]))
        tasks.wait(10, 2, 2, 3, stack=trace.stack(10, [MAIN, SAVE, builder]))
        tasks.wait(10, 3, 1, 0, stack=trace.stack(10, [MAIN, LOCK]))
        for task in (1, 2, 3):
            tasks.wait_end(50, task, tid=102 if task < 3 else 101)
        trace.stack(50, [])
    assert folded(cli, trace.path, "--kind=async") == {(MAIN, LOCK, SAVE, LOAD, "await Task"): 40_000}


def test_thread_time_has_the_stack_of_the_waker(cli, tmp_path):
    with EtlWriter(tmp_path / "a.etl", cpus=1) as etl:
        etl.process(0, 100, "shop.exe")
        for tid in (101, 102):
            etl.thread(0, 100, tid)
        for base, name in ((0x10000, "queue"), (0x20000, "producer")):
            etl.image(0, 100, base, 0x1000, f"C:\\shop\\{name}.dll")
        write_schedule(etl, [Switch(0, 0, 0, 101), Switch(10, 0, 101, 102), Wake(40, 0, 100, 102, 101)])
        etl.stack(40, 40, 100, 102, [0x10010, 0x20010])
        write_schedule(etl, [Switch(45, 0, 102, 101), Switch(50, 0, 101, 0)])
    wait = ("WAIT UserRequest", "READIED BY TID(102) in shop", "queue!? (READIED_BY)", "producer!? (READIED_BY)",
            "BLOCKED_TIME")
    options = tmp_path / "a.etl", "--kind=thread-time", "--thread=101"
    assert folded(cli, *options, "--include=producer*READIED_BY") == {wait: 30_000}
    assert folded(cli, *options, "--include=producer") == {}
