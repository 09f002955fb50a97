"""The matrix conventions of other libraries."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import graph_accessor as ga
from tests.graphs import sample_marked_graph
from tests.io.helpers import get_edge_set, parse_edge_set

NODES = ["a", "b"]
# The entries [a, b] and [b, a], from each tool's documentation.
CODES = {
    "row-to-column": {"-->": (1, 0), "---": (1, 1)},
    "column-to-row": {"-->": (0, 1), "---": (1, 1)},
    "cadimulc": {"-->": (0, 1), "---": (1, 1)},
    "lingam": {"-->": (0, 1), "<->": (np.nan, np.nan)},
    "causal-learn": {"-->": (-1, 1), "---": (-1, -1), "<->": (1, 1), "o->": (2, 1), "o-o": (2, 2)},
    "gcastle": {"-->": (1, 0), "---": (1, 1)},
    "bnlearn": {"-->": (1, 0), "---": (1, 1)},
    "pcalg-cpdag": {"-->": (0, 1), "---": (1, 1)},
    "pcalg-pag": {"-->": (2, 3), "---": (3, 3), "<->": (2, 2), "o->": (2, 1), "o-o": (1, 1)},
    "gadjid": {"-->": (1, 0), "---": (2, 2)},
}


@pytest.mark.parametrize("convention", CODES)
def test_convention_decodes_and_encodes_documented_codes(convention):
    for mark, (forward, backward) in CODES[convention].items():
        adjacency = np.array([[0, forward], [backward, 0]])
        labeled = pd.DataFrame(adjacency, NODES, NODES)
        inputs = (
            adjacency,
            adjacency.tolist(),
            scipy.sparse.csr_array(adjacency),
            labeled,
            labeled[NODES[::-1]],
            pd.DataFrame(adjacency, columns=NODES),
        )
        for matrix in inputs:
            graph = ga.graph(matrix, nodes=NODES, convention=convention)
            assert get_edge_set(graph) == parse_edge_set(f"a {mark} b")
            np.testing.assert_array_equal(graph.causal.to_numpy(convention=convention), adjacency)


@pytest.mark.parametrize("convention", [*CODES, "tigramite"])
def test_graph_inverts_to_numpy_on_random_graphs(convention):
    rng = np.random.default_rng(0)
    allowed_marks = [*CODES.get(convention, ("-->", "o-o", "x-x", "+->")), "<--"]
    for _ in range(10):
        graph = sample_marked_graph(rng, 6, allowed_marks)
        adjacency = graph.causal.to_numpy(convention=convention)
        decoded_graph = ga.graph(adjacency, nodes=graph.index, convention=convention)
        assert get_edge_set(decoded_graph) == get_edge_set(graph)


@pytest.mark.parametrize(
    ("mark_or_weight", "convention"),
    [
        ("---", "lingam"),
        ("<->", "gadjid"),
        ("o->", "bnlearn"),
        ("<=>", "gcastle"),
        ("<=>", "tigramite"),
        ("x-x", "causal-learn"),
        ("<->", "varlingam"),
        (0.5, "pcalg-pag"),
        (0.5, "tigramite"),
        (0.5, "gcastle"),
    ],
)
def test_to_numpy_raises_when_convention_cannot_represent_edge(mark_or_weight, convention):
    with pytest.raises(ga.GraphError, match="cannot hold"):
        ga.graph([("a", "b", mark_or_weight)]).causal.to_numpy(convention=convention)


def test_to_numpy_preserves_weights_among_marks():
    adjacency = [["", 0.5, ""], ["", "", "<->"], ["", "<->", ""]]
    assert pd.DataFrame(adjacency).causal.to_numpy().tolist() == adjacency


def test_to_numpy_uses_lag_as_index_of_lag_axis():
    link = pd.DataFrame({"cause": ["a"], "effect": "b", "lag": 2})
    graph = ga.from_edges(link).sel(lag=2)
    assert np.argwhere(graph.causal.to_numpy(convention="tigramite") != "").tolist() == [[0, 1, 2]]
    assert np.argwhere(graph.causal.to_numpy(convention="varlingam")).tolist() == [[2, 1, 0]]
    with pytest.raises(ga.GraphError, match="has lags"):
        graph.causal.to_numpy(convention="lingam")


def test_graph_returns_marks_or_weights_for_lingam_with_latent_confounder():
    adjacency = np.array([[0, 0, 0], [0.5, 0, np.nan], [0, np.nan, 0]])
    options = {"nodes": list("abc"), "convention": "lingam"}
    assert get_edge_set(ga.graph(adjacency, **options)) == parse_edge_set("a --> b", "b <-> c")
    assert ga.graph(adjacency, values="weight", **options).loc["a", "b"] == 0.5
