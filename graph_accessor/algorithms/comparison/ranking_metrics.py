"""Ranking metrics of edge scores: AUROC, areas under the precision-recall curve, early precision.

An *item* is what a view counts, such as an ordered pair for "arcs" or an unordered pair for
"skeleton". Its *strength* is its score, converted so that higher is stronger. Every metric here
depends only on how many items are stronger than each true item, and how many tie with it. So the
full ranking is never built: `rank_true_items` sorts the strengths one block at a time, and locates
the true items in each block by binary search.

References
----------
Marbach et al. (2012). Wisdom of crowds for robust gene network inference. Nature Methods 9.
    This is the DREAM5 challenge.
Pratapa et al. (2020). Benchmarking algorithms for gene regulatory network inference from
    single-cell transcriptomic data. Nature Methods 17. This is the BEELINE benchmark.
"""

from typing import Literal, NamedTuple

import numpy as np
lazy from scipy.special import digamma

from graph_accessor.algorithms.thresholding import NormalizedEdgeScores, find_kth_strongest
from graph_accessor.core.confusion import PairCounts
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.utils.arrays import mark_run_starts, sort_keys
from graph_accessor.utils.types import Array


def _search_sorted_rows(
    block: Array, row_indices: Array, values: Array, side: Literal["left", "right"]
) -> Array:
    """Return `block[row_indices[i]].searchsorted(values[i], side)` for every i."""
    if len(block) == 1:
        return np.asarray(block[0].searchsorted(values, side))
    # All binary searches advance together, on positions in the flattened block.
    row_length = block.shape[1]
    flat_block = block.ravel()
    is_before = np.less if side == "left" else np.less_equal
    positions: Array = row_indices * row_length
    remaining_length = row_length
    while remaining_length:
        step = max(remaining_length // 2, 1)
        positions += is_before(flat_block[positions + step - 1], values) * step
        remaining_length -= step
    return np.asarray(positions - row_indices * row_length)


class TieGroups(NamedTuple):
    """The groups of equally strong items that contain a true item, by comparison and then rank.

    Attributes
    ----------
    comparison_index
        The comparison of each group.
    stronger_count
        The number of items that are stronger than the group.
    stronger_true_count
        The number of true items among those.
    item_count
        The number of items in the group.
    true_count
        The number of true items in the group.
    """

    comparison_index: Array
    stronger_count: Array
    stronger_true_count: Array
    item_count: Array
    true_count: Array

    @property
    def precision(self) -> Array:
        """The precision of the items that are at least as strong as each group."""
        true_positives: Array = self.stronger_true_count + self.true_count
        predicted_positives: Array = self.stronger_count + self.item_count
        return true_positives / predicted_positives


class TrueItemRanks(NamedTuple):
    """The ranks of the true items of several comparisons of an estimate with a truth.

    Attributes
    ----------
    comparison_index
        The comparison of each true item.
    strength
        The strength that the estimate gives each true item.
    stronger_count
        The number of items that are stronger than each true item.
    tie_count
        The number of items that are as strong as each true item, including itself.
    item_count
        The number of items, true or false, which is the same in every comparison.
    true_count
        The number of true items in each comparison, or NaN if it has none.
    """

    comparison_index: Array
    strength: Array
    stronger_count: Array
    tie_count: Array
    item_count: float
    true_count: Array

    def compute_mean(self, values: Array, comparison_index: Array | None = None) -> Array:
        """Sum `values` by comparison, and divide each sum by the number of true items.

        Pass the `comparison_index` of the values unless there is one value for each true item.
        """
        if comparison_index is None:
            comparison_index = self.comparison_index
        sums = np.bincount(comparison_index, values, len(self.true_count))
        return np.asarray(sums / self.true_count)

    def find_tie_groups(self) -> TieGroups:
        """Group the true items by comparison and strength."""
        group_keys: Array = self.comparison_index * (int(self.item_count) + 1) + self.stronger_count
        group_keys, order = sort_keys(group_keys.astype(np.intp))
        group_starts = mark_run_starts(group_keys).nonzero()[0]
        sorted_comparisons: Array = self.comparison_index[order]
        group_comparisons: Array = sorted_comparisons[group_starts]
        first_items = order[group_starts]
        return TieGroups(
            comparison_index=group_comparisons,
            stronger_count=self.stronger_count[first_items],
            stronger_true_count=group_starts - sorted_comparisons.searchsorted(group_comparisons),
            item_count=self.tie_count[first_items],
            true_count=np.diff(group_starts, append=len(group_keys)),
        )


def _compute_absent_strengths(
    scores: NormalizedEdgeScores, view: str, pair_counts: PairCounts
) -> Array:
    """Return the strength of the items that have no value, for each estimate.

    In a weighted graph they have the weight 0. Among edge scores they rank last.
    """
    batch = scores.batch
    absent_strengths = np.full(batch.graph_count, -np.inf)
    if scores.evidence != "low" and (
        batch.has_implicit_zeros
        or pair_counts != PairCounts.from_node_count(batch.node_count, batch.lag_values)
        or view == "cells"
    ):
        absent_strengths[~batch.is_absent_pair_unscored] = 0
    return absent_strengths


def rank_true_items(
    scores: NormalizedEdgeScores,
    true_items: EdgeArray,
    comparison_index: Array,
    comparison_count: int,
    view: str,
    pair_counts: PairCounts,
) -> TrueItemRanks:
    """Rank each true item among all items of its estimate.

    Parameters
    ----------
    scores
        The edge scores of the estimates.
    true_items
        The true items of all comparisons. Their `graph_index` refers to `scores.batch`.
    comparison_index
        The comparison of each true item.
    comparison_count
        The number of comparisons.
    view
        The view that defines the items.
    pair_counts
        The numbers of evaluated pairs.
    """
    graph_count = scores.batch.graph_count
    item_count = pair_counts.count_items(view)
    strengths = scores.lookup_strengths(true_items)
    if view == "skeleton":
        mirror_strengths = scores.lookup_strengths(true_items.swap_endpoints())
        pair_strengths: Array = np.fmax(strengths, mirror_strengths)
        strengths = np.where(true_items.lag == 0, pair_strengths, strengths)
    absent_strengths = _compute_absent_strengths(scores, view, pair_counts)
    is_absent: Array = np.isnan(strengths)
    strengths = np.where(is_absent, absent_strengths[true_items.graph_index], strengths)
    # With one estimate, the search is `searchsorted`, which is faster for sorted queries.
    order = strengths.argsort() if graph_count == 1 else np.arange(len(strengths))
    strengths = strengths[order]
    graph_index = true_items.graph_index[order]

    stronger_counts: Array = np.zeros(len(strengths))
    tie_counts: Array = np.zeros(len(strengths))
    absent_counts: Array = np.full(graph_count, item_count)
    all_graphs = np.arange(graph_count)
    infinity = np.full(graph_count, np.inf)
    for block in scores.iter_strength_blocks(view):
        block.sort()  # NaN sorts after infinity.
        scored_counts = _search_sorted_rows(block, all_graphs, infinity, "right")
        tie_starts = _search_sorted_rows(block, graph_index, strengths, "left")
        tie_stops = _search_sorted_rows(block, graph_index, strengths, "right")
        stronger_counts = stronger_counts + scored_counts[graph_index] - tie_stops
        tie_counts = tie_counts + tie_stops - tie_starts
        absent_counts = absent_counts - scored_counts
    stronger_counts += absent_counts[graph_index] * (absent_strengths[graph_index] > strengths)
    tie_counts += absent_counts[graph_index] * (absent_strengths[graph_index] == strengths)

    true_counts = np.bincount(comparison_index, minlength=comparison_count)
    return TrueItemRanks(
        comparison_index=comparison_index[order],
        strength=strengths,
        stronger_count=stronger_counts,
        tie_count=tie_counts,
        item_count=item_count,
        true_count=np.where(true_counts, true_counts, np.nan),
    )


def compute_auroc(ranks: TrueItemRanks) -> Array:
    """Return the area under the ROC curve of each comparison, in which a tie counts one half.

    It is NaN unless the comparison has both a true and a false item.
    """
    false_counts: Array = ranks.item_count - ranks.true_count
    false_counts = np.where(ranks.true_count < ranks.item_count, false_counts, np.nan)
    mean_stronger_count = ranks.compute_mean(ranks.stronger_count + ranks.tie_count / 2)
    # On average, half of the true items are among those (the Mann-Whitney U statistic).
    mean_stronger_false_count: Array = mean_stronger_count - ranks.true_count / 2
    return np.asarray(1 - mean_stronger_false_count / false_counts)


def compute_average_precision(ranks: TrueItemRanks) -> Array:
    """Return the mean, over true items, of the precision at the threshold that just admits each."""
    groups = ranks.find_tie_groups()
    true_positives: Array = groups.stronger_true_count + groups.true_count
    predicted_positives: Array = groups.stronger_count + groups.item_count
    precision_sums: Array = groups.true_count * true_positives / predicted_positives
    return ranks.compute_mean(precision_sums, groups.comparison_index)


def compute_trapezoid_auprc(ranks: TrueItemRanks) -> Array:
    """Return the area under the precision-recall curve, interpolated linearly between thresholds.

    The curve starts at precision 1, as in BEELINE.
    """
    groups = ranks.find_tie_groups()
    is_first: Array = groups.stronger_count == 0
    denominators: Array = np.maximum(groups.stronger_count, 1)
    previous_precision: Array = (groups.stronger_true_count + is_first) / denominators
    areas: Array = groups.true_count * (previous_precision + groups.precision) / 2
    return ranks.compute_mean(areas, groups.comparison_index)


def compute_dream5_auprc(ranks: TrueItemRanks) -> Array:
    """Return the area under the precision-recall curve, interpolated linearly between ranks.

    As in DREAM5, the true items of a tie are spread evenly over its ranks, the curve starts at the
    first rank, and the area is divided by its maximum, 1 - 1 / (number of true items).
    """
    groups = ranks.find_tie_groups()
    stronger_count = groups.stronger_count
    true_fraction: Array = groups.true_count / groups.item_count
    # The precision at rank j of a group is
    #     (stronger_true_count + true_fraction * j) / (stronger_count + j),
    # so its sum over j needs a difference of harmonic numbers, which digamma gives.
    harmonic_sums = digamma(stronger_count + groups.item_count + 1) - digamma(stronger_count + 1)
    excess_true_count: Array = groups.stronger_true_count - true_fraction * stronger_count
    precision_sums: Array = groups.true_count + excess_true_count * harmonic_sums

    denominators: Array = np.maximum(stronger_count, 1)
    previous_precision: Array = groups.stronger_true_count / denominators
    # Before the first rank, this value cancels the first trapezoid.
    previous_precision = np.where(stronger_count > 0, previous_precision, -true_fraction)
    end_corrections: Array = (previous_precision - groups.precision) / 2
    group_areas: Array = true_fraction * (precision_sums + end_corrections)
    areas = ranks.compute_mean(group_areas, groups.comparison_index)
    max_areas: Array = 1 - 1 / ranks.true_count
    max_areas = np.where(ranks.true_count > 1, max_areas, np.nan)
    return areas / max_areas


def compute_early_precision(ranks: TrueItemRanks, scores: NormalizedEdgeScores, view: str) -> Array:
    """Return the precision of the k strongest items, where k is the number of true items.

    Items that tie with the k-th are included. Items at the minimum strength never are.
    """
    graph_count = scores.batch.graph_count
    comparison_count = len(ranks.true_count)
    k_by_comparison: Array = np.nan_to_num(ranks.true_count, nan=1).astype(np.intp)
    # One estimate may be compared with several truths.
    graph_index: Array = np.arange(comparison_count) % graph_count
    thresholds = np.zeros(comparison_count)
    selected_counts = np.zeros(comparison_count)
    lowest_threshold = np.nextafter(scores.minimum_strength, 1)
    for k in np.unique(k_by_comparison).tolist():
        graph_thresholds: Array = np.maximum(find_kth_strongest(scores, k, view), lowest_threshold)
        passing_counts: Array = np.zeros(graph_count)
        for block in scores.iter_strength_blocks(view):
            passing_counts += (block >= graph_thresholds[:, None]).sum(axis=1)
        has_k = k_by_comparison == k
        thresholds[has_k] = graph_thresholds[graph_index[has_k]]
        selected_counts[has_k] = passing_counts[graph_index[has_k]]

    is_selected: Array = ranks.strength >= thresholds[ranks.comparison_index]
    if scores.evidence == "high":
        # In a weighted graph, an absent pair has the strength 0 but is not a prediction.
        is_zero_scored = scores.batch.is_absent_pair_unscored[graph_index[ranks.comparison_index]]
        is_selected &= (ranks.strength != 0) | is_zero_scored
    true_positives = np.bincount(ranks.comparison_index, is_selected, comparison_count)
    denominators: Array = np.maximum(selected_counts, 1)
    precision: Array = true_positives / denominators
    precision[np.isnan(ranks.true_count)] = np.nan
    return precision
