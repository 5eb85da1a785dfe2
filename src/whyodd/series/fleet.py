"""Runs a `SeriesModel` along a log. The result is the same in whatever pieces the rows come."""

from typing import NamedTuple

import numpy as np

from whyodd.columns.history import History
from whyodd.series.blocks import zeroed
from whyodd.series.gauges import LENGTHS, Departure, Windows
from whyodd.series.levels import early_level, lasting_shift
from whyodd.series.memory import Batch, Memory
from whyodd.series.model import SeriesModel
from whyodd.series.readings import Readings, Steps
from whyodd.series.views import Measured, View
from whyodd.threads import in_parallel, one_blas_thread

CHUNK_CELLS = 20_000  # a chunk's windows then stay in the processor's cache
TURN_ROWS = 256  # of one machine at a time. With fewer, most time goes on recalling its past
WILD = 4.0  # usual spreads
NOTABLE = 4.0  # nats, below which there is nothing to say of a sensor
FROZEN = 30.0  # nats, which make a frozen sensor the one to blame
LOOK_BACKS = np.unique(np.geomspace(1, max(LENGTHS), 64).round().astype(int))  # for an onset
LANDMARKS = 512  # rows whose positions and times are remembered


class _Piece(NamedTuple):
    """Some rows, with all that they need of the rows before them."""

    batch: Batch
    steps: Steps
    windows: Windows
    landmarks: tuple[np.ndarray, ...]  # see `Batch.with_past`
    residuals: np.ndarray  # on each sensor's scale
    known: dict[str, np.ndarray]  # some fields of the `History`


class Fleet:
    """Follows any number of machines together, with a bounded memory of each."""

    def __init__(self, series: SeriesModel, jobs: int | None = 1) -> None:
        self._series, self._jobs = series, jobs
        self._memory: Memory = {}

    def copy(self) -> "Fleet":
        fleet = Fleet(self._series, self._jobs)
        fleet._memory = {name: dict(kept) for name, kept in self._memory.items()}
        return fleet

    def follow(self, readings: Readings) -> History:
        """For rows that come after all those given so far."""
        if not len(readings.times):
            blank = Readings(*(np.zeros((*a.shape[:-1], 1), a.dtype) for a in readings))
            return Fleet(self._series).follow(blank).take(slice(0))
        order = np.argsort(readings.machines, kind="stable")
        size = max(CHUNK_CELLS // len(readings.values), TURN_ROWS)
        chunks = (readings.take(order[at : at + size]) for at in range(0, len(order), size))
        # The memory is brought up to date in order. The rest is done side by side.
        pieces, parts = map(self._remembered, chunks), []
        with one_blas_thread:
            for batch, history, departure in in_parallel(self._judged, pieces, self._jobs):
                alarms = np.maximum(self._series.alarm(departure, batch), history.alarms)
                parts.append(history._replace(alarms=alarms))
        history = History.join(parts)
        return history if (np.diff(order) > 0).all() else history.take(np.argsort(order))

    def follow_sorted(self, readings: Readings) -> History:
        """For rows in any order."""
        order = readings.in_time_order()
        return self.follow(readings.take(order)).take(np.argsort(order))

    def _remembered(self, readings: Readings) -> _Piece:
        series, habits, units = self._series, self._series.habits, self._series.views.units
        batch = Batch(readings.machines, self._memory)
        steps = Steps.of(readings, batch, series.pace)
        places = batch.total("places", np.ones(len(steps.waits))).astype(int) - 1
        strides = habits.strides(steps)
        residuals = habits.measures(steps, strides) - series.baseline.cycle(readings)
        levels = series.baseline.level(readings.machines)
        if (is_new := np.isnan(levels)).any():
            early = early_level(residuals, places, batch, series.baseline.rows_each)
            levels = np.where(is_new, early, levels)
        residuals -= levels
        if habits.wanders.any():  # a step that only undoes a wild step is no second fault
            before = batch.before("residuals", residuals)
            is_wild = (np.abs(before) > WILD * units[View.LEVEL]) & habits.wanders[:, None]
            undoes = is_wild & (np.abs(residuals + before) < np.abs(before) / 2)
            residuals, strides = (
                residuals + zeroed(before) * undoes,
                np.where(undoes, np.nan, strides),
            )

        # An export with fewer decimals holds its values for longer, and misses by its rounding.
        coarseness = zeroed(steps.grains) / units[View.ROUGHNESS]
        is_coarse, is_blank = coarseness > 0.5, np.isnan(readings.values)
        slack = zeroed(steps.grains) * is_coarse * np.where(habits.wanders, 1, 0.5)[:, None]
        frozen, is_resting = np.zeros_like(residuals), is_coarse
        if series.holds:
            frozen, is_resting = series.holds.judge(steps, series.pace, coarseness)
        unexplained = residuals - residuals.clip(-slack, slack)
        says_nothing = (slack > units[View.LEVEL]) & (np.abs(unexplained) < 2 * units[View.LEVEL])
        measured = Measured(
            np.where(says_nothing, np.nan, unexplained), np.abs(strides), is_resting
        )
        views = series.gauges.filled(series.views(measured, batch, series.gauges.spreads))
        shift = lasting_shift(series, views, places, frozen, batch)
        blank_for = steps.steady * is_blank
        known = {
            "places": places,
            "absent": np.where(is_blank, blank_for, batch.before("blank", blank_for, default=0)),
            "frozen": frozen.astype(np.float32),
            "has_moved": (np.abs(shift.views[View.LEVEL]) > 1) | is_new | is_coarse,
            "settles": shift.settles,
        }
        landmarks = batch.with_past("marks", np.stack([readings.rows, readings.times]), LANDMARKS)
        residuals -= shift.views[View.LEVEL] * units[View.LEVEL]
        windows = Windows.of(views - shift.views, batch, series.gauges.clip)
        return _Piece(batch, steps, windows, landmarks, residuals, known)

    def _judged(self, piece: _Piece) -> tuple[Batch, History, Departure]:
        """The history's alarms are only those of frozen sensors. The departure gives the rest."""
        series, steps, sums, known = self._series, piece.steps, piece.windows.sums, piece.known
        readings, habits, units = steps.readings, series.habits, series.views.units
        departure, is_read = series.gauges(piece.windows), ~np.isnan(readings.values)
        nats, view, length = _farthest(departure.nats, series.gauges.lengths)
        length = np.minimum(length, known["places"] + 1).astype(np.int16)
        sensor, row = np.ogrid[: len(view), : len(readings.times)]
        last, first = (sums.totals[view, sensor, sums.ends - back] for back in (0, length))
        mean = np.where(length > 1, (last - first) / length, piece.windows.views[view, sensor, row])
        size = (mean + (view == View.ROUGHNESS)) * units[view, sensor, 0]
        onset_rows, onsets = _onsets(piece, nats, view, series.pace.usual)

        rough, is_frozen = departure.nats[:, View.ROUGHNESS].max(0), known["frozen"] > 1
        longest = known["frozen"].max(0)
        if series.holds is None:  # only the roughness tells of a frozen sensor
            is_still = (steps.steady >= 8 * series.pace.usual) & is_read & (rough >= NOTABLE)
            known["frozen"] = np.float32(2) * is_still
        # Back from each sensor's scale to that of its readings.
        scaled = habits.scaled(readings.values) - piece.residuals
        expected = habits.unscaled(scaled)
        spreads = habits.unscaled(scaled + units[View.LEVEL]) - expected
        history = History(
            **known,
            machines=readings.machines,
            tags=readings.tags,
            times=readings.times,
            waits=steps.waits,
            alarms=np.where(longest > 1, 1.1 + np.log(longest.clip(1)) / 4, -np.inf),
            onset_rows=onset_rows,
            onsets=onsets,
            values=readings.values,
            changes=steps.changes.astype(np.float32),
            steady=steps.steady,
            residuals=(readings.values - expected).astype(np.float32),
            spreads=spreads.astype(np.float32),
            blame=np.maximum(departure.blame * is_read, np.float32(FROZEN) * is_frozen),
            rough=np.maximum(rough * is_read, np.float32(FROZEN) * is_frozen),
            nats=np.maximum(nats * is_read, np.float32(FROZEN) * is_frozen),
            view=np.where(is_frozen, np.uint8(View.ROUGHNESS), view),
            length=length,
            size=(size * np.nan_to_num(spreads / units[View.LEVEL], nan=1)).astype(np.float32),
        )
        return piece.batch, history, departure


def _farthest(
    nats: np.ndarray, lengths: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The most nats of each cell, and the view and the length that have them."""
    flat = nats.reshape(-1, *nats.shape[2:])
    most = flat.max(0)
    # Several times as fast as an argmax along this axis.
    place = ((flat == most) * np.arange(len(flat), dtype=np.uint8)[:, None, None]).max(0)
    return most, place % len(View), np.array(lengths, np.int16)[place // len(View)]


def _onsets(piece: _Piece, nats: np.ndarray, view: np.ndarray, wait: float) -> np.ndarray:
    """The row and the time of the likeliest change point, in the sensor that is farthest out."""
    sums, (landmarks, places, starts) = piece.windows.sums, piece.landmarks
    rows = np.flatnonzero(nats.max(0) > NOTABLE)
    sensors = nats[:, rows].argmax(0)
    views, ends = view[sensors, rows], sums.ends[rows]
    lengths = np.minimum(LOOK_BACKS[:, None], ends - sums.starts[rows])
    totals = sums.totals[views, sensors, ends] - sums.totals[views, sensors, ends - lengths]
    ago = np.zeros(len(places), int)
    ago[rows] = lengths[(np.square(totals) / lengths).argmax(0), np.arange(len(rows))] - 1
    held = (piece.steps.steady * (piece.known["frozen"] > 1)).max(0) / wait
    ago = np.where(held > 0, np.rint(held).astype(int), ago)
    return landmarks[:, np.maximum(places - np.minimum(ago, LANDMARKS), starts)]
