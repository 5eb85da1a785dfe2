"""Any table that a caller may hand over, as a Polars frame."""

import datetime as dt
import numbers
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from whyodd.columns.spelling import spell
from whyodd.errors import ColumnError
from whyodd.files.arrow import from_arrow, series_from_arrow
from whyodd.files.names import column_names, is_pattern
from whyodd.files.places import without_password


def as_frame(table: Any) -> pl.DataFrame:
    """A Polars frame from pandas, Polars, PyArrow, a 2-D array or a list of rows.

    Unnamed columns are called x0, x1 and so on.
    """
    frame = _converted(table)
    if any(map(is_pattern, frame.columns)):
        frame = frame.clone()
        frame.columns = column_names(frame.columns)
    return frame


def _converted(table: Any) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame):
        return table
    if isinstance(table, np.ndarray):
        if isinstance(table, np.ma.MaskedArray):
            return _from_masked(table)
        return _from_array(np.asarray(table))
    if isinstance(table, str | os.PathLike):
        name = without_password(str(table))
        raise ColumnError(f"{name!r} is a name, not a table. Use whyodd.read_table(path).")
    if hasattr(table, "nnz"):
        raise ColumnError("Sparse input is not supported. Convert it with .toarray().")
    if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
        return _from_pandas(table)
    if isinstance(table, list | tuple):
        if table and isinstance(table[0], Mapping):
            return _from_records(table)
        if table and isinstance(table[0], np.ma.MaskedArray):
            return _from_masked(np.ma.array(table))
        return _from_array(np.array(table, dtype=object))
    if isinstance(table, Mapping):
        columns = {str(name): _column(str(name), cells) for name, cells in table.items()}
        return pl.DataFrame(columns, strict=False)
    if hasattr(table, "column_names"):
        return from_arrow(table)

    import narwhals as nw

    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    return frame.to_polars() if isinstance(frame, nw.DataFrame) else _from_array(np.asarray(table))


def _from_array(array: np.ndarray) -> pl.DataFrame:
    if array.ndim != 2:
        raise ColumnError(
            f"Expected a 2D table with rows of one length, got {array.ndim}D input. Reshape your "
            "data with .reshape(-1, 1) if it is one column, or .reshape(1, -1) if it is one row."
        )
    if not array.shape[1]:
        raise ColumnError(
            f"Found 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    columns = array.T
    if not columns[0].flags.c_contiguous:
        # Transposing by blocks that fit the cache is several times faster than by columns.
        columns = np.empty(columns.shape, array.dtype)
        block = max(64, 16_384 // array.shape[1])
        for start in range(0, len(array), block):
            columns[:, start : start + block] = array[start : start + block].T
    return pl.DataFrame([_series(f"x{index}", cells) for index, cells in enumerate(columns)])


def _from_masked(array: np.ma.MaskedArray) -> pl.DataFrame:
    if array.dtype == object:  # what lies under the mask must not decide a column's type
        return _from_array(np.where(np.ma.getmaskarray(array), np.array(None), array.data))
    frame, masks = _from_array(np.asarray(array)), np.ma.getmaskarray(array).T
    return pl.DataFrame(
        [
            cells.clone().scatter(np.flatnonzero(mask), None)
            for cells, mask in zip(frame, masks, strict=True)
        ]
    )


def _from_records(records: Sequence[Mapping]) -> pl.DataFrame:
    frame = pl.from_dicts(records, infer_schema_length=None, strict=False)
    zoned = [name for name, dtype in frame.schema.items() if getattr(dtype, "time_zone", None)]
    return frame.with_columns(
        pl.Series(name, _column(name, [record.get(name) for record in records]), strict=False)
        for name in zoned
    )


def _column(name: str, cells: Any) -> Any:
    """One column of a mapping, converted if Polars would lose its mask or its clock."""
    if isinstance(cells, np.ma.MaskedArray) and cells.ndim == 1:
        return _from_masked(cells[:, None]).to_series()
    if hasattr(cells, "to_frame") and hasattr(cells, "iloc"):
        return _from_pandas(cells.to_frame(name)).to_series()
    if isinstance(cells, list | tuple):
        first = next((cell for cell in cells if cell is not None), None)
        if (
            isinstance(first, dt.datetime)
            and first.utcoffset()
            and not hasattr(first.tzinfo, "key")
        ):
            return _from_objects(name, list(cells))
    return cells


def _from_pandas(table: Any) -> pl.DataFrame:
    # pandas numbers the columns that have no name.
    unnamed = list(table.columns) == list(range(table.shape[1]))
    names = column_names([None if unnamed else str(name) for name in table.columns])
    columns = []
    for name, (_, cells) in zip(names, table.items(), strict=True):
        if isinstance(cells.dtype, np.dtype) and cells.dtype != object:
            columns.append(_series(name, cells.to_numpy()))
        elif cells.dtype == "category":
            levels = pl.Series(name, list(map(spell, cells.cat.categories)), pl.String)
            codes = pl.Series(cells.cat.codes.to_numpy()).replace(-1, None)
            columns.append(levels.cast(pl.Categorical).gather(codes))
        elif hasattr(cells.array, "__arrow_array__") and cells.dtype.kind != "O":
            columns.append(series_from_arrow(name, cells.array.__arrow_array__()))
        elif cells.dtype.kind == "M":
            import pyarrow

            columns.append(series_from_arrow(name, pyarrow.array(cells)))
        elif cells.dtype == "string":
            columns.append(pl.Series(name, cells))
        else:
            columns.append(
                _series(name, cells.astype(object).where(cells.notna(), None).to_numpy())
            )
    return pl.DataFrame(columns)


def _series(name: str, cells: np.ndarray) -> pl.Series:
    match cells.dtype.kind:
        case "c":
            raise ColumnError("Complex data not supported. Give real and imaginary columns.")
        case "O":
            return _from_objects(name, cells.tolist())
        case "S":
            cells = np.char.decode(cells, errors="replace")
        case "M" | "m":
            cells = cells.astype(f"{cells.dtype.kind}8[us]")
        case "f" if cells.itemsize not in (4, 8):
            cells = cells.astype(np.float64)
    if not cells.dtype.isnative:
        cells = cells.astype(cells.dtype.newbyteorder())
    return pl.Series(name, cells)


def _from_objects(name: str, cells: list) -> pl.Series:
    """Numbers if that is all there is. Anything else becomes text, to be read as a file's is."""
    types = set(map(type, cells)) - {type(None)}
    if types & {complex, np.complex64, np.complex128}:
        return _series(name, np.array([], complex))
    if types <= {str}:
        return pl.Series(name, cells, pl.String)
    if bool not in types and all(issubclass(kind, numbers.Integral) for kind in types):
        whole = pl.Series(name, cells, pl.Int64, strict=False)
        if whole.null_count() == cells.count(None):
            return whole
    elif bool not in types and all(issubclass(kind, float | int) for kind in types):
        return pl.Series(name, cells, pl.Float64, strict=False)
    return pl.Series(name, list(map(spell, cells)), pl.String).replace("", None)
