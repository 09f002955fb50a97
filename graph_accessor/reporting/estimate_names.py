"""Split the `estimates` argument of a report into one named graph or stack for each algorithm."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from graph_accessor.io.from_object import to_labeled_graph
from graph_accessor.labeled.graph import LabeledGraph, compute_lazy_graphs
from graph_accessor.metrics.alignment import is_estimate_dict
from graph_accessor.utils.algorithm_dim import find_algorithm_dim
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value

MAX_ESTIMATES = 100
TRUTH_NAME = "the truth"


def split_estimates(
    estimates: Any, truth: LabeledGraph | None, dim: Hashable
) -> tuple[LabeledGraph | None, dict[str, Any]]:
    """Parse `estimates`, and split each stack along `dim` or else its inferred algorithm dim.

    Returns
    -------
    truth
        The argument, in memory. Dask-backed inputs are computed together, so that the tasks that
        they share run once.
    estimates_by_name
        A LabeledGraph for each unique name, or the user's object if it could not be parsed.
    """
    has_user_names = is_estimate_dict(estimates)
    user_estimates = estimates if has_user_names else {"estimate": estimates}
    parsed_estimates = [_try_parse_estimate(estimate) for estimate in user_estimates.values()]
    truth, *graphs = compute_lazy_graphs([truth, *parsed_estimates])
    if dim is not None and not any(dim in getattr(graph, "dims", ()) for graph in graphs):
        raise GraphError(
            f"dim must be a stack dimension of the estimates, got dim={format_value(dim)}. Pass "
            "one of their dimensions, or omit it."
        )

    keys: list[Hashable] = []
    split_graphs = []
    for key, graph in zip(user_estimates, graphs, strict=True):
        algorithm_graphs = _split_by_algorithm(graph, truth, dim, has_user_names)
        if not algorithm_graphs:
            keys.append(key)
            split_graphs.append(graph)
        for label, algorithm_graph in algorithm_graphs:
            keys.append(f"{key}: {label}" if len(user_estimates) > 1 else label)
            split_graphs.append(algorithm_graph)
    if len(keys) > MAX_ESTIMATES:
        raise GraphError(
            f"{len(keys):,} estimates exceed a report's limit of {MAX_ESTIMATES}. If they are "
            "runs of one algorithm, pass them as a stack: ga.stack(list_of_graphs)."
        )
    names = _make_unique_names(keys, has_truth=truth is not None)
    return truth, dict(zip(names, split_graphs, strict=True))


def _try_parse_estimate(estimate: Any) -> Any:
    """Return `estimate` as a LabeledGraph, or unchanged if it is invalid.

    Aligning an invalid estimate raises the error again, and the report then records it by name.
    """
    try:
        return to_labeled_graph(estimate, "estimate")
    except GraphError:
        return estimate


def _split_by_algorithm(
    graph: Any, truth: LabeledGraph | None, dim: Hashable, has_user_name: bool
) -> list[tuple[Hashable, LabeledGraph]]:
    """Return the label and the graph of each algorithm in `graph`, or [] if it has no such dim.

    The dims of `truth` index problems, so they are never split. If `has_user_name`, the dict key
    already names the estimate, so a dim is not inferred from having string labels.
    """
    indexes = graph.indexes if isinstance(graph, LabeledGraph) else {}
    truth_dims = () if truth is None else truth.dims
    indexes = {name: index for name, index in indexes.items() if name not in truth_dims}
    if has_user_name:
        explicit_dims = (dim, "algorithm", "method")
        indexes = {name: index for name, index in indexes.items() if name in explicit_dims}
        if not indexes:
            return []
    algorithm_dim = find_algorithm_dim(indexes, dim)
    if algorithm_dim is None:
        return []
    return [
        (label, graph.select_indices({algorithm_dim: index}))
        for index, label in enumerate(indexes[algorithm_dim].tolist())
    ]


def _make_unique_names(keys: Sequence[Hashable], *, has_truth: bool) -> list[str]:
    """Convert `keys` to strings, and append the 1-based position to each name that collides."""
    names = [str(key) for key in keys]
    name_counts = Counter(names)
    if has_truth:
        name_counts[TRUTH_NAME] += 1
    return [
        f"{name} ({position})" if name_counts[name] > 1 else name
        for position, name in enumerate(names, 1)
    ]
