"""Evaluate three ranked lists of regulators and targets against a reference network."""

from pathlib import Path

import graph_accessor as ga

DATA_DIRECTORY = Path(__file__).parent / "data"
OUTPUT_DIRECTORY = Path("output")
OUTPUT_DIRECTORY.mkdir(exist_ok=True)

reference = ga.read(DATA_DIRECTORY / "genes_reference.csv", form="table").causal
names = ["correlation", "regression", "forest"]
rankings = {name: ga.read(DATA_DIRECTORY / f"genes_{name}.tsv", form="table") for name in names}
metrics = ["auroc", "average_precision", "early_precision"]
metrics += ["average_precision_ratio", "early_precision_ratio"]
print(reference.evaluate(rankings, metrics, among="regulators").round(2).to_string())
reference.plot_roc(rankings, among="regulators", save=OUTPUT_DIRECTORY / "genes_roc.png")
reference.plot_precision_recall(
    rankings, among="regulators", save=OUTPUT_DIRECTORY / "genes_precision.png"
)
