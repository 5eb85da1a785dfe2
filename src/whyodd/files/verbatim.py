"""Puts back what reading a CSV file tidies away: spaces before a cell, and its own line ends."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

import numpy as np
import polars as pl

from whyodd.files.source import Batch


def split_record(record: str, separator: str) -> list[str]:
    """The cells of one row, which may span lines, with nothing but their quotes removed.

    >>> split_record(' a;"b\\r\\n""c"" "; "d;e"\\r\\n', ";")
    [' a', 'b\\r\\n"c" ', 'd;e']
    """
    gap = re.escape(separator)
    cell = rf'(?: *"((?:[^"]|"")*+)")?([^{gap}]*){gap}'
    record = record.removesuffix("\n").removesuffix("\r") + separator
    return [quoted.replace('""', '"') + bare for quoted, bare in re.findall(cell, record)]


def restored(batches: Iterator[Batch], stream: IO[str], separator: str) -> Iterator[Batch]:
    """`batches` of text, with the cells of `stream`, which is their file with its own line ends."""
    first_line = 1
    for batch in batches:
        if batch.lines is None or not len(batch.lines):
            continue
        breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
        heights = 1 + batch.frame.select(breaks).to_series().to_numpy().astype(np.int64)
        starts = batch.lines - first_line
        lines = list(islice(stream, int(starts[-1] + heights[-1])))
        first_line += len(lines)

        # Splitting a row in Python is slow, so only those are split that may have lost something.
        is_padded = pl.Series(lines).str.contains(rf"(?:^|[{separator}]) ").to_numpy()
        rows = np.flatnonzero(is_padded[starts] | (heights > 1))
        records = ("".join(lines[starts[row] : starts[row] + heights[row]]) for row in rows)
        cells = [split_record(record, separator) for record in records]
        columns = [
            column.clone().scatter(
                rows, pl.Series([row[place] or None for row in cells], dtype=pl.String)
            )
            for place, column in enumerate(batch.frame)
        ]
        yield Batch(pl.DataFrame(columns), batch.lines)
