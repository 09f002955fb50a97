"""The time and the peak memory of a lagged `fit` on patient visits, which must be linear."""

from functools import partial

from tests.benchmarks.timing import format_target_status, measure_cpu_seconds, measure_peak_bytes
from tests.observations.designs import LAGGED_CHAIN, sample_visits

# The cost per row may grow by this factor over a tenfold increase, for sorting and cache misses.
MAX_GROWTH_PER_ROW = 2


def cross_validate_visits(visits):
    return LAGGED_CHAIN.causal.fit(visits, time="month", n_jobs=1).cross_validate()


def main():
    costs = []
    for patient_count in (10_000, 100_000):
        visits = sample_visits(patient_count, missed_fraction=0).sample(frac=1, random_state=0)
        workload = partial(cross_validate_visits, visits)
        peak_bytes = measure_peak_bytes(workload)
        seconds, _ = measure_cpu_seconds(workload)
        costs.append((seconds, peak_bytes))
        name = f"lagged fit, {len(visits):,} shuffled visits of {patient_count:,} patients"
        print(f"{name:<62} {seconds:7.3g} s {peak_bytes / 1e6:6.0f} MB", flush=True)
    for name, small_cost, large_cost in zip(("time", "memory"), *costs, strict=True):
        ratio = large_cost / small_cost
        status = format_target_status(ratio <= 10 * MAX_GROWTH_PER_ROW)
        print(f"  10x the rows take {ratio:.1f}x the {name}, target linear {status}")
