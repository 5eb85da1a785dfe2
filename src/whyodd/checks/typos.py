"""A rare level that is a slip for a common one: mistyped, cut short, or in the wrong column."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from whyodd.checks.check import Check, Evidence, Expectation, broken_rule
from whyodd.checks.rules import counted_nats
from whyodd.checks.training import Training
from whyodd.columns import Cells, Column
from whyodd.columns.keys import folded, look_up, text_keys
from whyodd.columns.misspellings import Speller
from whyodd.context.usual import Usual
from whyodd.thresholds import COMMON_ROWS, HABIT


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """One category's proper levels."""

    column: int
    levels: tuple[str, ...]
    counts: tuple[int, ...]
    others: np.ndarray  # sorted keys of levels that are near those, and too frequent to be slips
    nats: float

    @cached_property
    def speller(self) -> Speller:
        return Speller(folded(pl.Series(self.levels, dtype=pl.String)))

    def meant(self, cells: pl.Series) -> pl.DataFrame:
        """The `word` and the `level` of each slip among folded `cells`. The likeliest first."""
        slips = self.speller.corrections(cells.drop_nulls().unique())
        return slips.filter(look_up(self.others, text_keys(slips["word"])) < 0)


class Stray(NamedTuple):
    """Levels of one column that have no place in another."""

    column: int
    source: int
    keys: np.ndarray  # sorted
    nats: float


@dataclass(frozen=True, eq=False)
class Typos(Check):
    vocabularies: tuple[Vocabulary, ...]
    strays: tuple[Stray, ...]

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        levels = {
            place: _levels(training, column)
            for place, column in enumerate(training.columns)
            if column.levels and any(len(level) > 3 for level in column.levels)
        }
        found = (_vocabulary(training, place, own) for place, own in levels.items())
        vocabularies, strays = tuple(filter(None, found)), _strays(training, levels)
        return cls(vocabularies, strays) if vocabularies or strays else None

    def assess(self, cells: Cells) -> Evidence:
        nats = np.zeros_like(cells.values)
        for own in self.vocabularies:
            # Levels are in order of frequency, so only those past the proper ones can be slips.
            rows = np.flatnonzero(cells.values[own.column] >= self._first_doubtful(own, cells))
            if len(rows):
                words = folded(cells.typed(own.column).gather(rows))
                is_slip = words.is_in(own.meant(words)["word"].implode()).fill_null(False)
                nats[own.column, rows[is_slip.to_numpy()]] = own.nats
        for stray in self.strays:
            rows = np.flatnonzero(
                cells.values[stray.column] >= len(cells.columns[stray.column].levels)
            )
            if len(rows):
                keys = text_keys(folded(cells.typed(stray.column).gather(rows)))
                nats[stray.column, rows[look_up(stray.keys, keys) >= 0]] = stray.nats
        return broken_rule(nats)

    def expect(self, cells: Cells, places: np.ndarray, usual: Usual) -> list[Expectation | None]:
        found: list[Expectation | None] = [None] * len(places)
        for column in np.unique(places[:, 0]).tolist():
            asked = np.flatnonzero(places[:, 0] == column)
            words = folded(cells.typed(column).gather(places[asked, 1]))
            for stray in (stray for stray in self.strays if stray.column == column):
                statement = f"it is a value of {usual.columns[stray.source].name}"
                for place in asked[look_up(stray.keys, text_keys(words)) >= 0]:
                    found[place] = Expectation(
                        words="another value", kind="misplaced", grounds=f"as {statement}"
                    )
            for own in (own for own in self.vocabularies if own.column == column):
                meant = dict(
                    own.meant(words).group_by("word", maintain_order=True).agg("level").rows()
                )
                for place, word in zip(asked, words, strict=True):
                    found[place] = _expectation(own, meant[word]) if word in meant else found[place]
        return found

    @staticmethod
    def _first_doubtful(own: Vocabulary, cells: Cells) -> int:
        named = cells.columns[own.column].levels
        pairs = enumerate(zip(named, own.levels, strict=False))
        return next((code for code, (level, proper) in pairs if level != proper), len(own.levels))


def _expectation(own: Vocabulary, levels: list[int]) -> Expectation:
    level, rows = own.levels[levels[0]], own.counts[levels[0]]
    is_sure = len(levels) == 1 or rows > 20 * own.counts[levels[1]]
    grounds = f"as in {rows:,} rows"
    return Expectation(words=level, kind="typo", suggested=level, is_sure=is_sure, grounds=grounds)


def _levels(training: Training, column: Column) -> pl.DataFrame:
    """Every folded `word` of a column with its `rows`, and its `key`."""
    spellings = training.spellings(column.name)
    words = spellings.select("rows", word=folded(spellings["cell"], column.missing)).drop_nulls()
    words = words.group_by("word").sum()
    return words.with_columns(key=text_keys(words["word"]))


def _vocabulary(training: Training, place: int, levels: pl.DataFrame) -> Vocabulary | None:
    """None if this column's levels are near one another by nature, as short codes are."""
    column, rows = training.columns[place], training.census.rows
    named, counts = folded(pl.Series(column.levels)), np.array(column.counts[:-1])
    near = Speller(named).corrections(levels["word"], of_known=True).join(levels, "word")
    near = near.with_columns(ratio=pl.Series(counts[near["level"].to_numpy()]) / pl.col("rows"))
    # A level that many rows have must be far rarer than its neighbour to be a slip. And people
    # seldom make the very same slip, so it must be rarer still if the column has few others.
    own, ratio = pl.col("rows"), pl.col("ratio")
    stands_alone = 2 * own > own.filter(ratio >= 10).sum()
    times = pl.when(own < COMMON_ROWS).then(4).when(~stands_alone).then(10)
    is_slip = ratio >= times.otherwise(2 * own.clip(0, 50))
    words = near.filter(is_slip & (not training.trusted))["word"].unique().implode()
    proper = ~named.is_in(words).fill_null(False).to_numpy()
    near = near.filter(proper[near["level"].to_numpy()]).unique("word")
    slips, others = (
        near.filter(pl.col("word").is_in(words)),
        near.filter(~pl.col("word").is_in(words)),
    )

    crowding = (others["rows"] >= COMMON_ROWS).sum() / proper.sum()
    by_chance = crowding * (levels["rows"] < COMMON_ROWS).sum()
    if (
        crowding > 3 * HABIT
        or by_chance > len(slips) / 3 + 0.5
        or slips["rows"].sum() > HABIT * rows
    ):
        return None
    return Vocabulary(
        place,
        tuple(np.array(column.levels, object)[proper]),
        tuple(counts[proper].tolist()),
        np.sort(others["key"].to_numpy()),
        counted_nats(int(slips["rows"].sum()), rows),
    )


def _strays(training: Training, levels: dict[int, pl.DataFrame]) -> tuple[Stray, ...]:
    """For pairs of columns that are of different things: they share no common level."""
    is_word = pl.col("word").str.contains(r"\p{L}{3}")
    is_common = pl.col("rows") >= COMMON_ROWS
    closed = {p: own for p, own in levels.items() if len(own) <= 200 and own.filter(is_word).height}
    found = []
    for column, own in list(closed.items())[:20]:
        for source, theirs in list(closed.items())[:20]:
            keys = theirs.filter(is_common & is_word)["key"]
            shared = own.filter(pl.col("key").is_in(keys.implode()))["rows"]
            one_offs = own.filter(~is_common).height - len(shared)
            if (
                len(keys)
                and shared.sum() < COMMON_ROWS * (not training.trusted) + 0.5
                and one_offs <= len(own) / 2
            ):
                nats = counted_nats(int(shared.sum()), training.census.rows)
                found.append(Stray(column, source, np.sort(keys.to_numpy()), nats))
    return tuple(found)
