"""Requests, SQL commands and collections of real traces, held against the events that they are made from."""

import json
from collections import Counter

import pytest

from programs import SHARED

ETL, NETTRACE = SHARED / "corpus/etl", SHARED / "corpus/nettrace"


def test_module_timings(cli):
    trace = ETL / "iis-freb2.etl"
    expected = json.loads((ETL / "iis-freb2.etl.expected.json").read_text())["requests"]["all"]
    numbers = {request["context_id"]: number for number, request in enumerate(expected, 1)}
    begun, wanted = {}, Counter()
    for event in cli.rows("events", trace, "--type=(NOTIFY_MODULE|PRE_BEGIN_REQUEST)_(START|END)"):
        key = numbers[event["fields"]["ContextId"]], event["fields"]["ModuleName"]
        if event["name"].endswith("START"):
            begun.setdefault(key, []).append(event["time_ms"])
        else:
            wanted[key] += event["time_ms"] - begun[key].pop()
    got = Counter()
    for step in cli.rows("requests", trace, "--waterfall"):
        if (step["request"], step["name"]) in wanted:
            assert step["kind"] == "module"
            got[step["request"], step["name"]] += step["duration_ms"]
    assert {number for number, _ in got} == {1, 2, 3, 4, 5}
    assert got == pytest.approx(wanted, abs=1e-5)


def test_slow_requests_name_their_activity(cli):
    trace = NETTRACE / "webapp-net10.nettrace"
    slow = cli.rows("requests", trace, "--where=duration_ms > 1000")
    assert len(slow) == 4
    assert all(row["cause"] == "activity" and "ms in Lookup, which usually takes 0.0" in row["verdict"] for row in slow)
    failed = cli.rows("requests", trace, "--where=outcome == failure")
    assert len(failed) == 40 and all("InvalidOperationException: card declined" in row["verdict"] for row in failed)
    # Its samples are of wall-clock time, and its suspensions are the sampler's.
    assert {row["cause"] for row in cli.rows("requests", trace, "--text=/cpu")} == {"unexplained"}
    assert cli.rows("gc", trace) == [] and cli.rows("events", trace, "--type=SuspendEEStart", "--limit=1")


def test_entity_framework_commands(cli):
    trace = ETL / "diaghub-user.etl.zip"
    events = cli.rows("events", trace, "--type=DiagnosticSource/Activity")
    texts = [argument["Value"] for event in events for argument in event["fields"]["Arguments"]
             if argument["Key"] == "CommandText"]
    calls = cli.rows("requests", trace, "--calls")
    assert len(texts) == 55 and [call["text"] for call in calls] == texts
    assert all(call["kind"] == "sql" and call["duration_ms"] > 0 for call in calls)
    assert calls[0]["duration_ms"] == pytest.approx(41.14, abs=0.01)


@pytest.mark.parametrize("name", ["gcevents", "net.4.5.2.x64", "net.4.5.x86"])
def test_collections_match_perfview(cli, name):
    baseline = (ETL / f"{name}.baseline.txt").read_text(errors="replace")
    rows = cli.rows("gc", ETL / f"{name}.etl.zip")
    assert f"COUNT Microsoft-Windows-DotNETRuntime/GC/Stop:{len(rows)}\n" in baseline
    assert all(row["pause_ms"] >= row["duration_ms"] > 0 and row["after_bytes"] > 0 for row in rows)
