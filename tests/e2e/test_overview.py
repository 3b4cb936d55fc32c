"""The page that a trace opens on."""

import re

from etl_writer import EtlWriter
from runtime_scenes import Runtime


def test_a_finding_leads_to_its_evidence(launch, tmp_path):
    with EtlWriter(tmp_path / "slow.etl", cpus=1) as etl:
        app = Runtime(etl, machine="web1")
        app.lock_start(100, 0xA0)
        app.lock_stop(1000, 900)
    app = launch(tmp_path / "slow.etl")
    app.view("Overview").find("label", "1 problem was found.")
    app.view("Overview").find("label", re.compile("for a lock, for 900 ms in all")).click()
    app.view("Locks").find("table row", re.compile("900"))
