"""Tables and phrases that compare the metrics of several estimates."""

from collections.abc import Sequence
from math import isnan

from graph_accessor.metrics.registry import get_metric
from graph_accessor.plots.panel_labels import format_metric_name
from graph_accessor.reporting.findings.accuracy import (
    MetricSummaries,
    MetricSummary,
    find_best_estimates,
)
from graph_accessor.reporting.sections.elements import (
    Glossary,
    ReportTable,
    TableCell,
    build_number_cell,
)
from graph_accessor.reporting.sections.formatting import (
    format_number,
    format_subject_and_verb,
    join_names,
)

# The replacement for the word "item" in the registry's description of a metric.
_ITEM_NOUN_BY_VIEW = {
    "directed": "directed edge",
    "arcs": "cause–effect pair",
    "skeleton": "joined pair",
}
_CLASS_DEFINITION = (
    "Graphs that no test of independence can tell apart form a class. These scores compare "
    "classes, so a direction that data cannot show costs nothing."
)
_TERM_AND_DEFINITION_BY_VIEW = {
    "skeleton": ("Skeleton", "Only which pairs are joined counts, whatever the direction."),
    "edges": ("Edges", "An edge is right only if it has the same mark."),
    "cpdag": ("CPDAG", _CLASS_DEFINITION),
    "class": ("Class", _CLASS_DEFINITION),
}
# Non-technical definitions, which take precedence over the registry's descriptions.
_DEFINITION_BY_METRIC = {
    "f1": "Precision and recall in one number, from 0 to 1.",
    "average_precision": "The share of true pairs above each true pair's rank, on average.",
    "average_precision_ratio": "Average precision, divided by that of guessing.",
    "early_precision": "The share of true pairs among as many top pairs as the truth has.",
    "early_precision_ratio": "Early precision, divided by that of guessing.",
    "shd": "Structural Hamming distance: the pairs that are missing, extra or misoriented.",
}


def format_metric_label(metric_name: str) -> str:
    """Return the display name of a metric, or of a benchmark's "seconds", within a sentence."""
    if metric_name == "seconds":
        return metric_name
    return format_metric_name(get_metric(metric_name))


def format_metric_heading(metric_name: str) -> str:
    """Return the display name of a metric, with an initial capital."""
    label = format_metric_label(metric_name)
    return label[0].upper() + label[1:]


def build_metric_glossary(metric_names: Sequence[str]) -> Glossary:
    """Define each metric once, followed by each view that is not its metric's default."""
    metric_terms: dict[str, str] = {}
    view_terms: dict[str, str] = {}
    for metric in map(get_metric, metric_names):
        definition = metric.definition
        # The first of a metric's views is its default.
        is_default_view = metric.view in ("", *definition.views[:1])
        item_noun = _ITEM_NOUN_BY_VIEW.get(metric.view, "edge") if is_default_view else "edge"
        description = definition.description.replace("item", item_noun)
        metric_terms.setdefault(
            format_metric_heading(definition.name),
            _DEFINITION_BY_METRIC.get(definition.name, description),
        )
        if not is_default_view and metric.view in _TERM_AND_DEFINITION_BY_VIEW:
            term, view_definition = _TERM_AND_DEFINITION_BY_VIEW[metric.view]
            view_terms[term] = view_definition
    return metric_terms | view_terms


def format_metric_mean(summaries: MetricSummaries, estimate_name: str, metric_name: str) -> str:
    """Format the mean of one metric of one estimate, as in its table cell."""
    is_count = get_metric(metric_name).definition.is_count
    return format_number(summaries[estimate_name][metric_name].mean, is_count=is_count)


def format_best_estimates(summaries: MetricSummaries, metric_name: str, noun: str) -> str:
    """Return a clause such as "pc has the highest score, 0.500", where `noun` is "score"."""
    best_names = find_best_estimates(summaries, metric_name)
    if any(summaries[name][metric_name].run_count > 1 for name in best_names):
        noun = f"mean {noun}"
    subject = format_subject_and_verb(best_names, "has", "have")
    mean_text = format_metric_mean(summaries, best_names[0], metric_name)
    if len(best_names) == len(summaries):
        return f"{subject} the {noun} {mean_text}"
    is_higher_better = get_metric(metric_name).definition.better_direction == "higher"
    return f"{subject} the {'highest' if is_higher_better else 'lowest'} {noun}, {mean_text}"


def format_run_coverage(summary: MetricSummary) -> str:
    """Return a text such as "15 of 20 runs", or "" if the metric is defined for all runs."""
    if summary.is_defined_for_all_runs:
        return ""
    return f"{summary.evaluated_run_count:,} of {summary.run_count:,} runs"


def format_undefined_reasons(summaries: MetricSummaries) -> list[str]:
    """Return a note for each reason for undefined values, with its metrics and its estimates."""
    # The inner dicts are ordered sets.
    labels_by_reason: dict[str, dict[str, None]] = {}
    estimates_by_reason: dict[str, dict[str, None]] = {}
    for estimate_name, summary_by_metric in summaries.items():
        for metric_name, summary in summary_by_metric.items():
            reason = summary.undefined_reason
            if reason:
                labels_by_reason.setdefault(reason, {})[format_metric_label(metric_name)] = None
                estimates_by_reason.setdefault(reason, {})[estimate_name] = None
    return [
        f"No {join_names(labels)} for {join_names(estimates_by_reason[reason])}: {reason}"
        for reason, labels in labels_by_reason.items()
    ]


def _build_metric_cell(summary: MetricSummary, is_count: bool) -> TableCell:
    """Build the cell of the mean, with the run coverage, the SD and the baseline as its note."""
    note_lines = []
    if not summary.is_defined_for_all_runs:
        note_lines.append(format_run_coverage(summary))
    if not isnan(summary.std):
        note_lines.append(f"SD {format_number(summary.std, is_count=is_count)}")
    if not isnan(summary.baseline_mean):
        note_lines.append(f"chance {format_number(summary.baseline_mean, is_count=is_count)}")
    return build_number_cell(summary.mean, is_count=is_count, note="\n".join(note_lines))


def build_metric_table(
    title: str, summaries: MetricSummaries, metric_names: Sequence[str], description: str
) -> ReportTable:
    """Build a table with a row for each estimate and a column for each of `metric_names`.

    The best cells of a column are starred, unless all estimates that are compared tie.
    """
    row_by_estimate = {name: [TableCell(name)] for name in summaries}
    for metric_name in metric_names:
        best_names = find_best_estimates(summaries, metric_name)
        is_count = get_metric(metric_name).definition.is_count
        column = {name: by_metric[metric_name] for name, by_metric in summaries.items()}
        compared_count = sum(summary.is_defined_for_all_runs for summary in column.values())
        for name, summary in column.items():
            cell = _build_metric_cell(summary, is_count)
            is_best = name in best_names and len(best_names) < compared_count
            row_by_estimate[name].append(cell._replace(is_best=is_best))
    listed_summaries = {
        name: {metric_name: by_metric[metric_name] for metric_name in metric_names}
        for name, by_metric in summaries.items()
    }
    return ReportTable(
        title=title,
        columns=["Estimate", *map(format_metric_heading, metric_names)],
        rows=list(row_by_estimate.values()),
        description=description,
        notes=format_undefined_reasons(listed_summaries),
        terms=build_metric_glossary(metric_names),
    )
