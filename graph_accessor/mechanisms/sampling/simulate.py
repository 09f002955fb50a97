"""Simulate rows from fitted mechanisms, under interventions and conditions.

Rows are drawn by ancestral sampling: each node in topological order, given its parents. An
intervention (`do=`) replaces a node's mechanism by a constant. A condition (`given=`) is applied
afterward, by rejection sampling. Rows are drawn in chunks of a fixed size, each with its own seed,
so that the result does not depend on the number of threads.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from graph_accessor.mechanisms.cross_validation import CrossValidationContext, Family
from graph_accessor.mechanisms.sampling.samplers import (
    NodeSampler,
    ValuesByVariable,
    fit_sampler,
    sample_nodes,
)
from graph_accessor.observations.array_math import BoolArray, FloatArray
from graph_accessor.observations.column_support import ColumnSupport
from graph_accessor.observations.encoding import EncodedColumn
from graph_accessor.observations.lagged_variable import LaggedVariable
from graph_accessor.observations.strata import STRATUM_SEED_KEY
from graph_accessor.utils.errors import GraphError, emit_warning
from graph_accessor.utils.messages import format_labels, format_suggestion, format_value
from graph_accessor.utils.validation import (
    check_count,
    check_seed,
    validate_finite_number,
    validate_node_mapping,
)

# Maps the encoded values of a node to a mask of the rows that satisfy the condition.
type Condition = Callable[[FloatArray], BoolArray]

_CHUNK_ROW_COUNT = 32_768
# Rejection sampling fails if it accepts a smaller fraction of rows, once this many are drawn.
_MIN_ACCEPTANCE_RATE = 1e-3
_MIN_DRAWS_BEFORE_FAILURE = 100_000


def simulate_from_mechanisms(
    context: CrossValidationContext,
    ordered_families: Sequence[Family],
    sampler_cache: dict[Family, NodeSampler],
    row_count: int,
    do: Mapping[Hashable, Any] | None,
    given: Mapping[Hashable, Any] | None,
    seed: int,
) -> pd.DataFrame:
    """Return `row_count` simulated rows, with the dtypes of the fitted data.

    `ordered_families` is in topological order. The samplers that are absent from `sampler_cache`
    are fitted and added to it. `do`, `given` and `seed` are the options of `Fitted.simulate`.
    """
    check_count("rows", row_count, minimum=0)
    check_seed(seed)
    columns = context.data.columns
    do = validate_node_mapping("do", do, columns)
    given = validate_node_mapping("given", given, columns)
    interventions = {
        LaggedVariable(node): _encode_value(node, columns[node], value)
        for node, value in do.items()
    }
    conditions = {
        LaggedVariable(node): _parse_condition(node, columns[node], accepted)
        for node, accepted in given.items()
    }
    _warn_if_extrapolating(context, interventions)

    sampled_families = [family for family in ordered_families if family.node not in do]
    uncached_families = [family for family in sampled_families if family not in sampler_cache]
    sampler_cache |= _fit_samplers(context, uncached_families)
    samplers = {family: sampler_cache[family] for family in sampled_families}
    simulated = {node: np.empty(row_count) for node in columns}

    def draw_chunk(chunk_index: int, chunk_size: int) -> ValuesByVariable:
        fixed_values = {
            variable: np.full(chunk_size, value) for variable, value in interventions.items()
        }
        strata = None
        if context.stratum_codes is not None:
            rng = np.random.default_rng([seed, chunk_index, STRATUM_SEED_KEY])
            strata = rng.choice(context.stratum_codes, chunk_size)
        return sample_nodes(samplers, fixed_values, chunk_size, [seed, chunk_index], strata)

    def store_chunk(start: int, chunk: ValuesByVariable) -> None:
        for node, column in simulated.items():
            values = chunk[LaggedVariable(node)][: row_count - start]
            column[start : start + len(values)] = values

    def simulate_chunk(start: int) -> None:
        chunk_size = min(_CHUNK_ROW_COUNT, row_count - start)
        store_chunk(start, draw_chunk(start // _CHUNK_ROW_COUNT, chunk_size))

    if conditions:
        for start, chunk in _iter_accepted_chunks(draw_chunk, conditions, row_count, given):
            store_chunk(start, chunk)
    else:
        context.map_tasks(simulate_chunk, range(0, row_count, _CHUNK_ROW_COUNT), "Simulating")
    decoded = {node: _decode_values(simulated[node], columns[node]) for node in columns}
    return pd.DataFrame(decoded, copy=False)


def _fit_samplers(
    context: CrossValidationContext, families: Sequence[Family]
) -> dict[Family, NodeSampler]:
    """Return the sampler of each family, from all its complete rows and held-out residuals."""
    mechanisms = context.fit_full_mechanisms(family for family in families if family.parents)
    residuals = context.compute_held_out_residuals(families)

    def fit_family_sampler(family: Family) -> NodeSampler:
        rows = context.find_complete_rows(family)
        return fit_sampler(context, family, rows, mechanisms.get(family), residuals.get(family))

    samplers = context.map_tasks(fit_family_sampler, families, "Fitting noise")
    return dict(zip(families, samplers, strict=True))


def _iter_accepted_chunks(
    draw_chunk: Callable[[int, int], ValuesByVariable],
    conditions: Mapping[LaggedVariable, Condition],
    row_count: int,
    given: Mapping[Hashable, Any],
) -> Iterator[tuple[int, ValuesByVariable]]:
    """Yield chunks of rows that satisfy all `conditions`, until there are `row_count` rows.

    Each chunk is preceded by the number of rows in the earlier chunks. `given` is the user's form
    of `conditions`, for the error message.
    """
    # An infeasible condition is an error even if no rows are requested.
    required_count = max(row_count, 1)
    accepted_count = 0
    drawn_count = 0
    while accepted_count < required_count:
        if (
            drawn_count >= _MIN_DRAWS_BEFORE_FAILURE
            and accepted_count < _MIN_ACCEPTANCE_RATE * drawn_count
        ):
            raise GraphError(
                f"too few rows satisfy given={given}: {accepted_count:,} of {drawn_count:,} "
                "simulated rows, and the minimum is 1 in 1,000. Widen the condition."
            )
        chunk = draw_chunk(drawn_count // _CHUNK_ROW_COUNT, _CHUNK_ROW_COUNT)
        is_accepted = np.logical_and.reduce(
            [condition(chunk[variable]) for variable, condition in conditions.items()]
        )
        chunk = {variable: values[is_accepted] for variable, values in chunk.items()}
        yield accepted_count, chunk
        accepted_count += int(np.count_nonzero(is_accepted))
        drawn_count += _CHUNK_ROW_COUNT


def _encode_value(node: Hashable, column: EncodedColumn, value: Any) -> float:
    """Return the user's `value` for `node` as a float, or as its class code if discrete."""
    if column.levels is None:
        return validate_finite_number(f"the value for {format_value(node)}", value)
    for code, level in enumerate(column.levels):
        # Unlike ==, set membership always returns a bool, for example for pd.NA.
        if pd.api.types.is_hashable(value) and value in {level}:
            return float(code)
    raise GraphError(
        f"{format_value(node)} is discrete and has no level {format_value(value)} in the data"
        f"{format_suggestion(value, column.levels)}. Its levels are {format_labels(column.levels)}."
    )


def _parse_condition(node: Hashable, column: EncodedColumn, accepted: Any) -> Condition:
    """Return the condition on `node` for one value of `given=`.

    For a numeric column, a tuple of length 2 is a closed range in which None is unbounded. Anything
    else is one value or a list of values.
    """
    name = format_value(node)
    is_numeric = column.levels is None or pd.api.types.is_numeric_dtype(column.levels)
    if is_numeric and isinstance(accepted, tuple) and len(accepted) == 2:
        if not all(bound is None or isinstance(bound, Real) for bound in accepted):
            raise GraphError(
                f"the bounds of the range for {name} must be numbers or None, got {accepted}."
            )
        lower_bound = -np.inf if accepted[0] is None else accepted[0]
        upper_bound = np.inf if accepted[1] is None else accepted[1]
        if column.levels is None:
            return lambda values: (lower_bound <= values) & (values <= upper_bound)
        accepted = [level for level in column.levels if lower_bound <= level <= upper_bound]

    accepted_values = accepted if pd.api.types.is_list_like(accepted) else [accepted]
    encoded_values = [_encode_value(node, column, value) for value in accepted_values]
    if column.levels is None:
        support = ColumnSupport.from_column(column)
        if not (support.is_integer or np.isin(encoded_values, support.point_masses).all()):
            raise GraphError(
                f"{name} is continuous, so almost no row equals {accepted!r}. Pass a range as a "
                f"tuple, given={{{name}: (low, high)}}, or intervene with do=."
            )
    return lambda values: np.isin(values, encoded_values)


def _warn_if_extrapolating(
    context: CrossValidationContext, interventions: Mapping[LaggedVariable, float]
) -> None:
    """Warn of each intervention outside the observed range, unless all mechanisms are linear."""
    if context.estimator_spec.regressor == context.estimator_spec.classifier == "linear":
        return
    for variable, value in interventions.items():
        observed = context.data.get_values(variable)
        minimum = np.nanmin(observed)
        maximum = np.nanmax(observed)
        if not minimum <= value <= maximum:
            emit_warning(
                f"do= sets {format_value(variable.node)} to {value:g}, outside the observed range "
                f"from {minimum:g} to {maximum:g}. The data do not determine the mechanisms there, "
                'and flexible models level off; model="linear" extrapolates.'
            )


def _decode_values(values: FloatArray, column: EncodedColumn) -> pd.Series:
    """Return the encoded `values` with the levels and the dtype of `column`."""
    if column.levels is not None:
        return pd.Series(column.levels.take(values.astype(np.intp)), dtype=column.dtype)
    series = pd.Series(values, copy=False)
    if column.dtype.kind in "iub":
        # An intervention may set a value that an integer or Boolean dtype cannot represent.
        numpy_dtype = getattr(column.dtype, "numpy_dtype", column.dtype)
        with np.errstate(invalid="ignore"):
            if (values.astype(numpy_dtype) != values).any():
                return series
    return series.astype(column.dtype)
