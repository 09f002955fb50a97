"""Separate the variables of a data set from the columns that describe its sampling design."""

import pandas as pd

from graph_accessor.observations.design_keys import list_design_keys
from graph_accessor.observations.sampling_design import (
    DesignOptions,
    SamplingDesign,
    build_sampling_design,
)
from graph_accessor.utils.errors import GraphError, SamplingDesignError
from graph_accessor.utils.messages import format_labels


def split_design_columns(
    data: pd.DataFrame, options: DesignOptions
) -> tuple[pd.DataFrame, SamplingDesign]:
    """Return `data` with its group and time columns moved into the index, and its design."""
    columns = [key for key in list_design_keys(data, ()) if key.is_column]
    # No graph names the nodes yet, so they are the columns that cannot have another role.
    node_indices = [
        key.position
        for key in columns
        if not (key.has_time_name or key.has_subject_name or key.has_dates)
    ]
    design = build_sampling_design(data, node_indices, options)
    time_columns = [key for key in columns if key.name in design.time_names]
    is_numeric_time = time_columns and all(key.is_numeric for key in time_columns)
    if options.time is None and is_numeric_time and not design.has_defined_lags:
        # The name suggests a time axis, and the values contradict it, as survival times do.
        if design.group_codes is not None:
            raise SamplingDesignError(
                f"{format_labels(design.time_names)} could be a variable or the time axis. Name "
                "the time axis in time=, or pass time=False to keep it as a variable."
            )
        design = build_sampling_design(data, node_indices, options._replace(time=False))

    design_names = [
        name
        for name in dict.fromkeys([*design.group_names, *design.time_names])
        if name in data.columns
    ]
    if len(design_names) == len(data.columns):
        raise GraphError(
            f"data must have a variable besides {format_labels(design_names)}, the groups and time."
        )
    level_names = [name for name in design_names if name not in data.index.names]
    variables = data.drop(columns=design_names)
    if level_names:
        variables = variables.set_index([data[name] for name in level_names], append=True)
    return variables, design
