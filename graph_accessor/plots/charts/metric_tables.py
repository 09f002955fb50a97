"""Prepare tables of metrics for charts: split them by estimate, and choose the metric axis."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from graph_accessor.metrics.registry import Metric
from graph_accessor.plots.panel_labels import format_panel_key
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.types import Array

_AXIS_MARGIN_FRACTION = 0.04  # of the largest value


def check_item_count(count: int, max_count: int, item_name: str) -> None:
    """Raise GraphError unless the `count` of items, such as "curves", is in [1, `max_count`]."""
    if not count:
        raise GraphError("there is no estimate to plot: every run is missing.")
    if count > max_count:
        raise GraphError(
            f"this chart is limited to {max_count} {item_name}, got {count:,}. Select some, for "
            "example with .sel or .isel, or aggregate runs with .causal.frequency."
        )


def split_by_estimate(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """Return the name and the rows of each estimate, which all but the last index level identify.

    The rows keep only the last level as their index.
    """
    dims = table.index.names[:-1]
    if not dims:
        return [("", table)]
    levels = list(range(len(dims)))
    estimates = []
    for _, rows in table.groupby(level=levels if len(dims) > 1 else 0, sort=False, dropna=False):
        key = dict(zip(dims, rows.index[0][:-1], strict=True))
        estimates.append((format_panel_key(key), rows.droplevel(levels)))
    return estimates


def compute_metric_limits(values: Array) -> tuple[float, float]:
    """Return axis limits that contain `values`, 0 and 1, so that no difference is exaggerated."""
    finite_values = values[np.isfinite(values)]
    min_value = finite_values.min(initial=0)
    max_value = finite_values.max(initial=1)
    return min_value - _AXIS_MARGIN_FRACTION * max_value, (1 + _AXIS_MARGIN_FRACTION) * max_value


def build_metric_locator(metric: Metric) -> MaxNLocator:
    """Return a locator for round tick values, which are integers if `metric` is a count."""
    return MaxNLocator("auto", integer=metric.definition.is_count, steps=(1, 2, 5, 10))
