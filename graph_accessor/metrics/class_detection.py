"""Detect the comparisons for which the default metrics include those of the equivalence class."""

from dataclasses import dataclass

import numpy as np

from graph_accessor.algorithms.properties import compute_dag_mask
from graph_accessor.core import marks
from graph_accessor.core.preconditions import compute_valid_mask
from graph_accessor.metrics.comparison import Comparison

# Indexed by the code of a pair of marks, the true one and the estimated one.
_IS_ESTIMATE_UNORIENTED = np.tile(marks.IS_UNORIENTED, marks.CODE_COUNT)


def _needs_class_metrics(comparison: Comparison) -> bool:
    """Return whether a truth is a MAG, or is a DAG whose estimate has unoriented edges.

    The other metrics count an edge that no data can orient as an error.
    """
    truth = comparison.truth
    truth_index = comparison.truth_index
    mark_counts, failures = comparison.count_mark_pairs()
    is_unoriented = _IS_ESTIMATE_UNORIENTED[mark_counts.mark_pair_codes]
    unoriented_counts = mark_counts.counts[is_unoriented].sum(axis=0)
    is_affected = np.reshape(unoriented_counts > 0, -1)
    if is_affected.any():
        is_dag, _ = compute_dag_mask(truth)
        is_affected &= is_dag[truth_index]
    is_affected |= truth.is_mag
    if not is_affected.any():
        return False
    is_missing = comparison.estimate.is_missing | truth.is_missing[truth_index]
    is_valid = compute_valid_mask(failures, len(truth_index))
    return bool((is_affected & is_valid & ~is_missing).any())


@dataclass
class ClassMetricDetector:
    """Inspects the chunks of an evaluation, so that it shares their cached mark counts.

    Attributes
    ----------
    needs_class_metrics
        Whether any comparison so far needs the metrics of the equivalence class.
    """

    needs_class_metrics: bool = False

    def inspect_comparison(self, comparison: Comparison) -> None:
        """Set `needs_class_metrics` if any estimate in `comparison` needs them."""
        if not self.needs_class_metrics:
            self.needs_class_metrics = _needs_class_metrics(comparison)
