"""Parse the option `groups=`, which identifies the rows that depend on each other."""

from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.validation import check_names


def parse_groups(data: pd.DataFrame, groups: Any) -> pd.Series:
    """Return the group label of each row of `data`, in row order.

    `groups` is the name of a column or an index level, a Series that is aligned with `data` by
    index, or a sequence with one label for each row.
    """
    if not pd.api.types.is_list_like(groups):
        valid_names = [*data.columns, *data.index.names]
        check_names([groups], valid_names, "groups= names no column or index level")
        groups = data[groups] if groups in data.columns else data.index.get_level_values(groups)
    elif isinstance(groups, pd.Series) and not groups.index.equals(data.index):
        if not (groups.index.is_unique and data.index.isin(groups.index).all()):
            raise GraphError(
                "the index of groups= cannot be aligned with the index of the data. To match rows "
                "by position, pass groups.to_numpy()."
            )
        groups = groups.reindex(data.index)
    if np.shape(groups) != (len(data),):
        raise GraphError(
            f"groups must be a column name, or one label for each of the {len(data):,} rows, got "
            f"shape {np.shape(groups)}."
        )
    group_labels = pd.Series(groups)
    if group_labels.hasnans:
        row_label = data.index[group_labels.isna().argmax()]
        raise GraphError(
            f"row {format_value(row_label)} has no group. Assign it one, drop the row, or pass "
            "groups=False."
        )
    return group_labels
