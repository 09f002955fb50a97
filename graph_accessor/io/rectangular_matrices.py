"""Build matrices whose causes differ from their effects, such as regulators × genes.

A rectangular matrix covers only the pairs of its causes and effects. It is never padded to a
square, because that would claim that the other pairs have no edge.
"""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.batch import LAG_ZERO_ONLY
from graph_accessor.core.dense_conversion import check_dense_size, map_edges_to_axes, scatter_edges
from graph_accessor.core.options import TwoWay
from graph_accessor.core.score_detection import P_VALUE_NAME
from graph_accessor.io.interop.conventions import get_convention
from graph_accessor.labeled import labels
from graph_accessor.labeled.graph import NODE_DIMS, Graph, LabeledGraph
from graph_accessor.labeled.labels import are_rows_effects
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array


def edges_to_rectangular_matrix(
    graph: LabeledGraph, causes: Collection[Hashable], effects: Collection[Hashable]
) -> pd.DataFrame:
    """Return the directed edges of `graph` as a binary matrix of `causes` × `effects`.

    Both axes have the node order of `graph`. In such a matrix, 1 in both directions is feedback.
    """
    nodes = graph.nodes
    check_dense_size(len(nodes))
    cause_indices = nodes.isin(causes).nonzero()[0]
    effect_indices = nodes.isin(effects).nonzero()[0]
    arcs = graph.to_batch().edges.to_arcs(marks.ARC_BITS | marks.build_mark_mask("loop"))
    arcs = map_edges_to_axes(arcs, (cause_indices, effect_indices), len(nodes))
    # The leading axes are those of the graphs and the lags.
    adjacency = np.zeros((1, 1, len(cause_indices), len(effect_indices)), np.int8)
    scatter_edges(adjacency, LAG_ZERO_ONLY, arcs, 1)
    return pd.DataFrame(
        adjacency[0, 0],
        index=nodes[cause_indices].rename("cause"),
        columns=nodes[effect_indices].rename("effect"),
        dtype=adjacency.dtype,
        copy=False,
    )


def assign_axis_names(matrix: pd.DataFrame, convention: str | None) -> pd.DataFrame:
    """Name the axes of a non-square `matrix` "cause" and "effect", as `convention` orders them."""
    if convention is None or len(matrix) == len(matrix.columns):
        return matrix
    rows_are_effects = get_convention(convention).rows_are_effects
    if are_rows_effects(matrix.index.name, matrix.columns.name) not in (None, rows_are_effects):
        raise GraphError(f"the names of the axes contradict convention={convention!r}. Omit it.")
    index_name, columns_name = NODE_DIMS[::-1] if rows_are_effects else NODE_DIMS
    # One named axis gives the direction, so the other can keep declaring p-values.
    if P_VALUE_NAME in (matrix.index.name, matrix.columns.name):
        index_name = P_VALUE_NAME
    return matrix.rename_axis(index=index_name, columns=columns_name)


def _check_rectangular_convention(convention: str | None) -> None:
    """Raise if `convention` encodes an edge in two mirrored entries, which requires a square."""
    if convention is not None and get_convention(convention).codes:
        raise GraphError(
            f"the matrix is not square, which convention={convention!r} requires. For regulators × "
            "genes use 'row-to-column', and for genes × regulators 'column-to-row'."
        )


def copy_rectangular_matrix(
    graph: LabeledGraph, nodes: pd.Index | None, convention: str | None, two_way: TwoWay | None
) -> Graph:
    """Return a validated copy of the rectangular `graph`. The options are those of `ga.graph`.

    `nodes` only orders the axes. It adds no labels, since the graph does not cover their pairs.
    """
    _check_rectangular_convention(convention)
    if two_way == "undirected":
        raise GraphError("a rectangular matrix has only directed edges. Omit two_way=.")
    if not graph.is_lazy:
        graph.to_batch().check_values()
    assert graph.rectangle_axes is not None
    cause_indices, effect_indices = graph.rectangle_axes
    if nodes is None:
        row_order = np.arange(len(cause_indices))
        column_order = np.arange(len(effect_indices))
    else:
        new_indices = labels.get_indexer_or_raise(graph.nodes, nodes, "nodes=")
        row_order = new_indices[cause_indices].argsort()
        column_order = new_indices[effect_indices].argsort()
    return graph.reorder_axes(row_order, column_order).to_container()


def label_rectangular_array(array: Array, nodes: Any, convention: str) -> pd.DataFrame:
    """Return a 2-D `array` as a matrix of causes × effects.

    `nodes` must map "cause" and "effect" to their labels, because one list of nodes would not
    determine the labels of the shorter axis.
    """
    _check_rectangular_convention(convention)
    if not isinstance(nodes, Mapping) or nodes.keys() != set(NODE_DIMS):
        raise GraphError(
            f"the array is not square: it has the shape {array.shape}. If it is regulators × "
            "genes, pass nodes={'cause': [...], 'effect': [...]}."
        )
    if get_convention(convention).rows_are_effects:
        array = array.T
    causes = labels.to_label_index(nodes["cause"]).rename("cause")
    effects = labels.to_label_index(nodes["effect"]).rename("effect")
    if array.shape != (len(causes), len(effects)):
        raise GraphError(
            f"nodes= has {len(causes):,} causes and {len(effects):,} effects, but under "
            f"convention={convention!r} the array has {len(array):,} and {array.shape[1]:,}."
        )
    return pd.DataFrame(array, causes, effects)
