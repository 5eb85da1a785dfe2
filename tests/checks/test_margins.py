"""No obvious error in one column is missed, and more of it never hides it."""

import datetime as dt
import re

import numpy as np
import pytest


def only(found, rows, others=2):
    return set(rows) <= found.keys() and len(found) <= len(set(rows)) + others


@pytest.mark.parametrize("rows", [10, 15, 30, 100])
@pytest.mark.parametrize(("column", "value"), [("weight", 70_000), ("price", 5e8)])
def test_a_huge_value_in_a_short_table(scan, orders, rows, column, value):
    table = orders(rows)
    table[column][3] = value
    assert only(scan(table), [3], others=1)


@pytest.mark.parametrize(("rows", "huge"), [(12, 1), (50, 1), (1000, 30)])
def test_huge_charges_among_equal_ones(scan, rows, huge):
    found = scan({"cost": np.where(np.arange(rows) < huge, 1e5, 10)})
    assert found == dict.fromkeys(range(huge), "cost is 100000; expected 10")


@pytest.mark.parametrize("slips", [10, 70, 80, 150, 400])
@pytest.mark.parametrize("factor", [1000, 10, 0.001])
def test_another_unit_in_any_share_of_rows(scan, orders, slips, factor):
    table = orders()
    table["weight"][:slips] *= factor
    assert only(scan(table), range(slips), others=4)


@pytest.mark.parametrize("slips", [30, 100])
def test_cents_that_shade_into_skewed_prices(scan, orders, slips):
    table = orders()
    table["price"][:slips] *= 100
    flagged = np.array(list(scan(table)))
    assert (flagged < slips).sum() >= 0.55 * slips
    assert (flagged >= slips).sum() <= 3


def test_a_repeated_wrong_value_is_flagged_and_hides_no_other(scan, orders):
    table = orders()
    table["weight"][:30], table["weight"][30:32] = 5000, [700, 3000]
    assert only(scan(table), range(32))


def test_a_far_group_that_is_learned_is_noted_and_hides_no_other(scan, orders):
    table = orders()
    table["weight"][:200], table["weight"][200:202] = 5000, [700, 3000]
    found = scan(table)
    assert only(found, [200, 201])
    assert re.fullmatch(r"weight is 700; expected \d\d to \d\d or 5000\.0", found[200])
    assert scan.detector.schema_.notes == (
        "In 'weight', 20% of rows lie far from the rest, at 5000.0. They are taken as normal.",
    )


def test_a_huge_value_in_a_column_of_mostly_zeros(scan, orders):
    table = orders()
    table["refund"][5] = 90_000
    assert only(scan(table), [5])


@pytest.mark.parametrize(("column", "value"), [("price", -5), ("quantity", -1), ("refund", -20)])
def test_a_lone_negative(scan, orders, column, value):
    table = orders()
    table[column][1] = value
    found = scan(table)
    assert only(found, [1])
    assert "-" not in found[1].partition("expected")[2]


def test_a_bell_may_reach_below_zero(scan, rng):
    table = {f"x{n}": rng.normal(3, 1, 2000) for n in range(10)}
    assert sum((column < 0).sum() for column in table.values()) > 15
    assert len(scan(table)) <= 4


def test_a_birth_date_of_1900(scan, orders, rng):
    born = [dt.date(1950, 1, 1) + dt.timedelta(int(n)) for n in rng.integers(20_000, size=1000)]
    born[5] = dt.date(1900, 1, 1)
    found = scan(orders() | {"born": born})
    assert only(found, [5])
    assert re.fullmatch(
        r"born is 1900-01-01; expected 195\d-\d\d-\d\d to 200\d-\d\d-\d\d",
        found[5],
    )


def test_noon_on_a_night_shift(scan, orders, rng):
    times = [f"{int(hour) % 24:02}:{int(hour % 1 * 60):02}" for hour in rng.normal(23.5, 1, 999)]
    found = scan(orders() | {"start": ["12:00", *times]})
    assert only(found, [0])
    assert re.fullmatch(r"start is 12:00; expected 2[01]:\d\d to 0[12]:\d\d", found[0])


@pytest.mark.parametrize("trusted", [False, True])
def test_one_of_fifty_sensors_is_seven_deviations_off(scan, rng, trusted):
    normal, later = rng.normal(size=(50, 500)), rng.normal(size=(50, 400))
    later[45, :200] += 7
    tables = ({f"x{n}": line for n, line in enumerate(lines)} for lines in (later, normal))
    flagged = np.array(list(scan(*tables, trusted=trusted)))
    assert (flagged < 200).sum() >= 190
    assert (flagged >= 200).sum() <= 2


def test_a_long_smooth_tail_is_not_extreme(scan, rng):
    share = np.r_[rng.uniform(0, 330, 45), 397 - rng.exponential(12, 455)].round(2)
    assert len(scan({"share": share})) <= 2


def test_a_few_small_values_beside_skewed_ones_are_a_minority(scan, rng):
    age = np.r_[rng.integers(1, 9, 40), 12 + rng.gamma(2, 12, 800).round()]
    assert len(scan({"age": age})) <= 2


def test_a_tail_may_cross_zero(scan, rng):
    wage = 1.65 + 0.4 * rng.standard_t(4, 4000)
    assert (wage < 0).sum() > 20
    assert len(scan({"wage": wage})) <= 8


def test_a_second_hump_is_no_slip_of_the_unit(scan, rng):
    area = np.exp(np.r_[rng.normal(5, 2, 70), rng.normal(12, 1.8, 190)]).round(2)
    assert len(scan({"area": area})) <= 2


def test_a_real_minority_is_noted_and_not_flagged(scan, orders, rng):
    table = orders()
    table["weight"][:65] = rng.normal(240, 15, 65).round(1)
    assert len(scan(table)) <= 2
    assert "6.5% of rows lie far from the rest" in scan.detector.schema_.notes[0]


def test_the_codes_of_a_survey_are_no_readings(scan, rng):
    children = np.r_[[98] * 20, [99] * 2, rng.poisson(2, 1000)]
    assert len(scan({"children": children})) <= 2
    assert scan.detector.schema_.used[0].codes == (98, 99)


@pytest.mark.parametrize("newcomers", [4, 40])
def test_a_person_with_few_rows_is_not_extreme(scan, rng, newcomers):
    person = np.r_[np.arange(200).repeat(12), 200 + np.arange(newcomers).repeat(2)]
    table = {
        "name": [f"Person {chr(65 + n % 26)}{n}" for n in person],
        "email": [f"p{n:03}@example.com" for n in person],
        "desk": [f"D-{700 - n}" for n in person],
        "locker": [f"L{n + 100}" for n in person],
        "paid": rng.normal(3000, 200, len(person)).round(2),
    }
    assert len(scan(table)) <= 3
