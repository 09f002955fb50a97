"""How well each check without a truth picks the best algorithm: the table in docs/data.md."""

import warnings

import numpy as np
import pandas as pd

import graph_accessor as ga

SETTINGS = {
    "linear, Gaussian": {},
    "linear, uniform": {"noise": "uniform"},
    "non-linear": {"mechanism": "additive"},
}


def build_algorithms():
    from causallearn.search.ConstraintBased.PC import pc
    from causallearn.search.ScoreBased.GES import ges
    from lingam import DirectLiNGAM

    return {
        "PC 0.01": lambda data: pc(data.to_numpy(), 0.01, show_progress=False),
        "PC 0.2": lambda data: pc(data.to_numpy(), 0.2, show_progress=False),
        "GES": lambda data: ges(data.to_numpy()),
        "DirectLiNGAM": lambda data: DirectLiNGAM().fit(data),
    }


def compute_violated_fraction(graph, data):
    try:
        return graph.causal.falsify(data, permutations=0, n_jobs=1).table["violated"].mean()
    except ga.GraphError:
        return np.nan


def iter_selection_records(problem):
    """Yield for each check whether it selects a best algorithm, and the excess `class_shd`."""
    data = problem.data
    algorithms = build_algorithms()
    training_row_count = problem.settings["rows"] // 2
    graphs = {
        name: ga.graph(discover(data), nodes=data.columns) for name, discover in algorithms.items()
    }
    true_shd = pd.Series(
        {name: problem.truth.causal.shd(graph, on="class") for name, graph in graphs.items()}
    )
    fitted = (0 * problem.truth).causal.fit(data[:training_row_count], n_jobs=1)
    losses = {
        "incompatibility": ga.incompatibility(data, algorithms, subsets=10)["shd"],
        "falsify": pd.Series(
            {name: compute_violated_fraction(graph, data) for name, graph in graphs.items()}
        ),
        "likelihood": -fitted.compare(graphs, new=data[training_row_count:])["likelihood_gain"],
        "at random": 0 * true_shd,
    }
    for check, loss in losses.items():
        # A graph that cannot be checked ranks last, and tied graphs are averaged.
        excess = (true_shd - true_shd.min())[
            loss.round(9).rank(method="min", na_option="bottom") == 1
        ]
        yield {"check": check, "best": (excess == 0).mean(), "excess": excess.mean()}


def main(repeats=20):
    records = []
    with warnings.catch_warnings(action="ignore"):
        for name, options in SETTINGS.items():
            for problem in ga.problems(nodes=8, degree=3, rows=1000, repeats=repeats, **options):
                records += [{"data": name, **record} for record in iter_selection_records(problem)]
            setting_table = pd.DataFrame(records).query("data == @name").drop(columns="data")
            print(
                name,
                setting_table.groupby("check").agg(["mean", "sem"]).round(2),
                sep="\n",
                flush=True,
            )
    summary = pd.DataFrame(records).drop(columns="data").groupby("check").agg(["mean", "sem"])
    print("all", summary.round(2), sep="\n")
