"""Rows that repeat an earlier row of their table. This takes a pass over the whole of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.columns.keys import folded, look_up

Signature = tuple[str, ...]
"""The columns in which two rows must agree."""


class Repeated(NamedTuple):
    """The rows that repeat in one signature."""

    rows: np.ndarray  # ascending
    earlier: np.ndarray  # the first row like each

    def earlier_than(self, rows: np.ndarray) -> np.ndarray:
        """For each of `rows`, the row that it repeats, or -1."""
        return np.append(self.earlier, -1)[look_up(self.rows, rows)]


def row_keys(frame: pl.DataFrame, signatures: Sequence[Signature]) -> np.ndarray:
    """(signatures, rows). They hold within one run, and are 0 where there is nothing to compare."""
    cells = {series.name: series for series in frame.get_columns()}
    for name in {name for signature in signatures for name in signature} & cells.keys():
        if cells[name].dtype == pl.String:
            cells[name] = folded(cells[name])
    keys = np.zeros((len(signatures), len(frame)), np.uint64)
    for own, signature in zip(keys, signatures, strict=True):
        if cells.keys() >= set(signature) and len(frame):
            own[:] = pl.DataFrame([cells[name] for name in signature]).hash_rows().to_numpy()
            # The first column is the most telling: rows that both lack it are not the same.
            if cells[signature[0]].has_nulls():
                own[cells[signature[0]].is_null().to_numpy()] = 0
    return keys


def find_repeated(keys: np.ndarray) -> Repeated:
    """From one signature's keys, for all of a table's rows in order."""
    ordered = np.sort(keys)
    twice = np.unique(ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)])
    rows = np.flatnonzero(pl.Series(keys).is_in(pl.Series(twice).implode()).to_numpy())
    _, first, group = np.unique(keys[rows], return_index=True, return_inverse=True)
    later = rows != rows[first][group]
    return Repeated(rows[later], rows[first][group][later])
