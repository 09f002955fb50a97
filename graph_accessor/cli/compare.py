"""The command `compare`: evaluate estimates against a ground truth."""

import json
import sys
from argparse import Namespace

import pandas as pd
lazy import matplotlib

from graph_accessor.cli.inputs import (
    read_among_option,
    read_truth_and_estimates,
    threshold_estimates,
    unwrap_single_estimate,
)
from graph_accessor.cli.outputs import check_output_paths
from graph_accessor.core.score_detection import should_use_ranking_metrics
from graph_accessor.io.read import read_observations
from graph_accessor.io.tabular.csv_writer import format_result_csv
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.metrics.alignment import align_truth_and_estimate
from graph_accessor.metrics.candidate_selection import CandidateSelection
from graph_accessor.metrics.evaluate import (
    cast_counts_to_int,
    evaluate_metrics,
    select_default_metrics,
)
from graph_accessor.metrics.registry import RANKING_METRICS, Metric, get_metric, get_metrics
from graph_accessor.metrics.transposition import format_transposition_hint
from graph_accessor.reporting.build import report
from graph_accessor.utils.errors import GraphError, emit_warning
lazy from graph_accessor.plots.figure import build_figure_options
lazy from graph_accessor.plots.heatmap.build_heatmap import plot_heatmap


def _select_metrics(
    truth: LabeledGraph,
    estimates: dict[str, LabeledGraph],
    among: CandidateSelection,
    options: Namespace,
) -> list[Metric]:
    """Return the metrics of --metrics, or else the defaults for edge scores or for graphs."""
    if options.metrics:
        return get_metrics(options.metrics, options.on)
    if all(
        should_use_ranking_metrics(estimate.to_batch(), has_candidate_pairs=bool(options.among))
        for estimate in estimates.values()
    ):
        return get_metrics(RANKING_METRICS, options.on)
    return select_default_metrics(truth, estimates, options.on, among=among)


def _evaluate_to_table(
    truth: LabeledGraph,
    estimates: dict[str, LabeledGraph],
    metrics: list[Metric],
    among: CandidateSelection,
    options: Namespace,
) -> pd.DataFrame:
    """Evaluate `metrics`, with a row for each estimate, or for each run if the files are stacks."""
    result = evaluate_metrics(truth, estimates, metrics, options.evidence, among=among)
    if isinstance(result, pd.DataFrame):
        return result.rename_axis("estimate")
    return cast_counts_to_int(result.reset_coords(drop=True).to_dataframe(), metrics)


def _build_metric_table(
    truth: LabeledGraph,
    unthresholded_estimates: dict[str, LabeledGraph],
    estimates: dict[str, LabeledGraph],
    among: CandidateSelection,
    options: Namespace,
) -> pd.DataFrame:
    """Evaluate the selected metrics. Those that use edge values ignore --threshold."""
    metrics = _select_metrics(truth, estimates, among, options)
    value_metrics = [metric for metric in metrics if metric.definition.uses_edge_values]
    count_metrics = [metric for metric in metrics if not metric.definition.uses_edge_values]
    evaluations = []
    if value_metrics:
        evaluations.append((unthresholded_estimates, value_metrics))
    if count_metrics:
        evaluations.append((estimates, count_metrics))
    tables = [
        _evaluate_to_table(truth, graphs, selected_metrics, among, options)
        for graphs, selected_metrics in evaluations
    ]
    metric_table = pd.concat(tables, axis=1)[[metric.name for metric in metrics]]
    if metric_table.isna().all(axis=None):
        # No metric applies. A strict evaluation raises the reason as an error.
        graphs, selected_metrics = evaluations[0]
        first_graph = next(iter(graphs.values()))
        evaluate_metrics(
            truth, first_graph, selected_metrics, options.evidence, among=among, strict=True
        )
    return metric_table


def _format_metric_value(value: object) -> object:
    if pd.isna(value):
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else value


def _format_metric_table(metric_table: pd.DataFrame, output_format: str) -> str:
    """Format `metric_table` as "csv", as "json", or as an aligned text "table"."""
    if output_format == "csv":
        return format_result_csv(metric_table)
    if output_format == "json":
        rows = metric_table.reset_index().astype(object)
        records = rows.where(rows.notna(), None).to_dict("records")
        return json.dumps(records, indent=2) + "\n"
    count_columns = [name for name in metric_table if get_metric(name).definition.is_count]
    values = metric_table.astype(dict.fromkeys(count_columns, "Int64")).astype(object)
    return f"{values.map(_format_metric_value).reset_index().to_string(index=False)}\n"


def _warn_if_transposed(
    truth: LabeledGraph,
    estimates: dict[str, LabeledGraph],
    among: CandidateSelection,
    options: Namespace,
) -> None:
    """Emit one warning that names the estimates whose transpose is far closer to `truth`."""
    hints = []
    for name, estimate in estimates.items():
        aligned_graphs = align_truth_and_estimate(truth, estimate, among)
        hint = format_transposition_hint(aligned_graphs, name, options.evidence)
        if hint:
            hints.append(hint)
    if hints:
        emit_warning(" ".join(hints))


def run_compare_command(options: Namespace) -> None:
    """Print the metrics, after the heatmap and the report are written."""
    if options.data and not options.report:
        raise GraphError("--data is used only by the report. Add --report FILE.")
    design_values = (options.groups, options.time, options.time_step)
    if not options.data and any(value is not None for value in design_values):
        raise GraphError("--groups, --time and --time-step describe the data. Add --data FILE.")
    check_output_paths(
        [options.heatmap, options.report], [options.truth, *options.estimates, options.data]
    )
    truth, unthresholded_estimates = read_truth_and_estimates(options)
    among = read_among_option(options.among)
    estimates = threshold_estimates(unthresholded_estimates, options)
    data = (
        read_observations(options.data, options.encoding, options.missing) if options.data else None
    )

    metric_table = _build_metric_table(truth, unthresholded_estimates, estimates, among, options)
    _warn_if_transposed(truth, unthresholded_estimates, among, options)
    if options.heatmap:
        matplotlib.use("agg")
        figure_options = build_figure_options(ax=None, title=None, save=options.heatmap)
        plot_heatmap(truth, unwrap_single_estimate(estimates), figure_options, among=among)
    if options.report:
        report(
            estimates,
            options.report,
            truth=truth,
            data=data,
            groups=options.groups,
            time=options.time,
            time_step=options.time_step,
            evidence=options.evidence,
            among=among,
        )
    sys.stdout.write(_format_metric_table(metric_table, options.format))
