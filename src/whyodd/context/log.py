"""A table whose rows are readings in time order: which of its columns say what."""

from dataclasses import dataclass, replace

import numpy as np

from whyodd.columns import Cells, State
from whyodd.columns.calendars import DAY
from whyodd.series.readings import Readings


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
        for line, place in enumerate(self.sensors):
            if (column := cells.columns[place]).drifts:  # its steps need every digit
                values[line] = (cells.readings(place) - column.centre) / column.unit
        modes = np.array([cells.values[place] == level for place, level in self.modes], bool)
        modes = modes.reshape(len(self.modes), len(cells))
        return Readings(self.times(cells), self.machines(cells), values, modes)

    def for_row_checks(self, cells: Cells, unsettled: np.ndarray) -> Cells:
        """Without what says nothing in a row alone: its time, and the `unsettled` readings.

        That is a mask (sensors, rows). A new machine is no fault either.
        """
        values, states = cells.values.copy(), cells.states.copy()
        values[[self.time, self.time if self.clock is None else self.clock]] = np.nan
        values[list(self.sensors)] = np.where(unsettled, np.nan, values[list(self.sensors)])
        if self.by is not None and self.by < len(states):
            values[self.by, states[self.by] == State.NEW] = np.nan
            states[self.by, states[self.by] == State.NEW] = State.OUT_OF_PERIOD
        return replace(cells, values=values, states=states)
