"""`ga.from_edges` and its inverse, `.causal.edges()`."""

import numpy as np
import pandas as pd
import pytest

import graph_accessor as ga
from tests.graphs import EXAMPLE_DATA_DIRECTORY, sample_dag, sample_marked_graph, shuffle_axes
from tests.io.helpers import assert_graphs_equal, get_edge_set, parse_edge_set


def build_table(*rows, columns="cause effect"):
    return pd.DataFrame(rows, columns=columns.split())


@pytest.mark.parametrize("seed", range(10))
def test_from_edges_inverts_edges_without_modifying_table(seed):
    rng = np.random.default_rng(seed)
    weighted = sample_dag(rng, 7) * rng.normal(size=(7, 7))
    scores = weighted + rng.random((7, 7))
    for graph in (sample_marked_graph(rng, 7), weighted, weighted + weighted.T, scores):
        table = shuffle_axes(rng, graph).causal.edges().sample(frac=1, random_state=seed)
        original_table = table.copy()
        assert_graphs_equal(ga.from_edges(table, nodes=graph.index), graph)
        pd.testing.assert_frame_equal(table, original_table)


def test_from_edges_keeps_every_row_of_sachs_bootstraps():
    table = pd.read_csv(EXAMPLE_DATA_DIRECTORY / "sachs_bootstraps.csv")
    runs = ga.from_edges(table, dims=["method", "run"])
    weights = ga.from_edges(table, dims=["method", "run"], values="weight")
    indexer = {name: table[name].to_xarray() for name in ("method", "run", "cause", "effect")}
    np.testing.assert_array_equal(weights.sel(indexer), table["weight"].fillna(1))
    rebuilt_table = runs.causal.edges()
    expected_mark_counts = table["edge_type"].value_counts().to_dict()
    assert rebuilt_table["mark"].value_counts().to_dict() == expected_mark_counts
    assert_graphs_equal(ga.from_edges(rebuilt_table, dims=["method", "run"]), runs)


def test_from_edges_distinguishes_empty_run_from_missing_run():
    graph = ga.graph([("a", "b")])
    runs = ga.stack([None, graph * 0, graph])
    assert_graphs_equal(ga.from_edges(runs.causal.edges(), dims={"run": range(3)}), runs)


def test_from_edges_keeps_opposite_edges_directed_when_lagged():
    table = build_table(("a", "b", 1), ("b", "a", 1), ("a", "a", 2), columns="cause effect lag")
    graph = ga.from_edges(table)
    # The axes are cause, effect and lag.
    assert np.argwhere(graph.values).tolist() == [[0, 0, 2], [0, 1, 1], [1, 0, 1]]
    assert graph.causal.edges()["mark"].tolist() == ["-->"] * 3
    assert get_edge_set(graph.causal.collapse_lags()) == parse_edge_set("a <=> b", "a --> a")
    assert graph.causal.shd(graph.sel(lag=[0, 1])) == 1


def test_from_edges_adds_only_nodes_when_weight_is_zero_or_effect_is_missing():
    table = build_table(("a", "b", 1), ("b", "c", 0), ("d", None, None), columns="From To Weight")
    graph = ga.from_edges(table)
    assert list(graph) == ["a", "b", "c", "d"]
    assert get_edge_set(graph) == parse_edge_set("a --> b")
    assert graph.loc["a", "b"] == 1


def test_from_edges_reads_mark_synonyms_under_any_header():
    table = build_table(
        ("a", "b", "<-"), ("b", "c", "Undirected"), ("c", "d", "@->"), columns="from to e"
    )
    assert get_edge_set(ga.from_edges(table)) == parse_edge_set("b --> a", "b --- c", "c o-> d")


def test_from_edges_unifies_labels_when_column_dtypes_differ():
    assert list(ga.from_edges(build_table((1, "2"), (2, "x")))) == [1, "2", "x"]
    assert list(ga.from_edges(build_table((1, 2), (3, None)))) == [1, 2, 3]


@pytest.mark.parametrize(
    ("rows", "columns", "options", "message"),
    [
        ([("a", "b")], "x y", {}, "Name two of them"),
        ([("a", "b", 3)], "from to run", {}, "weight='run'.*dims="),
        ([("a", "b", 1), ("a", "b", 2)], "from to weight", {}, "row 0 .* row 1"),
        ([("a", "b", "pc"), ("a", "b", "ges")], "from to m", {}, r"dims=\['m'\]"),
        ([("a", "b", "-->"), ("b", "a", "-->")], "from to mark", {}, "two_way="),
        ([("a", "b", "=>")], "from to mark", {}, "unknown mark"),
        ([("a", "b", "---", 1)], "from to mark lag", {}, "is lagged"),
        ([("a", "b", 0.5)], "from to lag", {}, "integer number of steps"),
        ([("a", "b", 1e30)], "from to lag", {}, "limit of 10,000"),
        ([("a", "b", np.inf)], "from to weight", {}, "not a finite number"),
        ([(None, "b")], "cause effect", {}, "only one endpoint"),
        ([(["a"], "b")], "cause effect", {}, "values that are not labels"),
        ([("a", "b")], "cause effect", {"nodes": ["a"]}, "has no node 'b'"),
        ([("a", "b")], "cause effect", {"dims": "run"}, "no column 'run'"),
        ([("a", "b", 5)], "from to run", {"dims": {"run": [0]}}, "does not list"),
    ],
)
def test_from_edges_raises_when_table_is_invalid(rows, columns, options, message):
    table = build_table(*rows, columns=columns)
    with pytest.raises(ga.GraphError, match=message):
        ga.from_edges(table, **options)
