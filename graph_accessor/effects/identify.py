"""Identify one effect in one graph: choose or validate its adjustment set."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.algorithms.identification.adjustment import AdjustmentCriterion
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.labels import NodeSelection, get_indexer_or_raise, resolve_node_set
from graph_accessor.observations.encoding import infer_latent_nodes
from graph_accessor.utils.arrays import indices_to_mask
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.types import Array
lazy from graph_accessor.effects.identify_lagged import unroll_effect_query


class Estimand(NamedTuple):
    """An effect and its `adjustment_set`, which is None if there is no causal path.

    For a lagged graph, `treatment` and the items of `adjustment_set` are pairs (node, lag).
    """

    treatment: Hashable
    outcome: Hashable
    adjustment_set: tuple[Hashable, ...] | None


def check_treatments_and_outcomes(
    graph: LabeledGraph, treatments: Array, outcomes: Array, method_name: str
) -> None:
    """Raise GraphError unless the graph has no lags and the node sets are nonempty and disjoint."""
    if graph.is_lagged:
        raise GraphError(
            f"{method_name} takes a graph without lagged edges, since the past may confound the "
            "present. For a lagged DAG, .causal.effect(data, (node, lag), outcome) finds an "
            "adjustment set and estimates the effect."
        )
    if not (len(treatments) and len(outcomes)):
        raise GraphError(f"{method_name} needs at least one treatment and one outcome.")
    shared_nodes = np.intersect1d(treatments, outcomes)
    if len(shared_nodes):
        raise GraphError(
            "the treatment and the outcome must be two different nodes, but "
            f"{format_labels(graph.nodes[shared_nodes])} is both."
        )


def locate_treatment_and_outcome(
    graph: LabeledGraph, treatment: Hashable, outcome: Hashable, method_name: str
) -> Array:
    """Return the node indices [treatment, outcome]."""
    endpoints = get_indexer_or_raise([treatment, outcome], graph.nodes)
    check_treatments_and_outcomes(graph, endpoints[:1], endpoints[1:], method_name)
    return endpoints


def identify_effect(
    graph: LabeledGraph,
    columns: pd.Index,
    treatment: Hashable,
    outcome: Hashable,
    adjust_for: NodeSelection,
) -> Estimand:
    """Validate `adjust_for`, or find the optimal set if it is None.

    A label in parentheses is observed if it is among the data's `columns`. Raise GraphError if the
    effect is not identifiable by adjustment.
    """
    if graph.is_lagged:
        batch, endpoints, adjusted_indices = unroll_effect_query(
            graph, columns, treatment, outcome, adjust_for
        )
    else:
        batch = infer_latent_nodes(graph.to_thresholded_batch("effect"), columns)
        endpoints = locate_treatment_and_outcome(graph, treatment, outcome, "effect")
        adjusted_indices = None if adjust_for is None else resolve_node_set(adjust_for, graph.nodes)
    nodes = batch.nodes if graph.is_lagged else graph.nodes
    criterion = AdjustmentCriterion(batch, endpoints[:1], endpoints[1:])
    raise_first_failure(criterion.failures)
    set_masks, is_valid = criterion.optimal_set
    has_valid_set = is_valid[0]
    has_causal_path = criterion.has_causal_path[0]
    if not has_valid_set and (has_causal_path or not criterion.is_amenable[0]):
        raise GraphError(criterion.explain_non_identifiability(0))
    is_adjusted = set_masks[0]
    if adjusted_indices is not None:
        optimal_set = nodes[is_adjusted].tolist()
        is_adjusted = indices_to_mask(adjusted_indices, len(nodes))
        if not criterion.is_valid(is_adjusted)[0]:
            reason = criterion.explain_invalid_set(0, is_adjusted)
            hint = f"One valid set is {optimal_set}." if has_valid_set else "Omit it."
            raise GraphError(f"adjust_for= is not a valid set in this graph: {reason} {hint}")
    # Use the graph's own labels: the integer 1 also matches the label "1".
    treatment = nodes[endpoints].tolist()[0]
    outcome = graph.nodes[endpoints[1:]].tolist()[0]
    adjustment_set = tuple(nodes[is_adjusted].tolist()) if has_causal_path else None
    return Estimand(treatment, outcome, adjustment_set)
