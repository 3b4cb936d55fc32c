"""A program written against a release keeps working: all that interface-*.ini list is still there, with its type.

Additions pass, but a new column must follow the released ones. Profile files are held to the same promise by
/collect/first-release-profile in tests/unit/test-collect.c.
"""

import csv
import json
import re
import shlex
from collections import defaultdict
from configparser import ConfigParser
from pathlib import Path

import pytest

from full_scene import write_full_traces
from programs import SOURCE
from sessions import status, wait_for

TYPES = {"text": {str}, "int": {int}, "real": {int, float}, "bool": {bool}, "list": {list}, "object": {dict},
         "null": set()}


def read_listing():
    """The lines of all releases by section. Those of one name are joined, the oldest first."""
    listing = defaultdict(dict)
    for path in sorted(Path(__file__).parent.glob("interface-*.ini")):
        release = ConfigParser(delimiters=["->"], interpolation=None)
        release.optionxform = str
        release.read(path)
        for section in release.sections():
            for name, words in release[section].items():
                listing[section][name] = f"{listing[section].get(name, '')} {words}"
    return listing


LISTING = read_listing()


def expand(text):
    lists = LISTING["lists"]
    return [each for word in shlex.split(text) for each in (lists[word].split() if word in lists else [word])]


def read_keys(text):
    return dict(word.split(":") for word in expand(text))


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """Between them, these give every key a value."""
    etl, nettrace, _ = write_full_traces(tmp_path_factory.mktemp("full"))
    return etl, nettrace, SOURCE / "data/sample/sample.tlark", SOURCE / "data/sample/leak.tlark"


def check_types(rows, keys):
    for key, kind in keys.items():
        outer, _, name = key.rpartition(".")
        holders = rows
        if outer:
            holders = [each for row in rows for each in (row[outer] if type(row[outer]) is list else [row[outer]])]
        assert holders and all(name in holder for holder in holders), f"{key} is gone"
        if kind == "any":
            continue
        found = {type(holder[name]) for holder in holders if holder[name] is not None}
        assert found <= TYPES[kind] and bool(found) == (kind != "null"), f"{key} was {kind}, and is {found or 'null'}"


def check_order(text, names):
    assert next(csv.reader(text.splitlines()))[:len(names)] == names


@pytest.mark.parametrize("verb", LISTING["verbs"])
def test_options(cli, verb):
    released = expand(LISTING["verbs"][verb])
    offered = re.findall(r"^  (?:(-.), )?(--[\w-]+=?)", cli.run(verb, "--help").stdout, re.MULTILINE)
    assert {option.removesuffix("...") for option in released} <= {word for pair in offered for word in pair}
    if "--type=..." in released:
        twice = [option.replace("...", "x") for option in released if option.endswith("...")] * 2
        assert "only once" not in cli.run(verb, *twice, status=2).stderr


@pytest.mark.parametrize("command", LISTING["rows"])
def test_rows(cli, tmp_path, traces, command):
    keys = read_keys(LISTING["rows"][command])
    chosen = traces[-1:] if command.startswith("heap") else traces
    check_types([row for trace in chosen for row in cli.rows(*command.split(), trace, cwd=tmp_path)], keys)
    headings = [key for key in keys if "." not in key] if command != "events" else expand(LISTING["columns"]["leading"])
    check_order(cli.run(*command.split(), chosen[0], "--format=csv", cwd=tmp_path).stdout, headings)


@pytest.mark.parametrize("verb", LISTING["rows without a trace"])
def test_rows_without_a_trace(cli, tmp_path, verb):
    cli.run("start", "s", "-o", tmp_path / "out.tlark", "--no-password", "--profile=events", "--", "true")
    wait_for(lambda: status(cli, "s")["state"] == "finished")
    keys = read_keys(LISTING["rows without a trace"][verb])
    check_types(cli.rows(verb), keys)
    check_order(cli.run(verb, "--format=csv").stdout, list(keys))


@pytest.mark.parametrize("table", LISTING["tables"])
def test_tables(cli, traces, table):
    keys, statement = read_keys(LISTING["tables"][table]), f"SELECT * FROM {table}"
    rows = [row for trace in traces for row in cli.rows("sql", trace, statement)]
    assert list(rows[0])[:len(keys)] == list(keys)
    for row in rows:
        for key, kind in keys.items():
            if kind in ("list", "object") and row[key] is not None:
                row[key] = json.loads(row[key])
    check_types(rows, {key: "int" if kind == "bool" else kind for key, kind in keys.items()})


@pytest.mark.parametrize("table", LISTING["declared columns"])
def test_declared_columns(cli, table):
    released = expand(LISTING["declared columns"][table])
    declared = [f"{row['column']}:{row['type']}" for row in cli.rows("tables") if row["table"] == table]
    assert declared[:len(released)] == released


def test_named_columns(cli, traces):
    names = ", ".join(f'"{name}"' for name in expand(LISTING["columns"]["named"]))
    assert cli.rows("events", traces[0], f"--columns={names}")
    assert cli.rows("sql", traces[0], f"SELECT {names} FROM events")


@pytest.mark.parametrize("command", LISTING["exit codes"])
def test_exit_codes(cli, tmp_path, traces, command):
    write_full_traces(tmp_path)
    (tmp_path / "cut.etl").write_bytes(traces[0].read_bytes()[:-4000])
    (tmp_path / "plain.txt").write_text("Dear reader")
    cli.run(*shlex.split(command), cwd=tmp_path, status=int(LISTING["exit codes"][command]))
