"""Requests whose slow path is known, collected under concurrent load with the web profile. It raises the priority of
its own processes, which takes CAP_SYS_NICE."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from dotnet import ROUND, WebApp
from programs import Cli

pytestmark = pytest.mark.quiet

CALLS = 40
# Each slow path, the cause that it has by construction, and how many clients ask for it at once.
ROUTES = {
    "/cpu?limit=500000": ("cpu", 1),
    "/block?ms=400": ("blocked", 4),
    "/lock?ms=400": ("blocked", 4),
    "/slow?ms=400": ("activity", 4),
    "/call?ms=400": ("outgoing_call", 4),
    "/gc?ms=30": ("gc", 1),
}


def favour(pid):
    """Puts a process that leads its own session before others. Where the scheduler shares the processors by session, a
    nice value counts only within one."""
    assert os.getsid(pid) != os.getsid(0)
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, int(thread.name), -20)
    if (group := Path(f"/proc/{pid}/autogroup")).exists():
        group.write_text("-20")


def serve(web, loads):
    with ThreadPoolExecutor(len(loads)) as pool:
        return [each for part in pool.map(lambda load: web.load(*load), loads) for each in part]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The CLI, the trace, and what the clients saw.

    A pause really is the cause of any short request that it hits, so /cpu and /gc take turns, while the other routes
    run beside both. Likewise the app goes before other work on the machine, and compiles nothing in the background:
    without a CPU to itself, the true cause of /cpu would be the wait for one."""
    folder = tmp_path_factory.mktemp("causes")
    cli, trace = Cli(folder / "private"), folder / "web.tlark"
    with WebApp(prefix=["setsid"], env={"DOTNET_TieredCompilation": "0"}) as web:
        favour(web.pid)
        cli.env["TMPDIR"] = str(web.tmpdir)
        web.load([*ROUTES, *ROUND, "/throw"])
        cli.run("start", "causes", "-o", trace, "--pid", web.pid, "--profile=web", "-p", "Demo-Shop")
        try:
            favour(cli.rows("query", "causes")[0]["pid"])
            # The first requests of a session stall while the runtime sets its events up.
            seen = web.load([urlsplit(url).path + "?ms=1" for url in ROUTES] + ["/fast", "/fail", "/throw"])
            waits = [([url] * (CALLS // 2), clients) for url, (_, clients) in ROUTES.items() if clients > 1]
            noise = (["/fast", "/fast", "/fail", "/throw"] * 10, 1)
            seen += [each for url, (_, clients) in ROUTES.items() if clients == 1
                     for each in serve(web, [([url] * CALLS, 1), *waits, noise])]
        finally:
            cli.run("stop", "causes")
    cli.env["TMPDIR"] = str(folder)
    return cli, trace, seen


def rows_of(rows, url):
    return [row for row in rows if row["url"] == url]


def test_causes(recorded):
    """One test, as the workers of a parallel run would each make the recording."""
    cli, trace, seen = recorded
    rows = cli.rows("requests", trace)
    own = [row for row in rows if urlsplit(row["url"]).path != "/delay"]
    assert Counter((row["url"], row["status"]) for row in own) == Counter(seen)
    for row in rows:
        assert sum(filter(None, row["split_ms"].values())) == pytest.approx(row["duration_ms"], abs=1e-6)

    for url, (cause, _) in ROUTES.items():
        found = rows_of(rows, url)
        wrong = [row["verdict"] for row in found if row["cause"] != cause]
        print(f"{url}: {len(found) - len(wrong)} of {len(found)} are {cause}")
        assert len(found) >= CALLS and len(wrong) <= 0.05 * len(found), (url, wrong)

    for url, words in (("/cpu?limit=500000", "mostly in Work.CountPrimes"), ("/block?ms=400", "Work.Block"),
                       ("/lock?ms=400", "blocked on a lock"), ("/lock?ms=400", "Work.TakeHeldLock"),
                       ("/slow?ms=400", "in Lookup"), ("/call?ms=400", "/delay"),
                       ("/throw", "Failed with status 500, after “System.InvalidOperationException: card declined")):
        verdicts = [row["verdict"] for row in rows_of(rows, url)]
        assert sum(words in verdict for verdict in verdicts) >= 0.9 * len(verdicts), (words, verdicts[:3])

    # An await must not be blamed on the idle thread that it left.
    delays = rows_of(rows, "/delay?ms=400")
    assert len(delays) == CALLS and sum(row["cause"] == "timer" for row in delays) >= 0.95 * CALLS
    assert not [row["verdict"] for row in delays if row["cause"] == "blocked"]

    induced = [row for row in cli.rows("gc", trace) if row["reason"].startswith("Induced")]
    assert len(induced) >= CALLS and {row["generation"] for row in induced} == {2}
    assert sum(row["pause_ms"] for row in induced) >= 0.9 * 30 * CALLS
