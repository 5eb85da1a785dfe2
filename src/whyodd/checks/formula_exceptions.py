"""The rows that miss an exact formula for a reason, which another column gives.

Least squares leaves out the rows that fit worst. So it overlooks a term that is mostly zero, as an
attic is among the floors of a house, and a minority with its own rule, such as refunds.
"""

from collections.abc import Iterator

import numpy as np

from whyodd.checks.formula_search import Exemption, Formula
from whyodd.checks.segments import MINORITY
from whyodd.checks.training import STRUCTURE_ROWS, Training
from whyodd.columns import Kind
from whyodd.columns.quantities import LIMIT
from whyodd.distributions.groups import MINORITY_ROWS
from whyodd.distributions.regression import EXACT
from whyodd.thresholds import COMMON_ROWS, HABIT, SELDOM

LEAST_ROWS = 3  # that a number must explain. Any factor fits one, and two may agree by chance
MOST_ADDITIONS = 8


def completed(formula: Formula, training: Training, tolerance: float) -> Formula | None:
    """With its rare terms and its exemptions. A sum within `tolerance` of the usual one holds.

    None for two columns that are merely often equal, as a planned and an actual date are.
    """
    if np.mean(_misses(formula, training.values[:, :STRUCTURE_ROWS], tolerance) == 0) < HABIT:
        return formula  # it is a loose one
    for _ in range(MOST_ADDITIONS):
        misses = _misses(formula, training.values, tolerance)
        known = misses[np.isfinite(misses)]
        if np.count_nonzero(known) < LEAST_ROWS or np.count_nonzero(known) > len(known) / 2:
            return formula
        fuller = _with_term(formula, training, misses, tolerance)
        fuller = fuller or _with_exemption(formula, training, misses)
        if fuller is None:
            is_habit = np.count_nonzero(known) > max(SELDOM * len(known), COMMON_ROWS)
            return None if is_habit and _is_equality(formula, training) else formula
        formula = fuller
    return formula


def is_minority(formula: Formula, sums: np.ndarray, low: float, high: float) -> bool:
    """Whether the rows with sums from `low` to `high` are too many to be errors.

    Fewer are enough if they share one miss, which is a second rule, such as an unlisted discount.
    """
    known = sums[np.isfinite(sums)]
    misses = known[(known >= low) & (known <= high)] - np.median(known)
    if len(misses) < MINORITY_ROWS or np.ptp(np.quantile(known, [0.25, 0.75])) > EXACT:
        return False
    first, middle, last = np.quantile(misses, [0.25, 0.5, 0.75])
    tens = middle / np.log(10)
    if formula.in_logs and round(tens) and abs(tens - round(tens)) < 0.01:
        return False  # a slip of the unit, however many rows have it
    is_shared = last - first < abs(middle) / 20
    return len(misses) >= (SELDOM if is_shared else HABIT / 2) * len(known)


def _misses(formula: Formula, values: np.ndarray, tolerance: float) -> np.ndarray:
    """(rows,): 0 where the formula holds, and NaN where it says nothing."""
    sums = formula.sums(values)
    if np.isnan(sums).all():
        return sums
    misses = sums - np.nanmedian(sums)
    return np.where(np.abs(misses) <= tolerance + formula.slack(values), 0, misses)


def _is_equality(formula: Formula, training: Training) -> bool:
    if len(formula.columns) > 2 or formula.by is not None:
        return False
    first, second = (training.cells.readings(place) for place in formula.columns)
    return bool(np.sum(first == second) > np.isfinite(first - second).sum() / 2)


def _with_term(
    formula: Formula, training: Training, misses: np.ndarray, tolerance: float
) -> Formula | None:
    """With the number that puts most rows right, in proportion to how far it is from its median."""
    if formula.in_logs or formula.by is not None:
        return None
    best, most = None, LEAST_ROWS - 1
    for place, column in enumerate(training.columns):
        if column.kind is not Kind.NUMBER or place in formula.columns:
            continue
        term = training.values[place]
        has_term = (np.abs(term) > 0) & np.isfinite(misses)
        if not most < has_term.sum() <= 2 * np.count_nonzero(misses[has_term]):
            continue
        factor = -np.median(misses[has_term] / term[has_term])
        is_right = np.abs(misses + factor * term)[has_term] <= tolerance
        # Where the term is often blank, so is the sum, and an exemption checks more rows.
        is_filled = np.isnan(term).mean() < SELDOM
        if is_filled and is_right.mean() > 1 / 2 and is_right.sum() > most:
            columns, factors = np.append(formula.columns, place), np.append(formula.factors, factor)
            best = formula._replace(columns=columns, factors=factors.astype(np.float32))
            most = is_right.sum()
    return best


def _with_exemption(formula: Formula, training: Training, misses: np.ndarray) -> Formula | None:
    """Without the minority that holds most of the misses, if most of its rows miss."""
    values = training.values[:, np.isfinite(misses)]
    is_missed = misses[np.isfinite(misses)] != 0
    best, most = None, LEAST_ROWS - 1
    bar = np.log(1000 * len(training.columns))  # nats: 1 in 1,000, over all the columns tried
    for exemption in _minorities(formula, training, values[:, is_missed], len(is_missed)):
        is_exempt = exemption.covers(values)
        explained = np.sum(is_exempt & is_missed)
        is_telling = explained * np.log(0.5 / is_missed.mean()) > bar
        if is_telling and explained > max(most, is_exempt.sum() / 2):
            best, most = formula._replace(unless=(*formula.unless, exemption)), explained
    return best


def _minorities(
    formula: Formula, training: Training, missed: np.ndarray, rows: int
) -> Iterator[Exemption]:
    """Each level that many `missed` rows have, and either side of a number's usual value."""
    for place, column in enumerate(training.columns):
        values = missed[place][np.isfinite(missed[place])]
        if place == formula.columns[0] or len(values) < LEAST_ROWS:
            continue
        if column.is_category:
            least = max(COMMON_ROWS, MINORITY * rows)
            levels = np.flatnonzero(np.bincount(values.astype(int)) >= least)
            yield from (Exemption(place, level, level) for level in levels.tolist())
        elif column.kind is Kind.NUMBER:
            sides = (1e-9, LIMIT), (-LIMIT, -1e-9), (-LIMIT, LIMIT)  # the last is "not blank"
            yield from (Exemption(place, *side) for side in sides)
