"""Columns on a scale: numbers, dates and times of day."""

import datetime as dt
import math
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from whyodd.columns import measures
from whyodd.columns.calendars import DAY, read_dates, read_times, seconds
from whyodd.columns.column import Column, Kind, mark_changes
from whyodd.columns.numerals import CURRENCIES, NumberStyle
from whyodd.columns.spelling import BLANK_READINGS, distinct, level_key, spell
from whyodd.columns.states import State
from whyodd.thresholds import COMMON_ROWS

LIMIT = 1e12  # in units: far beyond any real reading, yet its square fits a float32
PLAUSIBLE_DRIFT = 548 * DAY  # 18 months
_OFFSET = re.compile(r":\d\d(?:[.,]\d+)?\s*(?:[AP]M\s*)?([-+])(\d\d):?(\d\d)?\s*$", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Quantity(Column, ABC):
    """A value is `(reading - centre) / unit`, where a reading is a number or seconds."""

    words: tuple[str, ...] = ()  # repeated text that stands for "no reading", such as "refused"
    # Dates and counters move on. These are the readings that the fit covered, and how far outside
    # them a later one may lie.
    start: float = 0.0
    end: float = 0.0
    drift: float = 0.0

    @property
    def drifts(self) -> bool:
        return bool(self.drift)

    @abstractmethod
    def convert(self, series: pl.Series) -> pl.Series:
        """Cells of any dtype as Float64 readings, null where there is none."""

    @abstractmethod
    def _scaled(self, ordered: np.ndarray) -> Self: ...

    def fitted(self, ordered: np.ndarray) -> Column:
        """This column with its scale set from its finite readings, sorted."""
        if len(ordered) < COMMON_ROWS:  # too few to learn from, and a model would give them away
            return Column(name=self.name, kind=Kind.EMPTY)
        return self._scaled(ordered)

    def mark(self, readings: np.ndarray, states: np.ndarray) -> None:
        """Give a state to the readings that are not to be used."""
        if self.drift:  # next month is neither odd nor anything that the model has seen
            outside = (readings < self.start) | (readings >= self.end)
            moved_on = outside & self._is_plausible(readings) & (states == State.OK)
            states[moved_on] = State.OUT_OF_PERIOD

    def _is_plausible(self, readings: np.ndarray) -> np.ndarray:
        return (readings >= self.start - self.drift) & (readings < self.end + self.drift)

    def readings(self, series: pl.Series, states: np.ndarray) -> np.ndarray:
        """Float64 readings. Cells that have none get a state that says why."""
        readings = self.convert(series).to_numpy()
        if np.isfinite(readings).all() and not self.missing:
            return readings
        states[np.isinf(readings)] = State.INFINITE
        blank = np.isnan(readings)
        states[blank] = State.MISSING
        only_nans = series.dtype.is_float() and isinstance(self, NumberColumn)
        if not only_nans and blank.sum() > series.null_count():
            spellings, positions = distinct(series.gather(np.flatnonzero(blank)))
            found = [self._state_of(level_key(cell)) for cell in spellings]
            states[blank] = np.array(found, np.uint8)[positions]
        if self.missing:
            states[np.isin(readings, self._missing_readings)] = State.MISSING
        return readings

    def read(self, series: pl.Series, values: np.ndarray, states: np.ndarray) -> None:
        readings = self.readings(series, states)
        self.mark(readings, states)
        np.multiply(readings - self.centre, 1 / self.unit, out=values, casting="same_kind")
        if not np.abs(values).max() <= LIMIT:
            values.clip(-LIMIT, LIMIT, out=values)
        if states.any():
            values[states != State.OK] = np.nan

    def stand_ins(self) -> list[str]:
        return list(map(repr, self.words))

    def _state_of(self, key: str) -> State:
        if key in BLANK_READINGS or key in self.missing:
            return State.MISSING
        return State.CODE if key in self.words else State.UNREADABLE

    @cached_property
    def _missing_readings(self) -> np.ndarray:
        """So that --missing -1 also matches -1.0 and -1,00."""
        return self.convert(pl.Series(self.missing, dtype=pl.String)).to_numpy()


@dataclass(frozen=True, kw_only=True)
class NumberColumn(Quantity):
    """Numbers, amounts and percentages. 12.5% reads as 12.5."""

    kind: Kind = Kind.NUMBER
    style: NumberStyle
    decimals: int | None = None
    codes: tuple[float, ...] = ()  # numbers that stand for "no reading"

    def convert(self, series: pl.Series) -> pl.Series:
        dtype = series.dtype
        if dtype == pl.Float64:
            return series
        if dtype.is_numeric() or dtype == pl.Boolean:
            return series.cast(pl.Float64)
        if dtype == pl.Duration:
            return seconds(series)
        return self.style.read(_as_text(series))

    def _scaled(self, ordered: np.ndarray) -> Self:
        ordered, codes = measures.split_codes(ordered)
        centre, unit = measures.centre_and_unit(ordered)
        decimals = measures.usual_decimals(ordered)
        step = 0.0 if decimals is None else 10.0**-decimals / unit
        return replace(self, centre=centre, unit=unit, step=step, decimals=decimals, codes=codes)

    def mark(self, readings: np.ndarray, states: np.ndarray) -> None:
        for code in self.codes:
            states[readings == code] = State.CODE
        super().mark(readings, states)

    def _is_plausible(self, readings: np.ndarray) -> np.ndarray:
        return super()._is_plausible(readings) & (readings >= min(self.start, 0))

    def read(self, series: pl.Series, values: np.ndarray, states: np.ndarray) -> None:
        super().read(series, values, states)
        if self.kind is Kind.CONSTANT:
            noise = 0 if self.centre.is_integer() else 1e-7 * abs(self.centre)  # of a float32
            mark_changes(np.abs(values) > noise, values, states)

    @property
    def is_amount(self) -> bool:
        """Whether it looks like money."""
        unit = (self.style.prefix or self.style.suffix).strip()
        is_named = re.search("amount|amt|total|price|cost|paid", self.name, re.IGNORECASE)
        return self.kind is Kind.NUMBER and (
            unit in CURRENCIES or (not unit and bool(is_named or self.decimals == 2))
        )

    def describe(self) -> str:
        if self.kind is Kind.CONSTANT:
            return f"constant, {self.format(0)}"
        return self._style_described() + ", growing" * self.drifts

    def _style_described(self) -> str:
        if self.style.duration:
            return "duration"
        unit = (self.style.prefix or self.style.suffix).strip()
        if unit == "%":
            return "percentage"
        if unit:
            return f"{'amount' if unit in CURRENCIES else 'number'} in {unit}"
        if self.decimals == self.style.places == 0:
            return "whole number"
        return "number, decimal comma" if self.style.decimal == "," else "number"

    def stand_ins(self) -> list[str]:
        return [*map(spell, self.codes), *super().stand_ins()]

    def format(self, value: float) -> str:
        if np.isnan(value):
            return "blank"
        offset = float(value) * self.unit
        number = self.centre + offset
        decimals = self.decimals
        if decimals is None:
            scale = abs(number) / 1000 if self.kind is Kind.CONSTANT else self.unit
            decimals = max(0, 3 - math.floor(math.log10(scale or 1)))
        decimals = max(decimals, self.style.places)
        if offset and math.isfinite(number) and abs(number) < 1e300:
            number = round(number, 6 - math.floor(math.log10(abs(offset))))  # a float32's digits
        return self.style.write(number, decimals)

    def format_range(
        self, low: float, high: float, outsider: float = np.nan, cell: object = None
    ) -> str:
        first, last, outsider = self.to_user(np.array([low, high, outsider])).tolist()
        if low == high:
            steps = first / (self.step * self.unit) if self.step else 0.5
            noise = 1e-3 + 2e-7 * abs(low / (self.step or np.inf))  # of a float32
            return "about " * bool(abs(steps - np.rint(steps)) > noise) + self.format(low)
        if not 1e-9 < last - first < 1e15:
            return super().format_range(low, high)
        # Two digits of the range's width are all that an estimate deserves, or of a smaller end.
        sizes = [min(last - first, abs(end) or np.inf) for end in (first, last)]
        finest = 15 if self.decimals is None else self.decimals
        for digits in range(1, 16):
            decimals = [min(digits - math.floor(math.log10(size)), finest) for size in sizes]
            ends = round(first, decimals[0]), round(last, decimals[1])
            if not ends[0] <= outsider <= ends[1]:
                break
        needed = [next((n for n in range(15) if round(end, n) == end), 15) for end in ends]
        needed = [max(needed)] * 2 if decimals[0] == decimals[1] else needed
        places = [n and max(n, self.style.places) for n in needed]  # $4.30, and not $4.3
        return " to ".join(dict.fromkeys(map(self.style.write, ends, places)))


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
        return read_dates(_as_text(series), self.day_first, self.counted, self.first_year)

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
            text = _as_text(series.gather(rows))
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
            start, end, own = (moment.isoformat(" ")[:length] for moment in (first, last, odd))
            is_enough = (last - first).total_seconds() >= 10 * tick and not start <= own <= end
            if is_enough or tick <= self.tick:
                break
        offset = last.isoformat()[19:] if zone and tick < DAY else ""
        return " to ".join(dict.fromkeys([start, end])) + offset


@dataclass(frozen=True, kw_only=True)
class TimeColumn(Quantity):
    """Times of day, read as seconds since midnight."""

    kind: Kind = Kind.TIME
    tick: int = 0
    day_start: float = 0.0  # an earlier time is read as one of the next day

    def convert(self, series: pl.Series) -> pl.Series:
        is_text = series.dtype not in (pl.Time, pl.Duration)
        times = read_times(_as_text(series)) if is_text else seconds(series)
        return times + DAY * (times < self.day_start).cast(pl.Float64) if self.day_start else times

    def _scaled(self, ordered: np.ndarray) -> Self:
        start = measures.quietest_time(ordered)
        ordered = np.sort(ordered + DAY * (ordered < start))
        centre, unit = measures.centre_and_unit(ordered, fallback=3600)
        tick = min(measures.usual_tick(ordered), 3600)
        return replace(self, centre=centre, unit=unit, step=tick / unit, tick=tick, day_start=start)

    def describe(self) -> str:
        return "time of day"

    def to_user(self, values: np.ndarray) -> np.ndarray:
        """Hours since midnight."""
        return super().to_user(values) / 3600

    def format(self, value: float) -> str:
        if np.isnan(value):
            return "blank"
        last = self.day_start + DAY - max(self.tick, 1)
        reading = np.clip(super().to_user(np.array(value)), self.day_start, last)
        return str(_moments(reading, self.tick))[11 : 16 if self.tick >= 60 else 19]


def as_constant(column: Column, ordered: np.ndarray) -> Column:
    """`column` as a constant, if enough rows show that it is one."""
    if len(ordered) >= COMMON_ROWS and ordered[0] == ordered[-1]:
        return replace(column, kind=Kind.CONSTANT, step=0.0)
    return column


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


def _as_text(series: pl.Series) -> pl.Series:
    if series.dtype.is_float():
        return series.cast(pl.String).str.strip_suffix(".0")
    return series if series.dtype == pl.String else series.cast(pl.String)
