"""The section "Networks": node-link diagrams with a shared layout, for small graphs."""

from graph_accessor.labeled.labels import get_indexer
from graph_accessor.plots.network.build_network import iter_network_figures
from graph_accessor.plots.panels import Panel, build_aligned_panels
from graph_accessor.reporting.error_handling import suppress_graph_warnings
from graph_accessor.reporting.findings.collect import Findings
from graph_accessor.reporting.findings.records import nodes_to_strings
from graph_accessor.reporting.inputs import ReportInputs
from graph_accessor.reporting.report_graph import ReportGraph, batch_to_labeled_graph
from graph_accessor.reporting.sections.elements import ImageGallery, ReportSection, SvgImage
from graph_accessor.reporting.sections.figures import render_svg_image, use_report_style
from graph_accessor.reporting.sections.formatting import join_names

_TITLE = "Networks"
_MAX_NODES = 40
_MAX_EDGES_PER_GRAPH = 150
# The shared layout routes every pair that is adjacent in any of the graphs.
_MAX_PAIRS_PER_LAYOUT = 300


def build_network_section(findings: Findings, inputs: ReportInputs) -> ReportSection:
    """Draw the truth and each estimate against it, or else the estimates and their consensus.

    The section has no elements if the graphs are too large.
    """
    if len(findings.nodes) > _MAX_NODES:
        return ReportSection(_TITLE)
    names = _select_drawable_graphs(findings)
    if not names:
        return ReportSection(_TITLE)
    with suppress_graph_warnings(), use_report_style():
        if inputs.truth:
            # The first name is that of the truth.
            panels = _build_comparison_panels(names[1:], inputs, inputs.truth)
        else:
            panels = _build_estimate_panels(names, inputs)
        images = _render_network_images(panels)

    gallery = ImageGallery("", images)
    if len(images) > 1:
        gallery.description = "Every node has the same place in all of them."
    omitted_names = [name for name in findings.edge_listings if name not in panels]
    if omitted_names:
        gallery.notes = [
            f"Not drawn, as they have too many edges or other nodes: {join_names(omitted_names)}."
        ]
    return ReportSection(_TITLE, elements=[gallery])


def _select_drawable_graphs(findings: Findings) -> list[str]:
    """Return the names of the graphs within the edge limits, chosen greedily in page order."""
    names: list[str] = []
    pairs: set[frozenset[str]] = set()
    for name, listing in findings.edge_listings.items():
        combined_pairs = pairs | {frozenset((edge.cause, edge.effect)) for edge in listing.edges}
        if (
            len(listing.edges) <= _MAX_EDGES_PER_GRAPH
            and len(combined_pairs) <= _MAX_PAIRS_PER_LAYOUT
        ):
            names.append(name)
            pairs = combined_pairs
        elif findings.truth and not names:
            break  # The truth is too dense, and every comparison would contain its edges.
    return names


def _build_estimate_panels(names: list[str], inputs: ReportInputs) -> dict[str, Panel]:
    """Build a panel for each named estimate, and one for the consensus of several estimates."""
    batches = {name: inputs.displayed_graphs[name].representative_batch for name in names}
    if len(inputs.first_problem_estimates) > 1:
        batches.setdefault("consensus", inputs.consensus)
    nodes = inputs.nodes
    return {
        name: Panel({}, batch.reindex_nodes(get_indexer(batch.nodes, nodes), nodes))
        for name, batch in batches.items()
    }


def _build_comparison_panels(
    estimate_names: list[str], inputs: ReportInputs, truth: ReportGraph
) -> dict[str, Panel]:
    """Build a panel for the truth, and one for each named estimate against it.

    The truth is drawn as the first comparison aligns it, which may project out its latent nodes.
    A comparison on other nodes cannot share the layout, and is omitted.
    """
    comparison_panels = {}
    for name in estimate_names:
        comparison = inputs.aligned_representatives[name]
        _, aligned_panels = build_aligned_panels(truth.representative_graph, [({}, comparison)])
        comparison_panels[name] = aligned_panels[0]
    aligned_truths = [panel.batch for panel in comparison_panels.values() if panel.batch]
    true_batch = aligned_truths[0] if aligned_truths else truth.representative_batch
    panels = {truth.name: Panel({}, true_batch)}
    for name, panel in comparison_panels.items():
        if panel.batch and panel.batch.nodes.equals(true_batch.nodes):
            panels[name] = panel
    return panels


def _render_network_images(panels: dict[str, Panel]) -> list[SvgImage]:
    """Render each of `panels`, which have the same nodes, with its key as the caption."""
    first_batch = next(panel.batch for panel in panels.values() if panel.batch)
    template = batch_to_labeled_graph(first_batch)
    node_labels = nodes_to_strings(template.nodes).tolist()
    figures = iter_network_figures(template, list(panels.values()), node_labels)
    return list(map(render_svg_image, panels, figures, strict=True))
