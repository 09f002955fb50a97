"""The hidden layer of the default mechanism: seeded tanh units, fitted to the training inputs.

A row of parent values has three blocks of features, in this order:

1. Direct features: the standardized numeric parents, then the indicators of the discrete parents.
2. Additive units tanh(uⱼ − c), for each numeric parent j and for equally spaced knots c.
3. Joint units tanh(wᵀ(u − u₀)), with Gaussian weights w and a random training row u₀ as center.

The vector u is the direct features with each numeric parent z compressed to
arcsinh((z − median) / (2 · IQR)) and rescaled to unit variance. This is linear in the bulk of the
distribution and logarithmic in its tails, so that the units resolve both.

Features are stored transposed, with a column for each row of data. The hidden units are computed in
single precision.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from graph_accessor.observations.array_math import (
    BLOCK_ROW_COUNT,
    Float32Array,
    FloatArray,
    IndexArray,
    compute_scale,
    iter_row_blocks,
)
from graph_accessor.observations.encoding import FeatureType

_ADDITIVE_UNITS_PER_PARENT = 8
_JOINT_UNITS_PER_PARENT = 18
_MAX_INITIAL_JOINT_UNITS = 72
# Resampling doubles the number of joint units, within these limits.
_MIN_RESAMPLED_JOINT_UNITS = 108
_MAX_JOINT_UNITS = 2 * _MAX_INITIAL_JOINT_UNITS
# The weights of the joint units cycle through these scales. Each scale is a penalty group.
_JOINT_UNIT_SCALES = np.array([0.4, 1.0, 2.0])


def compute_padded_range(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the minimum and maximum of each column, each extended by a quarter of the range.

    A nonlinear fit is not extrapolated beyond these bounds.
    """
    minimum = values.min(axis=0)
    maximum = values.max(axis=0)
    padding = (maximum - minimum) / 4
    return minimum - padding, maximum + padding


@lru_cache(maxsize=1024)
def _draw_joint_weights(feature_type: FeatureType, seed: int) -> FloatArray:
    """Return the standard normal weights from one parent to every possible joint unit.

    They do not depend on the other parents, so a reduced model has the same draws as the full one.
    """
    rng = np.random.default_rng([seed, feature_type.seed_key])
    return rng.standard_normal((feature_type.encoded_width, _MAX_JOINT_UNITS))


class RandomTanhFeatures:
    """The feature map of a node's parents.

    Every scale, bound and center is computed from the training rows `x`, of shape (row_count,
    parent_count). Parents that are constant in `x` are ignored.

    Attributes
    ----------
    numeric_input_count
        The number of numeric parents, which are the first direct features.
    direct_feature_count
        The number of direct features.
    joint_feature_count
        The number of joint units, which are the last features.
    penalty_groups
        The index of the ridge penalty of each feature. There is one penalty for all numeric
        parents, one for each discrete parent, one for the additive units of each numeric parent,
        and one for each scale of the joint units.
    extrapolation_bounds
        The lower and upper bounds of each standardized numeric parent within which a linear trend
        is extrapolated, of shape (2, numeric_input_count).
    """

    def __init__(self, x: FloatArray, feature_types: Sequence[FeatureType], seed: int) -> None:
        minimum = x.min(axis=0)
        maximum = x.max(axis=0)
        varying_columns = np.flatnonzero(maximum > minimum).tolist()
        self._numeric_columns = [j for j in varying_columns if not feature_types[j].level_count]
        self._level_count_by_column = {
            j: feature_types[j].level_count for j in varying_columns if feature_types[j].level_count
        }
        parent_types = [
            feature_types[j] for j in (*self._numeric_columns, *self._level_count_by_column)
        ]
        parent_count = len(parent_types)
        # For each direct feature, the index of its parent in `parent_types`.
        self._parent_indices = np.repeat(
            np.arange(parent_count), [parent_type.encoded_width for parent_type in parent_types]
        )
        self.numeric_input_count = len(self._numeric_columns)
        self.direct_feature_count = len(self._parent_indices)
        self._fit_numeric_scaling(x, np.array([minimum, maximum]))

        center_rows = (np.random.default_rng(seed).random(_MAX_JOINT_UNITS) * len(x)).astype(
            np.intp
        )
        _, self._joint_centers = self._encode_inputs(x[center_rows])
        self._random_weights = np.vstack(
            [_draw_joint_weights(parent_type, seed) for parent_type in parent_types]
        )
        joint_unit_count = min(_JOINT_UNITS_PER_PARENT * parent_count, _MAX_INITIAL_JOINT_UNITS)
        self._build_hidden_units(joint_unit_count, parent_relevance=np.ones(parent_count))

    def _fit_numeric_scaling(self, x: FloatArray, extreme_rows: FloatArray) -> None:
        """Set the scales, bounds and knots of the numeric parents.

        `extreme_rows` has two rows: the minimum and the maximum of each column of `x`.
        """
        self._means = x[:, self._numeric_columns].mean(axis=0)
        self._stds = compute_scale(x[:, self._numeric_columns])
        extremes = self.standardize_numeric_inputs(extreme_rows)
        self._clip_bounds = compute_padded_range(extremes)

        # Quantiles are estimated from a subsample of at most one block of rows.
        subsample = x[:: 1 + len(x) // BLOCK_ROW_COUNT]
        sorted_sample = np.sort(self.standardize_numeric_inputs(subsample), axis=0)
        quartile_rows = np.arange(1, 4) * len(sorted_sample) // 4
        lower_quartiles, self._medians, upper_quartiles = sorted_sample[quartile_rows]
        self._bulk_widths = np.where(
            upper_quartiles > lower_quartiles, 2 * (upper_quartiles - lower_quartiles), 1.0
        )

        # The heavier the tails, the further a trend is extrapolated. A value beyond these bounds
        # is probably a data error.
        ranges = extremes[1] - extremes[0]
        margins = ranges * np.maximum(ranges / (8 * self._bulk_widths), 1)
        self.extrapolation_bounds = extremes + np.outer([-1, 1], margins)

        unscaled_sample = np.arcsinh((sorted_sample - self._medians) / self._bulk_widths)
        self._compressed_stds = compute_scale(unscaled_sample)
        # The knots span the quantiles from 0.5% to 99.5%.
        tail_count = len(sorted_sample) // 200
        first_knots, last_knots = self._compress_tails(sorted_sample[[tail_count, -1 - tail_count]])
        self._knots = np.linspace(first_knots, last_knots, _ADDITIVE_UNITS_PER_PARENT).T.ravel()

    def _build_hidden_units(self, joint_unit_count: int, parent_relevance: FloatArray) -> None:
        """Set the hidden weights and the penalty groups.

        The weights from each parent to the joint units are proportional to its `parent_relevance`.
        """
        additive_parents = np.repeat(
            np.arange(self.numeric_input_count), _ADDITIVE_UNITS_PER_PARENT
        )
        additive_weights = np.eye(self.direct_feature_count)[:, additive_parents]
        scale_indices = np.arange(joint_unit_count) % len(_JOINT_UNIT_SCALES)
        normalized_relevance = parent_relevance / np.linalg.norm(parent_relevance)
        joint_weights = (
            self._random_weights[:, :joint_unit_count]
            * _JOINT_UNIT_SCALES[scale_indices]
            * normalized_relevance[self._parent_indices, None]
        )
        joint_offsets = (self._joint_centers[:-1, :joint_unit_count] * joint_weights).sum(axis=0)
        offsets = np.append(self._knots, joint_offsets)
        input_weights = np.hstack([additive_weights, joint_weights])
        # The shape is (unit_count, direct_feature_count + 1); the last column is the bias.
        self._hidden_weights = np.vstack([input_weights, -offsets]).T.astype(np.float32)

        # Group 0 is all numeric parents.
        direct_groups = np.maximum(self._parent_indices + 1 - self.numeric_input_count, 0)
        additive_groups = direct_groups[-1] + 1 + additive_parents
        joint_groups = direct_groups[-1] + 1 + self.numeric_input_count + scale_indices
        group_labels = np.concatenate([direct_groups, additive_groups, joint_groups])
        self.penalty_groups: IndexArray = np.unique(group_labels, return_inverse=True)[1]
        self.joint_feature_count = joint_unit_count

    def resample_joint_features(self, output_weights: FloatArray) -> None:
        """Replace the joint units by more units that favor the parents involved in interactions.

        The relevance of a parent is the root mean square, over the centers, of the derivative of
        the joint units' output with respect to it. `output_weights` has the shape (feature_count,
        output_count).
        """
        joint_units = slice(-self.joint_feature_count, None)
        joint_weights = self._hidden_weights[joint_units, :-1]
        tanh_derivatives = 1 - self._compute_activations(self._joint_centers)[joint_units] ** 2
        # The shape is (output_count, direct_feature_count, center_count).
        gradients = (output_weights[joint_units].T[:, None, :] * joint_weights.T) @ tanh_derivatives
        mean_squares = np.square(gradients).mean(axis=(0, 2))
        parent_sums = np.bincount(self._parent_indices, mean_squares)
        parent_relevance = np.sqrt(parent_sums / np.bincount(self._parent_indices))
        joint_unit_count = max(2 * self.joint_feature_count, _MIN_RESAMPLED_JOINT_UNITS)
        self._build_hidden_units(joint_unit_count, parent_relevance)

    def standardize_numeric_inputs(self, x: FloatArray) -> FloatArray:
        """Return the z-scores of the numeric parents, of shape (len(x), numeric_input_count)."""
        return np.asarray((x[:, self._numeric_columns] - self._means) / self._stds)

    def _compress_tails(self, standardized: FloatArray) -> FloatArray:
        """Return the arcsinh transform of the `standardized` numeric parents."""
        compressed: FloatArray = np.arcsinh((standardized - self._medians) / self._bulk_widths)
        return compressed / self._compressed_stds

    def _encode_inputs(self, x: FloatArray) -> tuple[FloatArray, Float32Array]:
        """Return the direct features of `x` and the inputs of the hidden units.

        Both have a column for each row of `x`. The inputs end with a row of ones, for the bias.
        """
        numeric_count = self.numeric_input_count
        direct_features = np.empty((self.direct_feature_count, len(x)))
        hidden_inputs = np.ones((self.direct_feature_count + 1, len(x)), np.float32)
        direct_features[:numeric_count] = np.clip(
            self.standardize_numeric_inputs(x), *self._clip_bounds
        ).T
        hidden_inputs[:numeric_count] = self._compress_tails(direct_features[:numeric_count].T).T
        if self._level_count_by_column:
            indicators = np.vstack(
                [
                    x[:, j] == np.arange(level_count)[:, None]
                    for j, level_count in self._level_count_by_column.items()
                ]
            )
            direct_features[numeric_count:] = indicators
            hidden_inputs[numeric_count:-1] = indicators
        return direct_features, hidden_inputs

    def _compute_activations(self, hidden_inputs: Float32Array) -> Float32Array:
        """Return the values of the hidden units, of shape (unit_count, row_count)."""
        activations: Float32Array = self._hidden_weights @ hidden_inputs
        return np.tanh(activations, out=activations)

    def iter_feature_blocks(
        self, x: FloatArray, targets: FloatArray
    ) -> Iterator[tuple[slice, FloatArray]]:
        """Yield the slice and the augmented features of each block of rows of `x`.

        The array has a column for each row in the block: its features, a 1, and its `targets`. All
        blocks share one buffer, since allocating memory costs as much as the arithmetic.
        """
        direct_count = self.direct_feature_count
        feature_count = len(self.penalty_groups)
        direct_features, hidden_inputs = self._encode_inputs(x)
        buffer = np.ones((feature_count + 1 + targets.shape[1], min(len(x), BLOCK_ROW_COUNT)))
        for block in iter_row_blocks(len(x)):
            augmented = buffer[:, : len(x[block])]
            augmented[:direct_count] = direct_features[:, block]
            augmented[direct_count:feature_count] = self._compute_activations(
                hidden_inputs[:, block]
            )
            augmented[feature_count + 1 :] = targets[block].T
            yield block, augmented

    def apply_weights(self, x: FloatArray, output_weights: FloatArray) -> FloatArray:
        """Return the features of `x` times `output_weights`, of shape (len(x), output_count).

        The hidden units are evaluated block by block, and never converted to double precision.
        """
        direct_features, hidden_inputs = self._encode_inputs(x)
        outputs = output_weights[: self.direct_feature_count].T @ direct_features
        unit_weights = output_weights[self.direct_feature_count :].T.astype(np.float32)
        for block in iter_row_blocks(len(x)):
            outputs[:, block] += unit_weights @ self._compute_activations(hidden_inputs[:, block])
        return np.asarray(outputs.T)
