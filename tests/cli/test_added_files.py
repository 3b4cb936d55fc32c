"""Adding files to a set that has been opened imports only those, and gives what a first open of them all gives."""

import re
import shutil
from datetime import timedelta
from pathlib import Path
from uuid import UUID

import pytest

import etl_writer
from etl_writer import EtlWriter
from nettrace_writer import NettraceWriter

GUID = UUID("11111111-2222-3333-4444-555555555555")
LOG = "#Software: Microsoft Internet Information Services 10.0\n#Fields: date time cs-uri-stem sc-status time-taken\n"


def write(path, number):
    """The digit in an ETL's name is its machine. Each file starts before the last one, and their events overlap."""
    path.parent.mkdir(exist_ok=True)
    start = etl_writer.START - timedelta(milliseconds=number)
    if path.suffix == ".etl":
        boot = etl_writer.BOOT - timedelta(hours=int(path.stem[-1]))
        with EtlWriter(path, boot=boot, start=start, session=path.stem) as etl:
            etl.process(0.5, 7, f"{path.stem}.exe")
            etl.image(0.6, 7, (number + 1) << 16, 0x1000, f"C:\\lib{number}.dll")
            for n in range(9):
                etl.event(1 + n, GUID, 1, bytes([number, n]), pid=7, tid=8)
                etl.stack(1.5 + n, 1 + n, 7, 8, [(number + 1 << 16) + 8, 0x10])
    elif path.suffix == ".nettrace":
        with NettraceWriter(path, start=start) as trace:
            kind = trace.event_type("Demo", 1, "Step")
            for n in range(9):
                trace.event(1.25 + n, kind, bytes([number, n]), tid=1 + n % 2, stack=[1 + n])
    else:
        path.write_text(f"{LOG}{start:%Y-%m-%d %H:%M:%S} /page{number} 200 5\n")


def list_imports(cli, paths):
    cli.env["G_MESSAGES_DEBUG"] = "all"
    done = cli.run("info", *paths)
    del cli.env["G_MESSAGES_DEBUG"]
    return re.findall(r"Importing (\d+ \w+) files", done.stdout + done.stderr)


def read_all(cli, paths):
    return [cli.rows(verb, *paths, *options) for verb, *options in (
        ["info"], ["events"], ["events", "--columns=CallStack"], ["types"], ["processes", "--sort=process,file"])]


@pytest.mark.parametrize("known, added, imported", [
    ("a.nettrace", "b.nettrace", ["1 nettrace"]),
    ("a1.etl b1.etl c2.etl", "d3.etl e3.etl", ["2 etl"]),
    ("a1.etl b.nettrace", "c.log d.nettrace", ["1 nettrace", "1 w3c"]),
    ("a1.etl b2.etl", "c1.etl", ["3 etl"]),
    ("a1.etl b.nettrace", "c2.etl", ["2 etl", "1 nettrace"]),
    ("a.log b1.etl", "c2.etl", ["1 w3c", "2 etl"]),
    ("x/a.nettrace b.nettrace", "y/a.nettrace", ["3 nettrace"]),
], ids=["nettrace", "other machine", "other format", "same machine", "order of sources", "log", "same name"])
def test_adding_files(cli, tmp_path, known, added, imported):
    paths = [tmp_path / name for name in f"{known} {added}".split()]
    for number, path in enumerate(paths):
        write(path, number)
    expected = read_all(cli, paths)
    shutil.rmtree(Path(cli.env["XDG_CACHE_HOME"]) / "tracelark")
    cli.run("info", *paths[:len(known.split())])
    assert list_imports(cli, paths) == imported
    assert read_all(cli, paths) == expected


def test_machines_that_describe_an_event_differently(cli, tmp_path):
    """The later manifest is in the earlier file."""
    paths = [tmp_path / "a.etl", tmp_path / "b.etl"]
    for number, path in enumerate(paths):
        with EtlWriter(path, boot=etl_writer.BOOT - timedelta(hours=number)) as etl:
            source = etl.event_source("Demo", {"Step": f"field{number}:Int32"})
            source.manifest(2 - number)
            source.write(3 + number, "Step", 7)
    expected = cli.rows("events", *paths, "--type=Demo/Step")
    shutil.rmtree(Path(cli.env["XDG_CACHE_HOME"]) / "tracelark")
    cli.run("info", paths[0])
    assert list_imports(cli, paths) == ["1 etl", "2 etl"]
    assert cli.rows("events", *paths, "--type=Demo/Step") == expected != []


def test_a_changed_file_is_imported_again(cli, tmp_path):
    paths = [tmp_path / f"{name}.nettrace" for name in "abc"]
    for number, path in enumerate(paths):
        write(path, number)
    cli.run("info", *paths[:2])
    write(paths[0], 9)
    assert list_imports(cli, paths) == ["3 nettrace"]
