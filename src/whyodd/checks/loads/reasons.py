"""Changes as episodes: one for each cause, with counts that a reader can check."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from whyodd.checks.episode import Episode
from whyodd.checks.loads.changes import Change, Share
from whyodd.checks.loads.periods import REPEATS, ROWS, period_start, totals_of
from whyodd.columns import Column
from whyodd.columns.calendars import DAY
from whyodd.columns.hints import listed
from whyodd.columns.quantities import LIMIT
from whyodd.columns.spelling import quote
from whyodd.thresholds import HABIT
from whyodd.totals.histograms import BinSpellings, ColumnBins, Histograms

CLEAR_SCORE = 3.0  # a lesser change is not named beside a greater one
LEAST_MOVE = 0.2  # of the rows that could have come to a level, or left it
MOST_NAMED = 4  # further columns in a reason


@dataclass(frozen=True, eq=False)
class Reasons:
    columns: tuple[Column, ...]
    histograms: Histograms
    segment_totals: np.ndarray  # see `Loads`
    days: pl.DataFrame  # the result of `histograms`
    totals: Mapping[Any, Any]

    def episodes(self, changes: list[Change], unit: str) -> list[Episode]:
        """Each change joins a greater one that has the same cause, or else leads an episode."""
        causes: list[list[Change]] = []
        for change in sorted(filter(self._is_trouble, changes), key=self._precedence):
            group = next((g for g in causes if self._explains(g, change, unit)), None)
            if group is None:
                causes.append([change])
            else:
                group.append(change)
        return [self._episode(group, unit) for group in causes]

    def _is_trouble(self, change: Change) -> bool:
        """Fewer blanks or repeats are good news, and a level may swell a little with the season."""
        share = change.share
        if share is None or share.about == "above":
            return True
        now, usual = share.of(change.totals), share.of(change.earlier)
        if share.about != "level":
            return change.is_rise and (share.about == "blanks" or now - usual >= HABIT)
        if change.is_rise:
            return bool(now - usual >= LEAST_MOVE * (1 - usual))
        is_rest = share.part.stop == share.whole.stop  # then the news is which level has swollen
        return bool(usual - now >= LEAST_MOVE * usual) and not is_rest

    def _precedence(self, change: Change) -> tuple[bool, int, float]:
        """A cause comes before its likely effects: a level that is gone takes its rows with it."""
        rank = ["frozen", "blanks", "mix", "volume", "shift"].index(self._kind(change))
        return change.score < CLEAR_SCORE, rank, -change.score

    def _kind(self, change: Change) -> str:
        share = change.share
        if share is None or share.about == "repeats":
            return "volume"
        if share.about == "blanks":
            return "blanks"
        if share.about == "above":
            mean, variance = self._moments(share, change.totals)
            is_clipped = abs(mean) > LIMIT / 2
            return "frozen" if variance <= 1e-12 * mean**2 and not is_clipped else "shift"
        named = change.totals[share.whole][:-1]
        # Where one level had most rows anyway, the news is that the others are gone.
        was_varied = change.earlier[share.whole].max() < 0.8 * change.earlier[share.whole].sum()
        is_alone = named.max() == change.totals[share.whole].sum()
        return "frozen" if is_alone and was_varied and len(named) > 2 else "mix"

    def _moments(self, share: Share, totals: np.ndarray) -> tuple[float, float]:
        sums = totals[-2 * len(self.histograms.columns) :].reshape(2, -1)[:, share.column]
        mean, mean_square = sums / max(share.counts(totals)[1], 1)
        return mean, mean_square - mean**2

    def _explains(self, group: list[Change], change: Change, unit: str) -> bool:
        lead = group[0]
        starts, ends = zip(*(c.periods or (-np.inf, np.inf) for c in (lead, change)), strict=True)
        if max(starts) > min(ends):
            return False
        if self._kind(lead) == self._kind(change):
            return True
        if change.share is None:
            return self._accounts_for_rows(lead, change)
        if change.share.about == "repeats":  # rows that have lost a column look more alike
            return self._kind(lead) in ("frozen", "blanks")
        if any(other.share and other.share.column == change.share.column for other in group):
            return True
        if lead.share is None:  # the rows that are extra or absent are unlike the rest
            return True
        return lead.share.about == "level" and self._follows_from_mix(lead, change, unit)

    def _accounts_for_rows(self, lead: Change, volume: Change) -> bool:
        """Whether the load would have its usual size, but for the level that `lead` is about."""
        if not lead.share or lead.share.about != "level" or lead.is_rise != volume.is_rise:
            return False
        others, usual_others = (1 - lead.share.of(t) for t in (lead.totals, lead.earlier))
        excess = volume.totals[ROWS] - volume.expected_rows
        rest = volume.totals[ROWS] * others - volume.expected_rows * usual_others
        return bool(abs(rest) < abs(excess) / 2)

    def _follows_from_mix(self, lead: Change, change: Change, unit: str) -> bool:
        """Whether each level has its usual values, so that only their weights have changed."""
        assert lead.share and change.share
        segment = self.histograms.columns[lead.share.column]
        if segment not in self.histograms.segments:  # there is no telling, but it is likely
            return lead.periods == change.periods and self._kind(change) == "shift"
        now, usual = self._by_segment(segment, change, unit)
        part, whole = change.share.counts(now)
        excess = part.sum() - whole.sum() * change.share.of(change.earlier)
        return bool(abs(part.sum() - whole @ change.share.of(usual)) < abs(excess) / 2)

    def _during(self, change: Change, unit: str) -> pl.DataFrame:
        if change.periods is None:
            return self.days
        first, last = change.periods
        start, end = period_start(first, unit) / DAY, period_start(last + 1, unit) / DAY
        return self.days.filter(pl.col("window").is_between(start, end, "left"))

    def _by_segment(self, segment: ColumnBins, change: Change, unit: str) -> np.ndarray:
        """The totals for each bin of a segment's column: during a change, and in the fit."""
        before = self.histograms.segments[: self.histograms.segments.index(segment)]
        first = 1 + sum(bins.size + 1 for bins in before)
        days = self._during(change, unit).filter(
            pl.col("key").is_between(first, first + segment.size)
        )
        both = np.zeros((2, segment.size + 1, len(change.totals)))
        np.add.at(both[0], days["key"].to_numpy() - first, totals_of(days, {}))
        usual = self.segment_totals[first : first + segment.size + 1]
        both[1, : len(usual)] = usual
        return both

    def _episode(self, group: list[Change], unit: str) -> Episode:
        lead, kind = group[0], self._kind(group[0])
        clear = [change for change in group if change.score >= min(CLEAR_SCORE, lead.score)]
        names = [self._column(c.share).name for c in clear if c.share and c.share.column >= 0]
        names = list(dict.fromkeys(names))
        reason = self._statement(lead, kind) + self._where(lead, unit)
        if others := names[:] if kind == "volume" else names[1:]:
            if len(others) > MOST_NAMED:
                others[MOST_NAMED - 1 :] = [f"{len(others) - MOST_NAMED + 1} more columns"]
            reason += f"; {listed(others, 'and')} changed too"
        volume = next((change for change in clear if change.share is None), None)
        if volume and kind != "volume":
            reason += f"; {self._statement(volume, 'volume')}"

        days = self._during(lead, unit).filter(key=0)
        first_row, last_row, start, end = days.select(
            pl.min("first_row"), pl.max("last_row"), pl.min("first_time"), pl.max("last_time")
        ).row(0)
        if not lead.is_rise and kind in ("volume", "mix"):
            first_row = last_row = None
        clock = self.histograms.clock
        if clock and lead.periods and kind == "volume" and not lead.is_rise:
            start = period_start(lead.periods[0], unit)
            end = period_start(lead.periods[1] + 1, unit) - max(clock.tick, 1)
        start, end = (np.nan if time is None else time for time in (start, end))
        score = max(change.score for change in group)
        rows = int(lead.totals[ROWS])
        return Episode(first_row, last_row, start, end, rows, score, names, reason, kind)

    def _column(self, share: Share) -> Column:
        return self.columns[self.histograms.columns[share.column].place]

    def _statement(self, change: Change, kind: str) -> str:
        share, rows = change.share, int(change.totals[ROWS])
        if share is None:
            came = f"{rows:,} row{'s' * (rows != 1)} came" if rows else "no rows came"
            return f"{came}, where about {float(f'{change.expected_rows:.2g}'):,.0f} are usual"
        now, usual = _percent(share.of(change.totals)), _percent(share.of(change.earlier))
        if share.about == "repeats":
            repeats = int(change.totals[REPEATS])
            return f"{repeats:,} of {rows:,} rows have a twin, as if loaded twice; {usual} is usual"
        column, bins = self._column(share), self.histograms.columns[share.column]
        if kind == "blanks":
            return f"blanks in {column.name} rose from {usual} to {now}"
        filled = int(share.counts(change.totals)[1])
        if kind == "frozen":
            if column.is_number:
                value = column.format(self._moments(share, change.totals)[0])
            else:
                value = self._level(bins, 1 + int(change.totals[share.whole].argmax()))
            return f"{column.name} is stuck at {value} in all {filled:,} rows that have one"
        verb = "rose" if change.is_rise else "fell"
        if kind == "mix":
            level = self._level(bins, share.bin)
            return f"the share of rows where {column.name} is {level} {verb} from {usual} to {now}"
        edge = column.format(bins.edges[share.bin - 2])
        words = (
            f"the share of rows where {column.name} is above {edge} {verb} from {usual} to {now}"
        )
        mean, usual_mean = (self._moments(share, t)[0] for t in (change.totals, change.earlier))
        # One huge value can pull a mean the other way.
        if (mean > usual_mean) == change.is_rise and column.format(mean) != column.format(
            usual_mean
        ):
            words += f", and its mean from {column.format(usual_mean)} to {column.format(mean)}"
        return words

    def _level(self, bins: ColumnBins, bin: int) -> str:
        """A private column's level is named only as the table at hand spells it."""
        column, is_rest = self.columns[bins.place], bin == bins.size - 1
        if not (column.is_private or is_rest):
            return column.format(bin - 1)
        spelled = self.totals[BinSpellings(bins)].frame.filter(hash=bin).sort("rows", "cell")
        if not is_rest:
            return quote(spelled["cell"][-1]) if len(spelled) else "one of its usual values"
        is_mostly_one = len(spelled) and spelled["rows"][-1] > spelled["rows"].sum() / 2
        return "a new or rare value" + (
            f" (mostly {quote(spelled['cell'][-1])})" if is_mostly_one else ""
        )

    def _where(self, change: Change, unit: str) -> str:
        """Names the smallest segment that holds nearly all of a change, unless it is most rows."""
        share, found = change.share, {}
        if share is None or share.about == "repeats":
            return ""
        alike = [share]
        if share.about == "above":  # only the segment with the largest values crosses a high edge
            alike = [share._replace(part=share.whole[edge:]) for edge in range(1, len(share.whole))]
        for segment in self.histograms.segments:
            if segment == self.histograms.columns[share.column]:
                continue
            now, usual = self._by_segment(segment, change, unit)
            whole = share.counts(now)[1]
            excess = whole * sum(each.of(now) - each.of(usual) for each in alike)
            excess *= 1 if change.is_rise else -1
            best = 1 + int(excess[1 : segment.size - 1].argmax())
            rest = excess.sum() - excess[best]
            if abs(rest) < 0.15 * excess[best] and whole[best] < 0.75 * whole.sum():
                extent = "all" if abs(rest) < 0.05 * excess[best] else "nearly all"
                name = self.columns[segment.place].name
                found[whole[best]] = f", {extent} where {name} is {self._level(segment, best)}"
        return found[min(found)] if found else ""


def _percent(share: np.ndarray) -> str:
    """Never rounded to none or to all."""
    percent = 100 * float(share)
    if 0 < percent < 1:
        return f"{percent:.1g}%" if percent >= 0.01 else "under 0.01%"
    return f"{min(percent, 99) if percent < 100 else 100:.0f}%"
