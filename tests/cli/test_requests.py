"""The request model and its verdicts, on generated traces."""

import random
import struct
from contextlib import contextmanager
from datetime import timedelta

import pytest

from etl_writer import BOOT, EtlWriter, astr, provider_guid, wstr
from nettrace_writer import NettraceWriter
from request_scenes import GENERAL, Core, Iis, context
from rows import pick


@pytest.fixture
def iis(tmp_path):
    @contextmanager
    def write(name="iis.etl", machine=None, **options):
        with EtlWriter(tmp_path / name, **options) as etl:
            yield Iis(etl, machine)
    write.path = tmp_path / "iis.etl"
    return write


@pytest.fixture
def core(tmp_path):
    @contextmanager
    def write():
        with NettraceWriter(write.path) as out:
            web = Core(out)
            web.out = out
            yield web
    write.path = tmp_path / "core.nettrace"
    return write


def requests(cli, *args):
    """The rows, each checked for what must hold of any."""
    rows = cli.rows("requests", *args)
    for row in rows:
        known = row["split_ms"].values()
        assert row["seen_ms"] >= 0 and min(known) >= 0
        assert sum(known) == pytest.approx(row["seen_ms"], abs=1e-6)
        assert row["split_ms"][row["cause"]] == max(known)
        assert row["duration_ms"] == (None if row["missing"] else row["seen_ms"])
        assert not (row["missing"] and row["outcome"] == "success")
    return rows


def shares(row):
    return {cause: ms for cause, ms in row["split_ms"].items() if ms}


def test_layers_count_once(cli, iis):
    with iis() as web:
        web.parse(10, 1, "http://shop:80/cart.aspx?id=7")
        web.start(40, 1, "http://shop:80/cart.aspx?id=7")
        web.asp_net(41, 1, 1, astr("GET") + astr("/cart.aspx") + astr("id=7"))
        web.asp_net(141, 1, 7, wstr("domain"), tid=102)
        web.send(150, 1)
        web.end(151, 1, tid=102)
        web.asp_net(152, 1, 2, tid=102)
        web.send(153, 1, id=10)
        web.log(900, "/cart.aspx", 141)
        web.log(901, "/cart.aspx", 5)
    rows = requests(cli, iis.path)
    assert pick(rows, "duration_ms", "status", "layers") == [
        (141, 200, ["HTTP.sys", "IIS", "ASP.NET", "IIS-Logging"]), (5, 200, ["IIS-Logging"])]
    assert rows[0]["verdict"].startswith("100 of 141 ms in the ASP.NET thread pool queue")
    assert pick(rows, "url", "path", "pid")[0] == ("http://shop:80/cart.aspx?id=7", "http://shop:80/cart.aspx", 100)
    assert pick(cli.rows("requests", iis.path, "--waterfall", "--limit=1"), "kind", "name", "duration_ms") == [
        ("queue", "HTTP.sys queue", 30), ("layer", "IIS", 111), ("layer", "ASP.NET", 110),
        ("queue", "ASP.NET thread pool queue", 100)]


def test_layers_in_two_files_of_one_machine(cli, iis, tmp_path):
    with iis("http.etl") as web:
        web.parse(10, 1, "http://shop:80/a")
        web.send(30, 1)
    with iis(machine="WEB1") as web:
        web.request(15, 1, "http://shop:80/a", 10)
    assert pick(requests(cli, tmp_path / "http.etl", iis.path), "machine", "duration_ms", "layers") == [
        ("WEB1", 20, ["HTTP.sys", "IIS"])]


@pytest.mark.parametrize("outer, inner, has_managed_modules", [
    ("/cart", "/cart", False), ("/caf\xe9 au lait", "/caf%C3%A9%20au%20lait", False), ("/cart", "/cart", True)])
def test_asp_net_core_inside_iis(cli, iis, outer, inner, has_managed_modules):
    with iis() as web:
        hosting = web.etl.event_source("Microsoft.AspNetCore.Hosting", {
            "Request/Start": "method:UnicodeString path:UnicodeString", "Request/Stop": ""})
        hosting.manifest(1, pid=100, tid=102)
        ids = {"activity": provider_guid("any id"), "pid": 100, "tid": 102}
        web.start(10, 1, "http://shop:80/app" + outer)
        if has_managed_modules:
            web.asp_net(10.5, 1, 1, astr("GET") + astr("/app/cart") + astr(""))
        web.start(11, 2, "http://shop:80/logo.png")
        hosting.write(12, "Request/Start", "GET", inner, **ids)
        hosting.write(50, "Request/Stop", **ids)
        web.end(51, 1)
        web.end(52, 2)
    assert pick(requests(cli, iis.path), "duration_ms", "layers") == [
        (41, ["IIS", *["ASP.NET"] * has_managed_modules, "ASP.NET Core"]), (41, ["IIS"])]


def write_parent_and_child(web, skipped=()):
    """The order is that of Microsoft's KB 2901671."""
    events = {
        "start": lambda: web.start(10, 1, "/"),
        "script": lambda: web.asp_net(11, 1, 1, astr("GET") + astr("/") + astr("")),
        "enter": lambda: web.enter(12, 1, "DefaultDocumentModule"),
        "open": lambda: web.child_start(13, 1, "/home.aspx"),
        "inner start": lambda: web.start(14, 1, "/home.aspx"),
        "inner script": lambda: web.asp_net(15, 1, 1, astr("GET") + astr("/home.aspx") + astr("")),
        "inner enter": lambda: web.enter(16, 1, "Handler"),
        "inner leave": lambda: web.leave(916, 1, "Handler"),
        "inner end": lambda: web.end(917, 1, 404),
        "close": lambda: web.child_end(918, 1),
        "inner script end": lambda: web.asp_net(919, 1, 2),
        "leave": lambda: web.leave(920, 1, "DefaultDocumentModule"),
        "end": lambda: web.end(930, 1),
        "script end": lambda: web.asp_net(931, 1, 2),
    }
    for name, write in events.items():
        if not (skipped(name) if callable(skipped) else name in skipped):
            write()


@pytest.mark.parametrize("lost", [(), ["inner start"], ["inner end"], ["close"], ["inner start", "inner end"]])
def test_a_child_request_is_part_of_its_parent(cli, iis, lost):
    with iis() as web:
        write_parent_and_child(web, lost)
    assert pick(requests(cli, iis.path), "url", "duration_ms", "status", "culprit") == [("/", 920, 200, "Handler")]
    assert ("Child request", "/home.aspx") in pick(cli.rows("requests", iis.path, "--waterfall"), "name", "text")
    ends = cli.rows("events", iis.path, "--type=GENERAL_REQUEST_END", "--where=DURATION_MSEC > 910")
    assert lost or pick(ends, "time_ms") == [(930,)]


def test_child_requests_seen_in_part(cli, iis):
    with iis() as web:
        write_parent_and_child(web, lambda name: "script" not in name)
    assert pick(requests(cli, iis.path), "url", "duration_ms") == [("/", 920)]
    with iis("late.etl") as web:
        write_parent_and_child(web, ["start", "script", "enter", "open", "inner start", "inner script", "inner enter"])
    assert pick(requests(cli, iis.path.with_name("late.etl")), "missing") == [("start",)]


def test_asp_net_has_an_id_of_its_own(cli, iis):
    """A call that goes on from another request's thread, and fails."""
    with iis() as web:
        source = web.etl.event_source("Microsoft-Windows-ASPNET", {"RequestSend": "", "Request/Start": "",
                                                                   "Request/Stop": ""})
        source.manifest(1, pid=100, tid=101)
        ids = {"activity": provider_guid("ASP.NET's"), "pid": 100}
        web.start(10, 1, "/a")
        source.write(11, "RequestSend", activity=context(1), related=ids["activity"], pid=100, tid=101)
        source.write(12, "Request/Start", tid=101, **ids)
        web.start(15, 2, "/b", tid=102)
        web.sql(20, 7, "SELECT 1", tid=102, activity=ids["activity"])
        web.sql(320, 7, tid=102, activity=ids["activity"])
        source.write(329, "Request/Stop", tid=101, **ids)
        web.end(330, 1)
        web.end(340, 2)
    assert [shares(row) for row in requests(cli, iis.path)] == [{"sql": 300, "unexplained": 20}, {"unexplained": 325}]


def test_the_endings_of_http_sys(cli, iis):
    cached, refusal = struct.pack("<QII", 0, 1, 700), bytes(8) + astr("QueueFull") + wstr("Pool")
    with iis() as web:
        for number, (id, payload) in enumerate([(16, cached), (17, cached), (64, refusal), (65, refusal),
                                                (14, struct.pack("<QH", 0, 200))], 1):
            web.parse(10 * number, number, "/a")
            web.http_sys(10 * number + 5, number, id, payload)
    assert pick(requests(cli, iis.path), "duration_ms", "status", "bytes_sent", "outcome", "failed_in") == [
        (5, None, 700, "unknown", None), (5, 304, 700, "success", None),
        *[(5, None, None, "failure", "HTTP.sys (QueueFull)")] * 2, (5, 200, None, "failure", "HTTP.sys (SendError)")]


def test_the_queue_of_fast_cgi(cli, iis):
    with iis() as web:
        web.start(10, 1, "/a.php")
        web.enter(11, 1, "FastCgiModule")
        web.fast_cgi(12, 1, 16, bytes(8))
        web.fast_cgi(812, 1, 17, wstr("php-cgi.exe") + bytes(12))
        web.leave(900, 1, "FastCgiModule")
        web.end(910, 1)
    assert requests(cli, iis.path)[0]["verdict"] == "800 of 900 ms in the FastCGI queue."


@pytest.mark.parametrize("provider, id, start, fields, values, stop, stop_fields, stop_values, cause", [
    ("Npgsql.Sql", 3, "CommandStart", "sql:string", ["text"], "CommandStop", "", [], "sql"),
    ("Microsoft.Data.SqlClient.EventSource", 1, "BeginExecute",
     "objectId:i32 dataSource:string database:string commandText:string", [7, "db", "shop", "text"],
     "EndExecute", "objectId:i32 compositeState:i32 sqlExceptionNumber:i32", [7, 1, 0], "sql"),
    ("System.Diagnostics.Eventing.FrameworkEventSource", 140, "GetResponseStart", "id:i64 uri:string", [7, "text"],
     "GetResponseStop", "id:i64", [7], "outgoing_call"),
])
def test_calls_of_other_libraries(cli, core, provider, id, start, fields, values, stop, stop_fields, stop_values,
                                  cause):
    with core() as web:
        web.types["out"] = web.out.event_type(provider, id, start, fields, opcode=1)
        web.types["back"] = web.out.event_type(provider, id + 1, stop, stop_fields, opcode=2)
        web.start(10, 1, "/a")
        web.write("out", 20, (1, 1), *values, parent=1)
        web.write("back", 320, (1, 1), *stop_values, tid=102)
        web.stop(330, 1, tid=102)
    [row] = requests(cli, core.path)
    assert (shares(row), row["culprit"]) == ({cause: 300, "unexplained": 20}, "text")


def test_verdict_compares_with_the_url(cli, iis):
    with iis() as web:
        for number in range(1, 6):
            web.request(number * 10, number, f"/a?n={number}", 1.2, "Auth")
            web.request(number * 10 + 2, number + 10, "/b", 7.2, "Auth")
        web.request(100, 6, "/a", 2004.2, "Auth")
        web.request(3000, 7, "/a", 500.2, "Rewrite")
    rows = requests(cli, iis.path, "--sort=-duration_ms", "--limit=2")
    assert pick(rows, "cause", "culprit", "median_ms", "verdict") == [
        ("module", "Auth", 1.2, "2,004 of 2,004 ms in Auth, which usually takes 1 ms."),
        ("module", "Rewrite", 1.2, "500 of 500 ms in Rewrite, where this URL usually spends no time.")]
    assert "context switches" in rows[0]["advice"]


def test_sql_under_iis(cli, iis):
    with iis() as web:
        web.start(10, 1, "/orders")
        web.enter(11, 1, "ManagedPipelineHandler")
        web.sql(12, 7, "SELECT *\r\n  FROM Orders")
        web.sql(13, 8, "DELETE FROM Sessions", tid=102)
        web.sql(20, 8, tid=102)
        web.sql(912, 7, tid=102)
        web.leave(914, 1, "ManagedPipelineHandler", tid=102)
        web.end(915, 1, tid=102)
    [row] = requests(cli, iis.path)
    assert (row["cause"], shares(row)) == ("sql", {"sql": 900, "module": 3, "unexplained": 2})
    assert row["verdict"] == "900 of 905 ms in the SQL command “SELECT * FROM Orders”."
    assert pick(cli.rows("requests", iis.path, "--calls"), "request", "duration_ms", "text") == [
        (1, 900, "SELECT *\r\n  FROM Orders"), (None, 7, "DELETE FROM Sessions")]
    assert pick(cli.rows("requests", iis.path, "--calls", "--text=delete"), "duration_ms") == [(7,)]


def test_failure_names_module_and_exception(cli, iis):
    with iis() as web:
        web.start(10, 1, "/pay")
        web.throw(11, "System.IO.IOException", "someone else's", tid=102)
        web.throw(12, "System.InvalidOperationException", "card\ndeclined")
        web.set_error(13, 1, "ManagedPipelineHandler", 500)
        web.end(14, 1, 500, 19)
    [row] = requests(cli, iis.path)
    assert pick([row], "outcome", "failed_in", "exception") == [
        ("failure", "ManagedPipelineHandler", "System.InvalidOperationException: card\ndeclined")]
    assert row["verdict"].startswith("Failed with status 500.19, set by ManagedPipelineHandler, after "
                                     "“System.InvalidOperationException: card declined”; the trace does not explain")
    assert "Next time collect module notifications" in row["advice"] and "collect" not in row["verdict"]


@pytest.mark.parametrize("reason, split", [
    (6, {"cpu": 35, "blocked": 300, "cpu_wait": 65}),
    (15, {"cpu": 35, "module": 300, "cpu_wait": 65}),  # WrQueue: the thread had left the request, and waited for work
])
def test_thread_states(cli, iis, reason, split):
    with iis() as web:
        web.etl.switch(5, 0, 101)
        web.start(10, 1, "/a")
        web.enter(10, 1, "Handler")
        web.etl.switch(30, 101, 0, wait_reason=reason)
        web.etl.ready(330, 101)
        web.etl.switch(395, 0, 101)
        web.leave(410, 1, "Handler")
        web.end(410, 1)
        web.etl.switch(420, 101, 0)
    [row] = requests(cli, iis.path)
    assert shares(row) == split


@pytest.mark.parametrize("modules, cause", [
    (["ntdll", "KernelBase", "clr", "kernel32", "ntdll"], "unexplained"),
    (["ntdll", "KernelBase", "clr", "System.Web.ni", "clr", "kernel32", "ntdll"], "blocked"),
    (["ntdll", "KernelBase", "clr"], "blocked"),
])
def test_an_idle_thread_without_symbols(cli, iis, modules, cause):
    """The last stack is broken, so managed code may lie beyond its end."""
    bases = {module: 0x10000 * (i + 1) for i, module in enumerate(set(modules))}
    with iis() as web:
        for module, base in bases.items():
            web.etl.image(0, 100, base, 0x1000, f"C:\\Windows\\{module}.dll")
        web.etl.switch(5, 0, 101)
        web.start(10, 1, "/a")
        web.etl.switch(20, 101, 0)
        web.etl.switch(900, 0, 101)
        web.etl.stack(900, 900, 100, 101, [bases[module] + 8 for module in modules])
        web.end(910, 1)
        web.etl.switch(920, 101, 0)
    assert shares(requests(cli, iis.path)[0]) == {"cpu": 20, cause: 880}


def test_kestrel_tells_of_a_request_that_began_before_the_trace(cli, core):
    with core() as web:
        web.types["done"] = web.out.event_type("Microsoft-AspNetCore-Server-Kestrel", 4, "RequestStop",
                                               "requestId:string path:string method:string", opcode=2)
        web.write("done", 5, None, "A:1", "/early", "GET")
        web.start(10, 1, "/a")
        web.stop(30, 1)
    assert pick(requests(cli, core.path), "url", "missing", "duration_ms") == [
        ("/early", "start", None), ("/a", None, 20)]


def test_other_work_of_an_idle_thread_is_not_counted(cli, iis):
    with iis() as web:
        web.etl.switch(5, 0, 101)
        web.start(10, 1, "/a")
        for leaves, returns in ((20, 100), (800, 900)):
            web.etl.switch(leaves, 101, 0, wait_reason=15)
            web.etl.switch(returns, 0, 101)
        web.end(910, 1)
        web.etl.switch(920, 101, 0)
    assert shares(requests(cli, iis.path)[0]) == {"cpu": 20, "unexplained": 880}


def test_cpu_from_samples_alone(cli, iis):
    with iis() as web:
        web.etl.sampling(0, 1)
        web.start(10, 1, "/a")
        for at in range(11, 100):
            web.etl.sample(at, 101, 0x1000)
        web.end(110, 1)
    [row] = requests(cli, iis.path)
    assert row["split_ms"]["cpu"] == pytest.approx(89, abs=1) and "on a CPU, as samples estimate it" in row["verdict"]


def test_gc_delays_only_those_that_want_to_run(cli, iis):
    with iis() as web:
        for number, at in enumerate((0, 2000, 4000, 6000), 1):
            web.start(at + 10, number, "/a")
            if number in (2, 3):
                web.sql(at + 10, number, "SELECT 1")
            if number == 4:
                web.suspend(at + 100, reason=0)
                web.restart(at + 900)
            else:
                web.collect(at + 100, at + 900, number)
            if number in (2, 3):
                web.sql(at + (1010 if number == 2 else 901), number)
            web.end(at + 1010, number)
    assert [shares(row) for row in requests(cli, iis.path)] == [
        {"gc": 800, "unexplained": 200}, {"sql": 1000}, {"gc": 800, "sql": 91, "unexplained": 109},
        {"unexplained": 1000}]
    steps = cli.rows("requests", iis.path, "--waterfall", "--where=id == 2")
    assert pick(steps, "kind", "offset_ms", "duration_ms") == [("sql", 0, 1000), ("gc", 90, 800)]


@pytest.mark.parametrize("blocks, wakes, split", [
    (101, 200, {"cpu": 900, "gc": 100}),
    (50, 900, {"cpu": 150, "blocked": 850}),
    (101, 900, {"cpu": 200, "gc": 1, "blocked": 799}),
])
def test_suspended_or_asleep(cli, iis, blocks, wakes, split):
    """There are pauses from 100 to 200 ms and, where the thread sleeps that long, from 800 to 900 ms."""
    with iis() as web:
        web.etl.switch(5, 0, 101, cpu=1)
        web.start(10, 1, "/a")
        web.etl.switch(blocks, 101, 0, cpu=1)
        web.collect(100, 200)
        if wakes == 900:
            web.collect(800, 900, 2)
        web.etl.switch(wakes, 0, 101, cpu=1)
        web.end(1010, 1)
        web.etl.switch(1020, 101, 0, cpu=1)
    assert shares(requests(cli, iis.path)[0]) == split


def test_missing_ends_and_reused_ids_under_iis(cli, iis):
    with iis() as web:
        web.leave(5, 1, "Old")
        web.end(6, 1)
        web.start(10, 2, "/lost-end")
        web.start(500, 2, "/same-id")
        web.end(510, 2)
        web.end(520, 2, 503)
        web.start(600, 3, "/hung")
        web.enter(601, 3, "Session")
        web.request(700, 4, "/last", 300)
    rows = requests(cli, iis.path)
    assert pick(rows, "url", "duration_ms", "missing", "outcome") == [
        (None, None, "start", "incomplete"), ("/lost-end", None, "end", "incomplete"),
        ("/same-id", 10, None, "success"), (None, None, "start", "failure"),
        ("/hung", None, "end", "incomplete"), ("/last", 300, None, "success")]
    assert rows[1]["seen_ms"] == 0
    assert rows[4]["verdict"] == "The trace lacks its end; 399 of the 400 ms seen in Session."


def test_times_out_of_order(cli, iis):
    with iis() as web:
        web.start(100, 1, "/a")
        web.end(90, 1)
    assert sorted(pick(requests(cli, iis.path), "missing", "duration_ms")) == [("end", None), ("start", None)]


def test_activities_and_calls_follow_a_request_across_threads(cli, core):
    with core() as web:
        web.start(10, 1, "/a", "A")
        web.write("begin", 11, (1, 1), 1, parent=1)
        web.write("call", 12, (1, 1, 1), "https", "pay", 443, "/charge", parent=(1, 1))
        web.start(13, 2, "/b", "B")
        web.write("begin", 14, (2, 1), 2, parent=2)
        web.write("answer", 712, (1, 1, 1), 200, tid=102)
        web.write("finish", 714, (2, 1), 2, tid=102)
        web.stop(715, 2, "B", tid=102)
        web.write("finish", 811, (1, 1), 1, tid=103)
        web.stop(812, 1, "A", 404, tid=103)
    rows = requests(cli, core.path)
    assert pick(rows, "status", "cause", "culprit") == [
        (404, "outgoing_call", "https://pay:443/charge"), (200, "activity", "Work")]
    assert shares(rows[0]) == {"outgoing_call": 700, "activity": 100, "unexplained": 2}
    assert pick(cli.rows("requests", core.path, "--waterfall"), "request", "depth", "name", "own_ms") == [
        (1, 0, "Work", 100), (1, 1, "HTTP", 700), (2, 0, "Work", 700)]


def test_many_sql_commands_and_a_blocking_wait(cli, core):
    command = "Microsoft.EntityFrameworkCore.Database.Command.Command"
    with core() as web:
        web.start(0, 1, "/list")
        for n in range(30):
            web.details(1 + 10 * n, 1, command + "Executing", {"CommandId": n, "CommandText": f"SELECT {n}"})
            web.details(1 + 10 * n + (9 if n == 7 else 8), 1, command + "Executed", {"CommandId": n})
        web.stop(301, 1)
        web.start(400, 2, "/result")
        web.write("await", 401, 2, 0, 0, 55, 1, stack=[0x1010])
        web.write("resume", 701, None, 0, 0, 55)
        web.write("unhandled", 702, 2)
        web.stop(702, 2)
        web.out.method(800, 0x1000, 0x100, "Shop.Cart+<Total>d__3", "MoveNext")
    rows = requests(cli, core.path)
    assert pick(rows, "status", "outcome", "cause") == [(None, "unknown", "sql"), (None, "failure", "blocked")]
    assert rows[0]["verdict"].startswith("241 of 301 ms in 30 SQL commands; the longest, “SELECT 7”, took 9 ms")
    assert "300 of 302 ms blocked on a task in Shop.Cart.Total" in rows[1]["verdict"]
    assert len(rows[1]["stack"]) == 1


def test_overlapping_requests_with_one_id(cli, core):
    with core() as web:
        web.start(10, 3, "/first", "A")
        web.start(20, 3, "/second", "B")
        web.stop(100, 3, "A", 201, tid=102)
        web.stop(300, 3, "B", 202, tid=102)
    rows = requests(cli, core.path)
    assert pick(rows, "url", "duration_ms", "status") == [("/first", 90, 201), ("/second", 280, 202)]
    assert all("same id" in row["verdict"] for row in rows)


def test_a_lost_stop_and_start_join_nothing(cli, core):
    with core() as web:
        web.start(10, 3, "/a", "A")
        web.out.lose(4)
        web.stop(900, 3, "B")
        web.start(1000, 4, "/c")
        web.out.lose(1)
        web.start(1500, 4, "/d")
        web.stop(1510, 4)
    assert pick(requests(cli, core.path), "url", "duration_ms", "missing") == [
        ("/a", None, "end"), (None, None, "start"), ("/c", None, "end"), ("/d", 10, None)]


def test_without_activity_ids(cli, core):
    with core() as web:
        for at, name in ((10, "A"), (20, "B")):
            web.start(at, None, f"/{name}", name)
        web.stop(30, None, "A")
        web.stop(50, None, "B", tid=102)
        web.start(100, None, "/alone")
        web.stop(105, None, tid=102)
        web.start(200, None, "/x")
        web.start(210, None, "/y", tid=102)
        web.stop(220, None, tid=102)
        web.stop(230, None)
        web.start(300, None, "/after")
        web.stop(307, None)
    rows = requests(cli, core.path)
    assert pick(rows, "url", "duration_ms") == [
        ("/A", 20), ("/B", 30), ("/alone", 5), ("/x", None), ("/y", None), ("/after", 7)]
    assert "cannot be told" in rows[3]["verdict"] and "keyword 0x80" in rows[3]["advice"]


@pytest.mark.parametrize("seed", range(4))
def test_lost_events_never_make_a_wrong_duration(cli, iis, core, seed):
    """Requests overlap and reuse ids, and a fifth of their events are dropped."""
    chance, events, truth = random.Random(seed), [], {}
    for lane in range(1, 9):
        at = chance.randrange(1, 50)
        for turn in range(25):
            name, length = f"/{lane}/{turn}", chance.randrange(4, 90)
            truth[name] = length
            events += [(at + offset, step, lane, turn, name) for step, offset in enumerate((0, 1, length - 1, length))]
            at += length + chance.randrange(1, 9)
    kept = [event for event in sorted(events) if chance.random() > 0.2]
    with iis() as native, core() as web:
        for at, step, lane, turn, name in kept:
            tid, number = chance.choice((101, 102)), lane * 100 + turn
            [lambda: native.start(at, number, name, tid=tid), lambda: native.enter(at, number, "M", tid=tid),
             lambda: native.leave(at, number, "M", tid=tid), lambda: native.end(at, number, tid=tid)][step]()
            [lambda: web.start(at, lane, name, name, tid=tid),
             lambda: web.write("begin", at, (lane, 1), turn, parent=lane, tid=tid),
             lambda: web.write("finish", at, (lane, 1), turn, tid=tid),
             lambda: web.stop(at, lane, name, tid=tid)][step]()
    whole = {event[4] for event in kept if event[1] == 0} & {event[4] for event in kept if event[1] == 3}
    for path in (iis.path, core.path):
        timed = {row["url"]: row["duration_ms"] for row in requests(cli, path) if row["duration_ms"] is not None}
        assert timed == {name: truth[name] for name in whole}


@pytest.mark.parametrize("seed", range(2))
def test_events_in_any_order(cli, iis, core, seed):
    chance = random.Random(seed)
    one = chance.choice
    command = "Microsoft.EntityFrameworkCore.Database.Command.Command"
    with iis() as native, core() as web:
        for at in sorted(chance.randrange(1, 2000) for _ in range(3000)):
            n, tid, name = one((1, 2, 3, 4)), one((101, 102)), one((None, "A", "B", "C"))
            id, parent = one((None, n, n, (n, 1))), one((None, n))
            one([
                lambda: native.parse(at, n, "/a"), lambda: native.send(at, n), lambda: native.log(at, "/a", n),
                lambda: native.start(at, n, "/a", tid=tid), lambda: native.end(at, n, tid=tid),
                lambda: native.child_start(at, n, "/b"), lambda: native.child_end(at, n),
                lambda: native.enter(at, n, name or "", tid=tid), lambda: native.leave(at, n, name or "", tid=tid),
                lambda: native.asp_net(at, n, one((1, 2, 3, 4, 7, 18, 19)), bytes(4), tid),
                lambda: native.sql(at, n, name, tid), lambda: native.throw(at, "E", "", tid),
                lambda: native.suspend(at, one((0, 1, 6)), tid=tid), lambda: native.restart(at, tid=tid),
                lambda: native.gc_start(at, n, kind=n - 1), lambda: native.gc_stop(at, n),
                lambda: native.clr(at, one((57, 81, 91)), bytes(16), tid),
                lambda: native.etl.switch(at, *one(((tid, 0), (0, tid))), wait_reason=one((6, 15)), cpu=tid - 101),
            ])()
            one([
                lambda: web.start(at, id, "/a", name, tid=tid), lambda: web.stop(at, id, name, tid=tid),
                lambda: web.write(one(("begin", "finish", "answer")), at, id, n, parent=parent, tid=tid),
                lambda: web.write("call", at, id, "http", "a", 1, "/", parent=parent, tid=tid),
                lambda: web.write("await", at, id, 0, 0, n, one((1, 2)), tid=tid, stack=[n]),
                lambda: web.write("resume", at, id, 0, 0, n, tid=tid), lambda: web.write("unhandled", at, id, tid=tid),
                lambda: web.details(at, id, command + one(("Executing", "Executed")), {name or "CommandId": n}),
                lambda: web.out.lose(seed, tid), lambda: web.out.sample(at, [n], tid=tid),
            ])()
    for paths in ([iis.path], [core.path], [iis.path, core.path]):
        seen = {row["id"]: row["seen_ms"] for row in requests(cli, *paths)}
        steps = cli.rows("requests", *paths, "--waterfall")
        assert len(seen) > 100 and len(steps) > 50 and cli.rows("requests", *paths, "--calls")
        for step in steps:
            assert 0 <= step["offset_ms"] <= step["offset_ms"] + (step["duration_ms"] or 0) <= seen[step["request"]]
            assert (step["parent"] or 0) < step["step"]


def test_short_payloads_and_a_scratch_file(cli, iis):
    with iis() as web:
        for number in range(1, 400):
            web.request(number * 2, number, "/a", 1.2)
        for size in range(0, 40, 3):
            for opcode in (1, 2):
                web.etl.classic(1000 + size, GENERAL, opcode, b"x" * size, version=1, pid=100, tid=101)
                web.asp_net(1000 + size, 900 + size, opcode, b"x" * size)
                web.clr(1000 + size, opcode, struct.pack("<I", size)[:size])
    rows = requests(cli, iis.path)
    cli.env["TRACELARK_SORT_MEMORY"] = "4096"
    assert requests(cli, iis.path) == rows and len(rows) >= 399


@pytest.fixture
def farm(iis, tmp_path):
    """Two servers with the same request ids. /slow takes 1 to 100 ms on one, and ten times that on the other."""
    for name, factor in (("WEB1", 1), ("WEB2", 10)):
        with iis(f"{name}.etl", name, boot=BOOT - timedelta(hours=factor)) as web:
            for n in range(1, 101):
                web.request(n * 2000, n, f"/slow?n={n}", n * factor, status=500 if n == 3 else 200)
            web.request(300_000, 200, "/gone", 2, status=404)
    return tmp_path / "WEB1.etl", tmp_path / "WEB2.etl"


def test_groups_compare_machines(cli, farm):
    keys = "count", "failed", "status_2xx", "status_4xx", "status_5xx", "p50_ms", "p95_ms", "p99_ms", "max_ms"
    assert pick(cli.rows("requests", *farm, "--group-by", "url"), "url", "machine", *keys) == [
        ("/slow", "WEB1", 100, 1, 99, 0, 1, 50, 95, 99, 100), ("/slow", "WEB2", 100, 1, 99, 0, 1, 500, 950, 990, 1000),
        ("/gone", "WEB1", 1, 1, 0, 1, 0, 2, 2, 2, 2), ("/gone", "WEB2", 1, 1, 0, 1, 0, 2, 2, 2, 2)]
    assert pick(cli.rows("requests", *farm, "--group-by=machine"), "machine", "count", "total_ms") == [
        ("WEB2", 101, 50502), ("WEB1", 101, 5052)]
    assert pick(cli.rows("requests", *farm, "--group-by=cause"), "cause", "count") == [("module", 202)]
    assert "Machine" in cli.run("requests", *farm).stdout and "Machine" not in cli.run("requests", farm[0]).stdout


@pytest.mark.parametrize("options, count", [
    (["--where=duration_ms > 990"], 1),
    (["--where=status >= 400 && !(path == /GONE)"], 2),
    (["--where=verdict Contains failed || machine == WEB1"], 103),
    (["--where=missing Exists"], 0),
    (["--text=gone|500"], 4),
    (["--text=!slow"], 2),
    (["--start=200500", "--end=200600"], 1),
    (["--process=!w3wp"], 0),
])
def test_filters(cli, farm, options, count):
    assert len(requests(cli, *farm, *options)) == count


@pytest.mark.parametrize("option, words", [
    ("--where=speed > 1", "no column “speed”"), ("--where=status > high", "holds numbers"),
    ("--sort=speed", "no column"),
    ("--group-by=day", "no column “day”"), ("--type=IIS", "not by event type"), ("--limit=-1", "from 0 up"),
])
def test_wrong_usage(cli, farm, option, words):
    assert words in cli.run("requests", farm[0], option, status=2).stderr


def test_sql_tables(cli, farm):
    [row] = cli.rows("sql", *farm, """SELECT machine, split_ms ->> 'module' AS ms, name FROM requests
                                      JOIN request_steps ON request = id ORDER BY requests.duration_ms DESC LIMIT 1""")
    assert row == {"machine": "WEB2", "ms": 999.8, "name": "Handler"}
    assert cli.rows("sql", *farm, "SELECT count(*) AS n FROM calls") == [{"n": 0}]


def test_no_requests(cli, iis):
    with iis():
        pass
    done = cli.run("requests", iis.path, "--format=jsonl")
    assert done.stdout == "" and "no web requests" in done.stderr
