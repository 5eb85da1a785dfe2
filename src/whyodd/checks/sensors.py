"""A log's sensors, each judged by the rows before. See `series`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from whyodd.checks.check import (
    Certain,
    Check,
    Evidence,
    Expectation,
    Expectations,
    Follower,
    beyond_chance,
)
from whyodd.columns import Cells, Column
from whyodd.columns.history import History
from whyodd.context.log import Log
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.context.spans import duration
from whyodd.context.tags import TaggedFleet
from whyodd.series.alarm import alarm_nats
from whyodd.series.fleet import NOTABLE, Fleet
from whyodd.series.model import SeriesModel
from whyodd.series.readings import Readings
from whyodd.series.views import View
from whyodd.stored import stored_as

FIRST_WAITS = 200  # these say which way a log runs
BAND = 3.0  # usual spreads on either side of the expected value


@stored_as(series="watch")
@dataclass(frozen=True, eq=False)
class Sensors(Check):
    """A `line` is a place among a history's sensors. With one reading a line, it is always 0."""

    log: Log
    series: SeriesModel

    @property
    def running_total(self) -> Self:
        return self

    def read(self, cells: Cells) -> Readings:
        return self.log.read(cells)

    def runs_forward(self, first: Readings) -> bool:
        """A few rows out of order are faults, and no reason to sort."""
        if self.log.tags and (np.diff(first.tags) == 0).sum() > 0.9 * len(first.tags):
            return False  # one tag comes after another
        waits = first.waits()
        waits = waits[waits != 0][:FIRST_WAITS] if len(waits) else np.diff(first.times)
        return bool((waits < 0).sum() <= len(waits) / 10)

    def start(self, jobs: int | None) -> Follower:
        return TaggedFleet(self.series, jobs) if self.log.tags else Fleet(self.series, jobs)

    def prepare(self, cells: Cells) -> Cells:
        history = cells.context.history
        assert history
        unsettled = history.has_moved | self.series.habits.wanders[:, None]
        return self.log.for_row_checks(cells, unsettled)

    def assess(self, cells: Cells) -> Evidence:
        history = cells.context.history
        assert history
        nats = np.zeros_like(cells.values)
        # Short of an objection, the blame still says which sensor is the oddest.
        beyond = beyond_chance(history.blame, len(View) * len(self.series.habits.wanders))
        nats[list(self.log.sensors)] = np.maximum(beyond, history.blame / 10)
        return Evidence(nats, (Certain("history", alarm_nats(history.alarms)),))

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        history, lines = cells.context.history, {p: n for n, p in enumerate(self.log.sensors)}
        assert history
        found: Expectations = [None] * len(places)
        for asked, (place, row) in enumerate(places.tolist()):
            if history.nats[line := lines[place], row] >= NOTABLE:
                found[asked] = self.told(usual, history, line, row)
        return found

    def told(self, usual: ReferenceQuantiles, history: History, line: int, row: int) -> Expectation:
        """The expectation, without the values that the column could not hold."""
        column = self.column(usual.columns, history, line, row)
        expected, value = self.expectation(column, history, line, row), history.values[line, row]
        if not expected.ranges:
            return expected
        if self.log.tags:  # its range is not on the scale of the column of values
            words = column.format_range(*expected.ranges[0], value)
            said = f"{column.name} reached {column.format(value)}; expected {words}"
            return expected._replace(ranges=(), words=words, statement=expected.statement or said)
        possible = usual.possible(self.log.sensors[line], *expected.ranges[0])
        return expected._replace(ranges=possible or expected.ranges)

    def sensor(self, history: History, line: int, row: int) -> int:
        is_one_a_line = self.log.tags and len(history.values) == 1
        return int(history.tags[row]) if is_one_a_line else line

    def column(self, judged: Sequence[Column], history: History, line: int, row: int) -> Column:
        return self.log.columns(judged)[self.sensor(history, line, row)]

    def floor(self, usual: ReferenceQuantiles, sensor: int) -> float:
        """Below this, the sensor is never expected."""
        return -np.inf if self.log.tags else usual.floor(self.log.sensors[sensor])

    def usual_move(self, history: History, line: int, row: int) -> float:
        units = self.series.views.units[:, self.sensor(history, line, row), 0]
        stretch = np.nan_to_num(history.spreads[line, row] / units[View.LEVEL], nan=1)
        return float(units[View.ROUGHNESS] * stretch)  # a log scale stretches at higher levels

    def expectation(self, column: Column, history: History, line: int, row: int) -> Expectation:
        """Of one cell, by the view and the window in which it is farthest out."""
        sensor = self.sensor(history, line, row)
        value, change, residual, size = (
            float(array[line, row])
            for array in (history.values, history.changes, history.residuals, history.size)
        )
        length, view, name = history.length[line, row], history.view[line, row], column.name
        usually = f"it usually moves by {amount(column, self.usual_move(history, line, row))}"
        window = f" on average over its last {length} readings" * int(length > 1)
        if history.frozen[line, row] > 1:
            span = duration(history.steady[line, row], self.log.is_dated)
            said = f"{name} stayed at {column.format(value)} for {span}; {usually}"
            return Expectation(words="a change", kind="frozen", statement=said)
        if view == View.ROUGHNESS:
            said = f"{name} moved by {amount(column, size)}{window}; {usually}"
            return Expectation(words="its usual steps", kind="roughness", statement=said)
        habits, half = self.series.habits, BAND * float(history.spreads[line, row])
        wanders = habits.wanders[sensor]
        if abs(residual) > half and (length == 1 or not wanders):
            ranges = ((value - residual - half, value - residual + half),)
            if not wanders or (self.series.pace.is_slow and not habits.counts[sensor]):
                return Expectation(ranges, kind="jump" if wanders else "level")
            said = f"{name} {moved(column, change)} in one step; {usually}"
            return Expectation(ranges, kind="jump", statement=said)
        side = "above" if size > 0 else "below"
        what = f"{name}'s step" if wanders else name
        norm = "its forecast" if view == View.MISS else "what is usual"
        said = f"{what} was {amount(column, size)} {side} {norm}{window}"
        kind = "forecast" if view == View.MISS else "level"
        return Expectation(words="its usual course", kind=kind, statement=said)


def amount(column: Column, size: float) -> str:
    """A difference between two of a column's values, to two digits."""
    number = float(f"{abs(size) * column.unit:.2g}")
    return f"{number:,.0f}" if 10 <= number < 1e15 else f"{number:g}"


def moved(column: Column, change: float) -> str:
    if not change:
        return "did not move"
    return f"{'rose' if change > 0 else 'fell'} by {amount(column, change)}"
