"""The report, read as a browser would parse it."""

import base64
import hashlib
import resource
from html.parser import HTMLParser

import pytest

from etl_writer import EtlWriter
from request_scenes import Iis
from shop_scene import HOSTILE_SQL, HOSTILE_URL, N_REQUESTS, write_shop

TAGS = set("html head meta title style body h1 h2 h3 p div span b i small table thead tbody tr th td figure figcaption "
           "svg line text path rect details summary ol li".split())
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
    assert page.texts("h2") == ["Requests", "Slowest Requests", "Failed Requests", "Garbage Collection"]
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
    assert [row.texts("td")[:2] for row in next(page.all("tbody")).all("tr")] == [["web1", "1"], ["web2", "1"]]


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
