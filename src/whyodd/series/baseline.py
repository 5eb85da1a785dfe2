"""What a sensor should read, given the machine, its mode, the clock and the calendar."""

from typing import NamedTuple, Self

import numpy as np

from whyodd.columns.calendars import DAY
from whyodd.columns.hashing import WHOLE, bits_for, look_up, shortened
from whyodd.series.blocks import mean_of_known, ridge, zeroed
from whyodd.series.pace import Pace
from whyodd.series.readings import Readings

HARMONICS = 8  # of a day
GAIN = 0.95  # a richer cycle must bring the held-out error down to this share
# The terms of the calendar. Each group is learned only from a log of so many days.
WEEKDAYS, MONTH_DAYS, SEASON, MONTH_STARTS = slice(7), slice(7, 38), slice(38, 54), slice(54, 66)
CALENDAR = (WEEKDAYS, 14), (SEASON, 700), (MONTH_DAYS, 120), (MONTH_STARTS, 700)


class Baseline(NamedTuple):
    machines: np.ndarray  # (machines,) sorted hashes
    levels: np.ndarray  # (sensors, machines)
    weights: np.ndarray  # (sensors, terms); see `_terms`
    bits: int = WHOLE  # that the hashes were shortened to, since a "machine" may be a patient
    calendar: np.ndarray | None = None  # (sensors, terms); see `_calendar`
    rows_each: int = 2**62  # that a machine's level rests on, as a rule

    @classmethod
    def fit(cls, readings: Readings, measures: np.ndarray, pace: Pace) -> tuple[Self, np.ndarray]:
        """Also the measures less their baseline, block by block as if they were new."""
        machines, firsts, places = np.unique(readings.machines, True, True)
        levels = _by_machine(measures, firsts)
        centred = measures - levels[:, places]
        days = (np.nanmax(readings.times) - np.nanmin(readings.times) + pace.usual) / DAY

        terms = _terms(readings)
        weights, best = np.zeros((len(measures), len(terms))), centred.copy()
        for count in _term_counts(len(readings.modes), days, pace):
            found, held_out = ridge(terms[:count], zeroed(centred), penalty=1)
            is_better = _error(centred - held_out, 1) < GAIN * _error(best, 1)
            weights[is_better, :count] = found[is_better]
            best[is_better] = (centred - held_out)[is_better]

        # Machines share their dates, so what is held out must be a time and not a machine.
        dates, by_time = _calendar(readings), np.argsort(readings.times, kind="stable")
        calendar = np.zeros((len(measures), len(dates)))
        for group in (group for group, least_days in CALENDAR if days >= least_days):
            found, held_out = ridge(dates[group][:, by_time], zeroed(best)[:, by_time], penalty=0.1)
            held_out = held_out[:, np.argsort(by_time)]
            # Squares favour a few special days, and sizes are not swayed by a few wild ones.
            is_better = np.any(
                [_error(best - held_out, p) < GAIN * _error(best, p) for p in (1, 2)], 0
            )
            calendar[is_better, group] = found[is_better]
            best[is_better] -= held_out[is_better]
        # Machines differ in how long they spent in each mode.
        left = _by_machine(centred - weights @ terms - calendar @ dates, firsts)
        bits, rows_each = bits_for(len(machines)), len(places) // len(machines)
        baseline = cls(shortened(machines, bits), levels + left, weights, bits, calendar, rows_each)
        return baseline, best - left[:, places]

    def level(self, machines: np.ndarray) -> np.ndarray:
        """(sensors, rows), and NaN for a machine that the fit never saw."""
        places = look_up(self.machines, machines, self.bits)
        return np.where(places >= 0, self.levels[:, places], np.nan)

    def cycle(self, readings: Readings) -> np.ndarray:
        """What the mode and the time add to a machine's level. NaN if a time is needed."""
        cycle = np.zeros_like(readings.values)
        for weights, terms in (self.weights, _terms), (self.calendar, _calendar):
            if weights is not None and weights.any():
                cycle += weights @ terms(readings)
                cycle[np.ix_(weights.any(1), np.isnan(readings.times))] = np.nan
        return cycle

    def cycles(self) -> dict[str, np.ndarray]:
        """Which sensors have each kind of cycle."""
        day, weekend = np.hsplit(self.weights[:, -4 * HARMONICS - 2 :], [2 * HARMONICS])
        calendar = np.zeros((len(day), 0)) if self.calendar is None else self.calendar
        parts = {
            "daily": day,
            "weekly": np.hstack([weekend, calendar[:, WEEKDAYS]]),
            "monthly": calendar[:, MONTH_DAYS],
            "yearly": calendar[:, SEASON.start :],
        }
        return {name: np.abs(weights).sum(1) > 0 for name, weights in parts.items()}


def _by_machine(values: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """The means, (sensors, machines)."""
    known = np.add.reduceat(~np.isnan(values), firsts, 1, int)
    return np.add.reduceat(zeroed(values), firsts, 1) / np.maximum(known, 1)


def _error(misses: np.ndarray, power: int) -> np.ndarray:
    return mean_of_known(np.abs(misses) ** power)[:, 0]


def _waves(turns: np.ndarray, harmonics: int) -> np.ndarray:
    angles = (2 * np.pi * (turns % 1) * np.arange(1, harmonics + 1)[:, None]).astype(np.float32)
    return np.stack([np.sin(angles), np.cos(angles)], 1).reshape(2 * harmonics, -1)


def _weekdays(days: np.ndarray) -> np.ndarray:
    return (np.floor(days) + 3) % 7 == np.arange(7)[:, None]  # 1970 began on a Thursday


def _terms(readings: Readings) -> np.ndarray:
    """A constant, the modes, the waves of a day, and how a weekend differs."""
    days = zeroed(readings.clock) / DAY
    waves, weekend = _waves(days, HARMONICS), _weekdays(days)[5:]
    return np.vstack([np.ones_like(days), readings.modes, waves, weekend, waves * weekend.any(0)])


def _term_counts(modes: int, days: float, pace: Pace) -> list[int]:
    """The ever richer baselines that the log is long enough for. A cycle must come round twice."""
    plain = 1 + modes
    counts = [plain] * (plain > 1)
    if days >= 2 and not pace.is_slow:
        counts += [plain + 4, plain + 2 * HARMONICS]
    if days >= 14 and not pace.is_slow:
        counts += [plain + 2 * HARMONICS + 2, plain + 4 * HARMONICS + 2]
    return counts


def _calendar(readings: Readings) -> np.ndarray:
    """The weekday, the day of the month, the season, and the first day of each month."""
    days = zeroed(readings.clock) / DAY
    dates = np.floor(days).astype(int).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    is_last = (dates + 1).astype("datetime64[M]") != months
    day = np.where(is_last, 30, (dates - months).astype(int)) == np.arange(31)[:, None]
    month = months.astype(int) % 12 == np.arange(12)[:, None]
    return np.vstack([_weekdays(days), day, month, _waves(days / 365.25, 2), month & day[0]])
