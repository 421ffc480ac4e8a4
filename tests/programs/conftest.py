"""Lets the tests import tests/fuzz: its generators, and its comparison with the reference build."""
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "fuzz"))

from folders import Folder  # noqa: E402


@pytest.fixture
def here(tmp_path):
    return Folder(tmp_path)
