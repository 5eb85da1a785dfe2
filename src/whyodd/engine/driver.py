"""Gives every slice of a table what the checks have asked to know of the other rows.

A frame, a file, Spark and a monitor all go through here, so they cannot disagree.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl

from whyodd.checks.check import Check, Follower, RunningTotal
from whyodd.columns import Cells, Schema
from whyodd.columns.cells import Context
from whyodd.columns.history import History
from whyodd.engine.tables import Rows, Slice, Table
from whyodd.series.fleet import TURN_ROWS
from whyodd.series.readings import Readings
from whyodd.threads import in_parallel
from whyodd.totals import Total
from whyodd.totals.periods import period_totals, with_horizons

T = TypeVar("T")


@dataclass(frozen=True)
class Gathered:
    """The merged parts of some totals. Those of several slices add up."""

    parts: Mapping[Total, Any]

    @classmethod
    def of(
        cls, totals: Collection[Total], schema: Schema, table: Rows, without: Collection[str] = ()
    ) -> "Gathered":
        """One pass over the table serves all the totals."""
        if not totals:
            return cls({})
        return table.total(partial(cls._of_slice, totals, schema, without))

    @classmethod
    def _of_slice(
        cls, totals: Collection[Total], schema: Schema, without: Collection[str], part: Slice
    ) -> Self:
        only = {place for total in totals for place in total.reads}
        cells = replace(schema.parse(part.frame, without, only), context=Context(part.rows))
        return cls({total: total.of(cells) for total in dict.fromkeys(totals)})

    def __add__(self, later: Self) -> "Gathered":
        parts = self.parts.items()
        return Gathered({total: total.merge(part, later.parts[total]) for total, part in parts})

    def results(self) -> dict[Total, Any]:
        return {total: total.result(merged) for total, merged in self.parts.items()}


class Piece(Table):
    """Some rows of a longer table, which keep their positions in that."""

    def __init__(self, frame: Any, positions: np.ndarray) -> None:
        super().__init__(frame, jobs=1)
        self._positions = positions

    def map(self, function: Callable[[Slice], T]) -> Iterator[T]:
        return super().map(lambda part: function(part._replace(rows=self._positions[part.rows])))


class _Read(NamedTuple):
    part: Slice
    cells: Cells
    readings: Readings


class Driver:
    """First `gather` a table's totals, then `map` over its slices."""

    def __init__(
        self,
        schema: Schema,
        checks: Sequence[Check],
        parse: Callable[[pl.DataFrame], Cells],
        without: Collection[str] = (),
        since: float = -np.inf,
    ) -> None:
        self._schema, self._checks, self._parse, self._without = schema, checks, parse, without
        declared = (total for check in checks for total in check.totals(schema))
        self._declared = [*period_totals(schema), *declared]
        self._since = since
        self._recent: Gathered | None = None
        self.totals: dict[Total, Any] = {}
        self.running = next(filter(None, (check.running_total for check in checks)), None)

    def gather(self, table: Rows, remembered: int = 0) -> Self:
        """A later call adds to the last `remembered` rows of this one, as a monitor's does."""
        gathered = Gathered.of(self._declared, self._schema, table, self._without)
        gathered = self._recent + gathered if self._recent else gathered
        self.totals = gathered.results()
        if remembered:
            parts = gathered.parts.items()
            self._recent = Gathered(
                {total: total.recent(part, remembered) for total, part in parts}
            )
        return self

    def context(self, rows: np.ndarray, history: History | None = None) -> Context:
        return Context(rows, history, self.totals, self._since)

    def map(
        self,
        table: Table,
        function: Callable[[Cells, Slice], T],
        follower: Follower | None = None,
        only: np.ndarray | None = None,
    ) -> Iterator[T]:
        """`function` of each slice, in order, or of `only` some rows in each.

        A `follower` that has seen a log's earlier rows goes on with these, as they come.
        """

        def of_slice(part: Slice, cells: Cells | None = None, history: History | None = None) -> T:
            chosen = part if only is None else part.among(only)
            if cells is None:
                cells = self._parse(chosen.frame)
            elif only is not None and history:
                places = np.flatnonzero(np.isin(part.rows, only))
                cells, history = cells.take(places), history.take(places)
            cells = with_horizons(replace(cells, context=self.context(chosen.rows, history)))
            for check in self._checks:
                cells = check.prepare(cells)
            return function(cells, chosen)

        if self.running is None:
            return table.map(of_slice)
        followed = self._follow(self.running, table, follower)
        return in_parallel(lambda arguments: of_slice(*arguments), followed, table.jobs)

    def _follow(
        self, running: RunningTotal, table: Table, follower: Follower | None
    ) -> Iterator[tuple[Slice, Cells, History]]:
        """The slices in file order. Unless that is oldest first, all readings are held."""

        def read(part: Slice) -> _Read:
            cells = self._parse(part.frame)
            return _Read(part, cells, running.read(cells)._replace(rows=part.rows))

        slices = table.map(read)
        first = next(slices)
        slices = chain([first], slices)
        if follower or running.runs_forward(first.readings):
            follower = follower or running.start(table.jobs)
            for group in _groups(slices):
                readings = Readings.join([each.readings for each in group])
                yield from _dealt(follower.follow(readings), group)
        else:
            readings = Readings.join([each.readings for each in slices])
            yield from _dealt(running.start(table.jobs).follow_sorted(readings), table.map(read))


def _groups(slices: Iterable[_Read]) -> Iterator[list[_Read]]:
    """As many slices as give each machine a full turn. One slice of a large fleet does not."""
    group = []
    for latest in slices:
        group.append(latest)
        machines = len(np.unique(latest.readings.machines))
        if sum(len(held.cells) for held in group) >= TURN_ROWS * machines:
            yield group
            group = []
    if group:
        yield group


def _dealt(history: History, slices: Iterable[_Read]) -> Iterator[tuple[Slice, Cells, History]]:
    start = 0
    for part, cells, _ in slices:
        yield part, cells, history.take(slice(start, start + len(cells)))
        start += len(cells)
