import re

from nettrace_writer import write_shop_trace


def test_a_statement_and_a_fault(launch, tmp_path):
    write_shop_trace(tmp_path / "shop.nettrace")
    app = launch(tmp_path / "shop.nettrace")
    view = app.open_view("SQL")
    view.find(name="SQL Statement").set_text("SELECT customer FROM events WHERE orderId = 1003 AND customer NOTNULL")
    view.find("push button", "Run").click()
    view.find("table row", re.compile("Zoë 3"))
    app.find("label", "1 row")

    view.find(name="SQL Statement").set_text("SELECT nope FROM events")
    view.find(name="SQL Statement").click()
    app.key("ctrl+Return")
    view.find("label", "SQL: no such column: nope, at character 8")


def test_endless_rows_are_refused(launch, tmp_path):
    write_shop_trace(tmp_path / "shop.nettrace")
    view = launch(tmp_path / "shop.nettrace").open_view("SQL")
    view.find(name="SQL Statement").set_text(
        "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n) SELECT printf('%100000d', i) FROM n")
    view.find("push button", "Run").click()
    view.find("label", re.compile("^The result is over 256 MB"))
