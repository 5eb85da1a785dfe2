"""How long a sensor that works ever holds one value."""

from typing import NamedTuple, Self

import numpy as np

from whyodd.series.pace import Pace
from whyodd.series.readings import Steps

MARGIN = 4.0  # times a long hold of the fitted rows
REST = 64  # rows. Where it may hold a value for so long, a sensor is not too smooth, but at rest
LEAST_HOLDS = 20  # fewer say nothing of how long the next may be


class Holds(NamedTuple):
    """A sensor may rest for longer at its lowest value, nearest to zero and at its highest."""

    rests: np.ndarray  # (sensors, 3): those values, or NaN where it does not rest there
    longest: np.ndarray  # (sensors, 4) seconds: at each of them, and then at any other value

    @classmethod
    def fit(cls, steps: Steps, zeros: np.ndarray, pace: Pace, trusted: bool) -> Self:
        values, steady = steps.readings.values, steps.steady
        sizes = np.where(np.isnan(values), np.inf, np.abs(values - zeros[:, None]))
        smallest = values[np.arange(len(values)), sizes.argmin(1)]
        rests = np.stack([np.fmin.reduce(values, 1), smallest, np.fmax.reduce(values, 1)], 1)
        longest = np.zeros((len(rests), 4))
        for sensor, changes in enumerate(steps.changes):
            is_last = np.append(changes[1:] != 0, True) & np.isfinite((values + steady)[sensor])
            held, spans = values[sensor, is_last], steady[sensor, is_last] + pace.usual
            for rank, there in enumerate(held == rests[sensor, :, None]):
                if spans[there].sum() > spans.sum() / 2:  # a standby pump, or a count of errors
                    longest[sensor, rank] = np.inf
                elif (spans[there] > pace.usual).sum() > 1:
                    longest[sensor, rank] = _long(spans[there], trusted)
                else:
                    rests[sensor, rank] = np.nan
            others = spans[~np.isin(held, rests[sensor])]
            longest[sensor, -1] = _long(others, trusted) if len(others) >= LEAST_HOLDS else np.inf
        return cls(rests, MARGIN * np.maximum(longest, longest[:, -1:]))

    def judge(
        self, steps: Steps, pace: Pace, coarseness: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each hold as a multiple of the longest allowed, and where roughness says nothing.

        `coarseness` is the rounding of a later export, in usual steps.
        """
        values = steps.readings.values
        is_at = values == self.rests.T[..., None]
        limits = np.select(list(is_at), list(self.longest.T[:-1, :, None]), self.longest[:, -1:])
        limits = np.maximum(limits, (MARGIN * coarseness) ** 3 * pace.usual)
        frozen = np.where(np.isnan(values), 0, steps.steady / limits)
        is_resting = (steps.changes == 0) & ((frozen > 1) | (limits > REST * pace.usual))
        return frozen, is_resting | (np.asarray(coarseness) > 0.5)


def _long(spans: np.ndarray, trusted: bool) -> float:
    """Unless the rows are trusted, the longest few may be the very faults that are sought."""
    skipped = 0 if trusted else min(3 + len(spans) // 5000, len(spans) // 4)
    return float(np.sort(spans)[-1 - skipped])
