"""Counts, sums and distinct values, by key and by window of time."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from whyodd.columns import Cells
from whyodd.context.clock import Clock
from whyodd.totals.total import Total

GROUP = "key", "window"


@dataclass(frozen=True)
class GroupTotals(Total[pl.DataFrame]):
    """A small table with one row for each key and window, such as a vendor's week.

    `GroupTotals(by=(vendor,), clock=clock, seconds=7 * DAY, sums=(amount,), distinct=(clerk,))`
    gives `key`, `window`, `rows`, `first_row`, `last_row`, `sum_0` and `distinct_0`. Columns go by
    their positions. A row with a blank key or a blank time is in no group.
    """

    by: tuple[int, ...] = ()
    clock: Clock | None = None  # without one, the whole table is one window
    seconds: float = np.inf  # the length of a window
    sums: tuple[int, ...] = ()
    distinct: tuple[int, ...] = ()

    @property
    def reads(self) -> Collection[int]:
        return [*self.sums, *(self.clock.columns if self.clock else ())]

    def groups(self, cells: Cells) -> pl.DataFrame:
        """Each row's `key` and `window`. Both are null for a row that is in no group."""
        keys, is_known = np.zeros(len(cells), np.uint64), np.ones(len(cells), bool)
        for column in self.by:
            column_keys = cells.keys(column) if cells.has(column) else np.zeros_like(keys)
            keys, is_known = keys * np.uint64(1_000_003) + column_keys, is_known & (column_keys > 0)
        times = self.clock.times(cells) if self.clock else np.zeros(len(cells))
        windows = np.floor(times / self.seconds)
        frame = pl.DataFrame({"key": keys, "window": windows})
        return frame.select(pl.when(pl.Series(is_known & np.isfinite(windows))).then(pl.all()))

    def of(self, cells: Cells) -> pl.DataFrame:
        sums = {f"sum_{n}": np.nan_to_num(cells.readings(c)) for n, c in enumerate(self.sums)}
        distinct = {f"distinct_{n}": cells.keys(c) for n, c in enumerate(self.distinct)}
        frame = self.groups(cells).with_columns(row=cells.context.rows, **sums, **distinct)
        return (
            frame.drop_nulls("key")
            .group_by(GROUP)
            .agg(
                pl.len().cast(pl.Int64).alias("rows"),
                pl.min("row").alias("first_row"),
                pl.max("row").alias("last_row"),
                pl.col("^sum_.*$").sum(),
                pl.col("^distinct_.*$").unique(),
            )
        )

    def merge(self, earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
        return (
            pl.concat([earlier, later])
            .group_by(GROUP)
            .agg(
                pl.sum("rows"),
                pl.col("^first_.*$").min(),
                pl.col("^last_.*$").max(),
                pl.col("^sum_.*$").sum(),
                pl.col("^distinct_.*$").explode().unique(),
            )
        )

    def result(self, merged: pl.DataFrame) -> pl.DataFrame:
        return merged.with_columns(pl.col("^distinct_.*$").list.len()).sort(GROUP)

    def recent(self, merged: pl.DataFrame, rows: int) -> pl.DataFrame:
        return merged.filter(pl.col("last_row") > pl.max("last_row") - rows)

    def for_rows(self, cells: Cells) -> pl.DataFrame:
        """The totals of each row's group; null where it has none."""
        totals = self.known_to(cells)
        totals = self.result(self.of(cells)) if totals is None else totals
        return self.groups(cells).join(totals, GROUP, "left", maintain_order="left")
