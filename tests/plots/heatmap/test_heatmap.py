"""Heatmaps of graphs and comparisons, checked by reading the drawn cells."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import graph_accessor as ga
from graph_accessor.plots.figure import FigureOptions
from graph_accessor.plots.heatmap.build_heatmap import plot_heatmap
from tests import graphs
from tests.plots.figure_inspection import (
    assert_no_text_is_clipped_or_overlaps,
    get_data_texts,
    get_legend_labels,
    get_row_labels,
    get_texts,
    parse_status_label,
    read_cells,
)


def read_annotations(ax):
    """Return the text in each cell of a square heatmap, keyed by (row, column) label."""
    labels = get_row_labels(ax)
    text_by_pair = {}
    for text in get_data_texts(ax):
        x, y = text.get_position()
        text_by_pair[labels[int(y)], labels[int(x)]] = text.get_text()
    return text_by_pair


def make_lagged_graph(*edges):
    """Return a graph on the nodes "a" and "b" from (cause, effect, lag) tuples."""
    return ga.from_edges(pd.DataFrame(edges, columns=["cause", "effect", "lag"]), nodes=["a", "b"])


@pytest.mark.parametrize("order", [None, "topological", "cluster", ["n3", "n0", "n4", "n1", "n2"]])
def test_heatmap_draws_each_weight_in_row_of_its_cause(order):
    rng = np.random.default_rng(0)
    graph = graphs.sample_dag(rng, 5, 0.7) * rng.uniform(-2, 2, (5, 5))
    ax = graphs.shuffle_axes(rng, graph).causal.heatmap(order=order)
    expected = {pair: weight for pair, weight in graph.stack().items() if weight}
    assert {pair: cell.value for pair, cell in read_cells(ax).items()} == expected
    assert read_annotations(ax) == {
        pair: f"{weight:.2f}".replace("-", "−") for pair, weight in expected.items()
    }
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("cause", "effect")
    max_magnitude = graph.abs().max(axis=None)
    colorbar_ax = ax.figure.axes[1]
    assert colorbar_ax.get_ylim() == (-max_magnitude, max_magnitude)
    assert_no_text_is_clipped_or_overlaps(ax.figure)


def test_topological_order_makes_dag_upper_triangular():
    ax = ga.read(graphs.EXAMPLE_DATA_DIRECTORY / "alarm.csv").causal.heatmap(order="topological")
    cells = read_cells(ax)
    labels = get_row_labels(ax)
    assert len(cells) == 46
    assert all(labels.index(cause) < labels.index(effect) for cause, effect in cells)
    assert_no_text_is_clipped_or_overlaps(ax.figure)


def test_topological_order_points_weakest_edge_of_cycle_backward():
    graph = ga.graph([("a", "b"), ("b", "c"), ("c", "a")]) * 1.0
    graph.loc["a", "b"] = 0.1
    assert get_row_labels(graph.causal.heatmap(order="topological")) == ["b", "c", "a"]


def test_cluster_order_makes_each_community_contiguous():
    community_by_node = np.arange(9) % 3
    graph = graphs.to_labeled_frame(np.triu(community_by_node == community_by_node[:, None], 1))
    labels = get_row_labels(graph.causal.heatmap(order="cluster"))
    communities = [community_by_node[int(label.removeprefix("n"))] for label in labels]
    assert np.count_nonzero(np.diff(communities)) == 2


def test_heatmap_writes_marks_from_cause_to_effect():
    graph = graphs.sample_marked_graph(np.random.default_rng(1), 9, density=0.8)
    blank_marks = ("", "<--", "<-o", "o--", "<-+")
    ax = graph.causal.heatmap(order="cluster")
    expected = {pair: mark for pair, mark in graph.stack().items() if mark not in blank_marks}
    assert read_annotations(ax) == expected
    assert read_cells(ax).keys() == expected.keys()
    assert_no_text_is_clipped_or_overlaps(ax.figure)


@pytest.mark.parametrize("name", ["causallearn_ges", "causallearn_fci", "lingam_directlingam"])
def test_comparison_colors_match_diff(name):
    truth = graphs.read_sachs_truth()
    estimate = graphs.read_sachs_estimate(name)
    ax = truth.causal.heatmap(estimate, title=name)
    status_by_color = {
        to_hex(patch.get_facecolor()): parse_status_label(label)
        for patch, label in zip(ax.get_legend().legend_handles, get_legend_labels(ax), strict=True)
    }
    expected = {}
    for row in truth.causal.diff(estimate).itertuples():
        expected[row.cause, row.effect] = row.status
        if (row.truth or row.estimate) in ("---", "<->", "o-o"):
            expected[row.effect, row.cause] = row.status
    assert {pair: status_by_color[cell.color] for pair, cell in read_cells(ax).items()} == expected
    assert_no_text_is_clipped_or_overlaps(ax.figure)


def test_heatmap_shares_one_colorbar_across_stack_and_lags():
    graph = make_lagged_graph(("a", "b", 0), ("b", "b", 2))
    figure = ga.stack({"weak": graph * 0.5, "strong": graph * 4}, "method").causal.heatmap()
    *panel_axes, colorbar_ax = figure.axes
    assert [ax.get_title() for ax in panel_axes] == [
        f"{method}, lag {lag}" for method in ("weak", "strong") for lag in graph.lag.values
    ]
    assert {ax.collections[0].get_clim() for ax in panel_axes} == {(0, 4)}
    assert colorbar_ax.get_ylim() == (0, 4)
    assert read_cells(panel_axes[-1]).keys() == {("b", "b")}
    assert_no_text_is_clipped_or_overlaps(figure)


def test_comparison_shows_lags_of_both_graphs():
    figure = make_lagged_graph(("a", "b", 1)).causal.heatmap(make_lagged_graph(("a", "b", 2)))
    content_by_title = {
        ax.get_title(): (get_texts(ax), list(read_cells(ax)))
        for ax in figure.axes
        if read_cells(ax)
    }
    assert content_by_title == {
        "lag 1": (["1 missing"], [("a", "b")]),
        "lag 2": (["1 extra"], [("a", "b")]),
    }


def test_comparison_matches_stacked_truths_by_label():
    truths = ga.stack([ga.random_dag(5, 4, seed=seed) for seed in range(2)], "seed")
    estimates = ga.stack({"exact": truths.isel(seed=[1, 0]), "empty": truths * 0}, "method")
    figure = truths.causal.heatmap(estimates)
    assert {ax.get_title(): get_texts(ax)[0][:5] for ax in figure.axes} == {
        f"{method}, seed {seed}": shd_text
        for method, shd_text in (("exact", "SHD 0"), ("empty", "SHD 4"))
        for seed in range(2)
    }
    assert_no_text_is_clipped_or_overlaps(figure)


def test_heatmap_shows_edge_when_its_separate_weight_is_zero():
    graph = ga.graph([("a", "b"), ("b", "c")])
    weights = graph * 0.0
    weights.loc["a", "b"] = 0.75
    weights.loc["c", "a"] = 0.75  # not an edge of the graph
    ax = graph.causal.heatmap(weights=weights)
    assert read_annotations(ax) == {("a", "b"): "0.75", ("b", "c"): "≈0"}


def test_heatmap_omits_annotations_when_too_large_or_disabled():
    assert not (ga.random_dag(40, 60) * 0.25).causal.heatmap().texts
    assert not (ga.random_dag(4, 3) * 0.25).causal.heatmap(annotate=False).texts


@pytest.mark.parametrize("node_count", [0, 1, 3])
def test_heatmap_handles_graph_without_edges(node_count):
    graph = pd.DataFrame(np.zeros((node_count, node_count)))
    labels = get_row_labels(graph.causal.heatmap(order="cluster"))
    assert sorted(labels) == [f"X{i + 1}" for i in range(node_count)]
    assert "correct (0)" in get_legend_labels(graph.causal.heatmap(graph, order="topological"))


def test_pooled_heatmap_shows_every_edge_in_small_file(tmp_path):
    graph = ga.random_dag(1000, 2000)
    path = tmp_path / "large.svg"
    ax = graph.causal.heatmap(save=path)
    assert path.stat().st_size < 1e6
    alpha_channel = ax.images[0].get_array()[..., 3]
    opaque_pixels = {tuple(pixel) for pixel in np.argwhere(alpha_channel)}
    assert opaque_pixels == {tuple(pixel) for pixel in np.argwhere(graph.to_numpy()) // 3}
    assert get_texts(ax) == ["a dot stands for 3 × 3 cells"]
    assert_no_text_is_clipped_or_overlaps(ax.figure)


def test_raster_heatmap_shows_every_cell_in_small_file(tmp_path):
    graph = ga.random_dag(100, 200)
    path = tmp_path / "medium.svg"
    ax = graph.causal.heatmap(save=path)
    assert path.stat().st_size < 5e5
    alpha_channel = ax.images[0].get_array()[..., 3]
    assert np.array_equal(alpha_channel > 0, graph)


@pytest.mark.parametrize(
    ("order", "message"),
    [
        ("clustered", "did you mean 'cluster'"),
        (["a"], "omits 'b'"),
        (["a", "a", "b"], "duplicate"),
        (["a", "B"], "did you mean 'b'"),
    ],
)
def test_heatmap_raises_when_order_is_invalid(order, message):
    with pytest.raises(ga.GraphError, match=message):
        ga.graph([("a", "b")]).causal.heatmap(order=order)


def test_heatmap_raises_when_ax_is_passed_with_several_lags():
    graph = make_lagged_graph(("a", "b", 0), ("a", "b", 1))
    with pytest.raises(ga.GraphError, match="ax= holds one panel"):
        graph.causal.heatmap(ax=plt.gca())


def test_heatmap_of_long_score_table_draws_each_score_in_row_of_its_cause():
    nodes = [f"g{index:03}" for index in range(240)]
    causes = nodes[::-1][:120]
    table = pd.DataFrame(
        [(cause, effect, 0.1) for cause in causes for effect in nodes if cause != effect],
        columns=["cause", "effect", "score"],
    )
    table.loc[(table["cause"] == "g200") & (table["effect"] == "g007"), "score"] = 0.9
    matrix = ga.from_edges(table, nodes=nodes)
    images = [graph.causal.heatmap(order=nodes).images[0].get_array() for graph in (table, matrix)]
    np.testing.assert_array_equal(*images)


@pytest.mark.parametrize("among", [["a"], ga.graph([("a", "b"), ("a", "c")])])
def test_comparison_heatmap_applies_among_to_edge_table_truth(among):
    truth = ga.graph([("a", "b"), ("b", "c")])
    estimate = ga.graph([("a", "b"), ("a", "c")])
    expected_cells = read_cells(plot_heatmap(truth, estimate, FigureOptions(), among=among))
    assert expected_cells.keys() == {("a", "b"), ("a", "c")}
    ax = plot_heatmap(truth.causal.edges(), estimate, FigureOptions(), among=among)
    assert read_cells(ax) == expected_cells
