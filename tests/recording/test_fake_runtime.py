"""What no real .NET runtime or app can be made to do: be old, misbehave, or have hostile assemblies."""

import shutil
import struct

import pytest

from fake_runtime import fake_runtime
from programs import SOURCE
from sessions import collecting, fields, finish, status, wait_for


def recording(cli, out, fake):
    return collecting(cli, "-o", out, "--pid", fake.pid, "--profile=events", "-p", "Fake")


def test_an_old_runtime_is_asked_in_its_own_words_and_its_losses_are_counted(cli, tmp_path):
    out = tmp_path / "out.tlark"
    with fake_runtime("sound", newest=3) as fake, recording(cli, out, fake) as collector:
        wait_for(lambda: status(cli, collector.name)["lost"] == 12)
        cli.run("stop", collector.name)
        finish(collector)
        assert [int(fake.stdout.readline()) for _ in range(5)] == [6, 5, 4, 3, 1]
    assert len(fields(cli, out, "Fake/Tick")) == 3 and cli.info(out)["lost"] == 12


@pytest.mark.parametrize("manner, warning", [("refusing", "refused a session with the error 0x80004005"),
                                             ("garbled", "sends cannot be read"),
                                             ("rude", "does not answer as .NET does")])
def test_a_runtime_that_misbehaves_is_reported(cli, tmp_path, manner, warning):
    out = tmp_path / "out.tlark"
    with fake_runtime(manner) as fake, recording(cli, out, fake) as collector:
        wait_for(lambda: warning in " ".join(status(cli, collector.name)["warnings"]))
        cli.run("stop", collector.name)
        finish(collector)
    assert warning in " ".join(cli.info(out)["warnings"])


def make_assembly(names):
    """The least that passes for an assembly with one EventSource attribute, which has a Name for each of `names`."""
    def counted(data):
        return struct.pack(">I", 0xC0000000 | len(data)) + data

    value = struct.pack("<HH", 1, len(names)) + b"".join(b"\x54\x0e" + counted(b"Name") + counted(n) for n in names)
    # One row each of TypeRef, MemberRef and CustomAttribute.
    tables = struct.pack("<8xQ8x3I9H", 1 << 0x01 | 1 << 0x0A | 1 << 0x0C, 1, 1, 1, 0, 0, 0, 9, 0, 0, 0, 11, 0)
    streams = {b"#~\0\0": tables, b"#Strings\0\0\0\0": b"EventSourceAttribute\0", b"#Blob\0\0\0": counted(value)}
    root, offset = struct.pack("<4s8xI2xH", b"BSJB", 0, len(streams)), 128
    for name, data in streams.items():
        root += struct.pack("<II", offset, len(data)) + name
        offset += len(data)
    section = struct.pack("<8xII", 0x1010, offset) + root.ljust(128, b"\0") + b"".join(streams.values())
    headers = struct.pack("<2s58xI20xI208xI12x12x3I16x", b"MZ", 64, 224, 0x1000, 0x1000, len(section), 1024)
    return headers.ljust(1024, b"\0") + section


def test_an_assembly_cannot_declare_without_end(cli, tmp_path):
    (tmp_path / "long.dll").write_bytes(make_assembly([b"Demo-" + b"x" * 300, b"Demo-Short"]))
    (tmp_path / "many.dll").write_bytes(make_assembly([b"Demo-%d" % number for number in range(1000)]))
    app = shutil.copy(SOURCE / "tests/support/fake_runtime.py", tmp_path / "app.dll")
    with fake_runtime("sound", app=app) as fake:
        names = [row["name"] for row in cli.rows("providers", f"--pid={fake.pid}") if row["name"].startswith("Demo-")]
    assert names == [f"Demo-{number}" for number in range(8)] + ["Demo-Short"]
