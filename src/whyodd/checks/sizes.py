"""In a column of amounts: one far beyond all others, and a 0 that stands in for a value.

Amounts have long tails, so no tail calls the largest of them odd. But size counts for itself.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whyodd.checks.check import Check, Evidence, Expectation, Expectations, Priority, broken_rule
from whyodd.checks.rules import rule_nats
from whyodd.checks.segments import is_segment
from whyodd.checks.training import Training
from whyodd.columns import Cells, Column, Kind
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.thresholds import COMMON_ROWS, SELDOM

LEAP = 2.5  # times the next largest


@dataclass(frozen=True, eq=False)
class Sizes(Check):
    """Each array is (columns,). Nats are 0 where a column has no such rule."""

    priority = Priority.SIZE

    ceiling: np.ndarray  # a leap beyond the largest of the column's own amounts
    beyond: np.ndarray  # nats for passing it
    zero: np.ndarray  # nats for a 0

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        profile, width = training.profile, len(training.columns)
        ceiling, leaps, zeros = np.zeros(width), np.full(width, np.inf), np.full(width, np.inf)
        for place, column in enumerate(training.columns):
            sizes = training.ordered[place] - column.zero
            sizes = sizes[sizes > max(column.step / 2, 1e-6 * abs(column.zero))]
            is_amount = len(sizes) >= 100 and profile.negative[place] < 5 * SELDOM * profile.rows
            if (
                column.kind is not Kind.NUMBER
                or not is_amount
                or len(np.unique(sizes)) < 2 * COMMON_ROWS
            ):
                continue
            if not column.drifts:
                ceiling[place], leaps[place] = _ceiling(training, place)
            # 0 is no small amount, if the smallest ones are well above it.
            least, low = sizes[[len(sizes) // 200, len(sizes) // 20]]
            if least > max(5 * column.step, low / 10) and column.step:
                zeros[place] = profile.zero[place]
        most = 0 if training.trusted else SELDOM / 2 * profile.rows
        beyond = np.array([rule_nats(own, profile.rows, max(most, 1))[0] for own in leaps[:, None]])
        zero = rule_nats(zeros, profile.rows, most)
        arrays = (array.astype(np.float32) for array in (ceiling, beyond, zero))
        return cls(*arrays) if beyond.any() or zero.any() else None

    def assess(self, cells: Cells) -> Evidence:
        nats = np.zeros_like(cells.values)
        for place in np.flatnonzero(self.beyond + self.zero):
            column, values = cells.columns[place], cells.values[place]
            if self.zero[place]:
                nats[place, _is_zero(column, values)] = self.zero[place]
            if self.beyond[place] and len(rows := np.flatnonzero(values > self.ceiling[place])):
                times = (values[rows] - column.zero) / (self.ceiling[place] - column.zero)
                nats[place, rows] = self.beyond[place] + 2 * np.log(LEAP * times)
        return broken_rule(nats)

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        found: Expectations = []
        for column, row in places:
            value = cells.values[column, row]
            ranges = usual.instead_of(column, value, is_extreme=True)
            kind = "placeholder" if _is_zero(usual.columns[column], value) else "extreme"
            found.append(Expectation(ranges, kind=kind) if ranges else None)
        return found


def _is_zero(column: Column, values: np.ndarray) -> np.ndarray:
    """As nearly as a float32 can tell. An amount of 0.03 among whole ones is small, and not 0."""
    return np.abs(values - column.zero) <= min(column.step / 2, 1e-6 * abs(column.zero))


def _ceiling(training: Training, place: int) -> tuple[float, float]:
    """And how many rows lie beyond it."""
    zero, rows = training.columns[place].zero, training.profile.rows
    largest = training.profile.largest[place].astype(np.float64) - zero
    largest = largest[largest > 0][: max(int(SELDOM / 2 * rows), 1) + 1]
    beyond = 0
    for count in np.flatnonzero(largest[:-1] > LEAP * largest[1:]) + 1:
        is_far = training.values[place] - zero >= largest[count - 1] * 0.999
        if not training.trusted and not (
            is_far.sum() >= COMMON_ROWS and is_segment(training, place, is_far)
        ):
            beyond = int(count)
    # Rounded down, so that it quotes no row.
    ceiling = LEAP * largest[beyond]
    return zero + 2 ** (np.floor(8 * np.log2(ceiling)) / 8), beyond
