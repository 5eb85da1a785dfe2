"""Trailing means of a series that comes piece by piece."""

from typing import NamedTuple

import numpy as np


class Sums(NamedTuple):
    """Running sums over some new rows and the `reach` rows before them."""

    totals: np.ndarray  # (..., reach + rows)
    reach: int

    def mean(self, length: int, ago: int = 0) -> np.ndarray:
        """For each new row, of the `length` rows that end `ago` rows before it."""
        start, end = self.reach - ago, self.totals.shape[-1] - ago
        sums = self.totals[..., start:end] - self.totals[..., start - length : end - length]
        return sums.astype(np.float32) / np.float32(length)


class RollingSum:
    """Remembers a series `reach` rows back. Before its first row, the series is 0.

    >>> rolling = RollingSum(2)
    >>> rolling.extend(np.array([2, 4])).mean(2), rolling.extend(np.array([8])).mean(2)
    (array([1., 3.], dtype=float32), array([6.], dtype=float32))
    """

    def __init__(self, reach: int) -> None:
        self._reach = reach
        self._totals: np.ndarray | None = None  # of the rows within reach, and no zeros before them

    def extend(self, rows: np.ndarray) -> Sums:
        totals, known = np.zeros((*rows.shape[:-1], self._reach + rows.shape[-1])), 0
        if self._totals is not None:
            known = self._totals.shape[-1]
            totals[..., self._reach - known : self._reach] = self._totals
        new = np.cumsum(rows, -1, np.float64, out=totals[..., self._reach :])
        new += totals[..., [self._reach - 1]]
        self._totals = totals[..., -min(known + rows.shape[-1], self._reach) :].copy()
        return Sums(totals, self._reach)
