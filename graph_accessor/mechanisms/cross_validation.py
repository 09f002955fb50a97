"""Cross-validate mechanisms on one data set and one set of folds, and cache the fits.

The folds are built once, over all rows. Each family then uses the rows of each fold that are
complete in its variables. The loss of a held-out row is the squared error (y − ŷ)² for a continuous
node, and the cross-entropy −log p̂(y), in nats, for a discrete node.

`CrossValidationContext.adapt_to_design` adds three corrections, each only where it applies:

- With strata, every mechanism has the stratum as its last input, also one without parents.
- With serial correlation, folds and clusters are contiguous blocks of time.
- If completeness depends on the values of a family, its complete rows are weighted.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from graph_accessor.mechanisms.estimators.estimator_spec import EstimatorSpec, FittedMechanism
from graph_accessor.mechanisms.missing_values import resample_by_weight
from graph_accessor.mechanisms.row_weights import fit_row_weights
from graph_accessor.observations.array_math import FloatArray, IndexArray
from graph_accessor.observations.encoding import Observations, TrainingInputs
from graph_accessor.observations.folds import Fold, build_folds, check_cv
from graph_accessor.observations.lagged_variable import LaggedVariable, sort_variables
from graph_accessor.observations.serial_correlation import (
    RowSequence,
    assign_time_blocks,
    has_serial_correlation,
)
from graph_accessor.observations.strata import (
    append_strata,
    get_conditioning_strata,
    subtract_stratum_means,
)
from graph_accessor.parallel.threads import check_n_jobs, map_in_threads
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.validation import check_seed

MIN_FIT_ROW_COUNT = 10
# The number of folds for residuals if the user's folds do not hold out every row.
_FALLBACK_FOLD_COUNT = 5


class Family(NamedTuple):
    """A `node` and its `parents`, the inputs of its mechanism."""

    node: Hashable
    parents: tuple[LaggedVariable, ...]

    @property
    def variables(self) -> tuple[LaggedVariable, ...]:
        """The node, followed by its parents."""
        return (LaggedVariable(self.node), *self.parents)


class FoldFit(NamedTuple):
    """The fit of one family on one fold.

    Attributes
    ----------
    fold_index
        The position of the fold in `CrossValidationContext.folds`.
    mechanism
        The mechanism fitted to the training rows.
    row_indices
        The held-out rows.
    errors
        For each held-out row, the residual of a continuous node or the loss of a discrete node.
    """

    fold_index: int
    mechanism: FittedMechanism
    row_indices: IndexArray
    errors: FloatArray


class HeldOutResiduals(NamedTuple):
    """The held-out `residuals` of a continuous node over all folds, and their `row_indices`."""

    row_indices: IndexArray
    residuals: FloatArray

    @classmethod
    def from_fold_fits(cls, fits: list[FoldFit]) -> HeldOutResiduals:
        """Concatenate the rows and the residuals of `fits`."""
        return cls(concatenate_held_out_rows(fits), np.concatenate([fit.errors for fit in fits]))


def concatenate_held_out_rows(fits: Iterable[FoldFit]) -> IndexArray:
    """Return the held-out rows of all `fits`. User-defined folds may repeat or omit rows."""
    return np.concatenate([fit.row_indices for fit in fits])


@dataclass
class CrossValidationContext:
    """The data, estimators and folds that all fits share, with a cache of the fits.

    Attributes
    ----------
    data
        The encoded columns.
    estimator_spec
        The estimators of the mechanisms.
    cv, seed, n_jobs
        The options of `fit`.
    lags
        The positive lags of the graph, which the folds must respect.
    required_parents
        For a node, the variables that a row must have to be used by any of its families.
    stratification_nodes
        The nodes whose classes a stratified splitter balances, in order of priority.
    is_serially_correlated
        The result of `has_serial_correlation`. If True, the folds are contiguous blocks of time.
    stratum_codes
        The stratum of each row, if the mechanisms condition on strata.
    weights_complete_rows
        Whether complete rows are weighted by the inverse of their probability of being complete.
    """

    data: Observations
    estimator_spec: EstimatorSpec
    cv: Any
    seed: int
    n_jobs: int | None
    lags: frozenset[int] = frozenset()
    required_parents: Mapping[Hashable, tuple[LaggedVariable, ...]] = frozendict()
    stratification_nodes: tuple[Hashable, ...] = ()
    is_serially_correlated: bool = False
    stratum_codes: IndexArray | None = None
    weights_complete_rows: bool = False
    _row_weights: dict[tuple[LaggedVariable, ...], FloatArray | None] = field(
        default_factory=dict, init=False
    )
    _fold_fits: dict[Family, list[FoldFit]] = field(default_factory=dict, init=False)
    _full_mechanisms: dict[Family, FittedMechanism] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        check_seed(self.seed)
        check_n_jobs(self.n_jobs)
        check_cv(self.cv, self.data)
        if isinstance(self.cv, Iterator):
            # An iterator can be neither consumed twice nor pickled.
            self.cv = list(self.cv)

    @cached_property
    def folds(self) -> list[Fold]:
        """The folds over all rows, including those with missing values."""
        return build_folds(
            self.cv,
            self.data,
            self.lags,
            self.seed,
            self.stratification_nodes,
            is_contiguous=self.is_serially_correlated,
        )

    def map_tasks[Task, Result](
        self, function: Callable[[Task], Result], tasks: Sequence[Task], progress_label: str
    ) -> list[Result]:
        """Return the result of `function` for each of `tasks`, computed on `n_jobs` threads."""
        return map_in_threads(function, tasks, progress_label, self.n_jobs)

    def adapt_to_design(self, families: Iterable[Family]) -> Self:
        """Return a context that allows for strata, serial correlation and incomplete rows.

        Serial correlation is measured on the residuals of `families`, which include the roots.
        """
        regressions = [(LaggedVariable(node), parents) for node, parents in dict.fromkeys(families)]
        stratum_codes = get_conditioning_strata(self.data)
        # Folds that hold out a whole stratum measure the prediction of an unknown one.
        if stratum_codes is not None and not isinstance(self.cv, Integral):
            are_known = (
                np.isin(stratum_codes[test], stratum_codes[train]).all()
                for train, test in self.folds
            )
            stratum_codes = stratum_codes if all(are_known) else None
        return replace(
            self,
            is_serially_correlated=has_serial_correlation(self.data, regressions),
            stratum_codes=stratum_codes,
            weights_complete_rows=True,
        )

    def share_rows_by_node(self, families: Iterable[Family]) -> Self:
        """Return a context in which all `families` of one node use the same rows and folds.

        A family that cannot be fitted does not restrict the rows of the others. The result is
        `self`, with its cached fits, if nothing changes.
        """
        families = list(dict.fromkeys(families))
        parents = {parent for family in families for parent in family.parents}
        lags = self.lags | {parent.lag for parent in parents if parent.lag}
        if self.data.compute_complete_mask(parents).all():
            return self
        context = self if lags == self.lags else replace(self, lags=lags)
        parents_by_node: dict[Hashable, set[LaggedVariable]] = {}
        for family in families:
            if not context.find_fit_error(family):
                parents_by_node.setdefault(family.node, set()).update(family.parents)
        required_parents = {
            node: sort_variables(node_parents) for node, node_parents in parents_by_node.items()
        }
        return replace(context, required_parents=required_parents)

    def get_required_variables(self, family: Family) -> tuple[LaggedVariable, ...]:
        """Return the variables that a row must have to be used by `family`."""
        required_parents = self.required_parents.get(family.node, ())
        return tuple(dict.fromkeys([*family.variables, *required_parents]))

    def find_fit_error(self, family: Family) -> str:
        """Return why `family` has too few rows to be cross-validated, or "" if it has enough."""
        _ = self.folds  # An invalid `cv` is no fault of `family`, so its error propagates.
        try:
            self.get_family_folds(family)
        except GraphError as error:
            return str(error)
        return ""

    def find_complete_rows(self, family: Family) -> IndexArray:
        """Return the rows that the full and the reduced models of `family` use.

        Raise GraphError if there are too few.
        """
        variables = self.get_required_variables(family)
        rows = np.flatnonzero(self.data.compute_complete_mask(variables))
        min_row_count = max(MIN_FIT_ROW_COUNT, 2 * len(family.variables))
        if len(rows) < min_row_count:
            names = format_labels(map(str, variables))
            raise GraphError(
                f"too few rows to fit {format_value(family.node)}: {len(rows)} have values for all "
                f"of {names}, and it needs at least {min_row_count}."
            )
        return rows

    def get_family_folds(self, family: Family) -> dict[int, Fold]:
        """Return the nonempty folds by index, restricted to the complete rows of `family`."""
        folds = _restrict_folds(self.folds, self.find_complete_rows(family), len(self.data))
        if not _has_enough_training_rows(folds, family):
            raise GraphError(
                f"too few rows to fit {format_value(family.node)}: the folds have too few complete "
                "rows to train on or to hold out. Choose another cv=."
            )
        return folds

    def get_row_weights(self, family: Family, rows: IndexArray) -> FloatArray:
        """Return the weights, with a mean of 1, of the complete `rows` of `family`."""
        weights = self._get_all_row_weights(family)
        return np.ones(len(rows)) if weights is None else weights[rows] / weights[rows].mean()

    def _get_all_row_weights(self, family: Family) -> FloatArray | None:
        """Return the weight of each row of the data for `family`, or None if all are equal."""
        if not self.weights_complete_rows:
            return None
        variables = sort_variables(self.get_required_variables(family))
        if variables not in self._row_weights:
            self._row_weights[variables] = fit_row_weights(
                self.data, variables, self.stratum_codes, self.seed
            )
        return self._row_weights[variables]

    def _repeat_by_weight(self, family: Family, rows: IndexArray) -> IndexArray:
        """Return the training `rows` of `family`, each repeated according to its weight."""
        weights = self._get_all_row_weights(family)
        return rows if weights is None else resample_by_weight(rows, weights, self.seed)

    def _get_weighted_folds(self, family: Family) -> dict[int, Fold]:
        """Return `get_family_folds`, with the training rows repeated according to their weights."""
        return {
            fold_index: Fold(self._repeat_by_weight(family, train), test)
            for fold_index, (train, test) in self.get_family_folds(family).items()
        }

    def assign_clusters(
        self, data: Observations, rows: IndexArray, terms: FloatArray
    ) -> IndexArray:
        """Return a nonnegative label for each of the `rows` of `data`, shared by dependent rows.

        A cluster is a group, a block of time or a single row. `terms` has the values that will be
        summed over the rows, in any number of columns, and determines the length of a block.
        """
        if data.groups is not None:
            return data.groups[rows]
        if self.lags or self.is_serially_correlated:
            return assign_time_blocks(terms, RowSequence.from_design(data.design, rows))
        return rows

    def compute_squared_deviations(self, family: Family, rows: IndexArray) -> FloatArray:
        """Return the weighted squared deviations of the node from its mean in each stratum.

        Their mean is the variance of which R² is a fraction. They are NaN if it is 0.
        """
        weights = self.get_row_weights(family, rows)
        codes = None if self.stratum_codes is None else self.stratum_codes[rows]
        deviations = subtract_stratum_means(self.get_node_values(family.node, rows), codes, weights)
        return weights * deviations**2 if deviations.any() else np.full(len(rows), np.nan)

    def compute_mean_loss(self, family: Family, losses: FloatArray) -> float:
        """Return the weighted mean of `losses`, which belong to the held-out rows of `family`."""
        rows = np.concatenate([fold.test for fold in self.get_family_folds(family).values()])
        return float((self.get_row_weights(family, rows) * losses).mean())

    def build_training_inputs(self, family: Family, rows: IndexArray) -> TrainingInputs:
        """Return the inputs of the mechanism of `family` in `rows`: its parents and the strata."""
        inputs = self.data.build_training_inputs(family.parents, rows)
        return append_strata(inputs, self.stratum_codes, rows)

    def build_input_matrix(self, family: Family, rows: IndexArray) -> FloatArray:
        """Return the matrix to which the mechanism of `family` is applied in `rows`."""
        return self.build_training_inputs(family, rows).x

    def get_class_count(self, node: Hashable) -> int:
        """Return the number of levels of `node`; 0 if it is continuous."""
        return self.data.columns[node].class_count

    def get_node_values(self, node: Hashable, rows: IndexArray) -> FloatArray:
        """Return the encoded values of `node` in `rows`."""
        return self.data.columns[node].values[rows]

    def fit_mechanism(
        self, family: Family, rows: IndexArray, *, is_bootstrap: bool = False
    ) -> FittedMechanism:
        """Fit the mechanism of `family` to `rows`, without caching it.

        Repeated rows stand for a weight, unless `is_bootstrap`, where they count as independent.
        """
        inputs = self.build_training_inputs(family, rows)
        y = self.get_node_values(family.node, rows)
        # The network would otherwise fit the noise that adjacent or repeated rows share.
        if inputs.groups is None and self.is_serially_correlated:
            inputs = inputs._replace(groups=self.assign_clusters(self.data, rows, y[:, None]))
        elif inputs.groups is None and not is_bootstrap and not np.diff(rows).all():
            inputs = inputs._replace(groups=np.unique(rows, return_inverse=True)[1])
        class_count = self.get_class_count(family.node)
        return self.estimator_spec.fit_mechanism(inputs, y, class_count, self.seed)

    def fit_fold(self, family: Family, fold_index: int, fold: Fold) -> FoldFit:
        """Fit `family` to the training rows of `fold`, and evaluate it on the held-out rows."""
        mechanism = self.fit_mechanism(family, fold.train)
        predictions = mechanism(self.build_input_matrix(family, fold.test))
        y = self.get_node_values(family.node, fold.test)
        errors = self.compute_errors(family.node, predictions, y)
        return FoldFit(fold_index, mechanism, fold.test, errors)

    def compute_errors(self, node: Hashable, predictions: FloatArray, y: FloatArray) -> FloatArray:
        """Return the residual, or −log p for a discrete `node`, of each of `predictions` of `y`."""
        if self.get_class_count(node):
            observed_probabilities = predictions[np.arange(len(y)), y.astype(np.intp)]
            return np.asarray(-np.log(observed_probabilities))
        return y - predictions

    def errors_to_losses(self, node: Hashable, errors: FloatArray) -> FloatArray:
        """Return the squared errors, or the cross-entropies, for a result of `compute_errors`."""
        return errors if self.get_class_count(node) else errors**2

    def fit_folds(self, families: Iterable[Family]) -> dict[Family, list[FoldFit]]:
        """Return the fits of each of `families` on all folds. Each fit is computed once."""
        families = list(dict.fromkeys(families))
        tasks = [
            (family, fold_index, fold)
            for family in families
            if family not in self._fold_fits
            for fold_index, fold in self._get_weighted_folds(family).items()
        ]
        fits = self.map_tasks(lambda task: self.fit_fold(*task), tasks, "Fitting folds")
        for (family, _, _), fit in zip(tasks, fits, strict=True):
            self._fold_fits.setdefault(family, []).append(fit)
        return {family: self._fold_fits[family] for family in families}

    def fit_full_mechanisms(self, families: Iterable[Family]) -> dict[Family, FittedMechanism]:
        """Return the mechanism of each of `families`, fitted once to all its complete rows."""
        families = list(families)
        uncached_families = [family for family in families if family not in self._full_mechanisms]
        mechanisms = self.map_tasks(
            lambda family: self.fit_mechanism(
                family, self._repeat_by_weight(family, self.find_complete_rows(family))
            ),
            uncached_families,
            "Fitting",
        )
        self._full_mechanisms.update(zip(uncached_families, mechanisms, strict=True))
        return {family: self._full_mechanisms[family] for family in families}

    def compute_losses(self, node: Hashable, fits: Iterable[FoldFit]) -> FloatArray:
        """Return the loss of each held-out row, in the order of `concatenate_held_out_rows`."""
        return self.errors_to_losses(node, np.concatenate([fit.errors for fit in fits]))

    def compute_reduced_losses(
        self, family: Family, retained_parents: tuple[LaggedVariable, ...]
    ) -> FloatArray:
        """Return the held-out losses with only `retained_parents`, on the rows of `family`."""
        fits = self.fit_reduced_folds(family, retained_parents)
        return self.compute_losses(family.node, fits)

    def fit_reduced_folds(
        self, family: Family, retained_parents: tuple[LaggedVariable, ...]
    ) -> Iterator[FoldFit]:
        """Yield the fits with only `retained_parents`, on the rows and folds of `family`."""
        reduced_family = Family(family.node, retained_parents)
        return (
            self.fit_fold(reduced_family, fold_index, fold)
            for fold_index, fold in self._get_weighted_folds(family).items()
        )

    def compute_held_out_residuals(
        self, families: Iterable[Family]
    ) -> dict[Family, HeldOutResiduals]:
        """Return the held-out residuals of those `families` that have a continuous child.

        Training residuals would understate the noise.
        """
        continuous_families = [
            family
            for family in families
            if family.parents and not self.get_class_count(family.node)
        ]
        return {
            family: HeldOutResiduals.from_fold_fits(fits)
            for family, fits in self._residual_context.fit_folds(continuous_families).items()
        }

    def compute_subset_residuals(self, family: Family, rows: IndexArray) -> HeldOutResiduals | None:
        """Return the held-out residuals of `family`, cross-validated within `rows`.

        Return None if one fold holds out nearly all of `rows`.
        """
        folds = _restrict_folds(self._residual_context.folds, rows, len(self.data))
        if not _has_enough_training_rows(folds, family):
            return None
        fits = [self.fit_fold(family, fold_index, fold) for fold_index, fold in folds.items()]
        return HeldOutResiduals.from_fold_fits(fits)

    @property
    def _residual_context(self) -> CrossValidationContext:
        """A context whose folds hold out every row."""
        return self._fallback_context or self

    @cached_property
    def _fallback_context(self) -> CrossValidationContext | None:
        """A copy with default folds if the user's folds never hold out some rows; otherwise None.

        The noise in those rows may differ from that in the others.
        """
        held_out_rows = np.concatenate([fold.test for fold in self.folds])
        if np.bincount(held_out_rows, minlength=len(self.data)).all():
            return None
        fold_count = _FALLBACK_FOLD_COUNT
        if self.data.groups is not None:
            fold_count = min(fold_count, int(self.data.groups.max()) + 1)
        return replace(self, cv=fold_count)


def _restrict_folds(folds: list[Fold], rows: IndexArray, total_row_count: int) -> dict[int, Fold]:
    """Return `folds` by index, restricted to `rows`, without those that then hold out no row."""
    if len(rows) < total_row_count:
        is_retained = np.zeros(total_row_count, dtype=bool)
        is_retained[rows] = True
        folds = [Fold(train[is_retained[train]], test[is_retained[test]]) for train, test in folds]
    return {fold_index: fold for fold_index, fold in enumerate(folds) if len(fold.test)}


def _has_enough_training_rows(folds: dict[int, Fold], family: Family) -> bool:
    """Return whether there are `folds`, each with a training row for each variable of `family`."""
    return min((len(fold.train) for fold in folds.values()), default=0) >= len(family.variables)
