"""Threshold edge scores, and count the errors at every threshold in one pass.

An *entry* is one ordered pair of nodes at one lag, that is, one element of an adjacency matrix. Its
*mirror* is the entry of the opposite direction at lag 0. The `evidence` option says which values
indicate an edge. All three options are converted to a *strength*, of which higher is stronger:

    evidence      strength      minimum strength, which passes no threshold
    "magnitude"   abs(value)    0
    "high"        value         -inf
    "low"         -value        -inf

An entry without a score has the strength NaN. If an entry and its mirror both pass a threshold,
they form one undirected edge if their values are equal, and a feedback edge otherwise.
"""

from collections.abc import Iterator

import numpy as np

from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.confusion import MarkContingencyTable, PairCounts
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.options import Evidence
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.core.score_detection import find_ambiguous_evidence, get_default_evidence
from graph_accessor.utils.arrays import (
    RELATIVE_TOLERANCE,
    compute_cumcount,
    indices_to_mask,
    is_not_close,
    lookup_sorted,
    mark_run_starts,
    sort_keys,
    sort_unique,
)
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_option, get_literal_values

# A matrix is symmetric up to rounding if every entry is within this relative tolerance of its
# mirror.
_SYMMETRY_TOLERANCE = 1e-3
# Keeps a margin positive where the relative tolerance of a tiny strength underflows.
_MIN_MARGIN = 1e-300


def check_evidence(evidence: Evidence | None) -> None:
    """Raise GraphError unless `evidence` is a valid option or None, which selects the default."""
    if evidence is not None:
        check_option("evidence", evidence, get_literal_values(Evidence))


def get_minimum_strength(evidence: Evidence) -> float:
    """Return the strength that passes no threshold."""
    return 0.0 if evidence == "magnitude" else -np.inf


def get_evidence_sign(evidence: Evidence) -> int:
    """Return the factor that converts a user's threshold to a strength, and back."""
    return -1 if evidence == "low" else 1


class NormalizedEdgeScores:
    """A view of the values of a batch as strengths, of which higher is stronger.

    Attributes
    ----------
    batch
        The graphs with the scores or weights.
    evidence
        Which values indicate an edge: the argument, or the default of `batch` if that is None.
    minimum_strength
        The strength that passes no threshold.
    candidates
        The pairs to which `iter_strength_blocks` is restricted, or None for all pairs.
    failures
        The graphs whose values cannot be interpreted as strengths.
    """

    def __init__(
        self, batch: GraphBatch, evidence: Evidence | None, candidates: CandidatePairs | None = None
    ) -> None:
        check_evidence(evidence)
        self.batch = batch
        self.failures = batch.find_endpoint_codes()
        if evidence is None:
            evidence = get_default_evidence(batch.score_declaration)
            self.failures = self.failures + find_ambiguous_evidence(batch)
        self.evidence = evidence
        self.minimum_strength = get_minimum_strength(evidence)
        self.candidates = candidates
        self._is_zero_unscored: Array = np.zeros(batch.graph_count, bool)
        if evidence == "low":
            # A 0 that only fills an empty entry must not be read as the smallest p-value.
            is_zero_scored, ambiguous_zero_failures = batch.classify_zeros()
            self.failures = self.failures + ambiguous_zero_failures
            self._is_zero_unscored = ~is_zero_scored

    def normalize_values(self, values: Array, graph_index: Array) -> Array:
        """Convert `values` to strengths in place, and return them.

        `graph_index` has the graph of each value, and broadcasts against `values`.
        """
        if self._is_zero_unscored.any():
            values[(values == 0) & self._is_zero_unscored[graph_index]] = np.nan
        if self.evidence == "low":
            np.negative(values, out=values)
        elif self.evidence == "magnitude":
            np.abs(values, out=values)
        return values

    def lookup_strengths(self, query_edges: EdgeArray) -> Array:
        """Return the strength from the source to the target of each of `query_edges`."""
        return self.normalize_values(self.batch.lookup_values(query_edges), query_edges.graph_index)

    def iter_strength_blocks(self, view: str) -> Iterator[Array]:
        """Yield the strengths of the candidate items of `view`, in blocks shaped (graphs, items).

        Blocks are padded with NaN. An item of the skeleton has the greater strength of its two
        directions.
        """
        graph_index = np.arange(self.batch.graph_count)[:, None]
        for values, mirror_values in self.batch.iter_value_blocks(view, self.candidates):
            block = self.normalize_values(values, graph_index)
            if mirror_values is None:
                yield block
            else:
                yield np.fmax(block, self.normalize_values(mirror_values, graph_index))

    def select_above(self, thresholds: Array) -> tuple[EdgeArray, Array]:
        """Return the entries whose strength exceeds their graph's threshold, and their strengths.

        `thresholds` has one strength for each graph.
        """
        thresholds = np.maximum(thresholds, self.minimum_strength)
        infinity = np.full(len(thresholds), np.inf)
        lower_limits = -infinity if self.evidence == "high" else -thresholds
        upper_limits = infinity if self.evidence == "low" else thresholds
        entries = self.batch.select_outside_range(lower_limits, upper_limits)
        strengths = self.normalize_values(np.array(entries.value, float), entries.graph_index)
        # Drop the zeros that are not scores. A mark without a weight was NaN already, and stays.
        is_selected: Array = ~np.isnan(strengths)
        is_selected |= np.isnan(np.asarray(entries.value))
        if self.evidence == "high" and (strengths == 0).any():
            is_zero_scored, ambiguous_zero_failures = self.batch.classify_zeros()
            for failure in ambiguous_zero_failures:
                is_zero_scored = is_zero_scored | failure.mask
            is_selected &= (strengths != 0) | is_zero_scored[entries.graph_index]
        return entries.take(is_selected), strengths[is_selected]


def _find_mirror_indices(entries: EdgeArray, node_count: int, lag_count: int) -> Array:
    """Return the index in `entries` of each entry's mirror, or -1 if it has none."""
    keys, key_order = sort_keys(entries.to_flat_keys(node_count, lag_count))
    positions = lookup_sorted(keys, entries.swap_endpoints().to_flat_keys(node_count, lag_count))
    has_mirror: Array = (positions >= 0) & (entries.lag == 0) & (entries.source != entries.target)
    return np.where(has_mirror, key_order[positions], -1)


def _compute_two_way_marks(batch: GraphBatch, entries: EdgeArray, mirror_indices: Array) -> Array:
    """Return the mark that each entry has if its mirror is kept too: UNDIRECTED or FEEDBACK.

    A declared `two_way` decides for graphs without explicit scores. Otherwise, unequal values are
    feedback, unless the whole graph is symmetric up to rounding.
    """
    is_feedback: Array
    if batch.two_way and not batch.has_explicit_scores.any():
        is_feedback = (entries.mark != marks.UNDIRECTED) & (batch.two_way == "feedback")
    else:
        values = np.asarray(entries.value)
        mirror_values = values[mirror_indices]
        is_asymmetric = is_not_close(values, mirror_values, _SYMMETRY_TOLERANCE)
        is_asymmetric |= mirror_indices < 0
        is_asymmetric &= (entries.source != entries.target) & (entries.lag == 0)
        is_graph_asymmetric = indices_to_mask(entries.graph_index[is_asymmetric], batch.graph_count)
        is_feedback = is_not_close(values, mirror_values) & is_graph_asymmetric[entries.graph_index]
    is_feedback |= entries.mark == marks.FEEDBACK
    return np.where(is_feedback, marks.FEEDBACK, marks.UNDIRECTED).astype(np.uint8)


def find_kth_strongest(scores: NormalizedEdgeScores, k: int, view: str = "arcs") -> Array:
    """Return the k-th greatest strength among the items of `view`, for each graph.

    If fewer than `k` items exceed the minimum strength, the result does not exceed it either.
    """
    # The k greatest strengths so far, ascending in each row.
    top_strengths: Array = np.full((scores.batch.graph_count, 1), -np.inf)
    for block in scores.iter_strength_blocks(view):
        # Few items can displace one of those, so the other columns are dropped before sorting.
        cutoffs: Array = np.maximum(top_strengths[:, :1], scores.minimum_strength)
        is_contender: Array = block > cutoffs
        contenders: Array = block.compress(is_contender.any(axis=0), axis=1)
        is_unscored: Array = np.isnan(contenders)
        contenders = np.where(is_unscored, -np.inf, contenders)
        merged: Array = np.hstack((top_strengths, contenders))
        # With many ties, a sort is faster than a partition.
        merged.sort()
        top_strengths = merged[:, -k:]
    return np.asarray(top_strengths.min(axis=1))


def _select_top_candidates(scores: NormalizedEdgeScores, top: int) -> tuple[EdgeArray, Array]:
    """Return a superset of the entries of the `top` strongest edges, and their strengths."""
    # An edge has at most two entries, so only the 2 * top strongest entries can matter.
    if top:
        lowest_strengths = find_kth_strongest(scores, 2 * top)
    else:
        lowest_strengths = np.full(scores.batch.graph_count, np.inf)
    # The margin admits the last entry itself, and mirrors that equal it up to rounding.
    margins: Array = abs(lowest_strengths) * RELATIVE_TOLERANCE * 2 + _MIN_MARGIN
    margins[~np.isfinite(lowest_strengths)] = 0
    margins[lowest_strengths == 0] = np.finfo(np.float32).tiny
    entries, strengths = scores.select_above(lowest_strengths - margins)
    is_off_diagonal = ~entries.is_self_loop
    return entries.take(is_off_diagonal), strengths[is_off_diagonal]


def _select_top_edges(scores: NormalizedEdgeScores, top: int) -> EdgeArray:
    """Return the entries of each graph's `top` strongest edges, and of those tied with the last.

    An entry and its mirror count as one edge if their strengths are equal.
    """
    batch = scores.batch
    entries, strengths = _select_top_candidates(scores, top)
    mirror_indices = _find_mirror_indices(entries, batch.node_count, batch.lag_count)
    mirror_strengths: Array = strengths[mirror_indices]
    is_undirected: Array = (mirror_indices >= 0) & ~is_not_close(strengths, mirror_strengths)
    pair_strengths: Array = np.maximum(strengths, mirror_strengths)
    strengths = np.where(is_undirected, pair_strengths, strengths)

    # One entry for each edge, by graph and then by descending strength.
    edge_indices = (~is_undirected | (entries.source < entries.target)).nonzero()[0]
    edge_order = np.lexsort((-strengths[edge_indices], entries.graph_index[edge_indices]))
    edge_indices = edge_indices[edge_order]
    ranks = compute_cumcount(entries.graph_index[edge_indices])
    last_indices = edge_indices[ranks == top - 1]
    thresholds = np.full(batch.graph_count, -np.inf)
    thresholds[entries.graph_index[last_indices]] = strengths[last_indices]
    return entries.take(strengths >= thresholds[entries.graph_index])


def find_unweighted_marks(batch: GraphBatch) -> list[PreconditionFailure]:
    """Return failures for the graphs that have marks such as o-> but no values to threshold."""
    if batch.has_explicit_scores.all() or not batch.has_non_numeric_marks:
        return []
    failures = batch.find_unsupported_marks(
        marks.REQUIRES_MARK_STRING,
        "and edge marks have no magnitude to threshold. Use its weights instead: ga.graph, ga.read "
        "and ga.from_edges return them with values='weight'.",
    )
    return [failure._replace(mask=failure.mask & ~batch.is_weighted) for failure in failures]


def _assign_marks(batch: GraphBatch, entries: EdgeArray) -> EdgeArray:
    """Mark the `entries` that passed a threshold according to whether their mirrors passed too.

    Marks that numbers cannot express, such as o->, are kept.
    """
    mirror_indices = _find_mirror_indices(entries, batch.node_count, batch.lag_count)
    two_way_marks = _compute_two_way_marks(batch, entries, mirror_indices)
    derived_marks = np.where(mirror_indices >= 0, two_way_marks, marks.UNMARKED)
    is_derived: Array = ~marks.REQUIRES_MARK_STRING.take(entries.mark)
    is_derived |= entries.mark == marks.FEEDBACK
    return entries._replace(mark=np.where(is_derived, derived_marks, entries.mark).astype(np.uint8))


def apply_threshold(
    value: float | None,
    top: int | None,
    evidence: Evidence | None,
    keep_weights: bool,
    batch: GraphBatch,
) -> tuple[GraphBatch, list[PreconditionFailure]]:
    """Keep the entries strictly beyond `value` or, if it is None, the `top` strongest edges.

    The edges of the result have their values if `keep_weights`, and otherwise only their signs.
    """
    scores = NormalizedEdgeScores(batch, evidence)
    if value is None:
        entries = _select_top_edges(scores, top or 0)
    else:
        threshold = float(get_evidence_sign(scores.evidence) * value)
        entries = scores.select_above(np.full(batch.graph_count, threshold))[0]
    entries = _assign_marks(batch, entries)
    failures = find_unweighted_marks(batch) + scores.failures
    if not keep_weights:
        result = batch.replace_edges(entries.replace_values(entries.sign))
        result.has_sign_column = entries.sign is not None
        return result, failures

    zero_weight_failure = PreconditionFailure(
        indices_to_mask(entries.graph_index[entries.value == 0], batch.graph_count),
        lambda _: (
            "an edge that passes the threshold has the weight 0, which means no edge. Omit "
            "keep_weights."
        ),
    )
    weights = np.asarray(entries.value)
    if entries.sign is not None:
        weights = entries.sign * np.abs(weights)
    # An undirected edge has one weight, so only one of its two entries is kept.
    is_kept = (entries.mark != marks.UNDIRECTED) | (entries.source < entries.target)
    edges = entries.replace_values(weights).take(is_kept)
    result = batch.replace_edges(edges)
    result.has_sign_column = batch.has_sign_column
    return result, [*failures, zero_weight_failure]


def _sort_entries_by_strength(scores: NormalizedEdgeScores, view: str) -> tuple[EdgeArray, Array]:
    """Return the candidate entries and their strengths, by graph and then strongest first."""
    graph_count = scores.batch.graph_count
    entries, strengths = scores.select_above(np.full(graph_count, -np.inf))
    order: Array = np.argsort(-strengths)
    if scores.candidates is not None:
        order = order[scores.candidates.contains_edges(entries, view)[order]]
    if graph_count > 1:
        order = order[sort_keys(entries.graph_index[order])[1]]
    return entries.take(order), strengths[order]


def _compute_code_changes(
    batch: GraphBatch,
    entries: EdgeArray,
    true_edges: EdgeArray,
    truth_index: Array,
    node_count: int,
    lag_count: int,
) -> tuple[Array, Array]:
    """Return the mark pair code of each entry's pair before and after the entry is added.

    `entries` are added to the empty graphs of `batch` in order. A mark pair code is
    `CODE_COUNT * true mark + estimated mark`, and both marks are read from the lower node index.
    """
    mirror_indices = _find_mirror_indices(entries, node_count, lag_count)
    is_after_mirror: Array = (mirror_indices >= 0) & (mirror_indices < np.arange(len(entries.mark)))
    is_backward: Array = (entries.source > entries.target) & (entries.lag == 0)

    pairs = entries.flip_edges(is_backward)._replace(graph_index=truth_index[entries.graph_index])
    true_positions = lookup_sorted(
        true_edges.to_flat_keys(node_count, lag_count), pairs.to_flat_keys(node_count, lag_count)
    )
    # The position -1 selects the appended NONE.
    padded_true_marks: Array = np.append(true_edges.mark, np.uint8(marks.NONE))
    true_codes: Array = padded_true_marks[true_positions] * np.uint8(marks.CODE_COUNT)

    # BACKWARD is FORWARD + 1, and the two add up to UNDIRECTED.
    entry_marks: Array = np.where(
        entries.is_self_loop, marks.SELF_LOOP, marks.FORWARD + is_backward
    ).astype(np.uint8)
    marks_before: Array = is_after_mirror * (marks.UNDIRECTED - entry_marks)
    two_way_marks = _compute_two_way_marks(batch, entries, mirror_indices)
    marks_after: Array = np.where(is_after_mirror, two_way_marks, entry_marks)
    return true_codes + marks_before, true_codes + marks_after


def compute_threshold_sweep(
    truth: GraphBatch,
    scores: NormalizedEdgeScores,
    truth_index: Array,
    pair_counts: PairCounts,
    view: str,
) -> tuple[Array, Array, MarkContingencyTable]:
    """Compare the estimates with their truths at every threshold that gives a different graph.

    Entries are added to the empty graph, strongest first. Each moves its pair from one cell of the
    contingency table to another, so the tables of all thresholds are a cumulative sum.

    Parameters
    ----------
    truth
        The true graphs.
    scores
        The edge scores of the estimates.
    truth_index
        The index in `truth` of each estimate's true graph.
    pair_counts
        The numbers of evaluated pairs.
    view
        The view whose items `scores.candidates` restricts.

    Returns
    -------
    graph_index
        The estimate of each step. The first step of an estimate is the empty graph.
    thresholds
        The threshold of each step, in the user's units. The graph has the entries beyond it.
    table
        The contingency table, with one column for each step.
    """
    batch = scores.batch
    entries, strengths = _sort_entries_by_strength(scores, view)
    true_edges = truth.edges
    if scores.candidates is not None:
        true_edges = scores.candidates.restrict_edges(true_edges, view)
    lag_count = max(truth.lag_count, batch.lag_count)
    codes_before, codes_after = _compute_code_changes(
        batch, entries, true_edges, truth_index, truth.node_count, lag_count
    )

    # A step has the entries from `step_starts` to `step_stops`. There is one for each distinct
    # strength, which excludes that strength, and a last one for each graph with all its entries.
    all_graphs = np.arange(batch.graph_count)
    graph_stops: Array = entries.graph_index.searchsorted(all_graphs, "right")
    run_starts = (mark_run_starts(strengths) | mark_run_starts(entries.graph_index)).nonzero()[0]
    last_step_positions: Array = run_starts.searchsorted(graph_stops)
    graph_index: Array = np.insert(entries.graph_index[run_starts], last_step_positions, all_graphs)
    step_strengths = np.insert(strengths[run_starts], last_step_positions, scores.minimum_strength)
    step_stops: Array = np.insert(run_starts, last_step_positions, graph_stops)
    step_starts: Array = np.append(0, graph_stops[:-1])[graph_index]

    empty_graph_table = MarkContingencyTable.from_codes(
        true_edges.mark * np.uint8(marks.CODE_COUNT),
        true_edges.graph_index,
        truth.graph_count,
        pair_counts,
    )
    codes: Array = np.union1d(empty_graph_table.mark_pair_codes, sort_unique(codes_after))
    counts: Array = np.empty((len(codes), len(step_stops)))
    for row, code in enumerate(codes.tolist()):
        changes = (codes_after == code).view(np.int8) - (codes_before == code)
        cumulative_changes = np.append(0, changes.cumsum())
        counts[row] = cumulative_changes[step_stops] - cumulative_changes[step_starts]
    empty_graph_rows: Array = codes.searchsorted(empty_graph_table.mark_pair_codes)
    counts[empty_graph_rows] += empty_graph_table.counts[:, truth_index[graph_index]]
    # Adding 0.0 turns -0.0 into 0.0.
    thresholds = get_evidence_sign(scores.evidence) * step_strengths + 0.0
    return graph_index, thresholds, MarkContingencyTable(codes, counts, pair_counts)
