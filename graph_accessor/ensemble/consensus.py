"""The consensus graph of a stack: adjacency by a frequency threshold, marks by plurality vote."""

from functools import partial
from numbers import Real

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.algorithms.transforms import remove_cycles
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.dense_conversion import to_mark_matrix, to_weight_matrix
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.ensemble.frequency import MarkCounts
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.reduce import ReductionDims, RunWeights, StackReduction
from graph_accessor.utils.arrays import lookup_sorted
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array

# Frequencies are compared to this many decimals, so that run weights of 0.1 and 0.2 tie with 0.3.
_FREQUENCY_DECIMALS = 10
_FREQUENCY_TOLERANCE = 10.0**-_FREQUENCY_DECIMALS


def _find_unique_argmax(frequencies: Array, tie_value: Array | int) -> Array:
    """Return the argmax along the last axis, or `tie_value` where the maximum is not unique."""
    is_maximal = frequencies >= frequencies.max(axis=-1, keepdims=True) - _FREQUENCY_TOLERANCE
    is_tied: Array = is_maximal.sum(axis=-1) > 1
    first_maximum: Array = is_maximal.argmax(axis=-1)
    return np.where(is_tied, tie_value, first_maximum)


def _select_plurality_marks(frequencies: Array, is_lagged: Array) -> Array:
    """Return the most frequent mark of each pair, given `frequencies` of shape (pairs, codes).

    A tie gives `---`, or `o->` for a lagged pair. If any run has a circle or `<->`, each endpoint
    is voted on separately, and a tie gives a circle.
    """
    tie_marks = np.where(is_lagged, marks.CIRCLE_ARROW, marks.UNDIRECTED)
    plurality_marks = _find_unique_argmax(frequencies, tie_marks)
    is_pag_mark = marks.HAS_CIRCLE | marks.build_mark_mask("<->")
    if not frequencies[:, is_pag_mark].any():
        return plurality_marks

    # The shape is (codes, 2 endpoints, 3 endpoint types): tail, circle and arrowhead.
    one_hot_endpoints: Array = np.eye(3)[marks.ENDPOINTS_BY_CODE]
    endpoints = _find_unique_argmax(np.tensordot(frequencies, one_hot_endpoints, 1), marks.CIRCLE)
    endpoint_marks: Array = marks.CODE_BY_ENDPOINTS[endpoints[:, 0], endpoints[:, 1]]
    # Self-loops and double edges are not described by two endpoints, so they keep their mark.
    has_two_endpoints = np.isin(plurality_marks, marks.CODE_BY_ENDPOINTS)
    return np.where(has_two_endpoints, endpoint_marks, plurality_marks)


def build_consensus_batch(
    mark_counts: MarkCounts,
    nodes: pd.Index,
    lags: Array | None,
    *,
    threshold: float = 0.5,
    acyclic: bool = False,
) -> GraphBatch:
    """Build the graph of the pairs that are adjacent in more than `threshold` of the runs.

    Each pair gets its plurality mark. `acyclic` breaks cycles at their least frequent edges.
    """
    lag_indices, sources, targets, counts_by_code = mark_counts.group_by_pair()
    frequencies = counts_by_code / mark_counts.total_weight
    edge_lags = mark_counts.lags[lag_indices]
    plurality_marks = _select_plurality_marks(frequencies, edge_lags > 0)
    edges = EdgeArray.from_endpoints(sources, targets, plurality_marks)._replace(lag=edge_lags)
    is_adjacent = frequencies.sum(axis=1) > threshold + _FREQUENCY_TOLERANCE
    batch = GraphBatch.from_edges(edges.take(is_adjacent), nodes, 1, lags)
    if not acyclic:
        return batch

    def compute_arc_frequencies(arcs: EdgeArray) -> Array:
        """Return the fraction of the runs that have each of `arcs` as a directed edge."""
        is_backward = arcs.source > arcs.target
        pair_keys = edges.to_flat_keys(batch.node_count, batch.lag_count)
        arc_keys = arcs.flip_edges(is_backward).to_flat_keys(batch.node_count, batch.lag_count)
        pair_indices = lookup_sorted(pair_keys, arc_keys)
        # In DIRECTED_BITS, 1 is the arc from source to target and 2 is the opposite arc.
        direction_bits = 1 + is_backward[:, None]
        mark_has_arc = (marks.DIRECTED_BITS & direction_bits) > 0
        arc_frequencies: Array = (frequencies[pair_indices] * mark_has_arc).sum(axis=1)
        return arc_frequencies.round(_FREQUENCY_DECIMALS)

    return remove_cycles(batch, compute_arc_frequencies, np.zeros(1, np.intp))


def _build_consensus_matrix(
    mark_counts: MarkCounts,
    *,
    template: LabeledGraph,
    threshold: float,
    acyclic: bool,
    use_mark_strings: bool,
) -> Array:
    """Return the consensus with shape (lags, cause, effect); NaN if every run is missing."""
    if not mark_counts.total_weight:
        return np.full(mark_counts.shape, np.nan, object if use_mark_strings else np.float32)
    batch = build_consensus_batch(
        mark_counts, template.nodes, template.lags, threshold=threshold, acyclic=acyclic
    )
    if use_mark_strings:
        matrices: Array = marks.STRING_BY_CODE[to_mark_matrix(batch)]
    else:
        matrices = to_weight_matrix(batch)
    matrix: Array = matrices[0]
    return matrix


def compute_consensus(
    graph: LabeledGraph, dims: ReductionDims, threshold: float, weights: RunWeights, acyclic: bool
) -> xr.DataArray:
    """Reduce `graph` along `dims` to consensus graphs, as `build_consensus_batch` defines them."""
    if not (isinstance(threshold, Real) and 0 <= threshold < 1):
        raise GraphError(
            f"threshold must be in [0, 1), got {format_value(threshold)}. To keep only the edges "
            "that every run has, use threshold=0.999999."
        )
    reduction = StackReduction.from_stack(graph, dims, "consensus")
    graph = reduction.graph
    use_mark_strings = not graph.is_numeric_matrix
    build_matrix = partial(
        _build_consensus_matrix,
        template=graph.to_template(),
        threshold=threshold,
        acyclic=acyclic,
        use_mark_strings=use_mark_strings,
    )
    dtype = object if use_mark_strings else np.float32
    adjacency = reduction.reduce_groups(
        "consensus", MarkCounts.from_batch, build_matrix, graph.matrix_shape, dtype, weights
    )
    return reduction.result_template.replace_adjacency(adjacency.values).to_container()
