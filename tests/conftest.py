"""Fixtures for every Python test. TRACELARK_BUILD names the build folder under test."""

import pytest

from programs import Cli


@pytest.fixture
def cli(tmp_path):
    """tracelark-cli with a home, cache and temporary folder of its own."""
    return Cli(tmp_path / "private")
