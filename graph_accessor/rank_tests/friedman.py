"""Friedman's test, its variants and its post hoc comparisons (Demšar, 2006).

Every function takes `ranks` of shape (problems, algorithms), in which 1 is best. As in the paper,
n is the number of problems and k the number of algorithms. For the test "friedman" the ranks are
within each problem, and for "aligned" they are over the entire table.
"""

from collections.abc import Hashable
from math import factorial
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
lazy from scipy import stats

from graph_accessor.rank_tests.multiple_testing import (
    AdjustmentProcedure,
    compute_adjusted_p_values,
)
from graph_accessor.rank_tests.null_distribution import (
    MAX_PROBLEMS_FOR_PERMUTATION,
    AsymptoticNull,
    NullDistribution,
    PermutationNull,
    drop_fully_tied_problems,
)
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_suggestion, format_value
from graph_accessor.utils.types import Array

type RankTest = Literal["friedman", "aligned"]


class Omnibus(NamedTuple):
    """The result of a test of whether any of the algorithms differ.

    Attributes
    ----------
    statistic : float
        The test statistic.
    p_value : float
        The p-value for the null hypothesis that all algorithms perform equally.
    """

    statistic: float
    p_value: float


def _compute_between_sum_of_squares(ranks: Array) -> float:
    """Return k - 1 times the sum of the squared deviations of the algorithms' rank sums."""
    rank_sums = ranks.sum(axis=0)
    squared_deviations = (rank_sums - rank_sums.mean()) ** 2
    return float((len(rank_sums) - 1) * squared_deviations.sum())


def build_null_distribution(
    ranks: Array, test: RankTest, exact: bool | None = None, seed: int = 0
) -> NullDistribution:
    """Return the permutation distribution of `ranks` if `exact`, or else the asymptotic one.

    If `exact` is None, the number of problems decides. `seed` is for random permutations.
    """
    if exact is None:
        exact = len(drop_fully_tied_problems(ranks)) <= MAX_PROBLEMS_FOR_PERMUTATION
    if exact:
        return PermutationNull(ranks, seed)
    n, k = ranks.shape
    # The variance of the difference between two mean ranks.
    variance = k * (k + 1) / (6 * n) if test == "friedman" else k * (n * k + 1) / 6
    return AsymptoticNull(algorithm_count=k, standard_error=n * np.sqrt(variance))


def run_omnibus_test(ranks: Array, test: RankTest, null_distribution: NullDistribution) -> Omnibus:
    """Run Friedman's test with the tie correction, or Hodges and Lehmann's on aligned ranks.

    SciPy's Friedman test accepts neither two algorithms nor scores that are all tied.
    """
    k = ranks.shape[1]
    if test == "friedman":
        squared_rank_sum = (ranks**2).sum()
    else:
        # The sum of the squares of 1 to ranks.size, so without a correction for ties.
        squared_rank_sum = ranks.size * (ranks.size + 1) * (2 * ranks.size + 1) / 6
    between_algorithms = _compute_between_sum_of_squares(ranks)
    within_problems = squared_rank_sum - (ranks.sum(axis=1) ** 2).sum() / k
    # If all scores are tied, both terms are 0.
    statistic = float(between_algorithms / within_problems) if between_algorithms else 0.0
    if isinstance(null_distribution, PermutationNull):
        return Omnibus(statistic, null_distribution.compute_omnibus_p_value(ranks.sum(axis=0)))
    return Omnibus(statistic, float(stats.chi2.sf(statistic, k - 1)))


def run_iman_davenport_test(ranks: Array, null_distribution: NullDistribution) -> Omnibus:
    """Run the F test that is derived from Friedman's statistic without the tie correction."""
    n, k = ranks.shape
    chi_square = _compute_between_sum_of_squares(ranks) * 12 / (n * k * (k * k - 1))
    denominator = n * (k - 1) - chi_square
    statistic = (n - 1) * chi_square / denominator if denominator > 0 else np.inf
    if isinstance(null_distribution, PermutationNull):
        return Omnibus(statistic, null_distribution.compute_omnibus_p_value(ranks.sum(axis=0)))
    if denominator <= 0:
        # Every problem gives the same order. F is infinite, but that has a positive probability.
        return Omnibus(statistic, (1 / factorial(k)) ** (n - 1))
    return Omnibus(statistic, float(stats.f.sf(statistic, k - 1, (k - 1) * (n - 1))))


def _list_compared_pairs(
    rank_sums: Array, algorithm_labels: pd.Index, control: Hashable
) -> tuple[Array, Array]:
    """Return the indices of the first and of the second algorithm of each comparison.

    The first is `control`, or the better of the two if `control` is None.
    """
    best_to_worst = rank_sums.argsort(kind="stable")
    if control is None:
        better_positions, worse_positions = np.triu_indices(len(best_to_worst), 1)
        return best_to_worst[better_positions], best_to_worst[worse_positions]
    if control not in algorithm_labels.tolist():
        raise GraphError(
            f"control={format_value(control)} is not among the algorithms"
            f"{format_suggestion(control, algorithm_labels)}: "
            f"{format_labels(algorithm_labels, 20)}."
        )
    control_index = algorithm_labels.get_loc(control)
    other_indices = best_to_worst[best_to_worst != control_index]
    return np.full(len(other_indices), control_index), other_indices


def compare_algorithm_pairs(
    ranks: Array,
    algorithm_labels: pd.Index,
    null_distribution: NullDistribution,
    adjust: AdjustmentProcedure,
    control: Hashable,
    alpha: float,
) -> pd.DataFrame:
    """Test all pairs of algorithms, or each against `control`, and return `Ranking.pairs`.

    The rows are sorted by decreasing difference in rank.
    """
    # Unlike mean ranks, rank sums have no rounding error, so equal differences compare equal.
    rank_sums = ranks.sum(axis=0)
    first_indices, second_indices = _list_compared_pairs(rank_sums, algorithm_labels, control)
    differences: Array = abs(rank_sums[second_indices] - rank_sums[first_indices])
    row_order = np.argsort(-differences, kind="stable")
    first_indices = first_indices[row_order]
    second_indices = second_indices[row_order]
    raw_p_values, adjusted_p_values = compute_adjusted_p_values(
        adjust,
        null_distribution,
        rank_sum_differences=differences[row_order],
        first_indices=first_indices,
        second_indices=second_indices,
        algorithm_count=len(algorithm_labels),
    )
    return pd.DataFrame(
        {
            "a": algorithm_labels[first_indices],
            "b": algorithm_labels[second_indices],
            "p_raw": raw_p_values,
            "p_adjusted": adjusted_p_values,
            "significant": adjusted_p_values <= alpha,
        }
    )


def find_nonsignificant_groups(
    ranked_labels: pd.Index, pairs: pd.DataFrame, control: Hashable
) -> list[list[Hashable]]:
    """Return the maximal groups of algorithms without a significant difference in `pairs`.

    With a `control`, there is at most one group: the algorithms that do not differ from it.
    `ranked_labels` is sorted by mean rank. Adjusted p-values decrease as the difference in rank
    increases, so each group is a contiguous slice of it.
    """
    nonsignificant_pairs = pairs[~pairs["significant"]]
    if nonsignificant_pairs.empty:
        return []
    pair_positions = [ranked_labels.get_indexer(nonsignificant_pairs[name]) for name in ("a", "b")]
    starts, ends = np.sort(pair_positions, axis=0)
    if control is not None:
        return [ranked_labels[starts.min() : ends.max() + 1].tolist()]
    groups = []
    previous_end = 0
    for start in np.unique(starts):
        end = ends[starts == start].max()
        if end > previous_end:  # Otherwise the previous group contains this one.
            groups.append(ranked_labels[start : end + 1].tolist())
            previous_end = end
    return groups
