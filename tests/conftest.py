"""Fixtures for every Python test.

TRACELARK_BUILD names the build folder under test. TRACELARK_TEST_TIMEOUT sets the seconds that a wait for the window
may take.
"""

from contextlib import ExitStack

import pytest

from programs import Cli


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
