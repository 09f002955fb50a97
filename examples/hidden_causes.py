"""Evaluate real FCI output on data in which four of ALARM's common causes were not measured."""

from pathlib import Path

import graph_accessor as ga

DATA_DIRECTORY = Path(__file__).parent / "data"
OUTPUT_DIRECTORY = Path("output")
OUTPUT_DIRECTORY.mkdir(exist_ok=True)

latent_nodes = ["LVFAILURE", "ERRCAUTER", "INTUBATION", "PULMEMBOLUS"]
truth = ga.read(DATA_DIRECTORY / "alarm.csv").causal.hide(latent_nodes)
true_pag = truth.causal.pag()
estimates = {
    "FCI": ga.read(DATA_DIRECTORY / "alarm_fci.csv", convention="causal-learn"),
    "perfect": true_pag,
}

print(truth.causal.evaluate(estimates, ["shd", "skeleton_f1", "class_shd", "class_f1"]).round(2))
truth.causal.plot(save=OUTPUT_DIRECTORY / "alarm_hidden.png")
true_pag.causal.plot(
    estimates["FCI"], title="FCI against the true PAG", save=OUTPUT_DIRECTORY / "alarm_fci.png"
)
