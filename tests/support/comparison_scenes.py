"""Two runs of one web server, to compare. Times are in ms."""

import random

from etl_writer import EtlWriter
from runtime_scenes import Runtime


def write_run(path, seed, seconds=4, *, machine="web1", cart_ms=20, slow_carts=0, failures=0, buffers=1, gone=False):
    """Each second has ten requests for /cart and ten for /home, whose durations vary by a fifth, and 200 allocation
    samples times `buffers`, if that is not 0. With `gone` there are also requests for /gone."""
    rng = random.Random(seed)
    with EtlWriter(path, cpus=1) as etl:
        app = Runtime(etl, machine=machine)
        for step in range(seconds * 10):
            at = step * 100
            slow = step < slow_carts
            app.request(at, 3 * step + 1, "/cart", 900 if slow else cart_ms * rng.uniform(0.8, 1.2), "Pricing")
            app.request(at, 3 * step + 2, "/home", 30 * rng.uniform(0.8, 1.2), status=500 if step < failures else 200)
            if gone:
                app.request(at, 3 * step + 3, "/gone", 5)
            for tick in range(20 * buffers):
                app.tick(at + tick / buffers, "Order" if tick < 20 else "Buffer", 100_000)
        app.request(seconds * 1000 - 1, 9999, "/last", 1)
    return path
