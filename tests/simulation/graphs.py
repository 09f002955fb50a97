"""The weighted graphs from which the simulation tests sample."""

import pandas as pd

import graph_accessor as ga


def build_lagged_graph(*edges):
    """Return the graph of `edges`, each a tuple (cause, effect, lag, weight)."""
    return ga.from_edges(pd.DataFrame(edges, columns=["cause", "effect", "lag", "weight"]))


WEIGHTED_DAG = ga.random_dag(8, 14, weight_range=(0.5, 2), random_sign=True, seed=1)
LAGGED_GRAPH = build_lagged_graph(("x", "x", 1, 0.6), ("x", "y", 0, 0.8), ("y", "x", 2, -0.3))
