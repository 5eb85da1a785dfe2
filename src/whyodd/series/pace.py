"""How often a log is written to."""

from typing import NamedTuple, Self

import numpy as np

from whyodd.columns.calendars import DAY

MARGIN = 1.5  # times a wait that the log has had often enough


class Pace(NamedTuple):
    usual: float  # seconds from one row to the next
    longest: float  # beyond this, a wait is a gap

    @classmethod
    def fit(cls, waits: np.ndarray) -> Self:
        """Waits that keep coming, such as nights or weekends, are a habit and no gap."""
        waits = np.sort(waits[waits > 0])
        if not len(waits):
            return cls(1.0, float(np.finfo(np.float32).max))
        # A wait that is longer than all the usual ones together comes from a mistyped date.
        waits = waits[waits <= max(len(waits), 100) * np.median(waits)]
        habit = waits[-min(4 + len(waits) // 2000, len(waits) // 2 + 1)]
        usual = float(np.median(waits))
        # Where waits are uneven, the next longest is hard to foresee.
        return cls(usual, float(MARGIN * habit * np.clip(np.sqrt(habit / usual), 1, 2)))

    def is_broken(self, waits: np.ndarray) -> np.ndarray:
        return (waits > self.longest) | (waits < -self.usual)

    @property
    def is_slow(self) -> bool:
        """Whether the rows are daily, weekly or monthly figures."""
        return self.usual > 0.9 * DAY

    def without_summer_time(self, waits: np.ndarray, clock: np.ndarray) -> np.ndarray:
        """Times with no zone skip or repeat an hour, early on a Sunday in spring and in autumn."""
        rows = np.flatnonzero(np.abs(np.abs(waits - self.usual) - 3600) < self.usual / 2)
        if self.usual > 3600 or not len(rows):
            return waits
        days, seconds = np.divmod(clock[rows].astype(int), DAY)
        months = days.astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12 + 1
        is_change = (days % 7 == 3) & (seconds <= 4 * 3600) & np.isin(months, [3, 4, 9, 10, 11])
        waits = waits.copy()
        waits[rows[is_change]] = self.usual
        return waits
