"""The precision-recall and ROC curves of the estimates that contain edge scores."""

from collections.abc import Callable, Sequence
from functools import partial

from matplotlib.axes import Axes

from graph_accessor.core.options import Evidence
from graph_accessor.metrics.alignment import AlignedGraphs, EstimateKey
from graph_accessor.plots.charts.metric_charts import draw_precision_recall_curves, draw_roc_curves
from graph_accessor.plots.figure import FigureOptions
from graph_accessor.plots.panels import Panel, build_aligned_panels
from graph_accessor.reporting.findings.accuracy import MetricSummaries
from graph_accessor.reporting.inputs import ReportInputs
from graph_accessor.reporting.sections.elements import ImageGallery
from graph_accessor.reporting.sections.figures import build_image_gallery

_CHART_BY_CAPTION = {"Precision and recall": draw_precision_recall_curves, "ROC": draw_roc_curves}
_DESCRIPTION = (
    "Each curve admits ever more pairs, the strongest first. Precision is the share of those "
    "that are true; recall, or the true positive rate, is the share of the true pairs admitted."
)


def build_curve_gallery(summaries: MetricSummaries, inputs: ReportInputs) -> ImageGallery:
    """Draw both charts, with a curve for the first run of each estimate in `summaries`."""
    panels = _build_first_run_panels(summaries, inputs)
    if not panels:
        return ImageGallery("Curves", [], _DESCRIPTION)
    draw_by_caption = {
        caption: partial(_draw_curves, draw_chart, panels, inputs.evidence)
        for caption, draw_chart in _CHART_BY_CAPTION.items()
    }
    return build_image_gallery("Curves", draw_by_caption, _DESCRIPTION)


def _build_first_run_panels(summaries: MetricSummaries, inputs: ReportInputs) -> list[Panel]:
    """Build a panel for each displayed estimate whose AUROC is defined for all runs."""
    assert inputs.truth
    comparisons: list[tuple[EstimateKey, AlignedGraphs]] = []
    for estimate in inputs.displayed_score_estimates:
        if summaries[estimate.name]["auroc"].is_defined_for_all_runs:
            name, indexer = estimate.first_run
            comparisons.append(({"estimate": name}, inputs.select_aligned_run(estimate, indexer)))
    if not comparisons:
        return []
    true_graph = inputs.truth.representative_graph
    _, panels = build_aligned_panels(true_graph, comparisons, share_nodes=False)
    return panels


def _draw_curves(
    draw_chart: Callable[[Sequence[Panel], FigureOptions, str, Evidence | None], Axes],
    panels: Sequence[Panel],
    evidence: Evidence | None,
    figure_options: FigureOptions,
) -> None:
    """Draw a curve for each of `panels`, with only the names of the estimates in the legend."""
    legend = draw_chart(panels, figure_options, "arcs", evidence).get_legend()
    if legend is None:
        return
    # The default labels include the areas under the curves, rounded differently from the table.
    for text, panel in zip(legend.get_texts(), panels, strict=False):
        text.set_text(str(panel.key["estimate"]))
