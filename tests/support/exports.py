"""Reads what `export` writes, checks the rules of each format, and holds the contents against the trace's tables."""

import json
import re
from collections import defaultdict
from datetime import datetime
from decimal import Decimal

SERVER, CLIENT = 2, 3


def ns(ms):
    return round(ms * 1_000_000)


def read_chrome(path):
    """The events, with `start` and `end` in ns of the trace. An async pair is one event, which has its `parent`."""
    document = json.loads(path.read_text(), parse_float=Decimal)
    origin, events, stacks = ns(document["otherData"]["origin_ms"]), [], defaultdict(list)
    # Viewers sort by time, and keep the order of equal times.
    for event in sorted(document["traceEvents"], key=lambda event: event["ts"]):
        assert event["ts"] >= 0 and event["pid"] > 0
        time = origin + int(event["ts"] * 1000)
        stack = stacks[event["pid"], event["cat"], event.get("id2", {}).get("local")]
        if event["ph"] == "e":
            assert stack[-1]["name"] == event["name"]
            stack.pop()["end"] = time
            continue
        events.append(event | {"start": time, "end": time + int(event.get("dur", 0) * 1000)})
        if event["ph"] == "b":
            events[-1]["parent"] = stack[-1] if stack else None
            stack.append(events[-1])
    assert not any(stacks.values())
    names = {(event["pid"], event["tid"]): event["args"]["name"] for event in events if event["ph"] == "M"}
    assert len(names) == sum(event["ph"] == "M" for event in events)
    for event in events:
        event["process"], event["thread"] = names[event["pid"], 0], names[event["pid"], event["tid"]]
    return events


def read_attributes(holder):
    values = {each["key"]: int(each["value"]["intValue"]) if "intValue" in each["value"]
              else each["value"]["stringValue"] for each in holder["attributes"]}
    assert len(values) == len(holder["attributes"])
    return values


def read_otlp(path):
    """The spans, each with its attributes and those of its resource as further keys."""
    spans = [span | read_attributes(span) | read_attributes(of_process["resource"])
             for line in path.read_text().split("\n")[:-1] for of_process in json.loads(line)["resourceSpans"]
             for scope in of_process["scopeSpans"] for span in scope["spans"]]
    for span in spans:
        assert re.fullmatch("[0-9a-f]{32} [0-9a-f]{16}", f"{span['traceId']} {span['spanId']}")
        span["start"], span["end"] = int(span["startTimeUnixNano"]), int(span["endTimeUnixNano"])
        assert 0 < span["start"] <= span["end"]
    assert len({(span["traceId"], span["spanId"]) for span in spans}) == len(spans)
    return spans


def read_date(text):
    seconds, _, fraction = text.removesuffix("Z").partition(".")
    return int(datetime.fromisoformat(seconds + "+00:00").timestamp()) * 10**9 + int(fraction.ljust(9, "0"))


def check_chrome(cli, folder, *traces):
    """Compares the export's requests, steps, counters and activities with their tables, and returns its events."""
    cli.run("export", *traces, "-o", folder / "out.json", "--format=chrome", "--keep-secrets")
    events = read_chrome(folder / "out.json")
    bars = [event for event in events if event["cat"] == "request"]
    assert sorted((bar["args"]["id"], bar["start"], bar["end"] - bar["start"], bar["args"].get("url"),
                   bar["args"].get("status")) for bar in bars if "id" in bar["args"]) == [
        (row["id"], ns(row["start_ms"]), ns(row["at_least_ms"]), row["url"], row["status"])
        for row in cli.rows("requests", *traces, "--sort=id")]
    steps = {(bar["args"]["request"], bar["args"]["step"]): bar for bar in bars if "step" in bar["args"]}
    for row in cli.rows("request_steps", *traces):
        bar = steps.pop((row["request"], row["step"]))
        assert (bar["name"], bar["start"], bar["args"].get("text")) == (row["name"], ns(row["start_ms"]), row["text"])
        assert row["duration_ms"] is None or bar["end"] - bar["start"] == ns(row["duration_ms"])
        assert bar["parent"] is None or bar["parent"]["args"].get("step") == row["parent"]
    assert not steps
    assert sorted((event["start"], float(event["args"]["value"])) for event in events if event["ph"] == "C") == (
        sorted((ns(row["time_ms"]), row["value"]) for row in cli.rows("counters", *traces)))
    assert sorted((event["start"], event["end"] - event["start"], event["name"]) for event in events
                  if (event["cat"], event["ph"]) == ("activity", "b")) == sorted(
        (ns(row["start_ms"]), ns(row["duration_ms"]), row["name"]) for row in cli.rows("activities", *traces)
        if row["duration_ms"] is not None)
    return events


def check_otlp(cli, folder, *traces):
    """Exports the traces, compares requests, steps and spans with their tables, and returns the spans."""
    cli.run("export", *traces, "-o", folder / "out.jsonl", "--format=otlp", "--keep-secrets")
    spans = read_otlp(folder / "out.jsonl")
    by_id = {(span["traceId"], span["spanId"]): span for span in spans}
    servers = {span["tracelark.request"]: span for span in spans if "tracelark.cause" in span}
    requests = {row["id"]: row for row in cli.rows("requests", *traces)}
    assert servers.keys() == requests.keys()
    for id, row in requests.items():
        span = servers[id]
        assert (span["kind"], span["start"], span["end"] - span["start"]) == (
            SERVER, read_date(row["time_utc"]), ns(row["at_least_ms"]))
        assert [span.get(key) for key in ("tracelark.url", "http.route", "http.response.status_code", "host.name")] == [
            row[key] for key in ("url", "route", "status", "machine")]
        assert span.get("url.path") == (row["path"] and re.sub("^https?://[^/]*", "", row["path"]))
        assert row["trace_id"] in (None, span["traceId"])
    assert sorted((span["tracelark.request"], span["tracelark.step"], span["tracelark.kind"])
                  for span in spans if "tracelark.step" in span) == sorted(
        (row["request"], row["step"], row["kind"]) for row in cli.rows("request_steps", *traces))
    assert sorted(span["spanId"] for span in spans if "tracelark.source" in span) == sorted(
        row["span_id"] for row in cli.rows("spans", *traces))
    for span in spans:
        server = servers.get(span.get("tracelark.request"), span)
        while span is not server:
            span = by_id[span["traceId"], span["parentSpanId"]]
    return spans
