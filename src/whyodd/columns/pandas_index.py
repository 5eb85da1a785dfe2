"""A pandas index may hold a log's time, and its machines."""

from collections.abc import Collection
from typing import Any

import polars as pl

from whyodd.columns.frames import as_frame

UNNAMED = "index"


def index_names(table: Any) -> list[str]:
    """The levels of a frame's index that none of its columns hides. Empty for any other table."""
    if not (hasattr(table, "iloc") and hasattr(table, "columns")):
        return []
    names = [UNNAMED if name is None else str(name) for name in table.index.names]
    is_clear = len(set(names)) == len(names) and not set(names) & set(map(str, table.columns))
    return names if is_clear else []


def has_times(table: Any) -> bool:
    kinds = [level.dtype for level in getattr(table.index, "levels", [table.index])]
    return any(kind.kind == "M" or str(kind).startswith("period") for kind in kinds)


def index_columns(table: Any, wanted: Collection[str]) -> pl.DataFrame:
    levels = table.index.to_frame(index=False).set_axis(index_names(table), axis=1)
    for name, level in levels.items():
        if str(level.dtype).startswith("period"):
            levels[name] = level.dt.to_timestamp()
    return as_frame(levels[[name for name in levels if name in wanted]])
