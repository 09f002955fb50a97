"""The intermediate result of every reader whose input lists edges."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from graph_accessor.core import marks
from graph_accessor.core.latent_labels import is_latent_label, to_latent_label
from graph_accessor.core.options import TwoWay
from graph_accessor.io.options import ReadOptions
from graph_accessor.labeled import labels
from graph_accessor.labeled.edge_schema import NUMERIC_ROLES, resolve_column_roles
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.labeled.parse_edge_table import normalize_dims, parse_edge_table


class ParsedEdgeList(NamedTuple):
    """The edges and declarations of a file or object, before the user's options are applied.

    Attributes
    ----------
    edges
        A table for `parse_edge_table`. Error messages identify a row by the name and the value of
        its index, as in "line 3".
    nodes
        The declared nodes, or None if the format declares none.
    two_way
        The meaning of two opposite edges in the format. With None, the table's header decides.
    max_lag
        The declared maximum lag, at which there may be no edge.
    column_roles
        The default column of each role, such as "cause" or "weight".
    ignored_columns
        The columns that have no role by default.
    default_mark
        The mark code of an edge without a mark.
    latent_nodes
        The nodes that are declared latent.
    is_ancestral
        Whether the graph is declared a MAG or a PAG.
    candidate_axes
        The causes and the effects whose pairs the file covers, or None if it covers all pairs.
    default_convention
        The convention by which the labels end in a lag, unless the user passes another.
    """

    edges: pd.DataFrame
    nodes: Sequence[Hashable] | None = None
    two_way: TwoWay | None = "feedback"
    max_lag: int | None = None
    column_roles: Mapping[str, Hashable] = frozendict()
    ignored_columns: Sequence[Hashable] = ()
    default_mark: int = marks.UNMARKED
    latent_nodes: Collection[Hashable] = ()
    is_ancestral: bool = False
    candidate_axes: tuple[Collection[Hashable], Collection[Hashable]] | None = None
    default_convention: str | None = None

    def build_graph(self, options: ReadOptions) -> LabeledGraph:
        """Return the graph under `options`, as an edge list with latent labels in parentheses."""
        options.check_edge_list_options()
        header_by_role = self.resolve_column_roles(options)
        latent_label_by_node = {
            node: to_latent_label(node) for node in self.latent_nodes if not is_latent_label(node)
        }
        nodes = self._resolve_nodes(options.nodes, latent_label_by_node)
        graph = parse_edge_table(
            self._complete_edge_table(header_by_role),
            nodes,
            dims=options.dims,
            columns=header_by_role,
            two_way=options.two_way or self.two_way,
            default_mark=self.default_mark,
        )
        if not latent_label_by_node:
            return graph
        batch = graph.to_batch()
        renamed_nodes = labels.validate_labels(
            [latent_label_by_node.get(node, node) for node in graph.nodes], "the list of nodes"
        )
        return graph.replace_batch(batch.to_edge_list(renamed_nodes))

    def _resolve_nodes(
        self, user_nodes: Iterable[Hashable] | None, latent_label_by_node: Mapping[Any, Hashable]
    ) -> Iterable[Hashable] | None:
        """Return the nodes of the result, with latent ones spelled as they are in `edges`.

        `user_nodes` must include the declared nodes, except that a latent one may be in
        parentheses, or absent as it is from the columns of the data.
        """
        if self.nodes is None:
            return user_nodes
        declared_nodes = labels.validate_labels(self.nodes, "the list of nodes")
        nodes: Iterable[Hashable] = declared_nodes
        if user_nodes is not None:
            nodes = labels.validate_labels(user_nodes, "nodes=")
            if self.latent_nodes:
                node_by_label = {label: node for node, label in latent_label_by_node.items()}
                listed_nodes = [node_by_label.get(node, node) for node in nodes]
                omitted_nodes = [node for node in self.latent_nodes if node not in listed_nodes]
                nodes = labels.validate_labels(listed_nodes + omitted_nodes, "nodes=")
        labels.get_indexer_or_raise(declared_nodes, nodes, "nodes=")
        return nodes

    def _complete_edge_table(self, header_by_role: Mapping[str, Any]) -> pd.DataFrame:
        """Return `edges` with the columns that an empty graph lacks, and a row for `max_lag`."""
        edges = self.edges
        if self.nodes is not None and not len(edges):
            # A graph without edges has no edge attributes, but the user may name some.
            absent_columns = [
                name
                for role, name in header_by_role.items()
                if role != "ignore" and name not in edges
            ]
            edges = edges.reindex(columns=[*edges, *absent_columns])
        if self.max_lag is not None:
            max_lag_row = pd.DataFrame({header_by_role.get("lag", "lag"): [self.max_lag]})
            edges = pd.concat([edges.astype(object), max_lag_row]).rename_axis(edges.index.name)
        return edges

    def resolve_column_roles(self, options: ReadOptions) -> dict[str, Any]:
        """Return the column of each role, and the list of ignored columns under "ignore".

        The user's roles take precedence. A default applies only if both its role and its column
        are unassigned, and a weight or a score from the user displaces the defaults of both.
        """
        user_roles = resolve_column_roles(options.columns, options.weight, self.edges.columns)
        user_ignored = user_roles.pop("ignore")
        assigned_columns = {*user_roles.values(), *user_ignored, *normalize_dims(options.dims)}
        assigned_roles = set(user_roles)
        if assigned_roles & NUMERIC_ROLES:
            assigned_roles |= NUMERIC_ROLES
        default_roles = {
            role: name
            for role, name in self.column_roles.items()
            if name not in assigned_columns and role not in assigned_roles
        }
        known_columns = {*self.ignored_columns, *self.column_roles.values()}
        unused_columns = known_columns - assigned_columns - set(default_roles.values())
        return default_roles | user_roles | {"ignore": [*user_ignored, *unused_columns]}


def build_line_indexed_table(rows: list[tuple[Any, ...]], *extra_columns: str) -> pd.DataFrame:
    """Return an edge table from `rows` of (line number, cause, effect, *extra_columns)."""
    table = pd.DataFrame(rows, columns=["line", "cause", "effect", *extra_columns], dtype=object)
    return table.set_index("line")
