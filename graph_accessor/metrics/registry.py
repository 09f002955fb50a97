"""The registry of metrics, which everything that takes a metric by name reads.

A `MetricDefinition` is one row of the registry. A `Metric` binds a definition to a view (the `on=`
argument), which defines the items that are counted or ranked. To add a metric, add a row to
`_DEFINITIONS`, with a formula of confusion counts or a kernel.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import numpy as np

from graph_accessor.algorithms.comparison import ranking_metrics
from graph_accessor.algorithms.comparison.ranking_metrics import TrueItemRanks
from graph_accessor.core import confusion
from graph_accessor.core.confusion import ConfusionCounts
from graph_accessor.core.options import View
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.metrics.causal_distances import (
    run_aid_kernel,
    run_order_divergence_kernel,
    run_separation_distance_kernel,
    run_sid_bound_kernel,
    run_sid_kernel,
)
from graph_accessor.metrics.comparison import Comparison, MetricOutcome
from graph_accessor.utils.errors import GraphError, UnsupportedViewError
from graph_accessor.utils.messages import format_labels, format_suggestion, format_value
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_option, get_literal_values

# Takes a comparison and a view, which is "" for a metric without views.
type MetricKernel = Callable[[Comparison, str], MetricOutcome]

VIEWS: tuple[str, ...] = get_literal_values(View)
_VIEWS_WITHOUT_NEGATIVES = ("edges", "cpdag", "class", "signs")
_VIEWS_WITH_NEGATIVES = tuple(view for view in VIEWS if view not in _VIEWS_WITHOUT_NEGATIVES)
_VIEWS_WITH_EDGES_FIRST = ("edges", *(view for view in VIEWS if view != "edges"))
_RANKING_VIEWS = ("arcs", "skeleton", "cells")


@dataclass(frozen=True, eq=False)
class MetricDefinition:
    """One row of the registry.

    Attributes
    ----------
    name
        The name without a view prefix, such as "f1".
    description
        One sentence for the manual and for the report, which replaces "item" by the view's items.
    better_direction
        Whether a higher or a lower value is better.
    views
        The supported views, with the default first. Empty if the metric takes no view.
    formula
        Computes the metric from the confusion counts of a view. None if there is a `kernel`.
    kernel
        Computes the metric from a `Comparison`. None if there is a `formula`.
    is_count
        Whether the values are integers.
    uses_edge_values
        Whether the metric depends on the estimate's weights or edge scores, not only on its edges.
    """

    name: str
    description: str
    better_direction: Literal["higher", "lower"]
    views: tuple[str, ...] = ()
    formula: Callable[[ConfusionCounts], Any] | None = None
    kernel: MetricKernel | None = None
    is_count: bool = False
    uses_edge_values: bool = False


# ---- Kernels


def _run_frobenius_kernel(comparison: Comparison, _view: str) -> MetricOutcome:
    squared_error, failures = comparison.squared_error
    return np.sqrt(squared_error), failures


def _run_mse_kernel(comparison: Comparison, _view: str) -> MetricOutcome:
    squared_error, failures = comparison.squared_error
    return squared_error / max(comparison.truth.node_count, 1), failures


def _build_single_class_failure(values: Array, view: str) -> PreconditionFailure:
    """Return the failure of the comparisons whose ranking metric is NaN."""
    message = (
        f"with on={view!r}, the truth is empty or complete, so there is no ranking of edges "
        "against non-edges. Threshold the estimate and use shd."
    )
    return PreconditionFailure(np.isnan(values), lambda _: message)


def _run_ranking_kernel(
    compute_from_ranks: Callable[[TrueItemRanks], Array], comparison: Comparison, view: str
) -> MetricOutcome:
    """Compute a ranking metric that depends only on the ranks of the true items."""
    ranks, failures = comparison.rank_true_edges(view)
    values = compute_from_ranks(ranks)
    return values, [*failures, _build_single_class_failure(values, view)]


def _run_early_precision_kernel(comparison: Comparison, view: str) -> MetricOutcome:
    ranks, failures = comparison.rank_true_edges(view)
    values = ranking_metrics.compute_early_precision(ranks, comparison.edge_scores, view)
    return values, [*failures, _build_single_class_failure(values, view)]


def _run_precision_ratio_kernel(
    kernel: MetricKernel, comparison: Comparison, view: str
) -> MetricOutcome:
    """Divide the precision from `kernel` by the fraction of true items, its random baseline."""
    values, failures = kernel(comparison, view)
    ranks, _ = comparison.rank_true_edges(view)
    return values * ranks.item_count / ranks.true_count, failures


_run_average_precision_kernel = partial(
    _run_ranking_kernel, ranking_metrics.compute_average_precision
)


# ---- The registry


def _define_error_count(
    name: str, description: str, formula: Callable[[ConfusionCounts], Any]
) -> MetricDefinition:
    """Define SHD or one of its terms, whose default view is "edges"."""
    return MetricDefinition(
        name, description, "lower", _VIEWS_WITH_EDGES_FIRST, formula, is_count=True
    )


def _define_ranking_metric(name: str, description: str, kernel: MetricKernel) -> MetricDefinition:
    return MetricDefinition(
        name, description, "higher", _RANKING_VIEWS, kernel=kernel, uses_edge_values=True
    )


def _define_effect_distance(name: str, description: str, kernel: MetricKernel) -> MetricDefinition:
    """Define a count of the causal effects that the estimate identifies incorrectly."""
    return MetricDefinition(name, description, "lower", kernel=kernel, is_count=True)


def _define_separation_distance(name: str, kind: str, separators: str) -> MetricDefinition:
    """Define a symmetric separation distance. `separators` names those of `kind` in the text."""
    return MetricDefinition(
        name,
        description=f"Pairs that {separators} separate in one graph only.",
        better_direction="lower",
        kernel=partial(run_separation_distance_kernel, kind, True),
    )


_DEFINITIONS = (
    MetricDefinition(
        name="precision",
        description="Share of the estimated items that are true.",
        better_direction="higher",
        views=VIEWS,
        formula=confusion.compute_precision,
    ),
    MetricDefinition(
        name="recall",
        description="Share of the true items that are found.",
        better_direction="higher",
        views=VIEWS,
        formula=confusion.compute_recall,
    ),
    MetricDefinition(
        name="f1",
        description="Harmonic mean of precision and recall.",
        better_direction="higher",
        views=VIEWS,
        formula=confusion.compute_f1,
    ),
    MetricDefinition(
        name="jaccard",
        description="Share of the items of either graph that both have.",
        better_direction="higher",
        views=VIEWS,
        formula=confusion.compute_jaccard,
    ),
    MetricDefinition(
        name="tpr",
        description="True positive rate, which is recall.",
        better_direction="higher",
        views=VIEWS,
        formula=confusion.compute_recall,
    ),
    MetricDefinition(
        name="fpr",
        description="Share of the false items that are estimated.",
        better_direction="lower",
        views=_VIEWS_WITH_NEGATIVES,
        formula=confusion.compute_fpr,
    ),
    MetricDefinition(
        name="specificity",
        description="Share of the false items that are not estimated.",
        better_direction="higher",
        views=_VIEWS_WITH_NEGATIVES,
        formula=confusion.compute_specificity,
    ),
    MetricDefinition(
        name="npv",
        description="Negative predictive value: share of the omitted items that are false.",
        better_direction="higher",
        views=_VIEWS_WITH_NEGATIVES,
        formula=confusion.compute_npv,
    ),
    MetricDefinition(
        name="fdr",
        description="Share of the estimated items that are false.",
        better_direction="lower",
        views=VIEWS,
        formula=confusion.compute_fdr,
    ),
    MetricDefinition(
        name="mcc",
        description="Matthews correlation of true and estimated items.",
        better_direction="higher",
        views=_VIEWS_WITH_NEGATIVES,
        formula=confusion.compute_mcc,
    ),
    MetricDefinition(
        name="tp",
        description="Items that are true and estimated.",
        better_direction="higher",
        views=VIEWS,
        formula=attrgetter("tp"),
        is_count=True,
    ),
    MetricDefinition(
        name="fp",
        description="Items that are estimated but false.",
        better_direction="lower",
        views=VIEWS,
        formula=attrgetter("fp"),
        is_count=True,
    ),
    MetricDefinition(
        name="fn",
        description="Items that are true but not estimated.",
        better_direction="lower",
        views=VIEWS,
        formula=attrgetter("fn"),
        is_count=True,
    ),
    MetricDefinition(
        name="tn",
        description="Items that are neither true nor estimated.",
        better_direction="higher",
        views=_VIEWS_WITH_NEGATIVES,
        formula=attrgetter("tn"),
        is_count=True,
    ),
    _define_error_count(
        "shd", "Structural Hamming distance: missing + extra + misoriented.", confusion.compute_shd
    ),
    _define_error_count("missing", "Pairs joined in the truth only.", attrgetter("missing")),
    _define_error_count("extra", "Pairs joined in the estimate only.", attrgetter("extra")),
    _define_error_count(
        "misoriented", "Pairs joined in both, with different marks.", attrgetter("misoriented")
    ),
    MetricDefinition(
        name="frobenius",
        description="Root of the summed squared differences of all cells.",
        better_direction="lower",
        kernel=_run_frobenius_kernel,
        uses_edge_values=True,
    ),
    MetricDefinition(
        name="mse",
        description="Summed squared differences of all cells, per node.",
        better_direction="lower",
        kernel=_run_mse_kernel,
        uses_edge_values=True,
    ),
    _define_ranking_metric(
        "auroc",
        "Chance that a true item outranks a false one.",
        partial(_run_ranking_kernel, ranking_metrics.compute_auroc),
    ),
    _define_ranking_metric(
        "average_precision",
        "Mean precision at the rank of each true item.",
        _run_average_precision_kernel,
    ),
    _define_ranking_metric(
        "average_precision_ratio",
        "Average precision divided by the fraction of true items, its random baseline.",
        partial(_run_precision_ratio_kernel, _run_average_precision_kernel),
    ),
    _define_ranking_metric(
        "early_precision",
        "Precision at k, where k is the number of true items.",
        _run_early_precision_kernel,
    ),
    _define_ranking_metric(
        "early_precision_ratio",
        "Early precision divided by the fraction of true items, its random baseline.",
        partial(_run_precision_ratio_kernel, _run_early_precision_kernel),
    ),
    _define_ranking_metric(
        "beeline_auprc",
        "Trapezoids under the precision at each threshold.",
        partial(_run_ranking_kernel, ranking_metrics.compute_trapezoid_auprc),
    ),
    _define_ranking_metric(
        "dream5_aupr",
        "Trapezoids under the precision at each rank.",
        partial(_run_ranking_kernel, ranking_metrics.compute_dream5_auprc),
    ),
    _define_effect_distance(
        "sid", "Effects that adjusting for the estimated parents gets wrong.", run_sid_kernel
    ),
    _define_effect_distance(
        "sid_lower", "Least SID among the estimate's DAGs.", partial(run_sid_bound_kernel, 0)
    ),
    _define_effect_distance(
        "sid_upper", "Greatest SID among the estimate's DAGs.", partial(run_sid_bound_kernel, 1)
    ),
    _define_effect_distance(
        "parent_aid", "As SID, for CPDAGs too.", partial(run_aid_kernel, "parent")
    ),
    _define_effect_distance(
        "ancestor_aid",
        "Effects that adjusting for the estimated ancestors gets wrong.",
        partial(run_aid_kernel, "ancestor"),
    ),
    _define_effect_distance(
        "oset_aid",
        "Effects that the estimate's optimal adjustment sets get wrong.",
        partial(run_aid_kernel, "oset"),
    ),
    MetricDefinition(
        name="order_divergence",
        description="True edges that the estimated causal order reverses; ties count half.",
        better_direction="lower",
        kernel=run_order_divergence_kernel,
    ),
    _define_separation_distance("separation_distance", "zl", "minimal separators"),
    _define_separation_distance("parent_separation_distance", "parent", "parents"),
    _define_separation_distance("ancestor_separation_distance", "ancestor", "ancestors"),
)
METRIC_REGISTRY = {definition.name: definition for definition in _DEFINITIONS}
# The words of metric names that labels show in capitals.
METRIC_ACRONYMS = frozenset(
    {"aid", "auroc", "cpdag", "f1", "fdr", "fn", "fp", "fpr", "mcc", "mse", "npv", "shd", "sid"}
    | {"tn", "tp", "tpr"}
)

DEFAULT_METRICS = (
    "precision",
    "recall",
    "f1",
    "skeleton_precision",
    "skeleton_recall",
    "skeleton_f1",
    "shd",
    "missing",
    "extra",
    "misoriented",
)
# Added to the default metrics if a CPDAG or PAG is compared with a DAG.
CLASS_METRICS = ("class_shd", "class_f1")
RANKING_METRICS = (
    "auroc",
    "average_precision",
    "average_precision_ratio",
    "early_precision",
    "early_precision_ratio",
)


# ---- Metrics bound to a view


class Metric(NamedTuple):
    """A metric on one view.

    Attributes
    ----------
    name
        The name that the user requested, such as "skeleton_f1". It labels the result.
    definition
        The row of the registry.
    view
        The view, or "" if the metric takes none.
    """

    name: str
    definition: MetricDefinition
    view: str

    @property
    def unsupported_view_message(self) -> str | None:
        """The error message if the definition does not support the view, and otherwise None."""
        if not self.definition.views or self.view in self.definition.views:
            return None
        reason = ", which has no negatives" if self.definition.formula else ""
        return (
            f"{self.definition.name} does not apply to on={self.view!r}{reason}. "
            f"Use one of {format_labels(self.definition.views)}."
        )

    @property
    def uses_equivalence_class(self) -> bool:
        """Whether the metric treats an estimate with unoriented edges as an equivalence class."""
        is_causal_distance = not (self.definition.formula or self.definition.uses_edge_values)
        return is_causal_distance or self.view in ("cpdag", "class")

    def compute_values(self, comparison: Comparison) -> MetricOutcome:
        """Return the value of each comparison, and the preconditions that some fail."""
        if message := self.unsupported_view_message:
            values = np.full(len(comparison.truth_index), np.nan)
            return values, [comparison.build_total_failure(message, UnsupportedViewError)]
        if self.definition.formula:
            counts, failures = comparison.compute_confusion_counts(self.view)
            return self.definition.formula(counts), failures
        assert self.definition.kernel
        # A metric without views cannot be restricted to candidate pairs.
        if not self.definition.views and (failures := comparison.whole_graph_failures):
            return np.nan, failures
        return self.definition.kernel(comparison, self.view)


def _apply_formula_if_any_item(
    formula: Callable[[ConfusionCounts], Any], counts: ConfusionCounts
) -> Any:
    """Return the value of `formula`, or 0 for a comparison without any possible item."""
    return formula(counts) * (counts.tp + counts.fp + counts.fn + counts.tn > 0)


def _bind_view(name: str, definition: MetricDefinition, view: str) -> Metric:
    if view == "orientations" and definition.formula:
        # An estimate that shares no adjacency with the truth would otherwise get a perfect score.
        formula = partial(_apply_formula_if_any_item, definition.formula)
        definition = replace(definition, formula=formula)
    return Metric(name, definition, view)


@cache
def _parse_metric_name(name: str, on: str | None) -> Metric:
    if definition := METRIC_REGISTRY.get(name):
        view = (on or definition.views[0]) if definition.views else ""
        return _bind_view(name, definition, view)
    view, _, base_name = name.partition("_")
    definition = METRIC_REGISTRY.get(base_name)
    if view in VIEWS and definition and definition.views:
        return _bind_view(name, definition, view)
    prefixed_names = [f"{prefix}_{row.name}" for row in _DEFINITIONS for prefix in row.views]
    suggestion = format_suggestion(name, [*METRIC_REGISTRY, *prefixed_names])
    raise GraphError(
        f"there is no metric {format_value(name)}{suggestion}. Use one of "
        f"{format_labels(METRIC_REGISTRY, len(METRIC_REGISTRY))}, or <view>_<metric> with a view "
        f"from {format_labels(VIEWS, len(VIEWS))}."
    )


def get_metric(name: str, on: str | None = None) -> Metric:
    """Return the metric called `name`, on the view `on` or else on its default view.

    A name of the form "<view>_<metric>" has its own view, and ignores `on`.
    """
    # The inline test is faster than the call that it guards.
    if on is not None and (not isinstance(on, str) or on not in VIEWS):
        check_option("on", on, VIEWS)
    return _parse_metric_name(str(name), on)


def get_metrics(names: str | Iterable[str] | None, on: str | None = None) -> list[Metric]:
    """Call `get_metric` for each unique name. None selects `DEFAULT_METRICS`."""
    if names is None:
        names = DEFAULT_METRICS
    elif isinstance(names, str):
        names = [names]
    metrics = [get_metric(name, on) for name in dict.fromkeys(names)]
    if not metrics:
        raise GraphError("metrics= is empty. Name at least one metric, or omit it.")
    return metrics


def build_separation_metric(kind: str, symmetric: bool) -> Metric:
    """Return the separation distance of `kind`; of only the estimate's separators if asymmetric."""
    metric = get_metric("separation_distance" if kind == "zl" else f"{kind}_separation_distance")
    kernel = partial(run_separation_distance_kernel, kind, symmetric)
    definition = replace(metric.definition, kernel=kernel, is_count=not symmetric)
    return metric._replace(definition=definition)


def _run_normalized_kernel(metric: Metric, comparison: Comparison, _view: str) -> MetricOutcome:
    values, failures = metric.compute_values(comparison)
    node_count = comparison.truth.node_count
    return values / max(node_count * (node_count - 1), 1), failures


def normalize_by_pair_count(metric: Metric) -> Metric:
    """Return `metric`, a causal distance, divided by the number of ordered node pairs."""
    kernel = partial(_run_normalized_kernel, metric)
    return metric._replace(definition=replace(metric.definition, kernel=kernel, is_count=False))
