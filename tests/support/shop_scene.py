"""An IIS server's afternoon, for the Requests view and the report."""

from datetime import timedelta

from etl_writer import BOOT, EtlWriter
from request_scenes import Iis

HOSTILE_URL = "/search?q=<script>alert(1)</script><img src=x onerror=alert(2)>&a=\"'</svg><b>"
HOSTILE_SQL = "SELECT '</table><script>alert(3)</script>' FROM Orders"
N_REQUESTS = 45


def write_shop(path, machine="web1"):
    """Forty quick requests, then five to look into: slow in SQL, slow among many modules, failed, absent, unended."""
    # Files with the same boot time are taken to be of one machine.
    with EtlWriter(path, boot=BOOT - timedelta(hours=ord(machine[-1]))) as etl:
        serve(Iis(etl, machine))
    return path


def serve(iis):
    for i in range(40):
        iis.request(10 + 25 * i, i + 1, f"/home?page={i}" if i % 2 else "/cart", 2 + i % 5)

    iis.start(2000, 41, HOSTILE_URL)
    iis.enter(2001, 41, "Handler")
    iis.sql(2010, 1, HOSTILE_SQL)
    iis.sql(6910, 1)
    iis.leave(6999, 41, "Handler")
    iis.end(7000, 41)

    iis.start(7100, 42, "/cart")
    for i in range(20):
        iis.enter(7100 + i / 10, 42, f"Brief{i}")
        iis.leave(7100.05 + i / 10, 42, f"Brief{i}")
    iis.enter(7103, 42, "Session")
    iis.collect(7200, 7230)
    iis.leave(7899, 42, "Session")
    iis.end(7900, 42)

    iis.start(8000, 43, "/pay")
    iis.enter(8001, 43, "Payments")
    iis.throw(8040, "CardError", "<b>declined</b>")
    iis.set_error(8041, 43, "Payments", 500)
    iis.leave(8049, 43, "Payments")
    iis.end(8050, 43, 500)

    iis.request(8100, 44, "/gone", 1, status=404)
    iis.start(9900, 45, "/stuck")
    iis.suspend(9990)
    iis.gc_start(9991, 2, generation=0)
    iis.gc_stop(9994, 2, sizes=(1000, 2000, 3000, 4000))
    iis.restart(10000)
