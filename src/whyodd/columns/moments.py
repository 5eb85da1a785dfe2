"""Columns of dates, and of times of day."""

import datetime as dt
import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from whyodd.columns import measures
from whyodd.columns.calendars import (
    DAY,
    read_compact_times,
    read_counts,
    read_dates,
    read_times,
    seconds,
)
from whyodd.columns.column import Kind
from whyodd.columns.quantities import LIMIT, PLAUSIBLE_DRIFT, Quantity, as_string
from whyodd.columns.states import State

# Release 0.2.0 took the times of day in a workbook of the 1904 system for moments of this day.
_FIRST_DAY_OF_1904 = -24_107 * DAY, -24_106 * DAY
_OFFSET = re.compile(r":\d\d(?:[.,]\d+)?\s*(?:[AP]M\s*)?([-+])(\d\d):?(\d\d)?\s*$", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class DateColumn(Quantity):
    """Points in time, read as seconds since 1970 (UTC)."""

    kind: Kind = Kind.DATE
    day_first: bool | None = None
    counted: bool = False  # whether a plain number is a spreadsheet's day or a Unix time
    first_year: int | None = None  # of the hundred that a two-digit year stands for
    tick: int = 0

    def convert(self, series: pl.Series) -> pl.Series:
        if series.dtype in (pl.Date, pl.Datetime):
            return seconds(series)
        if self.counted and series.dtype.is_numeric() and not (series < 1e8).any():
            return read_counts(series)  # Unix times, which need not be spelled out first
        text = as_string(series)
        moments = read_dates(text, self.day_first, self.counted, self.first_year)
        if (self.start, self.end) == _FIRST_DAY_OF_1904:
            return moments.fill_null(self.start + read_times(text))
        return moments.cast(pl.Float64)  # an empty series comes back without a type

    def _scaled(self, ordered: np.ndarray) -> Self:
        centre, unit = measures.centre_and_unit(ordered, fallback=30 * DAY)
        tick = measures.usual_tick(ordered)
        start, end = measures.period(ordered, DAY)
        scaled = replace(self, centre=centre, unit=unit, step=tick / unit, tick=tick)
        return replace(scaled, start=start, end=end, drift=max(PLAUSIBLE_DRIFT, end - start))

    def read(self, series: pl.Series, values: np.ndarray, states: np.ndarray) -> None:
        super().read(series, values, states)
        if self.day_first is None and len(rows := np.flatnonzero(states == State.UNREADABLE)):
            # The fit dates never settled the order in 01/02/2026, so only its year is judged.
            text = as_string(series.gather(rows))
            one, other = (
                read_dates(text, order, first_year=self.first_year).to_numpy()
                for order in (True, False)
            )
            plausible = self._is_plausible(one) | self._is_plausible(other)
            far = np.isfinite(one) & ~plausible
            states[rows[plausible]], states[rows[far]] = State.OUT_OF_PERIOD, State.OK
            values[rows[far]] = (one[far] - self.centre) / self.unit

    def describe(self) -> str:
        order = {True: ", day first", False: ", month first", None: ""}[self.day_first]
        return ("date" if self.tick == DAY else "date and time") + order

    def to_user(self, values: np.ndarray) -> np.ndarray:
        return _moments(super().to_user(values), self.tick)

    def format(self, value: float) -> str:
        if np.isnan(value):
            return "blank"
        length = 10 if self.tick == DAY else 16 if self.tick >= 60 else 19
        return str(self.to_user(np.array(value)))[:length].replace("T", " ")

    def format_range(
        self, low: float, high: float, outsider: float = np.nan, cell: object = None
    ) -> str:
        zone = _zone_of(cell)
        moments = self.to_user(np.nan_to_num([low, high, outsider], nan=-LIMIT)).tolist()
        first, last, odd = (m.replace(tzinfo=dt.UTC).astimezone(zone or dt.UTC) for m in moments)
        # The coarsest form that still shows the range's width, and leaves the odd value outside.
        for tick, length in (DAY, 10), (60, 16), (1, 19):
            start, end, shown = (moment.isoformat(" ")[:length] for moment in (first, last, odd))
            shows_width = (last - first).total_seconds() >= 10 * tick
            if (shows_width and not start <= shown <= end) or tick <= self.tick:
                break
        offset = last.isoformat()[19:] if zone and tick < DAY else ""
        return " to ".join(dict.fromkeys([start, end])) + offset


@dataclass(frozen=True, kw_only=True)
class TimeColumn(Quantity):
    """Times of day, read as seconds since midnight."""

    kind: Kind = Kind.TIME
    tick: int = 0
    day_start: float = 0.0  # an earlier time is read as one of the next day
    compact: bool = False  # whether a plain number is a time, as 517 is 05:17

    def convert(self, series: pl.Series) -> pl.Series:
        is_text = series.dtype not in (pl.Time, pl.Duration)
        times = read_times(as_string(series)) if is_text else seconds(series)
        if self.compact and is_text:
            times = read_compact_times(as_string(series).str.strip_chars()).fill_null(times)
        return times + DAY * (times < self.day_start).cast(pl.Float64) if self.day_start else times

    def _scaled(self, ordered: np.ndarray) -> Self:
        start = measures.quietest_time(ordered)
        ordered = np.sort(ordered + DAY * (ordered < start))
        centre, unit = measures.centre_and_unit(ordered, fallback=3600)
        tick = min(measures.usual_tick(ordered), 3600)
        return replace(self, centre=centre, unit=unit, step=tick / unit, tick=tick, day_start=start)

    @property
    def limits(self) -> tuple[float, float]:
        first = (self.day_start - self.centre) / self.unit
        return first, first + (DAY - max(self.tick, 1)) / self.unit

    def describe(self) -> str:
        return "time of day"

    def to_user(self, values: np.ndarray) -> np.ndarray:
        """Hours since midnight."""
        return super().to_user(values) / 3600

    def format(self, value: float) -> str:
        if np.isnan(value):
            return "blank"
        reading = super().to_user(np.clip(value, *self.limits))
        return str(_moments(reading, self.tick))[11 : 16 if self.tick >= 60 else 19]


def _zone_of(cell: object) -> dt.tzinfo | None:
    """The time zone that a date was given in."""
    if isinstance(cell, str) and (offset := _OFFSET.search(cell)):
        hours, minutes = int(offset[2]) % 24, int(offset[3] or 0) % 60
        return dt.timezone(int(f"{offset[1]}1") * dt.timedelta(hours=hours, minutes=minutes))
    return getattr(cell, "tzinfo", None)


def _moments(readings: np.ndarray, tick: int) -> np.ndarray:
    tick = max(tick, 1)
    years_1_to_9999 = np.clip(readings, -62_135_424_000, 253_402_041_600)
    return (np.rint(years_1_to_9999 / tick) * tick).astype("datetime64[s]")
