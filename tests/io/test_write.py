"""`.causal.write` either saves a graph that is read back unchanged, or raises."""

import re

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr

import graph_accessor as ga
from graph_accessor.io.tabular import csv_writer
from tests.graphs import (
    EXAMPLE_DATA_DIRECTORY,
    MARKS,
    sample_dag,
    sample_marked_graph,
    to_labeled_frame,
)
from tests.io.helpers import assert_graphs_equal, get_edge_set

TABLE_SUFFIXES = ["csv", "tsv", "xlsx", "parquet"]
OUTPUT_FORMATS = [
    *((suffix, layout) for suffix in TABLE_SUFFIXES for layout in ("matrix", "edges")),
    *(
        (suffix, None)
        for suffix in ("txt", "dagitty", "dot", "gml", "graphml", "sif", "cyjs", "mmd", "nc")
    ),
]
SPECIAL_LABELS = [
    *("NA", "01", "1.10", "1", "-1", "TRUE", "é", "节点", "a b", 'say "hi"', "a,b", "a;b", "a|b"),
    *("=1+1", "+x", "@x", "'=x", "'", "<&>", "a\\b", "#c", "cause", "effect", "node", "-->", "{x}"),
]


def write_and_read(graph, directory, suffix, layout=None, weights=None, **options):
    """Write `graph`, and return what `ga.read` reads with `options`, in the same container."""
    path = directory / f"graph.{suffix}"
    graph.causal.write(path, format=layout, weights=weights)
    actual = ga.read(path, **options)
    if isinstance(graph, pd.DataFrame) and isinstance(actual, xr.DataArray):
        return actual.to_pandas().rename_axis(index=None, columns=None)
    return actual


@pytest.mark.parametrize(("suffix", "layout"), OUTPUT_FORMATS)
def test_write_preserves_marks_self_loops_and_isolated_nodes(tmp_path, suffix, layout):
    rng = np.random.default_rng(0)
    allowed_marks = [mark for mark in MARKS if mark != "x-x" or suffix not in ("txt", "dagitty")]
    graph = sample_marked_graph(rng, 14, allowed_marks, 0.7)
    graph.iloc[3, :] = graph.iloc[:, 3] = ""
    graph.iloc[0, 0] = "-->"
    empty = to_labeled_frame(np.zeros((2, 2), int))
    single_node = to_labeled_frame(np.zeros((1, 1), int))
    for original in (graph, sample_dag(rng, 6), empty, single_node, ga.graph([("a", "b", "---")])):
        assert_graphs_equal(write_and_read(original, tmp_path, suffix, layout), original)


@pytest.mark.parametrize(
    ("suffix", "layout"),
    [(suffix, layout) for suffix, layout in OUTPUT_FORMATS if suffix not in ("txt", "sif")],
)
def test_write_preserves_weights_and_special_labels(tmp_path, suffix, layout):
    rng = np.random.default_rng(1)
    node_count = len(SPECIAL_LABELS)
    adjacency = sample_dag(rng, node_count).to_numpy() * rng.normal(size=(node_count, node_count))
    adjacency *= 10.0 ** rng.choice([-20, 0, 20], adjacency.shape)
    graph = pd.DataFrame(adjacency, SPECIAL_LABELS, SPECIAL_LABELS)
    if suffix == "dagitty":  # which reserves this label
        graph = graph.drop(index="node", columns="node")
    assert_graphs_equal(write_and_read(graph, tmp_path, suffix, layout), graph)


@pytest.mark.parametrize(
    "suffix", ["csv", "tsv", "txt", "dagitty", "dot", "gml", "graphml", "sif", "cyjs", "mmd"]
)
def test_write_preserves_random_labels_or_raises(tmp_path, suffix):
    rng = np.random.default_rng(2)
    written_count = 0
    fragments = [*"ab1.,;|'\"\\ =-#%[](){}:<&é\t", "-->", "NA", "Graph", "from", "to", "graph"]
    for trial in range(60):
        random_labels = ["".join(rng.choice(fragments, rng.integers(1, 3))) for _ in range(3)]
        names = list(dict.fromkeys(random_labels))
        graph = pd.DataFrame(np.eye(len(names), k=1), names, names)
        path = tmp_path / f"graph.{suffix}"
        layout = "edges" if suffix in ("csv", "tsv") and trial % 2 else None
        try:
            graph.causal.write(path, format=layout)
        except ga.GraphError:
            continue
        written_count += 1
        assert_graphs_equal(ga.read(path), graph)
    assert written_count > 15


@pytest.mark.parametrize(
    "suffix", [*TABLE_SUFFIXES, "dagitty", "dot", "gml", "graphml", "cyjs", "mmd"]
)
def test_write_preserves_marks_and_weights_together(tmp_path, suffix):
    edges = [
        ("a", "b", "o->", 0.5),
        ("b", "c", "<=>", 2),
        ("c", "b", "<=>", -3),
        ("c", "d", "+->", 4),
    ]
    table = pd.DataFrame(edges, columns=["cause", "effect", "mark", "weight"])
    graph = ga.from_edges(table)
    weights = ga.from_edges(table, values="weight")
    assert (weights.loc["b", "c"], weights.loc["c", "b"]) == (2, -3)
    assert_graphs_equal(write_and_read(graph, tmp_path, suffix, weights=weights), graph)
    assert_graphs_equal(
        write_and_read(graph, tmp_path, suffix, weights=weights, values="weight"), weights
    )


@pytest.mark.parametrize("suffix", [*TABLE_SUFFIXES, "dot", "gml", "graphml", "cyjs", "mmd", "nc"])
def test_write_preserves_lags_and_maximum_lag(tmp_path, suffix):
    graph = ga.read(EXAMPLE_DATA_DIRECTORY / "series_truth.csv", dims={"lag": range(5)})
    for original in (graph, graph * 0):
        assert_graphs_equal(write_and_read(original, tmp_path, suffix), original)


@pytest.mark.parametrize("suffix", [*TABLE_SUFFIXES, "nc"])
@pytest.mark.parametrize("allowed_marks", [("-->", "<--"), MARKS], ids=["numbers", "marks"])
def test_write_preserves_stack_with_empty_and_missing_runs(tmp_path, suffix, allowed_marks):
    rng = np.random.default_rng(3)
    graphs = [ga.graph(sample_marked_graph(rng, 5, allowed_marks, 1)) for _ in range(2)]
    for graph in graphs:
        graph.iloc[4, :] = graph.iloc[:, 4] = "" if allowed_marks is MARKS else 0
    empty = to_labeled_frame(np.zeros((5, 5), int))
    runs = ga.stack(
        {
            "=pc": ga.stack({0.5: None, 0.01: graphs[0], 1: empty}, "alpha"),
            "01": ga.stack({0.5: empty, 0.01: None, 1: graphs[1]}, "alpha"),
        },
        "tool",
    )
    actual = write_and_read(
        runs, tmp_path, suffix, dims=None if suffix == "nc" else ["tool", "alpha"]
    )
    assert actual.shape == runs.shape
    distance = runs.causal.shd(actual)
    np.testing.assert_array_equal(distance, [[np.nan, 0, 0], [0, np.nan, 0]])
    assert actual.indexes["alpha"].tolist() == [0.5, 0.01, 1]


def test_read_accepts_netcdf_written_by_xarray(tmp_path):
    runs = ga.read(EXAMPLE_DATA_DIRECTORY / "sachs_bootstraps.csv", dims=["method", "run"])
    lagged = ga.from_edges(pd.DataFrame({"from": ["a"], "to": "b", "lag": 2, "mark": "o->"}))
    for graph in (runs, lagged):
        graph.to_netcdf(tmp_path / "graph.nc")
        assert_graphs_equal(ga.read(tmp_path / "graph.nc"), graph)


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_write_preserves_scores_and_conventions_in_tables(tmp_path, suffix):
    scores = to_labeled_frame(np.random.default_rng(4).random((4, 4)))
    for layout in ("matrix", "edges"):
        assert_graphs_equal(write_and_read(scores, tmp_path, suffix, layout), scores)
    graph = ga.graph([("a", "b"), ("b", "c", "<->")])
    path = tmp_path / f"graph.{suffix}"
    for convention in ("lingam", "causal-learn", "pcalg-pag", "column-to-row"):
        graph.causal.write(path, convention=convention)
        assert_graphs_equal(ga.read(path, convention=convention), graph)


def test_written_integer_labels_match_original_nodes(tmp_path):
    graph = ga.graph([(3, 1), (1, 2)], nodes=[1, 2, 3, 4])
    for suffix, layout in OUTPUT_FORMATS:
        assert graph.causal.shd(write_and_read(graph, tmp_path, suffix, layout)) == 0


def test_write_escapes_labels_that_resemble_formulas(tmp_path):
    graph = ga.graph([("=1+1", "@x")])
    graph.causal.write(tmp_path / "graph.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "graph.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    graph.causal.write(tmp_path / "graph.csv")
    assert (tmp_path / "graph.csv").read_text() == ",'=1+1,'@x\n'=1+1,0,1\n'@x,0,0\n"


def test_networkx_reads_written_files(tmp_path):
    graph = ga.graph([("a", "b", 0.5), ("c", "b", -2.0)])
    readers = {"gml": nx.read_gml, "graphml": nx.read_graphml, "dot": nx.nx_agraph.read_dot}
    for suffix, reader in readers.items():
        path = tmp_path / f"graph.{suffix}"
        graph.causal.write(path)
        weighted_edges = reader(path).edges(data="weight")
        edges = {(cause, effect, float(weight)) for cause, effect, weight in weighted_edges}
        assert edges == {("a", "b", 0.5), ("c", "b", -2.0)}


def test_write_gml_puts_digit_after_decimal_point(tmp_path):
    path = tmp_path / "graph.gml"
    ga.graph([("weight 1.E-05", "b", 1e-5)]).causal.write(path)
    assert "    weight 1.0E-05\n" in path.read_text()
    assert ga.read(path).loc["weight 1.E-05", "b"] == 1e-5


def test_write_graphml_gives_lagged_edges_unique_ids(tmp_path):
    table = pd.DataFrame({"from": ["a", "a", "b"], "to": ["b", "b", "c"], "lag": [1, 2, 1]})
    path = tmp_path / "graph.graphml"
    ga.from_edges(table).causal.write(path)
    assert len(set(re.findall(r'<edge [^>]*id="(.*?)"', path.read_text()))) == 3


def test_write_csv_preserves_float32_weights(tmp_path):
    graph = ga.graph([("a", "b", 0.1)]).astype(np.float32)
    assert write_and_read(graph, tmp_path, "csv").loc["a", "b"] == float(np.float32(0.1))


@pytest.mark.parametrize(
    ("labels", "expected_text"),
    [
        (["a", "b"], ",a,b\na,NaN,0.5\nb,-0.0,0.0\n"),
        (["a;", "b"], '"","a;","b"\n"a;","NaN",0.5\n"b",-0.0,0.0\n'),
    ],
)
@pytest.mark.parametrize("chunk_entries", [2, 4])
def test_write_csv_matrix_formats_each_chunk_alike(
    tmp_path, monkeypatch, labels, expected_text, chunk_entries
):
    monkeypatch.setattr(csv_writer, "_CHUNK_ENTRIES", chunk_entries)
    path = tmp_path / "graph.csv"
    csv_writer.write_csv_matrix(pd.DataFrame([[np.nan, 0.5], [-0.0, 0.0]], labels, labels), path)
    assert path.read_text() == expected_text


SINGLE_EDGE = ga.graph([("a", "b")])
LAGGED_EDGE = ga.from_edges(pd.DataFrame({"from": ["a"], "to": "b", "lag": 1}))


@pytest.mark.parametrize(
    ("graph", "name", "options", "message"),
    [
        (SINGLE_EDGE * 0.5, "g.txt", {}, "cannot hold weights"),
        (SINGLE_EDGE * 0.5, "g.sif", {}, "cannot hold weights"),
        (LAGGED_EDGE, "g.txt", {}, "cannot hold lags"),
        (LAGGED_EDGE, "g.dagitty", {}, "cannot hold lags"),
        (LAGGED_EDGE, "g.csv", {"format": "matrix"}, "one graph without lags"),
        (ga.graph([("a", "b", "x-x")]), "g.dagitty", {}, "'a' x-x 'b'"),
        (ga.graph([("a b", "c")]), "g.txt", {}, "label 'a b'"),
        (ga.graph([(" a", "c")]), "g.xlsx", {}, "label ' a'"),
        (ga.stack([SINGLE_EDGE]), "g.dot", {}, "is a stack"),
        (ga.graph([("a", "b", 0.1), ("b", "a", 0.9)]), "g.gml", {}, "cannot be counted"),
        (SINGLE_EDGE, "g.csv", {"format": "matrix", "weights": SINGLE_EDGE}, "format='edges'"),
        (SINGLE_EDGE, "g.dot", {"convention": "lingam"}, "describes a matrix"),
        (ga.graph([]), "g.nc", {}, "no nodes"),
        (SINGLE_EDGE, "g.bif", {}, "cannot tell a format"),
    ],
)
def test_write_keeps_existing_file_when_it_raises(tmp_path, graph, name, options, message):
    path = tmp_path / name
    path.write_text("old")
    with pytest.raises(ga.GraphError, match=message):
        graph.causal.write(path, **options)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_write_tetrad_splits_feedback_into_two_edges(tmp_path):
    graph = ga.graph([("a", "b", "<=>")])
    path = tmp_path / "graph.txt"
    graph.causal.write(path)
    assert path.read_text() == "Graph Nodes:\na;b\n\nGraph Edges:\n1. a --> b\n2. b --> a\n"
    assert get_edge_set(ga.read(path, two_way="undirected")) == {("a", "---", "b")}
