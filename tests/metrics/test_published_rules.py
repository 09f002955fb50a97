"""The calls that docs/other-tools.md gives for BEELINE and DREAM5 reproduce their metrics."""

import numpy as np
import pytest

import graph_accessor as ga
from tests.metrics.gene_network_rules import (
    compute_beeline_auprc,
    compute_beeline_early_precision,
    compute_dream5_areas,
    sample_network,
    sample_ranking,
)


@pytest.fixture(params=range(8))
def reference_and_ranking(request):
    rng = np.random.default_rng(request.param)
    pairs, reference = sample_network(rng)
    return reference, sample_ranking(rng, pairs)


def test_evaluate_matches_beeline(reference_and_ranking):
    reference, ranking = reference_and_ranking
    estimate = ranking.assign(EdgeWeight=ranking["EdgeWeight"].abs())
    estimate = estimate.groupby(["Gene1", "Gene2"], as_index=False).max().query("EdgeWeight > 0")

    genes = {*reference["Gene1"], *reference["Gene2"]}
    auprc = reference.causal.evaluate(estimate, "beeline_auprc", among=genes).item()
    assert auprc == pytest.approx(compute_beeline_auprc(reference, ranking))

    expected, _ = compute_beeline_early_precision(reference, ranking, regulators_only=False)
    assert reference.causal.early_precision(estimate, among="all") == pytest.approx(expected)

    metrics = ["early_precision", "early_precision_ratio"]
    actual = reference.causal.evaluate(estimate, metrics, among="regulators")
    expected = compute_beeline_early_precision(reference, ranking, regulators_only=True)
    assert actual.tolist() == pytest.approx(expected)


def test_evaluate_matches_dream5(reference_and_ranking):
    reference, ranking = reference_and_ranking
    estimate = ranking.drop_duplicates(["Gene1", "Gene2"])
    estimate = estimate.assign(EdgeWeight=range(len(estimate), 0, -1))
    actual = reference.causal.evaluate(estimate, ["auroc", "dream5_aupr"], among="regulators")
    assert actual.tolist() == pytest.approx(compute_dream5_areas(reference, ranking))


def test_agreement_of_top_edges_equals_jaccard_of_sets():
    rng = np.random.default_rng(0)
    pairs, _ = sample_network(rng)
    pairs = pairs.query("Gene1 != Gene2")
    runs = [pairs.assign(EdgeWeight=rng.random(len(pairs))) for _ in range(3)]
    top_sets = [set(run.nlargest(20, "EdgeWeight").index) for run in runs]
    expected = [[len(left & right) / len(left | right) for right in top_sets] for left in top_sets]
    assert runs[0].causal.jaccard(runs[1], top=20) == expected[0][1]
    actual = ga.stack(runs).causal.threshold(top=20).causal.agreement("run", metric="jaccard")
    np.testing.assert_allclose(actual, expected)
