"""Draw the figures of docs/plots.md: python examples/gallery.py [DIRECTORY]."""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import graph_accessor as ga

DATA_DIRECTORY = Path(__file__).parent / "data"


def read_sachs_estimates():
    estimates = {
        name: ga.read(DATA_DIRECTORY / f"causallearn_{name.lower()}.csv", convention="causal-learn")
        for name in ("PC", "GES", "FCI")
    }
    return estimates | {
        "DirectLiNGAM": ga.read(DATA_DIRECTORY / "lingam_directlingam.csv", convention="lingam")
    }


def list_figures():
    """Return the file name, the plotting method and its arguments for each figure."""
    truth = ga.read(DATA_DIRECTORY / "sachs_truth.csv").causal
    estimates = read_sachs_estimates()
    fci = estimates["FCI"].causal
    lingam = estimates["DirectLiNGAM"].causal
    runs = ga.read(DATA_DIRECTORY / "sachs_bootstraps.csv", dims=["method", "run"])
    frequency = runs.causal.frequency("run")
    scores = {"scores": {str(matrix["method"].item()): matrix for matrix in frequency}}
    series = ga.read(DATA_DIRECTORY / "series_truth.csv").causal
    saved = json.loads((DATA_DIRECTORY / "tigramite_pcmciplus.json").read_text())
    pcmci = ga.graph(np.array(saved["graph"]), nodes=saved["var_names"], convention="tigramite")
    return [
        ("sachs_comparison", truth.plot, {"estimate": estimates}),
        (
            "sachs_heatmaps",
            truth.heatmap,
            {"estimate": estimates, "columns": 4, "order": "topological"},
        ),
        ("sachs_truth", truth.plot, {"title": "Sachs et al. (2005)"}),
        ("sachs_fci", fci.plot, {"title": "FCI"}),
        ("sachs_lingam", lingam.plot, {"title": "DirectLiNGAM"}),
        ("alarm", ga.read(DATA_DIRECTORY / "alarm.csv").causal.plot, {}),
        ("marks_heatmap", fci.heatmap, {"order": "cluster", "title": "FCI"}),
        ("weights_heatmap", lingam.heatmap, {"order": "topological", "title": "DirectLiNGAM"}),
        ("frequencies", frequency.causal.heatmap, {"weight_label": "share of bootstrap runs"}),
        ("lagged", series.plot, {"estimate": pcmci, "title": "PCMCI+"}),
        ("lagged_heatmap", series.heatmap, {}),
        ("roc", truth.plot_roc, scores),
        ("precision_recall", truth.plot_precision_recall, scores),
        ("sweep", truth.plot_sweep, scores),
        ("baseline", truth.plot_baseline, {"estimate": estimates}),
    ]


def main(output_directory):
    output_directory.mkdir(parents=True, exist_ok=True)
    for name, draw, arguments in list_figures():
        path = output_directory / f"{name}.png"
        with plt.rc_context({"savefig.dpi": 130}):
            plt.close(draw(**arguments, save=path).figure)
        # A palette of 256 colors makes the file much smaller.
        Image.open(path).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(path)
        print(path)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "gallery"))
