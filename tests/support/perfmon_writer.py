"""Writes PerfMon's logs: binary ones with BlgWriter, and text ones with write_csv()."""

import struct
from datetime import timedelta
from uuid import UUID

from etl_writer import START, EtlWriter, filetime, wstr

PERFMON = UUID("933f3bb3-943e-490d-9ced-3cbb14c14479")
RAW_COUNT, PER_SECOND, TIMER_100NS, INVERSE_TIMER_100NS = 0x00010000, 0x10410400, 0x20510500, 0x21510500
NO_INSTANCE = 0x800007D1


def block(kind, body):
    body = body.ljust(-(-len(body) // 8) * 8, b"\0")
    return b"BL" + struct.pack("<HI", kind, 8 + len(body)) + body


class BlgWriter(EtlWriter):
    """`counters` are (object, instance or None, name, type). Records are split into parts of `part_size` bytes."""

    def __init__(self, path, counters, *, machine="WEB1", frequency=1000, part_size=4000, **options):
        super().__init__(path, cpus=1, clock=2, **options)
        self.part_size = part_size
        entries = b""
        for category, instance, name, kind in counters:
            texts, offsets = b"", []
            for text in ("\\\\" + machine, category, instance, name):
                offsets.append(len(texts) if text else 0xFFFFFFFF)
                texts += wstr(text) if text else b""
            entry = struct.pack("<IIIQi3IIII", 0, 0, kind, frequency, 0, *offsets[:3], 0xFFFFFFFF, 0, offsets[3])
            entries += struct.pack("<I", 4 + len(entry + texts)) + entry + texts
        self._record(0, 32, struct.pack("<II", 0x6FF, 0x20008) + entries)

    def _record(self, at, opcode, data):
        parts = [data[offset:offset + self.part_size] for offset in range(0, len(data), self.part_size)]
        for number, part in enumerate(parts, 1):
            self.classic(at + self.utc_offset * 60_000, PERFMON, opcode,
                         bytes(16) + struct.pack("<II", number, len(parts)) + part)

    def utc(self, at):
        """What a clock of 100 ns reads at this time."""
        return filetime(self.start + timedelta(milliseconds=at))

    def readings(self, at, *readings, utc_offset=None):
        """One for each counter: (first, second), a list of (instance, first, second), None if the counter has no
        data, or a whole block."""
        local = self.utc(at + (self.utc_offset if utc_offset is None else utc_offset) * 60_000)
        blocks = b""
        for reading in readings:
            if isinstance(reading, list):
                items, names = b"", b""
                for name, first, second in reading:
                    items += struct.pack("<IIQQ", 24 + 24 * len(reading) + len(names), 0, first, second)
                    names += wstr(name)
                head = struct.pack("<IIIIQ", 24 + len(items + names), len(reading), 0, 0, local)
                reading = block(0x0203, head + items + names)
            elif not isinstance(reading, bytes):
                reading = block(0x0103, struct.pack("<IQ4xQQI", 0 if reading else NO_INSTANCE, local,
                                                    *(reading or (0, 0)), 2))
            blocks += reading
        self._record(at, 34, block(0x0003, blocks))


def write_csv(path, counters, rows, *, zone="(UTC)(0)", delimiter=",", encoding="ascii"):
    """Each row is the text of a time, and then that of each value."""
    kind = "TSV" if delimiter == "\t" else "CSV"
    lines = [[f"(PDH-{kind} 4.0) {zone}".strip(), *counters], *rows]
    path.write_bytes("".join(delimiter.join(f'"{cell}"' for cell in line) + "\r\n" for line in lines).encode(encoding))
    return path


def write_server_csv(path, seconds=20, processes=2, start=START):
    """A server's CPU use, which is 5% times the second's number, and a counter of some processes."""
    counters = [r"\\WEB1\Processor(_Total)\% Processor Time"]
    counters += [rf"\\WEB1\Process(app{number})\Thread Count" for number in range(processes)]
    return write_csv(path, counters, [[f"{start + timedelta(seconds=second):%Y-%m-%d %H:%M:%S}.000", 5 * second,
                                       *range(processes)] for second in range(seconds)])
