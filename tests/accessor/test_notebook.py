"""The HTML representation of result objects."""

import pandas as pd

import graph_accessor as ga

HTML_LABEL = "<b>&"


def test_repr_html_escapes_labels():
    graph = ga.graph([(HTML_LABEL, "t"), (HTML_LABEL, "y"), ("t", "y")])
    data = graph.causal.sample(200)
    scores = pd.DataFrame({HTML_LABEL: [1, 2], "other": [3, 4]})
    results = [
        graph.causal.effect(data, "t", "y", model="linear"),
        graph.causal.possible_effects(data, "t", "y", model="linear"),
        (0 * graph).causal.falsify(data, permutations=0),
        graph.causal.fit(data).edge_strength(HTML_LABEL, "y"),
        graph.causal.fit(data > 0),
        ga.rank(scores, better="lower"),
        ga.performance_profile(scores, better="lower"),
        ga.benchmark({HTML_LABEL: lambda rows: []}, ga.problems(nodes=3, rows=20), n_jobs=1),
    ]
    for result in results:
        assert "&lt;b&gt;&amp;" in result._repr_html_()
        assert HTML_LABEL not in result._repr_html_()
