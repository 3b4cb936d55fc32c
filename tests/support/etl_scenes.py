"""Small ETL files for tests/unit/test-etl.c: `etl_scenes.py NAME FOLDER` writes the files of one scene."""

import struct
import sys
from pathlib import Path
from uuid import UUID

import etl_writer as w

PROVIDER = UUID("11111111-2222-3333-4444-555555555555")
KERNEL = 0xFFFFF80000000000


def begin(path, **options):
    etl = w.EtlWriter(path, **options)
    etl.process(0.1, 100, "app.exe")
    etl.thread(0.1, 100, 101, name="Main")
    etl.thread(0.1, 100, 102)
    etl.sampling(0.1, 0.5)
    return etl


def walks(folder):
    with begin(folder / "0.etl") as etl:
        etl.sample(1, 101, KERNEL + 1)
        etl.event(1, PROVIDER, 1, pid=100, tid=101)
        etl.sample(1, 102, 0x20, cpu=1)
        etl.stack(1.1, 1, 100, 101, [KERNEL + 1, KERNEL + 2])
        etl.stack(1.2, 1, 100, 102, [0x20, 0x21], bits=32)
        etl.stack(1.5, 1, 100, 101, [0x10, 0x11], cpu=1)
        etl.switch(2, 101, 102)
        etl.stack(2.1, 2, 100, 102, [0x30])
        etl.kernel(3, w.THREAD, w.START_OP, struct.pack("<II", 100, 103), pid=100, tid=101)
        etl.stack(3.1, 3, 100, 101, [0x40])
        etl.process(4, 200, "child.exe", opcode=w.START_OP, caller=(100, 101))
        etl.stack(4.1, 4, 100, 101, [0x50])
        etl.kernel(5, w.TCP, 10, struct.pack("<I", 100) + bytes(40), header="perfinfo")
        etl.stack(5.1, 5, 100, 102, [0x60])
        etl.stack(9, 8, 100, 101, [0x70])


def keys(folder):
    with begin(folder / "0.etl") as etl:
        for at in (1, 2):
            etl.sample(at, 101, KERNEL + 1)
            etl.stack_key(at + 0.1, at, 100, 101, 0xA, user=False)
            etl.stack_key(at + 0.2, at, 100, 101, 0xB, cpu=1)
        etl.define_key(2.5, 0xB, [0x10, 0x11])
        etl.sample(3, 101, 0x20)
        etl.stack_key(3.1, 3, 100, 101, 0xB)
        etl.sample(4, 101, 0x30)
        etl.stack_key(4.1, 4, 100, 101, 0xC)
        etl.event(5, PROVIDER, 1, items=[(18, struct.pack("<QQ", 0, 0xB))], pid=100, tid=101)
    with w.EtlWriter(folder / "1.etl") as etl:
        etl.define_key(9, 0xA, [KERNEL + 1], rundown=True)
        etl.define_key(9, 0xB, [0x20], rundown=True)


def items(folder):
    with begin(folder / "0.etl") as etl:
        thread = {"pid": 100, "tid": 101}
        etl.event(1, PROVIDER, 1, stack=[0x10, 0x11], bits=32, **thread)
        etl.event(2, PROVIDER, 1, items=[w.stack_item([0x20, 0x21], bits=32)], **thread)
        etl.event(3, PROVIDER, 1, items=[w.stack_item([KERNEL + 3], match=7)], **thread)
        etl.event(4, PROVIDER, 1, items=[w.stack_item([KERNEL + 4], match=7)], **thread)
        etl.event(5, PROVIDER, 1, items=[w.stack_item([KERNEL + 5], match=8)], **thread)
        etl.event(6, PROVIDER, 2, items=[w.stack_item([0x60], match=7)], **thread)


def clr(folder):
    with begin(folder / "0.etl") as etl:
        etl.event(1, w.CLR, 80, pid=100, tid=101)
        etl.event(1.1, w.CLR, 80, pid=100, tid=102, bits=32)
        etl.clr_stack(1.2, [0x10, 0x11, 0x12], pid=100, tid=101, cpu=1)
        etl.clr_stack(1.3, [0x20], pid=100, tid=102, bits=32)
        etl.event(2, w.CLR, 80, stack=[0x30, 0x31], pid=100, tid=101)
        etl.clr_stack(2.1, [0x31], pid=100, tid=101)
        method = struct.pack("<QQQIII", 1, 2, 0x5000, 0x40, 3, 8) + w.wstr("Shop.Cart") + w.wstr("Add") + w.wstr("")
        etl.event(3, w.CLR, 143, method + bytes(2), version=1, pid=100, tid=101)


def modules(folder):
    pdb = "app.pdb", UUID("0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9"), 26
    with begin(folder / "0.etl") as etl:
        etl.image(0.2, 0, KERNEL, 0x9000, "ntoskrnl.exe")
        etl.image(0.3, 100, 0x1000, 0x100, "app.exe", pdb=pdb)
        etl.image(1, 100, 0x2000, 0x200, "first.dll", opcode=w.LOAD)
        etl.image(2, 100, 0x2000, 0x200, "first.dll", opcode=w.STOP_OP)
        etl.image(3, 100, 0x2000, 0x300, "second.dll", opcode=w.LOAD, bits=32)
        etl.image(4, 4, KERNEL + 0x10000, 0x400, "driver.sys", opcode=w.LOAD)
        etl.image(9, 100, 0x1000, 0x100, "app.exe", opcode=w.DC_STOP, pdb=pdb)
        etl.image(9, 100, 0x3000, 0x500, "old.dll", opcode=w.DC_STOP)


def threads(folder):
    with begin(folder / "0.etl") as etl:
        etl.thread(1, 100, 101, opcode=w.STOP_OP)
        etl.thread(2, 100, 101, opcode=w.START_OP)
        etl.kernel(3, w.THREAD, 72, struct.pack("<II", 100, 101) + w.wstr("Second life"), header="perfinfo")


if __name__ == "__main__":
    scenes = {scene.__name__: scene for scene in (walks, keys, items, clr, modules, threads)}
    scenes[sys.argv[1]](Path(sys.argv[2]))
