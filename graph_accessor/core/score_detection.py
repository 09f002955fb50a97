"""The rules that decide whether the values of a graph are edge scores or weights.

A nonzero weight is an edge. An edge score, such as a frequency or a p-value, is evidence for an
edge, so edges can be counted only after thresholding. A graph has scores in one of three ways:

Explicit scores (`batch.has_explicit_scores`)
    The form of the input shows them: see `has_score_column`, `detect_square_matrix_scores` and
    `detect_rectangular_matrix_scores`. A pair without a value has no score, rather than weight 0.
Declared scores (`batch.score_declaration`)
    A name says so: see `ScoreDeclaration`. A matrix of only 0 and 1 is a graph under any name.
Inferred scores
    The values are implausible as weights: see `find_edge_scores`.

`batch.has_edge_scores` covers all. The batch classes measure their entries and cache the results
of these functions; they hold no rule of their own.
"""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from graph_accessor.core import marks
from graph_accessor.core.options import Evidence
from graph_accessor.core.preconditions import BatchGraphError, PreconditionFailure
from graph_accessor.utils.arrays import (
    find_first_true,
    indices_to_mask,
    is_not_close,
    mark_run_starts,
)
from graph_accessor.utils.errors import GraphError, UnthresholdedScoresError
from graph_accessor.utils.types import Array

if TYPE_CHECKING:
    from graph_accessor.core.batch import GraphBatch
    from graph_accessor.core.matrix_batch import MatrixBatch
    from graph_accessor.core.rectangular_matrix_batch import RectangularMatrixBatch
    from graph_accessor.core.square_matrix_batch import SquareMatrixBatch

# A cause with more values than this ranks candidate effects, rather than listing its children.
MAX_PLAUSIBLE_OUT_DEGREE = 10
# From this size on, the first nodes of a matrix are probed for scores before its edges are listed.
MIN_NODES_TO_PROBE = 500
_PROBE_NODE_COUNT = 24
_MIN_PROBE_NONZERO_COUNT = 100
_MIN_NODES_FOR_FULL_CONNECTION = 3
# The range of the integers with which causal-learn and pcalg encode the ends of an edge.
_MIN_ENDPOINT_CODE = -1
_MAX_ENDPOINT_CODE = 5
# A matrix is searched for such codes only if its top left corner of this size holds integers.
_INTEGER_PROBE_SIZE = 8
# The lag, cause and effect axes of a batch of matrices.
GRAPH_AXES = (1, 2, 3)

P_VALUE_NAME = "p_value"
# The names of a DataArray that holds edge scores.
SCORE_NAMES = frozenset({"score", "frequency", "probability", P_VALUE_NAME})

_THRESHOLD_HINT = (
    "It may hold scores, frequencies or p-values rather than edges: apply "
    ".causal.threshold(value), or evaluate it with auroc; both take evidence='magnitude', 'high', "
    "or 'low' for p-values. If these are another tool's edge codes, use ga.graph(matrix, "
    "convention=...); if two-way pairs are feedback, use ga.graph(matrix, two_way='feedback')."
)


class ScoreDeclaration(NamedTuple):
    """The name that declares the values of a graph to be edge scores.

    Attributes
    ----------
    name
        One of `SCORE_NAMES`.
    is_column
        Whether it is the header of a column. The name of a matrix survives arithmetic such as
        `1 - p`, so it does not say which values are strong.
    """

    name: str
    is_column: bool = False


P_VALUE_COLUMN = ScoreDeclaration(P_VALUE_NAME, is_column=True)
P_VALUE_MATRIX = ScoreDeclaration(P_VALUE_NAME)


class EntryCounts(NamedTuple):
    """Counts of the entries of each square matrix, shaped (graphs,), without self-loops.

    Attributes
    ----------
    zero
        The entries that are 0.
    weight
        The entries other than 0, 1 and NaN.
    two_way
        The nonzero entries at the first lag that are also nonzero in the opposite direction.
    unequal
        The two-way entries that have a different value in the opposite direction.
    no_edge
        The entries that are 0, and are not NaN in the opposite direction.
    """

    zero: Array
    weight: Array
    two_way: Array
    unequal: Array
    no_edge: Array


class MagnitudeStatistics(NamedTuple):
    """Statistics of the absolute values of each rectangular matrix, without self-loops.

    Attributes
    ----------
    entry_count, nan_count, nonzero_count
        The numbers of all entries, of NaN, and of entries other than 0 and NaN, shaped (graphs,).
    min_nonzero, max_nonzero
        The extremes of the nonzero magnitudes. They are infinite and 0 if there are none.
    """

    entry_count: Array
    nan_count: Array
    nonzero_count: Array
    min_nonzero: Array
    max_nonzero: Array


# ---- Explicit scores


def has_score_column(column_roles: Collection[str]) -> bool:
    """Return whether an edge table whose columns have `column_roles` holds explicit scores."""
    return "score" in column_roles


def detect_square_matrix_scores(batch: SquareMatrixBatch) -> Array:
    """Return a mask of the matrices with explicit scores, which have NaN for unscored pairs.

    Raises GraphError for an infinite entry, for a single graph that is entirely NaN, and for NaN
    in a matrix that otherwise looks like an adjacency matrix, unless its scores are declared or
    NaN fills its diagonal.
    """
    adjacency = batch.adjacency
    if adjacency.dtype.kind != "f":
        return np.zeros(batch.graph_count, bool)
    # A sum finds non-finite entries without allocating a mask as large as the matrices.
    with np.errstate(all="ignore"):
        has_nonfinite_sum = ~np.isfinite(np.einsum("glij->g", adjacency)) & ~batch.is_missing
    if not has_nonfinite_sum.any():
        return np.zeros(batch.graph_count, bool)
    graph_index = find_first_true(np.isinf(adjacency).any(axis=GRAPH_AXES))
    if graph_index is not None:
        entry_text = batch.format_first_entry(graph_index, np.isinf)
        raise BatchGraphError(
            f"{entry_text}. Replace it by a finite number.", batch.display_name, graph_index
        )
    if batch.is_single_graph and np.isnan(adjacency).all():
        raise GraphError(
            f"the {batch.display_name} is NaN throughout, like a missing run. If it is a graph "
            "with no edges, use .fillna(0)."
        )
    has_nan = np.isnan(adjacency).any(axis=GRAPH_AXES) & has_nonfinite_sum
    if batch.score_declaration is not None:
        return np.asarray(has_nan)
    counts = batch.entry_counts
    has_nan_diagonal = np.isnan(adjacency[:, :, *batch.node_positions]).all(axis=2).any(axis=1)
    is_adjacency_matrix = (counts.no_edge > 0) & _is_one_way_or_binary(counts) & ~has_nan_diagonal
    graph_index = find_first_true(has_nan & is_adjacency_matrix)
    if graph_index is not None:
        raise BatchGraphError(
            format_nan_entries(batch, graph_index), batch.display_name, graph_index
        )
    return np.asarray(has_nan)


def detect_rectangular_matrix_scores(batch: RectangularMatrixBatch) -> Array:
    """Return a mask of the rectangular matrices with explicit scores.

    They have NaN for unscored pairs, or varying magnitudes in all entries, or in most entries of
    long rows. Raises GraphError for an infinite entry, and for NaN in an unweighted graph.
    """
    adjacency = batch.adjacency
    if (
        adjacency.dtype.kind != "f"
        and adjacency.min(initial=0) >= -1
        and adjacency.max(initial=0) <= 1
    ):
        return np.zeros(batch.graph_count, bool)
    statistics = batch.compute_magnitude_statistics()
    largest = statistics.max_nonzero
    graph_index = find_first_true(np.isinf(largest))
    if graph_index is not None:
        message = f"the {batch.display_name} has an infinite entry. Replace it by a finite number."
        raise BatchGraphError(message, batch.display_name, graph_index)
    has_nan = statistics.nan_count > 0
    is_varying = is_not_close(np.minimum(statistics.min_nonzero, largest), largest)
    graph_index = find_first_true(has_nan & ~is_varying & ~batch.is_missing & (largest % 1 == 0))
    if graph_index is not None and batch.score_declaration is None:
        raise BatchGraphError(
            f"the {batch.display_name} has NaN among edges. If NaN means no edge, use .fillna(0); "
            "to exclude such pairs from the evaluation, also pass among=~np.isnan(graph).",
            batch.display_name,
            graph_index,
        )
    nonzero_count = statistics.nonzero_count
    is_full = nonzero_count == statistics.entry_count
    has_long_rows = nonzero_count > MAX_PLAUSIBLE_OUT_DEGREE * min(adjacency.shape[-2:])
    is_dense = (2 * nonzero_count > statistics.entry_count) & has_long_rows
    return np.asarray((has_nan | (is_varying & (is_full | is_dense))) & ~batch.is_missing)


def format_listed_scores(batch: GraphBatch, graph_index: int) -> str:
    """Return the error message for counting edges in a list of explicit scores."""
    return (
        f"the {batch.display_name} lists scores, so its edges cannot be counted. Apply "
        ".causal.threshold(value), or evaluate it with auroc; both take evidence='low' for "
        "p-values. If every row is an edge, drop the score column or rename it to 'weight'."
    )


def format_nan_entries(batch: SquareMatrixBatch, graph_index: int) -> str:
    """Return the error message for counting edges in a square matrix that contains NaN."""
    return (
        f"{batch.format_first_entry(graph_index, np.isnan)}. If NaN means no edge, use "
        ".fillna(0). If the matrix is LiNGAM's, where a NaN pair is a latent common cause, use "
        "ga.graph(matrix, convention='lingam'). If it holds scores, and NaN is a pair without "
        "one, apply .causal.threshold or evaluate it with auroc."
    )


# ---- Declared scores


def is_p_value_declaration(declaration: ScoreDeclaration | None) -> bool:
    """Return whether `declaration` is that of a table or a matrix of p-values."""
    return declaration is not None and declaration.name == P_VALUE_NAME


def merge_score_declarations(
    declarations: Collection[ScoreDeclaration | None],
) -> ScoreDeclaration | None:
    """Return the declaration of a stack of graphs that have `declarations`.

    If they differ, it is the strictest one, so that stacking never turns scores into edges.
    """
    distinct = set(declarations)
    if len(distinct) > 1 and any(map(is_p_value_declaration, distinct)):
        return P_VALUE_MATRIX
    distinct.discard(None)
    return ScoreDeclaration("score") if len(distinct) > 1 else next(iter(distinct), None)


def compute_declared_mask(batch: GraphBatch) -> Array:
    """Return a mask of the graphs with declared scores."""
    if batch.score_declaration is None:
        return np.zeros(batch.graph_count, bool)
    if batch.has_explicit_scores.all():
        return batch.has_explicit_scores
    return np.asarray(batch.has_explicit_scores | batch.is_weighted)


def _find_declared_scores(batch: GraphBatch) -> list[PreconditionFailure]:
    """Return a failure for the graphs with declared scores, or [] if there are none."""
    declaration = batch.score_declaration
    if declaration is None:
        return []
    is_declared = compute_declared_mask(batch)
    if not is_declared.any():
        return []
    if declaration == P_VALUE_COLUMN:
        cause = "has a column of p-values"
        hint = (
            "Apply .causal.threshold(0.05), or evaluate it with auroc. If every row is an edge, "
            "drop that column."
        )
    elif declaration == P_VALUE_MATRIX:
        cause = f"is named {P_VALUE_NAME!r}"
        hint = (
            "Apply .causal.threshold(0.05, evidence='low'), or evaluate it with auroc and "
            "evidence='low'."
        )
    else:
        cause = f"is named {declaration.name!r}"
        hint = (
            "Apply .causal.threshold(value), or evaluate it with auroc. If every nonzero entry is "
            "an edge, use .rename('weight')."
        )
    message = (
        f"the {batch.display_name} {cause}, so it holds edge scores and its edges cannot be "
        f"counted. {hint}"
    )
    return [PreconditionFailure(is_declared, lambda _: message, UnthresholdedScoresError)]


# ---- The default of `evidence`


def get_default_evidence(declaration: ScoreDeclaration | None) -> Evidence:
    """Return the `evidence` of graphs with `declaration` if the user has passed none."""
    return "low" if declaration == P_VALUE_COLUMN else "magnitude"


def find_ambiguous_evidence(batch: GraphBatch) -> list[PreconditionFailure]:
    """Return failures for the graphs for which the user must pass `evidence`."""
    if batch.score_declaration == P_VALUE_MATRIX:
        mask = batch.has_edge_scores
        message = (
            f"the {batch.display_name} is a matrix named {P_VALUE_NAME!r}, and that name survives "
            "arithmetic. Pass evidence='low' if it holds p-values, or evidence='high' if it holds "
            "1 - p or -log(p)."
        )
    else:
        mask = _compute_antisymmetric_mask(batch)
        message = (
            f"the {batch.display_name} is antisymmetric, like net Granger causality, so by "
            "magnitude each edge ties with its reverse. Pass evidence='high' if a positive value "
            "is an edge from cause to effect, evidence='low' if a negative one is, or "
            "evidence='magnitude' if the values are the signed weights of feedback."
        )
    if not mask.any():
        return []
    return [PreconditionFailure(mask, lambda _: message, UnthresholdedScoresError)]


def _compute_antisymmetric_mask(batch: GraphBatch) -> Array:
    """Return a mask of the graphs in which every nonzero value is the negative of its reverse.

    Self-loops are ignored. A list of edges with only the signs + and - is feedback instead.
    """
    is_candidate = batch.compute_balanced_mask()
    if not is_candidate.any():
        return is_candidate
    edge_list = batch.to_edge_list()
    arcs = edge_list.valued_arcs
    assert arcs.value is not None
    arcs = arcs.take((arcs.source != arcs.target) & (arcs.value != 0))
    values = np.asarray(arcs.value, float)
    reverse_values = edge_list.lookup_values(arcs.swap_endpoints(), require_weights=False)
    is_unpaired = np.isnan(values + reverse_values) | is_not_close(values, -reverse_values)
    is_score = (abs(values) != 1) | batch.has_edge_scores[arcs.graph_index]
    has_scores = indices_to_mask(arcs.graph_index[is_score], batch.graph_count)
    has_unpaired = indices_to_mask(arcs.graph_index[is_unpaired], batch.graph_count)
    return np.asarray(has_scores & ~has_unpaired)


def detect_balanced_matrices(batch: MatrixBatch) -> Array:
    """Return a mask of the matrices whose least entry is the negative of their greatest."""
    if batch.adjacency.dtype.kind not in "if":
        return np.zeros(batch.graph_count, bool)
    # Unlike min and max, these ignore NaN.
    minimum = np.fmin.reduce(batch.adjacency, axis=GRAPH_AXES, initial=0).astype(float)
    if not minimum.any():
        return np.zeros(batch.graph_count, bool)
    maximum = np.fmax.reduce(batch.adjacency, axis=GRAPH_AXES, initial=0).astype(float)
    return np.asarray((minimum < 0) & ~is_not_close(-minimum, maximum))


# ---- Inferred scores


def find_edge_scores(
    batch: GraphBatch, format_explicit_scores: Callable[[int], str]
) -> list[PreconditionFailure]:
    """Return failures for the graphs with edge scores of any kind; each has at least one.

    Scores are inferred if a pair has different values in its two directions, or if the graph
    `is_fully_connected`. Nothing is inferred if `batch.two_way` says what such pairs mean.
    `format_explicit_scores` returns the message for the index of a graph with explicit scores.
    """
    if failures := _find_declared_scores(batch):
        return failures
    if batch.has_explicit_scores.any():
        failures.append(
            PreconditionFailure(
                batch.has_explicit_scores, format_explicit_scores, UnthresholdedScoresError
            )
        )
    if batch.two_way or batch.has_explicit_scores.all():
        return failures
    edges = batch.raw_edges
    values = edges.value
    if values is None:
        return failures
    unequal_rows = batch.canonical_edges.unequal_rows
    unequal_graph_indices = edges.graph_index[unequal_rows[:, 0]]

    def format_inferred_scores(graph_index: int) -> str:
        pair_index = find_first_true(unequal_graph_indices == graph_index)
        if pair_index is None:
            symptom = "joins every pair of nodes in both directions with varying weights"
        else:
            entries = [
                batch.format_entry(edges, row, values[row]) for row in unequal_rows[pair_index]
            ]
            symptom = "has " + " but ".join(entries)
        return (
            f"the {batch.display_name} {symptom}, so its edges cannot be counted. {_THRESHOLD_HINT}"
        )

    has_unequal_pair = indices_to_mask(unequal_graph_indices, batch.graph_count)
    is_inferred = has_unequal_pair | is_fully_connected(batch)
    if is_inferred.any():
        failures.append(
            PreconditionFailure(is_inferred, format_inferred_scores, UnthresholdedScoresError)
        )
    return failures


def is_fully_connected(batch: GraphBatch) -> Array:
    """Return a mask of the graphs with varying nonzero values on all ordered pairs of some lag."""
    pair_count = batch.node_count * (batch.node_count - 1)
    # A raw edge has at most two arcs.
    if (
        batch.node_count < _MIN_NODES_FOR_FULL_CONNECTION
        or 2 * len(batch.raw_edges.mark) < pair_count
    ):
        return np.zeros(batch.graph_count, bool)
    arcs = batch.valued_arcs
    arcs = arcs.take(
        (arcs.source != arcs.target) & (arcs.value != 0) & (arcs.mark != marks.FEEDBACK)
    )
    assert arcs.value is not None
    # The arcs are sorted, so those of one matrix, which is one lag of one graph, are consecutive.
    matrix_keys = arcs.graph_index * len(batch.lag_values) + batch.lag_values.searchsorted(arcs.lag)
    matrix_starts = mark_run_starts(matrix_keys).nonzero()[0]
    minimum = np.minimum.reduceat(arcs.value, matrix_starts)
    maximum = np.maximum.reduceat(arcs.value, matrix_starts)
    is_full = np.diff(matrix_starts, append=len(matrix_keys)) == pair_count
    is_varying = is_not_close(minimum, maximum)
    return indices_to_mask(arcs.graph_index[matrix_starts[is_full & is_varying]], batch.graph_count)


def probe_for_scores(batch: SquareMatrixBatch) -> list[PreconditionFailure]:
    """Return a failure if the first nodes of one large matrix already show inferred scores.

    This avoids listing millions of entries as edges, only to reject them.
    """
    if batch.graph_count > 1 or batch.node_count < MIN_NODES_TO_PROBE:
        return []
    # The entries are checked first, because slicing the node labels costs more.
    entries = batch.gather_first_entries(_PROBE_NODE_COUNT)
    if np.count_nonzero(entries) < _MIN_PROBE_NONZERO_COUNT or not np.isfinite(entries).all():
        return []
    probe = batch.select_first_nodes(_PROBE_NODE_COUNT)
    return probe.edge_score_failures if len(probe.canonical_edges.unequal_rows) else []


# ---- Zeros and integer codes in square matrices


def _is_one_way_or_binary(counts: EntryCounts) -> Array:
    """Return a mask of the matrices that look like edges: no two-way pair, or only 0 and 1."""
    return np.asarray((counts.two_way == 0) | (counts.weight == 0))


def classify_matrix_zeros(batch: SquareMatrixBatch) -> tuple[Array, list[PreconditionFailure]]:
    """Return a mask of the matrices in which 0 is a score, and a failure for the ambiguous ones.

    A full matrix of p-values has a few zeros, and one built from an edge list has little else.
    """
    counts = batch.entry_counts
    has_lag_zero = batch.lag_values[0] == 0
    has_nonzero_diagonal = (batch.adjacency[:, 0, *batch.node_positions] != 0).all(axis=1)
    is_full = batch.has_explicit_scores | (has_nonzero_diagonal & has_lag_zero)
    is_edge_list = ~is_full & _is_one_way_or_binary(counts)
    self_loop_count = batch.node_count if has_lag_zero else 0
    entry_count = batch.node_count**2 * len(batch.lag_values) - self_loop_count
    is_mostly_zero = 2 * counts.zero >= entry_count
    # Readers give NaN, not 0, to the pairs that a list with unequal pairs omits.
    is_ambiguous = is_mostly_zero & ~is_full & ~is_edge_list & (counts.unequal == 0)
    message = (
        f"most entries of the {batch.display_name} are 0, which may be the strongest evidence or "
        "none at all. If they are pairs without a score, use graph.where(graph != 0); if they "
        "are p-values, use .clip(1e-300)."
    )
    return ~is_edge_list & ~is_ambiguous, [PreconditionFailure(is_ambiguous, lambda _: message)]


def detect_scores_or_probabilities(batch: SquareMatrixBatch) -> Array:
    """Return a mask of the matrices that have edge scores or look like probabilities.

    A symmetric matrix of p-values with some zeros is not rejected as scores, but a pair that it
    lacks must not get the value 0.
    """
    has_edge_scores = batch.has_edge_scores
    if batch.adjacency.dtype.kind != "f" or has_edge_scores.all() or not batch.is_weighted.any():
        return has_edge_scores
    minimum = batch.adjacency.min(axis=GRAPH_AXES)
    maximum = batch.adjacency.max(axis=GRAPH_AXES)
    has_several_two_way_pairs = batch.entry_counts.two_way > 2  # Each pair has two entries.
    is_probability = (minimum >= 0) & (maximum <= 1) & has_several_two_way_pairs
    is_zero_scored, _ = classify_matrix_zeros(batch)
    return np.asarray(has_edge_scores | (is_probability & is_zero_scored))


def find_matrix_endpoint_codes(batch: SquareMatrixBatch) -> list[PreconditionFailure]:
    """Return a failure for the matrices that hold another tool's endpoint codes, not scores.

    Such codes are integers from -1 to 5 that fill both entries of every adjacent pair.
    """
    batch.check_values()
    adjacency = batch.adjacency
    if batch.lag_count > 1 or adjacency.dtype == bool:
        return []
    corner = adjacency[..., :_INTEGER_PROBE_SIZE, :_INTEGER_PROBE_SIZE]
    if not (corner % 1 == 0).all(axis=GRAPH_AXES).any():
        return []
    minimum = adjacency.min(axis=GRAPH_AXES, initial=0)
    maximum = adjacency.max(axis=GRAPH_AXES, initial=0)
    has_codes = (minimum >= _MIN_ENDPOINT_CODE) & (maximum <= _MAX_ENDPOINT_CODE)
    has_codes &= maximum - minimum > 1
    has_codes &= (minimum % 1 == 0) & (maximum % 1 == 0)
    if not has_codes.any():
        return []
    edges = batch.raw_edges.fill_default_weights()
    assert edges.value is not None
    # A large matrix of apparent scores has no canonical edges of its own.
    edge_list = batch.replace_edges(batch.raw_edges)
    unequal_rows = edge_list.canonical_edges.unequal_rows[:, 0]
    has_fractions = indices_to_mask(edges.graph_index[edges.value % 1 != 0], batch.graph_count)
    has_one_way_pair = edge_list.compute_graph_mask(edge_list.edges.mark != marks.UNDIRECTED)
    has_unequal_pair = indices_to_mask(edges.graph_index[unequal_rows], batch.graph_count)
    has_codes &= ~has_fractions & ~has_one_way_pair & has_unequal_pair
    # Positive integers in every entry are more likely to be counts or ranks.
    has_codes &= (minimum < 0) | (batch.entry_counts.zero > 0)
    message = (
        f"the {batch.display_name} has small integers in both entries of each edge, like the edge "
        "codes of causal-learn and pcalg, which are not scores. Decode it with "
        "ga.graph(matrix, convention=...). If they are scores, multiply them by 10."
    )
    return [PreconditionFailure(has_codes, lambda _: message)]


# ---- Decisions of the readers and the command line


def has_only_explicit_scores(batch: GraphBatch) -> bool:
    """Return whether all graphs have explicit scores, so that a table lists each scored pair."""
    return bool(batch.has_explicit_scores.all())


def should_use_ranking_metrics(batch: GraphBatch, *, has_candidate_pairs: bool) -> bool:
    """Return whether estimates are evaluated as rankings when the user names no metric.

    Inferred scores count only if the user has selected candidate pairs, as is usual for rankings.
    """
    if (batch.has_explicit_scores | compute_declared_mask(batch)).all():
        return True
    return has_candidate_pairs and bool(batch.has_edge_scores.any())


def has_scores_or_weights(batch: GraphBatch) -> bool:
    """Return whether any graph has values to which a threshold applies, rather than only 0/1."""
    return bool(batch.has_edge_scores.any() or batch.is_weighted.any())
