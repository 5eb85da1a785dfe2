"""A slip is suggested only where it is clearly likelier than a rare value, and is never applied."""

import datetime as dt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st


@pytest.fixture
def suggestions(scan):
    def suggestions(table):
        scan(table)
        cells = scan.detector.explain_cells(scan.table).drop_nulls("suggested")
        return cells.select("row", "column", "suggested").rows()

    return suggestions


@settings(max_examples=8, derandomize=True, database=None, deadline=None)
@given(st.sampled_from([-1, 10, 100, 1000, 0.001]), st.integers(0, 99))
def test_a_clear_slip_is_suggested_and_not_applied(scan, factor, seed):
    weight = np.random.default_rng(seed).normal(70, 5, 500).round(1)
    weight[0] = round(71.3 * factor, 4)
    assert scan({"weight": weight})[0].endswith("perhaps 71.3")
    assert scan.detector.mend(scan.table).equals(scan.table)


def test_a_rare_value_just_outside_the_range_is_no_slip(scan, suggestions, rng):
    marks = np.r_[3, rng.normal(27, 3, 999).round()]
    assert suggestions({"mark": marks}) == []
    assert 0 in scan({"mark": marks})


def test_a_small_negative_has_only_crossed_zero(scan, suggestions, orders):
    table = orders()
    table["price"][:2] = -0.5, -54.25
    assert suggestions(table) == [(1, "price", "54.25")]
    assert 0 in scan(table)


@pytest.fixture
def lines(rng):
    return rng.integers(10, 25, 1000), rng.uniform(2, 6, 1000).round(2)


@pytest.mark.parametrize("quantity", [150, 15_000, -15])
def test_a_number_that_its_row_confirms(suggestions, lines, quantity):
    quantities, prices = lines
    quantities[0] = quantity
    table = {"quantity": quantities, "price": prices, "total": (quantities * prices).round(2)}
    assert suggestions(table) == []


def test_a_number_that_its_row_contradicts(suggestions, lines):
    quantities, prices = lines
    quantities[0] = 15
    totals = (quantities * prices).round(2)
    quantities[0] = 150
    found = suggestions({"quantity": quantities, "price": prices, "total": totals})
    assert found == [(0, "quantity", "15")]


def test_one_term_of_a_broken_sum_gets_a_value(suggestions, rng):
    a, b = rng.integers(100, 900, (2, 1000))
    total = a + b + 37 * (np.arange(1000) == 0)
    assert suggestions({"a": a, "b": b, "total": total}) == [(0, "total", str(a[0] + b[0]))]


@pytest.mark.parametrize(("year", "meant"), [(2075, ["1975-01-01"]), (1900, [])])
def test_a_century_is_suggested_if_it_lands_among_the_others(suggestions, rng, year, meant):
    born = [dt.date(1950, 1, 1) + dt.timedelta(int(n)) for n in rng.integers(20_000, size=1000)]
    born[5] = dt.date(year, 1, 1)
    assert [text for *_, text in suggestions({"born": born})] == meant
