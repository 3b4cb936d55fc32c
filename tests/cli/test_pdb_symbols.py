"""Names from Windows PDBs: what is read, where they are found, and which are refused."""

import random
import shutil
import subprocess
import zipfile
from collections import Counter
from uuid import UUID

import pytest

from programs import BUILD
from symbol_files import SHOP, Pdb, count_names, write_pdb, write_windows_trace

GUID = UUID("01234567-89ab-cdef-0123-456789abcdef")
TOTAL = {"shop!shop::Cart::total": 1}


@pytest.fixture(scope="module")
def pdb(tmp_path_factory):
    return Pdb(tmp_path_factory.mktemp("pdb"), SHOP)


@pytest.fixture
def trace(pdb, tmp_path):
    return pdb.write_trace(tmp_path / "a.etl", [pdb.procedures["shop::Cart::total"][0]])


@pytest.mark.parametrize("arch", ["x86_64", "i686"])
def test_procedures_agree_with_llvm_pdbutil(cli, tmp_path, arch):
    many = "".join(f"int f{i}(int x) {{ return x * {i + 3} + {'x / 7 ^ ' * (i % 5)} {i}; }}\n" for i in range(150))
    pdb = Pdb(tmp_path / "built", SHOP + many, arch=arch)
    assert len(pdb.procedures) == 154
    edges = [offset for start, size in pdb.procedures.values() for offset in (start, start + size - 1)]
    starts = {start for start, _ in pdb.procedures.values()}
    gaps = [start + size for start, size in pdb.procedures.values() if start + size not in starts]
    trace = pdb.write_trace(tmp_path / "a.etl", edges + gaps)
    expected = Counter({f"shop!{name}": 2 for name in pdb.procedures}) + Counter({"shop!?": len(gaps)})
    assert count_names(cli, trace, "--symbols", pdb.path) == expected


@pytest.mark.parametrize("arch", ["x86_64", "i686"])
def test_public_symbols_serve_without_procedures(cli, tmp_path, arch):
    source = SHOP + 'extern "C" int __stdcall pay(int a, int b) { return a * b; }'
    pdb = Pdb(tmp_path / "built", source, arch=arch, debug=False)
    assert not pdb.procedures
    trace = pdb.write_trace(tmp_path / "a.etl", [start + 1 for start in pdb.publics.values()])
    names = ["shop::Cart::Cart", "shop::Cart::total", "checkout", "pay"]
    assert count_names(cli, trace, "--symbols", pdb.path) == {f"shop!{name}": 1 for name in names}


def test_stores_are_searched_in_any_case(cli, tmp_path, pdb, trace):
    stored = tmp_path / "store/SHOP.PDB" / pdb.key.lower()
    stored.mkdir(parents=True)
    shutil.copy(pdb.path, stored / "Shop.pdb")
    (row,) = cli.rows("stacks", trace, "--unresolved")
    assert row["reason"] == f"shop.pdb with the GUID and age {pdb.key} was not found."
    assert count_names(cli, trace, "--symbols", tmp_path / "store") == TOTAL
    cli.env["_NT_SYMBOL_PATH"] = f"C:\\symbols;cache*C:\\cache;srv*{tmp_path / 'store'}"
    assert count_names(cli, trace) == TOTAL


@pytest.mark.parametrize("tier", ["", "Sh"])
@pytest.mark.parametrize("pointer", [None, "{builds}/17/shop.pdb", "PATH:\\\\server\\builds\\17\\shop.pdb\r\n",
                                     "D:\\builds\\17\\shop.pdb"])
def test_stores_with_two_tiers_or_pointers(cli, tmp_path, pdb, trace, tier, pointer):
    stored, build = tmp_path / "share/store" / tier / "shop.pdb" / pdb.key, tmp_path / "share/builds/17"
    stored.mkdir(parents=True)
    if pointer:
        (stored / "file.ptr").write_text(pointer.format(builds=build.parent))
        (row,) = cli.rows("stacks", trace, "--unresolved", "--symbols", tmp_path / "share/store")
        assert "points to" in row["reason"]
        build.mkdir(parents=True)
    shutil.copy(pdb.path, build if pointer else stored)
    assert count_names(cli, trace, "--symbols", tmp_path / "share/store") == TOTAL


def test_the_compressed_container_is_named(cli, tmp_path, trace):
    (tmp_path / "shop.pdb").write_bytes(b"Microsoft MSFZ Container\r\n\x1aALD\0\0" + bytes(1000))
    (row,) = cli.rows("stacks", trace, "--unresolved", "--symbols", tmp_path / "shop.pdb")
    assert "MSFZ container" in row["reason"]


def test_a_zip_gives_its_pdbs_from_the_cache_too_and_save_keeps_the_names(cli, tmp_path, pdb, trace):
    packed = tmp_path / "in/a.etl.zip"
    packed.parent.mkdir()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.write(trace, "a.etl")
        archive.writestr(f"symbols\\shop.pdb\\{'0' * 33}\\shop.pdb", b"of another build")
        archive.writestr(f"../symbols\\shop.pdb\\{pdb.key}\\shop.pdb", pdb.path.read_bytes())
    for _ in range(2):
        assert count_names(cli, packed) == TOTAL
    assert cli.run("save", packed, "-o", tmp_path / "saved.tlark").stderr == ""
    assert "not used" not in cli.run("stacks", packed).stderr
    packed.unlink()
    assert count_names(cli, tmp_path / "saved.tlark") == TOTAL
    assert not list(tmp_path.rglob("*.pdb"))


@pytest.mark.parametrize("fault, why", [("guid", "of another build"), ("age", "of another build"),
                                        ("cut", "cut short or damaged"), ("text", "not a PDB"),
                                        ("portable", "a portable PDB")])
def test_a_wrong_file_is_refused_by_name(cli, tmp_path, pdb, fault, why):
    identity = ("shop.pdb", GUID if fault == "guid" else pdb.guid, pdb.age + (fault == "age"))
    trace = write_windows_trace(tmp_path / "a.etl", [pdb.procedures["checkout"][0]], identity)
    data = pdb.path.read_bytes()
    wrong = tmp_path / "given/shop.pdb"
    wrong.parent.mkdir()
    wrong.write_bytes({"cut": data[:-4096], "text": b"<html>", "portable": b"BSJB" + data[4:]}.get(fault, data))
    assert count_names(cli, trace, "--symbols", wrong.parent) == {"shop!?": 1}
    assert f"{wrong} is not used for shop: it is {why}" in cli.run("stacks", trace, "--symbols", wrong.parent).stderr
    assert str(wrong) in cli.rows("stacks", trace, "--symbols", wrong.parent, "--unresolved")[0]["reason"]


def test_useless_paths_are_named(cli, tmp_path, trace):
    (tmp_path / "notes.txt").write_text("hello")
    told = cli.run("types", trace, "--symbols", tmp_path / "gone", "--symbols", tmp_path / "notes.txt").stderr
    assert "gone: No such file" in told and "notes.txt is not used for symbols" in told


def test_ngen_sections_are_laid_out_by_the_image_size(cli, tmp_path):
    publics = [("A.B(Int32){shared}", 2, 0x10), ("[COLD] A.B(Int32){shared}", 2, 0x40), ("A.C()$##6000001", 2, 0x80)]
    write_pdb(tmp_path / "a.ni.pdb", GUID, publics, [0x1200, 0x100])
    for size, start in ((0x4000, 0x3000), (0x6000, 0x4000), (0x5000, None)):
        trace = write_windows_trace(tmp_path / f"{size}.etl", [(start or 0x3000) + at for at in (0x10, 0x41, 0x80)],
                                    ("a.ni.pdb", GUID, 1), size, "C:\\a.ni.dll")
        assert count_names(cli, trace) == ({"a!A.B(Int32)": 2, "a!A.C()": 1} if start else {"a!?": 3})


def test_rearranged_images(cli, tmp_path):
    omap = [(0x1000, 0x1100), (0x1020, 0), (0x1040, 0x10F0), (0x1060, 0)]
    write_pdb(tmp_path / "shop.pdb", GUID, [("first", 1, 0), ("second", 1, 0x100)], [0x200], omap)
    trace = write_windows_trace(tmp_path / "a.etl", [0x1000, 0x1030, 0x104F, 0x1050, 0x1100], ("shop.pdb", GUID, 1))
    assert count_names(cli, trace) == {"shop!second": 2, "shop!first": 1, "shop!?": 2}


def test_an_image_that_claims_to_repeat_its_code_is_refused(cli, tmp_path):
    omap = [(0x1000 + 0x100 * number, 0x1000) for number in range(60)]
    write_pdb(tmp_path / "shop.pdb", GUID, [(f"f{at}", 1, at) for at in range(0, 0x100, 0x10)], [0x200], omap)
    trace = write_windows_trace(tmp_path / "a.etl", [0x1000], ("shop.pdb", GUID, 1))
    assert "damaged" in cli.rows("stacks", trace, "--unresolved")[0]["reason"]


def test_damage_crashes_nothing(cli, tmp_path, pdb):
    small = write_pdb(tmp_path / "small.pdb", GUID, [("?a@b@@X", 1, 0)], [0x200], [(0x1000, 0x1000), (0x1100, 0)])
    chance, paths = random.Random(7), []
    for sound in (pdb.path.read_bytes(), small.read_bytes()):
        places = [at for at, byte in enumerate(sound) if byte not in (0, 255)]
        for _ in range(150):
            data = bytearray(sound)
            for at in chance.choices(places, k=chance.randint(1, 6)):
                data[min(at + chance.randrange(4), len(data) - 1)] = chance.choice([0, 1, 255, chance.randrange(256)])
            paths.append(tmp_path / str(len(paths)))
            paths[-1].write_bytes(data)
    done = subprocess.run([BUILD / "tests/fuzz/replay", "pdb", *paths], env=cli.env, capture_output=True, text=True)
    assert done.returncode == 0 and len(done.stdout.splitlines()) == 300, done.stderr
