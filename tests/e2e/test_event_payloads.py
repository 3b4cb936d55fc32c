"""Drive letters, and payloads that do not fit their layouts, in the Events view."""

import etl_writer as w
from etl_writer import EtlWriter, wstr
from events_view import EventsView


def test_drives_and_mismatches_show_in_the_table_and_the_detail_pane(launch, tmp_path):
    with EtlWriter(tmp_path / "a.etl") as etl:
        etl.volume(0.5, "\\Device\\HarddiskVolume2\\", "C:\\")
        etl.kernel(1, w.FILE, 36, etl.pointers(1) + wstr("\\Device\\HarddiskVolume2\\a.db") + wstr("left over"))
        etl.kernel(2, w.FILE, 36, etl.pointers(2))
    view = EventsView(launch(tmp_path / "a.etl", size=(1500, 900)))
    view.show("FileRundown", 2)
    view.table.wait_column("FileName", ["C:\\a.db", ""])
    assert view.table.column("Rest")[1] == 'LayoutMismatch="too short"'
    view.table.click(0, "Time MSec")
    view.wait_detail("FileName\tC:\\a.db", "_text\tleft over", "more bytes than its fields take")
    view.table.click(1, "Time MSec")
    view.wait_detail("it ends before the last field")
