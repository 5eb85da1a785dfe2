"""The flagged rows as an Excel workbook. Once its verdicts are filled in, `review` takes it."""

import datetime as dt
import io
import logging
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xlsxwriter
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from whyodd.columns import Kind, Schema
from whyodd.columns.fingerprints import CODE, row_codes
from whyodd.columns.numbers import NumberColumn
from whyodd.columns.spelling import cell_list, spell
from whyodd.engine.scan import ScanResult
from whyodd.files import atomic_path
from whyodd.files.units import CURRENCIES
from whyodd.files.verdicts import (
    EPISODES_SHEET,
    EXAMPLE_ROW,
    PATTERNS_SHEET,
    SHEET,
    VERDICT,
    name_key,
)
from whyodd.findings.tables import RESERVED, output_names
from whyodd.report import wording

MOST_ROWS = 100_000
WIDEST = 55  # letters
LONGEST = 32_767  # characters in a cell
_LAST_MOMENT = dt.datetime(9999, 12, 31, 23, 59, 59)  # a later one is rounded past Excel's last day
_ADDED = ("suggested", VERDICT, CODE)
_HEADING = {"bold": True, "bg_color": "#EAF1FA", "bottom": 1}
_MARKED = {"bg_color": "#FFD9D2", "font_color": "#9C2C1A", "bold": True}
# With "@", text stays text even when someone edits the cell.
_NUMBER_FORMATS: dict[Any, str] = {
    pl.String: "@",
    pl.Date: "yyyy-mm-dd",
    pl.Datetime: "yyyy-mm-dd hh:mm:ss",
}
_MONEY = re.compile(r"(total|amount|amt|betrag|importe|montant)|price|cost|paid|salary|income|fare")

log = logging.getLogger("whyodd")


class Workbook:
    """Gathers a scan's findings, which must keep the input's columns, and then writes them."""

    def __init__(self, schema: Schema, with_files: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        self.schema, self.with_files = schema, with_files
        self.rows, self.cells, self.flagged = pl.DataFrame(), list[pl.DataFrame](), 0

    def add_rows(self, findings: pl.DataFrame) -> None:
        flagged = findings.filter("flagged")
        self.flagged += len(flagged)
        rows = pl.concat([self.rows, flagged], how="diagonal_relaxed")
        self.rows = rows.sort("score", "row", descending=[True, False]).head(MOST_ROWS)

    def add_cells(self, cells: pl.DataFrame) -> None:
        self.cells.append(cells.filter(pl.col("row").is_in(self.rows["row"].implode())))

    def write(self, path: Path, scan: ScanResult) -> None:
        names, conditions = scan.table.names, scan.conditions
        if self.flagged > MOST_ROWS:
            log.warning(f"{path} has the {MOST_ROWS:,} oddest rows. A .csv file would have all.")
        inputs = self.rows.select(
            self.rows[new].alias(old) for old, new in output_names(names).items()
        )
        codes = row_codes(self.schema, inputs)
        places = self.rows.select("row", "score", "reason", codes).with_row_index("place")
        cells = pl.concat(self.cells).join(places, "row", maintain_order="right_left")
        with new_workbook(path) as book:
            self._findings(book, inputs.columns, codes, cells)
            patterns = _patterns(self.schema, inputs, cells)
            if conditions:
                shared = pl.col("pattern").replace_strict(conditions, default=None)
                patterns = patterns.with_columns(condition=shared)
            add_sheet(book, PATTERNS_SHEET, patterns)
            if len(episodes := scan.episode_table()):
                episodes = episodes.with_columns(
                    pl.col("score").round(1),
                    pl.col("columns").list.join(", "),
                    pl.lit(None, pl.String).alias(VERDICT),
                )
                add_sheet(book, EPISODES_SHEET, episodes.head(MOST_ROWS))
            summary = wording.verdict(scan), wording.chance(scan)
            add_sheet(book, "Summary", pl.DataFrame({"summary": summary}))

    def _findings(
        self, book: xlsxwriter.Workbook, columns: list[str], codes: pl.Series, cells: pl.DataFrame
    ) -> None:
        has_files = "file" in self.with_files(self.rows["row"].to_frame())
        names, titles = output_names(columns), _titles(columns, ["file"] if has_files else [])
        rows = self.rows.rename({names[name]: title for name, title in titles.items()})
        rows = self.with_files(rows)
        suggestions = (
            cells.drop_nulls("suggested")
            .group_by("row")
            .agg(suggested=pl.format("{}: {}", "column", "suggested").str.join("; "))
        )
        first = rows.columns[: rows.columns.index("reason") + 1]
        rows = rows.join(suggestions, "row", "left", maintain_order="left").with_columns(
            pl.col("score").round(1),
            pl.col("columns").list.join(", "),
            pl.lit(None, pl.String).alias(VERDICT),
            codes,
        )
        first += ["suggested", VERDICT]
        rows = rows[[*first, *(name for name in rows.columns if name not in first)]]
        odd = {(place, titles[name]) for place, name in cells.select("place", "column").rows()}
        add_sheet(book, SHEET, rows, odd)


def _titles(names: list[str], taken: list[str]) -> dict[str, str]:
    """What the table's own columns are called here. A verdicts file is read whatever its case."""
    titles = {}
    for name in names:
        title = name
        while name_key(title) in (*RESERVED, *_ADDED, *taken) or (title != name and title in names):
            title = f"input_{title}"
        titles[name] = title
    return titles


def _amount_column(schema: Schema, names: list[str]) -> NumberColumn | None:
    """The column that is likeliest to say what a row is worth: a total before a price."""

    def claim(column: NumberColumn) -> tuple[bool, bool, float]:
        word = _MONEY.search(column.name.lower())
        is_money = column.style.unit in CURRENCIES or bool(word and not column.style.unit)
        return is_money, bool(word and word[1]), abs(column.centre)

    numbers = [c for c in schema.used if isinstance(c, NumberColumn) and c.kind is Kind.NUMBER]
    best = max((column for column in numbers if column.name in names), key=claim, default=None)
    return best if best and claim(best)[0] else None


def _patterns(schema: Schema, inputs: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    members, sums = cells.unique(["place", "pattern"], maintain_order=True), []
    if amount := _amount_column(schema, inputs.columns):
        states = np.zeros(len(inputs), np.uint8)
        amounts = amount.readings(inputs[amount.name], states)
        amount.mark(amounts, states)
        # A credit is at stake too, and must not cancel a charge.
        sizes = np.where(np.isfinite(amounts) & (states == 0), np.abs(amounts), 0)
        members = members.with_columns(amount=sizes[members["place"].to_numpy()])
        unit = f" ({amount.style.unit})" if amount.style.unit else ""
        sums = [pl.col("amount").sum().round(2).alias(f"{amount.name} at stake{unit}")]
    patterns = members.group_by("pattern").agg(
        pl.len().alias("rows"),
        *sums,
        pl.max("score").round(1).alias("worst_score"),
        pl.first("reason").alias("example"),
        pl.lit(None, pl.String).alias(VERDICT),
        pl.first("row").alias(EXAMPLE_ROW),
        pl.first(CODE),
    )
    return patterns.sort("rows", "pattern", descending=[True, False])


@contextmanager
def new_workbook(path: Path) -> Iterator[xlsxwriter.Workbook]:
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        yield book
    with atomic_path(path) as temporary:
        temporary.write_bytes(file.getvalue())


def add_sheet(
    book: xlsxwriter.Workbook, name: str, frame: pl.DataFrame, odd: Collection[tuple[int, str]] = ()
) -> None:
    """`odd` holds the row and the column of each cell to mark."""
    sheet = book.add_worksheet(name)
    lines = np.ones(len(frame), int)
    for place, series in enumerate(frame.iter_columns()):
        cells = _shortened(series)
        letters = np.array([len(spell(cell)) for cell in cells], int)
        lines = np.maximum(lines, -(-letters // WIDEST))
        width = max(len(series.name) + 3, min(letters.max(initial=0), WIDEST))
        sheet.set_column(place, place, min(width, WIDEST) + 3)
        look: dict[str, Any] = {"valign": "top", "text_wrap": width >= WIDEST, "indent": 1}
        look["align"] = "right" if series.dtype.is_numeric() else "left"
        _put(sheet, 0, place, series.name, book.add_format(look | _HEADING))
        look["num_format"] = _NUMBER_FORMATS.get(series.dtype.base_type(), "General")
        plain, marked = book.add_format(look), book.add_format(look | _MARKED)
        for row, cell in enumerate(cells):
            _put(sheet, row + 1, place, cell, marked if (row, series.name) in odd else plain)
    for row in np.flatnonzero(lines > 1).tolist():  # not every spreadsheet fits a row to its text
        sheet.set_row(row + 1, 15 * min(int(lines[row]), 8))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(frame), frame.width - 1)
    if VERDICT in frame:
        column = frame.columns.index(VERDICT)
        choices = {"validate": "list", "source": ["problem", "fine"]}
        sheet.data_validation(1, column, max(len(frame), 1), column, choices)


def _is_excel_date(cell: dt.date) -> bool:
    if isinstance(cell, dt.datetime) and (cell.tzinfo or cell > _LAST_MOMENT):
        return False
    return cell.year > 1900


def _shortened(series: pl.Series) -> list:
    """The cells, with text that Excel cannot hold cut short, and a note on that."""
    cells = cell_list(series)
    # Excel counts in UTF-16, where an emoji takes two.
    for row, cell in enumerate(cells):
        if isinstance(cell, str) and len(text := cell.encode("utf-16-le")) > 2 * LONGEST:
            cells[row] = text[: 2 * LONGEST - 2].decode("utf-16-le", "ignore") + "…"
            log.warning(
                f"Text in {series.name!r} is cut to Excel's limit of {LONGEST:,} characters. "
                "A .csv file would have all."
            )
    return cells


def _put(sheet: Worksheet, row: int, column: int, cell: object, look: Format) -> None:
    """Numbers and dates as such, where Excel can hold them. Anything else is text, never run."""
    match cell:
        case None:
            sheet.write_blank(row, column, None, look)
        case bool():
            sheet.write_boolean(row, column, cell, look)
        case Decimal() if Decimal(f"{cell:.15g}") != cell:
            sheet.write_string(row, column, spell(cell), look)
        case int() | float() | Decimal() if abs(float(cell)) < 1e15:
            sheet.write_number(row, column, cell, look)
        case dt.date() if _is_excel_date(cell):
            sheet.write_datetime(row, column, cell, look)
        case str() if cell.startswith("<r>"):  # XlsxWriter would take it for its own markup
            sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:], look)
        case _:
            sheet.write_string(row, column, spell(cell), look)
