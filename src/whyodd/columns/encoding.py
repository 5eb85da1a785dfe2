"""Cells as one vector of numbers a row, for the methods that rebuild a row as a whole."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from whyodd.columns.column import Column

SCALINGS = ("minmax", "standard", "decimal")
CATEGORIES = ("raw", "mean", "soft")
MOST_ENTRIES = 32  # of one category; its less frequent levels share the last
LIMIT = 1e6  # of an entry, so that sums of squares stay finite in float32


class Encoding(NamedTuple):
    """How used columns become entries. Every field has one item an entry.

    A number takes one entry, and so does a two-valued category. Any other category takes one
    for each level. A cell with no reading is NaN in all of its entries.
    """

    column: np.ndarray  # the position of the entry's column, ascending
    level: np.ndarray  # the level that turns the entry on; -1 for a number
    shared: np.ndarray  # whether every later level turns it on too
    offset: np.ndarray  # entry = (number or indicator - offset) / span
    span: np.ndarray
    importance: np.ndarray  # the factor on the entry's error

    @classmethod
    def fit(
        cls, columns: Sequence[Column], values: np.ndarray, scaling: str, categories: str
    ) -> Self:
        """From the used columns and their `values` (columns, rows).

        `scaling` maps a number to [0, 1] by its extremes ("minmax"), to a z-score ("standard"),
        or to [0, 1] by a power of ten ("decimal"). `categories` gives 0 and 1 ("raw"), the same
        with a category's errors averaged ("mean"), or 0.25 and 0.75 ("soft").
        """
        entries = []
        for position, column in enumerate(columns):
            if column.is_category:
                entries += [(position, *entry) for entry in _indicators(column, categories)]
            else:
                entries.append((position, -1, False, *_range(column, values[position], scaling), 1))
        types = np.int32, np.int32, bool, np.float32, np.float32, np.float32
        return cls(*map(np.array, zip(*entries, strict=True), types))

    def encode(self, values: np.ndarray) -> np.ndarray:
        """Values (columns, rows) as entries (entries, rows)."""
        entries = values[self.column]
        for position, members in self._categories():
            entries[members] = self._switch(values[position], members)
        entries -= self.offset[:, None]
        with np.errstate(over="ignore"):
            entries /= self.span[:, None]
        return np.clip(entries, -LIMIT, LIMIT, out=entries)

    def decode(self, entries: np.ndarray) -> np.ndarray:
        """Entries (entries and any padding, rows) as values (columns, rows).

        A category gets its likeliest level.
        """
        plain = entries[: len(self.column)] * self.span[:, None] + self.offset[:, None]
        values = plain[self._starts()]
        for position, members in self._categories():
            strengths, two_valued = plain[members], self.level[members[0]] == 1
            values[position] = strengths[0] > 0.5 if two_valued else strengths.argmax(0)
            if self.shared[members[-1]]:  # the shared entry names no level
                values[position, values[position] == self.level[members[-1]]] = np.nan
        return values

    def by_column(self, errors: np.ndarray) -> np.ndarray:
        """Errors (entries, rows) added up to (columns, rows)."""
        totals = errors[self._starts()]
        for position, members in self._categories():
            totals[position] = sum(errors[members])  # in order, however many rows there are
        return totals

    def names(self, columns: Sequence[Column]) -> list[str]:
        """A name for each entry: "age" for a number, "city=Riga" for a level."""
        names = []
        for position, level, shared in zip(self.column, self.level, self.shared, strict=True):
            column = columns[position]
            if level < 0:
                names.append(column.name)
            else:
                is_named = level < len(column.levels) and not shared
                names.append(f"{column.name}={column.levels[level] if is_named else '(other)'}")
        return names

    def _starts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.column, prepend=-1))

    def _categories(self) -> list[tuple[int, np.ndarray]]:
        """Each category's position among the columns, and its entries."""
        positions = np.unique(self.column[self.level >= 0])
        return [(position, np.flatnonzero(self.column == position)) for position in positions]

    def _switch(self, codes: np.ndarray, members: np.ndarray) -> np.ndarray:
        """One category's level indices (rows,) as indicators (its entries, rows)."""
        levels, last = self.level[members, None], self.level[members[-1]]
        if self.shared[members[-1]]:
            codes = np.minimum(codes, last)
        # A level without an entry is new. That is a finding by rule, and no reading for a model.
        return np.where(codes <= last, codes == levels, np.float32(np.nan))


def _indicators(column: Column, categories: str) -> list[tuple[int, bool, float, float, float]]:
    seen = len(column.levels) + (column.counts[-1] > 0)
    kept = min(seen, MOST_ENTRIES)
    levels = [1] if kept == 2 else range(kept)
    offset, span = (-0.5, 2) if categories == "soft" else (0, 1)
    importance = 1 / len(levels) if categories == "mean" else 1
    shared = kept - 1 if kept < seen else None
    return [(level, level == shared, offset, span, importance) for level in levels]


def _range(column: Column, values: np.ndarray, scaling: str) -> tuple[float, float]:
    """A number's offset and span, on the scale of `values`."""
    read = values[~np.isnan(values)].astype(np.float64)
    if len(read) == 0 or np.ptp(read) == 0:
        return (read[0] if len(read) else 0), 1
    if scaling == "standard":
        return read.mean(), read.std()
    if scaling == "minmax":
        return read.min(), np.ptp(read)
    numbers = read * column.unit + column.centre
    high = 10 ** np.ceil(np.log10(np.abs(numbers).max()) - 1e-6)
    low = -high if numbers.min() < -1e-6 * high else 0
    return (low - column.centre) / column.unit, (high - low) / column.unit
