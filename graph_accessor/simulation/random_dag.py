"""`ga.random_dag`: random directed acyclic graphs (DAGs), optionally with lagged edges."""

from collections.abc import Hashable, Iterable
from math import comb
from numbers import Integral
from typing import Any, Literal

import numpy as np

from graph_accessor.algorithms.random_edges import (
    sample_scale_free_dag_edges,
    sample_uniform_dag_edges,
)
from graph_accessor.core.dense_conversion import check_dense_size
from graph_accessor.labeled.labels import validate_labels
from graph_accessor.labeled.matrix_entries import adjacency_to_matrix
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_count, check_option, get_literal_values

type RandomGraphKind = Literal["er", "scale-free", "scale-free-in"]


def check_random_dag_options(
    node_count: int, edge_count: object, kind: RandomGraphKind, max_lag: int
) -> None:
    """Raise GraphError unless a random DAG with these options can be drawn."""
    check_option("kind", kind, get_literal_values(RandomGraphKind))
    check_count("lags", max_lag, minimum=0)
    check_dense_size(node_count)
    max_edge_count = comb(node_count, 2)
    if kind == "er":
        max_edge_count += max_lag * node_count**2
    if not isinstance(edge_count, Integral) or not 0 <= int(edge_count) <= max_edge_count:
        raise GraphError(
            f"the number of edges of a DAG on {node_count:,} nodes must be an integer from 0 to "
            f"{max_edge_count:,}, got {format_value(edge_count)}."
        )


def _draw_uniform_lagged_edges(
    node_count: int, edge_count: int, max_lag: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Draw edges uniformly from the unordered pairs at lag 0 and the ordered pairs at each lag."""
    lagged_pair_count = max_lag * node_count**2
    lagged_edge_count = rng.hypergeometric(lagged_pair_count, comb(node_count, 2), edge_count)
    flat_indices = rng.choice(lagged_pair_count, lagged_edge_count, replace=False)
    lag_indices, lagged_sources, lagged_targets = np.unravel_index(
        flat_indices, (max_lag, node_count, node_count)
    )
    lag_zero_count = edge_count - lagged_edge_count
    sources, targets = sample_uniform_dag_edges(node_count, lag_zero_count, rng)
    zero_lags: Array = np.zeros(lag_zero_count, int)
    positive_lags: Array = lag_indices + 1
    return (
        np.concatenate([zero_lags, positive_lags]),
        np.concatenate([sources, lagged_sources]),
        np.concatenate([targets, lagged_targets]),
    )


def draw_random_dag_edges(
    node_count: int, edge_count: int, kind: RandomGraphKind, max_lag: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return the lag, the source index and the target index of each edge of a random DAG."""
    if kind != "er":
        hubs, attached_nodes = sample_scale_free_dag_edges(node_count, edge_count, rng)
        lags = rng.integers(max_lag + 1, size=edge_count) if max_lag else np.zeros(edge_count, int)
        if kind == "scale-free":
            return lags, hubs, attached_nodes
        return lags, attached_nodes, hubs
    if max_lag and edge_count:
        return _draw_uniform_lagged_edges(node_count, edge_count, max_lag, rng)
    sources, targets = sample_uniform_dag_edges(node_count, edge_count, rng)
    return np.zeros(edge_count, int), sources, targets


def _check_weight_range(weight_range: tuple[float, float]) -> None:
    if (
        np.shape(weight_range) != (2,)
        or not np.isfinite(weight_range).all()
        or not any(weight_range)
    ):
        raise GraphError(
            "weight_range must be two finite numbers (low, high) that are not both 0, such as "
            f"(0.5, 2), got {weight_range!r}."
        )


def random_dag(
    nodes: int | Iterable[Hashable],
    edges: int,
    *,
    kind: RandomGraphKind = "er",
    lags: int = 0,
    weight_range: tuple[float, float] | None = None,
    random_sign: bool = False,
    seed: int | np.random.Generator = 0,
) -> Any:
    """Draw a random directed acyclic graph (DAG) with a given number of edges.

    The causal order is random, so the order of the labels carries no information about it.

    Parameters
    ----------
    nodes : int or iterable of hashable
        The node labels, or a number n for the labels X1 to Xn.
    edges : int
        The exact number of edges, over all lags.
    kind : {"er", "scale-free", "scale-free-in"}, default "er"
        "er" draws the pairs uniformly (Erdős–Rényi). "scale-free" uses preferential attachment, so
        that a few nodes have many children. With "scale-free-in", a few have many parents.
    lags : int, default 0
        The maximum lag. If it is positive, "er" draws uniformly from the pairs at every lag from 0
        to `lags`, including a node's own past. The other kinds give each edge a random lag.
    weight_range : (float, float), optional
        The interval from which each weight is drawn uniformly. By default, every weight is 1.
    random_sign : bool, default False
        Whether to negate each weight with probability 0.5.
    seed : int or numpy.random.Generator, default 0
        The seed or the generator for all random draws.

    Returns
    -------
    DataFrame or DataArray
        The adjacency matrix, with causes as rows and effects as columns. If `lags` is positive, a
        DataArray with the dims `lag`, `cause` and `effect`. The dtype is int8 without weights or
        signs, and else float64.

    Raises
    ------
    GraphError
        If an option is invalid, such as more `edges` than the nodes allow.

    Examples
    --------
    >>> int(ga.random_dag(5, 6, seed=1).to_numpy().sum())
    6
    """
    if isinstance(nodes, Integral):
        check_dense_size(int(nodes))
        nodes = [f"X{i + 1}" for i in range(nodes)]
    node_labels = validate_labels(nodes, "nodes")
    node_count = len(node_labels)
    check_random_dag_options(node_count, edges, kind, lags)
    rng = np.random.default_rng(seed)
    is_weighted = weight_range is not None or random_sign
    adjacency = np.zeros((lags + 1, node_count, node_count), float if is_weighted else np.int8)
    edge_indices = draw_random_dag_edges(node_count, edges, kind, lags, rng)
    adjacency[edge_indices] = 1
    if weight_range is not None:
        _check_weight_range(weight_range)
        adjacency[edge_indices] = rng.uniform(min(weight_range), max(weight_range), edges)
    if random_sign:
        adjacency[edge_indices] *= rng.choice((-1, 1), edges)
    return adjacency_to_matrix(adjacency, node_labels)
