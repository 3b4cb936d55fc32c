"""Trace Info, Processes, the health warning, and schemas added in the window."""

import re
from uuid import UUID

from etl_writer import EtlWriter, write_shop_trace

PROVIDER = UUID("6f1c0d2e-3b4a-4c5d-8e9f-0a1b2c3d4e5f")
MANIFEST = f"""<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events">
<instrumentation><events><provider name="Demo-Lift" guid="{{{PROVIDER}}}">
<tasks><task name="Arrive" value="1"/></tasks><events><event value="1" task="Arrive"/></events>
</provider></events></instrumentation></instrumentationManifest>"""


def test_a_cut_trace_warns_in_every_view_and_a_whole_one_does_not(launch, cli, tmp_path):
    whole, cut = tmp_path / "whole.etl", tmp_path / "cut.etl"
    write_shop_trace(cut, 400)
    cut.write_bytes(cut.read_bytes()[:-12000])
    write_shop_trace(whole, 400, machine="SHOP-02")  # the same recording would open with the same tabs
    warning = cli.info(cut)["warnings"][0]
    app = launch(cut)
    banner = app.open_view("Processes").find(name="Health Warning")
    banner.find("push button", "Trace Info").click()
    verdict = app.view("Trace Info").find(name="Verdict")
    verdict.find("image", "Damaged")
    verdict.find("label", warning)
    app.find("push button", "Copy the Summary").click()
    app.wait(lambda: warning in app.clipboard() and "\tSHOP-01\n" in app.clipboard(), "the summary")

    app.key("ctrl+shift+w")
    app.find(name="Traces").find("label", "whole.etl").double_click()
    app.view("Overview").find("label", re.compile("^This trace is healthy")).click()
    app.view("Trace Info").find(name="Verdict").find("image", "Good")
    assert not app.open_view("Processes").find_all(name="Health Warning")


def test_added_schemas_decode_open_views_and_are_remembered(launch, tmp_path):
    trace, folder = tmp_path / "lift.etl", tmp_path / "schemas"
    with EtlWriter(trace) as etl:
        etl.event(1, PROVIDER, 1, pid=10, tid=11)
    folder.mkdir()
    (folder / "lift.man").write_text(MANIFEST)
    (folder / "broken.man").write_text("<instrumentationManifest>\n<oops")

    def show_types():
        app.view("Trace Info").find("page tab", "Event Statistics").click()
        return app.view("Trace Info")

    app = launch(trace)
    app.open_view("Trace Info").find("push button", "Add Schemas…").click()
    dialog = app.dialog("Schemas")
    dialog.find("push button", "Add Folder…").click()
    app.choose_file(folder)
    dialog.find("list", "Problems").find("label", re.compile(r"broken\.man"))
    dialog.find("label", "1 event layout")
    app.key("Escape")
    app.wait(lambda: len(app.children) == 1, "the dialog to close")
    show_types().find(name=re.compile("^Demo-Lift/Arrive\t"))
    app.quit()
    app.forget_investigations()

    app = launch(trace)
    app.open_view("Trace Info")
    show_types().find(name=re.compile("^Demo-Lift/Arrive\t"))
    app.key("ctrl+shift+o")
    app.dialog("Schemas").find("push button", "Remove schemas").click()
    app.view("Trace Info").find(name=re.compile(f"^Provider\\({PROVIDER}\\)"))
