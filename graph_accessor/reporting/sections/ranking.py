"""The section "Ranking": the mean ranks of algorithms over several problems, and their tests."""

from collections.abc import Hashable
from functools import partial
from itertools import groupby

import pandas as pd

from graph_accessor.plots.charts.rank_charts import plot_critical_difference
from graph_accessor.reporting.findings.ranking import RankingFindings
from graph_accessor.reporting.findings.records import SIGNIFICANCE_LEVEL
from graph_accessor.reporting.sections.elements import (
    ImageGallery,
    ReportSection,
    ReportTable,
    SectionElement,
    TableCell,
    build_number_cell,
    build_p_value_cell,
)
from graph_accessor.reporting.sections.figures import build_image_gallery
from graph_accessor.reporting.sections.formatting import format_p_value_clause, join_names
from graph_accessor.reporting.sections.metric_table import format_metric_label


def build_ranking_section(ranking: RankingFindings, *, has_single_truth: bool) -> ReportSection:
    """Present the ranking of estimates that are stacks of runs."""
    unit = "runs" if has_single_truth else "problems"
    finding = (
        f"Ranked by their wrong pairs on the {ranking.problem_count:,} {unit} that "
        f"{join_names(sorted(ranking.mean_ranks))} share, {format_ranking_outcome(ranking)}."
    )
    if has_single_truth and any(test.is_significant for test in ranking.pairwise_tests):
        finding += " The runs share one truth, so this may not hold for other graphs."
    notes = ["Runs with the same label are taken to be the same problem."]
    if ranking.dropped_problem_count:
        notes.append(
            "Left out, as some algorithm lacks them: "
            f"{ranking.dropped_problem_count:,} more {unit}."
        )
    elements = build_ranking_elements(ranking, notes)
    return ReportSection("Ranking", findings=[finding], elements=elements)


def format_ranking_outcome(ranking: RankingFindings) -> str:
    """Return clauses such as "a beats b and c; b beats c", in the order of the mean ranks."""
    names_by_rank = list(ranking.mean_ranks)
    significant_tests = [test for test in ranking.pairwise_tests if test.is_significant]
    significant_tests.sort(key=lambda test: names_by_rank.index(test.better_algorithm))
    clauses = [
        f"{name} beats {join_names(test.worse_algorithm for test in tests)}"
        for name, tests in groupby(significant_tests, lambda test: test.better_algorithm)
    ]
    return "; ".join(clauses) or "no algorithm clearly beats another"


def build_ranking_elements(ranking: RankingFindings, notes: list[str]) -> list[SectionElement]:
    """Build the table of mean ranks with `notes`, their diagram, and the pairwise tests."""
    rank_table = ReportTable(
        title="Mean ranks",
        columns=["Algorithm", "Mean rank"],
        rows=[
            [TableCell(name), build_number_cell(rank)] for name, rank in ranking.mean_ranks.items()
        ],
        description=(
            f"The algorithms are ranked by {format_metric_label(ranking.metric_name)} on each "
            "problem, and 1 is best."
        ),
        notes=notes,
    )
    return [rank_table, _build_diagram_gallery(ranking), _build_pairwise_table(ranking)]


def _build_diagram_gallery(ranking: RankingFindings) -> ImageGallery:
    """Build a gallery with the critical difference diagram."""
    groups: list[list[Hashable]] = [list(group) for group in ranking.nonsignificant_groups]
    critical_difference = None  # Holm's method has a different threshold for each pair.
    draw_diagram = partial(
        plot_critical_difference,
        pd.Series(ranking.mean_ranks),
        groups,
        critical_difference,
        "mean rank",
        "A bar joins algorithms that are not clearly apart.",
    )
    return build_image_gallery("Which differences are clear", {"Mean ranks": draw_diagram})


def _build_pairwise_table(ranking: RankingFindings) -> ReportTable:
    rows = [
        [
            TableCell(test.better_algorithm),
            TableCell(test.worse_algorithm),
            build_p_value_cell(test.p_adjusted),
            TableCell("yes" if test.is_significant else "no"),
        ]
        for test in ranking.pairwise_tests
    ]
    description = (
        "One algorithm beats another if the p-value, adjusted for the number of pairs by Holm's "
        f"method, is at most {SIGNIFICANCE_LEVEL} (Demšar, 2006). The test of whether any differ "
        f"gives {format_p_value_clause(ranking.p_value)}."
    )
    columns = ["Algorithm", "Against", "Adjusted p", "Beats it"]
    return ReportTable("Pairs", columns, rows, description)
