"""Times the first open of an IIS log up to its table by route, against goaccess and lnav on the same job.
It must be twice as fast as the faster of those, in under 300 MiB.

    bench_logs.py [--lines=N] [--peer-lines=N]

With --peer-lines the other two read only that many lines, and their times are scaled up.
"""

import argparse
import itertools
import random
import sys
import tempfile
from pathlib import Path

import measure  # puts tests/support on the path
from iis_files import header, second

LINES_PER_SECOND = 120
MAX_MIB = 300
AGENTS = ("Mozilla/5.0+(Windows+NT+10.0;+Win64;+x64)+AppleWebKit/537.36+(KHTML,+like+Gecko)+Chrome/120.0+Safari/537.36",
          "Mozilla/5.0+(X11;+Linux+x86_64;+rv:121.0)+Gecko/20100101+Firefox/121.0", "curl/8.4.0")
GOACCESS_FORMAT = "%d %t %^ %m %U %^ %^ %^ %h %^ %^ %s %^ %^ %L"
GOACCESS_OTHER_PANELS = ("VISITORS REQUESTS_STATIC NOT_FOUND HOSTS OS BROWSERS VISIT_TIMES VIRTUAL_HOSTS REFERRERS "
                         "REFERRING_SITES KEYPHRASES STATUS_CODES REMOTE_USER CACHE_STATUS GEO_LOCATION MIME_TYPE "
                         "TLS_TYPE").split()
LNAV_QUERY = ";SELECT cs_uri_stem, count(*), sum(sc_status >= 400) FROM w3c_log GROUP BY 1 ORDER BY 2 DESC LIMIT 100"


def write_log(path, count):
    """A day of a shop: 200 pages, orders and products by the hundred thousand, and 65,000 clients."""
    chance = random.Random(1)
    with open(path, "w", newline="") as out:
        out.write(header())
        for first in range(0, count, LINES_PER_SECOND):
            time = second(first // LINES_PER_SECOND * 1000)
            for _ in range(min(LINES_PER_SECOND, count - first)):
                n, kind, taken = chance.getrandbits(32), chance.random(), int(chance.lognormvariate(3, 1.3))
                url = (f"/page{n % 200}.aspx id={n}" if kind < 0.6 else f"/api/orders/{n % 500_000} -" if kind < 0.9
                       else f"/products/sku-{n % 200_000}/reviews -")
                out.write(f"{time} 10.0.0.1 GET {url} 443 - 198.18.{n >> 24}.{n >> 16 & 255} {AGENTS[n % 3]} - "
                          f"{500 if n % 97 == 0 else 200} 0 0 {taken}\r\n")


def report(label, cost, scale=1):
    print(f"{label:10} {cost.seconds:7.1f} s {cost.mib:6.0f} MiB" +
          (f", scaled up: {cost.seconds * scale:.1f} s" if scale != 1 else ""), flush=True)
    return cost.seconds * scale


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--lines", type=int, default=10_000_000)
    parser.add_argument("--peer-lines", type=int)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log = peer_log = Path(folder) / "u_ex.log"
        write_log(log, args.lines)
        if args.peer_lines:
            peer_log = Path(folder) / "beginning.log"
            with open(log, "rb") as whole, open(peer_log, "wb") as beginning:
                beginning.writelines(itertools.islice(whole, header().count("\n") + args.peer_lines))
        subject, scale = measure.Subject(folder, log), args.lines / (args.peer_lines or args.lines)
        print(f"{args.lines:,} lines, {log.stat().st_size / 1e6:,.0f} MB")
        cost = subject.run("requests", "--group-by=route")
        ours = report("tracelark", cost)
        goaccess = report("goaccess", measure.run(
            "goaccess", peer_log, "--no-global-config", "--no-progress", f"--log-format={GOACCESS_FORMAT}",
            "--date-format=%Y-%m-%d", "--time-format=%H:%M:%S", "-o", "csv",
            *(f"--ignore-panel={panel}" for panel in GOACCESS_OTHER_PANELS)), scale)
        lnav = report("lnav", measure.run(
            "lnav", "-n", "-c", LNAV_QUERY, peer_log, env={**subject.env, "HOME": folder}), scale)
    print(f"{min(goaccess, lnav) / ours:.1f} times as fast as the faster of the two")
    sys.exit(ours * 2 > min(goaccess, lnav) or cost.mib >= MAX_MIB)


if __name__ == "__main__":
    main()
