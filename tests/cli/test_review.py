"""Verdicts files, the workbook, and the commands that take them."""

import datetime as dt
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

import whyodd
from whyodd.columns.fingerprints import row_codes
from whyodd.verdicts.bins import binned

REVIEW = "review january.csv --model model --verdicts "


@pytest.fixture(autouse=True)
def months(folder, auditor, bills):
    bills().write_csv("january.csv")
    bills(2).write_csv("february.csv")
    auditor.save("model")


def kinds_found(model="model"):
    later = whyodd.read_table("february.csv")
    found = later.filter(whyodd.load(model).predict(later) == -1)["kind"].to_list()
    return [found.count(kind) for kind in ("heavy", "surcharge", "typo")]


def rows_of(sheet):
    names = [cell.value for cell in sheet[1]]
    return [dict(zip(names, row, strict=True)) for row in sheet.iter_rows(min_row=2)]


def test_the_loop_through_the_workbook(run, bills):
    run("scan january.csv --ignore kind --out review.xlsx")
    book = openpyxl.load_workbook("review.xlsx")
    rows = rows_of(book["Findings"])
    scores = [row["score"].value for row in rows]
    assert scores == sorted(scores, reverse=True)
    [choices] = book["Findings"].data_validations.dataValidation
    assert choices.formula1 == '"problem,fine"'
    assert rows[-1]["verdict"].coordinate in choices.sqref

    for row in (row for row in rows if row["kind"].value == "heavy"):
        assert [name for name, cell in row.items() if cell.font.b] == ["weight"]
        row["verdict"].value = "fine"
    totals = bills().filter(kind="heavy")["total"].str.replace_all("[$,]", "").cast(float)
    heavy = next(row for row in rows_of(book["Patterns"]) if row["pattern"].value == "weight")
    assert heavy["total at stake ($)"].value == pytest.approx(totals.sum())

    book.save("review.xlsx")
    said = run(REVIEW + "review.xlsx").stdout
    assert "8 verdicts: 0 problems and 8 fine. New: 8." in said
    assert "8 -> 0  weight" in said
    assert "0 -> 8  quieted by verdicts" in said
    assert kinds_found() == [0, 8, 2]

    refused = run("review february.csv --model model --verdicts review.xlsx", 2).stderr
    assert "is not the row that this verdict was given on" in refused


def test_a_verdict_on_a_pattern_in_the_workbook_and_taking_it_back(run):
    run("score january.csv --model model --out review.xlsx")
    book = openpyxl.load_workbook("review.xlsx")
    [choices] = book["Patterns"].data_validations.dataValidation
    line = next(row for row in rows_of(book["Patterns"]) if "total" in row["pattern"].value)
    assert line["verdict"].coordinate in choices.sqref
    line["verdict"].value = "fine"
    book.save("review.xlsx")

    refused = run("review february.csv --model model --verdicts review.xlsx", 2).stderr
    assert "sheet Patterns, line 2" in refused
    assert "Fine as a whole pattern: 'units, price, total'." in run(REVIEW + "review.xlsx").stdout
    assert kinds_found() == [8, 0, 2]
    said = run("score february.csv --model model --report report.html --out later.xlsx").stdout
    assert "quieted 8 findings" in openpyxl.load_workbook("later.xlsx")["Summary"]["A2"].value
    assert "Verdicts have quieted 8 findings." in said
    assert "Verdicts have quieted 8 findings." in Path("report.html").read_text()

    line["verdict"].value = "problem"
    book.save("review.xlsx")
    assert "Replaced: 1." in run(REVIEW + "review.xlsx").stdout
    assert kinds_found() == [8, 8, 2]


@pytest.mark.parametrize("option", ["--out", "--cells"])
def test_findings_with_a_verdict_added_are_about_their_rows(run, bills, option):
    pl.concat([bills(), bills()[0]]).write_csv("january.csv")
    run(f"score january.csv --model model {option} found.csv")
    found = pl.read_csv("found.csv").filter(pl.col("row").is_in([10, 20, 600]))
    found.with_columns(verdict=pl.lit("fine")).write_csv("found.csv")
    for _ in range(2):  # the second time, the model no longer gives these reasons
        assert (
            "The model has 3 verdicts: 0 problems and 3 fine." in run(REVIEW + "found.csv").stdout
        )
    assert kinds_found()[1:] == [8, 2]


def test_a_code_of_release_0_2_is_accepted(run, auditor, bills):
    code = row_codes(auditor.schema_, bills(), printed=True)[20]
    Path("verdicts.csv").write_text(f"row,row_code,verdict\n20,{code},fine\n")
    assert "1 verdict" in run(REVIEW + "verdicts.csv").stdout


def test_cells_keep_their_type_and_text_never_runs(run, bills):
    bills().with_columns(
        Verdict=pl.lit("<r>=1</r>"), big=2**60, day=dt.date(2026, 1, 2), link=pl.lit("http://x.y")
    ).write_parquet("more.parquet")
    run("score more.parquet --model model --out review.xlsx --cells cells.csv")
    rows = rows_of(openpyxl.load_workbook("review.xlsx")["Findings"])
    row = next(row for row in rows if row["days"].value == "=1+1")
    assert {cell.data_type for cell in row.values()} == {"s", "n", "b", "d"}
    assert [row[name].value for name in ("input_Verdict", "big", "verdict")] == [
        "<r>=1</r>",
        str(2**60),
        None,
    ]
    assert pl.read_csv("cells.csv")["row"].n_unique() == len(rows)


def test_a_workbook_with_no_findings_has_its_headings(run, bills):
    bills()[:9].write_csv("few.csv")
    run("score few.csv --model model --out review.xlsx")
    sheet = openpyxl.load_workbook("review.xlsx")["Findings"]
    assert (sheet["A1"].value, sheet.max_row) == ("row", 1)


@pytest.mark.parametrize(
    "text",
    [
        "row,verdict\n20,fine\n40,OK\n10,\n",
        "Bill_ID;Verdict \nb1-0020; False alarm\nB1-0040;no\n",
        "row,verdict\n20,1\n20,0\n40,0\n",
    ],
)
def test_verdicts_as_people_type_them(run, text):
    Path("verdicts.csv").write_text(text)
    assert "0 problems and 2 fine" in run(REVIEW + "verdicts.csv").stdout
    assert kinds_found() == [0, 8, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("row,verdict\n20,fine\n600,fine\n", "line 3: january.csv has no row 600"),
        ("bill_id,verdict\nB2-0020,fine\n", "no row with that id"),
        ("row,bill_id,verdict\n20,B2-0020,fine\n", "is not the row"),
        ("row,reason,verdict\n20,weight is 1.5; expected 3,fine\n", "is not the row"),
        ("row,reason,verdict\n20,the row repeats row 3,fine\n", "is not the row"),
        ("pattern,verdict\nheight,fine\n", "pattern 'height', which january.csv does not have"),
        ("row,verdict\n20,maybe\n", "line 2: 'maybe' is no verdict"),
        ("row,verdict\n20,\n", "no verdict yet"),
        ("row,verdict\n,fine\n", "names no row"),
        ("row,opinion\n20,fine\n", "no column 'verdict'"),
        ("vendor,verdict\nAcme,fine\n", "'row' or 'bill_id'"),
    ],
)
def test_a_doubtful_file_is_refused_and_the_model_is_left_alone(run, text, message):
    Path("verdicts.csv").write_text(text)
    before = Path("model").read_bytes()
    assert message in run(REVIEW + "verdicts.csv", 2).stderr
    assert Path("model").read_bytes() == before


def test_verdicts_add_up_and_outlast_a_refit(run):
    Path("first.csv").write_text("row,verdict\n20,fine\n40,fine\n10,problem\n")
    Path("second.csv").write_text('row,pattern,verdict\n10,,fine\n,"units, price, total",fine\n')
    run("fit january.csv --ignore kind --model model --verdicts first.csv")
    assert kinds_found() == [0, 8, 2]
    assert "New: 1. Replaced: 1." in run(REVIEW + "second.csv").stdout
    run("fit february.csv --ignore kind --model model --verdicts model")
    assert kinds_found() == [0, 0, 2]
    assert "is an input" in run("scan january.csv --verdicts first.csv --out first.csv", 2).stderr


def test_verdicts_taken_over_from_an_old_model_name_nobody_and_still_apply(run):
    folder = Path(__file__).parents[1] / "saved" / "fixtures" / "format-2"
    old = whyodd.load(folder / "reviewed.whyodd").model()
    table = pl.read_parquet(folder / "rows.parquet")
    pl.concat([table] * 2).write_parquet("rows.parquet")
    Path("old").write_bytes((folder / "reviewed.whyodd").read_bytes())
    run("fit rows.parquet --ignore shop --ignore town --ignore price --model new --verdicts old")
    bins = {bins.name: bins for bins in whyodd.load("new").model().feedback.features.bins}
    assert not [
        town for town in table["town"].unique() if town.encode() in Path("new").read_bytes()
    ]
    assert np.isnan(bins.pop("price").edges).all()
    kept = tuple(before for before in old.feedback.features.bins if before.name in bins)
    cells = old.parse(table)
    assert np.array_equal(binned(tuple(bins.values()), cells), binned(kept, cells))


def test_the_bins_of_private_levels_outlast_a_refit_with_more_of_them(run, bills):
    others = pl.format("Firm {}", pl.int_range(pl.len()) % 70)
    pl.concat([bills(2), bills(3).with_columns(vendor=others)]).write_csv("more.csv")
    Path("verdicts.csv").write_text("row,verdict\n1,problem\n20,fine\n")
    run(REVIEW + "verdicts.csv")
    run("fit more.csv --ignore kind --model new --verdicts model")
    models = [whyodd.load(name).model() for name in ("model", "new")]
    before, after = (binned(m.feedback.features.bins, m.parse(bills()))[1] for m in models)
    assert len(set(before)) == 6
    assert np.array_equal(before, after)
    assert not [name for name in ("model", "new") if b"acme" in Path(name).read_bytes().lower()]
