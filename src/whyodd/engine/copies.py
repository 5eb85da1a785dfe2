"""A copy of a file with some cells changed, written a batch at a time."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import polars as pl

from whyodd.columns import as_frame
from whyodd.columns.changes import Change
from whyodd.columns.retyping import restyled
from whyodd.columns.spelling import spell
from whyodd.errors import FileError
from whyodd.files import Source, TableWriter, atomic_path
from whyodd.files.writing import inert, is_workbook


def check_copy(source: Source, path: Path) -> None:
    """Raise a FileError now if `source` cannot be copied in the format that `path` asks for."""
    if not is_workbook(path):
        TableWriter(path)
    elif not source.original.rewrite:
        raise FileError(
            f"Only an .xlsx workbook can be copied to {path}. End the name in .csv or .parquet."
        )


def write_copy(
    source: Source, changes: list[Change], path: Path, outputs: ExitStack, *, restyle: bool
) -> list[Change]:
    """The copy appears once `outputs` is closed. Returns the changes as they were made.

    With `restyle`, new values are first written in the style of their columns.
    """
    names = next(source.batches()).frame.columns
    changes = sorted(changes, key=lambda change: (change.row, change.place))
    if not (is_workbook(path) and source.original.rewrite):
        writer = outputs.enter_context(TableWriter(path, as_typed=True))
        return _write_table(source, names, changes, writer, restyle)
    if restyle:
        changes = restyled(changes, next(source.verbatim(as_text=True).batches()).frame)
    content = source.original.rewrite({(cell.row, names[cell.place]): cell.new for cell in changes})
    outputs.enter_context(atomic_path(path)).write_bytes(content)
    return changes


def _write_table(
    source: Source, names: list[str], changes: list[Change], writer: TableWriter, restyle: bool
) -> list[Change]:
    from whyodd.columns.replacing import replaced  # PyArrow is slow to import

    made, first = list[Change](), 0
    for rows, columns in _batches(source, writer):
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


def _batches(source: Source, writer: TableWriter) -> Iterator[tuple[Any, list[str]]]:
    """The rows with every cell as it is stored, and what whyodd calls their columns."""
    if source.original.arrow and not writer.is_csv:
        yield from source.original.arrow()
        return
    for index, batch in enumerate(source.verbatim(as_text=writer.is_csv).batches()):
        if index == 0 and writer.is_csv:
            header = batch.frame.columns if batch.header is None else batch.header
            names = pl.Series(header, dtype=pl.String)
            writer.header = (names if source.original.is_csv else inert(names)).to_list()
        yield batch.frame, batch.frame.columns


def _for_csv(frame: pl.DataFrame, source: Source) -> pl.DataFrame:
    """A formula in a CSV file was one already. In any other format, it was text and stays so."""
    if source.original.is_csv:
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
