"""How each day's cells are spread over a few bins for each column, and how many rows repeat."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from whyodd.columns import Cells, Kind, State
from whyodd.columns.calendars import DAY
from whyodd.columns.categories import FEW_LEVELS, CategoryColumn
from whyodd.context.clock import Clock
from whyodd.totals.groups import GROUP, GroupTotals
from whyodd.totals.spellings import Spellings
from whyodd.totals.total import Total

MOST_LEVELS = 12  # that get a bin each
DECILES = np.arange(1, 10) / 10
DAY_BITS = 22  # enough for the days of 10,000 years


class ColumnBins(NamedTuple):
    """Of one column. Bin 0 holds its blanks, and each later bin the values up to the next edge.

    A category's values count its levels, so the commonest have a bin each and the rest share one.
    """

    place: int
    edges: tuple[float, ...] = ()  # with none, a cell is only blank or filled

    @classmethod
    def fit(cls, cells: Cells, place: int) -> Self:
        column = cells.columns[place]
        if isinstance(column, CategoryColumn) and column.is_category and column.levels:
            # Among many levels, such as vendors, a minor one comes and goes.
            least_share = 0.01 if column.size <= FEW_LEVELS else 0.05
            least_rows = least_share * sum(column.counts)
            common = sum(rows >= least_rows for rows in column.counts[:MOST_LEVELS])
            return cls(place, tuple(range(np.clip(common, 1, len(column.levels)))))
        # Dates and counters move on by themselves.
        if column.kind is not Kind.NUMBER or column.drifts or np.isnan(cells.values[place]).all():
            return cls(place)
        deciles = np.unique(np.nanquantile(cells.values[place], DECILES, method="lower"))
        # Zero often stands in for a value that was lost.
        edges = np.union1d(_rounded(column.to_user(deciles), column.unit), 0)
        return cls(place, tuple(((edges - column.centre) * (1 / column.unit)).tolist()))

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    def of(self, cells: Cells) -> np.ndarray:
        """Each row's bin, or `size` where the column is absent or the cell cannot be read."""
        column = cells.columns[self.place]
        if not cells.has(self.place):
            return np.full(len(cells), self.size)
        if not column.is_used:
            return cells.folded(self.place).is_not_null().to_numpy() * 1
        values, states = cells.values[self.place], cells.states[self.place]
        bins = np.ones(len(cells), np.uint8)
        for edge in self.edges:
            bins += values > np.float32(edge)
        if states.any():
            bins[np.isnan(values) & (states != State.OUT_OF_PERIOD)] = self.size
            bins[(states == State.MISSING) | (states == State.CODE)] = 0
        return bins


def _rounded(edges: np.ndarray, widest_gap: float) -> list[float]:
    """To the digits that tell each from its neighbours. They read well, and give no row away."""
    gaps = np.diff(edges, prepend=-np.inf, append=np.inf)
    nearest = np.minimum(gaps[1:], gaps[:-1]).clip(1e-300, widest_gap)
    decimals = -np.floor(np.log10(nearest / 2)).astype(int)
    return list(map(round, edges.tolist(), decimals.tolist()))


@dataclass(frozen=True)
class Histograms(GroupTotals):
    """For each day, `sum_0`, `sum_1` and so on count the rows in each bin of each column.

    The sum of each column's values follows, and then that of their squares. Key 0 is the whole
    table, and the later keys are the bins of the `segments`. Rows with no time have a null window.
    """

    seconds: float = DAY
    columns: tuple[ColumnBins, ...] = ()
    segments: tuple[ColumnBins, ...] = ()

    @property
    def reads(self) -> Collection[int]:
        return [*super().reads, *(bins.place for bins in self.columns)]

    def of(self, cells: Cells) -> pl.DataFrame:
        times = self.clock.times(cells) if self.clock else np.full(len(cells), np.nan)
        windows = np.floor(times / self.seconds)
        rows = pl.DataFrame({"window": windows, "row": cells.context.rows, "time": times})
        rows = rows.fill_nan(None).with_columns(place=pl.col("window").rank("dense").fill_null(0))
        places = rows["place"].to_numpy().astype(np.intp)
        days = rows.group_by("place", "window").agg(
            first_row=pl.min("row"),
            last_row=pl.max("row"),
            first_time=pl.min("time"),
            last_time=pl.max("time"),
        )
        binned = {bins: bins.of(cells) for bins in self.columns}
        parts, first_key = [self._counted(cells, binned, places, 1, 0)], 1
        for segment in self.segments:
            groups = places * (segment.size + 1) + binned[segment]
            parts.append(self._counted(cells, binned, groups, segment.size + 1, first_key))
            first_key += segment.size + 1
        frame = pl.concat(parts).join(days.cast({"place": pl.Int64}), "place")
        frame = frame.with_columns(pl.when(key=0).then(pl.col("^(first|last)_.*$")))
        return frame.select(*GROUP, "rows", "^first_.*$", "^last_.*$", "^sum_.*$")

    def _counted(
        self,
        cells: Cells,
        binned: dict[ColumnBins, np.ndarray],
        groups: np.ndarray,
        keys: int,
        first: int,
    ) -> pl.DataFrame:
        """`groups` are a day's place times the number of `keys`, plus a key."""
        rows = np.bincount(groups)
        counts, moments = [], np.zeros((2, len(binned), len(rows)))
        for column, (bins, found) in enumerate(binned.items()):
            width = bins.size + 1
            table = np.bincount(groups * width + found, minlength=len(rows) * width)
            counts.append(table.reshape(-1, width)[:, :-1])
            if bins.edges and first == 0 and cells.columns[bins.place].is_number:
                values = np.nan_to_num(cells.values[bins.place]).astype(float)
                moments[:, column] = np.bincount(groups, values), np.bincount(groups, values**2)
        present = np.flatnonzero(rows)
        totals = np.column_stack([*counts, *moments[0], *moments[1]])[present]
        frame = pl.from_numpy(totals, [f"sum_{n}" for n in range(totals.shape[1])], orient="row")
        return frame.with_columns(
            key=first + present % keys, place=present // keys, rows=rows[present]
        )


@dataclass(frozen=True)
class DailyRepeats(Total[dict[int, int]]):
    """For each day since 1970, the rows that have a twin on that day. It takes 8 bytes a row."""

    clock: Clock
    names: tuple[str, ...]  # the columns in which two rows must agree

    @property
    def reads(self) -> Collection[int]:
        return self.clock.columns

    def of(self, cells: Cells) -> list[np.ndarray]:
        if not set(self.names) <= set(cells.text.columns):
            return []
        days = np.floor(self.clock.times(cells) / DAY)
        is_dated = np.isfinite(days)
        hashes = cells.text.select(self.names).hash_rows().to_numpy().view(np.int64)[is_dated]
        # One number holds the day in its high bits, and the row's hash in the rest.
        return [(days[is_dated].astype(np.int64) << 64 - DAY_BITS) + hashes % 2 ** (64 - DAY_BITS)]

    def result(self, merged: list[np.ndarray]) -> dict[int, int]:
        ordered = np.sort(np.concatenate([np.zeros(0, np.int64), *merged]))
        is_same = ordered[1:] == ordered[:-1]
        repeats = np.append(
            ordered[1:][is_same],
            ordered[:-1][np.diff(is_same.view(np.int8), prepend=np.int8(0)) > 0],
        )
        days, counts = np.unique(repeats >> 64 - DAY_BITS, return_counts=True)
        return dict(zip(days.tolist(), counts.tolist(), strict=True))


@dataclass(frozen=True)
class BinSpellings(Total[Spellings]):
    """The commonest spellings in those bins of a category that the model has no name for."""

    bins: ColumnBins

    @property
    def reads(self) -> Collection[int]:
        return [self.bins.place]

    def of(self, cells: Cells) -> Spellings:
        place, found = self.bins.place, self.bins.of(cells).astype(np.uint8)
        first = 1 if cells.columns[place].is_private else self.bins.size - 1
        is_wanted = (found >= first) & (found < self.bins.size)
        typed = cells.typed(place).filter(is_wanted) if cells.has(place) else pl.Series()
        frame = Spellings.of(found[is_wanted], typed).frame
        return Spellings(frame.top_k(4 * MOST_LEVELS, by=["rows", "cell"]))
