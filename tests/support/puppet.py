"""A Python process that does what a test tells it, and is otherwise asleep in read()."""

import ast
import contextlib
import os
import select
import signal
import subprocess
from pathlib import Path

PYTHON = "/usr/bin/python3"
PROGRAM = """
import ctypes, os, sys, threading, time
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))
def rename(name):
    ctypes.CDLL(None).prctl(15, name.encode())
for line in sys.stdin:
    print(repr(eval(line)), flush=True)
"""


def as_user(uid):
    """What goes before a command to run it as a uid that needs no account."""
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


class Puppet:
    def __init__(self, env=None, prefix=(), user=None, **options):
        line = [*prefix, *(as_user(user) if user is not None else []), PYTHON, "-S", "-c", PROGRAM]
        self.process = subprocess.Popen(list(map(str, line)), env={"PATH": os.environ["PATH"], **(env or {})}, cwd="/",
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                                        start_new_session=True, **options)
        self.pid = self.process.pid
        self.get("1")

    def send(self, expression):
        self.process.stdin.write(expression.encode() + b"\n")

    def receive(self):
        assert select.select([self.process.stdout], [], [], 120)[0], "the puppet does not answer"
        return ast.literal_eval(self.process.stdout.readline().decode())

    def get(self, expression):
        self.send(expression)
        return self.receive()

    def run(self, statements):
        self.get(f"exec({statements!r}, globals())")

    def find_child(self):
        """The pid of the interpreter, where the prefix has forked."""
        for path in Path("/proc").glob("[0-9]*/status"):
            with contextlib.suppress(OSError):
                if f"\nPPid:\t{self.pid}\n".encode() in path.read_bytes():
                    return int(path.parent.name)
        raise AssertionError("the puppet has no child")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        os.killpg(self.pid, signal.SIGKILL)
        self.process.wait()
        self.process.stdin.close()
        self.process.stdout.close()
