"""Explain why mechanisms cannot answer a causal question, and whether `effect` can."""

from collections.abc import Hashable, Iterable

import numpy as np

from graph_accessor.algorithms.identification.adjustment import AdjustmentCriterion
from graph_accessor.mechanisms.parent_sets import ParentSets
from graph_accessor.utils.messages import format_labels, format_value, join_truncated

# A cause and an effect.
type _NodePair = tuple[Hashable, Hashable]


def explain_confounded_intervention(parent_sets: ParentSets, nodes: list[Hashable]) -> str:
    """Return the error message for `do=` on `nodes`, each of which has a hidden cause."""
    descendants = parent_sets.find_descendants("simulate")
    pairs = [(node, other) for node in nodes for other in descendants[node] if other != node]
    hint = _format_effect_hint(parent_sets, pairs) or (
        "It has no descendants, so setting it changes no other node: omit it from do=."
    )
    return (
        f"do= cannot set {format_labels(nodes)}: it shares a hidden cause with another node, so "
        f"the mechanisms would condition on it rather than intervene. {hint}"
    )


def explain_confounded_edges(parent_sets: ParentSets, edges: list[_NodePair]) -> str:
    """Return the reason why `edges`, which lead into confounded nodes, have no strength."""
    nodes = sorted({effect for _, effect in edges}, key=str)
    hint = _format_effect_hint(parent_sets, edges)
    return (
        f"a hidden cause confounds {format_labels(nodes)} with a parent, so the predictive "
        f"strength of a parent is not its causal strength. {hint}"
    )


def _format_effect_hint(parent_sets: ParentSets, pairs: Iterable[_NodePair]) -> str:
    """Return sentences on which `pairs` have an adjustment set, or "" if there are no pairs."""
    batch = parent_sets.to_admg_batch()
    index_by_node = {node: index for index, node in enumerate(parent_sets.nodes)}
    calls = []
    unidentified_effects = []
    for cause, effect in pairs:
        endpoints = np.array([index_by_node[cause], index_by_node[effect]])
        _, is_valid = AdjustmentCriterion(batch, endpoints[:1], endpoints[1:]).optimal_set
        if is_valid[0]:
            calls.append(f".causal.effect(data, {format_value(cause)}, {format_value(effect)})")
        else:
            unidentified_effects.append(f"of {format_value(cause)} on {format_value(effect)}")
    sentences = []
    if calls:
        sentences.append(f"For the total effect, use {join_truncated(calls, 3)}.")
    if unidentified_effects:
        sentences.append(
            f"No adjustment set identifies the effect {join_truncated(unidentified_effects, 3)}, "
            "so this library cannot estimate it. Measure the hidden cause, or use an experiment."
        )
    return " ".join(sentences)
