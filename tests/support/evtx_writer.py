"""Writes Windows event logs (EVTX). Each record is a document of binary XML, with its values inline."""

import struct
import zlib
from datetime import timedelta

from etl_writer import START, filetime

CHUNK_SIZE, CHUNK_HEADER_SIZE = 65536, 512


def _text(text):
    data = text.encode("utf-16-le")
    return struct.pack("<H", len(data) // 2) + data


def _name(name, offset):
    """A name follows the four bytes at `offset` in the chunk, which point to it."""
    return struct.pack("<IIH", offset + 4, 0, 0) + _text(name) + b"\0\0"


def _element(offset, name, attributes, content):
    """`content` is a text, or a list of (name, attributes, content)."""
    body = _name(name, offset + 7)
    if attributes:
        listed = b""
        for number, (key, value) in enumerate(attributes.items(), 1):
            listed += b"\x46" if number < len(attributes) else b"\x06"
            listed += _name(key, offset + 7 + len(body) + 4 + len(listed)) + b"\x05\x01" + _text(str(value))
        body += struct.pack("<I", len(listed)) + listed
    if not content:
        body += b"\x03"
    elif isinstance(content, str):
        body += b"\x02\x05\x01" + _text(content) + b"\x04"
    else:
        body += b"\x02"
        for child in content:
            body += _element(offset + 7 + len(body), *child)
        body += b"\x04"
    return struct.pack("<BHI", 0x41 if attributes else 0x01, 0xFFFF, len(body)) + body


class EvtxWriter:
    """With `dirty`, the file's header is as in a log that was copied while in use: it counts only one chunk."""

    def __init__(self, path, *, start=START, dirty=False):
        self.path, self.start, self.dirty = path, start, dirty
        self.chunks, self.records, self.first, self.count, self.last_offset = [], b"", 1, 0, 0

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.flush()
        n_chunks = 1 if self.dirty else len(self.chunks)
        header = struct.pack("<8sQQQIHHHH76x", b"ElfFile", 0, n_chunks - 1, self.count + 1, 128, 1, 3, 4096, n_chunks)
        header += struct.pack("<II", self.dirty, zlib.crc32(header))
        self.path.write_bytes(header.ljust(4096, b"\0") + b"".join(self.chunks))

    def flush(self):
        header = struct.pack("<8s4Q4I64x", b"ElfChnk", *[self.first, self.count] * 2, 128, self.last_offset,
                             CHUNK_HEADER_SIZE + len(self.records), zlib.crc32(self.records))
        header += struct.pack("<II384x", 1, zlib.crc32(header + bytes(384)))
        self.chunks.append((header + self.records).ljust(CHUNK_SIZE, b"\0"))
        self.records, self.first = b"", self.count + 1

    def record(self, at, provider, id, *values, level=4, guid=None, version=0, machine="WEB1", **named):
        """`values` are the texts that have no name."""
        if len(self.records) > CHUNK_SIZE - 8192:
            self.flush()
        when = self.start + timedelta(milliseconds=at)
        system = [("Provider", {"Name": provider} | ({"Guid": f"{{{guid}}}"} if guid else {}), ""),
                  ("EventID", {}, str(id)), ("Version", {}, str(version)), ("Level", {}, str(level)),
                  ("TimeCreated", {"SystemTime": f"{when:%Y-%m-%dT%H:%M:%S.%f}000Z"}, ""),
                  ("Execution", {"ProcessID": 0, "ThreadID": 0}, ""), ("Computer", {}, machine)]
        data = [("Data", {}, value) for value in values]
        data += [("Data", {"Name": name}, value) for name, value in named.items()]
        self.count, self.last_offset = self.count + 1, CHUNK_HEADER_SIZE + len(self.records)
        event = _element(self.last_offset + 28, "Event", {}, [("System", {}, system), ("EventData", {}, data)])
        body = (b"\x0f\x01\x01\x00" + event + b"\0").ljust((len(event) + 16) // 8 * 8 + 4, b"\0")
        size = struct.pack("<I", 28 + len(body))
        self.records += b"**\0\0" + size + struct.pack("<QQ", self.count, filetime(when)) + body + size


def write_server_log(path, **options):
    """The pool Shop is recycled twice on schedule and then crashes, in three chunks that are not in time order."""
    with EvtxWriter(path, **options) as log:
        log.record(9000, "Application Error", 1000, "w3wp.exe", "10.0", "5d", "ntdll.dll", "10.0", "6e", "c00000fd",
                   level=2)
        log.record(9500, "Microsoft-Windows-WAS", 5011, level=3, AppPoolID="Shop", ProcessID="4242")
        log.flush()
        log.record(0, "Service Control Manager", 7036, param1="W3SVC", param2="running")
        log.record(2000, "Microsoft-Windows-WAS", 5076, ProcessID="11", AppPoolID="Shop")
        log.flush()
        log.record(5000, "Microsoft-Windows-WAS", 5076, "12", "Shop")
        log.record(8900, ".NET Runtime", 1026, "Stack overflow in <Main> & Zoë\x01\nat Cart.Add()", level=2)
    return path
