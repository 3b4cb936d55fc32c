"""Logs, failed-request files and traces of one or more servers, opened together."""

import shutil

import pytest
from etl_writer import EtlWriter
from iis_files import error_header, error_line, freb, header, line, write
from request_scenes import Iis
from rows import pick


def write_server(folder, machine="WEB1"):
    """The trace runs from second 0 to 9 or so, and the log for longer."""
    folder.mkdir(parents=True)
    with EtlWriter(folder / "iis.etl") as etl:
        web = Iis(etl, machine)
        web.leave(499, 1, "Early")
        web.end(500, 1)
        web.request(2100, 2, "http://shop:80/cart", 10)
        web.request(2200, 3, "http://shop:80/cart", 700, status=500)
        web.start(9000, 4, "http://shop:80/hung")
        web.enter(9001, 4, "Handler")
        web.enter(9500, 4, "Inner")
    write(folder / "LogFiles/W3SVC1/u_ex240301.log", header(), line(-900, "/cart", 12), line(500, "/early", 3000),
          line(1900, "/cart", 11), line(2110, "/cart", 15), line(2900, "/cart", 703, 500), line(2950, "/cart", 9),
          line(39_000, "/hung", 30_000), line(50_200, "/traced", 200, 404), line(61_000, "/dropped", 5000, win32=64))
    write(folder / "HTTPERR/httperr1.log", error_header(), error_line(58_000, "/dropped", None, "Connection_Dropped"),
          error_line(70_000, "/cart", 503, "QueueFull"))
    write(folder / "FailedReqLogFiles/W3SVC1/fr000001.xml", freb(2190, 3, "http://shop:80/cart", 703, 500))
    write(folder / "FailedReqLogFiles/W3SVC1/fr000002.xml", freb(50_000, 9, "http://shop:80/traced", 200, 404))
    write(folder / "FailedReqLogFiles/W3SVC1/freb.xsl", '<?xml version="1.0"?>\n<xsl:stylesheet/><failedRequest >')
    write(folder / "empty.log", "")
    return folder


@pytest.mark.parametrize("form", ["folder", "zip", "nameless trace", "saved"])
def test_a_request_that_several_files_saw_counts_once(cli, tmp_path, form):
    path = write_server(tmp_path / "case", None if form == "nameless trace" else "web1.example.com")
    if form == "zip":
        path = shutil.make_archive(tmp_path / "logs", "zip", path)
    if form == "saved":
        cli.run("save", path, "-o", path := tmp_path / "saved.tlark")
    rows = cli.rows("requests", path)
    assert pick(rows, "route", "duration_ms", "status", "layers", "culprit") == [
        ("/early", 3000, 200, ["IIS", "IIS log"], None), ("/cart", 12, 200, ["IIS log"], None),
        ("/cart", 11, 200, ["IIS log"], None), ("/cart", 9, 200, ["IIS log"], None),
        ("/cart", 10, 200, ["IIS", "IIS log"], "Handler"), ("/cart", 700, 500, ["IIS", "IIS log"], "Handler"),
        ("/hung", 30_000, 200, ["IIS", "IIS log"], "Handler"), ("/traced", 200, 404, ["IIS", "IIS log"], "Handler"),
        ("/dropped", 5000, 200, ["IIS log", "HTTPERR"], None), ("/cart", None, 503, ["HTTPERR"], None)]
    assert {row["machine"] for row in rows} == {"WEB1"}
    assert pick(rows[1:2] + rows[-2:], "site", "failure") == [
        ("W3SVC1", None), ("1", "Connection_Dropped"), ("1", "QueueFull")]
    steps = cli.rows("requests", path, "--waterfall", "--where=route == '/early'")
    assert pick(steps, "name", "offset_ms") == [("Early", 2999)]
    assert "warning" not in cli.run("requests", path).stderr


def test_requests_that_only_logs_have_are_findings(cli, tmp_path):
    def summaries(path):
        return [row["summary"] for row in cli.rows("findings", path) if row["kind"] == "requests"]

    folder = write_server(tmp_path / "case")
    assert summaries(folder / "LogFiles") == [
        "3 of 9 requests known only from logs took 1 s or more. The slowest was /hung: It took 30,000 ms, and a log "
        "does not say where.",
        "1 of 9 requests known only from logs failed with a server error. It was for /cart. The main reason: an error "
        "occurred in the application or a module."]
    found = [summary for summary in summaries(folder) if "only from logs" in summary]
    assert found[0].startswith("1 of 5 requests known only from logs took 1 s or more. The slowest was /dropped")
    assert found[1].endswith("It was for /cart. The main reason: the application pool's queue of requests was full.")


def test_the_log_in_etw_and_its_file(cli, tmp_path):
    with EtlWriter(tmp_path / "iis.etl") as etl:
        web = Iis(etl)
        web.log(40_000, "/a", 30)
        web.log(40_001, "/a", 500)
    write(tmp_path / "a.log", header(), line(1000, "/a", 31), line(2000, "/a", 500), line(3000, "/a", 30))
    assert pick(cli.rows("requests", tmp_path / "iis.etl", tmp_path / "a.log"), "duration_ms", "layers") == [
        (31, ["IIS log"]), (500, ["IIS-Logging", "IIS log"]), (30, ["IIS-Logging", "IIS log"])]


def test_a_failed_request_file_adds_the_modules_that_a_trace_lacks(cli, tmp_path):
    with EtlWriter(tmp_path / "http.etl") as etl:
        web = Iis(etl)
        web.parse(10, 1, "http://shop:80/a")
        web.send(111, 1)
    write(tmp_path / "fr.xml", freb(10, 1, "http://shop:80/a", 100))
    assert pick(cli.rows("requests", tmp_path / "http.etl", tmp_path / "fr.xml"), "culprit", "layers") == [
        ("Handler", ["HTTP.sys", "IIS"])]


def test_servers_stay_apart(cli, tmp_path):
    for number in (1, 2):
        folder = tmp_path / f"farm/server{number}"
        for site in (1, 2):
            write(folder / f"W3SVC{site}/u_ex240301.log", header(),
                  line(1100, "/a", 100, server=f"10.0.{site}.{number}"))
        write(folder / "freb/fr.xml", freb(1000, 1, "http://shop:80/a", 100, machine=f"WEB{number}"))
    assert sorted(pick(cli.rows("requests", tmp_path / "farm"), "machine", "site", "layers")) == [
        (f"WEB{number}", *rest) for number in (1, 2) for rest in (("1", ["IIS", "IIS log"]), ("W3SVC2", ["IIS log"]))]


def test_a_folder_without_traces(cli, tmp_path):
    write(tmp_path / "notes/deep/a.txt", "text")
    assert "notes is a folder that holds no trace" in cli.run("info", tmp_path / "notes", status=1).stderr
    shutil.make_archive(tmp_path / "notes/more", "zip", tmp_path / "notes/deep")
    assert "holds no trace" in cli.run("info", tmp_path / "notes", status=1).stderr
    write(tmp_path / "notes/a.log", header(), line(0, "/a", 1))
    write(tmp_path / "notes/broken.etl", "text")
    done = cli.run("requests", tmp_path / "notes")
    assert "/a" in done.stdout and "broken.etl" in done.stderr


def test_a_saved_log_holds_no_credentials(cli, tmp_path):
    log = write(tmp_path / "a.log", header("time cs-uri-stem cs-uri-query cs(Cookie) X-Forwarded-For c-ip"),
                "12:00:00 /a password=hunter2 id=hunter3 198.51.100.7,+198.51.100.8 198.51.100.9\n")
    cli.run("save", log, "-o", tmp_path / "masked.tlark")
    assert "hunter" not in cli.run("events", tmp_path / "masked.tlark", "--format=jsonl").stdout
    cli.run("save", log, "-o", tmp_path / "redacted.tlark", "--redact")
    assert "198.51" not in cli.run("events", tmp_path / "redacted.tlark", "--format=jsonl").stdout
