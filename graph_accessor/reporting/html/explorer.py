"""Build the data of the "Explore" section, from which the script draws heatmaps and neighborhoods.

A *layer* is one heatmap that the reader can select: a list of edges, each with a style.
"""

from collections.abc import Iterable, Sequence
from math import ceil, isnan
from typing import Final, NamedTuple

from graph_accessor.core import marks
from graph_accessor.core.confusion import STATUS_NAMES
from graph_accessor.plots import palette
from graph_accessor.plots.palette import STATUS_STYLES, EdgeStyle
from graph_accessor.reporting.findings.agreement import AgreementFindings
from graph_accessor.reporting.findings.collect import Findings
from graph_accessor.reporting.findings.data_check_records import DataCheckResult
from graph_accessor.reporting.findings.graphs import EdgeDifference, EdgeListing
from graph_accessor.reporting.findings.records import EdgeRecord
from graph_accessor.reporting.sections.data_checks import (
    DIRECTION_CAVEAT,
    SUPPORT_LEVELS,
    format_gain,
)
from graph_accessor.reporting.sections.edge_errors import REVERSED_MARK_STRINGS
from graph_accessor.reporting.sections.elements import Glossary

# From the lightest to the darkest.
_SEQUENTIAL_COLORS = ("#d3e3f1", palette.LIGHT_BLUE, "#6fa8d2", "#2f74ad", palette.NAVY)
# In the order of `SUPPORT_LEVELS`.
_SUPPORT_STYLES = (
    EdgeStyle("supported", palette.NAVY, symbol="tick"),
    EdgeStyle("not supported", palette.RED, symbol="minus"),
    EdgeStyle("unclear", palette.AMBER, symbol="ring"),
)
_SIGN_STYLES = (
    EdgeStyle("positive", palette.NAVY),
    EdgeStyle("negative", palette.RED, symbol="minus"),
)
_DEFINITION_BY_MARK = {
    "-->": "a causes b.",
    "---": "a and b are joined, and the direction is open.",
    "<->": "a and b have a hidden common cause.",
    "o->": "b does not cause a: either a causes b, or they have a hidden common cause, or both.",
    "o-o": "a and b are joined: either may cause the other, or they have a hidden common cause.",
    "--o": "a causes b, or whatever selected the rows; b's end is open.",
    "<=>": "Each causes the other.",
    "+->": "a causes b, and they have a hidden common cause too.",
    "x-x": "a and b are joined, and the algorithm found evidence for both directions.",
}

# The heatmap cells that an edge fills: bit 1 is (source, target), and bit 2 is (target, source).
_FORWARD_CELL = 1
_BOTH_CELLS = 3
# A mark without arcs, such as "<->", fills both cells.
_CELL_BITS_BY_MARK = {
    mark: int(marks.ARC_BITS[code]) or _BOTH_CELLS for mark, code in marks.CODE_BY_STRING.items()
}

# An edge, the index of its style, its true mark (None outside a comparison) and a note.
type _StyledEdge = tuple[EdgeRecord, int, str | None, str]
# The source index, target index, lag, style index, cell bits, mark, true mark and note. These are
# plain tuples because a layer can have hundreds of thousands of them.
type _LayerRow = tuple[int, int, int, int, int, str, str | None, str]
_MARK_POSITION: Final = 5
_TRUE_MARK_POSITION: Final = 6


class HeatmapLayer(NamedTuple):
    """One selectable heatmap. assets/model.js reads it as a `Layer`.

    Attributes
    ----------
    name
        The entry in the menu of layers.
    graph_name
        The graph to which the marks belong.
    caption
        The caption in the side-by-side gallery, or "" to omit the layer there.
    description
        A note below the heatmap.
    empty_cell_label
        What an empty cell means.
    styles
        The `(name, color, symbol)` of each legend entry. Where cells share pixels, the last style
        takes precedence.
    rows
        The edges.
    """

    name: str
    graph_name: str
    caption: str
    description: str
    empty_cell_label: str
    styles: list[tuple[str, str, str]]
    rows: list[_LayerRow]


class _LayerBuilder:
    """Builds each type of layer on the nodes of one report.

    Attributes
    ----------
    index_by_node
        The position of each node label in the heatmap.
    empty_cell_suffix
        Text to append to `empty_cell_label` if only some pairs are candidates, or "".
    """

    def __init__(self, findings: Findings) -> None:
        self.index_by_node = {node: index for index, node in enumerate(findings.nodes)}
        self.empty_cell_suffix = ", or not judged" if findings.candidate_kind else ""

    def _build_layer(
        self,
        name: str,
        graph_name: str,
        description: str,
        styles: Iterable[EdgeStyle],
        styled_edges: Iterable[_StyledEdge],
    ) -> HeatmapLayer:
        index_by_node = self.index_by_node
        rows = [
            (
                index_by_node[cause],
                index_by_node[effect],
                lag,
                style_index,
                _FORWARD_CELL if lag else _CELL_BITS_BY_MARK[true_mark or mark],
                mark,
                true_mark,
                note,
            )
            for (cause, effect, lag, mark), style_index, true_mark, note in styled_edges
        ]
        return HeatmapLayer(
            name=name,
            graph_name=graph_name or name,
            caption=name,
            description=description,
            empty_cell_label="no edge",
            styles=[(style.name, style.color, style.symbol) for style in styles],
            rows=rows,
        )

    def build_comparison_layer(self, name: str, differences: list[EdgeDifference]) -> HeatmapLayer:
        """Build the layer of the estimate `name` against the truth, with a style per status."""
        index_by_status = {status: index for index, status in enumerate(STATUS_NAMES)}
        styled_edges = (
            (EdgeRecord(cause, effect, lag, estimated_mark), index_by_status[status], true_mark, "")
            for cause, effect, lag, true_mark, estimated_mark, status in differences
        )
        description = "An edge with a wrong mark fills the cell of the true one."
        styles = STATUS_STYLES[: len(STATUS_NAMES)]
        layer = self._build_layer(
            f"{name} against the truth", name, description, styles, styled_edges
        )
        return layer._replace(caption=name, empty_cell_label=f"no edge{self.empty_cell_suffix}")

    def build_graph_layer(
        self, name: str, listing: EdgeListing, description: str = ""
    ) -> HeatmapLayer:
        """Build the layer of one graph, styled by the sign of its weights if it has any."""
        if not listing.values:
            styles = [EdgeStyle("edge", palette.NAVY)]
            unweighted_edges = ((edge, 0, None, "") for edge in listing.edges)
            return self._build_layer(name, name, description, styles, unweighted_edges)
        weighted_edges = (
            (edge, int(weight < 0), None, "" if isnan(weight) else f"weight {weight:.3g}")
            for edge, weight in zip(listing.edges, listing.values, strict=True)
        )
        return self._build_layer(name, name, description, _SIGN_STYLES, weighted_edges)

    def build_score_layer(self, name: str, listing: EdgeListing) -> HeatmapLayer:
        """Build the layer of edge scores, in equal bins by rank. `listing` is strongest first."""
        edge_count = len(listing.edges)
        bin_size = max(1, ceil(edge_count / len(_SEQUENTIAL_COLORS)))
        # Bin 0 has the strongest scores, and gets the last and darkest style.
        last_style_index = len(_SEQUENTIAL_COLORS) - 1
        styles = []
        for style_index, color in enumerate(_SEQUENTIAL_COLORS):
            bin_start = (last_style_index - style_index) * bin_size
            bin_stop = min(bin_start + bin_size, edge_count)
            styles.append(EdgeStyle(f"ranks {bin_start + 1:,}–{bin_stop:,}", color))
        styled_edges = (
            (edge, last_style_index - rank // bin_size, None, f"score {score:.3g}")
            for rank, (edge, score) in enumerate(zip(listing.edges, listing.values, strict=True))
        )
        if listing.is_truncated:
            description = f"Only the strongest {edge_count:,} scores are shown."
            empty_cell_label = "no score, or a weak one"
        else:
            description = ""
            empty_cell_label = "no score, or 0"
        layer = self._build_layer(f"{name}, scores", name, description, styles, styled_edges)
        return layer._replace(empty_cell_label=empty_cell_label + self.empty_cell_suffix)

    def build_frequency_layer(
        self, name: str, run_count: int, edges_and_counts: Iterable[tuple[EdgeRecord, int]]
    ) -> HeatmapLayer:
        """Build the layer of the fraction of `run_count` runs that contain each edge."""
        bin_count = len(_SEQUENTIAL_COLORS)
        styles = [
            EdgeStyle(f"up to {(index + 1) / bin_count:.0%}", color)
            for index, color in enumerate(_SEQUENTIAL_COLORS)
        ]
        # Subtracting 1 puts a fraction on the boundary of two bins into the lower one.
        styled_edges = (
            (
                edge,
                (count * bin_count - 1) // run_count,
                None,
                f"in {count:,} of {run_count:,} runs",
            )
            for edge, count in edges_and_counts
            if count
        )
        description = "A cell has the share of runs with its commonest mark."
        return self._build_layer(f"{name}, across runs", name, description, styles, styled_edges)

    def build_agreement_layers(self, agreement: AgreementFindings) -> list[HeatmapLayer]:
        """Build a frequency layer for each estimate with several runs, and the consensus layer."""
        layers = []
        frequencies = agreement.frequencies
        # Only the displayed estimates have their own counts.
        displayed_count = len(frequencies[0].counts_by_estimate) if frequencies else 0
        for index, (name, run_count) in enumerate(agreement.run_counts.items()):
            if run_count > 1 and index < displayed_count:
                edges_and_counts = (
                    (frequency.edge, frequency.counts_by_estimate[index])
                    for frequency in frequencies
                )
                layers.append(self.build_frequency_layer(name, run_count, edges_and_counts))
        if len(agreement.run_counts) > 1:
            description = (
                "The pairs that more than half of the estimates join, with their commonest mark."
            )
            listing = EdgeListing(agreement.consensus_edges, values=[])
            layers.append(self.build_graph_layer("consensus", listing, description))
        return layers

    def build_support_layer(self, name: str, result: DataCheckResult) -> HeatmapLayer:
        """Build the layer of the graph `name`, styled by each edge's support from the data."""
        styled_edges = (
            (
                strength.edge,
                SUPPORT_LEVELS.index(strength.support),
                None,
                f"{strength.support}, {format_gain(strength)}",
            )
            for strength in result.edge_strengths
        )
        layer = self._build_layer(
            f"{name}, support from data", name, DIRECTION_CAVEAT, _SUPPORT_STYLES, styled_edges
        )
        return layer._replace(caption="")


def build_heatmap_layers(findings: Findings) -> list[HeatmapLayer]:
    """Build all layers in menu order. The script requires the truth's layer to be the last."""
    builder = _LayerBuilder(findings)
    # With a truth this is only the truth's layer, since each estimate has a comparison layer.
    graph_layers = [
        builder.build_graph_layer(name, listing)
        for name, listing in findings.edge_listings.items()
        if name not in findings.differences
    ]
    layers = [
        builder.build_comparison_layer(name, differences)
        for name, differences in findings.differences.items()
    ]
    if not findings.truth:
        layers += graph_layers
    for name, listing in findings.top_scored_edges.items():
        layers.append(builder.build_score_layer(name, listing))
    if findings.agreement:
        layers += builder.build_agreement_layers(findings.agreement)
    if findings.data_checks:
        for name, result in findings.data_checks.results_by_graph.items():
            if result.edge_strengths:
                layers.append(builder.build_support_layer(name, result))
    if findings.truth:
        layers += graph_layers
    return layers


def build_explorer_glossary(findings: Findings, layers: Sequence[HeatmapLayer]) -> Glossary:
    """Define the marks that occur in `layers` in either direction, and the consensus if any."""
    used_marks = {
        mark
        for layer in layers
        for row in layer.rows
        for mark in (row[_MARK_POSITION], row[_TRUE_MARK_POSITION])
        if mark
    }
    used_marks |= {REVERSED_MARK_STRINGS[mark] for mark in used_marks}
    definitions = dict(_DEFINITION_BY_MARK)
    if findings.is_lagged:
        # PCMCI+ writes "o-o" for an unoriented edge, and assumes no latent confounders.
        definitions["o-o"] = definitions["---"]
    terms = {f"a {mark} b": text for mark, text in definitions.items() if mark in used_marks}
    if findings.agreement:
        terms["Consensus"] = (
            "The pairs that more than half of the runs or estimates join, each with the mark that "
            "most of them give."
        )
    return terms
