"""The row types of the format registry."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

import pandas as pd

from graph_accessor.io.options import ReadOptions
from graph_accessor.io.tabular.delimited import DelimitedTable
from graph_accessor.labeled.graph import Graph, LabeledGraph

# The arguments are the graph, an optional second graph with its weights, and the output path.
type GraphWriter = Callable[[LabeledGraph, Graph | None, Path], None]
# The arguments are the graph, its weights, the convention, the table format and the output path.
type LayoutWriter = Callable[[LabeledGraph, Graph | None, str | None, TableFormat, Path], None]


class Priority(Enum):
    """The order in which evidence for the format of a text file is considered.

    Within one priority, the suffix comes first, and then the content in registry order.
    """

    HIGH = auto()
    NORMAL = auto()
    LOW = auto()


@dataclass(frozen=True, kw_only=True)
class Format:
    """A value of `format=`.

    Attributes
    ----------
    name
        The value of `format=`.
    suffixes
        The lowercase file name suffixes of the format.
    suffix_priority
        The priority of a suffix when a text file is read. None means that it is ignored.
    text_detectors
        For each priority, a predicate on the start of a text.
    binary_detector
        A predicate on the bytes of a file. Exactly the binary formats have one.
    supports_convention, supports_weights
        Whether `.causal.write` accepts `convention=` and `weights=`.
    """

    name: str
    suffixes: tuple[str, ...] = ()
    suffix_priority: Priority | None = None
    text_detectors: Mapping[Priority, Callable[[str], bool]] = frozendict()
    binary_detector: Callable[[bytes], bool] | None = None
    supports_convention: bool = False
    supports_weights: bool = True

    @property
    def is_writable(self) -> bool:
        """Whether `.causal.write` accepts the format."""
        return True


@dataclass(frozen=True, kw_only=True)
class GraphFormat(Format):
    """A format that stores a graph directly, rather than as a table. `writer` may be None."""

    writer: GraphWriter | None = None

    @property
    def is_writable(self) -> bool:
        """Whether the format has a writer."""
        return self.writer is not None


@dataclass(frozen=True, kw_only=True)
class TextFormat(GraphFormat):
    """A graph language. `reader` takes the text, and returns parsed edges or a matrix."""

    reader: Callable[[str], Any]
    suffix_priority: Priority | None = Priority.LOW


@dataclass(frozen=True, kw_only=True)
class ArrayFormat(GraphFormat):
    """A binary array format. `reader` takes the file's bytes, its path and the read options."""

    reader: Callable[[bytes, Path, ReadOptions], Any]


@dataclass(frozen=True, kw_only=True)
class TableFormat(Format):
    """A format that stores a table, which may have any `TableLayout`.

    `reader` takes the bytes of a binary format, or else a `TextSource`. `matrix_writer` takes an
    adjacency matrix and the output path. `edge_writer` takes an edge table, its graph and the path.
    """

    reader: Callable[[Any], DelimitedTable | pd.DataFrame]
    matrix_writer: Callable[[pd.DataFrame, Path], None]
    edge_writer: Callable[[pd.DataFrame, LabeledGraph, Path], None]


@dataclass(frozen=True, kw_only=True)
class TableLayout(Format):
    """An arrangement of a graph in a table.

    `reader` takes the table, the read options, and whether `format=` named the layout.
    """

    reader: Callable[[DelimitedTable, ReadOptions, bool], Any]
    writer: LayoutWriter | None = None

    @property
    def is_writable(self) -> bool:
        """Whether the layout has a writer."""
        return self.writer is not None
