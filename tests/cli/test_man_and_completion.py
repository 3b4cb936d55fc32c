"""The manual pages and bash's completion, which follow the program's own help."""

import os
import re
import shlex
import subprocess

import pytest

from programs import BUILD, CLI, SOURCE
from sessions import session

COMPLETE = """. /usr/share/bash-completion/bash_completion; . "$1"; COMP_LINE=$2; COMP_POINT=${#2}; shift 2
COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); compopt() { :; }
_tracelark_cli "$1"; printf '%s\\n' "${COMPREPLY[@]}"
"""


def list_verbs(cli):
    return re.findall(r"^  (\w+)  ", cli.run("--help").stdout, re.MULTILINE)


def list_options(cli, verb):
    return set(re.findall(r"^  (?:-., )?(--[\w-]+=?)", cli.run(verb, "--help").stdout, re.MULTILINE))


def render(page):
    done = subprocess.run(["man", "--warnings", "--local-file", page], capture_output=True, text=True,
                          env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "MANWIDTH": "100"})
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture
def complete(cli, tmp_path):
    def offered(typed):
        line = f"{CLI} {typed}"
        words = [part for word in shlex.split(line) for part in re.split("(=)", word) if part]
        words += [""] if line.endswith(" ") else []
        done = subprocess.run(["bash", "-c", COMPLETE, "bash", SOURCE / "data/tracelark-cli.bash", line, *words],
                              env=cli.env, cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return set(done.stdout.splitlines()) - {""}
    return offered


def test_the_pages_render_and_have_every_verb_and_option(cli):
    assert "tracelark [FILE...]" in render(SOURCE / "data/man/tracelark.1")
    page = render(BUILD / "data/man/tracelark-cli.1")
    _, *parts = re.split(r"^(?:   )?(\S.*)\n", page, flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2]))
    assert "--where=QUERY" in sections["OPTIONS FOR READING"] and "--where" not in sections["info"]
    assert re.findall(r"^ +(\d) ", sections["EXIT STATUS"], re.MULTILINE) == ["0", "1", "2"]
    for verb in list_verbs(cli):
        groups = re.findall(r"OPTIONS FOR [A-Z]+", " ".join(sections[verb].split()))
        text = sections[verb] + "".join(sections[group] for group in groups)
        assert {option for option in list_options(cli, verb) if option not in text} == {"--help"}, verb


def test_verbs_and_their_options_are_completed(cli, complete):
    assert complete("") == set(list_verbs(cli)) > {"info", "collect"}
    assert complete("--v") == {"--version"}
    for verb in ("stacks", "start"):
        assert complete(f"{verb} --") == list_options(cli, verb)
    assert complete("nonsense --") == set()


def test_values_are_completed_by_their_kind(complete, tmp_path):
    for name in ("a.etl", "mine.tlprofile"):
        (tmp_path / name).touch()
    assert complete("events a.etl --format=j") == complete("events --format j") == {"jsonl"}
    assert complete("stacks --kind=") >= {"samples", "thread-time"}
    built_in = {path.stem for path in (SOURCE / "data/profiles").glob("*.tlprofile")}
    assert complete("collect --profile ") >= built_in | {"mine.tlprofile"}
    assert str(os.getpid()) in complete("collect --pid ")
    for typed in ("info a", "collect -o a", "info --schemas=a", "info -- a"):
        assert complete(typed) == {"a.etl"}, typed
    assert complete("events --text a") == set()
    assert "sleep" in complete("collect -o x.tlark -- slee")


def test_sessions_are_completed_and_quoted(cli, complete, tmp_path):
    with session(cli, "night $(shift)", "-o", tmp_path / "x.tlark", "--no-password", "--profile=events", "--pid",
                 os.getpid()):
        assert complete("stop n") == complete("query ") == {r"night\ \$\(shift\)"}
        assert complete("start n") == set()
        cli.run("stop", "night $(shift)")
