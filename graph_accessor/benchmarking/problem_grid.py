"""`ga.problems`: a grid of benchmark problems, one for each combination of option values."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.benchmarking.ground_truth import compute_edge_count
from graph_accessor.benchmarking.problem import Problem, UserProblem
from graph_accessor.core.latent_labels import is_latent_label
from graph_accessor.ensemble.matrix_coercion import coerce_to_single_matrix
from graph_accessor.mechanisms.parent_sets import ParentSets
from graph_accessor.simulation.random_dag import RandomGraphKind, check_random_dag_options
from graph_accessor.simulation.sample import (
    MechanismKind,
    NoiseKind,
    ScaleOption,
    check_sem_options,
)
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.repr_html import format_html_repr
from graph_accessor.utils.validation import (
    check_count,
    check_names,
    check_option,
    check_seed,
    validate_finite_number,
)

type OneOrMore[Value] = Value | Iterable[Value]

_RANDOM_GRAPH_DEFAULTS = {"nodes": 10, "degree": 2, "kind": "er", "lags": 0}
# The value of the setting `graph` if the user passes one DAG rather than a dict.
_SINGLE_GRAPH_LABEL = "given"
# The label for scale=None, which would become NaN in a coordinate.
_NO_SCALE_LABEL = "none"


@dataclass(frozen=True, eq=False, repr=False)
class Problems:
    """The grid of benchmark problems that `ga.problems` returns.

    Iterating yields each `Problem`, `len` counts them, and `sel` selects one.

    Attributes
    ----------
    options : dict of list
        The values of every option, including those that have only one.
    dims : tuple of str
        The options that are dims of the grid: those that were given as lists, and `repeat`.
    coords : dict of list
        The values of the options in `dims`.
    seed : int
        The seed that determines each problem, together with its settings.
    """

    options: dict[str, list[Any]]
    dims: tuple[str, ...]
    seed: int
    # The user's DAGs by `graph` label, or the user's problems by `problem` label. The field's name
    # is hashed into the fingerprint of any algorithm that refers to a grid, so it must not change.
    _given: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def coords(self) -> dict[str, list[Any]]:
        """The labels along each of `dims`."""
        return {dim: self.options[dim] for dim in self.dims}

    def _get_problem(self, settings: dict[str, Any]) -> Problem:
        if "problem" in settings:
            user_problem: Problem = self._given[settings["problem"]]
            return user_problem
        return Problem(settings, self.seed, dag=self._given.get(settings.get("graph")))

    def sel(self, **labels: Any) -> Problem:
        """Select one problem by its labels.

        Parameters
        ----------
        **labels : hashable
            One value for each option that has several, such as `rows=200` and `repeat=0`.

        Returns
        -------
        Problem
            The problem with these settings.

        Raises
        ------
        GraphError
            If an option or a value is unknown, or an option with several values is omitted.

        Examples
        --------
        >>> ga.problems(rows=[100, 200], repeats=1).sel(rows=200).data.shape
        (200, 10)
        """
        check_names(labels, self.options, "the problems have no such option")
        settings = {}
        for name, values in self.options.items():
            if name not in labels and len(values) > 1:
                raise GraphError(f"sel requires {name}=, one of {format_labels(values)}.")
            label = labels.get(name, values[0])
            check_option(name, label, values)
            # An equal label of another type, such as 2.0 for 2, would give another problem key.
            settings[name] = values[values.index(label)]
        return self._get_problem(settings)

    def __iter__(self) -> Iterator[Problem]:
        for settings in _iter_settings(self.options):
            yield self._get_problem(settings)

    def __len__(self) -> int:
        return prod(map(len, self.options.values()))

    def __repr__(self) -> str:
        lines = [f"  {name}: {format_labels(values)}" for name, values in self.options.items()]
        return "\n".join([f"{len(self):,} problems", *lines])

    def _repr_html_(self) -> str:
        return format_html_repr(repr(self))


def _iter_settings(options: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    """Yield each combination of the values of `options`, with the last option varying fastest."""
    for values in product(*options.values()):
        yield dict(zip(options, values, strict=True))


def _is_list_like(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _normalize_option_values(name: str, argument: Any) -> list[Any]:
    """Return the `argument` of the option `name` as a list of distinct Python values.

    Problem keys hash the repr of each value, so 2, 2.0 and NumPy's 2 must become the same value.
    """
    values = list(argument) if _is_list_like(argument) else [argument]
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    if name == "scale":
        values = [_NO_SCALE_LABEL if value is None else value for value in values]
    if name == "degree":
        values = [
            int(value) if validate_finite_number("degree=", value).is_integer() else value
            for value in values
        ]
    if not values or any(values.count(value) > 1 for value in values):
        raise GraphError(
            f"{name} must be one value or a non-empty list of distinct values, got {argument!r}."
        )
    return values


def _check_settings(settings: dict[str, Any], dags: dict[Hashable, ParentSets]) -> None:
    """Raise GraphError if no problem can have `settings`. `dags` is empty for random graphs."""
    check_count("rows", settings["rows"], minimum=2)
    check_count("hidden", settings["hidden"], minimum=0)
    scale = None if settings["scale"] == _NO_SCALE_LABEL else settings["scale"]
    check_sem_options(settings["mechanism"], settings["noise"], scale)
    if dags:
        node_count = sum(not is_latent_label(node) for node in dags[settings["graph"]].nodes)
    else:
        node_count = settings["nodes"]
        check_count("nodes", node_count, minimum=2)
        try:
            check_random_dag_options(
                node_count, compute_edge_count(settings), settings["kind"], settings["lags"]
            )
        except GraphError as error:
            error.add_note(f"The settings are nodes={node_count} and degree={settings['degree']}.")
            raise
    if node_count - settings["hidden"] < 2:
        raise GraphError(
            f"hidden={settings['hidden']} leaves fewer than two of {node_count} nodes observed."
        )


def _parse_dags(graphs: Any) -> dict[Hashable, ParentSets]:
    """Return the weighted DAGs of the option `graphs` by their label."""
    graph_by_label = graphs if isinstance(graphs, Mapping) else {_SINGLE_GRAPH_LABEL: graphs}
    dags = {}
    for label, graph in graph_by_label.items():
        parent_sets = ParentSets.from_graph(coerce_to_single_matrix(graph), "problems")
        dags[label] = parent_sets.to_weighted_dag("problems")
    return dags


def problems(
    *,
    nodes: OneOrMore[int] | None = None,
    rows: OneOrMore[int] = 1000,
    repeats: int = 10,
    degree: OneOrMore[float] | None = None,
    kind: OneOrMore[RandomGraphKind] | None = None,
    mechanism: OneOrMore[MechanismKind] = "linear",
    noise: OneOrMore[NoiseKind] = "gaussian",
    scale: OneOrMore[ScaleOption] = "internal",
    hidden: OneOrMore[int] = 0,
    lags: OneOrMore[int] | None = None,
    graphs: Any = None,
    seed: int = 0,
) -> Problems:
    """Define a grid of true graphs with synthetic data, for `ga.benchmark`.

    Each option that is given as a list becomes a dim of the grid. A problem is generated on demand
    from its own settings and `seed` alone, and is independent of all others. Random weights have a
    magnitude from 0.5 to 2 and either sign. The column order does not reveal the causal order.

    Parameters
    ----------
    nodes : int or list of int, optional
        The number of nodes of a random graph, including hidden ones. The default is 10.
    rows : int or list of int, default 1000
        The number of rows of data.
    repeats : int, default 10
        The number of problems for each combination of the other options, along the dim `repeat`.
    degree : float or list of float, optional
        The mean number of edges at a node of a random graph. The default is 2.
    kind : {"er", "scale-free", "scale-free-in"} or list, optional
        The random graph model, as in `ga.random_dag`. The default is "er".
    mechanism : {"linear", "additive", "network", "discrete"} or list, default "linear"
        How a node depends on its parents, as in `.causal.sample`.
    noise : {"gaussian", "uniform", "laplace", "exponential", "gumbel"} or list, default "gaussian"
        The noise distribution, as in `.causal.sample`.
    scale : {"internal", None} or list, default "internal"
        "internal" standardizes each node before its children use it, so that neither variance nor
        R² reveals the causal order. None does not, and has the label "none".
    hidden : int or list of int, default 0
        The number of nodes to make latent, which have no column. Common causes are chosen first.
    lags : int or list of int, optional
        The maximum lag of a random graph, whose data are then a time series. The default is 0.
    graphs : graph or dict of graphs, optional
        A DAG to use instead of random graphs, or a dict of DAGs, which becomes the dim `graph`. A
        DAG without weights gets random weights in each problem.
    seed : int, default 0
        The seed of all problems.

    Returns
    -------
    Problems
        The grid.

    Raises
    ------
    GraphError
        If any combination of the options is invalid, a list has duplicates, or `graphs` is combined
        with `nodes`, `degree`, `kind` or `lags`.

    Examples
    --------
    >>> problems = ga.problems(nodes=[10, 20], rows=[500, 5000], repeats=3)
    >>> len(problems), problems.dims
    (12, ('nodes', 'rows', 'repeat'))
    """
    check_count("repeats", repeats, minimum=1)
    check_seed(seed)
    random_graph_arguments: dict[str, Any] = {
        name: value
        for name, value in {"nodes": nodes, "degree": degree, "kind": kind, "lags": lags}.items()
        if value is not None
    }
    dags: dict[Hashable, ParentSets] = {}
    arguments: dict[str, Any]
    if graphs is None:
        arguments = _RANDOM_GRAPH_DEFAULTS | random_graph_arguments
    elif random_graph_arguments:
        name = next(iter(random_graph_arguments))
        raise GraphError(f"{name}= applies only to random graphs. Omit it or graphs=.")
    else:
        dags = _parse_dags(graphs)
        arguments = {"graph": list(dags) if isinstance(graphs, Mapping) else _SINGLE_GRAPH_LABEL}
    arguments.update(rows=rows, mechanism=mechanism, noise=noise, scale=scale, hidden=hidden)

    options = {name: _normalize_option_values(name, value) for name, value in arguments.items()}
    for settings in _iter_settings(options):
        _check_settings(settings, dags)
    options["repeat"] = list(range(repeats))
    list_dims = [name for name, value in arguments.items() if _is_list_like(value)]
    return Problems(options=options, dims=(*list_dims, "repeat"), seed=int(seed), _given=dags)


def coerce_to_problems(obj: Any) -> Problems:
    """Return `obj` if it is a grid, or else its (truth, data) pairs along the dim `problem`.

    The pairs may be a dict, a sequence or a single pair.
    """
    if isinstance(obj, Problems):
        return obj
    if isinstance(obj, tuple) and len(obj) == 2 and isinstance(obj[1], pd.DataFrame):
        obj = [obj]
    if not (isinstance(obj, Mapping | Sequence) and obj):
        raise GraphError(
            "problems must be the result of ga.problems(...), or a non-empty dict of (truth, data) "
            "pairs."
        )
    pair_by_name = obj if isinstance(obj, Mapping) else dict(enumerate(obj))
    user_problems = {name: UserProblem(name, pair) for name, pair in pair_by_name.items()}
    return Problems(
        options={"problem": list(user_problems)}, dims=("problem",), seed=0, _given=user_problems
    )
