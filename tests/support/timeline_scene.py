"""A made-up shop on a simulated scheduler, for tests and pictures of the timeline.

    python3 tests/support/timeline_scene.py OUT.etl
"""

import heapq
import itertools
import random
import struct
import sys
from collections import defaultdict, deque
from uuid import UUID

from etl_writer import CLR, EtlWriter

CPUS, SHOP, DATABASE, BACKUP = 4, 1200, 2400, 3100
DELAY, USER_REQUEST = 4, 6
QUANTUM = 6


class Machine:
    """Runs threads, which are generators. They yield ms to compute, ("sleep", ms) or ("take", queue)."""

    def __init__(self, etl):
        self.etl, self.now, self.order = etl, 1, itertools.count()
        self.timers, self.ready, self.running = [], deque(), [0] * CPUS
        self.bodies, self.pids, self.answers, self.owed = {}, {}, {}, {}
        self.items, self.takers = defaultdict(deque), defaultdict(deque)

    def after(self, ms, function, *args):
        heapq.heappush(self.timers, (self.now + ms, next(self.order), function, args))

    def spawn(self, pid, tid, name, body):
        self.etl.thread(0.2, pid, tid, name=name)
        self.bodies[tid], self.pids[tid] = body, pid
        self.after(0.01 * len(self.bodies), self.wake, tid, 0)

    def place(self, tid):
        return {"pid": self.pids.get(tid, 0), "tid": tid, "cpu": self.running.index(tid) if tid else 0}

    def wake(self, tid, waker):
        self.etl.ready(self.now, tid, **self.place(waker))
        self.ready.append(tid)
        self.after(0.05, self.fill)

    def put(self, queue, item, giver):
        if self.takers[queue]:
            taker = self.takers[queue].popleft()
            self.answers[taker] = item
            self.wake(taker, giver)
        else:
            self.items[queue].append(item)

    def fill(self):
        if self.ready and 0 in self.running:
            self.switch(self.running.index(0))

    def switch(self, cpu, **how):
        tid = self.ready.popleft() if self.ready else 0
        self.etl.switch(self.now, self.running[cpu], tid, cpu=cpu, **how)
        self.running[cpu] = tid
        if tid:
            self.after(0.01, self.step, tid)

    def step(self, tid, has_run=False):
        cpu = self.running.index(tid)
        if has_run and self.owed.get(tid) and self.ready:
            self.ready.append(tid)
            return self.switch(cpu, old_state=1)
        wish = self.owed.pop(tid, 0) or self.bodies[tid].send(self.answers.pop(tid, None))
        if not isinstance(wish, tuple):
            self.owed[tid] = max(wish - QUANTUM, 0)
            self.after(min(wish, QUANTUM), self.step, tid, True)
        elif wish[0] == "sleep":
            self.after(wish[1], self.wake, tid, 0)
            self.switch(cpu, wait_reason=DELAY)
        elif self.items[wish[1]]:
            self.answers[tid] = self.items[wish[1]].popleft()
            self.after(0.01, self.step, tid)
        else:
            self.takers[wish[1]].append(tid)
            self.switch(cpu, wait_reason=USER_REQUEST)

    def run(self, until):
        while self.timers[0][0] < until:
            self.now, _, function, args = heapq.heappop(self.timers)
            function(*args)


def listen(machine, shop, rng):
    for number in itertools.count(1):
        yield "sleep", rng.uniform(2, 9) if 420 < machine.now < 640 else rng.uniform(10, 40)
        yield 0.4
        shop.write(machine.now, "Queue", len(machine.items["orders"]), **machine.place(1201))
        machine.put("orders", number, 1201)
        yield 0.1


def work(machine, web, shop, rng, tid):
    while True:
        number = yield "take", "orders"
        request, lookup = UUID(int=number), UUID(int=number << 32)
        path = rng.choice(["/cart", "/search", "/checkout"])
        web.write(machine.now, "Request/Start", "GET", path, activity=request, **machine.place(tid))
        yield rng.uniform(2, 6)
        shop.write(machine.now, "Lookup/Start", number, activity=lookup, related=request, **machine.place(tid))
        machine.put("queries", tid, tid)
        yield 0.2
        yield "take", tid
        shop.write(machine.now, "Lookup/Stop", number, activity=lookup, **machine.place(tid))
        yield rng.uniform(3, 14)
        web.write(machine.now, "Request/Stop", activity=request, **machine.place(tid))


def answer(machine, rng, tid):
    while True:
        asker = yield "take", "queries"
        yield rng.uniform(3, 14)
        machine.put(asker, None, tid)
        yield 0.3


def collect(machine, rng):
    for number in itertools.count(1):
        yield "sleep", rng.uniform(120, 200)
        generation = 2 if number == 3 else number % 2
        machine.etl.event(machine.now, CLR, 9, struct.pack("<IIH", 1, number, 0), version=1, **machine.place(1210))
        machine.etl.event(machine.now, CLR, 1, struct.pack("<4IH", number, generation, 0, 0, 0), version=1, opcode=1,
                          **machine.place(1210))
        yield 32 if generation == 2 else 5
        machine.etl.event(machine.now, CLR, 2, struct.pack("<IIH", number, generation, 0), version=1, opcode=2,
                          **machine.place(1210))
        machine.etl.event(machine.now, CLR, 3, bytes(2), version=1, **machine.place(1210))


def back_up(machine, rng):
    yield "sleep", 350
    while True:
        yield rng.uniform(10, 30)
        yield "sleep", rng.uniform(1, 6) if machine.now < 760 else 10_000


def write_busy_shop(path, ms=1200):
    rng = random.Random(5)
    with EtlWriter(path, cpus=CPUS) as etl:
        etl.machine(0.1, "SHOP-01")
        for pid, name in ((SHOP, "shop"), (DATABASE, "postgres"), (BACKUP, "backup")):
            etl.process(0.1, pid, f"{name}.exe")
        web = etl.event_source("Microsoft.AspNetCore.Hosting",
                               {"Request/Start": "method:UnicodeString path:UnicodeString", "Request/Stop": ""})
        shop = etl.event_source("Demo-Shop", {"Lookup/Start": "orderId:Int32", "Lookup/Stop": "orderId:Int32",
                                              "Queue": "depth:Int32"})
        machine = Machine(etl)
        machine.spawn(SHOP, 1201, "Listener", listen(machine, shop, rng))
        machine.spawn(SHOP, 1210, "Collector", collect(machine, rng))
        for i in range(1, 4):
            machine.spawn(SHOP, 1201 + i, f"Worker {i}", work(machine, web, shop, rng, 1201 + i))
        for tid in (2401, 2402):
            machine.spawn(DATABASE, tid, "backend", answer(machine, rng, tid))
        machine.spawn(BACKUP, 3101, "compress", back_up(machine, rng))
        for source in (web, shop):
            source.manifest(0.5, pid=SHOP, tid=1201)
        machine.run(ms)


if __name__ == "__main__":
    write_busy_shop(sys.argv[1])
