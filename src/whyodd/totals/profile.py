"""Counts over a whole table. A sample would miss rare cells, and a different few with each seed."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from whyodd.columns import Cells, Column, Kind, Schema, State
from whyodd.columns.categories import CategoryColumn, fit_addresses, fit_category, merge_spellings
from whyodd.columns.keys import folded
from whyodd.columns.spelling import cell_list, spell
from whyodd.context.drift import stray_keys
from whyodd.totals.total import Total

LARGEST = 64


@dataclass(frozen=True, eq=False)
class TableProfile:
    """Each count has one entry for each used column. Those of several batches add up."""

    rows: int
    blank: np.ndarray  # this alone goes on over the ids and the free text
    garbled: np.ndarray  # text among numbers, and infinities
    negative: np.ndarray
    zero: np.ndarray
    largest: np.ndarray  # (columns, `LARGEST`) values, the largest first; -inf for none
    off_centre: np.ndarray  # readings other than the median
    strays: np.ndarray  # `stray_keys` of the rows that lie outside the table's own period
    spellings: dict[str, pl.DataFrame]  # for each category: `cell`, and its `rows`

    @classmethod
    def of(cls, schema: Schema, cells: Cells) -> Self:
        states, values = cells.states, cells.values
        by_state = np.zeros((len(states), len(State)), int)  # in the columns that are not all OK
        for place in np.flatnonzero(states.any(1)):
            by_state[place] = np.bincount(states[place], minlength=len(State))
        zeros = np.array([[column.zero] for column in schema.used])
        slack = np.array([[max(c.step / 2, 1e-6 * abs(c.zero))] for c in schema.used])
        blanks = [folded(cells.text[c.name]).null_count() for c in schema.judged[len(values) :]]
        strays = np.flatnonzero((states == State.OUT_OF_PERIOD.value).any(0))
        categories = [c.name for c in schema.used if isinstance(c, CategoryColumn)]
        return cls(
            len(cells),
            np.append(by_state[:, State.MISSING], blanks).astype(int),
            by_state[:, State.UNREADABLE] + by_state[:, State.INFINITE],
            negative := _count(values < np.float32(zeros - slack)),
            _count(values <= np.float32(zeros + slack)) - negative,
            _largest(np.fmax(values, -np.inf) if by_state.any() else values),
            _count(np.abs(values) > 0) + by_state[:, State.CHANGED],
            stray_keys(schema, cells.take(strays)),
            {name: cells.text[name].alias("cell").value_counts(name="rows") for name in categories},
        )

    def __add__(self, other: Self) -> "TableProfile":
        return TableProfile(
            self.rows + other.rows,
            self.blank + other.blank,
            self.garbled + other.garbled,
            self.negative + other.negative,
            self.zero + other.zero,
            _largest(np.hstack([self.largest, other.largest])),
            self.off_centre + other.off_centre,
            np.append(self.strays, other.strays),
            {
                name: _added(counts, other.spellings[name])
                for name, counts in self.spellings.items()
            },
        )

    def corrected(self, schema: Schema) -> Schema:
        """A schema that came from a sample, with the whole table's levels and constants."""
        changes = dict(zip([column.name for column in schema.used], self.off_centre, strict=True))

        def correct(column: Column) -> Column:
            if column.name in self.spellings:
                counts = self.spellings[column.name]
                pairs = zip(map(spell, cell_list(counts["cell"])), counts["rows"], strict=True)
                ranked = sorted(pairs, key=lambda pair: (-pair[1], pair[0]))
                levels = merge_spellings(ranked, column.missing)
                is_address = isinstance(column, CategoryColumn) and column.is_address
                fit = fit_addresses if is_address else fit_category
                return fit(column.name, levels, column.missing)
            if column.kind is Kind.CONSTANT and changes[column.name]:
                return replace(column, kind=Kind.NUMBER)
            return column

        return replace(schema, columns=tuple(map(correct, schema.columns)))


@dataclass(frozen=True)
class Profiling(Total[TableProfile]):
    schema: Schema = field(compare=False)

    @property
    def reads(self) -> range:
        return range(len(self.schema.used))

    def of(self, cells: Cells) -> TableProfile:
        return TableProfile.of(self.schema, cells)


def _count(cells: np.ndarray) -> np.ndarray:
    return np.array([np.count_nonzero(column) for column in cells])


def _largest(values: np.ndarray) -> np.ndarray:
    if values.shape[1] > LARGEST:
        values = np.partition(values, -LARGEST, 1)[:, -LARGEST:]
    return np.sort(values, 1)[:, ::-1]


def _added(first: pl.DataFrame, second: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([first, second], how="vertical_relaxed").group_by("cell").sum()
