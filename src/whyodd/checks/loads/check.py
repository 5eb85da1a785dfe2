"""What a model keeps of its history, and which loads of a table are compared with what."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from whyodd.checks.check import Check, Evidence
from whyodd.checks.episode import Episode
from whyodd.checks.loads.changes import Change, Share, of_each_period, of_whole_load, shares_of
from whyodd.checks.loads.compare import REMEMBERED
from whyodd.checks.loads.periods import (
    FIRST_BIN,
    LEAST_PERIODS,
    LEAST_ROWS,
    ROWS,
    Periods,
    best_unit,
    period_numbers,
    totals_of,
)
from whyodd.checks.loads.reasons import Reasons
from whyodd.checks.training import STRUCTURE_ROWS, Training
from whyodd.columns import Cells, Schema
from whyodd.columns.calendars import DAY
from whyodd.columns.cells import Context
from whyodd.columns.identifiers import is_running
from whyodd.context.clock import Clock
from whyodd.thresholds import HABIT, PRIVACY_FLOOR
from whyodd.totals import Total
from whyodd.totals.histograms import BinSpellings, ColumnBins, DailyRepeats, Histograms

MOST_COLUMNS = 100  # that are compared
MOST_SEGMENTS = 3  # columns
SEGMENT_CELLS = 2_000_000  # in the table of totals for each segment and day
MANY_PERIODS = 14  # in one load
BLOCKS = 20  # that an undated history is cut into


@dataclass(frozen=True, eq=False)
class Loads(Check):
    judges_rows = False

    clock: Clock | None
    binned: tuple[ColumnBins, ...]
    segments: tuple[ColumnBins, ...]  # the categories that may say where a change lies
    signature: tuple[str, ...]  # the columns in which a row that was loaded twice is the same
    history: Periods
    segment_totals: np.ndarray  # (keys of `Histograms`, totals), of the fitted sample

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        sample, clock = training.sample, training.clock
        if training.is_log or len(sample) < LEAST_PERIODS * LEAST_ROWS:
            return None
        binned = tuple(
            ColumnBins.fit(sample, p) for p in range(min(len(sample.columns), MOST_COLUMNS))
        )
        days = np.floor(clock.times(sample) / DAY) if clock else np.zeros(len(sample))
        if clock:
            binned = tuple(
                ColumnBins(b.place) if _follows_date(b, sample, days) else b for b in binned
            )
        segments = _segments(binned, sample, len(np.unique(days)))
        signature = _signature(sample) if clock else ()
        history = _periods(training, binned, signature) or _blocks(binned, sample)
        history = replace(history, totals=_without_rows(history.totals, binned))

        by_segment = Histograms(columns=binned, segments=segments).of(sample)
        keys = by_segment["key"].to_numpy()
        totals = np.zeros((keys.max() + 1, history.totals.shape[1]))
        totals[keys] = totals_of(by_segment, {})
        return cls(clock, binned, segments, signature, history, _without_rows(totals, binned))

    @property
    def histograms(self) -> Histograms:
        return Histograms(clock=self.clock, columns=self.binned, segments=self.segments)

    def totals(self, schema: Schema) -> Iterator[Total]:
        yield self.histograms
        if self.clock:
            yield DailyRepeats(self.clock, self.signature)
        for bins in self.binned:
            if bins.edges and schema.judged[bins.place].is_category:
                yield BinSpellings(bins)

    def assess(self, cells: Cells) -> Evidence:
        """No one row is to blame for a load."""
        return Evidence()

    def episodes(self, schema: Schema, context: Context) -> list[Episode]:
        if self.histograms not in context.totals:
            return []
        every = context.totals[self.histograms]
        repeats = context.totals[DailyRepeats(self.clock, self.signature)] if self.clock else {}
        is_earlier = (pl.col("last_time") < context.since).fill_null(False)
        earlier, days = every.filter(is_earlier, key=0), every.filter(~is_earlier)
        shares = shares_of(self.binned, schema.judged)
        unit, changes = self._changes(shares, earlier, days.filter(key=0), repeats)
        reasons = Reasons(schema.judged, self.histograms, self.segment_totals, days, context.totals)
        return reasons.episodes(changes, unit)

    def _changes(
        self,
        shares: list[Share],
        earlier: pl.DataFrame,
        days: pl.DataFrame,
        repeats: Mapping[int, int],
    ) -> tuple[str, list[Change]]:
        """In the load's `days`, with the unit of their periods. `earlier` days are only history."""
        history, dated = self.history, days.drop_nulls("window")
        if unit := best_unit(earlier):
            history = Periods.of(earlier, repeats, unit)[-REMEMBERED:]
        totals = totals_of(days, repeats).sum(0)
        if history.unit:
            load = Periods.of(dated, repeats, history.unit)
            is_later = bool(unit) or (len(load) > 0 and _comes_after(dated, history))
        else:
            load, is_later, shares = history[:0], False, shares[1:]  # blocks show no repeats
        changes: list[Change] = []
        is_forgotten = len(history) == REMEMBERED and (load.numbers < history.numbers[0]).any()
        if not is_forgotten:
            changes += of_whole_load(shares, history, load, totals, has_volume=is_later)

        if is_later and len(load) > 1:
            if len(load) < MANY_PERIODS:  # one day's mix says little in a week's load
                shares = [share for share in shares if share.about != "level"]
            changes += of_each_period(shares, history + load, len(history))
        elif not is_later and (unit := best_unit(dated)):
            # The history has these very days, or none. So the table must be its own history.
            changes += of_each_period(shares, Periods.of(dated, repeats, unit), 0)
        return unit or history.unit, changes


def _comes_after(days: pl.DataFrame, history: Periods) -> bool:
    """Whether most of the rows do."""
    is_later = period_numbers(days["window"].to_numpy(), history.unit) > history.numbers[-1]
    return bool(np.average(is_later, weights=days["rows"]) > 0.5)


def _follows_date(bins: ColumnBins, sample: Cells, days: np.ndarray) -> bool:
    """Whether a column, such as the month or a batch's name, has one value for a whole day."""
    if not bins.edges:
        return False
    rows = pl.DataFrame({"day": days, "value": sample.values[bins.place]}).drop_nans()
    neighbours = rows.sort("day", maintain_order=True).select(pl.all().diff() != 0)
    changes = dict(neighbours.group_by("day").mean().rows())  # by whether the day changes too
    return changes.get(False, 1) < HABIT * changes.get(True, 0)


def _segments(binned: tuple[ColumnBins, ...], sample: Cells, days: int) -> tuple[ColumnBins, ...]:
    """The categories whose bins hold nearly all rows, most evenly; as many as memory allows."""

    def largest_share(bins: ColumnBins) -> float:
        counts = sample.columns[bins.place].counts
        is_covered = sum(counts[: len(bins.edges)]) >= (1 - HABIT) * sum(counts)
        return counts[0] / sum(counts) if is_covered else 1

    categories = [b for b in binned if len(b.edges) > 1 and sample.columns[b.place].is_category]
    best = sorted((b for b in categories if largest_share(b) < 1 - HABIT), key=largest_share)
    cells = days * sum(bins.size + 2 for bins in binned) * np.cumsum([bins.size for bins in best])
    return tuple(best[: min(np.sum(cells <= SEGMENT_CELLS), MOST_SEGMENTS)])


def _signature(sample: Cells) -> tuple[str, ...]:
    """A second load of the same rows may give them new running numbers."""

    def counts_rows(place: int) -> bool:
        column = sample.columns[place]
        may_count = not column.is_used or column.drifts
        return may_count and is_running(sample.typed(place).head(STRUCTURE_ROWS))

    return tuple(c.name for place, c in enumerate(sample.columns) if not counts_rows(place))


def _periods(
    training: Training, binned: tuple[ColumnBins, ...], names: tuple[str, ...]
) -> Periods | None:
    """The latest of the whole fitted table, if its dates give enough."""
    if training.clock is None:
        return None
    totals = Histograms(clock=training.clock, columns=binned), DailyRepeats(training.clock, names)
    days, repeats = training.totals(totals)
    days = days.drop_nulls("window")
    unit = best_unit(days)
    return Periods.of(days, repeats, unit)[-REMEMBERED:] if unit else None


def _blocks(binned: tuple[ColumnBins, ...], sample: Cells) -> Periods:
    """Runs of rows stand in for the loads of a history that has no dates, or too few."""
    count = min(BLOCKS, len(sample) // LEAST_ROWS)
    ends = np.linspace(0, len(sample), count + 1).astype(int)
    blocks = [sample.take(slice(*pair)) for pair in pairwise(ends)]
    totals = totals_of(pl.concat(map(Histograms(columns=binned).of, blocks)), {})
    return Periods("", np.arange(count), totals, np.zeros(count))


def _without_rows(totals: np.ndarray, binned: tuple[ColumnBins, ...]) -> np.ndarray:
    """Totals of very few rows or values would give those away, so they are not kept."""
    totals = totals.copy()
    totals[totals[:, ROWS] < PRIVACY_FLOOR, FIRST_BIN:] = 0
    starts = FIRST_BIN + np.cumsum([0, *(bins.size for bins in binned)])
    for column, (start, end) in enumerate(pairwise(starts)):
        totals[totals[:, start + 1 : end].sum(1) < PRIVACY_FLOOR, starts[-1] + column] = 0
    totals[:, -len(binned) :] = 0  # the squares, which only a new load needs
    return totals.astype(np.float32)
