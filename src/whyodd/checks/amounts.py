"""An amount that is out of line for its own vendor, card or product.

Amounts are compared by their logarithms. A small group's centre and spread are shrunk towards those
of the whole table. How far rows stray from their group is then learned as a column's tails are.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from whyodd.checks.check import (
    Chance,
    Check,
    Evidence,
    Expectation,
    Expectations,
    Priority,
    beyond_chance,
)
from whyodd.checks.segments import sample_of
from whyodd.checks.training import Training
from whyodd.columns import Cells, Kind
from whyodd.columns.hashing import WHOLE, bits_for, look_up, shortened
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.distributions.curves import Curves
from whyodd.distributions.groups import sort_out
from whyodd.thresholds import COMMON_ROWS, HABIT, PRIVACY_FLOOR
from whyodd.totals import Total
from whyodd.totals.tallies import Tallies

LEAST_SPREAD = 0.05  # so that a price list's small changes are no findings
SPREAD_ROWS = 30  # a spread is far harder to measure than a centre: so many rows earn half trust


class AmountByKey(NamedTuple):
    key: int
    column: int
    spread: float  # of the logarithms, within a group
    overall: float  # and in the whole table
    centre: float


class Groups(NamedTuple):
    """Each array has one entry for each key that enough rows had."""

    pair: AmountByKey
    keys: np.ndarray  # sorted
    centres: np.ndarray
    spreads: np.ndarray
    low: np.ndarray  # the logarithms that `within` of the key's `rows` lie between
    high: np.ndarray
    within: np.ndarray
    rows: np.ndarray
    bits: int = WHOLE  # that the keys were shortened to

    def places(self, cells: Cells) -> np.ndarray:
        """Of each row's key among these, or -1."""
        return look_up(self.keys, cells.keys(self.pair.key), self.bits)

    def deviations(self, cells: Cells) -> np.ndarray:
        if not cells.has(self.pair.key):
            return np.full(len(cells), np.nan, np.float32)
        places = self.places(cells)
        offsets = _logs(cells, self.pair.column) - self.centres[places]
        return np.where(places >= 0, offsets / self.spreads[places], np.nan).astype(np.float32)

    def with_one_size(self) -> "Groups":
        """A group with several sizes of amount has no usual one."""
        most = np.maximum((self.rows / 5).clip(1, 2), self.rows * HABIT)
        is_kept = self.rows - self.within <= most
        arrays = {name: getattr(self, name)[is_kept] for name in self._fields[1:-1]}
        return self._replace(**arrays)


@dataclass(frozen=True, eq=False)
class Amounts(Check):
    priority = Priority.SIZE

    groups: tuple[Groups, ...]
    curves: Curves  # of each one's deviations

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        keys = [key for key in training.key_columns if training.codes(key).max() > 2 * COMMON_ROWS]
        keys = [key for key in keys if not training.schema.judged[key].is_number]
        numbers = [p for p, column in enumerate(training.columns) if column.kind is Kind.NUMBER]
        numbers = [p for p in numbers if not training.columns[p].drifts]
        pairs = list(filter(None, (_best_key(training, column, keys) for column in numbers[:20])))
        tallies = training.totals([AmountCounts(pair) for pair in pairs])
        groups = [_groups(*both) for both in zip(pairs, tallies, strict=True)]
        samples, rng = {}, training.rng("amounts")
        groups = [amounts for amounts in groups if len(amounts.with_one_size().keys)]
        # Every group shows how far rows stray: a second price that many goods have is no slip.
        for place, amounts in enumerate(groups):
            # A row is often its own group's median, and a little noise spreads those out.
            noise = rng.normal(0, 0.3, len(training.cells))
            column, deviations = amounts.pair.column, amounts.deviations(training.cells) + noise
            if np.isfinite(deviations).any():
                samples[place] = sample_of(training, column, deviations, least_width=10)
        if not samples:
            return None
        groupings = sort_out(samples, training.trusted)
        curves = Curves.fit(len(groups), groupings)
        return cls(tuple(amounts.with_one_size() for amounts in groups), curves)

    def assess(self, cells: Cells) -> Evidence:
        deviations = np.array([amounts.deviations(cells) for amounts in self.groups])
        nats = self.curves(deviations)
        by_cell = np.zeros_like(cells.values)
        columns = [amounts.pair.column for amounts in self.groups]
        by_cell[columns] = beyond_chance(nats, len(by_cell))
        return Evidence(by_cell, (Chance("amount", nats.max(0), len(self.groups)),))

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        by_column = {amounts.pair.column: amounts for amounts in self.groups}
        groups = {
            c: amounts.places(cells)
            for c, amounts in by_column.items()
            if cells.has(amounts.pair.key)
        }
        found: Expectations = []
        for column, row in places.tolist():
            amounts, group, scale = by_column[column], groups[column][row], usual.columns[column]
            low, high = (
                _rounded(np.exp(ends[group]), way)
                for ends, way in [(amounts.low, np.floor), (amounts.high, np.ceil)]
            )
            ranges = usual.possible(
                column, low / scale.unit + scale.zero, high / scale.unit + scale.zero
            )
            grounds = f"as in {amounts.within[group]:,} of {amounts.rows[group]:,} such rows"
            found.append(Expectation(ranges, (amounts.pair.key,), kind="amount", grounds=grounds))
        return found

    def dependencies(self) -> list[tuple[int, int]]:
        return [(amounts.pair.column, amounts.pair.key) for amounts in self.groups]


def _logs(cells: Cells, column: int) -> np.ndarray:
    """Of the positive amounts, in the user's units; NaN for the rest."""
    scale = cells.columns[column]
    sizes = (cells.values[column].astype(np.float64) - scale.zero) * scale.unit
    return np.log(
        np.where(sizes > max(scale.step / 2, 1e-6 * abs(scale.zero)) * scale.unit, sizes, np.nan)
    )


def _best_key(training: Training, column: int, keys: list[int]) -> AmountByKey | None:
    """The key within whose groups the amounts vary least, if that is clearly less than overall."""
    logs, pairs = _logs(training.cells, column), []
    known = np.flatnonzero(np.isfinite(logs))
    if not keys or len(known) < len(logs) / 2 or len(np.unique(logs[known])) < 6 * COMMON_ROWS:
        return None
    overall = float(np.mean(np.abs(np.diff(logs[known]))))
    for key in keys:
        order = known[np.argsort(training.codes(key)[known], kind="stable")]
        codes = training.codes(key)[order]
        steps = np.abs(np.diff(logs[order]))[(codes[1:] == codes[:-1]) & (codes[1:] > 0)]
        # Where the key fixes the amount outright, that is a rule for `Keys`.
        if (
            len(steps) > 10 * COMMON_ROWS
            and np.mean(steps > 0) > HABIT / 2
            and steps.mean() < 0.7 * overall
        ):
            spread = max(float(np.median(steps)), LEAST_SPREAD)
            pairs.append(
                (
                    steps.mean(),
                    AmountByKey(key, column, spread, overall, float(np.median(logs[known]))),
                )
            )
    return min(pairs)[1] if pairs else None


@dataclass(frozen=True)
class AmountCounts(Total[pl.DataFrame]):
    """How often each key has each size of amount. A bin is a quarter of the spread."""

    pair: AmountByKey

    @property
    def reads(self) -> list[int]:
        return [self.pair.column]

    def of(self, cells: Cells) -> Tallies:
        bins = np.floor(4 * _logs(cells, self.pair.column) / self.pair.spread)
        return Tallies.of([(np.where(np.isnan(bins), 0, cells.keys(self.pair.key)), bins)])

    def result(self, merged: Tallies) -> pl.DataFrame:
        return merged.frames[0]


def _groups(pair: AmountByKey, tally: pl.DataFrame) -> Groups:
    rows, size, width = pl.col("rows"), pl.col("size"), pair.spread / 4

    def median(name: str) -> pl.Expr:
        is_past = rows.sort_by(name).cum_sum() >= rows.sum() / 2
        return pl.col(name).sort().filter(is_past).first().over("key")

    frame = tally.with_columns(size=rows.sum().over("key"), log=(pl.col("value") + 0.5) * width)
    frame = frame.filter(size >= PRIVACY_FLOOR).with_columns(middle=median("log"))
    frame = frame.with_columns(off=(pl.col("log") - pl.col("middle")).abs())
    frame = frame.with_columns(key_spread=1.48 * median("off"))
    # A group counts for its rows, and the whole table for a few more.
    weight = (pair.spread / pair.overall) ** 2
    trust = size / (size + SPREAD_ROWS)
    variance = trust * pl.col("key_spread") ** 2 + (1 - trust) * pair.spread**2
    frame = frame.with_columns(
        centre=(size * pl.col("middle") + weight * pair.centre) / (size + weight),
        spread=(variance * (1 + 1.5 / size)).sqrt().clip(LEAST_SPREAD),
    )
    groups = (
        frame.filter(pl.col("off") <= 3 * pl.col("spread"))
        .group_by("key")
        .agg(
            pl.col("centre", "spread").first().cast(pl.Float32),
            (pl.col("log").min() - width / 2).cast(pl.Float32).alias("low"),
            (pl.col("log").max() + width / 2).cast(pl.Float32).alias("high"),
            rows.sum(),
            size.first(),
        )
    )
    keys, centres, spreads, low, high, within, sizes = map(pl.Series.to_numpy, groups.sort("key"))
    bits = bits_for(len(keys))
    return Groups(pair, shortened(keys, bits), centres, spreads, low, high, within, sizes, bits)


def _rounded(size: float, way: np.ufunc) -> float:
    """To two digits."""
    unit = 10 ** (np.floor(np.log10(size)) - 1)
    return float(way(size / unit) * unit)
