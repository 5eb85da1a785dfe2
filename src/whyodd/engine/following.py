"""Goes through a log in time order, and gives each slice its history."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.checks.sensors import Sensors
from whyodd.columns import Cells
from whyodd.columns.history import History
from whyodd.engine.tables import Slice, Table
from whyodd.series.fleet import TURN_ROWS, Fleet
from whyodd.series.readings import Readings

FIRST_WAITS = 200  # these say which way a log runs


class Followed(NamedTuple):
    part: Slice
    cells: Cells
    history: History


class _Read(NamedTuple):
    part: Slice
    cells: Cells
    readings: Readings


def follow(
    sensors: Sensors, table: Table, parse: Callable[[pl.DataFrame], Cells]
) -> Iterator[Followed]:
    """The slices, in file order. Unless that is oldest first, all readings are held in memory."""

    def read(part: Slice) -> _Read:
        cells = parse(part.frame)
        return _Read(part, cells, sensors.log.read(cells))

    fleet, slices = Fleet(sensors.watch, table.jobs), table.map(read)
    first = next(slices)
    slices = chain([first], slices)
    if runs_forward(first.readings):
        for group in _groups(slices):
            yield from _dealt(fleet.follow(Readings.join([own.readings for own in group])), group)
    else:
        history = fleet.follow_sorted(Readings.join([own.readings for own in slices]))
        yield from _dealt(history, table.map(read))


def _groups(slices: Iterable[_Read]) -> Iterator[list[_Read]]:
    """As many slices as give each machine a full turn. One slice of a large fleet does not."""
    group = []
    for own in slices:
        group.append(own)
        machines = len(np.unique(own.readings.machines))
        if sum(len(held.cells) for held in group) >= TURN_ROWS * machines:
            yield group
            group = []
    if group:
        yield group


def _dealt(history: History, slices: Iterable[_Read]) -> Iterator[Followed]:
    start = 0
    for part, cells, _ in slices:
        yield Followed(part, cells, history.take(slice(start, start := start + len(cells))))


def runs_forward(readings: Readings) -> bool:
    """A few rows out of order are faults, and no reason to sort."""
    waits = readings.waits()
    waits = waits[waits != 0][:FIRST_WAITS] if len(waits) else np.diff(readings.times)
    return bool((waits < 0).sum() <= len(waits) / 10)
