import gzip
from pathlib import Path

import openpyxl
import polars as pl
import pytest
from typer.testing import CliRunner

from whyodd import FileError, read_table
from whyodd.cli import app
from whyodd.files import open_table


@pytest.fixture(autouse=True)
def days(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (days := Path("days")).mkdir()
    (days / "2.csv").write_text("Rents\n\ntown,rent\nRiga,1.50\nOslo,2.25\nTotal,3.75\n")
    (days / "10.csv.gz").write_bytes(gzip.compress(b"Rent ;TOWN\n3;Bern\n"))
    return days


def test_each_file_is_read_in_its_own_way(days, caplog):
    for name in ("README.txt", "chart.png", ".hidden", "~$open.xlsx"):
        (days / name).write_text("no table")
    (days / "11.csv").write_text("town,rent\n")
    (days / "12.csv").touch()
    (days / "13.jsonl").write_text('\n{"town": "Rome"}\n')
    rows = [("Riga", 1.5), ("Oslo", 2.25), ("Bern", 3), ("Rome", None)]
    assert read_table(days).rows() == rows
    assert "2.csv: Skipped the totals" in caplog.text and "Skipped README.txt and 1" in caplog.text
    assert "11.csv and 1 more: No rows" in caplog.text
    source = open_table(days)
    assert next(source.batches()).lines.tolist() == [4, 5, 2, 2]
    files = source.with_files(pl.DataFrame({"row": [3, 1, 2], "file": "a column"}))
    assert files.columns == ["row", "file", "input_file"]
    assert files["file"].to_list() == ["13.jsonl", "2.csv", "10.csv.gz"]


def test_a_list_keeps_its_order_and_a_file_counts_once(days):
    pl.DataFrame({"rent": [4], "town": ["Rome"]}).write_parquet("late.parquet")
    table = read_table(["late.parquet", days / "2.csv", days])
    assert table["town"].to_list() == ["Rome", "Riga", "Oslo", "Bern"]


def test_files_that_differ_are_both_named(days):
    (days / "11.csv").write_text("town,price\nRome,4\n")
    with pytest.raises(FileError, match=r"only days/2.csv has 'rent'.*days/11.csv has 'price'"):
        read_table(days)
    (days / "11.csv").write_text("town,rent\nRome,4\nOslo,4\nRiga\n")
    with pytest.raises(FileError, match=r"days/11\.csv has 1 cell on line 4"):
        read_table(days)
    with pytest.raises(FileError, match="list of files is empty"):
        read_table([])


def test_findings_give_their_file_and_line_and_one_copy_holds_all(days, rng):
    rents = "".join(f"{rent:.2f};Bern;x\n" for rent in rng.normal(2, 0.3, 200))
    (days / "2.csv").write_text("town,rent,file\nRiga,1.50,x\n")
    (days / "10.csv.gz").write_text(f"rent;town;file\n{rents}900.00;Bern;x\n")

    def run(*words):
        return CliRunner().invoke(app, ["scan", "days", *words], catch_exceptions=False)

    assert "10.csv.gz, line 202" in run("--out", "o.csv", "--mended", "m.csv").stdout
    assert pl.read_csv("o.csv").row(201)[:3] == (201, "10.csv.gz", 202)
    copy = Path("m.csv").read_text().splitlines()
    assert copy[:2] == ["town,rent,file", "Riga,1.50,x"] and copy[-1] == "Bern,900.00,x"
    run("--out", "o.xlsx")
    names, first, *_ = openpyxl.load_workbook("o.xlsx")["Findings"].values
    assert first[:3] == (201, "10.csv.gz", 202) and "input_file" in names
    assert "is an input" in run("--out", "days/2.csv").stderr
