#!/usr/bin/env python3
"""Writes data/layouts/windows/ from a folder of manifests of Windows' own providers, and lists the files as resources.

    build-aux/write-windows-layouts.py FOLDER

The manifests are those of repnz/etw-providers-docs. Only ids, names and types are taken, never the text of messages.
Those manifests were rebuilt from binaries and lack every outType, so addresses and ports are recognised by name.
"""

import re
import sys
import textwrap
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

LAYOUTS = Path(__file__).resolve().parent.parent / "data/layouts"
TYPES = {"UnicodeString": "wstr", "AnsiString": "astr", "Int8": "i8", "UInt8": "u8", "Int16": "i16", "UInt16": "u16",
         "Int32": "i32", "UInt32": "u32", "Int64": "i64", "UInt64": "u64", "HexInt32": "u32", "HexInt64": "u64",
         "Double": "f64", "Boolean": "bool32", "Binary": "bin", "GUID": "guid", "Pointer": "ptr",
         "FILETIME": "filetime", "SYSTEMTIME": "systemtime", "SID": "sid"}
OPCODES = {"Info": 0, "Start": 1, "Stop": 2, "DC_Start": 3, "DC_Stop": 4, "Extension": 5, "Reply": 6, "Resume": 7,
           "Suspend": 8, "Send": 9, "Receive": 240}
SOCKET_ADDRESS = r"(Local|Remote|Peer|Socket)?Addr(ess)?|\w*SockAddr"
IPV4_ADDRESS = r"[sd]addr|Address|\w*IPv4\w*Address"
MOST_WORDS_IN_A_NAME = 3


def quote(word: str) -> str:
    return word if re.fullmatch(r"[\w.\-]+", word) else '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'


def is_name(text: str) -> bool:
    """Some tasks and opcodes are called by a whole sentence without its spaces, or by a number."""
    return not re.search(r"[a-z]{24}|^(task|opcode)_?\d+$|^None$", text)


def find_type(data: Element) -> str | None:
    name, length = data.attrib["name"], data.get("length")
    kind = TYPES.get(data.attrib["inType"].removeprefix("win:"))
    if kind == "bin" and length is None and re.search("addr", name, re.IGNORECASE):
        return "ipv6"
    if kind == "bin" and length is not None and re.fullmatch(SOCKET_ADDRESS, name):
        return "sockaddr"
    if kind == "u32" and re.fullmatch(IPV4_ADDRESS, name):
        return "ipv4"
    return "port" if kind == "u16" and name in ("sport", "dport") else kind


def list_fields(template: Element, maps: set[str]) -> list[str]:
    """Up to the first field of an unknown type, since nothing after it can be placed."""
    fields = []
    for data in template.iterfind("{*}data"):
        kind = find_type(data)
        if kind is None:
            break
        field = f"{quote(data.attrib['name'])}:{kind}"
        if kind in ("wstr", "astr", "bin", "sockaddr") and data.get("length", "0") != "0":
            field += f"({quote(data.attrib['length'])})"
        if "count" in data.attrib:
            field += f"[{quote(data.attrib['count'])}]"
        if data.get("map") in maps and re.fullmatch(r"[iu]\d+", kind):
            field += "@" + quote(data.attrib["map"])
        fields.append(field + "/hex" * ("HexInt" in data.attrib["inType"]))
    return fields


def name_event(provider: Element, event: Element) -> tuple[str, int]:
    """Its name and its opcode."""
    task, opcode = event.get("task", "task_0"), event.get("opcode", "win:Info")
    # An opcode is declared under the first task that uses it, which may be another.
    path = f"{{*}}opcodes/{{*}}opcode[@name='{opcode}']"
    declared = provider.findall(f"{{*}}tasks/{{*}}task[@name='{task}']/{path}") or provider.findall(f".//{path}")
    opcode = opcode.removeprefix("win:")
    number = int(declared[0].attrib["value"], 0) if declared else OPCODES[opcode]
    name = task if is_name(task) else f"EventID({event.attrib['value']})"
    return (f"{name}/{opcode.rstrip('.')}" if number != 0 and is_name(opcode) else name), number


def list_statements(root: Element, provider: Element) -> list[list[str]]:
    strings = {f"$(string.{each.get('id')})": each.attrib["value"].strip() for each in root.iterfind(".//{*}string")}
    statements = [["provider", quote(provider.attrib["name"]), provider.attrib["guid"].strip("{}").lower()]]
    maps: set[str] = set()
    for keyword, tag in (("map", "valueMap"), ("bits", "bitMap")):
        for each in provider.iterfind(f".//{{*}}{tag}"):
            labels = {int(entry.attrib["value"], 0): strings[entry.attrib["message"]] for entry in each}
            entries = [f"{value}={quote(label)}" for value, label in labels.items()
                       if 0 < len(label.split()) <= MOST_WORDS_IN_A_NAME]
            if entries:
                statements.append([keyword, quote(each.attrib["name"]), *entries])
                maps.add(each.attrib["name"])

    templates = {each.attrib["tid"]: list_fields(each, maps) for each in provider.iterfind(".//{*}template")}
    events = provider.findall(".//{*}event")
    used = [event.get("template", "") for event in events]
    for event, template in zip(events, used):
        fields = templates.get(template, [])
        if len(fields) > 1 and used.count(template) > 1:
            statements.append(["fields", f"Fields{len(statements)}", *fields])
            fields = templates[template] = ["&" + statements[-1][1]]
        name, opcode = name_event(provider, event)
        statements.append(["event", event.attrib["value"], "v" + event.get("version", "0"), quote(name),
                           *[f"opcode={opcode}"] * (opcode != 0), *fields])
    return statements


def wrap(words: list[str]) -> str:
    text = " ".join(word.replace(" ", "\0") for word in words)
    lines = textwrap.fill(text, 120, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    return lines.replace("\0", " ") + "\n"


def main(folder: Path) -> None:
    resources = ""
    for path in sorted(folder.glob("*.xml")):
        root = ElementTree.parse(path).getroot()
        for provider in root.iterfind(".//{*}provider"):
            statements = list_statements(root, provider)
            name = f"windows/{provider.attrib['name'].removeprefix('Microsoft-Windows-').lower()}.layout"
            (LAYOUTS / name).write_text("# Written by build-aux/write-windows-layouts.py from the manifest of Windows "
                                        "build 18990. Do not edit.\n" + "".join(map(wrap, statements)))
            resources += f'    <file alias="{statements[0][2]}">{name}</file>\n'
    listing = LAYOUTS / "layouts.gresource.xml"
    listing.write_text(re.sub(r'(windows-layouts">\n).*?(  </gresource>)', rf"\g<1>{resources}\2", listing.read_text(),
                              flags=re.DOTALL))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
