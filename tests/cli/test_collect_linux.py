"""Machine-wide NetTrace files, as `dotnet-trace collect-linux` writes them."""

import pytest

from nettrace_writer import NettraceWriter, counted, varuint

METHOD = "instance void [shop] Shop.Cart::Add(int32)"


def write_trace(path, frequency=10**9):
    """Ten samples in two compilations of one method, then a wait of 500 ms."""
    with NettraceWriter(path, version=6, frequency=frequency) as trace:
        def system(id, name, *values):
            payload = b"".join(counted(value) if isinstance(value, str) else varuint(value) for value in values)
            trace.event(0, trace.event_type("Universal.System", id, name), payload)

        system(0, "ExistingProcess", 100, "shop", "Unknown")
        system(3, "ProcessMapping", 1, 0x10000, 0x1FFFF, 0, "/memfd:doublemapper (deleted)", 0)
        system(4, "ProcessSymbol", 0, 1, 0x11000, 0x110FF, METHOD + "[QuickJitted]")
        system(4, "ProcessSymbol", 1, 1, 0x12000, 0x120FF, METHOD + "[OptimizedTier1]")
        for at in range(1, 11):
            trace.event(at, trace.event_type("Universal.Events", 1, "cpu"), varuint(1),
                        stack=[0x11010 + at % 2 * 0x1000])
        trace.event(511, trace.event_type("Universal.Events", 2, "cswitch"), varuint(frequency // 2), stack=[0x11010])
    return path


def test_all_tiers_of_a_method_are_one_frame_of_its_assembly(cli, tmp_path):
    rows = cli.rows("stacks", write_trace(tmp_path / "a.nettrace"))
    assert {row["name"]: row["exclusive_count"] for row in rows if row["exclusive_count"]} == {
        "shop!Shop.Cart.Add(int32)": 10}


@pytest.mark.parametrize("frequency", [10**9, 10**7])
def test_a_switch_gives_the_time_that_its_thread_was_blocked(cli, tmp_path, frequency):
    [thread] = cli.rows("threads", write_trace(tmp_path / "a.nettrace", frequency))
    assert thread["blocked_ms"] == 500
