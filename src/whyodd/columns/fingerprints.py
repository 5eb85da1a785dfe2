"""Tells one row from another without keeping either."""

import numpy as np
import polars as pl

from whyodd.columns.column import Kind
from whyodd.columns.schema import Schema
from whyodd.columns.spelling import BLANKS, key_hashes

CODE = "row_code"  # the column that ties a verdict to the row that it was given on
_LETTERS = "bcdfghjk"  # a spreadsheet takes no three of them for a number or a date


def fingerprints(schema: Schema, frame: pl.DataFrame) -> np.ndarray:
    """A hash (rows,) of each row's cells. Ignored columns and the order of columns do not count."""
    blanks = key_hashes(pl.Series(sorted(BLANKS)))
    total = np.zeros(len(frame), np.uint64)
    for column in schema.columns:
        if column.kind not in (Kind.IGNORED, Kind.LABEL) and column.name in frame:
            hashes = key_hashes(frame[column.name])
            total += hashes * ~np.isin(hashes, blanks)
    return total


def row_codes(schema: Schema, frame: pl.DataFrame) -> pl.Series:
    """Three letters a row: enough to notice another table, and too few to give the row away."""
    codes = [
        "".join(_LETTERS[whole >> shift & 7] for shift in (0, 3, 6))
        for whole in fingerprints(schema, frame).tolist()
    ]
    return pl.Series(CODE, codes, pl.String)
