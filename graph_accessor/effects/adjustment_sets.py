"""Find and validate adjustment sets, by label, for a graph or a stack."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from graph_accessor.algorithms.identification.adjustment import AdjustmentCriterion
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.preconditions import PreconditionFailure, compute_valid_mask
from graph_accessor.effects.identify import check_treatments_and_outcomes
from graph_accessor.labeled.apply import apply_scalar_kernel
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.labels import NodeSelection, resolve_node_set
from graph_accessor.utils.arrays import indices_to_mask, to_object_array
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array

# A value for each graph of a batch, and the graphs to which the query does not apply.
type QueryValues = tuple[Array, list[PreconditionFailure]]


def _apply_adjustment_kernel(
    method_name: str,
    kernel: Callable[[Array, Array, GraphBatch], QueryValues],
    graph: LabeledGraph,
    treatments: NodeSelection,
    outcomes: NodeSelection,
    dtype: type = object,
) -> Any:
    """Apply `kernel(treatment_indices, outcome_indices, batch)` to a graph or a stack."""
    treatment_indices = resolve_node_set(treatments, graph.nodes)
    outcome_indices = resolve_node_set(outcomes, graph.nodes)
    check_treatments_and_outcomes(graph, treatment_indices, outcome_indices, method_name)
    bound_kernel = partial(kernel, treatment_indices, outcome_indices)
    return apply_scalar_kernel(method_name, bound_kernel, graph, dtype)


def _compute_optimal_sets(treatments: Array, outcomes: Array, batch: GraphBatch) -> QueryValues:
    criterion = AdjustmentCriterion(batch, treatments, outcomes)
    set_masks, is_valid = criterion.optimal_set
    label_lists = to_object_array([batch.nodes[mask].tolist() for mask in set_masks])
    non_identifiability = PreconditionFailure(~is_valid, criterion.explain_non_identifiability)
    return label_lists, [*criterion.failures, non_identifiability]


def _compute_minimal_sets(
    limit: int, treatments: Array, outcomes: Array, batch: GraphBatch
) -> QueryValues:
    batch_criterion = AdjustmentCriterion(batch, treatments, outcomes)
    labels = batch.nodes.tolist()
    is_usable = compute_valid_mask(batch_criterion.failures, batch.graph_count) & ~batch.is_missing
    sets_by_graph: list[Any] = [None] * batch.graph_count
    for graph_index in is_usable.nonzero()[0].tolist():
        criterion = batch_criterion
        if batch.graph_count > 1:
            criterion = AdjustmentCriterion(batch.select_graph(graph_index), treatments, outcomes)
        sets_by_graph[graph_index] = [
            [labels[node] for node in minimal_set]
            for minimal_set in criterion.find_minimal_sets(limit)
        ]
    return to_object_array(sets_by_graph), batch_criterion.failures


def _compute_validity(
    is_adjusted: Array, treatments: Array, outcomes: Array, batch: GraphBatch
) -> QueryValues:
    criterion = AdjustmentCriterion(batch, treatments, outcomes)
    return criterion.is_valid(np.tile(is_adjusted, batch.graph_count)), criterion.failures


def find_optimal_adjustment_set(
    graph: LabeledGraph, treatments: NodeSelection, outcomes: NodeSelection
) -> Any:
    """Return the labels of the optimal set, or a DataArray of such lists for a stack."""
    return _apply_adjustment_kernel(
        "adjustment_set", _compute_optimal_sets, graph, treatments, outcomes
    )


def find_minimal_adjustment_sets(
    graph: LabeledGraph, treatments: NodeSelection, outcomes: NodeSelection, limit: int
) -> Any:
    """Return up to `limit` minimal sets of labels, or a DataArray of such lists for a stack."""
    if not isinstance(limit, int | np.integer) or limit < 1:
        raise GraphError(f"limit must be an integer of at least 1, got {limit!r}.")
    kernel = partial(_compute_minimal_sets, limit)
    return _apply_adjustment_kernel("adjustment_sets", kernel, graph, treatments, outcomes)


def is_valid_adjustment_set(
    graph: LabeledGraph, treatments: NodeSelection, outcomes: NodeSelection, given: NodeSelection
) -> Any:
    """Return whether `given` is a valid set, or a DataArray of such values for a stack."""
    is_adjusted = indices_to_mask(resolve_node_set(given, graph.nodes), len(graph.nodes))
    kernel = partial(_compute_validity, is_adjusted)
    return _apply_adjustment_kernel(
        "is_adjustment_set", kernel, graph, treatments, outcomes, np.float32
    )
