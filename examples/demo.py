"""Evaluate four algorithms' estimates on the Sachs protein data against the published network."""

from pathlib import Path

import graph_accessor as ga

DATA_DIRECTORY = Path(__file__).parent / "data"
OUTPUT_DIRECTORY = Path("output")
OUTPUT_DIRECTORY.mkdir(exist_ok=True)

truth = ga.read(DATA_DIRECTORY / "sachs_truth.csv")
estimates = {
    "PC": ga.read(DATA_DIRECTORY / "causallearn_pc.csv", convention="causal-learn"),
    "GES": ga.read(DATA_DIRECTORY / "causallearn_ges.csv", convention="causal-learn"),
    "FCI": ga.read(DATA_DIRECTORY / "causallearn_fci.csv", convention="causal-learn"),
    "DirectLiNGAM": ga.read(DATA_DIRECTORY / "lingam_directlingam.csv", convention="lingam"),
}
print(truth.causal.evaluate(estimates).round(3).to_string(), end="\n\n")

truth_path = OUTPUT_DIRECTORY / "sachs_truth.png"
comparison_path = OUTPUT_DIRECTORY / "sachs_heatmaps.png"
truth.causal.heatmap(title="The published network", save=truth_path)
truth.causal.heatmap(estimates, save=comparison_path)
print(f"Heatmaps: {truth_path}, {comparison_path}")

ga.report(estimates, OUTPUT_DIRECTORY / "sachs_report.html", truth=truth)
print(f"Report:   {OUTPUT_DIRECTORY / 'sachs_report.html'}")
