"""Mark nodes as latent by putting their labels in parentheses."""

from dataclasses import replace

from graph_accessor.core.latent_labels import compute_latent_mask, to_latent_label
from graph_accessor.labeled import labels
from graph_accessor.labeled.graph import Graph, LabeledGraph
from graph_accessor.utils.arrays import indices_to_mask


def hide_nodes(graph: LabeledGraph, nodes: labels.NodeSelection) -> Graph:
    """Return a copy of `graph` in which `nodes` are latent. A latent node keeps its label."""
    is_selected = indices_to_mask(labels.resolve_node_set(nodes, graph.nodes), len(graph.nodes))
    is_relabeled = is_selected & ~compute_latent_mask(graph.nodes)
    new_labels = [
        to_latent_label(label) if should_relabel else label
        for label, should_relabel in zip(graph.nodes, is_relabeled, strict=True)
    ]
    new_nodes = labels.validate_labels(new_labels, "with those nodes hidden, the graph")
    if graph.stored_batch is not None:
        return graph.replace_batch(graph.stored_batch.to_edge_list(new_nodes)).to_container()
    adjacency = graph.stored_adjacency.copy()
    return replace(graph, stored_adjacency=adjacency, nodes=new_nodes).to_container()
