"""SQL commands and HTTP calls, with the activity ids that their libraries really give them."""

from contextlib import contextmanager

import pytest

from nettrace_writer import NettraceWriter
from request_scenes import Core

HOSTING, COMMAND = "Microsoft.AspNetCore.Hosting.", "Microsoft.EntityFrameworkCore.Database.Command."
IN_HTTP_CLIENT, IN_TIMER, UNNAMED = [0x1010], [0x2010], [0x9010]


@pytest.fixture
def core(tmp_path):
    @contextmanager
    def write():
        with NettraceWriter(write.path) as out:
            web = Core(out)
            for key, provider, id, name, fields, opcode in [
                ("command", "Npgsql.Sql", 3, "CommandStart", "sql:string", 1),
                ("closed", "Npgsql.Sql", 4, "CommandStop", "", 2),
                ("execute", "Microsoft.Data.SqlClient.EventSource", 1, "BeginExecute", "objectId:i32", 1),
                ("executed", "Microsoft.Data.SqlClient.EventSource", 2, "EndExecute",
                 "objectId:i32 compositeState:i32 sqlExceptionNumber:i32", 2),
                ("headers", "System.Net.Http", 11, "ResponseHeadersStart", "", 1),
                ("body", "System.Net.Http", 13, "ResponseContentStart", "", 1),
            ]:
                web.types[key] = out.event_type(provider, id, name, fields, opcode=opcode)
            yield web
            out.module(900, "/app/Library.dll")
            out.method(900, 0x1000, 0x100, "System.Net.Http.HttpConnection", "ReadAsync")
            out.method(900, 0x2000, 0x100, "System.Threading.TimerQueue", "FireNextTimers")
    write.path = tmp_path / "core.nettrace"
    return write


def calls(cli, path):
    return [(row["text"], row["duration_ms"], row["failed"]) for row in cli.rows("requests", path, "--calls")]


@pytest.mark.parametrize("caller", [1, None])
def test_npgsql_stops_with_the_callers_id_unless_it_fails(cli, core, caller):
    with core() as web:
        if caller:
            web.start(0, caller, "/a")
        web.write("command", 10, (1, 1), "good", parent=caller)
        web.write("closed", 110, caller, tid=102)
        web.write("command", 120, (1, 2), "bad", parent=caller)
        web.write("closed", 320, (1, 2), tid=102)
        if caller:
            web.stop(330, caller)
    assert calls(cli, core.path) == [("good", 100, False), ("bad", 200, True)]
    assert [len(cli.rows("events", core.path, "--type=Npgsql", f"--where=DURATION_MSEC == {ms}"))
            for ms in (100, 200)] == [1, 1]


@pytest.mark.parametrize("first, second", [(1, 2), (2, 1)])
def test_npgsql_commands_at_once_are_told_apart_by_their_awaits(cli, core, first, second):
    with core() as web:
        web.start(0, 1, "/a")
        for number in 1, 2:
            web.write("command", 10, (1, number), f"select {number}", parent=1)
            web.write("await", 10, (1, number), 1, 0, number, 2)
        for at, number in (110, first), (310, second):
            web.write("resume", at, (1, number), 1, 0, number, tid=102)
            web.write("closed", at, 1, tid=102)
        web.stop(320, 1, tid=102)
    assert set(calls(cli, core.path)) == {(f"select {first}", 100, False), (f"select {second}", 300, False)}


@pytest.mark.parametrize("events, duration, failed", [
    ({12: "CommandExecuted"}, 2, False),
    ({12: "CommandExecuted", 310: "DataReaderDisposing"}, 300, False),
    ({310: "CommandCanceled"}, 300, True),
    ({310: "CommandError"}, 300, True),
])
def test_an_entity_framework_command_lasts_until_its_last_event(cli, core, events, duration, failed):
    with core() as web:
        web.start(0, 1, "/a")
        web.details(10, 1, COMMAND + "CommandExecuting", {"CommandId": "c1", "CommandText": "select"})
        for at, name in events.items():
            web.details(at, 1, COMMAND + name, {"CommandId": "c1"})
        web.stop(320, 1)
    assert calls(cli, core.path) == [("select", duration, failed)]


def test_entity_framework_and_its_driver_share_a_step_until_the_reader_closes(cli, core):
    with core() as web:
        web.start(0, 1, "/a")
        web.details(10, 1, COMMAND + "CommandExecuting", {"CommandId": "c1", "CommandText": "select"})
        web.write("command", 11, (1, 1), "select", parent=1)
        web.details(12, 1, COMMAND + "CommandExecuted", {"CommandId": "c1"})
        web.write("closed", 310, 1)
        web.stop(320, 1)
    assert calls(cli, core.path) == [("select", 300, False)]


def test_failures_of_sql_client_and_http_client(cli, core):
    with core() as web:
        web.start(0, 1, "/a")
        for at, (state, error) in enumerate([(1, 0), (5, 0), (0, 0), (4, 0), (2, 208)]):
            web.write("execute", 10 + at, 1, 7)
            web.write("executed", 10.5 + at, 1, 7, state, error)
        for at, status in enumerate([200, 304, 404, 500], 1):
            web.write("call", 20 + at, (1, at), "http", "host", 80, "/", parent=1)
            web.write("answer", 20.5 + at, (1, at), status)
        web.stop(30, 1)
    failures = [failed for *_, failed in calls(cli, core.path)]
    assert (failures[:5], failures[5:]) == ([False, False, True, True, True], [False, False, True, True])


@pytest.mark.parametrize("is_buffered, depth, stacks, duration", [
    (False, 1, [IN_HTTP_CLIENT, IN_HTTP_CLIENT], 210),
    (False, 1, [IN_HTTP_CLIENT, IN_TIMER], 110),
    (False, 4, [IN_TIMER, IN_HTTP_CLIENT], 10),
    (False, 4, [UNNAMED, UNNAMED], 110),
    (False, 1, [UNNAMED], 10),
    (True, 4, [UNNAMED], 10),
])
def test_a_call_lasts_while_the_program_awaits_its_body(cli, core, is_buffered, depth, stacks, duration):
    with core() as web:
        web.start(0, 1, "/a")
        web.write("call", 10, (1, 1), "http", "host", 80, "/", parent=1)
        web.write("headers", 19, (1, 1, 1), parent=(1, 1))
        if is_buffered:
            web.write("body", 19, (1, 1, 2), parent=(1, 1))
        web.write("answer", 20, (1, 1), 200)
        for number, stack in enumerate(stacks):
            tasks = range(10 * number, 10 * number + depth)
            for task in tasks:
                web.write("await", 20 + 100 * number, 1, 1, 0, task, 2, stack=UNNAMED)
            for task in tasks:
                web.write("resume", 120 + 100 * number, 1, 1, 0, task, stack=stack)
        web.stop(300, 1)
    assert calls(cli, core.path) == [("http://host:80/", duration, False)]


@pytest.mark.parametrize("starts, stops", [
    (["BeginRequest"], ["EndRequest"]),
    (["HttpRequestIn.Start"], ["HttpRequestIn.Stop"]),
    (["HttpRequestIn.Start", "BeginRequest"], ["EndRequest", "HttpRequestIn.Stop"]),
])
def test_diagnostic_source_alone_gives_each_request_once(cli, core, starts, stops):
    with core() as web:
        for id in 1, 2:
            for name in starts:
                web.details(id, id, HOSTING + name, {"Method": "GET", "Path": f"/{id}"})
        for id in 1, 2:
            for name in stops:
                web.details(100 * id + id, id, HOSTING + name, {"TraceIdentifier": f"r{id}", "StatusCode": 200})
    assert [(row["url"], row["status"], row["duration_ms"]) for row in cli.rows("requests", core.path)] == [
        ("/1", 200, 100), ("/2", 200, 200)]
