"""Queries on a real .NET trace."""

from programs import SHARED

WEBAPP = SHARED / "corpus/nettrace/webapp-net10.nettrace"
ORDERS = "--type=Demo-Shop/Order/Start"


def test_the_orders_of_one_customer(cli):
    orders = cli.rows("events", WEBAPP, ORDERS)
    expected = [order for order in orders if order["fields"]["customer"] == "Zoë Müller"]
    assert 0 < len(expected) < len(orders)
    assert cli.rows("events", WEBAPP, ORDERS, "--where", 'customer == "Zoë Müller"') == expected
    assert cli.rows("events", WEBAPP, ORDERS, "--text", "ZOË MÜLLER") == expected
    groups = cli.rows("events", WEBAPP, ORDERS, "--group-by=customer")
    assert {group["customer"]: group["count"] for group in groups}["Zoë Müller"] == len(expected)


def test_an_activity_shows_as_a_path_and_matches_as_either(cli):
    shown = cli.run("events", WEBAPP, "--type=CacheMiss", "--columns=ActivityID", "--format=csv").stdout
    assert ",//1/1/17/" in shown
    by_path = cli.rows("events", WEBAPP, "--where=ActivityID == //1/1/17/")
    assert "Demo-Shop/CacheMiss" in [row["name"] for row in by_path]
    guid = by_path[0]["activity"]
    assert cli.rows("events", WEBAPP, f"--where=ActivityID == {guid}") == by_path
    others = cli.rows("events", WEBAPP, "--type=CacheMiss", f"--where=ActivityID != {guid}")
    assert others and guid not in [row["activity"] for row in others]


def test_merged_files_are_told_apart_by_a_column(cli):
    def titles(*names):
        paths = [SHARED / "corpus" / name for name in names]
        return cli.run("events", *paths, "--limit=1", "--format=csv").stdout.splitlines()[0].split(",")

    assert not {"File", "Machine"} & set(titles("etl/iis-freb.etl"))
    assert "File" in titles("nettrace/webapp-killed.nettrace", "nettrace/flood-dropped.nettrace")
    assert "Machine" in titles("etl/net.4.5.2.x64.etl.zip", "perf/perf.data.branch-4.14")
