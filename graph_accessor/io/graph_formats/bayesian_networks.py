"""Build the edges of a Bayesian network from the parent set of each variable."""

from collections.abc import Sequence

from graph_accessor.io.edge_attributes import parse_edge_attributes
from graph_accessor.io.parsed_edges import ParsedEdgeList
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels

type ChildAndParents = tuple[str, Sequence[str]]


def parse_parent_sets(nodes: Sequence[str], families: Sequence[ChildAndParents]) -> ParsedEdgeList:
    """Return an edge from each parent to its child, on the declared `nodes`.

    Raise GraphError if a name is empty or undeclared, or if a child occurs twice in `families`.
    """
    if not nodes or not all(nodes):
        raise GraphError("the file has no variables, or a variable without a name. Save it again.")
    referenced_names = {name for child, parents in families for name in (child, *parents)}
    undeclared_names = sorted(referenced_names - set(nodes))
    if undeclared_names:
        raise GraphError(
            f"the file refers to {format_labels(undeclared_names)}, but has no such variable. "
            "Add it."
        )
    children = {child for child, _ in families}
    if len(children) < len(families):
        raise GraphError("the file lists the parents of one variable twice. Keep one list.")
    return parse_edge_attributes(
        ((parent, child, {}) for child, parents in families for parent in parents), nodes
    )
