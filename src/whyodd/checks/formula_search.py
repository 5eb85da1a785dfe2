"""Finds the sum or the product that rebuilds a number, with a rate for each level if need be."""

from typing import NamedTuple

import numpy as np

from whyodd.checks.training import STRUCTURE_ROWS, Training
from whyodd.columns import Kind
from whyodd.columns.categories import FEW_LEVELS
from whyodd.distributions.regression import EXACT, ROWS_PER_TERM, regress
from whyodd.thresholds import COMMON_ROWS

LOOSEST = 0.5  # the largest miss that makes a formula, as a share of the number's own spread


class Formula(NamedTuple):
    """A weighted sum that is about constant in normal rows."""

    columns: np.ndarray  # the first is the one that it rebuilds
    factors: np.ndarray  # the first is 1
    zeros: np.ndarray | None  # if logarithms are summed: where each column's true zero lies
    low: float = 0.0  # the sums that nearly all normal rows lie between
    high: float = 0.0
    # A category whose levels each have their own constant, as currencies have their rates.
    by: int | None = None
    offsets: np.ndarray = np.zeros(0)  # (levels + 1,); NaN where too few rows told of it
    scales: np.ndarray = np.zeros(0)  # how much more loosely it holds for each level

    @property
    def is_exact(self) -> bool:
        return self.high - self.low < EXACT

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(columns, rows) -> (rows,), NaN where a term is missing."""
        terms = values[self.columns]
        if self.zeros is not None:
            terms = _logs(terms, self.zeros)
        sums = (self.factors[:, None] * terms).cumsum(0)[-1]  # in one order, however many rows
        if self.by is None:
            return sums
        return (sums - self.offsets[self._levels(values)]) / self.scales[self._levels(values)]

    def misses(self, values: np.ndarray) -> np.ndarray:
        """`sums`, less what large terms owe to the few digits that their factors have."""
        sums = self.sums(values)
        slack = 3e-5 * np.abs(values[self.columns[0]]) * (self.zeros is None)
        return sums - np.clip(sums - sums.clip(self.low, self.high), -slack, slack)

    @property
    def inputs(self) -> tuple[int, ...]:
        return tuple(sorted([*self.columns[1:].tolist(), *([] if self.by is None else [self.by])]))

    def _levels(self, values: np.ndarray) -> np.ndarray:
        return np.fmin(values[self.by], len(self.offsets) - 1).astype(int)

    def allowed(self, values: np.ndarray) -> np.ndarray:
        """(columns, ...) -> (2, ...): the least and most that the others leave for the first."""
        rows = values.reshape(len(values), -1).astype(np.float64)
        slack = np.array([[self.low], [self.high]]) - self.sums(rows)
        slack *= 1 if self.by is None else self.scales[self._levels(rows)]
        value, slack = (
            values[self.columns[0]].astype(np.float64),
            slack.reshape(2, *values.shape[1:]),
        )
        if self.zeros is None:
            return value + slack
        return self.zeros[0] + (value - self.zeros[0]) * np.exp(np.minimum(slack, 100))


def find_formula(training: Training, column: int) -> Formula | None:
    values = training.values[:, :STRUCTURE_ROWS]
    best = _tightest(training, column, values)
    # Rates that are far apart leave no formula for the whole table, but they show as a link.
    columns, related = training.columns, training.links.related(column).tolist()
    few = [
        p for p, own in enumerate(columns) if own.is_category and 1 < len(own.levels) <= FEW_LEVELS
    ]
    categories = [place for place in related if place in few][:2] + few[:6] * (best is not None)
    misses = _usual_miss(best.sums(values)) if best else np.inf
    for category in dict.fromkeys(categories):
        if (
            best is None
            or _usual_miss(_by_level(best, training, category).sums(values)) < misses / 2
        ):
            own = _tightest(training, column, values[:, values[category] == 0], loosest=EXACT)
            if own and np.nanstd((own := _by_level(own, training, category)).offsets) > 1e-3:
                return own
    return best


def _by_level(formula: Formula, training: Training, category: int) -> Formula:
    sums, levels = (
        formula.sums(training.values[:, :STRUCTURE_ROWS]),
        training.values[category, :STRUCTURE_ROWS],
    )
    offsets, spreads = np.full((2, len(training.columns[category].levels) + 1), np.nan, np.float32)
    for level in range(len(offsets) - 1):
        if len(own := np.sort(sums[(levels == level) & np.isfinite(sums)])) >= COMMON_ROWS:
            offsets[level] = own[len(own) // 2]
            spreads[level] = own[-1 - len(own) // 5] - own[len(own) // 5]
    scales = np.fmax(spreads / np.fmax(spreads[0], 5e-5), 1)
    return formula._replace(by=category, offsets=offsets, scales=scales)


def _usual_miss(sums: np.ndarray) -> float:
    """The mean, with the few wildest cut down to size."""
    misses = (
        np.sort(np.abs(sums[np.isfinite(sums)] - np.nanmedian(sums)))
        if np.isfinite(sums).any()
        else np.ones(1)
    )
    return float(misses.clip(max=misses[-1 - len(misses) // 200]).mean()) + 1e-4


def _tightest(
    training: Training, column: int, values: np.ndarray, loosest: float = LOOSEST
) -> Formula | None:
    """The better of a column's sum and its product, if either is tight enough."""
    related = dict.fromkeys([column, *training.links.related(column)])
    numbers = [member for member in related if training.columns[member].is_number]
    # Two dates that make a duration are judged as one.
    members = np.array(
        [
            n
            for n in numbers
            if (column, n) not in training.settled or training.columns[n].kind is not Kind.DATE
        ]
    )
    if len(members) < 2:
        return None
    values = values[members, : STRUCTURE_ROWS // 4]
    counts = np.unique(values[0], return_counts=True)[1]
    # Columns that are mostly one value, or have only a few, agree by accident.
    if len(counts) <= COMMON_ROWS or counts.max() > counts.sum() / 2:
        return None
    zeros = np.array([training.columns[member].zero for member in members], np.float32)
    has_log = np.isfinite(zeros) & (np.mean(values < zeros[:, None], 1) < EXACT)
    is_date = np.array([training.columns[member].kind is Kind.DATE for member in members])
    is_smooth = len(counts) > 2 * ROWS_PER_TERM

    best, tightest = None, loosest
    for in_logs in (False, True) if has_log[0] and has_log.sum() > 1 else (False,):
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
