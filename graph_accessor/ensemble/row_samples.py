"""Draw the rows of each run of `ga.resample`.

The sampling unit is a row, or a whole group of rows if there are groups. With strata, rows are
drawn within each. The "blocks" scheme is the moving block bootstrap, applied within each series.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from graph_accessor.observations.folds import assign_folds
from graph_accessor.observations.sampling_design import SamplingDesign
from graph_accessor.utils.errors import GraphError
from graph_accessor.utils.messages import format_value
from graph_accessor.utils.types import Array
from graph_accessor.utils.validation import (
    check_count,
    check_option,
    check_seed,
    get_literal_values,
)

type ResamplingScheme = Literal["bootstrap", "subsample", "kfold", "blocks"]

_DEFAULT_SUBSAMPLE_FRACTION = 0.5


class RowSample(NamedTuple):
    """The rows of one run.

    Attributes
    ----------
    row_indices
        The positions of the rows in the data, possibly repeated.
    outer_levels
        The name and values of each index level to prepend: the group or block number of each row.
    replaced_level
        The name of the data's index level to drop because `outer_levels` replaces it, or None.
    """

    row_indices: Array
    outer_levels: tuple[tuple[Hashable, Array], ...] = ()
    replaced_level: Hashable = None

    def take_rows(self, data: pd.DataFrame) -> pd.DataFrame:
        """Return a copy of the sampled rows of `data`, with `outer_levels` in its index."""
        sample = data.iloc[self.row_indices].copy()
        if not self.outer_levels:
            # Duplicate labels would multiply the rows in any pandas operation that aligns.
            return sample if sample.index.is_unique else sample.reset_index(drop=True)
        data_levels = [sample.index.get_level_values(i) for i in range(sample.index.nlevels)]
        if self.replaced_level is not None:
            data_levels = [level for level in data_levels if level.name != self.replaced_level]
        added_levels: list[pd.Index] = []
        for name, values in self.outer_levels:
            # The data's levels keep their names, so an added level is renamed on a collision.
            used_names = [level.name for level in added_levels + data_levels]
            while name in used_names:
                name = f"{name}_"
            added_levels.append(pd.Index(values, name=name))
        return sample.set_axis(pd.MultiIndex.from_arrays(added_levels + data_levels))


def select_default_scheme(design: SamplingDesign) -> ResamplingScheme:
    """Return the scheme that keeps consecutive rows together: blocks, unless there are groups."""
    return "blocks" if design.has_time_axis and design.group_codes is None else "bootstrap"


@dataclass
class RowSampler:
    """Draws the sample of a run from `seed` and the run's index alone, so in any process or order.

    Attributes
    ----------
    design
        The groups, the series and the time order of the rows.
    run_count
        The number of runs, which is the number of folds for "kfold".
    scheme, fraction, block_length, seed
        The options of `ga.resample`, which the constructor validates.
    """

    design: SamplingDesign
    scheme: ResamplingScheme
    run_count: int
    fraction: float | None
    block_length: int | None
    seed: int

    def __post_init__(self) -> None:
        check_option("scheme", self.scheme, get_literal_values(ResamplingScheme))
        check_count("runs", self.run_count, minimum=2 if self.scheme == "kfold" else 1)
        check_seed(self.seed)
        if self.fraction is not None and self.scheme != "subsample":
            raise GraphError(f"fraction= requires scheme='subsample', got {self.scheme!r}.")
        if self.block_length is not None and self.scheme != "blocks":
            raise GraphError(f"block_length= requires scheme='blocks', got {self.scheme!r}.")
        if self.fraction is not None and not (
            isinstance(self.fraction, Real) and 0 < self.fraction < 1
        ):
            raise GraphError(f"fraction must be in (0, 1), got {format_value(self.fraction)}.")
        if self.scheme == "blocks":
            self._check_block_length()
        else:
            self._check_unit_count()

    def _check_block_length(self) -> None:
        if self.block_length is not None:
            check_count("block_length", self.block_length, minimum=1)
        max_series_length = max(map(len, self._row_indices_by_series))
        if self._compute_block_length(max_series_length) == max_series_length:
            raise GraphError(
                f"block_length must be less than the length of the series ({max_series_length:,} "
                "rows), or every run gets the same sample. Pass a smaller block_length=."
            )

    def _check_unit_count(self) -> None:
        min_unit_count = self.run_count if self.scheme == "kfold" else 2
        if self.design.group_codes is not None:
            unit_name, unit_count = "groups", len(self._row_indices_by_group)
        elif self.design.stratum_codes is not None:
            unit_name = "rows in each stratum"
            unit_count = min(map(len, self._row_indices_by_group))
        elif self.design.has_explicit_groups:
            unit_name, unit_count = "groups", 1
        else:
            unit_name, unit_count = "rows", len(self.design.series_codes)
        if unit_count < min_unit_count:
            raise GraphError(
                f"scheme={self.scheme!r} with runs={self.run_count} requires at least "
                f"{min_unit_count} {unit_name}, got {unit_count}."
            )

    def draw_sample(self, run_index: int) -> RowSample:
        """Return the rows of the run at `run_index`."""
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=[run_index]))
        if self.scheme == "blocks":
            return self._draw_moving_blocks(rng)
        all_groups = self._row_indices_by_group
        if self.design.group_codes is None:
            groups = [rows[self._draw_units(len(rows), run_index, rng)] for rows in all_groups]
        else:
            groups = [all_groups[i] for i in self._draw_units(len(all_groups), run_index, rng)]
        # Groups are renumbered, so that a group drawn twice counts as two.
        group_numbers = np.arange(len(groups)).repeat([len(rows) for rows in groups])
        return self._build_sample(np.concatenate(groups), group_numbers)

    def _draw_units(self, unit_count: int, run_index: int, rng: np.random.Generator) -> Array:
        """Return the indices of the rows or groups of a run, out of `unit_count`."""
        if self.scheme == "bootstrap":
            return rng.integers(unit_count, size=unit_count)
        if self.scheme == "kfold":
            return np.flatnonzero(assign_folds(unit_count, self.run_count, self.seed) != run_index)
        fraction = self.fraction or _DEFAULT_SUBSAMPLE_FRACTION
        sample_size = min(max(round(fraction * unit_count), 1), unit_count - 1)
        return np.sort(rng.choice(unit_count, sample_size, replace=False))

    @cached_property
    def _group_codes(self) -> Array:
        """The group or the stratum of each row. Without either, all rows form one group."""
        for codes in (self.design.group_codes, self.design.stratum_codes):
            if codes is not None:
                return codes
        return np.zeros_like(self.design.series_codes)

    @cached_property
    def _row_indices_by_group(self) -> list[Array]:
        return self._split_rows(self._group_codes)

    @cached_property
    def _row_indices_by_series(self) -> list[Array]:
        return self._split_rows(self.design.series_codes)

    def _split_rows(self, codes: Array) -> list[Array]:
        """Return the row indices with each of `codes`, in time order or else in row order."""
        rows = self.design.time_order if self.design.has_time_axis else np.arange(len(codes))
        sorted_rows = rows[codes[rows].argsort(kind="stable")]
        return np.split(sorted_rows, np.bincount(codes).cumsum()[:-1])

    def _build_sample(self, row_indices: Array, group_numbers: Array) -> RowSample:
        """Return the sample, with an index level for `group_numbers` if the data have groups."""
        if not (self.design.has_explicit_groups or self._group_codes.any()):
            return RowSample(row_indices)
        name = self.design.group_names[-1] if self.design.group_names else None
        return RowSample(
            row_indices=row_indices,
            outer_levels=(("group" if name is None else name, group_numbers),),
            replaced_level=name,
        )

    def _compute_block_length(self, series_length: int) -> int:
        """Return `block_length`, by default ceil(sqrt(series_length)), capped at the series."""
        default_length = isqrt(series_length - 1) + 1
        return min(self.block_length or default_length, series_length)

    def _draw_moving_blocks(self, rng: np.random.Generator) -> RowSample:
        """Draw blocks of consecutive rows within each series, up to its original length."""
        sampled_series = []
        block_start_masks = []
        for row_indices in self._row_indices_by_series:
            series_length = len(row_indices)
            block_length = self._compute_block_length(series_length)
            block_indices, offsets = np.divmod(np.arange(series_length), block_length)
            block_count = block_indices[-1] + 1
            block_starts = rng.integers(series_length - block_length + 1, size=block_count)
            sampled_series.append(row_indices[block_starts[block_indices] + offsets])
            block_start_masks.append(offsets == 0)
        sampled_rows = np.concatenate(sampled_series)
        is_block_start = np.concatenate(block_start_masks)
        if self.design.has_time_axis and self.design.has_defined_lags:
            # Like a join, a gap in time separates two rows that are not one lag apart.
            previous_rows = self.design.get_lagged_row_indices(1)[sampled_rows[1:]]
            is_block_start[1:] |= previous_rows != sampled_rows[:-1]
        sample = self._build_sample(sampled_rows, self._group_codes[sampled_rows])
        block_numbers = is_block_start.cumsum() - 1
        return sample._replace(outer_levels=(*sample.outer_levels, ("block", block_numbers)))
