"""Summarize a study as a DataFrame of mean metric values, with standard errors and notes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.benchmarking.results import BenchmarkRuns
from graph_accessor.metrics.registry import METRIC_ACRONYMS

_FAILED_NOTE = "A failed run counts as the worst possible."
_UNSCORED_NOTE = "So does an unscored one, unless no run on its problem has the score."


def format_metric_title(metric_name: str) -> str:
    """Return a metric's name for a table or a figure, such as "class SHD" for "class_shd"."""
    return " ".join(
        word.upper() if word in METRIC_ACRONYMS else word for word in metric_name.split("_")
    )


def _to_summary_frame(values: xr.Dataset, by: Sequence[str]) -> pd.DataFrame:
    """Return `values` with a row for each combination of the dims `by` and `algorithm`."""
    return values.to_dataframe([*by, "algorithm"])


def _compute_imputed_means(
    runs: BenchmarkRuns, metric_values: xr.Dataset, kept_dims: Sequence[str]
) -> xr.Dataset:
    """Impute the worst case for NaN, and average over all dims but `algorithm` and `kept_dims`."""
    imputed = metric_values.map(runs.impute_worst_case)
    return imputed.mean([dim for dim in imputed.dims if dim not in (*kept_dims, "algorithm")])


def summarize_runs(
    runs: BenchmarkRuns, metric_values: xr.Dataset, by: Sequence[str]
) -> pd.DataFrame:
    """Return the table of `Study.summary`: the means of `metric_values`, and the run counts."""
    is_failed = runs.seconds.isnull()
    is_unscored = metric_values.to_dataarray().isnull().any("variable") & ~is_failed
    run_masks = xr.Dataset({"runs": xr.ones_like(is_failed), "failed": is_failed})
    if is_unscored.any():
        run_masks["unscored"] = is_unscored
    run_counts = run_masks.sum([dim for dim in runs.problem_coords if dim not in by])
    means = _compute_imputed_means(runs, metric_values, by)
    return _to_summary_frame(means.merge(run_counts), by)


def get_missing_score_notes(summary: pd.DataFrame) -> list[str]:
    """Return the sentences that explain how the means in `summary` treat runs without a value."""
    if "unscored" in summary:
        return [_FAILED_NOTE, _UNSCORED_NOTE]
    return [_FAILED_NOTE] if summary["failed"].any() else []


def compute_standard_errors(
    runs: BenchmarkRuns, metric_values: xr.Dataset, by: Sequence[str]
) -> pd.DataFrame:
    """Return the standard error over `repeat` of each mean in the summary; NaN if not finite."""
    repeat_means = _compute_imputed_means(runs, metric_values, [*by, "repeat"])
    finite_means = repeat_means.where(np.isfinite(repeat_means))
    deviations = finite_means.map(lambda means: means.std("repeat", ddof=1, skipna=False))
    return _to_summary_frame(deviations / metric_values.sizes["repeat"] ** 0.5, by)
