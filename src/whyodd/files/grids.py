"""Tidies a table that was read as text, from a CSV file or a sheet."""

from collections.abc import Callable

import numpy as np
import polars as pl

from whyodd.files.layout import Layout
from whyodd.files.source import Batch
from whyodd.files.totals import Totals

# Zeros in front, a plus sign, a negative zero or more digits than a float holds would be lost.
_WHOLE = r"^(?:0|-?[1-9][0-9]{0,17})$"
_PLAIN = r"^-?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+][0-9]+)?$"
_THOUSANDS = r"^-?(?:[0-9]{1,3}|[1-9][0-9]{0,2}\.[0-9]{3})$"  # 1.234 may be a thousand


def drop_empty_rows(frame: pl.DataFrame, lines: np.ndarray) -> Batch:
    """The rows that have something in them."""
    empty = np.ones(frame.height, bool)
    for series in frame.iter_columns():
        empty &= series.str.strip_chars().fill_null("").eq("").to_numpy()
        if not empty.any():
            return Batch(frame, lines)
    return Batch(frame.filter(~empty), lines[~empty])


def note_empty_rows(count: int, note: Callable[[str], None]) -> None:
    if count:
        note(f"Skipped {count:,} empty row{'s' * (count > 1)}.")


def finish(table: Batch, layout: Layout, note: Callable[[str], None]) -> Batch:
    """A whole table without totals or unnamed empty columns, and with plain numbers as numbers."""
    [batch] = Totals(lambda: [table]).skip([table], note)
    padding = [
        series.name
        for series, name in zip(batch.frame.iter_columns(), layout.header, strict=True)
        if not name and not series.count()
    ]
    return Batch(with_numbers(batch.frame.drop(padding)), batch.lines)


def with_numbers(frame: pl.DataFrame) -> pl.DataFrame:
    """Text columns as Int64 or Float64, wherever that loses nothing."""
    # One long column is checked far faster than thousands of short ones.
    cells = pl.concat([series.rename("cell") for series in frame.iter_columns()])

    def throughout(pattern: str) -> np.ndarray:
        matches = cells.str.contains(pattern).fill_null(True).to_numpy()
        return np.asarray(matches.reshape(frame.width, frame.height).all(axis=1))

    whole, plain, thousands = map(throughout, (_WHOLE, _PLAIN, _THOUSANDS))
    columns = frame.get_columns()
    for index in np.flatnonzero(whole | (plain & ~thousands)):
        if columns[index].count():
            columns[index] = columns[index].cast(pl.Int64 if whole[index] else pl.Float64)
    return pl.DataFrame(columns)
