"""Paths that the Windows kernel records by device are shown and found by drive."""

import struct
from datetime import timedelta

import pytest

import etl_writer as w
from etl_writer import EtlWriter, wstr

VOLUME = "\\Device\\HarddiskVolume1"
PATHS = {VOLUME + "\\Data\\a.db": "C:\\Data\\a.db",
         VOLUME + "0\\Data\\b.db": VOLUME + "0\\Data\\b.db",
         "\\DEVICE\\HARDDISKVOLUME1\\Drivers\\c.sys": "C:\\Drivers\\c.sys",
         "\\Device\\Mup\\files\\share\\d.txt": "\\\\files\\share\\d.txt",
         VOLUME: "C:\\"}
NAMES = "--type=FileRundown"


def write_trace(path, drive="C:\\", **options):
    with EtlWriter(path, **options) as etl:
        for key, name in enumerate(PATHS, 1):
            etl.kernel(1, w.FILE, 36, etl.pointers(key) + wstr(name))
        etl.kernel(2, w.DISK, 10, struct.pack("<24xQ16xI", 1, 8), version=3)
        for device, dos in ("\\??\\", ""), (VOLUME + "\\", drive), ("\\Device\\Mup\\", "\\\\"):
            etl.volume(3, device, dos)
    return path


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "a.etl")


def file_names(cli, *args):
    lines = cli.run("events", *args, "--columns=FileName", "--format=csv").stdout.splitlines()[1:]
    return [line.rpartition(",")[2] for line in lines]


def test_tables_show_drives_and_json_fields_stay_as_stored(cli, trace):
    assert file_names(cli, trace, NAMES) == list(PATHS.values())
    assert 'FileName="C:\\Data\\a.db"' in cli.run("events", trace, NAMES, "--columns=Rest").stdout
    query = "SELECT FileName FROM events WHERE name LIKE '%FileRundown'"
    assert [row["FileName"] for row in cli.rows("sql", trace, query)] == list(PATHS.values())
    assert {row["FileName"] for row in cli.rows("events", trace, NAMES, "--group-by=FileName")} == set(PATHS.values())
    for columns in "", "FileName":
        events = cli.rows("events", trace, NAMES, f"--columns={columns}")
        assert [event["fields"]["FileName"] for event in events] == list(PATHS)


@pytest.mark.parametrize("option, text", [
    ("--text", "C:\\Data"), ("--text", "HarddiskVolume1.Data"), ("--text", 'FileName="C:.Data'),
    ("--where", 'FileName Contains "c:\\data"'), ("--where", f'FileName == "{VOLUME}\\Data\\a.db"')])
def test_either_spelling_is_found_also_in_a_selection(cli, trace, tmp_path, option, text):
    cli.run("save", trace, "--type=FileRundown|DiskIO", "-o", tmp_path / "saved.tlark")
    for path in trace, tmp_path / "saved.tlark":
        assert [event["name"] for event in cli.rows("events", path, option, text)] == [
            "Windows Kernel/FileIO/FileRundown", "Windows Kernel/DiskIO/Read"]


def test_text_that_only_the_drive_holds_is_found(cli, trace):
    assert file_names(cli, trace, NAMES, "--text=^c:.+sys$") == ["C:\\Drivers\\c.sys"]


def test_paths_within_messages_and_arrays(cli, tmp_path):
    guid = w.provider_guid("Copier")
    (tmp_path / "a.man").write_text(f"""<instrumentationManifest><instrumentation><events>
        <provider name="Copier" guid="{{{guid}}}">
        <events><event value="1" template="T" message="$(string.m)"/></events>
        <templates><template tid="T"><data name="Target" inType="win:UnicodeString"/>
        <data name="Files" inType="win:UnicodeString" count="3"/></template></templates></provider>
        </events></instrumentation><localization><resources culture="en-US"><stringTable>
        <string id="m" value="Copied to %1 now"/></stringTable></resources></localization></instrumentationManifest>""")
    shadow = "\\\\?\\GLOBALROOT" + VOLUME + "\\c"
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.event(1, guid, 1, b"".join(map(wstr, [VOLUME + "\\out", VOLUME + "\\a", VOLUME, shadow])))
        etl.volume(3, VOLUME + "\\", "C:\\")
    args = "events", tmp_path / "a.etl", f"--schemas={tmp_path / 'a.man'}", "--type=Copier"
    for column in "Files,FormattedMessage", "Rest":
        shown = cli.run(*args, f"--columns={column}").stdout
        assert f'["C:\\a", "C:\\", "{shadow}"]' in shown and "Copied to C:\\out now" in shown
    for search in ("--text=to C:\\out now", "--text=to " + VOLUME, '--where=Files Contains "C:\\a"',
                   '--where=FormattedMessage Contains "to C:\\out"', f'--where=FormattedMessage Contains "{VOLUME}"'):
        [event] = cli.rows(*args, search)
        assert event["fields"]["Files"][0] == VOLUME + "\\a"


def test_each_machine_has_its_own_drives(cli, trace, tmp_path):
    other = write_trace(tmp_path / "b.etl", "E:\\", boot=w.BOOT - timedelta(days=1))
    assert sorted(file_names(cli, trace, other, "--type=DiskIO")) == ["C:\\Data\\a.db", "E:\\Data\\a.db"]


def test_command_lines_tell_the_drives_of_an_unmerged_trace(cli, tmp_path):
    images = {"\\Device\\HarddiskVolume7\\My Shop\\shop.exe": "D:\\My Shop\\shop.exe",
              "\\Device\\HarddiskVolume7\\Win\\System32\\ntdll.dll": "D:\\Win\\System32\\ntdll.dll",
              "\\Device\\HarddiskVolume8\\plugin.dll": "\\Device\\HarddiskVolume8\\plugin.dll"}
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.process(1, 100, "shop.exe", '"d:\\my shop\\shop.exe" --serve')
        for i, path in enumerate(images, 1):
            etl.image(2, 100, i << 16, 0x1000, path)
    assert file_names(cli, tmp_path / "a.etl", "--type=Image/") == list(images.values())
