"""Runs collections for a test, and leaves none behind."""

import contextlib
import os
import signal
import subprocess
import time

from programs import CLI

PATIENCE = 120


def wait_for(condition, what="a condition"):
    """The first true value of `condition`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.03)
    return value


@contextlib.contextmanager
def collecting(cli, *options, prefix=()):
    """`collect` in the foreground, once it is recording. Its `name` is its session's."""
    with subprocess.Popen([*prefix, CLI, "collect", *map(str, options)], env=cli.env, stderr=subprocess.PIPE,
                          stdin=subprocess.DEVNULL, text=True) as collector:
        try:
            said = []
            while not said or "Recording" not in said[-1]:
                said.append(collector.stderr.readline())
                assert said[-1], said
            collector.name = f"collect-{collector.pid}"
            yield collector
        finally:
            collector.kill()


def finish(collector):
    """Waits for it to end well, and returns the rest of what it said."""
    said = collector.communicate(timeout=PATIENCE)[1]
    assert collector.returncode == 0, said
    return said


def status(cli, name):
    return cli.rows("query", name)[0]


@contextlib.contextmanager
def session(cli, name, *options):
    """`start`, which yields the collector's pid."""
    cli.run("start", name, *options)
    pid = status(cli, name)["pid"]
    handle = os.pidfd_open(pid)
    try:
        yield pid
    finally:
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        os.close(handle)


def fields(cli, path, name):
    """The fields of each event of exactly this name."""
    return [event["fields"] for event in cli.rows("events", path, f"--type=^{name}$")]


def stop_event(cli, path):
    (event,) = cli.rows("events", path, "--type=^Tracelark/Stop$")
    return event
