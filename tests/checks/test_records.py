"""The slips that business records have, with their reasons and suggestions."""

import datetime as dt
import re

import numpy as np
import polars as pl
import pytest

import whyodd
from whyodd.engine import tables


def only(found, rows):
    return set(rows) <= found.keys() and len(found) <= len(rows) + 3


def test_clean_payments_are_quiet_and_vendor_numbers_are_keys(scan, payments):
    assert len(scan(payments)) <= 3
    assert scan.detector.schema_.columns[1].describe() == "category, 150 levels"


def test_a_town_that_is_not_the_vendors(scan, odd_cell, payments):
    was, vendor = payments["town"][7], payments["vendor"][7]
    payments["town"][7] = now = "Oakmouth" if was == "Ashfield" else "Ashfield"
    found, rows = scan(payments), np.sum(payments["vendor"] == vendor)
    assert only(found, [7])
    assert found[7] == (
        f"town is {now}; expected {was} when vendor is {vendor}, "
        f"as in {rows - 1} of {rows} such rows"
    )
    assert (odd_cell(7)["kind"], odd_cell(7)["suggested"]) == ("mismatch", was)


def test_typos_in_a_few_percent_of_every_column(scan, payments, rng):
    towns = payments["town"].copy()
    table = {"vendor": payments["vendor"]} | {f"c{n}": np.roll(towns, n) for n in range(12)}
    spoilt = {name: rng.choice(3000, 100, replace=False) for name in list(table)[1:]}
    for name, rows in spoilt.items():
        table[name][rows] = [word[:4] + "x" + word[5:] for word in table[name][rows]]
    assert len(scan(table)) > 900
    cells = scan.detector.explain_cells(scan.table).filter(kind="typo")
    assert len(cells) > 1100
    for row, name, meant in cells.select("row", "column", "suggested").rows():
        assert meant == np.roll(towns, int(name[1:]))[row]


@pytest.mark.parametrize(
    ("typed", "kind"), [("Ashfeild", "typo"), ("Ashfi", "typo"), ("basic", "misplaced")]
)
def test_a_slip_in_a_category(scan, odd_cell, payments, rng, typed, kind):
    table = {"town": payments["town"], "plan": rng.choice(["basic", "premium"], 3000)}
    table["town"][:2] = typed
    assert only(scan(table), [0, 1])
    assert odd_cell(0)["kind"] == kind
    assert odd_cell(0)["suggested"] == ("Ashfield" if kind == "typo" else None)


def test_rare_levels_that_are_no_typos(scan, rng):
    skus = np.array([f"SKU {1000 + n}" for n in rng.zipf(1.5, 3000) % 300], object)
    wards = np.array([f"Ward {chr(65 + min(n, 20))}" for n in rng.geometric(0.4, 3000)], object)
    scan({"sku": skus, "ward": wards})
    assert "typo" not in scan.detector.explain_cells(scan.table, all_rows=True)["kind"]


def test_letters_among_the_digits_of_a_few_percent_of_codes(scan, rng):
    shop = rng.integers(45, size=1000)
    phones = np.array([str(2_050_000_000 + 7_654_321 * n) for n in shop], object)
    spoilt, proper = rng.choice(1000, 35, replace=False), phones.tolist()
    phones[spoilt] = [f"{p[:2]}x{p[3:5]}x{p[6:8]}x{p[9]}" for p in phones[spoilt]]
    scan({"shop": [f"shop {n}" for n in shop], "phone": phones})
    cells = scan.detector.explain_cells(scan.table).filter(column="phone")
    assert len(cells) >= 30
    assert all(proper[row] == meant for row, meant in cells.select("row", "suggested").rows())


def test_a_spelling_that_dozens_of_rows_share_is_a_level(scan, rng):
    source = rng.permutation(["SVHC"] * 400 + ["SVHD"] * 36 + ["other"] * 1500 + ["STMW"] * 100)
    assert len(scan({"source": source, "age": rng.integers(20, 80, len(source))})) == 0


def test_a_second_price_that_many_goods_have_is_no_slip(scan, rng):
    product = rng.integers(300, size=9000)
    is_retail = rng.random(9000) < rng.choice([0.04, 0.3], 300)[product]
    price = rng.lognormal(1, 1, 300)[product] * np.where(is_retail, 2, 1)
    assert len(scan({"product": [f"P{n}" for n in product], "price": price.round(2)})) < 20


def test_an_amount_that_is_not_the_vendors(scan, odd_cell, payments):
    own = np.flatnonzero(
        payments["vendor"] == payments["vendor"][np.abs(payments["amount"] - 30).argmin()]
    )
    row = int(own[payments["amount"][own].argsort()[len(own) // 2]])
    was = payments["amount"][row]
    payments["amount"][row] = round(100 * was)
    found = scan(payments)
    assert only(found, [row])
    low, high, within, rows = map(
        float, re.search(r"([\d.]+) to ([\d.]+) when .* (\d+) of (\d+)", found[row]).groups()
    )
    own = payments["amount"][payments["vendor"] == payments["vendor"][row]]
    assert (np.sum((own >= low) & (own <= high)), len(own)) == (within, rows)
    assert float(odd_cell(row)["suggested"]) == was


def test_references_that_break_their_form(scan, odd_cell, payments):
    payments["reference"][:4] = ["AP-12345", "AP123456", "AP-12O456", None]
    found = scan(payments)
    assert only(found, range(4))
    assert (
        found[0] == "reference is AP-12345; expected the form AA-999999, as in 99.8% of filled rows"
    )
    assert (odd_cell(2)["suggested"], odd_cell(3)["kind"]) == ("AP-120456", "blank")


def test_a_running_id_may_get_longer(scan, orders):
    first, later = (
        orders() | {"id": [f"E{start + n}" for n in range(1000)]} for start in (8500, 9500)
    )
    assert len(scan(later, fit=first)) <= 3


def test_the_later_of_two_like_rows_is_flagged_and_cites_the_earlier(scan, payments):
    for name in payments.keys() - {"entry"}:
        payments[name][[2000, 2001]] = payments[name][[5, 6]]
    payments["day"][2001] += dt.timedelta(9)
    found = scan(payments)
    assert only(found, [2000, 2001])
    assert found[2000] == "the row repeats row 5, but for entry"
    assert found[2001] == "the row repeats row 6 in reference, vendor and amount"


def test_repeats_that_are_a_habit_are_noted_and_not_flagged(scan, payments):
    del payments["entry"]
    table = {name: np.append(own, own[:300]) for name, own in payments.items()}
    assert len(scan(table)) <= 5
    assert scan.detector.schema_.notes == (
        "9.1% of rows repeat an earlier one. That is taken as this table's habit.",
    )


def test_answers_that_agree_by_chance_are_no_repeats(scan, rng):
    assert not scan({f"q{n}": rng.choice(["agree", "neutral", "disagree"], 400) for n in range(9)})


def test_slices_and_a_sample_find_what_the_whole_table_does(scan, payments, monkeypatch):
    for name in payments.keys() - {"entry"}:
        payments[name][2900] = payments[name][5]
    payments["town"][7] = "Oakmouth" if payments["town"][7] == "Ashfield" else "Ashfield"
    whole = scan(payments)
    monkeypatch.setattr(tables, "SLICE_CELLS", 1)
    monkeypatch.setattr(tables, "SAMPLE_ROWS", 1000)
    streamed = scan(payments)
    assert [streamed[row] for row in (7, 2900)] == [whole[row] for row in (7, 2900)]


@pytest.mark.parametrize(("cell", "kind"), [(np.nan, "blank"), (0, "placeholder")])
def test_a_gap_where_the_rows_group_is_otherwise_filled(scan, odd_cell, rng, cell, kind):
    by_card = np.arange(2000) % 2 == 0
    fee = np.where(by_card, rng.uniform(1, 9, 2000).round(2), cell)
    fee[4] = cell
    assert only(scan({"payment": np.where(by_card, "card", "cash"), "fee": fee}), [4])
    assert odd_cell(4)["kind"] == kind


def test_a_port_is_no_quantity(scan, rng):
    usual = rng.choice([22, 53, 80, 443, 3306, 8080], 1000)
    size = rng.lognormal(7, 1, 1000).round()
    found = scan(
        {"port": np.append(445, usual[1:]), "bytes": size}, fit={"port": usual, "bytes": size}
    )
    assert found[0].startswith("port is 445; expected a usual value, such as")


def test_two_dates_as_a_duration_in_any_month(scan, rng):
    def trips(month):
        start = (
            np.datetime64(f"2026-0{month}-01", "ms") + rng.integers(28 * 86_400, size=1000) * 1000
        )
        seconds = np.append([0, -600], rng.lognormal(6.5, 0.6, 998).round()).astype(int)
        return {"pickup": start, "dropoff": start + 1000 * seconds}

    found = scan(trips(2), fit=trips(1))
    assert only(found, [0, 1])
    assert found[0].startswith("dropoff is the same as pickup; expected")
    assert found[1].startswith("dropoff is 10 minutes before pickup; expected")


@pytest.mark.parametrize(("every", "rate"), [(50, 0.9), (2, 0.9), (3, 0.0062)])
def test_each_currency_has_its_rate(scan, odd_cell, rng, every, rate):
    foreign = np.arange(1000) % every == 0
    original = (rng.lognormal(5, 1, 1000) / np.where(foreign, rate, 1)).round(2)
    billed = (original * np.where(foreign, rate, 1)).round(2)
    billed[0], billed[1] = round(billed[0] * 1.1, 2), round(billed[1] * 0.9, 2)
    found = scan(
        {"original": original, "currency": np.where(foreign, "X", "GBP"), "billed": billed}
    )
    assert set(found) >= {0, 1}
    assert len(found) <= 6
    assert "currency is X" in found[0]


def test_a_payment_far_beyond_all_others_outranks_a_small_credit(scan, rng):
    amount = rng.lognormal(5, 2, 5000).round(2)
    amount[0], amount[1:6] = 6 * amount.max(), -rng.uniform(20, 90, 5).round(2)
    assert 0 in scan({"amount": amount})
    assert scan.detector.outlier_score(scan.table).argmax() == 0


def test_the_model_names_no_key_that_few_rows_had(scan, payments, tmp_path):
    names = np.array([f"vendor {n}" for n in payments["vendor"]], object)
    names[:4], payments["town"][:4] = "Secret Ltd", "Hiddenby"
    scan(payments | {"vendor": names})
    scan.detector.save(path := tmp_path / "model")
    assert not re.search(rb"(?i)secret|hiddenby|AP-\d", path.read_bytes())
    assert whyodd.load(path).explain(scan.table).equals(scan.detector.explain(scan.table))


@pytest.mark.parametrize(
    "convert", [pl.DataFrame.clone, pl.DataFrame.to_pandas, pl.DataFrame.to_arrow]
)
def test_mend_applies_only_what_is_sure(scan, payments, rng, convert):
    payments["weight"] = rng.normal(70, 5, 3000).round(1)
    payments["amount"][2] *= -1  # a credit, for all that anyone knows
    payments["weight"][1] *= 1000  # and only a person may change a number
    scan(payments)
    expected = pl.DataFrame(scan.table.to_dict(as_series=False))
    payments["town"][0] = payments["town"][0][:-1]
    assert only(scan(payments), [0, 1, 2])
    given = convert(scan.table)
    assert scan.detector.mend(given).equals(convert(expected))
    assert given.equals(convert(scan.table))


def test_columns_of_many_rare_levels_are_not_linked_by_chance(scan, rng):
    rows = 30_000
    columns = {
        "vendor": np.char.add("vendor ", rng.integers(2000, size=rows).astype(str)),
        "product": np.char.add("product ", rng.integers(1500, size=rows).astype(str)),
        "town": np.char.add("town ", rng.integers(150, size=rows).astype(str)),
        "clerk": np.char.add("clerk ", rng.integers(30, size=rows).astype(str)),
        "amount": rng.normal(100, 10, rows).round(2),
    }
    assert len(scan(columns)) < 0.001 * rows
    assert not {"vendor", "product"} & scan.detector.dependencies_.keys()


def test_no_slip_of_the_sign_is_suggested_where_both_signs_are_usual(scan, rng):
    delay = (rng.exponential(40, 3000) - 10).round()
    delay[5] = -150
    assert scan({"delay": delay})[5].startswith("delay is -150; expected -")
    assert scan.detector.explain_cells(scan.table).filter(row=5)["suggested"].item() is None
