"""Writes perf.data files for tests.

    with PerfWriter(path) as perf:
        perf.comm(None, 100, 100, "shop")
        perf.sample(1.5, 100, 100, [0x401000, 0x402000], cpu=1)

The first argument of a record is its time in ms, or None for one that describes what was there before. Records are
stored in the order written. The events are cpu-clock and the tracepoint demo:order.
"""

import struct

ZERO = 5_000_000_000
CLOCK_ID, TRACEPOINT_ID = 11, 12
MMAP, LOST, COMM, EXIT, FORK, SAMPLE, LOST_SAMPLES, SWITCH = 1, 2, 3, 4, 7, 9, 13, 14
ATTR, TRACING_DATA, FINISHED_ROUND, FEATURE, COMPRESSED, COMPRESSED2 = 64, 66, 68, 80, 81, 83
KERNEL, USER = 1, 2
CALLCHAIN_DEFERRED = 22
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_USER_DEFERRED = 2**64 - 128, 2**64 - 512, 2**64 - 640
CYCLES, CPU_CLOCK, PAGE_FAULTS = (0, 0), (1, 0), (1, 2)
UTC_AT_ZERO = 1_709_294_400 * 10**9  # 2024-03-01 12:00

_IP, _TID, _TIME, _CALLCHAIN, _CPU, _PERIOD, _RAW, _IDENTIFIER = 1, 2, 4, 32, 128, 256, 1024, 65536
_COMMON = _IDENTIFIER | _IP | _TID | _TIME | _CPU | _PERIOD

ORDER_FORMAT = b"""name: order
ID: 700
format:
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;

\tfield:char shop[8];\toffset:8;\tsize:8;\tsigned:0;
\tfield:short change;\toffset:16;\tsize:2;\tsigned:1;
\tfield:unsigned int tier;\toffset:20;\tsize:4;\tsigned:0;
\tfield:void * cart;\toffset:24;\tsize:8;\tsigned:0;
\tfield:__u8 address[4];\toffset:32;\tsize:4;\tsigned:0;
\tfield:__data_loc char[] customer;\toffset:36;\tsize:4;\tsigned:0;
\tfield:__rel_loc u16[] items;\toffset:40;\tsize:4;\tsigned:0;

print fmt: "tier=%s %d", __print_symbolic(REC->tier, { 0, "Basic" }, { 2, "Gold" }), 1 / 0
"""


def _padded(data):
    return data + bytes(-len(data) % 8)


def _string(text):
    data = _padded(text.encode() + b"\0")
    return struct.pack("<I", len(data)) + data


def _record(kind, body, misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def _attr(kind, config, period, sample_type, flags=0):
    return struct.pack("<IIQQQQQ", kind, 112, config, period, sample_type, 0, 1 << 18 | flags).ljust(112, b"\0")


def _ns(at):
    return 0 if at is None else ZERO + round(at * 1e6)


class PerfWriter:
    """With `closed` false the file is as a recorder that was killed leaves it. `compress` is the type of record to
    wrap the data in. `event` is the type and config of the sampled event, whose period is 1 ms unless it has a
    `frequency`."""

    def __init__(self, path, *, pipe=False, closed=True, compress=None, tracepoint_format=ORDER_FORMAT,
                 event=CPU_CLOCK, frequency=None, call_chains=True):
        self.path, self.pipe, self.closed, self.compress = path, pipe, closed, compress
        self.tracepoint_format, self.records = tracepoint_format, []
        self.event, self.frequency, self.call_chains = event, frequency, call_chains

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.path.write_bytes(self._pipe() if self.pipe else self._file())

    def raw(self, kind, body, misc=0):
        self.records.append(_record(kind, body, misc))

    def side_band(self, at, kind, body, pid=0, tid=0, *, misc=0, cpu=0):
        identity = bytes(32) if at is None else struct.pack("<iiQQQ", pid, tid, _ns(at), cpu, CLOCK_ID)
        self.raw(kind, _padded(body) + identity, misc)

    def sample(self, at, pid, tid, frames, *, cpu=0, period=10**6, cookie=None, raw_time=None):
        """With a `cookie`, the frames are the kernel's and the user's are deferred."""
        chain = [CONTEXT_KERNEL, *frames, CONTEXT_USER_DEFERRED, cookie] if cookie else [CONTEXT_USER, *frames]
        body = struct.pack("<QQiiQQQ", CLOCK_ID, frames[0], pid, tid, raw_time or _ns(at), cpu, period)
        self.raw(SAMPLE, body + struct.pack(f"<Q{len(chain)}Q", len(chain), *chain) * self.call_chains, USER)

    def user_frames(self, at, pid, tid, cookie, frames):
        body = struct.pack(f"<QQ{len(frames)}Q", cookie, len(frames), *frames)
        self.side_band(at, CALLCHAIN_DEFERRED, body, pid, tid)

    def order(self, at, pid, tid, customer, items, *, cpu=0, flags=0, undeclared=b""):
        name, numbers = customer.encode() + b"\0", struct.pack(f"<{len(items)}H", *items)
        raw = struct.pack("<HBBi8sh2xIQ4B4H", 700, flags, 0, tid, b"web\0junk", -3, 2, 0xCA27, 10, 0, 0, 1, 44,
                          len(name), len(name), len(numbers)) + name + numbers + undeclared
        raw += bytes(-(len(raw) + 4) % 8)
        self.raw(SAMPLE, struct.pack("<QQiiQQQI", TRACEPOINT_ID, 1, pid, tid, _ns(at), cpu, 1, len(raw)) + raw, KERNEL)

    def comm(self, at, pid, tid, name, *, is_exec=False):
        self.side_band(at, COMM, struct.pack("<ii", pid, tid) + name.encode() + b"\0", pid, tid, misc=is_exec << 13)

    def mmap(self, at, pid, address, size, path):
        body = struct.pack("<iiQQQ", pid, pid, address, size, 0) + path.encode() + b"\0"
        self.side_band(at, MMAP, body, pid, pid, misc=KERNEL if pid == -1 else USER)

    def fork(self, at, pid, tid, parent):
        self.side_band(at, FORK, struct.pack("<iiiiQ", pid, parent, tid, parent, _ns(at)), parent, parent)

    def exit(self, at, pid, tid):
        self.side_band(at, EXIT, struct.pack("<iiiiQ", pid, 1, tid, 1, _ns(at)), pid, tid)

    def switch(self, at, pid, tid, *, out=False, preempted=False, cpu=0):
        self.side_band(at, SWITCH, b"", pid, tid, misc=out << 13 | preempted << 14, cpu=cpu)

    def lost(self, at, count, *, cpu=0):
        self.side_band(at, LOST, struct.pack("<QQ", CLOCK_ID, count), -1, -1, cpu=cpu)

    def lost_total(self, count):
        self.side_band(None, LOST_SAMPLES, struct.pack("<Q", count))

    def end_round(self):
        self.raw(FINISHED_ROUND, b"")

    def _data(self):
        data = b"".join(self.records)
        if not self.compress:
            return data
        # One endless zstd frame of stored blocks, whose ends fall within records.
        blocks = [(len(part) << 3).to_bytes(3, "little") + part
                  for part in (data[at:at + 500] for at in range(0, len(data), 500))]
        blocks[0] = bytes.fromhex("28b52ffd0058") + blocks[0]
        if self.compress == COMPRESSED2:
            blocks = [_padded(struct.pack("<Q", len(block)) + block) for block in blocks]
        return b"".join(_record(self.compress, block) for block in blocks)

    def _attrs(self):
        sampled = _attr(*self.event, self.frequency or 10**6, _COMMON | _CALLCHAIN * self.call_chains,
                        bool(self.frequency) << 10)
        return [(sampled, CLOCK_ID), (_attr(2, 700, 1, _COMMON | _RAW), TRACEPOINT_ID)]

    def _features(self):
        tracing = b"\x17\x08\x44tracing0.6\0\0\x08" + struct.pack("<I", 4096) + b"header_page\0" + bytes(8)
        tracing += b"header_event\0" + bytes(8) + struct.pack("<II", 0, 1) + b"demo\0"
        tracing += struct.pack("<IQ", 1, len(self.tracepoint_format)) + self.tracepoint_format + bytes(16)
        return {1: _padded(tracing), 3: _string("shop-01"), 4: _string("6.1.0"), 6: _string("x86_64"),
                7: struct.pack("<II", 2, 2), 29: struct.pack("<IIQQ", 1, 1, UTC_AT_ZERO, ZERO)}

    def _pipe(self):
        features = self._features()
        tracing = features.pop(1)
        head = [_record(ATTR, attr + struct.pack("<Q", id)) for attr, id in self._attrs()]
        head += [_record(FEATURE, struct.pack("<Q", number) + data) for number, data in features.items()]
        head.append(_record(TRACING_DATA, struct.pack("<Q", len(tracing))) + tracing)
        return b"PERFILE2" + struct.pack("<Q", 16) + b"".join(head) + self._data()

    def _file(self):
        data, features = self._data(), self._features()
        ids = b"".join(struct.pack("<Q", id) for _, id in self._attrs())
        attrs = b"".join(attr + struct.pack("<QQ", 104 + 8 * i, 8) for i, (attr, _) in enumerate(self._attrs()))
        start = 104 + len(ids) + len(attrs)
        header = struct.pack("<8s9Q24x", b"PERFILE2", 104, 128, 104 + len(ids), len(attrs), start,
                             len(data) * self.closed, 0, 0, sum(1 << number for number in features))
        table, at = b"", start + len(data) + 16 * len(features)
        for section in features.values():
            table += struct.pack("<QQ", at, len(section))
            at += len(section)
        return header + ids + attrs + data + (table + b"".join(features.values())) * self.closed
