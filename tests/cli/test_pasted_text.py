"""Text as people paste it finds what they mean, and regular expressions keep working."""

import re

import pytest

from etl_writer import EtlWriter
from perf_writer import PerfWriter

TEXTS = [
    r"C:\Windows\System32\ntdll.dll", r"C:\Windows\System32\drivers\tcpip.sys", r"C:\Users\x\.nuget\packages",
    r"C:\Program Files (x86)\App\bin\x64\new.dll", r"C:\temp\report.txt", r"\\server\share\data",
    r"\Device\Mup\nas\logs\2024", "svchost (1104)", "svchost 1104", "List<T>", "Main(Byte[], Int32)", "Main", "C++",
    "/cart?id=5&q=a+b", "[Error] disk full", "[Thread-1] up", "WEB01$", "it's done", "say “hi” – now", "a-b c",
    "two\nlines", "foo 12 ms", "afoo", "windows data", "args[0]",
]


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("pasted") / "pasted.etl"
    with EtlWriter(path) as etl:
        etl.process(0.1, 4, "notepad++.exe")
        etl.process(0.1, 44, "notepad.exe")
        source = etl.event_source("P", {"Q": "text:UnicodeString"})
        source.manifest(0.5)
        for i, text in enumerate(TEXTS):
            source.write(1 + i, "Q", text, pid=44 if i else 4, tid=8 + bool(i))
    return path


def find(cli, trace, *options):
    return [row["fields"]["text"] for row in cli.rows("events", trace, "--type=^P/Q$", *options)]


def holding(part):
    found = [text for text in TEXTS if part.lower() in text.lower()]
    assert found
    return found


@pytest.mark.parametrize("typed", [
    r"System32\drivers", r"\Windows\System32\ntdll.dll", r"C:\Users\x", "drivers\\", r"x\.nuget", r"\bin\x64",
    r"C:\temp\report.txt", r"\\server\share", r"\windows", r"logs\2024", "Program Files (x86)", "List<T>", "Byte[]",
    "Main(Byte[], Int32)", "C++", "/cart?id=5&q=a+b", "?id=5", "[Error]", "[Thread-1]", "WEB01$",
    "args[0]", "“hi” – now",
])
def test_plain_text_finds_itself(cli, trace, typed):
    assert find(cli, trace, f"--text={typed}") == holding(typed)


@pytest.mark.parametrize("typed, meant", [
    ("it’s", "it's"), ("a–b\u00a0c", "a-b c"), ("“List<T>”", "List<T>"), (r'"C:\temp\report.txt"', r"C:\temp"),
    ("\u202aC:\\temp\r\n", r"C:\temp"), (r"\\nas\logs", r"\nas\logs"), (r"C:\\temp\\report", r"C:\temp"),
    (r"^C:\Windows\.*\.sys$", "tcpip.sys"), (r"(System32|SysWOW64)\drivers", "tcpip"), (r"C:\Users|nowhere", "nuget"),
])
def test_what_comes_with_pasting_is_understood(cli, trace, typed, meant):
    assert find(cli, trace, f"--text={typed}") == holding(meant)


@pytest.mark.parametrize("regex", [
    r"\d+ ms", r"\bfoo", "afoo|list", r"[a-z]\d", r"^\w+$", r"\.dll$", r"(tcp|udp)ip\.", r"o\nl", r"\n", r"\\n",
    r"\(\d{4}\)", "(?i)MAIN$", r"a\sb|\W\W\W", "[xyz]6", r"(1104)|(2024)",
])
def test_regular_expressions_keep_working(cli, trace, regex):
    expected = [text for text in TEXTS if re.search(regex, text, re.IGNORECASE)]
    assert expected and find(cli, trace, f"--where=text ~ '{regex.replace(chr(92) * 2, chr(92) * 4)}'") == expected


@pytest.mark.parametrize("query, meant", [
    (r'text Contains "\Windows\System32\ntdll.dll"', "ntdll"), (r'text == "C:\temp\report.txt"', "report"),
    (r'text === "C:\temp\report.txt"', "report"), (r'text Contains "\temp\report"', "report"),
    (r'text Contains "drivers\"', "tcpip"), (r'text Contains "drivers\" && text Contains ".sys"', "tcpip"),
    (r'text == "\\server\share\data"', "share"), (r'text === "\\server\share\data"', "share"),
    (r'text == "C:\\temp\\report.txt"', "report"), (r'text ~ "\Windows\System32\ntdll"', "ntdll"),
    (r'text == "two\nlines"', "lines"), ("text == “List<T>”", "List"), ("“text” == „List<T>“", "List"),
    ('text == "List<T>”', "List"), ("text == ‘it’s done’", "done"), ("text\u00a0==\u00a0“a–b\u00a0c”", "a-b"),
    ('text == "say “hi” – now"', "say"), ("text Contains Byte[]", "Byte"),
])
def test_values_in_queries(cli, trace, query, meant):
    assert find(cli, trace, f"--where={query}") == holding(meant)


def test_other_boxes_read_text_the_same_way(cli, trace):
    for typed in "notepad++", "notepad++ (4)", "(4)", r"^\w+\W+ (4)$":
        assert find(cli, trace, f"--process={typed}") == TEXTS[:1]
    assert "svchost (1104)" in find(cli, trace, "--text=svchost (1104)")
    assert cli.rows("sql", trace, r"SELECT 'C:\Users\x' REGEXP 'C:\Users' AS a, 'C' REGEXP 'C++' AS b") == [
        {"a": 1, "b": 0}]


@pytest.mark.parametrize("typed", ["*.dll", r"(\d+", "a[b"])
def test_a_faulty_regular_expression_is_still_an_error(cli, trace, typed):
    assert "not a regular expression" in cli.run("events", trace, f"--text={typed}", status=2).stderr


def test_a_saved_view_keeps_stray_backslashes(cli, trace, tmp_path):
    cli.run("events", trace, "--save-view=mine")
    saved, = tmp_path.rglob("mine.view")
    saved.write_text("[View]\nTypePatterns=\\bP/\\w;\nText=System32\\drivers\\\n")
    assert [row["fields"]["text"] for row in cli.rows("events", trace, "--view=mine")] == holding("tcpip")


@pytest.mark.parametrize("typed", ["notepad.exe", "NOTEPAD.EXE (44)", r"^notepad\.exe$", "!notepad++.exe"])
def test_a_process_is_found_by_the_name_that_windows_shows(cli, trace, typed):
    assert find(cli, trace, f"--process={typed}") == TEXTS[1:]


@pytest.mark.parametrize("typed", ["“(44)”", "\u202a(44)\u00a0"])
def test_stack_patterns_ignore_what_comes_with_pasting(cli, tmp_path, typed):
    with PerfWriter(tmp_path / "a.data") as perf:
        for at, pid in enumerate((4, 44, 44), 1):
            perf.sample(at, pid, pid, [0x400010])
    for option, count in ("--include", 2), ("--exclude", 1):
        rows = cli.rows("stacks", perf.path, f"{option}={typed}")
        assert sum(row["exclusive_count"] for row in rows) == count


def test_the_keys_of_a_saved_view_may_have_any_case(cli, trace, tmp_path):
    cli.run("events", trace, "--save-view=mine")
    saved, = tmp_path.rglob("mine.view")
    saved.write_text("[View]\ntypepatterns=P/Q;\nTEXT=tcpip\n")
    assert [row["fields"]["text"] for row in cli.rows("events", trace, "--view=mine")] == holding("tcpip")
