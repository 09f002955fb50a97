"""The Holm adjustment of p-values."""

import numpy as np
import pytest

from graph_accessor.rank_tests.multiple_testing import apply_holm_correction


def test_apply_holm_correction_matches_manual_calculation():
    # NaN is not a test, so the sorted p-values are multiplied by 4, 3, 2 and 1.
    adjusted = apply_holm_correction(np.array([0.04, np.nan, 0.01, 0.03, 0.6]))
    assert adjusted == pytest.approx([0.09, np.nan, 0.04, 0.09, 0.6], nan_ok=True)
