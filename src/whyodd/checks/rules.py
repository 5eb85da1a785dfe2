"""Cells that break a rule which the rest of their column keeps: it is filled, it is not negative.

Here counting is exact, and a network is not. The counts are of the whole table.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from whyodd.checks.check import Check, Evidence, Expectation, Expectations, Priority, broken_rule
from whyodd.checks.training import Training
from whyodd.columns import Cells, Column, Kind, State
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.thresholds import COMMON_ROWS, HABIT, SELDOM

IMPOSSIBLE = 745.0  # nats, past the smallest chance that a float can hold: flagged at any rate
FILLED = Expectation(words="a value, as the column is otherwise filled", kind="blank")
_WANTED = {Kind.NUMBER: "a number", Kind.DATE: "a date", Kind.TIME: "a time"}


@dataclass(frozen=True, eq=False)
class Rules(Check):
    """Each array is (columns,), and holds the nats for breaking a rule; 0 where there is none."""

    priority = Priority.FORM

    garbled: np.ndarray  # text among numbers or dates, or an infinity
    blank: np.ndarray
    new: float  # a level never seen in a column with few, or a change in a constant
    exception: np.ndarray  # in a column of a few frequent values: any above `last`, or below 0
    last: np.ndarray
    negative: np.ndarray  # a value below `floor`
    floor: np.ndarray

    @classmethod
    def fit(cls, training: Training) -> Self:
        profile, columns, rows = training.profile, training.columns, training.profile.rows

        def worth(breaks: np.ndarray, most: float) -> np.ndarray:
            nats = rule_nats(breaks, rows, 0 if training.trusted else most)
            return nats.astype(np.float32)

        exceptions, floor = np.zeros((2, len(columns)))
        for place, column in enumerate(columns):
            exceptions[place] = _exceptions(column, profile.off_centre[place], rows)
            floor[place] = _floor(column, training.ordered[place], profile.negative[place], rows)
        negatives = np.where(np.isnan(floor), np.inf, profile.negative)
        # Rare values are also how counts and categories thin out, so these must be rarer still.
        most_exceptions = max(rows / 1000, 1 if rows >= 100 else 0)
        return cls(
            garbled=np.array([_garbled_nats(count, rows) for count in profile.garbled], np.float32),
            blank=worth(profile.blank, SELDOM * rows)[: len(columns)],
            new=counted_nats(0, rows),
            exception=worth(exceptions, most_exceptions),
            last=np.array([max(len(column.levels) - 1, 0) for column in columns], np.float32),
            negative=worth(negatives, max(SELDOM * rows, 1)),
            floor=np.nan_to_num(floor).astype(np.float32),
        )

    def assess(self, cells: Cells) -> Evidence:
        values, states = cells.values, cells.states
        nats = np.zeros(values.shape, np.float32)
        for column in np.flatnonzero(self.negative):
            nats[column, values[column] < self.floor[column]] = self.negative[column]
        for column in np.flatnonzero(self.exception):
            outside = (values[column] < 0) | (values[column] > self.last[column])
            nats[column, outside] = np.maximum(nats[column, outside], self.exception[column])
        for column in np.flatnonzero(states.any(1)):
            by_state = np.zeros(len(State), np.float32)
            by_state[[State.UNREADABLE, State.INFINITE]] = self.garbled[column]
            by_state[[State.NEW, State.CHANGED]] = self.new
            by_state[State.MISSING] = self.blank[column]
            nats[column] = np.maximum(nats[column], by_state[states[column]])
        return broken_rule(nats)

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        return [
            self._expect(column, cells.values[column, row], cells.states[column, row], usual)
            for column, row in places
        ]

    def _expect(
        self, place: int, value: float, state: int, usual: ReferenceQuantiles
    ) -> Expectation | None:
        column = usual.columns[place]
        if state == State.MISSING:
            return FILLED
        if state == State.INFINITE:
            return Expectation(words="a finite number", kind="text")
        if state == State.UNREADABLE:
            return Expectation(words=_WANTED.get(column.kind, column.format(0)), kind="text")
        if column.is_category:
            levels = tuple((float(level),) * 2 for level in range(len(column.levels)))
            return Expectation(levels, words=None if levels else "a known value", kind="new")
        if state == State.CHANGED or (self.exception[place] and not value < self.floor[place]):
            return Expectation(words=column.format(0), kind="new")
        ranges = usual.instead_of(place, value, is_extreme=True)
        return Expectation(ranges, words=None if ranges else "no negative value", kind="sign")


def rule_nats(breaks: np.ndarray, rows: int, most: float) -> np.ndarray:
    """The nats for breaking each of some rules of one kind, from the rows that broke each at fit.

    A rule holds if at most `most` rows break it and the rules with a quarter to four times as many
    breaks. So blanks that are strewn over all columns are no findings. The chance of a break counts
    twice: once that a row has one, and once that the rule is only an accident.
    """
    ordered = np.sort(breaks)
    first, last = (np.searchsorted(ordered, breaks * n, "right") for n in (1 / 4, 4))
    running = np.append(0, np.cumsum(np.minimum(ordered, rows)))
    holds = (breaks <= most) & (running[last] - running[first] <= most)
    return 2 * np.log(rows / np.clip(breaks, 0.25, rows)) * holds


def counted_nats(breaks: float, rows: int) -> float:
    """For a rule that is known to hold, in a table however short."""
    return float(rule_nats(np.array([min(breaks, SELDOM * rows)]), max(rows, 50), np.inf)[0])


def _garbled_nats(breaks: int, rows: int) -> float:
    """Text that many rows have is still a finding, but it outranks no gross error."""
    if breaks >= HABIT * rows:
        return 0
    return IMPOSSIBLE if breaks < COMMON_ROWS else counted_nats(breaks, rows)


def _exceptions(column: Column, off_centre: int, rows: int) -> float:
    """The rows that lie outside a column's few frequent values; infinite if it has no such."""
    if column.is_category and column.levels:
        *named, rare = column.counts
        return rare if 0 < 20 * rare <= named[-1] else np.inf
    return off_centre if column.is_number and 0 < 20 * off_centre <= rows else np.inf


def _floor(column: Column, ordered: np.ndarray, negative: int, rows: int) -> float:
    """Below what a value is a slip of the sign; NaN if the column has no sign to keep."""
    zero = column.zero - max(column.step / 2, 1e-6 * abs(column.zero))
    values = ordered[ordered >= zero]
    if not len(values):
        return np.nan
    places = np.array([SELDOM, 0.16, 0.5, 0.84]) * len(values)
    least, low, middle, high = values[places.astype(int)]
    below = ordered[ordered < zero]
    # A slip of the sign has a usual size. Negatives that are all small, by Fisher's method on their
    # ranks among the other values, are a tail that reaches past zero.
    ranks = (np.searchsorted(values, 2 * zero - below + 2 * column.step) + 1) / (len(values) + 1)
    chance = scipy.special.gammaincc(len(below), -np.log(ranks).sum())
    if len(below) >= COMMON_ROWS and chance < 0.01:
        return np.nan
    # A bell may reach just past zero by chance. There, the sign counts only if the size fits.
    spills = rows * scipy.special.ndtr((zero - middle) / max(middle - low, high - middle, 1e-30))
    has_wall = least - zero <= 2 * column.step or spills > 4 * negative + 4
    return zero if has_wall else min(2 * column.zero - least + column.step / 2, zero)
