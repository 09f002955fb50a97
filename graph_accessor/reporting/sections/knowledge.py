"""The section "Background knowledge": the edges of each graph that violate it."""

from graph_accessor.reporting.findings.knowledge import KnowledgeCheckResult
from graph_accessor.reporting.sections.elements import (
    ReportSection,
    ReportTable,
    TableCell,
    build_edge_cells,
    build_fraction_cell,
    get_edge_column_names,
)
from graph_accessor.reporting.sections.formatting import (
    format_count,
    format_subject_and_verb,
    join_names,
)

_LABEL_BY_RULE = {
    "tiers": "leads into an earlier tier",
    "forbidden": "is forbidden",
    "required": "is required, but ruled out",
}


def build_knowledge_section(results: dict[str, KnowledgeCheckResult]) -> ReportSection:
    """Present `results`, which has the violations of each graph by name."""
    section = ReportSection(
        "Background knowledge",
        verdict=_format_verdict(results),
        elements=[_build_violation_table(results)],
    )
    unchecked_names = [name for name, result in results.items() if result.unchecked_reason]
    if unchecked_names:
        section.findings.append(f"It could not be checked for {join_names(unchecked_names)}.")
    return section


def _format_verdict(results: dict[str, KnowledgeCheckResult]) -> list[str]:
    """Name the graphs with violations, or else those without. Return [] if none was checked."""
    violation_texts = []
    consistent_names = []
    for name, result in results.items():
        if result.violations:
            subject = f"some runs of {name}" if result.run_count > 1 else name
            violation_texts.append(f"{subject} ({format_count(len(result.violations), 'edge')})")
        elif not result.unchecked_reason:
            consistent_names.append(name)
    if violation_texts:
        return [f"The background knowledge contradicts {join_names(violation_texts)}."]
    if consistent_names:
        subject = format_subject_and_verb(consistent_names, "keeps", "keep")
        return [f"{subject} to the background knowledge."]
    return []


def _build_violation_table(results: dict[str, KnowledgeCheckResult]) -> ReportTable:
    """Build a row for each graph and each of its violations."""
    has_runs = any(result.run_count > 1 for result in results.values())
    columns = ["Graph", *get_edge_column_names(is_lagged=False), "The edge"]
    if has_runs:
        columns.append("Runs")
    rows = []
    for name, result in results.items():
        for violation in result.violations:
            edge = violation.edge._replace(mark=violation.edge.mark or "none")
            rule_label = _LABEL_BY_RULE[violation.rule]
            row = [
                TableCell(name),
                *build_edge_cells(edge, is_lagged=False),
                TableCell(rule_label, tag=rule_label),
            ]
            if has_runs:
                row.append(build_fraction_cell(violation.run_count, result.run_count))
            rows.append(row)
    description = (
        "An edge whose direction is open breaks a rule only if it does so however it is read."
    )
    if not rows:
        description += " None was found."
    notes = [
        f"{name}: {result.unchecked_reason}"
        for name, result in results.items()
        if result.unchecked_reason
    ]
    return ReportTable("Broken knowledge", columns, rows, description, notes)
