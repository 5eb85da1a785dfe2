"""From departures to an alarm level: 0 for a usual row, and 1 where one in 1,000 is flagged."""

from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whyodd.series.gauges import Departure
from whyodd.series.rolling import RollingSum

BLOCK = 64  # rows
PEAKS = 0.75  # the quantile of the blocks' peaks that is taken. The rest may hold faults
BROAD, NARROW = 2.25, 2.2  # times that peak, at which the level is 1
DWELL = 6  # rows for which the departure must be lower, before an alarm falls
RECENT = 512  # rows
MOST_UNREST = 1.4


class AlarmRange(NamedTuple):
    """A measure's usual value, and how far above that an alarm begins."""

    usual: float
    reach: float

    @classmethod
    def fit(cls, values: np.ndarray, margin: float, least: float) -> Self:
        """By the peaks of blocks of time: one stir raises many rows, but only one peak."""
        size = max(min(BLOCK, len(values) // 5), 1)
        peaks = values[len(values) % size :].reshape(-1, size).max(1)
        usual = float(np.median(values))
        return cls(usual, margin * max(float(np.quantile(peaks, PEAKS)) - usual, least))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return (values - self.usual) / self.reach


class Alarm(NamedTuple):
    typical: float  # quick departure
    broad: AlarmRange
    narrow: AlarmRange

    @classmethod
    def fit(cls, departure: Departure) -> Self:
        typical = max(float(np.median(departure.quick)), 0.05)
        unrest = _unrest(departure.quick / typical, RollingSum(RECENT))
        broad = AlarmRange.fit(departure.quick / unrest, BROAD, least=0.1)
        return cls(typical, broad, AlarmRange.fit(departure.narrow / unrest, NARROW, least=1))


class Hysteresis:
    """One machine's alarm. Short windows raise it, and long ones hold it up."""

    def __init__(self, alarm: Alarm) -> None:
        self._alarm, self._rolling = alarm, RollingSum(RECENT)
        self._level, self._holds = 0.0, np.zeros(DWELL - 1)

    def __call__(self, departure: Departure) -> np.ndarray:
        alarm = self._alarm
        unrest = _unrest(departure.quick / alarm.typical, self._rolling)
        narrow = decisive(alarm.narrow(departure.narrow / unrest))
        raises = np.maximum(alarm.broad(departure.quick / unrest), narrow)
        holds = np.append(self._holds, np.maximum(alarm.broad(departure.broad / unrest), narrow))
        ceilings = sliding_window_view(holds, DWELL).max(1)
        levels = _held(self._level, raises, np.maximum(ceilings, raises))
        self._level, self._holds = float(levels[-1]), holds[len(raises) :]
        return levels


def alarm_nats(levels: np.ndarray) -> np.ndarray:
    """Minus the log of the chance that a clean row is as high."""
    return np.logaddexp(0, levels * np.log(999))


def decisive(levels: np.ndarray) -> np.ndarray:
    """For a measure that flags well but ranks badly: it has a say only from about 1."""
    return 1 + np.minimum(4 * (levels - 1), 0.3 * (levels - 1))


def _held(level: float, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """Each level is the one before, clipped. Two clips make one, so this takes few passes.

    >>> _held(0, np.array([5, 1, 1, 1]), np.array([5, 9, 3, 9]))
    array([5, 5, 3, 3])
    """
    bounds, step = np.stack([lows, highs]), 1
    while step < len(lows):
        bounds[:, step:] = bounds[:, :-step].clip(*bounds[:, step:])
        step *= 2
    return np.clip(level, *bounds)


def _unrest(departures: np.ndarray, rolling: RollingSum) -> np.ndarray:
    """A machine that has been unsettled for long must do somewhat more to raise an alarm."""
    recent = rolling.extend(np.log(departures + 1e-3)).mean(RECENT)
    return np.exp(recent / 2 - 0.1).clip(1, MOST_UNREST)
