"""Splits delimited text into rows, and knows the line on which each starts.

Polars is fast, but pads a row that is too short and fails on a stray quote. So its result for
a block of text stands only if every separator and line break is accounted for. Otherwise the
standard library reads that block, a row at a time.
"""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO

import numpy as np
import polars as pl

from whyodd.errors import FileError
from whyodd.files import limits
from whyodd.files.aligned import Alignment
from whyodd.files.streams import next_line, next_lines

Block = tuple[pl.DataFrame, np.ndarray]  # rows of text, and the line on which each starts


@contextmanager
def long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell, which is the whole process's, for a while."""
    before = csv.field_size_limit(limits.LONGEST_LINE)
    try:
        yield
    finally:
        csv.field_size_limit(before)


class Records:
    """The rows of `stream` below its first `skipped` lines, in blocks."""

    def __init__(
        self, name: str, stream: IO[str], separator: str | Alignment, names: list[str], skipped: int
    ) -> None:
        self.name, self.stream = name, stream
        self.separator = separator if isinstance(separator, str) else " "
        self.alignment = None if isinstance(separator, str) else separator
        self.schema = pl.Schema(dict.fromkeys(names, pl.String))
        self.remarks: list[int] = []  # the lines that were skipped for starting with #
        self.line = skipped + 1
        for _ in range(skipped):
            stream.readline()

    def __iter__(self) -> Iterator[Block]:
        while text := next_lines(self.stream):
            if "\n" * limits.MOST_EMPTY_LINES in text:
                raise FileError(
                    f"{self.name} has a run of {limits.MOST_EMPTY_LINES:,} empty lines, which is "
                    "the limit. Remove them."
                )
            if self.alignment:
                yield self._read_aligned(text, self.alignment)
            else:
                yield self._read_regular(text) or self._read_irregular(text)

    def _read_aligned(self, text: str, alignment: Alignment) -> Block:
        rows = {}
        for line in text.removesuffix("\n").split("\n"):
            if fitted := self._fit(alignment.split(line), self.line):
                rows[self.line] = fitted
            self.line += 1
        frame = pl.DataFrame(list(rows.values()), self.schema, orient="row")
        return frame, np.array(list(rows), np.int64)

    def _read_regular(self, text: str) -> Block | None:
        quoted = '"' in text
        if quoted and f'{self.separator} "' in text:
            return None
        # Polars sniffs the start of its input for compression, so a row of names goes first.
        names = self.separator.join(f"c{index}" for index in range(len(self.schema)))
        data = "".join([names, "\n", text, "" if text.endswith("\n") else "\n"]).encode()
        try:
            frame = pl.read_csv(data, separator=self.separator, infer_schema=False)
        except pl.exceptions.PolarsError:
            return None

        characters = np.frombuffer(data, np.uint8)
        rows = frame.height + 1
        separators = np.count_nonzero(characters == ord(self.separator)) - rows * (frame.width - 1)
        breaks = np.count_nonzero(characters == ord("\n")) - rows
        heights = np.ones(frame.height, np.int64)
        if quoted:
            separators -= _count_in_cells(frame, self.separator).sum()
            heights += _count_in_cells(frame, "\n") if breaks else 0
            frame = frame.with_columns(pl.when(pl.all() != "").then(pl.all()))
        # A quote that is left open shows as a cell that runs over several lines.
        if separators or heights.sum() != frame.height + breaks or (breaks and text.count('"') % 2):
            return None
        lines = self.line + np.cumsum(heights) - heights
        self.line += int(heights.sum())
        frame.columns = self.schema.names()
        return frame, lines

    @long_cells()
    def _read_irregular(self, text: str) -> Block:
        block = io.StringIO(text).readlines()
        # The last row may go on past the block, in a quoted cell.
        rest = iter(lambda: next_line(self.stream), "")
        reader = csv.reader(chain(block, rest), delimiter=self.separator, skipinitialspace=True)
        rows, lines = [], []
        while (start := reader.line_num) < len(block):
            try:
                row = next(reader)
                if reader.line_num > start + 1:
                    self._check_quotes(block[start : reader.line_num], reader.line_num - start, row)
            except csv.Error as error:
                within = f" within {limits.LONGEST_LINE:,} characters" * ("limit" in str(error))
                raise FileError(
                    f"{self.name} has a quote on line {self.line + start:,} that is not closed"
                    f"{within}. Close it, or double it if it is part of the text."
                ) from error
            if fitted := self._fit(row, self.line + start):
                rows.append(fitted)
                lines.append(self.line + start)
        self.line += reader.line_num
        frame = pl.DataFrame(rows, self.schema, orient="row")
        return frame, np.array(lines, np.int64)

    def _check_quotes(self, lines: list[str], height: int, row: list[str]) -> None:
        """A row of several lines must be quoted by the rules, or it has swallowed other rows."""
        if len(lines) == height:
            next(csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True))
        elif sum(cell.count("\n") for cell in row) == height:  # it ran into the end of the file
            raise csv.Error

    def _fit(self, row: list[str], line: int) -> list[str | None] | None:
        """The row with one cell per column; None for a remark."""
        width = len(self.schema)
        if len(row) != width and any(cell.strip(" \t\x1a") for cell in row):
            if row[0].startswith("#") and (len(row) == 1 or row[0].startswith("# ")):
                self.remarks.append(line)
                return None
            if len(row) < width or any(cell.strip() for cell in row[width:]):
                raise FileError(
                    f"{self.name} has {len(row)} cell{'s' * (len(row) > 1)} on line {line:,}, "
                    f"where other rows have {width}: {self.separator.join(row)[:60]!r}. Mend or "
                    "remove that line, or export the file again if it was cut short."
                )
        elif len(row) != width:
            return [None] * width
        return [cell or None for cell in row[:width]]


def _count_in_cells(frame: pl.DataFrame, character: str) -> np.ndarray:
    counts = pl.sum_horizontal(pl.all().str.count_matches(character, literal=True))
    return frame.select(counts).to_series().to_numpy().astype(np.int64)
