"""Tuples as labels, near matches of labels, the names of axes, and empty edge lists."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import graph_accessor as ga

CHAIN_PAIRS = [("a", "b"), ("b", "c")]
# The name of the effects, and that of the causes.
REVERSED_NAMES = [
    ("response", "predictor"),
    ("Outcome", "Exposure"),
    ("receiver", "sender"),
    ("dependent variable", "independent variable"),
    ("region (to)", "region (from)"),
]


def build_table(pairs, columns=("cause", "effect")):
    return pd.DataFrame(pairs, columns=list(columns))


# ---- Tuples and latent nodes


def test_labels_saved_from_tuples_are_observed():
    x, y, z = (str((name, -1)) for name in "xyz")
    truth = build_table([(x, y), (y, z)])
    estimate = build_table([(y, x)])
    assert truth.causal.f1(estimate) == 0
    assert truth.causal.shd(estimate) == 2


@pytest.mark.parametrize("node_count", [2, 300])
@pytest.mark.parametrize(
    ("label", "is_latent"),
    [
        ("('x', -1)", False),
        ("(0,1)", False),
        ("('x',)", False),
        (str((np.str_("x"), np.int64(-1))), False),
        (str((("it's", 1.5), None)), False),
        ("(U)", True),
        ("(1)", True),
        ("(diet, exercise)", True),
        ("(('x', -1))", True),
    ],
)
def test_only_the_text_of_a_tuple_is_observed(label, is_latent, node_count):
    graph = build_table([(label, f"x{i}") for i in range(node_count)])
    projected = graph.causal.project()
    assert (label not in set(projected["cause"])) == is_latent


def test_hide_rejects_a_label_that_would_become_a_tuple():
    with pytest.raises(ga.GraphError, match="text of a tuple"):
        ga.graph([("1,25", "b")]).causal.hide(["1,25"])


def test_truth_needs_two_observed_nodes():
    truth = ga.graph([("(a)", "(b)"), ("(b)", "c")])
    estimate = ga.graph([("(b)", "c")])
    with pytest.raises(ga.GraphError, match="1 observed nodes"):
        truth.causal.f1(estimate)
    with pytest.raises(ga.GraphError, match="1 observed nodes"):
        truth.causal.f1(truth.T, on="class")


@pytest.mark.parametrize("effects", [["a", "b", "c"], [("x", 0), ("y", 0), ("z", 0)], [1, 2, 3]])
@pytest.mark.parametrize("causes", [[("x", -1), ("y", -1)], [("x", -1), "y"]])
def test_rectangle_with_tuple_labels(causes, effects):
    nodes = {"cause": causes, "effect": effects}
    graph = ga.graph(np.eye(2, 3), nodes=nodes, convention="row-to-column")
    assert graph.causal.directed_pairs() == list(zip(causes, effects, strict=False))
    assert graph.causal.f1(graph.iloc[::-1]) == 1
    assert graph.causal.f1(ga.stack([graph])).item() == 1


def test_rectangle_with_unnamed_axes_and_one_tuple_label():
    graph = pd.DataFrame(np.eye(2, 3, k=1), ["a", "b"], ["a", "b", ("c", 0)])
    assert graph.causal.directed_pairs() == [("a", "b"), ("b", ("c", 0))]
    assert graph.T.causal.reverse().causal.f1(graph) == 1


@pytest.mark.parametrize("row_count", [2, 3])
def test_multi_index_on_both_axes_holds_tuple_labels(row_count):
    nodes = pd.MultiIndex.from_tuples([("x", -1), ("x", 0), ("y", 0)])
    graph = pd.DataFrame(np.eye(3, k=1), nodes, nodes).iloc[:row_count]
    expected = [(nodes[0], nodes[1]), (nodes[1], nodes[2])]
    assert graph.causal.directed_pairs() == expected
    assert ga.graph(graph).causal.f1(graph) == 1


# ---- Near matches


@pytest.mark.parametrize("among", [None, "all"])
@pytest.mark.parametrize("spelling", ["Lung_Cancer", "lung.cancer", "LungCancer"])
def test_tables_reject_labels_that_differ_in_separators(spelling, among):
    truth = build_table([("Smoking", "Lung Cancer")])
    estimate = build_table([("Smoking", spelling)])
    with pytest.raises(ga.NodeMismatchError, match=f"'{spelling}'.*'Lung Cancer'"):
        truth.causal.f1(estimate, among=among)
    assert truth.causal.f1(estimate.replace(spelling, "Lung Cancer"), among=among) == 1


@pytest.mark.parametrize(("label", "other"), [("x1_1", "x11"), ("CD4-", "CD4"), ("-1", "1")])
def test_tables_distinguish_numbers_and_outer_punctuation(label, other):
    assert build_table([("a", label)]).causal.shd(build_table([("a", other)])) == 2


def test_tables_without_a_common_node_are_rejected():
    truth = build_table([("smoking", "cancer")])
    estimate = build_table([("smoker", "cancers")])
    with pytest.raises(ga.NodeMismatchError, match=r"did you mean 'cancer'(?s:.*)ga\.align"):
        truth.causal.f1(estimate)
    aligned_truth, aligned_estimate = ga.align(truth, estimate, join="outer")
    assert aligned_truth.causal.shd(aligned_estimate) == 2
    assert truth.causal.shd(estimate.iloc[:0]) == 1
    assert ga.stack([truth, estimate]).shape == (2, 4, 4)


# ---- Names of axes and endpoint columns


@pytest.mark.parametrize(("effect", "cause"), [*REVERSED_NAMES, ("to_node", "from_node")])
def test_axis_names_give_the_direction(effect, cause, tmp_path):
    matrix = ga.graph(CHAIN_PAIRS).T.rename_axis(index=effect, columns=cause)
    path = tmp_path / "matrix.csv"
    matrix.to_csv(path, index_label=f"{effect}\\{cause}")
    for graph in (matrix, matrix.T, xr.DataArray(matrix), ga.read(path)):
        assert graph.causal.directed_pairs() == CHAIN_PAIRS


@pytest.mark.parametrize(("effect", "cause"), REVERSED_NAMES)
def test_headers_and_dims_give_the_direction(effect, cause, tmp_path):
    table = build_table(CHAIN_PAIRS, [cause, effect])[[effect, cause]]
    path = tmp_path / "edges.csv"
    for index in (False, True):
        table.to_csv(path, index=index)
        assert set(ga.read(path).causal.directed_pairs()) == set(CHAIN_PAIRS)
    assert table.causal.directed_pairs() == CHAIN_PAIRS
    stack = ga.stack([table]).rename(cause=cause, effect=effect).transpose("run", effect, cause)
    assert ga.graph(CHAIN_PAIRS).causal.shd(stack).item() == 0


def test_nodes_may_be_called_exposure_and_outcome(tmp_path):
    pairs = [("exposure", "outcome"), ("age", "exposure"), ("age", "outcome")]
    matrix = ga.graph(pairs)
    path = tmp_path / "graph.csv"
    assert ga.graph(matrix.reset_index(drop=True)).causal.shd(matrix) == 0
    for index in (False, True):
        matrix.to_csv(path, index=index)
        assert ga.read(path).causal.shd(matrix) == 0
    build_table(pairs).to_csv(path, index=False, header=False)
    assert ga.read(path, format="pairs").causal.shd(matrix) == 0
    with pytest.raises(ga.GraphError, match="format='pairs'"):
        ga.read(path)


# ---- Empty and contradictory edge lists


@pytest.mark.parametrize(
    "build_graph",
    [
        lambda nodes: ga.graph(pd.DataFrame([]), nodes=nodes),
        lambda nodes: ga.from_edges(pd.DataFrame([]), nodes=nodes),
        lambda nodes: ga.graph([], nodes=nodes, weight=2),
    ],
)
def test_empty_edge_list_with_nodes_has_no_edges(build_graph):
    assert ga.graph(CHAIN_PAIRS).causal.shd(build_graph(["a", "b", "c"])) == 2


@pytest.mark.parametrize(
    ("name", "options"), [("edges.txt", {}), ("edges.csv", {"format": "pairs"}), ("edges.sif", {})]
)
def test_empty_file_with_nodes_has_no_edges(tmp_path, name, options):
    path = tmp_path / name
    path.touch()
    assert ga.graph(CHAIN_PAIRS).causal.shd(ga.read(path, nodes=["a", "b", "c"], **options)) == 2
    with pytest.raises(ga.GraphError, match="empty"):
        ga.read(path, **options)
    with pytest.raises(ga.GraphError, match="empty"):
        ga.read(path, nodes=["a", "b", "c"], format="gml")


def test_acyclic_rejects_contradictory_marks_with_weights():
    graph = pd.DataFrame([["", "-->"], ["<->", ""]], ["a", "b"], ["a", "b"])
    with pytest.raises(ga.GraphError, match="contradict"):
        graph.causal.acyclic(weights=ga.graph([("a", "b")]))
