"""Finds the row or pattern that each line of a verdicts file is about. In doubt, it refuses."""

import os
from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.columns import Schema
from whyodd.columns.fingerprints import CODE, row_codes
from whyodd.columns.keys import as_text
from whyodd.columns.portable_keys import portable_keys
from whyodd.engine.model import Model
from whyodd.engine.tables import Slice, Table
from whyodd.errors import FileError
from whyodd.files.batches import Batch
from whyodd.files.verdicts import (
    EPISODE,
    EXAMPLE_ROW,
    PATTERN,
    VERDICT,
    name_key,
    read_verdict_file,
)
from whyodd.findings.tables import output_names


class _Entry(NamedTuple):
    """What one line says of its row. Any of these may be missing."""

    row: str | None
    id: int  # a key; 0 for none
    code: str | None
    reason: str | None


class _Candidate(NamedTuple):
    row: int
    id: int
    codes: tuple[str, str]  # today's, and that of release 0.2.0
    cells: pl.DataFrame


def verdicts_on(model: Model, table: Table, path: str | os.PathLike[str]) -> dict[int | str, bool]:
    """From a row's position in a matched `table`, or a pattern's name, to True for a problem.

    A later line wins.
    """
    verdicts: dict[int | str, bool] = {}
    for where, part in read_verdict_file(path).items():
        verdicts |= _verdicts(model, table, where, part)
    return verdicts


def _verdicts(model: Model, table: Table, where: str, part: Batch) -> dict[int | str, bool]:
    frame, schema = part.frame, model.schema
    id_name = _id_name(schema, table, frame)
    if not {"row", PATTERN, id_name} & set(frame.columns):
        wanted = f"'row' or {schema.id!r}" if id_name else "'row'"
        raise FileError(f"{where} does not say which rows it means. Add the column {wanted}.")

    def texts(name: str | None) -> pl.Series:
        cells = frame[name] if name in frame.columns else pl.repeat(None, len(frame), eager=True)
        return as_text(cells).replace("", None)

    if EPISODE in frame and model.sensors is None:  # such an episode may have no row
        reasons = texts(EPISODE).fill_null("").str.strip_prefix("'")
        return dict(zip(reasons, frame[VERDICT], strict=True))
    rows, ids = texts("row"), _keys(texts(id_name))
    # A line that names a row is about that row, even if it says which pattern the row is in.
    patterns = texts(PATTERN).set(rows.is_not_null() | pl.Series(ids > 0), None)
    rows = rows.zip_with(patterns.is_null(), texts(EXAMPLE_ROW)).str.normalize("NFKC")
    rows = rows.str.replace_all(r"\.0+$|[,.'\s](\d{3})", "$1")
    codes = texts(CODE).str.normalize("NFKC").str.to_lowercase()
    entries = map(_Entry, rows, ids.tolist(), codes, texts("reason"))
    finder = _Finder(model, table, rows.cast(pl.Int64, strict=False).drop_nulls(), ids)

    verdicts: dict[int | str, bool] = {}
    assert part.lines is not None
    for entry, name, line, verdict in zip(
        entries, patterns, part.lines, frame[VERDICT], strict=True
    ):
        if name is None:
            verdicts[finder.row_of(entry, f"{where}, line {line}")] = verdict
            continue
        if entry.row is not None:  # its example shows that this is the table that was reviewed
            finder.row_of(entry, f"{where}, line {line}")
        verdicts[_unquoted(name, table)] = verdict
    return verdicts


def _id_name(schema: Schema, table: Table, frame: pl.DataFrame) -> str | None:
    """What a verdicts file calls the id. One with the name of our own columns has a prefix."""
    if schema.id not in table.names:
        return None
    name = name_key(output_names(table.names)[schema.id])
    is_taken = name in (VERDICT, CODE) or (name == PATTERN and CODE in frame)
    return f"input_{name}" if is_taken else name


def _unquoted(pattern: str, table: Table) -> str:
    """A download puts a quote before text that a spreadsheet would run."""
    is_ours = not any(name.startswith("'") and pattern.startswith(name) for name in table.names)
    return pattern.removeprefix("'") if is_ours else pattern


def _keys(ids: pl.Series) -> np.ndarray:
    """The same with or without that quote."""
    return portable_keys([ids.str.strip_prefix("'") if ids.dtype == pl.String else ids])[0]


class _Finder:
    """Holds the rows of a table that have one of some positions or ids."""

    def __init__(self, model: Model, table: Table, rows: pl.Series, ids: np.ndarray) -> None:
        self.model, self.table, schema = model, table, model.schema

        def among(part: Slice) -> list[_Candidate]:
            keys = np.zeros(len(part.rows), np.uint64)
            if schema.id is not None and schema.id in part.frame:
                keys = _keys(part.frame[schema.id])
            is_named = np.isin(part.rows, rows.to_numpy()) | np.isin(keys, ids[ids > 0])
            frame = part.frame.filter(is_named)
            places = part.rows[is_named].tolist(), keys[is_named].tolist()
            codes = zip(row_codes(schema, frame), row_codes(schema, frame, True), strict=True)
            return list(map(_Candidate, *places, codes, frame.iter_slices(1)))

        self.by_row, self.by_id = {}, defaultdict(list)
        for candidate in table.total(among):
            self.by_row[str(candidate.row)] = candidate
            self.by_id[candidate.id].append(candidate)

    def row_of(self, entry: _Entry, where: str) -> int:
        named = [self.by_row[entry.row]] if entry.row in self.by_row else []
        found = [candidate for candidate in named if self._agree(entry, candidate)]
        # A row may have moved, if its id and its code both vouch for it.
        if not found and entry.id and (entry.row is None or entry.code):
            namesakes = self.by_id[entry.id]
            named += namesakes
            found = [candidate for candidate in namesakes if self._agree(entry, candidate)]
        if len(found) != 1:
            raise FileError(f"{where}: {_doubt(self.table.name, entry, named, found)}")
        return found[0].row

    def _agree(self, entry: _Entry, candidate: _Candidate) -> bool:
        """By the best that the line offers. Spreadsheets rewrite long ids, so codes go first."""
        if entry.code:
            return entry.code in candidate.codes
        if entry.id and entry.id != candidate.id:
            return False
        if entry.reason is None:
            return True
        # The reason is not read, but written anew. Another fit may expect other values or blame
        # another cell, so it is enough that the two start with the same cell.
        reason = entry.reason.removeprefix("'")
        is_told = reason.startswith(self._openings(candidate))
        return is_told or (candidate.row, reason) in self._reasons

    def _openings(self, candidate: _Candidate) -> tuple[str, ...]:
        """How a reason would start that is about any one of the row's cells."""
        return tuple(
            f"{column.name} is {column.show(candidate.cells[column.name])[0]}{end}"
            for column in self.model.schema.judged
            if column.name in candidate.cells
            for end in ("; ", ", ")
        )

    @cached_property
    def _reasons(self) -> set[tuple[int, str]]:
        """Each row with the reason that the model gives it, with and without its verdicts."""
        rows, found = np.array([candidate.row for candidate in self.by_row.values()]), set()
        for model in {self.model, replace(self.model, feedback=None)}:
            findings = model.findings(model.assess_rows(self.table, rows), all_rows=True)
            found |= set(zip(rows.tolist(), findings.table["reason"], strict=True))
        return found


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
