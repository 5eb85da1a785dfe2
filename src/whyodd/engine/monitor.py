"""Scores a log or event records that come piece by piece."""

from typing import Any

import numpy as np
import polars as pl

from whyodd.engine.driver import Piece
from whyodd.engine.model import Model
from whyodd.engine.tables import Slice, Table, like
from whyodd.findings import Findings
from whyodd.scoring.assessment import Assessment

REMEMBERED = 10_000  # rows, among which a repeat or a burst is noticed


class Monitor:
    """Keeps a bounded history of each machine. `BaseDetector.monitor` makes one."""

    def __init__(self, model: Model) -> None:
        self._model, self._driver, self._rows = model, model.driver(), 0
        self._follower = model.sensors.start(jobs=1) if model.sensors else None

    def explain(self, rows: Any, *, all_rows: bool = False, keep_columns: bool = False) -> Any:
        """The findings of the next rows, oldest first. `row` counts from the monitor's start."""
        model, frame = self._model, self._model.match(Table(rows)).whole()
        piece = Piece(frame, self._rows + np.arange(len(frame)))
        self._rows += len(frame)

        def findings(assessment: Assessment, part: Slice) -> Findings:
            found = model.findings(assessment, all_rows=all_rows, keep_columns=keep_columns)
            return found.renumbered(part.rows)

        driver = self._driver.gather(piece, REMEMBERED)
        parts = model.stream(piece, findings, driver=driver, follower=self._follower)
        return like(rows, Findings.join(list(parts)).table, same_rows=True)

    def episodes(self) -> pl.DataFrame:
        """What is odd about a vendor, a host or a user, among the rows that it remembers."""
        return self._model.episodes_by(self._driver)
