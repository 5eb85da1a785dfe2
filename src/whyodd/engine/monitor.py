"""Scores a log that comes piece by piece."""

from typing import Any

import numpy as np

from whyodd.checks.repeats import Repeats
from whyodd.columns.cells import Context
from whyodd.context.repeats import row_keys
from whyodd.engine.model import Model
from whyodd.engine.surroundings import Gathered
from whyodd.engine.tables import Slice, Table, like
from whyodd.series.fleet import Fleet

REMEMBERED = 10_000  # rows, among which a repeat is noticed


class Monitor:
    """Keeps a bounded history of each machine. `BaseDetector.monitor` makes one."""

    def __init__(self, model: Model) -> None:
        self._model, self._sensors = model, model.require_log("monitor")
        self._fleet, self._rows = Fleet(self._sensors.watch), 0
        repeats = [check for check in model.checks if isinstance(check, Repeats)]
        self._signatures = repeats[0].signatures if repeats else ()
        self._first_rows: list[dict[int, int]] = [{} for _ in self._signatures]

    def explain(self, rows: Any, *, all_rows: bool = False, keep_columns: bool = False) -> Any:
        """The findings of the next rows, oldest first. `row` counts from the monitor's start."""
        model, frame = self._model, self._model.match(Table(rows)).whole()
        part, cells = Slice(frame, self._rows + np.arange(len(frame))), model.parse(frame)
        history = self._fleet.follow(self._sensors.log.read(cells))
        self._rows += len(frame)
        others = [check for check in model.checks if not isinstance(check, Repeats)]
        totals = Gathered.of(model.schema, others, part).by_check
        assessment = model.judge(cells, Context(part.rows, self._earlier(part), history, totals))
        model.note_quieted(assessment.quieted)
        findings = model.findings(assessment, all_rows=all_rows, keep_columns=keep_columns)
        return like(rows, findings.renumbered(part.rows).table, same_rows=True)

    def _earlier(self, part: Slice) -> np.ndarray:
        earlier = np.full((len(self._signatures), len(part.rows)), -1)
        keys = row_keys(part.frame, self._signatures)
        for found, own, first_rows in zip(earlier, keys, self._first_rows, strict=True):
            for place, (key, row) in enumerate(zip(own.tolist(), part.rows.tolist(), strict=True)):
                if key and (first := first_rows.setdefault(key, row)) != row:
                    found[place] = first
                if len(first_rows) > REMEMBERED:
                    del first_rows[next(iter(first_rows))]
        return earlier
