"""Metrics that compare estimated treatment effects with the true ones."""

from collections.abc import Callable, Hashable, Mapping
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.effects.effect_result import Effect
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels

type _ArrayMetric = Callable[[xr.DataArray, xr.DataArray, Hashable], xr.DataArray]


def pehe(true: Any, estimated: Any, *, root: bool = False, dim: Hashable = None) -> Any:
    """Compute the precision in estimating heterogeneous effects (PEHE).

    It is the mean squared error of the individual effects, so lower is better. Units are matched
    by label, and a missing effect gives NaN.

    Parameters
    ----------
    true : Series, DataArray, 1-D array or float
        The true effect of each unit, or one number for a constant effect.
    estimated : Series, DataArray, 1-D array, float, Effect, dict or DataFrame
        The estimated effects. An `Effect` contributes its `cate`. A dict or a DataFrame holds
        several estimates.
    root : bool, default False
        Return the square root, as some papers do.
    dim : str, optional
        The dim of the units. Required if `true` is a DataArray with several dims of which none is
        named "unit". The other dims broadcast.

    Returns
    -------
    float, Series or DataArray
        A number, or a Series for several estimates. If either input is a DataArray, so is the
        result, and several estimates lie along the dim `algorithm`.

    Raises
    ------
    GraphError
        If the units of the two inputs cannot be matched.

    References
    ----------
    Hill, J. L. (2011). Bayesian nonparametric modeling for causal inference. Journal of
    Computational and Graphical Statistics.

    Examples
    --------
    >>> true = pd.Series({"a": 1.0, "b": 3.0})
    >>> ga.pehe(true, pd.Series({"b": 1.0, "a": 1.0}))
    2.0
    """

    def compute_pehe(
        truth: xr.DataArray, estimate: xr.DataArray, unit_dim: Hashable
    ) -> xr.DataArray:
        mean_squared_error = _compute_unit_mean((estimate - truth) ** 2, unit_dim)
        return mean_squared_error**0.5 if root else mean_squared_error

    return _evaluate_effects("pehe", compute_pehe, attrgetter("cate"), true, estimated, dim)


def ate_error(true: Any, estimated: Any, *, dim: Hashable = None) -> Any:
    """Compute the absolute error of the average treatment effect (ATE).

    Parameters
    ----------
    true : Series, DataArray, 1-D array or float
        The true effect of each unit, or their average.
    estimated : Series, DataArray, 1-D array, float, Effect, dict or DataFrame
        The estimated effects, or their average. An `Effect` contributes its doubly robust `ate`.
        A dict or a DataFrame holds several estimates.
    dim : str, optional
        The dim of the units, as in `pehe`.

    Returns
    -------
    float, Series or DataArray
        The absolute difference of the two means, in the form that `pehe` returns.

    Examples
    --------
    >>> ga.ate_error([1.0, 3.0], {"low": [1.0, 2.0], "high": 4.0}).to_dict()
    {'low': 0.5, 'high': 2.0}
    """

    def compute_error(
        truth: xr.DataArray, estimate: xr.DataArray, unit_dim: Hashable
    ) -> xr.DataArray:
        return abs(_compute_unit_mean(estimate, unit_dim) - _compute_unit_mean(truth, unit_dim))

    return _evaluate_effects("ate_error", compute_error, attrgetter("ate"), true, estimated, dim)


def _compute_unit_mean(values: xr.DataArray, unit_dim: Hashable) -> xr.DataArray:
    return values.mean([unit_dim], skipna=False) if unit_dim in values.dims else values


def _evaluate_effects(
    metric_name: str,
    compute_metric: _ArrayMetric,
    get_effect_values: Callable[[Effect], Any],
    true: Any,
    estimated: Any,
    dim: Hashable,
) -> Any:
    """Apply `compute_metric` to inputs of any form, with `Effect` objects unwrapped."""
    if isinstance(estimated, Mapping | pd.DataFrame):
        results = {
            name: _evaluate_effects(
                metric_name, compute_metric, get_effect_values, true, estimate, dim
            )
            for name, estimate in estimated.items()
        }
        return _concat_results(results, metric_name)
    if isinstance(true, Effect):
        true = get_effect_values(true)
    if isinstance(estimated, Effect):
        estimated = get_effect_values(estimated)
    unit_dim = _find_unit_dim(true, estimated, dim)
    truth = _to_data_array(true, unit_dim)
    estimate = _align_estimate(truth, _to_data_array(estimated, unit_dim), unit_dim)
    result = compute_metric(truth, estimate, unit_dim).rename(metric_name)
    if isinstance(true, xr.DataArray) or isinstance(estimated, xr.DataArray):
        return result
    return float(result)


def _concat_results(results: dict[Hashable, Any], metric_name: str) -> pd.Series | xr.DataArray:
    """Combine the results of several estimates into a Series, or along the dim `algorithm`."""
    if not any(isinstance(result, xr.DataArray) for result in results.values()):
        return pd.Series(results, name=metric_name, dtype=float)
    arrays = [xr.DataArray(result) for result in results.values()]
    if any("algorithm" in {*array.dims, *array.coords} for array in arrays):
        raise GraphError(
            "a dict of estimates adds the dim 'algorithm', but the effects already have a dim or "
            "coordinate of that name. Rename it."
        )
    algorithm_labels = pd.Index(list(results), name="algorithm", tupleize_cols=False)
    return xr.concat(arrays, algorithm_labels, join="outer").rename(metric_name)


def _find_unit_dim(true: Any, estimated: Any, dim: Hashable) -> Hashable:
    """Return `dim`, or else the dim of the units if the inputs identify it."""
    arrays = [
        effects
        for effects in (true, estimated)
        if isinstance(effects, xr.DataArray) and effects.ndim
    ]
    if not arrays:
        return "unit"
    dims = list(dict.fromkeys(name for array in arrays for name in array.dims))
    if dim is None:
        candidates: list[Hashable] = ["unit"]
        if isinstance(true, xr.DataArray) and true.ndim == 1:
            candidates += true.dims
        if isinstance(true, pd.Series):
            candidates.append(true.index.name)
            if len(dims) == 1:
                candidates += dims
        dim = next((candidate for candidate in candidates if candidate in dims), None)
    if dim not in dims:
        raise GraphError(
            f"dim= must name the dim of the units, one of {format_labels(dims)}. If the values "
            "are already averages, their error is abs(estimated - true)."
        )
    return dim


def _to_data_array(effects: Any, unit_dim: Hashable) -> xr.DataArray:
    if isinstance(effects, xr.DataArray):
        return effects.astype(float)
    try:
        values = np.asarray(effects, dtype=float)
    except TypeError, ValueError:
        raise GraphError(f"effects must be numbers, got {type(effects).__name__}.") from None
    if values.ndim > 1 or not values.size:
        raise GraphError(
            f"effects must have one number for each unit, got the shape {values.shape}. Pass a "
            "Series, or a DataArray with named dims."
        )
    coords = None
    if isinstance(effects, pd.Series):
        coords = {unit_dim: effects.index.to_flat_index().rename(unit_dim)}
    return xr.DataArray(values, coords=coords, dims=[unit_dim] if values.ndim else [])


def _check_no_renamed_unit_dim(
    reference: xr.DataArray, other: xr.DataArray, unit_dim: Hashable
) -> None:
    """Raise if `other` may hold the units under another dim name, which would broadcast."""
    if unit_dim in other.dims:
        return
    unit_count = reference.sizes.get(unit_dim)
    candidates = [
        dim for dim in other.dims if dim not in reference.dims and other.sizes[dim] == unit_count
    ]
    if candidates:
        raise GraphError(
            f"the units lie along {unit_dim!r} in one input, and possibly along "
            f"{format_labels(candidates)} in the other. Rename one, so that the units are matched."
        )


def _find_label_order(true_labels: pd.Index, estimated_labels: pd.Index, dim: Hashable) -> Any:
    """Return the index of each true label among the estimated ones, which must be the same set."""
    unmatched = true_labels.symmetric_difference(estimated_labels, sort=False)
    if not len(unmatched) and true_labels.is_unique and estimated_labels.is_unique:
        return estimated_labels.get_indexer(true_labels)
    cause = f"only one has {format_labels(unmatched)}" if len(unmatched) else "labels repeat"
    raise GraphError(
        f"the true and estimated effects cannot be matched along {dim!r}: {cause}. "
        "Select the same, distinct labels in both."
    )


def _align_estimate(
    truth: xr.DataArray, estimate: xr.DataArray, unit_dim: Hashable
) -> xr.DataArray:
    """Reorder `estimate` like `truth`. xarray's arithmetic would drop unmatched labels silently."""
    _check_no_renamed_unit_dim(truth, estimate, unit_dim)
    _check_no_renamed_unit_dim(estimate, truth, unit_dim)
    shared_dims = [dim for dim in truth.dims if dim in estimate.dims]
    for dim in shared_dims:
        true_labels = truth.indexes.get(dim)
        estimated_labels = estimate.indexes.get(dim)
        if (
            true_labels is not None
            and estimated_labels is not None
            and not true_labels.equals(estimated_labels)
        ):
            estimate = estimate.isel({dim: _find_label_order(true_labels, estimated_labels, dim)})
        elif truth.sizes[dim] != estimate.sizes[dim]:
            raise GraphError(
                f"there are {truth.sizes[dim]:,} true effects and {estimate.sizes[dim]:,} "
                f"estimated ones along {dim!r}."
            )
    return estimate
