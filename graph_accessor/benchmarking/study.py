"""`ga.benchmark` and its result, `Study`."""

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
lazy from matplotlib.figure import Figure

from graph_accessor.benchmarking.latex_table import format_latex_table
from graph_accessor.benchmarking.problem_grid import Problems, coerce_to_problems
from graph_accessor.benchmarking.results import (
    MAIN_METRIC,
    BenchmarkRuns,
    StudyGraphs,
    get_better_direction,
)
from graph_accessor.benchmarking.run import collect_algorithms, run_benchmark
from graph_accessor.benchmarking.summary import (
    format_metric_title,
    get_missing_score_notes,
    summarize_runs,
)
from graph_accessor.ensemble.run_algorithms import (
    AlgorithmConventions,
    DiscoveryFunction,
    report_failures,
)
from graph_accessor.metrics.registry import DEFAULT_METRICS, get_metrics
from graph_accessor.parallel.tasks import check_timeout
from graph_accessor.parallel.threads import check_n_jobs
from graph_accessor.rank_tests.multiple_testing import AdjustmentProcedure
from graph_accessor.rank_tests.rank import Ranking, rank
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.repr_html import format_html_repr
from graph_accessor.utils.validation import check_names, check_option, check_seed
lazy from graph_accessor.plots.charts.benchmark_chart import plot_benchmark_metric
lazy from graph_accessor.plots.figure import FigureOptions, SavePath

type Names = str | Iterable[str] | None

# The metrics that a study displays if the user names none.
_DISPLAYED_METRICS = (MAIN_METRIC, "skeleton_f1", "f1")


def _to_name_list(names: Names) -> list[str]:
    """Return `names` as a list without duplicates."""
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _get_value_range(metric_name: str) -> tuple[float, float]:
    """Return the minimum and maximum of a metric, to which confidence intervals are clipped."""
    if metric_name == "seconds":
        return 0, np.inf
    definition = get_metrics(metric_name)[0].definition
    is_rate = not definition.is_count and (
        definition.formula is not None or definition.better_direction == "higher"
    )
    minimum = -1 if metric_name.endswith("mcc") else 0
    maximum = 1 if is_rate else np.inf
    return minimum, maximum


def _resolve_x_dim(values: xr.DataArray, x: str | None) -> str:
    """Validate `x`. The default is the last numeric dim with several labels, or `algorithm`."""
    dims = [str(dim) for dim in values.dims if dim != "repeat"]
    if not x:
        numeric_dims = [
            dim for dim in dims if values[dim].dtype.kind in "iuf" and values.sizes[dim] > 1
        ]
        x = numeric_dims[-1] if numeric_dims else "algorithm"
    check_option("x", x, dims)
    return x


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The result of `ga.benchmark`.

    The methods accept any metric by name, and evaluate one that is not in `scores` on the stored
    graphs. They count a run that failed, or for which the metric is undefined, as the worst
    possible, so that no algorithm benefits from it. The main metrics are the `metrics` of
    `ga.benchmark`, or else `class_shd`, `skeleton_f1` and `f1`, followed by `seconds`.

    Attributes
    ----------
    scores : Dataset
        A variable for each metric and for `seconds`, over `algorithm` and the dims of the problems.
        A failed run is NaN.
    problems : Problems
        The problems on which the algorithms ran.
    graphs : Mapping
        The estimated graphs, by a tuple of the algorithm name and a label for each dim of the
        problems. A failed run is None. `graphs.sel(algorithm="pc", nodes=10)` selects one graph, or
        a stack over the remaining dims.
    failures : DataFrame
        A row for each failed run, with its labels, `reason` and `traceback`.
    """

    scores: xr.Dataset
    problems: Problems
    _runs: BenchmarkRuns
    _baseline_names: list[Hashable]
    _default_metrics: list[str]

    @cached_property
    def graphs(self) -> StudyGraphs:
        """The estimated graphs, by algorithm name and problem labels."""
        return StudyGraphs(self._runs)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """A row for each failed run, with its labels, `reason` and `traceback`."""
        return self._runs.build_failure_table()

    def _evaluate_metrics(self, metric_names: Names) -> xr.Dataset:
        """Return the values of the named metrics, by default the main ones, reusing `scores`."""
        names = _to_name_list(metric_names) or self._default_metrics
        values = self.scores
        unevaluated_names = [name for name in names if name not in values]
        if unevaluated_names:
            values = values.assign(self._runs.evaluate_metrics(get_metrics(unevaluated_names)))
        return values[names]

    def _evaluate_metric(self, metric_name: str | None) -> xr.DataArray:
        """Return the values of one metric, by default the first main one."""
        if metric_name is None:
            metric_name = self._default_metrics[0]
        if not isinstance(metric_name, str):
            raise GraphError(
                f"score must be the name of one metric, got {format_value(metric_name)}."
            )
        return self._evaluate_metrics(metric_name)[metric_name]

    def _validate_group_dims(self, by: Names) -> list[str]:
        dims = _to_name_list(by)
        check_names(dims, self._runs.problem_coords, "by= names dims that the problems do not have")
        return dims

    def summary(self, scores: Names = None, *, by: Names = None) -> pd.DataFrame:
        """Compute each algorithm's mean metric values, and count its failed runs.

        Parameters
        ----------
        scores : str or list of str, optional
            The names of the metrics. The default is every variable of the attribute `scores`.
        by : str or list of str, optional
            The dims of the problems to group by. By default, the means are over all problems.

        Returns
        -------
        DataFrame
            A row for each combination of the dims `by` and `algorithm`. It has a column for each
            metric, and the counts `runs` and `failed`. If a metric is undefined for any completed
            run, the column `unscored` counts those runs.

        Examples
        --------
        >>> study = ga.benchmark({"none": lambda data: []}, ga.problems(), references=False)
        >>> study.summary("shd")
                    shd  runs  failed
        algorithm
        none       10.0    10       0
        """
        metric_values = self.scores if scores is None else self._evaluate_metrics(scores)
        return summarize_runs(self._runs, metric_values, self._validate_group_dims(by))

    def to_latex(self, scores: Names = None, *, by: Names = None) -> str:
        """Format the summary as a LaTeX table, with standard errors over the repeats.

        The best mean of each group is in bold.

        Parameters
        ----------
        scores : str or list of str, optional
            The names of the metrics. The default is the main metrics.
        by : str or list of str, optional
            The dims of the problems to group by. By default, the means are over all problems.

        Returns
        -------
        str
            A `tabular` environment, which requires the LaTeX package booktabs.

        Examples
        --------
        >>> study = ga.benchmark({"none": lambda data: []}, ga.problems(repeats=3))
        >>> "toprule" in study.to_latex("shd")
        True
        """
        metric_values = self._evaluate_metrics(scores)
        return format_latex_table(self._runs, metric_values, self._validate_group_dims(by))

    def plot(
        self,
        score: str | None = None,
        *,
        x: str | None = None,
        columns: int | None = None,
        title: str | None = None,
        save: SavePath = None,
    ) -> Figure:
        """Plot the mean of a metric against one dim, with a 95% confidence interval over repeats.

        There is a panel for each combination of the other dims. A ring marks a mean that includes a
        failed run, or one for which the metric is undefined.

        Parameters
        ----------
        score : str, optional
            The name of the metric. The default is the first main metric.
        x : str, optional
            The dim on the horizontal axis. The default is the last dim with several numeric labels,
            or else "algorithm".
        columns : int, optional
            The number of panels in each row. By default, it depends on the number of panels.
        title : str, optional
            The title of the figure.
        save : str or path-like, optional
            A .png, .svg or .pdf file to save the figure to.

        Returns
        -------
        matplotlib.figure.Figure
            The figure.

        Examples
        --------
        >>> study = ga.benchmark({"none": lambda data: []}, ga.problems(repeats=3))
        >>> len(study.plot("shd").axes)
        1
        """
        values = self._evaluate_metric(score)
        x_dim = _resolve_x_dim(values, x)
        metric_name = str(values.name)
        better_direction = get_better_direction(metric_name)
        axis_label = f"{format_metric_title(metric_name)}\n({better_direction} is better)"
        is_imputed = values.isnull()
        imputed_label = "failed" if is_imputed.sum() == len(self.failures) else "failed or unscored"
        return plot_benchmark_metric(
            self._runs.impute_worst_case(values),
            is_imputed,
            imputed_label,
            x_dim,
            self._baseline_names,
            axis_label,
            _get_value_range(metric_name),
            FigureOptions(title=title, save_path=save, column_count=columns),
        )

    def rank(
        self,
        score: str | None = None,
        *,
        references: bool = True,
        adjust: AdjustmentProcedure = "holm",
        control: Hashable = None,
        alpha: float = 0.05,
    ) -> Ranking:
        """Rank the algorithms over all problems with `ga.rank`. A failed run ranks last.

        Parameters
        ----------
        score : str, optional
            The name of the metric. The default is the first main metric.
        references : bool, default True
            Whether to include the reference algorithms, if the study has them.
        adjust : {"holm", "nemenyi", "shaffer", "bergmann-hommel", "finner"}, default "holm"
            The correction for multiple testing, as in `ga.rank`.
        control : hashable, optional
            The algorithm to compare all others with. By default, all pairs are compared.
        alpha : float, default 0.05
            The significance level, in (0, 1).

        Returns
        -------
        Ranking
            The mean ranks, Friedman's test and the pairwise comparisons.

        Raises
        ------
        GraphError
            If no run has a value for the metric, or there are fewer than two algorithms or
            problems.

        Examples
        --------
        >>> study = ga.benchmark({"none": lambda data: []}, ga.problems(repeats=3))
        >>> "none" in study.rank("shd").ranks
        True
        """
        values = self._evaluate_metric(score)
        if not references:
            values = values.drop_sel(algorithm=self._baseline_names)
        if values.isnull().all():
            raise GraphError(
                f"no run has a value for {format_value(values.name)}, so none can be ranked."
            )
        return rank(
            values,
            better=get_better_direction(str(values.name)),
            missing="worst",
            adjust=adjust,
            control=control,
            alpha=alpha,
        )

    def __repr__(self) -> str:
        summary = self.summary(self._default_metrics)
        heading = f"Study over {', '.join(self._runs.problem_coords)}: mean scores"
        table_text = summary.to_string(float_format="{:.3g}".format)
        return "\n".join([heading, table_text, *get_missing_score_notes(summary)])

    def _repr_html_(self) -> str:
        return format_html_repr(repr(self))


class StudyContents(NamedTuple):
    """What the report needs from a `Study`, whose own attributes are limited to the public API.

    Attributes
    ----------
    runs
        The outcome of every run.
    metric_values
        The same as `Study.scores`.
    primary_metric_name
        The metric by which the study ranks and plots by default.
    baseline_names
        The names of the algorithms that are baselines.
    """

    runs: BenchmarkRuns
    metric_values: xr.Dataset
    primary_metric_name: str
    baseline_names: list[Hashable]


def get_study_contents(study: Study) -> StudyContents:
    """Return the runs, metric values and settings of `study` for use in other subpackages."""
    return StudyContents(
        runs=study._runs,
        metric_values=study.scores,
        primary_metric_name=study._default_metrics[0],
        baseline_names=study._baseline_names,
    )


def _warn_about_failures(runs: BenchmarkRuns) -> None:
    """Issue one warning that lists the failed runs, if there are any."""
    algorithm_names = list(runs.outcomes)

    def describe_run(run_index: int) -> tuple[str, str]:
        algorithm_index, problem_index = divmod(run_index, len(runs.problems))
        heading = f"{format_value(algorithm_names[algorithm_index])} on "
        return heading, runs.describe_problem(problem_index)

    report_failures(
        list(chain.from_iterable(runs.outcomes.values())),
        describe_run,
        "; see .failures",
        raise_if_all_failed=False,
        max_runs_per_line=2,
    )


def benchmark(
    algorithms: Mapping[Any, DiscoveryFunction] | DiscoveryFunction,
    problems: Problems | Mapping[Any, tuple[Any, pd.DataFrame]],
    *,
    metrics: Names = None,
    convention: AlgorithmConventions = None,
    references: bool = True,
    timeout: float | None = None,
    store: str | os.PathLike[str] | None = None,
    rerun: Hashable | Iterable[Hashable] = None,
    n_jobs: int | None = None,
    seed: int = 0,
) -> Study:
    """Run every algorithm on every problem, and evaluate the graphs against the true graphs.

    The runs execute in worker processes. A run that raises an exception, exceeds `timeout` or
    crashes its process is recorded as failed, with one warning, and the other runs continue.

    Parameters
    ----------
    algorithms : callable or dict of callable
        A function from a DataFrame to a graph, as in `ga.resample`, or a dict of such functions by
        name.
    problems : Problems or dict
        The result of `ga.problems`, or a dict of (truth, data) pairs, which becomes the dim
        `problem`.
    metrics : str or list of str, optional
        The metrics to compute, as in `.causal.evaluate`. The default is `class_shd` and the default
        metrics of `evaluate`. The run time `seconds` is always added.
    convention : str or dict, optional
        The `convention` of `ga.graph` for the returned matrices, or a dict of conventions by
        algorithm. It is required for a function that returns an unlabeled array.
    references : bool, default True
        Whether to also run the baselines "empty", "var_sort" and "r2_sort". If they do well, the
        problem is trivial.
    timeout : float, optional
        The time limit of each run, in seconds. By default there is none.
    store : str or path-like, optional
        A directory in which each run is saved as it finishes. A later call executes only the runs
        that are missing there, those of an algorithm whose code, parameters or package versions
        have changed, and those that exceeded a shorter `timeout`.
    rerun : hashable or list, optional
        The stored runs to repeat regardless: an algorithm's name, "failures", or a list of these.
        It requires `store`.
    n_jobs : int, optional
        The number of worker processes, as in `ga.resample`.
    seed : int, default 0
        Determines the seed that each run sets in the global random generators of Python and NumPy,
        which differs between problems. It does not affect the problems themselves.

    Returns
    -------
    Study
        The metric values, the estimated graphs and the failures.

    Raises
    ------
    GraphError
        If an option is invalid, a required `convention` is missing, or `store` holds a study with
        other seeds, problems or data.

    Examples
    --------
    >>> correlate = {"correlation": lambda data: data.corr().abs() > 0.5}
    >>> study = ga.benchmark(correlate, ga.problems(rows=[100, 1000], repeats=2), references=False)
    >>> dict(study.scores.sizes)
    {'algorithm': 1, 'rows': 2, 'repeat': 2}
    """
    check_n_jobs(n_jobs)
    check_timeout(timeout)
    check_seed(seed)
    requested_names = [name for name in _to_name_list(metrics) if name != "seconds"]
    evaluated_metrics = get_metrics(requested_names or [MAIN_METRIC, *DEFAULT_METRICS])
    algorithms_by_name = collect_algorithms(algorithms, convention, include_baselines=references)
    grid = coerce_to_problems(problems)
    problem_list = list(grid)
    outcomes = run_benchmark(
        algorithms_by_name,
        grid,
        problem_list,
        timeout=timeout,
        store_directory=store,
        rerun=rerun,
        n_jobs=n_jobs,
        seed=seed,
    )
    runs = BenchmarkRuns(
        problem_coords=grid.coords, problems=problem_list, outcomes=outcomes, timeout=timeout
    )
    _warn_about_failures(runs)
    displayed_names = requested_names or list(_DISPLAYED_METRICS)
    return Study(
        scores=runs.evaluate_metrics(evaluated_metrics).assign(seconds=runs.seconds),
        problems=grid,
        _runs=runs,
        _baseline_names=[
            name for name, algorithm in algorithms_by_name.items() if algorithm is None
        ],
        _default_metrics=[*displayed_names, "seconds"],
    )
