"""The chart of metrics beside their random baselines."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

import graph_accessor as ga
from tests import graphs
from tests.plots.figure_inspection import (
    assert_no_text_is_clipped_or_overlaps,
    get_row_labels,
    get_texts,
)


def test_plot_baseline_matches_baseline_table():
    truth = graphs.read_sachs_truth()
    estimates = {name: graphs.read_sachs_estimate(f"causallearn_{name}") for name in ("pc", "ges")}
    metric_names = ["skeleton_f1", "shd"]
    figure = truth.causal.plot_baseline(estimates, metric_names, draws=50, title="Sachs")
    table = truth.causal.baseline(estimates, metric_names, draws=50)
    assert get_row_labels(figure.axes[0]) == ["pc", "ges"]
    for ax, metric_name in zip(figure.axes, metric_names, strict=True):
        expected = table.xs(metric_name, level="metric")
        marker_positions = [line.get_xdata() for line in ax.lines]
        assert np.allclose(marker_positions, expected[["chance", "empty", "score"]].T)
        band_ends = np.array(ax.collections[0].get_segments())[..., 0]
        assert np.allclose(band_ends, expected[["low", "high"]])
        p_values = [float(text.split()[-1]) for text in get_texts(ax)]
        assert np.allclose(p_values, expected["p_value"], atol=0.005)
    assert figure.axes[1].get_xlabel() == "SHD (lower is better)"
    assert_no_text_is_clipped_or_overlaps(figure)


def test_plot_baseline_annotates_undefined_metric():
    truth = ga.graph([("a", "b"), ("b", "c")])
    cyclic = ga.graph([("a", "b"), ("b", "c"), ("c", "a")])
    with pytest.warns(ga.GraphWarning, match="cycle"):
        ax = truth.causal.plot_baseline({"cyclic": cyclic}, "sid", draws=10)
    assert get_texts(ax) == ["does not apply"]


def test_plot_baseline_raises_when_ax_is_passed_with_several_metrics():
    truth = graphs.sample_dag(np.random.default_rng(3), 8)
    with pytest.raises(ga.GraphError, match="one metric"):
        truth.causal.plot_baseline(truth, ax=plt.gca(), draws=5)
