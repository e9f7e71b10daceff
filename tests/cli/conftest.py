"""Fixtures. These, `support` and `test_gpu` use the standard library alone, so that the GPU tests
run on a bare machine."""

import os
from pathlib import Path

import pytest

from support import Pinpoly


@pytest.fixture
def pinpoly(tmp_path, monkeypatch):
    """The program, in an empty folder that is also the test's working directory."""
    monkeypatch.chdir(tmp_path)
    return Pinpoly()


@pytest.fixture
def data():
    folder = os.environ.get("PINPOLY_TEST_DATA")
    if not folder:
        pytest.skip("PINPOLY_TEST_DATA is not set")
    return Path(folder)
