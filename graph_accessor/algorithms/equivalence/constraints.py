"""Check graphs against tiers, required edges and forbidden edges, and orient edges with them.

An edge *violates* a rule only if it does so in every orientation that its mark allows. To orient a
PDAG, each undirected edge gets the direction that the rules leave, and Meek's rules then propagate
those directions.

References
----------
Meek (1995). Causal inference and causal explanation with background knowledge. UAI.
"""

from typing import NamedTuple

import numpy as np

from graph_accessor.algorithms.equivalence.meek import apply_meek_rules
from graph_accessor.algorithms.equivalence.pdag import PdagBatch, find_static_graph_failures
from graph_accessor.algorithms.transforms import copy_weights
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.utils.arrays import indices_to_mask, lookup_sorted, sort_keys
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array

# Indexed by rule code.
RULE_NAMES = np.array(["", "tiers", "forbidden", "required"], object)
_NO_RULE = 0
_TIER_RULE = 1
_FORBIDDEN_RULE = 2
_REQUIRED_RULE = 3


class EdgeConstraints(NamedTuple):
    """Background knowledge in terms of node indices. A required edge violates no other rule.

    Attributes
    ----------
    tiers
        The tier of each node, or NaN if it has none. No edge may lead into a lower tier.
    required_keys, forbidden_keys
        The required and the forbidden edges, as sorted keys `cause * node_count + effect`.
    forbidden_groups
        Pairs of node masks (causes, effects). Every edge from the first to the second is forbidden.
    """

    tiers: Array
    required_keys: Array
    forbidden_keys: Array
    forbidden_groups: list[tuple[Array, Array]]

    def is_required(self, causes: Array, effects: Array) -> Array:
        """Return whether each edge causes[i] --> effects[i] is required."""
        return lookup_sorted(self.required_keys, causes * len(self.tiers) + effects) >= 0

    def find_violated_rule(self, causes: Array, effects: Array) -> Array:
        """Return the code of the rule that forbids each edge causes[i] --> effects[i], or 0."""
        keys = causes * len(self.tiers) + effects
        is_forbidden: Array = lookup_sorted(self.forbidden_keys, keys) >= 0
        for cause_mask, effect_mask in self.forbidden_groups:
            is_forbidden |= cause_mask[causes] & effect_mask[effects]
        rules: Array = np.where(is_forbidden, _FORBIDDEN_RULE, _NO_RULE)
        rules[self.tiers[causes] > self.tiers[effects]] = _TIER_RULE
        rules[self.is_required(causes, effects)] = _NO_RULE
        return rules


def _find_missing_required_edges(constraints: EdgeConstraints, batch: GraphBatch) -> EdgeArray:
    """Return the required edges that each graph rules out, with the mark that it has instead."""
    required_count = len(constraints.required_keys)
    graph_index, key_index = np.divmod(
        np.arange(batch.graph_count * required_count), max(required_count, 1)
    )
    causes, effects = np.divmod(constraints.required_keys[key_index], max(batch.node_count, 1))
    required_edges = EdgeArray.from_endpoints(causes, effects, graph_index=graph_index)
    # The batch lists each pair from its lower node index.
    is_flipped = causes > effects
    keys = required_edges.flip_edges(is_flipped).to_flat_keys(batch.node_count, batch.lag_count)
    positions = lookup_sorted(batch.canonical_edges.keys, keys)
    # The position -1 selects the appended NONE.
    mark_codes: Array = np.append(batch.edges.mark, np.uint8(marks.NONE))[positions]
    reversed_codes: Array = marks.REVERSED_MARK.take(mark_codes)
    mark_codes = np.where(is_flipped, reversed_codes, mark_codes)
    can_point_forward = (marks.ARC_BITS.take(mark_codes) & 1) > 0
    return required_edges._replace(mark=mark_codes).take(~can_point_forward)


def find_constraint_violations(
    constraints: EdgeConstraints, batch: GraphBatch
) -> tuple[EdgeArray, Array, list[PreconditionFailure]]:
    """Find the edges that violate `constraints` in every orientation that their mark allows.

    Returns
    -------
    edges
        The violations, sorted by graph, source and target. A required edge that the graph rules
        out has the graph's mark for that pair, which is NONE if the nodes are not adjacent.
    rules
        The index in `RULE_NAMES` of the rule that each violates.
    failures
        The graphs that have lags or edge scores.
    """
    edges = batch.edges.orient_forward()
    forward_rules = constraints.find_violated_rule(edges.source, edges.target)
    backward_rules = constraints.find_violated_rule(edges.target, edges.source)
    is_backward_forbidden: Array = backward_rules != _NO_RULE
    is_directed: Array = marks.DIRECTED_BITS.take(edges.mark) > 0
    must_point_forward: Array = is_directed | (edges.mark == marks.SELF_LOOP)
    must_point_forward |= (edges.mark == marks.UNDIRECTED) & is_backward_forbidden
    violates_forward: Array = must_point_forward & (forward_rules != _NO_RULE)
    violates_backward: Array = (edges.mark == marks.FEEDBACK) & is_backward_forbidden
    missing_edges = _find_missing_required_edges(constraints, batch)

    violations = EdgeArray.concat(
        [
            edges.take(violates_forward),
            edges.flip_edges(violates_backward).take(violates_backward),
            missing_edges,
        ]
    )
    missing_rules: Array = np.full(len(missing_edges.source), _REQUIRED_RULE)
    rules: Array = np.concatenate(
        (forward_rules[violates_forward], backward_rules[violates_backward], missing_rules)
    )
    order = sort_keys(violations.to_flat_keys(batch.node_count, batch.lag_count))[1]
    failures = find_static_graph_failures(batch, suggest_summary_graph=True)
    return violations.take(order), rules[order], failures


def _build_violation_failure(
    batch: GraphBatch, violations: EdgeArray, rules: Array
) -> PreconditionFailure:
    """Return a failure for the graphs with `violations`, whose message names the first one."""

    def format_message(graph_index: int) -> str:
        index = int(violations.graph_index.searchsorted(graph_index))
        cause = format_value(batch.nodes[violations.source[index]])
        effect = format_value(batch.nodes[violations.target[index]])
        if rules[index] == _REQUIRED_RULE:
            problem = f"lacks the required edge {cause} --> {effect}"
        else:
            mark = marks.STRING_BY_CODE[violations.mark[index]]
            problem = f"has {cause} {mark} {effect}, which the knowledge forbids"
        return f"the {batch.display_name} {problem}. See .causal.violations for all such edges."

    has_violation = indices_to_mask(violations.graph_index, batch.graph_count)
    return PreconditionFailure(has_violation, format_message)


def _impose_directions(constraints: EdgeConstraints, batch: GraphBatch) -> tuple[GraphBatch, Array]:
    """Orient the undirected edges for which `constraints` leave exactly one direction.

    Return the graphs, and a mask of the oriented edges among `batch.edges`.
    """

    def is_forced(causes: Array, effects: Array) -> Array:
        is_reverse_forbidden: Array = constraints.find_violated_rule(effects, causes) != _NO_RULE
        return constraints.is_required(causes, effects) | is_reverse_forbidden

    edges = batch.edges
    is_forced_forward = is_forced(edges.source, edges.target)
    is_forced_backward = is_forced(edges.target, edges.source)
    is_imposed: Array = (edges.mark == marks.UNDIRECTED) & (is_forced_forward != is_forced_backward)
    imposed_marks: Array = np.where(is_forced_forward, marks.FORWARD, marks.BACKWARD)
    mark_codes = np.where(is_imposed, imposed_marks, edges.mark).astype(np.uint8)
    return batch.replace_edges(edges._replace(mark=mark_codes)), is_imposed


def orient_by_constraints(
    constraints: EdgeConstraints, batch: GraphBatch
) -> tuple[GraphBatch, list[PreconditionFailure]]:
    """Return the PDAGs with the directions that `constraints`, and then Meek's rules, imply.

    The failures are for the graphs of which no consistent extension satisfies `constraints`.
    """
    violations, rules, failures = find_constraint_violations(constraints, batch)
    original_pdags = PdagBatch(batch)
    oriented_batch, is_imposed = _impose_directions(constraints, batch)
    oriented_pdags = PdagBatch(oriented_batch)

    # If the imposed directions change the CPDAG, they have created an unshielded collider.
    original_cpdag = batch.replace_edges(original_pdags.cpdag_edges).edges
    oriented_cpdag = batch.replace_edges(oriented_pdags.cpdag_edges).edges
    changed_graphs = original_cpdag.graph_index[original_cpdag.mark != oriented_cpdag.mark]
    has_conflict = ~oriented_pdags.is_extendable | indices_to_mask(
        changed_graphs, batch.graph_count
    )

    def format_conflict(graph_index: int) -> str:
        edges = oriented_batch.edges.take(is_imposed & (batch.edges.graph_index == graph_index))
        return (
            f"no consistent extension of the {batch.display_name} agrees with the knowledge: "
            f"{oriented_batch.format_edges(edges, 8)} would create a cycle or a new collider. Drop "
            "a rule, or revise the graph."
        )

    failures += [
        *original_pdags.find_extension_failures(),
        _build_violation_failure(batch, violations, rules),
    ]
    result = batch.replace_edges(copy_weights(batch, apply_meek_rules(oriented_pdags)))
    return result, [*failures, PreconditionFailure(has_conflict, format_conflict)]
