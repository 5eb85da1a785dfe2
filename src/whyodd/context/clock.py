"""The time at which each of a table's records was made."""

from typing import NamedTuple

import numpy as np

from whyodd.columns import Cells, Kind
from whyodd.columns.calendars import DAY
from whyodd.columns.identifiers import name_words
from whyodd.context.drift import unix_tick
from whyodd.thresholds import HABIT

# Such a date is a trait of somebody or a plan for later, and not the time of the record.
_NO_EVENT = {"birth", "birthdate", "birthday", "born", "dob", "due", "expiry", "expires"}


class Clock(NamedTuple):
    """Columns are positions in `schema.judged`."""

    time: int
    time_of_day: int | None = None  # where `time` has only the date
    scale: float = 1.0  # the seconds in one count of `time`
    tick: float = 0.0  # the seconds that times are rounded to

    @property
    def columns(self) -> list[int]:
        return [self.time] if self.time_of_day is None else [self.time, self.time_of_day]

    def times(self, cells: Cells) -> np.ndarray:
        """Seconds since 1970 (rows,); NaN where there is none."""
        times = cells.readings(self.time).astype(float) * self.scale
        if self.time_of_day is None:
            return times
        return times + cells.readings(self.time_of_day).astype(float) % DAY


def find_clock(cells: Cells, name: str | None = None) -> Clock | None:
    """From rows in file order. Of several dates, it is the one that the rows are best sorted by."""
    clocks = [
        _clock(cells, place)
        for place, column in enumerate(cells.columns)
        if column.kind is Kind.DATE or (column.kind is Kind.NUMBER and unix_tick(column))
        if column.name == name or (name is None and not _NO_EVENT & {*name_words(column.name)})
    ]
    filled = [clock for clock in clocks if np.isnan(clock.times(cells)).mean() < HABIT or name]
    return max(filled, key=lambda clock: _sortedness(clock.times(cells)), default=None)


def _clock(cells: Cells, place: int) -> Clock:
    column = cells.columns[place]
    if column.kind is Kind.NUMBER:
        scale = unix_tick(column)
        return Clock(place, scale=scale, tick=column.step * column.unit * scale)
    tick = column.step * column.unit
    beside = [p for p in (place + 1, place - 1) if 0 <= p < len(cells.values)]
    beside = [p for p in beside if cells.columns[p].kind is Kind.TIME]
    if round(tick) == DAY and beside:
        time_of_day = cells.columns[beside[0]]
        return Clock(place, beside[0], tick=round(time_of_day.step * time_of_day.unit))
    return Clock(place, tick=round(tick))


def _sortedness(times: np.ndarray) -> float:
    """Rounded, so that of two dates that are about as well in order, the first is taken."""
    waits = np.diff(times[np.isfinite(times)])
    later, earlier = np.sum(waits > 0), np.sum(waits < 0)
    return round(max(later, earlier) / max(later + earlier, 1), 1)
