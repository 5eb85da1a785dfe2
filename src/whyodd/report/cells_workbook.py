"""The odd cells as an Excel workbook. Once a person has chosen among them, `mend` takes it."""

from pathlib import Path

import polars as pl

from whyodd.errors import FileError
from whyodd.files.cell_lines import SHEET
from whyodd.report.workbook import add_sheet, new_workbook

MOST_LINES = 2**20 - 1  # all that a sheet holds below its header


class CellsWorkbook:
    """Values are stored as text, so a spreadsheet rewrites no date and drops no zero."""

    def __init__(self, path: Path) -> None:
        self.path, self.parts = path, list[pl.DataFrame]()

    def add(self, cells: pl.DataFrame) -> None:
        self.parts.append(cells)
        if sum(map(len, self.parts)) > MOST_LINES:
            raise FileError(f"{self.path} cannot hold over {MOST_LINES:,} cells. End it in .csv.")

    def write(self) -> None:
        cells = pl.concat(self.parts)
        with new_workbook(self.path) as book:
            add_sheet(book, SHEET, cells)
            sheet, place = book.get_worksheet_by_name(SHEET), cells.columns.index("apply")
            choices = {"validate": "list", "source": ["TRUE", "FALSE"], "show_error": False}
            sheet.data_validation(1, place, max(len(cells), 1), place, choices)
