"""The built-in layouts, held against the manifests and traces of the corpus."""

import re
import xml.etree.ElementTree as ElementTree

import pytest

from programs import SHARED, SOURCE

MANIFESTS = [
    "ClrEtwAll.man",
    "IIS_Trace.xml",
    "w3core.man.xml",
    "IIS_IsapiTrace.xml",
    "ASP_Trace.xml",
    "ASPNetTraceEventParser.man.xml",
    "Microsoft-Windows-IIS-Logging.manifest.xml",
    "HTTP_Server.man",
]
# These describe classic records: their event ids are made up, and the class and opcode tell the events apart.
CLASSIC = ("IIS_", "w3core", "ASP")


def builtin_keys():
    """(statement, GUID, number, version) of each layout in the files that are built in."""
    folder = SOURCE / "data/layouts"
    keys = set()
    for file in ElementTree.parse(folder / "layouts.gresource.xml").iter("file"):
        owner = None
        for line in (folder / file.text).read_text().splitlines():
            words = line.split(" ")
            if words[0] in ("provider", "class"):
                owner = (words[0], words[-1])
            elif event := re.match(r"event (\d+) v(\d+) ", line):
                keys.add((*owner, int(event[1]), int(event[2])))
    return keys


def plain_guid(text):
    return text.strip("{}").lower()


def classic_key(provider, event):
    task = provider.find(f".//{{*}}task[@name='{event.get('task')}']")
    opcode = event.get("opcode")
    if not opcode.isdigit():
        opcode = task.find(f".//{{*}}opcode[@name='{opcode}']").get("mofValue")
    return "class", plain_guid(task.get("eventGUID")), int(opcode)


def manifest_keys(name):
    root = ElementTree.parse(SHARED / "corpus/etl/manifests" / name).getroot()
    for provider in root.iterfind(".//{*}provider"):
        for event in provider.iterfind(".//{*}event"):
            if name.startswith(CLASSIC):
                key = classic_key(provider, event)
            else:
                key = ("provider", plain_guid(provider.get("guid")), int(event.get("value"), 0))
            yield (*key, int(event.get("version", "0")))


@pytest.mark.parametrize("name", MANIFESTS)
def test_every_event_and_version_has_a_layout(name):
    wanted = set(manifest_keys(name))
    assert wanted
    assert sorted(wanted - builtin_keys()) == []


def test_every_layout_file_is_built_in():
    folder = SOURCE / "data/layouts"
    listed = {file.text for file in ElementTree.parse(folder / "layouts.gresource.xml").iter("file")}
    assert listed == {str(path.relative_to(folder)) for path in folder.rglob("*.layout")}


TRACES = sorted(path for kind in ("etl", "nettrace") for path in (SHARED / "corpus" / kind).iterdir()
                if path.suffix in (".etl", ".nettrace", ".zip"))
BUILT_IN = r"^(Windows Kernel|KernelTraceControl|Microsoft-Windows-(DotNETRuntime|Http|IIS)|IIS_|ASP_|AspNetTrace)"
# No manifest describes what follows the generations in this one.
PARTLY_KNOWN = {"Microsoft-Windows-DotNETRuntimePrivate/GC/PerHeapHistory"}


@pytest.mark.parametrize("trace", TRACES, ids=lambda path: path.name)
def test_built_in_layouts_cover_whole_payloads(cli, trace):
    events = cli.rows("events", trace, f"--type={BUILT_IN}", "--text=_bytes=")
    assert {event["name"] for event in events} == (PARTLY_KNOWN if trace.name.startswith("net.4.5") else set())
