"""Invalid and unusual input to the methods that take data."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.svm import SVC

import graph_accessor as ga
from tests.mechanisms.models import (
    COLLIDER_GRAPH,
    CONFOUNDED_GRAPH,
    build_lagged_graph,
    sample_binary_treatment_data,
    sample_collider_data,
    sample_logistic_data,
)

DATA = sample_collider_data(lambda x, w, e: x + e, 60)
ROW_INDICES = np.arange(60)
TREATMENT_DATA = sample_binary_treatment_data(100)
LAGGED_GRAPH = build_lagged_graph(("x", "y", 1), ("x", "y", 2))
CYCLIC_GRAPH = ga.graph([("x", "y"), ("y", "w"), ("w", "x")])


def cross_validate(data=DATA, graph=COLLIDER_GRAPH, **options):
    return graph.causal.fit(data, **options).cross_validate()


def fit_linear(data=DATA, graph=COLLIDER_GRAPH):
    return graph.causal.fit(data, model="linear")


def estimate_effect(data=TREATMENT_DATA, graph=CONFOUNDED_GRAPH, treatment="t", **options):
    return graph.causal.effect(data, treatment, "y", **options)


# Each key is a regular expression for the message of the error that its value raises.
FIT_ERRORS = {
    r"no column.*'x' \(did you mean 'X '": lambda: cross_validate(DATA.rename(columns={"x": "X "})),
    "must be a DataFrame": lambda: cross_validate(DATA.to_numpy()),
    "several columns named 'x'": lambda: cross_validate(DATA[["x", "x", "w", "y"]]),
    r"---.*\.causal\.dag\(\)": lambda: cross_validate(graph=COLLIDER_GRAPH + COLLIDER_GRAPH.T),
    "takes one graph": lambda: cross_validate(
        graph=ga.stack({"a": COLLIDER_GRAPH, "b": COLLIDER_GRAPH})
    ),
    "too few rows to fit 'y': 8 have": lambda: cross_validate(DATA[:8]),
    "too few rows: 3 cannot be split into 5 folds": lambda: cross_validate(DATA[:3]),
    "'w' has no values": lambda: cross_validate(DATA.assign(w=np.nan)),
    "'w' has infinite": lambda: cross_validate(DATA.assign(w=[np.inf, *ROW_INDICES[1:]])),
    "60 levels in 60 rows": lambda: cross_validate(DATA.assign(w=ROW_INDICES.astype(str))),
    "limit is 500": lambda: cross_validate(
        sample_logistic_data().assign(w=np.arange(1500) // 2), discrete="w"
    ),
    "Convert it to real": lambda: cross_validate(DATA.assign(w=pd.date_range("2020", periods=60))),
    "can only be discrete": lambda: cross_validate(DATA.assign(w="a"), discrete={"w": False}),
    r"numbers as strings, together with '\?'": lambda: cross_validate(
        DATA.assign(w=[*map(str, ROW_INDICES[1:] % 20), "?"])
    ),
    "discrete= names": lambda: cross_validate(discrete=["q"]),
    "groups= names": lambda: cross_validate(groups="subject"),
    "one label for each": lambda: cross_validate(groups=[1, 2]),
    "row 0 has no group": lambda: cross_validate(groups=np.append(np.nan, ROW_INDICES[1:])),
    "too few groups": lambda: cross_validate(groups=ROW_INDICES % 5, cv=6),
    "cv must be at least 2.*got 1": lambda: cross_validate(cv=1),
    "number of folds or": lambda: cross_validate(cv=2.5),
    "could not split": lambda: cross_validate(cv=KFold(61)),
    "each row, and each group": lambda: cross_validate(cv=[(ROW_INDICES, ROW_INDICES[:5])]),
    "such as GroupKFold": lambda: cross_validate(
        cv=list(KFold().split(ROW_INDICES)), groups=ROW_INDICES % 10
    ),
    "did you mean 'linear'": lambda: cross_validate(model="liner"),
    "an instance of": lambda: cross_validate(model=Ridge),
    "is a classifier": lambda: cross_validate(model=LogisticRegression()),
    "has no predict_proba": lambda: cross_validate(sample_logistic_data(60), model=SVC()),
    "seed must": lambda: cross_validate(seed=None),
    "n_jobs must": lambda: cross_validate(n_jobs=0),
    "repeats within a series": lambda: cross_validate(
        DATA.set_axis(pd.date_range("2020", periods=30).repeat(2)), LAGGED_GRAPH
    ),
}
STRENGTH_ERRORS = {
    "no edge y → x": lambda: fit_linear().edge_strength("y", "x"),
    "pass both cause and effect": lambda: fit_linear().edge_strength("x"),
    "Choose one with lag=": lambda: fit_linear(graph=LAGGED_GRAPH).edge_strength("x", "y"),
    "did you mean 'partial_r2'": lambda: fit_linear().to_graph("partial_r"),
}
COMPARISON_ERRORS = {
    "graph 'small'.*'w'": lambda: fit_linear().compare({"small": ga.graph([("x", "y")])}),
    "describe the rows of new=": lambda: fit_linear().compare({"a": COLLIDER_GRAPH}, do=["x"]),
    r"write do=\['x'\]": lambda: fit_linear().compare(
        {"a": COLLIDER_GRAPH}, new=DATA, do={"x": 1.0}
    ),
    "do= names nodes.*'q'": lambda: fit_linear().compare({"a": COLLIDER_GRAPH}, new=DATA, do="q"),
    "'y' has 2 in the new rows": lambda: fit_linear(sample_logistic_data(60)).compare(
        {"a": COLLIDER_GRAPH}, new=DATA.assign(y=2)
    ),
    "those of new= too": lambda: COLLIDER_GRAPH.causal.fit(DATA, groups=ROW_INDICES // 2).compare(
        {"a": COLLIDER_GRAPH}, new=DATA
    ),
}
SIMULATION_ERRORS = {
    "lagged edges": lambda: fit_linear(graph=LAGGED_GRAPH).simulate(5),
    "rows must": lambda: fit_linear().simulate(-1),
    "do= names": lambda: fit_linear().simulate(5, do={"q": 1}),
    "finite number": lambda: fit_linear().simulate(5, do={"x": np.nan}),
    "no level 2 in the data": lambda: fit_linear(sample_logistic_data(60)).simulate(5, do={"y": 2}),
    "Pass a range": lambda: fit_linear().simulate(5, given={"x": 1.0}),
    "too few rows satisfy given=.*: 0 of": lambda: fit_linear().simulate(5, given={"x": (50, 60)}),
    "sample needs a DAG": lambda: CYCLIC_GRAPH.causal.sample(5),
    "noise='normal' is not": lambda: COLLIDER_GRAPH.causal.sample(5, noise="normal"),
    "overflow": lambda: (1e200 * CONFOUNDED_GRAPH.astype(float)).causal.sample(5),
}
DIAGNOSTIC_ERRORS = {
    "falsify needs a DAG.*'x' --> 'y'": lambda: CYCLIC_GRAPH.causal.falsify(DATA),
    r"alpha must be in \(0, 1\), got 5": lambda: COLLIDER_GRAPH.causal.falsify(DATA, alpha=5),
    "the tests need 20": lambda: COLLIDER_GRAPH.causal.falsify(DATA[:10]),
    "lags together with hidden": lambda: build_lagged_graph(("(u)", "y", 1)).causal.falsify(DATA),
    "keeps 3 of the 3": lambda: ga.incompatibility(DATA, lambda data: [], fraction=1),
}
EFFECT_ERRORS = {
    "the 3 levels 0, 1, 2. Specify the two": lambda: estimate_effect(
        TREATMENT_DATA.assign(t=TREATMENT_DATA.index % 3), discrete="t"
    ),
    "treated= needs.*'z' is continuous": lambda: estimate_effect(treatment="z", treated=1),
    "target='treated' needs": lambda: estimate_effect(treatment="z", target="treated"),
    "did you mean 'treated'": lambda: estimate_effect(target="Treated"),
    "'t' does not vary given": lambda: estimate_effect(
        TREATMENT_DATA.eval("t = 2 * z"), model="linear"
    ),
    "leaves the path 't' <-- 'z' --> 'y' open": lambda: estimate_effect(adjust_for=[]),
    "Both arms need rows": lambda: estimate_effect(TREATMENT_DATA.assign(t=1)),
    "too few rows have 't' = True": lambda: estimate_effect(
        TREATMENT_DATA.assign(t=TREATMENT_DATA.index < 3)
    ),
    "Specify which is the treatment": lambda: estimate_effect(
        TREATMENT_DATA.replace({"t": {0: "low", 1: "high"}})
    ),
    "treated=5": lambda: estimate_effect(treated=5),
    "3 classes": lambda: estimate_effect(
        TREATMENT_DATA.assign(y=(TREATMENT_DATA.index % 3).astype(str))
    ),
    "exactly once": lambda: estimate_effect(cv=ShuffleSplit(2, random_state=0)),
    "no node 'T'": lambda: estimate_effect(treatment="T"),
    "no causal path leads": lambda: CONFOUNDED_GRAPH.causal.adjustment_set("y", "t"),
    "without lagged edges": lambda: LAGGED_GRAPH.causal.adjustment_set("x", "y"),
    "two different nodes": lambda: estimate_effect(treatment="y"),
    "only one has 'b', 'c'": lambda: ga.pehe(
        pd.Series({"a": 1, "b": 2}), pd.Series({"a": 1, "c": 2})
    ),
    "2 true effects and 3": lambda: ga.ate_error([1, 2], [1, 2, 3]),
    "must have one number for each unit": lambda: ga.pehe([1, 2], [[1], [2]]),
    "dim= must name": lambda: ga.pehe(xr.DataArray(np.eye(2)), xr.DataArray(np.eye(2))),
    "Rename one": lambda: ga.pehe(
        xr.DataArray([1, 2], dims="a"), xr.DataArray([[1, 2]], dims=["m", "b"])
    ),
}
CALL_BY_MESSAGE = (
    FIT_ERRORS
    | STRENGTH_ERRORS
    | COMPARISON_ERRORS
    | SIMULATION_ERRORS
    | DIAGNOSTIC_ERRORS
    | EFFECT_ERRORS
)


@pytest.mark.parametrize("message", CALL_BY_MESSAGE)
def test_invalid_input_raises_an_error_that_names_the_cause(message):
    with pytest.raises(ga.GraphError, match=message):
        CALL_BY_MESSAGE[message]()


def test_fit_neither_modifies_the_data_nor_sees_later_changes():
    data = DATA.copy()
    expected = cross_validate(data)
    unevaluated_fit = COLLIDER_GRAPH.causal.fit(data)
    assert data.equals(DATA)
    data.loc[:, "y"] = 0.0
    assert unevaluated_fit.cross_validate().equals(expected)


@pytest.mark.parametrize("labels", [[0, 1, 2], [("a", 1), ("a", 2), ("b", 1)]])
def test_fit_and_falsify_accept_integer_and_tuple_labels(labels):
    edge = (labels[0], labels[2])
    graph = ga.graph([edge], nodes=labels)
    data = graph.causal.sample(200)
    assert graph.causal.fit(data).edge_strength().index.tolist() == [edge]
    assert graph.causal.fit(data).simulate(3).columns.equals(data.columns)
    assert not graph.causal.falsify(data, permutations=3).falsified
