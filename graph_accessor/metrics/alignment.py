"""Align a truth with its estimates, which may be a graph in any form, a stack or a dict of them."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeIs

import numpy as np
import pandas as pd

from graph_accessor.algorithms.equivalence.mag import compute_mags
from graph_accessor.core.candidate_pairs import CandidatePairs
from graph_accessor.core.latent_labels import check_observed_node_count, compute_latent_mask
from graph_accessor.io.from_object import is_external_result, to_labeled_graph
from graph_accessor.labeled import labels
from graph_accessor.labeled.alignment import align_nodes
from graph_accessor.labeled.apply import (
    BatchChunk,
    apply_graph_kernel,
    map_chunks,
    wrap_unary_kernel,
)
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.metrics.candidate_selection import (
    AlignedCandidates,
    CandidateSelection,
    align_on_candidates,
    resolve_candidates,
)
from graph_accessor.utils.errors import NodeMismatchError
from graph_accessor.utils.messages import format_value

# A graph in any form, anything that `ga.graph` takes without options, or a dict of those.
type Estimates = Graph | Mapping[Any, Any] | Any
# {dim: key} for a value of a dict of estimates, and otherwise empty.
type EstimateKey = dict[Hashable, Hashable]


@dataclass(eq=False, slots=True)
class AlignedGraphs:
    """A truth and an estimate that are ready to be compared.

    Attributes
    ----------
    truth, estimate
        Graphs or stacks with the same nodes in the same order.
    candidates
        The node pairs on which they are compared. None selects all pairs.
    """

    truth: LabeledGraph
    estimate: LabeledGraph
    candidates: AlignedCandidates = None

    @property
    def graphs(self) -> list[LabeledGraph]:
        """The truth and the estimate."""
        return [self.truth, self.estimate]

    @property
    def chunk_size(self) -> int | None:
        """The required number of graphs per chunk: 1 if a keyword must be resolved per truth."""
        return 1 if self.truth.dims and isinstance(self.candidates, str) else None

    def resolve_candidates(self, chunk: BatchChunk) -> CandidatePairs | None:
        """Return the candidate pairs for a chunk of `graphs` that has at most `chunk_size`."""
        return resolve_candidates(self.candidates, chunk.batches[0])

    def map_chunks[Result](
        self, function: Callable[[BatchChunk, CandidatePairs | None], Result], name_prefix: str = ""
    ) -> list[Result]:
        """Call `function` with each chunk and its candidate pairs. Computes a lazy stack.

        `name_prefix` starts the name of each graph in messages.
        """

        def process_chunk(chunk: BatchChunk) -> Result:
            return function(chunk, self.resolve_candidates(chunk))

        _, results = map_chunks(process_chunk, self.graphs, name_prefix, self.chunk_size)
        return results


def is_estimate_dict(estimates: object) -> TypeIs[Mapping[Any, Any]]:
    """Return whether `estimates` maps names to graphs, unlike a result of GES or tigramite."""
    # The test for a DataFrame, the most common input, is faster than that for a Mapping.
    if isinstance(estimates, pd.DataFrame) or not isinstance(estimates, Mapping):
        return False
    return not is_external_result(estimates)


def align_truth_and_estimate(
    truth: LabeledGraph, estimate: Any, among: CandidateSelection, display_name: str = "estimate"
) -> AlignedGraphs:
    """Parse `estimate`, which messages call `display_name`, and align it with `truth`.

    If one has latent nodes that the other lacks, both are converted to MAGs over their observed
    nodes. A 2-D NumPy array is accepted only if the truth has no labels either.
    """
    is_unlabeled = type(estimate) is np.ndarray and estimate.ndim == 2
    if is_unlabeled and labels.is_default_index(truth.nodes):
        estimate = pd.DataFrame(estimate, dtype=estimate.dtype, copy=False)
    parsed = to_labeled_graph(estimate, display_name)
    if among is not None or truth.is_rectangular:
        truth, parsed = _marginalize_unshared_latents(truth, parsed)
        return AlignedGraphs(*align_on_candidates(truth, parsed, among))
    if truth.lags is parsed.lags and labels.are_labels_equal(truth.nodes, parsed.nodes):
        return AlignedGraphs(truth, parsed)
    if not (truth.allows_implicit_nodes or parsed.allows_implicit_nodes):
        # Matrices with the same nodes have the same latent nodes, so their search is skipped.
        try:
            return AlignedGraphs(*align_nodes(truth, parsed))
        except NodeMismatchError:
            if not _has_unshared_latents(truth, parsed):
                raise
    truth, parsed = _marginalize_unshared_latents(truth, parsed)
    return AlignedGraphs(*align_nodes(truth, parsed))


def _has_unshared_latents(first: LabeledGraph, second: LabeledGraph) -> bool:
    """Return whether one graph has a latent node that the other lacks.

    Raise NodeMismatchError if a node is latent in one graph and observed in the other.
    """
    latent_sets = []
    for graph, other in ((first, second), (second, first)):
        latent_labels = graph.nodes[compute_latent_mask(graph.nodes)]
        for latent_label in latent_labels:
            label = latent_label.removeprefix("(").removesuffix(")")
            if label in other.nodes and label not in graph.nodes:
                raise NodeMismatchError(
                    f"{format_value(label)} is hidden in the {graph.display_name}, but observed in "
                    f"the {other.display_name}. Hide it there too, with "
                    f".causal.hide([{format_value(label)}])."
                )
        latent_sets.append(set(latent_labels))
    return latent_sets[0] != latent_sets[1]


def _marginalize_unshared_latents(
    truth: LabeledGraph, estimate: LabeledGraph
) -> tuple[LabeledGraph, LabeledGraph]:
    """Convert both graphs to MAGs if their latent nodes differ, and otherwise return them."""
    if _has_unshared_latents(truth, estimate):
        check_observed_node_count(truth.nodes)
        return _to_mag(truth), _to_mag(estimate)
    return truth, estimate


def _to_mag(graph: LabeledGraph) -> LabeledGraph:
    """Return the MAG over the observed nodes, or `graph` itself if it has no latent node."""
    is_latent = compute_latent_mask(graph.nodes)
    if not is_latent.any():
        return graph
    kernel = wrap_unary_kernel("hidden nodes", compute_mags)
    mag = apply_graph_kernel(kernel, [graph], object, nodes=graph.nodes[~is_latent])
    return replace(mag, is_mag=True)


def iter_aligned_estimates(
    truth: LabeledGraph, estimates: Estimates, among: CandidateSelection, dim: str = "estimate"
) -> Iterator[tuple[EstimateKey, AlignedGraphs | None]]:
    """Yield `{dim: key}` and the aligned graphs for each item of a dict of estimates.

    A value of None is a missing run, and yields None. Any other `estimates` yields one item, with
    an empty key.
    """
    if not is_estimate_dict(estimates):
        yield {}, align_truth_and_estimate(truth, estimates, among)
        return
    for key, estimate in estimates.items():
        if estimate is None:
            yield {dim: key}, None
            continue
        aligned = align_truth_and_estimate(truth, estimate, among, f"estimate {format_value(key)}")
        # Later messages get the key from the name of the chunk's graph.
        aligned.estimate = aligned.estimate.replace_display_name("estimate")
        yield {dim: key}, aligned
