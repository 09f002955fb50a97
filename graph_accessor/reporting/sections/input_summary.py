"""The section "The graphs": the type and size of each input, and the unusable estimates."""

from graph_accessor.reporting.findings.collect import Findings
from graph_accessor.reporting.findings.graphs import InputSummary
from graph_accessor.reporting.inputs import MAX_DISPLAYED_ESTIMATES
from graph_accessor.reporting.sections.elements import (
    ReportSection,
    ReportTable,
    TableCell,
    build_number_cell,
)
from graph_accessor.reporting.sections.formatting import format_count, join_names

# Other values of `InputSummary.kind` are displayed unchanged.
_LABEL_BY_KIND = {"cyclic": "with a cycle", "unusable": "not usable"}
_DEFINITION_BY_KIND = {
    "DAG": "Every edge has a direction, and there is no cycle.",
    "CPDAG": "Stands for all DAGs with the same independences; directs the edges that all share.",
    "PAG": "As a CPDAG, but it allows for hidden common causes.",
    "ADMG": "A DAG that also names the pairs with a hidden common cause.",
}


def build_input_summary_section(findings: Findings) -> ReportSection:
    """Build a row for the truth and for each estimate, with a note for each unusable one."""
    summaries = [findings.truth, *findings.estimates] if findings.truth else findings.estimates
    notes = [
        f"{summary.name}: {summary.error_message}" for summary in summaries if summary.error_message
    ]
    usable_count = sum(not estimate.error_message for estimate in findings.estimates)
    if usable_count > MAX_DISPLAYED_ESTIMATES:
        notes.append(
            f"Pictures, wrong edges and checks cover the first {MAX_DISPLAYED_ESTIMATES} estimates."
        )
    kinds = {summary.kind for summary in summaries}
    table = ReportTable(
        title="What was given",
        columns=["Graph", "Kind", "Edges"],
        rows=[_build_input_row(summary) for summary in summaries],
        notes=notes,
        terms={kind: text for kind, text in _DEFINITION_BY_KIND.items() if kind in kinds},
    )
    return ReportSection(
        "The graphs",
        verdict=_format_verdict(findings),
        findings=_format_findings(findings),
        elements=[table],
    )


def _build_input_row(summary: InputSummary) -> list[TableCell]:
    has_runs = summary.run_count + summary.missing_run_count > 1 or summary.kind == "runs"
    if has_runs:
        kind_text = format_count(summary.run_count, "run")
        if summary.kind == "scores":
            kind_text += " of scores"
    else:
        kind_text = _LABEL_BY_KIND.get(summary.kind, summary.kind)
        if summary.is_lagged:
            kind_text += ", lagged"
        if summary.has_self_loops:
            kind_text += ", with self-loops"
    kind_note = f"{summary.missing_run_count:,} more missing" if summary.missing_run_count else ""
    return [
        TableCell(summary.name),
        TableCell(kind_text, note=kind_note),
        build_number_cell(summary.mean_edge_count, is_count=True, note="mean" if has_runs else ""),
    ]


def _format_verdict(findings: Findings) -> list[str]:
    """Return the sentences for a report without a truth, or [] for one with a truth."""
    if findings.truth:
        return []
    sentences = []
    if len(findings.edge_listings) == 1 and not findings.agreement and not findings.data_checks:
        name, listing = next(iter(findings.edge_listings.items()))
        edge_text = format_count(len(listing.edges), "edge")
        node_text = format_count(len(findings.nodes), "node")
        sentences.append(f"{name} has {edge_text} among {node_text}.")
    sentences.append("No true graph was given, so nothing here shows that an edge is correct.")
    return sentences


def _format_findings(findings: Findings) -> list[str]:
    """Return a sentence for each property of the inputs that affects how the results are read."""
    sentences = []
    estimates = findings.estimates
    unusable_names = [estimate.name for estimate in estimates if estimate.error_message]
    if unusable_names:
        sentences.append(
            f"Could not be used: {join_names(unusable_names)}. The last table says why."
        )
    missing_run_texts = [
        f"{estimate.missing_run_count:,} of {estimate.run_count + estimate.missing_run_count:,} "
        f"for {estimate.name}"
        for estimate in estimates
        if estimate.missing_run_count
    ]
    if missing_run_texts:
        sentences.append(
            f"Runs are missing: {join_names(missing_run_texts)}. Means and frequencies leave them "
            "out, which flatters an algorithm that fails on the hard ones."
        )
    if findings.is_lagged:
        sentences.append("The graphs have lags, and each lagged link counts as a pair of its own.")
    if findings.first_problem_label:
        sentences.append(
            "Each problem has its own truth. Scores and the ranking cover all problems; the rest "
            f"is about the first, {findings.first_problem_label}."
        )
    score_names = [estimate.name for estimate in estimates if estimate.kind == "scores"]
    if score_names and not findings.truth:
        sentences.append(f"Scores rather than edges were given for {join_names(score_names)}.")
    return sentences
