"""Background knowledge about a graph: tiers, required edges and forbidden edges."""

import os
import re
from collections.abc import Hashable, Iterable
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.algorithms.equivalence.constraints import (
    RULE_NAMES,
    EdgeConstraints,
    find_constraint_violations,
    orient_by_constraints,
)
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.preconditions import PreconditionFailure
from graph_accessor.io.graph_formats.tetrad_knowledge import read_tetrad_knowledge
from graph_accessor.io.read import wrap_read_errors
from graph_accessor.io.text import decode_text
from graph_accessor.labeled.apply import transform_graph, wrap_unary_kernel
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.labels import get_indexer, get_indexer_or_raise, to_label_index
from graph_accessor.labeled.table_results import apply_table_kernel
from graph_accessor.utils.arrays import indices_to_mask, sort_unique
from graph_accessor.utils.errors import GraphError, emit_warning
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.repr_html import format_html_repr
from graph_accessor.utils.types import Array

type Pair = tuple[Hashable, Hashable]


def _validate_list(items: Any, requirement: str) -> list[Any]:
    """Return `items` as a list. For a string or a non-iterable, raise with `requirement`."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise GraphError(f"{requirement}, got {format_value(items)}.")
    return list(items)


def _validate_pairs(pairs: Any, parameter_name: str) -> list[Pair]:
    """Return `pairs` as a list of distinct (cause, effect) tuples."""
    requirement = f"{parameter_name} must be a list of (cause, effect) pairs"
    tuples = [
        tuple(_validate_list(pair, requirement)) for pair in _validate_list(pairs, requirement)
    ]
    for pair in tuples:
        if len(pair) != 2:
            raise GraphError(f"{requirement}, got {format_value(pair)}.")
    return list(dict.fromkeys(tuples))


def _check_consistent_rules(
    tiers: list[list[Hashable]], required: list[Pair], forbidden: list[Pair]
) -> None:
    """Raise GraphError if a name is in two tiers, or another rule forbids a required edge."""
    tier_by_name: dict[Hashable, int] = {}
    for tier_index, names in enumerate(tiers):
        for name in names:
            if tier_by_name.setdefault(name, tier_index) != tier_index:
                raise GraphError(f"{format_value(name)} is in two tiers. Keep it in one.")
    excluded_edges = {*forbidden, *((effect, cause) for cause, effect in required)}
    for cause, effect in required:
        # A name without a tier gets the value that cannot violate the order.
        violates_tiers = tier_by_name.get(cause, -1) > tier_by_name.get(effect, len(tiers))
        if violates_tiers or (cause, effect) in excluded_edges:
            raise GraphError(
                f"{format_value(cause)} --> {format_value(effect)} is required, but it is also "
                "forbidden, violates the tiers, or is required in the opposite direction. Drop one "
                "of those rules."
            )


class Knowledge:
    """Background knowledge about direct edges, for `.causal.violations` and `.causal.orient`.

    A name that is not a node of the graph is treated as a pattern, in which `*` matches any text.
    A name that matches no node raises a `GraphError` when the knowledge is applied. It gives only a
    `GraphWarning` if it is in no required edge and every node is named too, since it then cannot be
    a misspelling.

    Parameters
    ----------
    tiers : iterable of iterable of hashable, default ()
        Groups of nodes in temporal order. No edge may lead into an earlier tier. Edges within a
        tier, and those of a node that is in no tier, are not constrained.
    required : iterable of (hashable, hashable), default ()
        The (cause, effect) edges that the graph must have.
    forbidden : iterable of (hashable, hashable), default ()
        The (cause, effect) edges that the graph must not have. Indirect paths are allowed.

    Attributes
    ----------
    tiers : list of list of hashable
        The tiers, earliest first.
    required : list of (hashable, hashable)
        The required edges, without duplicates.
    forbidden : list of (hashable, hashable)
        The forbidden edges, without duplicates. Those that only the order of the tiers forbids are
        not listed.

    Raises
    ------
    GraphError
        If an argument has the wrong form, a node is in two tiers, or a required edge is also
        forbidden, violates the tiers or is required in the opposite direction.

    References
    ----------
    Meek (1995). Causal inference and causal explanation with background knowledge. UAI.

    Examples
    --------
    >>> ga.Knowledge(tiers=[["age", "sex"], ["drug"]], required=[("drug", "pain")]).tiers
    [['age', 'sex'], ['drug']]
    """

    def __init__(
        self,
        *,
        tiers: Iterable[Iterable[Hashable]] = (),
        required: Iterable[Pair] = (),
        forbidden: Iterable[Pair] = (),
    ) -> None:
        requirement = "tiers must be a list of lists of nodes, such as [['age', 'sex'], ['drug']]"
        self.tiers: list[list[Hashable]] = [
            _validate_list(tier, requirement) for tier in _validate_list(tiers, requirement)
        ]
        self.required = _validate_pairs(required, "required")
        # The names of these two attributes are part of the fingerprints of stored benchmark runs.
        self._forbidden = _validate_pairs(forbidden, "forbidden")
        # Groups (causes, effects) from a file. Every edge from a cause to an effect is forbidden.
        self._banned: list[tuple[list[Any], list[Any]]] = []
        _check_consistent_rules(self.tiers, self.required, self._forbidden)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Knowledge:
        """Read a knowledge file of Tetrad.

        The sections are `addtemporal`, `forbiddirect`, `requiredirect`, `forbiddengroup` and
        `requiredgroup`. A `*` after the number of a tier forbids the edges within it, and a `-`
        forbids its edges to all later tiers but the next.

        Parameters
        ----------
        path : str or path-like
            The file to read.

        Returns
        -------
        Knowledge
            The rules of the file.

        Raises
        ------
        GraphError
            If the file cannot be read, is not a knowledge file, or has contradictory rules.

        Examples
        --------
        >>> path = getfixture("tmp_path") / "knowledge.txt"
        >>> _ = path.write_text("/knowledge\\naddtemporal\\n1 age sex\\n2 drug\\n")
        >>> ga.Knowledge.read(path).tiers
        [['age', 'sex'], ['drug']]
        """
        with wrap_read_errors(path) as resolved_path:
            rules = read_tetrad_knowledge(decode_text(resolved_path.read_bytes()))
            knowledge = cls(tiers=rules.tiers, required=rules.required, forbidden=rules.forbidden)
        knowledge._banned = rules.forbidden_groups
        return knowledge

    @property
    def forbidden(self) -> list[Pair]:
        """The forbidden (cause, effect) edges, except those that only the tier order forbids."""
        required = set(self.required)
        group_edges = (
            (cause, effect)
            for causes, effects in self._banned
            for cause in causes
            for effect in effects
            if cause != effect and (cause, effect) not in required
        )
        return list(dict.fromkeys(chain(self._forbidden, group_edges)))

    def __repr__(self) -> str:
        return (
            f"<Knowledge: {len(self.tiers)} tiers, {len(self.required):,} required and "
            f"{len(self.forbidden):,} forbidden edges>"
        )

    def _repr_html_(self) -> str:
        return format_html_repr(repr(self))

    def _resolve_names(self, nodes: pd.Index) -> dict[Hashable, list[int]]:
        """Return the indices of the `nodes` that each name in the rules matches."""
        name_groups = chain(self.tiers, self.required, self._forbidden, *self._banned)
        names = list(dict.fromkeys(chain.from_iterable(name_groups)))
        exact_indices = get_indexer(to_label_index(names), nodes).tolist()
        indices_by_name = {
            name: [index] if index >= 0 else _match_name_pattern(str(name), nodes)
            for name, index in zip(names, exact_indices, strict=True)
        }
        unmatched_names = [name for name in names if not indices_by_name[name]]
        if unmatched_names:
            # If every node is named, an unmatched name cannot be a misspelling of one.
            named_nodes = set(chain.from_iterable(indices_by_name.values()))
            required_names = set(chain.from_iterable(self.required))
            if len(named_nodes) < len(nodes) or not required_names.isdisjoint(unmatched_names):
                # This raises, with suggestions.
                get_indexer_or_raise(
                    unmatched_names, nodes, "the knowledge has unknown names: the graph"
                )
            emit_warning(
                f"the graph has no node {format_labels(unmatched_names)}, so the knowledge about "
                "these names is ignored."
            )
        return indices_by_name


def _match_name_pattern(name: str, nodes: pd.Index) -> list[int]:
    """Return the indices of the `nodes` that `name` matches, in which `*` is a wildcard."""
    # Tetrad writes the spaces of a name as dots, and a latent node without its parentheses.
    literals = [re.sub(r"\\[. ]", "[. ]", re.escape(literal)) for literal in name.split("*")]
    label_pattern = ".*".join(literals)
    pattern = re.compile(rf"\({label_pattern}\)|{label_pattern}", re.DOTALL)
    return [index for index, node in enumerate(nodes) if pattern.fullmatch(str(node))]


def _build_constraints(knowledge: Knowledge, nodes: pd.Index) -> EdgeConstraints:
    """Convert the names in `knowledge` to indices of `nodes`."""
    if not isinstance(knowledge, Knowledge):
        raise GraphError(
            f"knowledge must be a ga.Knowledge, got {type(knowledge).__name__}. Create one with "
            "ga.Knowledge(tiers=...), or from a file with ga.Knowledge.read."
        )
    indices_by_name = knowledge._resolve_names(nodes)
    node_count = len(nodes)

    def build_node_mask(names: list[Hashable]) -> Array:
        indices = [index for name in names for index in indices_by_name[name]]
        return indices_to_mask(np.array(indices, np.intp), node_count)

    def build_edge_keys(pairs: list[Pair]) -> Array:
        # Two different patterns that match the same node do not name a self-loop.
        keys = [
            source * node_count + target
            for cause, effect in pairs
            for source in indices_by_name[cause]
            for target in indices_by_name[effect]
            if source != target or cause == effect
        ]
        return sort_unique(np.array(keys, np.intp))

    tiers = np.full(node_count, np.nan)
    for tier_index, names in enumerate(knowledge.tiers):
        tiers[build_node_mask(names)] = tier_index
    return EdgeConstraints(
        tiers=tiers,
        required_keys=build_edge_keys(knowledge.required),
        forbidden_keys=build_edge_keys(knowledge._forbidden),
        forbidden_groups=[
            (build_node_mask(causes), build_node_mask(effects))
            for causes, effects in knowledge._banned
        ],
    )


def _compute_violation_rows(
    constraints: EdgeConstraints, batch: GraphBatch
) -> tuple[Array, dict[Hashable, Any], list[PreconditionFailure]]:
    """Return the graph index of each violation, the columns of the table, and the failures."""
    edges, rules, failures = find_constraint_violations(constraints, batch)
    columns: dict[Hashable, Any] = {
        "cause": batch.nodes[edges.source],
        "effect": batch.nodes[edges.target],
        "mark": pd.array(marks.STRING_BY_CODE[edges.mark], "str"),
        "rule": pd.array(RULE_NAMES[rules], "str"),
    }
    return edges.graph_index, columns, failures


def build_violation_table(graph: LabeledGraph, knowledge: Knowledge) -> pd.DataFrame:
    """Return a row for each edge that violates a rule, and each required edge that is ruled out."""
    constraints = _build_constraints(knowledge, graph.nodes)
    return apply_table_kernel("violations", partial(_compute_violation_rows, constraints), graph)


def orient_with_knowledge(graph: LabeledGraph, knowledge: Knowledge | None) -> Graph:
    """Orient the undirected edges that `knowledge`, and then Meek's rules, determine."""
    constraints = _build_constraints(Knowledge() if knowledge is None else knowledge, graph.nodes)
    kernel = wrap_unary_kernel("orient", partial(orient_by_constraints, constraints))
    return transform_graph(kernel, [graph], float)
