"""A rare level that is a slip for a common one: mistyped, cut short, or in the wrong column."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from whyodd.checks.check import Check, Evidence, Expectation, Expectations, Priority, broken_rule
from whyodd.checks.rules import counted_nats
from whyodd.checks.training import Training
from whyodd.columns import Cells, Column, Schema
from whyodd.columns.categories import FEW_LEVELS, CategoryColumn
from whyodd.columns.hashing import SPARE_BITS, WHOLE, bits_for, look_up, shortened, text_keys
from whyodd.columns.keys import folded, keys_of
from whyodd.columns.misspellings import Speller, bare_letters, is_short_rhyme
from whyodd.columns.safe_changes import is_respelling
from whyodd.columns.spelling import level_key
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.thresholds import COMMON_ROWS, HABIT
from whyodd.totals import Total
from whyodd.totals.spellings import Spellings

_AT_HOME_ANYWHERE = ["unknown", "other", "none", "missing", "various", "mixed", "all", "not known"]


class Companion(NamedTuple):
    """A column that follows from a category, as a country's code does from its name."""

    column: int
    usual: np.ndarray  # the hash of its value for each proper level; 0 where that has none
    bits: int


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """One category's proper levels."""

    column: int
    levels: tuple[str, ...]  # as the column has them, so hashes if it is private
    counts: tuple[int, ...]
    others: np.ndarray  # sorted hashes of levels that are near those, and too frequent to be slips
    nats: float
    bits: int = WHOLE  # the length of those hashes
    companions: tuple[Companion, ...] = ()
    is_open: bool = False  # whether it has so many rare names that some rhyme with a common one
    has_variants: bool = False  # whether it often spells one name in two ways, as US and U.S.

    @cached_property
    def lexicon(self) -> "Lexicon":
        return Lexicon(self.levels)

    def meant(self, lexicon: "Lexicon", cells: Cells, rows: np.ndarray) -> pl.DataFrame:
        """Each `row` among these whose `word` is a slip, with the `level` most likely meant."""
        words = cells.folded(self.column).gather(rows)
        slips = lexicon.speller.corrections(words.drop_nulls().unique())
        slips = slips.filter(look_up(self.others, text_keys(slips["word"]), self.bits) < 0)
        if self.is_open:
            slips = slips.filter(~_are_rhymes(slips, lexicon.words))
        if self.has_variants:  # then one more such spelling is no slip
            slips = slips.filter(~_are_variants(slips, lexicon.words))
        slips = pl.DataFrame({"row": rows, "word": words}).join(slips, "word")
        slips = slips.filter(~self._are_set_apart(cells, *slips.select("row", "level")))
        return slips.sort("level").unique("row", keep="first")

    def _are_set_apart(self, cells: Cells, rows: pl.Series, levels: pl.Series) -> np.ndarray:
        """Iceland is no slip for Ireland where its code is IS, and not IE."""
        agreeing, differing = np.zeros((2, len(rows)))
        for column, usual, bits in self.companions:
            if len(rows) and cells.has(column):
                typed = cells.typed(column).gather(rows)
                values = shortened(keys_of(cells.columns[column], typed), bits)
                wanted = usual[levels.to_numpy()]
                agreeing += (wanted != 0) & (values == wanted)
                differing += (wanted != 0) & (values != 0) & (values != wanted)
        return 3 * differing > agreeing  # a row with one slip may have another


@dataclass(frozen=True, eq=False)
class Lexicon:
    """The names of a vocabulary's levels; None for one that the table at hand does not show."""

    names: Sequence[str | None]

    @cached_property
    def words(self) -> pl.Series:
        return folded(pl.Series(self.names, dtype=pl.String))

    @cached_property
    def speller(self) -> Speller:
        return Speller(self.words)


@dataclass(frozen=True)
class NamesAtHand(Total[Lexicon]):
    """A private vocabulary's levels, as the table at hand spells them."""

    column: int
    levels: tuple[str, ...] = field(compare=False)

    def of(self, cells: Cells) -> Spellings:
        column = cells.columns[self.column]
        if not (isinstance(column, CategoryColumn) and cells.has(self.column)):
            return Spellings.of(np.zeros(0, np.uint64), pl.Series(dtype=pl.String))
        keys = cells.keys(self.column)
        is_known = np.isin(shortened(keys, column.hash_bits), column.level_hashes)
        hashes = keys[is_known] >> np.uint64(WHOLE - column.hash_bits)
        return Spellings.of(hashes, cells.typed(self.column).filter(is_known))

    def result(self, merged: Spellings) -> Lexicon:
        return Lexicon([merged.names.get(int(level[1:], 16)) for level in self.levels])


class Stray(NamedTuple):
    """Levels of one column that have no place in another."""

    column: int
    source: int
    keys: np.ndarray  # sorted
    nats: float


@dataclass(frozen=True, eq=False)
class Typos(Check):
    priority = Priority.SPELLING

    vocabularies: tuple[Vocabulary, ...]
    strays: tuple[Stray, ...]

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        levels = {
            place: _levels(training, column)
            for place, column in enumerate(training.columns)
            if isinstance(column, CategoryColumn) and column.levels and not column.is_address
        }
        levels = {
            p: words for p, words in levels.items() if (words["word"].str.len_chars() > 3).any()
        }
        found = (_vocabulary(training, place, words) for place, words in levels.items())
        public = {p: words for p, words in levels.items() if not training.columns[p].is_private}
        vocabularies, strays = tuple(filter(None, found)), _strays(training, levels, public)
        return cls(vocabularies, strays) if vocabularies or strays else None

    def totals(self, schema: Schema) -> list[NamesAtHand]:
        private = [each for each in self.vocabularies if schema.judged[each.column].is_private]
        return [NamesAtHand(vocabulary.column, vocabulary.levels) for vocabulary in private]

    def assess(self, cells: Cells) -> Evidence:
        nats = np.zeros_like(cells.values)
        for vocabulary in self.vocabularies:
            # Levels are in order of frequency, so only those past the proper ones can be slips.
            first = self._first_doubtful(vocabulary, cells)
            rows = np.flatnonzero(cells.values[vocabulary.column] >= first)
            if len(rows):
                slips = vocabulary.meant(self._lexicon(vocabulary, cells), cells, rows)
                nats[vocabulary.column, slips["row"].to_numpy()] = vocabulary.nats
        for stray in self.strays:
            rows = np.flatnonzero(
                cells.values[stray.column] >= len(cells.columns[stray.column].levels)
            )
            if len(rows):
                keys = text_keys(folded(cells.typed(stray.column).gather(rows)))
                nats[stray.column, rows[look_up(stray.keys, keys) >= 0]] = stray.nats
        return broken_rule(nats)

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        found: dict[tuple[int, int], Expectation] = {}
        for stray in self.strays:
            if len(rows := places[places[:, 0] == stray.column, 1]):
                keys = text_keys(folded(cells.typed(stray.column).gather(rows)))
                grounds = f"as it is a value of {usual.columns[stray.source].name}"
                answer = Expectation(words="another value", kind="misplaced", grounds=grounds)
                for row in rows[look_up(stray.keys, keys) >= 0].tolist():
                    found[stray.column, row] = answer
        for vocabulary in self.vocabularies:
            if len(rows := places[places[:, 0] == vocabulary.column, 1]):
                column, lexicon = cells.columns[vocabulary.column], self._lexicon(vocabulary, cells)
                for row, word, level in vocabulary.meant(lexicon, cells, rows).rows():
                    name = str(lexicon.names[level])
                    found[vocabulary.column, row] = Expectation(
                        words=name,
                        kind="typo",
                        suggested=name,
                        is_sure=is_respelling(column, word, level_key(name)),
                        grounds=f"as in {vocabulary.counts[level]:,} rows",
                    )
        return [found.get((column, row)) for column, row in places.tolist()]

    def _lexicon(self, vocabulary: Vocabulary, cells: Cells) -> Lexicon:
        if not cells.columns[vocabulary.column].is_private:
            return vocabulary.lexicon
        return NamesAtHand(vocabulary.column, vocabulary.levels).known_to(cells) or Lexicon([])

    @staticmethod
    def _first_doubtful(vocabulary: Vocabulary, cells: Cells) -> int:
        named = cells.columns[vocabulary.column].levels
        pairs = enumerate(zip(named, vocabulary.levels, strict=False))
        slips = (code for code, (level, proper) in pairs if level != proper)
        return next(slips, len(vocabulary.levels))


def _are_rhymes(pairs: pl.DataFrame, proper: pl.Series) -> np.ndarray:
    """For each `word`, with its `level` among the `proper` words."""
    both = zip(pairs["word"], proper.gather(pairs["level"]), strict=True)
    return np.array([is_short_rhyme(*pair) for pair in both], bool)


def _are_variants(pairs: pl.DataFrame, proper: pl.Series) -> pl.Series:
    """Whether each `word` has the very letters of its `level`."""
    return bare_letters(pairs["word"]) == bare_letters(proper.gather(pairs["level"]))


def _levels(training: Training, column: Column) -> pl.DataFrame:
    """Every folded `word` of a column with its `rows`, and its `key`."""
    spellings = training.spellings(column.name)
    words = spellings.select("rows", word=folded(spellings["cell"], column.missing)).drop_nulls()
    words = words.group_by("word").sum()
    return words.with_columns(key=text_keys(words["word"]))


def _vocabulary(training: Training, place: int, levels: pl.DataFrame) -> Vocabulary | None:
    """None if this column's levels are near one another by nature, as short codes are."""
    column, rows = training.columns[place], training.profile.rows
    named, counts = folded(pl.Series(training.level_names(place))), np.array(column.counts[:-1])
    near = Speller(named).corrections(levels["word"], of_known=True).join(levels, "word")
    near = near.with_columns(ratio=pl.Series(counts[near["level"].to_numpy()]) / pl.col("rows"))
    # A level that many rows have must be far rarer than its neighbour to be a slip. And people
    # seldom make the very same slip, so it must be rarer still if the column has few others.
    word_rows, ratio = pl.col("rows"), pl.col("ratio")
    stands_alone = 2 * word_rows > word_rows.filter(ratio >= 10).sum()
    times = pl.when(word_rows < COMMON_ROWS).then(4).when(~stands_alone).then(10)
    is_slip = ratio >= times.otherwise(2 * word_rows.clip(0, 50))
    is_rhyme = pl.lit(pl.Series(_are_rhymes(near, named)))
    is_slip &= ~(is_rhyme & stands_alone & (word_rows >= COMMON_ROWS))
    words = near.filter(is_slip & (not training.trusted))["word"].unique().implode()
    proper = ~named.is_in(words).fill_null(False).to_numpy()
    near = near.filter(proper[near["level"].to_numpy()]).unique("word")
    slips, others = (
        near.filter(pl.col("word").is_in(words)),
        near.filter(~pl.col("word").is_in(words)),
    )

    # Two spellings of one name, such as US and U.S., do not show that names lie close together.
    is_variant, is_common = _are_variants(others, named), others["rows"] >= COMMON_ROWS
    crowding = (is_common & ~is_variant).sum() / proper.sum()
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
        np.sort(shortened(others["key"].to_numpy(), bits := bits_for(len(others)))),
        counted_nats(int(slips["rows"].sum()), rows),
        bits,
        _companions(training, place, proper),
        is_open=bool((levels["rows"] < COMMON_ROWS).sum() - len(slips) > FEW_LEVELS),
        has_variants=(is_common & is_variant).any(),
    )


def _companions(training: Training, place: int, proper: np.ndarray) -> tuple[Companion, ...]:
    """The columns in which nearly all rows of a level agree, though those of two levels do not."""
    levels = np.nan_to_num(training.cells.values[place], nan=len(proper)).astype(int)
    rows = np.flatnonzero(np.append(proper, False)[levels])
    rows = rows[np.argsort(levels[rows], kind="stable")]
    is_pair, found = np.diff(levels[rows]) == 0, []
    for column in training.key_columns:
        codes = training.codes(column)[rows]
        differ = np.mean(np.diff(codes)[is_pair] != 0) if is_pair.any() else 1
        by_chance = 1 - np.sum((np.bincount(codes) / max(len(rows), 1)) ** 2)
        if column != place and differ < by_chance / 4:
            tally = pl.DataFrame(
                {"level": levels[rows], "value": training.cells.keys(column)[rows]}
            )
            tally = tally.group_by("level", "value").len()
            tally = tally.filter(pl.col("len") >= (1 - HABIT) * pl.col("len").sum().over("level"))
            usual, bits = np.zeros(len(proper), np.uint64), SPARE_BITS
            usual[tally["level"].to_numpy()] = shortened(tally["value"].to_numpy(), bits)
            found.append(Companion(column, usual[proper], bits))
    return tuple(found)


def _strays(
    training: Training, levels: dict[int, pl.DataFrame], sources: Collection[int]
) -> tuple[Stray, ...]:
    """For pairs of columns that are of different things: they share no common level."""
    is_word = pl.col("word").str.contains(r"\p{L}{3}") & ~pl.col("word").is_in(_AT_HOME_ANYWHERE)
    is_common = pl.col("rows") >= COMMON_ROWS
    closed = {
        p: words
        for p, words in levels.items()
        if len(words) <= 200 and words.filter(is_word).height
    }
    found = []
    for column, ours in list(closed.items())[:20]:
        for source, theirs in list(closed.items())[:20]:
            keys = theirs.filter(is_common & is_word)["key"]
            shared = ours.filter(pl.col("key").is_in(keys.implode()))["rows"]
            one_offs = ours.filter(~is_common).height - len(shared)
            if (
                len(keys)
                and source in sources
                and shared.sum() < COMMON_ROWS * (not training.trusted) + 0.5
                and one_offs <= len(ours) / 2
            ):
                nats = counted_nats(int(shared.sum()), training.profile.rows)
                found.append(Stray(column, source, np.sort(keys.to_numpy()), nats))
    return tuple(found)
