"""Columns that move on with time: dates, order numbers, meters.

A later file's readings lie outside the fitted period, which is no fault, so they go unjudged. But
in the fitted table itself such a reading is a stray, such as a wrong year. The model keeps a
hash of those rows, so they are judged in any company. `totals.periods` finds a later file's.
"""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from whyodd.columns import Cells, Column, Kind, Schema, State, measures
from whyodd.columns.calendars import DAY
from whyodd.columns.numbers import NumberColumn
from whyodd.columns.quantities import PLAUSIBLE_DRIFT, REACH, Quantity
from whyodd.networks.folds import row_hashes
from whyodd.thresholds import COMMON_ROWS, HABIT

_UNIX_SECONDS = 1e9, 2.2e9  # the years 2001 to 2039
_YEAR_NAME = re.compile(r"(fiscal|financial|tax|calendar)?.?(year|yr)|fy")
_PERIOD_NAME = re.compile(r"(fiscal|financial|tax|calendar)?.?(quarter|month|week|period)")


class Growth(NamedTuple):
    schema: Schema  # with a period for each number that only ever grows
    # Each meter with the category that names its machine. One machine's reading today is another's
    # next month, so the two say nothing about each other.
    unrelated: set[tuple[int, int]]


def find_growth(schema: Schema, cells: Cells) -> Growth:
    """From rows in file order."""
    numbers = [place for place, column in enumerate(schema.used) if column.kind is Kind.NUMBER]
    ticks = {place: tick for place in numbers if (tick := unix_tick(schema.used[place]))}
    dates = [place for place, column in enumerate(schema.used) if column.kind is Kind.DATE]
    machines = [p for p, c in enumerate(schema.used) if c.is_category and len(c.levels) > 1][:3]
    times = [*dates, *ticks][:2]
    orders = [_by_time(schema.used[p], cells.values[p], ticks.get(p, 1)) for p in times]
    orders.append(_Order(np.arange(len(cells)), seconds=None))
    # Each order is tried on all rows, and then on the commonest machine's, which stand for all.
    trials: list[tuple[_Order, np.ndarray, int | None]] = [(o, o.rows, None) for o in orders]
    trials += [(o, o.rows[cells.values[m, o.rows] == 0], m) for o in orders for m in machines]

    grown, unrelated = {}, set[tuple[int, int]]()
    for place in numbers:
        column, values = schema.used[place], cells.values[place]
        for order, rows, machine in trials:
            if place in ticks or _grows(values[rows], by_time=order.seconds is not None):
                # A file without dates is taken to be a month's.
                seconds = max(order.seconds or 30 * DAY, DAY)
                falls = order.seconds is not None and _falls(values[rows])
                grown[column.name] = _with_period(column, values, seconds, ticks.get(place), falls)
                unrelated |= set() if machine is None else {(place, machine), (machine, place)}
                break
    for column, values in zip(schema.used, cells.values, strict=True):
        if (drift := _calendar_drift(column)) and isinstance(column, Quantity):
            readings = np.rint(column.to_user(np.sort(values[np.isfinite(values)])))
            start, end = measures.period(readings, 1)
            grown[column.name] = replace(column, start=start, end=end, drift=drift)
    columns = tuple(grown.get(column.name, column) for column in schema.columns)
    return Growth(replace(schema, columns=columns) if grown else schema, unrelated)


def _calendar_drift(column: Column) -> float:
    """How far a number that gives its records' period moves in 18 months; 0 for any other."""
    name, digits = column.name.lower(), f"{column.centre:.0f}"
    if not isinstance(column, NumberColumn):
        return 0
    if _YEAR_NAME.fullmatch(name) and re.fullmatch(r"(19|20)\d\d", digits):
        return 1.5
    if column.kind is not Kind.CONSTANT:
        return 0
    if re.fullmatch(r"20\d\d(0[1-9]|1[0-2])([0-3]\d)?", digits):  # as 202601, or 20260131
        return 1.5 * 10 ** (len(digits) - 4)
    return 53 if _PERIOD_NAME.fullmatch(name) else 0


class _Order(NamedTuple):
    """One way to put the rows in time order."""

    rows: np.ndarray
    seconds: float | None  # that they span; None if it is only the file's order


def _by_time(column: Column, times: np.ndarray, tick: float) -> _Order:
    span = np.ptp(np.nanquantile(times, [0.01, 0.99])) * column.unit * tick
    return _Order(np.argsort(times, kind="stable"), float(span))


def _with_period(
    column: Column, values: np.ndarray, seconds: float, tick: float | None, falls: bool
) -> Column:
    """It may move on by as much as it would in the time that a date may."""
    assert isinstance(column, Quantity)
    readings = column.to_user(np.sort(values[np.isfinite(values)]))
    start, end = measures.period(readings, column.unit / 10)
    per_second = 1 / tick if tick else (end - start) / seconds
    drift = max(PLAUSIBLE_DRIFT * per_second, end - start)
    # Only higher readings get the long reach of later ones, so a countdown needs it in its drift.
    return replace(column, start=start, end=end, drift=drift * REACH if falls else drift)


def _falls(values: np.ndarray) -> bool:
    earlier, later = np.array_split(values[np.isfinite(values)], 2)
    return len(later) > 0 and bool(np.median(later) < np.median(earlier))


def unix_tick(column: Column) -> float:
    """The seconds in one count, if a column's numbers are Unix times within a few years; else 0."""
    for tick in (1, 1e-3, 1e-6, 1e-9):
        in_range = _UNIX_SECONDS[0] < column.centre * tick < _UNIX_SECONDS[1]
        if in_range and column.unit * tick < PLAUSIBLE_DRIFT:
            return tick
    return 0


def _grows(values: np.ndarray, by_time: bool) -> bool:
    """Whether the values climb, or fall, all along."""
    # Long strides, since the rows of one day, or of nearly one moment, may come in any order.
    marks = values[:: len(values) // 50 + 1]
    steps = np.diff(marks[np.isfinite(marks)])
    up, down = np.sum(steps > 0), np.sum(steps < 0)
    if up + down < max(2 * COMMON_ROWS - 1, len(steps) / 2) or min(up, down) > HABIT * (up + down):
        return False
    # A table that is sorted by a measure climbs too, but unevenly: it leaps at an end.
    strides = np.diff(np.nanquantile(values, np.linspace(0.01, 0.99, 15)))
    return by_time or bool(max(strides[0], strides[-1]) < 2.5 * np.median(strides))


def stray_keys(schema: Schema, cells: Cells) -> np.ndarray:
    """A hash (rows,) of each row's used cells, which gives none of them away."""
    hashes = row_hashes(_unmasked(schema, cells)[[column.is_number for column in schema.used]])
    for place, column in enumerate(schema.used):
        if column.is_category and len(cells) and cells.has(place):
            hashes = hashes * np.uint64(1_000_003) + cells.keys(place)
    return hashes


def with_strays_judged(schema: Schema, cells: Cells, strays: np.ndarray) -> Cells:
    """`cells` with the readings put back in the rows whose key is among `strays`."""
    if not len(strays):
        return cells
    rows = np.flatnonzero((cells.states == State.OUT_OF_PERIOD).any(0))
    rows = rows[np.isin(stray_keys(schema, cells.take(rows)), strays)]
    values = cells.values.copy()
    values[:, rows] = _unmasked(schema, cells.take(rows))
    return replace(cells, values=values)


def _unmasked(schema: Schema, cells: Cells) -> np.ndarray:
    values = cells.values.copy()
    for place in np.flatnonzero((cells.states == State.OUT_OF_PERIOD).any(1)).tolist():
        column, masked = schema.used[place], cells.states[place] == State.OUT_OF_PERIOD
        values[place, masked] = (cells.readings(place)[masked] - column.centre) / column.unit
    return values
