"""What real traces tell of CPU time."""

from collections import Counter

import pytest

from programs import SHARED

CORPUS = SHARED / "corpus"


@pytest.mark.parametrize("name, samples", [("etl/net.4.5.2.x64.etl.zip", "PerfInfo/Sample$"),
                                           ("perf/perf.data.hw_and_sw-3.4", "perf/cpu-clock")])
def test_each_sample_counts_one_interval(cli, name, samples):
    """Both sample once a ms. The perf recording samples cycles too, which must not count the same time again."""
    counts = Counter(event["pid"] for event in cli.rows("events", CORPUS / name, f"--type={samples}") if event["pid"])
    times = Counter()
    for row in cli.rows("processes", CORPUS / name):
        if row["cpu_ms"]:
            assert (row["cpu_basis"], row["ready_ms"], row["blocked_ms"]) == ("samples", None, None)
            times[row["pid"]] += row["cpu_ms"]
    assert times == counts and len(counts) > 5


def test_nettrace_samples_are_not_cpu_time(cli):
    n_sampled = 0
    for path in CORPUS.glob("nettrace/*.nettrace"):
        if any("SampleProfiler" in row["name"] for row in cli.rows("types", path)):
            n_sampled += 1
            assert {row["cpu_ms"] for row in cli.rows("threads", path)} == {None}
    assert n_sampled > 0
