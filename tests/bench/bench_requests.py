"""Times the analysis of many IIS requests, each with its own query string, some modules and a SQL command.

    bench_requests.py [--requests=N] [--modules=N]
"""

import argparse
import tempfile
from pathlib import Path

from bench_schedule import measure  # puts tests/support on the path
from etl_writer import EtlWriter
from programs import private_environment
from request_scenes import Iis


def write_requests(path, count, modules):
    with EtlWriter(path, buffer_size=1 << 16) as etl:
        web = Iis(etl, "WEB1")
        for number in range(1, count + 1):
            at = number * (modules + 3)
            web.start(at, number, f"http://shop:80/page{number % 500}.aspx?id={number}")
            for module in range(modules):
                web.enter(at + module + 0.1, number, f"Module{module}")
                web.leave(at + module + 0.2 + number % 7 / 10, number, f"Module{module}")
            web.sql(at + modules, 7, f"SELECT * FROM Orders WHERE Id = {number}")
            web.sql(at + modules + number % 19 / 10, 7)
            web.end(at + modules + 2, number, 500 if number % 97 == 0 else 200)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=1_000_000)
    parser.add_argument("--modules", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        trace, env = Path(name) / "iis.etl", private_environment(name)
        write_requests(trace, args.requests, args.modules)
        measure(f"import of {args.requests * (4 + 2 * args.modules):,} events", env, "types", trace)
        measure(f"{args.requests:,} requests by URL", env, "requests", trace, "--group-by=url")
        measure("the 100 slowest", env, "requests", trace, "--sort=-duration_ms", "--limit=100")
        measure("every verdict", env, "requests", trace, "--format=jsonl")


if __name__ == "__main__":
    main()
