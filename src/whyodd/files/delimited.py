"""CSV and its relatives: finds the separator and the header, then reads the rows below."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

from whyodd.errors import FileError
from whyodd.files import limits
from whyodd.files.grids import drop_empty_rows, finish, note_empty_rows
from whyodd.files.layout import Layout, find_layout
from whyodd.files.records import Records
from whyodd.files.separators import SEPARATORS, find_separator, first_rows, usual_width
from whyodd.files.source import Batch, join
from whyodd.files.streams import File, next_lines
from whyodd.files.totals import Totals
from whyodd.files.verbatim import as_typed, restored

_PROBE_CHARACTERS = 2**20


class DelimitedReader:
    """Gives the `whole` file as one batch with numbers typed, or else batches of text."""

    def __init__(self, file: File, header: bool | None, whole: bool) -> None:
        self.file, self.whole = file, whole
        self.notes: list[str] = []
        with file.open_text() as stream:
            text = next_lines(stream, _PROBE_CHARACTERS)
        self.separator = find_separator(text, self.notes.append)
        rows, ends = first_rows(text, self.separator)
        if len(text) >= _PROBE_CHARACTERS and len(rows) > 2:
            rows.pop()  # it may have been cut, in a quoted cell
        if not any(cell.strip().strip(SEPARATORS) for row in rows for cell in row):
            raise FileError(f"{file.name} is empty. Check how it was exported.")
        self.layout = self._find_layout(rows, ends, header)
        self.skipped = ends[self.layout.start - 1] if self.layout.start else 0
        self._row_ends = [0, *ends]

    def __call__(self, note: Callable[[str], None]) -> Iterator[Batch]:
        for text in self.notes:
            note(text)
        if not self.whole:
            yield from self._totals.skip(self._parse(note), note)
        elif pieces := list(self._parse(note)):
            yield finish(join(pieces), self.layout, note)

    def verbatim(
        self, note: Callable[[str], None], *, as_text: bool, keep_totals: bool
    ) -> Iterator[Batch]:
        """Batches of text as it was typed, whatever `as_text` says: the file has no types."""
        batches = self._parse(note) if keep_totals else self._totals.skip(self._parse(note), note)
        header = self._typed_header()
        with self.file.open_text(newline="") as stream:
            if isinstance(self.separator, str):
                batches = restored(batches, stream, self.separator)
            yield from (replace(batch, header=header) for batch in batches)

    def _typed_header(self) -> list[str]:
        row, names = self.layout.header_row, self.layout.header
        if row is None or not isinstance(self.separator, str):
            return [] if row is None else names
        with self.file.open_text(newline="") as stream:
            record = "".join(islice(stream, *self._row_ends[row : row + 2]))
        return [name or "" for name in as_typed(names, record, self.separator)]

    @cached_property
    def _totals(self) -> Totals:
        return Totals(lambda: self._parse(lambda _: None))

    def _find_layout(self, rows: list[list[str]], ends: list[int], header: bool | None) -> Layout:
        width = usual_width(rows)[0]
        if width > limits.MOST_COLUMNS:
            raise FileError(
                f"{self.file.name} has {width:,} columns, and the limit is "
                f"{limits.MOST_COLUMNS:,}. If it is a series, write one value on each line."
            )
        layout = find_layout(rows, width, header, self.notes.append)
        if layout.header_row is None:
            return layout
        # Header and rows may differ in length only by empty cells at the end.
        names, body = rows[layout.header_row], rows[layout.start :]
        surplus = [names] if len(names) > width else [row for row in body if len(row) == width]
        if any(cell.strip() for row in surplus for cell in row[min(len(names), width) :]):
            raise FileError(
                f"{self.file.name} has {len(names)} names on line {ends[layout.header_row]}, but "
                f"{width} cells in most rows. Give every column one name, and put quotes around "
                "cells that hold the separator."
            )
        return layout

    def _parse(self, note: Callable[[str], None]) -> Iterator[Batch]:
        empty_rows, name, names = 0, self.file.name, self.layout.names
        with self.file.open_text() as stream:
            records = Records(name, stream, self.separator, names, self.skipped)
            for frame, lines in records:
                batch = drop_empty_rows(frame, lines)
                empty_rows += frame.height - batch.frame.height
                if batch.frame.height:
                    yield batch
        note_empty_rows(empty_rows, note)
        if remarks := records.remarks:
            more = f" and {len(remarks) - 1:,} more" if remarks[1:] else ""
            note(f"Skipped the remark on line {remarks[0]:,}{more}.")
