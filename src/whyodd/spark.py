"""Fit on a Spark DataFrame, and score all of it on the cluster.

Needs the `spark` extra on the driver, and whyodd installed on every executor.
"""

import pickle
from collections.abc import Callable, Iterator
from functools import reduce
from inspect import signature
from itertools import accumulate
from operator import add
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, functions, types
from pyspark.sql.pandas.types import to_arrow_schema

from whyodd.columns import as_frame
from whyodd.engine.driver import Piece
from whyodd.engine.model import Model
from whyodd.engine.tables import Slice, Table, sample_size, tickets
from whyodd.errors import WhyoddError
from whyodd.findings.tables import output_names
from whyodd.networks.chunks import sized_for
from whyodd.scoring.assessment import Assessment

if TYPE_CHECKING:
    from whyodd.detectors.base import BaseDetector, Rename, Without

D = TypeVar("D", bound="BaseDetector")
T = TypeVar("T")
Batches = Iterator[pa.RecordBatch]

_FINDINGS = {
    "row": types.LongType(),
    "score": types.DoubleType(),
    "flagged": types.BooleanType(),
    "columns": types.ArrayType(types.StringType()),
    "reason": types.StringType(),
}
_QUIETED = "_whyodd_quieted"  # a column that is counted, and then dropped


def fit(detector: D, table: DataFrame) -> D:
    """Fit `detector` as on a local table, and return it. The cluster samples and counts."""
    return detector.fit_rows(_Distributed(table))


def explain(
    detector: "BaseDetector",
    table: DataFrame,
    *,
    all_rows: bool = False,
    keep_columns: bool = False,
    rename: "Rename" = None,
    without: "Without" = None,
) -> DataFrame:
    """The findings table of `BaseDetector.explain`, with `row` in the order of `table.collect()`.

    The rows are scored once, now, and the findings stay on the executors. Each machine of a log is
    scored in one task.
    """
    model = detector.model(rename, without)
    # A table that the model cannot score fails here, with a plain message.
    empty = model.match(Table(_arrow(table.schema).empty_table()))
    model.parse(empty.whole())
    names = empty.names

    # Each output column's name and type, and its place in the input if it is copied from there.
    outputs: list[tuple[str, Any, int | None]] = [(*field, None) for field in _FINDINGS.items()]
    renamed = output_names(names, ignore_case=True)  # as Spark does
    for place, (name, field) in enumerate(zip(names, table.schema, strict=True)):
        if keep_columns or name == model.schema.id:
            at = 1 if name == model.schema.id else len(outputs)
            outputs.insert(at, (renamed[name], field.dataType, place))
    fields = [types.StructField(name, kind) for name, kind, _ in outputs]
    schema = types.StructType([*fields, types.StructField(_QUIETED, types.BooleanType())])
    arrow_schema = _arrow(schema)

    # Several passes go over the rows. The checkpoint makes sure that they see the same partitions.
    rows = _Distributed(table, names, steady=True)
    driver, size = model.driver(for_episodes=False).gather(rows), len(rows) * model.effort

    def tabled(assessment: Assessment, batch: pa.RecordBatch | pa.Table) -> pa.Table:
        found = model.findings(assessment, all_rows=all_rows)
        findings = (
            found.renumbered(assessment.cells.context.rows).table.select(*_FINDINGS).to_arrow()
        )
        columns = [findings[name] if at is None else batch[at] for name, _, at in outputs]
        is_quieted = assessment.is_quieted
        columns.append(pa.nulls(len(batch)) if is_quieted is None else pa.array(is_quieted))
        return pa.table(columns, arrow_schema.names).cast(arrow_schema)

    def examined(batch: pa.RecordBatch | pa.Table, piece: Piece) -> pa.Table:
        """`piece` is the rows of `batch`, as the engine takes them."""
        with sized_for(size):
            assessments = model.stream_silently(piece, lambda found, _: found, driver)
            tables, start = [], 0
            for assessment in assessments:
                tables.append(tabled(assessment, batch.slice(start, len(assessment.scores))))
                start += len(assessment.scores)
        return pa.concat_tables(tables)

    def examine(parts: Iterator[tuple[pa.RecordBatch, Slice]]) -> Batches:
        for batch, part in parts:
            yield from examined(batch, Piece(part.frame, part.rows)).to_batches()

    def examine_machine(group: pa.Table) -> pa.Table:
        group = group.sort_by("row")
        cells = group.drop_columns(["row", "machine"]).rename_columns(names)
        return examined(group, Piece(cells, group["row"].to_numpy()))

    if model.sensors is None:
        findings = rows.apply(examine, schema).localCheckpoint()
    else:
        machines = _with_machines(model, rows, table.schema).groupBy("machine")
        findings = machines.applyInArrow(examine_machine, schema).localCheckpoint().orderBy("row")
    if model.feedback:
        model.note_quieted(findings.filter(_QUIETED).count())
    return findings.drop(_QUIETED)


def episodes(
    detector: "BaseDetector",
    table: DataFrame,
    *,
    rename: "Rename" = None,
    without: "Without" = None,
) -> pl.DataFrame:
    """What is odd about a vendor, a host or the load, as in `BaseDetector.episodes`.

    The cluster gathers the totals. They and the episodes are few, and come to the driver.
    """
    model = detector.model(rename, without)
    if model.sensors:
        raise WhyoddError("A log's episodes are not found on Spark. Use explain, or a local table.")
    names = model.match(Table(_arrow(table.schema).empty_table())).names
    return model.episodes_by(model.driver().gather(_Distributed(table, names)))


def _with_machines(model: Model, rows: "_Distributed", given: types.StructType) -> DataFrame:
    """The table, then each row's number and its machine's key."""
    kinds = {f"c{place}": field.dataType for place, field in enumerate(given)}
    kinds |= dict.fromkeys(["row", "machine"], types.LongType())
    log = model.require_log("Spark").log

    def keyed(parts: Iterator[tuple[pa.RecordBatch, Slice]]) -> Batches:
        for batch, part in parts:
            machines = log.machines(model.parse(part.frame)).view(np.int64)
            yield pa.record_batch([*batch.columns, part.rows, machines], list(kinds))

    return rows.apply(
        keyed, types.StructType([types.StructField(*field) for field in kinds.items()])
    )


def _arrow(schema: types.StructType) -> pa.Schema:
    """Arrow's types for Spark's. Times are instants, so their zone makes no difference."""
    zone = {"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {}
    return to_arrow_schema(schema, **zone)  # type: ignore[arg-type, unused-ignore]


class _Distributed:
    """A DataFrame as the engine's `Rows`."""

    is_named = True

    def __init__(
        self, table: DataFrame, names: list[str] | None = None, steady: bool = False
    ) -> None:
        self._names = names or Table(_arrow(table.schema).empty_table()).names
        # Spark reads a dot in a name as a field of a struct, so the columns go by their places.
        table = table.toDF(*(f"c{place}" for place in range(len(self._names))))
        self._table = table.localCheckpoint() if steady else table
        counted = self._table.groupBy(functions.spark_partition_id()).count().collect()
        sizes = {row[0]: row[1] for row in counted}
        in_order = [sizes.get(number, 0) for number in range(max(sizes, default=0) + 1)]
        self._starts = [0, *accumulate(in_order)]

    def __len__(self) -> int:
        return self._starts[-1]

    def sample(self, seed: int) -> Slice:
        size = sample_size(len(self._names))
        highest = 1.2 * size / max(len(self), 1)  # enough tickets are this low, all but surely

        def candidates(part: Slice) -> list[tuple[pl.DataFrame, np.ndarray, np.ndarray]]:
            drawn = tickets(seed, int(part.rows[0]), len(part.rows))
            low = drawn < highest
            return [(part.frame.filter(low), part.rows[low], drawn[low])]

        if not len(self):
            return Slice(pl.DataFrame(schema=self._names), np.empty(0, int))
        frames, rows, drawn = zip(*self.total(candidates), strict=True)
        winners = np.sort(np.argsort(np.concatenate(drawn))[:size])
        return Slice(
            pl.concat(frames, how="vertical_relaxed")[winners], np.concatenate(rows)[winners]
        )

    def total(self, function: Callable[[Slice], T]) -> T:
        def of_partition(parts: Iterator[tuple[pa.RecordBatch, Slice]]) -> Batches:
            results = (function(part) for _, part in parts)
            if (first := next(results, None)) is not None:
                yield pa.record_batch({"total": [pickle.dumps(reduce(add, results, first))]})

        totals = self.apply(of_partition, "total binary").collect()
        return reduce(add, (pickle.loads(row[0]) for row in totals))

    def apply(
        self, function: Callable[[Iterator[tuple[pa.RecordBatch, Slice]]], Batches], schema: Any
    ) -> DataFrame:
        """`function` of each partition's batches, each beside its rows as the engine takes them."""
        names, starts = self._names, self._starts

        def parts(batches: Batches) -> Iterator[tuple[pa.RecordBatch, Slice]]:
            task = TaskContext.get()
            first = starts[min(task.partitionId() if task else 0, len(starts) - 1)]
            for batch in filter(len, batches):
                frame = as_frame(pa.Table.from_batches([batch]).rename_columns(names))
                yield batch, Slice(frame, np.arange(first, first + len(batch)))
                first += len(batch)

        return self._table.mapInArrow(lambda batches: function(parts(batches)), schema)
