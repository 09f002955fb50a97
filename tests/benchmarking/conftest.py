"""Fixtures for the benchmarking tests."""

import pytest
from joblib import parallel_config


@pytest.fixture
def threading_backend():
    """Execute runs in the test's process, so that they start quickly and can be observed."""
    with parallel_config("threading"):
        yield
