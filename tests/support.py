"""The directories of the tests' data."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATA_DIRECTORY = ROOT / "tests" / "data"
SHARED_DATA_DIRECTORY = ROOT.parent / "shared" / "data"


def get_shared_path(relative_path):
    """Return the path of third-party data outside the repository, or skip the test without it."""
    if not SHARED_DATA_DIRECTORY.exists():
        pytest.skip("the third-party reference data are not available")
    return SHARED_DATA_DIRECTORY / relative_path
