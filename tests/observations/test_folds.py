"""User-supplied folds and groups."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

import graph_accessor as ga
from tests.mechanisms.models import (
    COLLIDER_GRAPH,
    CONFOUNDED_GRAPH,
    sample_binary_treatment_data,
    sample_collider_data,
    sample_grouped_data,
    sample_logistic_data,
)

# Of 600 rows, the folds cover only the first 300. The noise of the others is ten times as large.
LOW_NOISE_FOLDS = list(KFold(3).split(np.arange(300)))
NOISE_STD = np.repeat([1, 10], 300)


def test_r2_uses_the_variance_of_the_held_out_rows():
    noise = sample_collider_data(lambda x, w, e: NOISE_STD * e, 600)
    node_fits = COLLIDER_GRAPH.causal.fit(noise, cv=LOW_NOISE_FOLDS).cross_validate()
    assert node_fits.loc["y", "r2"] == pytest.approx(0, abs=0.03)

    data = sample_collider_data(lambda x, w, e: x + NOISE_STD * e, 600)
    actual = COLLIDER_GRAPH.causal.fit(data, cv=LOW_NOISE_FOLDS).edge_strength()
    expected = COLLIDER_GRAPH.causal.fit(data[:300], cv=LOW_NOISE_FOLDS).edge_strength()
    assert actual.drop(columns="rows").equals(expected.drop(columns="rows"))


def test_simulate_uses_the_noise_of_all_rows_when_folds_omit_some():
    data = sample_collider_data(lambda x, w, e: x + NOISE_STD * e, 600)
    simulated = COLLIDER_GRAPH.causal.fit(data, cv=LOW_NOISE_FOLDS).simulate(20_000)
    assert simulated["y"].std() == pytest.approx(data["y"].std(), rel=0.03)


def test_fit_stratifies_folds_by_the_discrete_child():
    data = sample_logistic_data(200).eval("w = w > 2")
    cv = StratifiedKFold(4)
    expected = [test.tolist() for _, test in cv.split(data, data["y"])]
    assert [fold.test.tolist() for fold in COLLIDER_GRAPH.causal.fit(data, cv=cv).folds] == expected


def test_effect_stratifies_folds_by_the_treatment():
    data = sample_binary_treatment_data(300).sort_values("t")
    cv = StratifiedKFold(4)
    explicit_folds = cv.split(data, data["t"])
    actual = CONFOUNDED_GRAPH.causal.effect(data, "t", "y", model="linear", cv=cv)
    expected = CONFOUNDED_GRAPH.causal.effect(data, "t", "y", model="linear", cv=explicit_folds)
    assert actual.ate == expected.ate


def test_fit_assigns_groups_to_folds_like_group_k_fold():
    data = sample_grouped_data(subject_count=13, visit_count=4)
    expected = GroupKFold(5, shuffle=True, random_state=3).split(data, groups=data["subject"])
    actual = COLLIDER_GRAPH.causal.fit(data, groups="subject", seed=3).folds
    assert [fold.test.tolist() for fold in actual] == [test.tolist() for _, test in expected]


def test_resample_keeps_index_levels_named_block_or_group():
    index = pd.MultiIndex.from_product([list("ab"), range(9)], names=["block", "group"])
    level_names = []

    def record_level_names(sample):
        level_names.append(sample.index.names)
        return COLLIDER_GRAPH

    data = sample_collider_data(lambda x, w, e: e, 18).set_axis(index)
    ga.resample(data, record_level_names, scheme="blocks", groups="block", runs=1)
    ga.resample(data, record_level_names, groups=np.arange(18) // 3, runs=1)
    assert level_names == [["block", "block_", "group"], ["group_", "block", "group"]]
