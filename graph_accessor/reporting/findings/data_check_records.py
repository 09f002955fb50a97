"""The inputs and results of `data_checks`, which can be imported without loading SciPy."""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.diagnostics.options import IndependenceTestName
from graph_accessor.mechanisms.support_levels import SupportLevel
from graph_accessor.observations.encoding import DiscreteOption
from graph_accessor.observations.sampling_design import DEFAULT_DESIGN_OPTIONS, DesignOptions
from graph_accessor.reporting.findings.records import EdgeRecord

REPORT_FOLD_COUNT = 5
# One thread for each core. Results do not depend on it.
REPORT_N_JOBS = -1
MAX_DATA_CHECK_NODES = 100


class ReportData(NamedTuple):
    """The user's observations, with the options that apply to them.

    Attributes
    ----------
    frame, design_options, discrete
        The arguments `data`, `groups`, `time`, `time_step` and `discrete` of `ga.report`.
    treatment_and_outcome
        The two nodes of the requested effect, if any.
    treated, control
        The compared levels of a discrete treatment, if the user passed them.
    is_strict
        If True, graphs of any size are tested, and a graph that cannot be tested raises
        GraphError. The `check` command sets it.
    test
        The independence test of `falsify`.
    """

    frame: pd.DataFrame
    design_options: DesignOptions = DEFAULT_DESIGN_OPTIONS
    discrete: DiscreteOption = None
    treatment_and_outcome: tuple[Hashable, Hashable] | None = None
    treated: Hashable = None
    control: Hashable = None
    is_strict: bool = False
    test: IndependenceTestName = "gcm"


class EdgeStrengthRecord(NamedTuple):
    """The contribution of one edge to the prediction of its effect.

    Attributes
    ----------
    edge
        The directed edge.
    support
        The verdict of `assess_edge_support`.
    gain, ci_low, ci_high
        The held-out R² that is lost without the edge, and its 95% confidence interval. NaN if the
        edge is confounded, or its effect has too few rows.
    is_discrete
        Whether the effect is discrete. The gain is then in nats.
    slope
        The mean marginal effect, in standard deviations of both nodes.
    has_sign_change
        Whether the edge is supported and the relationship is not monotone.
    redundant_with
        For an unclear edge, the `(node, lag)` of the other causes that nearly determine its cause.
    """

    edge: EdgeRecord
    support: SupportLevel
    gain: float
    ci_low: float
    ci_high: float
    is_discrete: bool
    slope: float
    has_sign_change: bool
    redundant_with: list[tuple[str, int]]


class IndependenceViolation(NamedTuple):
    """A conditional independence that the graph implies and the data reject.

    Attributes
    ----------
    node, other_node, lag
        The two dependent nodes, and the lag of `other_node`.
    conditioning_set
        The `(node, lag)` pairs on which the test conditions.
    effect_size
        The strength of the dependence, from 0 to 1.
    p_adjusted
        The p-value, adjusted for the number of tests.
    """

    node: str
    other_node: str
    lag: int
    conditioning_set: list[tuple[str, int]]
    effect_size: float
    p_adjusted: float


class NodeFitRecord(NamedTuple):
    """The held-out fit of a node: `value` is its R², or the nats gained if it `is_discrete`."""

    value: float
    is_discrete: bool


class DataCheckResult(NamedTuple):
    """The independence tests and the held-out fit of one graph.

    Attributes
    ----------
    test_count, rejected_count
        The number of independence tests, and of those that are rejected.
    violations
        One rejected test for each pair of nodes, with the largest effect size first.
    untested_reason
        Why the graph could not be tested, or "".
    is_consistent_extension
        Whether the fit is that of one DAG in the graph's equivalence class.
    likelihood_gain
        The held-out log-likelihood above that of the empty graph, in nats per row. NaN for a
        graph that is cyclic or was not fitted.
    node_fits
        The fit of each node, by label.
    edge_strengths
        The strength of each edge, with the largest gain first.
    unfitted_reason
        Why the graph could not be fitted, or "".
    """

    test_count: int = 0
    rejected_count: int = 0
    violations: Sequence[IndependenceViolation] = ()
    untested_reason: str = ""
    is_consistent_extension: bool = False
    likelihood_gain: float = np.nan
    node_fits: Mapping[str, NodeFitRecord] = frozendict()
    edge_strengths: Sequence[EdgeStrengthRecord] = ()
    unfitted_reason: str = ""


class DataCheckFindings(NamedTuple):
    """The checks of all displayed graphs.

    Attributes
    ----------
    row_count
        The number of rows of the data.
    complete_row_count
        The number of rows that have a value for every node and every lagged parent.
    fitted_row_count
        The number of rows that are complete for the fit of at least one node.
    design_summary
        The line that describes the rows, the groups and the time axis.
    results_by_graph
        The result of each graph, by name. Empty above `MAX_DATA_CHECK_NODES` nodes.
    """

    row_count: int
    complete_row_count: int
    fitted_row_count: int
    design_summary: str
    results_by_graph: dict[str, DataCheckResult]
