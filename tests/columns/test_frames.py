import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from whyodd.columns import as_frame
from whyodd.errors import ColumnError

ARRAY = np.arange(60_000.0).reshape(-1, 3)


@pytest.mark.parametrize(
    "table",
    [ARRAY, np.asfortranarray(ARRAY), ARRAY.astype(object), ARRAY.tolist(), pd.DataFrame(ARRAY)],
    ids=["rows", "columns", "objects", "lists", "pandas"],
)
def test_unnamed_columns(table):
    frame = as_frame(table)
    assert frame.columns == ["x0", "x1", "x2"]
    np.testing.assert_array_equal(frame.to_numpy(), ARRAY)


def test_rows_of_mixed_types():
    assert as_frame([[1, "a", 0.5], [2, None, 1]]).rows() == [(1, "a", 0.5), (2, None, 1.0)]


def test_pandas_missing_date_in_an_object_array():
    cells = np.array([[pd.Timestamp("2026-01-17")], [pd.NaT]], dtype=object)
    assert as_frame(cells).rows() == [("2026-01-17",), (None,)]


def test_awkward_pandas_columns():
    table = pd.DataFrame(
        {
            "mixed": [1, "two", np.nan],
            "nullable": pd.array([1, pd.NA, 3], dtype="Int64"),
            "levels": pd.Categorical([7, None, 8]),
            "text": ["a", None, "c"],
            "zoned": pd.to_datetime(["2026-01-17", None, "2026-01-18"], utc=True),
            "naive": pd.to_datetime(["2026-01-17", None, "2026-01-18"]),
        }
    )
    table.columns = ["a", "a", 5, "text", "zoned", "naive"]
    frame = as_frame(table)
    assert frame.columns[:3] == ["a", "a_2", "5"]
    assert frame[:, :3].rows() == [("1", 1, "7"), ("two", None, None), (None, 3, "8")]
    assert frame.dtypes[2:] == [pl.Categorical, pl.String, pl.Datetime, pl.Datetime]
    assert frame.row(1)[3:] == (None, None, None)


@pytest.mark.parametrize("dtype", [float, int, object])
def test_masked_cells_are_missing(dtype):
    values = np.array([[1, 900], [900, 4]], dtype)
    masked = np.ma.masked_array(values, values == 900)
    assert as_frame(masked).rows() == [(1, None), (None, 4)]
    assert as_frame({"a": masked[:, 0]}).rows() == [(1,), (None,)]
    assert as_frame(list(masked)).rows() == [(1, None), (None, 4)]
    assert as_frame(np.ma.masked_array(values)).rows() == [(1, 900), (900, 4)]
    assert values.tolist() == [[1, 900], [900, 4]]


@pytest.mark.parametrize("stamp", ["2026-01-17 09:00:00+05:30", "2026-01-17 00:00:00-03:30"])
@pytest.mark.parametrize(
    "make",
    [
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns, dtype=object),
        lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
        lambda columns: {"at": pd.Series(columns["at"])},
        lambda columns: [{"at": cell} for cell in columns["at"]],
        pa.table,
        dict,
    ],
)
def test_a_half_hour_zone_keeps_its_clock_and_offset(make, stamp):
    table = make({"at": [dt.datetime.fromisoformat(stamp), None]})
    assert as_frame(table).rows() == [(stamp,), (None,)]


def test_wide_decimals_are_numbers():
    table = pa.table({"a": pa.array([Decimal("0.10")], pa.decimal256(50, 2))})
    assert as_frame(table).rows() == [(0.1,)]


def test_repeated_arrow_names():
    assert as_frame(pa.table([[1], [2]], names=["a", "a"])).columns == ["a", "a_2"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.ones(5), "Reshape"),
        (pd.Series([1, 2]), "Reshape"),
        ([[1, 2], [3]], "rows of one length"),
        (np.ones((5, 0)), "0 feature"),
        (np.ones((5, 2), complex), "Complex"),
        (scipy.sparse.csr_array(np.ones((5, 2))), "Sparse"),
        ("table.csv", "read_table"),
    ],
)
def test_what_is_no_table(table, message):
    with pytest.raises(ColumnError, match=message):
        as_frame(table)
