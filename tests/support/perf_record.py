"""Records a child of the test with the machine's perf, and asks `perf script` what the recording holds."""

import json
import os
import re
import subprocess
from collections import namedtuple
from pathlib import Path

from programs import BUILD

THREADS = BUILD / "tests/workloads/threads"
TRACEFS = Path("/sys/kernel/tracing")

Sample = namedtuple("Sample", "pid tid ns event rest")


def with_tracefs(command):
    """The command, in a mount namespace of its own if tracefs has to be mounted for it."""
    if (TRACEFS / "events").is_dir():
        return list(command)
    return ["unshare", "-m", "sh", "-c", f'mount -t tracefs nodev {TRACEFS} && exec "$@"', "sh", *command]


def _environment(path):
    return {"PATH": os.environ["PATH"], "HOME": str(path.parent), "LANG": "C.UTF-8"}


def record(path, *options, command=(THREADS,), pipe=False, status=0):
    """Returns the JSON lines that the command printed."""
    output = path.with_suffix(".out")
    line = ["perf", "record", "-q", "--no-buildid-cache", "--no-bpf-event", *options, "-o", "-" if pipe else path, "--",
            "sh", "-c", 'exec "$@" >"$0"', output, *command]
    if any(re.fullmatch(r"\w+:\w{3,}", option) for option in options):
        line = with_tracefs(line)
    done = subprocess.run(list(map(str, line)), env=_environment(path), capture_output=True, timeout=120)
    assert done.returncode == status, done.stderr.decode()
    if pipe:
        path.write_bytes(done.stdout)
    return [json.loads(text) for text in output.read_text().splitlines() if text.startswith("{")]


def perf(path, *arguments):
    """What a perf command prints about the recording."""
    with open(path, "rb") as recording:
        is_pipe = recording.read(16)[8] == 16
    done = subprocess.run(["perf", *arguments, "-i", "-" if is_pipe else str(path)], env=_environment(path),
                          input=path.read_bytes() if is_pipe else b"", capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode(errors="replace")


def script(path, fields="", *options):
    """The samples, and the records that `options` ask for. `rest` is the text of the further `fields`."""
    text = perf(path, "script", "--ns", "-G", "-F", ",".join(["pid,tid,time,event", *filter(None, [fields])]), *options)
    lines = re.finditer(r"^ *(-?\d+)/(-?\d+) +(\d+)\.(\d{9}): +(\S+?):?(?: +(.*))?$", text, re.MULTILINE)
    return [Sample(int(m[1]), int(m[2]), int(m[3] + m[4]), m[5], (m[6] or "").strip()) for m in lines]
