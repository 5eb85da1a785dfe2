"""Rows that repeat an earlier row of their table."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.columns import Cells
from whyodd.columns.hashing import look_up
from whyodd.columns.keys import folded
from whyodd.files.dictionary import per_value
from whyodd.totals.total import Total


class Repeated(NamedTuple):
    rows: np.ndarray  # ascending
    earlier: np.ndarray  # the first row like each

    def earlier_than(self, rows: np.ndarray) -> np.ndarray:
        """For each of `rows`, the row that it repeats, or -1."""
        return np.append(self.earlier, -1)[look_up(self.rows, rows)]


@dataclass(frozen=True)
class RepeatedRows(Total[Repeated]):
    """Its parts are lists of a slice's first row and its rows' hashes: 8 bytes a row."""

    names: tuple[str, ...]  # the columns in which two rows must agree, the most telling first

    def of(self, cells: Cells) -> list[tuple[int, np.ndarray]]:
        hashes = np.zeros(len(cells), np.uint64)  # 0 where there is nothing to compare
        if len(cells) and set(self.names) <= set(cells.text.columns):
            frame = pl.DataFrame([per_value(cells.text, name, _hashed) for name in self.names])
            # Rows that both lack the most telling column are not the same.
            hashes = frame.hash_rows().to_numpy() * frame.to_series().is_not_null().to_numpy()
        return [(int(cells.context.rows[0]), hashes)] if len(cells) else []

    def result(self, merged: list[tuple[int, np.ndarray]]) -> Repeated:
        first_row = merged[0][0] if merged else 0
        hashes = np.concatenate([np.zeros(0, np.uint64), *(part for _, part in merged)])
        ordered = np.sort(hashes)
        twice = np.unique(ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)])
        places = np.flatnonzero(pl.Series(hashes).is_in(pl.Series(twice).implode()).to_numpy())
        _, first, group = np.unique(hashes[places], return_index=True, return_inverse=True)
        rows, earlier = first_row + places, first_row + places[first][group]
        return Repeated(rows[rows != earlier], earlier[rows != earlier])

    def recent(
        self, merged: list[tuple[int, np.ndarray]], rows: int
    ) -> list[tuple[int, np.ndarray]]:
        if not merged:
            return merged
        hashes = np.concatenate([part for _, part in merged])
        return [(merged[0][0] + max(len(hashes) - rows, 0), hashes[-rows:])]


def _hashed(cells: pl.Series) -> pl.Series:
    """Text as the hashes of its folded form, and null where it is missing."""
    if cells.dtype != pl.String:
        return cells
    text = folded(cells)
    return text.hash().set(text.is_null(), None)


def are_repeats(cells: Cells) -> np.ndarray:
    """Which rows repeat an earlier one, in any of the ways that were sought."""
    totals = cells.context.totals.items()
    found = [repeated.rows for total, repeated in totals if isinstance(total, RepeatedRows)]
    return np.isin(cells.context.rows, np.concatenate([np.zeros(0, int), *found]))
