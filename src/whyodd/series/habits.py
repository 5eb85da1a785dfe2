"""How each sensor is to be measured.

A sensor that wanders has no level to return to. Its **measure** is its step, and that of any other
sensor is its reading. Either is taken on a log scale if the noise grows with the level.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from whyodd.columns.calendars import DAY
from whyodd.series.blocks import mean_of_known, zeroed
from whyodd.series.pace import Pace
from whyodd.series.readings import Steps

LOG_GAIN = 0.005  # nats a row, by which a log scale must make the steps likelier


class Units(NamedTuple):
    """What the columns say of their sensors, on the scale of the values. Each is (sensors,)."""

    zeros: np.ndarray
    ones: np.ndarray  # the size of 1


class Habits(NamedTuple):
    """The arrays are (sensors,). A model from release 0.2.0 has only the first three fields."""

    wanders: np.ndarray
    counts: np.ndarray  # it only ever grows, so its step grows with the wait
    usual_wait: float
    zeros: np.ndarray | None = None
    knees: np.ndarray | None = None  # the distance from zero at which a log scale sets in, or 0
    turns: np.ndarray | None = None  # the full circle of an angle, or 0
    resets: np.ndarray | None = None  # (sensors, 24): the hours in which a counter starts afresh

    @classmethod
    def fit(cls, steps: Steps, units: Units, pace: Pace) -> Self:
        """As far as single steps tell. Which other sensors wander is left to the caller."""
        values, changes = steps.readings.values, steps.changes
        turns = _turns(values - units.zeros[:, None], changes, units.ones)
        up, down = changes > 0, changes < 0
        is_reset = _are_resets(steps, units.zeros) & (up.sum(1) > 5 * down.sum(1))[:, None]
        rises, falls = up.sum(1), (down & ~is_reset).sum(1)
        counts = (np.maximum(rises, falls) > 50 * np.minimum(rises, falls) + 10) & (turns == 0)
        hours = _hours(steps)
        resets = np.array([np.bincount(hours[rows], minlength=24) > 1 for rows in is_reset])
        resets[:, 0] = True  # the fit may be too short to have seen a month or a year end
        resets[resets.sum(1) > 6] = True  # it rolls over when it is full
        wanders = counts | (turns > 0)
        knees = _knees(values - units.zeros[:, None], changes) * (~wanders & pace.is_slow)
        return cls(wanders, counts, pace.usual, units.zeros, knees, turns, resets & counts[:, None])

    def scaled(self, values: np.ndarray) -> np.ndarray:
        """On each sensor's own scale."""
        return self._bent(values, np.arcsinh)

    def unscaled(self, values: np.ndarray) -> np.ndarray:
        return self._bent(values, lambda sizes: np.sinh(sizes.clip(-50, 50)))

    def _bent(self, values: np.ndarray, curve: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        if self.knees is None or self.zeros is None or not (is_bent := self.knees > 0).any():
            return values
        values, knees, zeros = values.copy(), self.knees[is_bent, None], self.zeros[is_bent, None]
        values[is_bent] = zeros + knees * curve((values[is_bent] - zeros) / knees)
        return values

    def strides(self, steps: Steps) -> np.ndarray:
        """The steps, as they would be after the usual wait."""
        values, strides = steps.readings.values, steps.changes.copy()
        if self.knees is not None and self.knees.any():
            strides = self.scaled(values) - self.scaled(values - strides)
        if self.turns is not None:
            turns = self.turns[is_angle := self.turns > 0, None]
            strides[is_angle] -= turns * np.rint(strides[is_angle] / turns)
        if self.resets is not None and self.zeros is not None and self.resets.any():
            strides[self.resets[:, _hours(steps)] & _are_resets(steps, self.zeros)] = np.nan
        waits = np.where(steps.waits > 0, steps.waits / self.usual_wait, np.nan)
        strides[self.counts] /= waits
        strides[self.wanders & ~self.counts] /= np.sqrt(np.fmax(waits, 1))
        return strides

    def measures(self, steps: Steps, strides: np.ndarray) -> np.ndarray:
        return np.where(self.wanders[:, None], strides, self.scaled(steps.readings.values))


def _are_resets(steps: Steps, zeros: np.ndarray) -> np.ndarray:
    """A counter that starts afresh loses most of what it had reached."""
    reached = steps.readings.values - steps.changes - zeros[:, None]
    return (reached > 0) & (steps.changes < -reached / 2)


def _hours(steps: Steps) -> np.ndarray:
    """Of the day. A step that passes midnight counts as at midnight."""
    seconds = zeroed(steps.readings.clock) % DAY
    return np.where(seconds <= steps.waits, 0, seconds // 3600).astype(int)


def _turns(sizes: np.ndarray, changes: np.ndarray, ones: np.ndarray) -> np.ndarray:
    """An angle spans one circle, in degrees or radians, and leaps from one end to the other."""
    low, high = np.fmin.reduce(sizes, 1), np.fmax.reduce(sizes, 1)
    found = np.zeros(len(sizes))
    for turn in 2 * np.pi * ones, 360 * ones:
        moves = np.abs(changes) / turn[:, None]
        is_circle = (high - low < 1.001 * turn) & (high - low > 0.9 * turn)
        is_circle &= (np.abs(low / turn) < 0.1) | (np.abs(low / turn + 0.5) < 0.1)
        leaps = (moves > 0.8).sum(1) > ((moves > 0.4) & (moves < 0.6)).sum(1)
        found = np.where(is_circle & leaps, turn, found)
    return found


def _knees(sizes: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Box and Cox's test: the scale on which the steps are likeliest, by Laplace's law."""
    positive = np.ma.masked_array(sizes, ~(sizes > 0))
    typical = np.exp(np.ma.log(positive).mean(1)).filled(1)
    least = np.log(mean_of_known(np.abs(changes))[:, 0] + 1e-30) - LOG_GAIN
    found = np.zeros(len(sizes))
    for knee in typical, typical / 4, typical / 16:
        now, before = sizes / knee[:, None], (sizes - changes) / knee[:, None]
        moves = mean_of_known(np.abs(np.arcsinh(now) - np.arcsinh(before)))[:, 0] * knee
        cost = np.log(moves + 1e-30) + mean_of_known(np.log(np.hypot(1, (now + before) / 2)))[:, 0]
        is_better = (cost < least) & (knee >= positive.min(1).filled(np.inf) / 16)
        found, least = np.where(is_better, knee, found), np.where(is_better, cost, least)
    return found * (np.fmin.reduce(sizes, 1) > -1e-3 * typical)
