import datetime as dt
import zipfile

import polars as pl
import pytest
import xlsxwriter

from whyodd.files import open_table, read_table, xlsx

WEIGHTS = [60.5 + row for row in range(20)]


@pytest.fixture
def workbook(tmp_path):
    """Saves weights in column A and, from B2 down, what `fill` writes."""

    def save(fill, replace=(b"", b"")):
        with xlsxwriter.Workbook(tmp_path / "first.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["weight", *WEIGHTS])
            sheet.write_column(0, 1, ["other", *range(20)])
            fill(sheet, lambda format: book.add_format({"num_format": format}))
        with (
            zipfile.ZipFile(tmp_path / "first.xlsx") as first,
            zipfile.ZipFile(tmp_path / "book.xlsx", "w") as second,
        ):
            for name in first.namelist():
                second.writestr(name, first.read(name).replace(*replace))
        return tmp_path / "book.xlsx"

    return save


ERRORS = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"]


def write_errors(sheet, _):
    for row, error in enumerate(ERRORS, 1):
        sheet.write_formula(row, 1, "=1/0", None, error)


def test_errors_are_text_as_in_csv(workbook):
    table = read_table(workbook(write_errors, replace=(b"#DIV/0!", b"#SPILL!")))
    assert table["other"][:8].to_list() == ["#SPILL!", *ERRORS[1:], "7"]


def test_errors_are_text_in_formats_that_are_not_mended(workbook, monkeypatch):
    monkeypatch.setattr(xlsx, "mend", lambda name, content, sheet: xlsx.Mended(content))
    assert read_table(workbook(write_errors))["other"][:7].to_list() == ERRORS


def test_durations_are_not_dates(workbook):
    hours = [0, 7.5, 24, 30.25, 2000, -1.5, *[8] * 14]

    def fill(sheet, formatted):
        sheet.write_column(1, 1, [length / 24 for length in hours], formatted("[h]:mm"))
        sheet.write_column(0, 2, ["mixed", 1.25, "off"], formatted("[h]:mm:ss"))
        sheet.write_column(0, 3, ["born", 1, 46039], formatted("yyyy-mm-dd"))
        sheet.write_column(0, 4, ["at", 0, 0.75], formatted("h:mm"))

    table = read_table(workbook(fill))
    assert table["other"].to_list() == [dt.timedelta(hours=length) for length in hours]
    assert table[:2, 2:].rows() == [
        ("30:00:00", "1900-01-01", "00:00:00"),
        ("off", "2026-01-17", "18:00:00"),
    ]


@pytest.mark.parametrize(("stored", "noted"), [("", True), (0, True), (5, False)])
def test_formulas_without_values_get_a_note(workbook, caplog, stored, noted):
    def fill(sheet, _):
        for row in range(1, 21):
            sheet.write_formula(row, 1, "=A2*2", None, stored)

    read_table(workbook(fill))
    assert ("20 formulas have no stored value" in caplog.text) == noted


def test_a_formula_that_gave_empty_text_has_its_value(workbook, caplog):
    path = workbook(lambda sheet, _: sheet.write_formula(1, 1, '=""', None, "x"), (b">x<", b"><"))
    assert read_table(path)["other"].to_list()[1:] == list(range(1, 20))
    assert not caplog.records


@pytest.mark.parametrize("place", ["XFD1048576", "A1048576", "XFD5", "H30", "B500"])
def test_a_stray_cell_does_not_stop_the_table(workbook, place):
    source = open_table(workbook(lambda sheet, _: sheet.write(place, "x")))
    [batch] = source.batches()
    assert batch.frame.equals(pl.DataFrame({"weight": WEIGHTS, "other": range(20)}))
    assert batch.lines.tolist() == list(range(2, 22))
    assert source.reading.notes == ["Skipped 1 stray cell away from the table."]


def test_far_rows_and_named_columns_are_data(workbook):
    def fill(sheet, formatted):
        sheet.write_row("A900000", [1.5, 7])
        sheet.write_column("ZZ1", ["refund", 5])
        sheet.write_blank("XFD1048576", None, formatted("0.0"))

    [batch] = open_table(workbook(fill)).batches()
    assert batch.frame[[0, -1]].rows() == [(60.5, 0, 5), (1.5, 7, None)]
    assert batch.lines[-1] == 900_000


@pytest.mark.parametrize(
    ("code", "cells"),
    [
        ("0.0%", ["20.5%", "7.0%", "-0.125%"]),
        (9, ["20.5%", "7%", "-0.125%"]),
        ('0.000"%"', [0.205, 0.07, -0.00125]),
    ],
)
def test_a_percentage_reads_as_it_does_in_csv(workbook, code, cells):
    shares = [0.205, 0.07, *[-0.00125] * 18]
    path = workbook(lambda sheet, formatted: sheet.write_column(1, 1, shares, formatted(code)))
    assert read_table(path)["other"][:3].to_list() == cells


def test_a_percentage_of_an_opendocument_sheet(tmp_path):
    cells = ['"string" office:string-value="margin"', *['"percentage" office:value="0.205"'] * 3]
    rows = "".join(
        f"<table:table-row><table:table-cell office:value-type={cell}></table:table-cell>"
        "</table:table-row>"
        for cell in cells
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest></manifest:manifest>")
        book.writestr("content.xml", f'<a><table:table table:name="t">{rows}</table:table></a>')
    assert read_table(tmp_path / "t.ods")["margin"].to_list() == ["20.5%"] * 3


def test_times_of_day_in_the_1904_system(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"date_1904": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["at", 0, 0.75, 0.5], book.add_format({"num_format": "hh:mm"}))
        sheet.write_column(0, 1, ["day", 0, 1, 2], book.add_format({"num_format": "d/m/yyyy"}))
    rows = [("00:00:00", "1904-01-01"), ("18:00:00", "1904-01-02")]
    assert read_table(tmp_path / "t.xlsx").rows()[:2] == rows
