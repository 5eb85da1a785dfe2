"""What the earlier rows of a log say of some cells. `series.fleet` works it out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class History(NamedTuple):
    """Values and sizes are on the scale of `Cells.values`."""

    # These are (rows,).
    machines: np.ndarray
    places: np.ndarray  # how many rows of the same machine came before
    times: np.ndarray  # seconds
    waits: np.ndarray  # since the row before
    alarms: np.ndarray  # 0 for a usual row, and 1 where one in 1,000 is flagged
    # These are (sensors, rows).
    values: np.ndarray
    changes: np.ndarray  # from the row before
    steady: np.ndarray  # the seconds for which the value has not changed, or has been blank
    residuals: np.ndarray  # the value less the expected one
    has_moved: np.ndarray  # to a level that the fit never saw, and that now counts as normal
    blame: np.ndarray  # nats, mostly of the last few rows
    rough: np.ndarray  # nats of the roughness
    nats: np.ndarray  # in the view and the window in which the sensor is farthest out,
    view: np.ndarray  # which are these,
    length: np.ndarray
    size: np.ndarray  # and its mean there

    def take(self, rows: np.ndarray | slice) -> "History":
        return History(*(array[..., rows] for array in self))

    @classmethod
    def join(cls, parts: Sequence["History"]) -> "History":
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate(arrays, -1) for arrays in zip(*parts, strict=True)))
