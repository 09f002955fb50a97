"""How often `falsify` rejects a true graph, and a graph that lacks one edge, at level 0.05."""

from functools import partial

from tests.benchmarks.calibration import CalibrationCase
from tests.diagnostics import models
from tests.mechanisms.models import sample_nonlinear_problem

TRUE_GRAPH_BOUNDS = {"true graph falsified": (0, 0.075)}
POWER_BOUNDS = {"missing edge found": (0.8, 1)}


def is_falsified(graph, data, seed, **options):
    return graph.causal.falsify(data, permutations=0, seed=seed, n_jobs=1, **options).falsified


def build_case(name, graph, sample_data, coefficient=0, **options):
    """Return a case for the level, or for the power if the missing edge has a `coefficient`."""
    bounds = POWER_BOUNDS if coefficient else TRUE_GRAPH_BOUNDS

    def run_trial(seed):
        data = sample_data(seed, coefficient)
        return dict.fromkeys(bounds, is_falsified(graph, data, seed, **options))

    return CalibrationCase(f"falsify, {name}", run_trial, bounds)


def build_nonlinear_case(rows, noise):
    def run_trial(seed):
        graph, data, _ = sample_nonlinear_problem(rows, seed, noise)
        return dict.fromkeys(TRUE_GRAPH_BOUNDS, is_falsified(graph, data, seed))

    name = f"falsify, {rows} nonlinear rows, noise {noise}"
    return CalibrationCase(name, run_trial, TRUE_GRAPH_BOUNDS)


def sample_classes(sample_data, seed, coefficient):
    return models.discretize_fork_data(sample_data(seed, coefficient))


build_fork_case = partial(build_case, graph=models.FORK_GRAPH)
build_visit_case = partial(build_case, graph=models.VISIT_GRAPH)
build_incomplete_case = partial(build_case, graph=models.TREATMENT_GRAPH)
sample_long_series = partial(models.sample_fork_series, rows=2000)
sample_small_data = partial(models.sample_fork_series, rows=50, autocorrelation=0)

CASES = [
    *(
        build_fork_case(
            f"AR(0.9), {rows:,} rows, {'DatetimeIndex' if is_dated else 'RangeIndex'}",
            sample_data=partial(models.sample_fork_series, rows=rows, is_dated=is_dated),
        )
        for rows in (200, 2000)
        for is_dated in (True, False)
    ),
    build_fork_case(
        "AR(0.9), 2,000 rows, coefficient 0.5", sample_data=sample_long_series, coefficient=0.5
    ),
    build_fork_case("60 patients x 10 visits", sample_data=models.sample_fork_panel),
    build_fork_case(
        "2 sites",
        sample_data=partial(
            models.sample_fork_panel, group_count=2, visit_count=150, group_name="site"
        ),
        groups="site",
    ),
    build_visit_case(
        "visits with gaps",
        sample_data=partial(models.sample_visits, missed_fraction=0.3),
        time="month",
    ),
    build_visit_case(
        "visits with 60 days of jitter, half missed",
        sample_data=partial(models.sample_visits, missed_fraction=0.5, jitter_days=60),
        time="date",
        time_step="182D",
    ),
    build_case(
        "visits with a static column",
        models.STATIC_GRAPH,
        partial(models.sample_visits, is_static=True),
        time="month",
    ),
    build_incomplete_case("21% missing at random", sample_data=models.sample_incomplete_rows),
    build_incomplete_case(
        "21% missing at random, coefficient 0.3",
        sample_data=models.sample_incomplete_rows,
        coefficient=0.3,
    ),
    build_incomplete_case(
        "21% missing by their own value",
        sample_data=partial(models.sample_incomplete_rows, predictor="confounder"),
    ),
    build_fork_case("AR(0.9), 50 rows", sample_data=partial(models.sample_fork_series, rows=50)),
    build_fork_case("50 linear rows", sample_data=sample_small_data),
    build_fork_case(
        "50 linear rows, partial correlation 0.6", sample_data=sample_small_data, coefficient=0.75
    ),
    build_nonlinear_case(50, 0.6),
    build_nonlinear_case(50, 0.1),
    *(
        build_fork_case(f"{test}, {name}", sample_data=sampler, test=test)
        for name, sample_data in {
            "AR(0.9), 200 rows": models.sample_fork_series,
            "AR(0.9), 2,000 rows": sample_long_series,
            "60 patients x 10 visits": models.sample_fork_panel,
        }.items()
        for test, sampler in {
            "fisher-z": sample_data,
            "chi-square": partial(sample_classes, sample_data),
        }.items()
    ),
]
