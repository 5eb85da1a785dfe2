"""A log with one reading a line, as historians export it: a time, a tag and a value.

Its lines are laid out as the rows of a wide table and followed like any other log. Each line then
gets what was found of its own sensor.
"""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.columns import Cells, Column, Kind
from whyodd.columns.history import History
from whyodd.columns.keys import as_text
from whyodd.columns.numbers import NumberColumn
from whyodd.context.log import Log
from whyodd.series.fleet import Fleet
from whyodd.series.model import SeriesModel
from whyodd.series.readings import Readings

TAG_NAME = re.compile("tag|metric|variable|signal|param|measure", re.I)
VAGUE_NAME = re.compile("sensor|point|channel|name", re.I)  # these may be machines too
VALUE_NAME = re.compile(r"_?(value|val|reading)s?", re.I)
UNLIKE = 3.0  # the ratio of two series' steps, beyond which they measure different things
SHARE = 0.4  # of the blame of a row's oddest sensor, from which a line has a part in its alarm


def names_sensors(cells: Cells, log: Log, place: int) -> bool:
    """Whether a column that parts the log's series holds tags, and not the names of machines."""
    if (value := value_column(cells, log)) is None:
        return False
    if TAG_NAME.search(cells.columns[place].name):
        return True
    # Shops differ in size too, but then the columns' names say what is measured.
    is_generic = VALUE_NAME.fullmatch(cells.columns[value].name)
    if not (is_generic or VAGUE_NAME.search(cells.columns[place].name)):
        return False
    lines = pl.DataFrame({"tag": cells.keys(place), "time": log.times(cells)})
    lines = lines.with_columns(value=pl.Series(cells.readings(value)).fill_nan(None)).sort("time")
    moves = lines.group_by("tag").agg(pl.col("value").diff().abs().mean())["value"].to_numpy()
    moves = moves[moves > 0]
    return bool(len(moves) and moves.max() > UNLIKE * moves.min())


def value_column(cells: Cells, log: Log) -> int | None:
    """The only sensor, or the one that is called "value" beside a quality code or the like."""
    named = [place for place in log.sensors if VALUE_NAME.fullmatch(cells.columns[place].name)]
    found = named or log.sensors
    return found[0] if len(found) == 1 else None


def with_tags(log: Log, cells: Cells, place: int, most: int) -> Log:
    """Each of the `most` commonest tags becomes a column of its own."""
    value = value_column(cells, log)
    assert value is not None
    shared = cells.columns[value]
    assert isinstance(shared, NumberColumn)
    shared = replace(shared, drift=0.0)
    lines = {"key": cells.keys(place), "name": as_text(cells.typed(place))}
    frame = pl.DataFrame(lines | {"value": cells.readings(value)}).drop_nans().drop_nulls()
    groups = frame.group_by("key", maintain_order=True).agg(
        pl.first("name"), pl.col("value").sort()
    )
    commonest = groups.sort(pl.col("value").list.len(), descending=True, maintain_order=True)
    tags: list[Column] = [
        replace(shared, name=name).fitted(np.array(readings))
        for _, name, readings in commonest.head(most).rows()
    ]
    numbers = tuple(column for column in tags if column.kind is Kind.NUMBER)
    return replace(log, sensors=(value,), modes=(), tag=place, tags=numbers)


class Wide(NamedTuple):
    readings: Readings
    rows: np.ndarray  # (lines,): the row that each line went into


def widened(lines: Readings, sensors: int, wait: float) -> Wide:
    """For lines that come machine by machine. `wait` is that between the readings of one tag."""
    starts = _row_starts(lines, wait)
    rows = np.searchsorted(starts, np.arange(len(lines.times)), "right") - 1
    values, grains = np.full((2, sensors + 1, len(starts)), np.nan)  # the last takes unknown tags
    values[lines.tags, rows], grains[lines.tags, rows] = lines.values[0], lines.grains[0]
    return Wide(lines.take(starts)._replace(values=values[:-1], grains=grains[:-1]), rows)


def _row_starts(lines: Readings, wait: float) -> np.ndarray:
    """A row ends before a tag that it has already, before a pause, and with its machine."""
    count = len(lines.times)
    by_tag = np.argsort(lines.tags, kind="stable")
    is_again = (np.diff(lines.tags[by_tag]) == 0) & (lines.tags[by_tag[1:]] >= 0)
    ends = np.full(count, count)
    ends[by_tag[:-1][is_again]] = by_tag[1:][is_again]
    is_pause = ~(np.abs(np.diff(lines.times)) <= wait / 2) | (np.diff(lines.machines) != 0)
    ends[:-1][is_pause] = np.flatnonzero(is_pause) + 1
    following, starts = np.minimum.accumulate(ends[::-1])[::-1].tolist(), [0]
    while starts[-1] < count:
        starts.append(following[starts[-1]])
    return np.array(starts[:-1], int)


class TaggedFleet:
    """A `Fleet` for such lines. A machine's last row may go on in the next piece, so it is held."""

    def __init__(self, series: SeriesModel, jobs: int | None) -> None:
        self._series, self._fleet = series, Fleet(series, jobs)
        self._held: Readings | None = None

    def follow(self, readings: Readings) -> History:
        if not len(readings.times):
            return _of_lines(
                self._fleet.follow(self._wide(readings).readings), readings.rows, readings
            )
        lines = Readings.join([self._held or readings.take(slice(0)), readings])
        order = np.argsort(lines.machines, kind="stable")
        wide, rows = self._wide(lines.take(order))
        is_last = np.append(wide.machines[1:] != wide.machines[:-1], True)
        self._held = lines.take(order[is_last[rows]])
        settled = self._fleet.follow(wide.take(~is_last))
        history = History.join([settled, self._fleet.copy().follow(wide.take(is_last))])
        places = np.argsort(np.argsort(is_last, kind="stable"))  # of the rows, in that history
        return _of_lines(history, places[rows][np.argsort(order)][-len(readings.times) :], readings)

    def follow_sorted(self, readings: Readings) -> History:
        order = readings.in_time_order()
        return self.follow(readings.take(order)).take(np.argsort(order))

    def _wide(self, lines: Readings) -> Wide:
        return widened(lines, len(self._series.habits.wanders), self._series.pace.usual)


def _of_lines(history: History, rows: np.ndarray, lines: Readings) -> History:
    """A row's alarm goes to the lines of the sensors that are to blame for it."""
    found = history.of_sensors(lines.tags, rows)
    has_part = (found.blame[0] >= SHARE * history.blame.max(0)[rows]) & (lines.tags >= 0)
    is_first = np.zeros(len(rows), bool)
    is_first[np.unique(rows, return_index=True)[1]] = True
    is_onset = found.onsets == found.times
    return found._replace(
        times=lines.times,
        onsets=np.where(is_onset, lines.times, found.onsets),
        onset_rows=np.where(is_onset, lines.rows, found.onset_rows),
        nats=found.nats * (lines.tags >= 0),
        waits=found.waits * is_first,
        alarms=np.where(has_part, found.alarms, np.minimum(found.alarms, 0.5)),
    )
