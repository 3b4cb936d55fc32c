"""The CPU time that each profile adds to a request with five awaits, in the app that is recorded.

    bench_web_cost.py [--release=OLD-TRACELARK-CLI] [--profile=NAME]...

It needs root and wrk. Each round loads the shop's /bench/7 unrecorded, and then under each profile. With --release it
also measures that program's `web`, and fails if this build's adds more than a third as much.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import programs

import dotnet  # noqa: E402 (measure puts it on the path)

MOST_RATIO = 1 / 3


def read_cpu_us(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) * 1e6 / os.sysconf("SC_CLK_TCK")


def load(shop, seconds):
    """The app's CPU microseconds for each request, and the requests a second."""
    before = read_cpu_us(shop.pid)
    report = subprocess.run(["wrk", "-t1", "-c16", f"-d{seconds}s", f"http://127.0.0.1:{shop.ready[1]}/bench/7"],
                            capture_output=True, text=True, check=True).stdout
    requests = int(re.search(r"(\d+) requests in", report)[1])
    return (read_cpu_us(shop.pid) - before) / requests, requests / seconds


def load_recorded(shop, seconds, cli, profile, folder):
    line = [cli, "collect", "-o", folder / "out.tlark", "--overwrite", f"--pid={shop.pid}", f"--profile={profile}"]
    with subprocess.Popen(line, env=programs.private_environment(folder / "private"), stderr=subprocess.PIPE,
                          text=True) as collector:
        try:
            if not any("Recording" in said for said in collector.stderr):
                sys.exit(f"{cli} did not start")
            return load(shop, seconds)
        finally:
            collector.terminate()
            print(f"  {profile}: {collector.stderr.read().rpartition('.tlark: ')[2].strip()}", file=sys.stderr)


def warm_up(shop, folder):
    """Loads it until the JIT has optimised the code of the app, and that which writes events."""
    load(shop, 4)
    before = load_recorded(shop, 4, programs.CLI, "full", folder)[0]
    while (after := load_recorded(shop, 4, programs.CLI, "full", folder)[0]) < before * 0.9:
        before = after


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", help="the command line of release 0.1.0")
    parser.add_argument("--profile", action="append", help="default: web")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=3)
    options = parser.parse_args()
    recorders = {profile: (programs.CLI, profile) for profile in options.profile or ["web"]}
    if options.release:
        recorders["web of the release"] = (options.release, "web")

    added, rates = {name: [] for name in recorders}, {name: [] for name in recorders}
    alone = []
    with tempfile.TemporaryDirectory() as folder, dotnet.Workload("shop") as shop:
        warm_up(shop, Path(folder))
        for _ in range(options.rounds):
            alone.append(load(shop, options.seconds))
            for name, (cli, profile) in recorders.items():
                cpu_us, rate = load_recorded(shop, options.seconds, cli, profile, Path(folder))
                added[name].append(cpu_us - alone[-1][0])
                rates[name].append(rate)

    cpu_us, rate = map(statistics.median, zip(*alone))
    print(f"unrecorded: {cpu_us:.0f} µs of CPU for each request, {rate:,.0f} requests a second")
    for name, costs in added.items():
        print(f"{name}: adds {statistics.median(costs):.0f} µs ({min(costs):.0f} to {max(costs):.0f}), "
              f"{statistics.median(rates[name]):,.0f} requests a second")
    if not options.release or "web" not in added:
        return False
    ratio = statistics.median(new / old for new, old in zip(added["web"], added["web of the release"]))
    print(f"web adds {ratio:.2f} of what the release's adds")
    return ratio > MOST_RATIO


if __name__ == "__main__":
    sys.exit(main())
