"""Writes the .NET runtime's events of allocations, waits, compilations, modules and heap sizes to an ETL file."""

import struct

from etl_writer import LOAD, EtlWriter, wstr
from request_scenes import Iis

JITTED, QUICK, TIER1, OSR = 0x8, 3 << 7, 4 << 7, 5 << 7
UNLOAD, DC_STOP = 2, 4


class Runtime(Iis):
    """The process w3wp (100). Events are on its thread 102 unless `tid` is given."""

    def tick(self, at, name, amount, *, large=False, **options):
        payload = struct.pack("<IIHqQ", amount % 2**32, large, 0, amount, 1) + wstr(name) + bytes(4)
        self.clr(at, 10, payload, version=2, **options)

    def random_sample(self, at, name, size, *, large=False, **options):
        payload = struct.pack("<IHQ", large, 0, 1) + wstr(name) + struct.pack("<3Q", 0x1000, size, 0)
        self.clr(at, 303, payload, version=0, **options)

    def lock_start(self, at, lock, owner=0, **options):
        self.clr(at, 81, struct.pack("<BH3Q", 0, 0, lock, 0x999, owner), version=2, **options)

    def lock_stop(self, at, measured_ms=0, **options):
        self.clr(at, 91, struct.pack("<BHd", 0, 0, measured_ms * 1e6), **options)

    def handle_start(self, at, monitor=0, **options):
        self.clr(at, 301, struct.pack("<BQH", bool(monitor), monitor, 0), version=0, **options)

    def handle_stop(self, at, **options):
        self.clr(at, 302, bytes(2), version=0, **options)

    def jit_start(self, at, method, name, *, module=1, il_bytes=10, **options):
        self.clr(at, 145, struct.pack("<QQII", method, module, 0, il_bytes) + self._name(name) + bytes(2), **options)

    def jit_stop(self, at, method, name, *, module=1, size=50, flags=JITTED | QUICK, code_version=0, **options):
        payload = struct.pack("<QQQIII", method, module, 0x10000 + 0x100 * method, size, 0, flags) + self._name(name)
        self.clr(at, 143, payload + struct.pack("<HQ", 0, code_version), version=2, **options)

    @staticmethod
    def _name(name):
        return wstr("Shop.Cart") + wstr(name) + wstr("instance void  (int32)")

    def assembly(self, at, module, path, version=None, *, unload=False, **options):
        if version:
            self.clr(at, 154, struct.pack("<QQQI", module, 1, 0, 0) + wstr(f"Any, Version={version}, Culture=neutral")
                     + bytes(2), **options)
        self.clr(at, 152 + unload, struct.pack("<QQII", module, module, 0, 0) + wstr(path) + wstr("") + bytes(2),
                 **options)

    def history(self, at, *generations, **options):
        """Each generation is (size before, free before, size after, free after)."""
        entries = b"".join(struct.pack("<10Q", before, free, 0, after, 0, free_after, 0, 0, 0, 0)
                           for before, free, after, free_after in generations)
        self.clr(at, 204, bytes(2 + 6 * 8 + 6 * 4 + 8) + struct.pack("<I", len(generations)) + entries, version=3,
                 **options)


def write_runtime_trace(path):
    with EtlWriter(path, cpus=1) as etl:
        app = Runtime(etl, machine="web1", threads=(101, 102, 103))
        etl.image(0, 100, 0x10000000, 4096, "C:\\Windows\\ntdll.dll")
        app.assembly(1, 1, "C:\\shop\\Shop.dll", "1.2.0.0")
        etl.image(2, 100, 0x20000000, 8192, "C:\\shop\\zip.dll", opcode=LOAD)
        etl.image(3, 100, 0x20000000, 8192, "C:\\shop\\zip.dll", opcode=UNLOAD)
        etl.image(4, 100, 0x20000000, 8192, "C:\\shop\\zip.dll", opcode=LOAD)

        app.tick(10, "Order", 100_000)
        app.tick(11, "Order", -5)
        app.tick(12, "System.Byte[]", 5 << 30, large=True)
        app.random_sample(13, "Line", 24)
        app.random_sample(14, "System.Char[]", 10_000_000, large=True)

        # A contended lock that wakes twice, while another thread waits for a handle.
        app.lock_start(100, 0xA0, owner=103)
        app.handle_start(101)
        app.handle_start(105, monitor=0xB0, tid=101)
        app.handle_stop(110)
        app.handle_start(111)
        app.handle_stop(119)
        app.lock_stop(120, 19.5)
        app.handle_stop(145, tid=101)
        # The runtime writes no Stop for a lock that it gives up on.
        app.lock_start(150, 0xC0, tid=101)
        app.handle_start(160, tid=101)
        app.handle_stop(165, tid=101)
        # A Stop whose Start is missing, and a deadlock.
        app.lock_stop(170, 4, tid=103)
        app.lock_start(180, 0xA0, owner=101)
        app.handle_start(181)

        app.jit_start(200, 1, "Add", il_bytes=30, tid=103)
        app.jit_start(202, 2, ".cctor", tid=103)
        app.jit_stop(205, 2, ".cctor", tid=103)
        app.jit_stop(210, 1, "Add", size=90, tid=103)
        app.jit_stop(211, 3, "Precompiled", flags=0, tid=103)
        app.jit_start(220, 1, "Add", il_bytes=30, tid=103)
        app.jit_stop(224, 1, "Add", flags=JITTED | TIER1, code_version=7, tid=103)
        # Another assembly gets the id of an unloaded one.
        app.assembly(230, 1, "C:\\shop\\Shop.dll", unload=True)
        app.assembly(231, 1, "C:\\shop\\Plugin.dll", "3.0.0.0")
        app.jit_start(240, 4, "Loop", tid=103)
        app.jit_stop(241, 4, "Loop", flags=JITTED | OSR, code_version=8, tid=103)
        app.jit_start(250, 5, "Unfinished", tid=103)

        etl.image(300, 100, 0x10000000, 4096, "\\SystemRoot\\NTDLL.dll", opcode=DC_STOP)
        etl.image(300, 100, 0x20000000, 8192, "C:\\shop\\zip.dll", opcode=DC_STOP)
    return path
