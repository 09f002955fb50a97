"""The command `check`: test a graph against data and background knowledge."""

import sys
from argparse import Namespace
from collections.abc import Collection
lazy from textwrap import fill

import pandas as pd

from graph_accessor.cli.inputs import FileArgument, apply_threshold_option
from graph_accessor.cli.outputs import check_output_paths
from graph_accessor.io.read import read_observations
from graph_accessor.observations.sampling_design import DesignOptions
from graph_accessor.reporting.build import validate_report_path, write_report_file
from graph_accessor.reporting.inputs import prepare_report_inputs
from graph_accessor.structure.knowledge import Knowledge
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.validation import check_seed
lazy from graph_accessor.cli.check_json import format_check_json
lazy from graph_accessor.reporting.findings.collect import Findings, compute_findings
lazy from graph_accessor.reporting.findings.data_check_records import ReportData
lazy from graph_accessor.reporting.html.document import render_graph_report
lazy from graph_accessor.reporting.sections.data_checks import build_data_check_section
lazy from graph_accessor.reporting.sections.elements import ReportTable
lazy from graph_accessor.reporting.sections.knowledge import build_knowledge_section

_GRAPH_NAME = "the graph"
_PRINTED_TABLE_TITLES = ("Violated independences", "Broken knowledge")
_MAX_PRINTED_ROWS = 10
_LINE_WIDTH = 100


def _format_table_lines(table: ReportTable) -> list[str]:
    """Format the title and the first rows of `table` as left-aligned columns."""
    body_rows = [[cell.text for cell in row] for row in table.rows[:_MAX_PRINTED_ROWS]]
    rows = [table.columns, *body_rows]
    column_widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["", f"{table.title}:"]
    for row in rows:
        fields = [text.ljust(width) for text, width in zip(row, column_widths, strict=True)]
        lines.append("  ".join(fields).rstrip())
    omitted_count = len(table.rows) - _MAX_PRINTED_ROWS
    if omitted_count > 0:
        lines.append(f"and {omitted_count:,} more, which --report and --format json list")
    return lines


def _format_check_text(findings: Findings) -> str:
    """Format the report's sections on the data and on the knowledge as plain text."""
    assert findings.data_checks
    sections = [build_data_check_section(findings, findings.data_checks)]
    if findings.knowledge_checks:
        sections.append(build_knowledge_section(findings.knowledge_checks))
    lines = [sentence for section in sections for sentence in section.verdict]
    lines += [fill(text, _LINE_WIDTH) for section in sections for text in section.findings]
    tables = [
        element
        for section in sections
        for element in section.elements
        if isinstance(element, ReportTable)
    ]
    for table in tables:
        if table.title in _PRINTED_TABLE_TITLES and table.rows:
            lines += _format_table_lines(table)
    return "\n".join(lines) + "\n"


def _declare_categories(observations: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """Make the text columns in `names` categorical, so that 'AA' and 'aa' are distinct levels."""
    text_columns = observations.select_dtypes(["str", "object"]).columns
    return observations.astype(dict.fromkeys(text_columns.intersection(names), "category"))


def run_check_command(options: Namespace) -> int:
    """Return 0 if the graph is consistent with the data and the knowledge, and otherwise 1."""
    check_output_paths([options.report], [options.graph, options.data, options.knowledge])
    report_path = validate_report_path(options.report) if options.report else None
    check_seed(options.seed)
    source = FileArgument.from_string(options.graph).apply_command_options(options)
    graph = apply_threshold_option(source.read_graph(), source.path, options)
    graph.to_thresholded_batch("check")  # raises for a stack or for edge scores
    knowledge = Knowledge.read(options.knowledge) if options.knowledge else None
    observations = read_observations(options.data, options.encoding, options.missing)
    observations = _declare_categories(observations, options.discrete or ())
    design_options = DesignOptions(options.groups, options.time, options.time_step)
    data = ReportData(
        observations, design_options, options.discrete, is_strict=True, test=options.test
    )

    inputs = prepare_report_inputs({_GRAPH_NAME: graph}, None, None, options.evidence, options.seed)
    findings = compute_findings(inputs, data, knowledge)
    assert findings.data_checks
    (data_check,) = findings.data_checks.results_by_graph.values()
    knowledge_check = (findings.knowledge_checks or {}).get(_GRAPH_NAME)
    if knowledge_check and knowledge_check.unchecked_reason:
        raise GraphError(f"the knowledge cannot be checked: {knowledge_check.unchecked_reason}")
    violates_knowledge = knowledge_check is not None and bool(knowledge_check.violations)
    is_consistent = not (data_check.violations or violates_knowledge)

    if report_path:
        title = f"{source.path} against {options.data}"
        write_report_file(report_path, render_graph_report(findings, inputs, title))
    if options.format == "json":
        graph_summary = findings.estimates[0]
        text = format_check_json(
            is_consistent, graph_summary, findings.data_checks, data_check, knowledge_check
        )
    else:
        text = _format_check_text(findings)
    sys.stdout.write(text)
    return 0 if is_consistent else 1
