"""Names for Linux code: ELF files, debug files, kallsyms and perf maps."""

import lzma
import os
import re
import shutil
import struct

import pytest

from perf_writer import KERNEL, MMAP, PerfWriter
from symbol_files import BASE, PID, SHOP, Library, count_names, run

NAMED = {f"libshop!{name}": 1 for name in ("shop::Cart::Cart", "shop::Cart::total", "discount", "checkout")}
EXPORTED = {name.replace("discount", "?"): 1 for name in NAMED}
ELSEWHERE = "/opt/shop/libshop.so.1"
TEXT = 0xFFFFFFFF9A000000


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("library"), SHOP)


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("other"), SHOP.replace("checkout", "refund"))


def put(source, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(source, path)


@pytest.mark.parametrize("flags", [(), ("-fuse-ld=lld",), ("-Wl,-Ttext-segment=0x200000",)])
def test_functions_agree_with_nm(cli, tmp_path, flags):
    built = Library(tmp_path / "built", SHOP, *flags)
    edges = [at for start, size in built.functions.values() for at in (start, start + size - 1)]
    trace = built.write_trace(tmp_path / "a.data", put(built.whole, tmp_path / "libshop.so.1"), edges)
    assert count_names(cli, trace) == {name: 2 for name in NAMED}
    alone = built.write_trace(tmp_path / "b.data", ELSEWHERE, edges)
    assert count_names(cli, alone, "--symbols", built.debug) == {name: 2 for name in NAMED}


def test_stubs_agree_with_objdump(cli, tmp_path, library):
    stubs = re.findall(r"^(\w+) <([^(\n]+?)(?:\(.*\))?@plt>:", run("objdump", "-dC", library.whole), re.MULTILINE)
    trace = library.write_trace(tmp_path / "a.data", ELSEWHERE, [int(address, 16) for address, _ in stubs])
    assert len(stubs) >= 2
    assert count_names(cli, trace, "--symbols", library.whole) == {f"libshop!{name}@plt": 1 for _, name in stubs}


def test_a_stripped_file_names_only_its_exports(cli, tmp_path, library):
    mapped = put(library.stripped, tmp_path / "libshop.so")
    trace = library.write_trace(tmp_path / "a.data", mapped)
    assert count_names(cli, trace) == EXPORTED
    (row,) = cli.rows("stacks", trace, "--unresolved")
    assert row["reason"] == f"{mapped} is stripped, and its debug file was not found."


@pytest.mark.parametrize("way", ["link", "embedded"])
def test_a_stripped_file_leads_to_its_symbols(cli, tmp_path, library, way):
    mapped = put(library.stripped, tmp_path / "libshop.so")
    if way == "link":
        run("objcopy", f"--add-gnu-debuglink={put(library.debug, tmp_path / '.debug/shop.sym')}", mapped)
    else:
        (tmp_path / "packed").write_bytes(lzma.compress(library.debug.read_bytes()))
        run("objcopy", f"--add-section=.gnu_debugdata={tmp_path / 'packed'}", mapped)
    assert count_names(cli, library.write_trace(tmp_path / "a.data", mapped)) == NAMED


@pytest.mark.parametrize("place", ["libshop.so.1", "opt/shop/libshop.so.1", "libshop.so.1.debug",
                                   ".build-id/{head}/{tail}.debug", "usr/lib/debug/.build-id/{head}/{tail}.debug",
                                   ".build-id/{head}/{tail}/elf", "{head}{tail}/debuginfo"])
def test_places_in_a_given_folder(cli, tmp_path, library, place):
    source = library.debug if "debug" in place else library.whole
    put(source, tmp_path / "given" / place.format(head=library.build_id[:2], tail=library.build_id[2:]))
    trace = library.write_trace(tmp_path / "a.data", ELSEWHERE)
    assert count_names(cli, trace, "--symbols", tmp_path / "given") == NAMED


def test_wrong_and_damaged_files_are_refused_by_name(cli, tmp_path, library, other):
    trace = library.write_trace(tmp_path / "a.data", ELSEWHERE)
    wrong = put(other.whole, tmp_path / "given/libshop.so.1")
    for data, why in ((other.whole.read_bytes(), f"it is of another build, {other.build_id}"),
                      (library.whole.read_bytes()[:-200], "it is cut short"), (b"text", "it is not an ELF file")):
        wrong.write_bytes(data)
        assert count_names(cli, trace, "--symbols", wrong.parent) == {"libshop!?": 4}
        assert f"{wrong} is not used for libshop: {why}" in cli.run("stacks", trace, "--symbols", wrong.parent).stderr


def test_the_recorded_path_is_not_enough(cli, tmp_path, library, other):
    mapped = put(other.whole, tmp_path / "libshop.so")
    assert count_names(cli, library.write_trace(tmp_path / "a.data", mapped)) == {"libshop!?": 4}
    without_id = library.write_trace(tmp_path / "b.data", mapped, build_id="")
    assert "from another machine" in cli.rows("stacks", without_id, "--unresolved")[0]["reason"]
    assert count_names(cli, without_id, "--symbols", put(library.whole, tmp_path / "given/libshop.so")) == NAMED


def test_a_fifo_is_never_opened(cli, tmp_path, library):
    os.mkfifo(tmp_path / "libshop.so")
    trace = library.write_trace(tmp_path / "a.data", tmp_path / "libshop.so")
    assert "libshop!?" in cli.run("stacks", trace, "--symbols", tmp_path, timeout=60).stdout


def test_save_keeps_the_names_of_its_events_alone(cli, tmp_path, library):
    trace = library.write_trace(tmp_path / "a.data", ELSEWHERE)
    cli.run("save", trace, "--symbols", library.whole, "-o", tmp_path / "all.tlark")
    cli.run("save", tmp_path / "all.tlark", "--end", 1.5, "-o", tmp_path / "part.tlark")
    assert count_names(cli, tmp_path / "all.tlark") == NAMED
    assert count_names(cli, tmp_path / "part.tlark") == count_names(cli, tmp_path / "all.tlark", "--end", 1.5) != {}


def test_an_address_changes_its_meaning_in_time(cli, tmp_path, library, other):
    assert library.functions["checkout"] == other.functions["refund"]
    with PerfWriter(tmp_path / "a.data") as perf:
        for at, built in ((1, library), (3, other), (5, library)):
            built.map(perf, at, put(built.whole, tmp_path / f"{at}/libshop.so"))
            perf.sample(at + 1, PID, PID, [BASE + library.functions["checkout"][0]])
    assert count_names(cli, tmp_path / "a.data") == {"libshop!checkout": 2, "libshop!refund": 1}


def test_a_return_address_belongs_to_the_call_before_it(cli, tmp_path, library):
    end = BASE + sum(library.functions["checkout"])
    with PerfWriter(tmp_path / "a.data") as perf:
        library.map(perf, None, ELSEWHERE)
        perf.sample(1, PID, PID, [TEXT, BASE + library.functions["discount"][0], end])
    folded = cli.run("stacks", tmp_path / "a.data", "--symbols", library.whole, "--format=folded").stdout
    assert "BROKEN;libshop!checkout;libshop!discount;kernel!? " in folded


def test_a_copy_of_kallsyms(cli, tmp_path):
    with PerfWriter(tmp_path / "a.data") as perf:
        for address, name in ((TEXT, b"[kernel.kallsyms]_text\0"), (TEXT + 2**28, b"/lib/modules/snd-pcm.ko.xz\0")):
            body = struct.pack("<iiQQQ", -1, 0, address, 0x10000, address if address == TEXT else 0) + name
            perf.side_band(None, MMAP, body, misc=KERNEL)
        for at, offset in enumerate((0x120, 0x200, 2**28 + 0x18)):
            perf.sample(1 + at, PID, PID, [TEXT + offset])
    lines = [(0, "T _text"), (0x100, "t __do_read"), (0x100, "T vfs_read"), (0x200, "T schedule"),
             (2**28 + 0x10, "t snd_open\t[snd_pcm]")]
    for shift, expected in ((0, {"kernel!vfs_read": 1, "kernel!schedule": 1, "snd_pcm!snd_open": 1}),
                            (0x100, {"kernel!?": 2, "snd_pcm!?": 1})):
        (tmp_path / "kallsyms").write_text("".join(f"{TEXT + shift + at:x} {rest}\n" for at, rest in lines))
        assert count_names(cli, tmp_path / "a.data", "--symbols", tmp_path / "kallsyms") == expected
    assert "another boot" in cli.run("stacks", tmp_path / "a.data", "--symbols", tmp_path).stderr


def test_a_perf_map(cli, tmp_path):
    with PerfWriter(tmp_path / "a.data") as perf:
        perf.mmap(None, PID, BASE, 0x1000, "//anon")
        for at, offset in enumerate((0, 0x28, 0x40, 0x100)):
            perf.sample(1 + at, PID, PID, [BASE + offset])
    (tmp_path / f"perf-{PID}.map").write_bytes(
        b"10000000 10 first one\n10000024 8 stale\n" + b"x" * 70000 + b"\n0x10000020 0x30 caf\xe9\n10000100 10 unfini")
    expected = {"jit!first one": 1, "jit!caf\ufffd": 2, "?!?": 1}
    assert count_names(cli, tmp_path / "a.data") == {"?!?": 4}
    assert count_names(cli, tmp_path / "a.data", "--symbols", tmp_path) == expected
    cli.run("save", tmp_path / "a.data", "--symbols", tmp_path, "-o", tmp_path / "a.tlark")
    assert count_names(cli, tmp_path / "a.tlark") == expected


def test_the_perf_map_of_dotnet(cli, tmp_path):
    lines = {
        "int32 [shop] Work::Count(int32)[QuickJitted]": "shop!Work.Count(int32)",
        "int32 [shop] Work::Count(int32)[OptimizedTier1]": "shop!Work.Count(int32)",
        "instance class [System.Runtime]System.Uri[] [Shop.Web] Shop.Cart`1[System.__Canon]::.ctor(uint8[])":
            "Shop.Web!Shop.Cart`1[System.__Canon]..ctor(uint8[])",
        "stub CreateHelper<DynamicHelper>": "jit!stub CreateHelper<DynamicHelper>",
        "LazyCompile:*add [native] app.js:3": "jit!LazyCompile:*add [native] app.js:3",
    }
    with PerfWriter(tmp_path / "a.data") as perf:
        perf.mmap(None, PID, BASE, 0x1000, "//anon")
        for i in range(len(lines)):
            perf.sample(1 + i, PID, PID, [BASE + 16 * i])
    text = "".join(f"{BASE + 16 * i:#x} 10 {line}\n" for i, line in enumerate(lines))
    (tmp_path / f"perf-{PID}.map").write_text(text)
    names = list(lines.values())
    assert count_names(cli, tmp_path / "a.data", "--symbols", tmp_path) == {name: names.count(name) for name in names}
