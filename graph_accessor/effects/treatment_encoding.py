"""Decide whether a treatment has a slope or two arms, and which values these arms are."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from graph_accessor.labeled.labels import get_indexer, to_label_index
from graph_accessor.observations.array_math import FloatArray
from graph_accessor.observations.encoding import DiscreteOption, EncodedColumn
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_labels, format_value

# The arm codes of a discrete treatment. OTHER_ARM is every level that is not compared.
CONTROL_ARM, TREATED_ARM, OTHER_ARM = range(3)

_CONTROL_NAMES = frozenset(
    {"control", "placebo", "untreated", "unexposed", "no", "n", "none", "off", "false", "0"}
)
# Up to this many distinct integers may equally be doses or the codes of unordered treatments.
_MAX_AMBIGUOUS_VALUE_COUNT = 10


def encode_treatment(
    column: EncodedColumn,
    treatment: Hashable,
    treated: Hashable,
    control: Hashable,
    discrete: DiscreteOption,
) -> tuple[list[Hashable], FloatArray]:
    """Return [control, treated] and the arm codes, or [] and the values if it is continuous."""
    unique_values = np.unique(column.values[~np.isnan(column.values)])
    if len(unique_values) < 2:
        raise GraphError(
            f"the treatment must have at least two values, and {format_value(treatment)} has "
            f"{len(unique_values)}. Both arms need rows."
        )
    if len(unique_values) > 2 and column.levels is None:
        if not _is_declared_continuous(treatment, discrete):
            _check_not_integer_codes(unique_values, treatment)
        return [], column.values
    labels: list[Any] = (unique_values if column.levels is None else column.levels).tolist()
    arm_labels = _resolve_arm_labels(labels, treatment, treated, control, column.dtype)
    arm_codes = np.where(np.isnan(column.values), np.nan, OTHER_ARM)
    for arm_code, label in enumerate(arm_labels):
        arm_codes[column.values == unique_values[labels.index(label)]] = arm_code
    # Use the data's own labels: treated=1 also matches the value True.
    return [labels[labels.index(label)] for label in arm_labels], arm_codes


def _is_declared_continuous(treatment: Hashable, discrete: DiscreteOption) -> bool:
    """Return whether `discrete` names a treatment that is not discrete, as only a dict can."""
    declared_labels = to_label_index(list(discrete) if isinstance(discrete, Mapping) else [])
    return bool(get_indexer(to_label_index([treatment]), declared_labels)[0] >= 0)


def _check_not_integer_codes(unique_values: FloatArray, treatment: Hashable) -> None:
    if len(unique_values) > _MAX_AMBIGUOUS_VALUE_COUNT or (unique_values % 1).any():
        return
    name = format_value(treatment)
    codes = [int(value) for value in unique_values]
    raise GraphError(
        f"the treatment {name} has only the integers {format_labels(codes, len(codes))}, which may "
        f"be amounts or category codes. For a slope, pass discrete={{{name}: False}}. To compare "
        f"two categories, pass discrete=[{name}], treated={codes[-1]}, control={codes[0]}."
    )


def _resolve_arm_labels(
    labels: list[Hashable], treatment: Hashable, treated: Hashable, control: Hashable, dtype: Any
) -> list[Hashable]:
    """Return [control, treated] among `labels`. With two labels, either may be None."""
    for keyword, label in {"treated": treated, "control": control}.items():
        if label is not None and label not in labels:
            raise GraphError(
                f"{keyword}={format_value(label)} is not one of {format_labels(labels)}."
            )
    if treated is not None and control is not None:
        if treated == control:
            raise GraphError(
                f"treated= and control= must differ, and both are {format_value(treated)}."
            )
        return [control, treated]
    if len(labels) > 2:
        raise GraphError(
            f"the treatment {format_value(treatment)} has the {len(labels):,} levels "
            f"{format_labels(labels)}. Specify the two to compare, as with "
            f"treated={format_value(labels[-1])}, control={format_value(labels[0])}."
        )
    if control is not None:
        return [control, labels[1 - labels.index(control)]]
    if treated is None:
        treated = _infer_treated_label(labels, treatment, dtype)
    return [labels[1 - labels.index(treated)], treated]


def _infer_treated_label(arm_labels: list[Hashable], treatment: Hashable, dtype: Any) -> Hashable:
    """Return the treated arm. Alphabetical order never decides, since it could flip the sign."""
    non_controls = [
        label for label in arm_labels if str(label).strip().lower() not in _CONTROL_NAMES
    ]
    if len(non_controls) == 1 and isinstance(non_controls[0], str):
        return non_controls[0]
    if getattr(dtype, "ordered", False) or not any(isinstance(label, str) for label in arm_labels):
        return arm_labels[1]
    raise GraphError(
        f"{format_value(treatment)} has the values {format_labels(arm_labels)}. Specify which is "
        f"the treatment, as with treated={format_value(arm_labels[1])}."
    )
