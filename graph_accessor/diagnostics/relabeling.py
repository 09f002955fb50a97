"""Compare the tests of a graph with those of the same graph on randomly permuted node labels.

With s the fraction of tests that are rejected for the graph, and sᵢ that for each of m relabelings,

    p = (1 + #{i : sᵢ ≤ s}) / (1 + m).
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from graph_accessor.diagnostics.implied_independences import (
    ConditionedVariable,
    ImpliedIndependences,
)
from graph_accessor.diagnostics.independence_base import IndependenceTest, TestedData
from graph_accessor.observations.lagged_variable import LaggedVariable, sort_variables
from graph_accessor.parallel.threads import map_in_threads
from graph_accessor.rank_tests.multiple_testing import apply_holm_correction

# The baseline repeats each test for every relabeling, so it samples the rows, the conditioned
# variables, and the other variables against which each is tested.
_MAX_BASELINE_ROW_COUNT = 2000
_MAX_BASELINE_VARIABLE_COUNT = 16
_MAX_BASELINE_TESTS_PER_VARIABLE = 16


class RelabelingBaseline(NamedTuple):
    """The fraction of rejected tests for a graph and for each relabeling, and their p-value."""

    graph_fraction: float = np.nan
    relabeled_fractions: tuple[float, ...] = ()
    p_value: float = np.nan


@dataclass(frozen=True)
class RelabelingTask:
    """The inputs of a baseline that has not been computed. They can be pickled."""

    independences: ImpliedIndependences
    tested_data: TestedData
    static_nodes: Collection[Hashable]
    test_class: type[IndependenceTest]
    alpha: float
    permutation_count: int
    seed: int
    n_jobs: int | None

    def compute_baseline(self) -> RelabelingBaseline:
        """Test the graph and each relabeling on one sample of the rows and the independences."""
        rng = np.random.default_rng(self.seed)
        sampled_independences = {
            key: _sample_in_order(self.independences[key], _MAX_BASELINE_TESTS_PER_VARIABLE, rng)
            for key in _sample_in_order(list(self.independences), _MAX_BASELINE_VARIABLE_COUNT, rng)
        }
        row_count = len(self.tested_data.observations)
        sampled_rows = np.sort(rng.permutation(row_count)[:_MAX_BASELINE_ROW_COUNT])
        test = self.test_class(self.tested_data, sampled_rows, self.seed)
        relabelings = [
            _relabel_independences(sampled_independences, self._permute_labels(rng))
            for _ in range(self.permutation_count)
        ]
        graph_fraction, *fractions = _compute_rejected_fractions(
            [sampled_independences, *relabelings], test, self.alpha, self.n_jobs
        )
        as_good_count = sum(fraction <= graph_fraction for fraction in fractions)
        p_value = (1 + as_good_count) / (1 + len(fractions))
        return RelabelingBaseline(graph_fraction, tuple(fractions), p_value)

    def _permute_labels(self, rng: np.random.Generator) -> dict[Hashable, Hashable]:
        """Return a new label for each node.

        Static nodes are permuted among themselves, so that none is tested against its own past.
        """
        nodes = sorted(self.tested_data.observations.columns, key=str)
        permuted_nodes = [nodes[index] for index in rng.permutation(len(nodes))]
        is_static = self.static_nodes.__contains__
        return dict(
            zip(sorted(nodes, key=is_static), sorted(permuted_nodes, key=is_static), strict=True)
        )


def _compute_rejected_fractions(
    relabelings: Sequence[ImpliedIndependences],
    test: IndependenceTest,
    alpha: float,
    n_jobs: int | None,
) -> list[float]:
    """Return the fraction of each of `relabelings` that is rejected after Holm's correction."""
    # Relabelings often repeat a variable with the same conditioning set, and share its regression.
    others_by_key: dict[ConditionedVariable, set[LaggedVariable]] = defaultdict(set)
    for relabeling in relabelings:
        for key, others in relabeling.items():
            others_by_key[key].update(others)

    def compute_p_values(key: ConditionedVariable) -> dict[LaggedVariable, float]:
        others = sort_variables(others_by_key[key])
        _, p_values, _ = test.run_tests(key.variable, key.given, others).T
        return dict(zip(others, p_values, strict=True))

    results = map_in_threads(compute_p_values, list(others_by_key), "Relabeling", n_jobs)
    p_values_by_key = dict(zip(others_by_key, results, strict=True))
    fractions = []
    for relabeling in relabelings:
        p_values = [
            p_values_by_key[key][other] for key, others in relabeling.items() for other in others
        ]
        is_rejected = apply_holm_correction(np.array(p_values)) <= alpha
        fractions.append(float(is_rejected.mean()))
    return fractions


def _sample_in_order[Item](
    items: Sequence[Item], max_count: int, rng: np.random.Generator
) -> list[Item]:
    """Return at most `max_count` of `items`, drawn without replacement, in their original order."""
    indices = np.sort(rng.permutation(len(items))[:max_count])
    return [items[index] for index in indices.tolist()]


def _relabel_independences(
    independences: ImpliedIndependences, new_labels: Mapping[Hashable, Hashable]
) -> ImpliedIndependences:
    """Return `independences` with each node replaced by its entry in `new_labels`."""

    def relabel_variable(variable: LaggedVariable) -> LaggedVariable:
        return LaggedVariable(new_labels[variable.node], variable.lag)

    relabeled = {}
    for (variable, given), others in independences.items():
        new_given = sort_variables(map(relabel_variable, given))
        key = ConditionedVariable(relabel_variable(variable), new_given)
        relabeled[key] = [relabel_variable(other) for other in others]
    return relabeled
