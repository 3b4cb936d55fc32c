"""What `findings` says of public traces."""

import shlex

import pytest

from programs import SHARED


@pytest.mark.parametrize("name, problems", [
    ("corpus/etl/diaghub-user.etl.zip", ["jit"]),
    ("corpus/etl/iis-freb.etl", []),
    ("corpus/nettrace/flood-dropped.nettrace", ["health"]),
    ("corpus/perf/perf.data.callgraph-3.8", []),
    ("cases/public/threadpool.nettrace", ["thread_pool"]),
])
def test_the_problems_and_their_evidence(cli, name, problems):
    rows = cli.rows("findings", SHARED / name)
    assert [row["kind"] for row in rows if row["severity"] == "problem"] == problems
    assert all(cli.rows(*shlex.split(row["command"])[1:]) for row in rows)
