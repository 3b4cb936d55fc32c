"""The timeline of a collection that is running."""

import re

from sessions import session
from timeline_view import Tracks


def test_it_follows_the_tail_until_it_is_panned_back(launch, cli, tmp_path):
    app = launch()
    sleeper = app.desktop.start("sleep", "600")
    with session(cli, "Live", "-o", tmp_path / "live.tlark", "--pid", sleeper.pid, "--profile=events"):
        app.find("push button", re.compile(r"^Live \d+:\d\d")).click()
        app.dialog("Collect").find("push button", "Open Live").click()
        app.view("Events")
        app.wait(lambda: len(app.children) == 1 or app.key("Escape"), "the dialog to hide")
        view = app.open_view("Timeline")
        tracks = Tracks(view)
        tracks.wait_range(lambda start, end: end > 500)
        app.key("w", "w")
        first, _ = tracks.wait_range(lambda start, end: start > 0)
        tracks.wait_range(lambda start, end: start > first + 100)

        app.key("Home")
        paused = tracks.wait_range(lambda start, end: start == 0)
        cli.run("mark", "Live", "later")
        tracks.row("Marks")
        assert tracks.wait_range(lambda start, end: True) == paused
        view.find("push button", "Follow").click()
        tracks.wait_range(lambda start, end: start > first + 100)
        view.wait_gone("push button", "Follow")
        cli.run("stop", "Live")
    sleeper.kill()
