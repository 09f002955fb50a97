"""`ga.incompatibility`: compare an algorithm's graph of all variables with those of subsets."""

from collections.abc import Mapping
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.algorithms.adjacency import AdjacencyLists
from graph_accessor.algorithms.bitsets import build_identity_bitsets
from graph_accessor.algorithms.equivalence.mag import RepresentativeAdmgs, build_admg_batch
from graph_accessor.algorithms.reachability import find_descendants
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch, compute_label_ranks
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.preconditions import compute_valid_mask
from graph_accessor.ensemble.discovery_data import split_design_columns
from graph_accessor.ensemble.run_algorithms import (
    AlgorithmConventions,
    DiscoveryAlgorithm,
    DiscoveryFunction,
    DiscoveryResult,
    RunInputs,
    parse_algorithms,
    report_failures,
    run_algorithms,
    validate_discovery_data,
)
from graph_accessor.labeled.hide_nodes import hide_nodes
from graph_accessor.labeled.labels import validate_labels
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.metrics.evaluate import evaluate_metric
from graph_accessor.metrics.registry import get_metric
from graph_accessor.observations.data_input import DataLike
from graph_accessor.observations.sampling_design import DesignOptions, TimeOption, TimeStepOption
from graph_accessor.parallel.failures import TaskFailure
from graph_accessor.parallel.threads import check_n_jobs
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_count, check_seed, validate_finite_number


class _ResultRow(NamedTuple):
    """One algorithm's row of the result. The fields are the public column names."""

    shd: float
    se: float
    edges: float
    valid: bool
    failed: int


def incompatibility(
    data: DataLike,
    algorithms: Mapping[Any, DiscoveryFunction] | DiscoveryFunction,
    *,
    subsets: int = 40,
    fraction: float = 0.5,
    groups: Any = None,
    time: TimeOption = None,
    time_step: TimeStepOption = None,
    convention: AlgorithmConventions = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Measure how much each algorithm contradicts itself when variables are omitted.

    Each algorithm runs on all columns, and on the same random subsets of the columns. The graph of
    a subset is compared with the full graph in which the other nodes are latent, by the structural
    Hamming distance (SHD) between their partial ancestral graphs (PAGs). An oracle for PAGs gets
    0, but so does an empty graph, so interpret `shd` together with `edges`.

    Parameters
    ----------
    data : DataFrame, Arrow table or Dataset
        The observations, with one column per variable. It is not modified.
    algorithms : callable or dict of callable
        A function from a DataFrame to a graph without lags, as in `ga.resample`, or a dict of such
        functions by name.
    subsets : int, default 40
        The number of random subsets, at least 2.
    fraction : float, default 0.5
        The fraction of the columns in each subset. A subset must keep at least two columns and omit
        at least one.
    groups : label, array-like or False, optional
        The independent unit of each row, as in `fit`. A group column is not a variable, and becomes
        an index level.
    time : label, list or False, optional
        The time of each row, as in `fit`. The algorithms receive each series in time order. A time
        column is not a variable, and becomes an index level.
    time_step : float, str or DateOffset, optional
        The duration of one lag, as in `fit`. It is validated, but every run receives all rows.
    convention : str or dict, optional
        The `convention` of `ga.graph` for the returned matrices, or a dict of conventions by
        algorithm. It is required for a function that returns an unlabeled array.
    seed : int, default 0
        Determines the subsets, and seeds the global random generators of Python and NumPy in each
        run. The subsets do not depend on the order of the columns.
    n_jobs : int, optional
        The number of worker processes, as in `ga.resample`.

    Returns
    -------
    DataFrame
        A row for each algorithm, with these columns:

        - `shd`: the mean SHD over the subsets; NaN if the run on all columns failed.
        - `se`: the standard error of that mean.
        - `edges`: the number of edges in the full graph, without self-loops.
        - `valid`: whether the full graph represents an acyclic graph. If it does not, as with a
          directed cycle, its edges are oriented along one node order before the comparison.
        - `failed`: the number of subsets whose run failed. They are excluded, with a warning.

    Raises
    ------
    GraphError
        If an option is invalid, an algorithm returns edge scores or lags, or every run fails.

    References
    ----------
    Faller et al. (2024). Self-compatibility: evaluating causal discovery without ground truth.
    AISTATS.

    Examples
    --------
    >>> data = ga.random_dag(6, 6).causal.sample(200)
    >>> ga.incompatibility(data, {"nothing": lambda sample: []}, subsets=5)
               shd   se  edges  valid  failed
    algorithm
    nothing    0.0  0.0      0   True       0
    """
    data = validate_discovery_data(data)
    check_n_jobs(n_jobs)
    parsed_algorithms = parse_algorithms(algorithms, convention, "algorithms")
    validate_labels(data.columns, "the data")
    data, design = split_design_columns(data, DesignOptions(groups, time, time_step))
    if design.has_time_axis:
        data = data.iloc[design.time_order]
    columns = validate_labels(data.columns, "the data")
    # Subset 0 holds all columns.
    column_subsets = [
        np.arange(len(columns)),
        *_draw_column_subsets(columns, subsets, fraction, seed),
    ]
    tasks = list(product(range(len(parsed_algorithms)), range(len(column_subsets))))
    outcomes = run_algorithms(
        tasks,
        prepare_run=partial(_prepare_run, parsed_algorithms, data, column_subsets, seed),
        convert_result=partial(_validate_result, parsed_algorithms),
        progress_label="incompatibility",
        n_jobs=n_jobs,
    )

    def describe_run(task_index: int) -> tuple[str, object]:
        algorithm_index, subset_index = tasks[task_index]
        return f"{parsed_algorithms[algorithm_index].display_name}, subset ", subset_index or "all"

    report_failures(outcomes, describe_run, ", and are excluded")

    label_ranks = compute_label_ranks(data.columns)
    ranks_by_subset = [label_ranks[column_indices] for column_indices in column_subsets]
    runs_per_algorithm = len(column_subsets)
    rows = [
        _summarize_algorithm(outcomes[start : start + runs_per_algorithm], ranks_by_subset)
        for start in range(0, len(outcomes), runs_per_algorithm)
    ]
    names = list(algorithms) if isinstance(algorithms, Mapping) else ["algorithm"]
    index = pd.Index(names, name="algorithm", tupleize_cols=False)
    return pd.DataFrame(rows, index=index, columns=list(_ResultRow._fields))


def _draw_column_subsets(
    columns: pd.Index, subset_count: int, fraction: float, seed: int
) -> list[Array]:
    """Return the sorted column indices of each subset. The draws ignore the column order."""
    check_seed(seed)
    check_count("subsets", subset_count, minimum=2)
    subset_size = round(validate_finite_number("fraction=", fraction) * len(columns))
    if not 2 <= subset_size < len(columns):
        raise GraphError(
            f"fraction={fraction} keeps {subset_size} of the {len(columns)} columns, but a subset "
            "must keep at least two and omit at least one. Change fraction=, or add variables."
        )
    rng = np.random.default_rng(seed)
    label_order = compute_label_ranks(columns).argsort()
    return [np.sort(rng.permutation(label_order)[:subset_size]) for _ in range(subset_count)]


def _prepare_run(
    algorithms: list[DiscoveryAlgorithm],
    data: pd.DataFrame,
    column_subsets: list[Array],
    seed: int,
    task: tuple[int, int],
) -> RunInputs:
    """Select the columns for `task`, which is an algorithm index and a subset index."""
    algorithm_index, subset_index = task
    subset_data = data.iloc[:, column_subsets[subset_index]].copy()
    return RunInputs(algorithms[algorithm_index], subset_data, seed)


def _validate_result(
    algorithms: list[DiscoveryAlgorithm], task: tuple[int, int], result: DiscoveryResult
) -> DiscoveryResult:
    """Return `result`, or raise GraphError if its graph has edge scores or lags."""
    algorithm_index, _ = task
    name = algorithms[algorithm_index].display_name
    graph = parse_graph(result.graph, f"graph of {name}")
    if graph.to_thresholded_batch("incompatibility").lag_count > 1:
        raise GraphError(f"{name} returns lags, which incompatibility does not support.")
    return result


def _relabel_by_rank(result: DiscoveryResult, label_ranks: Array) -> Any:
    """Return the graph of `result` with `label_ranks`, as strings, for its node labels.

    A label in parentheses would denote a latent node, but every column of the data is observed.
    """
    graph = parse_graph(result.graph)
    nodes = pd.Index(label_ranks.astype(str))
    return graph.replace_adjacency(graph.get_ordered_adjacency(), nodes=nodes).to_container()


def _orient_edges_acyclically(batch: GraphBatch) -> EdgeArray:
    """Return the edges of one graph, except `<->`, directed along a total order of the nodes.

    Nodes with fewer ancestors come first, so every arrow that is not on a cycle is preserved.
    """
    # The value 3 has both direction bits set, as for `---`.
    one_way_arc_bits = marks.ARC_BITS * (marks.ARC_BITS < 3)
    arrows = AdjacencyLists.from_batch(batch, one_way_arc_bits)
    # The queries that reach a node on their way down started at its ancestors.
    ancestor_bitsets = find_descendants(arrows, build_identity_bitsets(batch.node_count))
    ancestor_counts = np.array([bitset.bit_count() for bitset in ancestor_bitsets])
    sort_keys = ancestor_counts * batch.node_count + batch.label_ranks
    edges = batch.edges.take(batch.edges.mark != marks.BIDIRECTED)
    return edges.flip_edges(sort_keys[edges.source] > sort_keys[edges.target])


def _build_representative_admg(batch: GraphBatch) -> tuple[GraphBatch, bool]:
    """Return an acyclic directed mixed graph (ADMG) for one graph, and whether the graph is valid.

    The ADMG is a member of the graph's equivalence class if it is valid, and else an approximation.
    """
    representatives = RepresentativeAdmgs(batch)
    admg = representatives.adjacency_lists
    is_valid = bool(compute_valid_mask(representatives.find_failures(), 1)[0])
    if not is_valid:
        edges = _orient_edges_acyclically(batch)
        admg = AdjacencyLists(
            batch.node_count, (edges.source, edges.target), bidirected=admg.bidirected
        )
    return build_admg_batch(batch, admg.directed, admg.bidirected), is_valid


def _summarize_algorithm(
    outcomes: list[DiscoveryResult | TaskFailure], ranks_by_subset: list[Array]
) -> _ResultRow:
    """Compare one algorithm's graphs. The first of `outcomes` is the run on all columns.

    `ranks_by_subset` holds the label ranks of the columns in each of those runs.
    """
    full_outcome, *subset_outcomes = outcomes
    all_ranks, *subset_ranks = ranks_by_subset
    failure_count = sum(isinstance(outcome, TaskFailure) for outcome in subset_outcomes)
    if isinstance(full_outcome, TaskFailure):
        return _ResultRow(shd=np.nan, se=np.nan, edges=np.nan, valid=False, failed=failure_count)

    full_graph = parse_graph(_relabel_by_rank(full_outcome, all_ranks))
    full_batch = full_graph.to_batch()
    admg_batch, is_valid = _build_representative_admg(full_batch)
    admg = parse_graph(full_graph.replace_batch(admg_batch).to_container())
    class_shd = get_metric("shd", "class")
    distances = []
    for outcome, ranks in zip(subset_outcomes, subset_ranks, strict=True):
        if isinstance(outcome, DiscoveryResult):
            omitted_nodes = np.setdiff1d(all_ranks, ranks).astype(str).tolist()
            implied_graph = hide_nodes(admg, omitted_nodes)
            subset_graph = _relabel_by_rank(outcome, ranks)
            distances.append(evaluate_metric(implied_graph, subset_graph, class_shd))
    distance_series = pd.Series(distances, dtype=float)
    return _ResultRow(
        shd=distance_series.mean(),
        se=distance_series.sem(),
        edges=int((~full_batch.edges.is_self_loop).sum()),
        valid=is_valid,
        failed=failure_count,
    )
