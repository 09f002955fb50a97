"""Read a graph from JSON, whose schema is detected from its keys."""

import json
import re
from collections import Counter
from typing import Any

from graph_accessor.io.graph_formats.containers import parse_container
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value

# The fence of a Markdown code block, in which language models return JSON.
OPENING_FENCE_PATTERN = r"```(?:json)?(?=\s)"
_OPENING_FENCE = re.compile(rf"\s*+{OPENING_FENCE_PATTERN}", re.IGNORECASE)


def _build_object(items: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return a JSON object as a dict. Raise for a duplicate key, which would lose a value."""
    result = dict(items)
    if len(result) < len(items):
        duplicate, _ = Counter(key for key, _ in items).most_common(1)[0]
        raise GraphError(f"an object has the key {format_value(duplicate)} twice. Merge the two.")
    return result


def read_json_graph(text: str) -> Any:
    """Return the parsed edges of a JSON graph, or else a list of pairs or tigramite's results."""
    if fence := _OPENING_FENCE.match(text):
        text = text[fence.end() :].rstrip().removesuffix("```")
    try:
        document = json.loads(text, object_pairs_hook=_build_object)
    except GraphError:  # a subclass of ValueError
        raise
    except (ValueError, RecursionError) as error:
        raise GraphError(f"the JSON is malformed or truncated: {error}.") from None
    if isinstance(document, dict) and "graph" in document and "val_matrix" in document:
        return document
    if (parsed_edges := parse_container(document, is_text=True)) is not None:
        return parsed_edges
    # Rows of numbers may be a matrix. Tuples are pairs even if the list is square.
    if isinstance(document, list) and document and all(map(_is_labeled_pair, document)):
        return [tuple(pair) for pair in document]
    raise GraphError(
        "the JSON is not a graph of networkx ('nodes' and 'edges'), Cytoscape ('elements') or "
        "Tetrad ('edgesSet'), a list of edges, or an object that lists the children of each node. "
        "Load it yourself, and pass its matrix or its edges to ga.graph."
    )


def _is_labeled_pair(item: Any) -> bool:
    """Return whether `item` is a list of two labels, and optionally a weight or a mark."""
    if not isinstance(item, list) or len(item) not in (2, 3):
        return False
    # In a matrix of marks, the first row starts with "".
    return all(isinstance(label, str) and label for label in item[:2])
