"""Fixtures for every Python test.

TRACELARK_BUILD names the build folder under test. TRACELARK_PATIENCE sets the seconds that a window's wait may take.
"""

import os
import re
from contextlib import ExitStack
from pathlib import Path

import pytest

from programs import Cli

UNSTEADY = re.compile(r"tests/(e2e/|recording/|dotnet/|corpus/test_\w*(view|timeline)).*::")
FINAL = re.compile(r"^skipped: |ERROR: \w+Sanitizer|runtime error: |CRITICAL \*\*|it ended with (-\d|99)")


@pytest.fixture
def cli(tmp_path):
    """tracelark-cli with a home, cache and temporary folder of its own."""
    return Cli(tmp_path / "private")


@pytest.fixture(scope="session")
def desktop():
    from desktop import Desktop  # Only tests of the window need what this imports.

    with Desktop() as running:
        yield running


@pytest.fixture
def launch(desktop, tmp_path):
    """launch(*files, dark=False, size=(w, h), cwd=..., env={...}) starts the program and returns its App.

    It is ended with the test, which fails if it crashed or GTK warned. After app.quit(), another launch has the same
    home, and so the same settings and cache.
    """
    with ExitStack() as apps:
        yield lambda *args, **options: apps.enter_context(desktop.launch(tmp_path / "private", *args, **options))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """A test that skips has failed: build-aux/check leaves out whole folders instead, and says so."""
    report = (yield).get_result()
    if report.skipped:
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    yield from pytest_runtest_makereport()


def pytest_terminal_summary(terminalreporter, config):
    """Lists the failed tests in the file TRACELARK_SECOND_TRY, if all of them may have one.

    Only a few may, and only those that depend on an X server or the machine's scheduler. A crash, a sanitizer's report
    and a skip never do.
    """
    if hasattr(config, "workerinput"):  # a worker knows only its own failures
        return
    failed = [*terminalreporter.stats.get("failed", []), *terminalreporter.stats.get("error", [])]
    names = sorted({report.nodeid for report in failed})
    final = any(FINAL.search(str(report.longrepr)) for report in failed)
    if "TRACELARK_SECOND_TRY" in os.environ and len(names) <= 3 and not final and all(map(UNSTEADY.match, names)):
        Path(os.environ["TRACELARK_SECOND_TRY"]).write_text("".join(name + "\n" for name in names))
