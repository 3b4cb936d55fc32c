"""First inputs for each fuzz target. Files come from the fixtures that the command line's tests write."""

import os
import sqlite3
import struct
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import helper
import xpress
from programs import SOURCE, Cli

LARGEST = 40_000
MAGICS = {"container": (b"PK\3\4",), "perfmon": (b'"(PDH-',), "w3c": (b"#Software:", b"\xff\xfe#"),
          "nettrace": (b"Nettrace", b"\x14\0\0\0!FastS"), "perf": (b"PERFILE2",), "pdb": (b"Microsoft C/C++",)}
PAYLOAD = b"\n\0" + b"\2\0\0\0h\0i\0\0\0" + bytes(range(40))
TYPED = {
    "evtx": ['<Event><System><Provider Name="A & B" Guid="{1c95126e-7eea-49a9-a3fe-a378b03ddb4d}"/>'
             '<EventID>1002</EventID><TimeCreated SystemTime="2024-03-01T12:00:00.1Z"/></System><EventData>'
             '<Data Name="Interface">eth</Data><Data>4</Data><Data>02000035</Data></EventData></Event>'],
    "control": ["s", "f", "mZoë", 'u*Shop:0x1:Verbose:stacks:a="b,c";@EventIDsToEnable=1 2,sched:sched_switch'],
    "profile": ["[Profile]\nBase=web\nSampleMSec=0.5\nCircularMB=9\n[Providers]\nA=Shop:1:2\n[StopOn]\nA=gc>1.5s\n"
                "B=event:Order::id > 5\nC=exception~a|b\nD=activity:Order>1ms\n"],
    "patterns": ["[group modules] {%}!->module $1;System.*!=>LIB;app!->\n1.5\nntoskrnl!%Int;^Thread\nMain|Run\n"
                 "@Id(le)?\nSystem.Core!List`1.Add(int32)"],
    "query": [
        'who == "Zoë" && (id > 0x10 || !(tier == Gold))\nzo|ë\n!idle\nOrder\n1\n22:13:20.005\n'
        '* -id [sizes > 7]\n-id,who',
        "Order/Stop::DURATION_MSEC >= 1,000 || order.total Exists\n\n\n\n2023-11-14T22:13:20Z\n\n\n\nwho tier\nid",
        "who ~ '^z.*$' && TimeStamp < '10:13:21 PM'\n\n\n\n14/Nov/2023:22:13:20 +0000\n\n\n\n\n\n//1/2/\n[id === 42]",
    ],
}


def _cell(value, packed):
    if value is None:
        return b"\0"
    if isinstance(value, int):
        return b"\1" + struct.pack("<q", value)
    if isinstance(value, str):
        return b"\2" + struct.pack("<H", len(value.encode())) + value.encode()
    if packed:
        value = subprocess.run(["zstd", "-dc"], input=value, capture_output=True, check=True).stdout
    return b"\3" + struct.pack("<H", len(value)) + value


def list_rows(archive):
    """An archive as archive.c reads it."""
    rows = []
    with closing(sqlite3.connect(archive)) as database:
        for number, (table,) in enumerate(database.execute("SELECT name FROM sqlite_master ORDER BY name").fetchall()):
            cursor = database.execute(f"SELECT * FROM {table}")
            packed = "data" in [column[0] for column in cursor.description]
            rows += [bytes([number]) + b"".join(_cell(value, packed) for value in row) for row in cursor]
    return b"".join(rows)


def _classify(path, data):
    if b"GCHeapDump" in data[:64]:
        return "gcdump"
    for target, magics in MAGICS.items():
        if data.startswith(magics):
            return target
    if b"<failedRequest" in data[:200]:
        return "freb"
    return {".etl": "etl", ".blg": "etl", ".man": "manifest", ".xml": "manifest",
            ".tmf": "tmf"}.get(path.suffix.lower())


def from_files(paths, scratch):
    """(target, bytes) for each of these files that a target reads, and for the archive of each trace among them."""
    cli = Cli(scratch / "private")
    for path in paths:
        data = path.read_bytes()
        target = _classify(path, data)
        if target in ("manifest", "tmf"):
            yield target, data + PAYLOAD
        elif target:
            yield target, data
        if target in ("etl", "nettrace", "perf"):
            yield "xpress", struct.pack("<H", 2000) + xpress.compress(data[:2000])
            saved = scratch / "saved.tlark"
            if cli.run("save", path, "-o", saved, "--overwrite", status=(0, 1)).returncode == 0:
                try:
                    yield "archive", list_rows(saved)
                except struct.error:
                    print(f"{path.name} has a value that is too large for a seed")


def from_text():
    yield "helper", helper.request(helper.FORMAT, system=b"sched", name=b"sched_switch")
    yield "helper", helper.request(helper.PERF_EVENT, helper.CPU, config=1_000_000, tid=-1)
    for target, texts in TYPED.items():
        for text in texts:
            yield target, text.encode()
    for path in sorted((SOURCE / "data/layouts").rglob("*.layout*")):
        yield "payload", path.read_bytes()[:1500] + PAYLOAD
    yield "payload", (b"provider P\nbits B 1=A 2=C\nevent 1 v0 E message=\"%1 %2!x!\" n:u16 a:{ s:wstr t:astr(n) }[n] "
                      b"b:u8@B/hex c:varint[=u16] d:sid e:sockaddr(n) f:decimal g:u8[=loc] h:systemtime[*]" + PAYLOAD)


def gather(scratch):
    written = scratch / "fixtures"
    subprocess.run([sys.executable, "-m", "pytest", "-q", f"--basetemp={written}", "tests/cli"], cwd=SOURCE,
                   env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}, stdout=subprocess.DEVNULL, check=False)
    paths = (Path(folder, name) for folder, _, names in os.walk(written) for name in names)
    yield from from_files([path for path in paths if path.is_file() and path.stat().st_size <= LARGEST], scratch)
    yield from from_text()
