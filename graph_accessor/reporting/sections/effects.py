"""The section "The effect": how the effect of a treatment depends on the choice of graph."""

from functools import partial
from math import isnan

import pandas as pd

from graph_accessor.plots.charts.forest import plot_effect_forest
from graph_accessor.reporting.findings.effects import EffectFindings, EffectRecord
from graph_accessor.reporting.sections.elements import (
    NOT_APPLICABLE_CELL,
    ImageGallery,
    ReportSection,
    ReportTable,
    TableCell,
    build_percentage_cell,
)
from graph_accessor.reporting.sections.figures import build_image_gallery
from graph_accessor.reporting.sections.formatting import format_percentage, join_names

# The keys of `sign_fractions` that determine the sign of the effect.
_DEFINITE_SIGNS = ("positive", "negative", "0 for want of a causal path")
_GLOSSARY = {
    "Adjusting": "Comparing only rows that are alike in some nodes, which the graph must name.",
    "No causal path": "The graph itself says that the effect is 0; the data were not asked.",
    "Not identifiable": "Under this graph, no adjusting can tell the effect.",
    "Share": (
        "Each estimate has an equal part, which it divides among its runs, and among the sets of "
        "causes that its open directions allow the treatment. It is no probability."
    ),
}


def build_effect_section(effects: EffectFindings) -> ReportSection:
    """Present the effect under each adjustment, as a table and as a forest plot."""
    section = ReportSection(
        "The effect",
        verdict=[_format_verdict(effects)],
        elements=[_build_effect_table(effects), _build_forest_gallery(effects)],
    )
    if any(record.note for record in effects.records):
        section.findings.append("Some estimates need care; the notes under their table say why.")
    return section


def _format_verdict(effects: EffectFindings) -> str:
    """Return the sentence on whether all graphs agree on the sign of the effect."""
    subject = f"The effect of {effects.treatment} on {effects.outcome}"
    (first_sign, first_fraction), *other_items = effects.sign_fractions.items()
    if not other_items:
        scope = "every graph" if first_sign in _DEFINITE_SIGNS else "every graph here"
        return f"{subject} is {first_sign} under {scope}."
    clauses = [f"{first_sign} under {format_percentage(first_fraction)} of the graphs"]
    clauses += [f"{sign} under {format_percentage(fraction)}" for sign, fraction in other_items]
    return f"{subject} hangs on the graph: it is {join_names(clauses)}."


def _format_adjustment(record: EffectRecord) -> str:
    """Return a text such as "adjusting for a, b", or the status if there is no adjustment set."""
    if record.adjustment_set is None:
        return record.status
    return f"adjusting for {', '.join(record.adjustment_set) or 'nothing'}"


def _build_effect_row(record: EffectRecord) -> list[TableCell]:
    # An effect has the unit of the outcome, so it gets significant digits, not fixed decimals.
    effect_cell = NOT_APPLICABLE_CELL
    if not isnan(record.ate):
        effect_cell = TableCell(f"{record.ate:,.4g}", "number", record.ate)
    interval_cell = NOT_APPLICABLE_CELL
    if not isnan(record.ci_low):
        interval_text = f"{record.ci_low:,.4g} to {record.ci_high:,.4g}"
        interval_cell = TableCell(interval_text, "figure", record.ci_low)
    row_count_cell = NOT_APPLICABLE_CELL
    if record.row_count:
        row_count_cell = TableCell(f"{record.row_count:,}", "number", record.row_count)
    return [
        TableCell(_format_adjustment(record)),
        effect_cell,
        interval_cell,
        row_count_cell,
        build_percentage_cell(record.fraction),
        *map(build_percentage_cell, record.fractions_by_graph.values()),
    ]


def _build_effect_table(effects: EffectFindings) -> ReportTable:
    """Build a row for each adjustment, with its fraction of all graphs and of each graph."""
    contrast = "rises by 1"
    if effects.treatment_levels:
        treated_level, control_level = effects.treatment_levels
        contrast = f"is {treated_level} rather than {control_level}"
    notes = [f"{name} allows no effect: {error}" for name, error in effects.errors_by_graph.items()]
    notes += [
        f"When {_format_adjustment(record)}: {record.note}"
        for record in effects.records
        if record.note
    ]
    return ReportTable(
        title="Possible effects",
        columns=[
            "Way",
            "Effect",
            "95% interval",
            "Rows",
            "Share",
            *effects.records[0].fractions_by_graph,
        ],
        rows=[_build_effect_row(record) for record in effects.records],
        description=(
            f"The mean change in {effects.outcome} when {effects.treatment} {contrast}. The last "
            "columns have each graph's shares."
        ),
        notes=notes,
        terms=_GLOSSARY,
    )


def _build_forest_gallery(effects: EffectFindings) -> ImageGallery:
    """Draw the effects under the estimates. The gallery is empty if none of them has a value."""
    # An adjustment that only the truth allows has the fraction 0.
    records = [record for record in effects.records if record.fraction]
    if all(isnan(record.ate) for record in records):
        return ImageGallery("Forest plot", [])
    # These are the columns of `PossibleEffects.table` that the forest plot reads.
    table = pd.DataFrame(
        {
            "status": [record.status for record in records],
            "adjustment_set": [record.adjustment_set for record in records],
            "ate": [record.ate for record in records],
            "ci_low": [record.ci_low for record in records],
            "ci_high": [record.ci_high for record in records],
            "share": [record.fraction for record in records],
        }
    )
    draw_forest = partial(
        plot_effect_forest, table, f"change in {effects.outcome}, with 95% limits"
    )
    caption = f"{effects.treatment} on {effects.outcome}"
    return build_image_gallery("Forest plot", {caption: draw_forest})
