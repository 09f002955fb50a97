"""Rank graphs by how well they predict the experiments of Sachs et al. (2005).

    python examples/sachs_experiments.py FILE

FILE is sachs.2005.continuous.discrete.experimental.mixed.maximum.2.txt, from real/sachs in
https://github.com/cmu-phil/example-causal-datasets.
"""

import sys
from pathlib import Path

import pandas as pd

import graph_accessor as ga

DATA_DIRECTORY = Path(__file__).parent / "data"
DRUGS_BY_TARGET = {
    "akt": ["aktinhib"],
    "pkc": ["g0076", "pma"],
    "pip2": ["psitect"],
    "mek": ["u0126"],
    "pka": ["b2camp"],
}


def main(path):
    data = pd.read_csv(path, sep="\t").query("ly == 0")  # the target of ly was not measured
    do = pd.DataFrame({node: data[drugs].any(axis=1) for node, drugs in DRUGS_BY_TARGET.items()})
    is_experiment = do.any(axis=1)
    consensus = ga.read(DATA_DIRECTORY / "sachs_truth.csv")
    # The tools saw all rows, the experiments too, which gives their graphs an advantage here.
    graphs = {
        "consensus": consensus,
        "its CPDAG": consensus.causal.cpdag(),
        "PC": ga.read(DATA_DIRECTORY / "causallearn_pc.csv", convention="causal-learn"),
        "GES": ga.read(DATA_DIRECTORY / "causallearn_ges.csv", convention="causal-learn"),
        "DirectLiNGAM": ga.read(DATA_DIRECTORY / "lingam_directlingam.csv", convention="lingam"),
        "NOTEARS": ga.read(DATA_DIRECTORY / "gcastle_notears.weights.csv").causal.threshold(0.3),
        "empty": 0 * consensus,
    }
    fitted = consensus.causal.fit(data[~is_experiment])
    table = fitted.compare(graphs, new=data[is_experiment], do=do[is_experiment])
    print(f"Fitted on {(~is_experiment).sum():,} rows, and scored on {is_experiment.sum():,}.")
    columns = ["edges", "dags", "likelihood_gain", "difference", "difference_se"]
    print(table[columns].sort_values("difference", ascending=False).round(3))
    print("The standard errors count cells, not experiments, of which there are only six.")
    return table


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(sys.argv[1])
    else:
        print(__doc__)
