"""Traces whose stacks are spelled out by name."""

import struct

from etl_writer import EtlWriter
from nettrace_writer import NettraceWriter, wstr

MAIN, CART, PRICE, LOCK, SORT = ("shop!Shop.Main()", "shop!Shop.Cart()", "shop!Shop.Price()", "core!Core.Lock()",
                                 "core!Core.Sort()")
DRIVER = 0xFFFF_F800_0000_0000


class NamedTrace(NettraceWriter):
    """Frames are "module!Type.Method()", outermost first. The process is shop (100)."""

    def __init__(self, path, **options):
        super().__init__(path, **options)
        self.path, self.addresses, self.end = path, {}, 0
        self.allocation = self.event_type("Demo", 1, "Allocation", "bytes:i32 kind:string")

    def stack(self, at, frames):
        self.end = max(self.end, at)
        return [self.addresses.setdefault(frame, 0x1000 * (len(self.addresses) + 1)) + 8 for frame in frames][::-1]

    def visit(self, at, *frames, tid=101):
        self.sample(at, self.stack(at, frames), tid=tid)

    def allocate(self, at, size, *frames, tid=101, **options):
        self.allocation.write(at, size, "big" if size >= 100 else "small", stack=self.stack(at, frames), tid=tid,
                              **options)

    def __exit__(self, *exception):
        modules = {}
        for frame, address in self.addresses.items():
            module, method = frame.split("!", 1)
            number = modules.setdefault(module, len(modules) + 1)
            self.method(self.end, address, 0x100, *method.removesuffix("()").rsplit(".", 1), module=number)
        for module, number in modules.items():
            self.module(self.end, f"/srv/shop/{module}.dll", number)
        self.process_info(self.end, "/srv/shop/shop")
        return super().__exit__(*exception)


def write_till_trace(path, locks=10):
    """One sample a millisecond from 1 ms on: 60 in Price, 30 in Sort under it, and `locks` in Lock. At 10.5, 20.5 and
    70.5 ms there are allocations: 10 and 20 bytes in Price, and 500 in Sort."""
    with NamedTrace(path) as trace:
        stacks = [(MAIN, CART, PRICE)] * 60 + [(MAIN, CART, PRICE, SORT)] * 30 + [(MAIN, LOCK)] * locks
        for at, frames in enumerate(stacks, 1):
            trace.visit(at, *frames)
            if at in (10, 20, 70):
                trace.allocate(at + 0.5, 500 if at == 70 else at, *frames)
    return path


def write_measured_trace(path):
    """Allocation ticks of Order and Line, two throws of Timeout, a wait of 7 ms for a lock, and one that never ends."""
    with NamedTrace(path) as trace:
        for at, name, size, frame in ((1, "Order", 100_000, CART), (2, "Order", 100_000, CART),
                                      (3, "Order", 110_000, PRICE), (4, "Line", 105_000, PRICE)):
            trace.runtime_event(at, 10, struct.pack("<IIHqQ", size, 0, 0, size, 1) + wstr(name) + bytes(4), version=2,
                                stack=trace.stack(at, (MAIN, frame)))
        for at, message in ((5, "too\nlate"), (6, "")):
            trace.runtime_event(at, 80, wstr("Timeout") + wstr(message) + bytes(16), version=1,
                                stack=trace.stack(at, (MAIN, CART)))
        start = struct.pack("<BH3Q", 0, 0, 0xAB0, 0x999, 102)
        trace.runtime_event(10, 81, start, version=2, stack=trace.stack(10, (MAIN, LOCK)))
        trace.runtime_event(17, 91, struct.pack("<BHd", 0, 0, 7e6), version=1)
        trace.runtime_event(20, 81, start, version=2, stack=trace.stack(20, (MAIN, LOCK)))
    return path


def write_services_trace(path, counts):
    """`counts` maps a pid and a name to its number of samples, one a ms from 1 ms on. Each has one thread, whose id is
    the pid. The samples lie in a driver."""
    with EtlWriter(path) as etl:
        etl.image(0, 0, DRIVER, 0x1000, "\\SystemRoot\\System32\\drivers\\disk.sys")
        for (pid, name), count in counts.items():
            etl.process(0, pid, f"{name}.exe" if pid else name)
            etl.thread(0, pid, pid)
        for at in range(1, max(counts.values()) + 1):
            for (pid, _), count in counts.items():
                if at <= count:
                    etl.sample(at, pid, DRIVER + 0x10)
    return path
