"""Two rules for a column of amounts: none is far above all others, and 0 is no amount.

Amounts have long tails, so `Margins` seldom finds even the largest of them odd. But a payment that
is several times the next largest is worth a look, and so is a 0 that stands in for a missing value.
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
from whyodd.thresholds import COMMON_ROWS, HABIT, SELDOM

LEAP = 2.5  # times the next largest amount, set by hand


@dataclass(frozen=True, eq=False)
class Sizes(Check):
    """Each array is (columns,). Nats are 0 where a column has no such rule."""

    priority = Priority.SIZE

    ceiling: np.ndarray  # about `LEAP` times the largest normal amount
    beyond: np.ndarray  # nats for passing the ceiling
    zero: np.ndarray  # nats for a 0

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        profile, width = training.profile, len(training.columns)
        ceiling, beyond = np.zeros((2, width), np.float32)
        zeros = np.full(width, np.inf)  # the rows with a 0, in each column where that is no amount
        most = 0 if training.trusted else SELDOM / 2 * profile.rows  # that may break a rule
        for place, column in enumerate(training.columns):
            if column.kind is not Kind.NUMBER or profile.negative[place] >= HABIT * profile.rows:
                continue
            # Values are centred, so an amount is its value's distance from `column.zero`.
            amounts = training.ordered[place] - column.zero
            amounts = amounts[amounts > max(column.step / 2, 1e-6 * abs(column.zero))]
            if len(amounts) < 100 or len(np.unique(amounts)) < 2 * COMMON_ROWS:
                continue
            if not column.drifts:
                ceiling[place], rows_above = _ceiling(training, place)
                [beyond[place]] = rule_nats(np.array([rows_above]), profile.rows, max(most, 1))
            # A 0 is a placeholder only if the smallest amounts stop well short of it.
            least, low = amounts[[len(amounts) // 200, len(amounts) // 20]]
            if least > max(5 * column.step, low / 10) and column.step:
                zeros[place] = profile.zero[place]
        zero = rule_nats(zeros, profile.rows, most).astype(np.float32)
        return cls(ceiling, beyond, zero) if beyond.any() or zero.any() else None

    def assess(self, cells: Cells) -> Evidence:
        nats = np.zeros_like(cells.values)
        for place in np.flatnonzero(self.beyond + self.zero):
            column, values = cells.columns[place], cells.values[place]
            if self.zero[place]:
                nats[place, _is_zero(column, values)] = self.zero[place]
            if self.beyond[place] and len(rows := np.flatnonzero(values > self.ceiling[place])):
                # The larger an amount, the higher it ranks.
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


def _ceiling(training: Training, place: int) -> tuple[float, int]:
    """A column's ceiling, and the rows above it: those past the last leap among the top 1%."""
    zero, rows = training.columns[place].zero, training.profile.rows
    largest = training.profile.largest[place].astype(np.float64) - zero  # in falling order
    largest = largest[largest > 0][: max(int(SELDOM / 2 * rows), 1) + 1]
    rows_above = 0
    for leap in np.flatnonzero(largest[:-1] > LEAP * largest[1:]):
        is_far = training.values[place] - zero >= largest[leap] * 0.999  # room for rounding
        is_real = is_far.sum() >= COMMON_ROWS and is_segment(training, place, is_far)
        if not (training.trusted or is_real):
            rows_above = int(leap) + 1
    # It is rounded down to an eighth of a doubling, so that a model gives no row's amount away.
    return zero + 2 ** (np.floor(8 * np.log2(LEAP * largest[rows_above])) / 8), rows_above
