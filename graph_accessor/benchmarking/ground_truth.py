"""The true graph of a benchmark problem, generated at random or from a user's DAG.

Stored benchmark runs depend on the order of the random draws here.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.latent_labels import is_latent_label, to_latent_label
from graph_accessor.labeled.labels import to_label_index
from graph_accessor.labeled.matrix_entries import entries_to_edges
from graph_accessor.mechanisms.parent_sets import ParentSets
from graph_accessor.simulation.random_dag import draw_random_dag_edges

_MIN_WEIGHT_MAGNITUDE = 0.5
_MAX_WEIGHT_MAGNITUDE = 2.0


@lru_cache(maxsize=256)
def _get_node_index(nodes: tuple[Hashable, ...]) -> pd.Index:
    """Return `nodes` as an Index, which is shared by all problems with these nodes."""
    return to_label_index(nodes)


@cache
def _get_default_labels(node_count: int) -> tuple[str, ...]:
    return tuple(f"X{i + 1}" for i in range(node_count))


@dataclass(frozen=True, eq=False)
class GroundTruth:
    """The true graph of a problem.

    Attributes
    ----------
    nodes
        The node labels: first the columns of the data, in their order, and then the latent nodes.
    observed_count
        The number of nodes that are columns of the data.
    edges
        The nonzero entries of the adjacency matrix.
    max_lag
        The greatest lag of that matrix; 0 if it has no lags.
    """

    nodes: tuple[Hashable, ...]
    observed_count: int
    edges: EdgeArray
    max_lag: int

    @property
    def node_labels(self) -> pd.Index:
        """The labels of all nodes. Copy this shared Index before returning it to the user."""
        return _get_node_index(self.nodes)

    @property
    def observed_labels(self) -> pd.Index:
        """The labels of the observed nodes, as a shared Index like `node_labels`."""
        return _get_node_index(self.nodes[: self.observed_count])


def _reorder_nodes(edges: EdgeArray, order: list[int]) -> EdgeArray:
    """Renumber the nodes, so that node `order[i]` gets the index i."""
    return edges.map_nodes(np.argsort(order))


def _select_latent_nodes(
    edges: EdgeArray, candidates: list[int], latent_count: int, rng: np.random.Generator
) -> set[int]:
    """Draw `latent_count` of the node indices `candidates`, preferring common causes.

    A latent node with fewer than two children would confound nothing.
    """
    if not latent_count:
        return set()
    child_counts = np.bincount(edges.source, minlength=max(candidates) + 1)
    shuffled = rng.permutation(candidates).tolist()
    common_causes_first = sorted(shuffled, key=lambda node: bool(child_counts[node] < 2))
    return set(common_causes_first[:latent_count])


def _draw_edge_weights(edge_count: int, rng: np.random.Generator) -> list[float]:
    """Draw weights with a uniform magnitude and a random sign."""
    magnitude_range = _MAX_WEIGHT_MAGNITUDE - _MIN_WEIGHT_MAGNITUDE
    offsets = rng.uniform(-magnitude_range, magnitude_range, edge_count)
    weights: list[float] = (offsets + np.copysign(_MIN_WEIGHT_MAGNITUDE, offsets)).tolist()
    return weights


def compute_edge_count(settings: dict[str, Any]) -> int:
    """Return the edge count that gives `nodes` the mean `degree`, rounded half up."""
    return int(settings["nodes"] * settings["degree"] / 2 + 0.5)


def generate_random_truth(settings: dict[str, Any], rng: np.random.Generator) -> GroundTruth:
    """Draw a weighted DAG with the `nodes`, `degree`, `kind`, `lags` and `hidden` of `settings`.

    Its causal order is random, so the labels can stay in the order X1, X2, ..., which causal-learn
    assumes.
    """
    node_count = settings["nodes"]
    max_lag = settings["lags"]
    edge_count = compute_edge_count(settings)
    lags, sources, targets = draw_random_dag_edges(
        node_count, edge_count, settings["kind"], max_lag, rng
    )
    edges = entries_to_edges(lags, sources, targets, _draw_edge_weights(edge_count, rng))
    latent_nodes = _select_latent_nodes(edges, list(range(node_count)), settings["hidden"], rng)
    if latent_nodes:
        latent_last = sorted(range(node_count), key=lambda node: node in latent_nodes)
        edges = _reorder_nodes(edges, latent_last)
    labels = _get_default_labels(node_count)
    observed_count = node_count - len(latent_nodes)
    nodes = (*labels[:observed_count], *map(to_latent_label, labels[observed_count:]))
    return GroundTruth(nodes=nodes, observed_count=observed_count, edges=edges, max_lag=max_lag)


def _draw_column_order(
    nodes: list[Hashable], edges: EdgeArray, rng: np.random.Generator
) -> list[int]:
    """Return a permutation of the node indices that does not reveal the causal order.

    It is random, except for the labels X1, X2, ... or 0, 1, ..., which some tools interpret as
    column positions. Those are sorted, unless every edge would then point in the same direction.
    """
    random_order: list[int] = rng.permutation(len(nodes)).tolist()
    observed_nodes = {node for node in nodes if not is_latent_label(node)}
    for positional_labels in (_get_default_labels(len(observed_nodes)), range(len(observed_nodes))):
        if observed_nodes != set(positional_labels):
            continue
        position_by_label: dict[Hashable, int] = {
            label: position for position, label in enumerate(positional_labels)
        }
        positions = [position_by_label.get(node, -1) for node in nodes]  # -1 is a latent node.
        edge_directions = {
            positions[source] < positions[target]
            for source, target in zip(edges.source, edges.target, strict=True)
            if positions[source] >= 0 and positions[target] >= 0
        }
        if len(edge_directions) > 1:
            return sorted(random_order, key=lambda index: positions[index])
    return random_order


def _build_weighted_edges(dag: ParentSets, rng: np.random.Generator) -> EdgeArray:
    """Return the edges of `dag`, with random weights if all of its weights are 1."""
    all_parents = [parent for parents in dag.indexed_parents for parent in parents]
    lags = [parent.lag for parent in all_parents]
    sources = [parent.node_index for parent in all_parents]
    targets = [child for child, parents in enumerate(dag.indexed_parents) for _ in parents]
    weights = [parent.weight for parent in all_parents]
    if set(weights) == {1}:
        weights = _draw_edge_weights(len(weights), rng)
    return entries_to_edges(lags, sources, targets, weights)


def generate_truth_from_dag(
    dag: ParentSets, latent_count: int, rng: np.random.Generator
) -> GroundTruth:
    """Shuffle the nodes of `dag`, make `latent_count` more of them latent, and weight its edges."""
    edges = _build_weighted_edges(dag, rng)
    observed_indices = [index for index, node in enumerate(dag.nodes) if not is_latent_label(node)]
    latent_indices = _select_latent_nodes(edges, observed_indices, latent_count, rng)
    labels = [
        to_latent_label(node) if index in latent_indices else node
        for index, node in enumerate(dag.nodes)
    ]
    column_order = _draw_column_order(dag.nodes, edges, rng)
    latent_last = sorted(column_order, key=lambda index: is_latent_label(labels[index]))
    return GroundTruth(
        nodes=tuple(labels[index] for index in latent_last),
        observed_count=len(observed_indices) - latent_count,
        edges=_reorder_nodes(edges, latent_last),
        max_lag=dag.max_lag,
    )
