"""`--since`: the earlier rows of a table are only history, and the later ones are judged."""

import re
from collections.abc import Callable, Collection
from functools import reduce
from operator import add
from typing import TypeVar

import numpy as np
import polars as pl

from whyodd.columns import Schema, measures
from whyodd.columns.calendars import DAY, read_dates
from whyodd.columns.schema import MIN_ROWS
from whyodd.context.clock import Clock, find_clock
from whyodd.engine.matching import Since
from whyodd.engine.tables import Slice, Table, sample_size, winners
from whyodd.errors import WhyoddError

T = TypeVar("T")
_SPAN = re.compile(r"(\d+(?:\.\d+)?) ?(min|h|d|w)(?:ute|our|ay|eek)?s?")
_SECONDS = {"min": 60, "h": 3600, "d": DAY, "w": 7 * DAY}


def find_since(
    table: Table, schema: Schema, since: str, time: str | bool | None, without: Collection[str] = ()
) -> Since:
    """`since` is a date, or a span back from the newest row. `time` is the option of that name."""
    if time is False:
        raise WhyoddError("--since goes by the time, and --no-time denies it. Keep one.")
    clock = find_clock(
        schema.parse(table.sample(0).frame, without), None if time is None else str(time)
    )
    if clock is None:
        raise WhyoddError(
            "--since needs a column of dates, and none was found. Name it with --time."
        )

    def read(part: Slice) -> np.ndarray:
        return clock.times(schema.parse(part.frame, only=clock.columns))

    times = np.concatenate(list(table.map(read)))
    start = _start(since.strip(), np.sort(times[np.isfinite(times)]), schema, clock)
    later = np.flatnonzero(~(times < start))  # a row with no date must not go unjudged
    if not np.any(times >= start):
        newest = np.datetime64(int(np.nanmax(times)), "s")
        raise WhyoddError(f"{table.name} has no row since {since}. Its newest is from {newest}.")
    return Since(start, later)


def _start(since: str, ordered: np.ndarray, schema: Schema, clock: Clock) -> float:
    if span := _SPAN.fullmatch(since.lower()):
        # One row with a wrong year is not the newest.
        newest = ordered[ordered < measures.period(ordered, DAY)[1]][-1]
        return float(newest - float(span[1]) * _SECONDS[span[2]] + max(clock.tick, 1e-3))
    day_first = getattr(schema.judged[clock.time], "day_first", None)
    [start] = read_dates(pl.Series([since]), day_first)
    if start is None:
        raise WhyoddError(
            f"--since {since} is no date or span. Write it as 2026-06-01, or as 12h, 1d or 2w."
        )
    return start


class EarlierRows:
    """A table's history, as `Rows` to fit on."""

    def __init__(self, table: Table, since: Since) -> None:
        self.is_named, self._table = table.is_named, table
        self._rows = np.setdiff1d(np.arange(len(table)), since.rows, assume_unique=True)
        if len(self._rows) < MIN_ROWS:
            raise WhyoddError(
                f"--since leaves {len(self._rows)} earlier rows of {table.name} to learn from, and "
                f"it takes at least {MIN_ROWS}. Give a later date, or more history."
            )

    def __len__(self) -> int:
        return len(self._rows)

    def sample(self, seed: int) -> Slice:
        chosen = winners(seed, len(self), sample_size(len(self._table.names)))
        frames = self._table.map(lambda part: part.among(self._rows[chosen]).frame)
        return Slice(pl.concat(frames, rechunk=True), chosen)

    def total(self, function: Callable[[Slice], T]) -> T:
        def of_slice(part: Slice) -> list[T]:
            part = part.among(self._rows)
            renumbered = part._replace(rows=np.searchsorted(self._rows, part.rows))
            return [function(renumbered)] if len(part.rows) else []

        return reduce(add, (total for totals in self._table.map(of_slice) for total in totals))
