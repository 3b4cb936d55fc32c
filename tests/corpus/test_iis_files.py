"""A real IIS log and real failed-request files, against a plain reading of their text."""

from xml.etree import ElementTree

import pytest

from programs import SHARED

PUBLIC = SHARED / "cases/public"


def test_the_log(cli):
    path, lines, names = PUBLIC / "u_ex130609.log", [], []
    for text in path.read_text().splitlines():
        if text.startswith("#Fields:"):
            names = text.split()[1:]
        elif not text.startswith("#"):
            lines.append(dict(zip(names, text.split())))
    rows = [(row["method"], row["url"], row["status"], row["duration_ms"], row["win32_status"], row["bytes_sent"])
            for row in cli.rows("requests", path)]
    assert len(rows) == 17 and rows[0][:4] == ("GET", "/", 200, 156)
    assert sorted(rows, key=str) == sorted(
        ((line["cs-method"], line["cs-uri-stem"], int(line["sc-status"]), int(line["time-taken"]),
          int(line["sc-win32-status"]), int(line["sc-bytes"]) if "sc-bytes" in line else None) for line in lines),
        key=str)


@pytest.mark.parametrize("name, path, status", [("fr000001.xml", "/test1.aspx", 200),
                                                ("fr000002.xml", "/favicon.ico", 404)])
def test_a_failed_request(cli, name, path, status):
    root = ElementTree.parse(PUBLIC / name).getroot()
    [row] = cli.rows("requests", PUBLIC / name)
    assert (row["url"], row["route"], row["status"]) == (root.get("url"), path, status)
    assert row["duration_ms"] == pytest.approx(int(root.get("timeTaken")), abs=1)
    modules = [step for step in cli.rows("requests", PUBLIC / name, "--waterfall") if step["kind"] == "module"]
    assert {step["name"] for step in modules} >= {
        event.findtext(".//{*}Data[@Name='ModuleName']") for event in root
        if event.findtext("{*}RenderingInfo/{*}Opcode") == "NOTIFY_MODULE_START"}
    events = cli.rows("events", PUBLIC / name)
    assert len(events) == len(root)
    for event, element in zip(events, root):
        assert event["time_utc"][:23] == element.find(".//{*}TimeCreated").get("SystemTime")[:23]
        assert event["guid"] == element.findtext(".//{*}EventGuid").strip("{}").lower()
        assert len(event["fields"]) == len(element.find("{*}EventData"))
