"""Continuous treatments, the effect on the treated, `adjust_for=` and `possible_effects`."""

import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict

import graph_accessor as ga
from tests.algorithms.brute_force import list_consistent_extensions
from tests.mechanisms.models import (
    CONFOUNDED_GRAPH,
    sample_binary_treatment_data,
    sample_continuous_treatment_data,
)

FAST_OPTIONS = {"model": "linear", "n_jobs": 1}
FOLDS = KFold(3, shuffle=True, random_state=0)


@pytest.mark.parametrize("missing_count", [0, 10])
def test_effect_slope_equals_regression_of_held_out_residuals(missing_count):
    data = sample_continuous_treatment_data(500).assign(z=lambda rows: rows["z"] + 1e6)
    data.loc[: missing_count - 1, "w"] = np.nan
    complete_rows = data.dropna()
    folds = [
        [rows[rows >= missing_count] - missing_count for rows in fold] for fold in FOLDS.split(data)
    ]
    t, y = (
        complete_rows[name]
        - cross_val_predict(
            LinearRegression(), complete_rows[["z", "w"]], complete_rows[name], cv=folds
        )
        for name in "ty"
    )
    result = CONFOUNDED_GRAPH.causal.effect(data, "t", "y", model="linear", cv=FOLDS)
    slope = t @ y / (t @ t)
    assert result.ate == pytest.approx(slope)
    assert result.se == pytest.approx(np.linalg.norm(t * (y - slope * t)) / (t @ t), rel=0.05)
    assert str(result).startswith("t → y: slope")
    assert result.cate.isna().all()


def test_effect_slope_is_unbiased_under_nonlinear_confounding():
    result = CONFOUNDED_GRAPH.causal.effect(sample_continuous_treatment_data(2000), "t", "y")
    assert result.ci_low < 2 < result.ci_high < 2.15
    assert (
        CONFOUNDED_GRAPH.causal.effect(
            sample_continuous_treatment_data(2000), "t", "y", **FAST_OPTIONS
        ).ci_low
        > 2.3
    )
    with pytest.warns(ga.GraphWarning, match="of the variance of 't'"):
        CONFOUNDED_GRAPH.causal.effect(
            sample_continuous_treatment_data(300).eval("t = z + t / 100"), "t", "y", **FAST_OPTIONS
        )


def test_effect_averages_over_treated_rows():
    z, w, noise = np.random.default_rng(0).normal(size=(3, 4000))
    t = np.random.default_rng(1).random(4000) < expit(z)
    data = pd.DataFrame({"z": z, "w": w, "t": t, "y": 3 * z * t + z + noise})
    result = CONFOUNDED_GRAPH.causal.effect(data, "t", "y", target="treated", **FAST_OPTIONS)
    assert result.ate == pytest.approx(3 * z[t].mean(), abs=0.1)
    assert result.ci_low > 1
    assert "ATT" in str(result)


def test_effect_uses_and_validates_adjust_for():
    data = sample_binary_treatment_data(500)
    adjusted = CONFOUNDED_GRAPH.causal.effect(
        data.drop(columns="w"), "t", "y", adjust_for="z", **FAST_OPTIONS
    )
    expected = CONFOUNDED_GRAPH.causal.subgraph(["z", "t", "y"]).causal.effect(
        data, "t", "y", **FAST_OPTIONS
    )
    assert (adjusted.adjustment_set, adjusted.ate) == (("z",), expected.ate)
    with pytest.raises(ga.GraphError, match="'t' lies on or below a causal path"):
        CONFOUNDED_GRAPH.causal.effect(data, "z", "y", adjust_for=["t"])


def compute_shares_by_enumeration(graph, treatment, outcome):
    """Return the share of each adjustment set, counting each parent set of `treatment` once."""
    set_by_parents = {}
    for adjacency in list_consistent_extensions(graph.to_numpy()):
        dag = pd.DataFrame(adjacency, graph.index, graph.columns).causal
        has_path = outcome in dag.descendants(treatment)
        adjustment_set = frozenset(dag.adjustment_set(treatment, outcome)) if has_path else None
        assert (
            set_by_parents.setdefault(frozenset(dag.parents(treatment)), adjustment_set)
            == adjustment_set
        )
    return {
        adjustment_set: count / len(set_by_parents)
        for adjustment_set, count in Counter(set_by_parents.values()).items()
    }


def get_shares(table):
    return {
        nodes if nodes is None else frozenset(nodes): share
        for nodes, share in table[["adjustment_set", "share"]].to_numpy()
    }


@pytest.mark.parametrize("seed", range(12))
def test_possible_effects_shares_match_enumerated_dags(seed):
    dag = ga.random_dag(5, 5 + seed % 5, seed=seed)
    graph = dag.causal.cpdag()
    data = dag.causal.sample(60)
    rng = np.random.default_rng(seed)
    if seed % 2:  # background knowledge, to which Meek's rules have not been applied
        graph = graph.mask((dag.T != 0) & (rng.random(dag.shape) < 0.25), 0)
    for _ in range(3):
        endpoints = rng.permutation(dag.index)[:2]
        table = graph.causal.possible_effects(
            data.rank(), *endpoints, cv=FOLDS, **FAST_OPTIONS
        ).table
        assert get_shares(table) == pytest.approx(compute_shares_by_enumeration(graph, *endpoints))


def test_possible_effects_accounts_for_every_graph_of_stack(tmp_path):
    data = sample_binary_treatment_data(400)
    nodes = list(CONFOUNDED_GRAPH)
    edge_lists = [
        [("t", "y")],
        [("y", "t")],
        [("t", "y", "o-o")],
        [("t", "y"), ("y", "z"), ("z", "t")],
    ]
    runs = ga.stack(
        [*[CONFOUNDED_GRAPH] * 4, None, *(ga.graph(edges, nodes=nodes) for edges in edge_lists)]
    )
    with pytest.warns(ga.GraphWarning, match="for 1 graph"):
        result = runs.causal.possible_effects(data, "t", "y", model="linear")
    table = result.table.set_index("status")
    assert table["share"].tolist() == [1 / 2, *[1 / 8] * 4]
    assert table.loc["no causal path", "ate"] == 0
    assert table.loc[["not identifiable", "invalid graph"], "ate"].isna().all()
    assert table.drop("adjusted")["ci_low"].isna().all()
    single = CONFOUNDED_GRAPH.causal.effect(data, "t", "y", **FAST_OPTIONS)
    assert table.iloc[0][["ate", "ci_low"]].tolist() == pytest.approx([single.ate, single.ci_low])
    assert (result.sign, result.graphs, result.missing) == (None, 8, 1)
    assert repr(pickle.loads(pickle.dumps(result))).startswith("The sign is not settled")
    ax = result.plot(save=tmp_path / "forest.png")
    assert len(ax.get_yticklabels()) == 5
    plotted_effects = [
        x for collection in ax.collections[1::2] for x, _ in collection.get_offsets()
    ]
    assert sorted(plotted_effects) == sorted(table["ate"].dropna())
    settled = runs.isel(run=[0, 5]).causal.possible_effects(data, "t", "y", **FAST_OPTIONS)
    assert (settled.sign, settled.verdict[:19]) == (1, "The sign is settled")


def test_effect_treats_parenthesized_label_as_latent_unless_it_is_a_column():
    graph = CONFOUNDED_GRAPH.causal.hide("z")
    data = sample_binary_treatment_data(400)
    with pytest.raises(ga.GraphError, match=r"'t' <-- '\(z\)' --> 'y'"):
        graph.causal.effect(data, "t", "y")
    assert (
        graph.causal.possible_effects(data, "t", "y").table["status"].item() == "not identifiable"
    )
    expected = CONFOUNDED_GRAPH.causal.effect(data, "t", "y", **FAST_OPTIONS)
    data = data.rename(columns={"z": "(z)"})
    assert graph.causal.effect(data, "t", "y", **FAST_OPTIONS).ate == pytest.approx(expected.ate)
    assert get_shares(graph.causal.possible_effects(data, "t", "y", **FAST_OPTIONS).table) == {
        frozenset(["(z)", "w"]): 1
    }
