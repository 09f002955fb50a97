"""Accessor methods that use observed data. SciPy and scikit-learn are imported on first use."""

from collections.abc import Hashable
from typing import Any

from graph_accessor.accessor.base import AccessorBase
from graph_accessor.diagnostics.options import IndependenceTestName
from graph_accessor.effects.effect_result import Effect
from graph_accessor.effects.possible_effects import PossibleEffects, estimate_possible_effects
from graph_accessor.labeled.labels import NodeSelection
from graph_accessor.observations.data_input import DataLike, validate_data
from graph_accessor.observations.encoding import DiscreteOption
from graph_accessor.observations.sampling_design import DesignOptions, TimeOption, TimeStepOption
from graph_accessor.observations.summary_graph import check_not_summary_graph
lazy from graph_accessor.diagnostics.falsify import Falsification, falsify_graph
lazy from graph_accessor.effects.estimate import estimate_effect
lazy from graph_accessor.effects.estimator import EffectOptions, TargetPopulation
lazy from graph_accessor.mechanisms.fitted import Fitted, build_fitted_graph


class DataMethods(AccessorBase):
    """Fitting, falsification and effect estimation."""

    def fit(
        self,
        data: DataLike,
        *,
        model: Any = "network",
        cv: Any = 5,
        groups: Any = None,
        time: TimeOption = None,
        time_step: TimeStepOption = None,
        discrete: DiscreteOption = None,
        seed: int = 0,
        n_jobs: int | None = -1,
    ) -> Fitted:
        """Fit a mechanism for each node, given its parents in `data`.

        Every edge must have a direction. Cycles are allowed wherever only parents matter, unless
        the data have a time axis. Latent nodes need no column: paths through them become edges and
        latent common causes.

        Parameters
        ----------
        data : DataFrame, Arrow table or Dataset
            The observations, with a column for each observed node. Each node uses the rows that are
            complete in it and its parents, weighted if completeness depends on their values.
        model : str, estimator or tuple, default "network"
            The model of a node given its parents: "network" (smooth, one hidden layer), "linear",
            "xgboost", a scikit-learn estimator, or a pair (regressor, classifier). Estimators are
            cloned, and receive standardized numbers and one-hot classes.
        cv : int, splitter or list of tuple, default 5
            A number of folds, a scikit-learn splitter, or a list of (training, held-out) row
            indices. Folds are shuffled, or contiguous in time if the graph has lags or the
            residuals are serially correlated.
        groups : label, array-like or False, optional
            The independent unit of each row: a column, an index level or an array. A group stays in
            one fold, lags never cross groups, and standard errors are clustered by group. Two to
            four groups are strata. By default a column or index level such as `patient`, or the
            outer levels of an index such as (firm, year). False means that there are no groups.
        time : label, list or False, optional
            The column or index level that holds the time of each row, or a list of them from coarse
            to fine. Year, month and day combine into a date. In any other list, lags count the last
            and never cross a change of the others. By default the time level of the index, a column
            such as `year`, `date` or `visit`, or the only datetime column that is not a node. False
            means that lags follow the row order.
        time_step : float, str or DateOffset, optional
            The duration of one lag: a number, a pandas offset such as "6MS", or "row" for
            consecutive rows. The row at lag k is the nearest within half a step of k steps earlier.
            By default the calendar frequency or the smallest distance, if the times are regular.
        discrete : list or dict, optional
            Categorical, string, boolean and two-valued columns are discrete. A list names more such
            columns; a dict such as ``{"dose": False}`` decides either way.
        seed : int, default 0
            The seed of the folds and the models.
        n_jobs : int or None, default -1
            The number of threads; -1 is one for each core. Results do not depend on it.

        Returns
        -------
        Fitted
            The mechanisms, with the methods `cross_validate`, `mmd2`, `compare`, `edge_strength`,
            `intervention_strength`, `to_graph` and `simulate`.

        Warns
        -----
        GraphWarning
            If a node has too few complete rows. Its fit and the strengths of its edges are NaN.

        Examples
        --------
        >>> graph = ga.graph([("x", "y"), ("w", "y")])
        >>> fitted = graph.causal.fit(graph.causal.sample(3000))
        >>> fitted.edge_strength()["partial_r2"].round(1).to_dict()
        {('w', 'y'): 0.3, ('x', 'y'): 0.3}
        """
        design_options = DesignOptions(groups, time, time_step)
        data = validate_data(data, self._graph.nodes)
        check_not_summary_graph(self._graph, data, design_options, "fit")
        return build_fitted_graph(
            self._obj, data, model, cv, design_options, discrete, seed, n_jobs
        )

    def falsify(
        self,
        data: DataLike,
        *,
        test: IndependenceTestName = "gcm",
        alpha: float = 0.05,
        permutations: int = 99,
        groups: Any = None,
        time: TimeOption = None,
        time_step: TimeStepOption = None,
        discrete: DiscreteOption = None,
        seed: int = 0,
        n_jobs: int | None = -1,
    ) -> Falsification:
        """Test the conditional independences that this graph implies.

        In a DAG, each node is tested against its non-descendants, given its parents. A CPDAG is
        tested through one of its DAGs, since all imply the same independences. For a PAG or a graph
        with latent nodes, the `implications` among the observed nodes are tested.

        Every test allows for groups, strata, serial correlation and values that are missing at
        random. None can detect an extra edge.

        Parameters
        ----------
        data : DataFrame, Arrow table or Dataset
            The observations, with a column for each observed node.
        test : {"gcm", "fisher-z", "chi-square"}, default "gcm"
            The independence test. The generalized covariance measure detects nonlinear dependence
            and accepts mixed column types. Fisher's z assumes linear relations between continuous
            columns. Pearson's chi-square test takes discrete columns.
        alpha : float, default 0.05
            The significance level. The graph is falsified if an adjusted p-value is at most
            `alpha`.
        permutations : int, default 99
            The number of random relabelings with which the graph is compared, as in DoWhy's
            ``falsify_graph``. The comparison is computed on the first access to `p_relabelled`,
            `share` or `relabelled_shares`. 0 skips it.
        groups : label, array-like or False, optional
            The independent unit of each row, as in `fit`.
        time : label, list or False, optional
            The column or index level that holds the time of each row, as in `fit`.
        time_step : float, str or DateOffset, optional
            The duration of one lag, as in `fit`.
        discrete : list or dict, optional
            Categorical, string, boolean and two-valued columns are discrete. A list names more such
            columns; a dict such as ``{"dose": False}`` decides either way.
        seed : int, default 0
            The random seed.
        n_jobs : int or None, default -1
            The number of threads; -1 is one for each core. Results do not depend on it.

        Returns
        -------
        Falsification
            The verdict, and a `table` with an effect size and a Holm-adjusted p-value for each
            independence.

        Examples
        --------
        >>> data = ga.graph([("x", "y"), ("y", "z")]).causal.sample(500)
        >>> print(ga.graph([("x", "y"), ("x", "z")]).causal.falsify(data))
        Falsified: the data reject 1 of 1 implied independences at level 0.05.
        500 rows
        """
        design_options = DesignOptions(groups, time, time_step)
        data = validate_data(data, self._graph.nodes)
        check_not_summary_graph(self._graph, data, design_options, "falsify")
        return falsify_graph(
            self._graph, data, alpha, permutations, design_options, discrete, seed, n_jobs, test
        )

    def effect(
        self,
        data: DataLike,
        treatment: Hashable,
        outcome: Hashable,
        *,
        treated: Hashable = None,
        control: Hashable = None,
        target: TargetPopulation = "all",
        adjust_for: NodeSelection = None,
        model: Any = "network",
        cv: Any = 5,
        groups: Any = None,
        time: TimeOption = None,
        time_step: TimeStepOption = None,
        discrete: DiscreteOption = None,
        seed: int = 0,
        n_jobs: int | None = -1,
    ) -> Effect:
        """Estimate the causal effect of `treatment` on `outcome` by covariate adjustment.

        A discrete treatment gives the average treatment effect by cross-fitted augmented
        inverse-probability weighting, which is doubly robust. A continuous treatment gives the
        slope of a partially linear model: the effect of one more unit, or a weighted mean if that
        effect varies. Cross-fitting is repeated until `seed` has negligible influence. Poor overlap
        gives a warning.

        A treatment with 3 to 10 distinct integers must be declared in `discrete`, either way. The
        interval allows for groups and serial correlation, and 2 to 4 groups are adjusted for.
        Complete rows are weighted by the inverse of their probability of being complete.

        Parameters
        ----------
        data : DataFrame, Arrow table or Dataset
            The observations. Only the treatment, the outcome and the adjustment set need columns.
        treatment : label or tuple
            The treatment node. For a lagged DAG, a tuple (node, lag): the node's value `lag` time
            steps before the outcome.
        outcome : label
            The outcome node.
        treated : label, optional
            The level of a discrete treatment that counts as treated. Of two values it is by default
            the larger, or the string opposite a name such as "control", "placebo" or "no".
        control : label, optional
            The level with which `treated` is compared. More than two levels require both.
        target : {"all", "treated"}, default "all"
            The rows over which the effect is averaged.
        adjust_for : label or list, optional
            An adjustment set, which must be valid in this graph. By default `adjustment_set`. For a
            lagged DAG, its items are tuples (node, lag).
        model : str, estimator or tuple, default "network"
            The nuisance model: any `model` of `fit`, or "c-xgboost" for a discrete treatment.
        cv : int, splitter or list of tuple, default 5
            The cross-fitting folds, as in `fit`.
        groups : label, array-like or False, optional
            The independent unit of each row, as in `fit`.
        time : label, list or False, optional
            The column or index level that holds the time of each row, as in `fit`.
        time_step : float, str or DateOffset, optional
            The duration of one lag, as in `fit`.
        discrete : list or dict, optional
            Categorical, string, boolean and two-valued columns are discrete. A list names more such
            columns; a dict such as ``{"dose": False}`` decides either way.
        seed : int, default 0
            The seed of the folds and the models.
        n_jobs : int or None, default -1
            The number of threads; -1 is one for each core. Results do not depend on it.

        Returns
        -------
        Effect
            The estimate `ate` with its 95% confidence interval, and a `cate` for each row. If the
            graph has no causal path, `ate` is 0 by assumption and has no interval.

        Raises
        ------
        GraphError
            If the graph has no valid adjustment set, or `adjust_for` is not valid.

        Examples
        --------
        >>> graph = ga.graph([("age", "drug"), ("age", "pain"), ("drug", "pain")])
        >>> age, drug_noise, noise = np.random.default_rng(0).normal(size=(3, 4000))
        >>> drug = age + 2 * drug_noise > 0
        >>> data = pd.DataFrame({"age": age, "drug": drug, "pain": age - 2 * drug + noise})
        >>> round(graph.causal.effect(data, "drug", "pain").ate, 1)
        -2.0
        """
        design_options = DesignOptions(groups, time, time_step)
        options = EffectOptions(
            treated, control, target, model, cv, design_options, discrete, seed, n_jobs
        )
        data = validate_data(data, self._graph.nodes)
        check_not_summary_graph(self._graph, data, options.design_options, "effect")
        return estimate_effect(self._graph, data, treatment, outcome, adjust_for, options)

    def possible_effects(
        self,
        data: DataLike,
        treatment: Hashable,
        outcome: Hashable,
        *,
        treated: Hashable = None,
        control: Hashable = None,
        target: TargetPopulation = "all",
        model: Any = "network",
        cv: Any = 5,
        groups: Any = None,
        time: TimeOption = None,
        time_step: TimeStepOption = None,
        discrete: DiscreteOption = None,
        seed: int = 0,
        n_jobs: int | None = -1,
    ) -> PossibleEffects:
        """Estimate the `effect` under each adjustment set that this graph or stack allows.

        The graphs of a stack have equal shares. A graph with undirected edges divides its share
        equally among the possible parent sets of the treatment (as in IDA), not among its DAGs.

        Parameters
        ----------
        data : DataFrame, Arrow table or Dataset
            The observations. Only the treatment, the outcome and the adjustment set need columns.
        treatment : label
            The treatment node.
        outcome : label
            The outcome node.
        treated : label, optional
            The level of a discrete treatment that counts as treated. Of two values it is by default
            the larger, or the string opposite a name such as "control", "placebo" or "no".
        control : label, optional
            The level with which `treated` is compared. More than two levels require both.
        target : {"all", "treated"}, default "all"
            The rows over which the effect is averaged.
        model : str, estimator or tuple, default "network"
            The nuisance model: any `model` of `fit`, or "c-xgboost" for a discrete treatment.
        cv : int, splitter or list of tuple, default 5
            The cross-fitting folds, as in `fit`.
        groups : label, array-like or False, optional
            The independent unit of each row, as in `fit`.
        time : label, list or False, optional
            The column or index level that holds the time of each row, as in `fit`.
        time_step : float, str or DateOffset, optional
            The duration of one lag, as in `fit`.
        discrete : list or dict, optional
            Categorical, string, boolean and two-valued columns are discrete. A list names more such
            columns; a dict such as ``{"dose": False}`` decides either way.
        seed : int, default 0
            The seed of the folds and the models.
        n_jobs : int or None, default -1
            The number of threads; -1 is one for each core. Results do not depend on it.

        Returns
        -------
        PossibleEffects
            A `table` with a row for each adjustment set. Graphs without a causal path, or without a
            valid set, have rows of their own.

        Examples
        --------
        >>> graph = ga.graph([("x", "y")])
        >>> data = graph.causal.sample(2000)
        >>> result = graph.causal.cpdag().causal.possible_effects(data, "x", "y")
        >>> result.table[["status", "ate", "share"]].round(1)
                   status  ate  share
        0        adjusted  1.0    0.5
        1  no causal path  0.0    0.5
        """
        design_options = DesignOptions(groups, time, time_step)
        options = EffectOptions(
            treated, control, target, model, cv, design_options, discrete, seed, n_jobs
        )
        data = validate_data(data, self._graph.nodes)
        check_not_summary_graph(self._graph, data, options.design_options, "possible_effects")
        return estimate_possible_effects(self._graph, data, treatment, outcome, options)
