"""The kernel's events and a .NET process's in one trace."""

import bisect
from collections import defaultdict

from collector import Collector
from dotnet import ROUND, WebApp
from helper import Helper

ALICE, BOB = 61001, 61002


def count_outside_running_spans(cli, trace):
    """Returns how many Demo-Shop events there are, and how many of them a thread wrote while it seems not to run."""
    switches = defaultdict(list)
    for event in cli.rows("events", trace, "--type=^perf/Switch/"):
        switches[event["tid"]].append((event["time_ms"], event["name"].endswith("/In")))
    events = cli.rows("events", trace, "--type=^Demo-Shop/")
    outside = 0
    for event in events:
        own = switches[event["tid"]]
        before = bisect.bisect(own, (event["time_ms"], True))
        outside += not (own[before - 1][1] if before > 0 else own and not own[0][1])
    return len(events), outside


def test_a_threads_events_fall_inside_its_running_spans(cli, webapp):
    with Collector() as collector:
        with collector.recording("--pid", webapp.pid, "-p", "Demo-Shop"):
            # One at a time, a request runs for some tens of microseconds between two waits.
            webapp.load(["/fast"] * 200, clients=1)
            webapp.load(ROUND)
        total, outside = count_outside_running_spans(cli, collector.trace)
        assert total > 400 and outside == 0
        assert cli.info(collector.trace)["lost"] == 0


def test_a_wait_in_the_c_library_keeps_its_managed_callers(cli, webapp):
    webapp.get("/block?ms=1")
    with Collector() as collector:
        with collector.recording("--pid", webapp.pid, "--profile=web"):
            webapp.get("/block?ms=300")
        waits = {row["name"]: row["inclusive_ms"] for row in cli.rows("stacks", collector.trace, "--kind=thread-time")}
        assert max(ms for name, ms in waits.items() if name.startswith("webapp!Work.Block(")) > 290


def test_one_user_records_anothers_web_app_through_the_helper(cli):
    with Helper() as helper, WebApp(user=BOB) as web:
        with Collector(user=ALICE) as alone:
            with alone.recording("--pid", web.pid, "-p", "Demo-Shop"):
                web.get("/fast")
            assert not cli.rows("events", alone.trace, "--type=^Demo-Shop/") and "sudo" in alone.said

        with Collector(user=ALICE, helper=helper) as collector:
            with collector.recording("--pid", web.pid, "-p", "Demo-Shop"):
                web.load(["/fast"] * 20 + ["/cpu"] * 3)
            assert "warning" not in collector.said and collector.trace.stat().st_uid == ALICE
            assert len(cli.rows("events", collector.trace, "--type=^Demo-Shop/Order/Start")) == 20
            assert count_outside_running_spans(cli, collector.trace)[1] == 0
            names = [row["name"] for row in cli.rows("stacks", collector.trace)]
            assert any(name.startswith("webapp!") for name in names)
            assert any(name.startswith("kernel!") and name != "kernel!?" for name in names)
