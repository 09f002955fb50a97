"""Handle the latent nodes, selection nodes and ancestral graphs that other tools declare."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any, NoReturn

import pandas as pd

from graph_accessor.algorithms.equivalence.mag import find_visible_edges
from graph_accessor.algorithms.equivalence.pag import mag_to_pag
from graph_accessor.core import marks
from graph_accessor.core.latent_labels import is_latent_label
from graph_accessor.core.preconditions import raise_first_failure
from graph_accessor.io.label_text import labels_to_strings
from graph_accessor.io.options import AncestralKind
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels


def is_declared_latent(attributes: Mapping[str, Any]) -> bool:
    """Return whether node `attributes` have DoWhy's `observed="no"` or pgmpy's role "latents".

    The values may be Python objects or their text in a file.
    """
    is_unobserved = str(attributes.get("observed")).lower() in ("no", "false", "0")
    return is_unobserved or "'latents'" in str(attributes.get("roles"))


def raise_selection_error(names: Collection[Hashable]) -> NoReturn:
    """Raise for the selection nodes `names`.

    The data are conditioned on such a node. Reading it as an ordinary node would block the collider
    paths that this conditioning opens.
    """
    raise GraphError(
        f"the graph has the selection node {format_labels(names)}, but selection bias is not "
        "supported. Remove the node, or declare it an ordinary one if the data were not selected "
        "by it."
    )


def split_latent_labels(
    nodes: pd.Index, format_name: str, unwritable: str
) -> list[tuple[str, bool]]:
    """Return the text of each node without parentheses, and whether the node is latent.

    This serves formats that declare latent nodes. `format_name` and `unwritable` are passed to
    `labels_to_strings`, which also rejects a label that still has parentheses.
    """
    latent_flags = list(map(is_latent_label, nodes))
    bare_labels = [
        node[1:-1] if is_latent else node
        for node, is_latent in zip(nodes, latent_flags, strict=True)
    ]
    texts = labels_to_strings(bare_labels, format_name, rf"{unwritable}|^\(.*\)$")
    return list(zip(texts, latent_flags, strict=True))


def resolve_ancestral_graph(graph: LabeledGraph, kind: AncestralKind | None) -> LabeledGraph:
    """Return the MAG or PAG `graph` in a form that is interpreted correctly.

    A graph without circle marks is interpreted as an ADMG, in which ``-->`` is unconfounded. In a
    MAG that holds only for visible edges, so a graph with other directed edges needs `kind`: "pag"
    converts it to its PAG, and "marks" returns it unchanged.
    """
    if kind == "marks":
        return graph
    batch = graph.to_thresholded_batch("a MAG or PAG")
    edges = batch.edges
    if marks.HAS_CIRCLE.take(edges.mark).any():
        return graph
    if graph.is_lagged:
        raise GraphError("the graph has lags, so it has no PAG. Omit kind=.")
    failures = batch.find_unsupported_marks(
        ~marks.build_mark_mask("--> <-- <->"),
        "so it cannot be converted to a PAG. To compare its edges, pass kind='marks'.",
    )
    raise_first_failure(failures)
    if kind == "pag":
        return graph.replace_batch(batch.replace_edges(mag_to_pag(batch)))
    is_directed = marks.build_mark_mask("--> <--").take(edges.mark)
    is_invisible = is_directed & ~find_visible_edges(batch)
    if is_invisible.any():
        raise GraphError(
            f"this is a MAG or PAG in which {batch.format_edges(edges.take(is_invisible), 3)} may "
            "be confounded, but a graph without circles is interpreted as one in which --> is "
            "unconfounded. Pass kind='pag' to ga.graph or ga.read for its PAG, or kind='marks' to "
            "keep its marks, which are valid for comparing edges but not for causal effects."
        )
    return graph
