"""The verb export: Chrome JSON and OTLP JSON lines."""

from collections import Counter

import pytest

from etl_writer import EtlWriter
from exports import CLIENT, SERVER, check_chrome, check_otlp, ns, read_chrome, read_otlp
from full_scene import write_full_traces
from nettrace_writer import NettraceWriter
from perfmon_writer import write_server_csv
from request_scenes import Iis
from shop_scene import HOSTILE_SQL, N_REQUESTS, write_shop
from span_scenes import Service
from timeline_scene import write_busy_shop

FORMATS = {"chrome": read_chrome, "otlp": read_otlp}


@pytest.fixture
def service(tmp_path):
    """A request with spans, two calls that overlap and a log message; one without spans; and a background job."""
    with NettraceWriter(tmp_path / "service.nettrace") as out:
        web = Service(out)
        web.begin(10, 1, "/orders/7?q=shoes&token=hunter2", parent=0xCA11)
        web.log(11, 1, 3, "Login with swordfish", arguments='{"Password":"swordfish"}')
        web.span(13, 14, 1, "Shop", "Inner", 3, parent=2, tags={"api_key": "opensesame"})
        web.span(12, 15, 1, "Shop", "Outer", 2, parent=1, tags={"n": 5}, status="Error")
        for at, id in (20, 1), (22, 2):
            web.write("call", at, (1, id), "http", "stock", 80, f"/{id}", parent=1)
        for at, id in (24, 1), (26, 2):
            web.write("answer", at, (1, id), 200)
        web.span(10, 29, 1, "Microsoft.AspNetCore", "HttpRequestIn", 1, parent=0xCA11, kind="Server", tags={"a": "b"})
        web.finish(30, 1, "/orders/7", {"id": 7})
        web.begin(40, 2, "/health")
        web.write("begin", 41, (2, 1), 1, parent=2)
        web.write("finish", 43, (2, 1), 1)
        web.finish(45, 2, "/health", status=503)
        web.span(-50, 60, None, "Shop", "Job", 9, kind="Consumer")
    return tmp_path / "service.nettrace"


def test_the_states_of_threads_add_up_to_their_times(cli, tmp_path):
    write_busy_shop(trace := tmp_path / "busy.etl", ms=300)
    totals = Counter()
    for event in check_chrome(cli, tmp_path, trace):
        if event["ph"] == "X":
            totals[event["pid"], event["tid"], event["name"]] += event["end"] - event["start"]
    assert len(totals) > 10 and totals == {
        (row["pid"], row["tid"], state): ns(row[key]) for row in cli.rows("threads", trace)
        for state, key in (("Running", "cpu_ms"), ("Ready", "ready_ms"), ("Blocked", "blocked_ms")) if row[key]}

    cli.run("export", trace, "-o", tmp_path / "part.json", "--start=100", "--end=150")
    states = [event for event in read_chrome(tmp_path / "part.json") if event["ph"] == "X"]
    assert (min(each["start"] for each in states), max(each["end"] for each in states)) == (ns(100), ns(150))


def test_machines_with_the_same_process_ids_stay_apart(cli, tmp_path):
    traces = [write_shop(tmp_path / f"{name}.etl", name) for name in ("web1", "web2")]
    served = Counter(event["process"] for event in check_chrome(cli, tmp_path, *traces) if "url" in event["args"])
    assert served == {"w3wp on web1": N_REQUESTS, "w3wp (100) on web2": N_REQUESTS}

    spans = check_otlp(cli, tmp_path, *traces)
    assert len({span["traceId"] for span in spans}) == 2 * N_REQUESTS
    assert [span["http.response.status_code"] for span in spans if "status" in span] == [500, 500]
    command = next(span for span in spans if span["kind"] == CLIENT)
    module = next(span for span in spans if span["spanId"] == command["parentSpanId"])
    assert (command["db.query.text"], command["end"] - command["start"], module["name"]) == (
        HOSTILE_SQL, ns(4900), "Handler")


def test_each_counter_is_a_track_of_its_machine(cli, tmp_path):
    events = check_chrome(cli, tmp_path, write_server_csv(tmp_path / "server.csv"))
    assert Counter((event["process"], event["name"]) for event in events if event["ph"] == "C") == {
        ("WEB1", r"Processor\% Processor Time (_Total)"): 20, ("WEB1", r"Process\Thread Count (app0)"): 20,
        ("WEB1", r"Process\Thread Count (app1)"): 20}


def test_steps_nest_in_their_request_unless_they_overlap(cli, tmp_path, service):
    events = check_chrome(cli, tmp_path, service)
    assert [(event["name"], event["parent"] and event["parent"]["name"]) for event in events
            if event["args"].get("request") == 1] == [
        ("Warning", "GET /orders/{id}"), ("Outer", "GET /orders/{id}"), ("Inner", "Outer"),
        ("HTTP", "GET /orders/{id}"), ("HTTP", None)]
    times = {(event["cat"], event["name"]): (event["start"], event["end"]) for event in events}
    assert times["activity", "Work"] == (ns(41), ns(43)) and times["span", "Job"] == (ns(-50), ns(60))


def test_recorded_spans_keep_their_ids_and_tags(cli, tmp_path, service):
    spans = {span["name"]: span for span in check_otlp(cli, tmp_path, service)}
    assert [(int(spans[name]["spanId"], 16), int(spans[name].get("parentSpanId", "0"), 16), spans[name]["kind"])
            for name in ("GET /orders/{id}", "Outer", "Inner", "Job")] == [
        (1, 0xCA11, SERVER), (2, 1, 1), (3, 2, 1), (9, 0, 5)]
    assert (spans["GET /orders/{id}"]["a"], spans["Outer"]["n"]) == ("b", "5")
    assert {name for name, span in spans.items() if span.get("status") == {"code": 2}} == {"Outer", "GET /health"}
    cli.run("export", service, "-o", tmp_path / "again", "--format=otlp", "--keep-secrets")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "out.jsonl").read_bytes()


def test_many_requests_and_one_that_began_before_the_trace(cli, tmp_path):
    with EtlWriter(trace := tmp_path / "log.etl") as etl:
        iis = Iis(etl)
        iis.log(5, "/early", 1000)
        for i in range(8300):
            iis.log(10 + i, f"/item/{i}", 3)
    cli.run("export", trace, "-o", tmp_path / "out.jsonl", "--format=otlp")
    assert [span["tracelark.request"] for span in read_otlp(tmp_path / "out.jsonl")] == list(range(1, 8302))
    assert max(map(len, (tmp_path / "out.jsonl").read_bytes().splitlines())) < 1 << 20
    cli.run("export", trace, "-o", tmp_path / "out.json", "--end=6")
    assert [(event["start"], event["end"]) for event in read_chrome(tmp_path / "out.json") if event["ph"] == "b"] == [
        (ns(-995), ns(5))]


def test_any_text_stays_text(cli, tmp_path):
    traces = write_full_traces(tmp_path, 'a"\\\n\x1b\u2028é]}')
    assert any("\x1b" in event["thread"] for event in check_chrome(cli, tmp_path, *traces))
    assert any("\x1b" in span["name"] for span in check_otlp(cli, tmp_path, traces[0]))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("options, found", [([], ["shoes", "Login"]), (["--redact"], []),
                                            (["--keep-secrets"], ["shoes", "Login", "hunter2", "swordfish", "sesame"])])
def test_credentials_are_masked_and_the_file_is_private(cli, tmp_path, service, format, options, found):
    out = tmp_path / "out"
    cli.run("export", service, "-o", out, f"--format={format}", *options)
    assert [word for word in ("shoes", "Login", "hunter2", "swordfish", "sesame") if word in out.read_text()] == found
    assert any(each["name"] == "Inner" for each in FORMATS[format](out)) and out.stat().st_mode & 0o777 == 0o600


def test_a_query_chooses_requests_by_their_real_values(cli, tmp_path, service):
    cli.run("export", service, "-o", tmp_path / "out", "--format=otlp", "--redact", "--where", "url Contains shoes")
    assert {span.get("tracelark.request") for span in read_otlp(tmp_path / "out")} == {1}


def test_what_is_refused_leaves_files_as_they_were(cli, tmp_path, service):
    out = tmp_path / "out"
    assert "-o OUT" in cli.run("export", service, status=2).stderr
    assert "takes chrome|otlp" in cli.run("export", service, "-o", out, "--format=csv", status=2).stderr
    assert "no requests or spans" in cli.run("export", service, "-o", out, "--format=otlp", "--where", "status == 1",
                                             status=1).stderr
    assert not out.exists()
    out.write_text("mine")
    cli.run("export", service, "-o", out, status=1)
    assert out.read_text() == "mine"
    cli.run("export", service, "-o", out, "--overwrite")
    assert read_chrome(out)
