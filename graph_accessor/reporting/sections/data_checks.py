"""The section "What the data say": independence tests, edge support and held-out fit."""

from collections import Counter
from math import isnan
from typing import get_args

from graph_accessor.mechanisms.support_levels import MIN_RELEVANT_GAIN, SupportLevel
from graph_accessor.reporting.findings.collect import Findings
from graph_accessor.reporting.findings.data_check_records import (
    MAX_DATA_CHECK_NODES,
    REPORT_FOLD_COUNT,
    DataCheckFindings,
    DataCheckResult,
    EdgeStrengthRecord,
    IndependenceViolation,
    NodeFitRecord,
)
from graph_accessor.reporting.findings.records import SIGNIFICANCE_LEVEL, EdgeRecord
from graph_accessor.reporting.sections.elements import (
    NOT_APPLICABLE_CELL,
    ReportSection,
    ReportTable,
    TableCell,
    build_edge_cells,
    build_fraction_cell,
    build_number_cell,
    build_p_value_cell,
    get_edge_column_names,
)
from graph_accessor.reporting.sections.formatting import (
    format_count,
    format_lagged_node,
    format_number,
    join_names,
)

type _ResultsByGraph = dict[str, DataCheckResult]

SUPPORT_LEVELS: tuple[SupportLevel, ...] = get_args(SupportLevel.__value__)
DIRECTION_CAVEAT = (
    "Support is no proof of direction: the reverse edge, or a hidden common cause, would help to "
    "predict too."
)
_TITLE = "What the data say"
_GLOSSARY = {
    "Implied independence": (
        "A graph claims that some nodes are unrelated once others are known. A claim is violated "
        f"if its p-value, adjusted for the number of claims, is at most {SIGNIFICANCE_LEVEL}. A "
        "denser graph claims less."
    ),
    "Held-out": (
        f"Judged on rows that the model was not fitted to, in {REPORT_FOLD_COUNT} turns. A graph "
        "that was learnt from these rows has still seen them, which flatters its edges."
    ),
    "Likelihood gain": (
        "How much better than a graph with no edges the graph predicts held-out rows, in nats (a "
        "unit of information) per row. Higher is better, but extra edges cost little."
    ),
    "R²": "The share of a node's variance that its causes predict on held-out rows.",
    "Gain": "The R² that is lost without this one cause, or the nats if the effect is discrete.",
    "Supported": f"The gain is clearly above 0 (at level {SIGNIFICANCE_LEVEL}).",
    "Not supported": (
        f"The gain is not clearly above 0, and is clearly below {MIN_RELEVANT_GAIN:.0%} of the "
        f"variance that the other causes leave unexplained, or {MIN_RELEVANT_GAIN} nats."
    ),
    "Unclear": (
        "The data cannot tell: there are too few rows, a column is constant, the cause is "
        "redundant with other causes, or the graph has a hidden cause that could explain the gain."
    ),
}


def build_data_check_section(findings: Findings, data_checks: DataCheckFindings) -> ReportSection:
    """Present `data_checks`, which is `findings.data_checks`, for the truth and each estimate."""
    results = data_checks.results_by_graph
    if not results:
        if findings.edge_listings:
            reason = f"a report checks at most {MAX_DATA_CHECK_NODES} nodes against them"
        else:
            reason = "there are only scores, and no edges to check"
        return ReportSection(_TITLE, findings=[f"The data were not used, as {reason}."])

    section = ReportSection(
        _TITLE,
        verdict=[_format_verdict(results)],
        findings=[f"Data: {data_checks.design_summary}.", *_format_findings(results)],
        elements=[_build_summary_table(data_checks)],
    )
    fitted_results = {name: result for name, result in results.items() if result.edge_strengths}
    if fitted_results:
        section.elements += [
            _build_support_table(fitted_results, findings.is_lagged),
            _build_strength_table(fitted_results, findings.is_lagged),
            _build_node_fit_table(fitted_results, findings.nodes),
        ]
    if any(result.test_count for result in results.values()):
        section.elements.append(_build_violation_table(results, findings.is_lagged))
    return section


def format_gain(strength: EdgeStrengthRecord) -> str:
    """Return a text such as "gain 0.125", with "nats" for a discrete effect, and redundancies."""
    if isnan(strength.gain):
        return "no gain known"
    text = f"gain {format_number(strength.gain)}"
    if strength.is_discrete:
        text += " nats"
    if strength.redundant_with:
        names = [format_lagged_node(node, lag) for node, lag in strength.redundant_with]
        text += f", redundant with {join_names(names)}"
    return text


def _format_verdict(results: _ResultsByGraph) -> str:
    """Return the sentence that names the graphs that the independence tests reject."""
    rejected_names = [name for name, result in results.items() if result.violations]
    passed_names = [
        name for name, result in results.items() if result.test_count and not result.violations
    ]
    if rejected_names:
        exception = f", but not {join_names(passed_names)}" if passed_names else ""
        return f"The data contradict {join_names(rejected_names)}{exception}."
    if passed_names:
        return f"The data do not contradict {join_names(passed_names)}, which is no proof."
    return f"The data can test no claim of {join_names(results)}."


def _count_support_levels(result: DataCheckResult) -> Counter[SupportLevel]:
    return Counter(strength.support for strength in result.edge_strengths)


def _format_findings(results: _ResultsByGraph) -> list[str]:
    """Return the sentences on rejected tests, supported edges and checks that do not apply."""
    sentences = []
    rejection_texts = [
        f"{result.rejected_count:,} of {result.test_count:,} for {name}"
        for name, result in results.items()
        if result.test_count
    ]
    if rejection_texts:
        sentences.append(
            "A graph claims that some nodes are unrelated once others are known. Of those claims "
            f"the data reject {join_names(rejection_texts)}."
        )
    counts_by_graph = {name: _count_support_levels(result) for name, result in results.items()}
    support_texts = [
        f"{counts['supported']:,} of {counts.total():,} for {name}"
        for name, counts in counts_by_graph.items()
        if counts
    ]
    if support_texts:
        sentences.append(
            "An edge is supported if it clearly helps to predict its effect: "
            f"{join_names(support_texts)}. {DIRECTION_CAVEAT}"
        )
    incomplete_names = [
        name for name, result in results.items() if result.untested_reason or result.unfitted_reason
    ]
    if incomplete_names:
        sentences.append(f"Some checks on the data do not apply to {join_names(incomplete_names)}.")
    return sentences


def _build_summary_row(name: str, result: DataCheckResult) -> list[TableCell]:
    violation_cell = NOT_APPLICABLE_CELL
    if result.test_count:
        violation_cell = build_fraction_cell(result.rejected_count, result.test_count)
    if result.unfitted_reason:
        count_cells = [NOT_APPLICABLE_CELL] * len(SUPPORT_LEVELS)
    else:
        counts = _count_support_levels(result)
        count_cells = [build_number_cell(counts[level], is_count=True) for level in SUPPORT_LEVELS]
    return [
        TableCell(name),
        violation_cell,
        build_number_cell(result.likelihood_gain),
        *count_cells,
    ]


def _build_summary_table(data_checks: DataCheckFindings) -> ReportTable:
    """Build a row for each graph, with notes on the checks that do not apply to it."""
    results = data_checks.results_by_graph
    notes = []
    for name, result in results.items():
        if result.untested_reason:
            notes.append(f"{name}: {result.untested_reason}")
        if result.unfitted_reason and result.unfitted_reason != result.untested_reason:
            notes.append(f"{name}: {result.unfitted_reason}")
    extended_names = [name for name, result in results.items() if result.is_consistent_extension]
    if extended_names:
        notes.append(
            f"For {join_names(extended_names)}, undirected edges were given directions that keep "
            "the same independences. That choice is arbitrary, and the fit and the support depend "
            "on it."
        )
    row_count_text = format_count(data_checks.fitted_row_count, "row")
    return ReportTable(
        title="Each graph",
        columns=[
            "Graph",
            "Violated independences",
            "Likelihood gain",
            "Edges supported",
            "Not supported",
            "Unclear",
        ],
        rows=[_build_summary_row(name, result) for name, result in results.items()],
        description=(
            f"The fits use {row_count_text}. A node uses the same rows in every graph: those with "
            "values for it and for all its causes."
        ),
        notes=notes,
        terms=_GLOSSARY,
    )


def _build_support_table(results: _ResultsByGraph, is_lagged: bool) -> ReportTable:
    """Build a row for each edge, with its support level in each graph that contains it."""
    cells_by_edge: dict[EdgeRecord, list[TableCell]] = {}
    for column_index, result in enumerate(results.values()):
        for strength in result.edge_strengths:
            cells = cells_by_edge.setdefault(strength.edge, [TableCell("–")] * len(results))
            cells[column_index] = TableCell(
                strength.support, note=format_gain(strength), tag=strength.support
            )
    rows = [
        [*build_edge_cells(edge, is_lagged), *cells_by_edge[edge]] for edge in sorted(cells_by_edge)
    ]
    description = (
        "Whether a cause helps to predict its effect, given the effect's other causes in that "
        f"graph. Each graph's tests are corrected for its number of edges. {DIRECTION_CAVEAT}"
    )
    columns = [*get_edge_column_names(is_lagged), *results]
    return ReportTable("Support for each edge", columns, rows, description)


def _build_strength_cells(strength: EdgeStrengthRecord) -> list[TableCell]:
    """Build the cells of the gain, its confidence interval and the slope."""
    interval_text = f"{format_number(strength.ci_low)} to {format_number(strength.ci_high)}"
    # The sort key must be None rather than NaN or infinite, which JSON cannot represent.
    interval_sort_key = build_number_cell(strength.ci_low).value
    return [
        build_number_cell(strength.gain, note="nats" if strength.is_discrete else ""),
        TableCell(interval_text, "figure", interval_sort_key),
        build_number_cell(strength.slope, note="changes sign" if strength.has_sign_change else ""),
    ]


def _build_strength_table(results: _ResultsByGraph, is_lagged: bool) -> ReportTable:
    """Build a row for each graph and each of its edges whose gain is defined."""
    rows = [
        [
            TableCell(name),
            *build_edge_cells(strength.edge, is_lagged),
            *_build_strength_cells(strength),
        ]
        for name, result in results.items()
        for strength in result.edge_strengths
        if not isnan(strength.gain)
    ]
    description = (
        "These intervals are not corrected for the number of edges. The slope is the change of the "
        "effect with its cause, both in standard deviations."
    )
    columns = ["Graph", *get_edge_column_names(is_lagged), "Gain", "95% interval", "Mean slope"]
    return ReportTable("Edge strength", columns, rows, description)


def _build_node_fit_cell(fit: NodeFitRecord | None) -> TableCell:
    if fit is None:
        return NOT_APPLICABLE_CELL
    return build_number_cell(fit.value, note="nats" if fit.is_discrete else "")


def _build_node_fit_table(results: _ResultsByGraph, nodes: list[str]) -> ReportTable:
    """Build a row for each of `nodes` that is fitted in some graph, and a column for each graph."""
    rows = []
    for node in nodes:
        fits = [result.node_fits.get(node) for result in results.values()]
        if any(fit is not None for fit in fits):
            rows.append([TableCell(node, "node"), *map(_build_node_fit_cell, fits)])
    description = "R², or nats gained if the node is discrete. A node without causes has none."
    return ReportTable("Fit of each node", ["Node", *results], rows, description)


def _build_violation_cells(violation: IndependenceViolation, is_lagged: bool) -> list[TableCell]:
    cells = [TableCell(violation.node, "node"), TableCell(violation.other_node, "node")]
    if is_lagged:
        cells.append(build_number_cell(violation.lag, is_count=True))
    conditioning_texts = [format_lagged_node(node, lag) for node, lag in violation.conditioning_set]
    return [
        *cells,
        TableCell(", ".join(conditioning_texts) or "nothing"),
        build_number_cell(violation.effect_size),
        build_p_value_cell(violation.p_adjusted),
    ]


def _build_violation_table(results: _ResultsByGraph, is_lagged: bool) -> ReportTable:
    """Build a row for each graph and each of its violated independences."""
    rows = [
        [TableCell(name), *_build_violation_cells(violation, is_lagged)]
        for name, result in results.items()
        for violation in result.violations
    ]
    lag_columns = ["Lag"] if is_lagged else []
    columns = ["Graph", "Node", "Depends on", *lag_columns, "Given", "Size", "Adjusted p"]
    description = "None was found."
    if rows:
        description = (
            "Dependences that a graph rules out and the data show. With many rows even a slight "
            "one shows, so read its size, which runs from 0 to 1."
        )
    return ReportTable("Violated independences", columns, rows, description)
