"""What the default detector finds, and what it leaves alone."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from whyodd import Detector
from whyodd.datasets import employees, hidden_outliers

TRUTH = ["is_outlier", "odd_columns"]


def invoices(rows, month, seed):
    rng = np.random.default_rng(seed)
    city, plan = rng.integers(4, size=rows), rng.choice(3, rows, p=[0.6, 0.3, 0.1])
    price, quantity = rng.lognormal(3 + 2 * plan, 0.2).round(2), rng.integers(1, 9, rows)
    return {
        "day": [date(2026, month, day) for day in rng.integers(1, 29, rows)],
        "region": np.array(["north", "north", "south", "south"], object)[city],
        "city": np.array(["Oslo", "Bergen", "Rome", "Naples"], object)[city],
        "plan": np.array(["basic", "pro", "enterprise"], object)[plan],
        "price": price,
        "quantity": quantity,
        "total": (price * quantity).round(2),
        "currency": np.full(rows, "EUR", object),
    }


def frame(columns):
    return pl.DataFrame({name: list(cells) for name, cells in columns.items()}, strict=False)


@pytest.fixture(scope="module")
def january():
    return Detector().fit(frame(invoices(2000, 1, seed=0)))


def reason(detector, **cells):
    """For one ordinary invoice with these cells changed."""
    usual = {"day": date(2026, 2, 3), "region": "north", "city": "Oslo", "plan": "basic"}
    usual |= {"price": 20.0, "quantity": 3, "total": 60.0, "currency": "EUR"}
    found = detector.explain(pl.DataFrame([usual | cells])).row(0, named=True)
    return found["reason"] if found["flagged"] else None


def test_next_month_is_normal(january, caplog):
    assert reason(january) is None
    assert january.explain(frame(invoices(2000, 2, seed=1)))["flagged"].sum() <= 6
    assert "shifted" not in caplog.text


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"day": date(2015, 1, 5)}, "day is 2015-01-05; expected 2026-01-01 to 2026-01-28"),
        (
            {"day": date(2062, 1, 5)},
            "day is 2062-01-05; expected 2026-01-01 to 2026-01-28; perhaps 2026-01-05",
        ),
        ({"plan": "gold"}, "plan is gold; expected basic, pro or enterprise"),
        ({"currency": "USD"}, "currency is USD; expected EUR"),
        ({"quantity": "three"}, "quantity is three; expected a number"),
        ({"total": float("inf")}, "total is inf; expected a finite number"),
        ({"city": None}, "city is blank; expected a value, as the column is otherwise filled"),
    ],
)
def test_a_cell_that_is_odd_by_itself(january, cells, expected):
    assert reason(january, **cells) == expected


def test_two_columns_that_contradict_each_other(january):
    found = reason(january, city="Rome")
    assert found == "region is north; expected south when city is Rome, as in 520 of 520 such rows"


def test_a_total_that_is_a_little_off(january):
    found = reason(january, total=63.0)
    assert all(name in found for name in ("total", "price", "quantity"))
    assert "plan" not in found


def test_a_shift_is_named(january, caplog):
    later = frame(invoices(500, 2, seed=2)).with_columns(currency=pl.lit("USD"))
    january.explain(later)
    assert "shifted since the fit, mostly in 'currency'" in caplog.text


def test_it_says_what_each_column_depends_on(january):
    assert january.dependencies_["region"] == ("city",)
    assert "currency" not in january.dependencies_


@pytest.mark.parametrize(("relation", "rows"), [("clusters", 1500), ("xor", 3000), ("sum", 5000)])
def test_hidden_outliers_are_found_with_their_subspaces(relation, rows):
    table = hidden_outliers(rows, 4, relation=relation, noise_columns=12, shuffle=True)
    detector = Detector(ignore=TRUTH).fit(table)
    findings, odd = detector.explain(table), table["is_outlier"]
    assert roc_auc_score(odd, findings["score"]) > 0.99
    assert findings.filter(odd)["flagged"].mean() >= 0.8
    assert findings.filter(~odd)["flagged"].mean() <= 0.003
    named = zip(findings.filter(odd)["columns"], table.filter(odd)["odd_columns"], strict=True)
    assert np.mean([set(found) == set(true.split(",")) for found, true in named]) >= 0.8
    patterns = detector.explain_cells(table.filter(odd))["pattern"]
    assert patterns.n_unique() == 4


@pytest.mark.parametrize("seed", range(3))
def test_categories_do_not_drown_the_child(seed):
    rng = np.random.default_rng([seed, 1])
    noise = {f"noise{index}": rng.choice(list("abcdefg"), 240) for index in range(40)}
    table = employees(random_state=seed).drop("is_outlier").with_columns(**noise)
    oddest = Detector(random_state=seed).fit(table).explain(table).sort("score").row(-1, named=True)
    assert oddest["row"] == 239
    assert {"age", "income"} <= set(oddest["columns"])


def related(rng):
    return rng.normal(size=(3000, 2)) @ rng.normal(size=(2, 8)) + rng.normal(size=(3000, 8))


CLEAN = {
    "related": related,
    "skewed": lambda rng: np.exp(related(rng)),
    "heavy-tailed": lambda rng: rng.standard_cauchy((3000, 8)),
    "counts": lambda rng: rng.poisson([0.05, 0.2, 0.5, 1, 2, 5, 10, 50], (3000, 8)),
    "mostly zeros": lambda rng: rng.lognormal(size=(3000, 8)) * (rng.random((3000, 8)) < 0.04),
    "with blanks": lambda rng: np.where(rng.random((3000, 8)) < 0.2, np.nan, related(rng)),
}


@pytest.mark.parametrize("kind", CLEAN)
def test_a_clean_table_gets_next_to_no_flags(kind):
    table = CLEAN[kind](np.random.default_rng(0))
    detector = Detector().fit(table)
    assert np.mean(detector.predict(table) == -1) <= 0.003
    assert np.mean(detector.set_params(false_alarms=0.05).predict(table) == -1) <= 0.06


def test_many_outliers_are_all_flagged():
    rng = np.random.default_rng(0)
    table = related(rng)
    table[:420] = rng.uniform(-25, 25, (420, 8))
    flagged = Detector().fit_predict(table) == -1
    assert flagged[:420].mean() > 0.99
    assert flagged[420:].mean() < 0.003


def test_far_values_are_flagged_unless_a_segment_accounts_for_them():
    rng = np.random.default_rng(0)
    large, spike = np.arange(3000) < 90, np.arange(3000) >= 2880
    table = pl.DataFrame(
        {
            "plan": np.where(large, "enterprise", "basic"),
            "amount": rng.lognormal(3 + 5 * large, 0.3),
            "delay": rng.normal(size=3000) + spike * rng.uniform(15, 30, 3000),
        }
    )
    flagged = Detector().fit_predict(table) == -1
    assert flagged[spike].all()
    assert flagged[~spike].sum() <= 5


def test_one_huge_value_does_not_flatten_its_column():
    table = related(np.random.default_rng(0))
    table[0, 3], table[1, 3] = 1e300, 40
    assert set(np.argsort(-Detector().fit(table).outlier_score(table))[:2]) == {0, 1}


def test_a_category_with_many_levels_is_rebuilt_level_by_level():
    shop = np.random.default_rng(0).integers(40, size=4000)
    town = shop // 2
    town[0] = (town[0] + 7) % 20
    table = pl.DataFrame({"shop": [f"s{s}" for s in shop], "town": [f"t{t}" for t in town]})
    detector = Detector().fit(table)
    assert detector.outlier_score(table).argmax() == 0
    cells = detector.explain_cells(table[0], all_rows=True)
    assert f"t{shop[0] // 2}" in cells.filter(column="town")["expected"].item()


def test_every_rate_has_its_own_flags_and_is_kept():
    table = np.random.default_rng(0).standard_t(4, (40_000, 6))
    scores = Detector().fit(table).outlier_score(table)
    rates = np.array([0.0003, 0.001, 0.0015, 0.002, 0.003, 0.01, 0.05])
    shares = np.array([np.mean(scores > -np.log10(rate)) for rate in rates])
    assert (np.diff(shares) > 0).all()
    assert (shares <= 1.3 * rates).all()
