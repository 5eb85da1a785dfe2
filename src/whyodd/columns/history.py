"""What the earlier rows of a log say of some cells. `series.fleet` works it out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class History(NamedTuple):
    """Values and sizes are on the scale of `Cells.values`."""

    # These are (rows,).
    machines: np.ndarray
    tags: np.ndarray  # in a log with one reading a line, its sensor. It then has only that one
    places: np.ndarray  # how many rows of the same machine came before
    times: np.ndarray  # seconds
    waits: np.ndarray  # since the row before
    alarms: np.ndarray  # 0 for a usual row, and 1 where one in 1,000 is flagged
    onset_rows: np.ndarray  # the row at which the fault began, if there is one
    onsets: np.ndarray  # the time of that row
    # These are (sensors, rows).
    values: np.ndarray
    changes: np.ndarray  # from the row before
    steady: np.ndarray  # the seconds for which the value has not changed, or has been blank
    absent: np.ndarray  # the seconds for which it has been blank, or was until this row
    frozen: np.ndarray  # above 1 if that is longer than a working sensor holds this value
    residuals: np.ndarray  # the value less the expected one
    spreads: np.ndarray  # the usual size of a residual
    has_moved: np.ndarray  # to a level that the fit never saw, and that now counts as normal
    settles: np.ndarray  # at such a level, from the next row on
    blame: np.ndarray  # nats, mostly of the last few rows
    rough: np.ndarray  # nats of the roughness
    nats: np.ndarray  # in the view and the window in which the sensor is farthest out
    view: np.ndarray  # that view
    length: np.ndarray  # the rows in that window
    size: np.ndarray  # the sensor's mean there

    def take(self, rows: np.ndarray | slice) -> "History":
        return History(*(array[..., rows] for array in self))

    @classmethod
    def join(cls, parts: Sequence["History"]) -> "History":
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate(arrays, -1) for arrays in zip(*parts, strict=True)))

    def of_sensors(self, tags: np.ndarray, rows: np.ndarray) -> "History":
        """For a log with one reading a line: each line's own sensor in its own row."""
        lines = (array[rows] if array.ndim == 1 else array[tags, rows][None] for array in self)
        return History(*lines)._replace(tags=tags)

    def widened(self, sensors: int) -> tuple["History", np.ndarray]:
        """The reverse, for the lines of one machine. Also the row that each went into."""
        _, firsts, rows = np.unique(self.places, return_index=True, return_inverse=True)

        def spread_out(lines: np.ndarray, name: str) -> np.ndarray:
            blank = np.nan if name in ("values", "changes", "residuals", "spreads") else 0
            wide = np.full((sensors + 1, len(firsts)), blank, lines.dtype)
            wide[self.tags, rows] = lines[0]
            return wide[:-1]  # the last took the lines of unknown tags

        arrays = zip(self, self._fields, strict=True)
        return History(*(a[firsts] if a.ndim == 1 else spread_out(a, n) for a, n in arrays)), rows
