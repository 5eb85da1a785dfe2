"""Next month is normal, and a wrong year in this month is not."""

import datetime as dt

import numpy as np
import pytest

MONTH = 30 * 86_400


@pytest.fixture
def month(orders, rng):
    def month(index):
        seconds = np.sort(rng.integers(MONTH, size=1000)) + index * MONTH
        machine = rng.integers(3, size=1000)
        return orders() | {
            "timestamp": seconds + 1_767_225_600,
            "millis": 1000 * seconds + 1_767_225_600_000,
            "created": [dt.datetime(2026, 1, 1) + dt.timedelta(seconds=int(s)) for s in seconds],
            "order": 50_000 + 3000 * index + np.sort(rng.choice(3000, 1000, replace=False)),
            "meter": (seconds / 900).round(2),
            "machine": np.array(list("abc"))[machine],
            "own_meter": (seconds / 900 + 5000 * machine).round(2),
        }

    return month


@pytest.mark.parametrize(("trusted", "months"), [(False, 3), (True, 3), (False, 24), (True, 240)])
@pytest.mark.parametrize(
    "kept",
    [
        ["timestamp"],
        ["millis"],
        ["order"],
        ["meter"],
        ["machine", "own_meter"],
        ["created", "meter", "order"],
    ],
)
def test_a_later_month_is_normal(scan, month, kept, trusted, months):
    first, later = (
        {name: table[name] for name in ["price", "weight", *kept]}
        for table in (month(0), month(months))
    )
    assert len(scan(later, fit=first, trusted=trusted)) <= 4


@pytest.mark.parametrize("fitted", [[2026], [2024, 2025, 2026]])
def test_a_column_of_years_moves_on(scan, orders, rng, fitted):
    first, later = orders() | {"year": rng.choice(fitted, 1000)}, orders() | {"year": [2031] * 1000}
    later["year"][7] = 20_311
    found = scan(later, fit=first)
    assert 7 in found
    assert len(found) <= 4


@pytest.mark.parametrize(
    ("name", "then", "now"),
    [("month", 7, 2), ("period", 202601, 203112), ("as_of", 20260131, 20300228)],
)
def test_the_period_of_a_file_moves_on(scan, orders, name, then, now):
    assert len(scan(orders() | {name: [now] * 1000}, fit=orders() | {name: [then] * 1000})) <= 4


def test_a_countdown_moves_on(scan, month):
    first, later = month(0), month(60)
    for table in (first, later):
        table["left"] = 1e6 - table.pop("meter")
    assert len(scan(later, fit=first)) <= 4


@pytest.mark.parametrize("year", [1926, 2062, 9999])
def test_an_absurd_year_is_found_in_a_later_table(scan, orders, rng, year):
    first, later = (
        orders() | {"day": [dt.date(now, 1, int(day)) for day in rng.integers(1, 32, 1000)]}
        for now in (2026, 2028)
    )
    later["day"][6] = dt.date(year, 1, 15)
    found = scan(later, fit=first)
    assert found[6].startswith(f"day is {year}-01-15")
    assert len(found) <= 4


def test_a_shuffled_file_still_shows_what_grows_with_its_dates(scan, month, rng):
    order = rng.permutation(1000)
    first, later = ({name: np.array(own)[order] for name, own in month(n).items()} for n in (0, 1))
    assert len(scan(later, fit=first)) <= 4
    assert scan.detector.schema_.columns[-3].describe() == "number, growing"


def test_a_growing_column_still_has_absurd_values(scan, month):
    first, later = month(0), month(1)
    later["meter"][7] *= 1000
    assert scan(later, fit=first)[7].startswith("meter is")


def test_a_table_sorted_by_a_measure_does_not_grow(scan, orders):
    first, later = orders(), orders()
    first["weight"].sort()
    later["weight"][7] = 200
    assert 7 in scan(later, fit=first)


@pytest.mark.parametrize("year", [2025, 2027])
def test_a_wrong_year_is_found_and_that_day_is_normal_in_another_file(scan, orders, rng, year):
    days = [dt.date(2026, 1, int(day)) for day in rng.integers(1, 32, 1000)]
    days[6] = stray = dt.date(year, 1, 15)
    table = orders() | {"day": days}
    found = scan(table)
    assert found[6] == f"day is {stray}; expected 2026-01-01 to 2026-01-31; perhaps 2026-01-15"
    assert scan.detector.predict(scan.table[6]) == [-1], "a score depends only on its row"
    assert len(scan(orders() | {"day": [stray] * 1000}, fit=table)) <= 4
