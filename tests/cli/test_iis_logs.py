"""IIS logs, HTTP.sys's error log and failed-request files, each by itself."""

import random
from collections import defaultdict
from math import ceil

import pytest
from damage import check_cuts, check_flips, cuts
from iis_files import GENERAL, error_header, error_line, freb, freb_event, freb_events, header, line, second, write
from rows import pick


LOG = (header() + line(1000, "/orders/7?full=1", 156) + line(2000, "/café", 15, 404, 3, 50) +
       header("time cs-uri-stem s-sitename s-computername sc-bytes time-taken sc-status X-Forwarded-For") +
       "12:00:05 /orders/8 W3SVC2 WEB1 512 2500 500 198.51.100.9\r\n12:00:06 /orders/9 W3SVC2 WEB1 - 40 200 -\r\n")
KEYS = "url", "duration_ms", "status", "substatus", "win32_status", "bytes_sent", "client", "site", "route"
ROWS = [("/orders/7?full=1", 156, 200, 0, 0, None, "203.0.113.5", None, "/orders/{id}"),
        ("/café", 15, 404, 3, 50, None, "203.0.113.5", None, "/café"),
        ("/orders/8", 2500, 500, 0, None, 512, None, "W3SVC2", "/orders/{id}"),
        ("/orders/9", 40, 200, 0, None, None, None, "W3SVC2", "/orders/{id}")]


def test_each_fields_line_counts(cli, tmp_path):
    log = write(tmp_path / "a.log", LOG)
    rows = cli.rows("requests", log)
    assert pick(rows, *KEYS) == ROWS
    assert pick(rows, "machine", "start_ms", "failure") == [
        ("WEB1", 0, None), ("WEB1", 1141, "404.3"), ("WEB1", 1656, "500"), ("WEB1", 5116, None)]
    assert rows[0]["time_utc"].startswith("2024-03-01T12:00:00.844")
    assert rows[0]["verdict"] == "It took 156 ms, and a log does not say where."
    events = cli.rows("events", log)
    assert events[0]["fields"]["csUserAgent"] == "Mozilla/5.0 (X11)" and "csReferer" not in events[0]["fields"]
    assert pick(cli.rows("requests", log, "--group-by=machine"), "count", "failed", "per_second") == [
        (4, 2, pytest.approx(4 / 6))]


@pytest.mark.parametrize("data", [
    LOG.encode() + bytes(70_000), LOG.encode("utf-8-sig"), LOG.encode("utf-16"), LOG.encode("utf-16-be"),
    LOG.replace("\r\n", "\n").rstrip().encode(), LOG.replace("\r\n", " \r\n\r\n").encode(), LOG.encode("cp1252"),
    LOG.replace("#Software", "\0" * 300_000 + "#Software").lstrip("\0").encode()], ids=range(8))
def test_a_log_that_is_padded_or_saved_again(cli, tmp_path, data):
    (tmp_path / "a.log").write_bytes(data)
    assert pick(cli.rows("requests", tmp_path / "a.log"), *KEYS) == ROWS
    assert "warning" not in cli.run("events", tmp_path / "a.log").stderr


def test_lines_that_do_not_fit_are_reported(cli, tmp_path):
    log = write(tmp_path / "a.log", header(), line(0, "/a", 1), line(0, "/b c", 1), line(0, "/c", "x"),
                line(0, "/d", 1), line(0, "/e", 1)[:40], "\0" * 100)
    assert pick(cli.rows("requests", log), "url") == [("/a",), ("/d",)]
    warnings = cli.run("requests", log).stderr
    assert "2 damaged parts were skipped" in warnings and "line 6" in warnings and "cut short" in warnings


def test_a_log_without_dates_or_durations(cli, tmp_path):
    log = write(tmp_path / "a.log", header("time cs-uri-stem sc-status"), "23:59:59 /a 200\n00:00:01 /a 503\n")
    rows = cli.rows("requests", log)
    assert [(row["time_utc"][:19], row["duration_ms"], row["outcome"]) for row in rows] == [
        ("2024-03-01T23:59:59", None, "success"), ("2024-03-02T00:00:01", None, "failure")]
    assert pick(cli.rows("requests", log, "--group-by=route"), "count", "p50_ms", "total_ms") == [(2, None, None)]


def test_rates_divide_by_the_time_that_the_log_was_kept(cli, tmp_path):
    """That is neither the life of a web socket, nor the weeks that the error log reaches back."""
    weeks = 14 * 86400
    write(tmp_path / "case/a.log", header(), line(0, "/a", 5), line(4000, "/socket", 7_200_000), line(9000, "/a", 5))
    write(tmp_path / "case/httperr1.log", error_header(), error_line(-1000 * (weeks - 10), "/b", 503, "QueueFull"),
          error_line(9000, "/a", 503, "QueueFull"))
    cli.run("save", tmp_path / "case", "-o", tmp_path / "saved.tlark")
    for path in tmp_path / "case", tmp_path / "saved.tlark":
        assert dict(pick(cli.rows("requests", path, "--group-by=route"), "route", "per_second")) == pytest.approx(
            {"/a": 2 / 10 + 1 / weeks, "/socket": 1 / 10, "/b": 1 / weeks})


def test_routes_ignore_letter_case_and_sessions(cli, tmp_path):
    urls = "/cart.aspx", "/Cart.aspx", "/Cart.aspx", "/API/x/1", "/api/x/2", "/api/x/3", "/(S(ab))/a", "/(S(cd))/a"
    log = write(tmp_path / "a.log", header(), *(line(0, url, 1) for url in urls))
    assert pick(cli.rows("requests", log, "--group-by=route"), "route", "count") == [
        ("/Cart.aspx", 3), ("/api/x/{id}", 3), ("/{id}/a", 2)]
    assert [row["url"] for row in cli.rows("requests", log)] == list(urls)


def test_a_connection_that_broke(cli, tmp_path):
    log = write(tmp_path / "a.log", header(), line(0, "/a", 3, 0, win32=64), line(1000, "/a", 3, 200, win32=995))
    rows = cli.rows("requests", log)
    assert pick(rows, "status", "failure") == [(None, "aborted"), (200, None)]
    assert rows[1]["verdict"].endswith("the connection broke before the whole response was sent (Win32 status 995).")
    assert pick(cli.rows("requests", log, "--group-by=route"), "failed", "status_2xx") == [(1, 1)]


def test_quotation_marks_count_except_in_the_logs_of_iis_itself(cli, tmp_path):
    fields = "time s-computername cs-uri-stem cs(User-Agent) cs(Referer) TimeTakenMS"
    log = write(tmp_path / "a.log", header(fields, "IIS Advanced Logging Module"),
                '12:00:00.250\t"WEB1"\t/a\t"Some ""new"" browser"\t""\t15\n12:00:01.000 "WEB1" /b "open - 7\n')
    assert pick(cli.rows("requests", log), "machine", "duration_ms") == [("WEB1", 15), ("WEB1", 7)]
    assert [row["fields"]["csUserAgent"] for row in cli.rows("events", log)] == ['Some "new" browser', '"open']
    log = write(tmp_path / "b.log", header(fields), '12:00:00 WEB1 /a "one two" 15\n')
    assert cli.rows("events", log)[0]["fields"]["csReferer"] == 'two"'


@pytest.mark.parametrize("text, cause", [
    (line(0, "/a", 1), "without its #Fields line"), (error_line(0, "/a", 503, "QueueFull"), "without its #Fields line"),
    ('10.0.0.9 - - [01/Mar/2024:12:00:00 +0000] "GET /a HTTP/1.1" 200 5\n', "W3C format"),
    ("10.0.0.9, -, 3/1/2024, 12:00:00, W3SVC1, WEB1, 10.0.0.1, 15, 300, 500, 200, 0, GET, /a, -,\n", "W3C format")])
def test_a_log_whose_columns_are_unknown_is_refused_by_name(cli, tmp_path, text, cause):
    assert cause in cli.run("requests", write(tmp_path / "a.log", text), status=1).stderr


def test_an_ftp_log_has_no_web_requests(cli, tmp_path):
    log = write(tmp_path / "a.log", header("date time cs-method cs-uri-stem sc-status x-session"),
                f"{second(0)} PASS *** 530 7f\n")
    assert len(cli.rows("events", log)) == 1 and cli.rows("requests", log) == []


def test_refusals_have_their_reason(cli, tmp_path):
    log = write(tmp_path / "httperr1.log", error_header(), error_line(0, "/a?b=1", 503, "QueueFull"),
                error_line(1000, None, None, "Timer_ConnectionIdle"), error_line(2000, None, 400, "Verb"),
                error_line(3000, "/b", None, "Connection_Dropped"), error_line(4000, "/c", 503, "QueueFull"))
    rows = cli.rows("requests", log)
    assert pick(rows, "url", "status", "outcome", "failed_in", "duration_ms") == [
        ("/a?b=1", 503, "failure", "HTTP.sys (QueueFull)", None), (None, 400, "failure", "HTTP.sys (Verb)", None),
        ("/b", None, "failure", "HTTP.sys (Connection_Dropped)", None),
        ("/c", 503, "failure", "HTTP.sys (QueueFull)", None)]
    assert rows[0]["verdict"] == ("Failed with status 503, set by HTTP.sys (QueueFull); the application pool's queue "
                                  "of requests was full.")
    assert sorted(pick(cli.rows("requests", log, "--group-by=failure"), "failure", "count")) == [
        ("Connection_Dropped", 1), ("QueueFull", 2), ("Verb", 1)]


def test_many_lines_give_exact_percentiles(cli, tmp_path):
    """Enough to fill scratch files, and with so many product names that they are merged while the log is read."""
    chance, durations, lines = random.Random(1), defaultdict(list), []
    for number in range(70_000):
        url, route = (f"/p/sku-{number}", "/p/{id}") if number % 8 else (f"/q{number % 3}?{number}", f"/q{number % 3}")
        durations[route].append(chance.randrange(5000))
        lines.append(f"12:{number // 6000:02}:{number // 100 % 60:02} {url} {durations[route][-1]}\n")
    log = write(tmp_path / "a.log", header("time cs-uri time-taken"), *lines)
    cli.env["TRACELARK_SORT_MEMORY"] = "1000000"
    assert sorted(pick(cli.rows("requests", log, "--group-by=route"), "route", "count", "p50_ms", "p99_ms")) == [
        (route, len(own), sorted(own)[ceil(len(own) / 2) - 1], sorted(own)[ceil(len(own) * 99 / 100) - 1])
        for route, own in sorted(durations.items())]
    rows = cli.rows("requests", log, "--where=route == '/q1'", "--columns=start_ms,url,duration_ms,median_ms")
    assert [row["start_ms"] for row in rows] == sorted(row["start_ms"] for row in rows)
    assert {f"{row['url']} {row['duration_ms']}\n" for row in rows} == {text[9:] for text in lines if " /q1" in text}
    assert rows[0]["median_ms"] == sorted(durations["/q1"])[ceil(len(rows) / 2) - 1]


def test_a_cut_log_has_its_whole_lines(cli, tmp_path):
    data = (header() + "".join(line(1000 * n, f"/page{n}", 7) for n in range(30))).encode()
    for label, part in cuts(data, 12):
        (tmp_path / "cut.log").write_bytes(part)
        done = cli.run("requests", tmp_path / "cut.log", "--columns=url", "--format=csv", status=(0, 1))
        n_lines = (part + b"\r\n").count(b" 0 0 7\r")
        assert done.stdout.split()[1:] == [f"/page{n}" for n in range(n_lines)], label
        assert done.returncode == 0 or "cut.log" in done.stderr, label
    check_flips(cli, write(tmp_path / "a.log", data.decode()), count=12)


def test_a_failed_request_has_a_waterfall(cli, tmp_path):
    events = freb_events(0, 1, "http://shop:80/café?b=1&c=2", 140, 500)
    events.insert(1, freb_event(0, 1, "0469abfa-1bb2-466a-b645-e3e15a02f38b", 3, "RULE_MATCH", Input="a\x02b"))
    text = freb(0, 1, "http://shop:80/café", 140, 500, events)
    for number, data in enumerate((text.encode(), text.encode("utf-16"), b"\r\n" + text.encode() + bytes(99))):
        path = tmp_path / f"fr{number}.xml"
        path.write_bytes(data)
        assert pick(cli.rows("requests", path), "url", "duration_ms", "machine", "pid", "verdict") == [
            ("http://shop:80/café?b=1&c=2", 140, "WEB1", 100, "Failed with status 500; 138 of 140 ms in Handler.")]
    assert pick(cli.rows("requests", path, "--waterfall"), "name", "text", "duration_ms") == [
        ("Handler", "EXECUTE_REQUEST_HANDLER", 138)]
    assert cli.rows("events", path, "--type=RULE_MATCH")[0]["fields"]["Input"] == "a b"
    assert pick(cli.rows("requests", path, "--group-by=route"), "count", "per_second") == [(1, None)]


@pytest.mark.parametrize("reason, expected", [("STATUS_CODE", (140, 404, 2)), ("TIME_TAKEN", (None, None, None))])
def test_the_header_stands_in_for_missing_events(cli, tmp_path, reason, expected):
    path = write(tmp_path / "fr.xml", freb(0, 1, "/a", 140, "404.2", freb_events(0, 1, "/a", 140)[1:3], reason))
    assert pick(cli.rows("requests", path), "url", "duration_ms", "status", "substatus") == [("/a", *expected)]


def test_a_number_too_large_for_its_field_is_kept(cli, tmp_path):
    events = freb_events(0, 1, "/a", 140)
    events[-1] = events[-1].replace('"BytesSent">500<', f'"BytesSent">{2 ** 32 + 500}<')
    path = write(tmp_path / "fr.xml", freb(0, 1, "/a", 140, events=events))
    assert cli.rows("events", path, "--type=GENERAL_REQUEST_END")[0]["fields"]["BytesSent"] == str(2 ** 32 + 500)
    assert pick(cli.rows("requests", path), "url", "duration_ms", "status") == [("/a", 140, 200)]


def test_a_damaged_failed_request_file(cli, tmp_path):
    events = freb_events(0, 1, "/a", 140)
    events[1:1] = [freb_event(0, 1, GENERAL, 11, "GENERAL_CGI_HANDLER")] * 12
    path = write(tmp_path / "fr.xml", freb(0, 1, "/a", 140, events=events))
    check_cuts(cli, path, count=12)
    check_flips(cli, path, count=12)
