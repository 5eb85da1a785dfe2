"""Which cells to change: the sure suggestions, or the lines of a cells file that a person chose."""

import logging
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from whyodd.columns import as_frame, find_column
from whyodd.columns.changes import Change, blamed_on
from whyodd.columns.retyping import is_cut, is_same
from whyodd.columns.spelling import cell_list, quote, spell
from whyodd.engine.model import Model
from whyodd.engine.tables import Slice, Table
from whyodd.errors import FileError, WhyoddError
from whyodd.files.cell_lines import is_applied, read_cell_lines
from whyodd.files.names import loose_name
from whyodd.scoring.assessment import Assessment

BLANK = "(blank)"  # the suggestion that empties a cell
_NEEDED = ("row", "column", "suggested", "apply")

log = logging.getLogger("whyodd")


class _Line(NamedTuple):
    """A line that is to be applied."""

    row: int
    place: int
    value: str  # empty on a line that a person added
    suggested: str
    origin: str


def sure_changes(model: Model, table: Table) -> list[Change]:
    """The suggestions that need no person's consent. `table` is matched."""

    def of_slice(assessment: Assessment, part: Slice) -> list[Change]:
        flagged = np.flatnonzero(assessment.scores > model.threshold)
        cells = model.findings(assessment.take(flagged)).renumbered(part.rows[flagged]).cells
        return as_changes(cells.filter("is_sure").drop_nulls("suggested"), table.names)

    return [change for changes in model.stream(table, of_slice) for change in changes]


def as_changes(cells: pl.DataFrame, names: list[str]) -> list[Change]:
    """Odd cells that were found just now, in a table with these columns."""
    return [
        Change(row, names.index(name), value, suggested, f"Row {row}, column {name!r}")
        for row, name, value, suggested in cells["row", "column", "value", "suggested"].rows()
    ]


def chosen_changes(table: Table, cells: Any) -> list[Change]:
    """The lines of `cells`, a frame or a file, whose `apply` is true. A doubtful one is refused."""
    lines = list(_chosen_lines(cells, table.names))
    if idle := [line for line in lines if not line.suggested.strip()]:
        more = f" and {len(idle) - 1:,} more" if idle[1:] else ""
        log.warning(
            f"{idle[0].origin}{more}: nothing is suggested, so nothing is changed. "
            f"To empty a cell, suggest {BLANK}."
        )
    lines = [line for line in lines if line.suggested.strip()]
    rows = np.array([line.row for line in lines], np.int64)

    def of_slice(part: Slice) -> list[Change]:
        inside = np.flatnonzero(np.isin(rows, part.rows))
        return [_checked(lines[index], part, table) for index in inside]

    changes: dict[tuple[int, int], Change] = {}
    for change in table.total(of_slice):
        earlier = changes.setdefault((change.row, change.place), change)
        if earlier.new != change.new:
            raise WhyoddError(
                f"{change.origin}: this suggests {quote(change.new)!r} for the cell for which "
                f"{earlier.origin} suggests {quote(earlier.new)!r}. Apply only one of them."
            )
    for line in lines:
        if line.row >= len(table):
            raise WhyoddError(
                f"{line.origin}: {table.name} has no row {line.row}. "
                f"Its rows count from 0 to {len(table) - 1:,}."
            )
    return [changes[cell] for cell in sorted(changes)]


def _checked(line: _Line, part: Slice, table: Table) -> Change:
    column = part.frame.to_series(line.place)
    [cell] = cell_list(column.slice(line.row - int(part.rows[0]), 1))
    if line.value and not is_same(line.value, cell):
        raise WhyoddError(
            f"{line.origin}: in row {line.row} of {table.name}, {column.name} is {quote(cell)!r} "
            f"and no longer {line.value!r}. Name the table that was scanned, or scan it again."
        )
    if is_cut(line.value) and is_cut(line.suggested) and line.value != quote(cell):
        raise WhyoddError(
            f"{line.origin}: a spreadsheet has cut {line.suggested!r} short. Type it as text."
        )
    new = None if line.suggested.strip().lower() == BLANK else line.suggested
    return Change(line.row, line.place, quote(cell), new, line.origin)


def _chosen_lines(cells: Any, names: list[str]) -> Iterator[_Line]:
    if isinstance(cells, str | os.PathLike):
        if (file := read_cell_lines(cells)) is None:
            return
        frame, name, numbers = file.frame, str(cells), file.lines
    else:
        frame, name, numbers = as_frame(cells), "cells", None
    # Of two titles that differ only in case, the first counts.
    columns = {series.name.strip().casefold(): series for series in frame.get_columns()[::-1]}
    if absent := [title for title in _NEEDED if title not in columns]:
        raise FileError(
            f"{name} has no column {absent[0]!r}. It needs {', '.join(_NEEDED)}, "
            "as --cells (explain_cells) writes them."
        )
    columns.setdefault("value", pl.repeat(None, len(frame), eager=True))
    texts = (map(spell, cell_list(columns[title])) for title in (*_NEEDED, "value"))
    for index, (row, column, suggested, apply, value) in enumerate(zip(*texts, strict=True)):
        origin = f"{name}, " + (
            f"position {index}" if numbers is None else f"line {numbers[index]}"
        )
        with blamed_on(origin):
            if (is_chosen := is_applied(apply)) is None:
                raise WhyoddError(f"{apply!r} is no yes or no. Write true or false under 'apply'.")
            if is_chosen:
                if column != column.strip() and column not in names:  # all its cells are padded
                    suggested = suggested.strip()
                yield _Line(_row(row), _place(column, names), value.strip(), suggested, origin)


def _row(text: str) -> int:
    """A spreadsheet may write 1234 as 1,234 or 1234.00."""
    found = re.fullmatch(r"(\d{1,3}(?:[.,'\s]\d{3}){1,5}|\d{1,18})(?:[.,]00?)?", text.strip())
    if not found:
        raise WhyoddError(f"{text!r} is no row. Write its position under 'row', counting from 0.")
    return int(re.sub(r"\D", "", found[1]))


def _place(column: str, names: list[str]) -> int:
    """Letter case and spacing do not count, as when a table is matched to a model."""
    alike = [name for name in names if loose_name(name) == loose_name(column)]
    return names.index(alike[0] if len(alike) == 1 else find_column(column, names))
