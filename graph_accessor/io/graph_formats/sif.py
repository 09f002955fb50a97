"""Read and write Cytoscape's simple interaction format (SIF).

Each line has a source, an interaction type and one or more targets, or only an isolated node.
Fields are separated by tabs if the file contains any, and otherwise by spaces.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from graph_accessor.core import marks
from graph_accessor.io.edge_attributes import parse_edge_attributes
from graph_accessor.io.label_text import labels_to_strings
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.io.text import build_line_error
from graph_accessor.io.writable_edges import (
    get_writable_edges,
    iter_edge_records,
    split_compound_marks,
)
from graph_accessor.labeled.edge_schema import (
    SIGN_BY_TEXT,
    UNKNOWN_MARK_CODE,
    normalize_field,
    parse_mark_code,
)
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.utils.arrays import indices_to_mask
from graph_accessor.utils.errors import GraphError

# Protein-protein, protein-DNA, and Cytoscape's default type. An empty mark is a directed edge.
_MARK_BY_INTERACTION = frozendict({"pp": "---", "pd": "", "interacts with": "", "": ""})
_INTERACTION_BY_SIGN = frozendict({1: "activates", -1: "inhibits"})
# A sign replaces the mark in the file, so only directed edges can have one.
_IS_SIGNABLE_MARK = marks.build_mark_mask("--> <=> loop")
_UNWRITABLE_LABEL_PATTERN = r"^\s|\s$"


def parse_interaction_types(interactions: Iterable[str]) -> dict[str, dict[str, str]]:
    """Return the edge attribute for each of a file's `interactions`."""
    unique_interactions = set(interactions)
    has_plus = "+" in map(normalize_field, unique_interactions)
    return {
        interaction: _parse_interaction_type(interaction, has_plus)
        for interaction in unique_interactions
    }


def _parse_interaction_type(interaction: str, has_plus: bool) -> dict[str, str]:
    """Return the edge attribute for `interaction`: "mark", "sign", or else "interaction"."""
    normalized = normalize_field(interaction)
    # Cytoscape writes "-" for an edge without a type, so it is a sign only if the file `has_plus`.
    if normalized == "-" and not has_plus:
        return {"mark": ""}
    if normalized in _MARK_BY_INTERACTION:
        return {"mark": _MARK_BY_INTERACTION[normalized]}
    if parse_mark_code(interaction) != UNKNOWN_MARK_CODE:
        return {"mark": interaction}
    if normalized in SIGN_BY_TEXT:
        return {"sign": interaction}
    return {"interaction": interaction}


def read_sif(text: str) -> ParsedEdgeList:
    """Parse SIF `text`. Nodes are in the order of their first occurrence."""
    separator = "\t" if "\t" in text else None
    nodes: dict[str, None] = {}
    edges = []
    for line_number, line in enumerate(text.split("\n"), start=1):
        fields = [field for field in map(str.strip, line.split(separator)) if field]
        if not fields:
            continue
        nodes[fields[0]] = None
        if len(fields) == 1:
            continue
        source, interaction, *targets = fields
        if not targets:
            raise build_line_error(
                line_number,
                line,
                "has no target after its interaction type. Write 'source type target', or save the "
                "file again if it is truncated.",
            )
        for target in targets:
            nodes[target] = None
            edges.append((source, target, interaction))
    if not edges and separator is None:
        raise GraphError(
            "no line has the form 'source type target', so the file is not SIF. Save it again."
        )
    attributes_by_type = parse_interaction_types(interaction for _, _, interaction in edges)
    return parse_edge_attributes(
        (
            (source, target, attributes_by_type[interaction])
            for source, target, interaction in edges
        ),
        list(nodes),
    )


def generate_sif_lines(graph: LabeledGraph, weights: Graph | None) -> Iterator[str]:
    """Yield a line for each edge and each isolated node.

    The interaction type is the mark, or "activates" and "inhibits" for the weights 1 and -1.
    Other weights raise GraphError.
    """
    edges = get_writable_edges(graph, weights, "SIF", unsupported_features=("lag",))
    if edges.value is not None:
        is_sign = (abs(edges.value) == 1) & _IS_SIGNABLE_MARK.take(edges.mark)
        if not (is_sign | np.isnan(edges.value)).all():
            # This raises the error of all formats without weights.
            get_writable_edges(graph, weights, "SIF", unsupported_features=("weight",))
    labels = labels_to_strings(graph.nodes, "SIF", _UNWRITABLE_LABEL_PATTERN)
    for source, target, attributes in iter_edge_records(split_compound_marks(edges), False):
        interaction = _INTERACTION_BY_SIGN.get(attributes.get("weight", 0), attributes["mark"])
        yield f"{labels[source]}\t{interaction}\t{labels[target]}"
    has_edge = indices_to_mask(np.concatenate((edges.source, edges.target)), len(labels))
    for node in np.flatnonzero(~has_edge):
        # Without a tab in the file, a space in the label would be read as a separator.
        yield f"{labels[node]}\t"
