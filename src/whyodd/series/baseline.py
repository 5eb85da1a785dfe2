"""What a sensor should read, given the machine, its mode, the hour and the weekday.

A sensor that wanders has no level to return to. Its **measure** is its step, and that of any other
sensor is its reading.
"""

from typing import NamedTuple, Self

import numpy as np

from whyodd.columns.hashing import WHOLE, bits_for, look_up, shortened
from whyodd.series.blocks import mean_of_known, ridge, zeroed
from whyodd.series.readings import Readings, Steps

DAY = 86_400
HARMONICS = 8  # of a day
GAIN = 0.95  # a richer cycle must bring the held-out error down to this share
WANDERING, WALKING = 0.3, 0.7  # see `_unrest`. A random walk has 0.1 as a rule, and plain noise 1


class Habits(NamedTuple):
    """How each sensor is measured. The arrays are (sensors,)."""

    wanders: np.ndarray
    counts: np.ndarray  # it only ever grows, so its step grows with the wait
    usual_wait: float

    @classmethod
    def fit(cls, steps: Steps, usual_wait: float, trusted: bool) -> Self:
        none = np.zeros(len(steps.changes), bool)
        residuals = Baseline.fit(steps, cls(none, none, usual_wait))[1]
        runs = [residuals[:, rows] for rows in steps.readings.by_machine()]
        votes = [_wanders(run, trusted) for run in runs]
        wanders = np.average(votes, 0, [run.shape[1] for run in runs]) >= 0.5
        up, down = (steps.changes > 0).sum(1), (steps.changes < 0).sum(1)
        counts = np.maximum(up, down) > 50 * np.minimum(up, down) + 10
        return cls(wanders | counts, counts, usual_wait)

    def strides(self, steps: Steps) -> np.ndarray:
        """The steps, as they would be after the usual wait."""
        if not self.wanders.any():
            return steps.changes
        waits = np.where(steps.waits > 0, steps.waits / self.usual_wait, np.nan)
        strides = steps.changes.copy()
        strides[self.counts] /= waits
        strides[self.wanders & ~self.counts] /= np.sqrt(np.fmax(waits, 1))
        return strides

    def measures(self, steps: Steps) -> np.ndarray:
        return np.where(self.wanders[:, None], self.strides(steps), steps.readings.values)


class Baseline(NamedTuple):
    machines: np.ndarray  # (machines,) sorted hashes
    levels: np.ndarray  # (sensors, machines)
    weights: np.ndarray  # (sensors, terms); see `_terms`
    bits: int = WHOLE  # that the hashes were shortened to, since a "machine" may be a patient

    @classmethod
    def fit(cls, steps: Steps, habits: Habits) -> tuple[Self, np.ndarray]:
        """Also the measures less their baseline, block by block as if they were new."""
        readings, measures = steps.readings, habits.measures(steps)
        machines, places = np.unique(readings.machines, return_inverse=True)
        runs = readings.by_machine()
        levels = np.hstack([mean_of_known(measures[:, rows]) for rows in runs])
        centred = measures - levels[:, places]

        terms = _terms(readings)
        weights, best = np.zeros((len(measures), len(terms))), centred.copy()
        for count in _term_counts(readings, habits.usual_wait):
            own, held_out = ridge(terms[:count], zeroed(centred), penalty=1)
            errors = (np.nansum(np.abs(misses), 1) for misses in (centred - held_out, best))
            is_better = next(errors) < GAIN * next(errors)
            weights[is_better, :count] = own[is_better]
            best[is_better] = (centred - held_out)[is_better]
        # Machines differ in how long they spent in each mode.
        rest = centred - weights @ terms
        left = np.hstack([mean_of_known(rest[:, rows]) for rows in runs])
        bits = bits_for(len(machines))
        return cls(shortened(machines, bits), levels + left, weights, bits), best - left[:, places]

    def level(self, machine: np.integer) -> np.ndarray | None:
        """(sensors, 1), or None for a machine that the fit never saw."""
        [place] = look_up(self.machines, np.array([machine], np.uint64), self.bits)
        return self.levels[:, [place]] if place >= 0 else None

    def cycle(self, readings: Readings) -> np.ndarray:
        """What the mode and the time add to a machine's level. NaN if a time is needed."""
        if not self.weights.any():
            return np.zeros_like(readings.values)
        cycle = self.weights @ _terms(readings)
        cycle[np.ix_(self.weights.any(1), np.isnan(readings.times))] = np.nan
        return cycle

    def cycles(self) -> tuple[np.ndarray, ...]:
        """Which sensors have a daily cycle, and which a weekly one."""
        calendar = self.weights[:, -4 * HARMONICS - 2 :]
        return tuple(np.abs(part).sum(1) > 0 for part in np.hsplit(calendar, [2 * HARMONICS]))


def _terms(readings: Readings) -> np.ndarray:
    """A constant, the modes, the waves of a day, and how a weekend differs."""
    days = zeroed(readings.times) / DAY
    angles = (2 * np.pi * (days % 1) * np.arange(1, HARMONICS + 1)[:, None]).astype(np.float32)
    waves = np.stack([np.sin(angles), np.cos(angles)], 1).reshape(2 * HARMONICS, -1)
    weekend = (np.floor(days) + 3) % 7 == np.array([[5], [6]])  # 1970 began on a Thursday
    return np.vstack([np.ones_like(days), readings.modes, waves, weekend, waves * weekend.any(0)])


def _term_counts(readings: Readings, usual_wait: float) -> list[int]:
    """The ever richer baselines that the log is long enough for. A cycle must come round twice."""
    days = (np.nanmax(readings.times) - np.nanmin(readings.times) + usual_wait) / DAY
    plain = 1 + len(readings.modes)
    counts = [plain] * (plain > 1)
    if days >= 2 and usual_wait < DAY:
        counts += [plain + 4, plain + 2 * HARMONICS]
    if days >= 14:
        counts += [plain + 2 * HARMONICS + 2, plain + 4 * HARMONICS + 2]
    return counts


def _wanders(values: np.ndarray, trusted: bool) -> np.ndarray:
    """Whether the rows are too few to have seen a sensor's range."""
    lag = max(values.shape[1] // 32, 1)
    unrest = _unrest(values, lag)
    # Steps that add up, as a random walk's do, may have stayed near by luck.
    adds_up = lag * _unrest(values, 1) < 2 * unrest
    wanders = unrest < np.where(adds_up, WALKING, WANDERING)
    if not trusted:  # a fault that lasts looks like wandering, but not all along
        for half in np.array_split(values, 2, 1):
            wanders &= _unrest(half, lag // 2 + 1) < WALKING
    return wanders


def _unrest(values: np.ndarray, lag: int) -> np.ndarray:
    """The share of each sensor's variance that shows within `lag` rows."""
    near = mean_of_known(np.square(values[:, lag:] - values[:, :-lag])) / 2
    whole = mean_of_known(np.square(values - mean_of_known(values)))
    return np.divide(near, whole, out=np.ones_like(near), where=whole > 0)[:, 0]
