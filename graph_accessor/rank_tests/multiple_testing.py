"""Adjust the p-values of pairwise comparisons for multiple testing.

García and Herrera (2008), JMLR 9, describe the procedures for all pairs of algorithms.
"""

from math import comb
from typing import Literal

import numpy as np

from graph_accessor.rank_tests.null_distribution import NullDistribution, compute_nemenyi_p_values
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_option, get_literal_values

type AdjustmentProcedure = Literal["nemenyi", "holm", "shaffer", "bergmann-hommel", "finner"]

# The procedure enumerates all partitions of the algorithms: 21,147 for 9, and 115,975 for 10.
MAX_BERGMANN_HOMMEL_ALGORITHMS = 9


def check_adjustment_procedure(
    adjust: AdjustmentProcedure, algorithm_count: int, *, has_control: bool
) -> None:
    """Raise GraphError if the procedure `adjust` does not apply to the requested comparisons."""
    check_option("adjust", adjust, get_literal_values(AdjustmentProcedure))
    if has_control and adjust not in ("holm", "finner"):
        raise GraphError(
            f"adjust={adjust!r} compares all pairs. With a control, use 'holm' or 'finner'."
        )
    if adjust == "finner" and not has_control:
        raise GraphError("adjust='finner' compares each algorithm with a control. Pass control=.")
    if adjust == "bergmann-hommel" and algorithm_count > MAX_BERGMANN_HOMMEL_ALGORITHMS:
        raise GraphError(
            "adjust='bergmann-hommel' enumerates every partition of the algorithms, so it supports "
            f"at most {MAX_BERGMANN_HOMMEL_ALGORITHMS}, got {algorithm_count}. Use 'shaffer'."
        )


def apply_holm_correction(p_values: Array) -> Array:
    """Return Holm's adjusted p-values, which are valid under any dependence between the tests.

    `p_values` may be in any order. NaN stays NaN and does not count as a test.
    """
    order = np.argsort(p_values)
    test_count = np.count_nonzero(~np.isnan(p_values))
    remaining_counts = test_count - np.arange(len(p_values))
    sorted_adjusted: Array = np.maximum.accumulate(remaining_counts * p_values[order])
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.minimum(sorted_adjusted, 1)
    return adjusted


def _compute_shaffer_factors(algorithm_count: int) -> Array:
    """Return, for each step, the maximum number of hypotheses that can still be true.

    Equality is transitive, so only certain numbers of pairs can be equal at once (Shaffer, 1986).
    """
    # Element k holds those numbers for k algorithms: one group of equal ones, plus the remainder.
    possible_counts = [{0}]
    for k in range(1, algorithm_count + 1):
        possible_counts.append(
            {
                comb(group_size, 2) + count
                for group_size in range(1, k + 1)
                for count in possible_counts[k - group_size]
            }
        )
    sorted_counts = np.array(sorted(possible_counts[-1]))
    unrejected_counts = np.arange(sorted_counts[-1], 0, -1)
    return np.asarray(sorted_counts[sorted_counts.searchsorted(unrejected_counts, "right") - 1])


def _enumerate_partitions(algorithm_count: int) -> Array:
    """Return a row for each partition of the algorithms, with the group index of each."""
    partitions = [[0]]
    for _ in range(algorithm_count - 1):
        # The next algorithm is added to an existing group, or starts another.
        partitions = [
            [*partition, group_index]
            for partition in partitions
            for group_index in range(max(partition) + 2)
        ]
    return np.array(partitions)


def _compute_bergmann_hommel_bounds(
    sorted_p_values: Array, first_indices: Array, second_indices: Array, algorithm_count: int
) -> Array:
    """Return, for each pair, the greatest Bonferroni p-value of a partition that groups it."""
    partitions = _enumerate_partitions(algorithm_count)
    is_same_group = partitions[:, first_indices] == partitions[:, second_indices]
    # The p-values are sorted, so the first pair within a group has the partition's minimum.
    min_p_values = sorted_p_values[is_same_group.argmax(axis=1)]
    partition_bounds = is_same_group.sum(axis=1) * min_p_values
    return np.asarray((is_same_group * partition_bounds[:, None]).max(axis=0))


def compute_adjusted_p_values(
    adjust: AdjustmentProcedure,
    null_distribution: NullDistribution,
    rank_sum_differences: Array,
    first_indices: Array,
    second_indices: Array,
    algorithm_count: int,
) -> tuple[Array, Array]:
    """Return the raw and the adjusted p-values of pairs of algorithms.

    Pair i compares `first_indices[i]` with `second_indices[i]`. The absolute
    `rank_sum_differences` must be in decreasing order, so that the raw p-values increase.
    """
    p_values = null_distribution.compute_pairwise_p_values(rank_sum_differences)
    if adjust == "nemenyi":
        bounds = compute_nemenyi_p_values(null_distribution, rank_sum_differences, algorithm_count)
    elif adjust == "holm":
        bounds = apply_holm_correction(p_values)
    elif adjust == "shaffer":
        bounds = _compute_shaffer_factors(algorithm_count) * p_values
    elif adjust == "finner":
        # 1 - (1 - p) ** (tests / step), in a form that is accurate for small p.
        steps = np.arange(1, len(p_values) + 1)
        with np.errstate(divide="ignore"):
            bounds = -np.expm1(np.log1p(-p_values) * len(p_values) / steps)
    else:
        bounds = _compute_bergmann_hommel_bounds(
            p_values, first_indices, second_indices, algorithm_count
        )
    # Equal raw p-values get the greatest of their bounds, so the algorithm order has no effect.
    last_tied_indices = p_values.searchsorted(p_values, "right") - 1
    monotonic_bounds: Array = np.maximum.accumulate(bounds)
    return p_values, monotonic_bounds[last_tied_indices].clip(max=1)
