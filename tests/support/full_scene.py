"""Traces in which every verb has rows, and in which a test chooses every text."""

from uuid import UUID

from etl_writer import CIRCULAR, START_OP, STOP_OP, EtlWriter, astr, wstr
from nettrace_writer import NettraceWriter
from perf_writer import PerfWriter
from request_scenes import Iis


def write_full_traces(folder, text="demo"):
    """One file of each format. Every name, path, URL, command and message in them holds `text`."""
    return [write(folder / name, text) for write, name in
            ((write_etl, "full.etl"), (write_nettrace, "full.nettrace"), (write_perf, "full.data"))]


def write_nettrace(path, text):
    with NettraceWriter(path, version=6) as trace:
        trace.thread(101, name=text)
        trace.event_type(text, 1, text, {text: "string"}, message=text + " {0}").write(1, text, stack=[0x1010])
        trace.sample(2, [0x1010])
        trace.method(3, 0x1000, 0x100, text, text)
        trace.module(3, f"/srv/{text}.dll")
        trace.process_info(3, f"/srv/{text}")
    return path


def write_perf(path, text):
    with PerfWriter(path) as perf:
        perf.comm(None, 100, 100, text)
        perf.mmap(None, 100, 0x400000, 0x1000, f"/srv/{text}")
        perf.sample(1, 100, 100, [0x400010])
        perf.order(2, 100, 100, text, [1])
    return path


def write_etl(path, text):
    """A circular file that has wrapped and lost events, so that it has faults too."""
    with EtlWriter(path, cpus=1, session=text, mode=CIRCULAR, lost_events=3, utc_offset=60) as etl:
        etl.event(0.1, UUID(int=1), 1)
        etl.flush()
        etl.event(0.2, UUID(int=1), 1)
        etl.flush(flags=2)
        etl.machine(1, text)
        etl.process(1, 100, f"{text}.exe", text, opcode=START_OP, parent=4)
        for tid in 101, 102:
            etl.thread(1, 100, tid, name=text, opcode=START_OP)
        etl.image(1, 100, 0x10000, 0x1000, f"C:\\{text}\\{text}.dll", pdb=(f"{text}.pdb", UUID(int=2), 1))
        etl.sampling(1)
        serve(Iis(etl, threads=(), process=None), text)
        etl.flush()
        fields = [(f"wide{text}", [1], wstr(text)), (f"narrow{text}", [2], astr(text)), ("size", [7], b"\7\0\0\0")]
        etl.tracelogging(950, text, text, fields, activity=UUID(int=3), related=UUID(int=4), stack=[0x10008], pid=100,
                         tid=101)
        etl.thread(960, 100, 101, opcode=STOP_OP)
        etl.process(970, 100, f"{text}.exe", text, opcode=STOP_OP, parent=4, exit_code=0)
    data, (_, first, second, *_, last) = path.read_bytes(), etl.offsets
    path.write_bytes(data[:first] + data[last:] + data[second:last])
    return path


def serve(web, text):
    etl = web.etl
    etl.switch(5, 0, 101)
    web.start(10, 1, f"/{text}")
    web.enter(11, 1, text)
    etl.sample(12, 101, 0x10008)
    etl.stack(12, 12, 100, 101, [0x10008, 0x10010])
    web.sql(13, 1, text)
    web.sql(14, 1)
    web.collect(15, 16)
    etl.switch(20, 101, 102)
    etl.ready(890, 101, pid=100, tid=102)
    etl.switch(900, 102, 101)
    etl.stack(900, 900, 100, 101, [0x10008])
    web.throw(901, text, text)
    web.set_error(902, 1, text, 500)
    web.leave(909, 1, text)
    web.end(910, 1, 500)
    etl.switch(920, 101, 0)
    for at in 921, 922, 923:
        web.request(at, at, "/quick", 0.5)
    web.start(930, 2, "/hung")
