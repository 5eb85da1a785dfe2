"""A sensor that nearly always reads gives nothing, row after row."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whyodd.checks.check import Check, Evidence, Expectation, Expectations, Priority, broken_rule
from whyodd.checks.gaps import LEAST
from whyodd.columns import Cells
from whyodd.context.log import Log
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.context.spans import duration
from whyodd.series.pace import Pace
from whyodd.series.readings import Readings

MOST_BLANKS = 0.1  # the share of rows. A sensor with more is often off
CHANCE = 1e-6  # that blanks strewn at random make a run that counts


@dataclass(frozen=True, eq=False)
class Silences(Check):
    priority = Priority.ROW

    log: Log
    longest: np.ndarray  # (sensors,) seconds from a first blank, beyond which it is a silence

    @classmethod
    def of(cls, log: Log, pace: Pace, readings: Readings) -> Self:
        is_blank = np.isnan(readings.values)
        # A sensor that died before the end was not often off, but a series of figures may just end.
        has_died = np.logical_and.accumulate(is_blank[:, ::-1], 1)[:, ::-1] & (not pace.is_slow)
        share = (is_blank & ~has_died).mean(1)
        rows = np.ceil(np.log(CHANCE) / np.log(share.clip(CHANCE**0.5, 0.5)))
        return cls(log, np.where(share <= MOST_BLANKS, (rows - 1.5) * pace.usual, np.inf))

    def assess(self, cells: Cells) -> Evidence:
        history, nats = cells.context.history, np.zeros_like(cells.values)
        assert history
        longest = self.longest[history.tags][None] if self.log.tags else self.longest[:, None]
        # A tag has no line while it is silent, so the line that ends the silence is flagged.
        is_silent = (history.absent > longest) & (np.isnan(history.values) | bool(self.log.tags))
        for line in np.flatnonzero(is_silent.any(1)):
            if cells.has(place := self.log.sensors[line]):
                rows = is_silent[line]
                nats[place, rows] = LEAST + np.log((history.absent[line] / longest[line])[rows])
        return broken_rule(nats)

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        history, nats = cells.context.history, self.assess(cells).cells
        assert history and nats is not None
        found: Expectations = []
        for place, row in places.tolist():
            absent = history.absent[:, row]
            span = absent[self.log.sensors.index(place)]
            # Those that fell silent together are one finding.
            others = [p for p in np.compress(absent == span, self.log.sensors) if nats[p, row]]
            others.remove(place)
            who = (self.log.tags[history.tags[row]] if self.log.tags else usual.columns[place]).name
            who += f" and {len(others)} other sensor{'s' * (len(others) > 1)}" * bool(others)
            said = f"{who} gave no reading for {duration(span, self.log.is_dated)}"
            given = tuple(map(int, others[:1]))
            found.append(Expectation((), given, "a reading", kind="silence", statement=said))
        return found
