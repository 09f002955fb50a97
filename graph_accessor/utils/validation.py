"""Validate the arguments that several public functions share.

A `check_` function raises GraphError or returns None. A `validate_` function also returns the
value in a normalized form.
"""

from collections.abc import Collection, Hashable, Iterable, Mapping
from importlib.util import find_spec
from math import isfinite
from numbers import Integral, Real
from typing import Any, get_args

import numpy as np

from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import (
    MAX_LISTED_ITEMS,
    format_labels,
    format_suggestion,
    format_value,
    join_truncated,
)

_MAX_LISTED_CHOICES = 40


def check_names(
    names: Iterable[Hashable], valid_names: Iterable[Hashable], message_prefix: str
) -> None:
    """Raise GraphError if any of `names` is not in `valid_names`.

    The message is `message_prefix`, a colon, and the unknown names with their closest matches.
    """
    valid_names = dict.fromkeys(valid_names)
    unknown_names = [name for name in names if name not in valid_names]
    if unknown_names:
        descriptions = [
            format_value(name) + format_suggestion(name, valid_names)
            for name in unknown_names[:MAX_LISTED_ITEMS]
        ]
        listing = join_truncated(descriptions, total_count=len(unknown_names))
        raise GraphError(f"{message_prefix}: {listing}.")


def validate_node_mapping(
    parameter_name: str, value_by_node: object, nodes: Iterable[Hashable]
) -> dict[Hashable, Any]:
    """Return an argument such as `do` as a dict whose keys are all in `nodes`. None is empty."""
    if value_by_node is None:
        return {}
    if not isinstance(value_by_node, Mapping):
        raise GraphError(
            f"{parameter_name} must be a dict from node to value, got {value_by_node!r}."
        )
    check_names(value_by_node, nodes, f"{parameter_name}= names nodes that are not in the graph")
    return dict(value_by_node)


def check_count(parameter_name: str, value: object, *, minimum: int) -> None:
    """Raise GraphError unless `value` is an integer of at least `minimum`."""
    if not (isinstance(value, Integral) and int(value) >= minimum):
        raise GraphError(
            f"{parameter_name} must be an integer of at least {minimum}, got {value!r}."
        )


def check_seed(seed: object) -> None:
    """Raise GraphError unless `seed` is a 32-bit unsigned integer. None is not reproducible."""
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
        raise GraphError(f"seed must be an integer from 0 to 2**32 - 1, got {seed!r}.")


def validate_finite_number(display_name: str, value: object) -> float:
    """Return `value` as a float, or raise a GraphError that starts with `display_name`."""
    if not (isinstance(value, Real) and isfinite(value)):
        raise GraphError(f"{display_name} must be a finite number, got {format_value(value)}.")
    return float(value)


def get_literal_values(alias: Any) -> tuple[Any, ...]:
    """Return the values of an alias that is defined as `type Name = Literal[...]`."""
    return get_args(alias.__value__)


def check_option(parameter_name: str, value: object, choices: Collection[object]) -> None:
    """Raise GraphError unless `value` is one of `choices`, and suggest the closest one."""
    # Only scalars are compared with ==, which is elementwise for an array.
    if not any(value is choice or (np.isscalar(value) and value == choice) for choice in choices):
        listing = format_labels(choices, max_count=_MAX_LISTED_CHOICES)
        ending = format_suggestion(value, choices) or "."
        raise GraphError(f"{parameter_name}={format_value(value)} is not one of {listing}{ending}")


def require_extra(module_name: str, extra_name: str, feature_name: str) -> None:
    """Raise ImportError with installation instructions if an optional dependency is missing."""
    if find_spec(module_name) is None:
        raise ImportError(
            f"{feature_name} needs {module_name}. Install the {extra_name!r} extra: "
            f'pip install ".[{extra_name}]" in the graph-accessor checkout, or '
            f"pip install {module_name}."
        )
