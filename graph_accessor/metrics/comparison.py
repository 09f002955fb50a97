"""`Comparison`: a batch of estimates with their truths, and the results that metrics share.

A *view* (the `on=` argument) defines the *items* that are counted or ranked, such as directed edges
or adjacencies. Most methods return their result together with a list of `PreconditionFailure`,
whose masks have one element for each comparison.
"""

from functools import cached_property
from typing import Any

import numpy as np

from graph_accessor.algorithms.comparison.ranking_metrics import TrueItemRanks, rank_true_items
from graph_accessor.algorithms.comparison.signs import count_sign_confusion
from graph_accessor.algorithms.comparison.structure_counts import (
    count_ancestor_confusion,
    count_collider_confusion,
)
from graph_accessor.algorithms.equivalence.equivalence_class import (
    compute_comparable_cpdags,
    compute_comparable_pags,
    marginalize_latent_nodes,
    needs_pag,
)
from graph_accessor.algorithms.equivalence.pdag import find_static_graph_failures
from graph_accessor.algorithms.thresholding import NormalizedEdgeScores
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.confusion import (
    VIEW_ITEM_BITS,
    ConfusionCounts,
    MarkContingencyTable,
    PairCounts,
    compute_contingency_table,
    join_edges,
)
from graph_accessor.core.dense_kernels import compute_dense_contingency_table
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.options import Evidence
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.core.score_detection import MAX_PLAUSIBLE_OUT_DEGREE
from graph_accessor.utils.arrays import indices_to_mask
from graph_accessor.utils.errors import (
    CandidatePairsRequiredError,
    GraphError,
    UnsupportedViewError,
)
from graph_accessor.utils.types import Array

# A value for each comparison (or one number for all), and the preconditions that some fail.
type MetricOutcome = tuple[Any, list[PreconditionFailure]]
type CountOutcome = tuple[ConfusionCounts, list[PreconditionFailure]]

# Indexed by the code of a pair of marks, the true one and the estimated one.
_IS_TRUTH_UNORIENTED = marks.IS_UNORIENTED.repeat(marks.CODE_COUNT)


def find_unoriented_truths(truth: GraphBatch) -> list[PreconditionFailure]:
    """Return failures for the truths with unoriented edges, which `on="directed"` would ignore.

    A MAG passes, since its bidirected edges come from latent nodes rather than from uncertainty.
    """
    if truth.is_mag:
        return []
    return truth.find_unsupported_marks(
        marks.IS_UNORIENTED,
        "which on='directed' would silently ignore. Specify the view: on='edges' for a CPDAG or "
        "PAG, on='skeleton' for a skeleton, or on='arcs' for feedback.",
        UnsupportedViewError,
    )


def get_view_cache_key(view: str, candidates: CandidatePairs | None) -> str:
    """Return the view whose restriction to `candidates`, and so whose mark counts, `view` shares.

    Views differ only in what they keep of a pair that is a candidate in one direction.
    """
    if candidates is None:
        return "edges"
    if view in ("skeleton", "orientations"):
        return "skeleton"
    return "arrowheads" if view == "arrowheads" else "edges"


def _find_partial_rankings(estimate: GraphBatch) -> list[PreconditionFailure]:
    """Return failures for the estimates that rank many effects of fewer than half of the causes.

    The pairs of all other causes would count as true negatives, and inflate every ranking metric.
    """
    node_count = estimate.node_count
    value_counts = estimate.count_values_per_cause()
    cause_counts = np.count_nonzero(value_counts, axis=1)
    total_counts = value_counts.sum(axis=1)
    # At lag 0, a node is not its own effect.
    full_row_length = node_count * len(estimate.lag_values) - (estimate.lag_values[0] == 0)
    has_long_rows = total_counts > MAX_PLAUSIBLE_OUT_DEGREE * cause_counts
    has_full_rows = total_counts >= full_row_length * cause_counts
    has_few_causes = (cause_counts > 0) & (2 * cause_counts < node_count)
    is_partial = has_few_causes & (has_long_rows | has_full_rows)
    if not is_partial.any():
        return []

    def format_message(graph_index: int) -> str:
        return (
            f"the {estimate.display_name} ranks pairs for only {cause_counts[graph_index]:,} of "
            f"{node_count:,} causes. All other rows would count as true negatives, so that even "
            "random scores look good. Specify which pairs to evaluate: among='regulators' (the "
            "truth's causes), a list of causes, or among='all'."
        )

    return [PreconditionFailure(is_partial, format_message, CandidatePairsRequiredError)]


class Comparison:
    """Comparison i is that of estimate i with truth `truth_index[i]`.

    Attributes
    ----------
    truth, estimate
        Batches with the same node order. For the metrics that use edge values, `estimate` may also
        be one graph that is compared with every truth.
    truth_index
        The index of the truth of each comparison.
    candidates
        The node pairs that are evaluated, or None for all pairs.
    evidence
        Which estimated values mean strong edges, for the ranking metrics. None is their default.
    cache
        The intermediate results that several metrics share.
    """

    def __init__(
        self,
        truth: GraphBatch,
        estimate: GraphBatch,
        truth_index: Array,
        candidates: CandidatePairs | None,
        evidence: Evidence | None = None,
    ) -> None:
        self.truth = truth
        self.estimate = estimate
        self.truth_index = truth_index
        self.candidates = candidates
        self.evidence = evidence
        self.cache: dict[Any, Any] = {}

    # ---- The evaluated pairs

    @property
    def lags(self) -> Array:
        """The sorted union of the lags of the truth and the estimate."""
        true_lags = self.truth.lag_values
        estimated_lags = self.estimate.lag_values
        return true_lags if true_lags is estimated_lags else np.union1d(true_lags, estimated_lags)

    @property
    def pair_counts(self) -> PairCounts:
        """The numbers of evaluated pairs."""
        if self.candidates is not None:
            return PairCounts.from_candidates(self.candidates, self.lags.tolist())
        return PairCounts.from_node_count(self.truth.node_count, self.lags.tolist())

    def restrict_to_candidates(self, batch: GraphBatch, view: str) -> GraphBatch:
        """Return `batch` with only the edges that `view` counts among the candidate pairs."""
        if self.candidates is None:
            return batch
        edges = self.candidates.restrict_edges(batch.edges, view)
        return batch.replace_edges(edges, is_mag=batch.is_mag)

    @cached_property
    def joined_edges(self) -> EdgeArray:
        """The outer join of the true and the estimated edges, as `join_edges` returns it."""
        return join_edges(
            self.restrict_to_candidates(self.truth, "edges"),
            self.restrict_to_candidates(self.estimate, "edges"),
            self.truth_index,
        )

    # ---- Preconditions

    def broadcast_truth_failures(
        self, failures: list[PreconditionFailure]
    ) -> list[PreconditionFailure]:
        """Convert `failures` with masks over the truths to ones with masks over the comparisons."""
        return [failure.select_graphs(self.truth_index) for failure in failures]

    def build_total_failure(
        self, message: str, error_type: type[GraphError] = GraphError
    ) -> PreconditionFailure:
        """Return a failure of every comparison, with `message`."""
        mask = np.ones(len(self.truth_index), bool)
        return PreconditionFailure(mask, lambda _: message, error_type)

    @property
    def unthresholded_failures(self) -> list[PreconditionFailure]:
        """Failures for the comparisons in which either graph has edge scores."""
        truth_failures = self.broadcast_truth_failures(self.truth.edge_score_failures)
        return truth_failures + self.estimate.edge_score_failures

    @property
    def whole_graph_failures(self) -> list[PreconditionFailure]:
        """Failures for a metric that needs all pairs, if only some are evaluated."""
        if (
            self.candidates is None
            or self.candidates.is_from_shape
            or self.pair_counts == PairCounts.from_node_count(self.truth.node_count, self.lags)
        ):
            return []
        message = (
            "only some node pairs are evaluated, but this metric needs whole graphs. Omit among= "
            "and give both graphs the same nodes, or use a metric that counts or ranks edges."
        )
        return [self.build_total_failure(message)]

    @property
    def mag_failures(self) -> list[PreconditionFailure]:
        """Failures for a metric that needs weights or unconfounded edges, if a graph is a MAG."""
        if not (self.truth.is_mag or self.estimate.is_mag):
            return []
        message = (
            "one graph has hidden nodes that the other lacks, so only independences can be "
            "compared. Use on='class', or separation_distance."
        )
        return [self.build_total_failure(message)]

    # ---- Counts

    def count_mark_pairs(
        self, view: str = "edges"
    ) -> tuple[MarkContingencyTable, list[PreconditionFailure]]:
        """Return the contingency table of true by estimated marks, on the pairs of `view`."""
        key = "mark_pairs", get_view_cache_key(view, self.candidates)
        if key not in self.cache:
            failures: list[PreconditionFailure] = []
            table = None
            if self.candidates is None:
                table = compute_dense_contingency_table(
                    self.truth, self.estimate, self.truth_index, self.pair_counts
                )
            if table is None:
                failures = self.unthresholded_failures
                table = compute_contingency_table(
                    self.restrict_to_candidates(self.truth.prepare_for_counting(), view),
                    self.restrict_to_candidates(self.estimate.prepare_for_counting(), view),
                    self.truth_index,
                    self.pair_counts,
                )
            self.cache[key] = table, failures
        return self.cache[key]  # type: ignore[no-any-return]

    def compute_confusion_counts(self, view: str) -> CountOutcome:
        """Return the true and false positives and negatives among the items of `view`."""
        if view not in self.cache:
            if view in VIEW_ITEM_BITS:
                self.cache[view] = self._count_pairwise_items(view)
            elif view in ("cpdag", "class"):
                self.cache[view] = self._count_class_edges(view)
            elif view == "signs":
                self.cache[view] = self._count_signed_edges()
            else:
                self.cache[view] = self._count_structures(view)
        return self.cache[view]  # type: ignore[no-any-return]

    def _count_pairwise_items(self, view: str) -> CountOutcome:
        """Count a view whose items depend only on the mark of one pair."""
        table, failures = self.count_mark_pairs(view)
        if view == "directed":
            is_unoriented: Array = _IS_TRUTH_UNORIENTED[table.mark_pair_codes]
            if np.count_nonzero(table.counts[is_unoriented]):
                truth = self.restrict_to_candidates(self.truth, view)
                failures = failures + self.broadcast_truth_failures(find_unoriented_truths(truth))
        return table.to_confusion_counts(view), failures

    def _count_signed_edges(self) -> CountOutcome:
        counts, failures = count_sign_confusion(
            self.truth, self.estimate, self.truth_index, self.candidates
        )
        return counts, failures + self.mag_failures

    def _count_structures(self, view: str) -> CountOutcome:
        """Count ancestor relations if `view` is "ancestors", and otherwise colliders."""
        truth_failures, estimate_failures = (
            find_static_graph_failures(batch, suggest_summary_graph=view == "ancestors")
            for batch in (self.truth, self.estimate)
        )
        failures = self.broadcast_truth_failures(truth_failures) + estimate_failures
        failures += self.whole_graph_failures
        if view == "ancestors":
            return count_ancestor_confusion(self.truth, self.estimate, self.truth_index), failures
        edges = join_edges(self.truth, self.estimate, self.truth_index)
        counts = count_collider_confusion(edges, self.truth.node_count, len(self.truth_index))
        return counts, failures

    def _count_class_edges(self, view: str) -> CountOutcome:
        """Count the edges of the graphs' equivalence classes.

        The view "cpdag" compares CPDAGs. The view "class" first marginalizes latent nodes, and
        compares PAGs in the comparisons that need them.
        """
        truth = self.truth
        estimate = self.estimate
        failures = self.unthresholded_failures
        is_pag = np.zeros(len(self.truth_index), bool)
        if view == "class":
            truth, truth_failures = marginalize_latent_nodes(truth)
            estimate, estimate_failures = marginalize_latent_nodes(estimate)
            failures = failures + self.broadcast_truth_failures(truth_failures) + estimate_failures
            is_pag = needs_pag(truth, estimate, self.truth_index)
        totals = np.zeros((len(ConfusionCounts._fields), len(self.truth_index)))
        for uses_pags, is_selected in ((True, is_pag), (False, ~is_pag)):
            if not is_selected.any():
                continue
            if uses_pags:
                is_truth_used = indices_to_mask(self.truth_index[is_selected], truth.graph_count)
                true_classes, truth_failures = compute_comparable_pags(truth, is_truth_used)
                estimated_classes, _ = compute_comparable_pags(estimate, is_selected)
            else:
                true_classes, truth_failures = compute_comparable_cpdags(truth)
                estimated_classes, _ = compute_comparable_cpdags(estimate)
            table = compute_contingency_table(
                self.restrict_to_candidates(true_classes, view),
                self.restrict_to_candidates(estimated_classes, view),
                self.truth_index,
                self.pair_counts,
            )
            counts = np.reshape(table.to_confusion_counts("edges"), totals.shape)
            totals[:, is_selected] = counts[:, is_selected]
            for failure in self.broadcast_truth_failures(truth_failures):
                failures.append(failure._replace(mask=failure.mask & is_selected))
        return ConfusionCounts(*totals), failures

    # ---- Edge values

    def _to_estimate_queries(self, true_edges: EdgeArray) -> tuple[EdgeArray, Array]:
        """Repeat `true_edges`, which are sorted by graph, for each comparison of their truth.

        Return them with the `graph_index` of the estimate, and the comparison index of each.
        """
        if self.truth.graph_count != len(self.truth_index):
            true_edges = true_edges.select_graphs(self.truth_index)
        comparison_indices = true_edges.graph_index
        estimate_indices = comparison_indices % self.estimate.graph_count
        return true_edges._replace(graph_index=estimate_indices), comparison_indices

    @cached_property
    def squared_error(self) -> MetricOutcome:
        """The sum of the squared differences of all matrix entries.

        To avoid a dense difference, the sum is split. On the true edges it is computed directly.
        Elsewhere the truth is 0, so it is the estimate's sum of squares minus that on those edges.
        """
        estimate = self.estimate
        comparison_count = len(self.truth_index)
        true_edges, comparison_indices = self._to_estimate_queries(self.truth.get_edge_values())
        estimated_values: Array = np.nan_to_num(estimate.lookup_values(true_edges))

        def sum_by_comparison(values: Array) -> Array:
            return np.bincount(comparison_indices, values, comparison_count)

        sum_of_squares = np.zeros(estimate.graph_count)
        nonzero_count = np.zeros(estimate.graph_count)
        for block, _ in estimate.iter_value_blocks("cells"):
            block = np.nan_to_num(block, copy=False)
            sum_of_squares += np.einsum("gi,gi->g", block, block)
            nonzero_count += np.count_nonzero(block, axis=1)
        error_elsewhere: Array = (sum_of_squares - sum_by_comparison(estimated_values**2)).clip(0)
        # Without a nonzero entry elsewhere, that difference is only rounding error.
        error_elsewhere *= nonzero_count > sum_by_comparison(estimated_values != 0)
        error_on_true_edges = sum_by_comparison((estimated_values - true_edges.value) ** 2)

        has_scores = self.truth.has_explicit_scores[self.truth_index] | estimate.has_explicit_scores
        message = "some pairs have no score, which is not 0. Use auroc, or fill them in."
        failures = [PreconditionFailure(has_scores, lambda _: message), *self.mag_failures]
        return error_on_true_edges + error_elsewhere, failures

    @cached_property
    def edge_scores(self) -> NormalizedEdgeScores:
        """The values of the estimates, converted so that higher means stronger."""
        edge_scores = NormalizedEdgeScores(self.estimate, self.evidence, self.candidates)
        if edge_scores.evidence == "magnitude":
            edge_scores.batch = self.estimate.prepare_for_ranking()
        return edge_scores

    def rank_true_edges(self, view: str) -> tuple[TrueItemRanks, list[PreconditionFailure]]:
        """Return the rank of each true item of `view` among the edge scores of its estimate."""
        key = "ranks", view
        if key not in self.cache:
            truth = self.restrict_to_candidates(self.truth, view)
            arcs = truth.edges.to_arcs(VIEW_ITEM_BITS[view])
            arcs = arcs.take(arcs.graph_index.argsort(kind="stable"))
            true_items, comparison_indices = self._to_estimate_queries(arcs)
            failures = self.broadcast_truth_failures(self.truth.edge_score_failures)
            failures += self.edge_scores.failures
            if self.candidates is None:
                failures += _find_partial_rankings(self.edge_scores.batch)
            ranks = rank_true_items(
                self.edge_scores,
                true_items,
                comparison_indices,
                len(self.truth_index),
                view,
                self.pair_counts,
            )
            self.cache[key] = ranks, failures
        return self.cache[key]  # type: ignore[no-any-return]
