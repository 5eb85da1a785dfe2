"""Numbers that other numbers nearly determine, such as a total, or a price times a quantity.

Soft bins are too coarse to see a total that is 3% off. So a number that is close to a weighted
sum of its related numbers, or of their logarithms, is also rebuilt that way.
"""

from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple, Self

import numpy as np

from whyodd.checks.check import CLEAR, Check, Evidence, Expectation, Signal, beyond_chance
from whyodd.checks.margins import rarity, sample_of
from whyodd.checks.training import STRUCTURE_ROWS, Training
from whyodd.columns import Cells, Kind
from whyodd.context.usual import Usual
from whyodd.distributions.curves import Curves
from whyodd.distributions.groups import sort_out
from whyodd.distributions.regression import EXACT, ROWS_PER_TERM, regress
from whyodd.networks.shapes import in_chunks, padded_columns, padded_size
from whyodd.thresholds import COMMON_ROWS

LOOSEST = 0.5  # the largest miss that makes a formula, as a share of the number's own spread


class Formula(NamedTuple):
    """A weighted sum that is about constant in normal rows."""

    columns: np.ndarray  # the first is the one that it rebuilds
    factors: np.ndarray  # the first is 1
    zeros: np.ndarray | None  # if logarithms are summed: where each column's true zero lies
    low: float = 0.0  # the sums that nearly all normal rows lie between
    high: float = 0.0

    @property
    def is_exact(self) -> bool:
        return self.high - self.low < EXACT

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(columns, rows) -> (rows,), NaN where a term is missing."""
        terms = values[self.columns]
        if self.zeros is not None:
            terms = _logs(terms, self.zeros)
        return (self.factors[:, None] * terms).cumsum(0)[-1]  # in one order, however many rows

    def allowed(self, row: np.ndarray) -> np.ndarray:
        """The lowest and highest value that the rest of a `row` (columns,) leaves for the first."""
        value = row[self.columns[0]].astype(np.float64)
        slack = np.array([self.low, self.high]) - self.sums(row[:, None].astype(np.float64))
        if self.zeros is None:
            return value + slack
        return self.zeros[0] + (value - self.zeros[0]) * np.exp(np.minimum(slack, 100))


@dataclass(frozen=True, eq=False)
class Formulas(Check):
    formulas: tuple[Formula, ...]
    curves: Curves  # of each one's sums

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        numbers = [place for place, column in enumerate(training.columns) if column.is_number]
        formulas = list(filter(None, (_tightest(training, column) for column in numbers)))
        if not formulas:
            return None
        sums = [formula.sums(training.values) for formula in formulas]
        samples = {}
        for place, formula in enumerate(formulas):
            # Sums get the noise that rounding adds, or an exact formula would flag a cent.
            noise = _rounding(training, formula) * training.rng.normal(size=len(training.cells))
            width = _least_width(training, formula, sums[place])
            samples[place] = sample_of(
                training, formula.columns[0], sums[place] + noise, 0, np.nan, width
            )
        groupings = sort_out(samples, training.trusted)
        for place, grouping in groupings.items():
            first, last = grouping.groups[0].values[[0, -1]]
            own = sums[place][(sums[place] >= first) & (sums[place] <= last)]
            low, high = np.quantile(own if len(own) else first, [0.005, 0.995]).tolist()
            formula = formulas[place] = formulas[place]._replace(low=low, high=high)
            if formula.is_exact:
                training.settled.update(permutations(formula.columns.tolist(), 2))
        return cls(tuple(formulas), Curves.fit(padded_size(len(formulas), 8), groupings))

    def assess(self, cells: Cells) -> Evidence:
        sums = np.array([formula.sums(cells.values) for formula in self.formulas])
        nats, widest, _ = in_chunks(rarity, self.curves, padded_columns(sums))
        misses = beyond_chance(nats[: len(sums)], len(cells.values))
        by_cell = np.zeros_like(cells.values)
        # All the terms of a formula miss alike, so its size says little about the culprit.
        by_cell[[formula.columns[0] for formula in self.formulas]] = np.minimum(misses, CLEAR)
        signal = Signal("miss", widest, 0.1, tests=len(cells.values))
        return Evidence(by_cell, (signal,), conflict=by_cell.max(0))

    def expect(self, cells: Cells, places: np.ndarray, usual: Usual) -> list[Expectation | None]:
        formulas = {formula.columns[0]: formula for formula in self.formulas}
        found: list[Expectation | None] = []
        for column, row in places:
            formula, (least, most) = formulas[column], usual.quantiles[column, [0, -1]]
            low, high = formula.allowed(cells.values[:, row])
            # A loose formula is known to hold only where the column has values.
            holds = formula.is_exact or (high >= least and low <= most)
            ranges = usual.possible(column, low, high) if holds else ()
            given = tuple(sorted(formula.columns[1:].tolist()))
            found.append(Expectation(ranges, given) if ranges else None)
        return found

    def dependencies(self) -> list[tuple[int, int]]:
        return [(own.columns[0], other) for own in self.formulas for other in own.columns[1:]]


def _tightest(training: Training, column: int) -> Formula | None:
    """The better of a column's sum and its product, if either is tight enough."""
    related = dict.fromkeys([column, *training.links.related(column)])
    members = np.array([member for member in related if training.columns[member].is_number])
    values = training.values[members, : STRUCTURE_ROWS // 4]
    counts = np.unique(values[0], return_counts=True)[1]
    # Columns that are mostly one value, or have only a few, agree by accident.
    if len(members) < 2 or len(counts) <= COMMON_ROWS or counts.max() > counts.sum() / 2:
        return None
    zeros = np.array([training.columns[member].zero for member in members], np.float32)
    has_log = np.isfinite(zeros) & (np.mean(values < zeros[:, None], 1) < EXACT)
    is_date = np.array([training.columns[member].kind is Kind.DATE for member in members])
    is_smooth = len(counts) > 2 * ROWS_PER_TERM

    best, tightest = None, LOOSEST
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


def _least_width(training: Training, formula: Formula, sums: np.ndarray) -> float:
    """Many rows may miss a loose formula by much of their column's width, and be no outliers."""
    low, high = np.nanquantile(sums, [0.1, 0.9])
    column = training.columns[formula.columns[0]]
    return 5 * column.step * (formula.zeros is None) if high - low < EXACT else 2.0


def _rounding(training: Training, formula: Formula) -> float:
    """The deviation of a sum that is due to its result's last digit. Whole numbers are exact."""
    column = training.columns[formula.columns[0]]
    is_whole = formula.zeros is None and column.step * column.unit >= 1
    step = column.step / (10 if is_whole else 2)
    # Values are centred on their median, so the zero's distance is their usual size.
    return max(step, 1e-5) if formula.zeros is None else max(step / max(-column.zero, 1), 5e-5)


def _logs(values: np.ndarray, zeros: np.ndarray) -> np.ndarray:
    sizes = values - zeros[:, None]
    return np.log(np.where(sizes > 1e-6 * np.abs(zeros[:, None]), sizes, np.nan))
