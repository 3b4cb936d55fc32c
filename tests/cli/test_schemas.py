"""The user's manifests and TMF files, and the messages made from them."""

import random
import struct
from uuid import UUID

import pytest

from damage import flips
from etl_writer import EtlWriter, astr, provider_guid, wstr

SHOP = UUID("0b7a6f19-47c4-454e-8c5c-e868d637e4d8")
CLASSIC = UUID("1b7a6f19-47c4-454e-8c5c-e868d637e4d8")
DRIVER = UUID("2b7a6f19-47c4-454e-8c5c-e868d637e4d8")

MANIFEST = f"""<?xml version="1.0" encoding="utf-8"?>
<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events"><instrumentation><events>
<provider name="Demo-Shop" guid="{{{SHOP}}}">
 <tasks>
  <task name="Order" value="1" message="$(string.long)"/>
  <task name="task1" value="2" message="$(string.task)"/>
  <task name="Old" value="3" eventGUID="{{{CLASSIC}}}">
   <opcodes><opcode name="Old10" value="10" message="OLD_TICK"/></opcodes>
  </task>
 </tasks>
 <opcodes><opcode name="opcode7" value="17" message="$(string.opcode)"/></opcodes>
 <maps>
  <valueMap name="Tier"><map value="0x1" message="$(string.gold)"/></valueMap>
  <bitMap name="Wrap"><map value="1" message="Box"/><map value="0x4" message="Bow"/></bitMap>
 </maps>
 <templates>
  <template tid="Order">
   <data name="id" inType="win:UInt32"/>
   <data name="who" inType="win:UnicodeString"/>
   <data name="tier" inType="win:UInt8" map="Tier"/>
   <data name="wrap" inType="win:UInt16" map="Wrap"/>
  </template>
  <template tid="Basket">
   <data name="count" inType="win:UInt16"/>
   <struct name="items" count="count">
    <data name="size" inType="win:UInt8"/>
    <data name="sku" inType="win:AnsiString" length="size"/>
   </struct>
   <data name="pair" inType="win:Int16" count="2"/>
   <data name="blob" inType="win:Binary" length="count"/>
   <data name="host" inType="win:UInt32" outType="win:IPv4"/>
   <data name="port" inType="win:UInt16" outType="win:Port"/>
  </template>
 </templates>
 <events>
  <event value="0x10" task="Order" opcode="win:Start" template="Order" message="$(string.order)"/>
  <event value="2" version="1" task="task1" opcode="opcode7" template="Basket"/>
  <event value="3" symbol="Ping" opcode="win:Info"/>
  <event value="10000" task="Old" opcode="Old10" template="Order"/>
 </events>
</provider>
<provider name="No-Guid"><events><event value="1"/></events></provider>
</events></instrumentation>
<localization>
 <resources culture="de-DE"><stringTable><string id="gold" value="Golden"/></stringTable></resources>
 <resources culture="en-US"><stringTable>
  <string id="long" value="Taking an order"/><string id="task" value="Basket Task"/><string id="opcode" value="Fill"/>
  <string id="gold" value="Gold "/>
  <string id="order" value="Commandé %1 (%1!#06x!) by %2!-5s!&amp;%n%3%t%4, 100%% %9 %2!n!%0 hidden"/>
 </stringTable></resources>
</localization></instrumentationManifest>
"""
ORDER_MESSAGE = "Commandé 255 (0x00ff) by Zoë  &\nGold\tBox|Bow, 100% %9 Zoë"


def tmf(format, *arguments, number=10):
    lines = "".join(f"{argument} -- {i}\n" for i, argument in enumerate(arguments, 10))
    return f'#typev disk_c42 {number} "%0{format}" //   LEVEL=WARN FLAGS=IO FUNC=Disk::operator new\n{{\n{lines}}}\n'


def tmf_file(*messages):
    return f"// PDB: disk.pdb\n{DRIVER} disk // SRC=disk.c MJ= MN=\n" + "".join(messages)


@pytest.fixture
def trace(tmp_path):
    order = struct.pack("<I", 255) + wstr("Zoë") + struct.pack("<BH", 1, 5)
    with EtlWriter(tmp_path / "trace.etl") as etl:
        etl.event(1, SHOP, 16, order, opcode=1)
        etl.event(2, SHOP, 2, b"\2\0\1a\3bcd" + struct.pack("<hh", -1, 2) + b"\xab\xcd\x0a\0\0\1\x1f\x90", version=1)
        etl.event(3, SHOP, 3)
        etl.classic(4, CLASSIC, 10, order)
        etl.event(5, provider_guid("No-Guid"), 1)
        etl.wpp(6, DRIVER, 10, struct.pack("<i", 7))
    return tmp_path / "trace.etl"


def read(cli, trace, *schemas):
    """The events after the file's own header record."""
    return cli.rows("events", trace, *(f"--schemas={path}" for path in schemas))[1:]


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_a_manifest_names_and_decodes_events(cli, trace, tmp_path):
    events = read(cli, trace, save(tmp_path / "shop.man", MANIFEST))
    assert [event["name"] for event in events[:5]] == [
        "Demo-Shop/Order/Start", "Demo-Shop/Basket Task/Fill", "Demo-Shop/Ping", "Demo-Shop/Old/OLD_TICK",
        "No-Guid/EventID(1)"]
    assert events[0]["fields"] == events[3]["fields"] == {"id": 255, "who": "Zoë", "tier": 1, "wrap": 5}
    assert events[1]["fields"] == {"count": 2, "items": [{"size": 1, "sku": "a"}, {"size": 3, "sku": "bcd"}],
                                   "pair": [-1, 2], "blob": "abcd", "host": "10.0.0.1", "port": 8080}
    assert (events[0]["message"], events[1]["message"]) == (ORDER_MESSAGE, None)
    assert read(cli, trace)[0]["message"] is None


@pytest.mark.parametrize("encoding, mark", [
    ("utf-8", "\ufeff"), ("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff"), ("utf-16-le", ""), ("latin-1", "\n")])
def test_files_as_windows_saves_them(cli, trace, tmp_path, encoding, mark):
    for name, text in ("a.txt", MANIFEST), ("b.txt", tmf_file(tmf("é=%10!d!", "n, ItemLong"))):
        save(tmp_path / "schemas" / name, (mark + text).replace("\n", "\r\n").encode(encoding))
    events = read(cli, trace, tmp_path / "schemas")
    assert (events[0]["message"], events[5]["message"]) == (ORDER_MESSAGE, "é=7")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize("word", ["µs", "Zoë", "😀", "日本"])
def test_a_file_with_a_single_word_outside_ascii(cli, trace, tmp_path, encoding, word):
    save(tmp_path / "a.tmf", tmf_file(tmf(word + "=%10!d!", "n, ItemLong")).encode(encoding))
    assert read(cli, trace, tmp_path / "a.tmf")[5]["message"] == word + "=7"


def test_folders_are_searched_by_content_to_any_depth(cli, trace, tmp_path):
    folder = tmp_path / "schemas"
    save(folder / "deep/er/no-extension", MANIFEST)
    save(folder / "project.xml", "<Project><Unclosed>")
    save(folder / "program.bin", random.Random(1).randbytes(100_000))
    (folder / "deep/loop").symlink_to(folder)
    done = cli.run("events", trace, f"--schemas={folder}", "--format=jsonl")
    assert "Demo-Shop/Ping" in done.stdout and str(folder) not in done.stderr


@pytest.mark.parametrize("separator", ";:")
def test_the_search_path_yields_to_the_option(cli, trace, tmp_path, separator):
    for name in "first", "second", "option":
        save(tmp_path / name / "disk.tmf", tmf_file(tmf(name)))
    save(tmp_path / "second/shop.man", MANIFEST)
    cli.env["TRACE_FORMAT_SEARCH_PATH"] = f"{tmp_path / 'first'}{separator}{tmp_path / 'second'}{separator}"
    events = read(cli, trace)
    assert (events[0]["message"], events[5]["message"]) == (ORDER_MESSAGE, "first")
    assert read(cli, trace, tmp_path / "option")[5]["message"] == "option"


@pytest.mark.parametrize("content, complaint", [
    (MANIFEST.replace("</tasks>", "</task>"), "line 10:"),
    (MANIFEST.replace('"win:UInt8" map', '"win:UInt7" map'), "line 20: the field tier"),
    (MANIFEST.replace('count="count"', 'count="missing"'), 'line 25: count="missing"'),
    (MANIFEST.replace('value="0x10"', 'value="ten"'), "line 36:"),
    (MANIFEST.replace('template="Basket"', 'template="Bag"'), "line 37: there is no template Bag"),
    ('<!DOCTYPE m [\n<!ENTITY e SYSTEM "other.txt">]><m>&e;</m>', "line 2: a manifest may not declare entities"),
    ("<html/>", "line 1: this XML describes no event provider"),
    (tmf_file(tmf("x", "n, ItemNovel", number=11)), "line 5: the type ItemNovel"),
    (tmf_file("#typev tag eleven\n"), "line 3: expected #typev"),
    (tmf_file(tmf("x", "n, ItemLong", number=11))[:-2], "line 3: the message's { has no }"),
    (tmf("x"), "line 1: no line with a GUID"),
    ("Dear reader", "it is neither"),
], ids=lambda value: value[:16])
def test_a_bad_file_is_named_with_its_line_and_others_load(cli, trace, tmp_path, content, complaint):
    bad, good = save(tmp_path / "bad", content), save(tmp_path / "good", tmf_file(tmf("fine")))
    done = cli.run("events", trace, f"--schemas={bad}", f"--schemas={good}", "--format=jsonl")
    assert f"{bad}: {complaint}" in done.stderr and '"fine"' in done.stdout


def test_a_template_ends_before_its_faulty_field(cli, trace, tmp_path):
    manifest = save(tmp_path / "shop.man", MANIFEST.replace('"win:UInt8" map', '"win:UInt7" map'))
    assert read(cli, trace, manifest)[0]["fields"] == {"id": 255, "who": "Zoë", "_bytes": "010500"}


@pytest.mark.parametrize("extent", ['count="EventDataLength-4"', 'length="EventDataLength-4"', 'count="11"'])
def test_binary_data_as_manifests_made_from_mof_size_it(cli, trace, tmp_path, extent):
    fields = MANIFEST[MANIFEST.index('<data name="who"'):MANIFEST.index("</template>")]
    manifest = MANIFEST.replace(fields, f'<data name="rest" inType="win:Binary" {extent}/>')
    assert read(cli, trace, save(tmp_path / "shop.man", manifest))[0]["fields"] == {
        "id": 255, "rest": wstr("Zoë").hex() + "010500"}


def pack(letter, value):
    return struct.pack("<" + letter, value)


WPP_CASES = [
    ("%10!d! %10!u! %10!x! %10!hX! %10!o!", "ItemLong", pack("i", -2), "-2 4294967294 fffffffe FFFE 37777777776"),
    ("[%10!5d!|%10!-5d!|%10!+05d!|%10!.3d!|%10!#x!]", "ItemShort", pack("h", 42), "[   42|42   |+0042|042|0x2a]"),
    ("%10!I64d! %10!I64x!", "ItemLongLong", pack("q", -2**63), "-9223372036854775808 8000000000000000"),
    ("%10!c! %10!02x!", "ItemChar", b"A", "A 41"),
    ("%10!.2f! %10!09.1e! %10!g!", "ItemDouble", pack("d", -1.5), "-1.50 -01.5e+00 -1.5"),
    ("%10!p!", "ItemPtr", pack("Q", 0xABC), "0000000000000ABC"),
    ("%10!s! [%10!6.2s!]", "ItemWString", wstr("éèê"), "éèê [    éè]"),
    ("%10!s!", "ItemPString", b"\2\0hi", "hi"),
    ("%10!s!", "ItemPWString", b"\2\0h\0", "h"),
    ("%10!s!", "ItemChar4", b"Pool", "Pool"),
    ("%10!s!", "ItemHEXDump", b"\2\0\x0a\xff", "0A FF"),
    ("%10!s!", "ItemMACAddr", bytes(range(6)), "00:01:02:03:04:05"),
    ("%10!s!", "ItemIPAddr", bytes([10, 0, 0, 1]), "10.0.0.1"),
    ("%10!s!", "ItemPort", b"\1\xbb", "443"),
    ("%10!s!", "ItemGuid", SHOP.bytes_le, str(SHOP)),
    ("%10!s!", "ItemSid", bytes.fromhex("010100000000000512000000"), "S-1-5-18"),
    ("%10!s!", "ItemTimeDelta", pack("q", 900_615_000_000), "1~1:01:01.500"),
    ("%10!s!", "ItemWaitTime", pack("q", -15_000_000), "-0:00:01.500"),
    ("%10!s!", "ItemWaitTime", pack("q", 132_223_104_000_000_000), "2020-01-01T00:00:00.0000000Z"),
    ("%10!s!", "ItemNTSTATUS", pack("I", 0xC0000034), "0xc0000034(STATUS_OBJECT_NAME_NOT_FOUND)"),
    ("%10!s!", "ItemNTSTATUS", pack("I", 0xE1234567), "0xe1234567"),
    ("%10!s!", "ItemHRESULT", pack("I", 0x80004005), "0x80004005(E_FAIL)"),
    ("%10!s!", "ItemWINERROR", pack("I", 2), "2(ERROR_FILE_NOT_FOUND)"),
    ("%!STATUS!", "ItemLong", pack("I", 0), "0x00000000(STATUS_SUCCESS)"),
    ("%!HRESULT!", "ItemLong", pack("I", 0x80070005), "0x80070005(ERROR_ACCESS_DENIED)"),
    ("%10!s!", "ItemListByte(Low,APC (1),DPC)", b"\1", "0x00000001(APC (1))"),
    ("%10!s!", "ItemListLong(false,true)", pack("I", 9), "0x00000009(?)"),
    ("%10!s!", "ItemSetShort(Read,Write,Run)", pack("H", 0x15), "[Read,Run,0x10]"),
    ("%10!s!", "ItemEnum(_STATE)", pack("I", 2), "Busy"),
    ("%10!s!", "ItemFlagsEnum(_STATE)", pack("I", 3), "Idle|Busy"),
    ("%10!s!", "ItemEnum(_ELSEWHERE)", pack("I", 2), "2"),
    ("%!FUNC!@%!FILE!:%!LINE! %!LEVEL! %!FLAGS!", "ItemChar", b"A", "Disk::operator new@disk.c:42 WARN IO"),
    ('5 "quoted" \\ 100%%', "ItemChar", b"A", '5 "quoted" \\ 100%'),
    ("%s %n %10!n! %10!s! %11!s! %", "ItemLong", pack("i", 7), "%s %n 7 7 %11!s! %"),
    ("%10!d!", "ItemString", astr("%n%s"), "%n%s"),
    ("%10!99999999999d!", "ItemChar", b"\1", "1".rjust(4096)),
    ("cut: %10!d!", "ItemLong", b"\1", "cut: %10!d!"),
]


def test_wpp_messages(cli, tmp_path):
    messages = [tmf(format, f"f(a, b--), {item}", number=i) for i, (format, item, _, _) in enumerate(WPP_CASES)]
    schema = save(tmp_path / "disk.tmf", tmf_file(*messages, "#enumv _STATE\n{\nIdle,0x1\nBusy,2\n}\n"))
    with EtlWriter(tmp_path / "wpp.etl") as etl:
        for i, (_, _, payload, _) in enumerate(WPP_CASES):
            etl.wpp(i + 1, DRIVER, i, payload)
    assert [event["message"] for event in read(cli, tmp_path / "wpp.etl", schema)] == [case[3] for case in WPP_CASES]


def test_wpp_fields_and_32_bit_pointers(cli, tmp_path):
    schema = save(tmp_path / "disk.tmf", tmf_file(tmf("%11!p! %10!d!", "Irp->Io.Status, ItemLong", "p + 1, ItemPtr")))
    with EtlWriter(tmp_path / "wpp.etl", bits=32) as etl:
        etl.wpp(1, DRIVER, 10, struct.pack("<iI", 3, 0xABC))
    [event] = read(cli, tmp_path / "wpp.etl", schema)
    assert (event["name"], event["fields"]) == ("disk/disk_c42", {"Status": 3, "Arg11": "0xabc"})
    assert event["message"] == "00000ABC 3"


def test_changed_and_cut_files_never_cost_an_event(cli, trace, tmp_path):
    whole_tmf = tmf_file(*(tmf(format, f"x, {item}") for format, item, _, _ in WPP_CASES[20:28]))
    for seed, text in enumerate((MANIFEST, whole_tmf)):
        copies = [data for _, data in flips(text.encode(), 200, seed)]
        for number, data in enumerate(copies + [text[:size] for size in range(0, len(text), 37)]):
            save(tmp_path / f"schemas/{number % 4}/{seed}-{number}.{('man', 'tmf')[seed]}", data)
    for folder in range(4):
        assert len(read(cli, trace, tmp_path / f"schemas/{folder}")) == 6
