"""Estimate one effect in one data set by cross-fitting, for any adjustment set."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.effects.cross_fit import (
    CONTROL_PROPENSITY,
    DENOMINATOR,
    NUMERATOR,
    PROPENSITY,
    SCORE,
    CrossFitSplit,
    compute_cross_fitted_scores,
    compute_split_scores,
    describe_small_arm,
    predict_nuisances,
)
from graph_accessor.effects.derived_features import append_feature
from graph_accessor.effects.nuisances import (
    CrossFitData,
    FoldMapper,
    add_derived_features,
    compute_residuals,
)
from graph_accessor.effects.serial_dependence import SerialDependence, measure_serial_dependence
from graph_accessor.effects.shared_least_squares import SharedLeastSquares
from graph_accessor.effects.treatment_encoding import TREATED_ARM, encode_treatment
from graph_accessor.mechanisms.cross_validation import CrossValidationContext, Family
from graph_accessor.mechanisms.estimators.estimator_spec import MODEL_NAMES, EstimatorSpec
from graph_accessor.mechanisms.estimators.user_estimators import is_classifier
from graph_accessor.mechanisms.missing_values import MissingnessModel
from graph_accessor.observations.array_math import FloatArray, IndexArray
from graph_accessor.observations.encoding import DiscreteOption, Observations, TrainingInputs
from graph_accessor.observations.lagged_variable import LaggedVariable, sort_variables
from graph_accessor.observations.sampling_design import DesignOptions
from graph_accessor.observations.serial_correlation import has_serial_correlation
from graph_accessor.observations.standard_errors import compute_jackknife_interval
from graph_accessor.parallel.threads import check_n_jobs, map_in_threads
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.validation import check_option, get_literal_values, require_extra

type TargetPopulation = Literal["all", "treated"]

# Overlap is poor if more than the second fraction of rows have a probability below the first.
_EXTREME_PROBABILITY = 0.025
_MAX_EXTREME_FRACTION = 0.05
# The fraction of a continuous treatment's variance that the covariates must leave unexplained.
_MIN_RESIDUAL_VARIANCE_FRACTION = 0.01


class EffectOptions(NamedTuple):
    """The keyword options that `effect` and `possible_effects` share."""

    treated: Hashable
    control: Hashable
    target: TargetPopulation
    model: Any
    cv: Any
    design_options: DesignOptions
    discrete: DiscreteOption
    seed: int
    n_jobs: int | None


class AdjustedEstimate(NamedTuple):
    """The estimate for one adjustment set.

    Attributes
    ----------
    statistics
        (ate, se, ci_low, ci_high).
    row_indices, row_scores
        The complete rows, and their part of the score array of `cross_fit`.
    poor_overlap
        As in `Effect`.
    warning_message
        The text of a warning, or "".
    note
        `warning_message`, and how incomplete or dependent rows were handled.
    """

    statistics: tuple[float, float, float, float]
    row_indices: IndexArray
    row_scores: FloatArray
    poor_overlap: float
    warning_message: str
    note: str


class EffectEstimator:
    """Estimate one effect in one data set, adjusted for any subset of `covariates`.

    All adjustment sets share the encoded data and the folds. `control` and `treated` are the two
    compared values of the treatment, or None if it is continuous.
    """

    def __init__(
        self,
        data: pd.DataFrame,
        treatment: LaggedVariable,
        outcome: Hashable,
        covariates: Iterable[LaggedVariable],
        options: EffectOptions,
        *,
        graph_nodes: Iterable[Hashable],
        is_lagged: bool = False,
    ) -> None:
        check_option("target", options.target, get_literal_values(TargetPopulation))
        self._treatment = treatment
        self._outcome = outcome
        self._options = options
        # SharedLeastSquares relies on this column order.
        variables = [treatment, LaggedVariable(outcome), *covariates]
        self.data = Observations(
            data,
            dict.fromkeys(variable.node for variable in variables),
            discrete=options.discrete,
            design_options=options.design_options,
            is_lagged=is_lagged,
            other_nodes=graph_nodes,
        )
        treatment_column = replace(
            self.data.columns[treatment.node], values=self.data.get_values(treatment)
        )
        self._arm_labels, self._treatment_values = encode_treatment(
            treatment_column, treatment.node, options.treated, options.control, options.discrete
        )
        self._outcome_values, self.outcome_note = _encode_outcome(self.data, outcome)
        self.control: Hashable = None
        self.treated: Hashable = None
        if self._arm_labels:
            self.control, self.treated = self._arm_labels
        else:
            _check_continuous_options(options, treatment.node)
        self._context = CrossValidationContext(
            self.data,
            _build_estimator_spec(options.model),
            options.cv,
            options.seed,
            n_jobs=1,
            lags=frozenset(variable.lag for variable in variables) - {0},
            stratification_nodes=(treatment.node, outcome),
        )
        check_n_jobs(options.n_jobs)
        self._split_cache: dict[tuple[bool, int], CrossFitSplit] = {}

    def _get_split(self, is_serial: bool, split_index: int) -> CrossFitSplit:
        """Return a cached split. The first has the user's seed, and the others derive from it."""
        if (is_serial, split_index) not in self._split_cache:
            seed = self._context.seed
            if split_index:
                seed = int(np.random.SeedSequence(seed).generate_state(split_index)[-1])
            context = replace(self._context, seed=seed, is_serially_correlated=is_serial)
            has_fast_path = (
                context.estimator_spec.regressor == "linear"
                and not context.lags
                and self.data.design.stratum_codes is None
            )
            least_squares = SharedLeastSquares(context) if has_fast_path else None
            self._split_cache[is_serial, split_index] = CrossFitSplit(context, least_squares)
        return self._split_cache[is_serial, split_index]

    def _build_family(self, adjustment_set: Iterable[LaggedVariable]) -> Family:
        return Family(self._outcome, (self._treatment, *sort_variables(adjustment_set)))

    def find_complete_rows(self, adjustment_set: Iterable[LaggedVariable]) -> IndexArray:
        """Return the rows that have the treatment, the outcome and all of `adjustment_set`."""
        return self._context.find_complete_rows(self._build_family(adjustment_set))

    def estimate_effects(
        self, adjustment_sets: Sequence[Sequence[LaggedVariable]]
    ) -> list[AdjustedEstimate]:
        """Estimate the effect for each set, in parallel over the sets, or over the folds of one."""
        n_jobs = self._options.n_jobs
        if len(adjustment_sets) == 1:
            map_folds = partial(map_in_threads, progress_label="Fitting", n_jobs=n_jobs)
            return [self._estimate_effect(adjustment_sets[0], map_folds)]
        estimate_serially = partial(self._estimate_effect, map_folds=map)
        return map_in_threads(estimate_serially, adjustment_sets, "Adjusting", n_jobs)

    def _build_model_inputs(self, variables: Sequence[LaggedVariable]) -> TrainingInputs:
        """Return `variables` in all rows, followed by the strata if there are any."""
        inputs = self.data.build_training_inputs(variables, np.arange(len(self.data)))
        stratum_codes = self.data.design.stratum_codes
        if stratum_codes is None:
            return inputs
        return append_feature(
            inputs, stratum_codes.astype(np.float64), int(stratum_codes.max()) + 1
        )

    def _build_cross_fit_data(self, adjustment_set: Sequence[LaggedVariable]) -> CrossFitData:
        family = self._build_family(adjustment_set)
        complete_rows = self._context.find_complete_rows(family)
        self._check_treatment_varies_within_strata(complete_rows)
        # A row at the start of a series has no past, which is not a missing value.
        has_past = np.ones(len(self.data), bool)
        for lag in {variable.lag for variable in family.parents} - {0}:
            has_past &= self.data.design.get_lagged_row_indices(lag) >= 0
        missingness = None
        if len(complete_rows) < has_past.sum():
            columns = self._build_model_inputs(family.variables)
            missingness = MissingnessModel(columns, np.flatnonzero(has_past))
        return CrossFitData(
            family=family,
            covariates=self._build_model_inputs(family.parents[1:]),
            outcome_values=self._outcome_values,
            treatment_values=self._treatment_values,
            arm_labels=self._arm_labels,
            uses_c_xgboost=_is_model(self._options.model, "c-xgboost"),
            is_att=self._options.target == "treated",
            complete_rows=complete_rows,
            missingness=missingness if missingness and missingness.needs_weights else None,
        )

    def _check_treatment_varies_within_strata(self, row_indices: IndexArray) -> None:
        stratum_codes = self.data.design.stratum_codes
        if stratum_codes is None:
            return
        strata = pd.Series(self._treatment_values[row_indices]).groupby(stratum_codes[row_indices])
        if strata.nunique().max() == 1:
            raise GraphError(
                f"{format_value(self._treatment.node)} is constant within each of the "
                f"{strata.ngroups} groups, so its effect cannot be separated from theirs. If the "
                "rows are independent and the groups have no effect of their own, pass "
                "groups=False."
            )

    def _estimate_effect(
        self, adjustment_set: Sequence[LaggedVariable], map_folds: FoldMapper
    ) -> AdjustedEstimate:
        inputs = self._build_cross_fit_data(adjustment_set)
        parents = inputs.family.parents
        regressions = [(LaggedVariable(self._outcome), parents), (self._treatment, parents[1:])]
        is_serial = has_serial_correlation(self.data, regressions)
        get_split = partial(self._get_split, is_serial)
        first_split = get_split(0)
        if error_message := describe_small_arm(first_split.context, inputs):
            raise GraphError(error_message)

        groups = self.data.groups
        unit_labels = np.arange(len(self.data)) if groups is None else groups
        if _is_model(self._options.model, "network"):
            inputs, predictions = add_derived_features(
                first_split.context, inputs, unit_labels[inputs.complete_rows], map_folds
            )
        else:
            predictions = predict_nuisances(first_split, inputs, map_folds)
        first_scores = compute_split_scores(first_split, inputs, map_folds, predictions)
        cluster_labels = unit_labels[inputs.scored_rows]
        dependence = None
        if groups is None and (is_serial or self.data.design.has_time_axis):
            residuals = compute_residuals(inputs, predictions)
            dependence = measure_serial_dependence(
                self.data.design, inputs, residuals, first_scores[SCORE]
            )
        if dependence:
            cluster_labels = dependence.time_blocks
        scores, seed_warning = compute_cross_fitted_scores(
            get_split, inputs, first_scores, cluster_labels, map_folds
        )

        numerator, denominator = scores[[NUMERATOR, DENOMINATOR]]
        ate = float(numerator.sum() / denominator.sum())
        if dependence:
            interval = dependence.compute_interval(ate, numerator, denominator)
        else:
            interval = compute_jackknife_interval(ate, numerator, denominator, cluster_labels)
        row_scores = scores[:, inputs.scored_rows.searchsorted(inputs.complete_rows)]
        poor_overlap, overlap_warning = _measure_overlap(inputs, row_scores, denominator.mean())
        missingness_warning = _format_missingness_warning(inputs, self._options.seed)
        warnings = list(filter(None, [overlap_warning, missingness_warning, seed_warning]))
        return AdjustedEstimate(
            statistics=(ate, *interval),
            row_indices=inputs.complete_rows,
            row_scores=row_scores,
            poor_overlap=poor_overlap,
            warning_message=" ".join(warnings),
            note=" ".join([*warnings, *_list_method_notes(inputs, dependence)]),
        )


def _is_model(model: Any, name: str) -> bool:
    return isinstance(model, str) and model == name


def _check_continuous_options(options: EffectOptions, treatment: Hashable) -> None:
    """Raise if `options` has one that applies only to a discrete treatment."""
    is_set_by_option = {
        "treated=": options.treated is not None,
        "control=": options.control is not None,
        "target='treated'": options.target == "treated",
        "model='c-xgboost'": _is_model(options.model, "c-xgboost"),
    }
    for option, is_set in is_set_by_option.items():
        if is_set:
            raise GraphError(
                f"{option} needs a discrete treatment, and {format_value(treatment)} is "
                "continuous. Omit it to get the slope."
            )


def _build_estimator_spec(model: Any) -> EstimatorSpec:
    """Resolve `model` to a regressor, and a classifier for the propensity."""
    if isinstance(model, str):
        check_option("model", model, (*MODEL_NAMES, "c-xgboost"))
    if _is_model(model, "c-xgboost"):
        require_extra("xgboost", "xgboost", 'model="c-xgboost"')
        return EstimatorSpec.from_model("network")
    spec = EstimatorSpec.from_model(model)
    if isinstance(spec.classifier, str) or is_classifier(spec.classifier):
        return spec
    # A regressor's probabilities are too poorly calibrated to divide by.
    return replace(spec, classifier="network")


def _encode_outcome(observations: Observations, outcome: Hashable) -> tuple[FloatArray, str]:
    """Return the outcome on the scale of the effect, and a note if that scale is a probability."""
    column = observations.columns[outcome]
    if column.levels is None:
        return column.values, ""
    if pd.api.types.is_numeric_dtype(column.levels):
        # Rows with a missing outcome are excluded later, so their code is irrelevant.
        codes = np.nan_to_num(column.values).astype(np.intp)
        return column.levels.to_numpy(np.float64)[codes], ""
    if column.class_count > 2:
        raise GraphError(
            f"the outcome {format_value(outcome)} has {column.class_count} classes, which have no "
            "mean. Make it an indicator of one class, or use "
            "graph.causal.fit(data).simulate(rows, do={...})."
        )
    return column.values, f"The effect is on the probability of {format_value(column.levels[-1])}."


def _measure_overlap(
    inputs: CrossFitData, row_scores: FloatArray, mean_denominator: float
) -> tuple[float, str]:
    """Return `Effect.poor_overlap`, and a warning message or ""."""
    treatment = inputs.family.parents[0].node
    treatment_values = inputs.treatment_values[inputs.complete_rows]
    if not inputs.arm_labels:
        residual_fraction = mean_denominator / treatment_values.var()
        return np.nan, _format_variance_warning(residual_fraction, treatment)
    if not inputs.covariates.feature_types:
        return 0.0, ""
    if inputs.is_att:
        # Treated rows need comparable control rows, but not the other way round.
        probabilities = row_scores[CONTROL_PROPENSITY, treatment_values == TREATED_ARM]
    else:
        probabilities = row_scores[[PROPENSITY, CONTROL_PROPENSITY]].min(axis=0)
    extreme_fraction = float((probabilities < _EXTREME_PROBABILITY).mean())
    return extreme_fraction, _format_overlap_warning(extreme_fraction, treatment)


def _list_method_notes(inputs: CrossFitData, dependence: SerialDependence | None) -> list[str]:
    sentences = []
    if inputs.missingness:
        sentences.append("Complete rows are weighted, assuming that values are missing at random.")
    if dependence:
        sentences.append("The interval allows for serial correlation.")
    return sentences


def _format_missingness_warning(inputs: CrossFitData, seed: int) -> str:
    if not inputs.missingness:
        return ""
    probabilities = inputs.missingness.fit_weights(seed).min_probabilities[inputs.scored_rows]
    extreme_fraction = (probabilities < _EXTREME_PROBABILITY).mean()
    if extreme_fraction <= _MAX_EXTREME_FRACTION:
        return ""
    return (
        f"Missing values: {extreme_fraction:.0%} of rows have less than a "
        f"{_EXTREME_PROBABILITY:.1%} probability of being complete. No weights can represent them, "
        "so the estimate may be biased."
    )


def _format_overlap_warning(extreme_fraction: float, treatment: Hashable) -> str:
    if extreme_fraction <= _MAX_EXTREME_FRACTION:
        return ""
    return (
        f"Poor overlap: {extreme_fraction:.0%} of rows have less than a {_EXTREME_PROBABILITY:.1%} "
        f"chance of one value of {format_value(treatment)}. For them the estimate is an "
        "extrapolation, and the interval may be too narrow; consider keeping only rows with a "
        "moderate .propensity."
    )


def _format_variance_warning(residual_fraction: float, treatment: Hashable) -> str:
    if residual_fraction >= _MIN_RESIDUAL_VARIANCE_FRACTION:
        return ""
    return (
        f"Poor overlap: the adjustment set leaves {residual_fraction:.2%} of the variance of "
        f"{format_value(treatment)}, so a small error of the models may bias the slope."
    )
