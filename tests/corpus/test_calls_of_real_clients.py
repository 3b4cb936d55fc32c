"""Recordings of Npgsql, Entity Framework and HttpClient, in which each request spends about 300 ms in one place."""

import pytest

from programs import SHARED

CLIENTS = SHARED / "cases/made/npgsql-and-http.tlark"


def test_each_call_has_its_time_and_outcome(cli):
    rows = cli.rows("requests", CLIENTS)
    causes, urls = {row["url"]: row["cause"] for row in rows}, {row["id"]: row["url"] for row in rows}
    assert [url for url in causes if causes[url] == "sql"] == [
        "/pg-async", "/pg-scalar", "/pg-sync", "/pg-error", "/ef", "/ef-stream", "/ef-cancel"]
    assert causes["/http-json"] == "outgoing_call"
    calls = cli.rows("requests", CLIENTS, "--calls")
    assert len(calls) == 17 and all(call["duration_ms"] for call in calls)
    assert [urls[call["request"]] for call in calls if call["failed"]] == [
        "/pg-error", "/ef-cancel", "/http-500", "/http-timeout"]


def test_each_npgsql_stop_ends_its_own_activity(cli):
    stops = cli.rows("events", CLIENTS, "--type=Npgsql.*Stop", '--where=StartStopActivity Contains "/1/)"')
    assert len(stops) == 9


def test_the_providers_that_perfview_enables_give_requests(cli):
    rows = cli.rows("requests", SHARED / "cases/made/perfview-default-providers.tlark")
    assert [(row["url"], row["status"], row["duration_ms"]) for row in rows] == [
        ("/http", 200, pytest.approx(312, abs=0.5)), ("/pg-scalar", 200, pytest.approx(304, abs=0.5)),
        ("/throw", None, None)]
