"""Every column as soft bins around a few knots, so that one network shape fits all kinds.

A number has one slot, and a value is shared between the two knots around it. A category has a
knot for each level. One with many levels has several slots, each a window on some of them: a
window's end bins stand for all the levels before and after it.
"""

from typing import NamedTuple, Self

import numpy as np

from whyodd.networks import MOST_FEATURES
from whyodd.networks.chunks import Array, namespace
from whyodd.networks.shapes import present
from whyodd.thresholds import COMMON_ROWS

BINS = 10
MOST_WINDOWS = 8


class Slots(NamedTuple):
    """A bin is a triangle around its knot. The end ones stay high outwards."""

    column: np.ndarray  # (slots,), ascending
    first: np.ndarray  # (slots, 1): the lowest and the highest value in the slot's window
    last: np.ndarray
    knot: np.ndarray  # (slots, BINS, 1), as are the rest
    peak: np.ndarray  # 1, or 0 for a spare bin
    rise: np.ndarray
    fall: np.ndarray

    @classmethod
    def fit(cls, ordered: np.ndarray, levels: np.ndarray) -> Self:
        """From (columns, rows), each column sorted with NaN last."""
        most_windows = int(np.clip(MOST_FEATURES // len(ordered), 1, MOST_WINDOWS))
        slots = []
        for column, (values, size) in enumerate(zip(map(present, ordered), levels, strict=True)):
            windows = _windows(values, size, most_windows) if size else [_knots(values)]
            for place, knots in enumerate(windows):
                first = knots[1] if place else -np.inf
                last = knots[-2] if place < len(windows) - 1 else np.inf
                slots.append((column, [first], [last], *_triangles(knots)))
        columns, *rest = zip(*slots, strict=True)
        return cls(np.array(columns, np.int32), *(np.array(field, np.float32) for field in rest))

    def take(self, slots: np.ndarray) -> "Slots":
        return Slots(*(field[slots] for field in self))

    def soft_bins(self, values: Array) -> Array:
        """(slots, rows) -> (slots, BINS, rows). A cell's bins add up to 1; to 0 if missing."""
        xp, offset = namespace(values), values[:, None] - self.knot
        return xp.fmax(self.peak + xp.minimum(offset * self.rise, offset * -self.fall), 0)

    def in_window(self, values: Array) -> Array:
        """Which cells (slots, rows) are each slot's to judge: one slot of a column has each."""
        return (values >= self.first) & (values <= self.last)

    def windowed(self, values: np.ndarray, is_category: np.ndarray) -> np.ndarray:
        """(columns, rows) -> (slots, rows), with the levels outside a window moved to its ends."""
        values, levels = values[self.column], is_category[self.column]
        values[levels] = values[levels].clip(self.knot[levels, 0], self.knot[levels].max(1))
        return values


def _windows(values: np.ndarray, levels: int, most: int) -> list[np.ndarray]:
    common = int(np.sum(np.bincount(values.astype(int)) >= max(COMMON_ROWS, len(values) / 500)))
    # Among many levels, the few rows of a rare one would agree with other columns by chance.
    size = levels if levels <= BINS else min(levels, common + 1, most * (BINS - 2) + 2)
    starts = range(0, max(size - 2, 1), BINS - 2)
    return [np.arange(start, min(start + BINS, size)) for start in starts]


def _knots(values: np.ndarray) -> np.ndarray:
    """Evenly spaced, but moved towards the quantiles as far as a skewed column needs."""
    distinct = np.unique(values)
    if len(distinct) <= BINS:
        return distinct if len(distinct) else np.zeros(1)
    edge = max(2, len(values) // 1000)  # the end bins take in the outermost values
    values = values[edge : -edge : len(values) // 2000 + 1].astype(np.float64)
    damped = np.arcsinh((values - values.mean()) / (values.std() + 1e-30))
    even = (damped - damped[0]) / (damped[-1] - damped[0] + 1e-30)
    ranks = np.linspace(0, 1, len(values))
    for pull in (0.05, 0.25, 0.5, 0.75):
        position = (1 - pull) * even + pull * ranks
        shares = np.bincount(np.rint(position * (BINS - 1)).astype(int)) / len(values)
        if 1 / np.sum(shares**2) > BINS / 2:
            break
    return np.unique(np.interp(np.linspace(0, 1, BINS), position, values).astype(np.float32))


def _triangles(knots: np.ndarray) -> tuple[np.ndarray, ...]:
    size, slopes = len(knots), 1 / np.maximum(np.diff(knots), 1e-20)
    knot, peak, rise, fall = np.zeros((4, BINS, 1))
    knot[:size, 0], peak[:size], rise[1:size, 0], fall[: size - 1, 0] = knots, 1, slopes, slopes
    return knot, peak, rise, fall
