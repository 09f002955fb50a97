"""The graph model: a batch of graphs on the same nodes, independent of how it is stored."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from graph_accessor.core import marks, score_detection
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.edge_array import (
    CanonicalEdges,
    ConflictErrorFactory,
    EdgeArray,
    merge_edges,
)
from graph_accessor.core.latent_labels import compute_latent_mask
from graph_accessor.core.options import TwoWay
from graph_accessor.core.preconditions import (
    BatchGraphError,
    PreconditionFailure,
    compute_valid_mask,
)
from graph_accessor.utils.arrays import (
    find_first_true,
    indices_to_mask,
    is_not_close,
    mark_run_starts,
    sort_keys,
)
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value, join_truncated
from graph_accessor.utils.types import Array

# Lazy, because that module subclasses the class defined here.
lazy from graph_accessor.core.edge_list_batch import EdgeListBatch

LAG_ZERO_ONLY = np.zeros(1, np.intp)
MAX_DENSE_NODES = 25_000
_MAX_EDGES_IN_MESSAGE = 4


def check_dense_node_limit(node_count: int, operation_name: str) -> None:
    """Raise GraphError if `node_count` is too large for an operation with quadratic memory."""
    if node_count > MAX_DENSE_NODES:
        raise GraphError(
            f"{node_count:,} nodes exceed the limit of {MAX_DENSE_NODES:,} for {operation_name}, "
            "which needs memory for every pair of nodes. Select the nodes of interest with "
            ".causal.subgraph. An edge table, as from ga.read(path, form='table'), has no such "
            "limit for edge counts."
        )


def compute_label_ranks(nodes: Any) -> Array:
    """Return the rank of each label in `nodes`, when the labels are sorted as strings."""
    order = np.argsort([str(node) for node in nodes.tolist()], kind="stable")
    return order.argsort()


class _ArcIndex(NamedTuple):
    """A search index over the values of a batch's ordered pairs.

    Attributes
    ----------
    arcs
        One row for each ordered pair, in any order. The value of a mark without a weight is NaN.
    keys
        The flat keys of `arcs`, sorted.
    order
        The row of `arcs` for each key.
    """

    arcs: EdgeArray
    keys: Array
    order: Array


class GraphBatch(ABC):
    """Graphs on the same nodes and lags. A single graph is a batch of one.

    A batch gives its edges as an `EdgeArray` in three forms, which `edge_array` describes:
    `raw_edges` as the input gave them, `edges` in canonical form, and `get_edge_values()` as arcs
    with weights or scores. Structural algorithms use `edges`.

    Build a batch with `from_edges`, or from another batch with `replace_edges`. Treat it as
    immutable, because derived arrays are cached. The input is validated lazily, so the first access
    to the edges can raise GraphError. A "mask of the graphs" is a boolean array shaped (graphs,).

    Subclasses differ only in storage, and no code outside `core` and `labeled` names them.

    Attributes
    ----------
    nodes
        The node labels, as a pandas Index or an array. Edges refer to nodes by their index.
    node_count
        The number of nodes.
    graph_count
        The number of graphs.
    lags
        The sorted lags, or None for graphs without lags.
    display_name
        The name of the graphs in messages, such as "truth".
    two_way
        What a pair that is given in both directions means, or None if that was not declared.
    build_conflict_error
        Builds the error for the indices of two contradictory raw edges, in place of the default.
    score_declaration
        The name that declares the values to be edge scores, or None.
    has_sign_column
        Whether the edges come from a table with a column of signs, which may all be +.
    is_mag
        Whether these are the maximal ancestral graphs (MAGs) of graphs whose latent nodes were
        marginalized.
    allows_parallel_edges
        Whether a pair may have both a --> and a <-> raw edge, which are merged into +->.
    is_rectangular
        Whether the possible causes and the possible effects are two different sets of nodes.
    has_implicit_zeros
        Whether `iter_value_blocks` and `lookup_values` omit the pairs of weight 0.
    """

    two_way: TwoWay | None = None
    build_conflict_error: ConflictErrorFactory | None = None
    score_declaration: score_detection.ScoreDeclaration | None = None
    has_sign_column = False
    is_mag = False
    allows_parallel_edges = True
    is_rectangular = False
    has_implicit_zeros = True

    def __init__(self, nodes: Any, graph_count: int, lags: Array | None, display_name: str) -> None:
        self.nodes = nodes
        self.node_count = len(nodes)
        self.graph_count = graph_count
        self.lags = lags
        self.display_name = display_name

    @staticmethod
    def from_edges(
        edges: EdgeArray, nodes: Any, graph_count: int = 1, lags: Array | None = None
    ) -> GraphBatch:
        """Build a batch from raw `edges`, whose values, if any, are weights."""
        return EdgeListBatch(edges, nodes, graph_count, lags)

    # ---- What each storage implements

    @property
    @abstractmethod
    def raw_edges(self) -> EdgeArray:
        """The edges in any order, unmerged. A row with the mark NONE is a value without an edge."""

    @property
    @abstractmethod
    def has_explicit_scores(self) -> Array:
        """A mask of the graphs with explicit scores, as `score_detection` defines them."""

    @property
    @abstractmethod
    def is_missing(self) -> Array:
        """A mask of the missing runs: graphs of a stack that have no result, such as all NaN."""

    @abstractmethod
    def check_values(self) -> None:
        """Raise the GraphError for invalid values that any later use would raise."""

    @abstractmethod
    def reindex_nodes(self, new_indices: Array, nodes: Any) -> GraphBatch:
        """Move node i to `new_indices[i]` in `nodes`. An index of -1 drops it and its edges.

        `is_mag` is reset.
        """

    @abstractmethod
    def select_graph(self, graph_index: int) -> GraphBatch:
        """Return a batch that holds only the graph at `graph_index`."""

    @abstractmethod
    def reverse_edges(self) -> GraphBatch:
        """Return the graphs with causes and effects swapped. `is_mag` is reset."""

    @abstractmethod
    def lookup_values(self, query_edges: EdgeArray, *, require_weights: bool = True) -> Array:
        """Return the value from the source to the target of each query, or NaN if there is none.

        A mark without a weight is treated as in `get_edge_values` if `require_weights`, and is NaN
        otherwise.
        """

    @abstractmethod
    def select_outside_range(self, lower_bounds: Array, upper_bounds: Array) -> EdgeArray:
        """Return the arcs whose value is outside their graph's bounds, both shaped (graphs,)."""

    @abstractmethod
    def iter_value_blocks(
        self, view: str, candidates: CandidatePairs | None = None
    ) -> Iterator[tuple[Array, Array | None]]:
        """Yield the values of all items of `view`, or of those among `candidates`, in blocks.

        A block is `(values, reverse_values)`. `values` is shaped (graphs, items), in no particular
        order, and padded with NaN. The caller may overwrite it. An item is an ordered pair, and
        only the view "cells" includes self-loops. For "skeleton", a pair at lag 0 is one item, and
        `reverse_values` holds its opposite direction. Otherwise `reverse_values` is None.
        """

    @abstractmethod
    def compute_signed_mask(self, *, infer_from_dtype: bool) -> Array:
        """Return a mask of the graphs whose edges have signs.

        If `infer_from_dtype`, a matrix of only 0 and 1 has signs if its dtype is wider than a byte.
        """

    # ---- Derived batches

    def replace_edges(
        self,
        edges: EdgeArray,
        *,
        nodes: Any = None,
        graph_count: int | None = None,
        drop_lags: bool = False,
        has_explicit_scores: Array | bool = False,
        is_missing: Array | bool = False,
        two_way: TwoWay | None = None,
        build_conflict_error: ConflictErrorFactory | None = None,
        is_mag: bool = False,
    ) -> GraphBatch:
        """Return a batch with `edges` as its raw edges.

        The display name is kept. So are the nodes, the number of graphs and the lags, unless
        `nodes`, `graph_count` or `drop_lags` changes them. The other attributes describe the old
        edges, so they are reset unless they are passed again.
        """
        return EdgeListBatch(
            edges,
            self.nodes if nodes is None else nodes,
            self.graph_count if graph_count is None else graph_count,
            None if drop_lags else self.lags,
            self.display_name,
            has_explicit_scores=has_explicit_scores,
            is_missing=is_missing,
            two_way=two_way,
            build_conflict_error=build_conflict_error,
            is_mag=is_mag,
        )

    def copy_declarations_to[Batch: GraphBatch](self, derived: Batch) -> Batch:
        """Give `derived`, which was just built from this batch's values, their meaning."""
        derived.score_declaration = self.score_declaration
        derived.has_sign_column = self.has_sign_column
        return derived

    def rename(self, display_name: str) -> GraphBatch:
        """Return the same graphs, with all their metadata, under another display name."""
        renamed = copy(self)
        renamed.display_name = display_name
        # The cached failures would format their messages with the old name.
        with suppress(AttributeError):
            del renamed.edge_score_failures
        return renamed

    def to_edge_list(self, nodes: Any = None) -> GraphBatch:
        """Return the same graphs stored as an edge list, optionally relabeled as `nodes`."""
        edge_list = self.replace_edges(
            self.raw_edges,
            nodes=nodes,
            has_explicit_scores=self.has_explicit_scores,
            is_missing=self.is_missing,
            two_way=self.two_way,
            build_conflict_error=self.build_conflict_error,
            is_mag=self.is_mag,
        )
        return self.copy_declarations_to(edge_list)

    def repeat_graph(self, graph_count: int) -> GraphBatch:
        """Return a batch of `graph_count` copies of this batch's only graph."""
        self.check_values()
        repeated = self.replace_edges(
            self.raw_edges.select_graphs(np.zeros(graph_count, np.intp)),
            graph_count=graph_count,
            has_explicit_scores=bool(self.has_explicit_scores[0]),
            two_way=self.two_way,
            is_mag=self.is_mag,
        )
        return self.copy_declarations_to(repeated)

    def prepare_for_counting(self) -> GraphBatch:
        """Return the batch from which to count edges.

        Explicit scores cannot be counted, so a batch of only those is emptied instead of merged.
        """
        if self.has_explicit_scores.all():
            return self.replace_edges(EdgeArray.create_empty())
        return self

    def prepare_for_ranking(self) -> GraphBatch:
        """Return the same graphs in the storage in which magnitudes are fastest to rank."""
        return self

    # ---- Nodes, lags and edges

    @property
    def lag_values(self) -> Array:
        """The sorted lags, which are [0] for graphs without lags."""
        return LAG_ZERO_ONLY if self.lags is None else self.lags

    @property
    def lag_count(self) -> int:
        """The greatest lag plus 1. It exceeds `len(lag_values)` if some lags are skipped."""
        return 1 if self.lags is None else int(self.lags[-1]) + 1

    @cached_property
    def label_ranks(self) -> Array:
        """The rank of each node's label. It breaks ties independently of the order of the nodes."""
        return compute_label_ranks(self.nodes)

    @cached_property
    def is_latent(self) -> Array:
        """A mask of the latent nodes, shaped (nodes,)."""
        return compute_latent_mask(self.nodes)

    @cached_property
    def canonical_edges(self) -> CanonicalEdges:
        """The merged `raw_edges` and their keys. Contradictory rows raise GraphError."""
        return merge_edges(
            self.raw_edges,
            self.node_count,
            self.lag_count,
            self.two_way,
            self.allows_parallel_edges,
            self.build_conflict_error or self._build_default_conflict_error,
        )

    @property
    def edges(self) -> EdgeArray:
        """One row for each adjacent pair, without values, sorted by graph, lag, source, target."""
        return self.canonical_edges.edges

    def compute_graph_mask(self, edge_mask: Array) -> Array:
        """Return a mask of the graphs that have any of the `edges` that `edge_mask` selects."""
        return indices_to_mask(self.edges.graph_index[edge_mask], self.graph_count)

    # ---- Marks

    @property
    def has_non_numeric_marks(self) -> bool:
        """Whether any edge has a mark that a square matrix of numbers cannot express."""
        return bool(marks.REQUIRES_MARK_STRING.take(self.edges.mark).any())

    def find_unsupported_marks(
        self, is_unsupported: Array, message_suffix: str, error_type: type[GraphError] = GraphError
    ) -> list[PreconditionFailure]:
        """Return a failure for the graphs that have an unsupported mark, or [] if none has.

        `is_unsupported` is a boolean table indexed by mark code. The message lists a graph's
        offending edges, followed by a comma and `message_suffix`.
        """
        edge_mask = is_unsupported.take(self.edges.mark)
        if not np.count_nonzero(edge_mask):
            return []

        def format_message(graph_index: int) -> str:
            offending_edges = self.edges.take(edge_mask & (self.edges.graph_index == graph_index))
            edges_text = self.format_edges(offending_edges, _MAX_EDGES_IN_MESSAGE)
            return f"the {self.display_name} has {edges_text}, {message_suffix}"

        return [PreconditionFailure(self.compute_graph_mask(edge_mask), format_message, error_type)]

    # ---- Messages

    def format_edges(self, edges: EdgeArray, max_count: int) -> str:
        """Format the first `max_count` edges like "'a' --> 'b' at lag 1", and count the others."""
        shown = edges.take(slice(max_count)).orient_forward()
        texts = []
        for lag, source, target, mark in zip(
            shown.lag, shown.source, shown.target, shown.mark, strict=True
        ):
            source_text = format_value(self.nodes[source])
            target_text = format_value(self.nodes[target])
            lag_text = f" at lag {lag}" if lag else ""
            texts.append(f"{source_text} {marks.STRING_BY_CODE[mark]} {target_text}{lag_text}")
        return join_truncated(texts, max_count, total_count=len(edges.mark))

    def format_entry(self, edges: EdgeArray, row_index: int, value: object) -> str:
        """Format `value` as the matrix entry of one row of `edges`, like "0.5 at ['a', 'b']"."""
        source_text = format_value(self.nodes[edges.source[row_index]])
        target_text = format_value(self.nodes[edges.target[row_index]])
        lag_text = "" if self.lags is None else f", lag {edges.lag[row_index]}"
        # `value` may be any object, and only NaN is unequal to itself.
        value_text = "NaN" if value != value else format_value(value)
        return f"{value_text} at [{source_text}, {target_text}{lag_text}]"

    def _build_default_conflict_error(self, first_row: int, second_row: int) -> Exception:
        """Describe two contradictory raw edges as entries of a matrix."""
        edges = self.raw_edges
        first_text, second_text = (
            self.format_entry(edges, row, marks.STRING_BY_CODE[edges.mark[row]])
            for row in (first_row, second_row)
        )
        return BatchGraphError(
            f"the {self.display_name} has {first_text} but {second_text}, which contradict each "
            "other. The transposed entry must hold the reversed mark or be empty; feedback is "
            "'<=>'.",
            self.display_name,
            edges.graph_index[first_row],
        )

    # ---- Weights and edge scores

    @cached_property
    def edge_score_failures(self) -> list[PreconditionFailure]:
        """Failures for the graphs with edge scores, whose edges cannot be counted."""
        return self._find_edge_scores()

    def _find_edge_scores(self) -> list[PreconditionFailure]:
        format_message = partial(score_detection.format_listed_scores, self)
        return score_detection.find_edge_scores(self, format_message)

    @property
    def has_edge_scores(self) -> Array:
        """A mask of the graphs whose values are edge scores: explicit, declared or inferred."""
        return ~compute_valid_mask(self.edge_score_failures, self.graph_count)

    @property
    def is_absent_pair_unscored(self) -> Array:
        """A mask of the graphs in which an absent pair, node or lag has no score, rather than 0."""
        return self.has_edge_scores

    @cached_property
    def is_weighted(self) -> Array:
        """A mask of the graphs in which some edge has a value other than 1 or NaN."""
        edges = self.raw_edges
        if edges.value is None:
            return np.zeros(self.graph_count, bool)
        # Unlike `!= 1`, this comparison is false for NaN.
        has_weight = (abs(edges.value - 1.0) > 0) & (edges.mark > marks.NONE)
        return indices_to_mask(edges.graph_index[has_weight], self.graph_count)

    @cached_property
    def _has_only_unmarked_scores(self) -> bool:
        """Whether all raw edges are explicit scores without marks, and so are already arcs."""
        return bool(
            self.has_explicit_scores.all() and (self.raw_edges.mark == marks.UNMARKED).all()
        )

    @cached_property
    def _arc_index(self) -> _ArcIndex:
        """The raw edges as searchable arcs. Contradictory rows raise GraphError."""
        arcs = self.raw_edges
        if arcs.value is None:
            arcs = arcs._replace(value=np.full(len(arcs.mark), np.nan))
        if not self._has_only_unmarked_scores and marks.IS_ADJACENT.take(arcs.mark).any():
            self.check_values()
            arcs = _expand_marks_to_arcs(arcs)
        keys, order = sort_keys(arcs.to_flat_keys(self.node_count, self.lag_count))
        is_first = mark_run_starts(keys)
        if is_first.all():
            return _ArcIndex(arcs, keys, order)
        # Merging raises if the rows of a repeated pair contradict each other.
        _ = self.canonical_edges
        unique_arcs = arcs.take(order[is_first])
        return _ArcIndex(unique_arcs, keys[is_first], np.arange(len(unique_arcs.mark)))

    @cached_property
    def valued_arcs(self) -> EdgeArray:
        """One sorted row for each arc, with the value NaN for a mark without a weight."""
        return self._arc_index.arcs.take(self._arc_index.order)

    def get_edge_values(self, *, require_weights: bool = True) -> EdgeArray:
        """Return one sorted row for each arc, with its weight or score.

        In an unweighted graph, every arc has the value 1. In a weighted graph, a mark without a
        weight raises GraphError if `require_weights`, and has the value NaN otherwise.
        """
        arcs = self.valued_arcs
        assert arcs.value is not None
        is_nan = np.isnan(arcs.value)
        if not is_nan.any():
            return arcs
        lacks_weight = is_nan & self.is_weighted[arcs.graph_index]
        row_index = find_first_true(lacks_weight) if require_weights else None
        if row_index is not None:
            edge_text = self.format_edges(arcs.take(slice(row_index, row_index + 1)), 1)
            raise BatchGraphError(
                f"the {self.display_name} has weights, but none for {edge_text}. Give that edge a "
                "weight, read the graph with values='weight' if its source has one, or drop all "
                "weights with .causal.threshold(0).",
                self.display_name,
                arcs.graph_index[row_index],
            )
        return arcs._replace(value=np.where(is_nan & ~lacks_weight, 1.0, arcs.value))

    def count_values_per_cause(self) -> Array:
        """Return the number of scores or weights of each cause, shaped (graphs, nodes).

        The counts are 0 in an unweighted graph. They serve only to detect a ranking that covers few
        causes, so a matrix may return them in any order of nodes, or approximate them where that
        does not affect the detection.
        """
        arcs = self._arc_index.arcs
        has_values = self.is_weighted | self.has_explicit_scores
        arcs = arcs.take(~arcs.is_self_loop & has_values[arcs.graph_index])
        value_counts = np.bincount(
            arcs.graph_index * self.node_count + arcs.source,
            minlength=self.graph_count * self.node_count,
        )
        return value_counts.reshape(self.graph_count, self.node_count)

    def compute_balanced_mask(self) -> Array:
        """Return a mask of the graphs whose least value is the negative of their greatest.

        It is a fast necessary condition for antisymmetry.
        """
        edges = self.raw_edges
        minimum, maximum = np.zeros((2, self.graph_count))
        if edges.value is not None and (edges.value < 0).any():
            np.fmin.at(minimum, edges.graph_index, edges.value)
            np.fmax.at(maximum, edges.graph_index, edges.value)
        return np.asarray((minimum < 0) & ~is_not_close(-minimum, maximum))

    def classify_zeros(self) -> tuple[Array, list[PreconditionFailure]]:
        """Return a mask of the graphs in which a stored 0 is a score, rather than an absent edge.

        Also return failures for the graphs in which that is ambiguous.
        """
        return np.ones(self.graph_count, bool), []

    def list_edges_with_zero_scores(self) -> EdgeArray:
        """Return `raw_edges`, extended by a row for every stored 0 that is a score."""
        return self.raw_edges

    def find_endpoint_codes(self) -> list[PreconditionFailure]:
        """Return failures for the graphs whose values are another tool's codes for edge marks."""
        return []


def _expand_marks_to_arcs(edges: EdgeArray) -> EdgeArray:
    """Orient raw `edges` forward, and add the opposite arc of each symmetric mark at lag 0.

    A <-> edge has arcs only if it has a value.
    """
    assert edges.value is not None
    edges = edges.take((edges.mark != marks.BIDIRECTED) | ~np.isnan(edges.value)).orient_forward()
    is_symmetric = marks.IS_SYMMETRIC.take(edges.mark) & (edges.lag == 0)
    symmetric_edges = edges.take(is_symmetric)
    # Directed edges come first, so that their value takes precedence if a pair also has a <->.
    return EdgeArray.concat(
        [edges.take(~is_symmetric), symmetric_edges, symmetric_edges.swap_endpoints()]
    )
