"""How often a log is written to."""

from typing import NamedTuple, Self

import numpy as np

from whyodd.series.readings import Steps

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
        habit = waits[-min(4 + len(waits) // 2000, len(waits) // 2 + 1)]
        usual = float(np.median(waits))
        # Where waits are uneven, the next longest is hard to foresee.
        return cls(usual, float(MARGIN * habit * np.clip(np.sqrt(habit / usual), 1, 2)))

    def is_broken(self, waits: np.ndarray) -> np.ndarray:
        return (waits > self.longest) | (waits < -self.usual)

    def unbroken(self, steps: Steps) -> Steps:
        """Across a gap, a sensor may have gone anywhere."""
        is_broken = self.is_broken(steps.waits)
        if not is_broken.any():
            return steps
        return steps._replace(changes=np.where(is_broken, np.nan, steps.changes))
