"""Text as people paste it, in real Windows traces."""

import pytest

from programs import SHARED

X86 = SHARED / "corpus/etl/net.4.5.x86.etl.zip"
X64 = SHARED / "corpus/etl/net.4.5.2.x64.etl.zip"


@pytest.mark.parametrize("trace, cases", [
    (X86, {("--where", r'FileName Contains "\Windows\System32\ntdll.dll"'): 91, ("--text", r"System32\drivers"): 424,
           ("--text", "Program Files (x86)"): 113, ("--where", "TypeName == “System.String”"): 2}),
    (X64, {("--type", "DiskIO/Read$", "--text", r"C:\Windows"): 1206}),
], ids=["x86", "x64"])
def test_counts(cli, trace, cases):
    assert {options: int(cli.run("events", trace, "--count", *options).stdout) for options in cases} == cases
