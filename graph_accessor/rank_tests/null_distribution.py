"""The distribution of the algorithms' rank sums under the null hypothesis of equal performance.

Under that hypothesis, every permutation of the ranks within a problem is equally likely. A
"difference" in this module is the absolute difference between the rank sums of two algorithms.
"""

from functools import cached_property
from itertools import permutations
from math import factorial, prod
from typing import NamedTuple

import numpy as np
lazy from scipy import signal, stats

from graph_accessor.utils.types import Array

MAX_PROBLEMS_FOR_PERMUTATION = 100
PERMUTATION_DRAW_COUNT = 19_999
# The greatest number of rank-sum vectors in one step of the exact enumeration.
_MAX_ENUMERATED_VECTORS = 200_000
_MIN_FFT_LENGTH = 500
# Replaces the zero or negative probabilities that result from underflow or the FFT's rounding.
_MIN_PROBABILITY = 1e-300


def drop_fully_tied_problems(ranks: Array) -> Array:
    """Return the rows of `ranks` in which not all algorithms are tied."""
    return np.asarray(ranks[np.ptp(ranks, axis=1) > 0])


class AsymptoticNull:
    """The large-sample approximation, in which a difference is normal with `standard_error`."""

    p_value_method = "large-sample"

    def __init__(self, algorithm_count: int, standard_error: float) -> None:
        self._algorithm_count = algorithm_count
        self._standard_error = standard_error

    def compute_pairwise_p_values(self, differences: Array) -> Array:
        """Return the probability that two given algorithms differ by at least `differences`."""
        return np.asarray(2 * stats.norm.sf(differences / self._standard_error))

    def compute_range_p_values(self, differences: Array) -> Array:
        """Return the probability that any two algorithms differ by at least `differences`."""
        studentized_ranges: Array = differences / self._standard_error * np.sqrt(2)
        # SciPy integrates numerically for each value, so duplicates are evaluated once.
        unique_ranges, inverse = np.unique(studentized_ranges, return_inverse=True)
        p_values = stats.studentized_range.sf(unique_ranges, self._algorithm_count, np.inf)
        return np.asarray(p_values[inverse])

    def compute_critical_difference(self, alpha: float) -> float:
        """Return the smallest difference that is significant at `alpha` in Nemenyi's test."""
        quantile = stats.studentized_range.isf(alpha, self._algorithm_count, np.inf)
        return float(quantile * self._standard_error / np.sqrt(2))


class _ExactDistribution(NamedTuple):
    """Every possible sorted vector of doubled rank sums, as a row, with its probability."""

    rank_sums: Array
    probabilities: Array


class PermutationNull:
    """The permutation distribution of `ranks`, of shape (problems, algorithms), including ties.

    Pairwise p-values are always exact. The joint distribution of all rank sums is enumerated if it
    is small enough, and otherwise sampled with `seed`. Tied ranks are multiples of 0.5, so all
    ranks are doubled internally to make them integers.
    """

    def __init__(self, ranks: Array, seed: int) -> None:
        # Sorting makes the random draws independent of the order of problems and algorithms.
        doubled_ranks: Array = np.rint(2 * drop_fully_tied_problems(ranks)).astype(np.int64)
        doubled_ranks = np.sort(doubled_ranks)
        doubled_ranks = doubled_ranks[np.lexsort(doubled_ranks.T)]
        # Shifting a problem's ranks changes no difference, so each row starts at 0.
        self._doubled_ranks = doubled_ranks - doubled_ranks[:, :1]
        self._algorithm_count = ranks.shape[1]
        self._seed = seed

    @property
    def p_value_method(self) -> str:
        """The value of `Ranking.p_values`."""
        return "permutation" if self._exact_distribution is None else "exact"

    @cached_property
    def _exact_distribution(self) -> _ExactDistribution | None:
        """The joint distribution, built one problem at a time; None if it is too large.

        The algorithms are exchangeable, so vectors that are equal after sorting are merged.
        """
        algorithm_count = self._algorithm_count
        if factorial(algorithm_count) > _MAX_ENUMERATED_VECTORS:
            return None
        orders = np.array(list(permutations(range(algorithm_count))))
        rank_sums: Array = np.zeros((1, algorithm_count), np.int64)
        probabilities: Array = np.ones(1)
        for problem_ranks in self._doubled_ranks:
            if len(rank_sums) * len(orders) > _MAX_ENUMERATED_VECTORS:
                return None
            next_sums: Array = rank_sums[:, None] + problem_ranks[orders]
            next_sums = np.sort(next_sums.reshape(-1, algorithm_count))
            key_shape = next_sums.max(axis=0) + 1
            if prod(key_shape.tolist()) > np.iinfo(np.int64).max:
                return None
            keys = np.ravel_multi_index(next_sums.T, key_shape)
            _, first_indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
            rank_sums = next_sums[first_indices]
            probabilities = np.bincount(inverse, probabilities.repeat(len(orders))) / len(orders)
        return _ExactDistribution(rank_sums, probabilities)

    @cached_property
    def _null_rank_sums(self) -> Array:
        """The doubled rank sums of the exact distribution, or else of random permutations."""
        if self._exact_distribution is not None:
            return self._exact_distribution.rank_sums
        rng = np.random.default_rng(self._seed)
        rank_sums = np.zeros((PERMUTATION_DRAW_COUNT, self._algorithm_count), np.int64)
        for problem_ranks in self._doubled_ranks:
            rank_sums += rng.permuted(np.broadcast_to(problem_ranks, rank_sums.shape), axis=1)
        return rank_sums

    def _compute_p_values(self, null_statistics: Array, observed: Array) -> Array:
        """Return P(statistic >= `observed`), given its value for each row of `_null_rank_sums`."""
        order = null_statistics.argsort()
        smaller_counts = null_statistics[order].searchsorted(observed)
        if self._exact_distribution is None:
            # The observed ranks count as one more draw, so the p-value is never 0.
            draw_count = PERMUTATION_DRAW_COUNT + 1
            return np.asarray((draw_count - smaller_counts) / draw_count)
        tail_probabilities = _compute_upper_tails(self._exact_distribution.probabilities[order])
        return tail_probabilities[smaller_counts]

    def compute_omnibus_p_value(self, rank_sums: Array) -> float:
        """Return the probability of rank sums whose variance is at least that of `rank_sums`."""
        observed = _compute_scaled_variance(np.rint(2 * rank_sums).astype(np.int64))
        null_statistics = _compute_scaled_variance(self._null_rank_sums)
        return float(self._compute_p_values(null_statistics, observed))

    @cached_property
    def _pairwise_tails(self) -> Array:
        """Element i is the probability that the doubled difference of two algorithms is >= i."""
        is_distinct_pair = ~np.eye(self._algorithm_count, dtype=bool)
        # The distribution of the signed difference, which is symmetric about its middle element.
        probabilities: Array = np.ones(1)
        for problem_ranks in self._doubled_ranks:
            signed_differences = (problem_ranks[:, None] - problem_ranks)[is_distinct_pair]
            max_difference = problem_ranks[-1]
            kernel = np.bincount(signed_differences + max_difference) / is_distinct_pair.sum()
            # Direct convolution keeps tiny probabilities exact, but is too slow for the wide
            # kernels of aligned ranks.
            method = "direct" if len(kernel) < _MIN_FFT_LENGTH else "fft"
            probabilities = signal.convolve(probabilities, kernel, method=method)
        zero_index = len(probabilities) // 2
        absolute: Array = np.r_[probabilities[zero_index], 2 * probabilities[zero_index + 1 :]]
        return _compute_upper_tails(absolute.clip(min=_MIN_PROBABILITY))

    def compute_pairwise_p_values(self, differences: Array) -> Array:
        """Return the probability that two given algorithms differ by at least `differences`."""
        doubled_differences: Array = np.rint(2 * differences).astype(int)
        return np.asarray(self._pairwise_tails[doubled_differences])

    def compute_range_p_values(self, differences: Array) -> Array:
        """Return the probability that any two algorithms differ by at least `differences`."""
        null_ranges: Array = np.ptp(self._null_rank_sums, axis=1)
        return self._compute_p_values(null_ranges, np.rint(2 * differences))

    def compute_critical_difference(self, alpha: float) -> float:
        """Return the smallest difference that is significant at `alpha` in Nemenyi's test.

        It is infinite if no possible difference is significant.
        """
        possible_differences = np.arange(len(self._pairwise_tails) - 1) / 2
        p_values = compute_nemenyi_p_values(self, possible_differences, self._algorithm_count)
        return float(possible_differences[p_values <= alpha].min(initial=np.inf))


type NullDistribution = AsymptoticNull | PermutationNull


def _compute_scaled_variance(rank_sums: Array) -> Array:
    """Return a constant multiple of the variance of integer `rank_sums` along the last axis.

    The deviations are scaled to integers and sorted, so permuted vectors give identical floats.
    """
    algorithm_count = rank_sums.shape[-1]
    deviations: Array = algorithm_count * rank_sums - rank_sums.sum(axis=-1, keepdims=True)
    squares: Array = np.sort(deviations).astype(float) ** 2
    return np.asarray(squares.sum(axis=-1))


def _compute_upper_tails(probabilities: Array) -> Array:
    """Return the probability of each outcome or any later one, followed by a 0."""
    tails: Array = np.r_[probabilities[::-1].cumsum()[::-1], 0].clip(max=1)
    tails[0] = 1  # The sum of all probabilities can have a rounding error.
    return tails


def compute_nemenyi_p_values(
    null_distribution: NullDistribution, differences: Array, algorithm_count: int
) -> Array:
    """Return the p-values of Nemenyi's test for `differences` of rank sums.

    The true value lies between the pairwise p-value and its Bonferroni adjustment. Clipping to that
    range corrects the far tail, where sampling and numerical integration are inaccurate.
    """
    pairwise_p_values = null_distribution.compute_pairwise_p_values(differences)
    bonferroni_p_values = pairwise_p_values * algorithm_count * (algorithm_count - 1) / 2
    range_p_values = null_distribution.compute_range_p_values(differences)
    return np.asarray(range_p_values.clip(pairwise_p_values, bonferroni_p_values))
