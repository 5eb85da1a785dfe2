"""A table whose rows are readings in time order: which of its columns say what."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from whyodd.columns import Cells, Column, State
from whyodd.columns.calendars import DAY
from whyodd.columns.keys import keys_of
from whyodd.series.readings import Readings

_OFFSET = r"\d:\d\d(?:[.,]\d+)? ?([-+]\d\d):?(\d\d)?\s*$"
FINEST_GRAIN = 1e-3  # of a column's unit. A finer rounding changes nothing


@dataclass(frozen=True)
class Log:
    """Columns are positions in `schema.judged`."""

    time: int
    clock: int | None = None  # the time of day, where `time` has only the date
    tick: float = 1.0  # the seconds in one count of `time`
    is_dated: bool = True  # or else `time` is a plain count, such as of cycles
    by: int | None = None  # names the machine
    sensors: tuple[int, ...] = ()
    modes: tuple[tuple[int, int], ...] = ()  # a category, and one of its levels
    zone: str | None = "UTC"  # of the cycles. None takes the offset that each time is written with
    is_slow: bool = False  # daily figures, or slower ones
    # With one reading a line, `sensors` has just the column of values, and `tag` says whose it is.
    tag: int | None = None
    tags: tuple[Column, ...] = ()  # each sensor, as the column that it would be in a wide table
    rarities: tuple[float, ...] = ()  # the rows of that table for each of its readings

    def columns(self, judged: Sequence[Column]) -> Sequence[Column]:
        """One for each sensor."""
        return self.tags or [judged[place] for place in self.sensors]

    def place(self, sensor: int) -> int:
        """The column that holds a sensor's readings."""
        return self.sensors[0 if self.tags else sensor]

    def times(self, cells: Cells) -> np.ndarray:
        times = cells.readings(self.time).astype(float) * self.tick
        return (
            times if self.clock is None else times + cells.readings(self.clock).astype(float) % DAY
        )

    def machines(self, cells: Cells) -> np.ndarray:
        if self.by is None or not cells.has(self.by):
            return np.zeros(len(cells), np.uint64)
        return cells.keys(self.by)

    def read(self, cells: Cells) -> Readings:
        values = cells.values[list(self.sensors)].astype(np.float64)
        grains, tags = np.zeros(values.shape, np.float32), np.zeros(len(cells), np.int16)
        if self.tag is None:
            for line, place in enumerate(self.sensors):
                if (column := cells.columns[place]).drifts:  # its steps need every digit
                    values[line] = (cells.readings(place) - column.centre) / column.unit
                grains[line] = _grains(column, values[line])
        else:
            tags, readings = self._tags(cells, self.tag), cells.readings(self.sensors[0])
            values[:] = np.nan
            for sensor, column in enumerate(self.tags):
                lines = np.flatnonzero(tags == sensor)
                lines = lines[~np.isin(readings[lines], getattr(column, "codes", ()))]
                values[0, lines] = (readings[lines] - column.centre) / column.unit
                grains[0, lines] = _grains(column, values[0, lines])
        modes = np.array([cells.values[place] == level for place, level in self.modes], bool)
        modes, times = modes.reshape(len(self.modes), len(cells)), self.times(cells)
        clock, machines = times + self._offsets(cells, times), self.machines(cells)
        return Readings(cells.context.rows, times, clock, machines, tags, values, grains, modes)

    def for_row_checks(self, cells: Cells, unsettled: np.ndarray) -> Cells:
        """Without what says nothing in a row alone: its time, and the `unsettled` readings.

        That is a mask (sensors, rows). A new machine is no fault either.
        """
        values, states = cells.values.copy(), cells.states.copy()
        if self.is_slow:  # within the fitted period, these are rows like those of any table
            unsettled = unsettled & np.isnan(values[self.time])
        values[[self.time, self.time if self.clock is None else self.clock]] = np.nan
        sensors = list(self.sensors)
        values[sensors] = np.nan if self.tags else np.where(unsettled, np.nan, values[sensors])
        if self.by is not None and self.by < len(states):
            values[self.by, states[self.by] == State.NEW] = np.nan
            states[self.by, states[self.by] == State.NEW] = State.OUT_OF_PERIOD
        return replace(cells, values=values, states=states)

    def _tags(self, cells: Cells, place: int) -> np.ndarray:
        """Each line's sensor, or -1 for one that the fit never saw."""
        known = keys_of(cells.columns[place], pl.Series([column.name for column in self.tags]))
        keys = pl.Series(cells.keys(place) if cells.has(place) else np.zeros(len(cells), np.uint64))
        sensors = keys.replace_strict(known, np.arange(len(known)), default=-1)
        return sensors.to_numpy().astype(np.int16)

    def _offsets(self, cells: Cells, times: np.ndarray) -> np.ndarray | float:
        """The seconds by which the local clock is ahead of UTC."""
        if self.zone == "UTC" or not cells.has(self.time):
            return 0.0
        typed = cells.typed(self.time)
        if zone := self.zone or getattr(typed.dtype, "time_zone", None):
            if typed.dtype == pl.Datetime and not getattr(typed.dtype, "time_zone", None):
                return 0.0  # these times are by the local clock already
            moments = pl.Series(times, nan_to_null=True).cast(pl.Int64, strict=False)
            local = pl.from_epoch(moments).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
            offsets = local.dt.base_utc_offset() + local.dt.dst_offset()
            return offsets.dt.total_seconds().fill_null(0).to_numpy()
        parts = typed.cast(pl.String).str.extract_groups(_OFFSET).struct.unnest()
        hours, minutes = parts.cast(pl.Int32).fill_null(0).to_numpy().T
        return hours * 3600 + np.sign(hours) * minutes * 60


def zone_of(times: pl.Series) -> str | None:
    """For `Log.zone`."""
    if times.dtype == pl.String and times.str.contains(_OFFSET).any():
        return None
    return getattr(times.dtype, "time_zone", None) or "UTC"


def _grains(column: Column, values: np.ndarray) -> np.ndarray:
    """What each value is rounded to, if it has fewer decimals than its column; else 0.

    A zero says nothing of that, and gives NaN.
    """
    grains, sizes = np.zeros(len(values), np.float32), values + column.centre / column.unit
    noise = 2e-7 * (np.abs(values) + 1)  # of a float32
    for grain in 10.0 ** np.arange(-9, 1) / column.unit:
        if grain > max(2 * column.step, FINEST_GRAIN):
            grains[np.abs(sizes - grain * np.rint(sizes / grain)) < noise] = grain
    grains[np.abs(sizes) < noise] = np.nan
    return grains
