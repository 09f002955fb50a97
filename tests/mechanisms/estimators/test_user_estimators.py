"""scikit-learn estimators as mechanisms: compatibility, reproducibility and pickling."""

import pickle
import tracemalloc

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, StackingClassifier, StackingRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge, TweedieRegressor
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeRegressor

import graph_accessor as ga
from tests.mechanisms.models import (
    COLLIDER_GRAPH,
    CONFOUNDED_GRAPH,
    sample_binary_treatment_data,
    sample_collider_data,
    sample_job_training_problem,
    sample_logistic_data,
)

COUNT_DATA = sample_collider_data(
    lambda x, w, e: np.random.default_rng(1).poisson(np.exp(1 + x / 2)), 400
)
STACKING_CLASSIFIER = StackingClassifier([("one", LogisticRegression())], cv=2)


def cross_validate_child(data, model):
    return COLLIDER_GRAPH.causal.fit(data, model=model, cv=2, n_jobs=1).cross_validate().loc["y"]


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(Ridge(), {"alpha": np.geomspace(1, 100, 8)}, cv=ShuffleSplit(1, test_size=3)),
        GridSearchCV(Pipeline([("m", Ridge())]), {"m": [ExtraTreeRegressor(max_depth=3)]}, cv=2),
        StackingRegressor([("one", Ridge())], cv=KFold(2, shuffle=True)),
    ],
)
def test_fit_seeds_every_component_without_modifying_the_model(model):
    original_repr = repr(model)
    assert len({cross_validate_child(COUNT_DATA, model)["mse"] for _ in range(3)}) == 1
    assert repr(model) == original_repr


@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingRegressor(loss="poisson", max_iter=15, max_depth=2),
        TweedieRegressor(power=1.5, alpha=0),
        make_pipeline(StandardScaler(), PoissonRegressor(alpha=0)),
        GridSearchCV(PoissonRegressor(), {"alpha": [0, 1]}, cv=2),
        TransformedTargetRegressor(Ridge(), func=np.sqrt, inverse_func=np.square),
    ],
)
def test_fit_supports_regressors_that_require_a_nonnegative_target(model):
    assert cross_validate_child(COUNT_DATA, model)["r2"] > 0.3


@pytest.mark.parametrize(
    "model", [STACKING_CLASSIFIER, MultinomialNB(), make_pipeline(MultinomialNB())]
)
def test_fit_supports_stacked_and_nonnegative_input_classifiers(model):
    assert (
        cross_validate_child(sample_logistic_data(400).eval("x = x > 0"), model)["xent_gain"] > 0.1
    )


def test_effect_uses_a_stacking_classifier_for_the_propensity():
    data = sample_binary_treatment_data(300)

    def estimate_propensity(classifier):
        model = ("linear", classifier)
        return CONFOUNDED_GRAPH.causal.effect(data, "t", "y", model=model, cv=KFold(2)).propensity

    propensity = estimate_propensity(STACKING_CLASSIFIER)
    assert not propensity.equals(estimate_propensity("network"))
    assert propensity.corr(data["z"]) > 0.7


def test_fit_error_names_the_estimator():
    with pytest.raises(ga.GraphError, match="PoissonRegressor could not be fitted"):
        cross_validate_child(sample_collider_data(lambda x, w, e: e, 50), PoissonRegressor())


@pytest.mark.parametrize("model", ["network", "linear", "xgboost", Ridge()])
def test_fitted_can_be_pickled_with_its_cached_models(model):
    _, data = sample_job_training_problem(120)
    data["constant"] = 1.0
    graph = ga.graph([("re74", "re75"), ("re75", "treat"), ("treat", "constant")])
    fitted = graph.causal.fit(data, model=model, cv=KFold(2).split(data), n_jobs=1)
    strengths = fitted.edge_strength()
    simulated = fitted.simulate(50)
    unpickled = pickle.loads(pickle.dumps(fitted))
    assert unpickled.edge_strength().equals(strengths)
    assert unpickled.simulate(50).equals(simulated)
    assert unpickled.mmd2() == fitted.mmd2()


def test_results_can_be_pickled():
    data = sample_binary_treatment_data(100)
    for result in (
        CONFOUNDED_GRAPH.causal.effect(data, "t", "y", model="linear", cv=KFold(2)),
        CONFOUNDED_GRAPH.causal.falsify(data, permutations=2),
        CONFOUNDED_GRAPH.causal.fit(data, model="linear").edge_strength("t", "y"),
    ):
        assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_network_uses_under_300_bytes_per_row_when_child_is_discrete():
    rows = np.arange(100_000)
    fitted = COLLIDER_GRAPH.causal.fit(
        sample_logistic_data(len(rows)), cv=[(rows[5000:], rows[:5000])], n_jobs=1
    )
    tracemalloc.start()
    gain = fitted.cross_validate().loc["y", "xent_gain"]
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert gain == pytest.approx(0.231, abs=0.02)
    assert peak_bytes < 300 * len(rows)
