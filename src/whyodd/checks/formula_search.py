"""Finds the sum or the product that rebuilds a number, with a rate for each level if need be."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from whyodd.checks.durations import Durations
from whyodd.checks.training import STRUCTURE_ROWS, Training
from whyodd.columns import Kind
from whyodd.columns.categories import FEW_LEVELS
from whyodd.distributions.regression import EXACT, ROWS_PER_TERM, regress
from whyodd.thresholds import COMMON_ROWS, HABIT, PRIVACY_FLOOR

LOOSEST = 0.5  # the largest miss that makes a formula, as a share of the number's own spread


class Exemption(NamedTuple):
    """The rows that a formula does not apply to: those with `column` from `low` to `high`."""

    column: int
    low: float
    high: float

    def covers(self, values: np.ndarray) -> np.ndarray:
        return (values[self.column] >= self.low) & (values[self.column] <= self.high)


class Formula(NamedTuple):
    """A weighted sum that is about constant in normal rows, such as total - net - tax."""

    columns: np.ndarray  # the first is the one that it rebuilds
    factors: np.ndarray  # the first is 1
    zeros: np.ndarray | None  # if logarithms are summed: where each column's true zero lies
    low: float = 0.0  # the sums that nearly all normal rows lie between
    high: float = 0.0
    # A category whose levels each have their own constant, as currencies have their rates.
    by: int | None = None
    offsets: np.ndarray = np.zeros(0)  # (levels + 1,); NaN where too few rows told of it
    scales: np.ndarray = np.zeros(0)  # how much more loosely it holds for each level
    unless: tuple[Exemption, ...] = ()

    @property
    def is_exact(self) -> bool:
        return self.high - self.low < EXACT

    @property
    def in_logs(self) -> bool:
        return self.zeros is not None

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(columns, rows) -> (rows,), NaN where a term is missing or the row is exempt."""
        terms = values[self.columns]
        if self.zeros is not None:
            terms = _logs(terms, self.zeros)
        sums = reduce(np.add, self.factors[:, None] * terms)  # in one order, however many rows
        for exemption in self.unless:
            sums[exemption.covers(values)] = np.nan
        if self.by is None:
            return sums
        return (sums - self.offsets[self._levels(values)]) / self.scales[self._levels(values)]

    def slack(self, values: np.ndarray) -> np.ndarray:
        """How far a sum of large terms may be off, since its factors are only float32."""
        return 3e-5 * np.abs(values[self.columns[0]]) * (not self.in_logs)

    def misses(self, values: np.ndarray) -> np.ndarray:
        """`sums`, moved towards the usual range by up to their `slack`."""
        sums, slack = self.sums(values), self.slack(values)
        return sums - np.clip(sums - sums.clip(self.low, self.high), -slack, slack)

    @property
    def inputs(self) -> tuple[int, ...]:
        return tuple(sorted([*self.columns[1:].tolist(), *([] if self.by is None else [self.by])]))

    def _levels(self, values: np.ndarray) -> np.ndarray:
        return np.fmin(values[self.by], len(self.offsets) - 1).astype(int)

    def allowed(self, values: np.ndarray) -> np.ndarray:
        """(columns, ...) -> (2, ...): the least and most that the others leave for the first."""
        rows = values.reshape(len(values), -1).astype(np.float64)
        shifts = np.array([[self.low], [self.high]]) - self.sums(rows)
        if self.by is not None:
            shifts *= self.scales[self._levels(rows)]
        value = values[self.columns[0]].astype(np.float64)
        shifts = shifts.reshape(2, *values.shape[1:])
        if self.zeros is None:
            return value + shifts
        return self.zeros[0] + (value - self.zeros[0]) * np.exp(np.minimum(shifts, 100))


def find_formula(training: Training, column: int) -> Formula | None:
    values = training.values[:, :STRUCTURE_ROWS]
    best = _tightest(training, column, values)
    # Rates that are far apart leave no formula for the whole table, but they show as a link.
    few = [p for p, each in enumerate(training.columns) if 1 < len(each.levels) <= FEW_LEVELS]
    few = [place for place in few if training.columns[place].is_category]
    linked = [place for place in training.links.related(column).tolist() if place in few]
    for category in dict.fromkeys(linked[:2] + (few[:6] if best else [])):
        if best is None or _differs_by_level(_by_level(best, training, category), best, values):
            commonest = values[:, values[category] == 0]
            forms = (_tightest(training, column, commonest, (f,), EXACT) for f in (True, False))
            found = [_by_level(formula, training, category) for formula in forms if formula]
            # A rate is a product, and a fee a sum. The right form holds for the other levels too.
            if found := [formula for formula in found if np.nanstd(formula.offsets) > 1e-3]:
                return min(found, key=lambda formula: np.nanmax(formula.scales))
    return best


def _differs_by_level(by_level: Formula, plain: Formula, values: np.ndarray) -> bool:
    """Whether the levels' constants lie farther apart than one level's rows do."""
    sums = plain.sums(values[:, values[by_level.by] == 0])
    sums = sums[np.isfinite(sums)]
    if not len(sums) or np.isnan(by_level.offsets[0]):
        return False
    spread = np.ptp(np.quantile(sums, [0.1, 0.9]))
    return bool(np.nanmax(by_level.offsets) - np.nanmin(by_level.offsets) > spread + 1e-3)


def _by_level(formula: Formula, training: Training, category: int) -> Formula:
    values = training.values[:, :STRUCTURE_ROWS]
    sums, levels = formula.sums(values), values[category]
    offsets, spreads = np.full((2, len(training.columns[category].levels) + 1), np.nan, np.float32)
    for level in range(len(offsets) - 1):
        ordered = np.sort(sums[(levels == level) & np.isfinite(sums)])
        if len(ordered) >= PRIVACY_FLOOR:
            offsets[level] = ordered[len(ordered) // 2]
            spreads[level] = ordered[-1 - len(ordered) // 5] - ordered[len(ordered) // 5]
    scales = np.fmax(spreads / np.fmax(spreads[0], 5e-5), 1)
    return formula._replace(by=category, offsets=offsets, scales=scales)


def _tightest(
    training: Training,
    column: int,
    values: np.ndarray,
    forms: tuple[bool, ...] = (False, True),
    loosest: float = LOOSEST,
) -> Formula | None:
    """The better of a column's sum and its product, if either is tight enough.

    `forms` says which to try: False for the sum, and True for the product.
    """
    related = dict.fromkeys([column, *training.links.related(column)])
    numbers = [member for member in related if training.columns[member].is_number]
    # Two dates that make a duration are judged as one.
    durations = training.accounted_for(Durations)
    members = np.array([member for member in numbers if (column, member) not in durations])
    if len(members) < 2:
        return None
    values = values[members, : STRUCTURE_ROWS // 4]
    counts = np.unique(values[0], return_counts=True)[1]
    # Columns that are mostly one value, or have only a few, agree by accident.
    if len(counts) <= COMMON_ROWS or counts.max() > counts.sum() / 2:
        return None
    zeros = np.array([training.columns[member].zero for member in members], np.float32)
    has_log = np.isfinite(zeros) & (np.mean(values < zeros[:, None], 1) < HABIT)
    is_date = np.array([training.columns[member].kind is Kind.DATE for member in members])
    is_smooth = len(counts) > 2 * ROWS_PER_TERM

    best, tightest = None, loosest
    for in_logs in forms:
        if in_logs and not (has_log[0] and has_log.sum() > 1):
            continue
        taken = np.flatnonzero(has_log | (not in_logs))
        factors, looseness = regress(_logs(values[taken], zeros[taken]) if in_logs else values)
        taken, factors = taken[factors != 0], factors[factors != 0].astype(np.float32)
        # Dates and columns of few values go up and down together by accident, and not in a line.
        may_be_loose = is_smooth and not is_date[taken].any()
        if looseness < tightest and (may_be_loose or looseness < EXACT):
            best = Formula(members[taken], factors, zeros[taken] if in_logs else None)
            tightest = 0.7 * looseness  # logarithms must do clearly better
    return best


def _logs(values: np.ndarray, zeros: np.ndarray) -> np.ndarray:
    sizes = values - zeros[:, None]
    return np.log(np.where(sizes > 1e-6 * np.abs(zeros[:, None]), sizes, np.nan))
