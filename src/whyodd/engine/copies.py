"""A copy of a file with some cells changed, written a batch at a time."""

from bisect import bisect_left
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from whyodd.columns import as_frame
from whyodd.columns.changes import Change
from whyodd.columns.retyping import restyled
from whyodd.columns.spelling import spell
from whyodd.files import Source, TableWriter, atomic_path
from whyodd.files.writing import inert, is_workbook


def write_copy(
    source: Source, changes: list[Change], path: Path, outputs: ExitStack, *, restyle: bool
) -> list[Change]:
    """The copy appears once `outputs` is closed. Returns the changes as they were made.

    With `restyle`, new values are first written in the style of their columns.
    """
    changes = sorted(changes, key=lambda change: (change.row, change.place))
    if not (is_workbook(path) and source.reading.rewrite):
        writer = outputs.enter_context(TableWriter(path, as_typed=True))
        return _write_table(source, changes, writer, restyle)
    if restyle:
        changes = restyled(changes, next(iter(source.originals)))
    cells = {(change.row, source.names[change.place]): change.new for change in changes}
    outputs.enter_context(atomic_path(path)).write_bytes(source.reading.rewrite(cells))
    return changes


def _write_table(
    source: Source, changes: list[Change], writer: TableWriter, restyle: bool
) -> list[Change]:
    from whyodd.columns.replacing import replaced  # PyArrow is slow to import

    header = source.names if source.reading.typed_header is None else source.reading.typed_header
    titles = pl.Series(header, dtype=pl.String)
    writer.header = (titles if source.reading.is_csv else inert(titles)).to_list()
    made, first, names = list[Change](), 0, source.names
    for rows in source.originals:
        columns = as_frame(rows[:0]).columns
        end = bisect_left(changes, first + len(rows), key=lambda change: change.row)
        wanted = changes[len(made) : end]
        inside = [
            change._replace(row=change.row - first, place=columns.index(names[change.place]))
            for change in wanted
        ]
        if inside and restyle:
            inside = restyled(inside, as_frame(rows))
        if writer.is_csv:
            inside = _without_formulas(inside, rows)
        rows = replaced(rows, inside)
        writer.write(_for_csv(rows, source) if writer.is_csv else rows)
        made += [old._replace(new=new.new) for old, new in zip(wanted, inside, strict=True)]
        first += len(rows)
    return made


def _without_formulas(changes: list[Change], frame: pl.DataFrame) -> list[Change]:
    texts = inert(pl.Series([change.new for change in changes], dtype=pl.String))
    return [
        change._replace(new=text) if frame.dtypes[change.place] == pl.String else change
        for change, text in zip(changes, texts, strict=True)
    ]


def _for_csv(frame: pl.DataFrame, source: Source) -> pl.DataFrame:
    """A formula in a CSV file was one already. In any other format, it was text and stays so."""
    if source.reading.is_csv:
        return frame
    return pl.DataFrame(
        [
            # As a clock, which a spreadsheet and whyodd both read as a duration.
            pl.Series(cells.name, [spell(cell) or None for cell in cells], pl.String)
            if cells.dtype == pl.Duration
            else inert(cells)
            for cells in frame
        ]
    )
