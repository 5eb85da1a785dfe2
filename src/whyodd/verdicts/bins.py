"""A column cut coarsely. Bins go by names and the user's units, so they outlast a refit."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from whyodd.columns import Cells, Column, State
from whyodd.columns.spelling import level_key

MOST_LEVELS = 255
TAILS = np.array([0.125, 0.5, 1.5])  # further edges past the usual range, in widths of it
LEAST_BLANKS = 0.001  # the share of blanks that a filled column is taken to have


@dataclass(frozen=True, eq=False)
class Bins:
    name: str
    edges: np.ndarray  # of a number or a date; empty for a category
    levels: tuple[str, ...]  # of a category; the bin after these holds all the others
    shares: np.ndarray  # of the rows in each bin. The last bin is for cells with no reading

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
        return cls(column.name, edges * column.unit + column.centre, levels, shares)

    @property
    def positions(self) -> np.ndarray:
        """Of an ordered column's bins but the last: their normal scores."""
        shares = self.shares[:-1] / self.shares[:-1].sum()
        return scipy.special.ndtri(shares.cumsum() - shares / 2)

    def codes(self, cells: Cells, place: int | None) -> np.ndarray:
        """The bin (rows,) of each cell of that used column, or -1 where nothing can be said."""
        if place is None or cells.columns[place].is_number != bool(len(self.edges)):
            return np.full(len(cells), -1)
        column, values = cells.columns[place], cells.values[place]
        if column.is_number:
            codes = np.searchsorted((self.edges - column.centre) / column.unit, values)
        else:
            known = {level_key(level): code for code, level in enumerate(self.levels)}
            own = [known.get(level_key(level), len(self.levels)) for level in column.levels]
            codes = np.array([*own, len(self.levels)])[np.nan_to_num(values).astype(int)]
        codes[np.isnan(values)] = len(self.shares) - 1
        return np.where(
            np.isin(cells.states[place], [State.OUT_OF_PERIOD, State.ABSENT]), -1, codes
        )


def binned(columns: tuple[Bins, ...], cells: Cells) -> np.ndarray:
    """(columns, rows): see `Bins.codes`."""
    places = places_of(cells)
    return np.array([bins.codes(cells, places.get(bins.name)) for bins in columns])


def places_of(cells: Cells) -> dict[str, int]:
    return {column.name: place for place, column in enumerate(cells.columns) if column.is_used}


def _edges(quantiles: np.ndarray, half_step: float) -> np.ndarray:
    """Finer towards the ends, where problems are. A value that many rows share gets its own bin."""
    values, counts = np.unique(quantiles, return_counts=True)
    shared, first, last = values[counts > 2], quantiles[0] - half_step, quantiles[-1] + half_step
    starts = np.concatenate([quantiles[:3], quantiles[3:-3:2], quantiles[-3:], shared])
    tails = TAILS * (last - first)
    return np.unique(
        [*(starts - half_step), *(shared + half_step), *(first - tails), *(last + tails)]
    )
