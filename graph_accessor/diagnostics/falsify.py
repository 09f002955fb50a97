"""Test the conditional independences that a graph implies.

If an asymmetric test checks an independence from both sides, its p-value is twice the smaller one
(Bonferroni). The p-values are then adjusted by Holm's method, and the graph is falsified if any
adjusted p-value is at most alpha.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from graph_accessor.diagnostics.chi_square import ChiSquareTest
from graph_accessor.diagnostics.fisher_z import FisherZTest
from graph_accessor.diagnostics.gcm import GcmIndependenceTest
from graph_accessor.diagnostics.implied_independences import (
    ImpliedIndependences,
    find_static_nodes,
    prepare_tested_graph,
)
from graph_accessor.diagnostics.independence_base import (
    MIN_TEST_ROW_COUNT,
    IndependenceTest,
    TestedData,
)
from graph_accessor.diagnostics.options import IndependenceTestName
from graph_accessor.diagnostics.relabeling import RelabelingBaseline, RelabelingTask
from graph_accessor.diagnostics.sort_keys import find_sort_keys
from graph_accessor.labeled.graph import LabeledGraph
from graph_accessor.observations.array_math import FloatArray, IndexArray
from graph_accessor.observations.encoding import DiscreteOption, Observations, get_column_labels
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.observations.sampling_design import DesignOptions, SamplingDesign
from graph_accessor.parallel.threads import map_in_threads
from graph_accessor.rank_tests.multiple_testing import apply_holm_correction
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.repr_html import format_html_repr, format_text_repr
from graph_accessor.utils.validation import (
    check_count,
    check_option,
    check_seed,
    validate_finite_number,
)

_TEST_CLASSES: dict[IndependenceTestName, type[IndependenceTest]] = {
    "gcm": GcmIndependenceTest,
    "fisher-z": FisherZTest,
    "chi-square": ChiSquareTest,
}


@dataclass(frozen=True, eq=False, repr=False)
class Falsification:
    """The tests of the independences that a graph implies, as returned by `causal.falsify`.

    Large real data sets reject almost any graph, so read the effect sizes too. A superfluous edge
    implies no false independence, and is never detected here.

    The comparison with random relabelings takes far longer than the tests. It is computed on the
    first access to `share`, `relabelled_shares` or `p_relabelled`. Until then, the result holds a
    copy of the nodes' columns, which is also pickled with it.

    Attributes
    ----------
    table : DataFrame
        A row for each implied independence, in order of increasing p-value. The columns are:

        - `node`, `other`: the two nodes that should be independent.
        - `lag`: the lag of `other`. Present only if the graph has lags.
        - `given`: the conditioning set, as a tuple of nodes, or of `(node, lag)` pairs if the graph
          has lags.
        - `effect_size`: the largest absolute correlation between residualized features of the two
          nodes. For linear Gaussian data it is close to the partial correlation. With
          ``test="fisher-z"`` it is the absolute partial correlation, and with ``"chi-square"``
          Cramér's V.
        - `p_value`: the p-value of the test. NaN if it could not be computed, as for a constant
          column, fewer than 20 complete rows, or complete rows that cannot represent the others.
        - `p_adjusted`: the p-value after Holm's correction for multiple testing.
        - `violated`: whether `p_adjusted` is at most `alpha`.
        - `rows`: the number of rows that are complete in the variables of the test.
    alpha : float
        The family-wise significance level.
    share : float
        The fraction of tests that are rejected for the graph, in the sample that is also used for
        the relabelings: at most 256 tests on at most 2,000 rows. NaN if `permutations` is 0 or the
        graph implies no independence.
    relabelled_shares : tuple of float
        The same fraction for each random relabeling of the nodes. Empty if `share` is NaN.
    p_relabelled : float
        The permutation p-value of `share`: the probability that a random relabeling has at most
        this fraction rejected. A small value means only that the graph is better than a shuffled
        one. NaN if `share` is.
    rows : int
        The number of rows in the data.
    test : str
        The name of the independence test.
    design : SamplingDesign
        The groups, the strata and the time axis for which the tests allow.
    violations : DataFrame
        The violated rows of `table`, with only the most significant one for each pair of nodes.
    falsified : bool
        Whether any independence is violated.
    verdict : str
        A summary of the result in a few sentences, which `str()` returns above `design`. It
        includes `p_relabelled` once that has been computed.

    Examples
    --------
    >>> data = ga.graph([("x", "y"), ("y", "z")]).causal.sample(500)
    >>> result = ga.graph([("x", "y"), ("x", "z")]).causal.falsify(data, permutations=0)
    >>> result.falsified, result.violations["given"].tolist()
    (True, [('x',)])
    """

    table: pd.DataFrame
    alpha: float
    rows: int
    test: IndependenceTestName
    design: SamplingDesign
    _baseline: RelabelingBaseline | RelabelingTask

    @property
    def share(self) -> float:
        """The fraction of tests that are rejected for the graph, in the relabelings' sample."""
        return self._resolve_baseline().graph_fraction

    @property
    def relabelled_shares(self) -> tuple[float, ...]:
        """The fraction of tests that are rejected for each random relabeling of the nodes."""
        return self._resolve_baseline().relabeled_fractions

    @property
    def p_relabelled(self) -> float:
        """The probability that a random relabeling has at most `share` of its tests rejected."""
        return self._resolve_baseline().p_value

    def _resolve_baseline(self) -> RelabelingBaseline:
        """Return the baseline. The first call computes it, and releases the data."""
        baseline = self._baseline
        if isinstance(baseline, RelabelingTask):
            baseline = baseline.compute_baseline()
            object.__setattr__(self, "_baseline", baseline)
        return baseline

    @property
    def violations(self) -> pd.DataFrame:
        """The violated rows of `table`, with only the most significant one for each pair."""
        violated = self.table[self.table["violated"]]
        lags = violated.get("lag", [0] * len(violated))
        pairs = [
            frozenset([(node, 0), (other, lag)])
            for node, other, lag in zip(violated["node"], violated["other"], lags, strict=True)
        ]
        return violated[~pd.Series(pairs, index=violated.index, dtype=object).duplicated()]

    @property
    def falsified(self) -> bool:
        """Whether the data reject any implied independence, after Holm's correction."""
        return len(self.violations) > 0

    @property
    def verdict(self) -> str:
        """A summary that starts with "Falsified", "Not falsified" or "Untestable"."""
        test_count = int(self.table["p_value"].notna().sum())
        if not test_count:
            return "Untestable: the graph implies no independence that these data can test."
        rejected_count = int(self.table["violated"].sum())
        pair_count = len(self.violations)
        outcome = "Falsified" if self.falsified else "Not falsified"
        verdict = (
            f"{outcome}: the data reject {rejected_count:,} of {test_count:,} implied "
            f"independences at level {self.alpha:g}"
        )
        if pair_count < rejected_count:
            verdict += f", in {pair_count:,} {'pairs' if pair_count > 1 else 'pair'} of nodes"
        verdict += "."
        untested_count = len(self.table) - test_count
        if untested_count:
            verdict += f" Another {untested_count:,} could not be tested."
        if isinstance(self._baseline, RelabelingBaseline) and self.relabelled_shares:
            comparison = "fits" if self.p_relabelled <= self.alpha else "does not fit clearly"
            verdict += (
                f" The graph {comparison} better than its random relabellings "
                f"(p = {self.p_relabelled:.2g})."
            )
        return verdict

    def __str__(self) -> str:
        used_row_count = int(self.table["rows"].min()) if len(self.table) else self.rows
        return f"{self.verdict}\n{self.design.format_summary(used_row_count)}"

    def __repr__(self) -> str:
        return format_text_repr(*self._build_repr_content())

    def _repr_html_(self) -> str:
        return format_html_repr(*self._build_repr_content())

    def _build_repr_content(self) -> tuple[str, pd.DataFrame]:
        """Return the text and the table that both reprs show."""
        text = str(self)
        dropped_count = self.rows - int(self.table["rows"].min()) if len(self.table) else 0
        if dropped_count:
            text += (
                f"\nUp to {dropped_count:,} of {self.rows:,} rows were left out of a test, for "
                "lack of a value."
            )
        return text, self.violations.drop(columns=["p_value", "violated"])


def falsify_graph(
    graph: LabeledGraph,
    data: pd.DataFrame,
    alpha: float,
    permutations: int,
    design_options: DesignOptions,
    discrete: DiscreteOption,
    seed: int,
    n_jobs: int | None,
    test: IndependenceTestName = "gcm",
) -> Falsification:
    """Test the independences that `graph` implies on `data`, with the options of `falsify`."""
    check_option("test", test, _TEST_CLASSES)
    check_seed(seed)
    check_count("permutations", permutations, minimum=0)
    if not 0 < validate_finite_number("alpha", alpha) < 1:
        raise GraphError(f"alpha must be in (0, 1), got {alpha}.")
    tested_graph = prepare_tested_graph(graph, get_column_labels(data))
    max_lag = tested_graph.max_lag
    is_lagged = max_lag > 0
    observations = Observations(
        data,
        tested_graph.nodes,
        discrete=discrete,
        design_options=design_options,
        is_lagged=is_lagged,
    )
    static_nodes = find_static_nodes(observations, max_lag) if is_lagged else set()
    independences = tested_graph.find_independences(static_nodes)
    row_count = len(observations)
    if row_count < MIN_TEST_ROW_COUNT:
        raise GraphError(
            f"too few rows: the tests need {MIN_TEST_ROW_COUNT}, and there are {row_count}."
        )

    test_class = _TEST_CLASSES[test]
    test_class.check_column_types(observations)
    is_in_time_order = is_lagged or observations.design.has_time_axis
    sort_keys = set() if is_in_time_order else find_sort_keys(data, observations)
    tested_data = TestedData(observations, max_lag, sort_keys)
    independence_test = test_class(tested_data, np.arange(row_count), seed)
    results = map_in_threads(
        lambda key: independence_test.run_tests(key.variable, key.given, independences[key]),
        list(independences),
        "Testing",
        n_jobs,
    )
    table = _build_test_table(
        independences, results, alpha, is_lagged=is_lagged, is_symmetric=test_class.is_symmetric
    )

    baseline: RelabelingBaseline | RelabelingTask = RelabelingBaseline()
    if independences and permutations:
        baseline = RelabelingTask(
            independences=independences,
            tested_data=tested_data,
            static_nodes=static_nodes,
            test_class=test_class,
            alpha=alpha,
            permutation_count=permutations,
            seed=seed,
            n_jobs=n_jobs,
        )
    return Falsification(table, alpha, row_count, test, observations.source_design, baseline)


def _build_test_table(
    independences: ImpliedIndependences,
    results: list[FloatArray],
    alpha: float,
    *,
    is_lagged: bool,
    is_symmetric: bool,
) -> pd.DataFrame:
    """Return `Falsification.table` from a result of `run_tests` for each key of `independences`."""
    variables: list[LaggedVariable] = []
    all_others: list[LaggedVariable] = []
    given_labels: list[tuple[Hashable, ...]] = []
    for (variable, given), others in independences.items():
        labels = tuple((key.node, key.lag) if is_lagged else key.node for key in given)
        variables += [variable] * len(others)
        all_others += others
        given_labels += [labels] * len(others)
    effect_sizes, p_values, row_counts = np.vstack([np.empty((0, 3)), *results]).T

    first, second = _find_mirrored_tests(independences)
    if is_symmetric:
        # The two sides differ by rounding errors, or if only one needs missingness weights.
        is_second_kept = p_values[second] > p_values[first] * (1 + 1e-6)
    else:
        is_second_kept = p_values[second] < p_values[first]
    is_second_kept |= np.isnan(p_values[first]) & ~np.isnan(p_values[second])
    indices = np.arange(len(p_values))
    indices[first] = np.where(is_second_kept, second, first)
    if not is_symmetric:
        p_values[indices[first]] = np.minimum(2 * p_values[indices[first]], 1)
    indices = np.delete(indices, second)

    indices = indices[np.lexsort([-effect_sizes[indices], p_values[indices]])]
    p_adjusted = apply_holm_correction(p_values[indices])
    index_list = indices.tolist()
    columns = {
        "node": [variables[index].node for index in index_list],
        "other": [all_others[index].node for index in index_list],
        "lag": [all_others[index].lag for index in index_list],
        "given": [given_labels[index] for index in index_list],
        "effect_size": effect_sizes[indices],
        "p_value": p_values[indices],
        "p_adjusted": p_adjusted,
        "violated": p_adjusted <= alpha,
        "rows": row_counts[indices].astype(np.int64),
    }
    if not is_lagged:
        del columns["lag"]
    table = pd.DataFrame(columns)
    return table if len(table) else table.astype(dict.fromkeys(["node", "other", "given"], object))


def _find_mirrored_tests(independences: ImpliedIndependences) -> tuple[IndexArray, IndexArray]:
    """Return the indices, among all tests, of the two sides of each independence tested twice.

    That happens if two variables have the same conditioning set.
    """
    variables_by_given = defaultdict(set)
    for variable, given in independences:
        variables_by_given[given].add(variable)
    index_by_test: dict[Hashable, int] = {}
    index_pairs = []
    start = 0
    for (variable, given), others in independences.items():
        variables = variables_by_given[given]
        for index, other in enumerate(others, start):
            if other in variables:
                if (other, variable, given) in index_by_test:
                    index_pairs.append((index_by_test[other, variable, given], index))
                index_by_test[variable, other, given] = index
        start += len(others)
    first, second = np.array(index_pairs, np.intp).reshape(-1, 2).T
    return first, second
