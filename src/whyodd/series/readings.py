"""A log's rows as arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whyodd.series.memory import Batch
from whyodd.series.pace import Pace


class Readings(NamedTuple):
    rows: np.ndarray  # (rows,) their positions in the table
    times: np.ndarray  # (rows,) seconds since 1970; NaN where there is none
    clock: np.ndarray  # (rows,) the same by the local clock
    machines: np.ndarray  # (rows,) a hash of each machine's name
    tags: np.ndarray  # (rows,) which sensor it is, in a log with one reading a line
    values: np.ndarray  # (sensors, rows) float64; NaN where there is no reading
    grains: np.ndarray  # (sensors, rows): what each is rounded to, if to fewer decimals than usual
    modes: np.ndarray  # (levels, rows): whether a category has that level

    def take(self, rows: np.ndarray | slice) -> "Readings":
        return Readings(*(array[..., rows] for array in self))

    @classmethod
    def join(cls, parts: Sequence["Readings"]) -> "Readings":
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate(arrays, -1) for arrays in zip(*parts, strict=True)))

    def by_machine(self) -> list[np.ndarray]:
        """Each machine's rows."""
        order = np.argsort(self.machines, kind="stable")
        machines = self.machines[order]
        return np.split(order, np.flatnonzero(machines[1:] != machines[:-1]) + 1)

    def in_time_order(self) -> np.ndarray:
        """The rows, machine by machine, oldest first."""
        return np.lexsort((self.times, self.machines))

    def in_order(self) -> "Readings":
        return self.take(self.in_time_order())

    def by_tag(self) -> "Readings":
        """With each tag of each machine as a machine of its own."""
        return self._replace(machines=self.machines + self.tags.astype(np.uint64))

    def waits(self) -> np.ndarray:
        """The seconds from each row to its machine's next, in no particular order."""
        order = np.argsort(self.machines, kind="stable")
        times, machines = self.times[order], self.machines[order]
        waits = np.diff(times)[machines[1:] == machines[:-1]]
        return waits[np.isfinite(waits)]


class Steps(NamedTuple):
    """Readings, each with how it differs from its machine's row before. NaN if there is none."""

    readings: Readings
    waits: np.ndarray  # (rows,) seconds
    changes: np.ndarray  # (sensors, rows)
    steady: np.ndarray  # (sensors, rows): seconds for which it has held its value, or been blank
    grains: np.ndarray  # (sensors, rows): the rounding that its last two values share

    @classmethod
    def of(cls, readings: Readings, batch: Batch, pace: Pace) -> "Steps":
        times, values = readings.times, readings.values
        waits, earlier = times - batch.before("times", times), batch.before("values", values)
        waits = pace.without_summer_time(waits, readings.clock)
        # One wrong time is one fault: the next row is held against the row before that.
        both = waits + batch.before("waits", waits)
        is_broken = pace.is_broken(waits) | np.isnan(waits)
        waits = np.where(is_broken & (both > 0) & ~pace.is_broken(both / 2), both / 2, waits)
        # Across a gap or a change of mode, a sensor may have gone anywhere.
        new_mode = readings.modes != batch.before("modes", readings.modes, default=False)
        is_afresh = is_broken | new_mode.any(0)
        changes = np.where(is_afresh, np.nan, values - earlier)
        is_same = (changes == 0) | np.isnan(values) & np.isnan(earlier) & ~np.isnan(waits)
        changes[:, (waits == 0) & is_same.all(0)] = np.nan  # a repeated row is no step
        elapsed = batch.total("elapsed", np.where(is_broken, pace.usual, waits))
        steady = elapsed - batch.filled("moved", np.where(is_same, np.nan, elapsed))
        # One round value is luck, or a dead sensor. Two in a row are a coarser export.
        grains = np.fmin(readings.grains, batch.before("grains", readings.grains))
        grains = batch.filled("shared grains", np.where(is_same, np.nan, grains))
        return cls(readings, waits, changes, steady.astype(np.float32), grains)

    def take(self, rows: np.ndarray | slice) -> "Steps":
        return Steps(self.readings.take(rows), *(array[..., rows] for array in self[1:]))
