"""Coverage of the jackknife confidence interval."""

import numpy as np

from graph_accessor.observations.standard_errors import compute_jackknife_interval


def test_jackknife_interval_covers_the_mean_of_skewed_values():
    """Student's interval, without the corrections, has a coverage of 91%."""
    row_count = 60
    lognormal_mean = np.e**0.5
    is_covered = []
    for sample in np.random.default_rng(0).lognormal(size=(3000, row_count)):
        _, lower_bound, upper_bound = compute_jackknife_interval(
            sample.mean(), sample, np.ones(row_count), np.arange(row_count)
        )
        is_covered.append(lower_bound < lognormal_mean < upper_bound)
    assert 0.94 < np.mean(is_covered) < 0.97
