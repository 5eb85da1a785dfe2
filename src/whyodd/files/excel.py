"""Excel and OpenDocument workbooks: picks the sheet, and finds the table on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from whyodd.errors import FileError
from whyodd.files import limits, xlsx
from whyodd.files.batches import Batch
from whyodd.files.grids import column_types, drop_empty_rows, note_empty_rows, tidied
from whyodd.files.layout import PROBE_ROWS, Layout, find_layout
from whyodd.files.sheets import as_durations, load_cells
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


def read_excel(file: File) -> Iterator[Batch]:
    """The named sheet, or the first that holds more than a cover note."""
    reading, sheet = file.reading, _choose(file)
    if count := sheet.uncalculated:
        reading.note(
            f"{count:,} formula{'s have' if count > 1 else ' has'} no stored value, and will read "
            "as blank or 0. Open the workbook in a spreadsheet program and save it."
        )
    first_rows = sheet.grid.head(PROBE_ROWS).fill_null("").rows()
    layout = find_layout(first_rows, sheet.grid.width, reading.header, reading.note)
    grid = sheet.grid.slice(layout.start)
    grid.columns = layout.names
    text = _without_strays(Batch(grid, sheet.lines[layout.start :]), layout, reading.note)
    if text.lines is None or not len(text.lines):
        return
    note_empty_rows(int(text.lines[-1] - text.lines[0]) + 1 - len(text.lines), reading.note)
    [table] = tidied([text], layout, reading)
    timed = {layout.names[index] for index in sheet.durations}
    frame = table.frame.with_columns(
        as_durations(cells)
        for cells in table.frame
        if cells.name in timed and cells.dtype == pl.String
    )
    lines = np.asarray(table.lines)
    if reading.copy and xlsx.is_xlsx(file.content):
        letters = dict(zip(layout.names, sheet.letters, strict=True))
        reading.rewrite = lambda cells: rewritten(
            file.content,
            sheet.name,
            {(int(lines[row]), letters[name]): text for (row, name), text in cells.items()},
        )
    yield Batch(
        frame, lines, _as_shown(file, sheet, layout, frame, lines) if reading.copy else None
    )


def _as_shown(
    file: File, sheet: _Sheet, layout: Layout, typed: pl.DataFrame, lines: np.ndarray
) -> pl.DataFrame:
    """For a copy: the rows of `typed`, with the zeros that number formats add to them."""
    book = xlsx.mend(file.name, file.content, sheet.name, with_zeros=True)
    shown = _load(book, sheet.name, if_hidden=True) or sheet
    names, header_row = layout.names, layout.header_row
    grid = shown.grid[:, [names.index(name) for name in typed.columns]]
    titles = [] if header_row is None else grid.row(header_row)
    file.reading.typed_header = [title or "" for title in titles]
    grid.columns = typed.columns
    text = pl.DataFrame(list(map(_with_midnights, grid))).filter(np.isin(shown.lines, lines))
    if file.reading.copy != ".parquet":
        return text
    # Parquet keeps the types, but a number such as 01003 has to be text.
    typeable = [name for name, dtype in column_types([text]).items() if dtype.is_numeric()]
    return typed.with_columns(
        cells for cells in text.drop(typeable) if typed[cells.name].dtype != pl.Duration
    )


def _with_midnights(cells: pl.Series) -> pl.Series:
    """In a column with times of day, a date alone stands for its midnight."""
    if not cells.str.contains(r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d").any():
        return cells
    return cells.str.replace(r"^(\d{4}-\d\d-\d\d)$", "$1 00:00:00")


def _choose(file: File) -> _Sheet:
    import fastexcel

    content, sheet = file.content, file.reading.sheet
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
        raise limits.empty(file.name, "" if sheet is None else f" on sheet {sheet!r}")
    if sheet is None and len(names) > 1:
        file.reading.note(f"Read sheet {best.name!r} of {sheets}; --sheet (sheet=) picks another.")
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
    filled = drop_empty_rows(Batch(cells, lines))
    if filled.lines is None or not len(filled.lines):
        return None
    return _Sheet(name, filled.frame, filled.lines, durations, book.uncalculated, letters)


def _without_strays(table: Batch, layout: Layout, note: Callable[[str], None]) -> Batch:
    """The table with the few cells blanked that lie apart from it, to its side or far below."""
    grid = table.frame
    counts = np.array([cells.count() for cells in grid])
    is_named = np.array([bool(name) for name in layout.header])
    is_table = is_named | (counts > min(_STRAY_CELLS, grid.height // 4))
    is_near = np.convolve(is_table, [1, 1, 1])[1:-1] > 0
    strays = int(counts[~is_near].sum())
    grid = grid.with_columns(
        pl.lit(None, pl.String).alias(name) for name in grid[:, ~is_near].columns
    )
    table = drop_empty_rows(Batch(grid, table.lines))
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
