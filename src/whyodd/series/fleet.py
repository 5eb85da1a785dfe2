"""Runs a `Watch` along a log. The result is the same in whatever pieces the rows come."""

import numpy as np

from whyodd.columns.history import History
from whyodd.series.alarm import Latch
from whyodd.series.blocks import zeroed
from whyodd.series.gauges import QUICK
from whyodd.series.readings import Readings, Steps
from whyodd.series.trail import Sums, Trail
from whyodd.series.views import LAGS, View
from whyodd.series.watch import Watch
from whyodd.threads import one_blas_thread

CHUNK_CELLS = 20_000  # a chunk's windows then stay in the processor's cache
MEMORY = 800  # rows
SETTLED = 128  # the oldest rows in memory, whose mean is a level that has lasted


class Fleet:
    """Follows any number of machines, with a bounded memory of each."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._machines: dict[int, _Machine] = {}

    def follow(self, readings: Readings) -> History:
        """For rows that come after all those given so far."""
        if not len(readings.times):
            blank = Readings(*(np.zeros((*a.shape[:-1], 1), a.dtype) for a in readings))
            return Fleet(self._watch).follow(blank).take(slice(0))
        runs, parts = readings.by_machine(), list[History]()
        size = max(CHUNK_CELLS // max(len(readings.values), 1), 256)
        for rows in runs:
            name = readings.machines[rows[0]]
            if int(name) not in self._machines:
                self._machines[int(name)] = _Machine(self._watch, name)
            own = readings if len(runs) == 1 else readings.take(rows)
            pieces = (own.take(slice(at, at + size)) for at in range(0, len(rows), size))
            with one_blas_thread:
                parts += map(self._machines[int(name)].follow, pieces)
        history = History.join(parts)
        return history if len(runs) == 1 else history.take(np.argsort(np.concatenate(runs)))

    def follow_sorted(self, readings: Readings) -> History:
        """For rows in any order."""
        order = readings.in_time_order()
        return self.follow(readings.take(order)).take(np.argsort(order))


class _Machine:
    def __init__(self, watch: Watch, name: np.integer) -> None:
        self.watch, self.level = watch, watch.baseline.level(name)
        self.rows, self.last_moved = 0, np.full((len(watch.habits.wanders), 1), np.nan)
        self.was_blank = np.zeros_like(self.last_moved, bool)
        self.last: Readings | None = None
        self.past, self.lasting = Trail(max(LAGS) + 1), Trail(MEMORY)
        self.windows, self.latch = Trail(max(watch.gauges.lengths)), Latch(watch.alarm)
        self.seen = Trail(1)

    def follow(self, readings: Readings) -> History:
        watch, habits = self.watch, self.watch.habits
        steps = watch.pace.unbroken(Steps.of(readings, self.last))
        places = self.rows + np.arange(len(readings.times))
        self.rows, self.last = self.rows + len(places), readings.take(np.array([-1]))

        residuals = habits.measures(steps) - watch.baseline.cycle(readings)
        residuals -= self._level_so_far(residuals) if self.level is None else self.level
        views = watch.views(residuals, habits.strides(steps), self.past)
        is_known, views = ~np.isnan(readings.values), watch.gauges.filled(views)
        sums = self.lasting.extend(views)
        shift = _lasting_shift(sums)
        departure = watch.gauges(views - shift, self.windows)

        nats, view, length = _farthest(departure.nats, watch.gauges.lengths)
        length = np.minimum(length, np.minimum(places + 1, MEMORY).astype(np.int16))
        sensor, end = np.arange(len(view))[:, None], sums.reach + np.arange(len(places))
        mean = (sums.totals[view, sensor, end] - sums.totals[view, sensor, end - length]) / length
        size = (mean + (view == View.ROUGHNESS)) * watch.views.units[view, sensor, 0]
        return History(
            machines=readings.machines,
            places=places,
            times=readings.times,
            waits=steps.waits,
            alarms=self.latch(departure),
            values=readings.values,
            changes=steps.changes.astype(np.float32),
            steady=self._steady(steps),
            residuals=residuals.astype(np.float32),
            has_moved=(np.abs(shift[View.LEVEL]) > 1) | (self.level is None),
            blame=departure.blame * is_known,
            rough=departure.nats[:, View.ROUGHNESS].max(0) * is_known,
            nats=nats * is_known,
            view=view,
            length=length,
            size=size.astype(np.float32),
        )

    def _steady(self, steps: Steps) -> np.ndarray:
        times, is_blank = steps.readings.times, np.isnan(steps.readings.values)
        was_blank = np.hstack([self.was_blank, is_blank[:, :-1]])
        self.was_blank, is_same = (
            is_blank[:, -1:].copy(),
            (steps.changes == 0) | is_blank & was_blank,
        )
        moves = np.hstack([self.last_moved, np.where(is_same, np.nan, times)])
        moved = np.fmax.accumulate(moves, 1)
        self.last_moved = moved[:, -1:].copy()
        return (times - moved[:, 1:]).astype(np.float32)

    def _level_so_far(self, measures: np.ndarray) -> np.ndarray:
        """A machine that the fit never saw is held to the mean of its own rows."""
        sums, counts = self.seen.extend(np.stack([zeroed(measures), ~np.isnan(measures)])).totals
        return sums[:, 1:] / np.maximum(counts[:, 1:], 1)


def _lasting_shift(sums: Sums) -> np.ndarray:
    """A level that has lasted counts as normal, in the rows that are nearer to it than to 0."""
    lasting = sums.mean(SETTLED, ago=MEMORY - SETTLED)
    # The rows between must be nearer too, or it is an old fault that has come back.
    since = np.stack([sums.mean(QUICK), sums.mean(MEMORY - SETTLED)])
    return lasting * ((lasting * (2 * since - lasting)).sum(2, keepdims=True) > 0).all(0)


def _farthest(
    nats: np.ndarray, lengths: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The most nats of each cell, and the view and the length that have them."""
    flat = nats.reshape(-1, *nats.shape[2:])
    most = flat.max(0)
    # Several times as fast as an argmax along this axis.
    place = ((flat == most) * np.arange(len(flat), dtype=np.uint8)[:, None, None]).max(0)
    return most, place % len(View), np.array(lengths, np.int16)[place // len(View)]
