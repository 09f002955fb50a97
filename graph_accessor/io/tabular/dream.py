"""Read the gold standards of the DREAM network inference challenges.

Such a file has no header. Each row holds a regulator, a target, and 1 for an edge or 0 for none.
"""

import re

import numpy as np
import pandas as pd

from graph_accessor.io.options import ReadOptions
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.io.tabular.delimited import DelimitedTable
from graph_accessor.io.tabular.edge_table import read_headerless_edges
from graph_accessor.io.tabular.number_parsing import is_number
from graph_accessor.utils.errors import GraphError

_ZERO_OR_ONE = re.compile(r"[01]([.,]0*)?([eE][-+]?0+)?")


def is_dream_table(table: DelimitedTable) -> bool:
    """Return whether the first two rows of `table` each hold two labels and a 0 or 1."""
    if len(table.header) != 3 or not table.header[0] or is_number(table.header[1]):
        return False
    # A single line such as "exit code 1" is the output of a program that failed.
    if not table.sample_rows and table.separator == " ":
        return False
    rows = [table.header, *table.sample_rows[:1]]
    return all(len(row) > 2 and _ZERO_OR_ONE.fullmatch(row[2]) for row in rows)


def read_dream_table(
    table: DelimitedTable, options: ReadOptions, *, is_explicit: bool
) -> ParsedEdgeList:
    """Return the edges of a gold standard. `is_explicit` is whether `format=` named the layout.

    If the file has rows with 0, only the pairs of its own causes and effects are evaluated.
    """
    parsed = read_headerless_edges(table, options.columns)
    parsed = parsed._replace(two_way="feedback", column_roles={**parsed.column_roles, "weight": 2})
    header_by_role = parsed.resolve_column_roles(options)
    missing_column = pd.Series(None, parsed.edges.index, object)
    causes = parsed.edges.get(header_by_role.get("cause"), missing_column)
    effects = parsed.edges.get(header_by_role.get("effect"), missing_column)
    indicators = parsed.edges.get(header_by_role.get("weight"), missing_column)
    is_valid = indicators.isin([0, 1]) & causes.notna() & effects.notna()
    if not is_valid.all():
        raise GraphError(
            f"line {is_valid.idxmin()} is not a valid row of a DREAM gold standard: regulator, "
            "target, and 0 or 1. For scores, pass columns=['cause', 'effect', 'score'], or use "
            "'weight' or 'lag' as the last role."
        )
    if indicators.all():
        return parsed
    cause_set = set(causes.unique())
    effect_set = set(effects.unique())
    endpoints = np.column_stack((causes, effects))
    listed_pair_count = np.count_nonzero(endpoints[:, 0] != endpoints[:, 1])
    possible_pair_count = len(cause_set) * len(effect_set) - len(cause_set & effect_set)
    if not is_explicit and listed_pair_count < possible_pair_count:
        raise GraphError(
            "the third column has 0 and 1, but unlike a DREAM gold standard the file does not list "
            "every pair of its causes and effects. Pass format='dream' if 0 means no edge, or "
            "columns=['cause', 'effect', 'lag'] if it is a lag."
        )
    is_square = len(cause_set) == len(effect_set) and not cause_set.isdisjoint(effect_set)
    return parsed._replace(
        nodes=pd.unique(endpoints.ravel()).tolist(),
        candidate_axes=None if is_square else (cause_set, effect_set),
    )
