"""A log's rows as arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Readings(NamedTuple):
    times: np.ndarray  # (rows,) seconds since 1970; NaN where there is none
    machines: np.ndarray  # (rows,) a hash of each machine's name
    values: np.ndarray  # (sensors, rows) float64; NaN where there is no reading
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

    @classmethod
    def of(cls, readings: Readings, before: Readings | None = None) -> "Steps":
        """For rows that come machine by machine. `before` is the one row before them."""
        both = Readings.join([before or readings.take(slice(1)), readings])
        waits, changes = np.diff(both.times), np.diff(both.values)
        is_first = both.machines[1:] != both.machines[:-1]
        is_first[:1] |= before is None
        waits[is_first] = np.nan
        # A change of mode moves the sensors, and is no fault.
        changes[:, is_first | (both.modes[:, 1:] != both.modes[:, :-1]).any(0)] = np.nan
        return cls(readings, waits, changes)

    def take(self, rows: np.ndarray | slice) -> "Steps":
        return Steps(self.readings.take(rows), self.waits[rows], self.changes[:, rows])
