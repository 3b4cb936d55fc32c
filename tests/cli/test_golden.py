"""Every archive that a release wrote opens whole. tests/golden/record.py tells how these were made."""

import json
import shlex
import shutil
import sqlite3
from contextlib import closing

import pytest

from programs import SOURCE

RELEASED = [1, 2]  # A release that writes a new version adds it here.
GOLDEN = SOURCE / "tests/golden"
ARCHIVES = sorted(GOLDEN.glob("format-*/*.tlark"))
each_archive = pytest.mark.parametrize("golden", ARCHIVES, ids=lambda path: f"{path.parent.name}/{path.stem}")


def read_answers(golden):
    """(verb, options, rows) for each command."""
    answers = []
    for line in golden.with_suffix(".answers").read_text(encoding="utf-8").split("\n")[:-1]:
        if line.startswith("$"):
            verb, *options = shlex.split(line)[1:]
            answers.append((verb, options, []))
        else:
            answers[-1][2].append(json.loads(line))
    return answers


def narrow(value, expected):
    """`value` without the keys that later releases have added."""
    if isinstance(value, dict) and isinstance(expected, dict):
        return {key: narrow(value[key], expected[key]) for key in value if key in expected}
    if isinstance(value, list) and isinstance(expected, list) and len(value) == len(expected):
        return list(map(narrow, value, expected))
    return value


def read_version(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


@each_archive
def test_it_gives_the_same_answers_and_is_left_as_it_was(cli, tmp_path, golden):
    shutil.copy(golden, tmp_path)
    answers = read_answers(golden)
    assert answers
    for verb, options, expected in answers:
        assert narrow(cli.rows(verb, golden.name, *options, cwd=tmp_path), expected) == expected, (verb, options)
    assert (tmp_path / golden.name).read_bytes() == golden.read_bytes()


@each_archive
def test_it_can_be_saved_in_todays_format(cli, tmp_path, golden):
    cli.run("save", golden, "-o", tmp_path / "saved.tlark")
    for question in ["events", "--format=csv"], ["stacks", "--kind=events", "--format=csv"]:
        assert cli.run(*question, tmp_path / "saved.tlark").stdout == cli.run(*question, golden).stdout


@pytest.mark.parametrize("version", RELEASED[1:])
def test_its_notes_are_read(cli, tmp_path, version):
    cli.run("report", GOLDEN / f"format-{version}/server.tlark", "-o", tmp_path / "report.html")
    assert "Ask about the queue" in (tmp_path / "report.html").read_text()


def test_every_released_version_has_golden_archives():
    assert {(path.parent.name, read_version(path)) for path in ARCHIVES} == {(f"format-{n}", n) for n in RELEASED}
