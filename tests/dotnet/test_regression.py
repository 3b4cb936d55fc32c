"""Two collections of the shop, the second with a planted regression."""

import re
import sys

from programs import SOURCE

sys.path.insert(0, str(SOURCE / "tests/workloads/faults"))

import run  # noqa: E402
import shop  # noqa: E402
from traffic import Job  # noqa: E402

CHECKOUTS = [[Job([f"/checkout/{number}" for number in range(8)])]]


def test_overview_names_the_route_and_the_method(launch, cli, tmp_path):
    """After /deploy, a checkout computes for about a thousand times as long."""
    with shop.running() as processes:
        run.send(processes[0], CHECKOUTS)
        run.record_phase(processes, tmp_path, "before", CHECKOUTS)
        run.send(processes[0], [[Job(["/deploy"])]])
        run.record_phase(processes, tmp_path, "after", CHECKOUTS)
    named = re.compile(r"/checkout/\{id\} got slower.*RepriceBasket")
    findings = cli.rows("findings", tmp_path / "after.tlark", f"--baseline={tmp_path / 'before.tlark'}")
    assert any(named.match(finding["summary"]) for finding in findings), findings

    app = launch(tmp_path / "after.tlark")
    overview = app.open_view("Overview")
    app.key("ctrl+shift+b")
    app.choose_file(tmp_path / "before.tlark")
    overview.find(name="What Got Worse").find("label", named)
