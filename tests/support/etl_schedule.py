"""Writes a schedule with EtlWriter, as plain CSwitch events or in batches."""

import struct
from collections import namedtuple

from etl_writer import THREAD

READY, TERMINATED, WAITING = 1, 4, 5
USER_REQUEST = 6
WAIT_REASONS = 42  # in the build of Windows that EtlWriter names
BATCH = 37

Switch = namedtuple("Switch", "at cpu old new state reason", defaults=(WAITING, USER_REQUEST))
Wake = namedtuple("Wake", "at cpu pid waker tid")


def pack_batch(etl, switches, since):
    """A PERFINFO_CCSWAP_BUFFER with each switch in the smallest record that holds it. `since` is in ms."""
    tids = list(dict.fromkeys(switch.old for switch in switches if switch.old))
    data, last = struct.pack("<q16I16b", etl.ticks(since), *tids, *[0] * (16 - len(tids)), *[8] * 16), etl.ticks(since)
    for switch in switches:
        delta, last = etl.ticks(switch.at) - last, etl.ticks(switch.at)
        code = switch.reason if switch.state == WAITING else WAIT_REASONS + switch.state
        if not switch.old:
            data += struct.pack("<H", delta << 2) if delta < 1 << 14 else struct.pack("<I", delta << 2 | 1)
        elif delta < 1 << 17:
            data += struct.pack("<I", delta << 15 | code << 9 | tids.index(switch.old) << 2 | 2)
        else:
            data += struct.pack("<II", delta << 2 | 3, 8 << 10 | code << 4 | tids.index(switch.old))
    return data


def write_schedule(etl, steps, batch_size=0):
    """`steps` are Switches and Wakes in time order. With a `batch_size` of up to 16, the switches go in batches."""
    pending, since = {}, {}

    def flush(cpu, at):
        switches = pending.pop(cpu)
        etl.kernel(at, THREAD, BATCH, pack_batch(etl, switches, since.get(cpu, switches[0].at)), header="perfinfo",
                   cpu=cpu)
        since[cpu] = switches[-1].at

    for step in steps:
        if isinstance(step, Wake):
            etl.ready(step.at, step.tid, pid=step.pid, tid=step.waker, cpu=step.cpu)
        elif not batch_size:
            etl.switch(step.at, step.old, step.new, old_state=step.state, wait_reason=step.reason, cpu=step.cpu)
        else:
            if len(pending.get(step.cpu, ())) == batch_size:
                flush(step.cpu, step.at)
            pending.setdefault(step.cpu, []).append(step)
    for cpu in list(pending):
        flush(cpu, etl.last + 1 if etl.last > steps[-1].at else steps[-1].at + 1)
