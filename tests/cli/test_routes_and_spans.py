"""Routes, failures, spans and log messages of requests, and slow requests against typical ones."""

import random
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

import pytest

from etl_writer import BOOT, EtlWriter
from nettrace_writer import NettraceWriter
from request_scenes import Iis
from rows import pick
from span_scenes import Service


@pytest.fixture
def service(tmp_path):
    @contextmanager
    def write(name="service"):
        write.path = tmp_path / f"{name}.nettrace"
        with NettraceWriter(write.path) as out:
            yield Service(out)
    return write


def test_routes_that_the_app_tells(cli, service):
    cases = [
        ("/orders/7", "orders/{id:int}", {"action": "Get", "id": 7}, 200, "/orders/{id}"),
        ("/zip/12345", r"zip/{code:regex(^\d{{5}}$)}/{*rest}", {}, 200, "/zip/{code}/{rest}"),
        ("/users/users/posts/users", None, {"user": "users", "post": "users"}, 200, "/users/{user}/posts/{post}"),
        ("/users/J%C3%BCrgen/", None, {"name": "Jürgen"}, 200, "/users/{name}"),
        ("/files/a/b.txt", None, {"path": "a/b.txt"}, 200, "/files/{path}"),
        ("/img/cat.png", None, {"name": "cat", "type": "png"}, 200, "/img/{name}.{type}"),
        ("/Home/Edit/3", None, {"controller": "Home", "action": "Edit", "id": 3}, 200, "/Home/Edit/{id}"),
        ("/errors/404", None, {}, 200, "/errors/404"),
        ("/errors/500", None, {}, 200, "/errors/500"),
        ("/orders/export", None, {}, 200, "/orders/export"),
        ("/carts/5", None, {"cart": 5}, 200, "/carts/{cart}"),
        ("/carts/6", None, {}, 500, "/carts/{cart}"),  # the handler of errors has cleared the values
    ]
    with service() as web:
        for id, (path, template, values, status, _) in enumerate(cases, 1):
            web.begin(id * 10, id, path, template=template)
            web.finish(id * 10 + 5, id, path, values, status)
    rows = cli.rows("requests", service.path)
    assert [row["route"] for row in rows] == [case[-1] for case in cases]
    assert pick(rows[:1], "client", "trace_id", "site") == [("10.0.0.7", f"{1:032x}", None)]


def test_routes_are_inferred_without_merging_literal_ones(cli, tmp_path):
    rng = random.Random(1)

    def word():
        return "".join(rng.choices("ghijklmnopqrstu", k=7))

    expected = {
        "/orders/{id}/lines": ["/orders/1/lines", "/orders/22/lines?x=1"],
        "/carts/{id}": [f"/carts/{UUID(int=rng.getrandbits(128))}"],
        "/blobs/{id}.png": [f"/blobs/{rng.getrandbits(160):040x}.png"],
        "/items/{id}": [f"/items/sku-{number}" for number in range(12)],
        "/users/{name}": [f"/users/{word()}" for _ in range(45)],
        "/users/me": ["/users/me"] * 40,
    }
    literal = [f"/api/{word()}" for _ in range(45)] + [f"/{word()}" for _ in range(45)]
    literal += [f"/admin/{word()}" for _ in range(15)] + [f"/site/page{number}.aspx" for number in range(12)]
    literal += [f"/v{number}/ping" for number in range(12)] + ["/facade", "/oauth2/token", "/"]
    expected |= {path: [path] for path in literal}
    with EtlWriter(tmp_path / "iis.etl") as etl:
        web = Iis(etl)
        for number, path in enumerate((path for paths in expected.values() for path in paths), 1):
            web.request(number * 10, number, "http://shop:80" + path, 5)
    rows = cli.rows("requests", tmp_path / "iis.etl", "--group-by=route")
    assert dict(pick(rows, "route", "count")) == {route: len(paths) for route, paths in expected.items()}


def write_farm(folder):
    """On web2, every other order spends 200 ms in the module Auth."""
    for boot, machine in enumerate(("web1", "web2")):
        with EtlWriter(folder / f"{machine}.etl", boot=BOOT - timedelta(days=boot)) as etl:
            web = Iis(etl, machine=machine)
            for number in range(1, 21):
                is_slow = machine == "web2" and number % 2 == 0
                web.request(number * 1000, number, f"/orders/{number}", 200.2 if is_slow else 10.2,
                            "Auth" if is_slow else "Handler")
            web.request(30_000, 30, "/rare", 500)
    return folder / "web1.etl", folder / "web2.etl"


def test_contrast_names_the_step_and_the_machine(cli, tmp_path):
    farm = write_farm(tmp_path)
    rows = cli.rows("requests", *farm, "--contrast")
    assert pick(rows, "route", "kind", "name", "slow_ms", "typical_ms", "slow_percent", "slow_count") == [
        ("/orders/{id}", "step", "Auth", 200, 0, 100, 10),
        ("/orders/{id}", "cause", "module", 200, 10, 100, 10),
        ("/orders/{id}", "machine", "web2", None, None, 100, 10),
    ]
    example, = cli.rows("requests", *farm, "--where", f"id == {rows[0]['example_id']}")
    assert (example["culprit"], example["median_ms"]) == ("Auth", 10.2)


def test_contrast_says_why_it_has_no_rows(cli, tmp_path):
    web1, _ = write_farm(tmp_path)
    for where, note in (("url Contains rare", "Too few requests"), ("url Contains orders", "No request is much")):
        result = cli.run("requests", web1, "--contrast", "--format=jsonl", "--where", where)
        assert result.stdout == "" and note in result.stderr


def test_failures_are_grouped_by_exception_or_status(cli, tmp_path):
    with EtlWriter(tmp_path / "iis.etl") as etl:
        web = Iis(etl)
        ends = [("Timeout", 500, 0), ("Timeout", 503, 0), (None, 500, 19), ("Handled", 404, 0), ("Handled", 200, 0)]
        for number, (thrown, status, substatus) in enumerate(ends, 1):
            web.start(number * 10, number, "/a")
            if thrown:
                web.throw(number * 10 + 1, thrown, f"order {number}")
            web.end(number * 10 + 5, number, status, substatus)
    rows = cli.rows("requests", tmp_path / "iis.etl", "--group-by=failure")
    assert dict(pick(rows, "failure", "count")) == {"Timeout": 2, "500.19": 1, "404": 1}
    assert "web.config" in dict(pick(rows, "failure", "status_meaning"))["500.19"]


def test_spans_and_logs_are_tables_and_steps(cli, service):
    with service() as web:
        web.begin(0, 1, "/a")
        web.log(15, 1, 4, "card declined")
        web.span(10, 30, 1, "Shop", "Charge", 2, parent=3, tags={"list": "[a],[b]", "n": 1}, status="Error")
        web.span(5, 40, 1, "Shop", "Order", 3, parent=4)
        web.span(0, 49, 1, "Microsoft.AspNetCore", "HttpRequestIn", 4, kind="Server")
        web.finish(50, 1, "/a")
        web.span(60, 70, None, "Jobs", "Sweep", 5)
    assert pick(cli.rows("spans", service.path), "name", "start_ms", "duration_ms", "parent_id", "request", "tags") == [
        ("Charge", 10, 20, f"{3:016x}", 1, "[list, [a],[b]],[n, 1]"), ("Order", 5, 35, f"{4:016x}", 1, None),
        ("HttpRequestIn", 0, 49, None, 1, None), ("Sweep", 60, 10, None, None, None)]
    assert pick(cli.rows("logs", service.path), "time_ms", "level", "category", "message", "request") == [
        (15, "Error", "Shop", "card declined", 1)]
    assert pick(cli.rows("request_steps", service.path), "name", "depth", "start_ms") == [
        ("Order", 0, 5), ("Charge", 1, 10), ("Error", 2, 15)]


def test_a_call_counts_once_however_many_libraries_report_it(cli, service):
    with service() as web:
        web.begin(0, 1, "/a")
        web.write("command", 10, (1, 1), "select 1", parent=1)
        web.span(10.1, 29.9, (1, 1), "Npgsql", "shop", 1, tags={"db.statement": "select 1"})
        web.write("closed", 30, 1)
        web.span(40, 60, 1, "MySqlConnector", "Execute", 2, tags={"db.statement": "select [a],[b]", "db.user": "u"})
        web.span(41, 65, 1, "MySqlConnector", "Execute", 3, tags={"db.query.text": "select 3"}, status="Error")
        web.write("call", 71, (1, 2), "http", "stock", 80, "/Stock/Get", parent=1)
        web.span(71.5, 79.5, (1, 2), "System.Net.Http", "POST", 4, parent=5)
        web.write("answer", 80, (1, 2), 200)
        web.span(70, 90, 1, "Grpc.Net.Client", "GrpcOut", 5, tags={"grpc.method": "/Stock/Get"})
        web.span(91, 95, 1, "Grpc.Net.Client", "GrpcOut", 6, tags={"grpc.method": "/Stock/Put"})
        web.finish(100, 1, "/a")
    assert pick(cli.rows("calls", service.path), "kind", "text", "duration_ms", "failed") == [
        ("sql", "select 1", 20, False), ("sql", "select [a],[b]", 20, False), ("sql", "select 3", 24, True),
        ("outgoing_call", "http://stock:80/Stock/Get", 19, False), ("outgoing_call", "/Stock/Put", 4, False)]


def test_a_verdict_continues_in_the_request_that_a_call_caused(cli, service):
    with service("front") as web:
        web.begin(0, 1, "/page", trace=9)
        web.write("call", 1, (1, 1), "http", "stock", 80, "/x", parent=1)
        web.span(1.5, 98.5, (1, 1), "System.Net.Http", "GET", 0xAB)
        web.write("answer", 99, (1, 1), 200)
        web.finish(100, 1, "/page")
    front = service.path
    with service("back") as web:
        web.begin(2, 2, "/other", trace=9, parent=0xCD)
        web.finish(3, 2, "/other")
        web.begin(5, 3, "/caused", trace=9, parent=0xAB)
        web.finish(95, 3, "/caused")
    verdict = cli.rows("requests", front, service.path)[0]["verdict"]
    assert "GET /caused" in verdict and "/other" not in verdict


def test_a_database_span_outside_requests_is_a_call(cli, service):
    with service() as web:
        web.span(40, 60, None, "MySqlConnector", "Execute", 2, tags={"db.statement": "select 2"})
    assert pick(cli.rows("calls", service.path), "text", "start_ms", "duration_ms", "request") == [
        ("select 2", 40, 20, None)]


@pytest.mark.parametrize("option, hidden", [
    ([], ["PLANTED1", "PLANTED2", "PLANTED3", "PLANTED8"]),
    (["--redact"], ["PLANTED1", "PLANTED2", "PLANTED3", "PLANTED4", "PLANTED5", "PLANTED6", "PLANTED7", "10.0.0.7"]),
])
def test_tags_and_messages_are_masked(cli, service, tmp_path, option, hidden):
    with service() as web:
        web.begin(0, 1, "/a")
        web.log(5, 1, 3, "PLANTED4 logs in with PLANTED1", arguments='{"Password":"PLANTED1"}')
        web.span(10, 20, 1, "Shop", "Load", 2, tags={
            "api_key": "PLANTED2", "db.connection_string": "Server=db;Password=PLANTED3;Pooling=true",
            "customer": "PLANTED5", "enduser.id": "PLANTED6"})
        web.span(21, 30, 1, "Npgsql", "shop", 3, tags={"db.statement": "select 1 where name = 'PLANTED7'"})
        web.span(31, 32, 1, "Shop", "Add", 4, tags={"db.statement": "insert into t (password) values ('PLANTED8')"})
        web.finish(50, 1, "/a")
    cli.run("save", service.path, "-o", tmp_path / "saved.tlark", *option)
    cli.run("report", service.path, "-o", tmp_path / "report.html", *option)
    saved = cli.run("events", tmp_path / "saved.tlark", "--format=jsonl").stdout
    for text in (saved, (tmp_path / "report.html").read_text()):
        assert "Load" in text and [value for value in hidden if value in text] == []
    assert pick(cli.rows("spans", tmp_path / "saved.tlark"), "name", "duration_ms") == [
        ("Load", 10), ("shop", 9), ("Add", 1)]
    assert pick(cli.rows("calls", tmp_path / "saved.tlark"), "kind", "duration_ms") == [("sql", 9)]
