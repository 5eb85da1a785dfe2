"""What all the rows of a pattern have in common, and other rows lack: "all 11 have tenure 0".

That is often the pattern's cause, and it lies in a column that no reason names.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from whyodd.columns import Cells

LEAST_ROWS = 3
MOST_PATTERNS, SAMPLE_ROWS, HELD_CELLS = 20, 2000, 2_000_000
MOST_SHARED = 0.1  # of the other rows may meet a condition too
CHANCE = 1e-3  # that any condition is named for rows that were drawn at random


@dataclass(frozen=True, eq=False)
class Contrast:
    """Flagged rows, and a sample of the others to compare them with. Slices add up."""

    flagged: Cells
    others: Cells

    @classmethod
    def of(cls, cells: Cells, is_flagged: np.ndarray) -> Self:
        others = np.flatnonzero(~is_flagged)
        return cls(cells.take(np.flatnonzero(is_flagged)), cells.take(_thinned(others)))

    def __add__(self, other: Self) -> "Contrast":
        is_full = len(self.flagged) * len(self.flagged.columns) > HELD_CELLS
        flagged = self.flagged if is_full else self.flagged.joined(other.flagged)
        others = self.others.joined(other.others)
        return Contrast(flagged, others.take(_thinned(np.arange(len(others)))))

    def describe(self, patterns: pl.DataFrame, cells: pl.DataFrame) -> dict[str, str]:
        """The condition of each of the largest `summarise_patterns(cells)` that has one."""
        found = {}
        for pattern, rows in patterns.head(MOST_PATTERNS).rows():
            places = np.flatnonzero(np.isin(self.flagged.context.rows, rows))
            named = {*pattern.split(", "), *cells.filter(pattern=pattern)["column"]}
            if len(places) == len(rows):  # or else nothing can be said of them all
                found[pattern] = shared_condition(self.flagged.take(places), self.others, named)
        return {pattern: words for pattern, words in found.items() if words}


def _thinned(rows: np.ndarray) -> np.ndarray:
    """At random, since a stride would keep to any cycle that the rows have."""
    return np.random.default_rng(0).choice(rows, min(len(rows), SAMPLE_ROWS), replace=False)


class Condition(NamedTuple):
    share: float  # of the other rows that meet it
    words: str


def shared_condition(rows: Cells, others: Cells, besides: Collection[str]) -> str | None:
    """The rarest condition that all `rows` meet, in a column `besides` the pattern's own."""
    if len(rows) < LEAST_ROWS or not len(others):
        return None
    places = [
        place
        for place, column in enumerate(rows.columns)
        if column.name not in besides and rows.has(place)
    ]
    found = [condition for place in places for condition in _conditions(rows, others, place)]
    if not found:
        return None
    best = min(found, key=lambda condition: condition.share)
    # The first row sets the condition, so only the rest can meet it by chance.
    chance = 3 * len(places) * best.share ** (len(rows) - 1)
    if best.share > MOST_SHARED or chance > CHANCE:
        return None
    return f"all {len(rows):,} have {best.words}"


def _conditions(rows: Cells, others: Cells, place: int) -> Iterator[Condition]:
    """One value that the rows share in a column, or else a bound on their numbers."""
    column, keys = rows.columns[place], rows.keys(place)

    def condition(is_met: np.ndarray, row: int, bound: str = "") -> Condition:
        [value] = column.show(rows.typed(place)[[row]])
        return Condition((is_met.sum() + 1) / (len(others) + 1), f"{column.name} {value}{bound}")

    if (keys == keys[0]).all() and (keys[0] or rows.typed(place).n_unique() == 1):
        yield condition(others.keys(place) == keys[0], 0)
    elif column.is_number and np.isfinite(readings := rows.readings(place)).all():
        above, below = ("later", "earlier") if np.isnan(column.zero) else ("more", "less")
        low, high, rest = int(readings.argmin()), int(readings.argmax()), others.readings(place)
        yield condition(rest >= readings[low], low, f" or {above}")
        yield condition(rest <= readings[high], high, f" or {below}")
