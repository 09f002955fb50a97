"""`Fitted`, the result of `graph.causal.fit(data)`.

The class validates arguments and caches results. The computations are in `held_out_fit`,
`comparison`, `edge_strength`, `intervention_strength` and `sampling`.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import fields
from typing import Any, NamedTuple, overload

import numpy as np
import pandas as pd

from graph_accessor.labeled.graph import Graph
from graph_accessor.labeled.parse_matrix import parse_graph
from graph_accessor.mechanisms.candidates import build_candidate_graph
from graph_accessor.mechanisms.comparison import ExperimentData, compare_candidate_graphs
from graph_accessor.mechanisms.confounding import (
    explain_confounded_edges,
    explain_confounded_intervention,
)
from graph_accessor.mechanisms.cross_validation import CrossValidationContext, Family
from graph_accessor.mechanisms.edge_strength import (
    EdgeStrength,
    compute_edge_strength,
    is_edge_negative,
)
from graph_accessor.mechanisms.estimators.estimator_spec import EstimatorSpec
from graph_accessor.mechanisms.held_out_fit import compute_held_out_mmd2, tabulate_node_fits
from graph_accessor.mechanisms.intervention_strength import (
    INTERVENTION_STRENGTH_COLUMNS,
    compute_intervention_strengths,
)
from graph_accessor.mechanisms.parent_sets import ParentSets
from graph_accessor.mechanisms.sampling.samplers import NodeSampler
from graph_accessor.mechanisms.sampling.simulate import simulate_from_mechanisms
from graph_accessor.observations.data_input import DataLike, validate_data
from graph_accessor.observations.encoding import (
    DiscreteOption,
    Observations,
    get_column_labels,
    inherit_design_options,
)
from graph_accessor.observations.folds import Fold
from graph_accessor.observations.interventions import parse_intervention_masks
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.observations.sampling_design import (
    DesignOptions,
    SamplingDesign,
    TimeOption,
    TimeStepOption,
)
from graph_accessor.observations.strata import match_strata
from graph_accessor.utils.errors import GraphError, emit_warning
from graph_accessor.utils.messages import format_labels, format_value
from graph_accessor.utils.repr_html import format_html_repr
from graph_accessor.utils.validation import (
    check_count,
    check_names,
    check_option,
    validate_node_mapping,
)

_EDGE_INDEX_NAMES = ("cause", "effect", "lag")
_EDGE_STRENGTH_COLUMNS = tuple(
    field.name for field in fields(EdgeStrength) if field.name not in _EDGE_INDEX_NAMES
)


class _Edge(NamedTuple):
    """The edge from `cause`, one of the parents in `family`, to the node of `family`."""

    family: Family
    cause: LaggedVariable


class Fitted:
    """A graph with a mechanism for each node, as returned by `graph.causal.fit(data)`.

    A mechanism is a model of a node given its parents. Each one is fitted when a method first
    needs it, and is then cached. The object has its own copy of the data, and can be pickled.
    It prints its sampling design, with the smallest number of rows that any node uses, and whether
    the residuals are serially correlated.

    Attributes
    ----------
    design : SamplingDesign
        The groups and the time axis of the rows.
    folds : list of Fold
        The positions of the training rows and the held-out rows of each cross-validation fold.

    Examples
    --------
    >>> graph = ga.graph([("x", "y")])
    >>> graph.causal.fit(graph.causal.sample(200))
    <Fitted: 2 nodes, 1 edges, 200 rows; discrete: none>
    """

    def __init__(self, parent_sets: ParentSets, context: CrossValidationContext) -> None:
        self._parent_sets = parent_sets
        self._context = context
        self._child_families = [
            Family(node, parents) for node, parents in parent_sets.parents.items() if parents
        ]
        self._edges = [
            _Edge(family, cause) for family in self._child_families for cause in family.parents
        ]
        self._unfitted_nodes = _find_unfitted_nodes(context, self._child_families)
        undefined_nodes = parent_sets.confounded_nodes | self._unfitted_nodes
        self._defined_edges = [
            edge for edge in self._edges if edge.family.node not in undefined_nodes
        ]
        self._edge_strengths: dict[_Edge, EdgeStrength] = {}
        self._intervention_records_by_repeats: dict[int, list[dict[str, object]]] = {}
        self._samplers: dict[Family, NodeSampler] = {}
        row_counts = (
            len(context.find_complete_rows(family))
            for family in self._child_families
            if family.node not in self._unfitted_nodes
        )
        self._min_row_count = min(row_counts, default=len(context.data))

    def __repr__(self) -> str:
        nodes = self._parent_sets.nodes
        discrete_names = format_labels(filter(self._context.get_class_count, nodes))
        serial_note = "; serially correlated" if self._context.is_serially_correlated else ""
        return (
            f"<Fitted: {len(nodes):,} nodes, {len(self._edges):,} edges, "
            f"{self.design.format_summary(self._min_row_count)}{serial_note}; "
            f"discrete: {discrete_names or 'none'}>"
        )

    def _repr_html_(self) -> str:
        return format_html_repr(repr(self))

    @property
    def design(self) -> SamplingDesign:
        """The groups and the time axis of the rows, as they were passed or inferred.

        Returns
        -------
        SamplingDesign
            The design that the folds, the lags and the standard errors use.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> graph.causal.fit(graph.causal.sample(200).assign(patient=np.arange(200) // 4)).design
        <SamplingDesign: 200 rows; 50 groups ('patient')>
        """
        return self._context.data.source_design

    @property
    def folds(self) -> list[Fold]:
        """The cross-validation folds, in the form that scikit-learn accepts as `cv`.

        Returns
        -------
        list of Fold
            A copy of the positions `(train, test)` for each fold. They include rows with missing
            values, which each node drops for itself.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> [len(test) for train, test in graph.causal.fit(graph.causal.sample(100), cv=2).folds]
        [50, 50]
        """
        source_rows = self._context.data.source_rows
        return [Fold(source_rows[train], source_rows[test]) for train, test in self._context.folds]

    def cross_validate(self) -> pd.DataFrame:
        """Compute how well each node that has parents is predicted on held-out rows.

        Returns
        -------
        DataFrame
            A row for each node that has parents, indexed by `node`. It is empty for a graph without
            edges. The columns are:

            - `r2`: 1 − `mse` / Var(node), with the variance within strata if there are any. NaN for
              a discrete or constant node.
            - `mse`: the mean squared error. NaN for a discrete node.
            - `xent`: the cross-entropy, in nats. NaN for a continuous node.
            - `xent_gain`: the cross-entropy of the class frequencies minus `xent`.
            - `discrete_child`: whether the node is discrete.
            - `parents`: the number of parents, counting each lag separately.
            - `rows`: the number of rows that are complete in the node and its parents.

            The first four are NaN for a node with too few rows.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> graph.causal.fit(graph.causal.sample(2000)).cross_validate()["r2"].round(1).to_dict()
        {'y': 0.5}
        """
        return tabulate_node_fits(self._context, self._child_families)

    def mmd2(self) -> float:
        """Compute the squared maximum mean discrepancy between held-out and simulated rows.

        For each fold, rows are simulated from the mechanisms of the training rows and compared
        with the complete held-out rows. A lagged graph simulates one step ahead from the observed
        past. The kernel is the mean of three Gaussian kernels on the standardized variables.

        Returns
        -------
        float
            The unbiased estimate of the squared maximum mean discrepancy (MMD). It is near 0, and
            may be slightly negative, if the graph reproduces the joint distribution.

        Raises
        ------
        GraphError
            If the graph has a cycle or no nodes, or if too few rows are complete in all nodes.

        References
        ----------
        Gretton, A., Borgwardt, K. M., Rasch, M. J., Schölkopf, B. and Smola, A. (2012). A kernel
        two-sample test. Journal of Machine Learning Research, 13, 723-773.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> abs(graph.causal.fit(graph.causal.sample(2000)).mmd2()) < 0.002
        True
        """
        self._check_has_nodes("mmd2")
        return compute_held_out_mmd2(self._context, self._get_ordered_families("mmd2"))

    def compare(
        self,
        graphs: Mapping[Any, Graph],
        *,
        new: DataLike | None = None,
        do: Any = None,
        groups: Any = None,
        time: TimeOption = None,
        time_step: TimeStepOption = None,
    ) -> pd.DataFrame:
        """Score candidate graphs over the same nodes, on the same held-out or `new` rows.

        Each graph is fitted to this object's data with its options. The comparison is node by node:
        each node uses the rows that are complete in it and in every parent that it has in any of
        the graphs. A CPDAG gets the mean over its DAGs.

        Parameters
        ----------
        graphs : dict
            The candidate graphs by name. Their observed nodes must be those of the fitted graph,
            but an edge table may omit isolated nodes.
        new : DataFrame, Arrow table or Dataset, optional
            The rows on which to score the graphs, such as those of an experiment. By default, the
            held-out rows of the folds are used.
        do : label, list, dict or DataFrame, optional
            The nodes that were intervened on in all rows of `new`. Their own mechanisms do not
            count. A dict or a DataFrame specifies the rows for each node: True or False for each
            row, or the name of such a column of `new`.
        groups : label, array-like or False, optional
            The group of each row of `new`, as in `fit`. Required with `new` if `fit` was given
            `groups`. The mechanisms condition on strata only if all those of `new` were fitted.
        time : label, list or False, optional
            The time of each row of `new`, as in `fit`. By default that of the fitted rows.
        time_step : float, str or DateOffset, optional
            The duration of one lag in `new`. By default that of the fitted rows.

        Returns
        -------
        DataFrame
            A row for each graph, indexed by `graph`. The columns are:

            - `edges`: the number of edges.
            - `r2`: the mean R² of the continuous nodes, in which a root counts as 0. With `new`, it
              is relative to predicting the mean of the fitted data.
            - `xent_gain`: the same mean of the discrete nodes' gain in cross-entropy, in nats.
            - `likelihood_gain`: the log-likelihood per row minus that of the empty graph, in nats,
              with Gaussian noise for continuous nodes.
            - `difference`: `likelihood_gain` minus that of the best graph.
            - `difference_se`: its standard error, which treats the mechanisms as fixed.
            - `mmd2`: as `mmd2()`, averaged over at most 8 DAGs of a CPDAG. NaN if too few rows
              are complete in all nodes, and absent with `new`.
            - `rows`: the number of rows in which at least one node was scored.
            - `dags`: the number of DAGs that were averaged. NaN if they were sampled.
            - `sampled`: whether a CPDAG has so many DAGs that they were sampled.

        Raises
        ------
        GraphError
            If a graph has other observed nodes or none, or if an option of `new` is passed without
            it.

        Warns
        -----
        GraphWarning
            If a graph has no joint likelihood. For a cyclic graph, `likelihood_gain`, `difference`,
            `difference_se` and `mmd2` are NaN. All scores are NaN for a PAG, for undirected edges
            without a consistent DAG extension, for a hidden cause of a node in `do`, and for a node
            with too few complete rows.

        Examples
        --------
        >>> chain = ga.graph([("x", "y"), ("y", "z")])
        >>> fitted = chain.causal.fit(chain.causal.sample(500))
        >>> table = fitted.compare({"chain": chain, "fork": ga.graph([("x", "y"), ("x", "z")])})
        >>> table["likelihood_gain"].idxmax()
        'chain'
        """
        if not (isinstance(graphs, Mapping) and graphs):
            raise GraphError(
                'graphs must be a nonempty dict of graphs by name, such as {"pc": pc, "ges": ges}.'
            )
        self._check_has_nodes("compare")
        data = self._context.data
        nodes = self._parent_sets.nodes
        candidates = {}
        for name, graph in graphs.items():
            try:
                candidates[name] = build_candidate_graph(
                    parse_graph(graph), nodes, data.column_labels, self._context.seed
                )
            except GraphError as error:
                raise GraphError(f"graph {format_value(name)}: {error}") from None
        design_options = DesignOptions(groups, time, time_step)
        if new is None:
            if any(option is not None for option in (do, *design_options)):
                raise GraphError(
                    "do=, groups=, time= and time_step= describe the rows of new=, so they require "
                    "new=."
                )
            return compare_candidate_graphs(self._context, candidates, experiment=None)
        new = validate_data(new, nodes, "new")
        design_options = inherit_design_options(design_options, data, new)
        new_data = Observations(new, nodes, design_options=design_options, template=data)
        experiment = ExperimentData(
            data=new_data,
            stratum_codes=match_strata(new_data.design, data.design),
            intervention_masks={
                node: mask[new_data.source_rows]
                for node, mask in parse_intervention_masks(do, new, nodes).items()
            },
        )
        return compare_candidate_graphs(self._context, candidates, experiment)

    @overload
    def edge_strength(self) -> pd.DataFrame: ...
    @overload
    def edge_strength(
        self, cause: Hashable, effect: Hashable, *, lag: int | None = None
    ) -> EdgeStrength: ...
    def edge_strength(
        self, cause: Hashable = None, effect: Hashable = None, *, lag: int | None = None
    ) -> pd.DataFrame | EdgeStrength:
        """Compute what each parent adds to the held-out prediction of its child.

        The child's mechanism is refitted without the parent, on the same folds and rows, as in
        Tetrad's NNEstimator. The strength is conditional on the other parents, so redundant parents
        both get about 0. A reversed or confounded edge can be as strong as a causal one.

        Parameters
        ----------
        cause : label, optional
            The parent of a single edge. By default, all edges are evaluated.
        effect : label, optional
            The child of that edge. Pass both `cause` and `effect`, or neither.
        lag : int, optional
            The lag of that edge. Required if `cause` is a parent of `effect` at several lags.

        Returns
        -------
        DataFrame or EdgeStrength
            An `EdgeStrength` for a single edge. Otherwise a row for each edge, indexed by `cause`
            and `effect`, and by `lag` if the graph has lags. The columns are:

            - `partial_r2`: (reduced MSE − full MSE) / Var(effect). NaN for a discrete effect. The
              variance is that within strata, and is held out too if rows are serially correlated.
            - `partial_xent`: the reduced minus the full cross-entropy, in nats. NaN for a
              continuous effect.
            - `se`, `ci_low`, `ci_high`: the standard error and the 95% confidence interval of
              whichever is defined, by a jackknife over rows, groups or blocks of time.
            - `reduced_mse`: the held-out mean squared error without this parent.
            - `marginal_effect`: the mean slope. A binary node counts as 0 and 1, in the order of
              its sorted levels or its categories. NaN if either node has more than two classes,
              and for a continuous cause in a piecewise constant model such as trees.
            - `marginal_effect_std`: that slope with both variables in standard deviations.
            - `frac_positive`: the fraction of rows with a positive slope.
            - `non_monotone`: whether `frac_positive` is between 0.1 and 0.9. It is meaningful only
              if `ci_low` is positive.
            - `discrete_child`: whether the effect is discrete.
            - `folds`: the number of folds.
            - `rows`: the number of rows that are complete in the effect and its parents.

        Raises
        ------
        GraphError
            If the single edge is not in the graph, if a hidden cause confounds its effect with a
            parent, or if its effect has too few complete rows.

        Warns
        -----
        GraphWarning
            If a hidden cause confounds a node with a parent. The edges into it are NaN in the
            table.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> fitted = graph.causal.fit(graph.causal.sample(2000))
        >>> print(fitted.edge_strength("x", "y"))
        x → y: ΔR² 0... [0..., 0...], reduced MSE ..., 5 folds, marginal effect +...
        """
        if cause is None and effect is None and lag is None:
            strengths = self._compute_edge_strengths(self._defined_edges)
            records = [vars(strength) for strength in strengths]
            return self._build_edge_table(records, _EDGE_STRENGTH_COLUMNS)
        edge = self._find_edge(cause, effect, lag)
        if effect in self._parent_sets.confounded_nodes:
            raise GraphError(explain_confounded_edges(self._parent_sets, [(cause, effect)]))
        return self._compute_edge_strengths([edge])[0]

    def intervention_strength(self, *, repeats: int = 5) -> pd.DataFrame:
        """Compute how much each child changes when one edge is fed an independent parent value.

        The parent's input to the child's mechanism is replaced by an independent draw from its
        marginal distribution. Nothing is refitted, so a redundant parent can be strong here.

        Parameters
        ----------
        repeats : int, default 5
            The number of Monte Carlo estimates that are averaged; at least 2.

        Returns
        -------
        DataFrame
            A row for each edge, indexed by `cause` and `effect`, and by `lag` if the graph has
            lags. The columns are:

            - `variance_diff`: the increase in Var(effect | parents). NaN for a discrete effect.
            - `variance_diff_frac`: `variance_diff` / Var(effect).
            - `kl_bits`: the mean Kullback-Leibler divergence between the effect's conditional
              distributions with the intact and the cut edge, in bits. NaN for a continuous effect.
            - `mmd2`: the mean squared maximum mean discrepancy between these two distributions.
            - `variance_diff_sd`, `variance_diff_frac_sd`, `kl_bits_sd`, `mmd2_sd`: the standard
              deviation over `repeats`. It measures the simulation error, and is not a standard
              error.
            - `noise_mmd2`, `noise_mmd2_sd`: the mean and the standard deviation of `mmd2` between
              mechanisms that are refitted to bootstrap samples.
            - `above_noise`: whether `mmd2` exceeds `noise_mmd2` + 2 `noise_mmd2_sd`.
            - `discrete_child`: whether the effect is discrete.
            - `rows`: the number of rows that are complete in the effect and its parents.

        Warns
        -----
        GraphWarning
            If a hidden cause confounds a node with a parent. The edges into it are NaN.

        References
        ----------
        Janzing, D., Balduzzi, D., Grosse-Wentrup, M. and Schölkopf, B. (2013). Quantifying causal
        influences. The Annals of Statistics, 41(5), 2324-2358.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> table = graph.causal.fit(graph.causal.sample(2000)).intervention_strength()
        >>> table["above_noise"].to_dict()
        {('x', 'y'): True}
        """
        check_count("repeats", repeats, minimum=2)
        cache = self._intervention_records_by_repeats
        if repeats not in cache:
            families = list(dict.fromkeys(edge.family for edge in self._defined_edges))
            cache[repeats] = compute_intervention_strengths(self._context, families, repeats)
        return self._build_edge_table(cache[repeats], INTERVENTION_STRENGTH_COLUMNS)

    def to_graph(self, column: str | None = None) -> Graph:
        """Return the graph weighted by a column of `edge_strength` or `intervention_strength`.

        Parameters
        ----------
        column : str, optional
            The column that gives the weights. By default, the weight is a signed strength, for
            `plot` and `heatmap`: `partial_r2`, or `partial_xent` for a discrete effect, negated if
            the effect decreases with the cause on average. It is 0, which is no edge, if the
            confidence interval includes 0. An edge at a node with more than two classes has no
            sign, and is positive.

        Returns
        -------
        DataFrame or DataArray
            The graph over the observed nodes, in the form of the graph that was fitted.

        Warns
        -----
        GraphWarning
            If the column is undefined for an edge, whose weight is then NaN.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> graph.causal.fit(graph.causal.sample(5000)).to_graph("marginal_effect").round(1)
             x    y
        x  0.0  1.0
        y  0.0  0.0
        """
        if column is None:
            table = self.edge_strength()
            weights = pd.Series(self._compute_signed_strengths(), table.index, dtype=float)
        else:
            valid_columns = dict.fromkeys([*_EDGE_STRENGTH_COLUMNS, *INTERVENTION_STRENGTH_COLUMNS])
            check_option("column", column, valid_columns)
            is_partial = column in _EDGE_STRENGTH_COLUMNS
            table = self.edge_strength() if is_partial else self.intervention_strength()
            weights = table[column].astype(float)
        # `fit` has warned of the nodes with too few rows.
        is_fitted = [edge.family.node not in self._unfitted_nodes for edge in self._edges]
        is_undefined = weights.isna().to_numpy() & np.array(is_fitted, dtype=bool)
        if is_undefined.any():
            undefined_edges = format_labels(weights.index[is_undefined])
            emit_warning(
                f"{column or 'partial strength'} is undefined, and so NaN, for {undefined_edges}."
            )
        return self._parent_sets.to_weighted_graph(weights.to_numpy(copy=True))

    def simulate(
        self,
        rows: int,
        *,
        do: Mapping[Hashable, Any] | None = None,
        given: Mapping[Hashable, Any] | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Draw rows from the fitted mechanisms, with the dtypes and categories of the data.

        A root is resampled from the data, and a discrete child is drawn from its predicted
        probabilities. A continuous child is its prediction plus the held-out residual of a row with
        a similar prediction, or of any row if `model="linear"`. Values stay within the support of
        their column, and a point mass, such as earnings of 0, has a probability of its own.

        Parameters
        ----------
        rows : int
            The number of rows to return.
        do : dict, optional
            Interventions: the value to which each node is set, independently of its parents.
        given : dict, optional
            Conditions, applied after `do` by rejection sampling. For each node, a value, a list of
            values, or a tuple `(low, high)` for a closed range, in which None is unbounded.
        seed : int, default 0
            The seed of the draws.

        Returns
        -------
        DataFrame
            `rows` rows, with a column for each observed node.

        Raises
        ------
        GraphError
            If the graph has a cycle or lags, if a node in `do` shares a hidden cause with another
            node, or if fewer than 1 in 1,000 rows satisfy `given`.

        Warns
        -----
        GraphWarning
            If `do` sets a node outside its observed range, unless `model="linear"`.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> fitted = graph.causal.fit(graph.causal.sample(5000))
        >>> fitted.simulate(5000, do={"x": 2.0}).mean().round().to_dict()
        {'x': 2.0, 'y': 2.0}
        """
        self._parent_sets.check_no_lags("simulate")
        interventions = validate_node_mapping("do", do, self._parent_sets.nodes)
        confounded_nodes = [node for node in interventions if node in self._parent_sets.spouses]
        if confounded_nodes:
            raise GraphError(explain_confounded_intervention(self._parent_sets, confounded_nodes))
        return simulate_from_mechanisms(
            self._context,
            self._get_ordered_families("simulate"),
            sampler_cache=self._samplers,
            row_count=rows,
            do=do,
            given=given,
            seed=seed,
        )

    def _check_has_nodes(self, method_name: str) -> None:
        if not self._parent_sets.nodes:
            raise GraphError(f"{method_name} needs a graph with an observed node, and it has none.")

    def _compute_signed_strengths(self) -> list[float]:
        """Return the default weight of each edge in `to_graph`; NaN if it has no strength."""
        weights = dict.fromkeys(self._edges, np.nan)
        strengths = self._compute_edge_strengths(self._defined_edges)
        for edge, strength in zip(self._defined_edges, strengths, strict=True):
            gain = strength.partial_xent if strength.discrete_child else strength.partial_r2
            # The sign of a gain or a slope that does not differ from 0 is noise.
            if gain <= 0 or strength.ci_low <= 0:
                weights[edge] = 0.0
            elif is_edge_negative(self._context, edge.family, strength):
                weights[edge] = -gain
            else:
                weights[edge] = gain
        return list(weights.values())

    def _get_ordered_families(self, method_name: str) -> list[Family]:
        """Return the factors of the joint distribution, in topological order."""
        return [Family(node, parents) for node, parents in self._parent_sets.factorize(method_name)]

    def _find_edge(self, cause: Hashable, effect: Hashable, lag: int | None) -> _Edge:
        """Return the only edge from `cause` to `effect` at `lag`, or at any lag if it is None."""
        if cause is None or effect is None:
            raise GraphError("pass both cause and effect for one edge, or neither for all edges.")
        check_names([cause, effect], self._parent_sets.nodes, "the graph has no such node")
        parents = self._parent_sets.parents[effect]
        matches = [
            parent for parent in parents if parent.node == cause and lag in (None, parent.lag)
        ]
        if not matches:
            raise GraphError(
                f"the graph has no edge {LaggedVariable(cause, lag or 0)} → {effect}. The parents "
                f"of {format_value(effect)} are: {format_labels(map(str, parents)) or 'none'}."
            )
        if len(matches) > 1:
            lags = format_labels(parent.lag for parent in matches)
            raise GraphError(f"{cause} → {effect} has lags {lags}. Choose one with lag=.")
        return _Edge(Family(effect, parents), matches[0])

    def _compute_edge_strengths(self, edges: Sequence[_Edge]) -> list[EdgeStrength]:
        """Return the strength of each of `edges`. Each is computed once."""
        context = self._context
        uncached_edges = [edge for edge in edges if edge not in self._edge_strengths]
        fits = context.fit_folds(edge.family for edge in uncached_edges)
        strengths = context.map_tasks(
            lambda edge: compute_edge_strength(context, edge.family, edge.cause, fits[edge.family]),
            uncached_edges,
            "Edges",
        )
        self._edge_strengths.update(zip(uncached_edges, strengths, strict=True))
        return [self._edge_strengths[edge] for edge in edges]

    def _build_edge_table(
        self, records: list[dict[str, Any]], columns: Sequence[str]
    ) -> pd.DataFrame:
        """Return a table with a row for each edge, from the `records` of the defined edges."""
        confounded_nodes = self._parent_sets.confounded_nodes
        if confounded_nodes:
            confounded_edges = [
                (cause.node, family.node)
                for family, cause in self._edges
                if family.node in confounded_nodes
            ]
            reason = explain_confounded_edges(self._parent_sets, confounded_edges)
            emit_warning(f"some strengths are NaN: {reason}")
        record_by_edge = dict(zip(self._defined_edges, records, strict=True))
        all_records = [
            record_by_edge.get(edge) or self._build_undefined_record(edge) for edge in self._edges
        ]
        return pd.DataFrame(all_records, index=self._build_edge_index(), columns=list(columns))

    def _build_undefined_record(self, edge: _Edge) -> dict[str, Any]:
        """Return the Boolean and integer columns of an undefined `edge`; the others become NaN."""
        return {
            "discrete_child": bool(self._context.get_class_count(edge.family.node)),
            "non_monotone": False,
            "above_noise": False,
            "folds": 0,
            "rows": 0,
        }

    def _build_edge_index(self) -> pd.MultiIndex:
        """Return the index (cause, effect, lag) of all edges, without the lag if all are 0."""
        keys = [(cause.node, family.node, cause.lag) for family, cause in self._edges]
        index = pd.MultiIndex.from_tuples(keys, names=_EDGE_INDEX_NAMES)
        return index if self._parent_sets.lags else index.droplevel("lag")


def _find_unfitted_nodes(context: CrossValidationContext, families: list[Family]) -> set[Hashable]:
    """Return the nodes of those `families` that have too few rows, and warn of them once.

    Raise GraphError if no family has enough rows.
    """
    errors = {
        family.node: error for family in families if (error := context.find_fit_error(family))
    }
    if errors:
        first_error = next(iter(errors.values()))
        if len(errors) == len(families):
            raise GraphError(first_error)
        emit_warning(f"the fit and the strengths of {format_labels(errors)} are NaN: {first_error}")
    return set(errors)


def build_fitted_graph(
    graph: Graph,
    data: pd.DataFrame,
    model: Any,
    cv: Any,
    design_options: DesignOptions,
    discrete: DiscreteOption,
    seed: int,
    n_jobs: int | None,
) -> Fitted:
    """Validate the arguments of `graph.causal.fit` and encode `data`, without fitting any model."""
    parent_sets = ParentSets.from_observed_nodes(graph, get_column_labels(data), "fit")
    observations = Observations(
        data,
        parent_sets.nodes,
        discrete=discrete,
        design_options=design_options,
        is_lagged=bool(parent_sets.lags),
    )
    # A stratified splitter balances the children before the roots, each in order of name.
    stratification_nodes = sorted(
        parent_sets.nodes, key=lambda node: (not parent_sets.parents[node], str(node))
    )
    context = CrossValidationContext(
        data=observations,
        estimator_spec=EstimatorSpec.from_model(model),
        cv=cv,
        seed=seed,
        n_jobs=n_jobs,
        lags=parent_sets.lags,
        stratification_nodes=tuple(stratification_nodes),
    )
    families = (Family(node, parents) for node, parents in parent_sets.parents.items())
    return Fitted(parent_sets, context.adapt_to_design(families))
