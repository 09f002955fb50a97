"""The roles of edge attributes, which are inferred alike in every format."""

import ast
import json
import re

import networkx as nx
import pytest

import graph_accessor as ga
from tests.io.helpers import read_text

FORMATTERS = {
    "gml": lambda network: "\n".join(nx.generate_gml(network)),
    "graphml": lambda network: "\n".join(nx.generate_graphml(network)),
    "json": lambda network: json.dumps(nx.node_link_data(network)),
    "dot": lambda network: nx.nx_agraph.to_agraph(network).string(),
    "csv": lambda network: nx.to_pandas_edgelist(network).to_csv(index=False),
}


@pytest.mark.parametrize("suffix", FORMATTERS)
def test_read_names_all_attributes_without_role_in_one_error(tmp_path, suffix):
    network = nx.DiGraph()
    network.add_edge("a", "b", year=2005, tissue="blood", assay="flow")
    network.add_edge("b", "c", year=2011, tissue="liver", assay="blot")
    text = FORMATTERS[suffix](network)
    with pytest.raises(ga.GraphError, match="have no role") as error:
        read_text(tmp_path, text, f"g.{suffix}")
    columns = ast.literal_eval(re.search(r"columns=(\{.*?\})", str(error.value))[1])
    assert sorted(columns["ignore"]) == ["assay", "tissue", "year"]
    graph = read_text(tmp_path, text, f"g.{suffix}", columns=columns)
    assert graph.causal.directed_pairs() == [("a", "b"), ("b", "c")]


@pytest.mark.parametrize("suffix", FORMATTERS)
def test_read_does_not_interpret_default_interaction_of_cytoscape_as_sign(tmp_path, suffix):
    text = FORMATTERS[suffix](nx.DiGraph([("a", "b", {"interaction": "-"})]))
    assert read_text(tmp_path, text, f"g.{suffix}").loc["a", "b"] == 1
