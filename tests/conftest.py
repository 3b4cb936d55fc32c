"""Fixtures for every Python test. TRACELARK_BUILD names the build folder under test."""

import pytest

from programs import Cli


@pytest.fixture
def cli(tmp_path):
    """tracelark-cli with a home, cache and temporary folder of its own."""
    return Cli(tmp_path / "private")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """A test that skips has failed: build-aux/check leaves out whole folders instead, and says so."""
    report = (yield).get_result()
    if report.skipped:
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    yield from pytest_runtest_makereport()
