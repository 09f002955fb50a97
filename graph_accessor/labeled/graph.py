"""`LabeledGraph`: a parsed graph or stack, and its conversion back to a DataFrame or DataArray.

A `GraphBatch` holds the edges of some graphs. A `LabeledGraph` adds what pandas and xarray know:
the stack dims, their coordinates, and the form of the input, so that a result has the same form.

A matrix is stored as it was given, without a copy. Aligning its nodes with those of another graph
only records a permutation or a pending reindex, which `build_batch` applies to each chunk.
"""

from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
lazy from dask.base import compute

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.dense_conversion import (
    MARK_CODE_DTYPE,
    build_rectangular_batch,
    build_square_batch,
    decode_marks,
    reindex_batch,
    to_dense,
    to_weight_matrix,
)
from graph_accessor.core.edge_array import RectangleAxes
from graph_accessor.core.options import Values
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.core.score_detection import (
    P_VALUE_NAME,
    ScoreDeclaration,
    is_p_value_declaration,
)
from graph_accessor.labeled.build_edge_table import build_edge_table
from graph_accessor.utils.arrays import reorder_matrices
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.types import Array

type Graph = pd.DataFrame | xr.DataArray

NODE_DIMS = ("cause", "effect")
# With more nodes, a frame of marks has categorical columns, which take one byte for each entry.
MAX_OBJECT_DTYPE_NODES = 250
MARK_DTYPE = pd.CategoricalDtype(pd.Index(marks.MARK_STRINGS, object))


@dataclass(eq=False, slots=True)
class LabeledGraph:
    """One graph or a stack of graphs, with its labels and the form of its container.

    Attributes
    ----------
    nodes
        The node labels.
    lags
        The sorted lags, or None for a graph without lags.
    dims, coords
        The stack dims, and the coordinates along them together with the scalar ones.
    node_dims
        The names of the cause and effect dims, or None for a DataFrame.
    display_name
        The name of the graph in messages, such as "truth".
    allows_implicit_nodes
        Whether the graph may have isolated nodes that it does not name, as an edge table may.
    is_mag
        Whether it is the MAG of a graph whose latent nodes were marginalized.
    rectangle_axes
        For a rectangular matrix, the node index of each row and of each column, or -1 for a node
        that was dropped.
    score_declaration
        The name that declares the values to be edge scores, or None.

    The other fields are storage, which only `core` and `labeled` use:

    stored_adjacency
        A NumPy or dask array of shape (*dims, lags, cause, effect), or None for an edge table.
    stored_batch
        The batch of an edge table, or None for a matrix.
    row_permutation, column_permutation
        The row and the column of each node in a square matrix. None is the identity.
    pending_reindex
        If a square matrix has other nodes than `nodes`: its labels, and their indices in `nodes`.
    """

    stored_adjacency: Any
    nodes: pd.Index
    lags: Array | None = None
    dims: tuple[Hashable, ...] = ()
    coords: Mapping[Hashable, Any] = frozendict()
    node_dims: tuple[Hashable, Hashable] | None = None
    row_permutation: Array | None = None
    column_permutation: Array | None = None
    display_name: str = "graph"
    stored_batch: GraphBatch | None = None
    allows_implicit_nodes: bool = False
    is_mag: bool = False
    rectangle_axes: RectangleAxes | None = None
    pending_reindex: tuple[pd.Index, Array] | None = None
    score_declaration: ScoreDeclaration | None = None

    @classmethod
    def from_batch(cls, batch: GraphBatch) -> LabeledGraph:
        """Wrap a batch of one graph as an edge table."""
        return cls(
            stored_adjacency=None,
            nodes=batch.nodes,
            lags=batch.lags,
            stored_batch=batch,
            score_declaration=batch.score_declaration,
        )

    # ---- Form and shape

    @property
    def is_edge_table(self) -> bool:
        """Whether the graph's form is a table of edges, rather than a matrix or a stack of them."""
        return self.stored_batch is not None

    @property
    def is_rectangular(self) -> bool:
        """Whether it is a matrix of possible causes by possible effects, with different labels."""
        return self.rectangle_axes is not None

    @property
    def is_numeric_matrix(self) -> bool:
        """Whether it is a matrix with a numeric or boolean dtype."""
        return self.stored_adjacency is not None and self.stored_adjacency.dtype.kind in "biuf"

    @property
    def is_missing_run(self) -> bool:
        """Whether it is a single matrix that holds only missing values. Computes a lazy graph."""
        if self.dims or self.is_edge_table:
            return False
        return bool(pd.isna(np.asarray(self.stored_adjacency)).all())

    @property
    def is_lazy(self) -> bool:
        """Whether the matrices are a dask array."""
        return hasattr(self.stored_adjacency, "dask")

    @property
    def is_lagged(self) -> bool:
        """Whether it has a lag above 0."""
        return self.lags is not None and bool(self.lags[-1])

    @property
    def sizes(self) -> dict[Hashable, int]:
        """The length of each stack dim."""
        if self.stored_batch is not None:
            return {dim: self.coords[dim].size for dim in self.dims}
        return dict(zip(self.dims, self.stored_adjacency.shape, strict=False))

    @property
    def indexes(self) -> dict[Hashable, pd.Index]:
        """The labels along each stack dim; a RangeIndex for a dim without a coordinate."""
        return {
            dim: self.coords[dim].to_index() if dim in self.coords else pd.RangeIndex(size)
            for dim, size in self.sizes.items()
        }

    @property
    def matrix_shape(self) -> tuple[int, int, int]:
        """The shape (lags, cause, effect) of one graph as a square matrix."""
        lag_count = 1 if self.lags is None else len(self.lags)
        return lag_count, len(self.nodes), len(self.nodes)

    # ---- Conversion to batches

    def build_batch(self, adjacency: Any, *, is_single_graph: bool = False) -> GraphBatch:
        """Build a batch on `nodes` from some of the stored matrices.

        `adjacency` has the shape (graphs, lags, cause, effect), and is ignored for an edge table.
        If `is_single_graph`, a matrix that is entirely NaN is invalid rather than a missing run.
        """
        if self.stored_batch is not None:
            batch = self.stored_batch
        elif self.rectangle_axes is not None:
            batch = build_rectangular_batch(
                adjacency,
                self.rectangle_axes,
                self.nodes,
                self.lags,
                self.display_name,
                is_single_graph,
            )
            batch.score_declaration = self.score_declaration
        else:
            stored_nodes = self.nodes if self.pending_reindex is None else self.pending_reindex[0]
            batch = build_square_batch(
                adjacency,
                stored_nodes,
                self.lags,
                self.row_permutation,
                self.column_permutation,
                self.display_name,
                is_single_graph,
            )
            if self.score_declaration is not None:
                batch.score_declaration = self.score_declaration
            if self.pending_reindex is not None:
                _, new_indices = self.pending_reindex
                batch = reindex_batch(batch, new_indices, self.nodes)
        if self.is_mag:
            batch = copy(batch)
            batch.is_mag = True
        return batch

    def to_batch(self) -> GraphBatch:
        """Return all graphs as one batch, in the stack's flat order. Computes a lazy stack."""
        if self.stored_batch is not None:
            return self.build_batch(None)
        adjacency = np.asarray(self.stored_adjacency)
        if not self.dims:
            return self.build_batch(adjacency[None], is_single_graph=True)
        graph_count = prod(adjacency.shape[:-3])
        return self.build_batch(adjacency.reshape(graph_count, *adjacency.shape[-3:]))

    def to_single_batch(self, method_name: str) -> GraphBatch:
        """Return a batch of the only graph. For a stack, raise an error naming `method_name`."""
        if self.dims:
            raise GraphError(
                f"{method_name} takes one graph, but the {self.display_name} is a stack over "
                f"{format_labels(self.dims)}. Select one, as with "
                f".isel({{{format_value(self.dims[0])}: 0}}), after converting a DataFrame with "
                "ga.graph."
            )
        return self.to_batch()

    def to_thresholded_batch(self, method_name: str) -> GraphBatch:
        """Return `to_single_batch(method_name)`, but raise if the graph has edge scores."""
        batch = self.to_single_batch(method_name)
        raise_first_failure(batch.edge_score_failures)
        return batch

    def select_graph(self, indexer: Mapping[Hashable, int], *, allow_missing: bool) -> GraphBatch:
        """Return the graph at an index along each stack dim. Computes a lazy graph.

        Unless `allow_missing`, a matrix that is entirely NaN is invalid rather than a missing run.
        """
        graph = self.select_indices(indexer)
        if graph.is_edge_table:
            return graph.to_batch()
        adjacency = np.asarray(graph.stored_adjacency)
        return graph.build_batch(adjacency[None], is_single_graph=not allow_missing)

    # ---- Modified copies

    def replace_display_name(self, display_name: str) -> LabeledGraph:
        """Return the same graphs under another name in messages."""
        if display_name == self.display_name:
            return self
        batch = None if self.stored_batch is None else self.stored_batch.rename(display_name)
        return replace(self, display_name=display_name, stored_batch=batch)

    def select_indices(self, indexer: Mapping[Hashable, int]) -> LabeledGraph:
        """Select one index along each stack dim in `indexer`. Other keys are ignored."""
        if not self.dims:
            return self
        indices = tuple(indexer.get(dim, slice(None)) for dim in self.dims)
        dims = tuple(dim for dim in self.dims if dim not in indexer)
        coords = {
            name: coord for name, coord in self.coords.items() if set(coord.dims) <= set(dims)
        }
        adjacency = self.stored_adjacency[indices]
        return replace(self, stored_adjacency=adjacency, dims=dims, coords=coords)

    def to_template(self) -> LabeledGraph:
        """Return a copy without matrices or stack coordinates, which is cheap to send to dask."""
        return replace(self, stored_adjacency=None, coords={})

    def reorder_axes(self, row_order: Array, column_order: Array) -> LabeledGraph:
        """Return a copy of a rectangular matrix with its rows and columns in the given orders."""
        assert self.rectangle_axes is not None
        row_nodes, column_nodes = self.rectangle_axes
        adjacency = self.stored_adjacency[..., row_order, :][..., column_order]
        axes = row_nodes[row_order], column_nodes[column_order]
        return replace(self, stored_adjacency=adjacency, rectangle_axes=axes)

    def replace_adjacency(self, adjacency: Any, **changes: Any) -> LabeledGraph:
        """Return a matrix in the same kind of container, with the entries of `adjacency`.

        `adjacency` has the shape (*dims, lags, cause, effect) and the order of `nodes`. `changes`
        replaces other fields, such as `nodes`, or `rectangle_axes` if `adjacency` is not square.
        If the entries are still the edge scores, it must include `score_declaration`.
        """
        reset_fields: dict[str, Any] = {
            "row_permutation": None,
            "column_permutation": None,
            "stored_batch": None,
            "pending_reindex": None,
            "allows_implicit_nodes": False,
            "rectangle_axes": None,
            "score_declaration": None,
        }
        return replace(self, stored_adjacency=adjacency, **(reset_fields | changes))

    def replace_batch(self, batch: GraphBatch) -> LabeledGraph:
        """Return the graphs of `batch` in this graph's form: an edge table or a square matrix."""
        edge_table = replace(
            self,
            stored_adjacency=None,
            rectangle_axes=None,
            pending_reindex=None,
            nodes=batch.nodes,
            lags=batch.lags,
            stored_batch=batch,
            score_declaration=batch.score_declaration,
        )
        return edge_table if self.is_edge_table else edge_table.to_matrix_form(prefer_weights=True)

    # ---- Conversion to matrices and containers

    def get_ordered_adjacency(self) -> Any:
        """Return the square matrices in the order of `nodes`.

        If they only need a permutation, their values are not validated and a lazy array stays lazy.
        """
        if self.rectangle_axes is not None or self.pending_reindex is not None:
            return self._build_adjacency(self.to_batch(), prefer_weights=True)
        adjacency = self.stored_adjacency
        if not self.is_lazy:
            return reorder_matrices(adjacency, self.row_permutation, self.column_permutation)
        if self.row_permutation is not None:
            adjacency = adjacency[..., self.row_permutation, :]
        if self.column_permutation is not None:
            adjacency = adjacency[..., self.column_permutation]
        return adjacency

    def to_container_adjacency(self) -> Any:
        """Return the entries that `to_container` shows, which are rectangular if the graph is."""
        return self.stored_adjacency if self.is_rectangular else self.get_ordered_adjacency()

    def to_matrix_form(
        self, values: Values = "mark", *, prefer_weights: bool = False
    ) -> LabeledGraph:
        """Convert an edge table to matrices. A matrix is returned unchanged.

        With `values="weight"`, every entry is a number. With "mark", a graph whose edges numbers
        cannot express has mark strings, among which `prefer_weights` keeps its weights.
        """
        if self.stored_batch is None:
            return self
        adjacency = self._build_adjacency(self.stored_batch, values, prefer_weights=prefer_weights)
        return self.replace_adjacency(adjacency, score_declaration=self.score_declaration)

    def _build_adjacency(
        self, batch: GraphBatch, values: Values = "mark", *, prefer_weights: bool
    ) -> Array:
        """Return `batch` in the shape (*dims, lags, cause, effect), with NaN for missing runs."""
        batch.check_values()
        if values == "mark":
            adjacency = to_dense(batch, prefer_weights=prefer_weights)
        else:
            adjacency = to_weight_matrix(batch)
        if batch.is_missing.any():
            adjacency = decode_marks(adjacency)
            adjacency = adjacency.astype(np.result_type(adjacency, np.float32))
            adjacency[batch.is_missing] = np.nan
        return adjacency.reshape(*self.sizes.values(), *self.matrix_shape)

    def to_container(self) -> Graph:
        """Return the graphs as users get them: an edge table, a DataFrame or a DataArray."""
        if self.stored_batch is not None:
            return build_edge_table(self.stored_batch, self.indexes, include_isolated=True)
        is_frame = self.node_dims is None and self.lags is None and not self.dims
        axes = self.rectangle_axes
        # The row or column of a dropped node has no label, so such a rectangle becomes square.
        if axes is None or any((axis < 0).any() for axis in axes):
            adjacency = self.get_ordered_adjacency()
            if is_frame:
                return self._name_p_value_axis(build_square_frame(adjacency[0], self.nodes))
            return self._build_data_array(adjacency, self.nodes, self.nodes)
        adjacency = self.stored_adjacency
        causes = self.nodes[axes[0]]
        effects = self.nodes[axes[1]]
        if is_frame:
            frame = pd.DataFrame(
                adjacency[0],
                index=causes.rename("cause"),
                columns=effects.rename("effect"),
                dtype=adjacency.dtype,
                copy=False,
            )
            return self._name_p_value_axis(frame)
        return self._build_data_array(adjacency, causes, effects)

    def _name_p_value_axis(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Name the index of `frame` if it holds p-values. `to_csv` saves only that axis name."""
        if is_p_value_declaration(self.score_declaration):
            return frame.rename_axis(index=P_VALUE_NAME)
        return frame

    def _build_data_array(
        self, adjacency: Any, causes: pd.Index, effects: pd.Index
    ) -> xr.DataArray:
        """Label an array of shape (*dims, lags, cause, effect). A lag dim is moved to the end."""
        adjacency = decode_marks(adjacency)
        cause_dim, effect_dim = self.node_dims or NODE_DIMS
        coords = {**self.coords, cause_dim: causes, effect_dim: effects}
        # A scalar coordinate, as left by .sel(lag=1), labels the only lag.
        if self.lags is None or "lag" in self.coords:
            dims = (*self.dims, cause_dim, effect_dim)
            array = xr.DataArray(adjacency[..., 0, :, :], coords, dims)
        else:
            dims = (*self.dims, "lag", cause_dim, effect_dim)
            array = xr.DataArray(adjacency, {**coords, "lag": self.lags}, dims)
            array = array.transpose(..., "lag")
        # Given name=None, the constructor would name a lazy array after its dask key.
        array.name = None if self.score_declaration is None else self.score_declaration.name
        return array


def compute_lazy_graphs(graphs: Sequence[Any]) -> list[Any]:
    """Load the dask-backed graphs into memory, and return all other items unchanged.

    They are computed in one call, so that tasks shared by several stacks run once.
    """
    lazy_arrays = {
        index: graph.stored_adjacency
        for index, graph in enumerate(graphs)
        if isinstance(graph, LabeledGraph) and graph.is_lazy
    }
    if not lazy_arrays:
        return list(graphs)
    (arrays,) = compute(lazy_arrays)  # type: ignore[no-untyped-call]
    return [
        replace(graph, stored_adjacency=arrays[index]) if index in arrays else graph
        for index, graph in enumerate(graphs)
    ]


def build_square_frame(adjacency: Array, nodes: pd.Index) -> pd.DataFrame:
    """Label a 2-D array of numbers, mark strings or mark codes with `nodes` on both axes."""
    if adjacency.dtype != MARK_CODE_DTYPE or len(nodes) <= MAX_OBJECT_DTYPE_NODES:
        adjacency = decode_marks(adjacency)
        return pd.DataFrame(adjacency, nodes, nodes, dtype=adjacency.dtype, copy=False)
    codes_by_column = np.ascontiguousarray(adjacency.view(np.int8).T)
    columns = {
        index: pd.Categorical.from_codes(codes, dtype=MARK_DTYPE, validate=False)
        for index, codes in enumerate(codes_by_column)
    }
    return pd.DataFrame(columns, nodes, copy=False).set_axis(nodes, axis=1)
