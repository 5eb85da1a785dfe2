"""Numbers that other numbers nearly determine, such as a total, or a price times a quantity.

The column autoencoder's bins are too coarse to see a total that is 3% off. So each number is also
fitted as a weighted sum of its related numbers, or of their logarithms (`formula_search`). A row's
miss is then judged by how rare it is among all rows' misses, as `Margins` judges a value.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np

from whyodd.checks.check import (
    CLEAR,
    Chance,
    Check,
    Evidence,
    Expectation,
    Expectations,
    Priority,
    beyond_chance,
)
from whyodd.checks.formula_exceptions import completed, is_minority
from whyodd.checks.formula_search import Formula, find_formula
from whyodd.checks.segments import sample_of
from whyodd.checks.training import Training
from whyodd.columns import Cells, Schema
from whyodd.columns.hints import listed
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.distributions.curves import Curves
from whyodd.distributions.groups import Grouping, Sample, sort_out
from whyodd.distributions.regression import EXACT


@dataclass(frozen=True, eq=False)
class Formulas(Check):
    priority = Priority.ARITHMETIC

    formulas: tuple[Formula, ...]
    curves: Curves  # of each one's sums

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        numbers = [place for place, column in enumerate(training.columns) if column.is_number]
        found = filter(None, (find_formula(training, column) for column in numbers))
        # Within 4 deviations of its rounding, a formula counts as holding exactly.
        whole = (completed(each, training, 4 * _rounding(training, each)) for each in found)
        formulas = list(filter(None, whole))
        if not formulas:
            return None
        sums = [formula.sums(training.values) for formula in formulas]
        rng = training.rng("formulas")
        samples = {p: _sample(training, each, sums[p], rng) for p, each in enumerate(formulas)}
        groupings = sort_out(samples, training.trusted)
        for place, grouping in groupings.items():  # the range that reasons will call expected
            first, last = grouping.groups[0].values[[0, -1]]
            main = sums[place][(sums[place] >= first) & (sums[place] <= last)]
            low, high = np.quantile(main if len(main) else first, [0.005, 0.995]).tolist()
            formulas[place] = formulas[place]._replace(low=low, high=high)
        training.note(cls, *_minority_notes(training, formulas, groupings))
        return cls(tuple(formulas), Curves.fit(len(formulas), groupings))

    def assess(self, cells: Cells) -> Evidence:
        nats = self.curves(np.array([formula.misses(cells.values) for formula in self.formulas]))
        widest, width = nats.max(0), len(cells.values)
        # Past `CLEAR`, the size of a miss says no more about which cell is wrong.
        conflict = beyond_chance(widest, width).clip(max=CLEAR)
        by_cell, rows = np.zeros(cells.values.shape, np.float32), np.flatnonzero(conflict)
        by_cell[:, rows] = self._blame(beyond_chance(nats[:, rows], width).clip(max=CLEAR), width)
        return Evidence(by_cell, (Chance("miss", widest, width),), conflict=conflict)

    def _blame(self, misses: np.ndarray, width: int) -> np.ndarray:
        """From each formula's nats (formulas, rows) to each cell's (columns, rows).

        One wrong cell breaks the formula of every column that it is in, so those tie. Small votes
        part them: for a cell whose formulas all fail, and for a total rather than its parts.
        """
        by_cell, votes = np.zeros((2, width, misses.shape[1]), np.float32)
        for formula, miss in zip(self.formulas, misses, strict=True):
            result = formula.columns[0]
            by_cell[result] = miss
            votes[formula.columns] += (miss - CLEAR / 2) / 10  # negative where the formula holds
            if len(formula.factors) > 2 and max(formula.factors[1:]) < 0:  # it is a total
                votes[result] += 0.1
        return by_cell * np.exp(votes.clip(-2, 2) / CLEAR)

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        formulas = {formula.columns[0]: formula for formula in self.formulas}
        found: Expectations = []
        for column, row in places:
            formula, (least, most) = formulas[column], usual.quantiles[column, [0, -1]]
            low, high = formula.allowed(cells.values[:, row])
            # A loose formula is known to hold only where the column has values.
            holds = formula.is_exact or least <= (low + high) / 2 <= most
            ranges = usual.possible(column, low, high) if holds else ()
            found.append(Expectation(ranges, formula.inputs, kind="formula") if ranges else None)
        return found

    def accounts_for(self, schema: Schema) -> set[tuple[int, int]]:
        """The rows that a formula exempts are left to the network."""
        exact = [formula for formula in self.formulas if formula.is_exact and not formula.unless]
        return {pair for formula in exact for pair in permutations(formula.columns.tolist(), 2)}

    def dependencies(self) -> list[tuple[int, int]]:
        return [(each.columns[0], other) for each in self.formulas for other in each.inputs]


def _sample(
    training: Training, formula: Formula, sums: np.ndarray, rng: np.random.Generator
) -> Sample:
    # Sums get the noise that rounding adds, or an exact formula would flag a cent.
    noisy = sums + _rounding(training, formula) * rng.normal(size=len(sums))
    width = _least_width(training, formula, sums)
    sample = sample_of(training, formula.columns[0], noisy, least_width=width)

    def is_real(low: float, high: float) -> bool:
        return is_minority(formula, noisy, low, high) or sample.is_segment(low, high)

    return sample._replace(is_segment=is_real)


def _minority_notes(
    training: Training, formulas: list[Formula], groupings: Mapping[int, Grouping]
) -> list[str]:
    """One for each set of columns. It names no level, which may be a person."""
    notes: dict[frozenset[int], str] = {}
    for place, formula in enumerate(formulas):
        is_exempt = np.any([each.covers(training.values) for each in formula.unless], 0)
        rows = np.sum(is_exempt) + sum(len(group.values) for group in groupings[place].far)
        if rows and np.ptp(groupings[place].groups[0].values) < 2 * EXACT:
            names = [repr(training.columns[column].name) for column in sorted(formula.columns)]
            told = dict.fromkeys(repr(training.columns[e.column].name) for e in formula.unless)
            notes[frozenset(formula.columns)] = (
                f"{100 * rows / len(training.cells):.2g}% of rows do not follow the formula "
                f"between {listed(names, 'and')}"
                + (f", and {listed(list(told), 'or')} tells them apart" if told else "")
                + ". They are taken as normal."
            )
    return list(notes.values())


def _least_width(training: Training, formula: Formula, sums: np.ndarray) -> float:
    """What gaps between misses are measured against, however little the misses spread."""
    low, high = np.nanquantile(sums, [0.1, 0.9])
    if high - low >= EXACT:  # many rows may miss a loose formula by about their column's width
        return 2.0
    return 0 if formula.in_logs else 5 * training.columns[formula.columns[0]].step


def _rounding(training: Training, formula: Formula) -> float:
    """The standard deviation that a sum owes to the rounding of its result's last digit."""
    column = training.columns[formula.columns[0]]
    if formula.in_logs:  # values are centred on their median, so -zero is their usual size
        return max(column.step / 2 / max(-column.zero, 1), 5e-5)
    is_whole = column.is_whole or column.step * column.unit > 1  # then it may not be off by one
    return max(column.step / (10 if is_whole else 2), 1e-5)
