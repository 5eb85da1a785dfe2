"""The values that a table's normal rows have. Every range in a reason comes from these."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from whyodd.columns import Column
from whyodd.networks.shapes import present
from whyodd.thresholds import PRIVACY_FLOOR

QUANTILES = 64
COVERED = 0.9  # the share of rows that an expectation holds

Ranges = tuple[tuple[float, float], ...]
"""On the scale of `Cells.values`. A level is a range of one value."""


@dataclass(frozen=True, eq=False)
class ReferenceQuantiles:
    columns: Sequence[Column]
    quantiles: np.ndarray  # (columns, QUANTILES); NaN for a category

    @classmethod
    def fit(cls, columns: Sequence[Column], values: np.ndarray) -> Self:
        """From the `values` of rows that were not flagged."""
        quantiles = np.full((len(columns), QUANTILES), np.nan, np.float32)
        for place, ordered in enumerate(map(present, np.sort(values, 1))):
            if len(ordered) and not columns[place].is_category:
                # The middles of equal runs of rows. A short column has fewer, repeated.
                runs = int(np.clip(len(ordered) // PRIVACY_FLOOR, 1, QUANTILES))
                middles = (np.arange(QUANTILES) * runs // QUANTILES + 0.5) / runs
                quantiles[place] = ordered[(middles * len(ordered)).astype(int)]
        return cls(columns, quantiles)

    def instead_of(self, column: int, value: float, is_extreme: bool) -> Ranges:
        """The column's usual values. Nothing, if `value` is one of them or just beside them."""
        if self.columns[column].is_category:
            counts = self.columns[column].counts
            levels = likeliest(np.array(counts)).tolist()
            is_usual = value in levels or len(counts) - 1 in levels
            return () if is_usual else tuple((level, level) for level in levels)
        grid = self.quantiles[column].tolist()
        if np.isnan(grid[0]):
            return ()
        for edge in (0, 1, 3):  # the middle 98%, 95% and 89%
            low, high = grid[edge], grid[-1 - edge]
            slack = 0 if is_extreme else (high - low) / 20
            if not low - slack <= value <= high + slack:
                return ((low, high),)
        if is_extreme:  # it may lie in a gap between two groups
            above = max(int(np.searchsorted(grid, value)), 1)
            room = min(grid[above] - value, value - grid[above - 1])
            zero = self.columns[column].zero
            if room > (grid[-1] - grid[0]) / 20 or 0 < 3 * (value - zero) < grid[above] - zero:
                return (grid[0], grid[above - 1]), (grid[above], grid[-1])
        return ()

    def floor(self, place: int) -> float:
        """The column's zero, if its usual values are never below that; else minus infinity."""
        column = self.columns[place]
        return column.zero if self.quantiles[place, 0] >= column.zero - column.step / 2 else -np.inf

    def possible(self, place: int, low: float, high: float) -> Ranges:
        """What is left of a range without the values that the column could not hold."""
        column = self.columns[place]
        low, high = max(low, self.floor(place), column.limits[0]), min(high, column.limits[1])
        if column.step:
            origin = np.nan_to_num(column.zero)
            start, end = (np.array([low, high]) - origin) / column.step
            first, last = np.ceil(start - 0.25), np.floor(end + 0.25)  # rounded inwards
            if first > last and start <= end:  # no whole step is left, so take the nearest
                first = last = np.rint(start / 2 + end / 2)
            low, high = origin + first * column.step, origin + last * column.step
        return ((float(low), float(high)),) if low <= high else ()


def likeliest(weights: np.ndarray) -> np.ndarray:
    """The fewest places that hold most of the weight, heaviest first."""
    order = np.argsort(-weights, kind="stable")
    return order[: np.searchsorted(weights[order].cumsum(), COVERED * weights.sum()) + 1]
