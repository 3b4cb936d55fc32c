"""Both exports of real traces hold what their tables do."""

import pytest

from exports import check_chrome, check_otlp
from programs import SHARED


def test_a_real_log_of_counters(cli, tmp_path):
    events = check_chrome(cli, tmp_path, SHARED / "cases/public/BasicPerfCounters.blg")
    tracks = [(event["pid"], event["name"], event["start"]) for event in events if event["ph"] == "C"]
    assert len(set(tracks)) == len(tracks) > 5000


@pytest.mark.parametrize("name", ["etl/HTTP_Server.etl", "etl/iis-freb.etl", "nettrace/webapp-net10.nettrace"])
def test_exports_agree_with_the_tables(cli, tmp_path, name):
    assert any(event["cat"] == "request" for event in check_chrome(cli, tmp_path, SHARED / "corpus" / name))
    assert check_otlp(cli, tmp_path, SHARED / "corpus" / name)
