"""Prints the reference of tracelark-cli, from what the program itself says under --help and in its CSV headings.

    write-reference.py PROGRAM data/man/tracelark-cli.1.in                          the man page; the build does this
    write-reference.py PROGRAM data/man/reference.md.in > docs/reference.md         a test checks that it is current
"""

import csv
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

SAMPLE = Path(__file__).resolve().parents[1] / "data/sample/sample.tlark"
Option = tuple[str, str]  # its spelling, and what it does

# Options that many verbs take are listed once. A group is what the verbs that have this option all share.
GROUPS = {"Options for reading": "--schemas=", "Options for tables": "--group-by=",
          "Options for recording": "--stop-on="}

# The commands whose rows are not those of a SQL table. FILE is a trace.
RESULTS = [
    "info FILE", "events FILE --group-by=pid --measure=DataLength", "events FILE --stats", "events FILE --histogram",
    "events FILE --list-columns", "requests FILE --group-by=route", "requests FILE --group-by=failure",
    "requests FILE --contrast", "gc FILE --group-by=process", "heap FILE --snapshots", "heap FILE --paths=TYPE",
    "heap FILE --references=TYPE", "stacks FILE", "stacks FILE --tree", "stacks FILE --kind=events --weight=DataLength",
    "stacks FILE --baseline=0..1000", "stacks FILE --unresolved", "save FILE -o OUT.tlark", "report FILE -o OUT.html",
    "tables", "query", "providers",
]


@dataclass
class Verb:
    name: str
    usage: str
    summary: str
    options: list[Option]
    remarks: list[str]
    groups: list[str] = field(default_factory=list)


def ask(program: str, *words: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        env = {**os.environ, "XDG_CACHE_HOME": folder, "XDG_RUNTIME_DIR": folder}
        done = subprocess.run([program, *words], capture_output=True, encoding="utf-8", cwd=folder, env=env)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)}: {done.stderr}")
    return done.stdout


def read_verb(program: str, name: str) -> Verb:
    usage, summary, *rest = ask(program, name, "--help").strip().split("\n\n")
    options = [(found[1], found[2]) for part in rest if part.startswith("Application Options:")
               for found in re.finditer(r"^  (-.*?) {2,}(.*)$", part, re.MULTILINE)]
    remarks = [line for part in rest if not re.match(r"\w+ Options:\n", part) for line in part.splitlines()]
    return Verb(name, usage.split(f" {name} ", 1)[1].replace("…", "...").strip(), summary, options, remarks)


def take_group(verbs: list[Verb], title: str, marker: str) -> list[Option]:
    """Moves the options that the group's verbs share out of those verbs. A verb keeps one whose values differ."""
    members = [verb for verb in verbs if any(spelling.startswith(marker) for spelling, _ in verb.options)]
    names = [{spelling.partition("=")[0] for spelling, _ in verb.options} for verb in members]
    shared = [option for option in members[0].options if all(option[0].partition("=")[0] in own for own in names)]
    for verb in members:
        verb.options = [option for option in verb.options if option not in shared]
        verb.groups.append(title)
    return shared


def roff(text: str) -> str:
    """Keeps the characters that a reader may paste into a shell as they are."""
    names = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "^": r"\(ha", "~": r"\(ti", "`": r"\(ga"}
    return r"\&" + "".join(names.get(each, each if each.isascii() else rf"\[u{ord(each):04X}]") for each in text)


def roff_options(options: Iterable[Option]) -> Iterator[str]:
    for spelling, meaning in options:
        name, equals, value = spelling.partition("=")
        yield from (".TP", rf"\fB{roff(name)}\fR{equals}\fI{roff(value)}\fR", roff(meaning))


def roff_verb(verb: Verb) -> Iterator[str]:
    yield from (f".SS {verb.name}", rf"\fBtracelark\-cli {verb.name}\fR {roff(verb.usage)}")
    yield from (".PP", roff(verb.summary + "."))
    for line in verb.remarks:
        yield from (".IP", roff(line.strip())) if line.startswith(" ") else (".PP", roff(line))
    if verb.groups:
        yield from (".PP", "It takes the " + " and the ".join(rf"\fB{each.upper()}\fR" for each in verb.groups) + ".")
    yield from roff_options(verb.options)


def markdown(text: str) -> str:
    return re.sub(r"([*\[\]<|\\])", r"\\\1", text)


def markdown_options(options: list[Option]) -> Iterator[str]:
    yield from (f"- `{spelling}`: {markdown(meaning)}" for spelling, meaning in options)
    yield from [""] if options else []


def markdown_verb(verb: Verb, columns: list[dict[str, str]]) -> Iterator[str]:
    yield from (f"### {verb.name}", "", markdown(verb.summary + "."), "")
    yield from (f"    tracelark-cli {verb.name} {verb.usage}", "")
    for line in verb.remarks:
        if not line.startswith("Columns:"):
            yield from ("    " + line.strip() if line.startswith(" ") else markdown(line), "")
    links = [f"[{title.lower()}](#{title.lower().replace(' ', '-')})" for title in verb.groups]
    yield from (f"It takes the {' and the '.join(links)}.", "") if links else ()
    yield from markdown_options(verb.options)
    own = [column for column in columns if column["table"] == verb.name]
    if own:
        yield from ("| type in SQL | keys |", "|---|---|")
        for kind in sorted({column["type"] for column in own}):
            yield f"| {kind} | " + ", ".join(f"`{each['column']}`" for each in own if each["type"] == kind) + " |"
        yield ""


def markdown_results(program: str) -> Iterator[str]:
    for command in RESULTS:
        words = [str(SAMPLE) if word == "FILE" else word for word in command.split()]
        keys = ask(program, *words, "--format=csv").split("\n")[0].strip().split(",")
        yield f"- `{command}`: {', '.join(f'`{key}`' for key in keys)}"


def main(program: str, template: str) -> None:
    program = os.path.abspath(program)
    overview = ask(program, "--help")
    verbs = [read_verb(program, name) for name in re.findall(r"^  (\S+)", overview.split("Verbs:\n")[1], re.MULTILINE)]
    groups = {title: take_group(verbs, title, marker) for title, marker in GROUPS.items()}
    codes = re.findall(r"^Exit code (\d): (.*)", overview, re.MULTILINE)
    parts: dict[str, Iterable[str]]
    if template.endswith(".md.in"):
        columns = list(csv.DictReader(ask(program, "tables", "--format=csv").splitlines()))
        parts = {
            "VERBS": [line for verb in verbs for line in markdown_verb(verb, columns)],
            "OPTIONS": [line for title in groups for line in (f"## {title}", "", *markdown_options(groups[title]))],
            "RESULTS": markdown_results(program),
            "CODES": markdown_options(codes),
        }
    else:
        parts = {
            "VERSION": ask(program, "--version").split()[-1:],
            "VERBS": [line for verb in verbs for line in roff_verb(verb)],
            "OPTIONS": [line for title in groups for line in (f".SH {title.upper()}", *roff_options(groups[title]))],
            "CODES": roff_options(codes),
        }
    text = Path(template).read_text(encoding="utf-8")
    sys.stdout.buffer.write(re.sub(r"@([A-Z]+)@", lambda found: "\n".join(parts[found[1]]).strip(), text).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
