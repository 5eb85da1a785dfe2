"""Finds out whether a table is a log, and if so fits the checks that follow it in time."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from whyodd.checks.gaps import Gaps
from whyodd.checks.sensors import Sensors
from whyodd.checks.silences import Silences
from whyodd.columns import Cells, Kind, Schema
from whyodd.columns.pandas_index import has_times
from whyodd.context.drift import find_growth
from whyodd.context.log import Log
from whyodd.context.log_detection import are_events, find_log, follows, shuffled_log
from whyodd.context.tags import widened
from whyodd.engine.options import Options
from whyodd.engine.tables import Rows, Slice, Table
from whyodd.errors import WhyoddError
from whyodd.series.alarm import alarm_nats
from whyodd.series.blocks import FOLDS, block_means
from whyodd.series.fitting import fit_series
from whyodd.series.fleet import Fleet
from whyodd.series.habits import Units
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
    is_id = any(c.name == time != hints.id and c.kind is Kind.ID for c in schema.columns)
    if is_id and frame[str(time)].cast(pl.Float64, strict=False).count():
        return Schema.infer(frame, replace(hints, numeric=(*hints.numeric, str(time))))
    return schema


def with_time_index(given: Any, table: Table, options: Options) -> Table:
    """A pandas index counts as columns only if it makes a log of the frame."""
    names = table.index_names
    is_named = bool({options.time, options.by} & set(names))
    if not (is_named or (names and options.time is None and has_times(given))):
        return table
    indexed = table.with_index(names)
    if is_named:
        return indexed
    frame = indexed.sample(0).frame
    schema = infer_schema(frame, options)
    schema = find_growth(schema, schema.parse(frame)).schema
    found = _read_log(indexed, schema, schema.parse(frame), options)
    return indexed if found and schema.judged[found[0].time].name in names else table


def _read_log(
    table: Rows, schema: Schema, sample: Cells, options: Options
) -> tuple[Log, Readings, Pace] | None:
    """If the table is a log: which, the rows to fit on, and their pace."""
    time, by = (None if name is None else str(name) for name in (options.time, options.by))
    if (log := find_log(sample, len(sample) / len(table), time, by)) is None:
        return None
    readings, stretches = _neighbours(table, schema, log, log.read(sample))
    if log.tags:
        waits = readings.by_tag().waits()
        readings = widened(readings, len(log.tags), np.median(waits[waits > 0])).readings
        rarities = 1 / np.isfinite(readings.values).mean(1).clip(1e-6)
        log = replace(log, rarities=tuple(rarities.tolist()))
    readings = readings.take(~_is_repeat(readings))
    is_named = time is not None or by is not None
    if are_events(log, sample, readings) if is_named else not follows(log, sample, readings):
        return None
    apart = readings.machines + stretches.numbers(readings).astype(np.uint64)
    return log, readings, Pace.fit(readings._replace(machines=apart).waits())


def fit_log(
    table: Rows, schema: Schema, sample: Cells, options: Options, seed: int, is_default: bool
) -> LogChecks | None:
    _check(options.time, options.by, is_default)
    if options.time is False or not is_default:
        return None
    if (found := _read_log(table, schema, sample, options)) is None:
        return None
    log, readings, pace = found
    log = replace(log, is_slow=pace.is_slow)
    if not log.tags and (moves := _worth_following(readings.values)).any():
        log = replace(log, sensors=tuple(np.compress(moves, log.sensors).tolist()))
        readings = readings._replace(values=readings.values[moves], grains=readings.grains[moves])
    centres, units = np.array([(c.centre, c.unit) for c in log.columns(sample.columns)]).T
    rng, scales = np.random.default_rng([seed, 2]), Units(-centres / units, 1 / units)
    series = fit_series(readings, scales, pace, options.trusted, rng, options.n_jobs)
    return LogChecks(
        Gaps(log, pace), Silences.of(log, pace, readings), Sensors(log, series), readings
    )


def log_hints(cells: Cells, options: Options) -> tuple[str, ...]:
    """For a table that was not taken for a log."""
    if options.time is not None or (time := shuffled_log(cells)) is None:
        return ()
    return (
        f"These rows look like a log that is out of order. To judge each by those before it, "
        f"name its time: --time (time=) {time!r}.",
    )


def _is_repeat(readings: Readings) -> np.ndarray:
    """Where two exports overlap, the rows come twice."""
    is_same = (np.diff(readings.times) == 0) & (np.diff(readings.machines) == 0)
    return np.append(False, is_same & ~(np.abs(np.diff(readings.values)) > 0).any(0))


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
) -> tuple[Readings, _Stretches]:
    """About as many rows as the sample has, in order, and the stretches that they are from."""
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
    return readings.in_order(), stretches


def _of_slice(schema: Schema, log: Log, stretches: _Stretches, part: Slice) -> list[Readings]:
    return [stretches.chosen(log.read(schema.parse(part.frame)))]
