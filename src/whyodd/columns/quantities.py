"""What columns on a scale share: numbers, dates and times of day."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from whyodd.columns.calendars import DAY
from whyodd.columns.column import Column, Kind
from whyodd.columns.spelling import BLANK_READINGS, distinct, level_key
from whyodd.columns.states import State
from whyodd.thresholds import PRIVACY_FLOOR

LIMIT = 1e12  # in units: far beyond any real reading, yet its square fits a float32
PLAUSIBLE_DRIFT = 548 * DAY  # 18 months
REACH = 20  # times its drift that a reading may have moved on, if it is seen alone: 30 years


@dataclass(frozen=True, kw_only=True)
class Quantity(Column, ABC):
    """A value is `(reading - centre) / unit`, where a reading is a number or seconds."""

    words: tuple[str, ...] = ()  # repeated text that stands for "no reading", such as "refused"
    # Dates and counters move on. These are the readings that the fit covered, and how far they
    # may move in `PLAUSIBLE_DRIFT`. See `context.drift` and `totals.periods`.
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
        if len(ordered) < PRIVACY_FLOOR:  # too few to learn from, and a model would give them away
            return Column(name=self.name, kind=Kind.EMPTY)
        return self._scaled(ordered)

    def mark(self, readings: np.ndarray, states: np.ndarray) -> None:
        """Give a state to the readings that are not to be used."""
        if self.drift:  # next month is neither odd nor anything that the model has seen
            outside = (readings < self.start) | (readings >= self.end)
            moved_on = outside & self._is_plausible(readings) & (states == State.OK)
            states[moved_on] = State.OUT_OF_PERIOD

    def _is_plausible(self, readings: np.ndarray) -> np.ndarray:
        return (readings >= self.start - self.drift) & (readings < self.end + REACH * self.drift)

    def readings(self, series: pl.Series, states: np.ndarray) -> np.ndarray:
        """Float64 readings. Cells that have none get a state that says why."""
        readings = self.convert(series).to_numpy()
        if np.isfinite(readings).all() and not self.missing:
            return readings
        states[np.isinf(readings)] = State.INFINITE
        blank = np.isnan(readings)
        states[blank] = State.MISSING
        only_nans = series.dtype.is_float() and self.kind not in (Kind.DATE, Kind.TIME)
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


def as_string(series: pl.Series) -> pl.Series:
    if series.dtype.is_float():
        return series.cast(pl.String).str.strip_suffix(".0")
    return series if series.dtype == pl.String else series.cast(pl.String)
