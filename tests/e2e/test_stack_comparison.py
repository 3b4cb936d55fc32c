"""The stack viewer measures the chosen process on both sides, and shows the command line's warnings."""

import re

from events_view import Grid
from stack_scenes import write_services_trace


def test_each_side_has_its_own_process(launch, tmp_path):
    after = write_services_trace(tmp_path / "after.etl",
                                 {(0, "Idle"): 90, (1104, "svchost"): 50, (2000, "svchost"): 70})
    before = write_services_trace(tmp_path / "before.etl", {(3000, "svchost"): 40, (4000, "svchost"): 100})
    app = launch(after, size=(1400, 850))
    view = app.open_view("CPU Stacks")

    def wait_label(text):
        view.find("label", re.compile(re.escape(text)))

    wait_label("70.000 ms in 70 CPU samples")
    wait_label("without call chains")
    view.find("push button", "Process").click()
    app.menu("svchost (1104) · 23.8%")
    wait_label("50.000 ms in 50 CPU samples")
    app.key("ctrl+shift+b")
    app.choose_file(before)
    wait_label("The baseline has no process svchost (1104)")
    view.find("push button", "Totals").click()
    view.find("push button", "Process").click()
    app.menu("Baseline: svchost (3000)")
    wait_label("+10.000 ms against a baseline of 40.000 ms")


def test_just_my_app_leaves_out_drivers(launch, tmp_path):
    app = launch(write_services_trace(tmp_path / "a.etl", {(100, "shop"): 50}), size=(1400, 850))
    view = app.open_view("CPU Stacks")
    table = Grid(view.find("table", "By Name"))
    table.wait_column("Name", ["disk!?"])
    view.find("push button", "Presets").click()
    app.menu("Just My App")
    table.wait_column("Name", ["OTHER <<disk!?>>"])
