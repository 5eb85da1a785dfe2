"""Digits that name something are no quantities."""

import numpy as np
import polars as pl
import pytest

import whyodd
from whyodd.columns import Kind, Schema


def column_of(name, cells):
    return Schema.infer(pl.DataFrame({name: cells, "size": np.arange(len(cells)) % 7})).columns[0]


@pytest.mark.parametrize("name", ["MERCHZIP", "BILLINGPOSTCODE", "account", "Card"])
def test_numbers_that_are_named_like_codes(rng, name):
    codes = rng.choice([10_001, 10_002, 38_118, 60_061, 94_105, 20_706], 300)
    assert column_of(name, codes).kind is Kind.CATEGORY


def test_a_count_of_cards_stays_a_number(rng):
    assert column_of("card", rng.poisson(3, 300)).kind is Kind.NUMBER


def test_long_numbers_that_recur_are_codes_under_any_name(rng):
    assert column_of("x", rng.choice(rng.integers(3e9, 9e9, 8), 300)).kind is Kind.CATEGORY
    assert column_of("x", rng.choice(rng.integers(1.7e9, 1.8e9, 8), 300)).kind is Kind.NUMBER


def test_codes_with_letters_recur_and_slips_do_not(rng):
    numbers = [str(int(n)) for n in rng.lognormal(12, 1, 1000)]
    assert column_of("x", numbers + ["4620WA", "5102CA", "7731NY"] * 4).kind is not Kind.NUMBER
    assert column_of("x", [*numbers, "462O9", "51O22", "7731l"]).kind is Kind.NUMBER


def test_addresses_have_their_own_reading(rng):
    hosts = [f"10.{a}.{b}.{c}" for a, b, c in rng.integers(100, 255, (30, 3))] + ["2001:db8::1"]
    table = pl.DataFrame({"to": rng.choice(hosts, 900), "bytes": rng.lognormal(6, 1, 900).round()})
    detector = whyodd.Detector().fit(table)
    assert detector.schema_.columns[0].describe() == "category, 31 IP addresses"
    spellings = ["0" + hosts[0], "2001:0DB8:0:0::1", "10.1.2.3", "10.1.2.300"]
    found = detector.explain(pl.DataFrame({"to": spellings, "bytes": 400.0}))
    assert found["flagged"].to_list() == [False, False, True, True]
    assert found["reason"][3] == "to is 10.1.2.300; expected an IP address"


def test_a_rare_address_beside_a_common_one_is_no_slip(rng):
    rare = [f"10.{n}.75.{n + 9}" for n in range(60)] + ["192.168.1.1", "192.168.11.1"]
    table = pl.DataFrame({"to": rare + ["192.168.1.11", "192.168.1.12"] * 1000})
    table = table.with_columns(bytes=rng.lognormal(6, 1, len(table)).round())
    cells = whyodd.Detector().fit(table).explain_cells(table)
    assert not {"typo", "format", "text"} & set(cells["kind"])
