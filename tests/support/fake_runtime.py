"""A program that listens as a .NET runtime does, for what the real one cannot be made to do.

    fake_runtime.py MANNER NEWEST_COMMAND

It prints "ready", and then the number of each command that it is sent. Its sessions give three Fake/Tick events and
lose twelve. MANNER is "sound", "refusing", "garbled" or "rude".
"""

import os
import socket
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from nettrace_writer import NettraceWriter

STOP, UNKNOWN_COMMAND, FAILED = 1, 0x80131385, 0x80004005


@contextmanager
def fake_runtime(manner, newest=6, app=__file__):
    """Runs this program as `dotnet APP`, where `app` is this file or a copy of it."""
    env = {"PYTHONHOME": sys.base_prefix, "PYTHONPATH": str(Path(__file__).parent)}
    with tempfile.TemporaryDirectory(prefix="net-") as folder, subprocess.Popen(
            ["dotnet", app, manner, str(newest)], executable=sys.executable, env={**env, "TMPDIR": folder},
            stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def reply(connection, status, payload):
    connection.sendall(b"DOTNET_IPC_V1\0" + struct.pack("<HBBH", 20 + len(payload), 0xFF, status, 0) + payload)


def make_stream(path):
    with NettraceWriter(path, pid=os.getpid(), zero=time.monotonic_ns()) as trace:
        tick = trace.event_type("Fake", 1, "Tick")
        for lost in (5, 0, 7):
            tick.write(0)
            trace.lose(lost)
    return path.read_bytes()


def main(manner, newest):
    folder = Path(os.environ["TMPDIR"])
    key = Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19]
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(folder / f"dotnet-diagnostic-{os.getpid()}-{key}-socket"))
    listener.listen()
    print("ready", flush=True)
    sessions = {}
    while True:
        connection = listener.accept()[0]
        header = connection.recv(20, socket.MSG_WAITALL)
        if len(header) == 20:
            size, _, command, _ = struct.unpack("<HBBH", header[14:])
            payload = connection.recv(size - 20, socket.MSG_WAITALL)
            print(command, flush=True)
        if len(header) < 20 or manner == "rude":
            pass
        elif command == STOP:
            stream, ending = sessions.pop(payload)
            with stream:
                stream.sendall(ending)
            reply(connection, 0, payload)
        elif command > int(newest) or manner == "refusing":
            reply(connection, 0xFF, struct.pack("<I", FAILED if manner == "refusing" else UNKNOWN_COMMAND))
        else:
            session = struct.pack("<Q", connection.fileno() << 40)
            data = make_stream(folder / "stream") if manner == "sound" else b"not a trace" * 20
            reply(connection, 0, session)
            connection.sendall(data[:-1])
            sessions[session] = connection, data[-1:]
            continue
        connection.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
