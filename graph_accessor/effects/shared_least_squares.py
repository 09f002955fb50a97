"""Least squares for many sets of covariates, from Gram matrices that they all share."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graph_accessor.mechanisms.cross_validation import CrossValidationContext
from graph_accessor.observations.array_math import FloatArray, compute_scale
from graph_accessor.observations.lagged_variable import LaggedVariable

# Gram matrices square the condition number, so nearly collinear covariates use the general path.
_MIN_GRAM_EIGENVALUE = 1e-7


class _FoldMoments(NamedTuple):
    """What all adjustment sets share, with columns centered on each fold's training mean.

    `gram_matrices` is shaped (folds, columns, columns), and `test_matrices` has each fold's
    held-out rows. `intercepts` has each row's training means of the treatment and the outcome.
    """

    gram_matrices: FloatArray
    test_matrices: list[FloatArray]
    intercepts: FloatArray


class SharedLeastSquares:
    """Held-out linear predictions of the data's first two columns: treatment and outcome."""

    def __init__(self, context: CrossValidationContext) -> None:
        self._context = context
        self._column_index_by_node = {node: i for i, node in enumerate(context.data.columns)}

    @cached_property
    def _moments(self) -> _FoldMoments | None:
        """None unless all columns are continuous and complete, and each row is held out once."""
        folds = self._context.folds
        columns = self._context.data.columns.values()
        x = np.column_stack([column.values for column in columns])
        if any(column.class_count for column in columns) or np.isnan(x).any():
            return None
        held_out_rows = np.sort(np.concatenate([fold.test for fold in folds]))
        if not np.array_equal(held_out_rows, np.arange(len(x))):
            return None
        # Only the covariates are standardized, so predictions are in the original units.
        scale = np.r_[1, 1, compute_scale(x[:, 2:])]
        gram_matrices = np.empty((len(folds), x.shape[1], x.shape[1]))
        test_matrices = []
        intercepts = np.empty((len(x), 2))
        for fold_index, fold in enumerate(folds):
            mean = x[fold.train].mean(axis=0)
            centered = (x[fold.train] - mean) / scale
            gram_matrices[fold_index] = centered.T @ centered / len(fold.train)
            test_matrices.append((x[fold.test] - mean) / scale)
            intercepts[fold.test] = mean[:2]
        eigenvalues = np.linalg.eigvalsh(gram_matrices[:, 2:, 2:])
        if not (eigenvalues > _MIN_GRAM_EIGENVALUE).all():
            return None
        return _FoldMoments(gram_matrices, test_matrices, intercepts)

    def predict_held_out(self, covariates: Iterable[LaggedVariable]) -> FloatArray | None:
        """Predict (outcome, treatment) for each row, or return None if this path does not apply."""
        if self._moments is None:
            return None
        gram_matrices, test_matrices, intercepts = self._moments
        indices = np.array(
            [self._column_index_by_node[variable.node] for variable in covariates], np.intp
        )
        slopes = np.zeros((*gram_matrices.shape[:2], 2))
        slopes[:, indices] = np.linalg.solve(
            gram_matrices[:, indices[:, None], indices], gram_matrices[:, indices, :2]
        )
        predictions = intercepts.copy()
        for fold, x, fold_slopes in zip(self._context.folds, test_matrices, slopes, strict=True):
            predictions[fold.test] += x @ fold_slopes
        return predictions.T[::-1]
