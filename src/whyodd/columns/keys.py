"""Cells as 64-bit keys, which match when the cells mean the same."""

import numpy as np
import polars as pl

from whyodd.columns.categories import CategoryColumn
from whyodd.columns.column import Column
from whyodd.columns.hashing import mixed, text_keys
from whyodd.columns.quantities import Quantity
from whyodd.columns.spelling import BLANKS, distinct

BLANK = np.uint64(0)


def keys_of(column: Column, series: pl.Series) -> np.ndarray:
    """(rows,) uint64. Saved models rely on these very numbers."""
    if isinstance(column, Quantity):
        return reading_keys(column, column.convert(series).to_numpy())
    if isinstance(column, CategoryColumn) and column.is_private:
        return column.keys(series)
    if column.is_category and series.dtype == pl.String:  # its cells repeat
        cells, positions = distinct(series)
        return text_keys(folded(pl.Series(cells, dtype=pl.String), column.missing))[positions]
    return text_keys(folded(series, column.missing))


def reading_keys(column: Quantity, readings: np.ndarray) -> np.ndarray:
    # A float32 in one file and its decimal spelling in another must agree.
    exact = readings if column.step == 0 else np.rint(readings / (column.step * column.unit))
    keys = mixed((exact + 0.0).view(np.uint64) + np.uint64(1))
    return np.where(np.isfinite(readings), keys, BLANK)


def as_text(series: pl.Series) -> pl.Series:
    """Each cell as it would be typed, without the spaces around it."""
    text = series.cast(pl.String)
    return text.str.strip_suffix(".0") if series.dtype.is_float() else text.str.strip_chars()


def folded(series: pl.Series, missing: tuple[str, ...] = ()) -> pl.Series:
    """Text without its letter case and extra spaces; null where the cell is missing."""
    text = as_text(series).str.to_lowercase()
    if text.str.contains("  |[^ -~]").any():
        text = text.str.normalize("NFKC").str.replace_all(r"\s+", " ")
    return text.set(text.is_in([*BLANKS, *missing]).fill_null(False), None)
