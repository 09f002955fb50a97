"""The critical-difference diagram and the performance profile."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.plots.figure_inspection import get_legend_labels
from tests.rank_tests.test_rank import ALL_PAIRS_PROCEDURES, draw_score_table


def assert_bars_match_pairwise_tests(ranking):
    """Assert that a bar spans two methods exactly if their difference is not significant."""
    ax = ranking.plot()
    bars = [line.get_xdata() for line in ax.lines if line.get_gid() == "group"]
    for method, other_method, *_, is_significant in ranking.pairs.itertuples(index=False):
        low_rank, high_rank = sorted([ranking.ranks[method], ranking.ranks[other_method]])
        has_common_bar = any(min(bar) <= low_rank and high_rank <= max(bar) for bar in bars)
        assert has_common_bar != is_significant


@pytest.mark.parametrize("adjust", ALL_PAIRS_PROCEDURES)
@pytest.mark.parametrize("seed", range(3))
def test_critical_difference_bars_match_pairwise_tests(adjust, seed):
    ranking = ga.rank(draw_score_table(seed, 20, 6), better="lower", adjust=adjust)
    assert ranking.pairs["significant"].nunique() == 2
    assert_bars_match_pairwise_tests(ranking)


@pytest.mark.parametrize("control", ["a", "c", "f"])
def test_critical_difference_bars_match_pairwise_tests_when_control_is_set(control):
    ranking = ga.rank(draw_score_table(0, 20, 6), better="lower", adjust="finner", control=control)
    assert_bars_match_pairwise_tests(ranking)


def test_method_labels_are_literal_unclipped_and_separate(tmp_path):
    methods = ["$a^$", "_hidden", "a method with a very long name indeed", *"defghijkl"]
    losses = draw_score_table(0, 20, 12).set_axis(methods, axis=1)
    ax = ga.rank(losses, better="lower", adjust="nemenyi").plot(save=tmp_path / "ranks.png")
    ax.figure.canvas.draw()
    text_boxes = [text.get_window_extent() for text in ax.texts]
    assert all(ax.figure.bbox.contains(*corner) for box in text_boxes for corner in box.corners())
    assert not any(box.overlaps(other_box) for box, other_box in combinations(text_boxes, 2))

    ax = ga.performance_profile(losses, better="lower").plot(save=tmp_path / "profile.svg")
    assert get_legend_labels(ax) == methods


def test_performance_profile_curves_match_profile_table():
    result = ga.performance_profile(pd.DataFrame({"pc": [2, 6], "ges": [4, 2]}), better="lower")
    for line, method in zip(result.plot().lines, ("pc", "ges"), strict=True):
        # The last point only extends the curve to the right edge.
        np.testing.assert_array_equal(line.get_xydata()[:-1], result.profile[method].reset_index())
