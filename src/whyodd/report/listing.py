"""The listed rows of a report: how a reader knows them again, and how they are downloaded."""

import hashlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from whyodd.columns import Column, Kind
from whyodd.columns.calendars import read_dates
from whyodd.columns.categories import CategoryColumn
from whyodd.columns.fingerprints import CODE, row_codes
from whyodd.columns.moments import DateColumn
from whyodd.engine.scan import REPORT_ROWS, ScanResult
from whyodd.files.verdicts import PATTERN, VERDICT, name_key
from whyodd.files.writing import csv_lines
from whyodd.findings.tables import output_names

MOST_PATTERNS = 100


class Detail(NamedTuple):
    """A cell that is shown beside a finding."""

    text: str
    order: float | None  # where its text would sort wrongly


@dataclass(frozen=True, eq=False)
class Listing:
    scan: ScanResult

    @property
    def table(self) -> pl.DataFrame:
        return self.scan.findings.table.head(REPORT_ROWS)

    @property
    def context(self) -> list[Column]:
        """The id, the first date, and the category that tells most rows apart, such as a vendor."""
        schema, text = self.scan.model.schema, self.scan.listed.cells.text
        columns = [column for column in schema.columns if column.name in text]
        ids = [column for column in columns if column.name == schema.id]
        dates = [column for column in columns if column.kind is Kind.DATE]
        parties = [c for c in columns if isinstance(c, CategoryColumn) and c.size > 2]
        return [*ids, *dates[:1], *sorted(parties, key=lambda party: -party.size)[:1]]

    def details(self) -> list[list[Detail]]:
        """For each row, its cells in the `context`."""
        columns = [
            list(map(Detail, column.show(cells), _moments(column, cells)))
            for column, cells in self._context_cells()
        ]
        return [[column[row] for column in columns] for row in range(len(self.table))]

    def downloads(self) -> dict[str, dict[str, Any]]:
        """Each CSV file's header, and its line for each row and pattern. The page adds verdicts."""
        schema, text = self.scan.model.schema, self.scan.listed.cells.text.head(REPORT_ROWS)
        titles, codes = output_names(text.columns), row_codes(schema, text)
        ids = [name for name in titles if name == schema.id]
        names = {
            name: f"input_{title}" if name_key(title) in (PATTERN, VERDICT, CODE) else title
            for name, title in titles.items()
        }
        context = [cells.alias(names[cells.name]) for _, cells in self._context_cells()]
        findings = self.table.rename({titles[name]: names[name] for name in ids})
        findings = findings.with_columns(*context, codes, pl.col("score").round(2))
        key = ["row", *(names[name] for name in ids), CODE]
        patterns = self.scan.patterns.head(MOST_PATTERNS).select(PATTERN)
        return {"findings": _lines(findings, patterns), "verdicts": _lines(findings[key], patterns)}

    def storage_key(self) -> str:
        """Under which a browser keeps the marks: it is the same only for the same rows."""
        # The marks go by a pattern's number, so those must be in the same order too.
        file = self.downloads()["verdicts"]
        lines = "\n".join([self.scan.table.name, *sorted(file["rows"]), *file["patterns"]])
        return f"whyodd-{hashlib.sha256(lines.encode(errors='replace')).hexdigest()[:16]}"

    def _context_cells(self) -> list[tuple[Column, pl.Series]]:
        text = self.scan.listed.cells.text.head(REPORT_ROWS)
        return [(column, text[column.name]) for column in self.context]


def _lines(rows: pl.DataFrame, patterns: pl.DataFrame) -> dict[str, Any]:
    """A pattern's line has nothing but its name."""
    header, *lines = csv_lines(pl.concat([rows, patterns], how="diagonal"))
    return {"header": header, "rows": lines[: len(rows)], "patterns": lines[len(rows) :]}


def _moments(column: Column, cells: pl.Series) -> list[float | None]:
    """Seconds, if the cells are dates. An id may be one too."""
    if isinstance(column, DateColumn):
        return np.nan_to_num(column.convert(cells).to_numpy(), nan=-1e15).tolist()
    if column.kind is Kind.ID and cells.dtype == pl.String:
        for day_first in (False, True):
            if not (moments := read_dates(cells, day_first)).null_count():
                return moments.to_list()
    return [None] * len(cells)
