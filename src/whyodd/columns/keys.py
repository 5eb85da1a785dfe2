"""Cells as 64-bit keys, which match when the cells mean the same and give none of them away."""

import numpy as np
import polars as pl

from whyodd.columns.column import Column
from whyodd.columns.quantities import Quantity
from whyodd.columns.spelling import BLANKS, distinct

BLANK = np.uint64(0)
_LONGEST = 256  # bytes of a cell that count towards its key, beside its length
_WEIGHTS = np.cumprod(np.full(_LONGEST, 0x9E3779B97F4A7C15, np.uint64))


def keys_of(column: Column, series: pl.Series) -> np.ndarray:
    """(rows,) uint64. Saved models rely on these very numbers."""
    if isinstance(column, Quantity):
        readings = column.convert(series).to_numpy()
        is_read = np.isfinite(readings)
        # A float32 in one file and its decimal spelling in another must agree.
        exact = readings if column.step == 0 else np.rint(readings / (column.step * column.unit))
        return np.where(is_read, mixed((exact + 0.0).view(np.uint64) + np.uint64(1)), BLANK)
    if column.is_category and series.dtype == pl.String:  # its cells repeat
        cells, positions = distinct(series)
        return text_keys(folded(pl.Series(cells, dtype=pl.String), column.missing))[positions]
    return text_keys(folded(series, column.missing))


def as_text(series: pl.Series) -> pl.Series:
    """Each cell as it would be typed, without the spaces around it."""
    text = series.cast(pl.String)
    return text.str.strip_suffix(".0") if series.dtype.is_float() else text.str.strip_chars()


def folded(series: pl.Series, missing: tuple[str, ...] = ()) -> pl.Series:
    """Text without its letter case and extra spaces; null where the cell is missing."""
    text = as_text(series).str.to_lowercase()
    if text.str.contains(r"\s\s|[^ -~]").any():
        text = text.str.normalize("NFKC").str.replace_all(r"\s+", " ")
    return text.set(text.is_in([*BLANKS, *missing]).fill_null(False), None)


def text_keys(text: pl.Series) -> np.ndarray:
    """Of `folded` text. Other programs drop the zeros of 007, so they do not count."""
    if text.str.starts_with("0").any():
        text = text.str.replace(r"^0+([0-9]+)$", "$1")
    cells = text.fill_null("").rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    if not len(cells) or not (data := cells.buffers()[2]):
        return np.zeros(len(cells), np.uint64)
    starts = np.frombuffer(cells.buffers()[1], np.int64)[cells.offset :][: len(cells) + 1]
    letters, lengths = np.frombuffer(data, np.uint8), np.diff(starts)
    sums, rows = lengths.astype(np.uint64), np.arange(len(cells))
    for place in range(min(lengths.max(), _LONGEST)):
        rows = rows[lengths[rows] > place]
        sums[rows] += letters[starts[rows] + place] * _WEIGHTS[place]
    return mixed(sums)


def mixed(numbers: np.ndarray) -> np.ndarray:
    """Scrambles uint64 numbers one to one. 0 stays 0."""
    numbers = (numbers ^ numbers >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return numbers ^ numbers >> np.uint64(29)


def look_up(known: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each key's place in the sorted `known` ones, or -1."""
    if not len(known):
        return np.full(len(keys), -1)
    places = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.where(known[places] == keys, places, -1)
