"""A log's sensors, each judged by the rows before. See `series`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whyodd.checks.check import Certain, Check, Evidence, Expectation, Expectations, beyond_chance
from whyodd.columns import Cells, Column
from whyodd.columns.history import History
from whyodd.context.log import Log
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.context.spans import duration
from whyodd.series.alarm import alarm_nats
from whyodd.series.fleet import Fleet
from whyodd.series.model import SeriesModel
from whyodd.series.readings import Readings
from whyodd.series.views import View
from whyodd.stored import stored_as

BAND = 3.0  # usual spreads on either side of the expected value
NOTABLE = 4.0  # nats, below which there is nothing to say of a sensor


@stored_as(series="watch")
@dataclass(frozen=True, eq=False)
class Sensors(Check):
    log: Log
    series: SeriesModel

    @property
    def running_total(self) -> Self:
        return self

    def read(self, cells: Cells) -> Readings:
        return self.log.read(cells)

    def start(self, jobs: int | None) -> Fleet:
        return Fleet(self.series, jobs)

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
        beyond = beyond_chance(history.blame, len(View) * len(self.log.sensors))
        nats[list(self.log.sensors)] = np.maximum(beyond, history.blame / 10)
        return Evidence(nats, (Certain("history", alarm_nats(history.alarms)),))

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        history, lines = cells.context.history, {p: n for n, p in enumerate(self.log.sensors)}
        assert history
        found: Expectations = [None] * len(places)
        for asked, (place, row) in enumerate(places.tolist()):
            if history.nats[lines[place], row] >= NOTABLE:
                own = self.expectation(usual.columns[place], history, lines[place], row)
                possible = own.ranges and usual.possible(place, *own.ranges[0])
                found[asked] = own._replace(ranges=possible or own.ranges)
        return found

    def half_band(self, sensor: int) -> float:
        return BAND * float(self.series.views.units[View.LEVEL, sensor, 0])

    def usual_move(self, column: Column, sensor: int) -> str:
        return f"it usually moves by {amount(column, self.series.views.units[-1, sensor, 0])}"

    def is_frozen(self, history: History, sensor: int) -> np.ndarray:
        """(rows,)"""
        is_still = history.steady[sensor] >= 8 * self.series.pace.usual
        return is_still & np.isfinite(history.values[sensor]) & (history.rough[sensor] >= NOTABLE)

    def expectation(self, column: Column, history: History, sensor: int, row: int) -> Expectation:
        """Of one cell, by the view and the window in which it is farthest out."""
        own = history.take(slice(row, row + 1))
        value, change, residual, size = (
            float(array[sensor, 0]) for array in (own.values, own.changes, own.residuals, own.size)
        )
        length, view = own.length[sensor, 0], own.view[sensor, 0]
        name, usually = column.name, self.usual_move(column, sensor)
        window = f" on average over its last {length} readings" * int(length > 1)
        if self.is_frozen(own, sensor)[0]:
            span = duration(own.steady[sensor, 0], self.log.is_dated)
            said = f"{name} stayed at {column.format(value)} for {span}; {usually}"
            return Expectation(words="a change", kind="frozen", statement=said)
        if view == View.ROUGHNESS:
            said = f"{name} moved by {amount(column, size)}{window}; {usually}"
            return Expectation(words="its usual steps", kind="roughness", statement=said)
        wanders, half = self.series.habits.wanders[sensor], self.half_band(sensor)
        if abs(residual) > half and (length == 1 or not wanders):
            ranges = ((value - residual - half, value - residual + half),)
            if not wanders:
                return Expectation(ranges, kind="level")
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
