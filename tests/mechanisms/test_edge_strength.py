"""`Fitted.edge_strength`, `cross_validate` and `to_graph` against known answers."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import log_loss, r2_score
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import graph_accessor as ga
from tests.mechanisms import references
from tests.mechanisms.models import (
    COLLIDER_GRAPH,
    build_lagged_graph,
    sample_collider_data,
    sample_grouped_data,
    sample_logistic_data,
    sample_time_series,
)

X_EDGE = ("x", "y")
W_EDGE = ("w", "y")
EDGES = [X_EDGE, W_EDGE]
# Var(y) is 6, of which x explains 4 and w explains 1.
LINEAR_DATA = sample_collider_data(lambda x, w, e: 2 * x + w + e)
LAGGED_GRAPH = build_lagged_graph(("x", "y", 2), ("x", "y", 1), ("w", "y", 1), ("x", "x", 1))


def compute_strengths(data, **options):
    return COLLIDER_GRAPH.causal.fit(data, **options).edge_strength()


def test_edge_strength_matches_the_linear_closed_form():
    fitted = COLLIDER_GRAPH.causal.fit(LINEAR_DATA)
    table = fitted.edge_strength().loc[EDGES]
    assert fitted.cross_validate().loc["y", "r2"] == pytest.approx(5 / 6, abs=0.02)
    assert table["partial_r2"].tolist() == pytest.approx([4 / 6, 1 / 6], abs=0.04)
    assert table.loc[X_EDGE, "reduced_mse"] == pytest.approx(5, rel=0.08)
    assert table["marginal_effect"].tolist() == pytest.approx([2, 1], abs=0.08)
    assert table.loc[X_EDGE, "marginal_effect_std"] == pytest.approx(2 / 6**0.5, abs=0.03)
    assert not table["non_monotone"].any()


def test_edge_strength_is_zero_for_redundant_parents():
    data = sample_collider_data(lambda x, w, e: 2 * x + 0.05 * w + e).eval("w = x + 0.05 * w")
    assert compute_strengths(data)["partial_r2"].abs().max() < 0.005


def test_edge_strength_reports_a_parabola_as_strong_and_non_monotone():
    edge = COLLIDER_GRAPH.causal.fit(
        sample_collider_data(lambda x, w, e: x**2 + e, 12_000)
    ).edge_strength(*X_EDGE)
    assert edge.partial_r2 == pytest.approx(2 / 3, abs=0.05)
    assert edge.marginal_effect == pytest.approx(0, abs=0.15)
    # Sampling and the error of the fitted vertex give an SD of about 1 / sqrt(n), or 0.009.
    assert edge.frac_positive == pytest.approx(0.5, abs=0.04)
    assert str(edge).endswith("non-monotone")
    assert "non-monotone" not in str(dataclasses.replace(edge, ci_low=-0.01))


def test_edge_strength_credits_both_parents_of_a_pure_interaction():
    table = compute_strengths(sample_collider_data(lambda x, w, e: x * w + e))
    assert table["partial_r2"].tolist() == pytest.approx([0.5, 0.5], abs=0.06)


def test_edge_strength_is_the_mutual_information_when_child_is_discrete():
    fitted = COLLIDER_GRAPH.causal.fit(sample_logistic_data(4000))
    table = fitted.edge_strength()
    assert table.loc[EDGES, "partial_xent"].tolist() == pytest.approx([0.231, 0], abs=0.02)
    assert table["partial_r2"].isna().all()
    # The mean of 2 p (1 - p), with p = expit(2x), over a standard normal x.
    assert table.loc[EDGES, "marginal_effect"].tolist() == pytest.approx([0.303, 0], abs=0.02)
    assert fitted.cross_validate().loc["y", "xent_gain"] == pytest.approx(0.231, abs=0.02)
    assert "cross-entropy gain" in str(fitted.edge_strength(*X_EDGE))


def test_edge_strength_is_one_bit_for_exclusive_or_of_string_parents():
    data = sample_collider_data(lambda x, w, e: np.where((x > 0) ^ (w > 0), "on", "off"), 600)
    data[["x", "w"]] = np.where(data[["x", "w"]] > 0, "high", "low")
    strengths = compute_strengths(data)["partial_xent"]
    assert strengths.tolist() == pytest.approx([np.log(2)] * 2, abs=0.03)


@pytest.mark.parametrize("cv", [5, KFold(4), GroupKFold(3)])
def test_linear_regression_matches_scikit_learn(cv):
    data = sample_grouped_data()
    if not isinstance(cv, GroupKFold):
        # Shuffling removes the serial correlation, which would change the folds and Var(y).
        data = data.sample(frac=1, random_state=0)
    groups = data["subject"] if isinstance(cv, GroupKFold) else None
    fitted = COLLIDER_GRAPH.causal.fit(
        data, model="linear", cv=cv, groups=False if groups is None else groups, seed=3
    )
    splitter = KFold(5, shuffle=True, random_state=3) if cv == 5 else cv

    def compute_mse(parents):
        predictions = cross_val_predict(
            LinearRegression(), data[parents], data["y"], groups=groups, cv=splitter
        )
        return ((predictions - data["y"]) ** 2).mean()

    full_mse = compute_mse(["x", "w"])
    reduced_mse = compute_mse(["w"])
    edge = fitted.edge_strength(*X_EDGE)
    assert fitted.cross_validate().loc["y", "mse"] == pytest.approx(full_mse, rel=1e-10)
    assert edge.reduced_mse == pytest.approx(reduced_mse, rel=1e-10)
    assert edge.partial_r2 == pytest.approx((reduced_mse - full_mse) / data["y"].var(ddof=0))


def test_logistic_regression_matches_scikit_learn():
    data = sample_collider_data(lambda x, w, e: np.digitize(x + 2 * e, [-1, 1]))
    fitted = COLLIDER_GRAPH.causal.fit(data, model="linear", discrete=["y"])
    model = make_pipeline(StandardScaler(), LogisticRegression())
    probabilities = cross_val_predict(
        model, data[["w", "x"]], data["y"], cv=fitted.folds, method="predict_proba"
    )
    expected = log_loss(data["y"], probabilities)
    assert fitted.cross_validate().loc["y", "xent"] == pytest.approx(expected)


@pytest.mark.parametrize("model", ["network", "linear", Ridge(100.0)])
def test_standardized_results_are_invariant_to_units(model):
    data = sample_collider_data(lambda x, w, e: np.sin(2 * x) * w + e, 500)
    original = COLLIDER_GRAPH.causal.fit(data, model=model)
    rescaled = COLLIDER_GRAPH.causal.fit(data * [1e-9, 1e7, 3e4] + [0, 5e8, -7], model=model)
    columns = ["partial_r2", "se", "marginal_effect_std", "frac_positive"]
    pd.testing.assert_frame_equal(
        original.edge_strength()[columns], rescaled.edge_strength()[columns], atol=1e-5
    )
    assert original.mmd2() == pytest.approx(rescaled.mmd2(), abs=1e-7)
    original_mmd2 = original.intervention_strength(repeats=2)["mmd2"]
    rescaled_mmd2 = rescaled.intervention_strength(repeats=2)["mmd2"]
    assert original_mmd2.tolist() == pytest.approx(rescaled_mmd2.tolist(), rel=1e-4)


@pytest.mark.parametrize("model", ["network", "linear", Ridge()])
@pytest.mark.parametrize(
    "data", [sample_collider_data(lambda x, w, e: x * w + e, 300), sample_logistic_data(300)]
)
def test_cross_validate_does_not_leak_held_out_rows(model, data):
    """The loss of rows 200 to 249 is the same if outliers are held out together with them."""
    corrupted_data = data.copy()
    corrupted_data.loc[250:, ["x", "w"]] *= 1000
    corrupted_data.loc[250:, "y"] = data["y"].max()

    def compute_total_loss(frame, test_rows):
        cv = [(np.arange(200), test_rows)]
        table = COLLIDER_GRAPH.causal.fit(frame, model=model, cv=cv).cross_validate()
        return table[["mse", "xent"]].sum().sum() * len(test_rows)

    combined_loss = compute_total_loss(corrupted_data, np.arange(200, 300))
    outlier_loss = compute_total_loss(corrupted_data, np.arange(250, 300))
    expected = compute_total_loss(data, np.arange(200, 250))
    assert combined_loss - outlier_loss == pytest.approx(expected, rel=1e-5)


def test_results_depend_on_the_seed_but_not_on_threads_or_node_order():
    data = sample_collider_data(lambda x, w, e: x * w + e, 400)
    fitted = COLLIDER_GRAPH.causal.fit(data, n_jobs=1)
    permuted = COLLIDER_GRAPH.iloc[::-1, [1, 0, 2]].causal.fit(data[["y", "w", "x"]], n_jobs=2)
    assert fitted.edge_strength().equals(permuted.edge_strength())
    assert fitted.intervention_strength().equals(permuted.intervention_strength())
    assert fitted.simulate(50).equals(permuted.simulate(50)[list(COLLIDER_GRAPH)])
    assert not fitted.edge_strength().equals(compute_strengths(data, seed=1))


class CountingRegressor(RegressorMixin, BaseEstimator):
    """A linear regression that counts the fits of all its clones."""

    fit_count = 0

    def fit(self, x, y):
        CountingRegressor.fit_count += 1
        self.model_ = LinearRegression().fit(x, y)
        return self

    def predict(self, x):
        return self.model_.predict(x)


def test_models_are_fitted_once_when_first_needed():
    CountingRegressor.fit_count = 0
    model = CountingRegressor()
    fitted = COLLIDER_GRAPH.causal.fit(LINEAR_DATA, model=model, n_jobs=1)
    assert CountingRegressor.fit_count == 0
    fitted.cross_validate()
    assert CountingRegressor.fit_count == 5
    assert fitted.edge_strength(*X_EDGE).marginal_effect == pytest.approx(2, abs=0.1)
    assert CountingRegressor.fit_count == 10
    fitted.edge_strength()
    fitted.to_graph()
    fitted.mmd2()
    fitted.compare({"same": COLLIDER_GRAPH})
    assert CountingRegressor.fit_count == 15
    assert not hasattr(model, "model_")


@pytest.mark.parametrize("model", ["xgboost", RandomForestRegressor(5, min_samples_leaf=10)])
def test_edge_strength_has_no_slopes_when_model_is_trees(model):
    edge = COLLIDER_GRAPH.causal.fit(LINEAR_DATA, model=model, cv=2).edge_strength(*X_EDGE)
    # The standard error is about 0.02 at 1,500 rows.
    assert edge.partial_r2 == pytest.approx(4 / 6, abs=0.06)
    assert np.isnan([edge.marginal_effect, edge.marginal_effect_std, edge.frac_positive]).all()
    assert not edge.non_monotone
    repeated_edge = COLLIDER_GRAPH.causal.fit(LINEAR_DATA, model=model, cv=2).edge_strength(*X_EDGE)
    assert str(edge) == str(repeated_edge)


def test_edge_strength_supports_an_estimator_that_requires_a_nonnegative_target():
    data = sample_collider_data(
        lambda x, w, e: np.random.default_rng(1).poisson(np.exp(x / 2)), 500
    )
    edge = COLLIDER_GRAPH.causal.fit(data, model=PoissonRegressor(alpha=0)).edge_strength(*X_EDGE)
    assert edge.ci_low > 0.1


@pytest.mark.parametrize(
    "model", ["network", "linear", "xgboost", Ridge(), ("linear", RandomForestClassifier(5))]
)
def test_cross_entropy_is_finite_when_a_class_is_absent_from_the_training_rows(model):
    data = sample_logistic_data(200).astype({"y": str})
    data.loc[0, "y"] = "Almost never"
    assert (
        0.3
        < COLLIDER_GRAPH.causal.fit(data, model=model, cv=2).cross_validate().loc["y", "xent"]
        < 1.5
    )


@pytest.mark.parametrize("model", ["network", "linear"])
def test_edge_strength_is_zero_when_parent_is_constant(model):
    table = compute_strengths(LINEAR_DATA[:200].assign(w=0.1), model=model)
    assert table.loc[W_EDGE, ["partial_r2", "ci_low", "ci_high"]].tolist() == [0, 0, 0]
    assert np.isnan(table.loc[W_EDGE, "marginal_effect"])


@pytest.mark.parametrize("model", ["network", "linear"])
def test_fitted_handles_a_constant_child(model):
    fitted = COLLIDER_GRAPH.causal.fit(LINEAR_DATA[:200].assign(y=0.1), model=model)
    assert fitted.edge_strength()["partial_r2"].isna().all()
    assert not fitted.intervention_strength()["above_noise"].any()
    assert (fitted.simulate(5)["y"] == 0.1).all()


@pytest.mark.parametrize("seed", range(4))
def test_network_fits_heavy_tailed_parents(seed):
    x, w = np.random.default_rng(seed).standard_cauchy((2, 600))
    e = np.random.default_rng(seed).normal(size=600)
    table = compute_strengths(pd.DataFrame({"x": x, "w": w, "y": np.tanh(x) + e / 2}))
    assert table.loc[EDGES, "partial_r2"].tolist() == pytest.approx([0.69, 0], abs=0.1)
    linear_fit = COLLIDER_GRAPH.causal.fit(pd.DataFrame({"x": x, "w": w, "y": x + e}))
    assert linear_fit.cross_validate().loc["y", "r2"] > 0.98


def test_edge_strength_is_robust_to_one_extreme_outlier():
    data = LINEAR_DATA.copy()
    data.loc[3, "w"] = -99_999
    strengths = compute_strengths(data).loc[EDGES, "partial_r2"]
    assert strengths.tolist() == pytest.approx([4 / 6, 1 / 6], abs=0.07)


def test_marginal_effect_is_not_shrunk_when_parent_has_three_values():
    slopes = []
    for seed in range(8):
        data = sample_collider_data(lambda x, w, e: e, seed=seed).assign(x=np.arange(1500) % 3)
        edge = COLLIDER_GRAPH.causal.fit(data.eval("y = y + x")).edge_strength(*X_EDGE)
        slopes.append(edge.marginal_effect)
    assert np.mean(slopes) == pytest.approx(1, abs=0.06)


def test_fit_seeds_a_copy_of_an_unseeded_splitter():
    data = LINEAR_DATA[:100]
    cv = KFold(3, shuffle=True)
    expected = compute_strengths(data, cv=KFold(3, shuffle=True, random_state=4), seed=4)
    assert compute_strengths(data, cv=cv, seed=4).equals(expected)
    assert cv.random_state is None


def test_full_and_reduced_models_use_the_same_complete_rows():
    data = LINEAR_DATA.astype("Float64")
    data.loc[:499, "w"] = pd.NA
    corrupted_data = data.assign(y=data["y"].mask(data["w"].isna(), 99))
    table = compute_strengths(data)
    assert (table["rows"] == 1000).all()
    assert table.equals(compute_strengths(corrupted_data))


def test_standard_error_matches_the_asymptotic_formula_for_r2():
    row_count = 400
    samples = [sample_collider_data(lambda x, w, e: x + e, row_count, seed) for seed in range(100)]
    edges = [
        COLLIDER_GRAPH.causal.fit(data, model="linear", n_jobs=1).edge_strength(*X_EDGE)
        for data in samples
    ]
    # The SD of a squared Gaussian correlation is 2 rho (1 - rho²) / sqrt(n), and rho² is 1/2. One
    # sample estimates it to within 7%, so the mean of 100 has a standard error of 0.7%.
    expected_se = np.sqrt(0.5 / row_count)
    assert np.mean([edge.se for edge in edges]) == pytest.approx(expected_se, rel=0.03)
    # The estimates vary as that squared correlation does. Both come from the same samples, which
    # cancels most of the sampling error of an SD.
    squared_correlations = [data["x"].corr(data["y"]) ** 2 for data in samples]
    assert np.std([edge.partial_r2 for edge in edges]) == pytest.approx(
        np.std(squared_correlations), rel=0.05
    )
    assert np.mean([edge.ci_low < 0.5 < edge.ci_high for edge in edges]) >= 0.9


def test_standard_error_does_not_shrink_when_rows_or_folds_are_repeated():
    data = LINEAR_DATA[:200]
    expected = compute_strengths(data, model="linear").loc[X_EDGE, "se"]

    duplicated_data = pd.concat([data] * 9).rename_axis("subject")
    table = compute_strengths(duplicated_data, model="linear", groups="subject")
    assert table.loc[X_EDGE, "se"] == pytest.approx(expected, rel=0.1)

    table = compute_strengths(data, model="linear", cv=RepeatedKFold(n_repeats=4, random_state=0))
    assert table.loc[X_EDGE, "se"] == pytest.approx(expected, rel=0.1)


def compute_linear_r2(data, folds):
    """Return the held-out R² of the correctly specified model, which cannot memorize subjects."""
    predictions = cross_val_predict(LinearRegression(), data[["x", "w"]], data["y"], cv=folds)
    return r2_score(data["y"], predictions)


def test_grouped_r2_matches_the_linear_model_when_subjects_are_many():
    actual_r2 = []
    expected_r2 = []
    for seed in range(3):
        data = sample_grouped_data(subject_count=150, seed=seed)
        fitted = COLLIDER_GRAPH.causal.fit(data, groups="subject")
        actual_r2.append(fitted.cross_validate().loc["y", "r2"])
        expected_r2.append(compute_linear_r2(data, fitted.folds))
    # Each spurious degree of freedom in w costs 1/120 of the R², with 120 training subjects.
    assert np.mean(actual_r2) == pytest.approx(np.mean(expected_r2), rel=0.05)


def test_groups_are_neither_split_nor_memorized():
    grouped_losses = []
    ungrouped_losses = []
    for seed in range(5):
        # In their original order, the rows of a subject would be detected as serially correlated.
        data = sample_grouped_data(visit_count=50, seed=seed)
        data = data.sample(frac=1, random_state=0, ignore_index=True)
        grouped = COLLIDER_GRAPH.causal.fit(data, groups="subject")
        for train, test in grouped.folds:
            assert set(data["subject"][train]).isdisjoint(data["subject"][test])
        # On the same folds but without groups, the network memorizes the subjects through w.
        ungrouped = COLLIDER_GRAPH.causal.fit(data, cv=grouped.folds, groups=False)
        linear_r2 = compute_linear_r2(data, grouped.folds)
        grouped_losses.append(linear_r2 - grouped.cross_validate().loc["y", "r2"])
        ungrouped_losses.append(linear_r2 - ungrouped.cross_validate().loc["y", "r2"])
    assert abs(np.mean(grouped_losses)) < np.mean(ungrouped_losses) / 5


def test_edge_strength_is_a_granger_test_when_graph_is_lagged():
    fitted = LAGGED_GRAPH.causal.fit(sample_time_series())
    table = fitted.edge_strength()
    assert table.index[table["ci_low"] > 0].tolist() == [("x", "x", 1), ("x", "y", 2)]
    assert fitted.edge_strength("x", "y", lag=2).marginal_effect == pytest.approx(1, abs=0.1)
    assert table.loc[("x", "y", 2), "rows"] == 1498
    train, test = fitted.folds[1]
    assert test.tolist() == list(range(300, 600))
    # Rows 600 and 601 have held-out rows as their lagged parents.
    assert train.tolist() == [*range(300), *range(602, 1500)]
    weight = fitted.to_graph().sel(cause="x", effect="y", lag=2)
    assert weight == table.loc[("x", "y", 2), "partial_r2"]


def test_lags_do_not_cross_interleaved_groups():
    series_by_subject = {subject: sample_time_series(20, seed=subject) for subject in range(30)}
    data = pd.concat(series_by_subject, names=["subject", "visit"]).sort_index(level="visit")
    edge = LAGGED_GRAPH.causal.fit(data, groups="subject").edge_strength("x", "y", lag=2)
    assert edge.rows == 30 * 18
    assert edge.marginal_effect == pytest.approx(1, abs=0.15)


def test_cyclic_graph_has_edge_strengths_but_cannot_be_simulated():
    feedback = ga.graph([("x", "y"), ("y", "x")], two_way="feedback")
    fitted = feedback.causal.fit(LINEAR_DATA)
    assert fitted.edge_strength()["partial_r2"].tolist() == pytest.approx([4 / 6] * 2, abs=0.04)
    with pytest.raises(ga.GraphError, match="cycle"):
        fitted.simulate(5)


def test_to_graph_accepts_a_column_of_either_strength_table():
    fitted = COLLIDER_GRAPH.causal.fit(LINEAR_DATA[:300])
    slope = fitted.edge_strength(*X_EDGE).marginal_effect
    assert fitted.to_graph("marginal_effect").loc[X_EDGE] == slope
    assert fitted.to_graph("mmd2").loc[W_EDGE] == fitted.intervention_strength().loc[W_EDGE, "mmd2"]
    assert fitted.to_graph().causal.shd(COLLIDER_GRAPH) == 0
    with pytest.warns(ga.GraphWarning, match="undefined"):
        assert fitted.to_graph("partial_xent").isna().equals(COLLIDER_GRAPH != 0)


def test_to_graph_defaults_to_partial_xent_when_child_is_discrete():
    fitted = COLLIDER_GRAPH.causal.fit(sample_logistic_data(300))
    assert fitted.to_graph().loc[X_EDGE] == fitted.edge_strength(*X_EDGE).partial_xent


@pytest.mark.parametrize("model", ["network", "linear", "xgboost"])
@pytest.mark.parametrize("binary_nodes", [[], ["x"], ["y"], ["x", "y"]])
def test_to_graph_has_the_sign_of_the_slope_and_no_null_edge(model, binary_nodes):
    data = sample_collider_data(lambda x, w, e: e - 2 * x, 300)
    data[binary_nodes] = data[binary_nodes] > 0
    fitted = COLLIDER_GRAPH.causal.fit(data, model=model, cv=3, n_jobs=1)
    gain = fitted.edge_strength().loc[X_EDGE, ["partial_r2", "partial_xent"]].dropna().item()
    weights = fitted.to_graph()
    assert weights.loc[X_EDGE] == -gain < 0
    assert weights.loc[W_EDGE] == 0


def test_marginal_effect_of_a_binary_parent_follows_the_order_of_its_categories():
    data = sample_collider_data(lambda x, w, e: 3 * (x > 0) + w + e, 500)
    is_high = data["x"] > 0
    data["x"] = pd.Categorical(np.where(is_high, "high", "low"), categories=["low", "high"])
    edge = COLLIDER_GRAPH.causal.fit(data, model="linear").edge_strength(*X_EDGE)
    regression = LinearRegression().fit(np.column_stack([is_high, data["w"]]), data["y"])
    assert edge.marginal_effect == pytest.approx(regression.coef_[0], rel=1e-3)


def test_fit_warns_once_and_returns_nan_when_one_node_has_two_complete_rows():
    data = LINEAR_DATA[:200].assign(z=LINEAR_DATA["y"][:2])
    graph = ga.graph([*EDGES, ("y", "z")])
    with pytest.warns(ga.GraphWarning, match="too few rows to fit 'z': 2 have") as warnings:
        fitted = graph.causal.fit(data)
    assert len(warnings) == 1
    node_fits = fitted.cross_validate()
    assert node_fits["rows"].to_dict() == {"y": 200, "z": 2}
    assert node_fits.loc["z", ["r2", "xent"]].isna().all()
    strengths = fitted.edge_strength()
    assert strengths.loc[EDGES].equals(compute_strengths(data).loc[EDGES])
    assert np.isnan(strengths.loc[("y", "z"), "se"])
    assert np.isnan(fitted.intervention_strength(repeats=2).loc[("y", "z"), "mmd2"])
    assert np.isnan(fitted.to_graph().loc["y", "z"])
    with pytest.raises(ga.GraphError, match="too few rows to fit 'z'"):
        fitted.edge_strength("y", "z")


def test_tables_are_empty_when_graph_has_no_edges():
    fitted = (0 * COLLIDER_GRAPH).causal.fit(LINEAR_DATA)
    assert fitted.cross_validate().empty
    assert fitted.edge_strength().columns.equals(compute_strengths(LINEAR_DATA[:50]).columns)
    assert fitted.intervention_strength().empty


@pytest.mark.parametrize(("name", "min_r2"), [("airfoil", 0.822), ("abalone", 0.568)])
def test_network_fits_real_data_as_well_as_a_trained_network(name, min_r2):
    graph, data = references.load_uci_table(name)
    assert graph.causal.fit(data).cross_validate()["r2"].item() > min_r2
