"""Reads a table, once, from wherever it lies."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from whyodd.errors import FileError
from whyodd.files import places
from whyodd.files.batches import Batch, Reading, join, resized
from whyodd.files.formats import explained, read_part
from whyodd.files.places import Where
from whyodd.files.several import read_several
from whyodd.files.source import Originals, Source

log = logging.getLogger("whyodd")


class NoRowsError(FileError):
    """A table has a header at most."""


def read_table(
    path: Where,
    *,
    table: str | None = None,
    query: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> pl.DataFrame:
    """Read a file, a list of files, a folder, or a database's file or URL; "-" is standard input.

    A file may be CSV, TSV, Parquet, Excel, ARFF, JSON Lines, or the log of Zeek or a web server.
    `table` or `query` says what to read of a database, and `sheet` of a workbook. `header` says
    whether the first row holds the column names; by default that is detected. `encoding` is that
    of a text file that is neither Unicode nor Windows-1252. What was skipped or assumed is a
    warning of the `whyodd` logger.
    """
    reading = Reading(table, query, sheet, header, encoding, may_use_disk=False)
    name, batches = _started(path, reading)
    with explained(name):
        frame = join(batches).frame.rechunk()
    for note in reading.notes:
        log.warning("%s", note)
    return frame


def open_table(path: Where, **options: Any) -> Source:
    """Like `read_table`, for a table that may be larger than memory. See `Reading`."""
    reading, originals = Reading(**options), Originals()
    name, batches = _started(path, reading)
    with explained(name):
        batches = map(originals.keep, batches) if reading.copy else batches
        source = Source(name, resized(batches), reading, originals)
    if reading.copy == ".xlsx" and not reading.rewrite:
        raise FileError(
            "Only an .xlsx workbook can be copied to another. "
            "End the name of the copy in .csv or .parquet."
        )
    return source


def files_of(path: Where) -> list[Path]:
    """The files that reading it would open, and that no output may replace."""
    if url := places.url_in(path):
        from whyodd.files import databases

        return list(filter(None, [databases.file_of(databases.parse_url(url))]))
    # Standard input may be a file too, as in `< table.csv`.
    return [part.path or Path("/dev/stdin") for part in places.parts_of(path, lambda _: None)]


def _started(where: Where, reading: Reading) -> tuple[str, Iterator[Batch]]:
    """What to call the table, and its batches."""
    if text := places.url_in(where):
        from whyodd.files import databases

        url = databases.parse_url(text)
        name, batches = databases.name_of(url), databases.read_database(url, reading)
    else:
        parts, name = places.parts_of(where, reading.note), places.name_of(where)
        is_one_file = len(parts) == 1 and parts[0].in_folder is None
        batches = read_part(parts[0], reading) if is_one_file else read_several(parts, reading)
    if reading.table is not None or reading.query is not None:
        name += ", the query" if reading.table is None else f", table {reading.table}"
    return name, _not_empty(name, batches)


def _not_empty(name: str, batches: Iterator[Batch]) -> Iterator[Batch]:
    rows = 0
    for batch in batches:
        rows += len(batch.frame)
        yield batch
    if not rows:
        raise NoRowsError(f"{name} has no rows of data. Check how it was made.")
