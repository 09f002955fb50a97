"""Network plots and layouts, checked by reading the drawn nodes and edges."""

import sys
from collections import Counter

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

import graph_accessor as ga
from graph_accessor.plots.network.graphviz_layout import load_pygraphviz
from tests import graphs
from tests.plots.figure_inspection import (
    assert_network_is_legible,
    get_legend_labels,
    get_texts,
    parse_status_label,
    read_edges,
    read_node_outlines,
)

LAYOUTS = ("layered", "circular", "spring")
CHAIN_EDGES = [("a", "b"), ("b", "c")]
LINES_BY_COMPOUND_MARK = {"<=>": ("-->", "<--"), "+->": ("-->", "<->"), "<-+": ("<--", "<->")}


def normalize_edge(source, mark, target):
    """Return the same tuple for an edge whichever of its nodes is named first."""
    return min((source, mark, target), (target, graphs.reverse_mark(mark), source))


def count_drawn_edges(ax):
    return Counter(normalize_edge(edge.source, edge.mark, edge.target) for edge in read_edges(ax))


def parse_edges(*edges):
    """Count edges such as "a --> b", in the form of `count_drawn_edges`."""
    return Counter(normalize_edge(*edge.split()) for edge in edges)


def read_node_centers(ax):
    return {
        label: tuple(outline.get_extents().corners().mean(axis=0))
        for label, outline in read_node_outlines(ax).items()
    }


def normalize_positions(position_by_node, nodes):
    """Return the positions of `nodes`, centered and scaled to an extent of 1."""
    positions = np.array([position_by_node[node] for node in nodes])
    return (positions - positions.mean(axis=0)) / np.ptp(positions, axis=0).max()


def assert_causes_are_above_effects(graph, position_by_node):
    y_by_node = {node: y for node, (_, y) in position_by_node.items()}
    for cause, effect in graph.causal.directed_pairs():
        assert y_by_node[cause] > y_by_node[effect]


def read_alarm():
    return ga.read(graphs.EXAMPLE_DATA_DIRECTORY / "alarm.csv")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", range(3))
def test_plot_draws_every_mark_between_its_nodes(layout, seed):
    rng = np.random.default_rng(seed)
    graph = graphs.sample_marked_graph(rng, 8)
    graph.loc["n0", "n0"] = "-->"
    expected = Counter(
        normalize_edge(source, line_mark, target)
        for (source, target), mark in graph.stack().items()
        if source <= target and mark
        for line_mark in LINES_BY_COMPOUND_MARK.get(mark, [mark])
    )
    ax = graphs.shuffle_axes(rng, graph).causal.plot(layout=layout)
    assert count_drawn_edges(ax) == expected
    assert_network_is_legible(ax)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_comparison_with_alarm_is_legible(layout):
    truth = read_alarm()
    # Reverse the edges of six nodes, and add two edges.
    estimate = truth.copy()
    estimate.iloc[:6] = truth.T.iloc[:6]
    estimate.iloc[:, :6] = truth.T.iloc[:, :6]
    estimate.loc["FIO2", "PAP"] = 1
    estimate.loc["BP", "MINVOLSET"] = 1
    assert_network_is_legible(truth.causal.plot(estimate, layout=layout))


@pytest.mark.parametrize("seed", range(4))
def test_edges_cross_no_node_when_ports_are_moved_apart(seed):
    rng = np.random.default_rng(seed)
    truth = graphs.sample_dag(rng, 30, 0.14)
    estimate = graphs.sample_marked_graph(rng, 30, density=0.07)
    assert_network_is_legible(truth.causal.plot(estimate))


@pytest.mark.parametrize("name", ["causallearn_fci", "lingam_directlingam"])
def test_plot_of_sachs_estimate_is_legible(name):
    assert_network_is_legible(graphs.read_sachs_estimate(name).causal.plot(title=name))


@pytest.mark.parametrize("name", ["child", "insurance", "water"])
def test_plot_of_published_network_is_legible(name):
    assert_network_is_legible(graphs.read_published_network(name).causal.plot())


def test_comparison_draws_true_causes_above_their_effects():
    truth = graphs.read_sachs_truth()
    ax = truth.causal.plot(graphs.read_sachs_estimate("lingam_directlingam"))
    assert_causes_are_above_effects(truth, read_node_centers(ax))


def test_comparison_matches_diff_and_reference_metrics():
    truth = graphs.read_sachs_truth()
    estimate = graphs.read_sachs_estimate("causallearn_ges")
    ax = truth.causal.plot(estimate)
    legend_labels = get_legend_labels(ax)
    status_by_color = {
        to_hex(handle.get_color()): parse_status_label(label)
        for handle, label in zip(ax.get_legend().legend_handles, legend_labels, strict=True)
    }
    diff = truth.causal.diff(estimate)
    assert {
        (normalize_edge(edge.source, edge.mark, edge.target), status_by_color[edge.color])
        for edge in read_edges(ax)
    } == {
        (normalize_edge(row.cause, row.estimate or row.truth, row.effect), row.status)
        for row in diff.itertuples()
    }
    assert set(legend_labels) == {
        f"{status.replace('_', ' ')} ({count})" for status, count in Counter(diff["status"]).items()
    }
    # Peer libraries give these values for the same two graphs.
    subtitle = get_texts(ax)[0]
    assert all(text in subtitle for text in ("SHD 31", "F1 0.24", "skeleton F1 0.63"))
    line_styles = {str(style) for style in ax.collections[0].get_linestyles()}
    assert len(line_styles) == 5
    assert_network_is_legible(ax)


def test_comparison_subtitle_names_view_when_truth_is_undirected():
    truth = ga.graph(CHAIN_EDGES).causal.skeleton()
    assert "edges F1 1.00" in get_texts(truth.causal.plot(truth))[0]


def test_grid_has_same_node_positions_in_all_panels():
    estimates = {
        "pc": graphs.read_sachs_estimate("causallearn_pc"),
        "failed": None,
        "fci": graphs.read_sachs_estimate("causallearn_fci"),
    }
    figure = graphs.read_sachs_truth().causal.plot(estimates, title="Sachs")
    assert isinstance(figure, Figure)
    pc_ax, failed_ax, fci_ax = figure.axes
    assert [ax.get_title() for ax in figure.axes] == ["pc", "failed", "fci"]
    assert get_texts(failed_ax) == ["missing run"]
    assert read_node_centers(pc_ax) == read_node_centers(fci_ax)
    assert "SHD 22" in get_texts(pc_ax)[0]
    assert_network_is_legible(fci_ax)


def test_plot_of_stack_has_requested_column_count():
    chain = ga.graph(CHAIN_EDGES)
    stack = ga.stack([chain, chain.T, chain], "seed").chunk()
    figure = stack.causal.plot(columns=2)
    assert [ax.get_title() for ax in figure.axes] == ["seed 0", "seed 1", "seed 2"]
    assert len({ax.get_position().x0 for ax in figure.axes}) == 2
    assert count_drawn_edges(figure.axes[1]) == parse_edges("b --> a", "c --> b")


def test_plot_shows_weights_as_width_color_and_dashes():
    graph = ga.graph(CHAIN_EDGES) * 0.1
    graph.loc["b", "c"] = -2.0
    ax = graph.causal.plot()
    weak_positive, strong_negative = sorted(read_edges(ax), key=lambda edge: edge.width)
    assert (weak_positive.source, weak_positive.is_dashed) == ("a", False)
    assert (strong_negative.source, strong_negative.is_dashed) == ("b", True)
    red, _, blue = to_rgb(weak_positive.color)
    assert blue > red
    red, _, blue = to_rgb(strong_negative.color)
    assert red > blue
    colorbar_ax = ax.figure.axes[1]
    assert colorbar_ax.get_ylim() == (-2, 2)


def test_plot_matches_separate_weights_by_label():
    graph = ga.graph(CHAIN_EDGES)
    frequency = graph * 0.9
    frequency.loc["b", "c"] = 0.2
    frequency.loc["c", "a"] = 1.0  # not an edge of the graph
    ax = graph.causal.plot(weights=frequency.iloc[::-1], weight_label="frequency")
    widest_first = sorted(read_edges(ax), key=lambda edge: -edge.width)
    assert [(edge.source, edge.target) for edge in widest_first] == CHAIN_EDGES
    colorbar_ax = ax.figure.axes[1]
    assert (colorbar_ax.get_ylabel(), colorbar_ax.get_ylim()) == ("frequency", (0, 1))


def test_plot_points_stronger_direction_of_pair_downward():
    scores = pd.DataFrame([[0, 0.1], [0.9, 0]], index=["a", "b"], columns=["a", "b"])
    ax = scores.causal.plot()
    assert count_drawn_edges(ax) == parse_edges("a --> b", "b --> a")
    centers = read_node_centers(ax)
    assert centers["b"][1] > centers["a"][1]


def test_plot_of_unlabeled_symmetric_matrix_follows_cadimulc():
    plot = pd.DataFrame([[0, 1], [1, 0]]).causal.plot
    assert count_drawn_edges(plot()) == parse_edges("X1 --- X2")
    assert count_drawn_edges(plot(directed=True)) == parse_edges("X1 --> X2", "X2 --> X1")
    assert count_drawn_edges(plot(labels=["p", "q"])) == parse_edges("p --- q")
    assert count_drawn_edges(plot(labels={1: "q"})) == parse_edges("X1 --- q")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_plot_labels_lagged_edges_with_their_lags(layout):
    edges = [("a", "b", 0), ("a", "b", 1), ("a", "b", 3), ("b", "a", 2), ("a", "a", 1)]
    graph = ga.from_edges(pd.DataFrame(edges, columns=["cause", "effect", "lag"]))
    ax = graph.causal.plot(layout=layout)
    assert count_drawn_edges(ax) == parse_edges("a --> b", "a --> b", "b --> a", "a --> a")
    assert sorted(get_texts(ax)) == ["a", "b", "lag 1", "lag 1, 3", "lag 2"]
    assert_network_is_legible(ax)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "graph",
    [
        pd.DataFrame(np.zeros((0, 0))),
        pd.DataFrame([[1]]),
        pd.DataFrame(np.zeros((14, 14))),
        ga.graph([*CHAIN_EDGES, ("c", "a")], nodes=["a", "b", "c", "isolated"]),
        ga.graph([("W" * 40, "a label of forty characters, with spaces"), ("W" * 40, "i")]),
    ],
    ids=["no nodes", "self-loop", "no edges", "cycle", "long labels"],
)
def test_plot_handles_edge_cases(graph, layout):
    ax = graph.causal.plot(layout=layout)
    assert len(read_node_outlines(ax)) == len(graph)
    assert len(read_edges(ax)) == graph.to_numpy().sum()
    assert_network_is_legible(ax)


def test_layout_positions_can_be_reused_at_any_scale():
    truth = graphs.read_sachs_truth()
    positions = truth.causal.layout()
    drawn_positions = read_node_centers(truth.causal.plot())
    assert np.allclose(list(drawn_positions.values()), list(positions.values()), atol=0.01)

    scaled_positions = {node: (x / 1000, y / 1000) for node, (x, y) in positions.items()}
    ax = graphs.read_sachs_estimate("causallearn_pc").causal.plot(layout=scaled_positions)
    assert np.allclose(
        normalize_positions(positions, truth.index),
        normalize_positions(read_node_centers(ax), truth.index),
    )
    assert_network_is_legible(ax)


def test_labels_fit_nodes_when_small_user_axes_are_resized():
    figure, (left_ax, right_ax) = plt.subplots(1, 2, figsize=(9, 5))
    assert read_alarm().causal.plot(ax=left_ax) is left_ax
    right_ax.remove()
    figure.set_size_inches(12, 5)
    assert_network_is_legible(left_ax)


def test_plot_warns_once_and_uses_circular_layout_when_pygraphviz_is_missing(monkeypatch):
    graph = ga.graph(CHAIN_EDGES)
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    load_pygraphviz.cache_clear()
    try:
        with pytest.warns(ga.GraphWarning, match="pygraphviz could not be loaded"):
            graph.causal.plot()
        assert graph.causal.layout() == graph.causal.layout(layout="circular")
    finally:
        load_pygraphviz.cache_clear()


@pytest.mark.parametrize(("node_count", "edge_count"), [(301, 10), (60, 801)])
def test_plot_raises_when_network_exceeds_size_limit(node_count, edge_count):
    with pytest.raises(ga.GraphError, match=r"the limit is \d00.*heatmap.*subgraph"):
        ga.random_dag(node_count, edge_count).causal.plot()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "circle"}, "did you mean 'circular'"),
        ({"layout": {"a": (0, 0)}}, "no position for 'b', 'c'"),
        ({"layout": {"a": (0, 0), "b": (0, 0), "c": (1, 1)}}, "'a', 'b' on top of each other"),
        ({"layout": {"a": (0, 0), "b": (0, np.nan), "c": (1, 1)}}, "two finite numbers"),
        ({"labels": ["x"]}, "1 names for 3 nodes"),
        ({"labels": {"A": "x"}}, "did you mean 'a'"),
        ({"columns": 0}, "positive integer"),
        ({"ax": "left"}, "one matplotlib Axes"),
        ({"estimate": {}}, "at least one"),
        (
            {"estimate": ga.graph(CHAIN_EDGES), "weights": ga.graph(CHAIN_EDGES)},
            "takes no weights=",
        ),
        ({"estimate": ga.graph([("a", "b")])}, "different nodes"),
        ({"estimate": ga.graph(CHAIN_EDGES) + ga.graph(CHAIN_EDGES).T * 0.5}, "threshold"),
        ({"estimate": ga.stack([ga.graph(CHAIN_EDGES)] * 49)}, "49 panels"),
    ],
)
def test_plot_raises_before_creating_figure_when_option_is_invalid(options, message):
    with pytest.raises(ga.GraphError, match=message):
        ga.graph(CHAIN_EDGES).causal.plot(**options)
    assert not plt.get_fignums()


def test_layout_of_dense_graph_is_circle_with_causes_above_effects():
    graph = ga.random_dag(20, 170)
    positions = graph.causal.layout()
    assert_causes_are_above_effects(graph, positions)
    radii = [np.hypot(x, y) for x, y in positions.values()]
    assert radii == pytest.approx([radii[0]] * 20)
