"""A column cut coarsely. Bins go by hashes and the user's units, so they outlast a refit."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy

from whyodd.columns import Cells, Column, State
from whyodd.columns.categories import CategoryColumn
from whyodd.columns.hashing import WHOLE, text_keys
from whyodd.columns.spelling import level_words

MOST_LEVELS = 255
HASH_BITS = 24  # enough to tell so many levels apart, and too few to give one away
TAILS = np.array([0.125, 0.5, 1.5])  # further edges past the usual range, in widths of it
LEAST_BLANKS = 0.001  # the share of blanks that a filled column is taken to have


@dataclass(frozen=True, eq=False)
class Bins:
    name: str
    edges: np.ndarray  # of a number or a date; empty for a category
    levels: tuple[str, ...]  # of a category; the bin after these holds all the others
    shares: np.ndarray  # of the rows in each bin. The last bin is for cells with no reading
    hash_bits: int = 0  # the length of the hashes in `levels`; 0 if they are names, as in format 2

    @classmethod
    def fit(cls, column: Column, quantiles: np.ndarray, blanks: float) -> Self:
        """From what a model knows of a column, and the share of its cells with no reading."""
        levels, edges = column.levels[:MOST_LEVELS], np.empty(0)
        if column.is_number and np.isfinite(quantiles).all():
            edges = _edges(quantiles.astype(np.float64), max(column.step / 2, 1e-4))
            counts = np.bincount(np.searchsorted(edges, quantiles), minlength=len(edges) + 1) + 0.1
        else:
            counts = np.array([*column.counts[: len(levels)], sum(column.counts[len(levels) :])])
            counts = counts + 0.5
        blanks = float(np.clip(blanks, LEAST_BLANKS, 1 - LEAST_BLANKS))
        shares = np.append((1 - blanks) * counts / counts.sum(), blanks)
        edges = edges * column.unit + column.centre
        return cls(column.name, edges, levels, shares, _hash_bits(column)).hidden(column)

    def hidden(self, column: Column | None) -> Self:
        """With no level's name, for a model that has this `column` or does not use it.

        Edges are dropped where they no longer serve, as they may have been numbers of accounts.
        """
        bits = min(self.hash_bits or HASH_BITS, _hash_bits(column) or HASH_BITS, HASH_BITS)
        levels = tuple(f"#{number:x}" for number in _hashes(self.levels, self.hash_bits, bits))
        edges = self.edges if column and column.is_number else np.full_like(self.edges, np.nan)
        return replace(self, edges=edges, levels=levels, hash_bits=bits)

    @property
    def positions(self) -> np.ndarray:
        """Of an ordered column's bins but the last: their normal scores."""
        shares = self.shares[:-1] / self.shares[:-1].sum()
        return scipy.special.ndtri(shares.cumsum() - shares / 2)

    def codes(self, cells: Cells, place: int | None) -> np.ndarray:
        """The bin (rows,) of each cell of that used column, or -1 where nothing can be said."""
        if place is None or cells.columns[place].is_number != bool(len(self.edges)):
            return np.full(len(cells), -1)
        if np.isnan(self.edges).any():
            return np.full(len(cells), -1)
        column, values = cells.columns[place], cells.values[place]
        if column.is_number:
            codes = np.searchsorted((self.edges - column.centre) / column.unit, values)
        else:
            codes = self._of_levels(column)[np.nan_to_num(values).astype(int)]
        codes[np.isnan(values)] = len(self.shares) - 1
        return np.where(
            np.isin(cells.states[place], [State.OUT_OF_PERIOD, State.ABSENT]), -1, codes
        )

    def _of_levels(self, column: Column) -> np.ndarray:
        """The bin of each of a category's levels, and then that of all the others."""
        # Two fits may have hashes of different lengths. The shorter is the start of the longer.
        bits = min(self.hash_bits or WHOLE, _hash_bits(column) or WHOLE)
        hashes = _hashes(self.levels, self.hash_bits, bits)
        known, others = {number: code for code, number in enumerate(hashes)}, len(self.levels)
        levels = _hashes(column.levels, _hash_bits(column), bits)
        return np.array([*(known.get(number, others) for number in levels), others])


def binned(columns: tuple[Bins, ...], cells: Cells) -> np.ndarray:
    """(columns, rows): see `Bins.codes`."""
    places = places_of(cells)
    return np.array([bins.codes(cells, places.get(bins.name)) for bins in columns])


def places_of(cells: Cells) -> dict[str, int]:
    return {column.name: place for place, column in enumerate(cells.columns) if column.is_used}


def _hash_bits(column: Column | None) -> int:
    return column.hash_bits if isinstance(column, CategoryColumn) else 0


def _hashes(levels: tuple[str, ...], length: int, bits: int) -> list[int]:
    """The first `bits` of each level's hash. Levels are hashes of `length`, or if 0, names."""
    if length:
        return [int(level[1:], 16) >> (length - bits) for level in levels]
    return (text_keys(level_words(list(levels))) >> np.uint64(WHOLE - bits)).tolist()


def _edges(quantiles: np.ndarray, half_step: float) -> np.ndarray:
    """Finer towards the ends, where problems are. A value that many rows share gets its own bin."""
    values, counts = np.unique(quantiles, return_counts=True)
    shared, first, last = values[counts > 2], quantiles[0] - half_step, quantiles[-1] + half_step
    starts = np.concatenate([quantiles[:3], quantiles[3:-3:2], quantiles[-3:], shared])
    tails = TAILS * (last - first)
    return np.unique(
        [*(starts - half_step), *(shared + half_step), *(first - tails), *(last + tails)]
    )
