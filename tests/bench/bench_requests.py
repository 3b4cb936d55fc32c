"""Times the analysis of many IIS requests, each with its own query string, some modules and a SQL command.
With --awaits they are ASP.NET Core requests, each of which yields that many times within three async methods.

    bench_requests.py [--requests=N] [--modules=N] [--awaits=N]
"""

import argparse
import tempfile
from datetime import timedelta
from pathlib import Path

from bench_schedule import measure  # puts tests/support on the path
from etl_writer import EtlWriter
from nettrace_writer import START, NettraceWriter, _systemtime
from programs import private_environment
from request_scenes import Iis
from task_scenes import AsyncApp

REQUESTS_IN_A_FILE = 25_000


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


def write_async_requests(path, count, awaits):
    with NettraceWriter(path, version=6) as out:
        app = AsyncApp(out)
        for number in range(1, count + 1):
            app.work(app.now + 0.1)
            app.begin(number, f"/orders/{number % 500}")
            chain = app.suspend(None, "Shop.Orders.Get", "Microsoft.AspNetCore.Mvc.Infrastructure.Invoker.Next",
                                "Shop.Auth.InvokeAsync")
            item = app.enqueue()
            for turn in range(awaits - 1):
                app.dequeue(item, tid=101 + turn % 2)
                with app.running(chain[0], number):
                    item = app.enqueue()
            app.dequeue(item)
            app.resume(number, chain)
        app.rundown()


def copy_to_later_hours(trace, count):
    """The file and its copies, each an hour after the last. Writing a million requests would take minutes."""
    data = trace.read_bytes()
    copies = [trace.with_stem(f"hour-{hour}") for hour in range(1, count)]
    for hour, copy in enumerate(copies, 1):
        copy.write_bytes(data.replace(_systemtime(START), _systemtime(START + timedelta(hours=hour)), 1))
    return [trace, *copies]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=1_000_000)
    parser.add_argument("--modules", type=int, default=3)
    parser.add_argument("--awaits", type=int, default=0)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        trace, env = Path(name) / ("app.nettrace" if args.awaits else "iis.etl"), private_environment(name)
        if args.awaits:
            write_async_requests(trace, min(args.requests, REQUESTS_IN_A_FILE), args.awaits)
            traces = copy_to_later_hours(trace, args.requests // REQUESTS_IN_A_FILE)
        else:
            write_requests(trace, args.requests, args.modules)
            traces = [trace]
        measure("import", env, "types", *traces)
        measure(f"{args.requests:,} requests by URL", env, "requests", *traces, "--group-by=url")
        measure("the 100 slowest", env, "requests", *traces, "--sort=-duration_ms", "--limit=100")
        measure("every verdict", env, "requests", *traces, "--format=jsonl")


if __name__ == "__main__":
    main()
