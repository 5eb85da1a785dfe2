"""Excel and OpenDocument workbooks: picks the sheet, and finds the table on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.errors import FileError
from whyodd.files import limits, xlsx
from whyodd.files.grids import drop_empty_rows, finish, note_empty_rows, with_numbers
from whyodd.files.layout import PROBE_ROWS, Layout, find_layout
from whyodd.files.sheets import as_durations, load_cells
from whyodd.files.source import Batch
from whyodd.files.streams import File
from whyodd.files.xlsx_copy import rewritten

_COVER_ROWS = 5
_STRAY_CELLS, _FAR_ROWS = 3, 100


@dataclass(frozen=True)
class _Sheet:
    """The rows that have something in them, as text."""

    name: str
    grid: pl.DataFrame
    lines: np.ndarray
    durations: list[int]  # the columns that hold some
    uncalculated: int
    letters: list[str]  # of each column


class _Found(NamedTuple):
    """The table on a sheet."""

    sheet: _Sheet
    layout: Layout
    text: Batch  # with its totals
    typed: Batch


def read_excel(
    file: File, sheet: str | None, header: bool | None, note: Callable[[str], None]
) -> Iterator[Batch]:
    """The named sheet, or the first that holds more than a cover note."""
    if found := _find(file, sheet, header, note):
        yield found.typed


def read_shown(
    file: File,
    sheet: str | None,
    header: bool | None,
    note: Callable[[str], None],
    *,
    as_text: bool,
    keep_totals: bool,
) -> Iterator[Batch]:
    """The rows of `read_excel`, with the zeros that number formats add to them."""
    if not (found := _find(file, sheet, header, note)):
        return
    book = xlsx.mend(file.name, file.content(), found.sheet.name, with_zeros=True)
    shown = _load(book, found.sheet.name, if_hidden=True) or found.sheet
    names, typed = found.layout.names, found.typed.frame
    places = [names.index(name) for name in typed.columns]
    grid = pl.DataFrame([_with_midnights(shown.grid[:, place]) for place in places])
    grid.columns = typed.columns

    lines = found.text.lines if keep_totals else found.typed.lines
    frame = grid.filter(np.isin(shown.lines, np.asarray(lines)))
    if not as_text:  # a number such as 01003 has to be text
        is_text = with_numbers(frame).select(pl.col(pl.String))
        frame = typed.with_columns(
            cells for cells in is_text if typed[cells.name].dtype != pl.Duration
        )
    row = found.layout.header_row
    titles = [] if row is None else [shown.grid[row, place] or "" for place in places]
    yield Batch(frame, lines, titles)


def rewrite_excel(
    file: File, sheet: str | None, header: bool | None, cells: dict[tuple[int, str], str | None]
) -> bytes:
    """The whole workbook, with a new value for some cells, each given by its row and its column."""
    found = _find(file, sheet, header, lambda _: None)
    assert found and found.typed.lines is not None
    letters = dict(zip(found.layout.names, found.sheet.letters, strict=True))
    lines = found.typed.lines.tolist()
    placed = {(lines[row], letters[name]): text for (row, name), text in cells.items()}
    return rewritten(file.content(), found.sheet.name, placed)


def _with_midnights(cells: pl.Series) -> pl.Series:
    """In a column with times of day, a date alone stands for its midnight."""
    if not cells.str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d").any():
        return cells
    return cells.str.replace(r"^(\d{4}-\d\d-\d\d)$", "$1 00:00:00")


def _find(
    file: File, sheet: str | None, header: bool | None, note: Callable[[str], None]
) -> _Found | None:
    found = _choose(file, sheet, note)
    if count := found.uncalculated:
        note(
            f"{count:,} formula{'s have' if count > 1 else ' has'} no stored value, and will read "
            "as blank or 0. Open the workbook in a spreadsheet program and save it."
        )
    rows = found.grid.head(PROBE_ROWS).fill_null("").rows()
    layout = find_layout(rows, found.grid.width, header, note)
    grid = found.grid.slice(layout.start)
    grid.columns = layout.names
    if not grid.height:
        return None
    text = _without_strays(grid, found.lines[layout.start :], layout, note)
    if text.lines is None or not len(text.lines):
        return None
    note_empty_rows(int(text.lines[-1] - text.lines[0]) + 1 - len(text.lines), note)
    table = finish(text, layout, note)
    timed = {grid.columns[index] for index in found.durations}
    frame = table.frame.with_columns(
        as_durations(cells)
        for cells in table.frame.select(pl.col(pl.String))
        if cells.name in timed
    )
    return _Found(found, layout, text, Batch(frame, table.lines))


def _choose(file: File, sheet: str | None, note: Callable[[str], None]) -> _Sheet:
    import fastexcel

    content = file.content()
    if xlsx.unpacked_size(content) > file.most_unpacked:
        raise limits.too_tightly_packed(file.name)
    names = fastexcel.read_excel(content).sheet_names
    sheets = ", ".join(map(repr, names))
    if sheet is not None and sheet not in names:
        raise FileError(
            f"{file.name} has no sheet {sheet!r}. Give --sheet (sheet=) one of {sheets}."
        )

    best = None
    for name in names if sheet is None else [sheet]:
        found = _load(xlsx.mend(file.name, content, name), name, if_hidden=sheet is not None)
        if found and (best is None or len(found.lines) > len(best.lines)):
            best = found
        if best and len(best.lines) > _COVER_ROWS:
            break
    if best is None:
        where = "" if sheet is None else f" on sheet {sheet!r}"
        raise FileError(f"{file.name} is empty{where}. Check how it was exported.")
    if sheet is None and len(names) > 1:
        note(f"Read sheet {best.name!r} of {sheets}; --sheet (sheet=) picks another.")
    return best


def _load(book: xlsx.Mended, name: str, if_hidden: bool) -> _Sheet | None:
    import fastexcel

    reader = fastexcel.read_excel(book.content)
    load = partial(reader.load_sheet, name, header_row=None, skip_rows=0)
    sheet = load(dtypes="string")
    if not sheet.width or not (if_hidden or sheet.visible == "visible"):
        return None
    text = sheet.to_arrow_with_errors()
    letters = [book.letters(column.absolute_index) for column in sheet.selected_columns]
    del sheet  # it holds every cell, and so will the next load
    cells, durations = load_cells(*text, load)
    lines = np.arange(1, cells.height + 1) if book.lines is None else book.lines[: cells.height]
    filled = drop_empty_rows(cells, lines)
    if filled.lines is None or not len(filled.lines):
        return None
    return _Sheet(name, filled.frame, filled.lines, durations, book.uncalculated, letters)


def _without_strays(
    grid: pl.DataFrame, lines: np.ndarray, layout: Layout, note: Callable[[str], None]
) -> Batch:
    """The table with the few cells blanked that lie apart from it, to its side or far below."""
    counts = np.array([cells.count() for cells in grid])
    is_table = (counts > min(_STRAY_CELLS, grid.height // 4)) | np.array(
        [bool(name) for name in layout.header]
    )
    is_near = np.convolve(is_table, [1, 1, 1])[1:-1] > 0
    strays = int(counts[~is_near].sum())
    grid = grid.with_columns(
        pl.lit(None, pl.String).alias(name) for name in grid[:, ~is_near].columns
    )
    table = drop_empty_rows(grid, lines)
    grid, lines = table.frame, np.asarray(table.lines)

    gaps = np.flatnonzero(np.diff(lines) > _FAR_ROWS) + 1
    for end in gaps[gaps >= len(lines) - _STRAY_CELLS]:
        cells = sum(cells.count() for cells in grid[end:])
        if cells == len(lines) - end and is_table.sum() > 1:  # one in each row
            grid, lines, strays = grid[:end], lines[:end], strays + cells
            break
    if strays:
        note(f"Skipped {strays:,} stray cell{'s' * (strays > 1)} away from the table.")
    return Batch(grid, lines)
