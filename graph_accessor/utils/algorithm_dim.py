"""Find the dim of a stack or a table of metrics that identifies the algorithm."""

from collections.abc import Hashable, Mapping

import pandas as pd

from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels
from graph_accessor.utils.validation import check_option


def find_algorithm_dim(indexes: Mapping[Hashable, pd.Index], dim: Hashable = None) -> Hashable:
    """Return the dim that identifies the algorithm, or None if there is none.

    `indexes` maps each dim to its labels. The order of precedence is `dim`, "algorithm", "method",
    and the only dim with string labels. Several dims with string labels raise GraphError.
    """
    if dim is not None:
        check_option("dim", dim, list(indexes))
        return dim
    for name in ("algorithm", "method"):
        if name in indexes:
            return name
    string_dims = [
        name
        for name, index in indexes.items()
        if getattr(index, "categories", index).inferred_type == "string"
    ]
    if len(string_dims) > 1:
        raise GraphError(
            f"the dims {format_labels(string_dims)} all have text labels. Pass the one that "
            "identifies the algorithms as dim=."
        )
    return string_dims[0] if string_dims else None
