"""Select the conditional independences by which a graph is tested.

- A DAG is tested by the local Markov condition: each node is independent of its non-descendants,
  given its parents. With lags, these include all nodes at the lags up to the greatest.
- A CPDAG or a partially directed graph is tested through one consistent extension, since all of
  them imply the same independences.
- A PAG, or a graph with latent nodes or bidirected edges, is tested pairwise: each separable pair
  of observed nodes is independent given a minimal separator.

A static node has one value in each series, so all its lags are the same variable.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy import networkx as nx

from graph_accessor.algorithms.adjacency import group_by_index
from graph_accessor.algorithms.equivalence.mag import RepresentativeAdmgs, has_mark
from graph_accessor.algorithms.identification.separation import find_separable_pairs
from graph_accessor.core import marks
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.mechanisms.parent_sets import ParentSets, check_no_lags_with_latent_nodes
from graph_accessor.observations.encoding import Observations, infer_latent_nodes
from graph_accessor.observations.lagged_variable import LaggedVariable, sort_variables


class ConditionedVariable(NamedTuple):
    """A `variable` and the conditioning set, `given`, which all its tests share."""

    variable: LaggedVariable
    given: tuple[LaggedVariable, ...]


# For each variable and conditioning set, the other variables of which it should be independent.
type ImpliedIndependences = Mapping[ConditionedVariable, Sequence[LaggedVariable]]


class TestedGraph(NamedTuple):
    """The observed `nodes` of a graph, and the `structure` that implies its independences."""

    nodes: list[Hashable]
    structure: ParentSets | RepresentativeAdmgs

    @property
    def max_lag(self) -> int:
        """The greatest lag of an edge."""
        return self.structure.max_lag if isinstance(self.structure, ParentSets) else 0

    def find_independences(self, static_nodes: Collection[Hashable]) -> ImpliedIndependences:
        """Return the independences to test, given the result of `find_static_nodes`."""
        if isinstance(self.structure, ParentSets):
            return _find_local_markov_independences(self.structure, static_nodes)
        return _find_pairwise_independences(self.structure)


def prepare_tested_graph(graph: LabeledGraph, columns: pd.Index) -> TestedGraph:
    """Return `graph` as a DAG if it has or represents one, and otherwise as a mixed graph.

    `columns` are the column labels of the data, which determine the latent nodes.
    """
    batch = infer_latent_nodes(graph.to_thresholded_batch("falsify"), columns)
    check_no_lags_with_latent_nodes(batch, "falsify")
    has_latent_nodes = batch.is_latent.any()
    if batch.lag_count == 1 and (has_latent_nodes or has_mark(batch, marks.IS_UNORIENTED)[0]):
        admgs = RepresentativeAdmgs(batch)
        raise_first_failure(admgs.find_failures())
        if has_latent_nodes or has_mark(batch, marks.REQUIRES_MARK_STRING)[0]:
            observed_nodes = batch.nodes[~batch.is_latent].tolist()
            return TestedGraph(observed_nodes, admgs)
        graph = graph.replace_batch(batch.replace_edges(admgs.pdags.extension_edges))
    dag = ParentSets.from_graph(graph, "falsify")
    return TestedGraph(dag.nodes, dag)


def find_static_nodes(data: Observations, max_lag: int) -> set[Hashable]:
    """Return the nodes that equal their own past, at each lag up to `max_lag` and in all rows."""
    static_nodes = set()
    for node, column in data.columns.items():
        differences = np.array(
            [
                column.values - data.get_values(LaggedVariable(node, lag))
                for lag in range(1, max_lag + 1)
            ]
        )
        observed_differences = differences[~np.isnan(differences)]
        if len(observed_differences) and not observed_differences.any():
            static_nodes.add(node)
    return static_nodes


def _find_local_markov_independences(
    dag: ParentSets, static_nodes: Collection[Hashable]
) -> ImpliedIndependences:
    """Return, for each node given its parents, its other non-descendants at all lags."""
    descendants = dag.find_descendants("falsify")
    variables = sort_variables(
        LaggedVariable(node, lag)
        for node in dag.nodes
        for lag in range(1 if node in static_nodes else dag.max_lag + 1)
    )
    independences = {}
    for child in variables:
        if child.lag:
            continue
        parents = dag.parents[child.node]
        static_parents = {parent.node for parent in parents if parent.node in static_nodes}
        if child.node in static_parents:
            continue  # Its own past determines it.
        excluded = {*parents, *map(LaggedVariable, [*static_parents, *descendants[child.node]])}
        if child.node in static_nodes:
            # It has had its value at all times, and so has also affected the past of other nodes.
            affected_nodes = _find_descendants_at_any_lag(dag, child.node)
            excluded.update(variable for variable in variables if variable.node in affected_nodes)
        others = [variable for variable in variables if variable not in excluded]
        if others:
            independences[ConditionedVariable(child, parents)] = others
    return independences


def _find_descendants_at_any_lag(dag: ParentSets, node: Hashable) -> set[Hashable]:
    """Return `node` and the nodes that it reaches through edges of any lag."""
    summary_graph = nx.DiGraph(
        (parent.node, child) for child, parents in dag.parents.items() for parent in parents
    )
    summary_graph.add_node(node)
    return {node, *nx.descendants(summary_graph, node)}


def _find_pairwise_independences(admgs: RepresentativeAdmgs) -> ImpliedIndependences:
    """Return each separable pair of observed nodes of a single graph, given a minimal separator.

    A pair is listed in both orders, since the test is asymmetric and a missing edge may have either
    direction.
    """
    variables = [LaggedVariable(node) for node in admgs.batch.nodes.tolist()]
    sources, targets, pair_indices, separator_nodes = find_separable_pairs(admgs, np.ones(1, bool))
    separators = group_by_index(pair_indices, separator_nodes, len(sources))
    independences = defaultdict(list)
    for source, target, separator in zip(
        sources.tolist(), targets.tolist(), separators, strict=True
    ):
        given = sort_variables(variables[index] for index in separator)
        independences[ConditionedVariable(variables[source], given)].append(variables[target])
        independences[ConditionedVariable(variables[target], given)].append(variables[source])
    # Sorting by name makes the result independent of the node order.
    keys = sorted(independences, key=lambda key: [str(key.variable), *map(str, key.given)])
    return {key: sort_variables(independences[key]) for key in keys}
