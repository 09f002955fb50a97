"""A directed graph as the parent set of each node, for fitting, testing and sampling.

Latent nodes are removed by latent projection. The result is an acyclic directed mixed graph, whose
bidirected edges are stored as `spouses`. A district is a set of nodes connected by such edges.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.algorithms.adjacency import EMPTY_EDGE_INDEX, AdjacencyLists
from graph_accessor.algorithms.bitsets import build_identity_bitsets
from graph_accessor.algorithms.cycles import find_cycle, format_cycle
from graph_accessor.algorithms.equivalence.latent_projection import compute_latent_projection
from graph_accessor.algorithms.equivalence.mag import (
    build_admg_batch,
    has_mark,
)
from graph_accessor.algorithms.reachability import find_ancestors
from graph_accessor.algorithms.topological_order import sort_parents_first
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch
from graph_accessor.core.dense_conversion import scatter_edges
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.observations.encoding import infer_latent_nodes
from graph_accessor.observations.lagged_variable import LaggedVariable, sort_variables
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.types import Array


def check_no_lags_with_latent_nodes(batch: GraphBatch, method_name: str) -> None:
    """Raise GraphError for lags with latent nodes: each value would depend on the entire past."""
    if batch.lag_count > 1 and batch.is_latent.any():
        latent_names = format_labels(batch.nodes[batch.is_latent])
        raise GraphError(
            f"{method_name} does not take lags together with hidden nodes, and the data have no "
            f"column for {latent_names}. Add a separate node and column for each lagged value."
        )


class Parent(NamedTuple):
    """The node at `node_index`, `lag` time steps before its child, and the edge's `weight`."""

    node_index: int
    lag: int
    weight: float = nan


class _ParsedGraph(NamedTuple):
    """The user's `graph`, which records its container type, and its thresholded `batch`."""

    graph: LabeledGraph
    batch: GraphBatch


@dataclass(frozen=True)
class ParentSets:
    """The parents of each node of a directed graph, without self-loops at lag 0.

    The parameter `method_name` of the methods is the public method that error messages name.

    Attributes
    ----------
    nodes
        The node labels.
    indexed_parents
        The parents of each node in `nodes`. `parents` is the same by label. `from_graph` leaves
        the weights NaN, since fitting does not require any; `to_weighted_dag` reads them.
    spouses
        For each node that has any, the nodes with which it shares a latent cause.
    _parsed_graph
        The source of the weights, and the template of `to_weighted_graph`.
    """

    nodes: list[Hashable]
    indexed_parents: list[list[Parent]]
    spouses: Mapping[Hashable, set[Hashable]] = frozendict()
    _parsed_graph: _ParsedGraph | None = None

    @classmethod
    def from_graph(cls, obj: Graph | LabeledGraph, method_name: str) -> ParentSets:
        """Parse a single graph whose edges are all directed.

        Parents are sorted by name and lag, so that results do not depend on the node order.
        """
        graph = parse_graph(obj)
        batch = graph.to_thresholded_batch(method_name)
        hint = (
            f"but {method_name} needs every edge to be directed and unconfounded. For a CPDAG, "
            "choose one of its DAGs with .causal.dag(); if two-way pairs are feedback, use "
            "ga.graph(..., two_way='feedback'), or .causal.expand_lags() for a Granger graph."
        )
        raise_first_failure(batch.find_unsupported_marks(marks.IS_UNORIENTED, hint))
        nodes = graph.nodes.tolist()
        arcs = batch.edges.to_arcs()
        indexed_parents: list[list[Parent]] = [[] for _ in nodes]
        for lag, source, target in zip(
            arcs.lag.tolist(), arcs.source.tolist(), arcs.target.tolist(), strict=True
        ):
            indexed_parents[target].append(Parent(source, lag))
        for parents in indexed_parents:
            parents.sort(key=lambda parent: (str(nodes[parent.node_index]), parent.lag))
        return cls(nodes, indexed_parents, _parsed_graph=_ParsedGraph(graph, batch))

    @classmethod
    def from_observed_nodes(
        cls, obj: Graph | LabeledGraph, columns: pd.Index, method_name: str
    ) -> ParentSets:
        """Parse the latent projection of a graph onto the nodes that `columns` observe.

        Directed paths through latent nodes become edges, and latent common causes `spouses`.
        """
        graph = parse_graph(obj)
        batch = infer_latent_nodes(graph.to_thresholded_batch(method_name), columns)
        check_no_lags_with_latent_nodes(batch, method_name)
        has_latent_causes = batch.is_latent.any() or has_mark(batch, marks.IS_CONFOUNDED)[0]
        has_unoriented_edges = has_mark(batch, marks.IS_UNORIENTED & ~marks.IS_CONFOUNDED)[0]
        if batch.lag_count > 1 or has_unoriented_edges or not has_latent_causes:
            return cls.from_graph(graph, method_name)
        projection = compute_latent_projection(AdjacencyLists.from_batch(batch), batch.is_latent)
        nodes = batch.nodes.tolist()
        spouses = {
            node: {nodes[index] for index in spouse_indices}
            for node, spouse_indices in zip(nodes, projection.spouses, strict=True)
            if spouse_indices
        }
        is_observed = ~batch.is_latent
        observed_indices = np.where(is_observed, is_observed.cumsum() - 1, -1)
        directed = build_admg_batch(batch, projection.directed, EMPTY_EDGE_INDEX)
        directed = directed.reindex_nodes(observed_indices, batch.nodes[is_observed])
        return replace(cls.from_graph(graph.replace_batch(directed), method_name), spouses=spouses)

    @cached_property
    def parents(self) -> Mapping[Hashable, tuple[LaggedVariable, ...]]:
        """The parents of each node, by label."""
        return {
            node: tuple(
                LaggedVariable(self.nodes[parent.node_index], parent.lag) for parent in parents
            )
            for node, parents in zip(self.nodes, self.indexed_parents, strict=True)
        }

    @cached_property
    def lags(self) -> frozenset[int]:
        """The positive lags that occur on an edge."""
        return frozenset(parent.lag for parents in self.indexed_parents for parent in parents) - {0}

    @cached_property
    def max_lag(self) -> int:
        """The greatest lag of an edge; 0 if there are no lagged edges."""
        return max(self.lags, default=0)

    @cached_property
    def adjacency(self) -> AdjacencyLists:
        """The adjacency lists of the edges at lag 0."""
        edges = self._to_edge_array()
        return AdjacencyLists(
            len(self.nodes), edges.take(edges.lag == 0).to_union_indices(len(self.nodes))
        )

    @cached_property
    def sampling_order(self) -> list[int]:
        """The node indices of a DAG in the topological order in which synthetic data are drawn.

        It breaks ties differently from `adjacency.topological_order`. The last bits of the sampled
        values depend on it, and stored benchmark runs depend on those values.
        """
        contemporaneous_parents = {
            child: [parent.node_index for parent in parents if not parent.lag]
            for child, parents in enumerate(self.indexed_parents)
        }
        return sort_parents_first(contemporaneous_parents)

    @cached_property
    def confounded_nodes(self) -> set[Hashable]:
        """The nodes that share a latent cause with an ancestor, and therefore with a parent."""
        if not self.spouses:
            return set()
        descendants = self.find_descendants("a fit with hidden causes")
        return {
            node
            for node, spouses in self.spouses.items()
            if any(node in descendants[spouse] for spouse in spouses)
        }

    def check_no_lags(self, method_name: str) -> None:
        """Raise GraphError if the graph has lagged edges."""
        if self.lags:
            raise GraphError(
                f"{method_name} draws independent rows, and the graph has lagged edges. Use a "
                "graph over one time step, with a separate node for each lagged value."
            )

    def find_descendants(self, method_name: str) -> dict[Hashable, list[Hashable]]:
        """Return the descendants at lag 0 of each node of a DAG, including the node itself."""
        self._check_acyclic(method_name)
        # A search for the ancestors of every node sets bit j of node i if j descends from i.
        descendant_bitsets = find_ancestors(self.adjacency, build_identity_bitsets(len(self.nodes)))
        return {
            node: [other for index, other in enumerate(self.nodes) if bitset >> index & 1]
            for node, bitset in zip(self.nodes, descendant_bitsets, strict=True)
        }

    def factorize(self, method_name: str) -> list[tuple[Hashable, tuple[LaggedVariable, ...]]]:
        """Return the nodes in topological order, each with the predecessors that it depends on.

        Those are its parents, the earlier nodes of its district, and their parents (Tian and
        Pearl, 2002).
        """
        self._check_acyclic(method_name)
        if not self.spouses:
            ordered_nodes = (self.nodes[index] for index in self.adjacency.topological_order)
            return [(node, self.parents[node]) for node in ordered_nodes]
        descendants = self.find_descendants(method_name)
        factors = []
        districts: dict[Hashable, set[Hashable]] = {}
        # An ancestor has more descendants than each of them, so this is a topological order.
        for node in sorted(self.nodes, key=lambda node: (-len(descendants[node]), str(node))):
            spouse_districts = (districts.get(spouse, ()) for spouse in self.spouses.get(node, ()))
            district = {node}.union(*spouse_districts)
            districts |= dict.fromkeys(district, district)
            variables = {
                variable
                for other in district
                for variable in (LaggedVariable(other), *self.parents[other])
            }
            factors.append((node, sort_variables(variables - {LaggedVariable(node)})))
        return factors

    def to_weighted_dag(self, method_name: str) -> ParentSets:
        """Return the parent sets of a parsed DAG with their weights, which are 1 if it has none.

        The nodes are sorted by label, so that not even rounding errors depend on the node order.
        """
        self._check_acyclic(method_name)
        weights = iter(self._get_parsed_graph().batch.lookup_values(self._to_edge_array()).tolist())
        old_indices = sorted(
            self.adjacency.topological_order, key=lambda index: format_value(self.nodes[index])
        )
        new_indices = {old_index: new_index for new_index, old_index in enumerate(old_indices)}
        weighted_parents = [
            [
                Parent(new_indices[parent.node_index], parent.lag, next(weights))
                for parent in parents
            ]
            for parents in self.indexed_parents
        ]
        return ParentSets(
            [self.nodes[index] for index in old_indices],
            [weighted_parents[index] for index in old_indices],
        )

    def to_weighted_graph(self, weights: Array) -> Graph:
        """Return the parsed graph, in its original form, with `weights` on its edges.

        `weights` has one value for each parent in `indexed_parents`, in order. NaN is preserved.
        """
        graph, batch = self._get_parsed_graph()
        edges = self._to_edge_array()._replace(value=weights)
        if not graph.is_edge_table:
            adjacency = np.zeros((1, *graph.matrix_shape))
            scatter_edges(adjacency, batch.lag_values, edges, weights)
            return graph.replace_adjacency(adjacency[0]).to_container()
        # An edge of weight 0 gets the mark code 0, which is no edge.
        edges = edges._replace(mark=edges.mark * (weights != 0))
        table: pd.DataFrame = graph.replace_batch(
            batch.replace_edges(edges, two_way="feedback")
        ).to_container()
        return table.assign(weight=np.nan) if np.isnan(weights).all() else table

    def to_admg_batch(self) -> GraphBatch:
        """Return the directed edges of a graph without lags, and an edge <-> for each spouse."""
        index_by_node = {node: index for index, node in enumerate(self.nodes)}
        spouse_pairs = [
            (index_by_node[node], index_by_node[spouse])
            for node, spouses in self.spouses.items()
            for spouse in spouses
            if index_by_node[node] < index_by_node[spouse]
        ]
        sources, targets = np.array(spouse_pairs, np.intp).reshape(-1, 2).T
        batch = self._get_parsed_graph().batch
        return build_admg_batch(batch, self.adjacency.directed, (sources, targets))

    def _get_parsed_graph(self) -> _ParsedGraph:
        assert self._parsed_graph is not None, "these parent sets were not parsed from a graph"
        return self._parsed_graph

    def _to_edge_array(self) -> EdgeArray:
        """Return an edge for each parent in `indexed_parents`, in order."""
        rows = [
            (parent.lag, parent.node_index, child)
            for child, parents in enumerate(self.indexed_parents)
            for parent in parents
        ]
        lags, sources, targets = np.array(rows, np.intp).reshape(-1, 3).T
        return EdgeArray.from_endpoints(sources, targets)._replace(lag=lags)

    def _check_acyclic(self, method_name: str) -> None:
        if not self.adjacency.is_acyclic:
            cycle = format_cycle(find_cycle(self._get_parsed_graph().batch), self.nodes)
            raise GraphError(
                f"{method_name} needs a DAG, and the graph has the cycle {cycle}. Break it with "
                ".causal.acyclic()."
            )
