"""The cases of `bench_calibration`, in one module for each group of methods.

Each module defines `CASES`, a list of `CalibrationCase`.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple


class CalibrationCase(NamedTuple):
    """One row of the calibration benchmark.

    Attributes
    ----------
    name
        The label of the row.
    run_trial
        A function of the seed that returns a dict of outcomes, which are averaged over the seeds.
    bounds
        For each outcome that has a target, the minimum and the maximum of its mean.
    """

    name: str
    run_trial: Callable[[int], Mapping[str, float]]
    bounds: Mapping[str, tuple[float, float]]
