"""An Arrow table as a Polars frame, though Polars lacks some of Arrow's types."""

from functools import cache
from typing import Any

import polars as pl

from whyodd.files.names import column_names


def from_arrow(table: Any) -> pl.DataFrame:
    """A table or a record batch, whose names may repeat. A frame is left as it is."""
    if isinstance(table, pl.DataFrame):
        return table
    table = table.rename_columns(column_names(table.schema.names))
    for index, field in enumerate(table.schema):
        if not _is_supported(field.type):
            table = table.set_column(index, field.name, _converted(table.column(index)))
    return pl.DataFrame(table)


def series_from_arrow(name: str, cells: Any) -> pl.Series:
    return pl.Series(name, cells if _is_supported(cells.type) else _converted(cells))


def _is_supported(kind: Any) -> bool:
    from pyarrow import types

    if types.is_timestamp(kind):
        return kind.tz is None or _is_known_zone(kind.tz)
    if types.is_dictionary(kind):
        return _is_supported(kind.value_type)
    if types.is_decimal256(kind) or types.is_interval(kind):
        return False
    return all(_is_supported(kind.field(index).type) for index in range(kind.num_fields))


@cache
def _is_known_zone(zone: str) -> bool:
    """Polars knows named zones and whole hours, but not +05:30."""
    try:
        pl.Series(dtype=pl.Datetime).dt.replace_time_zone(zone)
    except pl.exceptions.PolarsError:
        return False
    return True


def _converted(cells: Any) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _converted(cells.cast(kind.value_type))
    if pa.types.is_timestamp(kind):
        if kind.tz == "Z":
            return cells.cast(pa.timestamp(kind.unit, "UTC"))
        # As text, a time keeps both its own clock and its offset.
        text = pc.strftime(cells, "%Y-%m-%d %H:%M:%S%Ez")
        return pc.replace_substring_regex(text, r"\.0+([-+])", r"\1")
    if pa.types.is_decimal256(kind):
        # Through text, because Arrow's own cast misses the nearest float. Long ids stay whole.
        text = cells.cast(pa.string())
        return text.cast(pa.float64()) if kind.scale else text
    spelled = [None if cell is None else [str(cell)] for cell in cells.to_pylist()]
    return pa.array(spelled, pa.list_(pa.string()))  # nested, and so not learned from
