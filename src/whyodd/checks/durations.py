"""Two dates as a duration: an end before its start, a trip of no time, or one that takes years."""

from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple, Self

import numpy as np

from whyodd.checks.check import (
    Chance,
    Check,
    Evidence,
    Expectation,
    Expectations,
    Priority,
    beyond_chance,
    broken_rule,
)
from whyodd.checks.margins import sample_of
from whyodd.checks.rules import rule_nats
from whyodd.checks.training import Training
from whyodd.columns import Cells, Kind, Schema
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.context.spans import duration
from whyodd.distributions.curves import Curves
from whyodd.distributions.groups import sort_out
from whyodd.thresholds import COMMON_ROWS, SELDOM


class Span(NamedTuple):
    start: int
    end: int
    low: float  # the seconds that 98% of the rows take
    high: float
    negative: float  # nats for an end before its start
    zero: float  # and for one at its start


@dataclass(frozen=True, eq=False)
class Durations(Check):
    priority = Priority.ARITHMETIC

    spans: tuple[Span, ...]
    curves: Curves  # of each one's hours

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        dates = [place for place, c in enumerate(training.columns) if c.kind is Kind.DATE][:6]
        spans = list(filter(None, (_span(training, *pair) for pair in permutations(dates, 2))))
        samples = {}
        for place, span in enumerate(spans):
            hours = _seconds(training.cells, span.start, span.end) / 3600
            tick = max(getattr(training.columns[span.end], "tick", 1), 1) / 3600
            samples[place] = sample_of(training, span.end, hours, tick, 0, least_width=0)
        curves = Curves.fit(len(spans), sort_out(samples, training.trusted))
        return cls(tuple(spans), curves) if spans else None

    def assess(self, cells: Cells) -> Evidence:
        seconds = np.array([_seconds(cells, span.start, span.end) for span in self.spans])
        nats = self.curves((seconds / 3600).astype(np.float32))
        rules, tails = np.zeros((2, *cells.values.shape), np.float32)
        for span, own, rare in zip(self.spans, seconds, nats, strict=True):
            rules[span.end] = np.maximum(
                rules[span.end], span.negative * (own < 0) + span.zero * (own == 0)
            )
            tails[span.end] = np.maximum(tails[span.end], beyond_chance(rare, len(rules)))
        signal = Chance("duration", nats.max(0), len(self.spans))
        return Evidence(np.maximum(rules, tails), (*broken_rule(rules).signals, signal))

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        seconds = {span: _seconds(cells, span.start, span.end) for span in self.spans}
        found: Expectations = []
        for column, row in places:
            odd = [
                s
                for s in self.spans
                if s.end == column and (seconds[s][row] < s.low or seconds[s][row] > s.high)
            ]
            found.append(_expectation(odd[0], seconds[odd[0]][row], usual) if odd else None)
        return found

    def accounts_for(self, schema: Schema) -> set[tuple[int, int]]:
        pairs = {(span.start, span.end) for span in self.spans}
        return pairs | {(end, start) for start, end in pairs}

    def dependencies(self) -> list[tuple[int, int]]:
        return [(span.end, span.start) for span in self.spans]


def _expectation(span: Span, seconds: float, usual: ReferenceQuantiles) -> Expectation:
    start, end = usual.columns[span.start].name, usual.columns[span.end].name
    relation = (
        f"{duration(abs(seconds))} {'before' if seconds < 0 else 'after'}"
        if seconds
        else "the same as"
    )
    words = " to ".join(dict.fromkeys(map(duration, (span.low, span.high)))) + " later"
    statement = f"{end} is {relation} {start}; expected {words}"
    return Expectation(given=(span.start,), words=words, kind="duration", statement=statement)


def _seconds(cells: Cells, start: int, end: int) -> np.ndarray:
    return cells.readings(end) - cells.readings(start)


def _span(training: Training, start: int, end: int) -> Span | None:
    """If the two dates share a period, and one of them nearly always comes later."""
    first, last = (training.cells.readings(column) for column in (start, end))
    known = np.isfinite(last - first)
    seconds, rows = np.sort((last - first)[known]), int(known.sum())
    if (
        rows < 4 * COMMON_ROWS
        or np.mean(seconds > 0) < 0.5
        or np.mean(seconds < 0) > max(SELDOM, 1 / rows)
    ):
        return None
    if np.mean(np.roll(last[known], 1) < first[known]) < 5 * SELDOM:  # in order for any two rows
        return None
    positive = seconds[seconds > 0]
    tick = max(getattr(training.columns[end], "tick", 1), 1)
    has_no_short = positive[len(positive) // 20] > 10 * tick
    breaks = np.array([np.sum(seconds < 0), np.sum(seconds == 0) if has_no_short else np.inf])
    most = 0 if training.trusted else max(SELDOM * rows, 1)
    negative, zero = (float(rule_nats(own, max(rows, 50), most)[0]) for own in breaks[:, None])
    usual = positive if zero else seconds[seconds >= 0]
    return Span(start, end, usual[len(usual) // 100], usual[-1 - len(usual) // 100], negative, zero)
