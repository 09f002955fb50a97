"""PEHE and the ATE error."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.linear_model import LinearRegression

import graph_accessor as ga
from tests.effects.ihdp import load_ihdp
from tests.support import get_shared_path


def test_effect_metrics_match_ihdp_reference():
    data, true, covariates = load_ihdp()
    control, treated = (arm for _, arm in data.groupby("treatment"))
    control_prediction, treated_prediction = (
        LinearRegression().fit(arm[covariates], arm["y_factual"]).predict(data[covariates])
        for arm in (control, treated)
    )
    estimates = {
        "zero": 0,
        "difference_in_means": treated["y_factual"].mean() - control["y_factual"].mean(),
        "ols_per_arm": treated_prediction - control_prediction,
    }
    expected = pd.read_csv(get_shared_path("published/expected_ihdp.csv"), index_col=0)
    assert ga.pehe(true, estimates).to_dict() == pytest.approx(expected["pehe"].to_dict())
    assert ga.pehe(true, estimates, root=True).to_dict() == pytest.approx(
        expected["root_pehe"].to_dict()
    )
    assert ga.ate_error(true, estimates).to_dict() == pytest.approx(
        expected["abs_ate_error"].to_dict()
    )


def test_effect_metrics_broadcast_and_align():
    rng = np.random.default_rng(0)
    true = xr.DataArray(rng.normal(size=(3, 4)), {"seed": [0, 1, 2], "unit": list("abcd")})
    offsets = xr.DataArray([0.0, -2.0], {"method": ["exact", "low"]})
    estimated = (true + offsets).isel(unit=[2, 0, 3, 1], seed=[2, 1, 0])
    assert ga.pehe(true, estimated).transpose("seed", ...).to_numpy() == pytest.approx(
        np.tile([0, 4], (3, 1))
    )
    assert ga.ate_error(true, estimated).mean("seed").to_numpy() == pytest.approx([0, 2])
    single_seed_pehe = ga.pehe(
        true.sel(seed=0).to_series(), estimated.sel(seed=0).rename(unit="row"), dim="row"
    )
    assert single_seed_pehe.to_numpy() == pytest.approx([0, 4])
    assert ga.pehe(true, {"exact": true, "low": true - 2}).sel(
        algorithm="low"
    ).to_numpy() == pytest.approx(4)
    assert ga.pehe(true, estimated.chunk(seed=1)).chunks is not None
    assert np.isnan(ga.pehe([1, 2], [1, np.nan]))
    with pytest.raises(ga.GraphError, match=r"'algorithm'.*Rename it"):
        ga.pehe(true, {"ours": estimated.rename(method="algorithm")})
