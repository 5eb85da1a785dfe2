"""Puts back what reading a CSV file tidies away: spaces before a cell, and its own line ends."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from typing import IO

import numpy as np
import polars as pl

from whyodd.files.records import long_cells
from whyodd.files.source import Batch


def as_typed(cells: Sequence[str | None], record: str, separator: str) -> list[str | None]:
    """The `cells` that were read from `record`, with their spaces and line ends put back.

    >>> as_typed(["a", "b\\nc", "d"], ' a;"b\\r\\nc"; "d"\\r\\n', ";")
    [' a', 'b\\r\\nc', 'd']
    """
    reader = csv.reader(io.StringIO(record, newline=""), delimiter=separator)
    typed = chain(next(reader, []), repeat(""))
    # After a space, a quote can be read in two ways. There the first reading stands.
    return [
        (raw or None) if _tidy(raw) == _tidy(cell or "") else cell
        for cell, raw in zip(cells, typed, strict=False)
    ]


def _tidy(cell: str) -> str:
    return cell.replace("\r\n", "\n").replace("\r", "\n").strip()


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
        with long_cells():
            cells = [
                as_typed(read, "".join(lines[starts[row] : starts[row] + heights[row]]), separator)
                for row, read in zip(rows, batch.frame[rows].iter_rows(), strict=True)
            ]
        typed = pl.DataFrame(cells, batch.frame.schema, orient="row")
        columns = [column.clone().scatter(rows, typed[column.name]) for column in batch.frame]
        yield Batch(pl.DataFrame(columns), batch.lines)
