"""What does a wrong edge cost? The effect that each graph implies, beside the true one."""

from pathlib import Path

import numpy as np
import pandas as pd

import graph_accessor as ga

EDGES = [
    ("age", "drug"),
    ("age", "pain"),
    ("weight", "pain"),
    ("drug", "sleep"),
    ("sleep", "pain"),
    ("drug", "pain"),
]
NODES = ["age", "weight", "drug", "sleep", "pain"]


def build_graph(drop=(), add=()):
    """Return the true graph without the edges in `drop` and with those in `add`."""
    return ga.graph([*(edge for edge in EDGES if edge not in drop), *add], nodes=NODES)


def simulate_patients(seed, row_count=1500):
    """Return simulated patients, and the drug's true effect on the pain of each."""
    rng = np.random.default_rng(seed)
    age, weight, drug_noise, sleep_noise, pain_noise = rng.normal(size=(5, row_count))
    drug = age + 2 * drug_noise > 0
    sleep = drug + sleep_noise
    direct_effect = -1 + np.sin(2 * weight)
    pain = age + weight - sleep + drug * direct_effect + pain_noise
    data = pd.DataFrame(dict(zip(NODES, [age, weight, drug, sleep, pain], strict=True)))
    return data, pd.Series(direct_effect - 1)


truth = build_graph()
graphs = {
    "right": truth,
    "no weight": build_graph(drop=[("weight", "pain")]),
    "no confounder": build_graph(drop=[("age", "pain")]),
    "sleep reversed": build_graph(drop=[("drug", "sleep")], add=[("sleep", "drug")]),
}

data, true_effects = simulate_patients(seed=0)
effects = {name: graph.causal.effect(data, "drug", "pain") for name, graph in graphs.items()}
table = pd.DataFrame(
    {
        "shd": truth.causal.shd(graphs),
        "adjusted for": {
            name: ", ".join(effect.adjustment_set) for name, effect in effects.items()
        },
        "ate": {name: effect.ate for name, effect in effects.items()},
        "ci_low": {name: effect.ci_low for name, effect in effects.items()},
        "ci_high": {name: effect.ci_high for name, effect in effects.items()},
        "true ate": true_effects.mean(),
        "pehe": ga.pehe(true_effects, effects),
    }
)
print(table.round(2).to_string(), end="\n\n")

# An estimator is a graph with a model. Each simulated study is one problem to rank them on.
estimators = {name: (graph, "network") for name, graph in graphs.items()}
estimators["right, linear"] = (truth, "linear")
pehe_by_study = []
for seed in range(12):
    data, true_effects = simulate_patients(seed)
    effects = {
        name: graph.causal.effect(data, "drug", "pain", model=model)
        for name, (graph, model) in estimators.items()
    }
    pehe_by_study.append(ga.pehe(true_effects, effects))
ranking = ga.rank(pd.DataFrame(pehe_by_study, index=range(len(pehe_by_study))), better="lower")
print(ranking)

plot_path = Path("output") / "effects_ranking.png"
plot_path.parent.mkdir(exist_ok=True)
ranking.plot(title="PEHE", save=plot_path)
print(f"Diagram: {plot_path}")
