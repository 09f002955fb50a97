"""`effect` against closed forms, a direct AIPW implementation and published data."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import graph_accessor as ga
from graph_accessor.effects.c_xgboost import fit_c_xgboost
from tests.effects.ihdp import load_ihdp
from tests.mechanisms.models import (
    CONFOUNDED_GRAPH,
    sample_binary_treatment_data,
    sample_job_training_problem,
)
from tests.mechanisms.references import load_lalonde

DATA = sample_binary_treatment_data(2000)
TWO_FOLDS = KFold(2, shuffle=True, random_state=0)  # fixed folds need fewer splits


def estimate_effect(data=DATA, graph=CONFOUNDED_GRAPH, **options):
    return graph.causal.effect(data, "t", "y", n_jobs=1, **options)


@pytest.mark.parametrize("seed", range(8))
def test_adjustment_set_recovers_total_effects_of_linear_model(seed):
    graph = ga.random_dag(6, 9, weight_range=(0.5, 2), random_sign=True, seed=seed)
    total_effects = pd.DataFrame(np.linalg.inv(np.eye(6) - graph), graph.index, graph.columns)
    covariance = total_effects.T @ total_effects
    for (treatment, outcome), true_effect in total_effects.stack().items():
        if treatment != outcome and abs(true_effect) > 1e-9:
            columns = [treatment, *graph.causal.adjustment_set(treatment, outcome)]
            slopes = np.linalg.solve(
                covariance.loc[columns, columns], covariance.loc[columns, outcome]
            )
            assert slopes[0] == pytest.approx(true_effect)


def test_adjustment_set_raises_when_cpdag_is_not_amenable():
    cpdag = ga.graph([("a", "t"), ("z", "t"), ("z", "y"), ("t", "y"), ("a", "b")]).causal.cpdag()
    assert cpdag.causal.adjustment_set("t", "y") == ["z"]
    with pytest.raises(ga.GraphError, match="not identifiable"):
        cpdag.causal.adjustment_set("a", "b")


def test_effect_equals_direct_aipw():
    x = DATA[["w", "z"]].to_numpy()
    t, y = DATA[["t", "y"]].to_numpy().T
    scores = []
    for train, test in KFold(5, shuffle=True, random_state=0).split(x):
        classifier = make_pipeline(StandardScaler(), LogisticRegression()).fit(x[train], t[train])
        propensity = classifier.predict_proba(x[test])[:, 1]
        arms = (train[t[train] == arm] for arm in (0, 1))
        control_mean, treated_mean = (
            LinearRegression().fit(x[rows], y[rows]).predict(x[test]) for rows in arms
        )
        scores += list(
            treated_mean
            - control_mean
            + np.where(
                t[test],
                (y[test] - treated_mean) / propensity,
                (control_mean - y[test]) / (1 - propensity),
            )
        )
    result = estimate_effect(model="linear", cv=KFold(5, shuffle=True, random_state=0))
    assert result.adjustment_set == ("z", "w")
    assert result.ate == pytest.approx(np.mean(scores))
    assert result.se == pytest.approx(np.std(scores, ddof=1) / len(scores) ** 0.5)


def test_effect_intervals_cover_unless_confounder_is_omitted():
    results = [estimate_effect(sample_binary_treatment_data(500, seed)) for seed in range(20)]
    assert sum(result.ci_low < 2 < result.ci_high for result in results) >= 17
    unconfounded_graph = CONFOUNDED_GRAPH.copy()
    unconfounded_graph.loc["z", "y"] = 0
    assert estimate_effect(graph=unconfounded_graph).ci_low > 3


@pytest.mark.parametrize("model", ["network", "xgboost", "c-xgboost", Ridge()])
def test_effect_estimates_individual_effects(model):
    data = DATA.set_axis(DATA.index[::-1])
    result = estimate_effect(data, model=model, cv=TWO_FOLDS)
    assert result.ate == pytest.approx(2, abs=0.25)
    assert ga.pehe(2 + data["w"].sort_index(), result) < 0.5
    assert ga.ate_error(2, result) == abs(result.ate - 2)


def test_effect_handles_arm_labels_and_missing_values():
    data = DATA[:400].assign(t=DATA["t"].map({1: "drug", 0: "placebo"}))
    data.loc[:9, "z"] = np.nan
    default, reversed_arms = (
        estimate_effect(data, model="linear", treated=arm) for arm in (None, "placebo")
    )
    assert "'drug' against 'placebo'" in str(default)
    numeric = estimate_effect(data.assign(t=DATA["t"]), model="linear")
    assert default.ate == pytest.approx(-reversed_arms.ate) == pytest.approx(numeric.ate)
    assert (reversed_arms.rows, reversed_arms.cate.isna().sum()) == (390, 10)


@pytest.mark.parametrize(
    "arms",
    [
        pd.Index(["Untreated", "Treated"]),
        pd.Categorical(["untreated", "treated"]),
        pd.Categorical(["low", "high"], ["low", "high"], ordered=True),
        pd.Index(["no", "yes"]),
        pd.Index([False, True]),
        pd.Index([-1, 0]),
    ],
)
def test_effect_infers_treated_arm_regardless_of_alphabetical_order(arms):
    data = DATA[:200].assign(t=arms.take(DATA["t"][:200]))
    assert estimate_effect(data, model="linear", cv=2).treated == arms[1]


def test_effect_is_risk_difference_when_outcome_is_binary():
    uniform_draws = np.random.default_rng(1).random(len(DATA))
    is_ill = uniform_draws < expit(DATA["t"] + DATA["z"])
    result = estimate_effect(DATA.assign(y=np.where(is_ill, "yes", "no")))
    assert result.ate == pytest.approx((expit(1 + DATA["z"]) - expit(DATA["z"])).mean(), abs=0.05)
    assert "probability of 'yes'" in result.note
    assert estimate_effect(DATA.assign(y=3 + 10 * is_ill)).ate == pytest.approx(10 * result.ate)


def test_effect_interval_ignores_duplicate_rows_within_groups():
    # Without a penalty, copies of the rows change no fitted model, so the results are equal up to
    # the solver's tolerance.
    model = ("linear", LogisticRegression(alpha=0))
    copies = pd.concat([DATA[:300]] * 9)
    grouped = estimate_effect(copies, model=model, groups=copies.index)
    expected = estimate_effect(DATA[:300], model=model)
    assert [grouped.ate, grouped.se] == pytest.approx([expected.ate, expected.se], rel=1e-3)


@pytest.mark.parametrize("edges", [[("z", "t"), ("z", "y")], [("y", "t")]])
def test_effect_is_zero_without_causal_path(edges):
    result = estimate_effect(graph=ga.graph(edges))
    assert (result.ate, result.cate.abs().max()) == (0, 0)
    assert np.isnan([result.se, result.ci_low, result.ci_high]).all()
    assert "ATE 0 by assumption" in str(result)
    assert "[" not in str(result)
    assert "no directed path from 't' to 'y'" in str(result)


def test_effect_warns_of_poor_overlap():
    assert estimate_effect().note == ""
    with pytest.warns(ga.GraphWarning, match="Poor overlap"):
        assert estimate_effect(DATA.assign(t=DATA["z"] > 0), model="linear").poor_overlap > 0.7


@pytest.mark.parametrize("source", [sample_job_training_problem, load_lalonde])
def test_effect_varies_little_with_seed(source):
    graph, data = source()
    results = [graph.causal.effect(data, "treat", "re78", seed=seed, n_jobs=1) for seed in range(5)]
    assert np.std([result.ate for result in results], ddof=1) < 0.12 * results[0].se


def test_effect_warns_when_splits_do_not_converge(monkeypatch):
    monkeypatch.setattr("graph_accessor.effects.cross_fit.MAX_SPLIT_COUNT", 2)
    with pytest.warns(ga.GraphWarning, match="still moves with the seed"):
        estimate_effect(DATA[:100], cv=2)


@pytest.mark.filterwarnings("ignore:Poor overlap")
def test_c_xgboost_converges_to_the_true_effect_on_ihdp(monkeypatch):
    # The trees do not subsample, so on fixed folds they are the same in every split. Only the
    # propensity model depends on the split's seed, and caching the trees saves half a minute.
    trees_by_fold = {}

    def fit_trees_once(inputs, outcomes, treatments, seed):
        fold_key = outcomes.tobytes()
        if fold_key not in trees_by_fold:
            trees_by_fold[fold_key] = fit_c_xgboost(inputs, outcomes, treatments, seed)
        return trees_by_fold[fold_key]

    monkeypatch.setattr("graph_accessor.effects.nuisances.fit_c_xgboost", fit_trees_once)
    data, true_effects, covariates = load_ihdp()
    edges = [(x, node) for x in covariates for node in ("treatment", "y_factual")]
    graph = ga.graph([*edges, ("treatment", "y_factual")])
    folds = KFold(5, shuffle=True, random_state=0)
    result = graph.causal.effect(
        data, "treatment", "y_factual", model="c-xgboost", cv=folds, n_jobs=1
    )
    assert len(trees_by_fold) == 5
    assert "still moves with the seed" not in result.note
    assert result.ci_low < true_effects.mean() < result.ci_high
    # The outcomes have unit noise, so this is the standard error of a randomized trial.
    trial_se = np.sqrt((1 / data["treatment"].value_counts()).sum())
    assert [result.ate, result.cate.mean()] == pytest.approx(
        [true_effects.mean()] * 2, abs=3 * trial_se
    )
