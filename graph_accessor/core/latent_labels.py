"""The labels of latent (unobserved) nodes, which are strings in parentheses, such as "(U)".

The text of a Python tuple, such as "('x', -1)", is not latent: it is what a file makes of a label
that was a tuple.
"""

import re
from typing import Any

import numpy as np

from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.types import Array

# For more labels than this, pandas' string methods are faster than a Python loop.
_MAX_LABELS_FOR_LOOP = 200

_LITERAL = (
    r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[-+]?\d[\d.]*+(?:e[-+]?\d+)?|True|False|None)"""
)
# The repr of a NumPy scalar or a Timestamp wraps a literal in a call, as in np.int64(-1).
_SCALAR = rf"(?:{_LITERAL}|[\w.]+\({_LITERAL}\))"


def _build_tuple_pattern(item: str) -> str:
    """Return a regular expression for a tuple whose items match `item`."""
    return rf"\( *(?:{item} *, *)++(?:{item} *)?\)"


_TUPLE_PATTERN = _build_tuple_pattern(f"(?:{_SCALAR}|{_build_tuple_pattern(_SCALAR)})")


def is_latent_label(label: object) -> bool:
    """Return whether `label` is a string in parentheses, other than the text of a tuple."""
    if not (isinstance(label, str) and label.startswith("(") and label.endswith(")")):
        return False
    return "," not in label or re.fullmatch(_TUPLE_PATTERN, label) is None


def to_latent_label(label: object) -> str:
    """Return the label that declares the node `label` latent."""
    latent_label = f"({label})"
    if not is_latent_label(latent_label):
        raise GraphError(
            f"the node {label!r} cannot be latent, because {latent_label!r} is the text of a "
            "tuple. Rename it."
        )
    return latent_label


def check_observed_node_count(true_nodes: Any) -> None:
    """Raise GraphError if marginalizing the latent `true_nodes` would leave no pair to compare."""
    is_latent = compute_latent_mask(true_nodes)
    observed_count = np.count_nonzero(~is_latent)
    if is_latent.any() and observed_count < 2:
        raise GraphError(
            f"the truth has {observed_count} observed nodes, but a comparison needs at least 2. "
            f"Labels in parentheses are latent: {format_labels(true_nodes[is_latent], 4)}. Rename "
            "those that are observed."
        )


def compute_latent_mask(nodes: Any) -> Array:
    """Return a mask of the latent labels in `nodes`, which is an Index or an array."""
    if len(nodes) > _MAX_LABELS_FOR_LOOP and getattr(nodes, "inferred_type", "") == "string":
        is_latent = np.array(nodes.str.startswith("("))
        is_latent[is_latent] = list(map(is_latent_label, nodes[is_latent].tolist()))
        return is_latent
    return np.fromiter(map(is_latent_label, nodes.tolist()), bool, len(nodes))
