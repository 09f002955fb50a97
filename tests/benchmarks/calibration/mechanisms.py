"""The coverage of `edge_strength`, and how often a null edge is "supported"."""

from functools import partial

from tests.benchmarks.calibration import CalibrationCase
from tests.mechanisms import design_scenarios as scenarios


def build_case(name, sample_data, **options):
    return CalibrationCase(
        f"edge_strength, {name}",
        partial(scenarios.run_strength_trial, sample_data, **options),
        {"covered": (0.91, 1), "null supported": (0, 0.05)},
    )


CASES = [
    *(
        build_case(
            f"AR(0.9), {row_count:,} rows, {'DatetimeIndex' if has_dates else 'RangeIndex'}",
            partial(scenarios.sample_serial_data, row_count=row_count, has_dates=has_dates),
        )
        for row_count in (200, 2000)
        for has_dates in (True, False)
    ),
    *(
        build_case(
            f"60 patients × 10 visits, column {column!r}",
            partial(scenarios.sample_visit_data, subject_column=column),
        )
        # Only the first name gives the groups.
        for column in ("patient", "chart")
    ),
    build_case("21% missing at random", scenarios.sample_incomplete_data),
    build_case("two sites", scenarios.sample_site_data, groups="site"),
    build_case("independent rows, sorted", scenarios.sample_sorted_data),
]
