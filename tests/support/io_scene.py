"""The disk, file and network events of the Windows kernel."""

import ipaddress
import struct

from etl_writer import EtlWriter, wstr

DISK, MEMORY, FILE, TCP, UDP = 1, 2, 4, 6, 8
PID, TID = 100, 101
DATA, LOG = r"C:\shop\data.db", r"C:\shop\app.log"
DATA_KEY, LOG_KEY = 0xD000, 0xE000


class Kernel:
    def __init__(self, etl):
        self.etl = etl
        etl.process(0, PID, "shop.exe")
        etl.thread(0, PID, TID)
        etl.volume(0, "\\Device\\HarddiskVolume2\\", "C:\\")

    def name(self, at, key, path):
        """As the rundown at the end of a trace gives it."""
        self.etl.kernel(at, FILE, 36, struct.pack("<Q", key) + wstr(path.replace("C:", r"\Device\HarddiskVolume2")))

    def disk_start(self, at, irp, write=False):
        self.etl.kernel(at, DISK, 12 + write, struct.pack("<QI", irp, TID), version=3)

    def disk_stop(self, at, irp, key, size, took, write=False):
        ticks = self.etl.ticks(took) - self.etl.ticks(0)
        self.etl.kernel(at, DISK, 10 + write, struct.pack("<4I4QI", 0, 0, size, 0, 0, key, irp, ticks, TID), version=3)

    def hard_fault(self, at, key, size, took):
        self.etl.kernel(at, MEMORY, 32, struct.pack("<4Q2I", self.etl.ticks(at - took), 0, 0, key, TID, size))

    def file_start(self, at, irp, key, size, write=False):
        self.etl.kernel(at, FILE, 67 + write, struct.pack("<4Q3I", 0, irp, 1, key, TID, size, 0), version=3, pid=PID,
                        tid=TID)

    def file_close(self, at, irp, key):
        self.etl.kernel(at, FILE, 66, struct.pack("<3QI", irp, 1, key, TID), version=3, pid=PID, tid=TID)

    def file_stop(self, at, irp, size):
        self.etl.kernel(at, FILE, 76, struct.pack("<2QI", irp, size, 0), version=3, pid=PID, tid=TID)

    def packet(self, at, group, opcode, size, source, destination):
        """`source` and `destination` are pairs of an address and a port."""
        addresses = b"".join(ipaddress.ip_address(end[0]).packed for end in (destination, source))
        rest = bytes(12 + (8 if group == TCP and opcode in (10, 26) else 16 if opcode in (12, 15) else 0))
        self.etl.kernel(at, group, opcode, struct.pack("<II", PID, size) + addresses +
                        struct.pack(">HH", destination[1], source[1]) + rest)


def write_random_io(path, rng):
    with EtlWriter(path, cpus=1) as etl:
        kernel = Kernel(etl)
        for at in range(10, 400, 10):
            key, size, write = rng.choice([DATA_KEY, LOG_KEY, 5]), rng.choice([512, 4096]), rng.random() < 0.5
            kernel.file_start(at, 1, key, size, write)
            kernel.disk_start(at + 1, 2, write)
            took = rng.randint(1, 4)
            kernel.disk_stop(at + 1 + took, 2, key, size, took, write)
            kernel.file_stop(at + 6, 1, size)
            kernel.packet(at + 7, TCP, rng.choice([10, 11, 14]), size, ("10.0.0.1", 5000),
                          ("10.0.0.2", rng.choice([80, 443])))
        kernel.name(500, DATA_KEY, DATA)
        kernel.name(500, LOG_KEY, LOG)
    return path
