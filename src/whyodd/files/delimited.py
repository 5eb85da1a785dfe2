"""CSV and its relatives: finds the separator and the header, then reads the rows below."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from whyodd.errors import FileError
from whyodd.files import limits
from whyodd.files.batches import Batch, size_of
from whyodd.files.grids import drop_empty_rows, note_empty_rows, tidied
from whyodd.files.layout import Layout, find_layout
from whyodd.files.records import UNQUOTED, Records
from whyodd.files.separators import SEPARATORS, FirstRows, delimited, find_separator
from whyodd.files.spool import Spool
from whyodd.files.streams import File, lines_of

_PROBE_CHARACTERS = 2**20
_WITHIN_LIMIT = f" within {limits.LONGEST_LINE:,} characters"


def read_delimited(file: File) -> Iterator[Batch]:
    reading = file.reading
    first = find_separator(file.start(_PROBE_CHARACTERS), reading.note)
    layout = _find_layout(file, first)
    reading.is_csv = isinstance(first.separator, str)
    # Totals and types can be told only from all the rows, so the text is kept until its end.
    text, empty_rows = Spool[Batch](may_use_disk=reading.may_use_disk), 0
    for batch in _Rows(file, first, layout):
        filled = drop_empty_rows(batch)
        empty_rows += len(batch.frame) - len(filled.frame)
        if len(filled.frame):
            text.append(filled, size_of(filled.frame))
    note_empty_rows(empty_rows, reading.note)
    return tidied(text, layout, reading)


def _find_layout(file: File, first: FirstRows) -> Layout:
    typed = first.cells()
    rows = [[re.sub(r"\r\n?", "\n", cell) for cell in row] for row in typed]
    if not any(cell.strip().strip(SEPARATORS) for row in rows for cell in row):
        is_unclosed = '"' in file.start(1) and not rows
        raise _unclosed_quote(file, 1) if is_unclosed else limits.empty(file.name)
    width = first.width
    layout = find_layout(rows, width, file.reading.header, file.reading.note)
    if layout.header_row is None:
        file.reading.typed_header = []
        return layout
    file.reading.typed_header = [*typed[layout.header_row], *[""] * width][:width]
    # Header and rows may differ in length only by empty cells at the end.
    names, body = rows[layout.header_row], rows[layout.start :]
    surplus = [names] if len(names) > width else [row for row in body if len(row) == width]
    if any(cell.strip() for row in surplus for cell in row[min(len(names), width) :]):
        raise FileError(
            f"{file.name} has {len(names)} names on line {first.starts[layout.header_row + 1]}, "
            f"but {width} cells in most rows. Give every column one name, and put quotes around "
            "cells that hold the separator."
        )
    return layout


class _Rows:
    """The rows below the header, as batches of text."""

    def __init__(self, file: File, first: FirstRows, layout: Layout) -> None:
        self.file, self.first, self.names = file, first, layout.names
        self.skipped = first.starts[layout.start]
        self.remarks: list[int] = []  # the lines that were skipped for starting with #

    def __iter__(self) -> Iterator[Batch]:
        line, unclosed = 1, ""  # a record may go on in the next block, within a quoted cell
        for text in self.file.blocks():
            limits.check_empty_lines(text)
            if line <= self.skipped:
                lines = lines_of(text)
                text = "".join(lines[self.skipped - line + 1 :])
                line = min(line + len(lines), self.skipped + 1)
            if text:
                text, separator = delimited(unclosed + text, self.first.separator)
                records = Records(text, separator, len(self.names))
                yield self._batch(records, line + records.starts)
                line, unclosed = line + int(records.starts[-1]), records.unclosed
            if len(unclosed) > limits.LONGEST_LINE:
                raise _unclosed_quote(self.file, line, _WITHIN_LIMIT)
        if unclosed:
            raise _unclosed_quote(self.file, line)
        if self.remarks:
            more = f" and {len(self.remarks) - 1:,} more" if self.remarks[1:] else ""
            self.file.reading.note(f"Skipped the remark on line {self.remarks[0]:,}{more}.")

    def _batch(self, records: Records, lines: np.ndarray) -> Batch:
        if (runaway := records.first_runaway()) is not None:
            raise _unclosed_quote(self.file, lines[runaway])
        positions, typed = records.fitting(len(records)), records.frame
        fitted = {
            position: f"{text}\n"
            for position, row in records.misfits.items()
            if (text := self._fitted(row.text, row.actual_columns, lines[position])) is not None
        }
        if fitted:
            others = Records("".join(fitted.values()), records.separator, len(self.names)).frame
            positions = np.append(positions, list(fitted))
            typed, positions = pl.concat([typed, others])[positions.argsort()], np.sort(positions)
        typed.columns = self.names

        frame = typed
        if records.starts[-1] > len(records):  # some cell has several lines
            is_huge = pl.any_horizontal(pl.all().str.len_chars() > limits.LONGEST_LINE)
            if len(huge := frame.select(is_huge).to_series().arg_true()):
                raise _unclosed_quote(self.file, lines[positions[huge[0]]], _WITHIN_LIMIT)
            frame = frame.select(pl.all().str.replace_all(r"\r\n?", "\n"))
        if records.has_spaced_quotes:
            frame = frame.select(pl.all().str.strip_chars_start(" ").replace("", None))
        is_kept = self.file.reading.copy and frame is not typed
        return Batch(frame, lines[positions], typed if is_kept else None)

    def _fitted(self, text: str, cells: int, line: int) -> str | None:
        """A record of too few or too many cells, cut to the right number; None for a remark."""
        separator, width = self.first.character, len(self.names)
        if not text.strip(f'{separator} \t\x1a"'):
            return ""
        if text.lstrip(' "').startswith("#" if cells == 1 else "# "):
            self.remarks.append(line)
            return None
        kept, *surplus = text.rsplit(separator, max(cells - width, 0))
        if surplus and all(cell.strip() in ("", '""') for cell in surplus):
            return kept
        raise FileError(
            f"{self.file.name} has {cells} cell{'s' if cells > 1 else ''} on line {line:,}, where "
            f"other rows have {width}: {text[:60].replace(UNQUOTED, ' ')!r}. Mend or remove that "
            "line, or export the file again if it was cut short."
        )


def _unclosed_quote(file: File, line: int, within: str = "") -> FileError:
    return FileError(
        f"{file.name} has a quote on line {line:,} that is not closed{within}. "
        "Close it, or double it if it is part of the text."
    )
