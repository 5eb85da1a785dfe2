"""Finds what parts the cells of a text file: a character, spaces, or nothing at all."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from whyodd.files.aligned import Alignment, find_alignment
from whyodd.files.layout import PROBE_ROWS
from whyodd.files.records import long_cells

SEPARATORS = "\t;|,"  # a tie goes to the earlier, because commas also occur inside numbers
_LOOSE_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_COMMA_NUMBER = re.compile(
    r"(?:[^\w,]*|[A-Z]{3} )(?:\d[\d. ]*,\d+|\d{1,3}(?:,\d{3})+(?:\.\d+)?)[^\d,]*"
)

Separator = str | Alignment


def find_separator(text: str, note: Callable[[str], None]) -> Separator:
    """The separator of a file that starts with `text`. A single column gets a tab."""
    separator = max(SEPARATORS, key=lambda separator: _regularity(text, separator))
    rows = first_rows(text, separator)[0]
    is_split = usual_width(rows)[0] > 1
    lines = text.split("\n", 2000)[:2000]
    if is_split and (separator != "," or _has_loose_commas(lines[:PROBE_ROWS])):
        # "Lee, Ann" on every line is no CSV, if a header with no comma stands over aligned cells.
        alignment = None if separator in lines[0] else find_alignment(lines)
        spans = alignment.spans if alignment else ()
        is_header = len(spans) > usual_width(rows)[0] and len(lines[0].rstrip()) > spans[-1][0]
        return alignment if alignment and is_header and separator != "\t" else separator
    if alignment := find_alignment(lines):
        return alignment
    return "\t" if is_split and _is_one_column(rows, note) else separator


@long_cells()
def first_rows(text: str, separator: Separator) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    stream = io.StringIO(text, newline="")
    if isinstance(separator, Alignment):
        rows = [separator.split(line.rstrip("\n")) for line in islice(stream, PROBE_ROWS)]
        return rows, list(range(1, len(rows) + 1))
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    with suppress(csv.Error):  # a cell past the limit, which is reported when it is read
        for row in islice(reader, PROBE_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def usual_width(rows: list[list[str]]) -> tuple[int, float]:
    """The commonest number of cells in a row, and the share of rows that have it."""
    widths = Counter(len(row) for row in rows if any(cell.strip() for cell in row))
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    return width, widths[width] / max(widths.total(), 1)


def _regularity(text: str, separator: str) -> tuple[float, bool]:
    width, share = usual_width(first_rows(text, separator)[0])
    return (share, False) if width > 1 else (0.0, separator == "\t")


def _has_loose_commas(lines: list[str]) -> bool:
    """Whether there is a comma that is neither inside a number nor in quotes."""
    return any(_LOOSE_COMMA.search(re.sub(r'"[^"]*"', "x", line)) for line in lines)


def _is_one_column(rows: list[list[str]], note: Callable[[str], None]) -> bool:
    """Whether rows such as 70,5 are one number each, and not two."""
    rows = [row for row in rows if row]
    split = [row for row in rows if len(row) > 1]
    if not all(_COMMA_NUMBER.fullmatch(",".join(row)) for row in split):
        return False
    # A lone name, a number without a comma, and 70,05 each speak against two columns.
    if len(split) < len(rows) or any(re.fullmatch(r"0\d+\D*", row[1]) for row in split):
        return True
    note(
        f"Read {','.join(split[0])[:30]} as {len(split[0])} cells. "
        "If it is one number, put a line with the column's name above it."
    )
    return False
