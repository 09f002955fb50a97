"""`among` and rectangular frames, compared with scikit-learn and with direct counts."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.metrics import average_precision_score, roc_auc_score

import graph_accessor as ga
from graph_accessor.labeled import parse_edge_columns
from tests.graphs import sample_dag, shuffle_axes, to_labeled_frame

NODE_COUNT = 14
IS_OFF_DIAGONAL = ~np.eye(NODE_COUNT, dtype=bool)


def to_score_table(scores):
    """Return a matrix of scores as an edge table, without its NaN entries."""
    stacked = scores.rename_axis(index="cause", columns="effect").stack()
    return stacked.dropna().reset_index(name="score")


def sample_among_cases(rng, truth):
    """Return a value of `among` of each kind, with the mask of the pairs that it selects."""
    is_cause = rng.random(NODE_COUNT) < 0.5
    is_candidate = rng.random((NODE_COUNT, NODE_COUNT)) < 0.5
    is_regulator = truth.to_numpy().any(axis=1)
    return [
        ("all", IS_OFF_DIAGONAL),
        ("regulators", is_regulator[:, None] & IS_OFF_DIAGONAL),
        (truth.index[is_cause], is_cause[:, None] & IS_OFF_DIAGONAL),
        (shuffle_axes(rng, to_labeled_frame(is_candidate)), is_candidate & IS_OFF_DIAGONAL),
    ]


def compute_expected_ranking_metrics(is_true, scores):
    """Return the ranking metrics of two flat arrays, by metric name."""
    average_precision = average_precision_score(is_true, scores)
    is_top = (scores >= np.sort(scores)[-is_true.sum()]) & (scores > 0)
    return {
        "auroc": roc_auc_score(is_true, scores),
        "average_precision": average_precision,
        "average_precision_ratio": average_precision / is_true.mean(),
        "early_precision": is_true[is_top].mean(),
    }


@pytest.mark.parametrize("seed", range(4))
def test_ranking_metrics_use_only_candidate_pairs_in_every_form(seed, monkeypatch):
    # Odd seeds parse the edge table as a large one.
    monkeypatch.setattr(parse_edge_columns, "_MAX_SHORT_TABLE_ROWS", 10 if seed % 2 else 10**6)
    rng = np.random.default_rng(seed)
    truth = sample_dag(rng, NODE_COUNT, 0.3)
    # The estimate has two extra nodes, and no scores in one row and one column.
    estimate = to_labeled_frame(rng.integers(0, 9, (NODE_COUNT + 2, NODE_COUNT + 2)) / 8)
    estimate.iloc[0] = np.nan
    estimate.iloc[:, 1] = np.nan
    scores = estimate.fillna(-1).to_numpy()[:NODE_COUNT, :NODE_COUNT]
    rectangle = shuffle_axes(rng, estimate).drop(index=["n0", f"n{NODE_COUNT}"], columns="n1")
    estimate_forms = [
        shuffle_axes(rng, estimate),
        to_score_table(estimate),
        rectangle.rename_axis(index="cause"),
        ga.stack([estimate]).chunk(run=1),
    ]
    is_true = truth.to_numpy(bool)
    for among, mask in sample_among_cases(rng, truth):
        pair_mask = np.triu(mask | mask.T)
        expected_by_view = {
            "arcs": compute_expected_ranking_metrics(is_true[mask], scores[mask]),
            "skeleton": compute_expected_ranking_metrics(
                (is_true | is_true.T)[pair_mask], np.maximum(scores, scores.T)[pair_mask]
            ),
        }
        for view, expected in expected_by_view.items():
            for estimate_form in estimate_forms:
                result = truth.causal.evaluate(estimate_form, list(expected), on=view, among=among)
                actual = {metric: np.ravel(result[metric])[0] for metric in expected}
                assert actual == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_confusion_diff_and_sweep_ignore_other_pairs(seed):
    rng = np.random.default_rng(seed)
    truth = sample_dag(rng, NODE_COUNT, 0.3)
    scores = to_labeled_frame(rng.random((NODE_COUNT, NODE_COUNT)) * IS_OFF_DIAGONAL)
    is_true = truth.to_numpy(bool)
    is_estimated = scores.to_numpy() > 0.6
    estimate = to_labeled_frame(is_estimated)
    outcome_masks = (
        is_true & is_estimated,
        ~is_true & is_estimated,
        is_true & ~is_estimated,
        ~is_true & ~is_estimated,
    )
    metrics = ["shd", "f1", "arrowheads_tn", "jaccard"]
    sweep_metrics = [*metrics, "skeleton_tn", "arcs_fpr"]
    for among, mask in sample_among_cases(rng, truth):
        counts = truth.causal.confusion(estimate, on="arcs", among=among)
        assert counts.tolist() == [outcome_mask[mask].sum() for outcome_mask in outcome_masks]

        masked_result = truth.causal.evaluate(
            to_labeled_frame(is_estimated & mask), metrics, among=among
        )
        assert masked_result.equals(truth.causal.evaluate(estimate, metrics, among=among))

        is_wrong = truth.causal.diff(estimate, among=among)["status"] != "correct"
        assert is_wrong.sum() == masked_result["shd"]

        sweep = truth.causal.sweep(scores, sweep_metrics, among=among)
        for threshold, row in sweep[::17].iterrows():
            thresholded = scores.causal.threshold(threshold)
            expected = truth.causal.evaluate(thresholded, sweep_metrics, among=among)
            assert row[sweep_metrics].tolist() == pytest.approx(expected.tolist())


def test_auroc_is_not_inflated_when_ranking_has_few_regulators():
    rng = np.random.default_rng(0)
    genes = [f"g{i}" for i in range(300)]
    truth = pd.DataFrame(rng.random((10, 300)) < 0.1, genes[:10], genes)
    scores = pd.DataFrame(rng.random(truth.shape), truth.index, genes)
    assert truth.causal.auroc(scores) == pytest.approx(0.5, abs=0.05)
    baseline = truth.causal.baseline(scores, "auroc", draws=50)
    assert baseline["chance"].item() == pytest.approx(0.5, abs=0.02)
    assert truth.causal.auroc(2 - truth * 1.0) == 0
    square_truth = truth.reindex(genes, fill_value=False)
    for estimate in (scores, to_score_table(scores), scores.reindex(genes, fill_value=0)):
        assert square_truth.causal.auroc(estimate, among="regulators") == truth.causal.auroc(scores)
        assert square_truth.causal.auroc(estimate, among="all") > 0.9
        with pytest.raises(ga.GraphError, match=r"only 10 of 300.*among="):
            square_truth.causal.auroc(estimate)


def compute_undirected_chance_precision(truth, is_evaluated):
    """Return the expected arc precision of random graphs with the edges of the truth's skeleton.

    Undirected edges lie only on pairs that are evaluated in both directions. An edge that is
    evaluated in one direction counts as directed, and lies on any remaining evaluated pair.
    """
    is_adjacent = truth | truth.T
    is_mutual = is_evaluated & is_evaluated.T
    undirected_arc_count = (is_adjacent & is_mutual).sum()
    directed_arc_count = (is_adjacent & is_evaluated & ~is_mutual).sum()
    undirected_hits = undirected_arc_count * truth[is_mutual].mean()
    free_pair_count = is_evaluated.sum() - undirected_arc_count
    free_density = (truth[is_evaluated].sum() - undirected_hits) / free_pair_count
    hits = undirected_hits + directed_arc_count * free_density
    return hits / (undirected_arc_count + directed_arc_count)


def test_baseline_samples_only_candidate_pairs():
    rng = np.random.default_rng(0)
    truth = sample_dag(rng, NODE_COUNT, 0.3)
    scores = to_labeled_frame(rng.random((NODE_COUNT, NODE_COUNT)))
    is_true = truth.to_numpy(bool)
    metrics = ["arcs_precision", "skeleton_precision"]
    for among, mask in sample_among_cases(rng, truth):
        baseline = truth.causal.baseline(scores, "auroc", among=among, draws=300)
        assert baseline["chance"].item() == pytest.approx(0.5, abs=0.04)

        # The precision of a random graph is the density of the truth on the candidate pairs.
        arc_density = is_true[mask].mean()
        skeleton_density = (is_true | is_true.T)[mask | mask.T].mean()
        baseline = truth.causal.baseline(truth.T, metrics, among=among, draws=300)
        expected = [arc_density, skeleton_density]
        assert baseline["chance"].tolist() == pytest.approx(expected, abs=0.02)

        baseline = truth.causal.baseline(truth.causal.skeleton(), metrics, among=among, draws=300)
        expected = [compute_undirected_chance_precision(is_true, mask), skeleton_density]
        assert baseline["chance"].tolist() == pytest.approx(expected, abs=0.02)


def test_among_regulators_is_resolved_for_each_truth_of_stack():
    rng = np.random.default_rng(0)
    truths = [sample_dag(rng, 8, 0.3) for _ in range(20)]
    estimate = sample_dag(rng, 8)
    actual = ga.stack(truths).causal.fpr(estimate, among="regulators")
    expected = [truth.causal.fpr(estimate, among="regulators") for truth in truths]
    assert actual.to_numpy().tolist() == expected


def test_rectangular_frame_supports_graph_methods_and_keeps_its_shape():
    truth = pd.DataFrame([[0, 1, -1, 0], [1, 0, 0, 1]], list("ab"), list("abcd"))
    assert truth.causal.parents() == {"a": ["b"], "b": ["a"], "c": ["a"], "d": ["b"]}
    assert truth.causal.confusion(truth.causal.edges()).tolist() == [4, 0, 0, 2]
    for unchanged in (
        truth.causal.reverse().causal.reverse(),
        truth.causal.threshold(0, keep_weights=True),
        truth.causal.subgraph(list("abcd")),
        truth.causal.hide([]),
    ):
        assert unchanged.to_numpy().tolist() == truth.to_numpy().tolist()

    stack = ga.stack([truth, truth.iloc[::-1, ::-1], None])
    assert stack.shape == (3, 2, 4)
    for runs in (stack, stack.chunk(run=2)):
        np.testing.assert_array_equal(truth.causal.f1(runs), [1, 1, np.nan])
        np.testing.assert_array_equal(runs.causal.confusion(truth)["tn"], [2, 2, np.nan])
    assert stack[:2].causal.frequency().sel(cause="b", effect="a") == 1

    truth_array = xr.DataArray(truth, dims=["cause", "effect"])
    marked_estimate = truth.replace({0: "", 1: "<=>", -1: "-->"})
    assert truth_array.causal.shd(marked_estimate, on="skeleton") == 0


@pytest.mark.parametrize(
    "data", [pd.DataFrame(np.eye(9, 3)), pd.DataFrame(np.eye(9, 3), columns=list("abc"))]
)
def test_summary_raises_when_frame_holds_observations(data):
    with pytest.raises(ga.GraphError, match="not square"):
        data.causal.summary()


def test_among_is_rejected_by_metrics_of_whole_graphs():
    truth = ga.graph([("a", "b"), ("b", "c")])
    with pytest.raises(ga.GraphError, match="whole graphs"):
        truth.causal.f1(truth, on="ancestors", among=["a"])
    with pytest.warns(ga.GraphWarning, match="whole graphs"):
        assert truth.causal.evaluate(truth, "sid", among=["a"]).isna().all()


def test_among_raises_when_label_is_unknown_or_differs_in_case():
    truth = ga.graph([("a", "b"), ("b", "c")])
    with pytest.raises(ga.GraphError, match="no node 'z'"):
        truth.causal.f1(truth, among=["z"])
    with pytest.raises(ga.GraphError, match="'A'"):
        truth.causal.f1(truth.rename(index={"a": "A"}, columns={"a": "A"}), among="all")


def test_signs_view_counts_edges_with_their_signs():
    truth = pd.DataFrame(
        [("a", "b", "+"), ("b", "a", "-"), ("a", "c", "-"), ("c", "d", "+"), ("b", "d", None)],
        columns=["Gene1", "Gene2", "Type"],
    )
    estimate = ga.graph([("a", "b", 0.5), ("a", "c", 2.0), ("d", "c", 1.0), ("b", "d", -1.0)])
    counts = truth.causal.evaluate(estimate, ["tp", "fp", "fn", "misoriented"], on="signs")
    assert counts.tolist() == [1, 2, 3, 1]
    assert truth.causal.f1(truth, on="signs") == 1
    assert truth.causal.baseline(estimate, "signs_f1", draws=20).notna().all(axis=None)
    with pytest.raises(ga.GraphError, match="no signs"):
        truth.causal.f1(estimate.causal.threshold(0), on="signs")


def test_auroc_matches_scikit_learn_when_matrix_is_large_and_sparse():
    rng = np.random.default_rng(0)
    is_true = np.triu(rng.random((600, 600)) < 0.01, 1)
    has_score = is_true | is_true.T | (rng.random(is_true.shape) < 0.002)
    scores = has_score * rng.integers(-3, 4, is_true.shape) / 4
    is_off_diagonal = ~np.eye(600, dtype=bool)
    expected = roc_auc_score(is_true[is_off_diagonal], abs(scores)[is_off_diagonal])
    assert to_labeled_frame(is_true).causal.auroc(to_labeled_frame(scores)) == pytest.approx(
        expected
    )
