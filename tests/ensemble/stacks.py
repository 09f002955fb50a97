"""Stacks of graphs for the ensemble tests."""

import numpy as np
import pandas as pd
import xarray as xr

import graph_accessor as ga
from tests.support import ROOT

# Options that bind a dask LocalCluster to the loopback interface only.
LOOPBACK_CLUSTER_OPTIONS = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
# Repeated entries are drawn more often.
MARK_CHOICES = ["", "", "", "-->", "-->", "<--", "---", "<->", "o->", "<-o", "o-o"]


def reverse_mark(mark):
    return mark[::-1].translate(str.maketrans("<>", "><"))


def as_stack(adjacency, dims=("run",)):
    """Label an array of shape (*dims, cause, effect) with the nodes n0, n1, and so on."""
    nodes = [f"n{i}" for i in range(adjacency.shape[-1])]
    return xr.DataArray(adjacency, {"cause": nodes, "effect": nodes}, (*dims, "cause", "effect"))


def draw_binary_stack(run_count, node_count, seed=0, density=0.3):
    """Return random 0/1 matrices without self-loops."""
    adjacency = np.random.default_rng(seed).random((run_count, node_count, node_count)) < density
    return as_stack((adjacency & ~np.eye(node_count, dtype=bool)).astype(np.int8))


def draw_mark_stack(run_count, node_count, seed=0):
    """Return matrices with a random one of `MARK_CHOICES` for each pair."""
    rng = np.random.default_rng(seed)
    adjacency = np.full((run_count, node_count, node_count), "", object)
    for run_index in range(run_count):
        for source, target in zip(*np.triu_indices(node_count, 1), strict=True):
            mark = str(rng.choice(MARK_CHOICES))
            adjacency[run_index, source, target] = mark
            adjacency[run_index, target, source] = reverse_mark(mark)
    return as_stack(adjacency)


def build_pair_stack(**run_counts):
    """Return runs on the nodes x and y, such as `build_pair_stack(forward=2, empty=1)`."""
    edges_by_name = {
        "forward": [("x", "y")],
        "backward": [("y", "x")],
        "undirected": [("x", "y", "---")],
        "empty": [],
    }
    graphs = []
    for name, run_count in run_counts.items():
        graphs += [ga.graph(edges_by_name[name], nodes=["x", "y"])] * run_count
    return ga.stack(graphs)


def to_edge_set(graph):
    """Return the set of (cause, mark, effect)."""
    table = graph.causal.edges()[["cause", "mark", "effect"]]
    return set(table.itertuples(index=False, name=None))


def read_sachs_table():
    return pd.read_csv(ROOT / "examples" / "data" / "sachs_bootstraps.csv")


def read_sachs_runs():
    """Return the bootstrap runs on the Sachs data, over the dims `method` and `run`."""
    return ga.from_edges(read_sachs_table(), dims=["method", "run"])
