"""Seeded graphs for the benchmarks."""

import numpy as np
import xarray as xr

import graph_accessor as ga

ROW_TO_COLUMN = "from row to column"


def perturb_dag(truth, fraction=0.9, seed=1):
    """Return a DAG with a `fraction` of the true edges, and a false edge for each missing one."""
    rng = np.random.default_rng(seed)
    order = truth.causal.topological_order()
    adjacency = truth.loc[order, order].to_numpy().copy()
    edge_keys = np.flatnonzero(adjacency)
    non_edge_keys = np.flatnonzero(np.triu(adjacency == 0, 1))
    error_count = round(len(edge_keys) * (1 - fraction))
    adjacency.flat[rng.choice(edge_keys, error_count, replace=False)] = 0
    adjacency.flat[rng.choice(non_edge_keys, error_count, replace=False)] = 1
    return ga.graph(adjacency, nodes=order, convention="row-to-column").loc[
        truth.index, truth.index
    ]


def build_dag_stack(template, edge_count, seed=1, **sizes):
    """Return a stack of DAGs on the nodes of `template`, with about `edge_count` edges each."""
    rng = np.random.default_rng(seed)
    node_count = len(template)
    shape = tuple(sizes.values())
    rank = rng.random((*shape, node_count), np.float32)
    is_edge = rng.random((*shape, node_count, node_count), np.float32) < edge_count / (
        node_count * (node_count - 1) / 2
    )
    adjacency = (is_edge & (rank[..., :, None] < rank[..., None, :])).astype(np.int8)
    nodes = {"cause": template.index, "effect": template.index}
    return xr.DataArray(adjacency, nodes, (*sizes, "cause", "effect"))


def to_gadjid_array(graph):
    """Return the int8 array that gadjid takes, with 2 for an undirected edge."""
    adjacency = np.asarray(graph) != 0
    return np.ascontiguousarray(adjacency + (adjacency & adjacency.T).astype(np.int8))


def align_for_gadjid(truth, estimate):
    """Align two frames by label, as a gadjid user has to."""
    return truth.to_numpy(np.int8), estimate.loc[truth.index, truth.columns].to_numpy(np.int8)
