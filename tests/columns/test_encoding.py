import numpy as np
import polars as pl
import pytest

from whyodd.columns import Hints, Schema
from whyodd.columns.encoding import CATEGORIES, MOST_ENTRIES, SCALINGS, Encoding
from whyodd.datasets import employees
from whyodd.networks.layers import squared_errors

PEOPLE = employees().drop("is_outlier")


def fitted(table, scaling="minmax", categories="raw", **hints):
    schema = Schema.infer(table, Hints(**hints))
    values = schema.parse(table).values
    return schema, values, Encoding.fit(schema.used, values, scaling, categories)


def test_a_two_valued_category_takes_one_entry_and_others_one_a_level():
    schema, _, encoding = fitted(PEOPLE)
    assert np.bincount(encoding.column).tolist() == [1, 1, 3, 1, 3]
    names = encoding.names(schema.used)
    assert names[1] == "age"
    assert sorted(names[2:5]) == ["city=Bergen", "city=Lisbon", "city=Riga"]


@pytest.mark.parametrize(
    ("categories", "error"), [("raw", 0.38), ("mean", 0.38 / 3), ("soft", 0.0675)]
)
def test_the_worked_errors_of_level_two_of_three(categories, error):
    *_, encoding = fitted(PEOPLE.select("city", "age"), categories=categories)
    entries = encoding.encode(np.float32([[1], [np.nan]]))
    layout = {"mean": 0, "importance": encoding.importance}
    errors = squared_errors(layout, entries.T, np.array([[0.2, 0.5, 0.3, 0.9]]))
    assert encoding.by_column(np.array(errors).T)[:, 0] == pytest.approx([error, 0], rel=1e-5)


def test_soft_applies_to_two_valued_columns_too():
    _, values, encoding = fitted(PEOPLE, categories="soft")
    assert set(encoding.encode(values)[0]) == {0.25, 0.75}


def test_each_scaling_of_a_number():
    age = PEOPLE["age"].to_numpy()
    expected = {
        "minmax": (age - age.min()) / np.ptp(age),
        "standard": (age - age.mean()) / age.std(),
        "decimal": age / 100,
    }
    for scaling, entries in expected.items():
        _, values, encoding = fitted(PEOPLE, scaling)
        assert encoding.encode(values)[1] == pytest.approx(entries, abs=1e-5)


def test_decimal_scaling_keeps_negative_numbers_between_0_and_1():
    _, values, encoding = fitted(PEOPLE.select("sex", pl.col("age") - 30), "decimal")
    assert encoding.encode(values)[1] == pytest.approx((PEOPLE["age"].to_numpy() + 70) / 200)


@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("categories", CATEGORIES)
def test_decode_undoes_encode(scaling, categories):
    _, values, encoding = fitted(PEOPLE, scaling, categories)
    assert encoding.decode(encoding.encode(values)) == pytest.approx(values, abs=1e-4)


def test_a_missing_cell_is_nan_in_its_own_entries_only():
    _, values, encoding = fitted(PEOPLE)
    values[2, 0] = np.nan
    assert np.argwhere(np.isnan(encoding.encode(values))).tolist() == [[2, 0], [3, 0], [4, 0]]


@pytest.mark.parametrize("column", ["sex", "city"])
def test_a_new_level_is_no_reading(column):
    schema, _, encoding = fitted(PEOPLE)
    row = schema.parse(PEOPLE.head(1).with_columns(pl.lit("new").alias(column)))
    entries = encoding.encode(row.values)[encoding.column == PEOPLE.columns.index(column)]
    assert np.isnan(entries).all()


def test_the_less_frequent_levels_of_a_many_valued_category_share_an_entry():
    table = pl.DataFrame(
        {"shop": [f"s{row % 200}" for row in range(2000)], "x": np.sin(range(2000))}
    )
    schema, values, encoding = fitted(table, categorical=("shop",))
    entries = encoding.encode(values)[:-1]
    assert len(entries) == MOST_ENTRIES
    assert (entries.sum(0) == 1).all()
    assert encoding.names(schema.used)[-2] == "shop=(other)"
    assert np.array_equal(np.isnan(encoding.decode(encoding.encode(values))[0]), entries[-1] == 1)


def test_huge_values_and_constant_columns_stay_finite():
    _, values, encoding = fitted(PEOPLE.with_columns(same=1), "standard")
    values[1, 0] = 1e30
    assert np.isfinite((encoding.encode(values) ** 2).sum())
