"""Runs tests/workloads/leaks, and checks what a collection with the profile `heap` says about it."""

import http.client
import re
from contextlib import closing

from dotnet import PATIENCE, Workload
from sessions import session

COUNT = 4000
CAUSES = {
    "Order": "The static field Entries keeps them alive. Most are allocated in Cart.Add, under POST /cart.",
    "Subscriber": "The static field Changed keeps them alive, as subscribers of an event. "
                  "Most are allocated in Prices.Subscribe, under POST /subscribe.",
    "Poller": "Active timers in the TimerQueue keep them alive. Most are allocated in Poller.Start, under POST /poll.",
    "Attachment": "The static field Open keeps them alive, through Session, by way of a ConditionalWeakTable. "
                  "Most are allocated in Sessions.Attach, under POST /attach.",
    "Visit": "The static field Current keeps them alive, through History, in the ConcurrentDictionary<Int32,Visit>. "
             "Most are allocated in History.Remember, under POST /remember.",
}


class LeakingApp(Workload):
    def __init__(self, **options):
        super().__init__("leaks", **options)

    def post(self, route, count):
        with closing(http.client.HTTPConnection("127.0.0.1", int(self.ready[1]), timeout=PATIENCE)) as connection:
            connection.request("POST", f"{route}?n={count}")
            assert connection.getresponse().status == 200


def check_leaks_and_churn(cli, out, version):
    """The app churns and fills a cache between its first two snapshots, and leaks between the last two."""
    with LeakingApp(version=version) as app:
        app.post("/churn", 1)
        with session(cli, "s", "-o", out, "--pid", app.pid, "--profile=heap"):
            app.post("/churn", 5 * COUNT)
            app.post("/fill", 10 * COUNT)
            assert "pauses the target for about" in cli.run("snapshot", "s", "--heap").stderr
            for route in ("/cart", "/subscribe", "/poll", "/attach", "/remember"):
                app.post(route, COUNT)
            cli.run("stop", "s")

    snapshots = cli.rows("heap", out, "--snapshots")
    assert [row["complete"] for row in snapshots] == [True] * 3
    assert cli.rows("findings", out, "--where=kind == leak", f"--end={snapshots[1]['time_ms'] + 0.001}") == []
    pattern = rf"(\w+) grew by {COUNT:,} objects and 4\.\d+ MB in [\d.,]+ m?s\. (.*)"
    summaries = [row["summary"] for row in cli.rows("findings", out, "--where=kind == leak")]
    assert all(re.fullmatch(pattern, summary) for summary in summaries), summaries
    assert sorted(re.fullmatch(pattern, summary).groups() for summary in summaries) == sorted(CAUSES.items())
    assert [row["count"] for row in cli.rows("heap", out, "--where=type == Shop.Thumbnail")] == [1000]
    [path] = cli.rows("heap", out, "--paths=Attachment")
    assert path["path"] == ["[static var Open]", "Shop.Session[]", "Shop.Session", "Shop.Attachment"]
    assert path["count"] == COUNT + 1
