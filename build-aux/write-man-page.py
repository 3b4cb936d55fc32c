"""Prints the manual page of tracelark-cli, from what the program says under --help.

    write-man-page.py PROGRAM TEMPLATE
"""

import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

Option = tuple[str, str]  # its spelling, and what it does


@dataclass
class Verb:
    name: str
    usage: str
    summary: str
    options: list[Option]
    remarks: list[str]


def ask(program: str, *words: str) -> str:
    return subprocess.run([program, *words], check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def read_verb(program: str, name: str) -> Verb:
    usage, summary, *rest = ask(program, name, "--help").strip().split("\n\n")
    options = [(found[1], found[2]) for part in rest if part.startswith("Application Options:")
               for found in re.finditer(r"^  (-.*?) {2,}(.*)$", part, re.MULTILINE)]
    remarks = [line for part in rest if not re.match(r"\w+ Options:\n", part) for line in part.splitlines()]
    return Verb(name, usage.split(f" {name} ", 1)[1].replace("…", "..."), summary, options, remarks)


def escape(text: str) -> str:
    """Keeps the characters that a reader may paste into a shell as they are."""
    names = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "^": r"\(ha", "~": r"\(ti", "`": r"\(ga"}
    return r"\&" + "".join(names.get(each, each if each.isascii() else rf"\[u{ord(each):04X}]") for each in text)


def list_options(options: Iterable[Option]) -> Iterator[str]:
    for spelling, meaning in options:
        name, equals, value = spelling.partition("=")
        yield from (".TP", rf"\fB{escape(name)}\fR{equals}\fI{escape(value)}\fR", escape(meaning))


def describe(verb: Verb, shared: list[Option]) -> Iterator[str]:
    yield from (f".SS {verb.name}", rf"\fBtracelark\-cli {verb.name}\fR {escape(verb.usage)}")
    yield from (".PP", escape(verb.summary + "."))
    for line in verb.remarks:
        yield from (".IP", escape(line.strip())) if line.startswith(" ") else (".PP", escape(line))
    reads = all(option in verb.options for option in shared)
    if reads:
        yield from (".PP", r"It takes the \fBOPTIONS FOR READING\fR.")
    yield from list_options(option for option in verb.options if not reads or option not in shared)


def main(program: str, template: str) -> None:
    listing = ask(program, "--help").split("Verbs:\n")[1]
    verbs = [read_verb(program, name) for name in re.findall(r"^  (\S+)", listing, re.MULTILINE)]
    readers = [verb for verb in verbs if any(spelling.startswith("--schemas=") for spelling, _ in verb.options)]
    shared = [option for option in readers[0].options if all(option in verb.options for verb in readers)]
    parts = {
        "VERSION": ask(program, "--version").split()[-1],
        "VERBS": "\n".join(line for verb in verbs for line in describe(verb, shared)),
        "READING": "\n".join(list_options(shared)),
    }
    sys.stdout.write(re.sub(r"@([A-Z]+)@", lambda found: parts[found[1]], Path(template).read_text()))


if __name__ == "__main__":
    main(*sys.argv[1:])
