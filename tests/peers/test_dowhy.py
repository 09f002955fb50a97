"""Our accessor beside the real DoWhy's, in both import orders."""

import subprocess
import sys

import pytest

PROGRAM = """
import numpy as np, pandas as pd
truth = ga.graph([("z", "t"), ("z", "y"), ("t", "y")])
assert truth.causal.shd(truth.T) == 3
rng = np.random.default_rng(0)
data = pd.DataFrame({"z": rng.normal(size=200), "t": rng.random(200) < 0.5, "y": rng.random(200)})
types = {"z": "c", "t": "b", "y": "c"}
sample = data.causal.do(x={"t": 1}, variable_types=types, outcome="y", common_causes=["z"])
assert sample["t"].all()
"""


@pytest.mark.parametrize(
    "imports",
    [
        "import dowhy.api; import graph_accessor as ga",
        "import graph_accessor as ga; import dowhy.api; ga.register()",
    ],
)
def test_accessor_coexists_with_dowhy(imports):
    result = subprocess.run([sys.executable, "-c", imports + PROGRAM], capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
