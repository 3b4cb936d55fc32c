"""What the privileged helper hands out, and what it refuses. Every process and socket here is the test's own."""

import errno
import os
import signal
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from helper import (CPU, DIAGNOSTICS, FORMAT, HELLO, HELPER, KALLSYMS, MAPS, PERF_EVENT, QUIET, TRACEPOINT,
                    TRACEPOINT_LIST, Helper, request)
from puppet import Puppet

LISTEN = """
import socket
key = open("/proc/self/stat").read().rsplit(")")[-1].split()[19]
name = f"dotnet-diagnostic-{os.getpid()}-{key}-socket"
def listen(folder):
    global server
    os.chdir(folder)
    server = socket.socket(socket.AF_UNIX)
    server.bind(name)
    server.listen(0)
"""


@pytest.fixture
def helper():
    with Helper() as running:
        yield running


@pytest.fixture
def folder():
    with tempfile.TemporaryDirectory() as path:
        os.chmod(path, 0o777)
        yield Path(path)


def test_hands_out_each_thing_on_its_list(helper):
    mounts = Path("/proc/self/mounts").read_text()
    with Puppet() as target:
        for message, expected in [(request(MAPS, pid=target.pid), b"python"),
                                  (request(FORMAT, system=b"sched", name=b"sched_switch"), b"prev_state"),
                                  (request(TRACEPOINT_LIST), b"sched:sched_switch\n"),
                                  (request(KALLSYMS), b" schedule\n")]:
            status, file = helper.ask(message)
            with file:
                assert status == 0 and expected in file.readall()
                assert not Path(f"/proc/self/fdinfo/{file.fileno()}").read_text().split()[3].endswith(("1", "2"))
        status, file = helper.ask(request(PERF_EVENT, CPU, config=1_000_000, tid=target.pid))
        with file:
            assert os.readlink(f"/proc/self/fd/{file.fileno()}") == "anon_inode:[perf_event]"
    assert Path("/proc/self/mounts").read_text() == mounts
    assert Path(f"/proc/{helper.process.pid}/mounts").read_text() == mounts


def test_refuses_all_else_and_goes_on(helper, tmp_path):
    me = os.getpid()
    refused = [
        request(7), request(2**32 - 1), request(MAPS), request(MAPS, pid=-1), request(DIAGNOSTICS),
        request(MAPS, pid=me, name=b"environ"), request(KALLSYMS, pid=me),
        request(FORMAT, system=b"..", name=b"sched"), request(FORMAT, system=b"sched", name=b"a/b"),
        request(FORMAT, system=b"sched"), request(FORMAT, system=b"sched", name=b"x" * 128),
        request(FORMAT, system=b"sched", name=b"sched_switch\0more"),
        request(PERF_EVENT, 6, tid=me), request(PERF_EVENT, QUIET, flags=32, tid=me), request(PERF_EVENT, QUIET),
        request(PERF_EVENT, QUIET, config=1, tid=me), request(PERF_EVENT, QUIET, tid=me, cpu=-1),
        request(PERF_EVENT, CPU, config=1000, tid=me), request(PERF_EVENT, TRACEPOINT, config=2**32, tid=me),
    ]
    assert [helper.ask(message) for message in refused] == [(errno.EINVAL, None)] * len(refused)
    foreign = [b"x", request(HELLO)[:-1], request(HELLO) + b"\0", request(HELLO, magic=1), bytes(60_000)]
    assert [helper.ask(message) for message in foreign] == [(errno.EPROTO, None)] * len(foreign)

    with open(tmp_path / "plain", "w") as plain:
        for message, count in [(request(KALLSYMS), 1), (request(PERF_EVENT, QUIET, tid=me), 1),
                               (request(PERF_EVENT, QUIET, tid=-1), 2), (request(PERF_EVENT, QUIET, tid=-1), 20)]:
            assert helper.ask(message, [plain.fileno()] * count) == (errno.EINVAL, None)
        assert helper.ask(request(PERF_EVENT, QUIET, tid=-1), [plain.fileno()]) == (errno.EBADF, None)
    assert helper.ask(request(FORMAT, system=b"sched", name=b"no_such")) == (errno.ENOENT, None)
    assert helper.ask(request(HELLO)) == (0, None)
    assert sorted(os.listdir(f"/proc/{helper.process.pid}/fd")) == ["0", "1", "2"]


def test_outlives_ctrl_c_but_not_its_peer():
    with Helper() as helper:
        assert helper.ask(request(HELLO)) == (0, None)
        helper.process.send_signal(signal.SIGINT)
        assert helper.ask(request(HELLO)) == (0, None)
    assert helper.process.returncode == 0


def test_takes_no_arguments_and_no_other_input():
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with ours, theirs:
        for line, stdin in [([HELPER, "file"], theirs), ([HELPER], subprocess.DEVNULL)]:
            done = subprocess.run(line, stdin=stdin, capture_output=True, text=True, timeout=60)
            assert done.returncode == 2 and "started by Tracelark" in done.stderr


def peer_of(connection):
    with connection, socket.socket(fileno=os.dup(connection.fileno())) as same:
        return struct.unpack("3i", same.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]


def test_finds_a_socket_in_the_targets_own_folder(helper, folder):
    deep = folder / ("long" * 40)
    deep.mkdir()
    deep.chmod(0o777)
    with Puppet(env={"TMPDIR": str(deep)}, user=61001) as target:
        ask = request(DIAGNOSTICS, pid=target.pid)
        assert helper.ask(ask) == (errno.ENOENT, None)
        target.run(LISTEN + f"listen({str(deep)!r})")
        assert peer_of(helper.ask(ask)[1]) == target.pid
        assert helper.ask(ask) == (errno.EAGAIN, None), "a target that accepts nothing must not stall the helper"
        target.run("server.close()")
        assert helper.ask(ask) == (errno.ENOENT, None)


def test_finds_a_socket_whose_name_the_runtime_had_to_cut(helper, folder):
    deep = folder / ("x" * (85 - len(str(folder))))
    deep.mkdir()
    with Puppet(env={"TMPDIR": str(deep)}) as target:
        target.run(LISTEN + f"name = name[:20]; listen('{deep}')")
        status, connection = helper.ask(request(DIAGNOSTICS, pid=target.pid))
        with connection:
            assert status == 0 and peer_of(connection) == target.pid


def test_finds_a_socket_in_a_container(helper, folder):
    """The folder is a link to a path that only the container has, where the target knows itself as pid 1."""
    (folder / "inner").mkdir()
    (folder / "link").symlink_to(folder / "inner")
    prefix = ["unshare", "--mount-proc", "--pid", "--fork", "--kill-child", "sh", "-c",
              'mount -t tmpfs none "$0" && exec "$@"', folder / "inner"]
    with Puppet(env={"TMPDIR": str(folder / "link")}, prefix=prefix) as target:
        target.run(LISTEN + "listen(os.environ['TMPDIR'])")
        assert target.get("name").startswith("dotnet-diagnostic-1-") and not list((folder / "inner").iterdir())
        pid = target.find_child()
        assert peer_of(helper.ask(request(DIAGNOSTICS, pid=pid))[1]) == pid


@pytest.mark.parametrize("how", ["symbolic link", "other owner", "other listener"])
def test_hands_out_no_socket_but_the_targets(helper, folder, how):
    with Puppet(env={"TMPDIR": str(folder)}, user=61001) as target, socket.socket(socket.AF_UNIX) as other:
        target.run(LISTEN)
        path = folder / target.get("name")
        other.bind(str(folder / "other" if how == "symbolic link" else path))
        other.listen()
        other.setblocking(False)
        if how == "symbolic link":
            path.symlink_to(folder / "other")
        if how != "other owner":
            os.chown(path, 61001, 61001)
        assert helper.ask(request(DIAGNOSTICS, pid=target.pid)) == (errno.ENOENT, None)
        if how != "other listener":
            with pytest.raises(BlockingIOError):
                other.accept()
