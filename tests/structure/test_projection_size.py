"""The memory of a latent projection, and its limit."""

import itertools
import tracemalloc

import pandas as pd
import pytest

import graph_accessor as ga


def build_edge_table(pairs):
    return pd.DataFrame(pairs, columns=["cause", "effect"])


def test_project_rejects_a_latent_node_with_too_many_children():
    graph = build_edge_table([("(u)", f"x{i}") for i in range(5_000)])
    with pytest.raises(ga.GraphError, match=r"12,497,500 edges.*limit of 10,000,000.*subgraph"):
        graph.causal.project()
    assert (
        len(graph.causal.subgraph(["(u)", "x0", "x1", "x2"]).causal.project().causal.edges()) == 3
    )


def test_project_of_a_latent_chain_needs_linear_memory():
    chain = ["a", *(f"(u{i})" for i in range(8_000))]
    children = [f"x{i}" for i in range(30)]
    graph = build_edge_table([*itertools.pairwise(chain), *itertools.product(chain[-1:], children)])
    tracemalloc.start()
    try:
        marks = graph.causal.project().causal.edges()["mark"]
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (marks == "-->").sum() == 30
    assert (marks == "<->").sum() == 30 * 29 // 2
    assert peak_bytes < 30e6
