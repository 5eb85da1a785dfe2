"""Tidies a table that was read as text, from a CSV file or a sheet."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl

from whyodd.files.batches import Batch, Reading
from whyodd.files.layout import Layout
from whyodd.files.totals import find_totals

# Zeros in front, a plus sign, a negative zero or more digits than a float holds would be lost.
_WHOLE = r"^(?:0|-?[1-9][0-9]{0,17})$"
_PLAIN = r"^-?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+][0-9]+)?$"
_THOUSANDS = r"^-?(?:[0-9]{1,3}|[1-9][0-9]{0,2}\.[0-9]{3})$"  # 1.234 may be a thousand


def drop_empty_rows(batch: Batch) -> Batch:
    """The rows that have something in them."""
    empty = np.ones(len(batch.frame), bool)
    for cells in batch.frame:
        empty &= ~cells.str.contains(r"\S").fill_null(False).to_numpy()
        if not empty.any():
            return batch
    return batch.take(np.flatnonzero(~empty))


def note_empty_rows(count: int, note: Callable[[str], None]) -> None:
    if count:
        note(f"Skipped {count:,} empty row{'s' if count > 1 else ''}.")


def tidied(text: Iterable[Batch], layout: Layout, reading: Reading) -> Iterator[Batch]:
    """Without totals or unnamed empty columns, and with plain numbers as numbers.

    `text` is gone through several times.
    """
    totals = [] if reading.keeps_totals else find_totals(text, reading.note)

    def data() -> Iterator[Batch]:
        for batch in text:
            is_total = np.isin(np.asarray(batch.lines), totals)
            yield batch.take(np.flatnonzero(~is_total)) if is_total.any() else batch

    types = column_types(batch.frame for batch in data())
    unnamed = [name for name, given in zip(layout.names, layout.header, strict=True) if not given]
    padding = [name for name in unnamed if types.get(name) == pl.Null]
    numbers = {name: dtype for name, dtype in types.items() if dtype.is_numeric()}
    for batch in data():
        original = batch.frame if batch.original is None else batch.original
        yield Batch(batch.frame.drop(padding).cast(numbers), batch.lines, original)  # type: ignore[arg-type]


def column_types(frames: Iterable[pl.DataFrame]) -> dict[str, type[pl.DataType]]:
    """Int64 or Float64 for the text columns where that loses nothing, and Null for empty ones."""
    fitting: dict[str, list[str]] = {}  # for each pattern, the columns whose cells all match it
    for frame in frames:
        for pattern in ("^$", _WHOLE, _PLAIN, _THOUSANDS):
            names = _throughout(frame.head(20), fitting.get(pattern, frame.columns), pattern)
            fitting[pattern] = _throughout(frame, names, pattern)
    fractions = set(fitting.get(_PLAIN, ())) - set(fitting.get(_THOUSANDS, ()))
    return {
        **dict.fromkeys(fractions, pl.Float64),
        **dict.fromkeys(fitting.get(_WHOLE, ()), pl.Int64),
        **dict.fromkeys(fitting.get("^$", ()), pl.Null),
    }


def _throughout(frame: pl.DataFrame, names: list[str], pattern: str) -> list[str]:
    """Those of the columns in which every filled cell matches."""
    if not names:
        return []
    # One long column is checked far faster than thousands of short ones.
    matches = pl.concat(frame[names].get_columns()).str.contains(pattern).fill_null(True)
    fits = matches.to_numpy().reshape(len(names), len(frame)).all(axis=1)
    return [name for name, does_fit in zip(names, np.asarray(fits), strict=True) if does_fit]
