"""The kernel that expands summary graphs into lagged graphs."""

import numpy as np

from graph_accessor.algorithms.transforms import TransformResult, copy_weights
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.utils.arrays import indices_to_mask
from graph_accessor.utils.types import Array

# For each mark of a summary graph, the mark of the lagged edge from its source to its target.
_LAGGED_MARK = marks.build_mark_table(
    {
        "--> --- <=>": marks.FORWARD,
        "o-> o-o": marks.CIRCLE_ARROW,
        "<-> <-+": marks.BIDIRECTED,
        "+->": marks.FORWARD_CONFOUNDED,
    }
)
_HAS_NO_LAGGED_FORM = marks.build_mark_mask("x-x o-- --o")
_MAX_EDGES_IN_MESSAGE = 4


def _list_lagged_edges(edges: EdgeArray) -> EdgeArray:
    """Return a row with its lagged mark for each direction of `edges`, which are no self-loops."""
    reversed_edges = edges.flip_edges(np.ones(len(edges.mark), bool))
    arcs = EdgeArray.concat([edges, reversed_edges])
    mark_codes: Array = _LAGGED_MARK.take(arcs.mark)
    return arcs.replace_marks(mark_codes).take(mark_codes != marks.NONE)


def _list_self_edges(batch: GraphBatch, self_lags: bool, is_static: Array) -> EdgeArray:
    """Return a directed edge to itself for each node that depends on its own past."""
    has_self_edge = np.full((batch.graph_count, batch.node_count), self_lags)
    self_loops = batch.edges.take(batch.edges.mark == marks.SELF_LOOP)
    has_self_edge[self_loops.graph_index, self_loops.source] = True
    graph_index, nodes = (has_self_edge & ~is_static).nonzero()
    return EdgeArray.from_endpoints(nodes, nodes, marks.FORWARD, graph_index)


def _find_edges_into_static_nodes(batch: GraphBatch, is_static: Array) -> PreconditionFailure:
    """Return a failure for the graphs in which a time-varying node may cause a static one."""
    arcs = batch.edges.to_arcs(marks.ARC_BITS)
    arcs = arcs.take(~is_static[arcs.source] & is_static[arcs.target])

    def format_message(graph_index: int) -> str:
        edges = arcs.take(arcs.graph_index == graph_index)
        return (
            f"the {batch.display_name} has {batch.format_edges(edges, _MAX_EDGES_IN_MESSAGE)}, but "
            "a node that varies in time cannot cause a node in static=. Direct each such edge "
            "away from the static node, or remove that node from static=."
        )

    return PreconditionFailure(indices_to_mask(arcs.graph_index, batch.graph_count), format_message)


def expand_summary_graphs(
    edge_lags: Array, self_lags: bool, is_static: Array, batch: GraphBatch
) -> TransformResult:
    """Repeat each edge, with its weight, at each of `edge_lags`.

    Parameters
    ----------
    edge_lags
        The sorted, distinct lags. The result has all lags from 0 to the last.
    self_lags
        Whether every node depends on its own past, rather than only those with a self-loop.
    is_static
        A mask of the nodes that are constant in time, whose edges stay at lag 0.
    batch
        The graphs, which have no lags.
    """
    edges = batch.edges.take(batch.edges.mark != marks.SELF_LOOP)
    has_static_end: Array = is_static[edges.source] | is_static[edges.target]
    lag_zero_edges = edges if edge_lags[0] == 0 else edges.take(has_static_end)
    # A feedback edge has a weight in each direction, and any other edge has one weight.
    feedback_edges = lag_zero_edges.take(lag_zero_edges.mark == marks.FEEDBACK)
    lag_zero_edges = EdgeArray.concat(
        [lag_zero_edges.orient_forward(), feedback_edges.swap_endpoints()]
    )
    lagged_edges = EdgeArray.concat(
        [
            _list_lagged_edges(edges.take(~has_static_end)),
            _list_self_edges(batch, self_lags, is_static),
        ]
    )
    lagged_edges = copy_weights(batch, lagged_edges)

    edges_by_lag = [copy_weights(batch, lag_zero_edges)]
    for lag in edge_lags[edge_lags > 0]:
        edges_by_lag.append(lagged_edges._replace(lag=np.full_like(lagged_edges.lag, lag)))
    expanded_batch = GraphBatch.from_edges(
        EdgeArray.concat(edges_by_lag), batch.nodes, batch.graph_count, np.arange(edge_lags[-1] + 1)
    )
    failures = [
        *batch.edge_score_failures,
        *batch.find_unsupported_marks(
            _HAS_NO_LAGGED_FORM, "which no lagged edge can express. Orient or remove those edges."
        ),
        _find_edges_into_static_nodes(batch, is_static),
    ]
    return expanded_batch.rename(batch.display_name), failures
