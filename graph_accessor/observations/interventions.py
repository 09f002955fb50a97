"""Parse the option `do=` of `Fitted.compare`: which nodes were intervened on in which rows."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.observations.array_math import BoolArray
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.validation import check_names


def parse_intervention_masks(
    do: Any, new_data: pd.DataFrame, nodes: list[Hashable]
) -> dict[Hashable, BoolArray]:
    """Return, for each node in `do`, a mask of the rows of `new_data` that intervene on it.

    `do` is None, a node or a list of nodes, which applies to all rows, or a dict or DataFrame with
    a mask for each node.
    """
    if not isinstance(do, Mapping | pd.DataFrame):
        do = dict.fromkeys(_to_node_list(do, nodes), np.ones(len(new_data), bool))
    check_names(do, nodes, "do= names nodes that are not observed nodes of the graph")
    return {node: _parse_row_mask(node, mask, new_data) for node, mask in do.items()}


def _to_node_list(do: Any, nodes: list[Hashable]) -> list[Hashable]:
    """Return the nodes that `do` names. A tuple that is in `nodes` is a single label."""
    if do is None:
        return []
    is_single_node = not pd.api.types.is_list_like(do) or (isinstance(do, tuple) and do in nodes)
    return [do] if is_single_node else list(do)


def _parse_row_mask(node: Hashable, mask: Any, new_data: pd.DataFrame) -> BoolArray:
    """Return the row mask of `node` from a column name, a Series or a sequence of Booleans."""
    if isinstance(mask, str) and mask in new_data:
        mask = new_data[mask]
    if isinstance(mask, pd.Series) and not mask.index.equals(new_data.index):
        mask = mask.reindex(new_data.index) if mask.index.is_unique else None
    if np.shape(mask) != (len(new_data),) or not pd.Series(mask).isin([0, 1, False, True]).all():
        name = format_value(node)
        raise GraphError(
            f"do must specify for each row of new= whether {name} was intervened on: pass True or "
            "False for each row, or the name of a Boolean column. For an intervention in all rows, "
            f"with any value, write do=[{name}]."
        )
    return np.asarray(mask, bool)
