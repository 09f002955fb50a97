"""The edge record and the constants that all findings share.

Findings are named tuples of strings and numbers. They identify a node by the string of its label.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.edge_array import EdgeArray
from graph_accessor.utils.types import Array

SIGNIFICANCE_LEVEL = 0.05


class EdgeRecord(NamedTuple):
    """The edge `cause mark effect`, such as "x --> y", with `cause` earlier by `lag` time steps."""

    cause: str
    effect: str
    lag: int
    mark: str


def nodes_to_strings(nodes: pd.Index) -> Array:
    """Return an object array with the string of each label in `nodes`."""
    return np.array([str(node) for node in nodes.tolist()], object)


def build_edge_records(edges: EdgeArray, nodes: pd.Index) -> list[EdgeRecord]:
    """Convert `edges`, which index `nodes`, to records. "a <-- b" becomes "b --> a"."""
    edges = edges.orient_forward()
    node_names = nodes_to_strings(nodes)
    causes = node_names[edges.source].tolist()
    effects = node_names[edges.target].tolist()
    mark_strings = marks.STRING_BY_CODE[edges.mark].tolist()
    return list(map(EdgeRecord, causes, effects, edges.lag.tolist(), mark_strings, strict=True))
