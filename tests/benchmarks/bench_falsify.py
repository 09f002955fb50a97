"""`falsify` beside pgmpy's Fisher's C, which also tests every missing edge of a DAG."""

from functools import partial

from pgmpy.base import DAG
from pgmpy.metrics import FisherC

import graph_accessor as ga
from tests.benchmarks.timing import compare_timings, measure_seconds


def main():
    graph = ga.random_dag(30, 45, seed=0)
    data = graph.causal.sample(2000)
    dag = DAG(graph.causal.to_networkx().edges)
    dag.add_nodes_from(graph.columns)
    fisher_c = FisherC(ci_test="pearsonr", show_progress=False)
    peer_seconds = measure_seconds(partial(fisher_c.evaluate, data, dag), time_limit=4)
    for test, target in (("gcm", 4), ("fisher-z", 40)):
        compare_timings(
            f"falsify, test={test!r}, 30 nodes, 2,000 rows",
            partial(graph.causal.falsify, data, test=test),
            peer_seconds,
            target=target,
        )
    compare_timings("the first access to p_relabelled", lambda: graph.causal.falsify(data).share)
