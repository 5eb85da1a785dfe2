import numpy as np
import pytest

ROWS = 2000


def with_blanks(rows):
    return [None if row in rows else row % 13 for row in range(ROWS)]


def test_a_few_blanks_are_findings_and_many_are_not(scan):
    found = scan({"few": with_blanks(range(10)), "many": with_blanks(range(100, 200))})
    assert list(found) == list(range(10))


def test_blanks_strewn_over_the_whole_table_are_not_findings(scan):
    assert not scan({f"c{i}": with_blanks(range(10 * i, 10 * i + 10)) for i in range(20)})


@pytest.mark.parametrize(("usual", "stray"), [([5], 6), (["EUR"], "USD"), (["up", "down"], "left")])
def test_a_lone_exception_in_a_steady_column(scan, usual, stray):
    cells = usual * (ROWS // len(usual))
    cells[9] = stray
    assert list(scan({"steady": cells})) == [9]


def test_the_rare_end_of_a_long_tail_is_no_exception(scan):
    assert not scan({"tail": [f"level {k}" for k in range(9) for _ in range(2**k)] * 2})


@pytest.mark.parametrize("rate", [0.01, 1e-7, 1e-300])
def test_text_among_numbers_is_flagged_at_any_rate(scan, orders, rate):
    table = orders()
    table["weight"] = ["ask the depot", *map(str, table["weight"][1:])]
    assert scan(table, false_alarms=rate)[0] == "weight is ask the depot; expected a number"


def test_rules_are_counted_over_the_whole_table_whatever_the_seed(scan, rng):
    size = 150_000
    weight, plan = rng.normal(70, 10, size), rng.choice(["basic", "pro"], size).astype(object)
    weight[rng.choice(size, 375, replace=False)] = np.nan
    plan[:6] = "gold"  # a real level, which most samples hold once or twice, or not at all
    counts = []
    for seed in range(3):
        counts.append(len(scan({"weight": weight, "plan": plan}, random_state=seed)))
        assert scan.detector.schema_.used[1].counts[-2:] == (6, 0)
    assert 375 <= min(counts) <= max(counts) <= 1.25 * min(counts)


def test_text_that_many_rows_have_outranks_no_gross_error(scan, orders):
    table = orders()
    table["price"][50] = 3e6
    table["weight"] = [*(f"lot {row}" for row in range(40)), *map(str, table["weight"][40:])]
    assert set(range(40)) <= scan(table).keys()
    assert scan.detector.outlier_score(scan.table).argmax() == 50
