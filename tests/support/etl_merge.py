"""The schema records that a merge adds to an ETL file, all for the provider Merged."""

import struct
from uuid import UUID

from etl_writer import wstr

GUID = UUID("11111111-2222-3333-4444-555555555555")


class Strings:
    """The texts at the end of a schema record, which are found by offset."""

    def __init__(self, start):
        self.start, self.data = start, b""

    def add(self, text):
        offset = self.start + len(self.data)
        self.data += wstr(text)
        return offset if text else 0


def event_info(id, task, properties, top=None, opcode=0, message="", source=0):
    """A property is (name, flags, in-type, out-type, map, count, length)."""
    strings = Strings(112 + 24 * len(properties))
    head = struct.pack("<16s16sH4B10xII12x3I20xII4x", GUID.bytes_le, UUID(int=9).bytes_le, id, 0, 0, 4, opcode, source,
                       strings.add("Merged"), strings.add(task), strings.add("Own "), strings.add(message),
                       len(properties), len(properties) if top is None else top)
    return head + b"".join(struct.pack("<IIHHIHH4x", flags, strings.add(name), kind, out, strings.add(map), count, size)
                           for name, flags, kind, out, map, count, size in properties) + strings.data


def map_info(name, flags, labels):
    strings = Strings(16 + 8 * len(labels))
    head = struct.pack("<4I", strings.add(name), flags, len(labels), 0)
    entries = b"".join(struct.pack("<II", strings.add(label + " "), value) for value, label in labels.items())
    return GUID.bytes_le + head + entries + strings.data
