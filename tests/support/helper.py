"""Starts tracelark-helper without polkit, and speaks its protocol (src/collect/helper/protocol.h)."""

import os
import socket
import struct
import subprocess

from programs import BUILD

HELPER = BUILD / "src/collect/tracelark-helper"
MAGIC = 0x314C5454
HELLO, PERF_EVENT, DIAGNOSTICS, MAPS, FORMAT, TRACEPOINT_LIST, KALLSYMS = range(7)
RING, QUIET, CPU, BLOCKING, TRACEPOINT = range(5)


def request(operation, kind=0, flags=0, config=0, tid=0, cpu=0, pid=0, system=b"", name=b"", magic=MAGIC):
    return struct.pack("=IIIIQiiiI128s128s", magic, operation, kind, flags, config, tid, cpu, pid, 0, system, name)


class Helper:
    """A helper with the test's rights. `channel` is the collector's end."""

    def __init__(self):
        self.channel, other = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with other:
            self.process = subprocess.Popen([HELPER], stdin=other, env={})

    def ask(self, message, fds=()):
        """The errno of the answer, and the descriptor as a file or None."""
        socket.send_fds(self.channel, [message], list(fds))
        answer, received, _, _ = socket.recv_fds(self.channel, 16, 4)
        assert len(received) <= 1
        return struct.unpack("=i", answer)[0], os.fdopen(received[0], "rb", 0) if received else None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.channel.close()
        assert self.process.wait(60) == 0
