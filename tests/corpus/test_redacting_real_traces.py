"""Redacting a real trace removes its people and machines, and changes no answer."""

import pytest

from programs import SHARED
from stored_bytes import find_stored

ANSWERS = {"requests": ["start_ms", "duration_ms", "method", "status", "cause", "split_ms", "process"],
           "gc": ["process", "start_ms", "generation", "reason", "pause_ms", "after_bytes"],
           "threads": ["process", "tid", "cpu_ms", "blocked_ms"]}


@pytest.mark.parametrize("name, private", [
    ("corpus/etl/HTTP_Server.etl", ["georgis2", "GEORGIS2"]), ("corpus/etl/iis-freb2.etl", ["EHMBELBBBONIDOIJ"]),
    ("cases/public/etw.etl", ["JEREMY-TOWER"]), ("cases/public/GCAnalysisExamples.etl.zip", ["musharm", "MUSHARM"]),
    ("cases/made/npgsql-and-http.tlark", ["pg_sleep(0.3)"])])
def test_names_go_and_answers_stay(cli, tmp_path, name, private):
    kept, redacted = tmp_path / "kept.tlark", tmp_path / "redacted.tlark"
    cli.run("save", SHARED / name, "-o", kept, "--keep-secrets")
    cli.run("save", kept, "-o", redacted, "--redact")
    assert (find_stored(kept, private), find_stored(redacted, private)) == (private, [])
    for verb, keys in ANSWERS.items():
        before, after = ([[row[key] for key in keys] for row in cli.rows(verb, path)] for path in (kept, redacted))
        assert after == before, verb
