"""What the Events view works out for Windows kernel events, and what it says when a filter misses."""

import struct

import pytest

from etl_writer import EtlWriter, wstr

DISK, MEMORY, FILE_IO = 1, 2, 4
CREATE, DELETE, RUNDOWN = 32, 35, 36


@pytest.fixture
def trace(tmp_path):
    with EtlWriter(tmp_path / "io.etl") as etl:
        def name(at, opcode, key, path):
            etl.kernel(at, FILE_IO, opcode, etl.pointers(key) + wstr(path))

        def read(at, key, ms):
            etl.kernel(at, DISK, 10, struct.pack("<4I4QI", 0, 0, 4096, 0, 0, key, 1, ms * 10_000, 11), version=3)

        for pid, image in (10, "db.exe"), (20, "web.exe"):
            etl.process(1, pid, image)
            etl.thread(1, pid, pid + 1)
        read(10, 0xA0, 1)
        name(11, DELETE, 0xA0, r"C:\Users\first.txt")
        read(12, 0xA0, 2)
        name(13, CREATE, 0xA0, r"C:\Windows\System32\second.dll")
        read(14, 0xA0, 3)
        read(15, 0xB0, 4)
        etl.kernel(16, MEMORY, 32, struct.pack("<4QII", etl.ticks(11), 0, 0, 0xB0, 11, 512))
        etl.switch(17, 11, 21)
        etl.ready(18, 11, pid=20, tid=21)
        name(20, RUNDOWN, 0xB0, r"\Device\HarddiskVolume2\$Mft")
    return tmp_path / "io.etl"


def values(cli, trace, types, columns, *words):
    return [tuple(row["fields"].values())
            for row in cli.rows("events", trace, "--type", types, "--columns", columns, *words)]


def test_a_key_means_the_file_of_its_time(cli, trace):
    mft = r"\Device\HarddiskVolume2\$Mft"
    assert values(cli, trace, "DiskIO|HardFault", "FileName ElapsedTimeMSec") == [
        (r"C:\Users\first.txt", 1), (None, 2), (r"C:\Windows\System32\second.dll", 3), (mft, 4), (mft, 5)]


def test_they_pass_for_fields(cli, trace):
    titles = cli.run("events", trace, "--type=DiskIO|FileCreate", "--format=csv").stdout.split("\r\n")[0].split(",")
    assert (titles.count("FileName"), titles.count("ElapsedTimeMSec")) == (1, 1)
    assert [row["time_ms"] for row in cli.rows("events", trace, "--where=filename Contains second")] == [13, 14]
    assert cli.rows("sql", trace, "SELECT sum(ElapsedTimeMSec) AS ms FROM events WHERE FileName LIKE '%Mft'") == [
        {"ms": 9}]
    assert "first.txt" in cli.run("events", trace, "--type=DiskIO", "--limit=1", "--dump").stdout


@pytest.mark.parametrize("text, times", [
    ("second", [13, 14]), ('FileName=".*first', [10, 11]), (r"C:\Windows\System32", [13, 14]),
    (r"c:\users\first.txt", [10, 11]), (r"\Device\HarddiskVolume2\$Mft", [15, 16, 20]), (r"C:\\Users", [10, 11]),
    (r"C:\W\w+.first", [10, 11])])
def test_the_text_filter_sees_file_names_and_takes_paths(cli, trace, text, times):
    assert [row["time_ms"] for row in cli.rows("events", trace, "--text", text)] == times


def test_switches_name_their_processes(cli, trace):
    columns = "OldProcessName OldProcessID NewProcessName NewProcessID AwakenedProcessName AwakenedProcessID"
    assert values(cli, trace, "CSwitch|ReadyThread", columns) == [("db", 10, "web", 20, None, None),
                                                                  (None, None, None, None, "db", 10)]


@pytest.mark.parametrize("word, told", [("--type=DiscIO", "No event type matches “DiscIO”"),
                                        ("--process=dbx", "No process matches “dbx”"),
                                        ("--start=9000", "outside the trace"), ("--process=db", "")])
def test_a_filter_that_can_match_nothing_is_told(cli, trace, word, told):
    said = cli.run("events", trace, word, "--count").stderr
    assert told in said and bool(said) == bool(told)
