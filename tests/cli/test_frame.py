"""What every verb shares: usage, exit codes, output formats, pipes and signals."""

import csv
import io
import os
import signal
import subprocess

import pytest

from etl_writer import EtlWriter, write_shop_trace
from programs import CLI, SOURCE

SAMPLE = SOURCE / "data/sample/sample.tlark"
HOSTILE = ["=1+1", "@SUM(A1)", " +cmd", "-2+3", "a\r\nb", 'say "hi", 🦜', "\x1b]0;title\x07", "\x9b31m"]


@pytest.fixture
def shop(tmp_path):
    write_shop_trace(tmp_path / "shop.etl")
    return tmp_path / "shop.etl"


@pytest.fixture
def hostile(tmp_path):
    with EtlWriter(tmp_path / "hostile.etl") as etl:
        for index, text in enumerate(HOSTILE):
            etl.process(1, 100 + index, "p.exe", text, opcode=1)
            etl.process(2, 100 + index, "p.exe", text, opcode=2, exit_code=-5)
    return tmp_path / "hostile.etl"


def test_help_and_version(cli):
    assert cli.run("--version").stdout.startswith("tracelark-cli 0.")
    assert {"info", "types", "events", "processes", "save"} <= set(cli.run("--help").stdout.split())
    own = cli.run("save", "--help").stdout
    assert "--overwrite" in own and "--schemas" in own and "--where" in own
    assert cli.run("help", "save").stdout == own


@pytest.mark.parametrize("words, named", [
    ([], "verb"),
    (["frobnicate"], "frobnicate"),
    (["info"], "FILE"),
    (["info", "absent.etl", "--nonsense"], "--nonsense"),
    (["info", "absent.etl", "--format=xml"], "xml"),
    (["types", "absent.etl", "--format"], "--format"),
    (["types", "absent.etl", "--type", "(Order"], "(Order"),
    (["info", "-", "-"], "once"),
    (["save", "absent.etl"], "-o"),
    (["events", "absent.etl", "-o", "-"], "standard output"),
    (["types", "absent.etl", "--process=a", "--process=b"], "--process can be given only once"),
    (["events", "absent.etl", "--sort=a", "--sort", "b"], "--sort can be given only once"),
    (["types", "absent.etl", "--download-timeout=5"], "needs --download-symbols"),
    (["types", "absent.etl", "--thread=main"], "--thread takes a whole number"),
    (["events", "absent.etl", "--histogram", "--buckets=1e9"], "at most"),
    *(([verb, "absent.etl", "--limit=-1"], "a whole number") for verb in ("events", "stacks", "requests")),
    (["events", "absent.etl", "--stats", "--sort=sum"], "--sort has no effect with --stats"),
    (["events", "absent.etl", "--histogram", "--columns=b"], "--columns has no effect with --histogram"),
    (["events", "absent.etl", "--histogram", "--zero=5"], "--zero has no effect with --histogram"),
    (["events", "absent.etl", "--zero=5", "-o", "out.jsonl"], "--zero has no effect on JSON"),
    (["stacks", "absent.etl", "--baseline=1..5", "--baseline-start=2"], "once"),
])
def test_wrong_usage_is_found_before_any_file_is_opened(cli, words, named):
    done = cli.run(*words, status=2)
    assert named in done.stderr and done.stdout == ""


def test_options_stand_anywhere_until_two_dashes(cli, shop):
    expected = cli.run("types", shop, "--format=csv").stdout
    shop.rename(shop.with_name("--shop"))
    assert cli.run("types", "--format", "csv", "--", "--shop", cwd=shop.parent).stdout == expected


@pytest.mark.parametrize("verb", ["events", "stacks", "requests"])
def test_a_limit_is_decimal(cli, verb):
    assert len(cli.rows(verb, SAMPLE, "--limit=010")) == 10


def test_a_format_that_is_asked_for_beats_the_name_of_the_file(cli, shop, tmp_path):
    cli.run("events", shop, "--format=table", "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == cli.run("events", shop).stdout


def test_output_ignores_the_locale(cli, shop):
    words = ("types", shop, "--text=Zoë")
    expected = cli.run(*words).stdout
    assert "Order/Start" in expected
    cli.env["LC_ALL"] = "C"
    assert cli.run(*words).stdout == expected


def test_csv_keeps_text_and_disarms_formulas(cli, hostile):
    text = cli.run("processes", hostile, "--format=csv").stdout
    rows = {int(row["pid"]): row for row in csv.DictReader(io.StringIO(text, newline=""))}
    assert [rows[100 + i]["command_line"] for i in range(len(HOSTILE))] == ["'" + x for x in HOSTILE[:4]] + HOSTILE[4:]
    assert rows[100]["start_ms"] == "1" and rows[100]["cpu_ms"] == ""


def write_to(cli, output, verb, *rest):
    done = subprocess.run([CLI, verb, SAMPLE, *rest], env=cli.env, stdout=output, stderr=subprocess.PIPE, timeout=120)
    return done.returncode, done.stderr.decode()


@pytest.mark.parametrize("words", [
    ["info"], ["types"], ["events"], ["events", "--sort=-pid"], ["events", "--dump"], ["events", "--count"],
    ["events", "--group-by=pid"], ["processes"], ["threads"], ["stacks"], ["stacks", "--format=folded"], ["requests"],
    ["requests", "--waterfall"], ["gc"], ["sql", "SELECT * FROM events"],
], ids=" ".join)
def test_a_closed_pipe_ends_quietly_and_a_full_disk_does_not(cli, words):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
        assert write_to(cli, closed, *words) == (0, write_to(cli, subprocess.DEVNULL, *words)[1])
        code, errors = write_to(cli, full, *words)
    assert code == 1 and "No space left" in errors


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_and_leaves_nothing(cli, shop, tmp_path, number):
    os.mkfifo(tmp_path / "fifo")
    with subprocess.Popen([CLI, "save", tmp_path / "fifo", "-o", tmp_path / "out.tlark"], env=cli.env,
                          stderr=subprocess.PIPE) as child, open(tmp_path / "fifo", "wb", buffering=0) as fifo:
        fifo.write(shop.read_bytes()[:100])
        child.send_signal(number)
        assert child.wait(60) == 1
        assert b"Cancelled" in child.stderr.read()
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} == {"shop.etl"}
