"""Writes NetTrace files of versions 3 to 6 for tests.

    with NettraceWriter(path, pid=100) as trace:
        order = trace.event_type("Demo-Shop", 1, "OrderStart", "orderId:i32 customer:string", opcode=1)
        order.write(1.5, 7, "Zoë", tid=101, activity=activity_id([1, 3], 100), stack=[0x1010, 0x2020])
        trace.sample(2, [0x1010, 0x2020], tid=101)
        trace.method(9, 0x1000, 0x100, "Shop.Cart", "Add", "void  (int32)")
        trace.module(9, "/srv/shop.dll")
        trace.process_info(9, "/srv/shop --quiet")

The first argument of an event is its time in ms from the start. Each takes the options of NettraceWriter.event().
Fields are "name:type ..." or a dict of names to types. A type is a key of SCALARS, a dict (an object), [type] (an
array) or, in version 6, Fixed(type, count). write_shop_trace() makes a whole trace.
"""

import struct
from collections import Counter, namedtuple
from datetime import datetime, timedelta, timezone
from uuid import UUID

START = datetime(2024, 3, 1, 12, 0, tzinfo=timezone.utc)
RUNTIME = "Microsoft-Windows-DotNETRuntime"
RUNDOWN = "Microsoft-Windows-DotNETRuntimeRundown"
SAMPLER = "Microsoft-DotNETCore-SampleProfiler"
SAMPLER_TID = 9999
TRACE, EVENTS, METADATA, SEQUENCE_POINT, STACKS, THREADS, REMOVED_THREADS, LABELS = range(1, 9)
NO_GUID = UUID(int=0)

Fixed = namedtuple("Fixed", "element count")
_Row = namedtuple("_Row", "metadata sequence capture cpu thread stack ticks ids payload")
_OBJECT_NAMES = {EVENTS: "EventBlock", METADATA: "MetadataBlock", SEQUENCE_POINT: "SPBlock", STACKS: "StackBlock"}


def wstr(text):
    return text.encode("utf-16-le") + b"\0\0"


def varuint(value):
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(out) + bytes([value])


def counted(data):
    """Bytes, or text as UTF-8, after a 16-bit size."""
    data = data.encode() if isinstance(data, str) else data
    return struct.pack("<H", len(data)) + data


def _string(text):
    return varuint(len(text.encode())) + text.encode()


def _filetime(when):
    return struct.pack("<q", (when - datetime(1601, 1, 1, tzinfo=timezone.utc)) // timedelta(microseconds=1) * 10)


def _systemtime(when):
    return struct.pack("<8H", when.year, when.month, when.isoweekday() % 7, when.day, when.hour, when.minute,
                       when.second, when.microsecond // 1000)


# name -> (type code, packer). The runtime writes codes 3 and 16 in two ways.
SCALARS = {
    **{name: (code, struct.Struct("<" + letter).pack) for code, (name, letter) in enumerate(
        zip("i8 u8 i16 u16 i32 u32 i64 u64 f32 f64".split(), "bBhHiIqQfd"), 5)},
    "bool": (3, struct.Struct("<I").pack), "bytebool": (3, struct.Struct("<B").pack),
    "filetime": (16, _filetime), "systemtime": (16, _systemtime),
    "char": (4, lambda char: char.encode("utf-16-le")), "guid": (17, lambda guid: guid.bytes_le), "string": (18, wstr),
    "varint": (20, lambda value: varuint(value << 1 ^ value >> 63)), "varuint": (21, varuint),
    "unknown": (99, bytes),
}


def activity_id(path, pid):
    """The id that EventSource gives to the activity //1/3/ of a process, for [1, 3]. Numbers are below 65,536."""
    nibbles = []
    for number in path:
        if number <= 10:
            nibbles.append(number)
        else:
            nibbles += [0xD] if len(nibbles) % 2 else [0xD, 0]
            nibbles += [number >> shift & 15 for shift in (4, 0, 12, 8)]
    data = bytes.fromhex("".join(f"{nibble:x}" for nibble in nibbles).ljust(24, "0"))
    return UUID(bytes_le=data + struct.pack("<I", (sum(struct.unpack("<3I", data)) + 0x599D99AD & 0xFFFFFFFF) ^ pid))


def _pack(kind, value):
    if isinstance(kind, dict):
        values = value.values() if isinstance(value, dict) else value
        return b"".join(_pack(member, item) for member, item in zip(kind.values(), values, strict=True))
    if isinstance(kind, Fixed):
        return b"".join(_pack(kind.element, item) for item in value)
    if isinstance(kind, list):
        return struct.pack("<H", len(value)) + b"".join(_pack(kind[0], item) for item in value)
    return SCALARS[kind][1](value)


def _has_array(kind):
    return isinstance(kind, list) or isinstance(kind, dict) and any(map(_has_array, kind.values()))


def _describe_type(kind, form):
    code = struct.Struct("<B" if form == 6 else "<I").pack
    if isinstance(kind, dict):
        return code(1) + _describe_fields(kind, form)
    if isinstance(kind, Fixed):
        return code(22) + _describe_type(kind.element, form) + struct.pack("<H", kind.count)
    return code(19) + _describe_type(kind[0], form) if isinstance(kind, list) else code(SCALARS[kind][0])


def _describe_fields(fields, form):
    """`form` is 1 or 2 for the two lists of versions 3 to 5, or 6."""
    out = struct.pack("<H" if form == 6 else "<I", len(fields))
    for name, kind in fields.items():
        described = _describe_type(kind, form)
        if form == 1:
            out += described + wstr(name)
        elif form == 2:
            out += struct.pack("<I", 4 + len(wstr(name) + described)) + wstr(name) + described
        else:
            out += counted(_string(name) + described)
    return out


class EventType:
    def __init__(self, trace, number, fields):
        self.trace, self.number, self.fields = trace, number, fields

    def write(self, at, *values, **options):
        self.trace.event(at, self, _pack(self.fields, values), **options)


class NettraceWriter:
    """With `closed` false the file has no end tag, as when the process is killed. `blocks` lists (kind, start, end)."""

    def __init__(self, path, *, version=4, pid=100, bits=64, compress=True, cpus=2, start=START, frequency=10**9,
                 zero=5 * 10**12, block_events=500, closed=True):
        self.version, self.pid, self.bits, self.compress = version, pid, bits, compress and version > 3
        self.frequency, self.zero, self.block_events, self.closed = frequency, zero, block_events, closed
        self.blocks = []
        self._file = open(path, "wb")
        self._types, self._threads, self._stacks, self._labels = {}, {}, {}, {}
        self._rows, self._sequences, self._last = [], Counter(), 0
        clock = _systemtime(start) + struct.pack("<qqI", zero, frequency, bits // 8)
        if version == 6:
            self._file.write(b"Nettrace" + struct.pack("<III", 0, 6, 0))
            settings = ("ProcessId", str(pid), "HardwareThreadCount", str(cpus))
            self.block(TRACE, clock + struct.pack("<I", 2) + b"".join(map(_string, settings)))
        else:
            self._file.write(b"Nettrace" * (version > 3) + b"\x14\0\0\0!FastSerialization.1")
            self._begin_object("Trace", version)
            self._file.write(clock + struct.pack("<III", pid, cpus, 1_000_000) + b"\6")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.flush()
        if self.closed:
            self.sequence_point(self._last)
            self._file.write(bytes(4) if self.version == 6 else b"\1")
        self._file.close()

    def ticks(self, at):
        return self.zero + round(at * self.frequency / 1000)

    # Blocks

    def _begin_object(self, name, version):
        tag = 4 if self.version == 3 else 5
        self._file.write(struct.pack("<BBBIII", tag, tag, 1, version, version, len(name)) + name.encode() + b"\6")

    def block(self, kind, content):
        start = self._file.tell()
        if self.version == 6:
            self._file.write(struct.pack("<I", kind << 24 | len(content)) + content)
        else:
            self._begin_object(_OBJECT_NAMES[kind], 2)
            self._file.write(struct.pack("<I", len(content)) + bytes(-self._file.tell() % 4) + content + b"\6")
        self.blocks.append((kind, start, self._file.tell()))

    def _plain(self, row):
        ids = struct.pack("<I", row.ids) if self.version == 6 else b"".join(guid.bytes_le for guid in row.ids)
        rest = ids + struct.pack("<I", len(row.payload)) + row.payload
        if self.version == 3:
            body = struct.pack("<IIq", row.metadata, row.thread, row.ticks) + rest + self._addresses(row.stack or ())
        else:
            body = struct.pack("<IIQQiIq", row.metadata, row.sequence % 2**32, row.thread, row.capture, row.cpu,
                               row.stack, row.ticks) + rest
        body += bytes(-len(body) % 4 if self.version < 6 else 0)
        return struct.pack("<I", len(body)) + body

    def _compressed(self, row, last):
        parts = {}
        if row.metadata != last.metadata:
            parts[1] = varuint(row.metadata)
        if (row.sequence, row.capture, row.cpu) != (last.sequence + (row.metadata != 0), last.capture, last.cpu):
            parts[2] = varuint((row.sequence - last.sequence - 1) % 2**32) + varuint(row.capture)
            parts[2] += varuint(row.cpu % 2**32)
        if row.thread != last.thread:
            parts[4] = varuint(row.thread)
        if row.stack != last.stack:
            parts[8] = varuint(row.stack)
        parts[0] = varuint((row.ticks - last.ticks) % 2**64)
        if self.version < 6:
            parts |= {flag: new.bytes_le for flag, new, old in zip((16, 32), row.ids, last.ids) if new != old}
        elif row.ids != last.ids:
            parts[16] = varuint(row.ids)
        if len(row.payload) != len(last.payload):
            parts[128] = varuint(len(row.payload))
        return bytes([sum(parts)]) + b"".join(parts.values()) + row.payload

    def _bare_row(self, payload=b""):
        return _Row(0, 0, 0, 0, 0, 0, 0, 0 if self.version == 6 else (NO_GUID, NO_GUID), payload)

    def _write_rows(self, kind, rows):
        times = [row.ticks for row in rows]
        header = struct.pack("<HHqq", 20, self.compress, min(times), max(times)) if self.version > 3 else b""
        encoded = map(self._compressed, rows, [self._bare_row(), *rows]) if self.compress else map(self._plain, rows)
        self.block(kind, header + b"".join(encoded))

    def _addresses(self, frames):
        return struct.pack(f"<I{len(frames)}{'Q' if self.bits == 64 else 'I'}", len(frames) * self.bits // 8, *frames)

    def _number(self, table, kind, content):
        """The number of a stack or label list, which is written when first used after a sequence point."""
        if content not in table:
            table[content] = len(table) + 1
            self.block(kind, struct.pack("<II", len(table), 1) + content)
        return table[content]

    def flush(self):
        """Ends the event block."""
        if self._rows:
            self._write_rows(EVENTS, self._rows)
        self._rows = []

    def sequence_point(self, at):
        self.flush()
        threads = [(thread, sequence % 2**32) for thread, sequence in self._sequences.items()]
        if self.version == 6:
            self.block(SEQUENCE_POINT, struct.pack("<qII", self.ticks(at), 0, len(threads))
                       + b"".join(varuint(thread) + varuint(sequence) for thread, sequence in threads))
        elif self.version > 3:
            self.block(SEQUENCE_POINT, struct.pack("<qI", self.ticks(at), len(threads))
                       + b"".join(struct.pack("<QI", *thread) for thread in threads))
        self._stacks, self._labels = {}, {}

    # Tables

    def thread(self, tid, pid=None, name=""):
        """The number by which events refer to a thread. Only version 6 stores its process and name."""
        key = (pid or self.pid, tid)
        if self.version == 6 and key not in self._threads:
            self._threads[key] = len(self._threads) + 1
            row = b"\1" + _string(name) + b"\2" + varuint(key[0]) + b"\3" + varuint(tid)
            self.block(THREADS, counted(varuint(len(self._threads)) + row))
        return self._threads.get(key, tid)

    def event_type(self, provider, id, name="", fields=(), *, opcode=None, version=0, level=4, keywords=0, message=""):
        """A Write<T> event has the fields {"": {...}}. Only version 6 stores the `message`."""
        fields = dict(field.split(":") for field in fields.split()) if isinstance(fields, str) else dict(fields)
        key = repr((provider, id, name, fields, opcode, version, level, keywords))
        if key in self._types:
            return self._types[key]
        number = len(self._types) + 1
        if self.version == 6:
            options = struct.pack("<BQ4B", 3, keywords, 8, level, 9, version) + b"\4" + _string(message)
            row = varuint(number) + _string(provider) + varuint(id) + _string(name) + _describe_fields(fields, 6)
            options += bytes([1, opcode]) if opcode else b""
            self.block(METADATA, counted(b"") + counted(row + counted(options)))
        else:
            row = struct.pack("<I", number) + wstr(provider) + struct.pack("<I", id) + wstr(name)
            row += struct.pack("<QII", keywords, version, level)
            row += _describe_fields({} if _has_array(fields) else fields, 1)
            if opcode and self.version > 3:
                row += struct.pack("<IBB", 1, 1, opcode)
            if _has_array(fields):
                row += struct.pack("<IB", len(_describe_fields(fields, 2)), 2) + _describe_fields(fields, 2)
            self._write_rows(METADATA if self.version > 3 else EVENTS, [self._bare_row(row)])
        return self._types.setdefault(key, EventType(self, number, fields))

    # Events

    def event(self, at, kind, payload=b"", *, tid=101, pid=None, cpu=0, stack=(), activity=None, related=None,
              capture_tid=None, labels=()):
        """`stack` is innermost first. `pid` and `labels`, further (kind, bytes), are for version 6."""
        thread, capture = self.thread(tid, pid), self.thread(capture_tid or tid, pid)
        ids = (activity or NO_GUID, related or NO_GUID)
        if self.version == 6:
            labels = [*((label, guid.bytes_le) for label, guid in enumerate(ids, 1) if guid != NO_GUID), *labels]
            content = b"".join(bytes([label | 0x80 * (i == len(labels))]) + data
                               for i, (label, data) in enumerate(labels, 1))
            ids = self._number(self._labels, LABELS, content) if labels else 0
        if self.version > 3:
            stack = self._number(self._stacks, STACKS, self._addresses(stack)) if stack else 0
        self._sequences[capture] += 1
        self._last = max(self._last, at)
        self._rows.append(_Row(kind.number, self._sequences[capture], capture, cpu, thread, stack, self.ticks(at), ids,
                               payload))
        if len(self._rows) >= self.block_events:
            self.flush()

    def lose(self, count, tid=101):
        """The thread's next events are dropped."""
        self._sequences[self.thread(tid)] += count

    def sample(self, at, stack, managed=True, **options):
        self.event(at, self.event_type(SAMPLER, 0), struct.pack("<I", 1 + managed), stack=stack,
                   capture_tid=SAMPLER_TID, **options)

    def runtime_event(self, at, id, payload=b"", *, version=0, provider=RUNTIME, **options):
        self.event(at, self.event_type(provider, id, version=version), payload, **options)

    def method(self, at, address, size, namespace, name, signature="void  ()", *, module=1, rundown=True, **options):
        payload = struct.pack("<QQQIII", address ^ 0xABC, module, address, size, 0x06000001, 8)
        payload += wstr(namespace) + wstr(name) + wstr(signature) + bytes(2)
        self.runtime_event(at, 144 if rundown else 143, payload, version=1, provider=RUNDOWN if rundown else RUNTIME,
                           **options)

    def module(self, at, path, module=1, *, rundown=True, **options):
        payload = struct.pack("<QQII", module, module, 0, 0) + wstr(path) + wstr("") + bytes(2)
        self.runtime_event(at, 154 if rundown else 152, payload, version=1, provider=RUNDOWN if rundown else RUNTIME,
                           **options)

    def process_info(self, at, command_line, **options):
        self.event_type("Microsoft-DotNETCore-EventPipe", 1, "ProcessInfo",
                        "CommandLine:string OSInformation:string ArchInformation:string", version=1,
                        ).write(at, command_line, "Linux", "x64", **options)


def write_shop_trace(path, orders=20, **options):
    """A deterministic trace of the process shop (100); `options` go to NettraceWriter, which is returned. Order i (from
    0) has the orderId 1000 + i, the activity //1/(i + 1)/ and the thread 101 + i % 2, and gives, from 10 * (i + 1) ms:

        +0 ms  Demo-Shop/Order/Start  with the customer "Zoë i" and the stack Cart.Add, Program.Main
        +1 ms  a sample with that stack
        +4 ms  Demo-Shop/Order/Stop

    Four events follow the last order: the two methods, their module shop, and ProcessInfo."""
    with NettraceWriter(path, **options) as trace:
        start = trace.event_type("Demo-Shop", 1, "OrderStart", "orderId:i32 customer:string", opcode=1)
        stop = trace.event_type("Demo-Shop", 2, "OrderStop", "orderId:i32", opcode=2)
        stack = [0x1010, 0x2020]
        for i in range(orders):
            at, where = 10 * (i + 1), {"tid": 101 + i % 2, "cpu": i % 2}
            activity = activity_id([1, i + 1], trace.pid)
            start.write(at, 1000 + i, f"Zoë {i}", activity=activity, stack=stack, **where)
            trace.sample(at + 1, stack, **where)
            stop.write(at + 4, 1000 + i, activity=activity, **where)
        end = 10 * (orders + 1)
        trace.method(end, 0x1000, 0x100, "Shop.Cart", "Add", "instance void  (int32)")
        trace.method(end, 0x2000, 0x100, "Shop.Program", "Main")
        trace.module(end, "/srv/shop/shop.dll")
        trace.process_info(end, "/srv/shop/shop --quiet")
    return trace
