"""Without a true graph: resample whole subjects, and keep the stable edges."""

from pathlib import Path

import numpy as np

import graph_accessor as ga


def discover_graph(sample):
    """Connect variables whose partial correlation is large. Put your own algorithm here."""
    precision = np.linalg.inv(sample.cov())
    is_adjacent = abs(precision) > 0.2 * np.sqrt(
        np.outer(precision.diagonal(), precision.diagonal())
    )
    return is_adjacent & ~np.eye(len(is_adjacent), dtype=bool)


data = ga.random_dag(8, 9, weight_range=(0.2, 0.8)).causal.sample(200)
data["subject"] = np.arange(200) // 5
runs = ga.resample(data, discover_graph, groups="subject", runs=100, convention="row-to-column")
print(runs.causal.frequency_table("run").nlargest(12, "frequency"))
print(runs.causal.stability("run", on="skeleton").to_pandas().round(2))
skeleton_frequency = runs.causal.frequency("run", on="skeleton")
Path("output").mkdir(exist_ok=True)
runs.causal.consensus("run").causal.plot(weights=skeleton_frequency, save="output/consensus.png")
