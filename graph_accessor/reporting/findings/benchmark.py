"""Summarize the metrics, the ranking and the failed runs of the algorithms in a benchmark."""

from typing import Any, NamedTuple

from graph_accessor.benchmarking.results import BenchmarkRuns, get_better_direction
from graph_accessor.benchmarking.study import StudyContents
from graph_accessor.benchmarking.summary import summarize_runs
from graph_accessor.rank_tests.loss_table import build_loss_table
from graph_accessor.reporting.findings.ranking import RankingFindings, compute_ranking_findings


class AlgorithmSummary(NamedTuple):
    """The results of one algorithm over all problems.

    Attributes
    ----------
    metric_means
        The mean of each metric. A run without a value counts as the worst possible.
    run_count, failed_run_count
        The number of all runs, and of those that failed.
    undefined_run_count
        The number of completed runs for which a metric is undefined.
    is_baseline
        Whether the algorithm is one of the benchmark's built-in baselines.
    """

    metric_means: dict[str, float]
    run_count: int
    failed_run_count: int
    undefined_run_count: int
    is_baseline: bool


class FailedRunRecord(NamedTuple):
    """A failed run: its `algorithm`, its `problem_labels` by dim, and the `reason` it failed."""

    algorithm: str
    problem_labels: dict[str, str]
    reason: str


class BenchmarkFindings(NamedTuple):
    """The results of a benchmark.

    Attributes
    ----------
    primary_metric_name
        The metric by which the algorithms are ranked.
    problem_count
        The number of problems.
    algorithm_summaries
        The summary of each algorithm, by name.
    means_by_setting
        The mean of the primary metric, indexed by problem dim, label along it and algorithm. It
        covers the dims with several labels, except "repeat".
    ranking
        The rank tests, or None without two algorithms and two problems to compare.
    failures
        The runs that failed.
    """

    primary_metric_name: str
    problem_count: int
    algorithm_summaries: dict[str, AlgorithmSummary]
    means_by_setting: dict[str, dict[str, dict[str, float]]]
    ranking: RankingFindings | None
    failures: list[FailedRunRecord]


def compute_benchmark_findings(study: StudyContents) -> BenchmarkFindings:
    """Compute the findings on `study`. They equal those of `Study.summary` and `Study.rank`."""
    algorithm_summaries = _summarize_algorithms(study)
    means_by_setting = {
        dim: _compute_means_by_label(study, dim)
        for dim, labels in study.runs.problem_coords.items()
        if len(labels) > 1 and dim != "repeat"
    }
    metric_name = study.primary_metric_name
    primary_values = study.metric_values[metric_name]
    ranking = None
    if len(algorithm_summaries) > 1 and primary_values.notnull().any():
        losses = build_loss_table(primary_values, get_better_direction(metric_name), "worst")
        ranking = compute_ranking_findings(losses, metric_name)
    return BenchmarkFindings(
        primary_metric_name=metric_name,
        problem_count=len(study.runs.problems),
        algorithm_summaries=algorithm_summaries,
        means_by_setting=means_by_setting,
        ranking=ranking,
        failures=_list_failed_runs(study.runs),
    )


def _summarize_algorithms(study: StudyContents) -> dict[str, AlgorithmSummary]:
    summary_table = summarize_runs(study.runs, study.metric_values, [])
    return {
        str(algorithm): AlgorithmSummary(
            metric_means={str(name): row[name] for name in study.metric_values},
            run_count=row["runs"],
            failed_run_count=row["failed"],
            undefined_run_count=row.get("unscored", 0),
            is_baseline=algorithm in study.baseline_names,
        )
        for algorithm, row in summary_table.to_dict("index").items()
    }


def _compute_means_by_label(study: StudyContents, dim: str) -> dict[str, dict[str, float]]:
    """Return the mean of the primary metric, indexed by the label along `dim` and the algorithm."""
    metric_name = study.primary_metric_name
    summary_table = summarize_runs(study.runs, study.metric_values[[metric_name]], [dim])
    means: dict[Any, float] = summary_table[metric_name].to_dict()
    means_by_label: dict[str, dict[str, float]] = {}
    for (label, algorithm), mean in means.items():
        means_by_label.setdefault(str(label), {})[str(algorithm)] = mean
    return means_by_label


def _list_failed_runs(runs: BenchmarkRuns) -> list[FailedRunRecord]:
    return [
        FailedRunRecord(
            algorithm=str(row["algorithm"]),
            problem_labels={dim: str(row[dim]) for dim in runs.problem_coords},
            reason=row["reason"],
        )
        for row in runs.build_failure_table().to_dict("records")
    ]
