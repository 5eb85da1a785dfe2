"""A log falls silent, or its time runs backwards."""

from dataclasses import dataclass

import numpy as np

from whyodd.checks.check import Check, Evidence, Expectation, Expectations, Priority, broken_rule
from whyodd.columns import Cells
from whyodd.context.log import Log
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.context.spans import duration, every
from whyodd.series.pace import Pace

LEAST = 7.5  # nats, which flag a row at the default rate


@dataclass(frozen=True, eq=False)
class Gaps(Check):
    priority = Priority.ROW

    log: Log
    pace: Pace

    def assess(self, cells: Cells) -> Evidence:
        nats = np.zeros((self.log.time + 1, len(cells)), np.float32)
        if history := cells.context.history:
            rows = np.flatnonzero(self.pace.is_broken(history.waits))
            nats[-1, rows] = gap_nats(history.waits[rows], self.pace)
        return broken_rule(nats)

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        assert cells.context.history
        pace = every(self.pace.usual, self.log.is_dated)
        found: Expectations = []
        for wait in cells.context.history.waits[places[:, 1]]:
            span = duration(abs(wait), self.log.is_dated)
            what = f"nothing was logged for {span}" if wait > 0 else f"the time goes back by {span}"
            words, statement = f"a row every {pace}", f"{what}; a row usually comes every {pace}"
            found.append(Expectation(words=words, kind="gap", statement=statement))
        return found


def gap_nats(waits: np.ndarray, pace: Pace) -> np.ndarray:
    return LEAST + 2 * np.log1p(np.abs(waits) / pace.longest)
