"""Times the tables allocations, locks, jit, modules, io and network. A tenth of the events are each one's own.

    bench_runtime_tables.py [--events=N]

The target is a second for each on 10 M events, after the import.
"""

import argparse
import struct
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from big_etl import append_copies, find_changes, find_time_changes  # noqa: E402
from etl_writer import LOAD, EtlWriter, wstr  # noqa: E402
from io_scene import DATA, DATA_KEY, TCP, Kernel  # noqa: E402
from measure import Subject  # noqa: E402
from runtime_scenes import UNLOAD, Runtime  # noqa: E402

RECORDS_PER_JOB, JOB_MS, TARGET_SECONDS, TARGET_EVENTS = 20, 0.1, 1, 10_000_000
LOCK, METHOD, DIGITS = 0x7A7B7C00, 0x6A6B6C00, "000"  # each stands nowhere else in a job's bytes

QUESTIONS = {
    "allocations": ["--group-by=type", "--measure=bytes", "--sort=-sum"],
    "locks": ["--group-by=lock", "--measure=duration_ms", "--sort=-sum"],
    "jit": ["--group-by=method", "--measure=self_ms", "--sort=-sum"],
    "modules": ["--group-by=module", "--measure=bytes", "--sort=-sum"],
    "io": ["--group-by=path", "--measure=duration_ms", "--sort=-sum"],
    "network": ["--group-by=remote", "--measure=bytes", "--sort=-sum"],
}


def write_trace(path, events):
    with EtlWriter(path, cpus=1, buffer_size=65536) as etl:
        app = Runtime(etl)
        app.assembly(0.5, 1, "C:\\shop\\Shop.dll")
        kernel = Kernel(etl)
        kernel.name(0.6, DATA_KEY, DATA)
        etl.flush()
        times = [1 + i * JOB_MS / RECORDS_PER_JOB for i in range(RECORDS_PER_JOB)]
        for at in times[:2]:
            app.tick(at, f"Shop.Order{DIGITS}", 106_000)
        app.lock_start(times[2], LOCK, owner=101)
        app.lock_stop(times[3], 0.004)
        app.jit_start(times[4], METHOD, f"Add{DIGITS}")
        app.jit_stop(times[5], METHOD, f"Add{DIGITS}")
        for at, opcode in zip(times[6:8], (LOAD, UNLOAD)):
            etl.image(at, 100, 0x20000000, 8192, f"C:\\shop\\plugin{DIGITS}.dll", opcode=opcode)
        kernel.disk_start(times[8], 1)
        kernel.disk_stop(times[9], 1, DATA_KEY, 4096, took=0.005)
        for at in times[10:12]:
            kernel.packet(at, TCP, 10, 1400, ("10.0.0.1", 5000), ("10.0.0.2", 443))
        for at in times[12:]:
            etl.sample(at, 101, 0x401234)
        records = etl.take_records()
        changes = find_time_changes(etl, records, times, JOB_MS)
        changes += find_changes(records, struct.pack("<I", LOCK), 4, 8, 1000)
        changes += find_changes(records, struct.pack("<Q", METHOD), 4, 8)
        for place, modulus in enumerate((7, 9, 10)):
            changes += find_changes(records, wstr(DIGITS)[:-2], 2, 1, modulus, skip=2 * place)
        append_copies(etl, records, changes, events // RECORDS_PER_JOB, JOB_MS)
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--events", type=int, default=TARGET_EVENTS)
    events = parser.parse_args().events
    is_slow = False
    with tempfile.TemporaryDirectory() as folder:
        subject = Subject(folder, write_trace(Path(folder) / "runtime.etl", events))
        print(f"import of {events:,} events: {subject.run('types').seconds:.2f} s")
        for verb, options in QUESTIONS.items():
            cost = subject.run(verb, *options)
            if len(cost.output.splitlines()) < 2:
                sys.exit(f"{verb} gave no rows")
            print(f"{verb}: {cost.seconds:.2f} s, {cost.mib:.0f} MiB")
            is_slow |= events <= TARGET_EVENTS and cost.seconds > TARGET_SECONDS
    sys.exit(is_slow)


if __name__ == "__main__":
    main()
