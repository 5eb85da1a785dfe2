import csv
import datetime as dt
import io
import json
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from whyodd import Detector
from whyodd.files import streams

HEADER = "row,column,value,suggested,apply\n"
TABLE = (
    "name,weight,code,day,paid\n"
    "Ann,70100.0,01003,2026-01-17,true\n"
    "Bob,65.50,20004,2026-02-03,false\n"
    "=Cy,0.123456789012,01005,2062-03-25,true\n"
)


def read_rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.fixture
def mend(run):
    """Applies some lines to a table, and gives the copy's rows, or else the error."""

    def mend(lines, table="t.csv", out="m.csv", header=HEADER, exit_code=0):
        Path("cells.csv").write_text(header + lines, "utf-8")
        mend.result = run(f"mend {table} --cells cells.csv --out {out}", exit_code)
        if exit_code:
            assert not Path(out).exists() and not list(Path().glob(".whyodd*"))
            return mend.result.stderr
        return read_rows(out) if out.endswith(".csv") else None

    Path("t.csv").write_text(TABLE)
    return mend


@pytest.fixture
def shops(rng):
    """Row 7 misspells its shop's town, and row 5 weighs a thousand times too much."""
    shop = rng.integers(4, size=800)
    shop[7] = 0
    towns = ["Lisbon", "Bergen", "Riga", "Lisbon"]
    table = pl.DataFrame({"shop": [f"S{n}" for n in shop], "town": [towns[n] for n in shop]})
    table = table.with_columns(weight=rng.normal(70, 10, 800).round(1))
    table[7, "town"], table[5, "weight"] = "Lisbonn", 70100.0
    table.write_csv("shops.csv")
    return table


@pytest.mark.parametrize("cells", ["c.csv", "c.xlsx", "c.parquet"])
def test_an_unedited_cells_file_gives_what_mended_gives(run, shops, cells):
    scanned = run(f"scan shops.csv --cells {cells} --mended first.csv").stdout
    mended = run(f"mend shops.csv --cells {cells} --out second.csv").stdout
    assert Path("first.csv").read_text() == Path("second.csv").read_text()
    assert pl.read_csv("first.csv")[7, "town"] == "Lisbon"
    assert all("row 7  town" in text and "Lisbonn -> Lisbon" in text for text in (scanned, mended))


def test_a_person_ticks_a_line_of_the_workbook(run, shops):
    run("scan shops.csv --cells c.xlsx")
    book = openpyxl.load_workbook("c.xlsx")
    for line in book["Cells"].iter_rows(min_row=2):
        line[-2].value, line[-1].value = 70.1, "x" if line[0].value == 5 else None
    book.save("c.xlsx")
    run("mend shops.csv --cells c.xlsx --out m.csv")
    shops[5, "weight"] = 70.1
    assert pl.read_csv("m.csv").equals(shops)


def test_apply_marks_what_is_mended_and_never_a_row_that_is_not_flagged(shops):
    detector = Detector().fit(shops)
    cells, mended = detector.explain_cells(shops, all_rows=True), detector.mend(shops)
    changed = {(row, c.name) for c in shops for row in (c != mended[c.name]).arg_true()}
    assert cells.columns[-1] == "apply" and (7, "town") in changed
    assert set(cells.filter("apply")["row", "column"].rows()) == changed
    detector.false_alarms = 1e-300
    assert not detector.predict(shops)[7] < 0
    assert not detector.explain_cells(shops, all_rows=True).filter(row=7)["apply"].any()


@pytest.mark.parametrize(
    ("line", "new"),
    [
        ("0;weight;70100;70,1;WAHR", "70.1"),
        ("0,00;Weight ;70.100,00;70,1;x", "70.1"),
        ("2;weight;0,123456789;12;1", "12"),
        ("0;code;1003;1004;yes", "01004"),
        ("0;code;1003.0;1004.0;True", "01004"),
        ("2;day;25.03.2062;25.03.2026;ja", "2026-03-25"),
        ("2;day;3/25/2062;3/25/2026;TRUE", "2026-03-25"),
        ("2;day;25 Mar 2062;25-Mar-26;TRUE", "2026-03-25"),
        ("0;paid;TRUE;FALSE;TRUE", "false"),
        ("2;name;'=Cy;Cy;true", "Cy"),
        ("1;name;;Rob;true", "Rob"),
        ("1;name;Bob;(blank);true", ""),
        ("1;name;Bob;=1+1;true", "'=1+1"),
        ("1;name;Bob;'=1+1;true", "'=1+1"),
        ("1;weight;65,5;-65,5;true", "-65.5"),
    ],
)
def test_a_spreadsheets_rewriting_is_seen_through(mend, line, new):
    expected = read_rows("t.csv")
    row, column = line.split(";")[:2]
    expected[int(row[0]) + 1][expected[0].index(column.strip().lower())] = new
    assert mend(f"1;code;;9;FALSCH\n{line}\n", header=HEADER.replace(",", ";")) == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0,name,Anne,Anna,true", "name is 'Ann' and no longer 'Anne'"),
        ("0,name,ann,Anna,true", "no longer"),
        ("0,name,blank,Anna,true", "no longer"),
        ("1,weight,65,66,true", "no longer"),
        ("1,day,2026-03-02,2026-03-03,true", "no longer"),
        ("3,name,Di,Dee,true", "has no row 3"),
        ("-1,name,Di,Dee,true", "'-1' is no row"),
        (",name,Di,Dee,true", "'' is no row"),
        ("0,nme,Ann,Anna,true", "Did you mean 'name'?"),
        ("0,name,Ann,Anna,perhaps", "'perhaps' is no yes or no"),
        ("1,name,Bob,Bobby,true", "cells.csv, line 2 suggests 'Rob'"),
        ("2,day,2062-03-25,01/02/2026,true", "either number could be the month"),
        ("2,day,,46106,true", "'46106' is no date"),
        ('0,weight,70100,"70,123",true', "could be 70.123 or 70123"),
        ("0,code,1003,1.2E+11,true", "cut '1.2E+11' short"),
    ],
)
def test_a_doubtful_line_is_refused_by_its_number(mend, line, message):
    error = mend(f"1,name,Bob,Rob,true\n{line}\n", exit_code=2)
    assert "cells.csv, line 3: " in error and message in error


def test_a_file_without_apply_or_as_the_output_is_refused(mend, run):
    assert "no column 'apply'" in mend("0,name,x\n", header="row,column,suggested\n", exit_code=2)
    for out in ("cells.csv", "t.csv"):
        assert "is an input" in run(f"mend t.csv --cells cells.csv --out {out}", 2).stderr


def test_no_line_or_no_suggestion_changes_nothing(mend):
    assert mend("") == read_rows("t.csv")
    assert mend("0,name,Ann,,true\n") == read_rows("t.csv")
    assert "nothing is suggested" in mend.result.stderr and "no cell" in mend.result.stdout


def test_a_line_on_a_column_called_total_is_no_row_of_totals(mend):
    Path("t.csv").write_text("item,total\n" + "".join(f"i{n},{n}\n" for n in range(9)))
    lines = "1,total,1,10,true\n2,total,2,20,true\n3,total,3,30,true\n"
    assert [row[1] for row in mend(lines)[2:5]] == ["10", "20", "30"]


def test_long_and_blank_values_are_recognised(mend):
    Path("t.csv").write_text(f"a,b\n{'x' * 70},1\n,2\n12345678901234567,3\n")
    lines = f"0,a,{'x' * 59}…,p,1\n1,a,blank,q,1\n2,a,1.23457E+16,r,1\n"
    assert [row[0] for row in mend(lines)] == list("apqr")


def test_a_value_that_a_workbook_has_spoilt_is_refused(mend):
    Path("t.csv").write_text("card,rate\n4000123456789017,12.5%\n4000123456789025,13%\n")
    assert "cut" in mend("0,card,4000123456789010,4000123456789030,1\n", exit_code=2)
    assert "percentages" in mend("0,rate,0.125,0.135,1\n", exit_code=2)
    assert mend("0,card,4000123456789017,4000123456789030,1\n")[1][0] == "4000123456789030"


def test_many_changes_across_batches_are_listed_in_a_few_lines(mend, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", 9000)
    Path("t.csv").write_text("a,b\n" + "".join(f" v{n},{n}\n" for n in range(3000)))
    rows = mend("".join(f"{n},a,v{n},w{n},true\n" for n in range(2999, 0, -10)))
    assert [row[0] for row in rows[1:]] == [
        f"w{n}" if n % 10 == 9 else f" v{n}" for n in range(3000)
    ]
    assert "and 280 more cells" in mend.result.stdout and mend.result.stdout.count("\n") < 30


CELL = st.text(' ab0.=é",;\t\r\n', max_size=6)


@settings(max_examples=60, deadline=None, suppress_health_check=list(HealthCheck), derandomize=True)
@given(
    cells=st.lists(st.tuples(CELL, CELL), min_size=3, max_size=8),
    separator=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    block=st.sampled_from([40, 10_000]),
)
def test_every_other_cell_of_a_csv_file_stays(mend, monkeypatch, cells, separator, end, block):
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", block)
    cells = [("x", "y")] * 20 + cells
    rows = [[" a ", "n", "n", ""], *([a, str(n), "old", b] for n, (a, b) in enumerate(cells))]
    with Path("t.csv").open("w", newline="", encoding="utf-8") as file:
        for row in rows:
            csv.writer(line := io.StringIO(), delimiter=separator).writerow(row)
            file.write(line.getvalue().removesuffix("\r\n") + end)
    rows[22][2] = "new"
    assert mend("21,n_2,old,new,true\n") == rows


def test_quotes_after_a_space_are_copied_as_they_were_read(mend):
    Path("t.csv").write_text('a, b, c\nx, "Lee, Ann", 1\ny, "Ng, Bo", 2\n')
    assert [row[1] for row in mend("")] == [" b", "Lee, Ann", "Ng, Bo"]


def test_titles_and_totals_are_left_out_and_no_header_is_added(mend, run):
    Path("t.csv").write_bytes("Café\n\na;b;c\nx;1,50;1\ny;2,50;2\nTotal;4;3\n".encode("cp1252"))
    assert mend("1,b,2.5,3.5,1\n") == [["a", "b", "c"], ["x", "1,50", "1"], ["y", "3,5", "2"]]
    Path("cells.csv").write_text(HEADER + "1,x1,4,9,1\n")
    run("mend - --cells cells.csv --out m.csv", input="1.50,2\n3,4\n5,6\n")
    assert Path("m.csv").read_text() == "1.50,2\n3,9\n5,6\n"


@pytest.fixture
def book():
    columns = {
        "zip": (1003, "00000"),
        "tax": (12345678, "000\\-00\\-0000"),
        "price": (2.5, "#,##0.00"),
        "exact": (2.125, "0.00"),
        "took": (1.5, "[h]:mm"),
        "day": (dt.date(2026, 1, 17), "yyyy-mm-dd"),
        "=text": ("=1+1", "@"),
        "note": (" two\r\nlines ", "@"),
        "code": ("1.50", "@"),
    }
    with xlsxwriter.Workbook("t.xlsx", {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet("Data")
        sheet.write_row(1, 1, list(columns))
        for place, (cell, code) in enumerate(columns.values(), 1):
            sheet.write_column(2, place, [cell] * 6, book.add_format({"num_format": code}))
        book.add_worksheet("Other").write_formula(0, 0, "=Data!B3", None, 1003)


def test_a_workbooks_cells_stay_as_shown_and_its_text_stays_text(mend, book):
    header, first, second, *_ = mend("1,zip,1003,1004,true\n", "t.xlsx")
    assert header[6] == "'=text" and second == ["01004", *first[1:]]
    assert first[:5] == ["01003", "012-34-5678", "2.50", "2.125", "36:00:00"]
    assert first[5:] == ["2026-01-17", "'=1+1", " two\r\nlines ", "1.50"]
    mend("1,took,36:00:00,2:30,true\n", "t.xlsx", "m.parquet")
    copy = pl.read_parquet("m.parquet")
    assert copy["zip", "price", "=text"].row(0) == ("01003", 2.5, "=1+1")
    assert copy["took"][:2].to_list() == [dt.timedelta(hours=36), dt.timedelta(hours=2.5)]


@pytest.mark.parametrize("stray", ["A1", "ZZ90000"])
def test_a_workbook_is_copied_whole_and_each_new_cell_is_like_its_column(mend, book, stray):
    edited = openpyxl.load_workbook("t.xlsx")
    edited["Data"]["D4"], edited["Data"]["G4"] = None, "soon"
    edited["Data"]["G4"].number_format = "@"
    edited["Data"].move_range("J2:J8", cols=0 if stray == "A1" else 20)
    edited["Data"][stray] = "stray"
    edited.save("t.xlsx")
    new = {
        "B4": ("zip", "1004", 1004),
        "D4": ("price", "3,5", 3.5),
        "F4": ("took", "30:00", dt.timedelta(hours=30)),
        "G4": ("day", "25.01.2026", dt.datetime(2026, 1, 25)),
        "H4": ("=text", "=2<3", "=2<3"),
        "J4" if stray == "A1" else "AD4": ("code", "007", "007"),
    }
    mend("".join(f'1,{name},,"{text}",1\n' for name, text, _ in new.values()), "t.xlsx", "m.xlsx")
    copy = openpyxl.load_workbook("m.xlsx")
    assert copy["Other"]["A1"].value == "=Data!B3" and copy["Data"][stray].value == "stray"
    for address, (_, _, value) in new.items():
        cell, above = copy["Data"][address], copy["Data"][address.replace("4", "3")]
        assert (cell.value, cell.number_format) == (value, above.number_format)
    assert copy["Data"]["H4"].data_type == "s"
    for row in edited["Data"]["A2:AD8"]:
        assert all(
            c.value == copy["Data"][c.coordinate].value for c in row if c.coordinate not in new
        )


def test_a_formula_is_not_overwritten_and_only_a_workbook_is_copied_as_one(mend):
    with xlsxwriter.Workbook("t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["a", 1, 2, "=A2+A3"])
    assert "A4 is a formula" in mend("2,a,,9,1\n", "t.xlsx", "m.xlsx", exit_code=2)
    assert "Only an .xlsx" in mend("", "t.csv", "m.xlsx", exit_code=2)


@pytest.fixture
def typed():
    return pd.DataFrame(
        {
            "small": pd.array([1, 2, 3], "int8"),
            "some": pd.array([1, None, 3], "Int32"),
            "ratio": pd.array([0.1, 0.2, 0.3], "float32"),
            "size": pd.Categorical(["s", "l", "s"], ["s", "m", "l"], ordered=True),
            "money": [Decimal("1.10"), Decimal("2.20"), Decimal("3.30")],
            "at": pd.date_range("2026-01-01", periods=3, tz="+05:30", unit="ns"),
            "took": pd.to_timedelta([1, -2, 30], unit="h"),
            "list": [[1], [], [2, 3]],
            "text": ["=1+1", " b", "c"],
        },
        index=[7, 7, 9],
    )


def test_a_parquet_file_keeps_its_types_metadata_and_index(mend, typed):
    typed.to_parquet("t.parquet")
    lines = "0,small,1,5,1\n1,size,l,m,1\n2,money,3.3,4.4,1\n2,ratio,0.3,0.4,1\n"
    mend(lines + "0,at,,2026-02-01 09:00,1\n", "t.parquet", "m.parquet")
    assert pq.read_schema("m.parquet").equals(pq.read_schema("t.parquet"), check_metadata=True)
    expected = pd.read_parquet("t.parquet").copy()
    expected.iloc[0, 0], expected.iloc[1, 3], expected.iloc[2, 4] = 5, "m", Decimal("4.40")
    expected.iloc[2, 2], expected.iloc[0, 5] = 0.4, pd.Timestamp("2026-02-01 09:00+05:30")
    pd.testing.assert_frame_equal(pd.read_parquet("m.parquet"), expected)

    rows = mend("1,size,l,=m,1\n", "t.parquet")
    assert [row[6] for row in rows[1:]] == ["1:00:00", "-2:00:00", "30:00:00"]
    assert (rows[1][8], rows[2][3]) == ("'=1+1", "'=m")


@pytest.mark.parametrize("cell", ["small,1,300", "small,1,1.5", "money,1.1,1.111", "took,,soon"])
def test_a_value_that_the_type_cannot_hold_is_refused(mend, typed, cell):
    typed.to_parquet("t.parquet")
    error = mend(f"0,{cell},true\n", "t.parquet", "m.parquet", exit_code=2)
    assert "cells.csv, line 2: " in error and "cannot hold" in error


def test_a_folder_of_parquet_files_keeps_its_types(mend):
    table = pa.table({"n": pa.array([1, 2], pa.uint16()), "year": ["2025", "2026"]})
    pq.write_to_dataset(table, "parts", partition_cols=["year"])
    mend("1,n,2,7,1\n", "parts", "m.parquet")
    assert pq.read_table("m.parquet") == table.set_column(0, "n", pa.array([1, 7], pa.uint16()))


@pytest.mark.parametrize(
    "content",
    [
        "".join(json.dumps({"a": a, "n": n}) + "\n" for a, n in (("=x", 1), ("y", 2), ("z", 3))),
        json.dumps([{"a": a, "n": n} for a, n in (("=x", 1), ("y", 2), ("z", 3))]),
        "@relation t\n@attribute a {=x,y,z}\n@attribute n integer\n@data\n=x,1\ny,2\nz,3\n",
        "a     n\n=x    1\ny     2\nz     3\n",
    ],
    ids=["json lines", "json", "arff", "aligned"],
)
def test_other_formats_are_copied_without_formulas(mend, content):
    Path("t.txt").write_text(content)
    _, *rows = mend("1,a,y,w,1\n2,n,3,4,1\n", "t.txt")
    assert [(a, float(n)) for a, n in rows] == [("'=x", 1), ("w", 2), ("z", 4)]
    mend("1,a,y,w,1\n", "t.txt", "m.parquet")
    assert pl.read_parquet("m.parquet")["a"].to_list() == ["=x", "w", "z"]


def test_json_numbers_are_copied_as_they_were_written(mend):
    Path("t.txt").write_text('{"a": {"n": 1}, "b": "x"}\n{"a": {"n": 2.5}, "b": "y"}\n')
    assert mend("1,b,y,z,1\n", "t.txt") == [["a.n", "b"], ["1", "x"], ["2.5", "z"]]
