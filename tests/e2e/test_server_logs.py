"""A Windows server's logs and its trace, opened as one."""

import re
import shutil

import pytest

from etl_writer import EtlWriter
from iis_files import error_header, error_line, freb, header, line, write
from perfmon_writer import write_server_csv
from request_scenes import Iis
from timeline_view import Tracks


@pytest.fixture
def case(tmp_path):
    folder = tmp_path / "customer/case"
    write(folder / "W3SVC1/u_ex240301.log", header(), line(1000, "/early", 12), line(2900, "/cart", 703))
    write(folder / "HTTPERR/httperr1.log", error_header(), error_line(9000, "/refused", 503, "QueueFull"))
    write(folder / "freb/fr000001.xml", freb(2190, 1, "http://shop:80/cart", 703))
    write_server_csv(folder / "counters.csv")
    with EtlWriter(folder / "iis.etl") as etl:
        Iis(etl, "WEB1").request(2200, 1, "http://shop:80/cart", 700)
    shutil.make_archive(folder, "zip", folder)
    return folder


def check_requests(app):
    requests = app.open_view("Requests")
    requests.find("table row", re.compile("/refused.*QueueFull"))
    assert len(requests.find_all("table row", re.compile("http://shop:80/cart"))) == 1


def test_a_zip_has_its_requests_above_its_counters(launch, case):
    app = launch(case.parent, size=(1400, 900))
    app.find(name="Traces").find("list item", "case.zip").double_click()
    check_requests(app)
    names = Tracks(app.open_view("Timeline")).names()
    assert names[:2] == ["Requests", "Machine Counters"] and "Processor\\% Processor Time (_Total)" in names


def test_a_folder_opens_as_one_trace(launch, case):
    app = launch(case.parent, size=(1400, 900))
    app.find(name="Traces").find("list item", "case").right_click()
    app.menu("Open as One Trace")
    check_requests(app)
