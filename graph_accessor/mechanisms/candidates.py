"""Convert a graph for `Fitted.compare` to the families that it uses, each with a weight.

The likelihood of a DAG is a sum over its families (a node with its parents). The mean over the DAGs
of an equivalence class is therefore a sum over families too, each weighted by the fraction of the
DAGs that contain it. The undirected components of a CPDAG are oriented independently, so these
fractions are counted within each component, without enumerating the DAGs.
"""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from math import nan, prod

import numpy as np
import pandas as pd

from graph_accessor.algorithms.equivalence.enumerate_dags import (
    ComponentOrientations,
    enumerate_orientations,
)
from graph_accessor.algorithms.equivalence.mag import has_mark
from graph_accessor.algorithms.equivalence.pdag import PdagBatch
from graph_accessor.algorithms.topological_order import sort_parents_first
from graph_accessor.core import marks
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.mechanisms.cross_validation import Family
from graph_accessor.mechanisms.parent_sets import ParentSets
from graph_accessor.observations.array_math import IndexArray
from graph_accessor.observations.encoding import infer_latent_nodes
from graph_accessor.observations.lagged_variable import LaggedVariable, sort_variables
from graph_accessor.utils.validation import check_names

type _ParentsByNode = dict[Hashable, tuple[LaggedVariable, ...]]

# The MMD of an equivalence class is the mean over at most this many of its DAGs.
_MAX_SIMULATED_DAG_COUNT = 8


@dataclass
class CandidateGraph:
    """A DAG, or an equivalence class of DAGs, to be scored.

    Attributes
    ----------
    edge_count
        The number of edges in the user's graph, without self-loops.
    family_fractions
        For each family, the fraction of the DAGs that contain it. Empty if no score is defined.
    simulated_dags
        The DAGs from which the MMD is simulated, each as its families in topological order.
    dag_count
        The number of DAGs; NaN if they were sampled, or if the graph has none.
    is_sampled
        Whether `family_fractions` was estimated from a sample of the DAGs.
    confounded_nodes
        The nodes that share a latent cause with another node.
    undefined_reason
        Why the joint likelihood is undefined, as a phrase that completes "graphs with ...". Empty
        if it is defined.
    """

    edge_count: int
    family_fractions: dict[Family, float] = field(default_factory=dict)
    simulated_dags: list[list[Family]] = field(default_factory=list)
    dag_count: float = nan
    is_sampled: bool = False
    confounded_nodes: frozenset[Hashable] = frozenset()
    undefined_reason: str = ""


def build_candidate_graph(
    graph: LabeledGraph, nodes: list[Hashable], columns: pd.Index, seed: int
) -> CandidateGraph:
    """Return the candidate for `graph`, whose observed nodes must be the fitted `nodes`.

    An edge table may omit isolated nodes. `columns` are the column labels of the data, which
    determine the latent nodes. `seed` selects the DAGs of a large equivalence class.
    """
    batch = infer_latent_nodes(graph.to_thresholded_batch("compare"), columns)
    observed_nodes = batch.nodes[~batch.is_latent].tolist()
    check_names(observed_nodes, nodes, "these nodes are not in the fitted graph")
    if not graph.allows_implicit_nodes:
        check_names(nodes, observed_nodes, "these nodes of the fitted graph are missing")
    edge_count = int((~batch.edges.is_self_loop).sum())

    if batch.lag_count > 1 or not has_mark(batch, marks.IS_UNORIENTED & ~marks.IS_CONFOUNDED)[0]:
        parent_sets = ParentSets.from_observed_nodes(graph, columns, "compare")
        candidate = _build_directed_candidate(parent_sets, edge_count)
    else:
        is_non_pdag_mark = marks.REQUIRES_MARK_STRING & ~marks.build_mark_mask("<=>")
        if batch.is_latent.any() or has_mark(batch, is_non_pdag_mark)[0]:
            return CandidateGraph(edge_count, undefined_reason="unoriented edges and hidden causes")
        pdag = PdagBatch(batch)
        if not pdag.is_extendable[0]:
            return CandidateGraph(edge_count, undefined_reason="no consistent DAG extension")
        extension = graph.replace_batch(batch.replace_edges(pdag.extension_edges))
        parent_sets = ParentSets.from_graph(extension, "compare")
        candidate = _build_class_candidate(parent_sets, pdag, edge_count, seed)

    omitted_roots = [Family(node, ()) for node in nodes if node not in observed_nodes]
    simulated_dags = [omitted_roots + families for families in candidate.simulated_dags]
    return replace(candidate, simulated_dags=simulated_dags)


def _build_directed_candidate(parent_sets: ParentSets, edge_count: int) -> CandidateGraph:
    """Return the candidate for a graph without unoriented edges."""
    if not parent_sets.adjacency.is_acyclic:
        families = [Family(node, parents) for node, parents in parent_sets.parents.items()]
        return CandidateGraph(edge_count, dict.fromkeys(families, 1.0), undefined_reason="a cycle")
    families = [Family(node, parents) for node, parents in parent_sets.factorize("compare")]
    return CandidateGraph(
        edge_count=edge_count,
        family_fractions=dict.fromkeys(families, 1.0),
        simulated_dags=[families],
        dag_count=1,
        confounded_nodes=frozenset(parent_sets.spouses),
    )


def _build_class_candidate(
    extension: ParentSets, pdag: PdagBatch, edge_count: int, seed: int
) -> CandidateGraph:
    """Return the candidate for the DAGs that orient `pdag`, of which `extension` is one."""
    nodes = extension.nodes
    components = enumerate_orientations(pdag, seed)
    dag_count = prod(len(component.parent_sets) for component in components)
    selections = _select_simulated_orientations(components, dag_count, seed)

    family_fractions: dict[Family, float] = {}
    # The parents of the nodes that are in no undirected component are the same in every DAG.
    fixed_parents = dict(extension.parents)
    simulated_parents: list[_ParentsByNode] = [
        {} for _ in range(min(dag_count, _MAX_SIMULATED_DAG_COUNT))
    ]
    for component, selected_indices in zip(components, selections, strict=True):
        orientations = component.parent_sets
        for i, node_index in enumerate(component.nodes):
            node = nodes[node_index]
            del fixed_parents[node]
            parents_by_indices = {}
            counts = Counter(orientation[i] for orientation in orientations)
            for parent_indices, count in counts.items():
                parents = sort_variables(LaggedVariable(nodes[index]) for index in parent_indices)
                parents_by_indices[parent_indices] = parents
                family_fractions[Family(node, parents)] = count / len(orientations)
            for dag_parents, index in zip(simulated_parents, selected_indices, strict=True):
                dag_parents[node] = parents_by_indices[orientations[index][i]]
    for node, parents in fixed_parents.items():
        family_fractions[Family(node, parents)] = 1.0

    is_sampled = any(component.is_sampled for component in components)
    return CandidateGraph(
        edge_count=edge_count,
        family_fractions=family_fractions,
        simulated_dags=[
            _sort_families(fixed_parents | dag_parents) for dag_parents in simulated_parents
        ],
        dag_count=nan if is_sampled else dag_count,
        is_sampled=is_sampled,
    )


def _select_simulated_orientations(
    components: list[ComponentOrientations], dag_count: int, seed: int
) -> list[IndexArray]:
    """Return, for each component, the index of its orientation in each simulated DAG."""
    rng = np.random.default_rng(seed)
    selections = []
    stride = 1
    for component in components:
        orientation_count = len(component.parent_sets)
        if dag_count <= _MAX_SIMULATED_DAG_COUNT:
            # The components are the digits of a mixed-radix counter, which visits each DAG once.
            indices = np.arange(dag_count) // stride
            stride *= orientation_count
        else:
            permutation = rng.permutation(max(orientation_count, _MAX_SIMULATED_DAG_COUNT))
            indices = permutation[:_MAX_SIMULATED_DAG_COUNT]
        selections.append(indices % orientation_count)
    return selections


def _sort_families(parents_by_node: _ParentsByNode) -> list[Family]:
    """Return the families of a DAG in topological order."""
    parent_nodes = {
        node: [parent.node for parent in parents] for node, parents in parents_by_node.items()
    }
    return [Family(node, parents_by_node[node]) for node in sort_parents_first(parent_nodes)]
