"""The section "What they agree on": agreement between estimates, and stability across runs."""

from functools import cache
from itertools import combinations, islice
from math import isnan

from graph_accessor.reporting.findings.agreement import AgreementFindings, IntervalEstimate
from graph_accessor.reporting.inputs import MAX_DISPLAYED_ESTIMATES
from graph_accessor.reporting.sections.elements import (
    ReportSection,
    ReportTable,
    TableCell,
    build_edge_cells,
    build_number_cell,
    build_percentage_cell,
    get_edge_column_names,
)
from graph_accessor.reporting.sections.formatting import format_count, format_number, join_names
from graph_accessor.reporting.sections.metric_table import build_metric_glossary

_STABILITY_DEFINITION = (
    "1 if every run has the same edges, and 0 if they overlap as by chance (Nogueira, Sechidis "
    "and Brown, 2018). It is undefined if every run is empty or full. A stable graph can be wrong."
)


def build_agreement_section(
    agreement: AgreementFindings, *, is_lagged: bool, has_truth: bool
) -> ReportSection:
    """Present the stability of each estimate, the distances between them and edge frequencies."""
    section = ReportSection("What they agree on")
    # With a truth, the verdict is about accuracy instead.
    sentences = section.findings if has_truth else section.verdict
    sentences.append(_format_pair_counts(agreement))
    if agreement.stability:
        _add_stability_results(section, agreement)
    if len(agreement.pairwise_shd) > 1:
        section.findings.append(_format_distance_range(agreement.pairwise_shd))
        section.elements.append(_build_distance_table(agreement.pairwise_shd))
    section.elements.append(_build_frequency_table(agreement, is_lagged))
    return section


def _format_pair_counts(agreement: AgreementFindings) -> str:
    """Return the sentence on how many pairs are adjacent in some, most and all of the graphs."""
    if len(agreement.run_counts) == 1:
        noun = "runs"
    elif agreement.stability:
        noun = "estimates, each taken as the consensus of its runs,"
    else:
        noun = "estimates"
    union_text = format_count(agreement.union_pair_count, "pair")
    return (
        f"The {agreement.graph_count:,} {noun} join {union_text} of nodes between them; more than "
        f"half join {len(agreement.consensus_edges):,} of those, and all join "
        f"{agreement.intersection_pair_count:,}."
    )


def _build_interval_cell(interval: IntervalEstimate) -> TableCell:
    note = f"{format_number(interval.low)} to {format_number(interval.high)}"
    return build_number_cell(interval.value, note=note)


def _add_stability_results(section: ReportSection, agreement: AgreementFindings) -> None:
    """Add the stability table to `section`, and a finding if some index is defined."""
    stability_texts = [
        f"{format_number(interval_by_view['skeleton'].value)} for {name}"
        for name, interval_by_view in agreement.stability.items()
        if not isnan(interval_by_view["skeleton"].value)
    ]
    if stability_texts:
        section.findings.append(
            "From run to run, the stability of which pairs are joined (1 is always the same, 0 is "
            f"as by chance) is {join_names(stability_texts)}."
        )
    rows = [
        [
            TableCell(name),
            build_number_cell(agreement.run_counts[name], is_count=True),
            _build_interval_cell(interval_by_view["skeleton"]),
            _build_interval_cell(interval_by_view["arcs"]),
        ]
        for name, interval_by_view in agreement.stability.items()
    ]
    table = ReportTable(
        title="Stability across runs",
        columns=["Estimate", "Runs", "Of pairs", "With directions"],
        rows=rows,
        description="With 95% intervals.",
        terms={"Stability": _STABILITY_DEFINITION},
    )
    section.elements.append(table)


def _format_distance_range(pairwise_shd: dict[str, list[int]]) -> str:
    """Return the sentence on the two closest and the two most distant estimates."""
    names = list(pairwise_shd)
    shd_by_pair = {
        (first, second): pairwise_shd[first][names.index(second)]
        for first, second in combinations(names, 2)
    }
    closest_pair = min(shd_by_pair, key=shd_by_pair.__getitem__)
    farthest_pair = max(shd_by_pair, key=shd_by_pair.__getitem__)
    min_text = format_count(shd_by_pair[closest_pair], "pair")
    max_text = format_count(shd_by_pair[farthest_pair], "pair")
    if min_text == max_text:
        subject = join_names(names) if len(names) == 2 else "Any two of the estimates"
        return f"{subject} differ on {min_text} of nodes."
    return (
        f"No two estimates are closer than {join_names(closest_pair)}, which differ on {min_text} "
        f"of nodes, or further apart than {join_names(farthest_pair)}, which differ on {max_text}."
    )


def _build_distance_table(pairwise_shd: dict[str, list[int]]) -> ReportTable:
    """Build the SHD matrix, with a row for every estimate and a column for each displayed one."""
    names = list(pairwise_shd)
    rows = [
        [
            TableCell(name),
            *(build_number_cell(shd, is_count=True) for shd in distances[:MAX_DISPLAYED_ESTIMATES]),
        ]
        for name, distances in pairwise_shd.items()
    ]
    description = "On how many pairs of nodes two estimates differ (SHD)."
    if len(names) > MAX_DISPLAYED_ESTIMATES:
        description += f" The columns are the first {MAX_DISPLAYED_ESTIMATES}."
    columns = ["Estimate", *names[:MAX_DISPLAYED_ESTIMATES]]
    return ReportTable(
        "Agreement", columns, rows, description, terms=build_metric_glossary(["shd"])
    )


def _build_frequency_table(agreement: AgreementFindings, is_lagged: bool) -> ReportTable:
    """Build a row for each edge, with its frequency in all runs and in each estimate's runs."""
    total_run_count = sum(agreement.run_counts.values())
    has_runs = bool(agreement.stability)
    # The column of a single estimate would repeat the column of all runs.
    column_count = MAX_DISPLAYED_ESTIMATES if len(agreement.run_counts) > 1 else 0
    run_count_by_column = dict(islice(agreement.run_counts.items(), column_count))

    # The table can have 200,000 rows, but has few distinct frequencies.
    @cache
    def build_frequency_cell(count: int, run_count: int) -> TableCell:
        if run_count == 1:
            return TableCell("yes" if count else "no", "figure", count)
        return build_percentage_cell(count / run_count, f"{count:,} of {run_count:,}")

    rows = [
        [
            *build_edge_cells(frequency.edge, is_lagged),
            build_frequency_cell(frequency.same_mark_count, total_run_count),
            build_frequency_cell(frequency.any_mark_count, total_run_count),
            *map(
                build_frequency_cell,
                frequency.counts_by_estimate[:column_count],
                run_count_by_column.values(),
                strict=True,
            ),
        ]
        for frequency in agreement.frequencies
    ]
    description = (
        f"The share of all {total_run_count:,} {'runs' if has_runs else 'estimates'} that have the "
        "edge with this mark, and with any."
    )
    if has_runs and run_count_by_column:
        description += " Then the share of each estimate's own runs."
    columns = [*get_edge_column_names(is_lagged), "This mark", "Any mark", *run_count_by_column]
    return ReportTable("Edge frequencies", columns, rows, description)
