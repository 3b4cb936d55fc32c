"""Stack views say which switch makes Node, Java and Python name their functions."""

import pytest

from perf_writer import PerfWriter

RUNTIME, JIT = 0x400010, 0x700010


@pytest.mark.parametrize("path, switch", [("/usr/bin/node", "--perf-basic-prof"),
                                          ("/jdk/libjvm.so", "Compiler.perfmap"),
                                          ("/usr/bin/python3.12", "-X perf")])
def test_the_switch_is_named_until_there_is_a_perf_map(cli, tmp_path, path, switch):
    with PerfWriter(tmp_path / "a.data") as perf:
        perf.mmap(None, 100, 0x400000, 0x1000, path)
        for at in range(30):
            perf.sample(at, 100, 100, [JIT, RUNTIME])
    hints = [line for line in cli.run("stacks", tmp_path / "a.data").stderr.splitlines() if "To name" in line]
    assert len(hints) == 1 and switch in hints[0]

    (tmp_path / "perf-100.map").write_text("700000 100 checkout\n")
    assert "To name" not in cli.run("stacks", tmp_path / "a.data", "--symbols", tmp_path).stderr
