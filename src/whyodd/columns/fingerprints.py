"""A row's fingerprint is a hash of its cells. It tells two rows apart without keeping either.

A row's code is a far shorter hash, which people see in the files that they fill in.

Release 0.2.0 hashed cells as Polars prints them. Its files and models are still about, so each
function gives those hashes too, with `printed=True`.
"""

import numpy as np
import polars as pl

from whyodd.columns.column import Kind
from whyodd.columns.hashing import mixed, text_keys
from whyodd.columns.keys import folded
from whyodd.columns.portable_keys import portable_keys
from whyodd.columns.schema import Schema
from whyodd.columns.spelling import cell_list, spell

CODE = "row_code"  # the column that ties a verdict to the row that it was given on
# A spreadsheet takes no three of these for a number or a date. The two sets share no letter, so a
# code of one sort never passes for one of the other.
_LETTERS, _PRINTED_LETTERS = "mnpqrsvz", "bcdfghjk"
_IDLE_CLOCK = r" 00:00:00(?:\.0+)?$|(:\d\d)\.0+$"


def fingerprints(schema: Schema, frame: pl.DataFrame, printed: bool = False) -> np.ndarray:
    """A hash (rows,) of each row's cells and the columns that they are in."""
    names, keys = _keys(schema, frame, printed)
    return mixed(keys + text_keys(pl.Series(names, dtype=pl.String))[:, None]).sum(0)


def row_codes(schema: Schema, frame: pl.DataFrame, printed: bool = False) -> pl.Series:
    """Three letters a row: enough to notice another table, and too few to give the row away.

    They stay the same if columns are renamed or moved.
    """
    letters = _PRINTED_LETTERS if printed else _LETTERS
    codes = [
        "".join(letters[whole >> shift & 7] for shift in (0, 3, 6))
        for whole in _keys(schema, frame, printed)[1].sum(0).tolist()
    ]
    return pl.Series(CODE, codes, pl.String)


def _keys(schema: Schema, frame: pl.DataFrame, printed: bool) -> tuple[list[str], np.ndarray]:
    """The columns that are not ignored, and their cells' keys (columns, rows).

    A key does not depend on how a model reads its column.
    """
    names = [
        column.name
        for column in schema.columns
        if column.kind not in (Kind.IGNORED, Kind.LABEL) and column.name in frame
    ]
    if not names:
        return names, np.zeros((0, len(frame)), np.uint64)
    columns = [frame[name] for name in names]
    return names, _printed_keys(columns) if printed else portable_keys(columns)


def _printed_keys(columns: list[pl.Series]) -> np.ndarray:
    text = folded(pl.concat(map(_printed, columns)))
    text = text.str.replace(r"(\d)t(\d)", "$1 $2").str.replace(_IDLE_CLOCK, "$1")
    numbers = text.cast(pl.Float64, strict=False)
    text = numbers.cast(pl.String).zip_with((numbers.abs() < 1e15).fill_null(False), text)
    return text_keys(text).reshape(len(columns), -1)


def _printed(series: pl.Series) -> pl.Series:
    if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series([spell(cell) for cell in cell_list(series)], dtype=pl.String)
    return series.cast(pl.String)
