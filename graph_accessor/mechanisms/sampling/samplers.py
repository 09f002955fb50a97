"""Draw the values of a node from its estimated distribution given its parents.

- A root is resampled from its observed values, within each stratum if there are strata.
- A discrete child is drawn from its predicted class probabilities.
- A continuous child is its predicted mean plus a resampled residual, mapped into its support.
- A continuous child with point masses follows a hurdle model: a classifier selects a point mass or
  the continuous part, which is fitted to the rows that are not at a point mass.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from graph_accessor.mechanisms.cross_validation import (
    MIN_FIT_ROW_COUNT,
    CrossValidationContext,
    Family,
    HeldOutResiduals,
)
from graph_accessor.mechanisms.estimators.estimator_spec import FittedMechanism
from graph_accessor.mechanisms.sampling.residuals import QuantileMapping, ResidualSampler
from graph_accessor.observations.array_math import FloatArray, IndexArray
from graph_accessor.observations.column_support import ColumnSupport
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.observations.strata import draw_rows_within_strata

type ValuesByVariable = dict[LaggedVariable, FloatArray]
# Maps parent values of shape (row_count, parent_count) to a draw of the node for each row.
type NodeSampler = Callable[[FloatArray, np.random.Generator], FloatArray]

# The minimum size of the sample of prediction plus noise that is compared with the observed column.
_MIN_PILOT_DRAW_COUNT = 20_000


@dataclass(frozen=True)
class EmpiricalSampler:
    """Draw from `values` with replacement, independently of the parents.

    If the values have `stratum_codes`, each is drawn within the stratum in the last column of `x`.
    """

    values: FloatArray
    stratum_codes: IndexArray | None = None

    def __call__(self, x: FloatArray, rng: np.random.Generator) -> FloatArray:
        if self.stratum_codes is None:
            return rng.choice(self.values, len(x))
        requested_codes = x[:, -1].astype(np.intp)
        return self.values[draw_rows_within_strata(self.stratum_codes, requested_codes, rng)]


@dataclass(frozen=True)
class CategoricalSampler:
    """Draw class codes from the probabilities of `mechanism`, by inverse transform sampling."""

    mechanism: FittedMechanism

    def __call__(self, x: FloatArray, rng: np.random.Generator) -> FloatArray:
        probabilities = self.mechanism(x)
        uniform_draws = rng.random(len(x))
        codes = np.zeros(len(x))
        for class_probabilities in probabilities.T[:-1]:
            uniform_draws -= class_probabilities
            codes += uniform_draws >= 0
        return codes


@dataclass(frozen=True)
class AdditiveNoiseSampler:
    """Draw a prediction plus noise.

    Attributes
    ----------
    mechanism
        The conditional mean.
    residual_sampler
        The source of the noise.
    map_to_support
        The function that maps the sum to a value that the column can take.
    """

    mechanism: FittedMechanism
    residual_sampler: ResidualSampler
    map_to_support: Callable[[FloatArray], FloatArray]

    def __call__(self, x: FloatArray, rng: np.random.Generator) -> FloatArray:
        predictions = self.mechanism(x)
        draws = predictions + self.residual_sampler.draw_residuals(predictions, rng)
        return self.map_to_support(draws)


@dataclass(frozen=True)
class HurdleSampler:
    """Draw from a mixture of point masses and a continuous distribution.

    Attributes
    ----------
    point_masses
        The values of the point masses.
    component_sampler
        Draws 0 for the continuous part, and k for `point_masses[k - 1]`.
    continuous_sampler
        Draws from the continuous part.
    """

    point_masses: FloatArray
    component_sampler: CategoricalSampler
    continuous_sampler: NodeSampler

    def __call__(self, x: FloatArray, rng: np.random.Generator) -> FloatArray:
        components = self.component_sampler(x, rng).astype(np.intp)
        continuous_draws = self.continuous_sampler(x, rng)
        return np.where(components, self.point_masses[components - 1], continuous_draws)


def sample_nodes(
    samplers: Mapping[Family, NodeSampler],
    fixed_values: ValuesByVariable,
    row_count: int,
    seed_entropy: Sequence[int],
    stratum_codes: IndexArray | None,
) -> ValuesByVariable:
    """Return `fixed_values` together with `row_count` draws of each node in `samplers`.

    `samplers` is in topological order. Each node has its own random stream, seeded by
    `seed_entropy` and its label, so that an intervention does not change the noise of other nodes.
    `stratum_codes` has the stratum of each drawn row, if the samplers condition on strata.
    """
    values = dict(fixed_values)
    for (node, parents), sampler in samplers.items():
        variable = LaggedVariable(node)
        # The reshape gives a root the shape (row_count, 0).
        x = np.array([values[parent] for parent in parents]).reshape(len(parents), row_count).T
        if stratum_codes is not None:
            x = np.column_stack([x, stratum_codes])
        rng = np.random.default_rng([*seed_entropy, variable.seed_key])
        values[variable] = sampler(x, rng)
    return values


def fit_sampler(
    context: CrossValidationContext,
    family: Family,
    rows: IndexArray,
    mechanism: FittedMechanism | None,
    held_out: HeldOutResiduals | None = None,
) -> NodeSampler:
    """Return the sampler of `family`, estimated from `rows`.

    `mechanism` was fitted on `rows`, and is None for a root. The noise is resampled from the
    `held_out` residuals if they are given, and otherwise from the training residuals.
    """
    y = context.get_node_values(family.node, rows)
    if mechanism is None:
        stratum_codes = context.stratum_codes
        return EmpiricalSampler(y, None if stratum_codes is None else stratum_codes[rows])
    if context.get_class_count(family.node):
        return CategoricalSampler(mechanism)

    support = ColumnSupport.from_column(context.data.columns[family.node])
    component_count = len(support.point_masses) + 1
    is_point_mass = y[:, None] == support.point_masses
    components = is_point_mass @ np.arange(1.0, component_count)
    if not components.any():
        return _fit_additive_noise_sampler(context, family, rows, mechanism, held_out, support)
    inputs = context.build_training_inputs(family, rows)
    component_mechanism = context.estimator_spec.fit_mechanism(
        inputs, components, component_count, context.seed
    )
    continuous_sampler = _fit_continuous_part(
        context, family, rows[components == 0], support, uses_held_out=held_out is not None
    )
    return HurdleSampler(
        support.point_masses, CategoricalSampler(component_mechanism), continuous_sampler
    )


def _fit_continuous_part(
    context: CrossValidationContext,
    family: Family,
    rows: IndexArray,
    support: ColumnSupport,
    *,
    uses_held_out: bool,
) -> NodeSampler:
    """Return the continuous part of a hurdle model, from the `rows` that are at no point mass."""
    if not len(rows):
        return EmpiricalSampler(support.point_masses)
    if len(rows) < 2 * max(MIN_FIT_ROW_COUNT, len(family.variables)):
        return EmpiricalSampler(context.get_node_values(family.node, rows))
    held_out = context.compute_subset_residuals(family, rows) if uses_held_out else None
    mechanism = context.fit_mechanism(family, rows)
    return _fit_additive_noise_sampler(context, family, rows, mechanism, held_out, support)


def _fit_additive_noise_sampler(
    context: CrossValidationContext,
    family: Family,
    rows: IndexArray,
    mechanism: FittedMechanism,
    held_out: HeldOutResiduals | None,
    support: ColumnSupport,
) -> AdditiveNoiseSampler:
    """Return the sampler of `mechanism` plus the `held_out` residuals, or else those of `rows`."""
    if held_out is not None:
        rows = held_out.row_indices
    y = context.get_node_values(family.node, rows)
    predictions = mechanism(context.build_input_matrix(family, rows))
    residuals = y - predictions if held_out is None else held_out.residuals
    # By convention, the noise of a linear model is homoscedastic.
    is_stratified = context.estimator_spec.regressor != "linear"
    residual_sampler = ResidualSampler(predictions, residuals, is_stratified=is_stratified)

    if QuantileMapping.can_be_needed(y, support):
        pilot_means = np.tile(predictions, 1 + _MIN_PILOT_DRAW_COUNT // len(y))
        rng = np.random.default_rng(context.seed)
        pilot_draws = pilot_means + residual_sampler.draw_residuals(pilot_means, rng)
        if QuantileMapping.is_needed(pilot_draws, y, support):
            mapping = QuantileMapping(pilot_draws, y, support)
            return AdditiveNoiseSampler(mechanism, residual_sampler, mapping)
    return AdditiveNoiseSampler(mechanism, residual_sampler, support.project_values)
