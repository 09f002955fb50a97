"""One benchmark problem: a true graph, and data that are generated on demand."""

from collections.abc import Hashable
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.benchmarking.ground_truth import (
    GroundTruth,
    generate_random_truth,
    generate_truth_from_dag,
)
from graph_accessor.benchmarking.hashing import compute_digest
from graph_accessor.core.latent_labels import is_latent_label
from graph_accessor.ensemble.matrix_coercion import (
    coerce_to_single_matrix,
    get_matrix_nodes,
    is_edge_list_like,
)
from graph_accessor.labeled.labels import (
    get_indexer,
    get_indexer_or_raise,
    to_label_index,
    validate_labels,
)
from graph_accessor.labeled.matrix_entries import (
    compute_max_lag,
    edges_to_entries,
    edges_to_matrix,
    matrix_to_edges,
)
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.mechanisms.parent_sets import Parent, ParentSets
from graph_accessor.observations.data_input import validate_data
from graph_accessor.simulation.sample import simulate_sem
from graph_accessor.utils.errors import GraphError

# Increment this whenever the same settings generate different data, so that stores of runs on the
# old data are rejected.
GENERATOR_VERSION = 1
# The two independent random streams of a problem.
_TRUTH_STREAM = 0
_DATA_STREAM = 1


class Problem:
    """One benchmark problem: a true graph and data sampled from it.

    Get one by iterating over `ga.problems(...)`, or from its method `sel`.

    Attributes
    ----------
    settings : dict
        The value of every option of `ga.problems` for this problem, and its `repeat`.
    truth : DataFrame or DataArray
        The true graph with its weights; a DataArray if it has lags. The labels of latent nodes are
        in parentheses.
    data : DataFrame
        The sample, with a column for each observed node. Each access returns a separate DataFrame
        with the same values.
    key : str
        A digest of `settings` and the seed. It seeds the problem and names its stored runs.
    fingerprint : str
        A digest of the problem's content, by which a store detects a changed problem with the same
        `key`.
    ground_truth : GroundTruth
        The true graph as arrays of edges, for internal use.

    Examples
    --------
    >>> problem = ga.problems(nodes=[5, 10], rows=200).sel(nodes=5, repeat=0)
    >>> problem.truth.shape, problem.data.shape
    ((5, 5), (200, 5))
    """

    def __init__(self, settings: dict[str, Any], seed: int, dag: ParentSets | None = None) -> None:
        self.settings = settings
        # The user's DAG, or None for a random one. The attribute's name is hashed into the
        # fingerprint of any algorithm that refers to a problem, so it must not change.
        self._given = dag
        self.key = compute_digest(sorted(settings.items()), seed)

    def _create_rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([int(self.key, 16), stream])

    @cached_property
    def ground_truth(self) -> GroundTruth:
        """The true graph as arrays of edges, for internal use."""
        rng = self._create_rng(_TRUTH_STREAM)
        if self._given is None:
            return generate_random_truth(self.settings, rng)
        return generate_truth_from_dag(self._given, self.settings["hidden"], rng)

    @cached_property
    def fingerprint(self) -> str:
        """A digest that differs between two different problems with the same `key`."""
        truth = self.ground_truth
        return compute_digest(GENERATOR_VERSION, truth.nodes, *edges_to_entries(truth.edges))

    @property
    def truth(self) -> Any:
        """The true graph: a DataFrame of weights, or a DataArray if it has lags."""
        truth = self.ground_truth
        return edges_to_matrix(truth.edges, truth.node_labels.copy(), truth.max_lag)

    @property
    def data(self) -> pd.DataFrame:
        """The sample, with a column for each observed node. It is regenerated on each access."""
        truth = self.ground_truth
        indexed_parents: list[list[Parent]] = [[] for _ in truth.nodes]
        for lag, source, target, weight in zip(*edges_to_entries(truth.edges), strict=True):
            indexed_parents[target].append(Parent(node_index=source, lag=lag, weight=weight))
        shared_rng = self._create_rng(_DATA_STREAM)
        values = simulate_sem(
            ParentSets(list(truth.nodes), indexed_parents),
            self.settings["rows"],
            mechanism=self.settings["mechanism"],
            noise=self.settings["noise"],
            scale=self.settings["scale"],
            node_rngs=[shared_rng] * len(truth.nodes),
            interventions={},
        )
        observed_values = values[: truth.observed_count]
        return pd.DataFrame(observed_values.T, columns=truth.observed_labels.copy(), copy=False)

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.settings.items())
        return f"Problem({arguments})"


def _parse_user_truth(graph: Any, columns: pd.Index, problem_name: Hashable) -> GroundTruth:
    """Align the user's `graph` with the `columns` of its data.

    Every node must have a column unless it is latent. Every column must be a node, unless `graph`
    is an edge list, which may omit isolated nodes.
    """
    matrix = coerce_to_single_matrix(graph)
    if parse_graph(matrix).is_rectangular:
        raise GraphError(
            f"the truth of {problem_name!r} is rectangular, but a benchmark evaluates every pair "
            "of nodes. Pass a square matrix or an edge table."
        )
    graph_nodes = get_matrix_nodes(matrix)
    unobserved_nodes = graph_nodes[get_indexer(graph_nodes, columns) < 0].tolist()
    missing_columns = [node for node in unobserved_nodes if not is_latent_label(node)]
    get_indexer_or_raise(missing_columns, columns, f"the data of {problem_name!r}")
    if not is_edge_list_like(graph):
        get_indexer_or_raise(columns, graph_nodes, f"the truth of {problem_name!r}")
    nodes = (*columns.tolist(), *unobserved_nodes)
    edges = matrix_to_edges(coerce_to_single_matrix(matrix, to_label_index(nodes)))
    return GroundTruth(
        nodes=nodes, observed_count=len(columns), edges=edges, max_lag=compute_max_lag(edges)
    )


class UserProblem(Problem):
    """A problem from the user's `pair` of a true graph and its data."""

    def __init__(self, name: Hashable, pair: Any) -> None:
        super().__init__({"problem": name}, seed=0)
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise GraphError(f"problem {name!r} must be a tuple (truth, data).")
        graph, data = pair
        data = validate_data(data, parameter_name=f"the data of problem {name!r}")
        if data.empty:
            raise GraphError(f"problem {name!r} must be a tuple (truth, data) with non-empty data.")
        self._data = data
        columns = validate_labels(data.columns, "the data")
        self.ground_truth = _parse_user_truth(graph, columns, name)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the data and the true graph."""
        row_hashes = pd.util.hash_pandas_object(self._data).to_numpy()
        data_digest = blake2b(row_hashes.tobytes()).hexdigest()
        truth = self.ground_truth
        return compute_digest(data_digest, truth.nodes, *edges_to_entries(truth.edges))

    @property
    def data(self) -> pd.DataFrame:
        """A copy of the user's data."""
        return self._data.copy()
