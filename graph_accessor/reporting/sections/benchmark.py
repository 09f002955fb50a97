"""The sections of the report on a benchmark: its mean metrics, ranking and failed runs."""

from collections.abc import Callable
from math import isnan

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from graph_accessor.benchmarking.results import get_better_direction
from graph_accessor.metrics.registry import get_metric
from graph_accessor.reporting.error_handling import summarize_error
from graph_accessor.reporting.findings.benchmark import BenchmarkFindings, FailedRunRecord
from graph_accessor.reporting.sections.elements import (
    ImageGallery,
    ReportSection,
    ReportTable,
    SectionElement,
    TableCell,
    build_fraction_cell,
    build_number_cell,
)
from graph_accessor.reporting.sections.figures import render_svg_image, use_report_style
from graph_accessor.reporting.sections.formatting import (
    format_count,
    format_subject_and_verb,
    join_names,
)
from graph_accessor.reporting.sections.metric_table import (
    build_metric_glossary,
    format_metric_heading,
)
from graph_accessor.reporting.sections.ranking import build_ranking_elements, format_ranking_outcome
from graph_accessor.utils.errors import GraphError

# The cells of each column by heading, with one cell for each algorithm.
type _Columns = dict[str, list[TableCell]]

_BASELINE_DEFINITION = (
    "A yardstick that learns nothing causal: the graph with no edges, or nodes sorted by their "
    "variance or by how well the others predict them. Where one does well, the problem is trivial."
)
_WORST_CASE_NOTE = (
    "A run that failed, or to which a score does not apply, counts as the worst possible."
)


def build_benchmark_sections(
    benchmark: BenchmarkFindings, plot_metric: Callable[[str], Figure]
) -> list[ReportSection]:
    """Build the sections in page order. `plot_metric` draws a named metric over the problems."""
    sections = [_build_metric_section(benchmark, plot_metric)]
    if benchmark.ranking:
        finding = f"Ranked on each problem, {format_ranking_outcome(benchmark.ranking)}."
        notes = ["A failed run ranks last."] if benchmark.failures else []
        elements = build_ranking_elements(benchmark.ranking, notes)
        sections.append(ReportSection("Ranking", findings=[finding], elements=elements))
    if benchmark.failures:
        failure_table = _build_failure_table(benchmark.failures)
        sections.append(ReportSection("Failures", elements=[failure_table]))
    return sections


def _build_metric_section(
    benchmark: BenchmarkFindings, plot_metric: Callable[[str], Figure]
) -> ReportSection:
    """Build the tables of the means, the chart, and a table for each varied problem setting."""
    primary_name = benchmark.primary_metric_name
    first_summary = next(iter(benchmark.algorithm_summaries.values()))
    other_names = [name for name in first_summary.metric_means if name != primary_name]
    # Secondary metrics for which higher is better get a separate table.
    higher_is_better_names = [
        name for name in other_names if name != "seconds" and get_better_direction(name) == "higher"
    ]
    main_names = [primary_name]
    main_names += [name for name in other_names if name not in higher_is_better_names]

    elements: list[SectionElement] = [_build_main_table(benchmark, main_names)]
    if higher_is_better_names:
        columns = _build_metric_columns(benchmark, higher_is_better_names)
        table = _build_algorithm_table(benchmark, "More scores", columns, "Higher is better.")
        table.terms = build_metric_glossary(higher_is_better_names)
        elements.append(table)
    elements.append(_build_chart_gallery(primary_name, plot_metric))
    for dim, means_by_label in benchmark.means_by_setting.items():
        columns = {
            label: _build_mean_cells(means, primary_name) for label, means in means_by_label.items()
        }
        title = f"{format_metric_heading(primary_name)} by {dim}"
        elements.append(_build_algorithm_table(benchmark, title, columns))
    return ReportSection("Scores", verdict=_format_verdict(benchmark), elements=elements)


def _collect_means(benchmark: BenchmarkFindings, metric_name: str) -> dict[str, float]:
    """Return the mean of one metric, by algorithm."""
    return {
        name: summary.metric_means[metric_name]
        for name, summary in benchmark.algorithm_summaries.items()
    }


def _find_best_algorithms(means: dict[str, float], metric_name: str) -> list[str]:
    """Return the algorithms that tie for the best of `means`. NaN is ignored."""
    defined_means = [mean for mean in means.values() if not isnan(mean)]
    if not defined_means:
        return []
    is_lower_better = get_better_direction(metric_name) == "lower"
    best_mean = min(defined_means) if is_lower_better else max(defined_means)
    return [name for name, mean in means.items() if mean == best_mean]


def _build_mean_cells(means: dict[str, float], metric_name: str) -> list[TableCell]:
    """Build a cell for each algorithm's mean. The best are starred, unless all tie."""
    best_names = _find_best_algorithms(means, metric_name)
    starred_names = best_names if len(best_names) < len(means) else []
    is_count = metric_name != "seconds" and get_metric(metric_name).definition.is_count
    return [
        build_number_cell(mean, is_count=is_count)._replace(is_best=name in starred_names)
        for name, mean in means.items()
    ]


def _build_metric_columns(benchmark: BenchmarkFindings, metric_names: list[str]) -> _Columns:
    return {
        format_metric_heading(name): _build_mean_cells(_collect_means(benchmark, name), name)
        for name in metric_names
    }


def _build_algorithm_table(
    benchmark: BenchmarkFindings, title: str, columns: _Columns, description: str = ""
) -> ReportTable:
    """Build a table with a row for each algorithm: its name, followed by `columns`."""
    name_cells = [
        TableCell(name, note="reference" if summary.is_baseline else "")
        for name, summary in benchmark.algorithm_summaries.items()
    ]
    rows = list(zip(name_cells, *columns.values(), strict=True))
    return ReportTable(title, ["Algorithm", *columns], rows, description)


def _build_main_table(benchmark: BenchmarkFindings, metric_names: list[str]) -> ReportTable:
    """Build the table of the means of `metric_names` and the counts of unsuccessful runs."""
    summaries = benchmark.algorithm_summaries.values()
    columns = _build_metric_columns(benchmark, metric_names)
    columns["Failed"] = [
        build_fraction_cell(summary.failed_run_count, summary.run_count) for summary in summaries
    ]
    if any(summary.undefined_run_count for summary in summaries):
        columns["Unscored"] = [
            build_fraction_cell(summary.undefined_run_count, summary.run_count)
            for summary in summaries
        ]
    description = f"A star marks the best. {_WORST_CASE_NOTE}"
    table = _build_algorithm_table(benchmark, "Mean scores", columns, description)
    table.terms = build_metric_glossary([name for name in metric_names if name != "seconds"])
    if any(summary.is_baseline for summary in summaries):
        table.terms = {**table.terms, "Reference": _BASELINE_DEFINITION}
    return table


def _build_chart_gallery(metric_name: str, plot_metric: Callable[[str], Figure]) -> ImageGallery:
    """Build a gallery with the chart of one metric, or with a note if it cannot be drawn."""
    try:
        with use_report_style(), plt.ioff():
            figure = plot_metric(metric_name)
            plt.close(figure)  # Removes it from pyplot. The figure can still be rendered.
            image = render_svg_image(format_metric_heading(metric_name), figure)
    except GraphError as error:
        return ImageGallery("Chart", [], notes=[summarize_error(error)])
    return ImageGallery("Chart", [image], "Means, with 95% intervals where problems are repeated.")


def _format_verdict(benchmark: BenchmarkFindings) -> list[str]:
    """Return a sentence on the best algorithms, and one on the failed runs."""
    metric_name = benchmark.primary_metric_name
    best_names = _find_best_algorithms(_collect_means(benchmark, metric_name), metric_name)
    if not best_names:
        return ["No run has a score."]
    failure_texts = [
        f"{summary.failed_run_count:,} of {summary.run_count:,} for {name}"
        for name, summary in benchmark.algorithm_summaries.items()
        if summary.failed_run_count
    ]
    failure_sentence = "No run failed."
    if failure_texts:
        failure_sentence = (
            f"Runs failed, and count as the worst possible: {join_names(failure_texts)}."
        )
    return [_format_best_algorithms(benchmark, best_names), failure_sentence]


def _format_best_algorithms(benchmark: BenchmarkFindings, best_names: list[str]) -> str:
    """Return the sentence that names `best_names`, and says whether their lead is significant."""
    summaries = benchmark.algorithm_summaries
    problems_text = format_count(benchmark.problem_count, "problem")
    if len(summaries) == 1:
        return f"{best_names[0]} was run alone, on {problems_text}."
    subject = format_subject_and_verb(best_names, "does", "do")
    clause = f"{subject} best on average over the {problems_text}"
    if any(summaries[name].is_baseline for name in best_names):
        return f"{clause}, so no algorithm beats a yardstick that learns nothing causal."
    if not benchmark.ranking:
        return f"{clause}."
    significantly_worse_names = {
        test.worse_algorithm
        for test in benchmark.ranking.pairwise_tests
        if test.is_significant and test.better_algorithm in best_names
    }
    comparable_names = [
        name
        for name in summaries
        if name not in best_names and name not in significantly_worse_names
    ]
    if comparable_names:
        return f"{clause}, but not clearly better than {join_names(comparable_names)}."
    return f"{clause}, and clearly so."


def _build_failure_table(failures: list[FailedRunRecord]) -> ReportTable:
    """Build a row for each of `failures`, which must not be empty."""
    rows = [
        [
            TableCell(failure.algorithm),
            *map(TableCell, failure.problem_labels.values()),
            TableCell(failure.reason),
        ]
        for failure in failures
    ]
    dim_headings = [dim.capitalize() for dim in failures[0].problem_labels]
    return ReportTable("Failed runs", ["Algorithm", *dim_headings, "Reason"], rows)
