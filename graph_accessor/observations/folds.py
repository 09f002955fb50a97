"""Split the rows into cross-validation folds that respect groups and lags.

For an integer `cv`, the unit of assignment is the group if there are groups, and otherwise the
row. Units are shuffled, except that rows form contiguous blocks of time if the graph has lags or
the rows are serially correlated. Rows are assigned within each stratum, so that every fold trains
on all strata. A scikit-learn splitter or a list of splits is used as given, after a check for
leakage.
"""

from collections.abc import Hashable, Iterable
from copy import copy
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from graph_accessor.observations.array_math import IndexArray
from graph_accessor.observations.encoding import Observations
from graph_accessor.observations.sampling_design import SamplingDesign
from graph_accessor.utils.errors import GraphError


class Fold(NamedTuple):
    """One cross-validation split: a named tuple `(train, test)` of row positions.

    `Fitted.folds` is a list of these, which scikit-learn accepts as `cv`.

    Attributes
    ----------
    train : ndarray of int
        The positions of the training rows in the data, for use with `data.iloc`.
    test : ndarray of int
        The positions of the held-out rows.

    Examples
    --------
    >>> graph = ga.graph([("x", "y")])
    >>> fold = graph.causal.fit(graph.causal.sample(100)).folds[0]
    >>> len(fold.train), len(fold.test)
    (80, 20)
    """

    train: IndexArray
    test: IndexArray


def check_cv(cv: Any, data: Observations) -> None:
    """Raise GraphError if `cv` is neither a splitter nor a feasible fold count for `data`."""
    if not isinstance(cv, Integral):
        if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
            raise GraphError(
                f"cv must be a number of folds or a scikit-learn splitter, got {cv!r}."
            )
    elif int(cv) < 2:
        raise GraphError(f"cv must be at least 2, so that rows can be held out, got {cv}.")
    elif int(cv) > len(data):
        raise GraphError(f"too few rows: {len(data):,} cannot be split into {cv} folds.")
    elif data.groups is not None and int(cv) > data.groups.max() + 1:
        raise GraphError(
            f"too few groups: {data.groups.max() + 1} cannot be split into {cv} folds. Lower cv=, "
            "or pass a splitter."
        )


def build_folds(
    cv: Any,
    data: Observations,
    lags: Iterable[int],
    seed: int,
    stratification_nodes: Iterable[Hashable],
    *,
    is_contiguous: bool = False,
) -> list[Fold]:
    """Return the folds over all rows of `data`, which every node and reduced model shares.

    `lags` are those of the graph's edges. A stratified splitter balances the classes of
    `stratification_nodes`. `is_contiguous` requests blocks of time also without lags.
    """
    positive_lags = sorted(set(lags) - {0})
    if not isinstance(cv, Integral):
        return _build_user_folds(
            cv, data, seed, stratification_nodes, is_lagged=bool(positive_lags)
        )
    fold_count = int(cv)
    if data.groups is None:
        shuffle_seed = None if positive_lags or is_contiguous else seed
        fold_indices = _assign_row_folds(data.design, fold_count, shuffle_seed)
    else:
        group_count = int(data.groups.max()) + 1
        fold_indices = assign_folds(group_count, fold_count, seed)[data.groups]
    folds = []
    for fold_index in range(fold_count):
        is_test = fold_indices == fold_index
        is_train = ~is_test
        for lag in positive_lags:
            # The rows just after a held-out block have held-out values as their lagged parents.
            lagged_rows = data.design.get_lagged_row_indices(lag)
            is_train &= ~np.append(is_test, False)[lagged_rows]
        folds.append(Fold(np.flatnonzero(is_train), np.flatnonzero(is_test)))
    return folds


def assign_folds(unit_count: int, fold_count: int, seed: int | None) -> IndexArray:
    """Return the fold index of each of `unit_count` rows or groups, as scikit-learn's KFold does.

    If `seed` is None, the folds are contiguous blocks.
    """
    fold_indices = np.sort(np.arange(unit_count) % fold_count)
    if seed is not None:
        fold_indices[np.random.RandomState(seed).permutation(unit_count)] = fold_indices.copy()
    return fold_indices


def _assign_row_folds(design: SamplingDesign, fold_count: int, seed: int | None) -> IndexArray:
    """Return the fold index of each row, by `assign_folds` in time order within each stratum."""
    row_order = design.time_order
    rows_by_stratum = [row_order]
    if design.stratum_codes is not None:
        codes = design.stratum_codes[row_order]
        rows_by_stratum = [row_order[codes == code] for code in range(codes.max() + 1)]
    fold_indices = np.empty(len(row_order), np.intp)
    for rows in rows_by_stratum:
        fold_indices[rows] = assign_folds(len(rows), fold_count, seed)
    return fold_indices


def _compute_strata(data: Observations, nodes: Iterable[Hashable], fold_count: int) -> IndexArray:
    """Return the stratum of each row, for a stratified splitter.

    The strata are the classes of the first discrete node in `nodes`. Each later discrete node
    subdivides them if every stratum keeps at least `fold_count` rows. Missing values are a class.
    """
    strata = np.zeros(len(data), np.intp)
    for node in nodes:
        column = data.columns[node]
        if not column.class_count:
            continue
        codes = np.nan_to_num(column.values, nan=column.class_count).astype(np.intp)
        combined_codes = strata * (column.class_count + 1) + codes
        _, refined_strata = np.unique(combined_codes, return_inverse=True)
        if not strata.any() or np.bincount(refined_strata).min() >= fold_count:
            strata = refined_strata
    return strata


def _build_user_folds(
    cv: Any,
    data: Observations,
    seed: int,
    stratification_nodes: Iterable[Hashable],
    *,
    is_lagged: bool,
) -> list[Fold]:
    """Return the folds of `cv`, a splitter or an iterable of (train, test) indices."""
    row_indices = np.arange(len(data))
    # `cv` refers to the rows in their original order.
    stored_rows = data.source_rows.argsort()
    if getattr(cv, "random_state", seed) is None:
        cv = copy(cv)
        cv.random_state = seed
    try:
        splits = cv
        if hasattr(cv, "split"):
            strata = _compute_strata(data, stratification_nodes, getattr(cv, "n_splits", 2))
            # Groups that were inferred from the index are passed only to a group splitter.
            uses_groups = data.design.has_explicit_groups or "Group" in type(cv).__name__
            groups = data.design.stratum_codes if data.groups is None else data.groups
            groups = groups[stored_rows] if uses_groups and groups is not None else None
            splits = cv.split(row_indices[:, None], strata[stored_rows], groups=groups)
        folds = [Fold(stored_rows[train], stored_rows[test]) for train, test in splits]
    except (TypeError, ValueError, IndexError) as error:
        raise GraphError(f"cv= could not split the rows: {error}") from error

    # For a lagged graph, groups also delimit the series, and a series may be split in time.
    units: IndexArray = row_indices
    if data.groups is not None and data.design.has_explicit_groups and not is_lagged:
        units = data.groups
    if not folds or any(np.isin(units[test], units[train]).any() for train, test in folds):
        raise GraphError(
            "cv must yield folds in which each row, and each group, is either trained on or held "
            "out, not both. Use a number of folds, or a splitter such as GroupKFold."
        )
    return folds
