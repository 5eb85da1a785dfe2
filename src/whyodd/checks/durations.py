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
from whyodd.checks.rules import rule_nats
from whyodd.checks.segments import sample_of
from whyodd.checks.training import Training
from whyodd.columns import Cells, Column, Kind, Schema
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
            step = _tick(training.columns[span.end]) / 3600
            samples[place] = sample_of(training, span.end, hours, step=step, zero=0)
        curves = Curves.fit(len(spans), sort_out(samples, training.trusted))
        return cls(tuple(spans), curves) if spans else None

    def assess(self, cells: Cells) -> Evidence:
        seconds = np.array([_seconds(cells, span.start, span.end) for span in self.spans])
        nats = self.curves((seconds / 3600).astype(np.float32))
        rules, tails = np.zeros((2, *cells.values.shape), np.float32)
        for span, lengths, rare in zip(self.spans, seconds, nats, strict=True):
            broken = span.negative * (lengths < 0) + span.zero * (lengths == 0)
            rules[span.end] = np.maximum(rules[span.end], broken)
            tails[span.end] = np.maximum(tails[span.end], beyond_chance(rare, len(rules)))
        signal = Chance("duration", nats.max(0), len(self.spans))
        return Evidence(np.maximum(rules, tails), (*broken_rule(rules).signals, signal))

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        found: Expectations = [None] * len(places)
        for span in reversed(self.spans):  # so that a column's first span has the last word
            seconds = _seconds(cells, span.start, span.end)[places[:, 1]]
            is_odd = (places[:, 0] == span.end) & ((seconds < span.low) | (seconds > span.high))
            for place in np.flatnonzero(is_odd):
                found[place] = _expectation(span, seconds[place], usual)
        return found

    def accounts_for(self, schema: Schema) -> set[tuple[int, int]]:
        pairs = {(span.start, span.end) for span in self.spans}
        return pairs | {(end, start) for start, end in pairs}

    def dependencies(self) -> list[tuple[int, int]]:
        return [(span.end, span.start) for span in self.spans]


def _expectation(span: Span, seconds: float, usual: ReferenceQuantiles) -> Expectation:
    start, end = usual.columns[span.start].name, usual.columns[span.end].name
    direction = "before" if seconds < 0 else "after"
    relation = f"{duration(abs(seconds))} {direction}" if seconds else "the same as"
    words = " to ".join(dict.fromkeys(map(duration, (span.low, span.high)))) + " later"
    statement = f"{end} is {relation} {start}; expected {words}"
    return Expectation(given=(span.start,), words=words, kind="duration", statement=statement)


def _seconds(cells: Cells, start: int, end: int) -> np.ndarray:
    return cells.readings(end) - cells.readings(start)


def _tick(column: Column) -> float:
    """The seconds between a date column's neighbouring values."""
    return max(getattr(column, "tick", 1), 1)


def _span(training: Training, start: int, end: int) -> Span | None:
    """If the two dates share a period, and one of them nearly always comes later."""
    first, last = (training.cells.readings(column) for column in (start, end))
    known = np.isfinite(last - first)
    seconds, rows = np.sort((last - first)[known]), int(known.sum())
    if rows < 4 * COMMON_ROWS:
        return None
    if np.mean(seconds > 0) < 0.5 or np.mean(seconds < 0) > max(SELDOM, 1 / rows):
        return None
    if np.mean(np.roll(last[known], 1) < first[known]) < 5 * SELDOM:  # in order for any two rows
        return None
    positive = seconds[seconds > 0]
    has_no_short = positive[len(positive) // 20] > 10 * _tick(training.columns[end])
    breaks = np.array([np.sum(seconds < 0), np.sum(seconds == 0) if has_no_short else np.inf])
    most = 0 if training.trusted else max(SELDOM * rows, 1)
    negative, zero = (rule_nats(count, max(rows, 50), most).item() for count in breaks[:, None])
    usual = positive if zero else seconds[seconds >= 0]
    return Span(start, end, usual[len(usual) // 100], usual[-1 - len(usual) // 100], negative, zero)
