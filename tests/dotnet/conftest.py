"""Fixtures for tests that record .NET programs. tests/support/dotnet.py says what they can do."""

import pytest

from dotnet import WebApp


@pytest.fixture
def webapp():
    """A new web app, whose calls count from 1."""
    with WebApp() as running:
        yield running
