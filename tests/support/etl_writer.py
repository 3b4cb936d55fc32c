"""Writes ETL files for tests.

    with EtlWriter(path, cpus=2) as etl:
        etl.process(0, 100, "shop.exe")
        etl.thread(0, 100, 101, name="Main")
        shop = etl.event_source("Demo-Shop", {"Order/Start": "orderId:Int32 customer:UnicodeString"})
        shop.manifest(0.5, pid=100, tid=101)
        shop.write(1.5, "Order/Start", 7, "Zoë", pid=100, tid=101, cpu=1)

The first argument of a record is its time in ms from the start; write each processor's records in time order.
Every record takes `cpu` and `bits`, and those with a place for them take `pid` and `tid`.
write_shop_trace() makes a whole trace.
"""

import hashlib
import struct
import zlib
from datetime import datetime, timedelta, timezone
from uuid import UUID
from xml.sax.saxutils import quoteattr

import xpress

START = datetime(2024, 3, 1, 12, 0, tzinfo=timezone.utc)
BOOT = START - timedelta(hours=1)
BUFFER_HEADER = 72
CIRCULAR, COMPRESSED = 0x2, 0x04000000
LOAD, START_OP, STOP_OP, DC_START, DC_STOP = 10, 1, 2, 3, 4
DISK, MEMORY, PROCESS, FILE, THREAD, TCP, UDP, CONFIG, PERFINFO, IMAGE, STACK = 1, 2, 3, 4, 5, 6, 8, 11, 15, 20, 24
IMAGE_ID = UUID("b3e675d7-2554-4f18-830b-2762732560de")
METADATA = UUID("bbccf6c1-6cd1-48c4-80ff-839482e37671")
SYS_CONFIG = UUID("9b79ee91-b5fd-41c0-a243-4248e266e9d0")
CLR = UUID("e13c0d23-ccbc-4e12-931b-d9cc2eee27e4")
NO_GUID = bytes(16)

_KERNEL_KINDS = {"system": (0x01, 0x02), "compact": (0x03, 0x04), "perfinfo": (0x10, 0x11)}
_EVENT_HEADER = struct.Struct("<HBBHHiiq16sHBBBBHQ8x16s")


def wstr(text):
    return text.encode("utf-16-le") + b"\0\0"


def astr(text):
    return text.encode() + b"\0"


def filetime(when):
    return (when - datetime(1601, 1, 1, tzinfo=timezone.utc)) // timedelta(microseconds=1) * 10


def provider_guid(name):
    """The GUID that an EventSource or TraceLogging provider derives from its name."""
    seed = bytes.fromhex("482C2DB2C39047C887F81A15BFC130FB") + name.upper().encode("utf-16-be")
    digest = bytearray(hashlib.sha1(seed).digest()[:16])
    digest[7] = digest[7] & 0x0F | 0x50
    return UUID(bytes_le=bytes(digest))


def stack_item(frames, bits=64, match=0):
    """An extended item for event(items=...)."""
    return (6 if bits == 64 else 5), struct.pack(f"<Q{len(frames)}{'Q' if bits == 64 else 'I'}", match, *frames)


class EtlWriter:
    """`clock` is 1 (a counter of `frequency`), 2 (FILETIMEs) or 3 (cycles of `mhz`). With `closed` false the header
    stays as a recorder that was killed leaves it. Files with the same `boot` are of one machine. `offsets` lists
    where the buffers went."""

    def __init__(self, path, *, cpus=2, bits=64, compress=False, buffer_size=8192, start=START, boot=BOOT, clock=1,
                 frequency=10_000_000, mhz=2500, mode=0, lost_events=0, lost_buffers=0, closed=True, session="Test",
                 utc_offset=0):
        self.cpus, self.bits, self.compress, self.buffer_size = cpus, bits, compress, buffer_size
        self.start, self.boot, self.clock, self.frequency, self.mhz = start, boot, clock, frequency, mhz
        self.mode, self.closed, self.session = mode | (COMPRESSED if compress else 0), closed, session
        self.lost_events, self.lost_buffers, self.utc_offset = lost_events, lost_buffers, utc_offset
        self.ticks_per_ms = {1: frequency, 2: 10_000_000, 3: mhz * 1_000_000}[clock] / 1000
        self.zero = filetime(start) if clock == 2 else round((start - boot).total_seconds() * 1000 * self.ticks_per_ms)
        self.records, self.last, self.offsets, self._open = 1, 0, [0], {}
        self._file = open(path, "wb")
        self._file.write(self._first_buffer(0, 0))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        for cpu in sorted(self._open):
            self.flush(cpu)
        if self.closed:
            self._file.seek(0)
            self._file.write(self._first_buffer(filetime(self.start) + round(self.last * 10_000), len(self.offsets)))
        self._file.close()

    def ticks(self, at):
        return self.zero + round(at * self.ticks_per_ms)

    def pointers(self, *values, bits=None):
        return struct.pack(f"<{len(values)}{'Q' if (bits or self.bits) == 64 else 'I'}", *values)

    # Buffers

    def _buffer(self, records, cpu, flags=0, kind=0, size=None):
        end = BUFFER_HEADER + len(records)
        if self.compress and kind == 0:
            body, flags = xpress.compress(records), flags | 0x40
        else:
            body = bytes(records).ljust((size or self.buffer_size) - BUFFER_HEADER, b"\xff")
        return struct.pack("<III12xq8xHHIIHH16x", BUFFER_HEADER + len(body), end, end, len(self.offsets), cpu, 1, 3,
                           end, flags | 0x20, kind) + body

    def _first_buffer(self, end, written):
        payload = struct.pack("<I4BIIqIIIIIIII", self.buffer_size, 10, 0, 1, 5, 22621, self.cpus, end, 156250, 0,
                              self.mode, written, 1, self.bits // 8, self.lost_events, self.mhz)
        payload += self.pointers(0, 0) + struct.pack("<i172x", -self.utc_offset)
        payload += struct.pack("<qqqII", filetime(self.boot), self.frequency, filetime(self.start), self.clock,
                               self.lost_buffers) + wstr(self.session) + wstr("C:\\test.etl")
        record = struct.pack("<HBBHBBiiq8x", 2, 1 + (self.bits == 64), 0xC0, 32 + len(payload), 0, 0, 8, 4, self.zero)
        return self._buffer(record + payload, 0, kind=4, size=512 if self.compress else None)

    def flush(self, cpu=0, flags=0):
        """Ends this processor's buffer. Flag 2 says that events were lost, and 4 buffers."""
        if records := self._open.pop(cpu, None):
            self.offsets.append(self._file.tell())
            self._file.write(self._buffer(records, cpu, flags))

    def take_records(self, cpu=0):
        """Gives this processor's records since its last buffer, which are then not written."""
        return bytes(self._open.pop(cpu))

    def lend_file(self):
        """The file, for adding buffers at its end."""
        self._file.flush()
        return open(self._file.name, "ab")

    def raw(self, at, record, cpu=0):
        record += bytes(-len(record) % 8)
        assert BUFFER_HEADER + len(record) <= self.buffer_size, "the record needs a larger buffer_size"
        if BUFFER_HEADER + len(self._open.get(cpu, b"")) + len(record) > self.buffer_size:
            self.flush(cpu)
        self._open.setdefault(cpu, bytearray()).extend(record)
        self.records += 1
        self.last = max(self.last, at)

    # The kinds of record header

    def kernel(self, at, group, opcode, payload=b"", *, version=2, header="system", counters=(), pebs=False, pid=-1,
               tid=-1, cpu=0, bits=None):
        """`header` is "system", "compact" or "perfinfo"."""
        rest = {"system": struct.pack("<iiq8x", tid, pid, self.ticks(at)),
                "compact": struct.pack("<iiq", tid, pid, self.ticks(at)),
                "perfinfo": struct.pack("<q", self.ticks(at))}[header]
        rest += struct.pack(f"<{len(counters)}Q", *counters) + bytes(8 * pebs) + payload
        kind = _KERNEL_KINDS[header][(bits or self.bits) == 64]
        self.raw(at, struct.pack("<4BHBB", version, len(counters) | pebs << 7, kind, 0xC0, 8 + len(rest), opcode, group)
                 + rest, cpu)

    def classic(self, at, guid, opcode, payload=b"", *, version=0, level=0, instance=False, pid=-1, tid=-1, cpu=0,
                bits=None):
        kind = ((0x0B, 0x15) if instance else (0x0A, 0x14))[(bits or self.bits) == 64]
        rest = bytes(24 * instance) + payload
        self.raw(at, struct.pack("<H4BHiiq16s8x", 48 + len(rest), kind, 0xC0, opcode, level, version, tid, pid,
                                 self.ticks(at), guid.bytes_le) + rest, cpu)

    def event(self, at, guid, id, payload=b"", *, version=0, opcode=0, task=0, level=4, keywords=0, activity=None,
              related=None, stack=None, items=(), flags=0, pid=-1, tid=-1, cpu=0, bits=None):
        """An EVENT_HEADER record. `items` are further extended items, as (type, data)."""
        if related or stack or items:
            items = [*([(1, related.bytes_le)] if related else []), *([stack_item(stack)] if stack else []), *items]
            payload = b"".join(
                struct.pack("<4H", 8 + len(data) + -len(data) % 8, kind, i + 1 < len(items), len(data))
                + data + bytes(-len(data) % 8) for i, (kind, data) in enumerate(items)) + payload
        self.raw(at, _EVENT_HEADER.pack(
            80 + len(payload), 0x12 + ((bits or self.bits) == 64), 0xC0, flags | bool(items), 0, tid, pid,
            self.ticks(at), guid.bytes_le, id, version, 0, level, opcode, task, keywords,
            activity.bytes_le if activity else NO_GUID) + payload, cpu)

    def wpp(self, at, guid, number, payload=b"", *, sequence=None, pid=-1, tid=-1, cpu=0, bits=None):
        flags = 0x2A | (sequence is not None) | (0x80 if (bits or self.bits) == 64 else 0x40)
        rest = b"" if sequence is None else struct.pack("<I", sequence)
        rest += guid.bytes_le + struct.pack("<qii", self.ticks(at), tid, pid) + payload
        self.raw(at, struct.pack("<HBBHH", 8 + len(rest), 0, 0x90, number, flags) + rest, cpu)

    # Kernel events. DC_START, the default, lists what was there when the trace began.

    def process(self, at, pid, image, command_line="", *, opcode=DC_START, parent=0, exit_code=259, wow64=False,
                sid=True, caller=(-1, -1), **options):
        """`caller` is the pid and tid of the header."""
        bits = options.get("bits")
        user = self.pointers(1, 0, bits=bits) + bytes.fromhex("010100000000000512000000") if sid else bytes(4)
        payload = self.pointers(0x1000 + pid, bits=bits) + struct.pack("<IIIi", pid, parent, 1, exit_code)
        payload += self.pointers(0, bits=bits) + struct.pack("<I", 2 * wow64) + user
        self.kernel(at, PROCESS, opcode, payload + astr(image) + wstr(command_line) + wstr("") * 2, version=4,
                    pid=caller[0], tid=caller[1], **options)

    def thread(self, at, pid, tid, *, name="", opcode=DC_START, **options):
        payload = struct.pack("<II", pid, tid) + self.pointers(*[0] * 7, bits=options.get("bits"))
        self.kernel(at, THREAD, opcode, payload + struct.pack("<I4B", 0, 8, 5, 2, 0) + wstr(name), version=3, **options)

    def image(self, at, pid, base, size, path, *, opcode=DC_START, pdb=None, **options):
        """`pdb` is (name, GUID, age), written as a merge does."""
        def pointers(*values):
            return self.pointers(*values, bits=options.get("bits"))
        if pdb:
            self.classic(at, IMAGE_ID, 36, pointers(base) + struct.pack("<I16sI", pid, pdb[1].bytes_le, pdb[2])
                         + astr(pdb[0]), version=2, pid=pid, cpu=options.get("cpu", 0), bits=options.get("bits"))
        payload = pointers(base, size) + struct.pack("<III4x", pid, 0, 0) + pointers(base) + bytes(16) + wstr(path)
        self.kernel(at, PROCESS if opcode == LOAD else IMAGE, opcode, payload, **options)

    def machine(self, at, name, memory_mb=8192, **options):
        payload = struct.pack("<5I512s264s", self.mhz, self.cpus, memory_mb, 4096, 65536, wstr(name), b"")
        self.kernel(at, CONFIG, 10, payload + bytes(4) + self.pointers(0), **options)

    def volume(self, at, device, drive, **options):
        """A VolumeMapping, as a merge adds."""
        self.classic(at, SYS_CONFIG, 35, wstr(device) + wstr(drive), **options)

    def sampling(self, at, interval_ms=1, **options):
        self.kernel(at, PERFINFO, 73, struct.pack("<III", 0, round(interval_ms * 10_000), 10_000), **options)

    def sample(self, at, tid, address, **options):
        payload = self.pointers(address, bits=options.get("bits")) + struct.pack("<IHBB", tid, 1, 0, 0)
        self.kernel(at, PERFINFO, 46, payload, header="perfinfo", **options)

    def switch(self, at, old_tid, new_tid, *, old_state=5, wait_reason=6, **options):
        payload = struct.pack("<II8bII", new_tid, old_tid, 8, 8, 0, 0, wait_reason, 1, old_state, 0, 0, 0)
        self.kernel(at, THREAD, 36, payload, header="perfinfo", **options)

    def ready(self, at, ready_tid, **options):
        self.kernel(at, THREAD, 50, struct.pack("<I4x", ready_tid), **options)

    def stack(self, at, owner_at, pid, tid, frames, *, opcode=32, **options):
        """A StackWalk record for the event of that thread at `owner_at`. Frames are innermost first."""
        payload = struct.pack("<qii", self.ticks(owner_at), pid, tid) + self.pointers(*frames, bits=options.get("bits"))
        self.kernel(at, STACK, opcode, payload, header="perfinfo", **options)

    def stack_key(self, at, owner_at, pid, tid, key, *, user=True, **options):
        self.stack(at, owner_at, pid, tid, [key], opcode=38 if user else 37, **options)

    def define_key(self, at, key, frames, *, rundown=False, **options):
        payload = self.pointers(key, *frames, bits=options.get("bits"))
        self.kernel(at, STACK, 36 if rundown else 35, payload, header="perfinfo", **options)

    def clr_stack(self, at, frames, **options):
        """The stack of the CLR event before it on the same thread."""
        payload = struct.pack("<H2xI", 0, len(frames)) + self.pointers(*frames, bits=options.get("bits"))
        self.event(at, CLR, 82, payload, **options)

    # Events that describe themselves

    def tracelogging(self, at, provider, name, fields=(), *, tags=b"\0", **options):
        """Each field is (name, its type bytes in the metadata, its bytes in the payload)."""
        metadata = tags + astr(name) + b"".join(astr(field) + bytes(types) for field, types, _ in fields)
        items = [(kind, struct.pack("<H", 2 + len(data)) + data)
                 for kind, data in ((12, astr(provider)), (11, metadata))]
        self.event(at, provider_guid(provider), 0, b"".join(value for _, _, value in fields), items=items, **options)

    def event_source(self, name, events, maps=None):
        return EventSource(self, name, events, maps or {})


class EventSource:
    """`events` maps "Task" or "Task/Start" or "Task/Stop" to fields such as "id:Int32 tier:UInt32@Tier", with the
    types of a manifest; ids count from 1. `maps` is like {"Tier": {0: "Basic", 1: "Gold"}}."""

    NUMBERS = {"Int8": "b", "UInt8": "B", "Int16": "h", "UInt16": "H", "Int32": "i", "UInt32": "I", "Int64": "q",
               "UInt64": "Q", "Float": "f", "Double": "d", "Boolean": "I"}
    OTHERS = {"UnicodeString": wstr, "AnsiString": astr, "GUID": lambda value: value.bytes_le}

    def __init__(self, etl, name, events, maps):
        self.etl, self.name, self.guid, self.maps = etl, name, provider_guid(name), maps
        self.tasks = list(dict.fromkeys(event.partition("/")[0] for event in events))
        self.events = {}
        for event, text in events.items():
            task, _, opcode = event.partition("/")
            fields = [(field, *kind.partition("@")[::2]) for field, kind in (word.split(":") for word in text.split())]
            packers = [self.OTHERS.get(kind) or struct.Struct("<" + self.NUMBERS[kind]).pack for _, kind, _ in fields]
            self.events[event] = len(self.events) + 1, task, opcode, fields, packers

    def xml(self):
        tasks = "".join(f'<task name="{task}" value="{i}"/>\n' for i, task in enumerate(self.tasks, 1))
        maps = strings = events = templates = ""
        for name, labels in self.maps.items():
            entries = "".join(f'<map value="{value:#x}" message="$(string.map_{name}.{value})"/>' for value in labels)
            maps += f'<valueMap name="{name}">{entries}</valueMap>\n'
            strings += "".join(f'<string id="map_{name}.{value}" value={quoteattr(label)}/>\n'
                               for value, label in labels.items())
        for id, task, opcode, fields, _ in self.events.values():
            events += f'<event value="{id}" version="0" level="win:Informational" task="{task}"'
            events += (f' opcode="win:{opcode}"' if opcode else "") + (f' template="T{id}"/>\n' if fields else "/>\n")
            data = "".join(f'<data name="{field}" inType="win:{kind}"' + (f' map="{map}"/>' if map else "/>")
                           for field, kind, map in fields)
            templates += f'<template tid="T{id}">{data}</template>\n' if fields else ""
        return f"""<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events">
<instrumentation xmlns:win="http://manifests.microsoft.com/win/2004/08/windows/events"><events>
<provider name={quoteattr(self.name)} guid="{{{self.guid}}}">
<tasks>{tasks}</tasks><maps>{maps}</maps><events>{events}</events><templates>{templates}</templates>
</provider></events></instrumentation>
<localization><resources culture="en-US"><stringTable>{strings}</stringTable></resources></localization>
</instrumentationManifest>""".encode()

    def manifest(self, at, chunks=1, only=None, **options):
        """Writes the manifest in that many records, or just the chunks whose indexes are in `only`."""
        xml = self.xml()
        size = -(-len(xml) // chunks)
        for index in range(chunks) if only is None else only:
            payload = struct.pack("<4BHH", 1, 1, 0, 0x5B, chunks, index) + xml[index * size:(index + 1) * size]
            self.etl.event(at, self.guid, 0xFFFE, payload, opcode=254, task=0xFFFE, **options)

    def write(self, at, event, *values, **options):
        id, task, opcode, _, packers = self.events[event]
        payload = b"".join([pack(value) for pack, value in zip(packers, values, strict=True)])
        self.etl.event(at, self.guid, id, payload, opcode={"": 0, "Start": 1, "Stop": 2}[opcode],
                       task=self.tasks.index(task) + 1, **options)


SHOP_EVENTS = {
    "Order/Start": "orderId:Int32 customer:UnicodeString tier:UInt32@Tier",
    "Order/Stop": "orderId:Int32 total:Double",
    "Payment": "orderId:Int32 amount:Double approved:Boolean",
    "Stock": "sku:UnicodeString left:Int32",
    "Log": "message:UnicodeString",
}
SHOP_TIERS = ["Basic", "Silver", "Gold"]
SHOP_CUSTOMERS = ["Ada", "Zoë", "李雷", "O'Brien, \"Pat\"", "<b>Bob</b> & Co"]
SHOP_PROCESSES = {"shop": (1200, [1201, 1202]), "billing": (1300, [1301]), "warehouse": (1400, [1401])}


def write_shop_trace(path, orders=20, *, machine="SHOP-01", samples=False, **options):
    """A deterministic trace of the provider Demo-Shop; `options` go to EtlWriter. Order i (from 0) has the orderId
    1000 + i and the activity UUID(int=i + 1), and from 10 * (i + 1) ms on it gives:

        +0 ms            Order/Start  shop, thread 1201 + i % 2; customer SHOP_CUSTOMERS[i % 5], tier i % 3
        +1 ms            Payment      billing; amount 10.5 + i, approved unless i % 4 == 3
        +2 ms            Stock        warehouse, for even i; sku "SKU-{i % 7}", left 100 - i
        +2.5 ms          Log          shop, if i % 5 == 0; "Order {orderId} für {customer} ✓"
        +(3 + i % 5) ms  Order/Stop   as its Start; total 10.5 + i

    With `samples` there is a CPU sample of the shop thread, with a stack, at +0.5 ms. Kernel records that name the
    machine, processes and threads, and the manifest, lie before 1 ms. Returns the number of events in the file."""
    options.setdefault("boot", BOOT - timedelta(seconds=zlib.crc32(machine.encode()) % 100_000))
    with EtlWriter(path, **options) as etl:
        etl.machine(0.1, machine)
        for name, (pid, tids) in SHOP_PROCESSES.items():
            etl.process(0.2, pid, f"{name}.exe", f"C:\\Shop\\{name}.exe --serve", parent=4)
            for tid in tids:
                etl.thread(0.2, pid, tid, name=f"{name} worker {tid - pid}")
        if samples:
            etl.image(0.3, 1200, 0x400000, 0x10000, "\\Device\\HarddiskVolume1\\Shop\\shop.exe")
            etl.sampling(0.3)
        shop = etl.event_source("Demo-Shop", SHOP_EVENTS, {"Tier": dict(enumerate(SHOP_TIERS))})
        shop.manifest(0.5, pid=1200, tid=1201)
        for i in range(orders):
            at, order, customer, activity = 10 * (i + 1), 1000 + i, SHOP_CUSTOMERS[i % 5], UUID(int=i + 1)
            tid, cpu, other = 1201 + i % 2, i % etl.cpus, (i + 1) % etl.cpus
            shop.write(at, "Order/Start", order, customer, i % 3, pid=1200, tid=tid, cpu=cpu, activity=activity)
            if samples:
                etl.sample(at + 0.5, tid, 0x401000 + 16 * (i % 3), cpu=cpu)
                etl.stack(at + 0.51, at + 0.5, 1200, tid, [0x401000 + 16 * (i % 3), 0x402000, 0x403000], cpu=cpu)
            shop.write(at + 1, "Payment", order, 10.5 + i, i % 4 != 3, pid=1300, tid=1301, cpu=other, activity=activity)
            if i % 2 == 0:
                shop.write(at + 2, "Stock", f"SKU-{i % 7}", 100 - i, pid=1400, tid=1401, cpu=other)
            if i % 5 == 0:
                shop.write(at + 2.5, "Log", f"Order {order} für {customer} ✓", pid=1200, tid=tid, cpu=cpu)
            shop.write(at + 3 + i % 5, "Order/Stop", order, 10.5 + i, pid=1200, tid=tid, cpu=cpu, activity=activity)
    return etl.records
