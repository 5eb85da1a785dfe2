import numpy as np
import pytest

import whyodd


@pytest.fixture
def counts(orders, rng):
    a, b = rng.poisson(1, 1000), rng.poisson(2, 1000)
    a[0], b[0] = 0, 1
    return orders() | {"a": a, "b": b, "both": a + b}


def test_an_exact_sum_expects_one_value(scan, counts):
    counts["both"][0] = 30
    assert scan(counts)[0] == "both is 30; expected 1 when a is 0 and b is 1"


def test_a_sum_of_whole_numbers_may_not_be_off_by_one(scan, counts):
    counts["both"][0] = 2
    found = scan(counts)
    assert 0 in found
    assert len(found) <= 2


def test_no_negative_count_is_expected(scan, counts):
    counts["a"][0], counts["b"][0], counts["both"][0] = 4, 3, 1
    scan(counts)
    expected = scan.detector.explain_cells(scan.table).filter(row=0)["expected"]
    assert "7" in expected
    assert not expected.str.contains("-").any()


@pytest.mark.parametrize("wrong", [1, 20, 45])
@pytest.mark.parametrize("join", [np.add, np.multiply])
def test_a_formula_is_found_though_dozens_of_rows_break_it(scan, rng, join, wrong):
    a, b = rng.uniform(10, 90, (2, 1000)).round(2)
    total = join(a, b).round(2)
    total[:wrong] = (total[:wrong] * rng.uniform(1.05, 1.2, wrong)).round(2)
    found = scan({"a": a, "b": b, "total": total})
    assert set(range(wrong)) <= found.keys()
    assert len(found) <= wrong + 2


def test_a_total_may_be_a_cent_off(scan, rng):
    a, b = rng.uniform(10, 90, (2, 1000)).round(2)
    total = (a + b + 0.01 * (np.arange(1000) == 4)).round(2)
    assert 4 not in scan({"a": a, "b": b, "total": total})


@pytest.mark.parametrize("share", [0.003, 0.015, 0.08])
def test_terms_that_are_mostly_zero_are_part_of_a_sum(scan, rng, share):
    floors = {"first": rng.integers(500, 2000, 3000), "second": rng.integers(300, 1200, 3000)}
    for name in ("attic", "cellar"):
        floors[name] = rng.integers(50, 600, 3000) * (rng.random(3000) < share)
    area = sum(floors.values())
    area[0] += 40
    scan(floors | {"area": area})
    cells = scan.detector.explain_cells(scan.table).filter(kind="formula")
    assert set(cells["row"]) == {0}


@pytest.mark.parametrize(
    ("told_by", "every"), [("level", 30), ("number", 30), ("number", 300), ("blank", 30)]
)
def test_a_minority_with_its_own_rule_is_exempt_and_hides_no_error(
    scan, rng, tmp_path, told_by, every
):
    units, price = rng.integers(2, 30, 2000), rng.uniform(20, 200, 2000).round(2)
    is_reduced = np.arange(2000) % every == 1
    discount = rng.uniform(0.05, 0.3, 2000).round(2) * is_reduced
    total = (units * price * (1 - discount)).round(2)
    total[0] = round(total[0] * 0.9, 2)
    deal = {
        "level": np.where(is_reduced, "sale", rng.choice(["web", "shop"], 2000)),
        "number": discount,
        "blank": np.where(is_reduced, discount, np.nan),
    }[told_by]
    scan({"units": units, "price": price, "deal": deal, "total": total})
    scan.detector.save(tmp_path / "model")
    cells = whyodd.load(tmp_path / "model").explain_cells(scan.table)
    assert set(cells.filter(kind="formula")["row"]) == {0}
    if told_by != "level":  # which gets a rate of its own
        assert any("'deal' tells them apart" in note for note in scan.detector.schema_.notes)


@pytest.mark.parametrize(
    ("rows", "factors", "is_real"),
    [(60, (0.8, 0.8), True), (160, (0.6, 0.9), True), (160, (100, 100), False)],
)
def test_a_minority_that_no_column_explains(scan, rng, rows, factors, is_real):
    units, price = rng.integers(2, 30, 2000), rng.uniform(20, 200, 2000).round(2)
    total = units * price
    total[1 : rows + 1] *= rng.uniform(*factors, rows)
    total[0] *= 1.1
    found = scan({"units": units, "price": price, "total": total.round(2)})
    assert 0 in found
    assert abs(len(found) - (0 if is_real else rows)) <= 3
    assert any("do not follow the formula" in n for n in scan.detector.schema_.notes) == is_real


def test_columns_that_are_merely_often_equal_make_no_formula(scan, rng):
    planned = rng.integers(20, 400, 2000)
    actual = np.where(rng.random(2000) < 0.06, planned - rng.integers(1, 19, 2000), planned)
    assert len(scan({"planned": planned, "actual": actual})) <= 4
