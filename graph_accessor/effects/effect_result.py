"""The result of `graph.causal.effect`."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from math import isnan
from typing import Any

import pandas as pd

from graph_accessor.observations.sampling_design import SamplingDesign
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.repr_html import format_html_repr


def format_estimand(result: Any, connector: str) -> str:
    """Format the treatment, its arms and the outcome of an `Effect` or a `PossibleEffects`."""
    arms = ""
    if result.treated is not None:
        arms = f" ({format_value(result.treated)} against {format_value(result.control)})"
    return f"{result.treatment}{arms} {connector} {result.outcome}"


def get_effect_name(result: Any) -> str:
    """Return what `ate` is in an `Effect` or a `PossibleEffects`: "slope", "ATT" or "ATE"."""
    if result.treated is None:
        return "slope"
    return "ATT" if result.target == "treated" else "ATE"


@dataclass(frozen=True, eq=False)
class Effect:
    """The estimated effect on `outcome` of changing `treatment` from `control` to `treated`.

    Attributes
    ----------
    treatment, outcome : label
        The two nodes. For a lagged graph, `treatment` is a tuple (node, lag).
    treated, control : label or None
        The two compared values of the treatment, or None if it is continuous.
    adjustment_set : tuple
        The nodes that were adjusted for, each as (node, lag) for a lagged graph.
    ate : float
        The average treatment effect over `target`, or the slope for a continuous treatment. It is
        0 by assumption if the graph has no causal path.
    se : float
        The standard error of `ate`; NaN without a causal path.
    ci_low, ci_high : float
        The 95% confidence interval of `ate`; NaN without a causal path.
    cate : Series
        The conditional average treatment effect, given each row's values of `adjustment_set`; NaN
        for a continuous treatment.
    propensity : Series
        Each row's probability of being treated; NaN for a continuous treatment.
    poor_overlap : float
        The fraction of rows in which one arm has a probability below 2.5%; NaN for a continuous
        treatment.
    rows : int
        The number of complete rows that were used.
    note : str
        Caveats of the estimate and how incomplete or dependent rows were handled, or "".
    target : {"all", "treated"}
        The rows over which `ate` is averaged.
    design : SamplingDesign
        The groups and the time axis of the rows.
    """

    treatment: Hashable
    outcome: Hashable
    treated: Hashable
    control: Hashable
    adjustment_set: tuple[Hashable, ...]
    ate: float
    se: float
    ci_low: float
    ci_high: float
    cate: pd.Series = field(repr=False)
    propensity: pd.Series = field(repr=False)
    poor_overlap: float
    rows: int
    note: str
    target: str
    design: SamplingDesign

    def __str__(self) -> str:
        estimand = f"{format_estimand(self, '→')}: {get_effect_name(self)}"
        if self.ate == 0 and isnan(self.se):
            return f"{estimand} 0 by assumption. {self.note}"
        estimate = (
            f"{estimand} {self.ate:.4g} [{self.ci_low:.4g}, {self.ci_high:.4g}], "
            f"adjusted for {format_labels(self.adjustment_set) or 'nothing'}. {self.note}"
        )
        return f"{estimate.rstrip()}\n{self.design.format_summary(self.rows)}"

    def _repr_html_(self) -> str:
        return format_html_repr(str(self))
