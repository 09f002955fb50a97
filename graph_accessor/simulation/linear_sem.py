"""Sample from the linear structural equation model whose coefficients are a graph's weights.

With lagged edges the model is a structural vector autoregression, and the sample is one stationary
time series. Stored benchmark runs depend on the order of the floating-point operations here.
"""

from collections.abc import Callable
from math import ceil, log

import numpy as np

from graph_accessor.mechanisms.parent_sets import ParentSets
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array

# Takes a row count, and returns independent noise with shape (nodes, rows).
type NoiseSampler = Callable[[int], Array]

_MAX_COVARIANCE_ITERATIONS = 10_000
_COVARIANCE_TOLERANCE = 1e-12
# A series counts as stationary up to this spectral radius, which also bounds the burn-in.
_MAX_SPECTRAL_RADIUS = 0.9999
# The burn-in lasts until the initial state has decayed by this factor.
_BURN_IN_DECAY = 1e-8
_MIN_BURN_IN_SPECTRAL_RADIUS = 0.5


def _compute_internal_scales(parent_sets: ParentSets) -> Array:
    """Return each node's population standard deviation, given that its parents are standardized.

    The covariance matrix of the standardized nodes has the index `lag * node_count + node`. Without
    lags, one pass in topological order fills it. With lags, it is advanced by one time step after
    each pass, until it converges.
    """
    node_count = len(parent_sets.nodes)
    has_lags = parent_sets.max_lag > 0
    scales = np.ones(node_count)
    covariance = np.eye(node_count * (parent_sets.max_lag + 1))
    for _ in range(_MAX_COVARIANCE_ITERATIONS):
        previous_covariance = covariance.copy() if has_lags else None
        for node in parent_sets.sampling_order:
            terms = [
                (parent.lag * node_count + parent.node_index, parent.weight)
                for parent in parent_sets.indexed_parents[node]
            ]
            if not terms and not has_lags:
                continue
            # The covariance of the parents' weighted sum with every variable.
            signal_covariance = np.zeros(len(covariance))
            for index, weight in terms:
                signal_covariance += weight * covariance[index]
            signal_variance = sum(weight * signal_covariance[index] for index, weight in terms)
            scales[node] = (1 + signal_variance) ** 0.5
            standardized_covariance = signal_covariance / scales[node]
            covariance[node] = standardized_covariance
            covariance[:, node] = standardized_covariance
            covariance[node, node] = 1
        if previous_covariance is None:
            break
        covariance[node_count:, node_count:] = covariance[:-node_count, :-node_count]
        if abs(covariance - previous_covariance).max() < _COVARIANCE_TOLERANCE:
            break
    return scales


def _simulate_independent_rows(
    parent_sets: ParentSets, values: Array, scales: Array, interventions: dict[int, float]
) -> Array:
    """Transform the noise in `values`, of shape (nodes, rows), to a sample in place."""
    for node in parent_sets.sampling_order:
        node_values = values[node]
        if node in interventions:
            node_values[:] = interventions[node]
            continue
        try:
            for parent in parent_sets.indexed_parents[node]:
                node_values += parent.weight * values[parent.node_index]
        except FloatingPointError:
            name = format_value(parent_sets.nodes[node])
            raise GraphError(f"the values of {name} overflow. Use smaller weights.") from None
        if scales[node] != 1:
            node_values *= 1 / scales[node]
    return values


def _compute_burn_in_length(transition: Array) -> int:
    """Return the number of time steps after which a series is independent of its initial state.

    `transition` has shape (max_lag * nodes, nodes) and maps the past values to the present ones.
    Raise GraphError if the series is not stationary.
    """
    state_size: int = transition.shape[0]
    node_count = transition.shape[1]
    companion = np.eye(state_size, k=node_count)
    companion[:, :node_count] = transition
    spectral_radius = float(abs(np.linalg.eigvals(companion)).max())
    if spectral_radius > _MAX_SPECTRAL_RADIUS:
        raise GraphError(
            f"the series would not be stationary: a shock is multiplied by {spectral_radius:.4g} "
            "at each step. Use smaller weights on the lagged edges, or scale='internal'."
        )
    decay_per_step = max(spectral_radius, _MIN_BURN_IN_SPECTRAL_RADIUS)
    return state_size + ceil(log(_BURN_IN_DECAY) / log(decay_per_step))


def _simulate_time_series(
    parent_sets: ParentSets,
    row_count: int,
    draw_noise: NoiseSampler,
    scales: Array,
    interventions: dict[int, float],
) -> Array:
    """Return `row_count` time steps of a stationary series, with shape (nodes, rows)."""
    node_count = len(parent_sets.nodes)
    max_lag = parent_sets.max_lag
    weights = np.zeros((max_lag + 1, node_count, node_count))
    for node, parents in enumerate(parent_sets.indexed_parents):
        if node not in interventions:
            for parent in parents:
                weights[parent.lag, parent.node_index, node] = parent.weight / scales[node]
    # The reduced form: the total effects at lag 0 are applied to the shocks and the lagged terms.
    contemporaneous_effects = np.linalg.inv(np.eye(node_count) - weights[0])
    transition = weights[1:].reshape(-1, node_count) @ contemporaneous_effects
    burn_in_length = _compute_burn_in_length(transition)

    intervened_nodes = list(interventions)
    intervened_values = list(interventions.values())
    shocks = draw_noise(burn_in_length + row_count).T / scales
    shocks[:, intervened_nodes] = intervened_values
    values = np.ascontiguousarray(shocks @ contemporaneous_effects)
    for t in range(max_lag, len(values)):
        values[t] += values[t - max_lag : t][::-1].ravel() @ transition
    # This removes the rounding error of the matrix inverse.
    values[:, intervened_nodes] = intervened_values
    return np.asarray(values[burn_in_length:].T)


def simulate_linear_sem(
    parent_sets: ParentSets,
    row_count: int,
    draw_noise: NoiseSampler,
    *,
    standardize: bool,
    interventions: dict[int, float],
) -> Array:
    """Return a sample of shape (nodes, rows): each node is its parents' weighted sum plus noise.

    `standardize` scales each node to variance 1 before its children use it. `interventions` maps
    node indices to constant values.
    """
    with np.errstate(over="raise"):
        try:
            if standardize:
                scales = _compute_internal_scales(parent_sets)
            else:
                scales = np.ones(len(parent_sets.nodes))
            if parent_sets.max_lag:
                return _simulate_time_series(
                    parent_sets, row_count, draw_noise, scales, interventions
                )
        except FloatingPointError:
            raise GraphError("the values overflow. Use smaller weights.") from None
        return _simulate_independent_rows(parent_sets, draw_noise(row_count), scales, interventions)
