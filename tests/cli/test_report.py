"""The report, read as a browser would parse it."""

import base64
import hashlib
import resource
from datetime import timedelta
from html.parser import HTMLParser

import pytest

from carried_state import get_investigation, set_investigation
from etl_writer import EtlWriter
from nettrace_writer import START, NettraceWriter
from request_scenes import Core, Iis
from shop_scene import HOSTILE_SQL, HOSTILE_URL, N_REQUESTS, write_shop
from stack_scenes import LOCK, PRICE, SORT, write_till_trace
from stored_bytes import find_stored

TAGS = set("html head meta title style body h1 h2 h3 p div span b i small table thead tbody tr th td figure figcaption "
           "svg g line text path rect details summary ol li".split())
ATTRIBUTES = set("charset http-equiv content name class open viewbox role aria-label aria-hidden x y x1 y1 x2 y2 width "
                 "height text-anchor d fill".split())


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.content = tag, dict(attributes), []

    @property
    def text(self):
        return "".join(each if isinstance(each, str) else each.text for each in self.content)

    def all(self, tag=None, style=None):
        for each in self.content:
            if isinstance(each, Element):
                if tag in (None, each.tag) and (style is None or style in each.attributes.get("class", "").split()):
                    yield each
                yield from each.all(tag, style)

    def texts(self, tag=None, style=None):
        return [each.text for each in self.all(tag, style)]


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element(None, [])]

    def handle_starttag(self, tag, attributes):
        self.open[-1].content.append(element := Element(tag, attributes))
        if tag != "meta":
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].content.append(data)


@pytest.fixture
def shop(tmp_path):
    return write_shop(tmp_path / "shop.etl")


@pytest.fixture
def report(cli, tmp_path):
    def write(*arguments):
        cli.run("report", *arguments, "-o", tmp_path / "out.html", "--overwrite")
        parser = Parser()
        parser.feed((tmp_path / "out.html").read_text())
        [page] = parser.open
        return page
    return write


def figures(page):
    return dict(zip(next(page.all("div", "figures")).texts("span"), next(page.all("div", "figures")).texts("b")))


def rows_under(page, heading):
    elements = list(page.all())
    start = next(i for i, each in enumerate(elements) if each.tag in ("h2", "h3") and each.text == heading)
    return [row.texts("td") for row in next(each for each in elements[start:] if each.tag == "tbody").all("tr")]


def test_trace_text_stays_text(report, tmp_path):
    page = report(write_shop(tmp_path / "<img src=x>.etl", machine="<script>m</script>"))
    assert {each.tag for each in page.all()} <= TAGS
    assert {name for each in page.all() for name in each.attributes} <= ATTRIBUTES
    assert page.texts("h1") == ["<img src=x>.etl"]
    assert f"GET {HOSTILE_URL}" in page.texts("b")
    assert {HOSTILE_SQL, "<b>declined</b>"} <= set(page.texts("small"))
    assert "<script>m</script>" in page.text


def test_the_policy_allows_only_its_own_style(report, shop):
    page = report(shop)
    [style] = page.texts("style")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    [policy] = [each.attributes["content"] for each in page.all("meta") if "http-equiv" in each.attributes]
    assert policy == f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    assert "url(" not in style and "prefers-color-scheme:dark" in style


def test_it_says_what_the_command_line_says(report, cli, shop):
    page = report(shop, "--top=2")
    assert page.texts("h2")[:6] == ["Findings", "Processes", "Requests", "Slowest Requests", "Failed Requests",
                                    "Garbage Collection"]
    assert figures(page).items() >= {"Requests": "45", "Failed": "2", "Incomplete": "1", "Slowest": "5,000 ms"}.items()
    rows = cli.rows("requests", shop, "--sort=-duration_ms")
    failed = [row for row in rows if row["status"] in (404, 500)]
    assert page.texts("span", "verdict") == [row["verdict"] for row in rows[:2] + failed]
    chart = next(next(page.all("figure")).all("svg"))
    marks = {path.attributes["class"]: path.attributes["d"].count("M") for path in chart.all("path")}
    assert marks.pop("dot") > 30 and marks == {"ring": 1, "triangle": 1, "cross": 1}

    slow, crowded = list(page.all("table", "waterfall"))[:2]
    [bar] = slow.all("rect", "sql")
    assert (bar.attributes["x"], bar.attributes["width"]) == ("0.2%", "98%")
    assert {"Session", "GC pause", "20 briefer steps"} <= set(crowded.texts("td"))


def test_filters_and_machines(report, shop, tmp_path):
    page = report(shop, write_shop(tmp_path / "other.etl", "web2"), "--where=status >= 500")
    assert f"This is a selection: 2 of the trace’s {2 * N_REQUESTS} requests." in page.texts("p")
    assert [row[:2] for row in rows_under(page, "By Machine")] == [["web1", "1"], ["web2", "1"]]


def test_a_cut_trace_without_requests_says_both(report, cli, tmp_path):
    with EtlWriter(path := tmp_path / "cut.etl") as etl:
        Iis(etl)
    path.write_bytes(path.read_bytes()[:-100])
    page = report(path)
    [warning, *_] = cli.rows("info", path)[0]["warnings"]
    assert warning in next(page.all("div", "damaged")).text
    assert "This trace has no web requests" in page.text


def test_no_file_is_replaced_unasked(cli, shop, tmp_path):
    (out := tmp_path / "mine.html").write_text("mine")
    assert "--overwrite" in cli.run("report", shop, "-o", out, status=1).stderr
    assert "no column “x”" in cli.run("report", shop, "-o", out, "--overwrite", "--where=x > 1", status=2).stderr
    full = cli.run("report", shop, "-o", out, "--overwrite", status=1,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
    assert "mine.html" in full.stderr and not list(tmp_path.glob(".tracelark-*"))
    assert out.read_text() == "mine"
    assert "being read" in cli.run("report", shop, "-o", shop, "--overwrite", status=1).stderr
    assert "-o OUT.html" in cli.run("report", shop, status=2).stderr


def test_findings_processes_and_each_table_with_rows(report, cli, shop):
    page = report(shop)
    problems_first = cli.rows("findings", shop, "--sort=-severity")
    findings = [row["summary"] for row in problems_first if row["kind"] != "health"]
    assert findings and [each.content[-1] for each in page.all("div", "finding")] == findings
    assert ["w3wp", "100"] in [row[:2] for row in rows_under(page, "Processes")]
    assert rows_under(page, "Exceptions") == [["CardError", "1"]]
    assert rows_under(page, "Calls")[0][:2] == [HOSTILE_SQL, "1"]
    assert not {"Notes", "Locks", "JIT", "Hot Methods"} & set(page.texts("h2"))
    early = report(shop, "--end=7500")
    assert "Exceptions" not in early.texts("h2")
    assert "This report covers only 0.000 to 7,500.000 ms." in early.texts("p")


def test_methods_and_their_flame_graph(report, tmp_path):
    page = report(write_till_trace(tmp_path / "till.nettrace"))
    assert [(row[0], float(row[1])) for row in rows_under(page, "Thread Time by Method")] == [
        (PRICE, 60), (SORT, 30), (LOCK, 10)]
    boxes = {box.texts("title")[0]: float(next(box.all("rect")).attributes["width"]) for box in page.all("g")}
    assert boxes[f"{LOCK}: 10.000 ms, 10.0%"] == pytest.approx(max(boxes.values()) / 10, abs=1)
    assert {each.tag for each in page.all()} <= TAGS


NOTES = ("{'notes': <[{'note': <'<b>Slow</b>\\nAsk Ada'>, 'subject': <'GET /find?q=shoes&token=hunter2'>, "
         "'start': <int64 1000000>, 'end': <int64 9000000>}, "
         "{'note': <'Deploy'>, 'is-mark': <true>, 'start': <int64 5000000>}]>, "
         "'tabs': <[{'view': <'events'>, 'text': <'hunter2'>}, {'view': <'sql'>, 'statement': <'SELECT 4711'>}]>}")


@pytest.fixture
def noted(cli, tmp_path):
    with NettraceWriter(tmp_path / "a.nettrace") as trace:
        core = Core(trace)
        core.start(1, 1, "/find?q=shoes&token=hunter2")
        core.stop(9, 1)
    cli.run("save", tmp_path / "a.nettrace", "--keep-secrets", "-o", tmp_path / "noted.tlark")
    set_investigation(tmp_path / "noted.tlark", NOTES)
    return tmp_path / "noted.tlark"


def notes(page):
    return [[each.text for each in note.content] for note in page.all("div", "note")]


def test_save_keeps_notes_and_the_report_shows_them(report, cli, noted, tmp_path):
    expected = [["GET /find?q=shoes&token=***", "1.000 to 9.000 ms", "<b>Slow</b>", "Ask Ada"],
                ["Mark", "5.000 ms", "Deploy"]]
    assert notes(report(noted)) == expected
    cli.run("save", noted, "--end=5", "-o", tmp_path / "slice.tlark")
    page = report(tmp_path / "slice.tlark")
    assert notes(page) == expected
    assert "The file is a selection, with the filter end: 5 ms" in page.texts("p")
    assert "Ask Ada" not in cli.run("info", noted).stdout + str(cli.info(noted))


@pytest.mark.parametrize("options, found", [(["--keep-secrets"], ["Ask Ada", "shoes", "4711", "hunter2"]),
                                            ([], ["Ask Ada", "shoes", "4711"]), (["--redact"], ["Ask Ada"])])
def test_notes_views_and_the_filter_are_masked(cli, noted, tmp_path, options, found):
    cli.run("save", noted, "--text=hunter2", *options, "-o", tmp_path / "out.tlark")
    text = get_investigation(tmp_path / "out.tlark")
    assert [word for word in ["Ask Ada", "shoes", "4711", "hunter2"] if word in text] == found
    cli.run("report", noted, *options, "-o", tmp_path / "out.html")
    words = ["Ask Ada", "shoes", "hunter2"]
    assert find_stored(tmp_path / "out.html", words) == [word for word in words if word in found]


def test_notes_move_with_their_file_on_the_time_axis(report, noted, tmp_path):
    with NettraceWriter(tmp_path / "earlier.nettrace", start=START - timedelta(seconds=2), pid=7) as trace:
        Core(trace).start(1, 1, "/other")
    assert notes(report(tmp_path / "earlier.nettrace", noted))[1] == ["Mark", "2,005.000 ms", "Deploy"]


@pytest.mark.parametrize("text", ["", "{'notes': <[", "[" * 100000, "{'a': " + "<" * 100000, "{'a': <'\\ud800'>}"],
                         ids=range(5))
def test_damaged_notes_are_ignored_with_a_message(report, cli, noted, text):
    set_investigation(noted, text)
    page = report(noted)
    assert "The saved notes and views are damaged, and were ignored." in page.texts("p")
    assert "Slowest Requests" in page.texts("h2")
    assert "views are damaged" in cli.run("save", noted, "-o", noted.with_name("out.tlark")).stderr
