"""`ga.rank`: rank algorithms over many problems, and test their differences."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from textwrap import wrap

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from graph_accessor.rank_tests.friedman import (
    Omnibus,
    RankTest,
    build_null_distribution,
    compare_algorithm_pairs,
    find_nonsignificant_groups,
    run_iman_davenport_test,
    run_omnibus_test,
)
from graph_accessor.rank_tests.loss_table import (
    BetterDirection,
    MissingScorePolicy,
    ScoreTable,
    build_loss_table,
    format_table_size,
)
from graph_accessor.rank_tests.multiple_testing import (
    AdjustmentProcedure,
    check_adjustment_procedure,
)
from graph_accessor.rank_tests.null_distribution import PERMUTATION_DRAW_COUNT
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value, join_truncated
from graph_accessor.utils.repr_html import format_html_repr
from graph_accessor.utils.validation import check_option, check_seed, get_literal_values
lazy from graph_accessor.plots.charts.rank_charts import plot_critical_difference
lazy from graph_accessor.plots.figure import FigureOptions, SavePath

_MAX_PAIRS_IN_REPR = 20
_CAPTION_LINE_LENGTH = 80


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """The result of `ga.rank`.

    Attributes
    ----------
    ranks : Series
        The mean rank of each algorithm, best (lowest) first.
    statistic : float
        The χ² statistic of the test of whether any algorithms differ. Friedman's is corrected for
        ties.
    p_value : float
        The p-value of that test.
    iman_davenport : Omnibus
        The F test on the ranks within each problem, whichever `test` is used.
    critical_difference : float
        The smallest difference in mean rank that is significant in Nemenyi's test. It is infinite
        if there are too few problems for any difference to be significant.
    pairs : DataFrame
        A row for each comparison, largest difference first, with the columns `a` (the control, or
        else the better algorithm), `b`, `p_raw`, `p_adjusted` and `significant`.
    groups : list of list
        The maximal groups of algorithms without a significant difference in `pairs`. With a
        control, the one group of those that do not differ from it.
    test : str
        The option `test` of `ga.rank`.
    adjust : str
        The procedure that gave `p_adjusted`.
    control : hashable or None
        The algorithm with which the others were compared; None if all pairs were compared.
    alpha : float
        The significance level.
    problems : int
        The number of problems that were ranked.
    dropped : int
        The number of problems that `missing="drop"` excluded.
    p_values : {"exact", "permutation", "large-sample"}
        How the p-values were computed. With "permutation", `p_raw` is exact, and the omnibus tests
        and Nemenyi's test use random permutations.
    gaps : Series
        For each algorithm, the number of missing scores that were ranked last.
    """

    ranks: pd.Series
    statistic: float
    p_value: float
    iman_davenport: Omnibus
    critical_difference: float
    pairs: pd.DataFrame
    test: RankTest
    adjust: AdjustmentProcedure
    control: Hashable
    alpha: float
    problems: int
    dropped: int
    p_values: str
    gaps: pd.Series

    @property
    def groups(self) -> list[list[Hashable]]:
        """The groups of algorithms that do not differ significantly, which `plot` draws as bars.

        Returns
        -------
        list of list
            The labels of each maximal group of two or more algorithms, best first. With a control,
            there is at most one group: the algorithms that do not differ from it.

        Examples
        --------
        >>> ga.rank(pd.DataFrame({"pc": [3, 5], "ges": [2, 4]}), better="lower").groups
        [['ges', 'pc']]
        """
        return find_nonsignificant_groups(self.ranks.index, self.pairs, self.control)

    def plot(
        self, *, ax: Axes | None = None, title: str | None = None, save: SavePath = None
    ) -> Axes:
        """Plot the critical-difference diagram: the mean ranks, and a bar for each of `groups`.

        The critical difference itself is drawn only for `adjust="nemenyi"`, because it could
        contradict the bars of another procedure.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default, a figure is created.
        title : str, optional
            The title of the plot.
        save : str or path-like, optional
            A .png, .svg or .pdf file to save the figure to.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that hold the diagram.

        Examples
        --------
        >>> ax = ga.rank(pd.DataFrame({"pc": [3, 5], "ges": [2, 4]}), better="lower").plot()
        """
        control_text = "" if self.control is None else f" from {self.control}"
        caption_lines = [
            f"A bar marks no significant difference{control_text} ({self._format_procedure()}).",
            *wrap(self._format_missing_note(), _CAPTION_LINE_LENGTH),
        ]
        should_draw_difference = self.adjust == "nemenyi" and np.isfinite(self.critical_difference)
        critical_difference = self.critical_difference if should_draw_difference else None
        axis_label = "mean rank" if self.test == "friedman" else "mean aligned rank"
        return plot_critical_difference(
            self.ranks,
            self.groups,
            critical_difference,
            axis_label,
            "\n".join(caption_lines),
            FigureOptions(ax=ax, title=title, save_path=save),
        )

    def _format_procedure(self) -> str:
        """Return text such as "Holm, α = 0.05"."""
        return f"{self.adjust.title()}, α = {self.alpha:g}"

    def _format_missing_note(self) -> str:
        """Return a sentence that counts the missing scores, or "" if there are none."""
        counts = [f"{count:,} of {name}" for name, count in self.gaps.items() if count]
        return f"Failed or missing, and ranked last: {join_truncated(counts)}." if counts else ""

    def _format_omnibus_lines(self) -> list[str]:
        """Return the lines of the repr about whether any algorithms differ."""
        test_name = "Friedman" if self.test == "friedman" else "Aligned ranks"
        min_sampled_p_value = 1 / (PERMUTATION_DRAW_COUNT + 1)
        is_upper_bound = self.p_values == "permutation" and self.p_value <= min_sampled_p_value
        p_value_text = f"p {'≤' if is_upper_bound else '='} {self.p_value:.3g}"
        lines = [f"{test_name}: χ² = {self.statistic:.4g}, {p_value_text} ({self.p_values})"]
        if self.p_values == "large-sample":
            f_test = self.iman_davenport
            lines.append(f"Iman–Davenport: F = {f_test.statistic:.4g}, p = {f_test.p_value:.3g}")
        return lines

    def _format_pair_lines(self) -> list[str]:
        """Return the lines of the repr about the pairs that differ significantly."""
        significant_pairs = self.pairs[self.pairs["significant"]]
        control_text = "" if self.control is None else f" with {format_value(self.control)}"
        lines = [
            f"{len(significant_pairs)} of {len(self.pairs)} pairs{control_text} differ "
            f"({self._format_procedure()})"
        ]
        rank_by_algorithm = self.ranks.to_dict()
        for pair in significant_pairs.head(_MAX_PAIRS_IN_REPR).itertuples(index=False):
            better, worse = sorted((pair.a, pair.b), key=rank_by_algorithm.__getitem__)
            lines.append(f"  {better} beats {worse}, adjusted p = {pair.p_adjusted:.3g}")
        if len(significant_pairs) > _MAX_PAIRS_IN_REPR:
            lines.append("  ... see .pairs for the rest")
        return lines

    def __repr__(self) -> str:
        lines = [f"Ranking of {format_table_size(len(self.ranks), self.problems, self.dropped)}"]
        lines += self._format_omnibus_lines()
        if missing_note := self._format_missing_note():
            lines.append(missing_note)
        lines.append("Mean rank (lower is better):")
        lines += [f"  {mean_rank:7.3f}  {name}" for name, mean_rank in self.ranks.items()]
        lines += self._format_pair_lines()
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return format_html_repr(repr(self))


def rank(
    scores: ScoreTable,
    *,
    better: BetterDirection,
    test: RankTest = "friedman",
    adjust: AdjustmentProcedure = "holm",
    control: Hashable = None,
    alpha: float = 0.05,
    missing: MissingScorePolicy = "raise",
    dim: Hashable = None,
    exact: bool | None = None,
    seed: int = 0,
) -> Ranking:
    """Rank algorithms on each problem, and test which differences are significant.

    The problems must be independent. Resamples of one data set count as one problem.

    Parameters
    ----------
    scores : DataFrame, Series or DataArray
        The scores of at least two algorithms on at least two problems. A DataFrame has a row per
        problem and a column per algorithm. In a DataArray, or a Series with a MultiIndex, one dim
        or level holds the algorithms and the others the problems. Scores that are equal up to
        floating-point error are tied.
    better : {"higher", "lower"}
        Which direction of the score is better. It is never inferred from a name, because `1 - f1`
        keeps the name of `f1`.
    test : {"friedman", "aligned"}, default "friedman"
        "friedman" ranks within each problem. "aligned" subtracts each problem's mean and ranks all
        scores together, so it requires the same scale on every problem.
    adjust : {"holm", "nemenyi", "shaffer", "bergmann-hommel", "finner"}, default "holm"
        The correction for multiple testing. For all pairs, in order of increasing power: "nemenyi",
        "holm", "shaffer" and "bergmann-hommel" (at most 9 algorithms). With a `control`: "holm" or
        "finner".
    control : hashable, optional
        The algorithm to compare all others with. By default, all pairs are compared.
    alpha : float, default 0.05
        The significance level, in (0, 1).
    missing : {"raise", "drop", "worst"}, default "raise"
        How to handle NaN: raise an error, drop the problem, or rank the missing score last.
    dim : hashable, optional
        The dim, axis name or index level that holds the algorithms. The default is "algorithm",
        else "method", else the columns of a DataFrame or the only dim with string labels.
    exact : bool, optional
        Whether p-values come from the permutations of the ranks rather than from large-sample
        approximations. By default they do for up to 100 problems, not counting those on which all
        algorithms are tied. If there are too many permutations to enumerate, 19,999 are sampled.
    seed : int, default 0
        The seed for the sampled permutations.

    Returns
    -------
    Ranking
        The mean ranks, the omnibus test and the pairwise comparisons.

    Raises
    ------
    GraphError
        If there are fewer than two algorithms or problems, a score is missing and
        `missing="raise"`, or `adjust` does not apply to the requested comparisons.

    References
    ----------
    Demšar (2006). Statistical comparisons of classifiers over multiple data sets. JMLR 7.

    García and Herrera (2008). An extension on "Statistical comparisons of classifiers over multiple
    data sets" for all pairwise comparisons. JMLR 9.

    Examples
    --------
    >>> shd = pd.DataFrame({"pc": [9, 7, 8, 6, 9, 8], "ges": [4, 5, 3, 5, 6, 2]})
    >>> ga.rank(shd, better="lower")
    Ranking of 2 methods on 6 problems
    Friedman: χ² = 6, p = 0.0312 (exact)
    Mean rank (lower is better):
        1.000  ges
        2.000  pc
    1 of 1 pairs differ (Holm, α = 0.05)
      ges beats pc, adjusted p = 0.0312
    """
    check_option("test", test, get_literal_values(RankTest))
    if not (isinstance(alpha, Real) and 0 < alpha < 1):
        raise GraphError(f"alpha must be in (0, 1), got {format_value(alpha)}.")
    check_option("exact", exact, (None, True, False))
    check_seed(seed)
    table = build_loss_table(scores, better, missing, dim)
    algorithm_labels = table.algorithm_labels
    problem_count = len(table.problem_labels)
    check_adjustment_procedure(adjust, len(algorithm_labels), has_control=control is not None)
    if problem_count < 2:
        raise GraphError(f"scores must have at least two problems, got {problem_count}.")

    # The Iman-Davenport test uses the ranks within each problem for either `test`.
    friedman_ranks = table.compute_ranks()
    friedman_null = build_null_distribution(friedman_ranks, "friedman", exact, seed)
    if test == "friedman":
        ranks = friedman_ranks
        null_distribution = friedman_null
    else:
        ranks = table.compute_aligned_ranks()
        null_distribution = build_null_distribution(ranks, test, exact, seed)

    mean_ranks = pd.Series(ranks.mean(axis=0), index=algorithm_labels, name="rank")
    omnibus = run_omnibus_test(ranks, test, null_distribution)
    missing_counts = np.isnan(table.losses).sum(axis=0)
    return Ranking(
        ranks=mean_ranks.sort_values(kind="stable"),
        statistic=omnibus.statistic,
        p_value=omnibus.p_value,
        iman_davenport=run_iman_davenport_test(friedman_ranks, friedman_null),
        critical_difference=null_distribution.compute_critical_difference(alpha) / problem_count,
        pairs=compare_algorithm_pairs(
            ranks, algorithm_labels, null_distribution, adjust, control, alpha
        ),
        test=test,
        adjust=adjust,
        control=control,
        alpha=alpha,
        problems=problem_count,
        dropped=table.dropped_count,
        p_values=null_distribution.p_value_method,
        gaps=pd.Series(missing_counts, index=algorithm_labels, name="gaps"),
    )
