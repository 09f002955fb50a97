"""Ranked tables of regulators and genes, beside pandas and scikit-learn."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

import graph_accessor as ga
from tests.benchmarks.timing import compare_timings, measure_peak_bytes

METRIC_NAMES = ["auroc", "average_precision"]


def build_tables(regulator_count, gene_count, fraction=1.0):
    """Return a reference network, and a ranking of a `fraction` of all pairs."""
    rng = np.random.default_rng(0)
    names = pd.Index([f"GENE{i}" for i in range(gene_count)])
    source, target_gene = np.divmod(
        rng.permutation(regulator_count * gene_count).astype(np.int32), gene_count
    )
    is_distinct = source != target_gene
    source = source[is_distinct]
    target_gene = target_gene[is_distinct]
    is_true = rng.random(len(source)) < 10 / regulator_count
    rows = slice(round(fraction * len(source)))
    scores = np.sort(rng.random(len(source), np.float32))[::-1].astype(float)
    reference = pd.DataFrame({"TF": names[source[is_true]], "target": names[target_gene[is_true]]})
    ranking = {
        "TF": names[source[rows]],
        "target": names[target_gene[rows]],
        "importance": scores[rows],
    }
    return reference, pd.DataFrame(ranking)


def evaluate_by_merge(reference, ranking):
    merged_table = ranking.merge(reference.assign(is_true=True), how="left")
    is_true = merged_table["is_true"].notna()
    scores = merged_table["importance"]
    return [roc_auc_score(is_true, scores), average_precision_score(is_true, scores)]


def main():
    for regulator_count, gene_count, fraction in ((300, 10_000, 1), (1500, 20_000, 0.1)):
        reference, ranking = build_tables(regulator_count, gene_count, fraction)
        subject = partial(ga.causal(reference).evaluate, ranking, METRIC_NAMES, among="regulators")
        peer = partial(evaluate_by_merge, reference, ranking)
        assert fraction < 1 or np.allclose(subject(), peer())
        compare_timings(
            f"AUROC and AP, 3,000,000 rows, {fraction:.0%} of the pairs", subject, peer, target=10
        )
        ranking = ranking.sample(frac=1, random_state=0)
        subject = partial(reference.causal.evaluate, ranking, METRIC_NAMES, among="regulators")
        compare_timings(
            "  with the rows in any order",
            subject,
            partial(evaluate_by_merge, reference, ranking),
            target=10,
        )
    reference, ranking = build_tables(1500, 20_000)
    for name, table in (
        ("text", ranking),
        ("categories", ranking.astype({"TF": "category", "target": "category"})),
    ):
        subject = partial(
            reference.causal.evaluate, table, [*METRIC_NAMES, "early_precision"], among="regulators"
        )
        compare_timings(f"those and early precision, 30,000,000 rows of {name}", subject)
        fraction = measure_peak_bytes(subject) / table.memory_usage(deep=True).sum()
        print(f"extra memory / the table's: {fraction:.2f}")
