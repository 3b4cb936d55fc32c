"""What check-corpus does not compare: messages, names and warnings."""

import json

import pytest

from programs import SHARED

ETL, NETTRACE = SHARED / "corpus/etl", SHARED / "corpus/nettrace"


def messages(cli, name):
    events = cli.rows("events", ETL / f"{name}-sample.etl", f"--schemas={ETL / 'manifests'}")
    return [event["message"] for event in events if event["provider"] == "findneedle"]


def test_wpp_types(cli):
    assert messages(cli, "wpptypes") == [
        "sint i=42 neg=-1000 i64=-5000000000",
        "uint u=4000000000 hex=0xabcdef x64=0xdeadbeefcafe",
        "ptr p=00007FF012345678 null=0000000000000000",
        "widths z=00042 h=0000beef",
        "hr=0x80070005(ERROR_ACCESS_DENIED) st=0xc0000022(STATUS_ACCESS_DENIED) "
        "guid=11223344-5566-7788-99aa-bbccddeeff00"]


def test_wpp_lists_and_sets(cli):
    assert messages(cli, "wppenum") == ["b=0x00000001(true) irql=0x00000002(DPC)", "set=[1,3]"]


def test_wpp_strings(cli):
    assert messages(cli, "wppstr") == [
        *(f"strtrace name={name} id={i} tag=END" for i, name in enumerate(("alpha", "bravo", "charlie"))),
        "widetrace user=root role=admin"]


def test_wpp_emitter(cli):
    expected = []
    for i in range(30):
        expected.append(f"WppEmitter work item id={i} status=0x{i:x} phase=startup provider=WppEmitter")
        if i % 2 == 0:
            expected.append(f"WppEmitter detail seq={i} note=processing-record value={i} category=Detail")
    assert messages(cli, "wppemitter") == expected


def test_every_manifest_loads_without_complaint(cli):
    assert "manifests" not in cli.run("info", ETL / "Process.etl", f"--schemas={ETL / 'manifests'}").stderr


def test_lost_events_are_warned_of(cli):
    assert cli.info(NETTRACE / "flood-dropped.nettrace")["lost"] == 191_054
    assert "191,054" in cli.run("events", NETTRACE / "flood-dropped.nettrace", "--count").stderr


def test_a_killed_process(cli):
    info = cli.info(NETTRACE / "webapp-killed.nettrace")
    assert (info["events"], info["complete"]) == (60, False)


def test_a_bool_of_one_byte(cli):
    events = cli.rows("events", NETTRACE / "webapp-net10.nettrace", "--type=AnonymousBool")
    assert {event["fields"]["Note"] for event in events} == {"end"}


@pytest.mark.parametrize("name", ["webapp-net10", "synthetic-v6", "flood-dropped"])
def test_described_events_have_the_names_of_perfview(cli, name):
    expected = json.loads((NETTRACE / f"{name}.nettrace.expected.json").read_text())["by_type"]
    names = {f"{entry['provider']}/{entry['perfview_name']}" for entry in expected if entry["name_in_file"]}
    assert names and names <= {row["name"] for row in cli.rows("types", NETTRACE / f"{name}.nettrace")}
