"""Opening a trace while the disk of the cache is full. Mounting a small one needs root."""

import random
import subprocess
import zipfile

import pytest

from nettrace_writer import NettraceWriter
from programs import CLI

EVENTS = 3000


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """A trace whose index takes 3 MB, and its zip."""
    folder, noise = tmp_path_factory.mktemp("noisy"), random.Random(1)
    with NettraceWriter(folder / "a.nettrace") as trace:
        kind = trace.event_type("App", 1, "Noise")
        for at in range(EVENTS):
            trace.event(at, kind, noise.randbytes(1000))
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        archive.write(folder / "a.nettrace", "a.nettrace")
    return folder


def count_with_small_disks(cli, trace, size, *folders):
    mounts = "".join(f"mount -t tmpfs -o size={size} none {folder} && " for folder in folders)
    return subprocess.run(["unshare", "-m", "sh", "-c", mounts + 'exec "$0" events "$1" --count', CLI, trace],
                          env=cli.env, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("name", ["a.nettrace", "a.zip"])
@pytest.mark.parametrize("size", ["4k", "2m"])
@pytest.mark.parametrize("full", [["$XDG_CACHE_HOME"], ["$XDG_CACHE_HOME", "$TMPDIR"]])
def test_a_trace_opens_all_the_same(cli, traces, name, size, full):
    done = count_with_small_disks(cli, traces / name, size, *full)
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{EVENTS}\n", "")


@pytest.mark.parametrize("name", ["a.nettrace", "a.zip"])
def test_with_no_room_anywhere_the_message_names_the_folder(cli, traces, name):
    done = count_with_small_disks(cli, traces / name, "2m", "$XDG_CACHE_HOME", "$TMPDIR", "/dev/shm")
    assert done.returncode == 1 and f"{cli.env['XDG_CACHE_HOME']}/tracelark" in done.stderr
