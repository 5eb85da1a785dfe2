"""A copy of a table with the sure suggestions applied, and every other cell as it was."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from whyodd.columns import Column, as_frame
from whyodd.columns.numbers import NumberColumn
from whyodd.engine.model import Model
from whyodd.engine.tables import Slice, Table, like
from whyodd.scoring.assessment import Assessment


def sure_changes(model: Model, table: Table) -> pl.DataFrame:
    """Each `row`, `column` and `suggested` value. `table` is matched."""

    def changes(assessment: Assessment, part: Slice) -> pl.DataFrame:
        flagged = np.flatnonzero(assessment.scores > model.threshold)
        cells = model.findings(assessment.take(flagged)).renumbered(part.rows[flagged]).cells
        return cells.filter("is_sure").select("row", "column", "suggested")

    return pl.concat(model.stream(table, changes))


def mended(model: Model, part: Slice, names: list[str], changes: pl.DataFrame) -> pl.DataFrame:
    """`names` are those of the slice's columns as the model knows them."""
    frame, first = part.frame, int(part.rows[0]) if len(part.rows) else 0
    changes = changes.filter(pl.col("row").is_between(first, first + len(frame) - 1))
    for place, rows, cells in _by_column(model, names, changes, frame.dtypes):
        series = frame.to_series(place)
        changed = series.cast(cells.dtype).clone().scatter(rows - first, cells)
        frame = frame.with_columns(
            changed.cast(series.dtype) if series.dtype == pl.Categorical else changed
        )
    return frame


def write_mended(model: Model, table: Table, write: Callable[[pl.DataFrame], None]) -> int:
    """A slice at a time. Returns how many cells were changed."""
    matched = model.match(table)
    changes = sure_changes(model, matched)
    for frame in table.map(lambda part: mended(model, part, matched.names, changes)):
        write(frame)
    return len(changes)


def mend_in_kind(model: Model, table: Any) -> Any:
    """A copy of the caller's table, in its own kind."""
    matched, frame = model.match(Table(table)), as_frame(table)
    changes = sure_changes(model, matched)
    if not hasattr(table, "iloc"):
        copy = mended(model, Slice(frame, np.arange(len(frame))), matched.names, changes)
        return (
            copy.to_numpy().astype(table.dtype)
            if isinstance(table, np.ndarray)
            else like(table, copy)
        )
    copy = table.copy()  # a way through Polars would change pandas' own dtypes
    for place, rows, cells in _by_column(model, matched.names, changes, frame.dtypes):
        series = copy.iloc[:, place].copy()
        if series.dtype == "category":
            series = series.cat.add_categories(sorted(set(cells) - set(series.cat.categories)))
        series.iloc[rows] = cells.to_list()
        copy.isetitem(place, series)
    return copy


def _by_column(
    model: Model, names: list[str], changes: pl.DataFrame, dtypes: list[pl.DataType]
) -> Iterator[tuple[int, np.ndarray, pl.Series]]:
    """A column's place, the rows to change, and their new cells in its dtype."""
    columns = {column.name: column for column in model.schema.columns}
    for (name,), own in changes.group_by("column"):
        place = names.index(str(name))
        cells = _typed(columns[str(name)], own["suggested"], dtypes[place])
        yield place, own["row"].filter(cells.is_not_null()).to_numpy(), cells.drop_nulls()


def _typed(column: Column, texts: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Null where the dtype cannot hold the value."""
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return texts
    if dtype == pl.Boolean:
        return texts.str.to_lowercase() == "true"
    if isinstance(dtype, pl.Datetime):
        moments = texts.str.to_datetime(time_unit=dtype.time_unit, strict=False)
        return moments.dt.convert_time_zone(dtype.time_zone) if dtype.time_zone else moments
    if isinstance(column, NumberColumn):
        texts = column.convert(texts)
    return texts.cast(dtype, strict=False)
