"""Finds out whether a table is a log, and if so fits the checks that follow it in time."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.checks.gaps import Gaps
from whyodd.checks.sensors import Sensors
from whyodd.checks.silences import Silences
from whyodd.columns import Cells, Kind, Schema
from whyodd.context.log import Log
from whyodd.context.log_detection import find_log, follows
from whyodd.engine.options import Options
from whyodd.engine.tables import Rows, Slice
from whyodd.errors import WhyoddError
from whyodd.series.alarm import alarm_nats
from whyodd.series.blocks import FOLDS, block_means
from whyodd.series.fitting import fit_series
from whyodd.series.fleet import Fleet
from whyodd.series.pace import Pace
from whyodd.series.readings import Readings
from whyodd.thresholds import HABIT, SELDOM

STRETCH_ROWS = 256, 2048  # the least and the most neighbours that are sampled together
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, and keep to no cycle


class LogChecks(NamedTuple):
    gaps: Gaps
    silences: Silences
    sensors: Sensors
    readings: Readings  # that they were fitted on

    def share_above(self, threshold: float, jobs: int | None) -> float:
        alarms = Fleet(self.sensors.series, jobs).follow(self.readings).alarms
        return float((alarm_nats(alarms) / np.log(10) > threshold).mean())

    def split(self, cells: Cells, rng: np.random.Generator) -> tuple[Cells, Cells, Cells]:
        """For the row checks: all rows, those to learn from, and blocks of time to calibrate on."""
        log, habits = self.sensors.log, self.sensors.series.habits
        order = np.argsort(log.times(cells), kind="stable")
        cells = log.for_row_checks(cells, habits.wanders[:, None])
        is_held_out = np.arange(len(order)) * 2 * FOLDS // len(order) % 3 == 1
        learned = cells.take(rng.permutation(order[~is_held_out]))
        return cells, learned, cells.take(order[is_held_out])


def infer_schema(frame: pl.DataFrame, options: Options) -> Schema:
    """A running number would be an id, unless the user says that it is the time."""
    schema, hints, time = Schema.infer(frame, options.hints), options.hints, options.time
    is_id = any(own.name == time != hints.id and own.kind is Kind.ID for own in schema.columns)
    if is_id and frame[str(time)].cast(pl.Float64, strict=False).count():
        return Schema.infer(frame, replace(hints, numeric=(*hints.numeric, str(time))))
    return schema


def fit_log(
    table: Rows, schema: Schema, sample: Cells, options: Options, seed: int, is_default: bool
) -> LogChecks | None:
    time, by = options.time, options.by
    _check(time, by, is_default)
    time_name, by_name = (None if name is None else str(name) for name in (time, by))
    if time is False or not is_default:
        return None
    if (log := find_log(sample, len(sample) / len(table), time_name, by_name)) is None:
        return None
    readings, stretches = _neighbours(table, schema, log, log.read(sample))
    if time is None and by is None and not follows(log, sample, readings):
        return None
    apart = readings._replace(machines=readings.machines + stretches.astype(np.uint64))
    pace = Pace.fit(apart.waits())
    if (moves := _worth_following(readings.values)).any():
        log = replace(log, sensors=tuple(np.compress(moves, log.sensors).tolist()))
        readings = readings._replace(values=readings.values[moves])
    series = fit_series(
        readings, pace, options.trusted, np.random.default_rng([seed, 2]), options.n_jobs
    )
    return LogChecks(
        Gaps(log, pace), Silences.of(log, pace, readings), Sensors(log, series), readings
    )


def _worth_following(values: np.ndarray) -> np.ndarray:
    """(sensors,). One that never moves, or is mostly blank, is left to the other checks.

    So is one that rests and often bursts, as a rain gauge does. Each burst would be an alarm.
    """
    moves = np.nanmax(np.abs(np.diff(values)), 1, initial=0) > 0
    is_astir = values > np.fmin.reduce(values, 1, keepdims=True)
    share, tenths = is_astir.mean(1), (block_means(is_astir, 10) > 0).sum(1)
    bursts = (share > SELDOM) & (share < HABIT) & (tenths > 5)  # one long burst is a fault
    return moves & ~bursts & (np.isnan(values).mean(1) < 0.5)


def _check(time: object, by: object, is_default: bool) -> None:
    if time is True:
        raise WhyoddError("time cannot be True. Give a column's name, False for no log, or None.")
    if time is False and by is not None:
        raise WhyoddError("--by (by=) parts a log, and --no-time (time=False) denies it. Keep one.")
    if (time or by) and not is_default:
        raise WhyoddError(
            "Only the default method follows a log in time. "
            "Use that one, or leave out --time and --by (time=, by=)."
        )


class _Stretches(NamedTuple):
    """Chooses runs of neighbouring rows by their time and machine, so alike in any batches."""

    start: float
    seconds: float  # of each
    share: float  # of all rows
    machines: float = 1.0  # the share of them that the rows come from

    def numbers(self, readings: Readings) -> np.ndarray:
        return np.abs(readings.times - self.start) // self.seconds

    def chosen(self, readings: Readings) -> Readings:
        places = readings.machines / 2.0**64 / self.machines
        tickets = (self.numbers(readings) * _GOLDEN + places) % 1
        return readings.take((places < 1) & (tickets < self.share / self.machines))


def _neighbours(
    table: Rows, schema: Schema, log: Log, sample: Readings
) -> tuple[Readings, np.ndarray]:
    """About as many rows as the sample has, in order, and the number of the stretch each is in."""
    readings = sample.take(np.isfinite(sample.times))
    stretches = _Stretches(0, np.inf, len(sample.times) / len(table))
    if stretches.share < 1:
        machines, waits = len(np.unique(readings.machines)), np.abs(readings.waits())
        wait = np.mean(waits, where=waits <= np.quantile(waits, 0.99)) * stretches.share
        wanted = len(readings.times) / machines / FOLDS
        rows = np.clip(wanted, *STRETCH_ROWS)
        # From one stretch, a machine's level cannot be told from the cycle. So a large fleet gives
        # several stretches each of a few machines.
        stretches = stretches._replace(
            start=readings.times.min(),
            seconds=rows * wait or 1.0,
            machines=np.clip(wanted / rows, stretches.share, 1),
        )
        found = Readings.join(table.total(partial(_of_slice, schema, log, stretches)))
        if len(found.times) >= len(readings.times) / 10:  # or the rows are too bunched in time
            readings = found
        else:
            stretches = stretches._replace(seconds=np.inf)
    readings = readings.take(readings.in_time_order())
    return readings, stretches.numbers(readings)


def _of_slice(schema: Schema, log: Log, stretches: _Stretches, part: Slice) -> list[Readings]:
    return [stretches.chosen(log.read(schema.parse(part.frame)))]
