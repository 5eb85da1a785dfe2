"""Rows of totals and units are skipped, and rows of data that resemble them are not."""

import numpy as np
import polars as pl
import pytest

from whyodd.files import open_table, read_table, streams

RNG = np.random.default_rng(0)
PRICES, ITEMS = RNG.lognormal(5, 1, 60).round(2), RNG.integers(1, 9, 60)
HEADER = "firm;price;items;town"
ROWS = [f"Firm {n};{PRICES[n]:.2f};{ITEMS[n]};{'ABC'[n // 20]}" for n in range(60)]


def sums(rows=slice(None)):
    return f"{PRICES[rows].sum():.2f};{ITEMS[rows].sum()}"


def with_subtotals(label):
    groups = [slice(start, start + 20) for start in (0, 20, 40)]
    return [line for rows in groups for line in [*ROWS[rows], f"{label};{sums(rows)};"]]


@pytest.fixture(params=["whole", "streamed", "decimal commas", "workbook"])
def opened(request, saved, monkeypatch):
    """The count of rows that are read, and the notes."""

    def read(lines):
        text = "\n".join([HEADER, *lines])
        path = saved(text.replace(".", ",") if request.param == "decimal commas" else text)
        if request.param == "streamed":
            monkeypatch.setattr(streams, "BLOCK_CHARACTERS", 300)
        if request.param == "workbook":
            table = pl.read_csv(path, separator=";", infer_schema=False)
            table.write_excel(path := path.with_suffix(".xlsx"))
        source = open_table(path)
        first, second = (sum(batch.frame.height for batch in source.batches()) for _ in range(2))
        assert first == second
        return first, " ".join(source.reading.notes)

    return read


@pytest.mark.parametrize(
    "lines",
    [
        [*ROWS, f"Total;{sums()};"],
        [*ROWS, ";;;", f"GRAND TOTAL:;{sums()};all"],
        [*ROWS, f";{sums()};Summe"],
        [*ROWS, f";{sums()};"],
        [*ROWS, f"Total;{PRICES.sum():.0f};4;"],
        [*ROWS, f"Total (60 firms);${PRICES.sum():.2f};;"],
        [*ROWS, "Total;;;"],
        [*ROWS, f";{PRICES.sum():.2f};Total;"],
        [*ROWS, f"Total;{sums()};", "Average;200;4;", "Max;900;8;"],
        [f"Total;{sums()};", *ROWS],
        with_subtotals("Subtotal"),
        [*with_subtotals("Town total"), f"Grand total;{sums()};"],
    ],
    ids=lambda lines: lines[-1],
)
def test_totals_are_skipped_with_a_note(opened, lines):
    rows, notes = opened(lines)
    assert rows == 60
    assert "Skipped the totals on line" in notes


@pytest.mark.parametrize(
    "lines",
    [
        [*ROWS, "Total;120.50;3;A"],
        [*ROWS, "Total Wine;120.50;3;"],
        [*ROWS, ";99999.00;3;"],
        [*ROWS, f"Firm 60;{sums()};A"],
        [*ROWS, "Average;120.50;3;A"],
        [*ROWS[:2], f"Total Wine;{sums(slice(2))};", *ROWS[2:]],
        [line + "all" * line.endswith(";") for line in with_subtotals("total")],
        ["Firm;pending;pending;A", *ROWS],
        ["Firm;n/a;-;", *ROWS],
        ["Firm;12 kg;3;", *ROWS],
        [";error;error;", *ROWS],
    ],
    ids=lambda lines: f"{lines[0]} to {lines[-1]}",
)
def test_data_that_resembles_totals_or_units_is_kept(opened, lines):
    rows, notes = opened(lines)
    assert rows == len(lines)
    assert "Skipped" not in notes


def test_totals_that_do_not_add_up_are_kept_with_a_note(opened):
    rows, notes = opened([*ROWS, "Total;99999.00;999;"])
    assert rows == 61
    assert "Line 62 is labelled as totals but does not add up" in notes


@pytest.mark.parametrize(
    "units",
    [";EUR;pcs;", "-;[k€];[1];-", ";(€/kg);;", "Unit;$;items;", "-;-;-;-", ";--;--;", "—;EUR;—;—"],
)
def test_units_are_skipped_with_a_note(opened, units):
    rows, notes = opened([units, *ROWS])
    assert rows == 60
    assert "Skipped the row of units" in notes


def test_numbers_between_units_and_totals_are_typed(saved):
    table = read_table(saved("\n".join([HEADER, ";EUR;pcs;", *ROWS, f"Total;{sums()};"])))
    assert table["price"].to_list() == PRICES.tolist()
