"""The latent projection of an acyclic directed mixed graph (ADMG) onto its observed nodes.

The *proxies* of a latent node are the observed nodes that it reaches by a directed path whose inner
nodes are latent. An observed node is its own proxy. The projection replaces the latent endpoints of
each edge by their proxies, and joins every two proxies of one latent node by a bidirected edge.

Sets of proxies are bitsets, so the edges are counted before any is listed, and each is listed once.
"""

import numpy as np

from graph_accessor.algorithms.adjacency import AdjacencyLists, EdgeIndex, find_components
from graph_accessor.algorithms.bitsets import Bitsets, bitsets_to_indices, indices_to_bitsets
from graph_accessor.algorithms.reachability import find_ancestors, find_descendants
from graph_accessor.utils.arrays import compute_cumcount, sort_unique
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array

# The limit for the edges that replace latent nodes, which need about 1 GB of memory.
MAX_PROJECTED_EDGES = 10_000_000


def _select_edges(edges: EdgeIndex, edge_mask: Array) -> EdgeIndex:
    return edges[0][edge_mask], edges[1][edge_mask]


def _split_by_latent_endpoint(edges: EdgeIndex, is_latent: Array) -> tuple[EdgeIndex, EdgeIndex]:
    """Return the edges that have a latent endpoint, and the others."""
    has_latent_endpoint = is_latent[edges[0]] | is_latent[edges[1]]
    return _select_edges(edges, has_latent_endpoint), _select_edges(edges, ~has_latent_endpoint)


def _concat_edges(first: EdgeIndex, second: EdgeIndex) -> EdgeIndex:
    return np.concatenate((first[0], second[0])), np.concatenate((first[1], second[1]))


def _deduplicate_edges(edges: EdgeIndex, node_count: int) -> EdgeIndex:
    """Return each distinct (source, target) pair once, sorted."""
    return np.divmod(sort_unique(edges[0] * node_count + edges[1]), node_count)


class _ProxyBitLayout:
    """Assigns a bit to each observed endpoint of the edges that have a latent endpoint.

    Nodes in different connected components of those edges never share a bitset, so they reuse bits.

    Attributes
    ----------
    node_bits
        For each node, its bit, or 0 if it has none.
    """

    def __init__(self, edges: EdgeIndex, is_latent: Array) -> None:
        node_count = len(is_latent)
        skeleton = AdjacencyLists(node_count, edges, undirected=edges)
        component_labels = np.full(node_count, -1)
        for component in find_components(skeleton.neighbors):
            component_labels[component] = component[0]
        nodes = np.flatnonzero(~is_latent & (component_labels >= 0))
        self._nodes = nodes[component_labels[nodes].argsort(kind="stable")]
        labels: Array = component_labels[self._nodes]
        # At node v, bit i belongs to self._nodes[self._offsets[v] + i].
        self._offsets: Array = labels.searchsorted(component_labels)
        self.node_bits = indices_to_bitsets(self._nodes, compute_cumcount(labels), node_count)

    def to_edges(self, bitsets: Bitsets) -> EdgeIndex:
        """Return an edge from each node to each node in its bitset."""
        sources, bit_positions = bitsets_to_indices(bitsets)
        return sources, self._nodes[self._offsets[sources] + bit_positions]


def _add_target_proxies(bitsets: Bitsets, edges: EdgeIndex, proxy_bits: Bitsets) -> None:
    """Add the proxies of the target of each edge to the bitset of its source."""
    for source, target in zip(edges[0].tolist(), edges[1].tolist(), strict=True):
        bitsets[source] |= proxy_bits[target]


def _check_edge_limit(edge_count: int) -> None:
    if edge_count > MAX_PROJECTED_EDGES:
        raise GraphError(
            f"the latent projection would have {edge_count:,} edges in place of the latent nodes, "
            f"which exceeds the limit of {MAX_PROJECTED_EDGES:,}: every two children of a latent "
            "node get a bidirected edge. Use .causal.subgraph to select the observed nodes of "
            "interest, together with their ancestors."
        )


def compute_latent_projection(graph: AdjacencyLists, is_latent: Array) -> AdjacencyLists:
    """Return the latent projection of an ADMG, in which the latent nodes are isolated.

    `is_latent` is a mask over the nodes of `graph`. The projection has a --> b if a directed path
    from a to b has only latent inner nodes. It has a <-> b if a path with arrowheads at both a and
    b has only latent non-colliders as inner nodes.
    """
    if not is_latent.any():
        return graph
    node_count = graph.node_count
    directed, observed_directed = _split_by_latent_endpoint(graph.directed, is_latent)
    bidirected, observed_bidirected = _split_by_latent_endpoint(graph.bidirected, is_latent)
    layout = _ProxyBitLayout(_concat_edges(directed, bidirected), is_latent)
    has_latent_cause = is_latent[directed[0]]
    latent_paths = AdjacencyLists(node_count, _select_edges(directed, has_latent_cause))
    proxy_bits = find_ancestors(latent_paths, layout.node_bits)

    child_bits = [0] * node_count
    _add_target_proxies(child_bits, _select_edges(directed, ~has_latent_cause), proxy_bits)

    # The proxies of a node are confounded with each other and with the proxies of its spouses.
    confounded_bits = proxy_bits.copy()
    _add_target_proxies(confounded_bits, _concat_edges(bidirected, bidirected[::-1]), proxy_bits)
    # An observed node keeps only the bits below its own, so that each pair appears once.
    spouse_bits = [
        bits & (node_bit - 1) if node_bit else 0
        for bits, node_bit in zip(
            find_descendants(latent_paths, confounded_bits), layout.node_bits, strict=True
        )
    ]

    _check_edge_limit(sum(map(int.bit_count, child_bits + spouse_bits)))
    left, right = _concat_edges(observed_bidirected, layout.to_edges(spouse_bits))
    return AdjacencyLists(
        node_count,
        _deduplicate_edges(
            _concat_edges(observed_directed, layout.to_edges(child_bits)), node_count
        ),
        bidirected=_deduplicate_edges(
            (np.minimum(left, right), np.maximum(left, right)), node_count
        ),
    )
