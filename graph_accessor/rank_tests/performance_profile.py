"""Dolan and Moré's performance profile of algorithms over many problems."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from graph_accessor.rank_tests.loss_table import (
    BetterDirection,
    LossTable,
    MissingScorePolicy,
    ScoreTable,
    build_loss_table,
    format_table_size,
)
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.repr_html import format_html_repr
from graph_accessor.utils.types import Array
lazy from graph_accessor.plots.charts.rank_charts import plot_performance_profile
lazy from graph_accessor.plots.figure import FigureOptions, SavePath

# Ratios are rounded, so that those that differ only by rounding error form one step of a profile.
_RATIO_DECIMALS = 12
_TAUS_IN_REPR = (1.5, 2, 4)


@dataclass(frozen=True, eq=False, repr=False)
class PerformanceProfile:
    """The result of `ga.performance_profile`.

    Attributes
    ----------
    ratios : DataFrame
        For each problem (row) and algorithm (column), the factor by which its score is worse than
        the best on that problem. It is at least 1, and infinite for a missing score.
    profile : DataFrame
        For each factor `tau` at which a curve steps (row) and each algorithm (column), the fraction
        of problems on which the ratio is at most `tau`.
    dropped : int
        The number of problems that `missing="drop"` excluded.
    """

    ratios: pd.DataFrame
    profile: pd.DataFrame
    dropped: int

    def plot(
        self, *, ax: Axes | None = None, title: str | None = None, save: SavePath = None
    ) -> Axes:
        """Plot `profile` as a step curve for each algorithm. A higher curve is better.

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
            The axes that hold the plot.

        Examples
        --------
        >>> shd = pd.DataFrame({"pc": [2, 6], "ges": [4, 2]})
        >>> ax = ga.performance_profile(shd, better="lower").plot()
        """
        options = FigureOptions(ax=ax, title=title, save_path=save)
        return plot_performance_profile(self.profile, options)

    def __repr__(self) -> str:
        columns = {"best": self.profile.iloc[0]}
        for tau in _TAUS_IN_REPR:
            columns[f"within {tau}×"] = (self.ratios <= tau).mean()
        columns["any factor"] = self.profile.iloc[-1]
        problem_count, algorithm_count = self.ratios.shape
        size_text = format_table_size(algorithm_count, problem_count, self.dropped)
        return f"Performance profile of {size_text}\n{pd.DataFrame(columns).round(3)}"

    def _repr_html_(self) -> str:
        return format_html_repr(repr(self))


def performance_profile(
    scores: ScoreTable,
    *,
    better: BetterDirection,
    shift: float = 0.0,
    missing: MissingScorePolicy = "raise",
    dim: Hashable = None,
) -> PerformanceProfile:
    """Compute the fraction of problems on which each algorithm is within a factor τ of the best.

    The factor is score / best, or best / score if higher is better. If the best error on a problem
    is 0, the algorithms that attain it have the factor 1 and the others an infinite factor.

    Parameters
    ----------
    scores : DataFrame, Series or DataArray
        The scores of at least two algorithms, in any form that `ga.rank` accepts. They must not be
        negative after adding `shift`.
    better : {"higher", "lower"}
        Which direction of the score is better.
    shift : float, default 0.0
        A constant to add to every score. For example, `shift=1` compares SHD + 1, which avoids the
        infinite factors of a best SHD of 0.
    missing : {"raise", "drop", "worst"}, default "raise"
        How to handle NaN: raise an error, drop the problem, or assign an infinite factor.
    dim : hashable, optional
        The dim, axis name or index level that holds the algorithms, as in `ga.rank`.

    Returns
    -------
    PerformanceProfile
        The factors and the profile curves.

    Raises
    ------
    GraphError
        If a shifted score is negative, or a score is missing and `missing="raise"`.

    References
    ----------
    Dolan and Moré (2002). Benchmarking optimization software with performance profiles.
    Mathematical Programming 91.

    Examples
    --------
    >>> shd = pd.DataFrame({"pc": [2, 6], "ges": [4, 2]})
    >>> ga.performance_profile(shd, better="lower").profile
    algorithm   pc  ges
    tau
    1.0     0.5  0.5
    2.0     0.5  1.0
    3.0     1.0  1.0
    """
    table = build_loss_table(scores, better, missing, dim)
    ratios = _compute_ratios_to_best(table, better, shift)
    taus = np.union1d(ratios[np.isfinite(ratios)], [1.0])
    # The shape is (algorithms, taus).
    problem_counts = np.array(
        [sorted_ratios.searchsorted(taus, "right") for sorted_ratios in np.sort(ratios.T)]
    )
    return PerformanceProfile(
        ratios=pd.DataFrame(ratios, index=table.problem_labels, columns=table.algorithm_labels),
        profile=pd.DataFrame(
            problem_counts.T / len(ratios),
            index=pd.Index(taus, name="tau"),
            columns=table.algorithm_labels,
        ),
        dropped=table.dropped_count,
    )


def _compute_ratios_to_best(table: LossTable, better: BetterDirection, shift: float) -> Array:
    """Return the values of `PerformanceProfile.ratios`, with shape (problems, algorithms)."""
    if not np.isfinite(shift):
        raise GraphError(f"shift must be a finite number, got {format_value(shift)}.")
    scores: Array = (table.losses if better == "lower" else -table.losses) + shift
    is_negative = scores < 0
    if is_negative.any():
        raise GraphError(
            f"{table.describe_first_score(is_negative)} is negative, so its ratio to the best is "
            "undefined. Use scores that start at 0, or add a constant with shift=."
        )
    scores = abs(scores)  # Dividing by -0.0 would give a negative ratio.
    ranks = table.compute_ranks()
    best_scores: Array = np.take_along_axis(scores, ranks.argmin(axis=1, keepdims=True), axis=1)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ratios: Array = scores / best_scores if better == "lower" else best_scores / scores
        ratios = ratios.round(_RATIO_DECIMALS)
    # This covers 0 / 0, and scores that tie with the best up to rounding error.
    ratios[ranks == ranks.min(axis=1, keepdims=True)] = 1
    is_missing: Array = np.isnan(scores)
    return np.where(is_missing, np.inf, ratios)
