import polars as pl

from whyodd.checks.check import Expectation
from whyodd.findings import Fault, merge_patterns, summarise_patterns
from whyodd.findings.patterns import subspaces


def fault(column, strength, given=()):
    return Fault(0, column, strength, Expectation(((0.0, 1.0),), given))


def columns_of(*faults):
    return [group.columns for group in subspaces(list(faults))]


def test_columns_that_contradict_each_other_are_one_subspace_culprit_first():
    assert columns_of(fault(1, 5, (2,)), fault(2, 7, (1,))) == [[2, 1]]


def test_separate_subspaces_stay_apart():
    assert columns_of(fault(1, 5, (2,)), fault(7, 6, (8, 9))) == [
        [7, 8, 9],
        [1, 2],
    ]


def test_a_column_misled_by_an_extreme_value_is_not_blamed():
    assert columns_of(fault(1, 20), fault(2, 6, (1, 3))) == [[1]]


def test_like_subspaces_take_the_name_of_the_most_frequent():
    found = [list("abc"), list("xy"), list("abc"), list("abcd"), list("ab"), list("ax")]
    odd = {"row": range(6), "subspace": found, "suggested": "x", "is_sure": False}
    cells = merge_patterns(pl.DataFrame(odd))
    assert summarise_patterns(cells).rows() == [
        ("a, b, c", [0, 2, 3, 4]),
        ("a, x", [5]),
        ("x, y", [1]),
    ]
