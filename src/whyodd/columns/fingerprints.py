"""Tells one row from another without keeping either."""

import numpy as np
import polars as pl

from whyodd.columns.column import Kind
from whyodd.columns.keys import folded, mixed, text_keys
from whyodd.columns.schema import Schema
from whyodd.columns.spelling import cell_list, spell

CODE = "row_code"  # the column that ties a verdict to the row that it was given on
_LETTERS = "bcdfghjk"  # a spreadsheet takes no three of them for a number or a date
_IDLE_CLOCK = r" 00:00:00(?:\.0+)?$|(:\d\d)\.0+$"


def fingerprints(schema: Schema, frame: pl.DataFrame) -> np.ndarray:
    """A hash (rows,) of each row's cells and the columns that they are in."""
    names, keys = _keys(schema, frame)
    return mixed(keys + text_keys(pl.Series(names, dtype=pl.String))[:, None]).sum(0)


def row_codes(schema: Schema, frame: pl.DataFrame) -> pl.Series:
    """Three letters a row: enough to notice another table, and too few to give the row away.

    They stay the same if columns are renamed or moved.
    """
    codes = [
        "".join(_LETTERS[whole >> shift & 7] for shift in (0, 3, 6))
        for whole in _keys(schema, frame)[1].sum(0).tolist()
    ]
    return pl.Series(CODE, codes, pl.String)


def _keys(schema: Schema, frame: pl.DataFrame) -> tuple[list[str], np.ndarray]:
    """The columns that are not ignored, and their cells' keys (columns, rows).

    A key does not depend on how a model reads its column, nor on the format of the file.
    """
    names = [
        column.name
        for column in schema.columns
        if column.kind not in (Kind.IGNORED, Kind.LABEL) and column.name in frame
    ]
    # As one long column, so that a wide table takes no more calls.
    cells = pl.concat([_spelled(frame[name]) for name in names] or [pl.Series(dtype=pl.String)])
    text = folded(cells).str.replace(r"(\d)t(\d)", "$1 $2").str.replace(_IDLE_CLOCK, "$1")
    numbers = text.cast(pl.Float64, strict=False)
    text = numbers.cast(pl.String).zip_with((numbers.abs() < 1e15).fill_null(False), text)
    return names, text_keys(text).reshape(len(names), len(frame))


def _spelled(series: pl.Series) -> pl.Series:
    if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series([spell(cell) for cell in cell_list(series)], dtype=pl.String)
    return series.cast(pl.String)
