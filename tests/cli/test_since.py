"""`--since` judges the later rows, and episodes reach every output."""

import datetime as dt
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest


@pytest.fixture
def ledger(run, rng):
    """Sixty days. On the last, an old invoice is paid again and one vendor has a burst."""
    days = np.sort(np.append(rng.integers(60, size=2370), [59] * 30))
    vendors = rng.integers(40, size=2400)
    vendors[-30:] = 7
    table = pl.DataFrame(
        {
            "day": [dt.date(2026, 1, 1) + dt.timedelta(int(n)) for n in days],
            "vendor": [f"V{n}" for n in vendors],
            "reference": [f"AP-{n}" for n in 100_000 + rng.choice(900_000, 2400, replace=False)],
            "amount": rng.lognormal(5, 0.5, 2400).round(2),
        }
    )
    for name in table.columns[1:]:
        table[2360, name] = table[name][500]
    table[100, "amount"] = 1e6  # history, and so no finding
    table.write_csv("ledger.csv")
    return table


@pytest.mark.parametrize("since", ["2026-03-01", "1d"])
def test_only_the_later_rows_are_judged_beside_their_history(run, ledger, since):
    said = run(f"scan ledger.csv --since {since} --out out.csv --report report.html").stdout
    found = pl.read_csv("out.csv")
    later = (ledger["day"] == dt.date(2026, 3, 1)).arg_true()
    assert found["row"].to_list() == later.to_list()
    assert "repeats row 500" in found.filter(row=2360)["reason"].item()
    assert "vendor V7 has 3" in said
    assert "vendor V7 has 3" in Path("report.html").read_text()


def test_score_takes_it_too_and_an_episode_takes_a_verdict_in_the_workbook(run, ledger):
    ledger[:2000].write_csv("history.csv")
    run("fit history.csv --model model")
    run("score ledger.csv --model model --since 1d --out review.xlsx")
    book = openpyxl.load_workbook("review.xlsx")
    sheet = book["Episodes"]
    [line] = [line for line in sheet.iter_rows(min_row=2) if line[-2].value == "vendor is V7"]
    line[-1].value = "fine"
    book.save("review.xlsx")
    run("review ledger.csv --model model --verdicts review.xlsx")
    said = run("score ledger.csv --model model --since 1d --out out.csv --keep-columns").stdout
    assert pl.read_csv("out.csv").filter("flagged", vendor="V7")["row"].to_list() == [2360]
    assert "and 1 episode." in said


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--since soon", "is no date or span"),
        ("--since 2027-01-01", "has no row since 2027-01-01"),
        ("--since 2025-01-01", "leaves 0 earlier rows"),
        ("--since 1d --no-time", "Keep one"),
        ("--since 1d --ignore day", "needs a column of dates"),
    ],
)
def test_what_cannot_be_done_is_refused(run, ledger, options, cause):
    assert cause in run(f"scan ledger.csv {options}", exit_code=2).stderr
