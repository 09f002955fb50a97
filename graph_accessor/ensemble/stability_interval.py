"""The stability index and a confidence interval that is valid for few runs.

The *instability*, 1 - stability, is the sum of the items' sample variances, divided by its value
for random sets of the same size. Its variance is estimated by the linearized jackknife, which
converges to Theorem 7 of Nogueira, Sechidis and Brown (2018). That estimate is 0 whenever all runs
are equally far from their mean, which is common among few runs, so two other estimates bound it
from below. The instability is a scaled count of deviations, so its interval is the gamma interval
of Fay and Feuer (1997), which has a positive width even if no run deviates.

References
----------
Fay and Feuer (1997). Confidence intervals for directly standardized rates: a method based on the
    gamma distribution. Statistics in Medicine 16.
Bai and Saranadasa (1996). Effect of high dimension: by an example of a two sample problem.
    Statistica Sinica 6.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy.special import gammaincinv, ndtri, stdtrit

from graph_accessor.utils.types import Array


class RunOverlaps(NamedTuple):
    """The statistics of the runs' item sets that determine the index and its interval.

    Attributes
    ----------
    possible_item_count
        The number of items that a run could have.
    frequencies
        The fraction of the runs that have each item, for the items that any run has.
    run_sizes
        The number of items of each run.
    mean_overlaps
        The mean number of items that each run shares with a run, itself included.
    pairwise_overlaps
        The number of items that each pair of runs shares, or None if there are too many runs.
    """

    possible_item_count: float
    frequencies: Array
    run_sizes: Array
    mean_overlaps: Array
    pairwise_overlaps: Array | None


def _estimate_jackknife_variance(overlaps: RunOverlaps, size_coefficient: float) -> float:
    """Estimate the variance of the unscaled instability from the influence of each run."""
    run_count = len(overlaps.run_sizes)
    # The squared distance of each run from the mean run, up to a constant.
    distances = overlaps.run_sizes - 2 * overlaps.mean_overlaps
    pseudovalues = run_count / (run_count - 2) * distances - size_coefficient * overlaps.run_sizes
    # Sorting makes the rounding errors independent of the chunking.
    return float(np.sort(pseudovalues).var(ddof=1) / run_count)


def _estimate_independent_item_variance(overlaps: RunOverlaps, size_coefficient: float) -> float:
    """Estimate the variance of the unscaled instability if the items vary independently."""
    run_count = len(overlaps.run_sizes)
    frequencies = overlaps.frequencies
    item_variances = frequencies * (1 - frequencies)
    linear_term = ((1 - 2 * frequencies - size_coefficient) ** 2 * item_variances).sum()
    quadratic_term = 2 * (item_variances**2).sum() / (run_count - 1)
    return float((linear_term + quadratic_term) / run_count)


def _estimate_second_order_variance(overlaps: RunOverlaps) -> float:
    """Estimate the second-order term of that variance, which is large if items vary together.

    It is proportional to the trace of the squared covariance matrix of the items, whose estimate
    is that of Bai and Saranadasa (1996).
    """
    if overlaps.pairwise_overlaps is None:
        return 0.0
    run_count = len(overlaps.run_sizes)
    means = overlaps.mean_overlaps
    centered_gram = overlaps.pairwise_overlaps - means - means[:, None] + means.mean()
    sum_of_squares = (centered_gram**2).sum() - np.trace(centered_gram) ** 2 / (run_count - 1)
    squared_covariance_trace = sum_of_squares / ((run_count - 2) * (run_count + 1))
    return float(2 * squared_covariance_trace / (run_count * (run_count - 1)))


def _compute_gamma_quantile(mean: float, variance: float, probability: float) -> float:
    if not (mean and variance):
        return mean
    return float(gammaincinv(mean**2 / variance, probability) * variance / mean)


def estimate_stability(overlaps: RunOverlaps, confidence: float) -> tuple[float, float, float]:
    """Return the index and its lower and upper limits. Two runs give the index's whole range."""
    run_count = len(overlaps.run_sizes)
    frequencies = overlaps.frequencies
    density = frequencies.sum() / overlaps.possible_item_count
    # The expected `variance_sum` if the runs selected their items at random.
    null_variance_sum = overlaps.possible_item_count * density * (1 - density)
    variance_sum = run_count / (run_count - 1) * (frequencies * (1 - frequencies)).sum()
    instability = variance_sum / null_variance_sum
    min_stability = -1 / (run_count - 1)
    if run_count == 2:
        return 1 - instability, min_stability, 1

    # The size of a run also changes `null_variance_sum`.
    size_coefficient = instability * (1 - 2 * density)
    upper_probability = (1 + confidence) / 2
    t_inflation = (stdtrit(run_count - 1, upper_probability) / ndtri(upper_probability)) ** 2
    variance = max(
        t_inflation * _estimate_jackknife_variance(overlaps, size_coefficient),
        _estimate_independent_item_variance(overlaps, size_coefficient),
        _estimate_second_order_variance(overlaps),
    )
    # What one more deviation, of one item in one run, adds to `variance_sum`.
    increment = 1 / run_count
    lower_sum = _compute_gamma_quantile(variance_sum, variance, 1 - upper_probability)
    upper_sum = _compute_gamma_quantile(
        variance_sum + increment, variance + increment**2, upper_probability
    )
    ci_low = max(1 - max(upper_sum, variance_sum) / null_variance_sum, min_stability)
    ci_high = 1 - min(lower_sum, variance_sum) / null_variance_sum
    return 1 - instability, ci_low, ci_high
