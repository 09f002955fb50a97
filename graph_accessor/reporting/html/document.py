"""Assemble the sections of a report, its script and its data into one HTML document."""

import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from hashlib import sha256
from importlib.metadata import version
from importlib.resources import files
from platform import python_version

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from matplotlib.figure import Figure

from graph_accessor.reporting.findings.collect import Findings
from graph_accessor.reporting.html.explorer import build_explorer_glossary, build_heatmap_layers
from graph_accessor.reporting.html.payload import encode_payload
from graph_accessor.reporting.inputs import ReportInputs
from graph_accessor.reporting.sections.accuracy import build_accuracy_section
from graph_accessor.reporting.sections.agreement import build_agreement_section
from graph_accessor.reporting.sections.data_checks import build_data_check_section
from graph_accessor.reporting.sections.edge_errors import build_edge_error_section
from graph_accessor.reporting.sections.elements import ReportSection, ReportTable, SectionElement
from graph_accessor.reporting.sections.formatting import format_count
from graph_accessor.reporting.sections.input_summary import build_input_summary_section
from graph_accessor.reporting.sections.knowledge import build_knowledge_section
from graph_accessor.reporting.sections.networks import build_network_section
from graph_accessor.reporting.sections.ranking import build_ranking_section
lazy from graph_accessor.reporting.findings.benchmark import BenchmarkFindings
lazy from graph_accessor.reporting.sections.benchmark import build_benchmark_sections
lazy from graph_accessor.reporting.sections.effects import build_effect_section

_FOOTER_PACKAGES = (
    "graph-accessor",
    "numpy",
    "pandas",
    "xarray",
    "scipy",
    "scikit-learn",
    "matplotlib",
)
# These files in assets/ are concatenated into one inline script. Each must therefore follow the
# modules that it imports, and top-level names must be unique across all of them.
_SCRIPT_MODULES = (
    "model",
    "dom",
    "exports",
    "tables",
    "viewport",
    "svg",
    "draw_heatmap",
    "draw_neighborhood",
    "heatmap",
    "explorer",
    "main",
)
_IMPORT_OR_EXPORT = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)

_MAX_VERDICT_SENTENCES = 2
# The rows of one table that are written as HTML, and that the script can show from the payload.
_MAX_HTML_ROWS = 1000
_MAX_PAYLOAD_ROWS = 200_000


def render_graph_report(findings: Findings, inputs: ReportInputs, title: str) -> str:
    """Render the report on graphs. Its text comes from `findings`, its figures from `inputs`."""
    subtitle_items = [
        format_count(len(findings.estimates), "estimate"),
        format_count(len(findings.nodes), "node"),
    ]
    if findings.truth:
        subtitle_items.append("a true graph")
    if findings.data_checks:
        subtitle_items.append(f"{format_count(findings.data_checks.row_count, 'row')} of data")
    sections = _build_graph_sections(findings, inputs)
    return _render_document(title, subtitle_items, sections, inputs.seed, findings)


def render_benchmark_report(
    benchmark: BenchmarkFindings, plot_metric: Callable[[str], Figure], title: str
) -> str:
    """Render the report on a benchmark. `plot_metric` draws a named metric over the problems."""
    algorithm_count = sum(
        not summary.is_baseline for summary in benchmark.algorithm_summaries.values()
    )
    subtitle_items = [
        format_count(algorithm_count, "algorithm"),
        format_count(benchmark.problem_count, "problem"),
    ]
    return _render_document(title, subtitle_items, build_benchmark_sections(benchmark, plot_metric))


def _build_graph_sections(findings: Findings, inputs: ReportInputs) -> list[ReportSection]:
    """Build the sections that `findings` allow. Their order is also their verdicts' priority."""
    sections = []
    if findings.effects:
        sections.append(build_effect_section(findings.effects))
    if findings.accuracy:
        sections.append(build_accuracy_section(findings, findings.accuracy, inputs))
    if findings.ranking:
        has_single_truth = not findings.first_problem_label
        sections.append(build_ranking_section(findings.ranking, has_single_truth=has_single_truth))
    if findings.differences:
        sections.append(build_edge_error_section(findings))
    if findings.data_checks:
        sections.append(build_data_check_section(findings, findings.data_checks))
    if findings.knowledge_checks:
        sections.append(build_knowledge_section(findings.knowledge_checks))
    sections.append(build_network_section(findings, inputs))
    if findings.agreement:
        agreement_section = build_agreement_section(
            findings.agreement, is_lagged=findings.is_lagged, has_truth=bool(findings.truth)
        )
        sections.append(agreement_section)
    sections.append(build_input_summary_section(findings))
    return sections


def _render_document(
    title: str,
    subtitle_items: list[str],
    sections: Sequence[ReportSection],
    seed: int | None = None,
    findings: Findings | None = None,
) -> str:
    """Render assets/page.html, and modify `sections` in place to fit the page.

    `findings` provides the heatmaps. It and `seed` are None for a benchmark.
    """
    verdict = _extract_verdict(sections)
    elements = [element for section in sections for element in section.elements]
    _drop_repeated_terms(elements)
    # The script matches these to the HTML tables by position, and an empty table has no HTML.
    tables = [element for element in elements if isinstance(element, ReportTable) and element.rows]
    for table in tables:
        _truncate_rows(table)

    explorer_terms = None
    if findings is None:
        payload = encode_payload(tables, nodes=[], has_truth=False, layers=[])
    else:
        layers = build_heatmap_layers(findings)
        payload = encode_payload(tables, findings.nodes, bool(findings.truth), layers)
        if layers:
            explorer_terms = build_explorer_glossary(findings, layers)

    script = _concatenate_scripts()
    package_versions = {name: version(name) for name in _FOOTER_PACKAGES}
    return _load_template().render(
        title=title,
        subtitle_items=subtitle_items,
        verdict=verdict,
        sections=sections,
        explorer_terms=explorer_terms,
        max_html_rows=_MAX_HTML_ROWS,
        payload=payload,
        script=script,
        # The content security policy allows only the script with this hash to run.
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        versions={"Python": python_version(), **package_versions},
        seed=seed,
    )


def _extract_verdict(sections: Sequence[ReportSection]) -> list[str]:
    """Return the first verdict sentences, and prepend the others to their section's findings."""
    candidates = [sentence for section in sections for sentence in section.verdict]
    verdict = candidates[:_MAX_VERDICT_SENTENCES]
    for section in sections:
        unused_sentences = [sentence for sentence in section.verdict if sentence not in verdict]
        section.findings = unused_sentences + section.findings
    return verdict


def _drop_repeated_terms(elements: Sequence[SectionElement]) -> None:
    """Keep each glossary term only in the first of `elements` that defines it."""
    defined_terms: set[str] = set()
    for element in elements:
        element.terms = {
            term: definition
            for term, definition in element.terms.items()
            if term not in defined_terms
        }
        defined_terms.update(element.terms)


def _truncate_rows(table: ReportTable) -> None:
    """Limit `table` to the number of rows that a browser can load, and add a note if it did."""
    if len(table.rows) > _MAX_PAYLOAD_ROWS:
        note = f"The report holds the first {_MAX_PAYLOAD_ROWS:,} of {len(table.rows):,} rows."
        table.rows = table.rows[:_MAX_PAYLOAD_ROWS]
        table.notes = [*table.notes, note]


def _concatenate_scripts() -> str:
    """Concatenate the JavaScript modules, without their imports and `export` keywords."""
    assets = files(__package__) / "assets"
    sources = [(assets / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPT_MODULES]
    return _IMPORT_OR_EXPORT.sub("", "\n".join(sources))


def _load_template() -> Template:
    """Load the page template. It escapes every value, since labels come from the user's files."""
    environment = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html")
