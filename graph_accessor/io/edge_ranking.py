"""Return a ranked list of edges as a table in the row order of its file."""

import numpy as np
import pandas as pd

from graph_accessor.core.score_detection import P_VALUE_NAME
from graph_accessor.io.options import ReadOptions
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.labeled.edge_schema import EdgeTableSchema


def build_ranking_table(parsed: ParsedEdgeList, options: ReadOptions) -> pd.DataFrame | None:
    """Return the columns `cause`, `effect` and `score` or `p_value`, without building a graph.

    Return None unless those columns are complete and describe the entire graph. They do not if
    `parsed` declares nodes or has other roles, or if `options` affect the result.
    """
    graph_options = (options.nodes, options.dims, options.convention, options.two_way, options.kind)
    if parsed.nodes is not None or any(option is not None for option in graph_options):
        return None
    schema = EdgeTableSchema.from_table(parsed.edges, [], parsed.resolve_column_roles(options))
    if schema.header_by_role.keys() != {"cause", "effect", "score"}:
        return None
    causes = schema.table[schema.header_by_role["cause"]]
    effects = schema.table[schema.header_by_role["effect"]]
    scores = schema.table[schema.header_by_role["score"]]
    if scores.dtype.kind not in "iuf" or not np.isfinite(scores).all():
        return None
    for column in (causes, effects):
        if column.hasnans or column.dtype not in ("str", "category"):
            return None
    columns = {
        "cause": _to_label_array(causes),
        "effect": _to_label_array(effects),
        P_VALUE_NAME if schema.has_p_values else "score": scores.astype(float).array,
    }
    return pd.DataFrame(columns, copy=False)


def _to_label_array(column: pd.Series) -> pd.api.extensions.ExtensionArray:
    """Return the values of a string or categorical `column` as a non-categorical array."""
    if column.dtype == "str":
        return column.array
    categories = column.cat.categories.infer_objects()
    return categories.array.take(column.cat.codes.to_numpy())
