"""Runs a `SeriesModel` along a log. The result is the same in whatever pieces the rows come."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from whyodd.columns.history import History
from whyodd.series.alarm import Hysteresis
from whyodd.series.blocks import zeroed
from whyodd.series.gauges import QUICK, Departure, Windows
from whyodd.series.model import SeriesModel
from whyodd.series.readings import Readings, Steps
from whyodd.series.rolling import RollingSum, Sums
from whyodd.series.views import LAGS, View
from whyodd.threads import in_parallel, one_blas_thread

CHUNK_CELLS = 20_000  # a chunk's windows then stay in the processor's cache
TURN_ROWS = 256  # of one machine at a time. Fewer take nearly as long
MEMORY = 800  # rows
SETTLED = 128  # the oldest rows in memory, whose mean is a level that has lasted


class Fleet:
    """Follows any number of machines, with a bounded memory of each."""

    def __init__(self, series: SeriesModel, jobs: int | None = 1) -> None:
        self._series, self._jobs = series, jobs
        self._machines: dict[int, _Machine] = {}

    def follow(self, readings: Readings) -> History:
        """For rows that come after all those given so far."""
        if not len(readings.times):
            blank = Readings(*(np.zeros((*a.shape[:-1], 1), a.dtype) for a in readings))
            return Fleet(self._series).follow(blank).take(slice(0))
        runs, parts = readings.by_machine(), list[History]()
        # What a machine remembers is brought up to date in order. The rest is done side by side.
        with one_blas_thread:
            for history, departure in in_parallel(
                _judged, self._pieces(readings, runs), self._jobs
            ):
                hysteresis = self._machines[int(history.machines[0])].hysteresis
                parts.append(history._replace(alarms=hysteresis(departure)))
        history = History.join(parts)
        return history if len(runs) == 1 else history.take(np.argsort(np.concatenate(runs)))

    def _pieces(self, readings: Readings, runs: list[np.ndarray]) -> Iterator["_Piece"]:
        size = max(CHUNK_CELLS // max(len(readings.values), 1), TURN_ROWS)
        for rows in runs:
            name = readings.machines[rows[0]]
            if int(name) not in self._machines:
                self._machines[int(name)] = _Machine(self._series, name)
            own = readings if len(runs) == 1 else readings.take(rows)
            for start in range(0, len(rows), size):
                yield self._machines[int(name)].extend(own.take(slice(start, start + size)))

    def follow_sorted(self, readings: Readings) -> History:
        """For rows in any order."""
        order = readings.in_time_order()
        return self.follow(readings.take(order)).take(np.argsort(order))


class _Piece(NamedTuple):
    """Some rows of one machine, with all that they need of the rows before them."""

    series: SeriesModel
    steps: Steps
    places: np.ndarray  # these four are as in `History`
    residuals: np.ndarray
    steady: np.ndarray
    has_moved: np.ndarray
    lasting: Sums  # of the views, as far back as the memory goes
    windows: Windows


def _judged(piece: _Piece) -> tuple[History, Departure]:
    """The history still lacks its alarms, which follow from the departure."""
    series, steps, sums, readings = piece.series, piece.steps, piece.lasting, piece.steps.readings
    departure, is_known = series.gauges(piece.windows), ~np.isnan(readings.values)
    nats, view, length = _farthest(departure.nats, series.gauges.lengths)
    length = np.minimum(length, np.minimum(piece.places + 1, MEMORY).astype(np.int16))
    sensor, end = np.arange(len(view))[:, None], sums.reach + np.arange(len(piece.places))
    mean = (sums.totals[view, sensor, end] - sums.totals[view, sensor, end - length]) / length
    size = (mean + (view == View.ROUGHNESS)) * series.views.units[view, sensor, 0]
    history = History(
        machines=readings.machines,
        places=piece.places,
        times=readings.times,
        waits=steps.waits,
        alarms=np.empty(0),
        values=readings.values,
        changes=steps.changes.astype(np.float32),
        steady=piece.steady,
        residuals=piece.residuals.astype(np.float32),
        has_moved=piece.has_moved,
        blame=departure.blame * is_known,
        rough=departure.nats[:, View.ROUGHNESS].max(0) * is_known,
        nats=nats * is_known,
        view=view,
        length=length,
        size=size.astype(np.float32),
    )
    return history, departure


class _Machine:
    def __init__(self, series: SeriesModel, name: np.integer) -> None:
        self.series, self.level = series, series.baseline.level(name)
        self.rows, self.last_moved = 0, np.full((len(series.habits.wanders), 1), np.nan)
        self.was_blank = np.zeros_like(self.last_moved, bool)
        self.last: Readings | None = None
        self.past, self.lasting = RollingSum(max(LAGS) + 1), RollingSum(MEMORY)
        self.windows, self.hysteresis = (
            RollingSum(max(series.gauges.lengths)),
            Hysteresis(series.alarm),
        )
        self.seen = RollingSum(1)

    def extend(self, readings: Readings) -> _Piece:
        series, habits = self.series, self.series.habits
        steps = series.pace.unbroken(Steps.of(readings, self.last))
        places = self.rows + np.arange(len(readings.times))
        self.rows, self.last = self.rows + len(places), readings.take(np.array([-1]))
        residuals = habits.measures(steps) - series.baseline.cycle(readings)
        residuals -= self._level_so_far(residuals) if self.level is None else self.level
        views = series.gauges.filled(series.views(residuals, habits.strides(steps), self.past))
        lasting = self.lasting.extend(views)
        shift = _lasting_shift(lasting)
        has_moved = (np.abs(shift[View.LEVEL]) > 1) | (self.level is None)
        windows = Windows.of(views - shift, self.windows)
        return _Piece(
            series, steps, places, residuals, self._steady(steps), has_moved, lasting, windows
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
