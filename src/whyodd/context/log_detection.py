"""Decides whether a table is a log: its rows are in time order, and follow from one another."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from whyodd.columns import Cells, Column, Kind, find_column
from whyodd.columns.calendars import DAY
from whyodd.columns.numbers import NumberColumn
from whyodd.context.drift import unix_tick
from whyodd.context.log import Log, zone_of
from whyodd.context.tags import names_sensors, with_tags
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
        log = _parted(log, cells, share, named)
        if time or by or (len(cells) >= 5 * LEAST_ROWS and _is_in_order(log.read(cells))):
            if time or by:
                if log.is_dated and len(cells) >= 10 * LEAST_ROWS and _is_no_log(log, cells, share):
                    return None  # the user has named the time or the actor of some events
                _require_readings(log, cells, share)
            if log.sensors:
                return log
    if by:
        raise ColumnError(
            "--by (by=) parts a log by machine, but no column holds a date or a time. "
            "Name one with --time (time=)."
        )
    return None


def shuffled_log(cells: Cells) -> str | None:
    """The name of a time that would make a log of these rows, if they were in its order."""
    for log in _timings(cells):
        times = np.unique(log.times(cells))
        if len(times) >= 5 * LEAST_ROWS and _is_regular(np.diff(times)):
            log = _parted(log, cells, 1.0, None)
            readings = log.read(cells)
            if not log.sensors or _is_in_order(readings):
                continue
            if follows(log, cells, readings.by_tag().in_order()):
                return cells.columns[log.time].name
    return None


def follows(log: Log, cells: Cells, readings: Readings) -> bool:
    """Whether neighbouring rows, machine by machine and in time order, resemble each other."""
    is_pair = readings.machines[1:] == readings.machines[:-1]
    waits = np.diff(readings.times)
    is_pair &= waits > 0  # the lines of one invoice are alike too
    if is_pair.sum() < LEAST_ROWS:
        return False
    usual = np.median(waits[is_pair])
    is_regular = _is_regular(np.where(is_pair, waits, np.nan))
    # Daily figures may follow those of a week before, more than yesterday's.
    lags = [1, 7] if is_regular and usual == DAY else [1]
    frame, found = pl.DataFrame({"machine": readings.machines}), []
    for column, values in zip(log.columns(cells.columns), readings.values, strict=False):
        measure = pl.lit(pl.Series(values, nan_to_null=True))
        measure = measure.diff() if column.drifts else measure  # a running number always follows
        ranks = frame.with_columns(measure=measure).select(
            (pl.col("measure").rank() / (pl.col("measure").count() + 1) - 0.5).over("machine")
        )
        centred, least = ranks.to_series().fill_null(0).to_numpy(), 4 / np.sqrt(is_pair.sum())
        pairs = ((centred[lag:] * is_pair[lag - 1 :], centred[:-lag]) for lag in lags)
        found.append(
            any(now @ past > max(FOLLOWS, least) * (now @ now + 1e-9) for now, past in pairs)
        )
    # Records come when they come. A balance among their numbers does not make them a log.
    return bool(np.mean(found) > (0.1 if is_regular else 0.5))


def are_events(log: Log, cells: Cells, readings: Readings) -> bool:
    """Whether dated rows come at no set pace, and do not follow from one another."""
    waits = readings.waits()
    if not log.is_dated or log.tags or len(waits) < 10 * LEAST_ROWS or not (waits > 0).any():
        return False
    return not _is_regular(waits[waits > 0]) and not follows(log, cells, readings)


def _is_regular(waits: np.ndarray) -> bool:
    usual = np.nanmedian(waits)
    return bool((np.abs(waits - usual) < usual / 2).mean() > 0.8)


def _parted(log: Log, cells: Cells, share: float, by: int | None) -> Log:
    """With its machines, its sensors, and its tags if it has one reading a line."""
    log = _with_sensors(replace(log, by=by, zone=zone_of(cells.typed(log.time))), cells)
    for place, column in enumerate(cells.columns):
        is_free = place not in (log.time, by) and (column.is_category or column.is_whole)
        others = replace(log, sensors=tuple(p for p in log.sensors if p != place))
        if is_free and names_sensors(cells, others, place):
            tagged = with_tags(others, cells, place, MOST_SENSORS)
            if by is None:
                tagged = replace(tagged, by=_machine_column(tagged, cells, share))
            if len(tagged.tags) > 1 and _has_a_pace(tagged, cells, share):
                return tagged
    if by is None and (by := _machine_column(log, cells, share)) is not None:
        return _with_sensors(replace(log, by=by), cells)
    return log


def _has_a_pace(log: Log, cells: Cells, share: float) -> bool:
    """Whether each tag is read at even intervals, where records come when they come."""
    waits = np.abs(log.read(cells).by_tag().in_order().waits())
    waits = waits[waits > 0]
    if len(waits) < LEAST_ROWS:
        return False
    # In a sample, most waits are multiples of the true one.
    turns = waits / np.quantile(waits, min(share, 1) / 2)
    return bool((np.abs(turns[turns < 4] % 1 - 0.5) > 0.25).mean() > 0.8)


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
    tags = np.zeros(len(cells)) if log.tag is None else cells.keys(log.tag)
    frame = pl.DataFrame({"time": times, "tag": tags}).filter(np.isfinite(times))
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
    waits = readings.by_tag().waits()
    later, earlier = (waits > 0).sum(), (waits < 0).sum()
    return max(later, earlier) >= max(IN_ORDER * (later + earlier), LEAST_ROWS)


def _with_sensors(log: Log, cells: Cells) -> Log:
    rest = [(p, c) for p, c in enumerate(cells.columns) if p not in (log.time, log.by)]
    sensors = [p for p, c in rest if c.kind is Kind.NUMBER and not _tells_the_time(c)]
    few = [(p, len(c.levels)) for p, c in rest if c.is_category and len(c.levels) <= MOST_LEVELS]
    # A metric that has been flat so far may be all that there is to watch.
    sensors = sensors or [p for p, c in rest if isinstance(c, NumberColumn)]
    # A mode lasts. A category that changes from row to row is left to the other checks.
    order = np.lexsort((log.times(cells), log.machines(cells)))
    lasting = [pair for pair in few if (np.diff(cells.values[pair[0], order]) == 0).mean() > 0.6]
    modes = [(place, level) for place, levels in lasting[:MOST_MODES] for level in range(1, levels)]
    return replace(log, sensors=tuple(sensors[:MOST_SENSORS]), modes=tuple(modes))


def _tells_the_time(column: Column) -> bool:
    """A second clock, or a part of the date. Its steps are no sensor's."""
    name = "".join(filter(str.isalpha, column.name.lower()))
    is_part = name in _PARTS_OF_A_DATE and column.is_whole
    return is_part or bool(column.drifts and unix_tick(column))


def _longest(log: Log, cells: Cells, share: float) -> int:
    """The rows of the machine that has the most."""
    machines = log.machines(cells)[np.isfinite(log.times(cells))]
    most = np.unique(machines, return_counts=True)[1].max(initial=0)
    return max(int(_in_whole_table(most, share)), 0)


def _is_no_log(log: Log, cells: Cells, share: float) -> bool:
    return not log.sensors or _longest(log, cells, share) < LEAST_ROWS


def _require_readings(log: Log, cells: Cells, share: float) -> None:
    if not log.sensors:
        raise ColumnError(
            "A log needs a column of numbers beside its time, and this table has none. "
            "Name one with --numeric (numeric=), or leave out --time and --by (time=, by=)."
        )
    if (most := _longest(log, cells, share)) < LEAST_ROWS:
        raise ColumnError(
            f"A log needs at least {LEAST_ROWS} rows{' of one machine' * (log.by is not None)}, "
            f"and this one has {most}. Give more, or leave out --time and --by (time=, by=)."
        )
