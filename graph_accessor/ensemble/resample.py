"""`ga.resample`: run discovery algorithms on many samples of one data set."""

from collections.abc import Hashable, Mapping
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from graph_accessor.ensemble.discovery_data import split_design_columns
from graph_accessor.ensemble.row_samples import ResamplingScheme, RowSampler, select_default_scheme
from graph_accessor.ensemble.run_algorithms import (
    AlgorithmConventions,
    DiscoveryAlgorithm,
    DiscoveryFunction,
    RunInputs,
    parse_algorithms,
    report_failures,
    run_algorithms,
    validate_discovery_data,
)
from graph_accessor.labeled.labels import validate_labels
from graph_accessor.labeled.stacking import stack
from graph_accessor.observations.data_input import DataLike
from graph_accessor.observations.sampling_design import DesignOptions, TimeOption, TimeStepOption
from graph_accessor.parallel.failures import TaskFailure
from graph_accessor.parallel.tasks import check_timeout
from graph_accessor.parallel.threads import check_n_jobs
from graph_accessor.utils.messages import format_value

_DEFAULT_RUN_COUNT = 100
_DEFAULT_FOLD_COUNT = 5


def resample(
    data: DataLike,
    discover: DiscoveryFunction | Mapping[Any, DiscoveryFunction],
    *,
    scheme: ResamplingScheme | None = None,
    runs: int | None = None,
    groups: Any = None,
    time: TimeOption = None,
    time_step: TimeStepOption = None,
    convention: AlgorithmConventions = None,
    fraction: float | None = None,
    block_length: int | None = None,
    timeout: float | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> xr.DataArray:
    """Run causal discovery on resamples of `data`, and stack the graphs along the dim `run`.

    A run fails if it raises an exception, crashes its worker process or exceeds `timeout`. It stays
    in the stack as a missing graph, and one warning lists the failed runs with their errors.

    Parameters
    ----------
    data : DataFrame, Arrow table or Dataset
        The observations, with one column per variable. It is not modified.
    discover : callable or dict of callable
        A function from a DataFrame to anything that `ga.graph` accepts, with the columns as nodes.
        A dict of functions adds the dim `algorithm`, and all of them get the same samples. A graph
        that omits a column is a failed run, unless it is a list or a table of edges.
    scheme : {"bootstrap", "subsample", "kfold", "blocks"}, optional
        How to draw the rows of a run. "bootstrap" draws as many as `data` has, with replacement.
        "subsample" draws a `fraction` without replacement. "kfold" omits one of `runs` folds.
        "blocks" concatenates random blocks of `block_length` consecutive rows of a time series,
        and numbers them in the index level `block`. The default is "blocks" for data with a time
        axis and fewer than five groups, and otherwise "bootstrap".
    runs : int, optional
        The number of samples. The default is 100, or 5 for "kfold".
    groups : label, array-like or False, optional
        The independent unit of each row, as in `fit`. Groups are sampled as a whole, and blocks are
        drawn within each. With two to four groups, rows are drawn within each. A group column is
        not a variable: the first index level of a sample numbers its groups, so a group drawn twice
        counts as two.
    time : label, list or False, optional
        The time of each row, as in `fit`. The rows of a group or a block are in time order. A time
        column is not a variable, and becomes the last index level of a sample.
    time_step : float, str or DateOffset, optional
        The duration of one lag, as in `fit`. The number in the level `block` changes at each gap.
    convention : str or dict, optional
        The `convention` of `ga.graph` for the returned matrices, or a dict of conventions by
        algorithm. It is required for a function that returns an unlabeled array.
    fraction : float, optional
        The fraction of the rows or groups in a "subsample", in (0, 1). The default is 0.5.
    block_length : int, optional
        The number of rows in each of the "blocks". The default is the square root of the length of
        the series, rounded up.
    timeout : float, optional
        The time limit of each run, in seconds. By default there is none.
    seed : int, default 0
        Determines the samples, and the seed that each run sets in the global random generators of
        Python and NumPy.
    n_jobs : int, optional
        The number of worker processes, as in joblib; -1 uses every core. Inside
        `joblib.parallel_config("dask")`, the runs execute on the dask cluster.

    Returns
    -------
    DataArray
        The stack of graphs over `run`, and over `algorithm` if `discover` is a dict. If any run
        failed, the coordinate `error` holds the error messages.

    Raises
    ------
    GraphError
        If an option is invalid, a required `convention` is missing, or every run fails.

    Examples
    --------
    >>> data = ga.graph([("x", "y")]).causal.sample(200)
    >>> runs = ga.resample(data, lambda sample: sample.corr() > 0.3, runs=10)
    >>> dict(runs.sizes)
    {'run': 10, 'cause': 2, 'effect': 2}
    """
    data = validate_discovery_data(data)
    check_n_jobs(n_jobs)
    check_timeout(timeout)
    validate_labels(data.columns, "the data")
    algorithms = parse_algorithms(discover, convention, "discover")
    data, design = split_design_columns(data, DesignOptions(groups, time, time_step))
    if scheme is None:
        scheme = select_default_scheme(design)
    if runs is None:
        runs = _DEFAULT_FOLD_COUNT if scheme == "kfold" else _DEFAULT_RUN_COUNT
    sampler = RowSampler(
        design=design,
        scheme=scheme,
        run_count=runs,
        fraction=fraction,
        block_length=block_length,
        seed=seed,
    )
    run_seeds = np.random.SeedSequence(seed).generate_state(runs).tolist()
    outcomes = run_algorithms(
        tasks=list(product(range(runs), range(len(algorithms)))),
        prepare_run=partial(_prepare_run, algorithms, data, sampler, run_seeds),
        convert_result=lambda _, result: result.graph,
        progress_label="resample",
        n_jobs=n_jobs,
        timeout=timeout,
    )
    outcomes = _reject_static_graphs_among_lagged(outcomes)
    algorithm_names = list(discover) if isinstance(discover, Mapping) else None
    _report_failed_runs(outcomes, algorithm_names)
    return _stack_outcomes(outcomes, algorithm_names)


def _prepare_run(
    algorithms: list[DiscoveryAlgorithm],
    data: pd.DataFrame,
    sampler: RowSampler,
    run_seeds: list[int],
    task: tuple[int, int],
) -> RunInputs:
    """Draw the sample for `task`, which is a run index and an algorithm index."""
    run_index, algorithm_index = task
    sample = sampler.draw_sample(run_index).take_rows(data)
    return RunInputs(algorithms[algorithm_index], sample, run_seeds[run_index])


def _get_lag_index(outcome: Any) -> pd.Index | None:
    """Return the lags of a graph, or None for a failure or a graph without the dim `lag`."""
    return outcome.indexes.get("lag") if isinstance(outcome, xr.DataArray) else None


def _reject_static_graphs_among_lagged(outcomes: list[Any]) -> list[Any]:
    """If any graph has a positive lag, replace each graph without the dim `lag` by a failure."""
    lag_indexes = [_get_lag_index(outcome) for outcome in outcomes]
    if not any(lags is not None and lags.any() for lags in lag_indexes):
        return outcomes
    failure = TaskFailure("its graph has no lags, and others have. Give it a lag dim.")
    return [
        failure if lags is None and not isinstance(outcome, TaskFailure) else outcome
        for outcome, lags in zip(outcomes, lag_indexes, strict=True)
    ]


def _report_failed_runs(outcomes: list[Any], algorithm_names: list[Hashable] | None) -> None:
    """Warn about the failures in `outcomes`, or raise GraphError if there is nothing else."""
    if algorithm_names is None:
        headings = ["run="]
    else:
        headings = [f"algorithm={format_value(name)} run=" for name in algorithm_names]

    def describe_run(task_index: int) -> tuple[str, int]:
        run_index, algorithm_index = divmod(task_index, len(headings))
        return headings[algorithm_index], run_index

    report_failures(outcomes, describe_run, ", and are missing")


def _stack_outcomes(outcomes: list[Any], algorithm_names: list[Hashable] | None) -> xr.DataArray:
    """Stack `outcomes`, which are graphs or failures ordered by run and then by algorithm.

    If `algorithm_names` is None, there is one algorithm and the result has no dim `algorithm`.
    """
    algorithm_labels = [0] if algorithm_names is None else algorithm_names
    algorithm_count = len(algorithm_labels)
    graphs = [None if isinstance(outcome, TaskFailure) else outcome for outcome in outcomes]
    stack_by_algorithm = {}
    for algorithm_index, label in enumerate(algorithm_labels):
        algorithm_graphs = graphs[algorithm_index::algorithm_count]
        has_any_graph = any(graph is not None for graph in algorithm_graphs)
        stack_by_algorithm[label] = stack(algorithm_graphs) if has_any_graph else None
    result = stack(stack_by_algorithm, "algorithm").transpose("run", ...)

    if any(graph is None for graph in graphs):
        messages = [
            outcome.summary if isinstance(outcome, TaskFailure) else "" for outcome in outcomes
        ]
        errors = np.array(messages, object).reshape(-1, algorithm_count)
        result.coords["error"] = (("run", "algorithm"), errors)
    return result.isel(algorithm=0, drop=True) if algorithm_names is None else result
