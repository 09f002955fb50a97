"""The command `plot`: draw a graph, or a comparison with estimates."""

from argparse import Namespace

lazy import matplotlib

from graph_accessor.accessor.causal import CausalAccessor
from graph_accessor.cli.inputs import (
    FileArgument,
    apply_threshold_option,
    read_truth_and_estimates,
    threshold_estimates,
    unwrap_single_estimate,
)
from graph_accessor.cli.outputs import check_output_paths


def run_plot_command(options: Namespace) -> None:
    """Save a network plot or a heatmap."""
    check_output_paths([options.output], [options.truth, *options.estimates])
    if options.estimates:
        graph, unthresholded_estimates = read_truth_and_estimates(options)
        estimates = unwrap_single_estimate(threshold_estimates(unthresholded_estimates, options))
    else:
        source = FileArgument.from_string(options.truth).apply_command_options(options)
        graph = apply_threshold_option(source.read_graph(), source.path, options)
        estimates = None
    matplotlib.use("agg")
    accessor = CausalAccessor(graph)
    if options.kind == "heatmap":
        accessor.heatmap(estimates, title=options.title, save=options.output)
    else:
        accessor.plot(estimates, layout=options.layout, title=options.title, save=options.output)
