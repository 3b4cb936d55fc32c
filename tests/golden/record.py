"""Writes the golden archives of a new format version, and what today's build answers about them.

    record.py VERSION

The folder of a version is written once. Each NAME.tlark has a NAME.answers, in which a line "$ VERB OPTION..." is
followed by that command's JSON rows. tests/cli/test_golden.py asks again.
"""

import json
import shlex
import struct
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path
from uuid import UUID

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

import etl_merge  # noqa: E402
import etl_writer  # noqa: E402
import iis_files  # noqa: E402
import nettrace_writer  # noqa: E402
from carried_state import set_investigation  # noqa: E402
from evtx_writer import write_server_log  # noqa: E402
from heap_scenes import shop_heap, write_gcdump, write_snapshots  # noqa: E402
from perf_writer import PerfWriter  # noqa: E402
from perfmon_writer import write_server_csv  # noqa: E402
from programs import BUILD, SOURCE, Cli  # noqa: E402

# Sentences for people may change.
UNSTABLE = {"verdict", "warnings", "notes", "advice", "status_meaning"}
TOTALS = "SELECT name, count(*) AS n, min(time_ms) AS first, max(time_ms) AS last, sum(tid) FROM events GROUP BY 1"
OF_ALL = [["info"], ["types"], ["processes"], ["threads"], ["sql", TOTALS]]
QUESTIONS = {
    "selection": [["events"], ["events", "--type=Order/Stop", "--columns=DURATION_MSEC"], ["stacks", "--kind=events"]],
    "wrapped": [["events", "--limit=3"], ["stacks", "--kind=events"]],
    "collection": [["events", "--type=Hosting/Request", "--limit=6"], ["stacks", "--limit=12"], ["gc"],
                   ["requests", "--sort=-duration_ms", "--limit=3"], ["spans", "--limit=3"], ["locks", "--limit=3"]],
    "heap": [["heap"], ["heap", "--snapshots"], ["heap", "--paths=Order"]],
    "server": [["events", "--limit=40"], ["requests"], ["request_steps"], ["counters"], ["logs"]],
}
INVESTIGATION = ("{'notes': <[{'note': <'Ask about the queue'>, 'start': <int64 1000000>, 'end': <int64 9000000>}]>, "
                 "'tabs': <[{'view': <'requests'>}]>}")


def write_extras(path):
    """What the shop's trace lacks: a merge's layout, WPP, a related activity, bytes, a PDB's name, and 32 bits."""
    with etl_writer.EtlWriter(path, bits=32, start=etl_writer.START + timedelta(milliseconds=5), lost_buffers=2,
                              utc_offset=60, closed=False) as etl:
        where = {"pid": 70, "tid": 71}
        etl.process(0.1, 70, "paint.exe", "paint.exe /all", opcode=etl_writer.START_OP)
        etl.thread(0.1, 70, 71, name="Painter")
        etl.image(0.2, 70, 0x400000, 0x1000, "C:\\paint.exe", pdb=("paint.pdb", UUID(int=5), 2))
        etl.event(1, etl_merge.GUID, 1, struct.pack("<I", 1), activity=UUID(int=77), related=UUID(int=1),
                  stack=[0x400010, 0x400020], **where)
        etl.event(2, UUID(int=0xABCD), 3, b"\0\xff", **where)
        etl.wpp(3, UUID(int=0xBEEF), 12, b"\7\0\0\0", **where)
        etl.tracelogging(4, "Demo-Paint", "Stroke", [("width", [4], b"\x09")], **where)
        etl.classic(5, etl_writer.METADATA, 32, etl_merge.event_info(1, "Fill", [("color", 0, 8, 0, "Colors", 1, 4)]))
        etl.classic(5, etl_writer.METADATA, 33, etl_merge.map_info("Colors", 1, {1: "Deep Blue"}))
        etl.process(6, 70, "paint.exe", opcode=etl_writer.STOP_OP, exit_code=3)


def write_selection(cli, scratch, path):
    """All three formats merged. The ETL's Start events are left out, so their durations must be stored."""
    etl_writer.write_shop_trace(scratch / "shop.etl", 3, samples=True, lost_events=4)
    write_extras(scratch / "paint.etl")
    nettrace_writer.write_shop_trace(scratch / "shop.nettrace", 2, start=etl_writer.START)
    with PerfWriter(scratch / "perf.data") as perf:
        perf.comm(None, 300, 300, "till")
        perf.mmap(None, 300, 0x400000, 0x10000, "/srv/shop/till")
        perf.sample(1.5, 300, 300, [0x401000, 0x402000], cpu=1)
        perf.order(2.000001, 300, 300, "Zoë", [1, 2, 3])
    cli.run("save", "shop.etl", "paint.etl", "shop.nettrace", "perf.data", "--text=!tier=", "-o", path, cwd=scratch)


def write_heap(cli, scratch, path):
    write_snapshots(scratch / "heap.nettrace", shop_heap(3), shop_heap(20))
    write_gcdump(scratch / "shop.gcdump", shop_heap(5), process="till", pid=7)
    cli.run("save", "heap.nettrace", "shop.gcdump", "-o", path, cwd=scratch)


def write_server(cli, scratch, path):
    """Each kind of log of a Windows server, and a note."""
    folder = scratch / "server"
    iis_files.write(folder / "u_ex240301.log", iis_files.header(), iis_files.line(1000, "/orders/7?page=2", 12),
                    iis_files.line(2900, "/cart", 703, 500, 19, 64))
    iis_files.write(folder / "httperr1.log", iis_files.error_header(),
                    iis_files.error_line(9000, "/refused", 503, "QueueFull"))
    iis_files.write(folder / "fr000001.xml", iis_files.freb(4000, 1, "http://shop:80/pay", 200))
    write_server_csv(folder / "counters.csv", seconds=3)
    write_server_log(folder / "System.evtx")
    cli.run("save", "server", "-o", "server.tlark", cwd=scratch)
    set_investigation(scratch / "server.tlark", INVESTIGATION)
    cli.run("save", "server.tlark", "-o", path, cwd=scratch)


def write_answers(cli, path):
    with open(path.with_suffix(".answers"), "w", encoding="utf-8") as out:
        for verb, *options in OF_ALL + QUESTIONS[path.stem]:
            print("$", shlex.join([verb, *options]), file=out)
            for row in cli.rows(verb, path.name, *options, cwd=path.parent):
                print(json.dumps({key: row[key] for key in row if key not in UNSTABLE}, ensure_ascii=False), file=out)


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(__file__).resolve().parent / f"format-{int(sys.argv[1])}"
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        cli = Cli(Path(scratch) / "private")
        write_selection(cli, Path(scratch), folder / "selection.tlark")
        subprocess.run([BUILD / "tests/golden/write-wrapped", folder / "wrapped.tlark"], check=True)
        cli.run("save", SOURCE / "data/sample/sample.tlark", "-o", folder / "collection.tlark")
        write_heap(cli, Path(scratch), folder / "heap.tlark")
        write_server(cli, Path(scratch), folder / "server.tlark")
        for name in QUESTIONS:
            write_answers(cli, folder / f"{name}.tlark")


if __name__ == "__main__":
    main()
