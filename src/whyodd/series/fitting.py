"""Fits a `SeriesModel` to rows that may hold faults."""

import numpy as np
import scipy

from whyodd.series.baseline import Baseline, Habits
from whyodd.series.blocks import block_means, blocks, zeroed
from whyodd.series.fleet import Fleet
from whyodd.series.gauges import QUICK
from whyodd.series.model import SeriesModel
from whyodd.series.pace import Pace
from whyodd.series.readings import Readings, Steps

SCAN_BLOCKS = 24
WIDENINGS = 3


def fit_series(
    readings: Readings, pace: Pace, trusted: bool, rng: np.random.Generator, jobs: int | None = 1
) -> SeriesModel:
    """The rows come machine by machine, oldest first.

    A scan starts from the calmer half of the log, and widens over the rows that raise no alarm.
    """
    steps = pace.unbroken(Steps.of(readings))
    habits = Habits.fit(steps, pace.usual, trusted)
    normal = np.ones(len(readings.times), bool) if trusted else _calmer_half(steps, habits)
    normal = _of_every_sensor(normal, steps)
    series = SeriesModel.fit(steps.take(normal), pace, habits, rng)
    for _ in range(0 if trusted else WIDENINGS):
        is_alarm = Fleet(series, jobs).follow(readings).alarms > 1
        # A fault begins some rows before its alarm.
        wider = _of_every_machine(
            ~scipy.ndimage.maximum_filter1d(is_alarm, 2 * QUICK + 1), readings
        )
        wider = _of_every_sensor(wider, steps)
        if (wider != normal).mean() < 0.02:
            break
        normal = wider
        series = SeriesModel.fit(steps.take(normal), pace, habits, rng)
    return series


def _calmer_half(steps: Steps, habits: Habits) -> np.ndarray:
    """The blocks whose levels and roughness are nearest to the median block's."""
    residuals = zeroed(Baseline.fit(steps, habits)[1])
    traits = np.vstack([residuals, zeroed(np.abs(habits.strides(steps)))])
    normal = np.ones(len(steps.waits), bool)
    for rows in steps.readings.by_machine():
        count = min(SCAN_BLOCKS, len(rows) // QUICK)
        if count >= 4:
            means = block_means(traits[:, rows], count)
            gaps = np.abs(means - np.median(means, 1, keepdims=True))
            usual = np.median(gaps, 1, keepdims=True) + 0.01 * gaps.mean(1, keepdims=True) + 1e-12
            unrest = np.square(gaps / usual).sum(0)
            for block, own in zip(blocks(len(rows), count), unrest, strict=True):
                normal[rows[block]] = own <= np.median(unrest)
    return normal


def _of_every_sensor(normal: np.ndarray, steps: Steps) -> np.ndarray:
    """A sensor that moved only in the other rows would have no scale."""
    moves = np.abs(steps.changes) > 0
    return normal | moves[~moves[:, normal].any(1)].any(0)


def _of_every_machine(normal: np.ndarray, readings: Readings) -> np.ndarray:
    """What a machine does nearly all the time is normal for it."""
    for rows in readings.by_machine():
        normal[rows] |= normal[rows].mean() < 0.25
    return normal
