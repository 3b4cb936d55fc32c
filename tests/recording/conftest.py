import os
from pathlib import Path

import pytest

from sessions import wait_for


@pytest.fixture
def cgroup():
    """A new cgroup under our own, with the child `below`."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    root = next(Path(mount[1]) for mount in mounts if mount[2] == "cgroup2")
    own = Path("/proc/self/cgroup").read_text().split("0::/")[1].strip()
    folder = root / own / f"tracelark-test-{os.getpid()}"
    (folder / "below").mkdir(parents=True)
    yield folder
    wait_for(lambda: "populated 0" in (folder / "cgroup.events").read_text())
    (folder / "below").rmdir()
    folder.rmdir()
