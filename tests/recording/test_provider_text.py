"""Providers, provider files and profiles as Windows tools and editors write them."""

import re

import pytest

ALL = "0xffffffffffffffff"
SAVED_AS = {
    "utf-8": lambda text: text.encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
}


def record(cli, tmp_path, *options):
    """What `info` says of a short collection."""
    cli.run("collect", "-o", tmp_path / "out.tlark", *options, "--", "sleep", "0.01")
    return cli.run("info", tmp_path / "out.tlark").stdout


def providers(info):
    return re.search(r"Providers +(.*:0x.*)", info)[1].strip().split(", ")


@pytest.mark.parametrize("words, wanted", [
    (["IIS: WWW Server", "0xFFFFFFFE", "5"], ["IIS: WWW Server:0xfffffffe:5"]),
    (["IIS: WWW Server:0x2:3,Shop: ff"], ["IIS: WWW Server:0x2:3", "Shop:0xff:5"]),
    (["S:@EventIDsToEnable=1,2,3"], [f"S:{ALL}:5"]),
    (["S:@EventIDsToEnable=1, 2;@EventIDStacksToEnable=1,2,T:1"], [f"S:{ALL}:5:stacks", "T:0x1:5"]),
])
def test_a_provider_on_the_command_line(cli, tmp_path, words, wanted):
    assert providers(record(cli, tmp_path, "--profile=events", "-p", *words)) == wanted


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_a_provider_file(cli, tmp_path, saved_as):
    (tmp_path / "list.txt").write_bytes(SAVED_AS[saved_as](
        '"IIS: WWW Server"\t0xFFFFFFFE\t0x5\n'
        "; for the shop\n"
        "\n"
        "  Zoë-Shop 0x3 win:Warning  # orders\n"
        "{E13C0D23-CCBC-4E12-931B-D9CC2EEE27E4} 0x1 4 ; collections\n"
        "Active Directory: Core 0x10\n"
        'Cart:1:2:note="a #b";@EventIDsToEnable=1 2\n'))
    assert providers(record(cli, tmp_path, "--profile=events", "-pf", tmp_path / "list.txt")) == [
        "IIS: WWW Server:0xfffffffe:5", "Zoë-Shop:0x3:3", "Microsoft-Windows-DotNETRuntime:0x1:4",
        "Active Directory: Core:0x10:5", "Cart:0x1:2"]


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_a_profile(cli, tmp_path, saved_as):
    (tmp_path / "a.tlprofile").write_bytes(SAVED_AS[saved_as](
        "; Send us the file.\n"
        "[profile]\n"
        "name = Zoë's C:\\Logs\\\n"
        "Base=GC ; light\n"
        "Switches=True\n"
        "[PROVIDERS]\n"
        "  ; Old=Demo-Old\n"
        'Orders="Demo-Shop:0x1:4" ; only orders\n'))
    info = record(cli, tmp_path, "--profile", tmp_path / "a.tlprofile")
    assert providers(info) == ["Microsoft-Windows-DotNETRuntime:0x1:4", "Demo-Shop:0x1:4"]
    assert "Zoë's C:\\Logs\\" in info
    assert any("Switch" in row["name"] for row in cli.rows("types", tmp_path / "out.tlark"))
