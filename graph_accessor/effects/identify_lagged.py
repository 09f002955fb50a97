"""Unroll a lagged DAG over a window of time steps, to identify an effect in it.

The unrolled graph has a node `(node, lag)` for each lag in the window. The window includes the
parents of the treatment, of every later node and of every node in `adjust_for`. One latent node
replaces all earlier time steps, so a set that is valid here is valid in the infinite graph.
"""

from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.labels import NodeSelection, get_indexer_or_raise, to_label_index
from graph_accessor.mechanisms.parent_sets import ParentSets, check_no_lags_with_latent_nodes
from graph_accessor.observations.encoding import infer_latent_nodes
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array

_PAST_LABEL = "(earlier time steps)"
_MAX_UNROLLED_NODE_COUNT = 100_000


class UnrolledQuery(NamedTuple):
    """The unrolled graph, and its node indices of [treatment, outcome] and of `adjust_for`."""

    batch: GraphBatch
    endpoints: Array
    adjusted_indices: Array | None


def unroll_effect_query(
    graph: LabeledGraph,
    columns: pd.Index,
    treatment: Hashable,
    outcome: Hashable,
    adjust_for: NodeSelection,
) -> UnrolledQuery:
    """Unroll `graph`. `treatment` and each item of `adjust_for` are a pair `(node, lag)`."""
    batch = infer_latent_nodes(graph.to_thresholded_batch("effect"), columns)
    check_no_lags_with_latent_nodes(batch, "effect")
    parent_sets = ParentSets.from_graph(graph, "effect")
    node_count = len(graph.nodes)
    treatment_index = _locate_variable(treatment, graph.nodes, "the treatment")
    (outcome_index,) = get_indexer_or_raise([outcome], graph.nodes)
    if treatment_index == outcome_index:
        raise GraphError(
            f"the treatment and the outcome are both {format_value(outcome)} at lag 0. Give the "
            "treatment a positive lag."
        )
    adjusted_indices = []
    if adjust_for is not None:
        is_single = _is_lagged_pair(adjust_for) or isinstance(adjust_for, str)
        items = adjust_for if isinstance(adjust_for, Iterable) and not is_single else [adjust_for]
        adjusted_indices = [
            _locate_variable(item, graph.nodes, "each item of adjust_for=") for item in items
        ]
    step_count = max([treatment_index, *adjusted_indices]) // node_count + parent_sets.max_lag + 1
    if step_count * node_count > _MAX_UNROLLED_NODE_COUNT:
        raise GraphError(
            f"the effect spans {step_count:,} time steps of {node_count:,} nodes, and the limit is "
            f"{_MAX_UNROLLED_NODE_COUNT:,} in total. Use a smaller lag or a subgraph."
        )
    return UnrolledQuery(
        batch=_unroll_parent_sets(parent_sets, step_count, treatment_index % node_count),
        endpoints=np.array([treatment_index, outcome_index]),
        adjusted_indices=None if adjust_for is None else np.array(adjusted_indices, np.intp),
    )


def _is_lagged_pair(value: Any) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and isinstance(value[1], Integral)


def _locate_variable(variable: Any, nodes: pd.Index, argument_name: str) -> int:
    """Return the index of the pair `variable` in the unrolled graph: lag * len(nodes) + node."""
    if not _is_lagged_pair(variable) or variable[1] < 0:
        example = variable[0] if _is_lagged_pair(variable) else variable
        raise GraphError(
            f"in a lagged graph, {argument_name} must be a tuple (node, lag) with a lag of at "
            f"least 0, such as ({format_value(example)}, 1), got {format_value(variable)}."
        )
    node, lag = variable
    return int(lag) * len(nodes) + int(get_indexer_or_raise([node], nodes)[0])


def _unroll_parent_sets(parent_sets: ParentSets, step_count: int, treatment: int) -> GraphBatch:
    """Return the graph over the lags below `step_count`. `treatment` is a node index."""
    node_count = len(parent_sets.nodes)
    past_index = step_count * node_count
    all_parents = parent_sets.indexed_parents
    lagged_causes = {
        parent.node_index for parents in all_parents for parent in parents if parent.lag
    }
    edges = set()
    for child, parents in enumerate(all_parents):
        # Such a node may be static, and its copies then have the same value.
        may_be_static = not parents and child not in lagged_causes and child != treatment
        for lag in range(step_count):
            target = lag * node_count + child
            sources = [(lag + parent.lag) * node_count + parent.node_index for parent in parents]
            edges |= {(min(source, past_index), target) for source in sources}
            if may_be_static:
                edges.add((past_index, target))
    source_indices, target_indices = np.array(sorted(edges), np.intp).reshape(-1, 2).T
    labels = [(node, lag) for lag in range(step_count) for node in parent_sets.nodes]
    return GraphBatch.from_edges(
        EdgeArray.from_endpoints(source_indices, target_indices, marks.FORWARD),
        to_label_index([*labels, _PAST_LABEL]),
    )
