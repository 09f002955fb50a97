"""`ga.rank`, compared with published tables and with SciPy, and its input forms."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import graph_accessor as ga
from tests.support import get_shared_path

GARCIA_HERRERA_TABLE = "garcia_herrera2008_accuracy"
PUBLISHED_TABLES = ["demsar2006_auc", "demsar2006_auc_tiebroken", GARCIA_HERRERA_TABLE]
# The procedures that compare all pairs, in order of increasing power.
ALL_PAIRS_PROCEDURES = ["nemenyi", "holm", "shaffer", "bergmann-hommel"]


def read_published_table(name):
    return pd.read_csv(get_shared_path(f"published/{name}.csv"))


def rank_published_table(table_name, **options):
    """Rank the scores of a paper with the large-sample formulas, as its authors did."""
    return ga.rank(read_published_table(table_name), better="higher", exact=False, **options)


def read_expected_rows(result_name, table_name):
    rows = read_published_table(f"expected_{result_name}")
    return rows[rows["table"] == table_name]


def draw_score_table(seed, problem_count=12, algorithm_count=5):
    """Return integer scores with ties, whose mean increases from the column "a" onward."""
    noise = np.random.default_rng(seed).integers(6, size=(problem_count, algorithm_count))
    columns = list("abcdefghijkl"[:algorithm_count])
    return pd.DataFrame(noise + np.arange(algorithm_count), columns=columns)


@pytest.mark.parametrize("table_name", PUBLISHED_TABLES)
def test_rank_matches_published_ranks_and_statistics(table_name):
    friedman = rank_published_table(table_name, test="friedman")
    aligned = rank_published_table(table_name, test="aligned")
    expected_ranks = read_expected_rows("mean_ranks", table_name).set_index("method")
    algorithms = expected_ranks.index
    np.testing.assert_allclose(friedman.ranks[algorithms], expected_ranks["mean_rank"])
    np.testing.assert_allclose(aligned.ranks[algorithms], expected_ranks["mean_aligned_rank"])
    actual = {
        "friedman_chi2_tie_corrected": friedman.statistic,
        "friedman_p_tie_corrected": friedman.p_value,
        "iman_davenport_f": friedman.iman_davenport.statistic,
        "iman_davenport_p": friedman.iman_davenport.p_value,
        "nemenyi_cd_05": friedman.critical_difference,
        "aligned_ranks_t": aligned.statistic,
        "aligned_ranks_p": aligned.p_value,
    }
    expected = read_expected_rows("omnibus", table_name)[list(actual)].iloc[0]
    np.testing.assert_allclose(list(actual.values()), expected)


@pytest.mark.parametrize("table_name", PUBLISHED_TABLES)
@pytest.mark.parametrize("adjust", ALL_PAIRS_PROCEDURES)
def test_rank_matches_published_pairwise_p_values(table_name, adjust):
    column = adjust.replace("-", "_")
    expected_rows = read_expected_rows("pairwise", table_name).dropna(subset=column)
    for test, expected in expected_rows.groupby("ranks"):
        pairs = rank_published_table(table_name, test=test, adjust=adjust).pairs
        p_values_by_pair = {
            frozenset((pair.a, pair.b)): (pair.p_raw, pair.p_adjusted)
            for pair in pairs.itertuples()
        }
        actual = [p_values_by_pair[frozenset((row.a, row.b))] for row in expected.itertuples()]
        np.testing.assert_allclose(actual, expected[["p_raw", column]], rtol=1e-6, atol=1e-14)


def test_rank_matches_published_rejection_counts():
    results = [
        rank_published_table(GARCIA_HERRERA_TABLE, adjust=adjust) for adjust in ALL_PAIRS_PROCEDURES
    ]
    assert [result.pairs["significant"].sum() for result in results] == [4, 5, 6, 8]


@pytest.mark.parametrize("table_name", PUBLISHED_TABLES)
@pytest.mark.parametrize("adjust", ["holm", "finner"])
def test_rank_matches_published_p_values_against_control(table_name, adjust):
    expected_rows = read_expected_rows("vs_control", table_name)
    for (test, control), expected in expected_rows.groupby(["ranks", "control"]):
        result = rank_published_table(table_name, test=test, adjust=adjust, control=control)
        actual = result.pairs.set_index("b").loc[expected["method"], "p_adjusted"]
        np.testing.assert_allclose(actual, expected[adjust], rtol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_rank_matches_scipy_friedman_test(seed):
    scores = draw_score_table(seed)
    result = ga.rank(scores, better="lower")
    scipy_result = stats.friedmanchisquare(*scores.to_numpy().T)
    assert result.statistic == pytest.approx(scipy_result.statistic, abs=0.02)
    assert result.p_value == pytest.approx(scipy_result.pvalue, abs=0.02)
    asymptotic = ga.rank(scores, better="lower", exact=False)
    assert asymptotic.p_value == pytest.approx(scipy_result.pvalue)


@pytest.mark.parametrize("seed", range(4))
def test_rank_gives_same_pairs_for_negated_scores_and_direction(seed):
    scores = draw_score_table(seed)
    expected = ga.rank(scores, better="lower").pairs
    pd.testing.assert_frame_equal(ga.rank(-scores, better="higher").pairs, expected)


@pytest.mark.parametrize("seed", range(4))
def test_rank_adjusted_p_values_decrease_with_power_of_procedure(seed):
    scores = draw_score_table(seed)
    p_values = [
        ga.rank(scores, better="lower", adjust=adjust).pairs["p_adjusted"]
        for adjust in ("holm", "shaffer", "bergmann-hommel")
    ]
    p_values.append(ga.rank(scores, better="lower").pairs["p_raw"])
    assert (np.diff(p_values, axis=0) <= 1e-15).all()


def test_rank_gives_same_result_for_every_container():
    scores = draw_score_table(0)
    array = xr.DataArray(
        scores.to_numpy().reshape(3, 4, 5), {"method": list("abcde")}, ("size", "seed", "method")
    )
    for container in (array.transpose("seed", "method", "size"), array.to_series(), array.chunk()):
        assert repr(ga.rank(container, better="lower")) == repr(ga.rank(scores, better="lower"))


@pytest.mark.parametrize("compare_algorithms", [ga.rank, ga.performance_profile])
def test_rank_and_performance_profile_infer_algorithm_dim(compare_algorithms):
    def list_algorithms(scores, **options):
        result = compare_algorithms(scores, better="lower", **options)
        return sorted(result.ranks.index if isinstance(result, ga.Ranking) else result.ratios)

    coords = {"algorithm": ["a", "b"], "method": ["m", "n"], "seed": [1, 2]}
    array = xr.DataArray(np.arange(8).reshape(2, 2, 2), coords)
    for convert in (lambda scores: scores, xr.DataArray.to_series):
        assert list_algorithms(convert(array)) == ["a", "b"]
        assert list_algorithms(convert(array), dim="seed") == [1, 2]
        assert list_algorithms(convert(array.rename(algorithm="graph"))) == ["m", "n"]
        assert list_algorithms(convert(array.isel(method=0).rename(algorithm="tool"))) == ["a", "b"]
        with pytest.raises(ga.GraphError, match=r"'graph', 'tool' all have text.*dim="):
            list_algorithms(convert(array.rename(algorithm="graph", method="tool")))
    assert list_algorithms(array.isel(seed=0).to_pandas()) == ["a", "b"]
    assert list_algorithms(array.isel(seed=0).to_pandas().T) == ["a", "b"]
    with pytest.raises(ga.GraphError, match="dim="):
        list_algorithms(xr.DataArray(np.eye(2)))


@pytest.mark.parametrize("test", ["friedman", "aligned"])
def test_rank_ties_scores_that_differ_by_rounding_error(test):
    scores = pd.DataFrame({"a": [0.1 + 0.2] * 9, "b": [0.3] * 9, "c": [1 - 0.7] * 9})
    result = ga.rank(scores, better="higher", test=test)
    assert result.statistic == 0
    assert result.p_value == 1
    assert result.ranks.nunique() == 1
    assert result.pairs["p_adjusted"].tolist() == [1, 1, 1]


def test_rank_statistic_matches_sign_test_for_two_algorithms():
    result = ga.rank(pd.DataFrame({"a": [1] * 15 + [3] * 5, "b": 2}), better="lower")
    assert result.statistic == pytest.approx((15 - 5) ** 2 / 20)
    assert result.pairs["p_adjusted"].item() == pytest.approx(result.p_value)


def test_rank_applies_missing_score_policy():
    scores = pd.DataFrame({"pc": [1, np.nan, 1], "ges": [2, 2, 2]}, ["asia", "alarm", "sachs"])
    with pytest.raises(ga.GraphError, match="'pc' on problem 'alarm' is missing"):
        ga.rank(scores, better="lower")
    assert ga.rank(scores, better="lower", missing="drop").ranks["pc"] == 1
    assert ga.rank(scores, better="lower", missing="worst").ranks["pc"] == pytest.approx(4 / 3)
    assert ga.rank(scores, better="higher", missing="worst").ranks["pc"] == 2


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        (draw_score_table(0), {"better": "less"}, "not one of"),
        (draw_score_table(0), {"adjust": "finner"}, "control="),
        (draw_score_table(0), {"control": "z"}, "not among the algorithms"),
        (draw_score_table(0), {"control": "a", "adjust": "shaffer"}, "all pairs"),
        (draw_score_table(0), {"alpha": 5}, "alpha must be in .* got 5"),
        (draw_score_table(0, algorithm_count=10), {"adjust": "bergmann-hommel"}, "at most 9"),
        (draw_score_table(0, algorithm_count=1), {}, "two or more"),
        (draw_score_table(0, problem_count=1), {}, "two problems"),
        (draw_score_table(0).assign(name="asia"), {}, "'name' are not numbers"),
        (xr.Dataset(), {}, "Select one metric"),
    ],
)
def test_rank_raises_on_invalid_input(scores, options, message):
    with pytest.raises(ga.GraphError, match=message):
        ga.rank(scores, **{"better": "lower", **options})
