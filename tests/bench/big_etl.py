"""Large ETL files, written quickly: one job of ten records, which stamp-etl.c copies with other times and numbers."""

import struct
import subprocess
from pathlib import Path
from uuid import UUID

import etl_writer as w
from programs import BUILD

EVENTS = {
    "Job/Start": "job:Int32 path:UnicodeString",
    "Job/Stop": "job:Int32 status:Int32",
    "Step": "job:Int32 step:Int32 weight:Int32",
    "Query": "job:Int32 text:UnicodeString",
    "Message": "text:UnicodeString",
}
REQUEST_EVENTS = {"Request/Start": "method:UnicodeString path:UnicodeString", "Request/Stop": ""}
RECORDS_PER_JOB, JOB_MS, CPUS, PID = 10, 0.01, 8, 1200
NEEDLE = "needle 777"  # in one event of 9,900

# Each stands nowhere else in a job's bytes, so that it can be found there.
JOB, TID, WEIGHT, ACTIVITY = 0x01010001, 0x00777704, 0x00020203, UUID(int=0x5A5B5C5D << 96 | 1)
LEAF, DIGITS = 0x7FF6_1234_0000, "000"


def _write_job(etl, flood, hosting):
    """Returns the times of its records."""
    times = [1 + i * JOB_MS / 4 for i in range(RECORDS_PER_JOB)]
    ours = {"pid": PID, "tid": TID, "activity": ACTIVITY}
    callers = [0x7FF6_0000_1000 + 0x100 * i for i in range(11)]
    if hosting:
        hosting.write(times[0], "Request/Start", "GET", f"/api/items/{DIGITS}", **ours)
    else:
        flood.write(times[0], "Job/Start", JOB, f"/api/items/{DIGITS}", **ours)
    flood.write(times[1], "Step", JOB, 0, WEIGHT, **ours)
    flood.write(times[2], "Query", JOB, "SELECT * FROM items", **ours)
    etl.stack(times[3], times[2], PID, TID, [0x7FF6_0000_0100, *callers])
    etl.sample(times[4], TID, LEAF)
    etl.stack(times[5], times[4], PID, TID, [LEAF, *callers])
    flood.write(times[6], "Step", JOB, 1, WEIGHT, **ours)
    flood.write(times[7], "Message", f"found needle {DIGITS}", **ours)
    etl.event(times[8], UUID(int=0xABCD), 0x4321, b"undecoded", **ours)
    if hosting:
        hosting.write(times[9], "Request/Stop", **ours)
    else:
        flood.write(times[9], "Job/Stop", JOB, 200, **ours)
    return times


def find_changes(records, needle, width, step, modulus=0, skip=0):
    places = [at for at in range(len(records)) if records.startswith(needle, at)]
    assert places, needle
    return [(at + skip, width, step, modulus) for at in places]


def find_time_changes(etl, records, times, job_ms):
    return [change for at in times for change in
            find_changes(records, struct.pack("<q", etl.ticks(at)), 8, round(job_ms * etl.ticks_per_ms))]


def append_copies(etl, records, changes, jobs, job_ms):
    """`changes` are from find_changes(), and say how each copy of `records` differs from the one before."""
    order = struct.pack("<4Q", jobs, etl.cpus, etl.compress, len(records)) + records
    order += b"".join(struct.pack("<4Q", *change) for change in changes)
    with etl.lend_file() as file:
        done = subprocess.run([BUILD / "tests/bench/stamp-etl"], input=order, stdout=file, stderr=subprocess.PIPE,
                              check=True)
    etl.offsets += [0] * int(done.stderr)
    etl.last += jobs * job_ms


def write_big_etl(path, events, *, compress=False, stacks=1000, threads=16, types=1, requests=False, **header):
    """Jobs overlap, on eight processors. Returns the exact number of events, which is a little over `events`."""
    jobs = events // RECORDS_PER_JOB
    with w.EtlWriter(path, cpus=CPUS, compress=compress, buffer_size=65536, **header) as etl:
        etl.process(0.1, PID, "flood.exe")
        for i in range(threads):
            etl.thread(0.1, PID, TID + 4 * i)
        etl.image(0.2, PID, 0x7FF6_0000_0000, 0x7000_0000, "C:\\flood.exe")
        etl.sampling(0.2)
        flood = etl.event_source("Demo-Flood", EVENTS)
        hosting = etl.event_source("Microsoft.AspNetCore.Hosting", REQUEST_EVENTS) if requests else None
        for source in filter(None, (flood, hosting)):
            source.manifest(0.3, pid=PID, tid=TID)
        etl.flush()
        times = _write_job(etl, flood, hosting)
        records = etl.take_records()

        changes = find_time_changes(etl, records, times, JOB_MS)
        changes += find_changes(records, struct.pack("<I", JOB), 4, 1) + find_changes(records, ACTIVITY.bytes_le, 4, 1)
        changes += find_changes(records, struct.pack("<I", TID), 4, 4, threads)
        changes += find_changes(records, struct.pack("<I", WEIGHT), 4, 1, 977)
        changes += find_changes(records, struct.pack("<Q", LEAF), 8, 16, stacks)
        changes += find_changes(records, UUID(int=0xABCD).bytes_le, 2, 1, types, skip=16)
        for place, modulus in enumerate((9, 10, 11)):
            changes += find_changes(records, w.wstr(DIGITS), 2, 1, modulus, skip=2 * place)
        append_copies(etl, records, changes, jobs, JOB_MS)
    return etl.records + (jobs - 1) * RECORDS_PER_JOB


def kept(folder, events, **options):
    """The path of such a file in `folder`, which is written unless it is there."""
    name = "-".join([str(events), *(f"{key}{int(value)}" for key, value in options.items())])
    path = Path(folder) / f"{name}.etl"
    if not path.exists():
        write_big_etl(path.with_suffix(".part"), events, **options)
        path.with_suffix(".part").rename(path)
    return path
