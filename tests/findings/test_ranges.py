import datetime as dt
import re
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from whyodd.columns import Schema

AMOUNT = Schema.infer(pl.DataFrame({"amount": [f"${n * 7.31:.2f}" for n in range(40)]})).used[0]


@pytest.mark.parametrize(
    ("low", "high", "value", "expected"),
    [
        (28.14, 57.96, 4120, "$28 to $58"),
        (7752.95, 29906.21, 90000, "$7,800 to $30,000"),
        (28.14, 57.96, 57.99, "$28.14 to $57.96"),
        (28.14, 57.76, 57.99, "$28.10 to $57.80"),
        (1000.25, 1000.75, 5, "$1,000.25 to $1,000.75"),
        (43.86, 43.86, 1, "$43.86"),
        (43.8612, 43.8612, 1, "about $43.86"),
    ],
)
def test_a_range_is_rounded_but_never_over_the_odd_value(low, high, value, expected):
    assert (
        AMOUNT.format_range(*(np.array([low, high, value]) - AMOUNT.centre) / AMOUNT.unit)
        == expected
    )


def test_a_range_never_comes_from_flagged_rows(scan, orders):
    table = orders(300)
    table["weight"][:20] = np.linspace(2000, 9000, 20)
    for reason in map(scan(table).get, range(20)):
        low, high = map(
            float, re.fullmatch(r"weight is .*; expected (\d+) to (\d+).*", reason).groups()
        )
        assert 35 < low < high < 105


def test_a_conflict_expects_only_what_normal_rows_have(scan, orders, rng):
    visits = rng.negative_binomial(1, 0.2, 1000)
    visits[5] = 0
    left = np.maximum(0, 50 - 3 * visits)
    left[[1, 2, 5]] = 150, 150, 20
    scan(orders() | {"visits": visits, "left": left})
    expected = (
        scan.detector.explain_cells(scan.table).filter(row=5)["expected"].str.join(" ").item()
    )
    assert max(map(int, re.findall(r"\d+", expected))) <= 50


@pytest.mark.parametrize("as_text", [False, True])
def test_a_range_is_in_the_values_own_time_zone(scan, rng, as_text):
    nine = dt.datetime(2026, 1, 5, 9, tzinfo=ZoneInfo("Asia/Tokyo"))
    moments = [nine + dt.timedelta(minutes=int(n)) for n in rng.integers(480, size=500)]
    moments[0] = nine.replace(year=2016)
    reason = scan({"at": [m.isoformat() for m in moments] if as_text else moments})[0]
    assert re.search(r"expected 2026-01-05 09:\d\d to 2026-01-05 16:\d\d\+09:00;", reason)
