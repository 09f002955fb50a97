"""Standard errors and confidence intervals that allow for clusters of dependent rows.

The estimate is a ratio of sums over rows. With r_g the ratio without cluster g, of G clusters, the
delete-one-cluster jackknife gives

    se² = (G − 1) / G · Σ_g (r_g − mean(r))².

Unlike the delta method, the jackknife detects that a single row or subject determines the ratio.

The 95% confidence interval is estimate ± se · t, with two corrections for the case that a few
clusters dominate the variance:

- The variance is then itself uncertain. The degrees of freedom of t are at most
  2G / (kurtosis − 1), by Satterthwaite's approximation.
- The estimate then more often errs away from the side of these clusters. The interval is extended
  on that side by se · |skewness| · (2z² + 1) / (6 √G), the first term of the Edgeworth expansion
  of a studentized mean, with z = 1.96.
"""

import numpy as np
lazy from scipy.special import stdtrit

from graph_accessor.observations.array_math import FloatArray, IndexArray

# The 0.975 quantile of the standard normal distribution.
_NORMAL_QUANTILE = 1.96


def compute_jackknife_interval(
    estimate: float, numerators: FloatArray, denominators: FloatArray, cluster_labels: IndexArray
) -> tuple[float, float, float]:
    """Return the standard error of sum(numerators) / sum(denominators), and its 95% interval.

    The three arrays have one entry for each row. The result is (se, lower bound, upper bound), with
    the bounds around `estimate`. All are NaN if the denominator is not positive without some
    cluster.
    """
    cluster_sizes = np.bincount(cluster_labels)
    is_nonempty = cluster_sizes > 0
    numerator_sums = numerators.sum() - np.bincount(cluster_labels, numerators)[is_nonempty]
    denominator_sums = denominators.sum() - np.bincount(cluster_labels, denominators)[is_nonempty]
    if not (denominator_sums > 0).all():
        return np.nan, np.nan, np.nan
    ratios = numerator_sums / denominator_sums
    cluster_count = len(ratios)
    se = float(np.sqrt((cluster_count - 1) * ratios.var()))
    if not se:
        return se, estimate, estimate

    influences = ratios.mean() - ratios
    influences /= influences.std()
    squared_influences = np.square(influences)
    skewness = (squared_influences * influences).mean()
    kurtosis = np.square(squared_influences).mean()
    degrees_of_freedom = min(
        compute_cluster_degrees_of_freedom(cluster_sizes), 2 * cluster_count / max(kurtosis - 1, 1)
    )
    t_quantile = float(stdtrit(degrees_of_freedom, 0.975))
    skew_correction = float(skewness / np.sqrt(cluster_count) * (2 * _NORMAL_QUANTILE**2 + 1) / 6)
    lower_bound = estimate - se * (t_quantile - min(skew_correction, 0))
    upper_bound = estimate + se * (t_quantile + max(skew_correction, 0))
    return se, lower_bound, upper_bound


def compute_cluster_degrees_of_freedom(cluster_sizes: IndexArray) -> float:
    """Return the effective number of clusters, (Σ size)² / Σ size², minus 1; at least 1."""
    effective_count = float(cluster_sizes.sum() ** 2 / (cluster_sizes @ cluster_sizes))
    return max(effective_count - 1, 1)
