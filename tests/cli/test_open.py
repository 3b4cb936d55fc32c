"""Which files open, alone and together, and what is said of those that do not."""

import bz2
import gzip
import io
import lzma
import os
import sqlite3
import struct
import subprocess
import tarfile
import threading
import zipfile
from datetime import timedelta

import pytest

from damage import check_cuts, flips, read_damaged
from etl_writer import START, EtlWriter, write_shop_trace


def zipped(members, method=zipfile.ZIP_DEFLATED, zip64=False):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, data in members.items():
            with archive.open(name, "w", force_zip64=zip64) as member:
                member.write(data)
    return out.getvalue()


def tarred(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


def zstd(data):
    return subprocess.run(["zstd", "-q", "-c"], input=data, capture_output=True, check=True).stdout


def encrypted(data):
    """A zip whose one member is marked as encrypted, which is all that a reader without the password sees."""
    archive = bytearray(zipped({"secret.etl": data}))
    archive[6] |= 1
    archive[archive.rindex(b"PK\1\2") + 8] |= 1
    return bytes(archive)


def put(path, data):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    return path


@pytest.fixture
def shop(tmp_path):
    """Makes a trace, and gives its bytes and its number of events."""
    def make(**options):
        count = write_shop_trace(tmp_path / "made", **options)
        data = (tmp_path / "made").read_bytes()
        (tmp_path / "made").unlink()
        return data, count
    return make


WRAPPERS = {
    "plain": lambda data: data,
    "zip": lambda data: zipped({"log.txt": b"hello", "in\\Zoë.bin": data, "a.pdb": b"Microsoft C/C++ MSF 7.00"}),
    "stored zip": lambda data: zipped({"x.etl": data}, zipfile.ZIP_STORED),
    "zip64": lambda data: zipped({"x.etl": data}, zip64=True),
    "mac zip": lambda data: zipped({"x.etl": data, "__MACOSX/._x.etl": b"\0\5\x16\7" * 10}),
    "gzip": gzip.compress,
    "joined gzip": lambda data: gzip.compress(data[:100]) + gzip.compress(data[100:]),
    "zstd": zstd,
    "xz": lzma.compress,
    "bzip2": bz2.compress,
    "tar": lambda data: tarred({"./readme": b"", "./x.etl": data}),
    "tar.gz": lambda data: gzip.compress(tarred({"x.etl": data})),
    "nested": lambda data: lzma.compress(tarred({"a.zip": zipped({"b.zst": zstd(data)})})),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_containers_are_told_by_content(cli, tmp_path, shop, wrapper):
    data, count = shop()
    wrapped = WRAPPERS[wrapper](data)
    for info in cli.info(put(tmp_path / "no-hint.txt", wrapped)), cli.rows("info", "-", stdin=wrapped)[0]:
        assert (info["format"], info["events"], info["complete"], info["warnings"]) == ("etl", count, True, [])


def test_fifo(cli, tmp_path, shop):
    data, count = shop(orders=500)
    os.mkfifo(tmp_path / "fifo")
    writer = threading.Thread(target=(tmp_path / "fifo").write_bytes, args=(data,), daemon=True)
    writer.start()
    assert cli.info(tmp_path / "fifo")["events"] == count
    writer.join()


FAST = b"\x14\0\0\0!FastSerialization.1\x04\x04\x01" + bytes(12)
REFUSED = {
    "is empty": b"",
    "is not a trace": b"Dear reader,\n" * 1000,
    "pcap network": struct.pack("<IHH16x", 0xA1B2C3D4, 2, 4),
    "pcapng": b"\n\r\r\n\x1c\0\0\0\x4d\x3c\x2b\x1a",
    "EVT": b"0\0\0\0LfLe" + bytes(4088),
    "minidump": b"MDMP\x93\xa7" + bytes(100),
    "ETLX": FAST + b"Microsoft.Diagnostics.Tracing.Etlx.TraceLog",
    "heap dump is cut short": FAST + b"GCHeapDump",
    "perf script": b"     dotnet  4242 [001]  1234.567890:     250000 cpu-clock: \n\t7f00 main (/bin/x)\n",
    "7-Zip": b"7z\xbc\xaf\x27\x1c\0\4",
    "holds no trace": zipped({"notes.txt": b"hello"}),
    "no trace": zipped({}),
    "net.pcap in": zipped({"net.pcap": struct.pack("<I20x", 0xA1B2C3D4)}),
    "a Windows minidump": gzip.compress(b"MDMP" + bytes(100)),
    "password-protected": encrypted(b"anything"),
    "ends early": gzip.compress(b"anything")[:9],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusal_names_the_file_and_the_cause(cli, tmp_path, cause):
    done = cli.run("events", put(tmp_path / "input.bin", REFUSED[cause]), status=1)
    assert cause in done.stderr and "input.bin" in done.stderr
    assert done.stderr.count("\n") == 1 and done.stdout == ""


def test_other_things_that_are_no_trace(cli, tmp_path):
    database = sqlite3.connect(tmp_path / "other.tlark")
    database.execute("CREATE TABLE t(x)")
    database.close()
    for path, cause in [(tmp_path / "absent.etl", "No such file"), (tmp_path, "folder"), ("/dev/zero", "not a trace"),
                        (tmp_path / "other.tlark", "SQLite")]:
        message = cli.run("info", path, status=1).stderr
        assert str(path) in message and cause in message
    assert "standard input is empty" in cli.run("info", "-", status=1).stderr


def test_member_names_are_never_paths(cli, tmp_path, shop):
    data, count = shop()
    other, other_count = shop(orders=3)
    path = put(tmp_path / "in" / "x.tar", tarred({"../escaped.etl": data, f"{tmp_path}/absolute.etl": other}))
    assert cli.rows("info", path, cwd=path.parent)[0]["events"] == count + other_count
    assert sorted(file.suffix for file in tmp_path.rglob("*") if file.is_file()) == [".tar", ".tlark"]


def test_nesting_is_bounded(cli, tmp_path, shop):
    data, _ = shop()
    for _ in range(9):
        data = zstd(data)
    assert "deep" in cli.run("info", put(tmp_path / "deep.zst", data), status=1).stderr


def test_expansion_is_bounded(cli, tmp_path, shop):
    data, count = shop()
    endless = tarfile.TarInfo("zeros")
    endless.size = 1 << 32
    start = tarred({"x.etl": data}).rstrip(b"\0")
    start += bytes(-len(start) % 512) + endless.tobuf()
    info = cli.info(put(tmp_path / "bomb", zstd(zstd(start) + zstd(bytes(1 << 24)) * 256)))
    assert info["events"] == count and "expands beyond reason" in info["warnings"][0]


def test_several_servers_share_one_axis(cli, tmp_path, shop):
    late, count = shop(machine="WEB-2", start=START + timedelta(seconds=2))
    early, _ = shop(machine="WEB-1")
    files = [put(tmp_path / "web2" / "trace.etl", late), put(tmp_path / "web1" / "trace.etl", early)]
    archive = put(tmp_path / "all.diagsession", zipped({"web2/trace.etl": late, "web1/trace.etl": early}))
    for inputs in files, [archive], files + [files[0]]:
        info = cli.info(*inputs)
        assert info["events"] == 2 * count and info["start_utc"].startswith("2024-03-01T12:00:00")
        assert {(source["file"], source["machine"], source["start_ms"]) for source in info["sources"]} == {
            ("web2/trace.etl", "WEB-2", 2000), ("web1/trace.etl", "WEB-1", 0)}
    first_orders = cli.rows("events", archive, "--type=Order/Start", "--where=orderId == 1000")
    assert [event["time_ms"] for event in first_orders] == [10, 2010]
    assert [source["machine"] for source in cli.info(archive, "--member=web2/trace.etl")["sources"]] == ["WEB-2"]
    assert "web3" in cli.run("info", archive, "--member=web3", status=1).stderr


def test_members_of_one_name_are_both_read(cli, tmp_path, shop):
    data, count = shop()
    other, other_count = shop(orders=3)
    one, two = (tarred({"x.etl": member})[:512 + len(member)] for member in (data, other))
    info = cli.info(put(tmp_path / "twice.tar", one + two + bytes(1024)))
    assert info["events"] == count + other_count
    assert [source["file"] for source in info["sources"]] == ["x.etl", "x.etl (2)"]


def test_unmerged_set_is_found(cli, tmp_path):
    with EtlWriter(tmp_path / "Run.etl") as etl:
        source = etl.event_source("Demo", {"Tick": "n:Int32"})
        source.write(5, "Tick", 7, pid=100, tid=101)
    with EtlWriter(tmp_path / "Run.kernel.etl") as etl:
        etl.process(1, 100, "shop.exe")
    for name in "Run.clrRundown.etl", "Run.old.etl", "Runner.kernel.etl":
        with EtlWriter(tmp_path / name) as etl:
            etl.event_source("Demo", {"Tick": "n:Int32"}).manifest(9, pid=100, tid=101)
    archive = put(tmp_path / "set.zip", zipped({path.name: path.read_bytes() for path in tmp_path.glob("*.etl")}))
    main = tmp_path / "Run.etl"
    kernel = tmp_path / "Run.kernel.etl"
    for words in [main], [kernel], [main, kernel], [archive, "--member=Run.etl"]:
        assert {s["file"] for s in cli.info(*words)["sources"]} == {"Run.etl", "Run.kernel.etl", "Run.clrRundown.etl"}
        [tick] = cli.rows("events", *words, "--type=Tick")
        assert (tick["name"], tick["process"], tick["fields"]) == ("Demo/Tick", "shop", {"n": 7})
    put(tmp_path / "Run.kernel.etl", b"")
    assert "Run.kernel.etl is empty" in cli.info(tmp_path / "Run.etl")["warnings"][0]


def test_a_copy_counts_once_and_is_told(cli, tmp_path, shop):
    data, count = shop(orders=500)
    other = data[:-1] + b"\0"
    info = cli.info(put(tmp_path / "folder.zip", zipped({"x.etl": data, "x.zip": zipped({"y.etl": data})})))
    assert info["events"] == count and "y.etl is a copy of x.etl" in info["notes"][0]
    assert cli.info(put(tmp_path / "a.etl", data), put(tmp_path / "b.etl", other))["events"] == 2 * count


def test_what_an_archive_leaves_out_is_told(cli, tmp_path, shop):
    members = {"good.etl": shop()[0], "bad.etl": b"not one", "app.evt": b"0\0\0\0LfLe"}
    info = cli.info(put(tmp_path / "mixed.zip", zipped(members)))
    assert len(info["warnings"]) == 1 and "bad.etl" in info["warnings"][0]
    assert any("app.evt" in note for note in info["notes"])


def test_one_bad_file_among_several_is_the_error(cli, tmp_path, shop):
    good = put(tmp_path / "good.etl", shop()[0])
    assert "bad.zip" in cli.run("info", good, put(tmp_path / "bad.zip", zipped({"a": b"b"})), status=1).stderr


@pytest.mark.parametrize("wrapper", ["zip", "gzip", "tar"])
def test_cut_containers(cli, tmp_path, shop, wrapper):
    check_cuts(cli, put(tmp_path / "whole", WRAPPERS[wrapper](shop(orders=400)[0])), count=12)


@pytest.mark.parametrize("wrapper", ["zip", "gzip", "zstd", "xz", "nested"])
def test_flipped_containers_never_differ_in_silence(cli, tmp_path, shop, wrapper):
    data = WRAPPERS[wrapper](shop(orders=40)[0])
    whole = cli.rows("events", put(tmp_path / "whole", data))
    for label, changed in flips(data, 8):
        events, warnings = read_damaged(cli, put(tmp_path / "flipped", changed), label)
        assert warnings or [e["fields"] for e in events] == [e["fields"] for e in whole], label


def test_cut_zip_opens_with_a_warning(cli, tmp_path, shop):
    data, count = shop(orders=400)
    whole = zipped({"x.etl": data})
    info = cli.info(put(tmp_path / "cut.zip", whole[:len(whole) // 2]))
    assert count // 4 < info["events"] < count and not info["complete"]
    assert any("cut.zip ends inside x.etl" in warning for warning in info["warnings"])


def test_wrong_checksum_is_a_warning(cli, tmp_path, shop):
    data, count = shop()
    for changed in (zipped({"x.etl": data}, zipfile.ZIP_STORED).replace("Ada".encode("utf-16-le"), b"E\0v\0e\0"),
                    gzip.compress(tarred({"x.etl": data}), 0).replace("Ada".encode("utf-16-le"), b"E\0v\0e\0")):
        info = cli.info(put(tmp_path / "changed", changed))
        assert (info["events"], [fault["kind"] for fault in info["faults"]]) == (count, ["damaged"])
