"""Decides whether a table is a log: its rows are in time order, and follow from one another."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from whyodd.columns import Cells, Column, Kind, find_column
from whyodd.columns.calendars import DAY
from whyodd.context.drift import unix_tick
from whyodd.context.log import Log
from whyodd.errors import ColumnError
from whyodd.series.readings import Readings

LEAST_ROWS = 20  # of a machine
IN_ORDER = 0.98  # the share of the waits that must go one way
FOLLOWS = 0.5  # a rank correlation with the row before
MOST_SENSORS, MOST_MODES, MOST_LEVELS = 256, 4, 8
_PARTS_OF_A_DATE = {
    *("year", "quarter", "month", "week", "day", "weekday", "hour", "minute"),
    *("weekofyear", "dayofyear", "dayofmonth", "dayofweek", "hourofday"),
}


def find_log(cells: Cells, share: float, time: str | None, by: str | None) -> Log | None:
    """From a random `share` of the rows, in file order. The user may name either column."""
    named = None if by is None else _place(cells, by, "by")
    timed = [_timed(cells, _place(cells, time, "time"))] if time else list(_timings(cells))
    for log in timed:
        log = replace(log, by=_machine_column(log, cells, share) if by is None else named)
        if time or by or (len(cells) >= 5 * LEAST_ROWS and _is_in_order(log.read(cells))):
            log = _with_sensors(log, cells)
            if time or by:
                _require_readings(log, cells, share)
            if log.sensors:
                return log
    if by:
        raise ColumnError(
            "--by (by=) parts a log by machine, but no column holds a date or a time. "
            "Name one with --time (time=)."
        )
    return None


def follows(log: Log, cells: Cells, readings: Readings) -> bool:
    """Whether neighbouring rows, machine by machine and in time order, resemble each other."""
    is_pair = readings.machines[1:] == readings.machines[:-1]
    waits = np.diff(readings.times)
    is_pair &= waits > 0  # the lines of one invoice are alike too
    if is_pair.sum() < LEAST_ROWS:
        return False
    usual = np.median(waits[is_pair])
    is_regular = (np.abs(waits[is_pair] - usual) < usual / 2).sum() > 0.8 * len(waits)
    frame, found = pl.DataFrame({"machine": readings.machines}), []
    for place, values in zip(log.sensors, readings.values, strict=True):
        own = pl.lit(pl.Series(values, nan_to_null=True))
        own = own.diff() if cells.columns[place].drifts else own  # a running number always follows
        ranks = frame.with_columns(own=own).select(
            (pl.col("own").rank() / (pl.col("own").count() + 1) - 0.5).over("machine")
        )
        centred = ranks.to_series().fill_null(0).to_numpy()
        now, before = centred[1:][is_pair], centred[:-1][is_pair]
        found.append(now @ before > max(FOLLOWS, 4 / np.sqrt(len(now))) * (now @ now + 1e-9))
    # Records come when they come. A balance among their numbers does not make them a log.
    return bool(np.mean(found) > (0.1 if is_regular else 0.5))


def _place(cells: Cells, name: str, option: str) -> int:
    names, name = [column.name for column in cells.columns], find_column(name, cells.text.columns)
    if name not in names or (option == "time" and not cells.columns[names.index(name)].is_number):
        wanted = "dates, times or numbers" if option == "time" else "the machines' names"
        remedy = "date" if option == "time" else "categorical"
        raise ColumnError(
            f"--{option} ({option}=) needs a column of {wanted}, and {name!r} is not read as one. "
            f"Choose another, or give it to --{remedy} ({remedy}=) too."
        )
    return names.index(name)


def _timings(cells: Cells) -> Iterator[Log]:
    for place, column in enumerate(cells.columns):
        if column.kind is Kind.DATE or (column.kind is Kind.NUMBER and unix_tick(column)):
            yield _timed(cells, place)


def _timed(cells: Cells, place: int) -> Log:
    column = cells.columns[place]
    if column.kind is Kind.NUMBER:
        return Log(place, tick=unix_tick(column) or 1.0, is_dated=bool(unix_tick(column)))
    days = [p for p, c in enumerate(cells.columns) if getattr(c, "tick", 0) == DAY]
    clocks = [p for p, c in enumerate(cells.columns) if c.kind is Kind.TIME]
    if place in days and clocks:
        return Log(place, clock=min(clocks, key=lambda clock: abs(clock - place - 0.5)))
    if place in clocks and days:
        return Log(days[0], clock=place)
    return Log(place)


def _machine_column(log: Log, cells: Cells, share: float) -> int | None:
    """The column of which each level has each timestamp once."""
    times = log.times(cells)
    frame = pl.DataFrame({"time": times}).filter(np.isfinite(times))
    repeats = len(frame) - frame.n_unique()
    if repeats < LEAST_ROWS:
        return None
    found = []
    for place, column in enumerate(cells.columns):
        if column.is_category or (getattr(column, "decimals", None) == 0 and place != log.time):
            both = frame.with_columns(key=cells.keys(place)[np.isfinite(times)])
            levels, left = both["key"].n_unique(), len(both) - both.n_unique()
            has_history = _in_whole_table(len(both) / levels, share) >= LEAST_ROWS
            # A column that has nothing to do with it leaves one repeat in `levels`.
            if has_history and left <= repeats / levels / 10:
                found.append((not column.is_category, levels, place))
    return min(found)[-1] if found else None


def _in_whole_table(rows: float, share: float) -> float:
    """The rows of a machine that has so many in the sample. One of them is why it is there."""
    return 1 + (rows - 1) / share


def _is_in_order(readings: Readings) -> bool:
    waits = readings.waits()
    later, earlier = (waits > 0).sum(), (waits < 0).sum()
    return max(later, earlier) >= max(IN_ORDER * (later + earlier), LEAST_ROWS)


def _with_sensors(log: Log, cells: Cells) -> Log:
    rest = [(p, c) for p, c in enumerate(cells.columns) if p not in (log.time, log.by)]
    sensors = [p for p, c in rest if c.kind is Kind.NUMBER and not _tells_the_time(c)]
    few = [(p, len(c.levels)) for p, c in rest if c.is_category and len(c.levels) <= MOST_LEVELS]
    # A mode lasts. A category that changes from row to row is left to the other checks.
    order = log.read(cells).in_time_order()
    lasting = [pair for pair in few if (np.diff(cells.values[pair[0], order]) == 0).mean() > 0.6]
    modes = [(place, level) for place, levels in lasting[:MOST_MODES] for level in range(1, levels)]
    return replace(log, sensors=tuple(sensors[:MOST_SENSORS]), modes=tuple(modes))


def _tells_the_time(column: Column) -> bool:
    """A second clock, or a part of the date. Its steps are no sensor's."""
    name = "".join(filter(str.isalpha, column.name.lower()))
    is_part = name in _PARTS_OF_A_DATE and column.is_whole
    return is_part or bool(column.drifts and unix_tick(column))


def _require_readings(log: Log, cells: Cells, share: float) -> None:
    if not log.sensors:
        raise ColumnError(
            "A log needs a column of numbers beside its time, and this table has none. "
            "Name one with --numeric (numeric=), or leave out --time and --by (time=, by=)."
        )
    machines = log.machines(cells)[np.isfinite(log.times(cells))]
    most = np.unique(machines, return_counts=True)[1].max(initial=0)
    if (most := max(int(_in_whole_table(most, share)), 0)) < LEAST_ROWS:
        raise ColumnError(
            f"A log needs at least {LEAST_ROWS} rows{' of one machine' * (log.by is not None)}, "
            f"and this one has {most}. Give more, or leave out --time and --by (time=, by=)."
        )
