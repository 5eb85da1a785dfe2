import numpy as np
import pytest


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


@pytest.mark.parametrize("wrong", [1, 20, 80])
@pytest.mark.parametrize("join", [np.add, np.multiply])
def test_a_formula_is_found_however_many_rows_break_it(scan, rng, join, wrong):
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
