"""The effects that an equivalence class or a stack implies: one for each adjustment set."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from math import isnan
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from graph_accessor.algorithms.equivalence.mag import RepresentativeAdmgs
from graph_accessor.algorithms.identification.adjustment import AdjustmentCriterion
from graph_accessor.algorithms.identification.ida import enumerate_local_orientations
from graph_accessor.core.preconditions import compute_valid_mask
from graph_accessor.effects.effect_result import format_estimand, get_effect_name
from graph_accessor.effects.identify import locate_treatment_and_outcome
from graph_accessor.labeled.apply import BatchChunk, map_chunks
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.undefined import UndefinedResult, UndefinedResultCollector
from graph_accessor.observations.encoding import get_column_labels, infer_latent_nodes
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.observations.sampling_design import SamplingDesign
from graph_accessor.utils.errors import GraphError, emit_warning
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.repr_html import format_html_repr, format_text_repr
from graph_accessor.utils.types import Array
lazy from graph_accessor.effects.estimator import EffectEstimator, EffectOptions
lazy from graph_accessor.plots.charts.forest import format_nonzero_percentage, plot_effect_forest
lazy from graph_accessor.plots.figure import FigureOptions, SavePath

# The values of the column `status`.
STATUS_ADJUSTED = "adjusted"
STATUS_NO_CAUSAL_PATH = "no causal path"
STATUS_NOT_IDENTIFIABLE = "not identifiable"
STATUS_INVALID_GRAPH = "invalid graph"
_STATISTIC_COLUMNS = ("ate", "se", "ci_low", "ci_high")

# A status, with the adjustment set if the status is STATUS_ADJUSTED and otherwise None.
type Adjustment = tuple[str, tuple[Hashable, ...] | None]
# The number of graphs with each adjustment. A graph with undirected edges counts in fractions.
type AdjustmentCounts = dict[Adjustment, float]


def compute_sign_fractions(table: pd.DataFrame) -> dict[str, float]:
    """Sum the `share` of an effect table by the conclusion about the sign, largest first."""
    fractions: dict[str, float] = defaultdict(float)
    for row in table.itertuples():
        if row.status == STATUS_NO_CAUSAL_PATH:
            conclusion = "0 for want of a causal path"
        elif isnan(row.ate):
            is_unidentifiable = row.status == STATUS_NOT_IDENTIFIABLE
            conclusion = "not identifiable" if is_unidentifiable else "undefined"
        elif row.ci_low > 0 or row.ci_high < 0:
            conclusion = "positive" if row.ate > 0 else "negative"
        else:
            conclusion = "not distinguishable from 0"
        fractions[conclusion] += row.share
    return dict(sorted(fractions.items(), key=lambda item: -item[1]))


@dataclass(frozen=True, eq=False, repr=False)
class PossibleEffects:
    """The effects of `treatment` on `outcome` under each adjustment set that the graphs allow.

    Attributes
    ----------
    treatment, outcome : label
        The two nodes.
    treated, control : label or None
        The two compared values of the treatment, or None if it is continuous.
    target : {"all", "treated"}
        The rows over which the effects are averaged.
    table : DataFrame
        A row for each adjustment, the most frequent first, with the columns `status`,
        `adjustment_set`, `ate`, `se`, `ci_low`, `ci_high`, `share`, `rows` and `note`. The status
        is "adjusted", "no causal path" (`ate` is 0), "not identifiable" or "invalid graph" (`ate`
        is NaN). `share` is the fraction of `graphs` that imply the row, and `rows` is the number
        of complete rows that its estimate used.
    graphs : int
        The number of graphs, without the missing runs.
    missing : int
        The number of missing runs.
    design : SamplingDesign
        The groups and the time axis of the rows.
    sign : {1, -1, 0, None}
        The sign of the effect, if all rows agree on it.
    verdict : str
        One sentence on whether all rows agree on the sign.
    """

    treatment: Hashable
    outcome: Hashable
    treated: Hashable
    control: Hashable
    target: str
    table: pd.DataFrame
    graphs: int
    missing: int
    design: SamplingDesign

    @property
    def sign(self) -> int | None:
        """1 or -1 if all intervals are on that side of 0, 0 if no graph has a path, else None."""
        if (self.table["ci_low"] > 0).all():
            return 1
        if (self.table["ci_high"] < 0).all():
            return -1
        if (self.table["status"] == STATUS_NO_CAUSAL_PATH).all():
            return 0
        return None

    @property
    def verdict(self) -> str:
        """One sentence on whether all rows agree on the sign."""
        clauses = [
            f"{conclusion} in {format_nonzero_percentage(fraction)}"
            for conclusion, fraction in compute_sign_fractions(self.table).items()
        ]
        population = f"{self.graphs:,} graphs" if self.graphs > 1 else "the graph's possibilities"
        clauses[0] += f" of {population}"
        status = "not settled" if self.sign is None else "settled"
        missing_note = f" (missing runs left out: {self.missing:,})" if self.missing else ""
        return (
            f"The sign is {status}: the effect of {format_estimand(self, 'on')} is "
            f"{', '.join(clauses)}{missing_note}."
        )

    def plot(
        self, *, ax: Axes | None = None, title: str | None = None, save: SavePath = None
    ) -> Axes:
        """Draw a forest plot of the estimates, with their 95% confidence intervals and shares.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The Axes to draw on; by default a new figure is created.
        title : str, optional
            The title, as plain text.
        save : str or path, optional
            A file to write, whose name ends in .png, .svg or .pdf.

        Returns
        -------
        matplotlib.axes.Axes
            The Axes with the plot.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> data = graph.causal.sample(200)
        >>> ax = graph.causal.cpdag().causal.possible_effects(data, "x", "y").plot()
        """
        axis_label = f"{get_effect_name(self)} of {format_estimand(self, 'on')}, with 95% limits"
        return plot_effect_forest(self.table, axis_label, FigureOptions(ax, title, save))

    def _build_display_table(self) -> pd.DataFrame:
        table = self.table.drop(columns=["se", "note"])
        set_texts = [_format_adjustment_set(nodes) for nodes in table["adjustment_set"]]
        return table.assign(adjustment_set=set_texts)

    def _format_heading(self) -> str:
        return f"{self.verdict}\n{self.design.format_summary(int(self.table['rows'].max()))}"

    def __repr__(self) -> str:
        return format_text_repr(self._format_heading(), self._build_display_table())

    def _repr_html_(self) -> str:
        return format_html_repr(self._format_heading(), self._build_display_table())


def _format_adjustment_set(adjustment_set: tuple[Hashable, ...] | None) -> str:
    if adjustment_set is None:
        return ""
    return ", ".join(map(str, adjustment_set)) or "nothing"


def _count_chunk_adjustments(
    counts: AdjustmentCounts,
    endpoints: Array,
    columns: pd.Index,
    collector: UndefinedResultCollector,
    chunk: BatchChunk,
) -> int:
    """Add the graphs of `chunk` to `counts`, and return the number of its missing runs."""
    batch = infer_latent_nodes(chunk.batches[0], columns)
    is_missing = chunk.is_missing
    failures = [
        *batch.edge_score_failures,
        *RepresentativeAdmgs(batch).find_query_failures(exact=True),
    ]
    undefined_results = [UndefinedResult("possible_effects", failure) for failure in failures]
    collector.record_results(undefined_results, is_missing, chunk.format_graph_name)
    is_usable = compute_valid_mask(failures, batch.graph_count) & ~is_missing
    invalid_count = int((~is_usable & ~is_missing).sum())
    if invalid_count:
        counts[STATUS_INVALID_GRAPH, None] += invalid_count
    if is_usable.any():
        # One graph for each possible parent set of the treatment, as in IDA.
        orientations, graph_index = enumerate_local_orientations(
            batch, is_usable, int(endpoints[0])
        )
        weights = 1 / np.bincount(graph_index)[graph_index]
        criterion = AdjustmentCriterion(orientations, endpoints[:1], endpoints[1:], batch.is_latent)
        set_masks, is_valid = criterion.optimal_set
        has_no_path = criterion.is_amenable & ~criterion.has_causal_path
        labels = batch.nodes.tolist()
        for i, weight in enumerate(weights):
            if has_no_path[i]:
                counts[STATUS_NO_CAUSAL_PATH, None] += weight
            elif not is_valid[i]:
                counts[STATUS_NOT_IDENTIFIABLE, None] += weight
            else:
                node_indices = set_masks[i].nonzero()[0].tolist()
                counts[STATUS_ADJUSTED, tuple(labels[node] for node in node_indices)] += weight
    return int(is_missing.sum())


def count_adjustment_sets(
    graph: LabeledGraph, columns: pd.Index, treatment: Hashable, outcome: Hashable
) -> tuple[list[Hashable], AdjustmentCounts, int]:
    """Return the graph's labels [treatment, outcome], the counts and the number of missing runs.

    A label in parentheses is observed if it is among the data's `columns`.
    """
    endpoints = locate_treatment_and_outcome(graph, treatment, outcome, "possible_effects")
    counts: AdjustmentCounts = defaultdict(float)
    collector = UndefinedResultCollector(strict=not graph.dims)
    count_chunk = partial(_count_chunk_adjustments, counts, endpoints, columns, collector)
    if graph.dims:
        _, missing_counts = map_chunks(count_chunk, [graph])
        missing_count = sum(missing_counts)
    else:
        missing_count = count_chunk(BatchChunk([graph.to_batch()]))
    if not counts:
        raise GraphError("the stack holds no graph: it is empty, or all its runs are missing.")
    collector.emit_warning(f"The row {STATUS_INVALID_GRAPH!r} stands")
    return graph.nodes[endpoints].tolist(), counts, missing_count


def build_shared_estimator(
    data: pd.DataFrame,
    graph_nodes: pd.Index,
    endpoints: list[Hashable],
    counts: AdjustmentCounts,
    options: EffectOptions,
) -> EffectEstimator:
    """Return one estimator for all sets in `counts`. `endpoints` is [treatment, outcome]."""
    treatment, outcome = endpoints
    covariates = [LaggedVariable(node) for _, nodes in counts for node in nodes or ()]
    return EffectEstimator(
        data, LaggedVariable(treatment), outcome, covariates, options, graph_nodes=graph_nodes
    )


def build_effect_table(estimator: EffectEstimator, counts: AdjustmentCounts) -> pd.DataFrame:
    """Build the `table` of `PossibleEffects`, fitting each distinct adjustment set once."""
    adjustment_sets = [nodes for _, nodes in counts if nodes is not None]
    variable_sets = [list(map(LaggedVariable, nodes)) for nodes in adjustment_sets]
    estimates = dict(zip(adjustment_sets, estimator.estimate_effects(variable_sets), strict=True))
    total_count = sum(counts.values())

    def get_sort_key(adjustment: Adjustment) -> tuple[float, str, list[str]]:
        status, nodes = adjustment
        # Counts are sums of fractions, so equal ones may differ by rounding error.
        return -round(counts[adjustment], 9), status, sorted(map(str, nodes or ()))

    records: list[dict[str, Any]] = []
    for status, nodes in sorted(counts, key=get_sort_key):
        record = {
            "status": status,
            "adjustment_set": nodes,
            "ate": 0.0 if status == STATUS_NO_CAUSAL_PATH else np.nan,
            "share": counts[status, nodes] / total_count,
            "rows": 0,
            "note": "",
        }
        if nodes is not None:
            estimate = estimates[nodes]
            record |= dict(zip(_STATISTIC_COLUMNS, estimate.statistics, strict=True))
            record |= {"rows": len(estimate.row_indices), "note": estimate.note}
        records.append(record)
    sets_with_warning = [nodes for nodes in adjustment_sets if estimates[nodes].warning_message]
    if sets_with_warning:
        first_set = sets_with_warning[0]
        emit_warning(
            f"{len(sets_with_warning):,} of {len(adjustment_sets):,} estimates have a warning in "
            f"the column 'note'. Adjusting for {format_labels(first_set) or 'nothing'}: "
            f"{estimates[first_set].warning_message}"
        )
    columns = ["status", "adjustment_set", *_STATISTIC_COLUMNS, "share", "rows", "note"]
    return pd.DataFrame(records, columns=columns)


def estimate_possible_effects(
    graph: LabeledGraph,
    data: pd.DataFrame,
    treatment: Hashable,
    outcome: Hashable,
    options: EffectOptions,
) -> PossibleEffects:
    """Estimate the effect under each adjustment set that a graph or a stack allows."""
    endpoints, adjustments, missing_count = count_adjustment_sets(
        graph, get_column_labels(data), treatment, outcome
    )
    estimator = build_shared_estimator(data, graph.nodes, endpoints, adjustments, options)
    return PossibleEffects(
        treatment=endpoints[0],
        outcome=endpoints[1],
        treated=estimator.treated,
        control=estimator.control,
        target=options.target,
        table=build_effect_table(estimator, adjustments),
        graphs=round(sum(adjustments.values())),
        missing=missing_count,
        design=estimator.data.source_design,
    )
