"""The table of episodes that users get."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from whyodd.checks.episode import Episode
from whyodd.findings.tables import NAMES

FIELDS: dict[str, Any] = {
    "first_row": pl.Int64,
    "last_row": pl.Int64,
    "start": pl.Float64,
    "end": pl.Float64,
    "rows": pl.Int64,
    "score": pl.Float64,
    "columns": NAMES,
    "reason": pl.String,
    "kind": pl.String,
    "where": pl.String,
}


def episode_table(
    episodes: Sequence[Episode], is_dated: bool = True, machines: pl.Series | None = None
) -> pl.DataFrame:
    """A fleet's `machines` stand before the last two columns."""
    table = pl.DataFrame([episode[: len(FIELDS)] for episode in episodes], FIELDS, orient="row")
    times = pl.col("start", "end").fill_nan(None)
    if is_dated:
        times = (times * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
    if machines is not None:
        name = f"input_{machines.name}" if machines.name in FIELDS else machines.name
        table = table.insert_column(len(FIELDS) - 2, machines.alias(name))
    return table.with_columns(times)
