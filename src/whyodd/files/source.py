"""A table that can be gone through more than once, whether or not it fits in memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from whyodd.errors import FileError, WhyoddError
from whyodd.files import limits

BATCH_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive rows of a table."""

    frame: pl.DataFrame
    lines: np.ndarray | None = None  # where each row starts in a CSV file or a sheet, from 1
    header: list[str] | None = None  # as typed, from a verbatim reader; [] if the file has none


# Goes through a file from its start. It reports what it skips to the function that it is given.
Reader = Callable[[Callable[[str], None]], Iterator[Batch]]


@dataclass(frozen=True)
class Original:
    """What a format offers to a copy, which must keep all that reading tidies away."""

    verbatim: Callable[..., Iterator[Batch]] | None = None  # a reader; see `Source.verbatim`
    # Of Parquet: its own Arrow tables, each with what whyodd calls its columns.
    arrow: Callable[[], Iterator[tuple[Any, list[str]]]] | None = None
    # Of .xlsx: the whole file, given the new text for each row and column that changes.
    rewrite: Callable[[dict[tuple[int, str], str | None]], bytes] | None = None
    is_csv: bool = False


class NoRowsError(FileError):
    """A table has a header at most."""


class Source:
    """An open table. `rows` and `notes` are complete after one pass through it."""

    def __init__(
        self,
        name: str,
        paths: list[Path],
        reader: Reader,
        *,
        keep: bool,
        original: Original | None = None,
    ) -> None:
        """With `keep`, the table is read once, now, and held in memory."""
        self.name, self.paths, self.original = name, paths, original or Original()
        self.notes: list[str] = []
        self.rows: int | None = None
        self._reader = reader
        self._whole: Batch | None = None
        if keep:
            self._whole = join(list(self.batches()))

    def batches(self) -> Iterator[Batch]:
        """All rows in file order, with the same dtypes in every batch."""
        rows = 0
        with explained(self.name):
            for batch in self._pieces():
                rows += batch.frame.height
                yield batch
        if not rows:
            raise NoRowsError(f"{self.name} has no rows of data. Check how it was exported.")
        self.rows = rows

    def verbatim(self, *, as_text: bool, keep_totals: bool = False) -> "Source":
        """The same rows with nothing tidied away: 1.50 is not 1.5, and spaces stay.

        Without `as_text`, a format that has types keeps them.
        """
        if self.original.verbatim is None:
            return self
        reader = partial(self.original.verbatim, as_text=as_text, keep_totals=keep_totals)
        return Source(self.name, self.paths, reader, keep=False)

    def _pieces(self) -> Iterator[Batch]:
        for batch in [self._whole] if self._whole else self._reader(self._note):
            step = batch_rows(batch.frame.width)
            for start in range(0, batch.frame.height, step):
                lines = None if batch.lines is None else batch.lines[start : start + step]
                yield replace(batch, frame=batch.frame.slice(start, step), lines=lines)

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def batch_rows(columns: int) -> int:
    """A power of two, so that a batch is cut into slices with none left over."""
    return max(BATCH_CELLS >> (columns - 1).bit_length(), 1024)


def join(batches: list[Batch]) -> Batch:
    """Consecutive batches as one."""
    lines = [batch.lines for batch in batches if batch.lines is not None]
    frame = pl.concat([batch.frame for batch in batches])
    return Batch(frame, np.concatenate(lines) if lines else None)


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn whatever the libraries raise for a bad file into one message."""
    try:
        yield
    except (WhyoddError, MemoryError):
        raise
    except (PermissionError, FileNotFoundError) as error:
        raise FileError(f"Cannot read {name}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise FileError(
            f"{name} has bytes that make no text in the encoding that it was read with. Name its "
            "encoding with --encoding (encoding=), such as cp1252, cp1251, cp932 or gb18030, "
            "or save it again as UTF-8."
        ) from error
    except limits.LongLineError as error:
        raise FileError(
            f"{name} has a line of more than {limits.LONGEST_LINE:,} characters, which is the "
            "limit. Shorten its longest cell, or export the table without that column."
        ) from error
    except Exception as error:  # each parser and decompressor has its own classes
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise FileError(
            f"Cannot read {name}: {cause}. It may be damaged or cut short; export it again."
        ) from error


def detached(frame: pl.DataFrame) -> pl.DataFrame:
    """A copy whose text no longer keeps the whole batch that it came from alive."""
    return frame.with_columns(pl.col(pl.String) + "")
