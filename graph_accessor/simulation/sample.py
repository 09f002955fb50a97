"""Sample synthetic data from the structural equation model (SEM) that a weighted DAG defines."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from graph_accessor.core.latent_labels import is_latent_label
from graph_accessor.labeled.labels import to_label_index
from graph_accessor.mechanisms.parent_sets import ParentSets
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.simulation.linear_sem import simulate_linear_sem
from graph_accessor.simulation.nonlinear_sem import DISCRETE_LEVEL_COUNT, simulate_nonlinear_sem
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import (
    check_count,
    check_option,
    check_seed,
    get_literal_values,
    validate_finite_number,
    validate_node_mapping,
)

type MechanismKind = Literal["linear", "additive", "network", "discrete"]
type NoiseKind = Literal["gaussian", "uniform", "laplace", "exponential", "gumbel"]
type ScaleOption = Literal["internal"] | None
# Takes a generator and a size, and returns that many independent values.
type _Distribution = Callable[[np.random.Generator, int], Array]

# Each has mean 0 and variance 1.
_NOISE_DISTRIBUTIONS: dict[str, _Distribution] = {
    "gaussian": lambda rng, size: rng.standard_normal(size),
    "uniform": lambda rng, size: rng.uniform(-(3**0.5), 3**0.5, size),
    "laplace": lambda rng, size: rng.laplace(0, 0.5**0.5, size),
    "exponential": lambda rng, size: rng.standard_exponential(size) - 1,
    "gumbel": lambda rng, size: (rng.gumbel(size=size) - np.euler_gamma) * 6**0.5 / np.pi,
}


def check_sem_options(mechanism: object, noise: object, scale: object) -> None:
    """Raise GraphError unless each option has one of its valid values."""
    check_option("mechanism", mechanism, get_literal_values(MechanismKind))
    check_option("noise", noise, _NOISE_DISTRIBUTIONS)
    check_option("scale", scale, (None, "internal"))


def _draw_unit_uniform(rng: np.random.Generator, size: int) -> Array:
    return rng.random(size)


def _draw_noise(
    distribution: _Distribution, node_rngs: Sequence[np.random.Generator], row_count: int
) -> Array:
    """Return noise of shape (nodes, rows), in which node i draws from `node_rngs[i]`."""
    noise = np.empty((len(node_rngs), row_count))
    for node, rng in enumerate(node_rngs):
        noise[node] = distribution(rng, row_count)
    return noise


def simulate_sem(
    parent_sets: ParentSets,
    row_count: int,
    *,
    mechanism: MechanismKind,
    noise: NoiseKind,
    scale: ScaleOption,
    node_rngs: Sequence[np.random.Generator],
    interventions: dict[int, float],
) -> Array:
    """Return a sample of shape (nodes, rows) from the weighted DAG `parent_sets`.

    `mechanism`, `noise` and `scale` are the options of `.causal.sample`. `node_rngs` has a
    generator for each node, and `interventions` maps node indices to constant values.
    """
    distribution = _draw_unit_uniform if mechanism == "discrete" else _NOISE_DISTRIBUTIONS[noise]
    draw_noise = partial(_draw_noise, distribution, node_rngs)
    standardize = scale == "internal"
    if mechanism == "linear":
        return simulate_linear_sem(
            parent_sets, row_count, draw_noise, standardize=standardize, interventions=interventions
        )
    # Child generators leave the noise unaffected by the draws for the mechanisms.
    mechanism_rngs = [rng.spawn(1)[0] for rng in node_rngs]
    return simulate_nonlinear_sem(
        parent_sets,
        row_count,
        draw_noise,
        standardize=standardize,
        interventions=interventions,
        mechanism=mechanism,
        node_rngs=mechanism_rngs,
        draw_pilot_noise=partial(_draw_noise, distribution, mechanism_rngs),
    )


def _validate_interventions(
    do: Any, nodes: list[Hashable], mechanism: MechanismKind
) -> dict[Hashable, float]:
    """Return the option `do` as a dict from node label to a value that `mechanism` can produce."""
    value_by_node = {}
    for node, value in validate_node_mapping("do", do, nodes).items():
        value_by_node[node] = validate_finite_number(f"the value for {format_value(node)}", value)
        if mechanism == "discrete" and value not in range(DISCRETE_LEVEL_COUNT):
            raise GraphError(
                f"with mechanism='discrete', the value for {format_value(node)} must be 0, 1 or 2, "
                f"got {value}."
            )
    return value_by_node


def sample_synthetic_data(
    graph: ParentSets,
    rows: int,
    mechanism: MechanismKind,
    noise: NoiseKind,
    scale: ScaleOption,
    do: Any,
    seed: int,
) -> pd.DataFrame:
    """Implement `.causal.sample`: return a column for each observed node of `graph`.

    A node's generator is seeded with its label, so the sample does not depend on the node order.
    """
    check_count("rows", rows, minimum=0)
    check_sem_options(mechanism, noise, scale)
    check_seed(seed)
    parent_sets = graph.to_weighted_dag("sample")
    index_by_node = {node: index for index, node in enumerate(parent_sets.nodes)}
    value_by_node = _validate_interventions(do, graph.nodes, mechanism)
    node_rngs = [
        np.random.default_rng([LaggedVariable(node).seed_key, seed]) for node in parent_sets.nodes
    ]
    values = simulate_sem(
        parent_sets,
        rows,
        mechanism=mechanism,
        noise=noise,
        scale=scale,
        node_rngs=node_rngs,
        interventions={index_by_node[node]: value for node, value in value_by_node.items()},
    )
    observed_nodes = [node for node in graph.nodes if not is_latent_label(node)]
    observed_values = values[[index_by_node[node] for node in observed_nodes]]
    return pd.DataFrame(observed_values.T, columns=to_label_index(observed_nodes), copy=False)
