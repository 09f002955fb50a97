"""The permutation p-values of `ga.rank`, compared with brute-force enumeration and with SciPy."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import graph_accessor as ga
from tests.rank_tests.test_rank import draw_score_table


@pytest.mark.parametrize(("wins", "losses", "ties"), [(4, 0, 0), (21, 9, 3), (4, 0, 500)])
def test_rank_p_values_match_sign_test_for_two_algorithms(wins, losses, ties):
    scores = pd.DataFrame({"a": [0] * wins + [2] * losses + [1] * ties, "b": 1})
    result = ga.rank(scores, better="lower", adjust="nemenyi")
    pair = result.pairs.iloc[0]
    p_values = [result.p_value, result.iman_davenport.p_value, pair["p_raw"], pair["p_adjusted"]]
    assert p_values == pytest.approx([stats.binomtest(wins, wins + losses).pvalue] * 4)


@pytest.mark.parametrize("test", ["friedman", "aligned"])
@pytest.mark.parametrize(("problem_count", "algorithm_count"), [(5, 3), (3, 4)])
def test_rank_exact_p_values_match_enumeration(test, problem_count, algorithm_count):
    scores = draw_score_table(3, problem_count, algorithm_count)
    if test == "friedman":
        ranks = scores.rank(axis=1).to_numpy()
    else:
        # Scaling by `algorithm_count` keeps the deviations from the mean integers.
        aligned_scores = (algorithm_count * scores).sub(scores.sum(axis=1), axis=0)
        ranks = stats.rankdata(aligned_scores).reshape(scores.shape)
    # A row of rank sums for every combination of one permutation per problem.
    null_sums = np.array(list(product(*map(permutations, ranks)))).sum(axis=1)
    observed_sums = pd.Series(ranks.sum(axis=0), scores.columns)

    result = ga.rank(scores, better="lower", test=test, adjust="nemenyi")
    assert result.p_values == "exact"
    is_as_extreme = (null_sums**2).sum(axis=1) >= (observed_sums**2).sum()
    assert result.p_value == pytest.approx(is_as_extreme.mean())
    null_differences = abs(null_sums[:, 0] - null_sums[:, 1])
    null_ranges = np.ptp(null_sums, axis=1)
    for pair in result.pairs.itertuples():
        difference = observed_sums[pair.b] - observed_sums[pair.a]
        assert pair.p_raw == pytest.approx((null_differences >= difference).mean())
        assert pair.p_adjusted == pytest.approx((null_ranges >= difference).mean())


def test_rank_sampled_p_value_matches_scipy_and_ignores_order():
    def sum_squared_rank_sums(*rank_columns, axis):
        return sum(column.sum(axis=axis) ** 2 for column in rank_columns)

    scores = pd.DataFrame(np.random.default_rng(1).random((9, 6)) + np.arange(6) / 20)
    result = ga.rank(scores, better="lower")
    scipy_result = stats.permutation_test(
        scores.rank(axis=1).to_numpy().T,
        sum_squared_rank_sums,
        permutation_type="samples",
        alternative="greater",
        rng=0,
    )
    assert result.p_values == "permutation"
    assert result.p_value == pytest.approx(scipy_result.pvalue, abs=0.015)
    assert ga.rank(scores.iloc[::-1, ::-1], better="lower").p_value == result.p_value
    assert ga.rank(scores, better="lower", seed=1).p_value != result.p_value


@pytest.mark.parametrize("shape", [(2, 2), (4, 3), (6, 4), (15, 6), (120, 5)])
def test_rank_critical_difference_agrees_with_significant_pairs(shape):
    for seed in range(3):
        result = ga.rank(draw_score_table(seed, *shape), better="lower", adjust="nemenyi")
        differences = result.ranks[result.pairs["b"]].to_numpy() - result.ranks[result.pairs["a"]]
        is_critical = differences >= result.critical_difference - 1e-12
        assert is_critical.tolist() == result.pairs["significant"].tolist()


def test_rank_samples_permutations_for_aligned_ranks_of_many_algorithms():
    scores = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 8)))
    sampled = ga.rank(scores, better="lower", test="aligned")
    asymptotic = ga.rank(scores, better="lower", test="aligned", exact=False)
    assert sampled.p_values == "permutation"
    assert sampled.p_value == pytest.approx(asymptotic.p_value, abs=0.03)


def test_rank_critical_difference_is_infinite_when_problems_are_too_few():
    result = ga.rank(pd.DataFrame({"a": [1] * 4, "b": 2}), better="lower", adjust="nemenyi")
    assert result.critical_difference == np.inf
    assert result.groups == [["a", "b"]]
    assert not any("critical" in text.get_text() for text in result.plot().texts)
