"""What the profile web records of an unchanged app, and what it leaves alone."""

import http.client
import re
import sys
from collections import namedtuple

import pytest

import sessions
from dotnet import Workload
from exports import check_chrome, check_otlp
from programs import SOURCE, Cli
from stored_bytes import find_stored

sys.path.insert(0, str(SOURCE / "tests/workloads/faults"))

import depot  # noqa: E402

TRACE_ID = "0af7651916cd43dd8448eb211c80319c"
PARENTS = {"none": None, "unsampled": f"00-{TRACE_ID}-b7ad6b7169203331-00",
           "sampled": f"00-{TRACE_ID}-b7ad6b7169203331-01"}
Recorded = namedtuple("Recorded", "cli trace port relayed")


def get(port, path, traceparent=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=sessions.PATIENCE)
    connection.request("GET", path, headers={"traceparent": traceparent} if traceparent else {})
    text = connection.getresponse().read().decode()
    connection.close()
    return text


def relay_all(port):
    """The traceparent that the next service gets, for each that the app is sent."""
    return {name: get(port, "/relay/7", parent) for name, parent in PARENTS.items()}


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web-profile")
    cli, trace = Cli(folder / "private"), folder / "out.tlark"
    with depot.running() as (app, _):
        port = int(app.ready[1])
        with sessions.session(cli, "s", "-o", trace, "--pid", app.pid, "--profile=web", "-p",
                              "Microsoft-Extensions-Logging:0x4"):
            relayed = relay_all(port)
            get(port, "/weigh")
            cli.run("stop", "s")
    return Recorded(cli, trace, port, relayed)


def list_arguments(recorded, name):
    """The fields of DiagnosticSource's events, with their arguments among them."""
    events = sessions.fields(recorded.cli, recorded.trace, f"Microsoft-Diagnostics-DiagnosticSource/{name}")
    return [fields | {pair["Key"]: pair["Value"] for pair in fields["Arguments"]} for fields in events]


def test_recording_does_not_change_what_the_next_service_samples(recorded):
    assert {name: parent[-2:] for name, parent in recorded.relayed.items()} == {
        "none": "00", "unsampled": "00", "sampled": "01"}


def test_spans_have_their_ids_and_tags(recorded):
    spans = list_arguments(recorded, "Activity/Stop")
    call = next(span for span in spans if span["SpanId"] == recorded.relayed["sampled"].split("-")[2])
    relay = next(span for span in spans if span["SpanId"] == call["ParentSpanId"])
    assert (relay["SourceName"], relay["ActivityName"], relay["TraceId"]) == ("Depot", "Relay", TRACE_ID)
    assert sum(span["Kind"] == "Server" for span in spans) == 4
    assert relay["Tags"] == "[parcel.id, 7]" and int(relay["DurationTicks"]) >= int(call["DurationTicks"]) > 0


def test_warnings_are_logged_without_their_secrets(recorded):
    logged = sessions.fields(recorded.cli, recorded.trace, "Microsoft-Extensions-Logging/MessageJson")
    assert [each["FormattedMessage"] for each in logged if each["LoggerName"] == "Program"] == [
        "Parcel 7 was signed with ***"] * 3
    assert not find_stored(recorded.trace, ["hunter2"])


def test_a_request_can_be_joined_to_its_socket(recorded):
    events = list_arguments(recorded, "Event")
    clients = {f"{each['RemoteIpAddress']}:{each['RemotePort']}" for each in events if "RemotePort" in each}
    received = sessions.fields(recorded.cli, recorded.trace, "socket/Receive")
    assert len(clients) == 4
    assert {each["remote"] for each in received if each["local"] == f"127.0.0.1:{recorded.port}"} == clients
    assert "[id, 7]" in {each.get("RouteValues") for each in events}


def test_async_methods_are_named_without_stacks(recorded):
    begun = sessions.fields(recorded.cli, recorded.trace, "System.Threading.Tasks.TplEventSource/TraceOperationBegin")
    assert any(re.match("Async: <ReadScale>", each["OperationName"]) for each in begun)
    types = recorded.cli.rows("types", recorded.trace)
    assert sum(each["with_stack"] for each in types if "TplEventSource" in each["name"]) == 0


def test_task_events_pause_when_they_exceed_the_budget_and_the_trace_says_when(cli, tmp_path):
    profile, trace = tmp_path / "small.tlprofile", tmp_path / "out.tlark"
    profile.write_text("[Profile]\nBase=web\nSampleMSec=0\nSwitches=false\nTaskEventBudget=20\n")

    def ask_until(condition):
        return sessions.wait_for(lambda: get(port, "/bench/7") and condition([
            gap for gap in cli.info(trace)["gaps"] if gap["reason"] == "stopped"]))

    with Workload("shop") as shop, sessions.session(cli, "s", "-o", trace, "--pid", shop.pid, f"--profile={profile}"):
        port = int(shop.ready[1])
        ask_until(lambda gaps: gaps)
        pause = ask_until(lambda gaps: gaps[0]["end_ms"] is not None and gaps[0])
        get(port, "/bench/7")
        assert "only part of the time" in cli.run("stop", "s").stderr + cli.run("info", trace).stdout

    def list_events(name, *times):
        return cli.rows("events", trace, f"--type={name}", *times)

    during = f"--start={pause['start_ms'] + 0.001}", f"--end={pause['end_ms'] - 0.001}"
    assert not list_events("TplEventSource|FrameworkEventSource", *during)
    assert list_events("TplEventSource", f"--start={pause['end_ms']}")
    assert all(event["activity"] for event in list_events("Hosting/Request/St"))


def test_exports_continue_the_callers_trace(recorded, tmp_path):
    check_chrome(recorded.cli, tmp_path, recorded.trace)
    spans = {span["spanId"]: span for span in check_otlp(recorded.cli, tmp_path, recorded.trace)}
    call = spans[recorded.relayed["sampled"].split("-")[2]]
    relay = spans[call["parentSpanId"]]
    assert (call["traceId"], relay["name"], spans[relay["parentSpanId"]]["kind"]) == (TRACE_ID, "Relay", 2)
