"""The options that determine how a file or an object is interpreted as a graph."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Literal

from graph_accessor.core.options import TwoWay, Values
from graph_accessor.labeled.edge_schema import ColumnRoles
from graph_accessor.labeled.from_edges import check_edge_options
from graph_accessor.labeled.parse_edge_table import StackDimsOption
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.validation import check_option, get_literal_values

type AncestralKind = Literal["pag", "marks"]


@dataclass(frozen=True)
class ReadOptions:
    """The arguments that `ga.read` shares with `ga.graph` or `ga.from_edges`.

    Attributes
    ----------
    nodes
        All nodes in the order of the result, or the labels of an unlabeled matrix.
    convention
        The name of the convention by which a matrix encodes edges.
    dims
        The columns of an edge table that identify the graph of each row.
    columns, weight
        The roles of the columns of an edge table, and the column that holds the weights.
    two_way
        The meaning of a pair with an edge in both directions.
    values
        Whether the resulting matrix holds marks or weights, if the graph has both.
    kind
        Whether a MAG is converted to its PAG or keeps its marks.
    """

    nodes: Iterable[Hashable] | None = None
    convention: str | None = None
    dims: StackDimsOption = None
    columns: ColumnRoles = None
    weight: Hashable | None = None
    two_way: TwoWay | None = None
    values: Values = "mark"
    kind: AncestralKind | None = None

    def __post_init__(self) -> None:
        check_edge_options(self.two_way, self.values)
        check_option("kind", self.kind, (None, *get_literal_values(AncestralKind)))

    def check_matrix_options(self) -> None:
        """Raise if an option is set that applies only to a list of edges."""
        edge_options = {"dims": self.dims or None, "columns": self.columns, "weight": self.weight}
        for name, value in edge_options.items():
            if value is not None:
                raise GraphError(
                    f"{name}= describes a list of edges, but the input is a matrix. Omit it."
                )

    def check_edge_list_options(self) -> None:
        """Raise if `convention` is set to a value that applies only to a matrix."""
        if self.convention not in (None, "row-to-column"):
            raise GraphError(
                "convention= describes a matrix, but the input is a list of edges. Omit it."
            )
