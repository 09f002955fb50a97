"""Topological sorting against the standard library, including how ties are broken."""

from graphlib import TopologicalSorter

import numpy as np
import pytest

from graph_accessor.algorithms.topological_order import (
    compute_topological_order,
    sort_parents_first,
)


@pytest.mark.parametrize("seed", range(20))
def test_sort_parents_first_equals_graphlib(seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(list("abcdefghijkl")).tolist()
    parents = {
        labels[index]: [label for label in labels[:index] if rng.random() < 0.2]
        for index in rng.permutation(len(labels))
    }
    assert sort_parents_first(parents) == list(TopologicalSorter(parents).static_order())


def test_compute_topological_order_omits_nodes_on_or_below_a_cycle():
    children = [[1], [2], [1, 3], [], [0]]
    assert compute_topological_order(children, np.array([1, 2, 1, 1, 0])) == [4, 0]
