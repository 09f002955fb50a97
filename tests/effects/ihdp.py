"""The IHDP benchmark, whose individual treatment effects are known."""

import pandas as pd

from tests.support import get_shared_path


def load_ihdp():
    """Return the data, the true effect of each row, and the names of the covariates."""
    data = pd.read_csv(get_shared_path("published/ihdp_replicate1.csv"))
    return data, data["mu1"] - data["mu0"], [f"x{i}" for i in range(1, 26)]
