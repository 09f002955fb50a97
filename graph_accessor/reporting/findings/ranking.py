"""Rank algorithms over several problems, with a Friedman test and Holm-adjusted pairwise tests."""

from typing import NamedTuple

import pandas as pd

from graph_accessor.metrics.registry import get_metrics
from graph_accessor.rank_tests.friedman import (
    build_null_distribution,
    compare_algorithm_pairs,
    find_nonsignificant_groups,
    run_omnibus_test,
)
from graph_accessor.rank_tests.loss_table import LossTable, build_loss_table
from graph_accessor.reporting.findings.accuracy import evaluate_runs
from graph_accessor.reporting.findings.records import SIGNIFICANCE_LEVEL
from graph_accessor.reporting.inputs import ReportInputs


class PairwiseTestRecord(NamedTuple):
    """The test of whether two algorithms differ.

    Attributes
    ----------
    better_algorithm, worse_algorithm
        The names, in the order of their mean ranks.
    p_adjusted
        The p-value, Holm-adjusted over all pairs.
    is_significant
        Whether the difference is significant at `SIGNIFICANCE_LEVEL`.
    """

    better_algorithm: str
    worse_algorithm: str
    p_adjusted: float
    is_significant: bool


class RankingFindings(NamedTuple):
    """The mean ranks of the algorithms, and the tests of their differences.

    Attributes
    ----------
    metric_name
        The metric by which the algorithms are ranked on each problem.
    problem_count, dropped_problem_count
        The number of ranked problems, and of those dropped because an algorithm has no value.
    mean_ranks
        The mean rank of each algorithm, best first. The best possible rank is 1.
    p_value
        The p-value of the Friedman test that no algorithms differ.
    pairwise_tests
        A test for each pair of algorithms.
    nonsignificant_groups
        The groups of algorithms within which no pair differs significantly.
    """

    metric_name: str
    problem_count: int
    dropped_problem_count: int
    mean_ranks: dict[str, float]
    p_value: float
    pairwise_tests: list[PairwiseTestRecord]
    nonsignificant_groups: list[list[str]]


def compute_ranking_findings(losses: LossTable, metric_name: str) -> RankingFindings | None:
    """Run the tests of `ga.rank` on `losses`. Return None below two algorithms or two problems."""
    ranks = losses.compute_ranks()
    if min(ranks.shape) < 2:
        return None
    names = losses.algorithm_labels.map(str)
    mean_ranks = pd.Series(ranks.mean(axis=0), names).sort_values(kind="stable")
    null_distribution = build_null_distribution(ranks, "friedman")
    pair_table = compare_algorithm_pairs(
        ranks, names, null_distribution, "holm", control=None, alpha=SIGNIFICANCE_LEVEL
    )
    omnibus_test = run_omnibus_test(ranks, "friedman", null_distribution)
    groups = find_nonsignificant_groups(mean_ranks.index, pair_table, None)
    return RankingFindings(
        metric_name=metric_name,
        problem_count=len(ranks),
        dropped_problem_count=losses.dropped_count,
        mean_ranks=mean_ranks.to_dict(),
        p_value=float(omnibus_test.p_value),
        pairwise_tests=[
            PairwiseTestRecord(better, worse, p_adjusted, is_significant)
            for better, worse, _, p_adjusted, is_significant in pair_table.itertuples(index=False)
        ],
        nonsignificant_groups=[list(map(str, group)) for group in groups],
    )


def rank_estimates_by_shd(inputs: ReportInputs) -> RankingFindings | None:
    """Rank the estimates that have several runs by their structural Hamming distance.

    Runs with equal coordinate labels count as the same problem. An estimate is skipped if its
    labels repeat, or if its dims differ from those of the first estimate with several runs.
    Return None unless two estimates have two problems in common.
    """
    estimates = [estimate for estimate in inputs.graph_estimates if len(estimate.run_indexers) > 1]
    if not estimates:
        return None
    dims = estimates[0].runs.dims
    shd_by_estimate = {}
    for estimate in estimates:
        if set(estimate.runs.dims) != set(dims):
            continue
        labels_by_dim = {dim: estimate.runs.indexes[dim].tolist() for dim in dims}
        run_labels = [
            tuple(labels_by_dim[dim][indexer[dim]] for dim in dims)
            for indexer in estimate.run_indexers
        ]
        if len(set(run_labels)) < len(run_labels):
            continue
        values, _ = evaluate_runs(inputs, estimate, get_metrics("shd"))
        problem_index = pd.MultiIndex.from_tuples(run_labels)
        shd_by_estimate[estimate.name] = values["shd"].set_axis(problem_index)
    shd_table = pd.DataFrame(shd_by_estimate)
    if min(shd_table.dropna().shape) < 2:
        return None
    return compute_ranking_findings(build_loss_table(shd_table, "lower", "drop"), "shd")
