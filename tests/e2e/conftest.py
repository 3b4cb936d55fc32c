"""Fixtures for tests of the window. TRACELARK_PATIENCE sets how many seconds a wait may take."""

from contextlib import ExitStack

import pytest

from desktop import Desktop


@pytest.fixture(scope="session")
def desktop():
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
