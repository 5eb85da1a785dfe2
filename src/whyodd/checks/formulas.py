"""Numbers that other numbers nearly determine, such as a total, or a price times a quantity.

Soft bins are too coarse to see a total that is 3% off. So a number that is close to a weighted
sum of its related numbers, or of their logarithms, is also rebuilt that way.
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
from whyodd.checks.margins import sample_of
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
        whole = (completed(each, training, 4 * _rounding(training, each)) for each in found)
        formulas = list(filter(None, whole))
        if not formulas:
            return None
        sums, rng = (
            [formula.sums(training.values) for formula in formulas],
            training.rng("formulas"),
        )
        samples = {
            place: _sample(training, each, sums[place], rng) for place, each in enumerate(formulas)
        }
        groupings = sort_out(samples, training.trusted)
        for place, grouping in groupings.items():
            first, last = grouping.groups[0].values[[0, -1]]
            main = sums[place][(sums[place] >= first) & (sums[place] <= last)]
            low, high = np.quantile(main if len(main) else first, [0.005, 0.995]).tolist()
            formulas[place] = formulas[place]._replace(low=low, high=high)
        training.note(cls, *_minority_notes(training, formulas, groupings))
        return cls(tuple(formulas), Curves.fit(len(formulas), groupings))

    def assess(self, cells: Cells) -> Evidence:
        nats = self.curves(np.array([formula.misses(cells.values) for formula in self.formulas]))
        widest, width = nats.max(0), len(cells.values)
        conflict = beyond_chance(widest, width).clip(max=CLEAR)
        by_cell, rows = np.zeros(cells.values.shape, np.float32), np.flatnonzero(conflict)
        # All the terms of a formula miss alike, so its size says little about the culprit.
        by_cell[:, rows] = self._blame(beyond_chance(nats[:, rows], width).clip(max=CLEAR), width)
        return Evidence(by_cell, (Chance("miss", widest, width),), conflict=conflict)

    def _blame(self, misses: np.ndarray, width: int) -> np.ndarray:
        """(formulas, rows) -> (columns, rows)"""
        by_cell, votes = np.zeros((2, width, misses.shape[1]), np.float32)
        for own, miss in zip(self.formulas, misses, strict=True):
            by_cell[own.columns[0]] = miss
            # The culprit is in every formula that fails. Else a total is likelier than its parts.
            votes[own.columns] += (miss - CLEAR / 2) / 10
            votes[own.columns[0]] += (len(own.factors) > 2 and max(own.factors[1:]) < 0) / 10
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
        return [(own.columns[0], other) for own in self.formulas for other in own.inputs]


def _sample(
    training: Training, formula: Formula, sums: np.ndarray, rng: np.random.Generator
) -> Sample:
    # Sums get the noise that rounding adds, or an exact formula would flag a cent.
    noisy = sums + _rounding(training, formula) * rng.normal(size=len(sums))
    width = _least_width(training, formula, sums)
    sample = sample_of(training, formula.columns[0], noisy, 0, np.nan, width)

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
            told = dict.fromkeys(
                repr(training.columns[each.column].name) for each in formula.unless
            )
            notes[frozenset(formula.columns)] = (
                f"{100 * rows / len(training.cells):.2g}% of rows do not follow the formula "
                f"between {listed(names, 'and')}"
                + (f", and {listed(list(told), 'or')} tells them apart" if told else "")
                + ". They are taken as normal."
            )
    return list(notes.values())


def _least_width(training: Training, formula: Formula, sums: np.ndarray) -> float:
    """Many rows may miss a loose formula by much of their column's width, and be no outliers."""
    low, high = np.nanquantile(sums, [0.1, 0.9])
    column = training.columns[formula.columns[0]]
    return 5 * column.step * (formula.zeros is None) if high - low < EXACT else 2.0


def _rounding(training: Training, formula: Formula) -> float:
    """The deviation of a sum that is due to its result's last digit. Whole numbers are exact."""
    column = training.columns[formula.columns[0]]
    is_whole = formula.zeros is None and (column.is_whole or column.step * column.unit > 1)
    step = column.step / (10 if is_whole else 2)
    # Values are centred on their median, so the zero's distance is their usual size.
    return max(step, 1e-5) if formula.zeros is None else max(step / max(-column.zero, 1), 5e-5)
