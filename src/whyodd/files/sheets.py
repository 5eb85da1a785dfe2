"""The cells of one sheet as text, with nothing rounded or lost."""

import re
from collections.abc import Callable
from typing import Any

import polars as pl

from whyodd.files.durations import read_durations, spell_duration

# fastexcel gives no value for these cells, and names them only in the detail of an error.
_ERROR = re.compile(r"'Error\((\w+)\)")
_DURATION = re.compile(r"value: ([-+.\de]+), datetime_type: TimeDelta")
_ERRORS = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?"}
_FIRST_DAY_OF_1904 = "1904-01-01 "
_NEAR_DAY_ZERO = r"^(?:18\d\d|190\d)-\d\d-\d\d \d\d:"  # where a duration lands as a date


def load_cells(batch: Any, errors: Any, load: Callable[..., Any]) -> tuple[pl.DataFrame, list[int]]:
    """The grid, and the columns that hold durations.

    `batch` and `errors` are those of the sheet loaded as text, and `load` loads it once more.
    """
    # One stray cell can make a sheet very wide, so its empty columns share their memory.
    empty = pl.repeat(None, batch.num_rows, dtype=pl.String, eager=True)
    columns = [
        empty.alias(name) if cells.null_count == len(cells) else pl.Series(name, cells)
        for name, cells in zip(batch.schema.names, batch.columns, strict=True)
    ]
    _fill(columns, {error.offset_position: _error(error.detail) for error in _listed(errors)})

    # As text, fastexcel rounds numbers to 9 decimals and turns durations into dates.
    timed = [index for index, cells in enumerate(columns) if _has_times(cells)]
    again = [index for index, cells in enumerate(columns) if index in timed or _has_numbers(cells)]
    durations: dict[tuple[int, int], str] = {}
    if again:
        sheet = load(dtypes="float", use_columns=lambda column: column.index in again)
        batch, errors = sheet.to_arrow_with_errors() if timed else (sheet.to_arrow(), None)
        for index, numbers in zip(again, pl.DataFrame(batch), strict=True):
            was_rounded = columns[index].cast(pl.Float64, strict=False) != numbers
            exact = numbers.cast(pl.String).alias(columns[index].name)
            columns[index] = exact.zip_with(was_rounded.fill_null(False), columns[index])
        for error in _listed(errors):
            if days := _DURATION.search(error.detail):
                durations[error.offset_position] = spell_duration(round(float(days[1]) * 86_400, 3))
    _fill(columns, durations)
    return pl.DataFrame(list(map(_tidy, columns))), sorted({column for _, column in durations})


def _tidy(cells: pl.Series) -> pl.Series:
    """Times without a day, days without a time, and null for empty text."""
    if not cells.count():
        return cells
    cells = cells.str.replace(r"^1899-12-3[01] ", "")
    # In the 1904 system a time of day lands on the first day, which is also a true date.
    moments = cells.filter(cells.str.contains(r"^\d{4}-\d\d-\d\d \d\d:"))
    on_first_day = moments.filter(moments.str.starts_with(_FIRST_DAY_OF_1904))
    if 2 * len(on_first_day) > len(moments) and not on_first_day.str.ends_with(" 00:00:00").all():
        cells = cells.str.strip_prefix(_FIRST_DAY_OF_1904)
    cells = cells.str.strip_suffix(" 00:00:00")
    return cells.set(cells == "", None)


def as_durations(cells: pl.Series) -> pl.Series:
    """A column of nothing but durations as that type, so that 7:30 is no time of day."""
    seconds = read_durations(cells)
    if seconds.null_count() > cells.null_count():
        return cells
    return (seconds * 1000).round().cast(pl.Int64).cast(pl.Duration("ms"))


def _has_times(cells: pl.Series) -> bool:
    return cells.str.contains(_NEAR_DAY_ZERO).any()


def _has_numbers(cells: pl.Series) -> bool:
    return bool(cells.cast(pl.Float64, strict=False).count())


def _listed(errors: Any) -> list[Any]:
    return errors.errors if errors else []


def _error(detail: str) -> str:
    """What Excel shows in the cell. For a date that it cannot show, that is #####."""
    found = _ERROR.search(detail)
    return _ERRORS.get(found[1], f"#{found[1].upper()}!") if found else "#####"


def _fill(columns: list[pl.Series], cells: dict[tuple[int, int], str]) -> None:
    """Put in `cells`, which are keyed by row and column."""
    by_column: dict[int, dict[int, str]] = {}
    for (row, column), text in cells.items():
        by_column.setdefault(column, {})[row] = text
    for column, texts in by_column.items():
        columns[column].scatter(list(texts), list(texts.values()))
