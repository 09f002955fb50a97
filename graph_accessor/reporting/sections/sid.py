"""The table and the finding on the structural intervention distance (SID) of each estimate."""

from typing import NamedTuple

from graph_accessor.reporting.findings.accuracy import MetricSummaries, MetricSummary
from graph_accessor.reporting.sections.elements import (
    ReportSection,
    ReportTable,
    TableCell,
    build_number_cell,
)
from graph_accessor.reporting.sections.formatting import format_number, join_names
from graph_accessor.reporting.sections.metric_table import (
    format_run_coverage,
    format_undefined_reasons,
)

_SID_DEFINITION = (
    "Structural intervention distance: of the effects of one node on another, how many would come "
    "out wrong if the estimate were used to work them out. Extra edges alone cost nothing."
)


class _SidBounds(NamedTuple):
    """The `lower` and `upper` SID over the DAGs of an estimate. They are equal for a DAG."""

    lower: MetricSummary
    upper: MetricSummary

    @classmethod
    def from_summaries(cls, summary_by_metric: dict[str, MetricSummary]) -> _SidBounds:
        if "sid" in summary_by_metric:
            return cls(summary_by_metric["sid"], summary_by_metric["sid"])
        return cls(summary_by_metric["sid_lower"], summary_by_metric["sid_upper"])

    def format_range(self) -> str:
        """Return a text such as "3 to 8", or one number if both bounds format alike."""
        lower_text = format_number(self.lower.mean, is_count=True)
        upper_text = format_number(self.upper.mean, is_count=True)
        return lower_text if lower_text == upper_text else f"{lower_text} to {upper_text}"


def add_sid_results(section: ReportSection, summaries: MetricSummaries, node_count: int) -> None:
    """Add the SID table to `section`, and a finding if some estimate has an SID for all runs."""
    bounds_by_estimate = {
        name: _SidBounds.from_summaries(by_metric) for name, by_metric in summaries.items()
    }
    # The (lower, upper) means of the estimates that can be compared.
    complete_ranges = {
        name: (bounds.lower.mean, bounds.upper.mean)
        for name, bounds in bounds_by_estimate.items()
        if bounds.lower.is_defined_for_all_runs
    }
    effect_count = node_count * (node_count - 1)
    if complete_ranges:
        section.findings.append(_format_finding(bounds_by_estimate, complete_ranges, effect_count))
    best_names = _find_best_ranges(complete_ranges)
    starred_names = best_names if len(best_names) < len(complete_ranges) else []
    section.elements.append(_build_table(bounds_by_estimate, starred_names, effect_count))


def _find_best_ranges(ranges: dict[str, tuple[float, float]]) -> list[str]:
    """Return the estimates whose upper bound is at most the lower bound of every other."""
    return [
        name
        for name, (_, upper) in ranges.items()
        if all(upper <= lower for other_name, (lower, _) in ranges.items() if other_name != name)
    ]


def _format_finding(
    bounds_by_estimate: dict[str, _SidBounds],
    complete_ranges: dict[str, tuple[float, float]],
    effect_count: int,
) -> str:
    """List the SID of the estimates in `complete_ranges`, lowest first, and name the others."""
    has_runs = any(bounds.lower.run_count > 1 for bounds in bounds_by_estimate.values())
    sid_texts = [
        f"{bounds_by_estimate[name].format_range()} for {name}"
        for name in sorted(complete_ranges, key=complete_ranges.__getitem__)
    ]
    finding = (
        f"Of the {effect_count:,} effects of one node on another, the number that would come out "
        f"wrong{' on average' if has_runs else ''} (SID) is {join_names(sid_texts)}."
    )
    incomplete_names = [
        f"some runs of {name}" if bounds.lower.evaluated_run_count else name
        for name, bounds in bounds_by_estimate.items()
        if name not in complete_ranges
    ]
    if incomplete_names:
        finding += f" It does not apply to {join_names(incomplete_names)}."
    return finding


def _build_table(
    bounds_by_estimate: dict[str, _SidBounds], starred_names: list[str], effect_count: int
) -> ReportTable:
    rows = []
    for name, bounds in bounds_by_estimate.items():
        note = format_run_coverage(bounds.lower)
        cell = build_number_cell(bounds.lower.mean, is_count=True, note=note)
        if bounds.upper.mean > bounds.lower.mean:
            cell = cell._replace(text=bounds.format_range(), kind="figure")
        rows.append([TableCell(name), cell._replace(is_best=name in starred_names)])
    lower_summaries = {name: {"sid": bounds.lower} for name, bounds in bounds_by_estimate.items()}
    return ReportTable(
        title="Wrong effects",
        columns=["Estimate", "SID"],
        rows=rows,
        description=(
            f"Out of {effect_count:,}; lower is better. An estimate with undirected edges has a "
            "range, over the ways to direct them."
        ),
        notes=format_undefined_reasons(lower_summaries),
        terms={"SID": _SID_DEFINITION},
    )
