"""Small files that would take all the time or memory are refused."""

import gzip
import json

import polars as pl
import pytest
import xlsxwriter

from whyodd.errors import FileError
from whyodd.files import limits, open_table, read_table, streams


def keyed(rows, nested=False):
    records = [{f"key{row}": 1} for row in range(rows)]
    return [{"id": 1} | ({"inner": record} if nested else record) for record in records]


def as_lines(records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("write", [as_lines, json.dumps])
@pytest.mark.parametrize("nested", [False, True])
def test_keys_that_are_data(saved, write, nested):
    with pytest.raises(FileError, match=r"20,00\d different keys"):
        read_table(saved(write(keyed(20_000, nested))))


def test_keys_are_counted_across_the_blocks_of_a_long_file(saved, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", 5000)
    with pytest.raises(FileError, match="different keys"):
        open_table(saved(as_lines(keyed(20_000))))


def test_many_keys_are_fine_if_the_records_have_them(saved):
    records = [{f"key{key}": 1 for key in range(row % 2, 3000, 2)} for row in range(400)]
    assert read_table(saved(as_lines(records))).shape == (400, 3000)


@pytest.mark.parametrize(
    ("before", "filler", "after"),
    [
        ("", "x", ""),
        ("a,b\n1,2\n3,", "x", "\n"),
        ("a,b\n" + "1,2\n" * 300_000 + "3,", "x", "\n"),
        ('a,b\n1,2\n3,"', "x" * 99 + "\n", '"\n'),
        ('{"a": 1}\n{"a": "', "x", '"}\n'),
    ],
    ids=["alone", "early", "late", "many lines", "json"],
)
def test_a_huge_cell(saved, before, filler, after):
    text = before + filler * (limits.LONGEST_LINE // len(filler) + 1) + after
    with pytest.raises(FileError, match="10,000,000 characters"):
        read_table(saved(gzip.compress(text.encode(), 1)))


@pytest.mark.parametrize(
    ("filler", "message"),
    [("\n" * 2_000_001, "empty lines"), (",1" * 100_000, "100,001 columns")],
    ids=["empty lines", "columns"],
)
def test_too_many_empty_lines_or_columns(saved, filler, message):
    with pytest.raises(FileError, match=message):
        read_table(saved(f"1{filler}\n2{filler}\n"))


def test_a_line_at_the_limit_is_read(saved):
    table = read_table(saved("a,b\n1,2\n3," + "x" * (limits.LONGEST_LINE - 2) + "\n4,5\n"))
    assert table["a"].to_list() == [1, 3, 4]


def test_what_is_read_whole_may_not_unpack_without_end(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_BYTES", 10**6)
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet().write_column(0, 0, [f"{row:032000}" for row in range(200)])
    array = saved(gzip.compress(json.dumps([{"a": "x" * 5 * 10**6}]).encode()))
    pl.DataFrame({"a": ["x" * 5 * 10**6]}).write_parquet(tmp_path / "parquet", statistics=False)
    for path in (array, tmp_path / "parquet", tmp_path / "book.xlsx"):
        with pytest.raises(FileError, match="100 times its size"):
            read_table(path)


def test_a_sheet_of_scattered_cells(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for place in range(2000):
            sheet.write(place, place, 1)
    with pytest.raises(FileError, match="2,000 rows and 2,000 columns"):
        read_table(tmp_path / "book.xlsx")
