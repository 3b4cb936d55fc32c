"""Replays what fuzzing has found, and gives each target sound input too."""

import subprocess
import sys

import pytest

import etl_writer
import heap_scenes
import nettrace_writer
from programs import BUILD, SOURCE, private_environment

sys.path.insert(0, str(SOURCE / "tests/fuzz"))

import seeds  # noqa: E402

REGRESSIONS = SOURCE / "tests/fuzz/regressions"


def replay(folder, target, paths):
    done = subprocess.run([BUILD / "tests/fuzz/replay", target, *paths], env=private_environment(folder / "private"),
                          capture_output=True, text=True, errors="replace", timeout=300)
    assert done.returncode == 0, done.stdout[-300:] + done.stderr[-5000:]
    assert done.stdout.splitlines() == list(map(str, paths))


@pytest.mark.parametrize("target", sorted(path.name for path in REGRESSIONS.iterdir()))
def test_findings_stay_fixed(tmp_path, target):
    replay(tmp_path, target, sorted((REGRESSIONS / target).iterdir()))


def test_targets_take_their_seeds(tmp_path):
    etl_writer.write_shop_trace(tmp_path / "a.etl", orders=4, samples=True)
    nettrace_writer.write_shop_trace(tmp_path / "a.nettrace", orders=4)
    heap_scenes.write_gcdump(tmp_path / "a.gcdump", heap_scenes.shop_heap(4))
    inputs = {}
    for number, (target, data) in enumerate([*seeds.from_files(sorted(tmp_path.glob("a.*")), tmp_path),
                                             *seeds.from_text()]):
        (tmp_path / str(number)).write_bytes(data)
        inputs.setdefault(target, []).append(tmp_path / str(number))
    assert {"etl", "gcdump", "nettrace", "xpress", "archive", "payload", "query"} <= set(inputs)
    for target, paths in inputs.items():
        replay(tmp_path, target, paths)
