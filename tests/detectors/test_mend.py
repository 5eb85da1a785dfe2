import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from whyodd import Detector, WhyoddError


def mend(table, suggested, column="a"):
    cells = {"row": [1], "column": [column], "suggested": [suggested], "apply": [True]}
    return Detector().mend(table, cells=cells)


BINS = pd.interval_range(0, 2).tolist()
DAYS = [dt.date(2026, 1, day) for day in (1, 2, 3, 25)]


@pytest.mark.parametrize(
    ("cells", "dtype", "suggested"),
    [
        *(([1, 2, 3, 7], dtype, "7") for dtype in ("int32", "uint8", "Int16", "int8[pyarrow]")),
        *(([0.1, 0.2, 0.3, 0.7], dtype, "0,7") for dtype in ("float32", "Float64", object)),
        *((list("abcd"), dtype, "d") for dtype in (object, "str", "string", "string[pyarrow]")),
        (list("abcd"), pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string())), "d"),
        ([1, 2, 3, 2**62 + 1], "int64", str(2**62 + 1)),
        ([None, 2, 3, 2**62 + 1], "Int64", str(2**62 + 1)),
        ([1, 2, 3, 7], pd.SparseDtype(int, 0), "7"),
        ([1, "2O", 3, 20], object, "20"),
        ([1, 2, 3, 2.5], object, "2.5"),
        ([1, 2, 3, None], "Int8", "(blank)"),
        ([True, True, False, False], bool, "no"),
        ([True, True, None, False], "boolean", "FALSE"),
        ([Decimal(n) for n in ("1.1", "2.2", "3.3", "44.40")], object, "44.40"),
        (DAYS, object, "25.01.2026"),
        (DAYS, "datetime64[s]", "2026-01-25"),
        (DAYS, "datetime64[ns, Europe/Oslo]", "2026-01-25"),
        (["1h", "2h", "3h", "30h"], "timedelta64[ms]", "30:00"),
    ],
)
def test_pandas_keeps_its_dtypes_and_index(cells, dtype, suggested):
    def frame(rows):
        series = pd.Series([cells[row] for row in rows], [5, 5, 4], dtype)
        return pd.DataFrame({"a": series.array, "b": np.int8(1)}, series.index).astype({"a": dtype})

    table = frame([0, 1, 2])
    pd.testing.assert_frame_equal(mend(table, suggested), frame([0, 3, 2]), check_exact=True)
    pd.testing.assert_frame_equal(table, frame([0, 1, 2]))


@pytest.mark.parametrize(
    ("levels", "new"), [(["b", "a"], "c"), ([2, 1], 3), ([2, 1], 2), (BINS, BINS[0])]
)
def test_a_categorical_gains_a_level_only_if_it_lacks_it(levels, new):
    mended = mend(pd.DataFrame({"a": pd.Categorical(levels, levels, ordered=True)}), str(new)).a
    assert mended.tolist() == [levels[0], new] and mended.cat.ordered
    assert mended.cat.categories.tolist() == list(dict.fromkeys([*levels, new]))


@pytest.mark.parametrize("convert", [pa.table, pa.record_batch])
def test_arrow_keeps_its_schema(convert):
    schema = pa.schema(
        [("a", pa.string()), pa.field("b", pa.uint8(), nullable=False), ("c", pa.float16())],
        metadata={"from": "here"},
    )
    table = convert({"a": ["x", "y"], "b": [1, 2], "c": [1.5, 2.5]}, schema=schema)
    mended = mend(mend(mend(table, "z"), "9", "b"), "0.5", "c")
    assert mended.schema.equals(schema, check_metadata=True) and type(mended) is type(table)
    assert mended.to_pydict() == {"a": ["x", "z"], "b": [1, 9], "c": [1.5, 0.5]}
    with pytest.raises(WhyoddError, match="cannot hold a blank"):
        mend(table, "(blank)", "b")


@pytest.mark.parametrize(
    ("cells", "dtype", "suggested"),
    [
        ([1, 2, 7], pl.Int8, "7"),
        ([1, 2, 2**70], pl.Int128, str(2**70)),
        (["a", "b", "c"], pl.Categorical, "c"),
        (["a", "b", "c"], pl.Enum(list("cba")), "c"),
        ([1, 2, Decimal("7.25")], pl.Decimal(5, 2), "7.25"),
        (DAYS[1:], pl.Date, "1/25/2026"),
        ([dt.time(1), dt.time(2), dt.time(18)], pl.Time, "6:00 PM"),
    ],
)
def test_polars_keeps_its_dtypes(cells, dtype, suggested):
    table = pl.DataFrame({"a": cells[:2]}, {"a": dtype})
    mended = mend(table, suggested)
    assert mended.schema == table.schema and mended["a"].to_list() == cells[::2]
    assert table["a"].to_list() == cells[:2]


@pytest.mark.parametrize(
    ("array", "suggested", "expected"),
    [
        (np.array([[1, 2], [3, 4]], np.int16), "9", [[1, 2], [3, 9]]),
        (np.array([["a", "b"], ["c", "d"]]), "long", [["a", "b"], ["c", "long"]]),
        (np.array([["a", 1], [2.5, 4]], object), "9", [["a", 1], [2.5, 9]]),
        (np.ma.masked_equal([[0, 2], [3, 0]], 0), "9", [[None, 2], [3, 9]]),
    ],
)
def test_an_array_keeps_its_type(array, suggested, expected):
    mended = mend(array, suggested, "x1")
    assert mended.tolist() == expected and mended.dtype.kind == array.dtype.kind


@pytest.mark.parametrize("suggested", ["1.5", "1e12", "many", "(blank)", "nan"])
def test_what_a_dtype_cannot_hold_is_refused(suggested):
    with pytest.raises(WhyoddError, match=r"cells, position 0: .* cannot hold"):
        mend(pd.DataFrame({"a": np.array([1, 2], np.int32)}), suggested)


def test_cells_name_columns_as_the_model_does(detector, staff):
    table = staff.rename({"income": "pay"}).to_pandas()
    cells = detector.explain_cells(table, rename={"pay": "income"})
    cells = cells.assign(suggested="$1", apply=(cells.row == 10) & (cells.column == "income"))
    mended = detector.mend(table, cells=cells[::-1], rename={"pay": "income"})
    assert mended.compare(table).shape == (1, 2) and mended.pay[10] == "$1"
