"""Properties of graphs: their kind, their edge counts, and the relatives of each node."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Literal

import numpy as np

from graph_accessor.algorithms.adjacency import AdjacencyLists, find_components
from graph_accessor.algorithms.bitsets import (
    bitsets_to_matrix,
    build_identity_bitsets,
    iter_set_bits,
)
from graph_accessor.algorithms.cycles import find_cyclic_graphs, find_self_loop_graphs
from graph_accessor.algorithms.equivalence.mag import has_mark
from graph_accessor.algorithms.equivalence.pdag import (
    IS_NON_PDAG_MARK,
    PdagBatch,
    find_static_graph_failures,
)
from graph_accessor.algorithms.reachability import find_ancestors, find_descendants
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch, check_dense_node_limit
from graph_accessor.core.preconditions import PreconditionFailure, raise_first_failure
from graph_accessor.utils.arrays import indices_to_mask
from graph_accessor.utils.types import Array

# The sorted node indices that are related to each of some nodes of a single graph.
type RelatedNodes = Iterable[list[int]]

EDGE_TYPE_MASKS = frozendict(
    directed=marks.build_mark_mask("--> <--"),
    undirected=marks.build_mark_mask("---"),
    bidirected=marks.build_mark_mask("<->"),
    with_circle=marks.HAS_CIRCLE,
    feedback=marks.build_mark_mask("<=>"),
    directed_and_bidirected=marks.build_mark_mask("+-> <-+"),
    conflict=marks.build_mark_mask("x-x"),
)

# From this many set bits, NumPy lists them faster than a Python loop.
_MIN_BITS_FOR_NUMPY = 32


def _has_cycle(batch: GraphBatch) -> Array:
    """Return a mask of the graphs with a directed cycle or a self-loop at lag 0."""
    return find_cyclic_graphs(batch).mask | find_self_loop_graphs(batch).mask


def compute_dag_mask(batch: GraphBatch) -> tuple[Array, list[PreconditionFailure]]:
    """Return a mask of the graphs that have only directed edges, and no cycle at lag 0."""
    return ~(has_mark(batch, marks.IS_UNORIENTED) | _has_cycle(batch)), batch.edge_score_failures


def classify_graphs(batch: GraphBatch) -> Array:
    """Return the kind of each graph as a string, such as "DAG" or "partly directed"."""
    is_pag_mark = marks.HAS_CIRCLE
    if batch.lag_count > 1:
        # In a lagged graph, o-o only means that an edge is not oriented.
        is_pag_mark = is_pag_mark & ~marks.build_mark_mask("o-o")
    is_non_admg_mark = marks.IS_UNORIENTED & ~marks.IS_CONFOUNDED
    # The first kind that applies is chosen.
    masks_by_kind = {
        "missing": batch.is_missing,
        "scores": batch.has_edge_scores,
        "cyclic": _has_cycle(batch),
        "PAG": has_mark(batch, is_pag_mark),
        "ADMG": has_mark(batch, marks.IS_CONFOUNDED) & ~has_mark(batch, is_non_admg_mark),
        "DAG": ~has_mark(batch, marks.IS_UNORIENTED),
    }
    # The test for a CPDAG is the slowest, so it runs only if a graph is still unclassified.
    if batch.lag_count == 1 and not np.any(list(masks_by_kind.values()), axis=0).all():
        masks_by_kind["CPDAG"] = PdagBatch(batch).is_cpdag & ~has_mark(batch, IS_NON_PDAG_MARK)
    return np.select(list(masks_by_kind.values()), list(masks_by_kind), "partly directed")


def _count_isolated_nodes(batch: GraphBatch) -> Array:
    """Return the number of nodes without an edge to another node, for each graph."""
    edges = batch.edges.take(batch.edges.source != batch.edges.target)
    endpoints = np.ravel(edges.to_union_indices(batch.node_count))
    is_isolated = ~indices_to_mask(endpoints, batch.graph_count * batch.node_count)
    return np.asarray(is_isolated.reshape(batch.graph_count, batch.node_count).sum(axis=1))


def summarize_graphs(batch: GraphBatch) -> dict[str, Array]:
    """Return the columns of `.causal.summary()`, each with one value for each graph.

    The counts of edges and isolated nodes are NaN for a missing run and for edge scores.
    """
    edges = batch.edges
    kinds = classify_graphs(batch)
    mark_keys = edges.graph_index * marks.CODE_COUNT + edges.mark
    flat_mark_counts = np.bincount(mark_keys, minlength=batch.graph_count * marks.CODE_COUNT)
    mark_counts = flat_mark_counts.reshape(batch.graph_count, -1)
    counts = {
        "edges": mark_counts @ marks.IS_ADJACENT,
        **{name: mark_counts @ mark_mask for name, mark_mask in EDGE_TYPE_MASKS.items()},
        "self_loops": mark_counts[:, marks.SELF_LOOP],
        "isolated": _count_isolated_nodes(batch),
    }
    is_uncountable = np.isin(kinds, ("missing", "scores"))
    if is_uncountable.any():
        counts = {name: np.where(is_uncountable, np.nan, count) for name, count in counts.items()}

    columns = {"kind": kinds, "nodes": np.full(batch.graph_count, batch.node_count)}
    if batch.is_latent.any():
        columns["hidden"] = np.full(batch.graph_count, batch.is_latent.sum())
    if batch.lags is not None:
        columns["max_lag"] = np.full(batch.graph_count, batch.lag_count - 1)
    return columns | counts


def _find_direct_relatives(
    relation: Literal["parents", "children"], batch: GraphBatch, nodes: Sequence[int]
) -> RelatedNodes:
    """Return the parents or the children of each of `nodes`, at any lag."""
    arcs = batch.edges.to_arcs()
    relatives = getattr(AdjacencyLists(batch.node_count, (arcs.source, arcs.target)), relation)
    return (sorted(set(relatives[node])) for node in nodes)


def _find_transitive_relatives(
    relation: Literal["ancestors", "descendants"], batch: GraphBatch, nodes: Sequence[int]
) -> RelatedNodes:
    """Return the ancestors or the descendants of each of `nodes`, at any lag and without itself.

    `nodes` is either one node, or all nodes in order.
    """
    graph = AdjacencyLists.from_batch(batch, include_lagged=True)
    if len(nodes) == 1:
        start = [0] * batch.node_count
        start[nodes[0]] = 1
        search = find_ancestors if relation == "ancestors" else find_descendants
        reached = search(graph, start)
        return [[node for node, bit in enumerate(reached) if bit and not start[node]]]

    check_dense_node_limit(batch.node_count, f"the {relation} of every node")
    # A node gets the bits of the nodes that reach it, so a downward search gives its ancestors.
    node_bits = build_identity_bitsets(batch.node_count)
    search = find_descendants if relation == "ancestors" else find_ancestors
    return (
        sorted(iter_set_bits(bits))
        if bits.bit_count() < _MIN_BITS_FOR_NUMPY
        else bitsets_to_matrix([bits], batch.node_count)[0].nonzero()[0].tolist()
        for bits in map(int.__xor__, search(graph, node_bits), node_bits, strict=True)
    )


def _iter_markov_blankets(batch: GraphBatch, nodes: Sequence[int]) -> Iterator[list[int]]:
    """Yield the Markov blanket of each of `nodes`.

    It has the adjacent nodes, and the ends of the paths on which every inner node is a collider.
    """
    raise_first_failure(find_static_graph_failures(batch))
    # Its `parents` have an arrowhead into the node, and its `neighbors` are all adjacent nodes.
    arrowheads = AdjacencyLists.from_batch(batch, marks.ARROWHEAD_BITS, marks.IS_ADJACENT)
    districts = find_components(arrowheads.spouses)
    district_index_by_node = {
        node: district_index
        for district_index, district in enumerate(districts)
        for node in district
    }

    @cache
    def find_district_parents(district_index: int) -> set[int]:
        return {parent for node in districts[district_index] for parent in arrowheads.parents[node]}

    for node in nodes:
        blanket = set(arrowheads.neighbors[node])
        for collider in arrowheads.children[node]:
            district_index = district_index_by_node.get(collider)
            if district_index is None:
                blanket.update(arrowheads.parents[collider])
            else:
                blanket.update(find_district_parents(district_index))
        yield sorted(blanket - {node})


RELATED_NODE_FINDERS: dict[str, Callable[[GraphBatch, Sequence[int]], RelatedNodes]] = {
    "parents": partial(_find_direct_relatives, "parents"),
    "children": partial(_find_direct_relatives, "children"),
    "ancestors": partial(_find_transitive_relatives, "ancestors"),
    "descendants": partial(_find_transitive_relatives, "descendants"),
    "markov_blanket": _iter_markov_blankets,
}
