"""What auditors look for: a payment made again, a split purchase, a journal that is off."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import whyodd

DAYS = pl.date_range(dt.date(2026, 1, 1), dt.date(2026, 6, 30), eager=True).to_list()
WORKDAYS = [day for day in DAYS if day.weekday() < 5]


@pytest.fixture(scope="module")
def ledger():
    """Half a year of payments to 120 vendors. Some rents and small tariffs recur."""
    rng = np.random.default_rng(0)
    vendor = rng.integers(120, size=5000)
    amounts = (rng.lognormal(6, 0.8, 120)[vendor] * rng.lognormal(0, 0.5, 5000)).round(2)
    amounts[vendor < 6] = rng.choice([9.99, 25.0], np.sum(vendor < 6))
    rows = [
        (WORKDAYS[day], f"Vendor {n} Ltd", amount)
        for day, n, amount in zip(
            rng.integers(len(WORKDAYS), size=5000), vendor, amounts, strict=True
        )
    ]
    rows += [(day, f"Landlord {n}", 2150.0 + 100 * n) for day in WORKDAYS[::22] for n in range(5)]
    return pl.DataFrame(list(dict.fromkeys(rows)), ["day", "vendor", "amount"], orient="row")


def reasons(ledger, rows, fit=None):
    """Of the added `rows`, each of which must be flagged, while hardly any other is."""
    table = pl.concat([ledger, pl.DataFrame(rows, ledger.schema, orient="row")])
    found = whyodd.Detector().fit(table if fit is None else fit).explain(table)
    assert found["flagged"][len(ledger) :].all()
    assert found["flagged"][: len(ledger)].sum() <= 12
    return found["reason"][len(ledger) :].to_list()


def test_rent_and_tariffs_are_quiet(ledger):
    detector = whyodd.Detector().fit(ledger)
    assert detector.explain(ledger)["flagged"].sum() <= 10
    assert detector.episodes(ledger).is_empty()


def test_a_large_sum_is_paid_again_though_small_repeats_are_a_habit(ledger):
    large = ledger.with_row_index().filter(pl.col("amount") > 2700, pl.col("day") < DAYS[150])
    (row, day, vendor, amount), second = large.unique("vendor", keep="first", maintain_order=True)[
        :2
    ].rows()
    again = (day + dt.timedelta(14), vendor.replace("Ltd", "Limited"), amount), second[1:]
    later, same = reasons(ledger, again)
    assert later.startswith(
        f"amount is {amount} for vendor {again[0][1]}, as it was 14 days earlier in row {row}"
    )
    assert f"row {second[0]}" in same


def test_a_purchase_that_is_split_over_three_days(ledger):
    parts = [(DAYS[103 + n // 2], "Vendor 50 Ltd", 9800.0 + 31 * n) for n in range(5)]
    told = "vendor Vendor 50 Ltd has 5 amounts just under 10000 in 3 days, which add up to 49310"
    assert all(told in reason for reason in reasons(ledger, parts))


def test_a_first_payment_far_above_other_first_payments(ledger, rng):
    small = [
        (WORKDAYS[40 + n], f"Newcomer {n}", round(rng.lognormal(4.5, 0.4), 2)) for n in range(80)
    ]
    ledger = pl.concat([ledger, pl.DataFrame(small, ledger.schema, orient="row")])
    [reason] = reasons(ledger, [(WORKDAYS[100], "Shell Trading", 2900.0)])
    assert reason.startswith("vendor Shell Trading is new, and its first amount is 2900")


def test_a_posting_on_a_sunday(ledger):
    [reason] = reasons(ledger, [(dt.date(2026, 4, 19), "Vendor 50 Ltd", 412.37)])
    assert reason == f"1 row is on a Sunday, as only 1 of {len(ledger) + 1:,} rows are"
    ledger = pl.concat([ledger, ledger[:1].with_columns(day=dt.date(2026, 4, 19))])
    assert "day is on a Sunday" in whyodd.Detector().fit(ledger).episodes(ledger)["where"]


@pytest.mark.parametrize("in_two_columns", [False, True])
def test_a_journal_that_does_not_add_up(rng, in_two_columns):
    debits = rng.lognormal(5, 1, (400, 2)).round(2)
    lines = np.column_stack([debits, -debits.sum(1).round(2)]).ravel()
    lines[30] += 27
    table = pl.DataFrame({"journal": [f"J{7000 + n // 3}" for n in range(1200)], "amount": lines})
    if in_two_columns:
        table = table.select("journal", debit=lines.clip(0), credit=(-lines).clip(0))
    cells = whyodd.Detector().fit(table).explain_cells(table).filter(kind="balance")
    assert cells["row"].to_list() == [30, 31, 32]
    reason = whyodd.Detector().fit(table).explain(table)["reason"][31]
    assert (
        "adds up to 27.00 over the 3 rows of journal J7010; expected 0, as in 399 of 400" in reason
    )


def test_an_id_that_was_unique_is_used_twice(ledger, rng):
    table = ledger.with_columns(payment_id=600_000 + rng.permutation(len(ledger)))
    later = table[4000:]
    later[50, "payment_id"] = later["payment_id"][20]
    found = whyodd.Detector().fit(table[:4000]).explain(later)
    assert found["reason"][50] == "the row repeats row 20 in payment_id"


def test_coarse_amounts_meet_by_chance_and_are_no_repeats(ledger, rng):
    table = ledger.with_columns(
        amount=rng.normal(50_000, 9000, len(ledger)).round(-1), line=rng.random(len(ledger))
    )
    assert whyodd.Detector().fit(table).explain_cells(table).filter(kind="repeat").is_empty()


def test_one_huge_amount_is_no_burst_of_its_vendors_money(ledger):
    huge = pl.DataFrame([(WORKDAYS[60], "Vendor 50 Ltd", 9e7)], ledger.schema, orient="row")
    table = pl.concat([ledger, huge])
    assert whyodd.Detector().fit(table).episodes(table).is_empty()
