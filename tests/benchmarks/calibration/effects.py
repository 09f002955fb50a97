"""The coverage of the 95% interval of `effect` on dependent, incomplete and nonsmooth data."""

import warnings
from functools import partial

import graph_accessor as ga
from tests.benchmarks.calibration import CalibrationCase
from tests.effects import scenarios

COVERAGE_BOUNDS = {"covered": (0.91, 1)}


def run_effect_trial(sample_data, true_effect, seed):
    data = sample_data(seed)
    graph = scenarios.build_confounded_graph(data)
    with warnings.catch_warnings(action="ignore", category=ga.GraphWarning):
        result = graph.causal.effect(data, "t", "y", seed=seed, n_jobs=1)
    return {
        "covered": result.ci_low < true_effect < result.ci_high,
        "bias": result.ate - true_effect,
        "width": result.ci_high - result.ci_low,
    }


def build_case(name, sample_data, true_effect=1, bounds=COVERAGE_BOUNDS):
    run_trial = partial(run_effect_trial, sample_data, true_effect)
    return CalibrationCase(f"effect, {name}", run_trial, bounds)


CASES = [
    *(
        build_case(
            f"AR(0.9), {row_count:,} rows, {'DatetimeIndex' if has_dates else 'RangeIndex'}",
            partial(scenarios.sample_autocorrelated_rows, row_count=row_count, has_dates=has_dates),
        )
        for row_count in (200, 2000)
        for has_dates in (True, False)
    ),
    build_case("60 patients, 10 visits", scenarios.sample_patient_visits),
    build_case("21% of a confounder missing", scenarios.sample_incomplete_rows, true_effect=-3),
    build_case("threshold confounder", scenarios.sample_threshold_confounder),
    build_case("log of a skewed confounder", scenarios.sample_skewed_confounder),
    build_case(
        "sign(a * b) confounder",
        scenarios.sample_sign_confounder,
        bounds={"bias": (-0.08, 0.08)},
    ),
]
