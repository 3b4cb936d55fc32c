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
