"""Goes through a log in time order, and gives each slice its history."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.checks.sensors import Sensors
from whyodd.columns import Cells
from whyodd.columns.history import History
from whyodd.engine.tables import Slice, Table
from whyodd.series.fleet import Fleet
from whyodd.series.readings import Readings

FIRST_WAITS = 200  # these say which way a log runs


class Followed(NamedTuple):
    part: Slice
    cells: Cells
    history: History


def follow(
    sensors: Sensors, table: Table, parse: Callable[[pl.DataFrame], Cells]
) -> Iterator[Followed]:
    """The slices, in file order. Unless that is oldest first, all readings are held in memory."""

    def read(part: Slice) -> tuple[Slice, Cells, Readings]:
        cells = parse(part.frame)
        return part, cells, sensors.log.read(cells)

    fleet, slices = Fleet(sensors.watch, table.jobs), table.map(read)
    first = next(slices)
    if runs_forward(first[2]):
        for part, cells, readings in chain([first], slices):
            yield Followed(part, cells, fleet.follow(readings))
        return
    history = fleet.follow_sorted(Readings.join([own for *_, own in chain([first], slices)]))
    start = 0
    for part, cells, _ in table.map(read):
        yield Followed(part, cells, history.take(slice(start, start := start + len(cells))))


def runs_forward(readings: Readings) -> bool:
    """A few rows out of order are faults, and no reason to sort."""
    waits = readings.waits()
    waits = waits[waits != 0][:FIRST_WAITS] if len(waits) else np.diff(readings.times)
    return bool((waits < 0).sum() <= len(waits) / 10)
