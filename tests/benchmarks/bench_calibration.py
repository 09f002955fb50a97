"""Error rates and coverage on dependent and incomplete rows, beside their targets.

To run only some cases: python -m tests.benchmarks.bench_calibration falsify --match AR --seeds 40
"""

import argparse
import importlib
import pkgutil

import pandas as pd
from joblib import Parallel, delayed

from tests.benchmarks import calibration
from tests.benchmarks.timing import format_target_status

SEED_COUNT = 400
MODULE_NAMES = [module.name for module in pkgutil.iter_modules(calibration.__path__)]


def format_outcome(label, mean, bounds):
    if bounds is None:
        return f"{label} {mean:.3f}"
    minimum, maximum = bounds
    status = format_target_status(minimum <= mean <= maximum)
    return f"{label} {mean:.3f} (target {minimum:g} to {maximum:g}: {status})"


def report_case(case, seed_count, n_jobs):
    """Print the mean of each outcome of `case` over the seeds 0 to `seed_count` - 1."""
    outcomes = Parallel(n_jobs)(delayed(case.run_trial)(seed) for seed in range(seed_count))
    means = pd.DataFrame(outcomes).mean(skipna=False)
    fields = [format_outcome(label, mean, case.bounds.get(label)) for label, mean in means.items()]
    print(f"{case.name:<62}", ", ".join(fields), flush=True)


def main(module_names=MODULE_NAMES, name_substring="", seed_count=SEED_COUNT, n_jobs=-1):
    print(f"{seed_count} seeds for each row", flush=True)
    for module_name in module_names:
        for case in importlib.import_module(f"{calibration.__name__}.{module_name}").CASES:
            if name_substring in case.name:
                report_case(case, seed_count, n_jobs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", choices=MODULE_NAMES)
    parser.add_argument("--match", default="", help="run the cases whose name contains this text")
    parser.add_argument("--seeds", type=int, default=SEED_COUNT)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    main(options.modules or MODULE_NAMES, options.match, options.seeds, options.jobs)
