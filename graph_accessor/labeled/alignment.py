"""Align graphs by label: their nodes, and the stack dims that they share.

Aligning nodes copies no matrix. It records a permutation or a pending reindex in the
`LabeledGraph`, which is applied when a batch is built.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.labeled import labels
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.utils.arrays import indices_to_mask
from graph_accessor.utils.errors import GraphError, NodeMismatchError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.types import Array

# Smaller runs, such as two single edges, can be disjoint without any error in their labels.
_MIN_NODES_FOR_DISJOINT_RUNS = 3


def check_lags_compatible(first: LabeledGraph, second: LabeledGraph) -> None:
    """Raise GraphError if one graph has a lag above 0 and the other has no lags."""
    for lagged, static in ((first, second), (second, first)):
        if static.lags is None and lagged.is_lagged:
            conversion = "ga.graph(table)" if lagged.is_edge_table else ""
            raise GraphError(
                f"the {lagged.display_name} has lags and the {static.display_name} has none. "
                "Compare its summary graph, .causal.collapse_lags(), or its contemporaneous part, "
                f"{conversion}.sel(lag=0)."
            )


def align_nodes(
    first: LabeledGraph, second: LabeledGraph, *, min_disjoint_nodes: int = 1
) -> tuple[LabeledGraph, LabeledGraph]:
    """Return both graphs on the same nodes, in the order of `first`.

    A graph that `allows_implicit_nodes` gains the nodes that only the other has, as isolated
    nodes. Any other difference raises NodeMismatchError. So do labels that differ only in their
    spelling, and disjoint graphs that both have at least `min_disjoint_nodes` nodes.
    """
    check_lags_compatible(first, second)
    if labels.are_labels_equal(first.nodes, second.nodes):
        return first, second
    if first.allows_implicit_nodes or second.allows_implicit_nodes:
        first, new_indices = _extend_to_node_union(first, second, min_disjoint_nodes)
        return first, _move_nodes(second, new_indices, first.nodes)
    order = labels.find_permutation(first.nodes, second.nodes)
    if order is None:
        raise NodeMismatchError(_format_node_mismatch(first, second))
    return first, _permute_nodes(second, order, first.nodes)


def align_all_nodes(graphs: Sequence[LabeledGraph]) -> list[LabeledGraph]:
    """Return all `graphs` on the same nodes, by the rules of `align_nodes`."""
    first, *others = graphs
    if first.allows_implicit_nodes:
        for graph in others:
            first, _ = align_nodes(first, graph, min_disjoint_nodes=_MIN_NODES_FOR_DISJOINT_RUNS)
    return [first, *(align_nodes(first, graph)[1] for graph in others)]


def reindex_nodes(graph: LabeledGraph, nodes: pd.Index) -> LabeledGraph:
    """Return `graph` on `nodes`. A node that it lacks has no edges and no edge scores."""
    if labels.are_labels_equal(graph.nodes, nodes):
        return graph
    return _move_nodes(graph, labels.get_indexer(graph.nodes, nodes), nodes)


def add_isolated_nodes(graph: LabeledGraph, new_nodes: pd.Index) -> LabeledGraph:
    """Return `graph` with `new_nodes` appended to its nodes."""
    if not len(new_nodes):
        return graph
    return _move_nodes(graph, np.arange(len(graph.nodes)), graph.nodes.append(new_nodes))


def _permute_nodes(graph: LabeledGraph, order: Array, nodes: pd.Index) -> LabeledGraph:
    """Return `graph` on `nodes`, where `nodes[i]` is its node `order[i]`."""
    if (
        graph.stored_batch is not None
        or graph.rectangle_axes is not None
        or graph.pending_reindex is not None
    ):
        return _move_nodes(graph, order.argsort(), nodes)
    row_order = order if graph.row_permutation is None else graph.row_permutation[order]
    column_order = order if graph.column_permutation is None else graph.column_permutation[order]
    # The constructor is faster than `replace`, which matters for two small frames.
    return LabeledGraph(
        stored_adjacency=graph.stored_adjacency,
        nodes=nodes,
        lags=graph.lags,
        dims=graph.dims,
        coords=graph.coords,
        node_dims=graph.node_dims,
        row_permutation=row_order,
        column_permutation=column_order,
        display_name=graph.display_name,
        is_mag=graph.is_mag,
        score_declaration=graph.score_declaration,
    )


def _move_nodes(graph: LabeledGraph, new_indices: Array, nodes: pd.Index) -> LabeledGraph:
    """Move node i of `graph` to `new_indices[i]` in `nodes`. An index of -1 drops the node."""
    if graph.stored_batch is not None:
        return graph.replace_batch(graph.stored_batch.reindex_nodes(new_indices, nodes))
    # The extra element maps -1, a node that was dropped earlier, to -1.
    index_map = np.append(new_indices, -1)
    if graph.rectangle_axes is not None:
        row_nodes, column_nodes = graph.rectangle_axes
        axes = index_map[row_nodes], index_map[column_nodes]
        return replace(graph, nodes=nodes, rectangle_axes=axes)
    if graph.pending_reindex is not None:
        stored_nodes, old_indices = graph.pending_reindex
        return replace(graph, nodes=nodes, pending_reindex=(stored_nodes, index_map[old_indices]))
    if len(new_indices) == len(nodes) and (new_indices >= 0).all():
        return _permute_nodes(graph, new_indices.argsort(), nodes)
    return replace(graph, nodes=nodes, pending_reindex=(graph.nodes, new_indices))


def _extend_to_node_union(
    first: LabeledGraph, second: LabeledGraph, min_disjoint_nodes: int
) -> tuple[LabeledGraph, Array]:
    """Return `first` on the nodes of both graphs, and the index there of each node of `second`."""
    indices = labels.get_indexer(second.nodes, first.nodes)
    is_only_in_second = indices < 0
    is_only_in_first = ~indices_to_mask(indices[~is_only_in_second], len(first.nodes))
    if (is_only_in_second.any() and not first.allows_implicit_nodes) or (
        is_only_in_first.any() and not second.allows_implicit_nodes
    ):
        raise NodeMismatchError(_format_node_mismatch(first, second))
    if not is_only_in_second.any():
        return first, indices
    new_nodes = second.nodes[is_only_in_second]
    # A typo in one field of a table would add a second node, and all its edges would be wrong.
    candidates = first.nodes if second.allows_implicit_nodes else first.nodes[is_only_in_first]
    if collision := labels.find_case_collision(candidates, new_nodes):
        first_label, second_label = collision
        raise NodeMismatchError(
            f"{_format_node_difference(first, second)}"
            f"The {second.display_name} has the node {format_value(second_label)} (did you mean "
            f"{format_value(first_label)}?), and the {first.display_name} does not. If they are "
            "the same node, use one spelling; otherwise name both in both graphs, as ga.align does."
        )
    min_node_count = min(len(first.nodes), len(second.nodes))
    if is_only_in_second.all() and min_node_count >= min_disjoint_nodes:
        raise NodeMismatchError(
            f"{_format_node_mismatch(first, second)} If the labels are right and the other nodes "
            'have no edges, use ga.align(truth, estimate, join="outer").'
        )
    indices[is_only_in_second] = len(first.nodes) + np.arange(len(new_nodes))
    return add_isolated_nodes(first, new_nodes), indices


def _format_node_difference(first: LabeledGraph, second: LabeledGraph) -> str:
    names = f"the {first.display_name}", f"the {second.display_name}"
    difference = labels.format_label_difference(first.nodes, second.nodes, names)
    return f"the graphs have different nodes.\n{difference}"


def _format_node_mismatch(first: LabeledGraph, second: LabeledGraph) -> str:
    return _format_node_difference(first, second) + _format_mismatch_hint(first, second)


def _format_mismatch_hint(first: LabeledGraph, second: LabeledGraph) -> str:
    """Return the fix for the most likely reason that two graphs have different nodes."""
    for graph, other in ((first, second), (second, first)):
        if labels.is_default_index(graph.nodes) and not labels.is_default_index(other.nodes):
            return f"The {graph.display_name} has no labels: give them with ga.graph(..., nodes=)."
    is_only_in_first = labels.get_indexer(first.nodes, second.nodes) < 0
    if is_only_in_first.all():
        # An outer join would count every edge as an error.
        return (
            "They share none. Rename them, or replace a tool's own numbering with "
            "ga.graph(result, nodes=data.columns)."
        )
    if (labels.get_indexer(second.nodes, first.nodes) >= 0).all():
        unmatched = format_labels(first.nodes[is_only_in_first].tolist(), 4)
        return (
            f"If they were not measured, hide them: truth.causal.hide([{unmatched}]). If they have "
            'no edges, use ga.align(truth, estimate, join="outer").'
        )
    return 'Rename them, or compare on all nodes with ga.align(truth, estimate, join="outer").'


def align_stacks(graphs: Sequence[LabeledGraph]) -> list[LabeledGraph]:
    """Reorder each stack dim, by label, to its order in the first of `graphs` that has it."""
    aligned: list[LabeledGraph] = []
    for graph in graphs:
        for axis, dim in enumerate(graph.dims):
            reference = next((earlier for earlier in aligned if dim in earlier.dims), None)
            if reference is not None:
                graph = _align_dim(graph, reference, dim, axis)
        aligned.append(graph)
    return aligned


def _align_dim(
    graph: LabeledGraph, reference: LabeledGraph, dim: Hashable, axis: int
) -> LabeledGraph:
    """Give `dim`, which is `axis` of `graph`, the order that it has in `reference`.

    If either stack has no coordinate along `dim`, equal lengths are matched by position.
    """
    index = graph.indexes[dim]
    reference_index = reference.indexes[dim]
    are_both_labeled = dim in graph.coords and dim in reference.coords
    if len(index) == len(reference_index) and (
        not are_both_labeled or index.equals(reference_index)
    ):
        return graph
    if not (index.is_unique and reference_index.is_unique):
        raise GraphError(
            f"the stacks differ along {format_value(dim)}, which has duplicate labels. Rename them."
        )
    order = labels.find_permutation(reference_index, index)
    if order is None:
        names = f"the {reference.display_name}", f"the {graph.display_name}"
        difference = labels.format_label_difference(reference_index, index, names)
        raise GraphError(
            f"the stacks differ along {format_value(dim)}.\n{difference}"
            "Select the same labels from both, or rename one dim to compare all combinations."
        )
    coords = {
        name: coord.isel({dim: order}, missing_dims="ignore")
        for name, coord in graph.coords.items()
    }
    coords[dim] = reference.coords[dim]
    indexer: list[slice | Array] = [slice(None)] * len(graph.dims)
    indexer[axis] = order
    return replace(graph, stored_adjacency=graph.stored_adjacency[tuple(indexer)], coords=coords)


def merge_coords(graphs: Sequence[LabeledGraph]) -> dict[Hashable, Any]:
    """Return the union of the coordinates of aligned stacks, without those that conflict."""
    dims = {dim for graph in graphs for dim in graph.dims}
    merged: dict[Hashable, Any] = {}
    conflicting_names = set()
    for graph in graphs:
        for name, coord in graph.coords.items():
            # A scalar coordinate, as left by .sel, must not replace the other stack's dim.
            if name in dims and not coord.dims:
                continue
            if name in merged and name not in dims and not merged[name].equals(coord):
                conflicting_names.add(name)
            merged.setdefault(name, coord)
    return {name: coord for name, coord in merged.items() if name not in conflicting_names}
