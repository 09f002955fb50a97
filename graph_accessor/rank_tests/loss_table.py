"""Convert scores to a table of losses with shape (problems, algorithms), and rank them."""

from collections.abc import Hashable
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
lazy from scipy.stats import rankdata

from graph_accessor.utils.algorithm_dim import find_algorithm_dim
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import check_option, get_literal_values

type ScoreTable = pd.DataFrame | pd.Series | xr.DataArray
type BetterDirection = Literal["higher", "lower"]
type MissingScorePolicy = Literal["raise", "drop", "worst"]

# Scores tie if they differ by at most this many machine epsilons, or by this relative tolerance.
_TIE_EPSILON_COUNT = 4
_MIN_RELATIVE_TOLERANCE = 1e-12


class LossTable(NamedTuple):
    """The scores of algorithms on problems, with the sign chosen so that lower is better.

    Attributes
    ----------
    losses
        The values, with shape (problems, algorithms). NaN is a missing score, which ranks last.
    problem_labels, algorithm_labels
        The labels of the rows and of the columns.
    machine_epsilon
        The precision of the dtype in which the scores were given, which determines ties.
    dropped_count
        The number of problems that were dropped because of a missing score.
    """

    losses: Array
    problem_labels: pd.Index
    algorithm_labels: pd.Index
    machine_epsilon: float
    dropped_count: int

    def describe_first_score(self, mask: Array) -> str:
        """Name the first score in `mask`, as in "the score of 'pc' on problem 3 (and 2 more)"."""
        problem_index, algorithm_index = np.argwhere(mask)[0]
        label = self.problem_labels[problem_index]
        level_values = label if isinstance(self.problem_labels, pd.MultiIndex) else (label,)
        problem_text = " ".join(
            format_value(value) if name is None else f"{name}={format_value(value)}"
            for name, value in zip(self.problem_labels.names, level_values, strict=True)
        )
        algorithm_text = format_value(self.algorithm_labels[algorithm_index])
        other_count = mask.sum() - 1
        suffix = f" (and {other_count:,} more)" if other_count else ""
        return f"the score of {algorithm_text} on problem {problem_text}{suffix}"

    def compute_ranks(self) -> Array:
        """Return each algorithm's rank within each problem. 1 is best, and ties get the mean."""
        is_finite: Array = np.isfinite(self.losses)
        magnitudes: Array = np.where(is_finite, abs(self.losses), 0)
        # A small difference such as 1 - f1 inherits the rounding error of numbers near 1.
        problem_scales: Array = magnitudes.max(axis=1, keepdims=True).clip(max=1)
        min_tolerances: Array = _TIE_EPSILON_COUNT * self.machine_epsilon * problem_scales
        tolerances = np.maximum(self._relative_tolerance * magnitudes, min_tolerances)
        return _rank_with_tolerance(self.losses, tolerances)

    def compute_aligned_ranks(self) -> Array:
        """Subtract each problem's mean from its losses, and rank them over the entire table."""
        is_infinite = np.isinf(self.losses)
        if is_infinite.any():
            raise GraphError(
                f"{self.describe_first_score(is_infinite)} is infinite, so test='aligned' cannot "
                "subtract the problem's mean. Use test='friedman'."
            )
        masked_losses = np.ma.masked_invalid(self.losses)
        aligned_losses = (masked_losses - masked_losses.mean(axis=1, keepdims=True)).filled(np.nan)
        problem_scales = abs(masked_losses).max(axis=1).filled(0)
        tolerances = self._relative_tolerance * problem_scales.repeat(len(self.algorithm_labels))
        flat_ranks = _rank_with_tolerance(aligned_losses.reshape(1, -1), tolerances[None])
        return flat_ranks.reshape(aligned_losses.shape)

    @property
    def _relative_tolerance(self) -> float:
        return max(_MIN_RELATIVE_TOLERANCE, _TIE_EPSILON_COUNT * self.machine_epsilon)


def _rank_with_tolerance(losses: Array, tolerances: Array) -> Array:
    """Rank each row of `losses`, with the mean rank for ties and NaN last.

    Two consecutive sorted values tie if they differ by at most the greater of their `tolerances`.
    """
    order = losses.argsort(axis=1)
    sorted_losses: Array = np.take_along_axis(losses, order, axis=1)
    sorted_tolerances: Array = np.take_along_axis(tolerances, order, axis=1)
    step_tolerances: Array = np.maximum(sorted_tolerances[:, 1:], sorted_tolerances[:, :-1])
    exceeds_previous = sorted_losses[:, 1:] > sorted_losses[:, :-1] + step_tolerances
    exceeds_previous |= np.diff(np.isnan(sorted_losses), axis=1)  # True at the first NaN.
    dense_ranks = np.zeros(losses.shape, int)
    np.put_along_axis(dense_ranks, order[:, 1:], exceeds_previous.cumsum(axis=1), axis=1)
    return np.asarray(rankdata(dense_ranks, axis=1), float)


def _resolve_algorithm_dim(indexes: dict[Hashable, pd.Index], dim: Hashable) -> Hashable:
    """Return `dim`, or infer the key of `indexes` that holds the algorithms if it is None."""
    algorithm_dim = find_algorithm_dim(indexes, dim)
    if algorithm_dim is None:
        raise GraphError(
            f"none of the dims {format_labels(indexes)} is named 'algorithm' or has string labels. "
            "Pass the one that holds the algorithms as dim=."
        )
    return algorithm_dim


def _orient_frame(scores: pd.DataFrame, dim: Hashable) -> pd.DataFrame:
    """Transpose `scores` if the name of its index identifies it as the algorithms."""
    if dim is None and scores.index.nlevels > 1 and "algorithm" in scores.index.names:
        raise GraphError(
            "each column of scores must be an algorithm, but 'algorithm' is an index level. Select "
            "one metric, such as scores['f1']."
        )
    # The labels are left out, because the problems often have string labels too.
    empty_indexes = {axis.name: pd.RangeIndex(0) for axis in scores.axes}
    algorithm_dim = find_algorithm_dim(empty_indexes, dim)
    return scores.T if algorithm_dim is not None and algorithm_dim == scores.index.name else scores


def _flatten_data_array(scores: xr.DataArray, dim: Hashable) -> pd.DataFrame:
    """Return a column for each algorithm, and a row for each combination of the other dims."""
    indexes = {name: scores.get_index(name) for name in scores.dims}
    algorithm_dim = _resolve_algorithm_dim(indexes, dim)
    scores = scores.transpose(..., algorithm_dim)
    problem_dims = scores.dims[:-1]
    problem_labels = pd.MultiIndex.from_product(
        [indexes[name].to_flat_index() for name in problem_dims], names=problem_dims
    )
    algorithm_labels = indexes[algorithm_dim].to_flat_index().rename(algorithm_dim)
    values = scores.to_numpy().reshape(len(problem_labels), len(algorithm_labels))
    return pd.DataFrame(values, index=problem_labels, columns=algorithm_labels)


def _unstack_series(scores: pd.Series, dim: Hashable) -> pd.DataFrame:
    """Move the level of the algorithms from the MultiIndex of `scores` to the columns."""
    if not scores.index.is_unique:
        raise GraphError(
            "scores must have one value for each problem and algorithm, but its index has "
            "duplicates."
        )
    level_names = [i if name is None else name for i, name in enumerate(scores.index.names)]
    indexes = dict(zip(level_names, scores.index.levels, strict=True))
    return scores.unstack(_resolve_algorithm_dim(indexes, dim))


def _to_score_frame(scores: Any, dim: Hashable) -> pd.DataFrame:
    """Convert `scores` to a DataFrame with a row per problem and a column per algorithm."""
    if isinstance(scores, pd.DataFrame):
        return _orient_frame(scores, dim)
    if isinstance(scores, xr.DataArray) and scores.ndim > 1:
        return _flatten_data_array(scores, dim)
    if isinstance(scores, pd.Series) and scores.index.nlevels > 1:
        return _unstack_series(scores, dim)
    hint = " Select one metric, such as results['f1']." if isinstance(scores, xr.Dataset) else ""
    dims_text = f" with the dims {scores.dims}" if isinstance(scores, xr.DataArray) else ""
    raise GraphError(
        "scores must be a DataFrame of problems by algorithms, or a DataArray with one dim of "
        f"algorithms and others of problems, got a {type(scores).__name__}{dims_text}.{hint}"
    )


def _validate_algorithm_labels(frame: pd.DataFrame) -> pd.Index:
    """Return the columns of `frame`, which must be at least two, distinct and numeric."""
    algorithm_labels = frame.columns.to_flat_index().rename(frame.columns.name or "algorithm")
    if len(algorithm_labels) < 2 or not algorithm_labels.is_unique:
        raise GraphError(
            "scores must have two or more distinct algorithms, got "
            f"{format_labels(algorithm_labels) or 'none'}."
        )
    for label, dtype in zip(algorithm_labels, frame.dtypes, strict=True):
        if dtype.kind not in "biuf":
            raise GraphError(
                f"the scores of {format_value(label)} are not numbers. Each column must be an "
                "algorithm: move the names of the problems to the index, and pivot a long table."
            )
    return algorithm_labels


def build_loss_table(
    scores: ScoreTable, better: BetterDirection, missing: MissingScorePolicy, dim: Hashable = None
) -> LossTable:
    """Validate `scores` and apply the policy `missing`. The parameters are those of `ga.rank`."""
    check_option("better", better, get_literal_values(BetterDirection))
    check_option("missing", missing, get_literal_values(MissingScorePolicy))
    frame = _to_score_frame(scores, dim).infer_objects()
    algorithm_labels = _validate_algorithm_labels(frame)
    values = frame.to_numpy(float, na_value=np.nan)
    is_kept = ~np.isnan(values).any(axis=1) if missing == "drop" else np.ones(len(values), bool)
    losses = values[is_kept] if better == "lower" else -values[is_kept]
    min_float_size = min((dtype.itemsize for dtype in frame.dtypes if dtype.kind == "f"), default=8)
    table = LossTable(
        losses=losses,
        problem_labels=frame.index[is_kept],
        algorithm_labels=algorithm_labels,
        machine_epsilon=float(np.finfo(f"f{min_float_size}").eps),
        dropped_count=int((~is_kept).sum()),
    )
    if missing == "raise" and np.isnan(losses).any():
        raise GraphError(
            f"{table.describe_first_score(np.isnan(losses))} is missing. Use missing='drop' to "
            "exclude such problems, or missing='worst' to rank a missing score last."
        )
    if not len(losses):
        raise GraphError("no problem has a score for every algorithm, so nothing can be compared.")
    return table


def format_table_size(algorithm_count: int, problem_count: int, dropped_count: int) -> str:
    """Return text such as "3 methods on 20 problems", with `dropped_count` if it is not 0."""
    suffix = f" ({dropped_count:,} more dropped for a missing score)" if dropped_count else ""
    return f"{algorithm_count} methods on {problem_count:,} problems{suffix}"
