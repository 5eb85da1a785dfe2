import datetime as dt
from decimal import Decimal
from pathlib import Path

import openpyxl
import polars as pl
import xlsxwriter


def test_what_excel_cannot_hold_is_text_or_gets_a_note(run, staff):
    staff.drop("is_outlier").with_columns(
        card=pl.lit(Decimal(12345678901234567897)),
        exact=pl.lit(Decimal("0.1234567890123456789")),
        until=dt.datetime.max,
        note=pl.lit("x" * 40_000),
    ).write_parquet("t.parquet")
    assert "'note' is cut to Excel's limit" in run("scan t.parquet --out o.xlsx").stderr
    names, first, *_ = openpyxl.load_workbook("o.xlsx")["Findings"].values
    row = dict(zip(names, first, strict=True))
    assert (row["card"], row["exact"]) == ("12345678901234567897", "0.1234567890123456789")
    assert row["until"] == "9999-12-31 23:59:59.999999"
    assert row["note"] == "x" * 32_766 + "…"


def test_a_mended_percentage_is_stored_as_a_number(run):
    with xlsxwriter.Workbook("t.xlsx") as book:
        percent = book.add_format({"num_format": "0.0%"})
        book.add_worksheet().write_column(0, 0, ["margin", 0.125, 1.35, 0.14], percent)
    Path("c.csv").write_text("row,column,value,suggested,apply\n1,margin,135.0%,13.5%,true\n")
    run("mend t.xlsx --cells c.csv --out m.xlsx")
    cell = openpyxl.load_workbook("m.xlsx").active["A3"]
    assert (cell.value, cell.number_format) == (0.135, "0.0%")
