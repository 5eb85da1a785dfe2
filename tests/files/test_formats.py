import datetime as dt
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from whyodd.errors import FileError
from whyodd.files import open_table, read_table
from whyodd.files.reading import files_of

ARFF = """% a remark
@relation rents
@attribute 'has lift' {0, 1}
@attribute rooms integer
@attribute built date "yyyy-MM-dd"
@data
1,2.5,1999-05-01
{1 3, 2 2001-01-01}
?,?,?
"""


def test_arff_keeps_nominal_digits_as_categories(tmp_path):
    (tmp_path / "rents").write_text(ARFF)
    table = read_table(tmp_path / "rents")
    assert table.schema["has lift"] == pl.Enum(["0", "1"])
    assert table.rows() == [("1", 2.5, "1999-05-01"), ("0", 3, "2001-01-01"), (None, None, None)]


@pytest.mark.parametrize(
    ("declared", "cell", "text"),
    [
        ('"dd/MM/yyyy"', "01/02/2024", "2024-02-01"),
        ("MM/dd/yyyy", "01/02/2024", "2024-01-02"),
        ('"yy-MM-dd"', "24-02-01", "01 Feb 24"),
        ("'d MMM yyyy h:mm a'", "1 Feb 2024 6:30 PM", "2024-02-01 18:30:00"),
        ("\"yyyyMMdd'T'HHmmssZ\"", "20240201T183000+0530", "2024-02-01 18:30:00+0530"),
        ('"HH:mm"', "18:30", "18:30"),
        ('"dd/MM/yyyy"', "31/02/2024", "31/02/2024"),
        ("", "2024-02-01T18:30:00", "2024-02-01T18:30:00"),
    ],
)
def test_arff_dates_follow_their_declared_format(saved, declared, cell, text):
    head = f"@relation r\n@attribute 'a date' string\n@attribute day date {declared}\n@data\n"
    assert read_table(saved(f"{head}x,'{cell}'\ny,?\n")).rows() == [("x", text), ("y", None)]


def test_a_bad_arff_line_is_named(tmp_path):
    (tmp_path / "rents").write_text(ARFF + "'5%',2,?\n")
    with pytest.raises(FileError, match=r"5%.*line 10"):
        read_table(tmp_path / "rents")


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("cover").write(0, 0, "Doses of 2026")
        sheet = book.add_worksheet("doses")
        sheet.write(1, 1, "All wards")
        sheet.write_row(3, 1, ["code", "dose", "day", "at"])
        for row in (4, 5, 7, 8, 9, 10):
            sheet.write_row(row, 1, ["007", row * 1.25e-12])
            sheet.write(row, 3, dt.date(2026, 1, row), book.add_format({"num_format": "d/m/yy"}))
            sheet.write(row, 4, dt.time(row, 30), book.add_format({"num_format": "hh:mm"}))
    return tmp_path / "book.xlsx"


def test_excel_finds_the_table_and_its_sheet_rows(workbook):
    source = open_table(workbook)
    (batch,) = source.batches()
    assert batch.frame.columns == ["code", "dose", "day", "at"]
    assert batch.frame.row(0) == ("007", 5e-12, "2026-01-04", "04:30:00")
    assert batch.lines.tolist() == [5, 6, 8, 9, 10, 11]
    assert "Read sheet 'doses'" in source.reading.notes[0]


def test_an_unknown_sheet_lists_the_others(workbook):
    with pytest.raises(FileError, match="'cover', 'doses'"):
        read_table(workbook, sheet="Doses 2")


def test_a_parquet_folder_with_partitions_and_uneven_parts(tmp_path):
    for land, frame in {"no": {"n": [1]}, "se": {"n": [2.5], "late": [True]}}.items():
        (tmp_path / f"land={land}").mkdir()
        pl.DataFrame(frame).write_parquet(tmp_path / f"land={land}" / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert read_table(tmp_path).rows() == [(1.0, "no", None), (2.5, "se", True)]
    assert len(files_of(tmp_path)) == 2


def test_json_lines_with_mixed_types_and_pythons_nan(tmp_path):
    (tmp_path / "a").write_text('{"n": 1, "x": NaN}\n\n{"n": "two", "x": 0.5, "late": true}\n')
    assert read_table(tmp_path / "a").rows() == [("1", None, None), ("two", 0.5, True)]


def test_a_json_array(tmp_path):
    (tmp_path / "a").write_text('[\n{"n": 1},\n{"n": 2}]')
    assert read_table(tmp_path / "a")["n"].to_list() == [1, 2]


def test_a_json_array_with_pythons_nan(saved):
    table = read_table(saved('[{"x": NaN, "t": "NaN"}, {"x": 0.5, "t": "a: NaN"}]'))
    assert table.rows() == [(None, "NaN"), (0.5, "a: NaN")]


def test_int96_timestamps_reach_far_years(tmp_path):
    moments = [dt.datetime(9999, 12, 31), dt.datetime(1500, 1, 1, 12)]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(pa.table({"until": moments}), tmp_path / "a", **options)
    assert read_table(tmp_path / "a")["until"].to_list() == moments


def test_parquet_types_that_polars_lacks(tmp_path):
    columns = {
        "at": pa.array([0, 1500], pa.timestamp("ms", "+05:30")),
        "price": pa.array([Decimal("1.234"), None], pa.decimal256(50, 3)),
        "key": pa.array([Decimal(10**45 + 1), None], pa.decimal256(50, 0)),
        "parts": pa.array([[Decimal(1)], None], pa.list_(pa.decimal256(50, 0))),
    }
    pq.write_table(pa.table(columns), tmp_path / "a")
    table = read_table(tmp_path / "a")
    assert table[:, :3].rows() == [
        ("1970-01-01 05:30:00+05:30", 1.234, str(10**45 + 1)),
        ("1970-01-01 05:30:01.500+05:30", None, None),
    ]
    assert table["parts"].dtype.is_nested()


def test_a_broken_json_line_is_named(tmp_path):
    (tmp_path / "a").write_text('{"n": 1}\n{"n": 2}\n{"n": ')
    with pytest.raises(FileError, match="Line 3"):
        read_table(tmp_path / "a")


@pytest.mark.parametrize("write", ["write_parquet", "write_excel"])
def test_a_truncated_file(tmp_path, write):
    path = tmp_path / "cut.xlsx"
    getattr(pl.DataFrame({"n": range(100)}), write)(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(FileError, match="cut short"):
        read_table(path)


def test_paths_that_hold_no_table(tmp_path):
    with pytest.raises(FileError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(FileError, match="holds no tables"):
        read_table(tmp_path)
