"""The held-out fit of each node, and of the graph as a whole.

A continuous node has R² = 1 − MSE / Var(y), and a discrete node the reduction in cross-entropy
from the class frequencies. The fit of the joint distribution is the squared maximum mean
discrepancy (MMD) between n held-out rows a and n simulated rows b, with the unbiased estimator

    MMD² = Σ_{i ≠ j} (k(aᵢ, aⱼ) + k(bᵢ, bⱼ) − 2 k(aᵢ, bⱼ)) / (n (n − 1)).

The kernel is the mean of exp(−s · d / 2p) over s = 1, 4 and 16. Here p is the number of variables,
and d is the squared Euclidean distance of the standardized continuous variables, plus 2 for each
discrete variable that differs. The estimator is averaged over blocks of rows, so that its cost is
linear in n.

References
----------
Gretton, A., Borgwardt, K. M., Rasch, M. J., Schölkopf, B. and Smola, A. (2012). A kernel two-sample
test. Journal of Machine Learning Research, 13, 723-773.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from graph_accessor.mechanisms.cross_validation import (
    CrossValidationContext,
    Family,
    FoldFit,
    concatenate_held_out_rows,
)
from graph_accessor.mechanisms.sampling.samplers import fit_sampler, sample_nodes
from graph_accessor.observations.array_math import (
    BoolArray,
    FloatArray,
    compute_scale,
)
from graph_accessor.observations.folds import Fold
from graph_accessor.observations.lagged_variable import LaggedVariable, sort_variables

NODE_FIT_COLUMNS = ("r2", "mse", "xent", "xent_gain", "discrete_child", "parents", "rows")
# The noise variance is at least this fraction of a node's variance, so that the likelihood of a
# deterministic mechanism is finite.
MIN_NOISE_FRACTION = 1e-12

_MAX_MMD_BLOCK_SIZE = 400
# This bound keeps the 16th power of the widest kernel from underflowing.
_MAX_KERNEL_EXPONENT = 40


def tabulate_node_fits(context: CrossValidationContext, families: Sequence[Family]) -> pd.DataFrame:
    """Return the table of `Fitted.cross_validate`, with a row for each of `families`.

    The fit of a family with too few rows is NaN.
    """
    fits_by_family = context.fit_folds(
        family for family in families if not context.find_fit_error(family)
    )
    records = []
    for family in families:
        is_complete = context.data.compute_complete_mask(context.get_required_variables(family))
        record: dict[str, float] = {
            "discrete_child": bool(context.get_class_count(family.node)),
            "parents": len(family.parents),
            "rows": int(is_complete.sum()),
        }
        if family in fits_by_family:
            record |= _measure_node_fit(context, family, fits_by_family[family])
        records.append(record)
    index = pd.Index([family.node for family in families], name="node", tupleize_cols=False)
    return pd.DataFrame(records, index=index, columns=list(NODE_FIT_COLUMNS))


def _measure_node_fit(
    context: CrossValidationContext, family: Family, fits: list[FoldFit]
) -> dict[str, float]:
    """Return the columns of `NODE_FIT_COLUMNS` that measure the `fits` of `family`."""
    mean_loss = context.compute_mean_loss(family, context.compute_losses(family.node, fits))
    if context.get_class_count(family.node):
        null_loss = context.compute_mean_loss(family, context.compute_reduced_losses(family, ()))
        return {"xent": mean_loss, "xent_gain": null_loss - mean_loss}
    variance = context.compute_squared_deviations(family, concatenate_held_out_rows(fits)).mean()
    return {"r2": 1 - mean_loss / float(variance), "mse": mean_loss}


def compute_likelihood_gain(context: CrossValidationContext, families: Sequence[Family]) -> float:
    """Return the held-out log-likelihood of `families` minus that of the empty graph.

    The unit is nats per row. With Gaussian noise, a continuous node gains −log(MSE / MSE₀) / 2,
    where MSE₀ is its error without parents. The result is NaN if a family has too few rows.
    """
    child_families = [family for family in families if family.parents]
    if any(map(context.find_fit_error, child_families)):
        return np.nan
    gain = 0.0
    for family, fits in context.fit_folds(child_families).items():
        mean_loss = context.compute_mean_loss(family, context.compute_losses(family.node, fits))
        null_loss = context.compute_mean_loss(family, context.compute_reduced_losses(family, ()))
        if context.get_class_count(family.node):
            gain += null_loss - mean_loss
        elif null_loss > 0:
            gain -= np.log(max(mean_loss / null_loss, MIN_NOISE_FRACTION)) / 2
    return float(gain)


def build_joint_family(context: CrossValidationContext, families: Sequence[Family]) -> Family:
    """Return a family whose rows are those that are complete for all `families`."""
    variables = {
        variable for family in families for variable in context.get_required_variables(family)
    }
    first_variable = LaggedVariable(families[0].node)
    return Family(first_variable.node, sort_variables(variables - {first_variable}))


def compute_held_out_mmd2(
    context: CrossValidationContext, ordered_families: Sequence[Family]
) -> float:
    """Return the squared MMD between the held-out rows and rows simulated from the training rows.

    `ordered_families` is in topological order. Lagged parents keep their observed values. The
    result is the mean over the blocks of all folds, weighted by size, or NaN if no block has two
    rows.
    """
    joint_family = build_joint_family(context, ordered_families)
    variables = sort_variables(joint_family.variables)
    complete_rows = context.find_complete_rows(joint_family)
    scales = compute_scale(context.data.build_matrix(variables, complete_rows))
    is_discrete = np.array([context.get_class_count(variable.node) > 0 for variable in variables])
    fits_by_family = context.fit_folds(family for family in ordered_families if family.parents)
    mechanisms = {
        (family, fit.fold_index): fit.mechanism
        for family, fits in fits_by_family.items()
        for fit in fits
    }

    def compute_block_estimates(indexed_fold: tuple[int, Fold]) -> list[tuple[float, int]]:
        """Return the squared MMD and the size of each block of the held-out rows of one fold."""
        fold_index, fold = indexed_fold
        seed_entropy = [context.seed, fold_index]
        # Without shuffling, the blocks of a sorted frame would have different distributions.
        test_rows = np.random.default_rng(seed_entropy).permutation(fold.test)
        samplers = {
            family: fit_sampler(context, family, fold.train, mechanisms.get((family, fold_index)))
            for family in ordered_families
        }
        lagged_values = {
            variable: context.data.get_values(variable)[test_rows]
            for variable in variables
            if variable.lag
        }
        strata = None if context.stratum_codes is None else context.stratum_codes[test_rows]
        values = sample_nodes(samplers, lagged_values, len(test_rows), seed_entropy, strata)
        observed = context.data.build_matrix(variables, test_rows) / scales
        simulated = np.column_stack([values[variable] for variable in variables]) / scales
        block_count = 1 + len(test_rows) // _MAX_MMD_BLOCK_SIZE
        return [
            (compute_mmd2(observed[block], simulated[block], is_discrete), len(block))
            for block in np.array_split(np.arange(len(test_rows)), block_count)
            if len(block) > 1
        ]

    indexed_folds = list(context.get_family_folds(joint_family).items())
    fold_estimates = context.map_tasks(compute_block_estimates, indexed_folds, "Simulating folds")
    estimates = [estimate for block_estimates in fold_estimates for estimate in block_estimates]
    if not estimates:
        return np.nan
    return sum(mmd2 * size for mmd2, size in estimates) / sum(size for _, size in estimates)


def compute_mmd2(left: FloatArray, right: FloatArray, is_discrete: BoolArray) -> float:
    """Return the unbiased squared MMD of two samples of shape (row_count, variable_count).

    `is_discrete` marks the columns of class codes. The other columns must be standardized.
    """

    def compute_mean_kernel(a: FloatArray, b: FloatArray) -> float:
        """Return the mean of k(aᵢ, bⱼ) over all i ≠ j."""
        distances = cdist(a[:, ~is_discrete], b[:, ~is_discrete], "sqeuclidean")
        for j in np.flatnonzero(is_discrete):
            distances += 2.0 * (a[:, j, None] != b[:, j])
        wide_kernel = np.exp(-np.minimum(distances / (2 * len(is_discrete)), _MAX_KERNEL_EXPONENT))
        # Each narrower kernel is the fourth power of the preceding one.
        medium_kernel = np.square(np.square(wide_kernel))
        kernel_sum = wide_kernel + medium_kernel + np.square(np.square(medium_kernel))
        return float(kernel_sum.sum() - kernel_sum.trace()) / (3 * len(a) * (len(a) - 1))

    within_samples = compute_mean_kernel(left, left) + compute_mean_kernel(right, right)
    return within_samples - 2 * compute_mean_kernel(left, right)
