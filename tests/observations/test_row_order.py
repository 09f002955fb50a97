"""With a time axis, results do not depend on the order of the rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import graph_accessor as ga
from tests.observations.designs import LAGGED_CHAIN, sample_dated_series, sample_visits

STATIC_CHAIN = ga.graph([("x", "y"), ("y", "z")])


@pytest.mark.parametrize(
    ("data", "time"),
    [(sample_dated_series(200), None), (sample_visits(30), "month")],
    ids=["series", "visits"],
)
def test_results_are_equal_after_shuffling(data, time):
    def compute_results(rows):
        fitted = LAGGED_CHAIN.causal.fit(rows, time=time, n_jobs=1)
        do = {"y": rows["x"] > 0}
        effect = STATIC_CHAIN.causal.effect(
            rows, "y", "z", adjust_for=["x"], time=time, model="linear", n_jobs=1
        )
        return [
            fitted.edge_strength(),
            fitted.compare({"chain": LAGGED_CHAIN}, new=rows, do=do),
            pd.concat([rows.iloc[fold.test] for fold in fitted.folds]),
            rows.iloc[fitted.design.time_order],
            LAGGED_CHAIN.causal.falsify(rows, time=time, n_jobs=1).table,
            pd.DataFrame({"ate": [effect.ate], "se": effect.se}),
        ]

    shuffled = data.sample(frac=1, random_state=0)
    for actual, expected in zip(compute_results(shuffled), compute_results(data), strict=True):
        pd.testing.assert_frame_equal(actual, expected)


def test_row_results_and_user_folds_refer_to_the_original_rows():
    data = sample_dated_series(200).eval("y = y > 0")
    shuffled = data.sample(frac=1, random_state=0)
    expected, actual = (
        STATIC_CHAIN.causal.effect(rows, "y", "z", adjust_for=["x"], model="linear").propensity
        for rows in (data, shuffled)
    )
    pd.testing.assert_series_equal(actual, expected[shuffled.index])

    folds = STATIC_CHAIN.causal.fit(shuffled, cv=KFold(4)).folds
    assert np.concatenate([fold.test for fold in folds]).tolist() == list(range(200))
