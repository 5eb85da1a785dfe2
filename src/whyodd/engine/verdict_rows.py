"""Finds the row that each line of a verdicts file is about. Where that is in doubt, it refuses."""

import os
import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.columns import Schema
from whyodd.columns.fingerprints import CODE, row_codes
from whyodd.columns.keys import as_text, folded, text_keys
from whyodd.engine.tables import Slice, Table
from whyodd.errors import FileError
from whyodd.files.verdicts import VERDICT, name_key, read_verdict_file
from whyodd.findings.tables import output_names

_QUOTED = re.compile(r"(.+?) is (.+?)(?:; expected |, unusual )")


class _Entry(NamedTuple):
    """What one line says of its row. Any of these may be missing."""

    row: str | None
    id: int  # a key; 0 for none
    code: str | None
    reason: str | None


class _Candidate(NamedTuple):
    row: int
    id: int
    code: str
    cells: pl.DataFrame


def verdicts_on(schema: Schema, table: Table, path: str | os.PathLike[str]) -> dict[int, bool]:
    """From a row's position in a matched `table` to True for a problem. A later line wins."""
    file, id_name = read_verdict_file(path), output_names(table.names).get(schema.id or "")
    frame, id_name = file.frame, id_name and name_key(id_name)
    if "row" not in frame and id_name not in frame.columns:
        wanted = f"'row' or {schema.id!r}" if id_name else "'row'"
        raise FileError(f"{path} does not say which rows it means. Add the column {wanted}.")

    def texts(name: str | None) -> pl.Series:
        cells = frame[name] if name in frame.columns else pl.repeat(None, len(frame), eager=True)
        return as_text(cells).str.normalize("NFKC").replace("", None)

    rows, ids = texts("row").str.replace_all(r"\.0+$|[,.'\s](\d{3})", "$1"), _keys(texts(id_name))
    entries = map(_Entry, rows, ids.tolist(), texts(CODE).str.to_lowercase(), texts("reason"))
    by_row, by_id = {}, defaultdict(list)
    for own in _candidates(schema, table, rows.cast(pl.Int64, strict=False).drop_nulls(), ids):
        by_row[str(own.row)] = own
        by_id[own.id].append(own)

    verdicts = {}
    assert file.lines is not None
    for entry, line, verdict in zip(entries, file.lines, frame[VERDICT], strict=True):
        named = [by_row[entry.row]] if entry.row in by_row else []
        found = [own for own in named if _agree(schema, entry, own)]
        # A row may have moved, if its id and its code both vouch for it.
        if not found and entry.id and (entry.row is None or entry.code):
            named += by_id[entry.id]
            found = [own for own in by_id[entry.id] if _agree(schema, entry, own)]
        if len(found) != 1:
            raise FileError(f"{path}, line {line}: {_doubt(table.name, entry, named, found)}")
        verdicts[found[0].row] = verdict
    return verdicts


def _keys(ids: pl.Series) -> np.ndarray:
    """A download puts a quote before an id that a spreadsheet would run."""
    return text_keys(folded(as_text(ids).str.strip_prefix("'")))


def _candidates(schema: Schema, table: Table, rows: pl.Series, ids: np.ndarray) -> list[_Candidate]:
    def among(part: Slice) -> list[_Candidate]:
        has_id = schema.id is not None and schema.id in part.frame
        keys = _keys(part.frame[str(schema.id)]) if has_id else np.zeros(len(part.rows), np.uint64)
        is_named = np.isin(part.rows, rows.to_numpy()) | np.isin(keys, ids[ids > 0])
        frame = part.frame.filter(is_named)
        places = part.rows[is_named].tolist(), keys[is_named].tolist()
        return list(map(_Candidate, *places, row_codes(schema, frame), frame.iter_slices(1)))

    return table.total(among)


def _agree(schema: Schema, entry: _Entry, candidate: _Candidate) -> bool:
    """By the best that the line offers. Spreadsheets rewrite long ids, so the code comes first."""
    if entry.code:
        return entry.code == candidate.code
    if entry.id and entry.id != candidate.id:
        return False
    quoted = _QUOTED.match(entry.reason or "")
    for column in schema.columns:
        if quoted and column.name == quoted[1] and column.name in candidate.cells:
            return column.show(candidate.cells[column.name]) == [quoted[2]]
    return True


def _doubt(name: str, entry: _Entry, named: list[_Candidate], found: list[_Candidate]) -> str:
    if found:
        return f"{len(found):,} rows of {name} have that id. Add the column 'row' to say which."
    if named:
        return (
            f"row {named[0].row} of {name} is not the row that this verdict was given on. "
            "Name the table that was reviewed, as it was then and with the same --ignore."
        )
    what = "row with that id" if entry.row is None else f"row {entry.row}; rows count from 0"
    if entry.row is None and not entry.id:
        return "the verdict names no row. Fill that in, or take the verdict out."
    return f"{name} has no {what}. Check that it is the table that was reviewed."
