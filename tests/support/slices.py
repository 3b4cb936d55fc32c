"""Checks that a saved slice answers as the same range of its trace does, for requests and garbage collections."""

import pytest
from rows import pick

REQUEST_KEYS = "url", "method", "status", "start_ms", "duration_ms"
INNER_KEYS = "missing", "outcome", "cause", "culprit", "split_ms"
GROUP_KEYS = "url", "count", "per_second", "failed", "incomplete", "p50_ms", "p99_ms"


def check_slice(cli, trace, start, end, saved):
    """Returns the slice's requests and collections."""
    times = f"--start={start}", f"--end={end}"
    cli.run("save", trace, *times, "-o", saved, "--overwrite")

    whole, part = cli.rows("requests", trace, *times), cli.rows("requests", saved)
    assert pick(part, *REQUEST_KEYS) == pick(whole, *REQUEST_KEYS), times
    for before, after in zip(whole, part):
        first, last = before["start_ms"], before["start_ms"] + before["seen_ms"]
        if start <= first and last <= end:
            assert pick([after], *INNER_KEYS) == pick([before], *INNER_KEYS), times
        else:
            assert after["missing"] is not None, times
            assert after["seen_ms"] == pytest.approx(min(last, end) - max(first, start), abs=1e-3), times
        assert sum(filter(None, after["split_ms"].values())) == pytest.approx(after["seen_ms"], abs=1e-6)
    groups = [sorted(pick(cli.rows("requests", *args, "--group-by=url"), *GROUP_KEYS), key=str)
              for args in ([saved], [trace, *times])]
    assert groups[0] == groups[1], times

    collections = cli.rows("gc", saved)
    assert collections == cli.rows("gc", trace, *times), times
    assert cli.rows("gc", saved, "--group-by=process") == cli.rows("gc", trace, *times, "--group-by=process"), times
    return part, collections
