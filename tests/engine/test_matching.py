"""Next month's export has other column names."""

import multiprocessing
import os

import numpy as np
import pytest

from whyodd import ColumnError, WhyoddError


def test_letter_case_and_spacing_do_not_count(detector, staff):
    later = staff.rename({"age": " AGE ", "staff_id": "Staff ID"})
    assert detector.explain(later).equals(detector.explain(staff))


def test_a_renamed_column(detector, staff):
    later = staff.rename({"income": "salary"})
    with pytest.raises(ColumnError, match=r'--rename "salary=income".*--without "income"'):
        detector.explain(later)
    assert detector.explain(later, rename={"salary": "income"}).equals(detector.explain(staff))


def test_a_dropped_column_is_no_blank(detector, staff):
    flagged = detector.predict(staff.drop("sex"), without=["sex"]) < 0
    assert np.flatnonzero(flagged).tolist() == [10, 20, 30, 239]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"without": ["agee"]}, "Did you mean 'age'"),
        ({"rename": {"years": "age"}}, "no column 'years'"),
        ({"rename": {"sex": "age"}}, "Two columns"),
    ],
)
def test_a_wrong_change_is_named(detector, staff, changes, message):
    with pytest.raises(ColumnError, match=message):
        detector.explain(staff, **changes)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_fails_at_once_and_names_the_remedy(detector):
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        pytest.raises(WhyoddError, match="spawn"),
    ):
        pool.apply_async(detector.outlier_score, [np.zeros((2, 2))]).get(timeout=30)
