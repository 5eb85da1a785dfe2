"""A later table's own rows say how far its dates and counters have moved on."""

import datetime as dt

import numpy as np
import pytest


@pytest.fixture
def january(orders, rng):
    def january(year):
        return orders() | {"day": [dt.date(year, 1, int(day)) for day in rng.integers(1, 32, 1000)]}

    return january


@pytest.mark.parametrize(("now", "wrong"), [(2026, 2029), (2028, 2038), (2031, 2131), (2076, 2086)])
def test_a_wrong_year_stands_out_in_any_later_table(scan, january, now, wrong):
    later = january(now)
    later["day"][6] = dt.date(wrong, 1, 15)
    found = scan(later, fit=january(2026))
    assert len(found) <= 4
    assert found[6].endswith(f"perhaps {now}-01-15")


def test_a_table_of_many_years_is_normal(scan, january, rng):
    days = [dt.date(2026, 1, 1) + dt.timedelta(int(n)) for n in rng.integers(4000, size=1000)]
    assert len(scan(january(2026) | {"day": days}, fit=january(2026))) <= 4


@pytest.mark.parametrize(("year", "rows"), [(2126, 200), (9999, 1000)])
def test_many_absurd_dates_do_not_vouch_for_each_other(scan, january, year, rows):
    later = january(2027)
    later["day"][:rows] = [dt.date(year, 12, 31)] * rows
    assert scan(later, fit=january(2026)).keys() >= set(range(rows))


def test_a_counter_may_run_far_faster_than_it_seemed_to(scan, orders, rng):
    first, later = (
        orders() | {"meter": start + np.sort(rng.uniform(0, 300, 1000)).round(2)}
        for start in (5000, 900_000)
    )
    later["meter"][7] *= 10
    found = scan(later, fit=first)
    assert 7 in found
    assert len(found) <= 4
