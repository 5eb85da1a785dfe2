"""What a reader is asked for, and what it gives: batches of rows, and facts about their file."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

BATCH_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive rows of a table."""

    frame: pl.DataFrame
    lines: np.ndarray | None = None  # where each row starts in a text file or a sheet, from 1
    # For a copy, the same rows with nothing tidied away: a frame, or Parquet's own Arrow table.
    original: Any = None

    def take(self, rows: np.ndarray | slice) -> "Batch":
        lines = None if self.lines is None else self.lines[rows]
        original = None if self.original is None else self.original[rows]
        return Batch(self.frame[rows], lines, original)


@dataclass
class Reading:
    """One reading of a source: the user's options, and what the readers have found."""

    table: str | None = None
    query: str | None = None
    sheet: str | None = None
    header: bool | None = None
    encoding: str | None = None
    copy: str | None = None  # the suffix of a copy that will be written, such as ".csv"
    keeps_totals: bool = False
    may_use_disk: bool = True

    notes: list[str] = field(default_factory=list)  # what was skipped or assumed
    files: list[tuple[str, int]] = field(default_factory=list)  # of several: names and rows
    primary_key: str | None = None  # of a database's table, if that is one column and no time
    has_optional_columns: bool = False  # whether the format lets a file leave some out
    is_csv: bool = False
    typed_header: list[str] | None = None  # for a copy; [] if the file has none
    # Gives a whole .xlsx file, with new text in the cells that are named by row and column.
    rewrite: Callable[[dict[tuple[int, str], str | None]], bytes] | None = None

    def note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def batch_rows(columns: int) -> int:
    """A power of two, so that a batch is cut into slices with none left over."""
    return max(BATCH_CELLS >> (columns - 1).bit_length(), 1024)


def join(batches: Iterable[Batch]) -> Batch:
    """Consecutive batches as one, with their columns matched by name."""
    batches = list(batches)
    lines = [batch.lines for batch in batches if batch.lines is not None]
    frame = stacked([batch.frame for batch in batches])
    return Batch(frame, np.concatenate(lines) if len(lines) == len(batches) else None)


def stacked(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """One below the other. A column takes a type that can hold all its cells."""
    is_uniform = all(frame.schema == frames[0].schema for frame in frames[1:])
    try:
        return pl.concat(frames, how="vertical" if is_uniform else "diagonal_relaxed")
    except (pl.exceptions.InvalidOperationError, pl.exceptions.SchemaError):
        # Only text can hold both a list and a word, or both a time of day and a date.
        typed = {(c.name, c.dtype) for frame in frames for c in frame if c.dtype != pl.Null}
        mixed = {name for name, types in Counter(name for name, _ in typed).items() if types > 1}
        texts = [
            frame.with_columns(_as_text(c) for c in frame if c.name in mixed) for frame in frames
        ]
        return pl.concat(texts, how="diagonal_relaxed")


def _as_text(cells: pl.Series) -> pl.Series:
    texts = [None if cell is None else str(cell) for cell in cells.to_list()]
    return pl.Series(cells.name, texts, pl.String)


def resized(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The same rows in batches of one length, whatever the format that they came from."""
    held: list[Batch] = []
    rows = 0
    for batch in batches:
        held.append(batch)
        rows += len(batch.frame)
        if rows >= (size := batch_rows(batch.frame.width)):
            whole, rest = join(held), rows % size
            for start in range(0, rows - rest, size):
                yield whole.take(slice(start, start + size))
            held, rows = [whole.take(slice(rows - rest, rows))], rest
    if rows:
        yield join(held)


def size_of(frame: pl.DataFrame) -> float:
    """In bytes. Polars' estimate leaves out the 16 that point to each text."""
    return frame.estimated_size() + 16 * len(frame) * frame.dtypes.count(pl.String())


def detached(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy whose text no longer keeps the whole batch that it came from alive."""
    return frame.with_columns(pl.col(pl.String) + "")
