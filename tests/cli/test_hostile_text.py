"""Whatever text a trace or a command line holds, no verb drives the terminal with it or prints invalid JSON."""

import json
import os
import pty
import re
import subprocess
import tty
from xml.etree import ElementTree

import pytest

from full_scene import write_full_traces
from programs import CLI
from sessions import status, wait_for

SPOILED = "QzQzQzQz"
TEXT = f"\x1b[2J\x07\b\r\x7f\x9b1m{SPOILED}"
INVALID_UTF8 = b"\x9b\xc0\x9b\xed\xa0\x80\xff\xe2"  # a bare CSI, an overlong ESC, a surrogate, and a cut character
INVALID_UTF16 = "\udc00\ud800a\ud800\ud800b\uffff\ud800".encode("utf-16-le", "surrogatepass")
ARGUMENT = os.fsdecode(TEXT.encode().replace(SPOILED.encode(), INVALID_UTF8))
CONTROL = re.compile("[\0-\t\v-\x1f\x7f-\x9f]")
SPELLED = re.compile(r"(\\x1b|\\u001b)\[2J")

TABLES = [
    ["info"], ["types"], ["processes"], ["threads"], ["events"], ["events", "--columns=CallStack ThreadName message"],
    ["events", "--list-columns"], ["events", "--group-by=ProcessName,Provider"], ["stacks"], ["stacks", "--tree"],
    ["stacks", "--unresolved"], ["stacks", "--kind=events"], ["stacks", "--kind=thread-time"], ["requests"],
    ["requests", "--waterfall"], ["requests", "--calls"], ["requests", "--group-by=url"], ["gc"],
    ["gc", "--group-by=process"], ["sql", "--", "SELECT * FROM events"],
]


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """Their text is invalid UTF-8 or UTF-16, as the format has it, and so are their names."""
    paths = []
    for path in write_full_traces(tmp_path_factory.mktemp("hostile"), TEXT):
        paths.append(path.with_stem(ARGUMENT))
        data = path.read_bytes().replace(SPOILED.encode("utf-16-le"), INVALID_UTF16)
        paths[-1].write_bytes(data.replace(SPOILED.encode(), INVALID_UTF8))
    return paths


def show(cli, *words, status=0, **options):
    """All that reaches the terminal, which must be valid UTF-8 and hold no control character but line breaks."""
    master, slave = pty.openpty()
    tty.setraw(slave)
    with subprocess.Popen([CLI, *words], env={**cli.env, "TERM": "dumb"}, stdin=subprocess.DEVNULL, stdout=slave,
                          stderr=slave, **options) as child, open(master, "rb", buffering=0) as terminal:
        os.close(slave)
        seen = b""
        with pytest.raises(OSError):  # how a terminal ends
            while True:
                seen += terminal.read(65536)
    text = seen.decode()
    assert child.returncode == status, text
    assert not CONTROL.findall(text.replace("\r\n", "\n")), text
    return text


def load(text):
    """Python would accept NaN, and the escape of half a surrogate pair."""
    value = json.loads(text, parse_constant=pytest.fail)
    json.dumps(value, ensure_ascii=False).encode()
    return value


@pytest.mark.parametrize("command", TABLES, ids=" ".join)
def test_every_table(cli, traces, command):
    verb, *rest = command
    for form in "table", "csv", "jsonl":
        assert SPELLED.search(show(cli, verb, *traces, f"--format={form}", *rest))
    lines = cli.run(verb, *traces, "--format=jsonl", *rest).stdout.split("\n")[:-1]
    assert "\\x1b[2J\\x07" in repr([load(line) for line in lines])


def test_other_output(cli, traces):
    for words in ["events", "--dump"], *(["stacks", f"--format={form}"] for form in ("folded", "speedscope", "svg")):
        assert SPELLED.search(show(cli, *words, *traces))
    assert load(cli.run("stacks", *traces, "--format=speedscope").stdout)["profiles"]
    assert len(ElementTree.fromstring(cli.run("stacks", *traces, "--format=svg").stdout)) > 3
    assert any("\x1b" in name for row in cli.rows("events", *traces, "--histogram") for name in row["by_type"])
    assert SPELLED.search(show(cli, "events", *traces, "--histogram", "--format=csv"))


@pytest.mark.parametrize("verb", ["save", "report"])
def test_files_that_are_written(cli, traces, tmp_path, verb):
    words = verb, *traces, "-o", tmp_path / ARGUMENT
    for form in "table", "csv", "jsonl":
        show(cli, *words, "--overwrite", f"--format={form}")
    assert "\x1b[2J" in load(cli.run(*words, "--overwrite", "--format=jsonl").stdout)["file"]
    assert SPELLED.search(show(cli, *words, status=1))


def test_text_that_sql_cuts_or_makes(cli, traces):
    statement = "SELECT CAST(x'1b9bff' AS TEXT), char(55296), 1e999, substr(CAST(process AS BLOB), 9) FROM processes"
    assert load(cli.run("sql", traces[0], statement, "--format=jsonl").stdout.split("\n")[0])
    show(cli, "sql", traces[0], statement)


@pytest.mark.parametrize("words, code", [
    (["{}"], 2), (["info", "--{}"], 2), (["info", "{}"], 1), (["info", "TRACE", "--format={}"], 2),
    (["info", "TRACE", "--member={}"], 1), (["info", "TRACE", "--schemas={}"], 0),
    (["info", "TRACE", "--symbols={}"], 0), (["events", "TRACE", "--type=({}"], 2),
    (["events", "TRACE", "--where='{}' > 1"], 2), (["events", "TRACE", "--sort={}"], 2),
    (["events", "TRACE", "--start={}"], 2), (["events", "TRACE", "--view={}"], 2),
    (["stacks", "TRACE", "--callers={}"], 2), (["sql", "TRACE", 'SELECT "{}"'], 2), (["stop", "{}"], 2),
    (["collect", "-o", "out.tlark", "--profile={}", "--", "true"], 2),
    (["collect", "-o", "out.tlark", "--no-password", "--", "{}"], 1),
], ids=str)
def test_errors(cli, traces, tmp_path, words, code):
    for text in TEXT, ARGUMENT:
        show(cli, *(traces[0] if word == "TRACE" else word.format(text) for word in words), status=code, cwd=tmp_path)


def test_a_suggestion_quotes_the_trace(cli, tmp_path):
    trace = write_full_traces(tmp_path, "\x1b[2J")[0]
    assert SPELLED.search(show(cli, "events", trace, "--where=narrow_2J Exists", status=2).split("did you mean")[1])


def test_sessions(cli, tmp_path):
    options = "-o", tmp_path / ARGUMENT, "--overwrite", "--no-password", "--profile=events", "--", "true", ARGUMENT
    assert SPELLED.search(show(cli, "collect", *options))
    show(cli, "start", "s", *options)
    wait_for(lambda: status(cli, "s")["state"] == "finished")
    for words in ["query"], ["query", "s"], ["query", "--format=csv"], ["query", "--format=jsonl"], ["stop", "s"]:
        assert SPELLED.search(show(cli, *words))
