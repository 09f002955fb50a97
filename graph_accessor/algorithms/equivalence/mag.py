"""Graphs with latent confounders: latent projections, MAGs and PAGs.

An acyclic directed mixed graph (ADMG) has directed and bidirected edges, and a pair may have both.
A maximal ancestral graph (MAG) encodes the same m-separations with at most one edge for each pair,
and a partial ancestral graph (PAG) describes a Markov equivalence class of MAGs. The conversions
form one chain:

    DAG, PDAG, ADMG or PAG
      -> an ADMG with the same m-separations     RepresentativeAdmgs
      -> the ADMG over the observed nodes        latent_projection.compute_latent_projection
      -> its MAG                                 compute_mag_edges
      -> the PAG of that MAG                     pag.mag_to_pag

An `AdjacencyLists` holds all graphs of a batch as their disjoint union, in which node i of graph g
has the *union index* `g * node_count + i`. Searches run many queries at once: a list of bitsets has
one integer for each node, with one bit for each query.

References
----------
Richardson and Spirtes (2002). Ancestral graph Markov models. Annals of Statistics 30.
Zhang (2008). Causal reasoning with ancestral graphs. JMLR 9.
Hu and Evans (2020). Faster algorithms for Markov equivalence. UAI.
"""

from functools import cached_property

import numpy as np

from graph_accessor.algorithms.adjacency import AdjacencyLists, EdgeIndex, find_components
from graph_accessor.algorithms.bitsets import (
    Bitsets,
    bitsets_to_indices,
    build_identity_bitsets,
    indices_to_bitsets,
    iter_query_chunks,
    lookup_bits,
)
from graph_accessor.algorithms.cycles import find_self_loop_graphs, find_summary_graph_failures
from graph_accessor.algorithms.equivalence.latent_projection import compute_latent_projection
from graph_accessor.algorithms.equivalence.pag import mag_to_pag
from graph_accessor.algorithms.equivalence.pdag import PdagBatch, find_static_graph_failures
from graph_accessor.algorithms.reachability import (
    BIDIRECTED_TRANSITIONS,
    DISTRICT_TRANSITIONS,
    compute_reachability,
    find_ancestors,
)
from graph_accessor.core import marks
from graph_accessor.core.batch import GraphBatch, check_dense_node_limit
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.core.preconditions import PreconditionFailure, compute_valid_mask
from graph_accessor.utils.arrays import (
    compute_cumcount,
    indices_to_mask,
    lookup_sorted,
)
from graph_accessor.utils.types import Array

_TO_PDAG_MARK = marks.build_mark_mapping({"o-o": "---", "o->": "-->", "+->": "-->"})
_IS_CONFLICT_OR_SELECTION_MARK = marks.build_mark_mask("x-x o-- --o")
_INVALID_GRAPH_HINT = (
    "Correct those edges, or use a metric that counts edges without conversion, such as class_shd."
)


def has_mark(batch: GraphBatch, mark_mask: Array) -> Array:
    """Return a mask of the graphs that have a mark in `mark_mask`, which is indexed by code."""
    return batch.compute_graph_mask(mark_mask.take(batch.edges.mark))


def build_admg_batch(batch: GraphBatch, directed: EdgeIndex, bidirected: EdgeIndex) -> GraphBatch:
    """Return `batch` with other edges, which are given in union indices. Self-loops are dropped."""
    node_count = max(batch.node_count, 1)
    edge_arrays = []
    for (sources, targets), mark in ((directed, marks.FORWARD), (bidirected, marks.BIDIRECTED)):
        edges = EdgeArray.from_endpoints(
            sources % node_count, targets % node_count, mark, graph_index=sources // node_count
        )
        edge_arrays.append(edges.take(sources != targets))
    return batch.replace_edges(EdgeArray.concat(edge_arrays), two_way="feedback")


def _select_graph_edges(edges: EdgeIndex, graph_mask: Array, node_count: int) -> EdgeIndex:
    """Return the `edges`, in union indices, that belong to the graphs in `graph_mask`."""
    sources, targets = edges
    is_selected = graph_mask[sources // node_count]
    return sources[is_selected], targets[is_selected]


class RepresentativeAdmgs:
    """For each graph of a batch, one ADMG that has the same m-separations.

    A graph with circles is interpreted as a PAG, one with undirected edges as a PDAG, and any other
    as an ADMG. A PAG is represented by one of its MAGs: each o-> becomes -->, and the o-o edges are
    oriented without a cycle or an additional unshielded collider (Zhang, 2008). The ADMG is
    undefined for the graphs that `find_failures` reports.

    Attributes
    ----------
    batch
        The input graphs.
    is_pag
        A mask of the graphs that have a circle.
    pdags
        The directed and undirected edges of the graphs, after circles were replaced.
    """

    def __init__(self, batch: GraphBatch) -> None:
        self.batch = batch
        self.is_pag = has_mark(batch, marks.HAS_CIRCLE)
        edges = batch.edges
        if self.is_pag.any() or marks.IS_CONFOUNDED.take(edges.mark).any():
            batch = batch.replace_edges(edges._replace(mark=_TO_PDAG_MARK.take(edges.mark)))
        self.pdags = PdagBatch(batch)

    @cached_property
    def adjacency_lists(self) -> AdjacencyLists:
        """The disjoint union of the ADMGs."""
        edges = self.batch.edges
        confounded_edges = edges.take(marks.IS_CONFOUNDED.take(edges.mark))
        return AdjacencyLists(
            self.pdags.union_node_count,
            self.pdags.extension_lists.directed,
            bidirected=confounded_edges.to_union_indices(self.batch.node_count),
        )

    def find_failures(self, *, exact: bool = False) -> list[PreconditionFailure]:
        """Return failures for the graphs that no ADMG represents.

        If `exact`, a PAG must equal the complete PAG of its class. Otherwise, it may have a tail or
        an arrowhead where that has a circle, as it does with background knowledge.
        """
        batch = self.batch
        failures = find_static_graph_failures(batch) + batch.find_unsupported_marks(
            _IS_CONFLICT_OR_SELECTION_MARK,
            f"which no graph without selection bias implies. {_INVALID_GRAPH_HINT}",
        )
        has_latent_marks = self.is_pag | has_mark(batch, marks.IS_CONFOUNDED)
        undirected_failures = batch.find_unsupported_marks(
            marks.build_mark_mask("---"),
            "together with circles or '<->', so it is not a valid CPDAG or PAG. "
            f"{_INVALID_GRAPH_HINT}",
        )
        failures += [
            failure._replace(mask=failure.mask & has_latent_marks)
            for failure in undirected_failures
        ]
        failures += self.pdags.find_extension_failures(check_marks=False)
        is_unverified_pag = self.is_pag & compute_valid_mask(failures, batch.graph_count)
        if not is_unverified_pag.any():
            return failures
        mismatches = self._find_pag_mismatches(is_unverified_pag, exact)

        def format_message(graph_index: int) -> str:
            edges = batch.format_edges(mismatches.take(mismatches.graph_index == graph_index), 4)
            return (
                f"the {batch.display_name} has circles but is not a valid PAG, as happens with FCI "
                f"on real data: the closest equivalence class has {edges}. {_INVALID_GRAPH_HINT}"
            )

        is_invalid_pag = indices_to_mask(mismatches.graph_index, batch.graph_count)
        return [*failures, PreconditionFailure(is_invalid_pag, format_message)]

    def find_query_failures(self, *, exact: bool = False) -> list[PreconditionFailure]:
        """Return the failures of a separation or adjustment query.

        They are those of `find_failures`, and self-loops, which metrics ignore.
        """
        failures = self.find_failures(exact=exact)
        if self.batch.lag_count > 1 or self.batch.has_edge_scores.all():
            return failures
        # Self-loops come first, since a summary graph often has feedback too.
        return find_summary_graph_failures(self.batch) + failures

    def _find_pag_mismatches(self, graph_mask: Array, exact: bool) -> EdgeArray:
        """Return the edges of each representative's PAG that the input graph contradicts or lacks.

        Only the graphs in `graph_mask` are checked. `exact` is as in `find_failures`.
        """
        batch = self.batch
        directed, bidirected = compute_mag_edges(self.select_graphs(graph_mask), batch.node_count)
        expected_edges = mag_to_pag(build_admg_batch(batch, directed, bidirected))
        expected_keys = expected_edges.to_flat_keys(batch.node_count, 1)
        positions = lookup_sorted(batch.canonical_edges.keys, expected_keys)
        actual_marks = np.where(positions >= 0, batch.edges.mark[positions], marks.NONE)
        actual_endpoints = marks.ENDPOINTS_BY_CODE[actual_marks]
        expected_endpoints = marks.ENDPOINTS_BY_CODE[expected_edges.mark]
        is_endpoint_valid = actual_endpoints == expected_endpoints
        if not exact:
            is_endpoint_valid |= expected_endpoints == marks.CIRCLE
        return expected_edges.take((positions < 0) | ~is_endpoint_valid.all(axis=1))

    def select_graphs(self, graph_mask: Array) -> AdjacencyLists:
        """Return the union of the ADMGs, in which the graphs outside `graph_mask` have no edges."""
        graph = self.adjacency_lists
        node_count = self.batch.node_count
        return AdjacencyLists(
            graph.node_count,
            _select_graph_edges(graph.directed, graph_mask, node_count),
            bidirected=_select_graph_edges(graph.bidirected, graph_mask, node_count),
        )

    def to_mags(self, graph_mask: Array) -> GraphBatch:
        """Return the MAGs over the observed nodes. Graphs outside `graph_mask` have no edges."""
        batch = self.batch
        is_latent = np.tile(batch.is_latent, batch.graph_count)
        projection = compute_latent_projection(self.select_graphs(graph_mask), is_latent)
        directed, bidirected = compute_mag_edges(projection, batch.node_count)
        return _drop_latent_nodes(build_admg_batch(batch, directed, bidirected))


def _drop_latent_nodes(batch: GraphBatch) -> GraphBatch:
    """Return the subgraphs that the observed nodes induce."""
    if not batch.is_latent.any():
        return batch
    is_observed = ~batch.is_latent
    new_indices = np.where(is_observed, is_observed.cumsum() - 1, -1)
    return batch.reindex_nodes(new_indices, batch.nodes[is_observed])


def compute_mag_edges(graph: AdjacencyLists, node_count: int) -> tuple[EdgeIndex, EdgeIndex]:
    """Return the directed and the bidirected edges of the MAGs of ADMGs (Hu and Evans, 2020).

    `graph` is the disjoint union of ADMGs that have `node_count` nodes each.
    """
    if not len(graph.bidirected[0]):
        return graph.directed, graph.bidirected
    check_dense_node_limit(node_count, "an ancestral graph")
    node_bits = build_identity_bitsets(node_count, graph.node_count // node_count)
    descendant_bits = find_ancestors(graph, node_bits)
    return (
        _find_mag_directed_edges(graph, node_count, node_bits, descendant_bits),
        _find_mag_bidirected_edges(graph, node_count, node_bits, descendant_bits),
    )


def _find_mag_directed_edges(
    graph: AdjacencyLists, node_count: int, node_bits: Bitsets, descendant_bits: Bitsets
) -> EdgeIndex:
    """Return the directed edges of the MAGs.

    The parents of v are the other nodes of its district (its bidirected component) in the subgraph
    of its ancestors, and the parents of that district. `node_bits[v]` has the bit of v, and
    `descendant_bits[v]` the bits of v and its descendants.
    """
    # Query v starts at v, and its walks end at the nodes that are not ancestors of v.
    non_descendant_bits = [~bits for bits in descendant_bits]
    reached = compute_reachability(
        graph, DISTRICT_TRANSITIONS, ("across", "up"), node_bits, conditioned=non_descendant_bits
    )
    child_bits = [
        ((as_spouse & descendants) | as_parent) ^ node_bit
        for as_spouse, as_parent, descendants, node_bit in zip(
            reached["across"], reached["up"], descendant_bits, node_bits, strict=True
        )
    ]
    causes, local_effects = bitsets_to_indices(child_bits)
    return causes, causes // node_count * node_count + local_effects


def _find_mag_bidirected_edges(
    graph: AdjacencyLists, node_count: int, node_bits: Bitsets, descendant_bits: Bitsets
) -> EdgeIndex:
    """Return the bidirected edges of the MAGs, with parameters as in `_find_mag_directed_edges`.

    Two nodes have one if neither is an ancestor of the other, and they share a district in the
    subgraph of the ancestors of either.
    """
    candidate_pairs = [
        (node, other)
        for district in find_components(graph.spouses)
        for i, node in enumerate(district)
        for other in district[:i]
        if not (
            descendant_bits[node] & node_bits[other] or descendant_bits[other] & node_bits[node]
        )
    ]
    sources, targets = np.array(candidate_pairs, np.intp).reshape(-1, 2).T
    is_edge = np.zeros(len(sources), bool)
    query_numbers = compute_cumcount(sources // node_count)
    for pair_indices, query_bits in iter_query_chunks(query_numbers, graph.node_count):
        start = indices_to_bitsets(sources[pair_indices], query_bits, graph.node_count)
        end = indices_to_bitsets(targets[pair_indices], query_bits, graph.node_count)
        ancestors = find_ancestors(graph, list(map(int.__or__, start, end, strict=True)))
        non_ancestors = [~bits for bits in ancestors]
        reached = compute_reachability(
            graph, BIDIRECTED_TRANSITIONS, ("across",), start, conditioned=non_ancestors
        )
        is_edge[pair_indices] = lookup_bits(reached["across"], targets[pair_indices], query_bits)
    return sources[is_edge], targets[is_edge]


def project_latent_nodes(batch: GraphBatch) -> tuple[GraphBatch, list[PreconditionFailure]]:
    """Return the latent projections, and failures for the graphs with unoriented edges or lags."""
    failures = find_static_graph_failures(batch) + batch.find_unsupported_marks(
        marks.IS_UNORIENTED & ~marks.IS_CONFOUNDED,
        "but a latent projection needs edges that are directed or bidirected. For the equivalence "
        "class over the observed nodes, use .causal.pag().",
    )
    is_latent = np.tile(batch.is_latent, batch.graph_count)
    projection = compute_latent_projection(AdjacencyLists.from_batch(batch), is_latent)
    projected_batch = build_admg_batch(batch, projection.directed, projection.bidirected)
    return _drop_latent_nodes(projected_batch), failures


def compute_mags(batch: GraphBatch) -> tuple[GraphBatch, list[PreconditionFailure]]:
    """Return the MAGs over the observed nodes, and failures for the graphs that have none."""
    representatives = RepresentativeAdmgs(batch)
    failures = representatives.find_failures()
    return representatives.to_mags(compute_valid_mask(failures, batch.graph_count)), failures


def compute_pags(batch: GraphBatch) -> tuple[GraphBatch, list[PreconditionFailure]]:
    """Return the complete PAGs over the observed nodes, and failures for graphs that have none."""
    mags, failures = compute_mags(batch)
    return mags.replace_edges(mag_to_pag(mags)), [*failures, find_self_loop_graphs(batch)]


def find_visible_edges(batch: GraphBatch, edge_mask: Array | None = None) -> Array:
    """Return a mask of the visible edges among `batch.edges`, for a batch of MAGs or PAGs.

    A visible edge has no latent confounder. The edge cause --> effect is visible if a node that is
    not adjacent to the effect has an arrowhead into the cause, either directly or through a path of
    colliders that are all parents of the effect (Zhang, 2008). If `edge_mask` is given, the edges
    outside it are not examined and are False.
    """
    edges = batch.edges
    # Its `parents` have an arrowhead into the node, and its `neighbors` are all adjacent nodes.
    arrowheads = AdjacencyLists.from_batch(batch, marks.ARROWHEAD_BITS, marks.IS_ADJACENT)
    parents = AdjacencyLists.from_batch(batch).parents
    is_visible: Array = marks.build_mark_mask("--> <--").take(edges.mark)
    if edge_mask is not None:
        is_visible &= edge_mask
    edge_indices = is_visible.nonzero()[0]
    causes, effects = edges.take(edge_indices).orient_forward().to_union_indices(batch.node_count)
    for edge_index, cause, effect in zip(
        edge_indices.tolist(), causes.tolist(), effects.tolist(), strict=True
    ):
        effect_neighborhood = {effect, *arrowheads.neighbors[effect]}
        unvisited_parents = set(parents[effect]) - {cause}
        path_nodes = [cause]
        for node in path_nodes:  # `path_nodes` is also the queue
            colliders = unvisited_parents.intersection(arrowheads.spouses[node])
            unvisited_parents -= colliders
            path_nodes += colliders
        is_visible[edge_index] = any(
            not effect_neighborhood.issuperset(arrowheads.parents[node]) for node in path_nodes
        )
    return is_visible
