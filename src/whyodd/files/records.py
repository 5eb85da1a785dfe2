"""Splits delimited text into records with PyArrow's parser, and knows the lines of each."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv

from whyodd.files.streams import lines_of

UNQUOTED = "\x1f"  # parts cells that were split already, and in which a quote means nothing
_QUOTED = r'"[^"]*(?:""[^"]*)*"'


class Records:
    """The records in some whole lines of text. A quoted cell may run over several lines."""

    def __init__(self, text: str, separator: str, width: int) -> None:
        self.text, self.separator = text, separator
        self.has_quotes = separator != UNQUOTED and '"' in text
        # PyArrow would read the quotes of `a, "b"` as text.
        self.has_spaced_quotes = self.has_quotes and bool(
            pl.Series([text]).str.contains(rf'(?:^|[{separator}\r\n]) +"').item()
        )
        if self.has_spaced_quotes:
            cell = rf"(^|[{separator}\r\n]) *({_QUOTED}|\")"
            text = pl.Series([text]).str.replace_all(cell, "$1$2").item()
        # A last line of our own shows whether a quote is still open, since that would swallow it.
        last = separator * width
        text += f"{last}\n" if text.endswith(("\n", "\r")) else f"\n{last}\n"
        frame, misfits = self._parse(text, width)
        count = len(frame) + len(misfits) - 1
        is_misfit = bool(misfits) and misfits[-1].number > count

        self.frame = frame if is_misfit else frame[:-1]  # the records that have `width` cells
        self.misfits = {row.number - 1: row for row in misfits if row.number <= count}
        heights = np.ones(count, np.int64)
        if self.has_quotes and count + 1 != _count_breaks(pl.Series([text])).item():
            heights[self.fitting(count)] += sum(map(_count_breaks, self.frame))
            texts = pl.Series([row.text for row in self.misfits.values()], dtype=pl.String)
            heights[list(self.misfits)] += _count_breaks(texts)
        # The lines before each record, and then before whatever follows them.
        self.starts = np.append(0, heights.cumsum())
        is_closed = is_misfit and misfits[-1].text == last
        self.unclosed = "" if is_closed else "".join(self._lines[self.starts[-1] :])

    def __len__(self) -> int:
        return len(self.starts) - 1

    def fitting(self, count: int) -> np.ndarray:
        """The positions of the rows of `frame` among all `count` records."""
        return np.delete(np.arange(count), list(self.misfits))

    def texts(self, positions: Any) -> list[str]:
        """Some records as they were typed, without their last line end."""
        spans = ((self.starts[position], self.starts[position + 1]) for position in positions)
        return ["".join(self._lines[start:end]).rstrip("\r\n") for start, end in spans]

    def first_runaway(self) -> int | None:
        """A record of several lines must be quoted by the rules, or it has swallowed others."""
        positions = np.flatnonzero(np.diff(self.starts) > 1)
        cell = rf'(?: *{_QUOTED}| *(?:[^ "{self.separator}\r\n][^{self.separator}\r\n]*)?)'
        texts = pl.Series(self.texts(positions), dtype=pl.String)
        is_proper = texts.str.contains(rf"^{cell}(?:[{self.separator}]{cell})*$").to_numpy()
        return next(iter(positions[~is_proper]), None)

    @cached_property
    def _lines(self) -> list[str]:
        return lines_of(self.text)

    def _parse(self, text: str, width: int) -> tuple[pl.DataFrame, list[Any]]:
        misfits = []

        def set_aside(row: Any) -> str:
            misfits.append(row)
            return "skip"

        data, names = text.encode(), [f"c{index}" for index in range(width)]
        table = csv.read_csv(
            pa.py_buffer(data),
            # Only on one thread does PyArrow number the misfits.
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(
                delimiter=self.separator,
                quote_char='"' if self.has_quotes else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                strings_can_be_null=True,
                null_values=[""],
            ),
        )
        return pl.DataFrame(table), misfits


def _count_breaks(text: pl.Series) -> np.ndarray:
    return text.str.count_matches(r"\r\n?|\n").fill_null(0).to_numpy().astype(np.int64)
