"""What every verb shares: usage, exit codes, output formats, pipes, terminals and signals."""

import csv
import io
import os
import pty
import select
import signal
import subprocess

import pytest

from etl_writer import EtlWriter, write_shop_trace
from programs import CLI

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


def read_until(fd, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([fd], [], [], 60)[0], seen
        seen += os.read(fd, 65536)
    return seen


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
])
def test_wrong_usage_is_found_before_any_file_is_opened(cli, words, named):
    done = cli.run(*words, status=2)
    assert named in done.stderr and done.stdout == ""


def test_options_stand_anywhere_until_two_dashes(cli, shop):
    expected = cli.run("types", shop, "--format=csv").stdout
    shop.rename(shop.with_name("--shop"))
    assert cli.run("types", "--format", "csv", "--", "--shop", cwd=shop.parent).stdout == expected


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


@pytest.mark.parametrize("format", ["table", "csv", "jsonl"])
def test_no_control_character_reaches_a_terminal(cli, hostile, format):
    master, slave = pty.openpty()
    subprocess.run([CLI, "processes", hostile, "--format", format], env=cli.env, stdout=slave, check=True, timeout=120)
    os.write(slave, b"THE END")
    text = read_until(master, b"THE END").decode()
    os.close(master)
    os.close(slave)
    assert "title" in text and not set(text) & set("\x1b\x07\x9b")


def test_a_file_name_cannot_drive_the_terminal(cli, tmp_path):
    assert "\\x1b[2J" in cli.run("info", tmp_path / "\x1b[2J", status=1).stderr


def test_closed_pipe_ends_quietly(cli, shop):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([CLI, "types", shop], env=cli.env, stdout=writer, stderr=subprocess.PIPE, timeout=120)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("verb", ["info", "types", "events"])
def test_full_disk_is_a_failure(cli, shop, verb):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([CLI, verb, shop], env=cli.env, stdout=full, stderr=subprocess.PIPE, timeout=120)
    assert done.returncode == 1 and b"No space left" in done.stderr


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
