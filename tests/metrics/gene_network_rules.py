"""Random gene networks, and reference implementations of the BEELINE and DREAM5 metrics.

A reference network is a table with the columns Gene1, Gene2 and Type. A ranking has Gene1, Gene2
and EdgeWeight.
"""

from itertools import product

import numpy as np
import pandas as pd
from sklearn.metrics import auc, precision_recall_curve


def sample_network(rng, regulator_count=5, gene_count=24, edge_count=30):
    """Return a table of all regulator-gene pairs, and a signed reference network on them."""
    genes = [f"g{i}" for i in range(gene_count)]
    pairs = pd.DataFrame(product(genes[:regulator_count], genes), columns=["Gene1", "Gene2"])
    reference = pairs.sample(edge_count, random_state=rng)
    reference = reference.assign(Type=rng.choice(["+", "-"], edge_count))
    return pairs, reference.reset_index(drop=True)


def sample_ranking(rng, pairs):
    """Rank `pairs` with ties, zeros, self-loops, repeated rows, omissions and an unknown gene."""
    extra_pairs = pd.DataFrame({"Gene1": ["g0", "new", "g9"], "Gene2": ["new", "g1", "g2"]})
    ranking = pd.concat([pairs.sample(frac=0.8, random_state=rng), extra_pairs, pairs[:9]])
    weights = rng.integers(-6, 20, len(ranking)) / 8
    return ranking.assign(EdgeWeight=weights).reset_index(drop=True)


def list_evaluated_pairs(reference, *, regulators_only):
    """Return the set of true edges and the list of candidate pairs, both without self-loops."""
    reference_pairs = zip(reference["Gene1"], reference["Gene2"], strict=True)
    true_edges = {(cause, effect) for cause, effect in reference_pairs if cause != effect}
    genes = sorted({*reference["Gene1"], *reference["Gene2"]})
    causes = sorted({cause for cause, _ in true_edges}) if regulators_only else genes
    candidates = [(cause, effect) for cause, effect in product(causes, genes) if cause != effect]
    return true_edges, candidates


def compute_max_weights(ranking):
    """Return the largest absolute weight of each pair, without self-loops."""
    weight_by_pair = {}
    for cause, effect, weight in ranking.to_numpy():
        if cause != effect:
            weight_by_pair[cause, effect] = max(abs(weight), weight_by_pair.get((cause, effect), 0))
    return weight_by_pair


def compute_beeline_auprc(reference, ranking):
    """Return the trapezoidal area under the precision-recall curve. Omitted pairs have weight 0."""
    true_edges, candidates = list_evaluated_pairs(reference, regulators_only=False)
    weight_by_pair = compute_max_weights(ranking)
    is_true = [pair in true_edges for pair in candidates]
    scores = [weight_by_pair.get(pair, 0) for pair in candidates]
    precision, recall, _ = precision_recall_curve(is_true, scores)
    return auc(recall, precision)


def compute_beeline_early_precision(reference, ranking, *, regulators_only):
    """Return the early precision, and its ratio to that of a random ranking."""
    true_edges, candidates = list_evaluated_pairs(reference, regulators_only=regulators_only)
    weight_by_pair = compute_max_weights(ranking)
    if regulators_only:
        weight_by_pair = {
            pair: weight_by_pair[pair] for pair in candidates if pair in weight_by_pair
        }
    weights = sorted(weight_by_pair.values(), reverse=True)
    top_count = min(len(true_edges), len(weights))
    min_nonzero_weight = min(weight for weight in weights if weight)
    threshold = max(weights[top_count - 1], min_nonzero_weight)
    selected = {pair for pair, weight in weight_by_pair.items() if weight >= threshold}
    precision = len(selected & true_edges) / len(selected)
    return precision, precision / (len(true_edges) / len(candidates))


def compute_dream5_areas(reference, ranking):
    """Return the AUROC and the AUPR of the row order of `ranking`.

    The true edges that the ranking omits are distributed evenly over the omitted pairs.
    """
    true_edges, candidates = list_evaluated_pairs(reference, regulators_only=True)
    ranked_pairs = dict.fromkeys(zip(ranking["Gene1"], ranking["Gene2"], strict=True))
    hits = [float(pair in true_edges) for pair in ranked_pairs if pair in candidates]
    omitted_count = len(candidates) - len(hits)
    omitted_hit_rate = (len(true_edges) - sum(hits)) / max(omitted_count, 1)
    tp = np.cumsum(hits + [omitted_hit_rate] * omitted_count)
    ranks = np.arange(1, len(candidates) + 1)
    recall = tp / len(true_edges)
    fpr = (ranks - tp) / (len(candidates) - len(true_edges))
    auroc = np.trapezoid(recall, fpr)
    aupr = np.trapezoid(tp / ranks, recall) / (1 - 1 / len(true_edges))
    return auroc, aupr
