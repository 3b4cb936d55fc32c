"""Managed names in PerfView's own trace: from its method events, and from the NGEN PDBs in its zip."""

from programs import SHARED

TRACE = SHARED / "corpus/etl/net.4.5.x86.etl.zip"

# Each calls the next in the .NET Framework, which holds only if the PDB's sections were laid out rightly.
CALLS = ["System.Text.StringBuilder.AppendHelper(System.String)", "System.Text.StringBuilder.Append(Char*, Int32)",
         "System.Text.StringBuilder.ExpandByABlock(Int32)"]


def test_names_from_events_and_from_ngen_pdbs(cli):
    samples = {row["name"]: row["inclusive_count"] for row in cli.rows("stacks", TRACE)}
    assert samples["test!Test.Main()"] > 2000 and samples["clr!@NewArray1ValueType"] > 0
    assert any(name.startswith("mscorlib!System.") for name in samples) and "mscorlib!?" not in samples
    folded = cli.run("stacks", TRACE, "--kind=events", "--type=AllocationTick", "--format=folded").stdout
    assert ";".join(f"mscorlib!{name}" for name in CALLS) in folded
