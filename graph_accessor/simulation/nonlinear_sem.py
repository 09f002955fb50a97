"""Sample from random smooth or discrete mechanisms, in which a weight is the size of an effect.

A mechanism is called with the values of a node's parents, of shape (parents, rows), and with the
node's noise, of shape (rows,). Stored benchmark runs depend on the order of the random draws and of
the floating-point operations here.
"""

from collections.abc import Sequence

import numpy as np

from graph_accessor.mechanisms.parent_sets import ParentSets
from graph_accessor.simulation.linear_sem import NoiseSampler
from graph_accessor.utils.types import Array

DISCRETE_LEVEL_COUNT = 3
_LOGIT_PER_WEIGHT = 1.5
_UNITS_PER_PARENT = 3
# The maximum norm of a unit's input weights from other parents, relative to that from its own.
_INTERACTION_STRENGTH = 0.6
_BURN_IN_STEPS_PER_LAG = 300
# The pilot sample, to which the smooth mechanisms are calibrated, has independent rows. With lags,
# it has independent short series instead.
_PILOT_ROW_COUNT = 8192
_PILOT_SERIES_COUNT = 2048
_PILOT_STEPS_PER_LAG = 41
_ROWS_PER_CHUNK = 8192


class _SmoothMechanism:
    """A random network with one hidden layer of tanh units, plus additive noise.

    Each parent has its own units, whose sum is scaled to a standard deviation equal to the edge's
    weight, so no edge has a negligible effect. If `has_interactions`, those units also depend on
    the other parents. tanh is bounded, so a time series cannot diverge. If `standardize`, the
    output has variance 1. `calibrate_scales` must be called before the mechanism is.
    """

    def __init__(
        self, weights: Array, rng: np.random.Generator, *, has_interactions: bool, standardize: bool
    ) -> None:
        parent_count = len(weights)
        unit_count = parent_count * _UNITS_PER_PARENT
        # One unit of each parent has the opposite sign, or their sum would be almost linear.
        signs = np.ones((parent_count, _UNITS_PER_PARENT), int)
        signs[:, 0] = -1
        signs = rng.permuted(signs, axis=1)
        self._unit_amplitudes = signs * rng.uniform(0.5, 1.5, signs.shape)
        # Entry (i, j) is the relative input weight of parent j in the units of parent i.
        mixing: Array = np.eye(parent_count)
        if has_interactions:
            mixing = _build_interaction_matrix(weights, self._unit_amplitudes)
        slopes = rng.uniform(1, 2.5, unit_count)
        evenly_spaced_centers = np.tile(np.linspace(-1, 1, _UNITS_PER_PARENT), parent_count)
        centers = evenly_spaced_centers + rng.uniform(-0.3, 0.3, unit_count)
        # The hidden layer for standardized parents.
        self._unscaled_input_weights = slopes[:, None] * mixing.repeat(_UNITS_PER_PARENT, axis=0)
        self._unscaled_biases = -slopes * centers
        self._edge_weights = weights
        self._standardize = standardize

    def _compute_activations(self, parent_values: Array) -> Array:
        """Return the output of the hidden layer, with shape (units, rows)."""
        return np.asarray(np.tanh(self._input_weights @ parent_values + self._biases))

    def calibrate_scales(self, parent_values: Array) -> None:
        """Fit the scales of the inputs, the effects and the output to a sample of the parents."""
        self._input_weights = self._unscaled_input_weights / parent_values.std(axis=1)
        input_means = self._input_weights @ parent_values.mean(axis=1)
        self._biases = (self._unscaled_biases - input_means)[:, None]
        amplitudes = self._unit_amplitudes
        activations = self._compute_activations(parent_values).reshape(*amplitudes.shape, -1)
        parent_effects = (amplitudes[..., None] * activations).sum(axis=1)
        effect_scales = self._edge_weights / parent_effects.std(axis=1)
        signal = effect_scales @ parent_effects
        self._output_weights = (amplitudes * effect_scales[:, None]).ravel()
        self._signal_mean = signal.mean()
        # The noise adds a variance of 1.
        self._output_scale = (signal.var() + 1) ** 0.5 if self._standardize else 1.0

    def __call__(self, parent_values: Array, noise: Array) -> Array:
        signal = self._output_weights @ self._compute_activations(parent_values)
        return np.asarray((signal - self._signal_mean + noise) / self._output_scale)


def _build_interaction_matrix(weights: Array, unit_amplitudes: Array) -> Array:
    """Return the relative input weight of parent j in the units of parent i, at entry (i, j).

    A parent's effect through the units of others is weaker than that through its own units, and has
    the same direction, so the two cannot cancel.
    """
    parent_count = len(weights)
    effect_signs: Array = np.sign(weights * unit_amplitudes.sum(axis=1))
    weight_ratios: Array = np.minimum(abs(weights / weights[:, None]), 1)
    strengths = weight_ratios * _INTERACTION_STRENGTH / max(parent_count - 1, 1) ** 0.5
    mixing: Array = strengths * np.outer(effect_signs, effect_signs)
    np.fill_diagonal(mixing, 1)
    return mixing


class _DiscreteMechanism:
    """A multinomial logit in which each level of a parent favors a different level of the child.

    The noise must be uniform on [0, 1).
    """

    def __init__(self, weights: Array, rng: np.random.Generator) -> None:
        parent_count = len(weights)
        levels = np.tile(np.arange(DISCRETE_LEVEL_COUNT), (parent_count, 1))
        favored_levels = rng.permuted(levels, axis=1)
        is_favored = np.eye(DISCRETE_LEVEL_COUNT)[favored_levels]
        # The shape is (parents, parent levels, child levels).
        self._logits = _LOGIT_PER_WEIGHT * abs(weights)[:, None, None] * is_favored
        self._parent_indices = np.arange(parent_count)[:, None]

    def __call__(self, parent_values: Array, noise: Array) -> Array:
        logits = self._logits[self._parent_indices, parent_values.astype(np.intp)].sum(axis=0)
        # Invert the cumulative distribution function, which is not normalized.
        cumulative = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1)
        return np.asarray((cumulative[:, :-1] < noise[:, None] * cumulative[:, -1:]).sum(axis=1))


type _Mechanism = _SmoothMechanism | _DiscreteMechanism


def _draw_mechanisms(
    parent_sets: ParentSets,
    mechanism_kind: str,
    node_rngs: Sequence[np.random.Generator],
    *,
    standardize: bool,
) -> dict[int, _Mechanism]:
    """Return the mechanisms by node index. A continuous root has none: it equals its noise."""
    mechanisms: dict[int, _Mechanism] = {}
    for node, (parents, rng) in enumerate(zip(parent_sets.indexed_parents, node_rngs, strict=True)):
        weights = np.array([parent.weight for parent in parents])
        if mechanism_kind == "discrete":
            mechanisms[node] = _DiscreteMechanism(weights, rng)
        elif parents:
            mechanisms[node] = _SmoothMechanism(
                weights, rng, has_interactions=mechanism_kind == "network", standardize=standardize
            )
    return mechanisms


def _apply_mechanisms(
    parent_sets: ParentSets,
    mechanisms: dict[int, _Mechanism],
    values: Array,
    *,
    calibrate: bool = False,
) -> None:
    """Transform the noise in `values`, of shape (nodes, time steps, replicates), in place.

    The first `max_lag` time steps and the nodes without a mechanism are unchanged. `calibrate` fits
    each smooth mechanism to the values of its parents before it is applied.
    """
    updates = []
    for node in parent_sets.sampling_order:
        if node in mechanisms:
            parents = parent_sets.indexed_parents[node]
            parent_indices = np.array([parent.node_index for parent in parents], np.intp)
            parent_lags = np.array([parent.lag for parent in parents], np.intp)
            updates.append((mechanisms[node], values[node], parent_indices, parent_lags))
    for t in range(parent_sets.max_lag, values.shape[1]):
        for mechanism, node_values, parent_indices, parent_lags in updates:
            parent_values = values[parent_indices, t - parent_lags]
            if calibrate and isinstance(mechanism, _SmoothMechanism):
                mechanism.calibrate_scales(parent_values)
            node_values[t] = mechanism(parent_values, node_values[t])


def _calibrate_mechanisms(
    parent_sets: ParentSets, mechanisms: dict[int, _Mechanism], draw_noise: NoiseSampler
) -> None:
    """Fit the scales of the smooth `mechanisms` to a pilot sample."""
    if parent_sets.max_lag:
        step_count = parent_sets.max_lag * _PILOT_STEPS_PER_LAG
        replicate_count = _PILOT_SERIES_COUNT
    else:
        step_count = 1
        replicate_count = _PILOT_ROW_COUNT
    noise = draw_noise(step_count * replicate_count)
    noise = noise.reshape(len(parent_sets.nodes), step_count, replicate_count)
    _apply_mechanisms(parent_sets, mechanisms, noise, calibrate=True)


def simulate_nonlinear_sem(
    parent_sets: ParentSets,
    row_count: int,
    draw_noise: NoiseSampler,
    *,
    standardize: bool,
    interventions: dict[int, float],
    mechanism: str,
    node_rngs: Sequence[np.random.Generator],
    draw_pilot_noise: NoiseSampler,
) -> Array:
    """Return a sample of shape (nodes, rows) from "additive", "network" or "discrete" mechanisms.

    `standardize` scales each continuous node to variance 1 before its children use it.
    `interventions` maps node indices to constant values. The mechanisms are drawn from `node_rngs`
    and calibrated on `draw_pilot_noise`, so they depend on neither `row_count` nor `interventions`.
    """
    mechanisms = _draw_mechanisms(parent_sets, mechanism, node_rngs, standardize=standardize)
    if mechanism != "discrete":
        _calibrate_mechanisms(parent_sets, mechanisms, draw_pilot_noise)
    burn_in_length = parent_sets.max_lag * _BURN_IN_STEPS_PER_LAG
    values = draw_noise(burn_in_length + row_count)
    for node, value in interventions.items():
        values[node] = value
        mechanisms.pop(node, None)
    if parent_sets.max_lag:
        # The rows are the time steps of one replicate.
        _apply_mechanisms(parent_sets, mechanisms, values[:, :, None])
    else:
        # The rows are replicates of one time step.
        for start in range(0, row_count, _ROWS_PER_CHUNK):
            chunk = values[:, None, start : start + _ROWS_PER_CHUNK]
            _apply_mechanisms(parent_sets, mechanisms, chunk)
    dtype = int if mechanism == "discrete" else float
    return np.asarray(values[:, burn_in_length:].astype(dtype, copy=False))
