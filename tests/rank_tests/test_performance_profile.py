"""Performance profiles and their ratios to the best score."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.rank_tests.test_rank import draw_score_table


def test_performance_profile_counts_problems_within_each_factor():
    scores = draw_score_table(1) + 1
    ratios_by_direction = {
        "lower": scores.div(scores.min(axis=1), axis=0),
        "higher": scores.rdiv(scores.max(axis=1), axis=0),
    }
    for better, ratios in ratios_by_direction.items():
        profile = ga.performance_profile(scores, better=better).profile
        expected = [(ratios <= tau + 1e-9).mean() for tau in profile.index]
        np.testing.assert_allclose(profile, expected)


def test_performance_profile_handles_best_error_of_zero():
    scores = pd.DataFrame({"a": [0, 0], "b": [0, 3]})
    assert ga.performance_profile(scores, better="lower").ratios["b"].tolist() == [1, np.inf]
    assert ga.performance_profile(scores, better="lower", shift=1).ratios["b"].tolist() == [1, 4]
    with pytest.raises(ga.GraphError, match="negative"):
        ga.performance_profile(scores - 1, better="lower")
