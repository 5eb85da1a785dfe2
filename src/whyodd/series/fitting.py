"""Fits a `SeriesModel` to rows that may hold faults."""

from itertools import compress

import numpy as np

from whyodd.series.baseline import Baseline
from whyodd.series.blocks import block_means, blocks, zeroed
from whyodd.series.courses import wanders, wears, youth
from whyodd.series.fleet import Fleet
from whyodd.series.gauges import QUICK
from whyodd.series.habits import Habits, Units
from whyodd.series.holds import Holds
from whyodd.series.memory import Batch
from whyodd.series.model import SeriesModel
from whyodd.series.pace import Pace
from whyodd.series.readings import Readings, Steps

SCAN_BLOCKS = 24
WIDENINGS = 3
VOTERS = 100  # machines that say which sensors wander and which wear


def fit_series(
    readings: Readings,
    units: Units,
    pace: Pace,
    trusted: bool,
    rng: np.random.Generator,
    jobs: int | None = 1,
) -> SeriesModel:
    """The rows come machine by machine, oldest first.

    A scan starts from the calmer half of the log, and widens over the rows that raise no alarm.
    Of a machine that wears, it takes only the early life.
    """
    steps, machines = Steps.of(readings, Batch(readings.machines), pace), readings.by_machine()
    habits, holds = Habits.fit(steps, units, pace), Holds.fit(steps, units.zeros, pace, trusted)
    levels = Baseline.fit(readings, habits.scaled(readings.values), pace)[1]
    lives = [levels[:, rows] for rows in machines[:VOTERS]]
    lengths = [life.shape[1] for life in lives]
    worn = np.array([wears(life, pace.is_slow) & ~habits.wanders & (not trusted) for life in lives])
    votes = np.array([wanders(life, trusted, pace.is_slow) for life in lives]) & ~worn
    habits = habits._replace(wanders=habits.wanders | (np.average(votes, 0, lengths) >= 0.5))
    if trusted:
        return SeriesModel.fit(steps, pace, habits, holds, rng)

    may_be_normal = np.ones(len(readings.times), bool)
    wearing = worn[:, ~habits.wanders].sum(1) > 0
    # Where most machines wear, the rest are taken to do so too.
    is_common = wearing.mean() > 0.5
    if not is_common and wearing.any():  # the machines that had no vote may wear too
        later = (wears(levels[:, rows], pace.is_slow) for rows in machines[VOTERS:])
        wearing = np.append(wearing, [(sensors & ~habits.wanders).any() for sensors in later])
    for rows in machines if is_common else compress(machines, wearing):
        may_be_normal[rows[youth(levels[np.ix_(worn.any(0) & ~habits.wanders, rows)]) :]] = False
    # Daily figures are too few to do without half of their calendar.
    start = may_be_normal if is_common or pace.is_slow else _calmer_half(steps, habits, pace)
    normal = _of_every_sensor(
        _of_every_machine(start & may_be_normal, machines, may_be_normal), steps
    )
    series = SeriesModel.fit(steps.take(normal), pace, habits, holds, rng)
    numbered = readings._replace(rows=np.arange(len(normal)))
    for _ in range(WIDENINGS):
        history = Fleet(series, jobs).follow(numbered)
        # A fault begins some rows before its alarm.
        onsets = np.where(history.alarms > 1, history.onset_rows, np.inf)
        wider = may_be_normal & (np.minimum.accumulate(onsets[::-1])[::-1] > numbered.rows)
        if pace.is_slow:  # the model is rough, and to leave out all that it misses starts a flood
            wider = may_be_normal & (
                history.alarms <= max(np.quantile(history.alarms[may_be_normal], 0.995), 1)
            )
        wider = _of_every_sensor(_of_every_machine(wider, machines, may_be_normal), steps)
        if (wider != normal).mean() < 0.02 and not (normal & ~wider & (history.alarms > 1)).any():
            break
        normal = wider
        series = SeriesModel.fit(steps.take(normal), pace, habits, holds, rng)
    return series


def _calmer_half(steps: Steps, habits: Habits, pace: Pace) -> np.ndarray:
    """The blocks whose levels and roughness are nearest to the median block's."""
    strides = habits.strides(steps)
    residuals = Baseline.fit(steps.readings, habits.measures(steps, strides), pace)[1]
    traits = zeroed(np.vstack([residuals, np.abs(strides)]))
    normal = np.ones(len(steps.waits), bool)
    for rows in steps.readings.by_machine():
        count = min(SCAN_BLOCKS, len(rows) // QUICK)
        if count >= 4:
            means = block_means(traits[:, rows], count)
            gaps = np.abs(means - np.median(means, 1, keepdims=True))
            usual = np.median(gaps, 1, keepdims=True) + 0.01 * gaps.mean(1, keepdims=True) + 1e-12
            unrest = np.square(gaps / usual).sum(0)
            sizes = [block.stop - block.start for block in blocks(len(rows), count)]
            normal[rows] = np.repeat(unrest <= np.median(unrest), sizes)
    return normal


def _of_every_sensor(normal: np.ndarray, steps: Steps) -> np.ndarray:
    """A sensor that moved only in the other rows would have no scale."""
    moves = np.abs(steps.changes) > 0
    return normal | moves[~moves[:, normal].any(1)].any(0)


def _of_every_machine(
    normal: np.ndarray, machines: list[np.ndarray], may_be_normal: np.ndarray
) -> np.ndarray:
    """What a machine does nearly all the time is normal for it."""
    for rows in machines:
        if normal[rows].sum() < 0.25 * may_be_normal[rows].sum():
            normal[rows] = may_be_normal[rows]
    return normal
