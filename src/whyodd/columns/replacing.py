"""Replaces some cells of a table, in its own kind, and keeps its types and all its other cells."""

import datetime as dt
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from whyodd.columns.calendars import read_times
from whyodd.columns.changes import Change, blamed_on
from whyodd.columns.frames import as_frame
from whyodd.columns.retyping import as_moment, with_mark
from whyodd.columns.spelling import spell
from whyodd.errors import WhyoddError
from whyodd.files.cell_lines import is_applied
from whyodd.files.durations import read_durations

_NEVER_BLANK = "iub"  # NumPy's whole numbers and booleans have no missing value
_ZONED = re.compile(r":\d\d(?:[.,]\d+)?\s*(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$")


def replaced(table: Any, changes: Iterable[Change]) -> Any:
    """A copy of a pandas, PyArrow or Polars frame, or of an array. Others come back in Polars."""
    by_place = defaultdict(list)
    for change in sorted(changes, key=lambda change: change.row):
        by_place[change.place].append(change)
    if hasattr(table, "iloc"):
        table = table.copy()
        for place, of_column in by_place.items():
            table.isetitem(place, _in_pandas(table.iloc[:, place], of_column))
    elif isinstance(table, pa.Table | pa.RecordBatch):
        for place, of_column in by_place.items():
            field = table.schema.field(place)
            if not field.nullable:
                _refuse_blanks(of_column, f"{field.type} not null")
            table = table.set_column(place, field, _in_arrow(table.column(place), of_column))
    elif isinstance(table, np.ndarray) and table.ndim == 2:
        table = _in_numpy(table, by_place)
    else:
        table = (table if isinstance(table, pl.DataFrame) else as_frame(table)).clone()
        for place, of_column in by_place.items():
            table.replace_column(place, _in_polars(table.to_series(place), of_column))
    return table


def _rows(changes: list[Change]) -> list[int]:
    return [change.row for change in changes]


def _in_polars(cells: pl.Series, changes: list[Change]) -> pl.Series:
    dtype = cells.dtype
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        new = pl.Series([change.new for change in changes], dtype=pl.String)
        if isinstance(dtype, pl.Enum):
            dtype = pl.Enum(
                pl.concat([dtype.categories, new.drop_nulls()]).unique(maintain_order=True)
            )
        text = cells.cast(pl.String).clone().scatter(_rows(changes), new)
        return text if dtype == pl.Null else text.cast(dtype)
    if dtype == pl.Int128:  # Arrow has no such type
        return _in_polars(cells.cast(pl.Decimal(38, 0)), changes).cast(dtype)
    return pl.Series(cells.name, _in_arrow(cells.to_arrow(), changes))


def _in_arrow(cells: Any, changes: list[Change]) -> Any:
    whole = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if not pa.types.is_dictionary(cells.type):
        return _spliced(whole, _rows(changes), _typed(changes, cells.type))
    levels, new = whole.dictionary.to_pylist(), _typed(changes, cells.type.value_type).to_pylist()
    levels += [level for level in dict.fromkeys(new) if level is not None and level not in levels]
    if len(levels) > np.iinfo(cells.type.index_type.to_pandas_dtype()).max + 1:
        raise _unfit(changes[-1], cells.type)
    codes = [None if level is None else levels.index(level) for level in new]
    indices = _spliced(whole.indices, _rows(changes), pa.array(codes, cells.type.index_type))
    dictionary = pa.array(levels, cells.type.value_type)
    return pa.DictionaryArray.from_arrays(indices, dictionary, ordered=cells.type.ordered)


def _spliced(cells: pa.Array, rows: list[int], new: pa.Array) -> pa.Array:
    """Slices serve every type, which Arrow's own kernels do not. `rows` are in order."""
    pieces, start = [], 0
    for index, row in enumerate(rows):
        pieces += [cells[start:row], new[index : index + 1]]
        start = row + 1
    return pa.concat_arrays([*pieces, cells[start:]])


def _in_pandas(cells: Any, changes: list[Change]) -> Any:
    import pandas

    if isinstance(cells.dtype, pandas.ArrowDtype):
        new = _in_arrow(cells.array.__arrow_array__(), changes)
        return pandas.arrays.ArrowExtensionArray(new)
    cells = cells.copy()
    if cells.dtype == "category":
        known = cells.cat.categories
        spelled = {spell(level): level for level in known}
        values = [
            spelled.get(change.new or "", value)
            for change, value in zip(changes, _like_objects(changes, known.tolist()), strict=True)
        ]
        unknown = [value for value in dict.fromkeys(values) if value not in known]
        cells = cells.cat.add_categories([value for value in unknown if value is not None])
        cells.iloc[_rows(changes)] = values
    elif cells.dtype == object:
        cells.iloc[_rows(changes)] = np.array(_like_objects(changes, cells.dropna()), object)
    else:
        is_sparse = isinstance(cells.dtype, pandas.SparseDtype)
        dtype, cells = cells.dtype, cells.sparse.to_dense() if is_sparse else cells
        values = _typed(changes, pa.array(cells.iloc[:0]).type).to_pylist()
        if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in _NEVER_BLANK:
            _refuse_blanks(changes, cells.dtype)
        cells.iloc[_rows(changes)] = pandas.array(values, dtype=cells.dtype)
        cells = cells.astype(dtype)
    return cells


def _in_numpy(table: np.ndarray, by_place: dict[int, list[Change]]) -> np.ndarray:
    table = table.copy()
    for place, changes in by_place.items():
        values: Any
        if table.dtype == object:
            values = _like_objects(changes, np.asarray(table)[:, place])
        elif table.dtype.kind in "SU":  # the array is widened, as a longer text would be cut
            texts = [change.new or "" for change in changes]
            values = np.array(
                [text.encode() for text in texts] if table.dtype.kind == "S" else texts
            )
            table = table.astype(np.promote_types(table.dtype, values.dtype))
        else:
            kind = pa.from_numpy_dtype(table.dtype.newbyteorder("="))
            if table.dtype.kind in _NEVER_BLANK:
                _refuse_blanks(changes, table.dtype)
            values = _typed(changes, kind).to_numpy(zero_copy_only=False)
        for change, value in zip(changes, values, strict=True):
            table[change.row, place] = value
    return table


def _refuse_blanks(changes: list[Change], dtype: Any) -> None:
    for change in changes:
        if change.new is None:
            raise _unfit(change, dtype)


def _like_objects(changes: list[Change], cells: Iterable[object]) -> list[object]:
    """New values for a column of Python objects: of its usual type if they can be, or else text."""
    cells = [cell for cell in cells if cell is not None]
    usual = Counter(map(type, cells)).most_common(1)
    example = next((cell for cell in cells if type(cell) is usual[0][0]), "")

    def converted(change: Change) -> object:
        if isinstance(example, Decimal) and re.fullmatch(r"-?\d+(?:[.,]\d+)?", change.new or ""):
            return Decimal(with_mark(change.new or "", "."))
        for kind in (example, 0.5 if isinstance(example, int) else ""):
            try:
                return _typed([change], pa.array([kind]).type)[0].as_py()
            except (WhyoddError, pa.ArrowException):
                continue
        return change.new

    return list(map(converted, changes))


def _typed(changes: list[Change], kind: pa.DataType) -> pa.Array:
    """The new values as `kind`. One that would have to be rounded or cut is refused."""
    cells = []
    for change in changes:
        try:
            with blamed_on(change.origin):
                new = pa.nulls(1, kind) if change.new is None else _reader(kind)(change.new, kind)
        except WhyoddError:
            raise
        except (ValueError, TypeError, ArithmeticError, pa.ArrowException) as error:
            raise _unfit(change, kind) from error
        cells.append(new)
    return pa.concat_arrays(cells)


def _unfit(change: Change, kind: object) -> WhyoddError:
    new = "a blank" if change.new is None else repr(change.new)
    return WhyoddError(
        f"{change.origin}: the column has the type {kind}, which cannot hold {new}. "
        "Suggest another value, or do not apply this one."
    )


def _reader(kind: pa.DataType) -> Callable[[str, pa.DataType], pa.Array]:
    types = pa.types
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return _number
    if types.is_timestamp(kind) or types.is_date(kind):
        return _moment
    if types.is_time(kind) or types.is_duration(kind):
        return _clock
    if types.is_boolean(kind):
        return _truth
    return lambda text, kind: pa.array([text]).cast(kind)


def _number(text: str, kind: pa.DataType) -> pa.Array:
    number = Decimal(with_mark(text.strip(), "."))
    if pa.types.is_integer(kind) and "e" in text.lower():  # its last digits may have been lost
        raise ValueError
    if number == number.to_integral_value() and abs(number) < 1e80:  # 70.0 fits a whole number
        number = Decimal(int(number))
    cell = pa.array([str(number)]).cast(kind)
    if not np.isfinite(float(cell[0].as_py())):
        raise OverflowError
    return cell


def _truth(text: str, kind: pa.DataType) -> pa.Array:
    if (truth := is_applied(text)) is None:
        raise ValueError
    return pa.array([truth], kind)


def _moment(text: str, kind: pa.DataType) -> pa.Array:
    if (moment := as_moment(text)) is None:
        raise ValueError
    if pa.types.is_date(kind) and moment.time() != dt.time():
        raise ValueError
    cell = pa.array([moment])
    if getattr(kind, "tz", None) and not _ZONED.search(text):  # by the column's own clock
        cell = pc.assume_timezone(cell, kind.tz)
    return cell.cast(kind)


def _clock(text: str, kind: pa.DataType) -> pa.Array:
    is_time = pa.types.is_time(kind)
    seconds = (read_times if is_time else read_durations)(pl.Series([text]))[0]
    if seconds is None:
        raise ValueError
    length = dt.timedelta(seconds=seconds)
    return pa.array([(dt.datetime.min + length).time() if is_time else length]).cast(kind)
