"""A column that follows from a key, as a vendor's town does, and the rows that break the rule.

Rules are chosen on the sample and counted over the whole table. Keys are kept as hashes.
"""

from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from whyodd.checks.check import CLEAR, Check, Evidence, Expectation, broken_rule
from whyodd.checks.rules import counted_nats
from whyodd.checks.training import STRUCTURE_ROWS, Training
from whyodd.columns import Cells, State
from whyodd.columns.calendars import DAY
from whyodd.columns.categories import FEW_LEVELS
from whyodd.columns.keys import BLANK, folded, look_up
from whyodd.columns.misspellings import is_garbled
from whyodd.columns.quantities import DateColumn
from whyodd.context.tallies import Tallies
from whyodd.context.usual import Usual
from whyodd.thresholds import COMMON_ROWS, HABIT, SELDOM

KEYS_A_COLUMN = 3
_FILLED = np.uint64(1)


class Pair(NamedTuple):
    key: int
    column: int
    only_filled: bool  # the key says only that the cell is neither blank nor 0

    def values(self, cells: Cells) -> np.ndarray:
        if not self.only_filled:
            return cells.keys(self.column)
        own, values = cells.columns[self.column], cells.values[self.column]
        is_zero = np.abs(values - own.zero) < own.step / 2
        return np.where(is_zero | (cells.states[self.column] == State.MISSING), BLANK, _FILLED)


class Dependency(NamedTuple):
    """Each array has one entry for each key whose rows nearly all agree."""

    pair: Pair
    keys: np.ndarray  # sorted
    usual: np.ndarray  # the value that they agree on, as a key too
    agreeing: np.ndarray
    rows: np.ndarray
    named: np.ndarray  # the sorted usual values that enough rows had to be named
    names: tuple[str, ...]
    nats: float = 0.0
    exempt: tuple[tuple[int, int], ...] = ()  # categories and levels whose rows go their own way

    def broken(self, cells: Cells) -> np.ndarray:
        """For each row that breaks the rule, its key's place; -1 for the others."""
        if not (cells.has(self.pair.key) and cells.has(self.pair.column)):
            return np.full(len(cells), -1)
        places = look_up(self.keys, cells.keys(self.pair.key))
        for category, level in self.exempt:
            places[cells.values[category] == level] = -1
        places[self.usual[places] == self.pair.values(cells)] = -1
        column, rows = cells.columns[self.pair.column], np.flatnonzero(places >= 0)
        if isinstance(column, DateColumn) and column.tick < DAY and len(rows) and self.names:
            # The clock may move on while one invoice's lines are entered.
            usual = np.append(column.convert(pl.Series(self.names)).to_numpy(), np.nan)
            usual = usual[look_up(self.named, self.usual[places[rows]])]
            places[rows[np.abs(cells.readings(self.pair.column)[rows] - usual) <= 60]] = -1
        return places


@dataclass(frozen=True, eq=False)
class Keys(Check):
    rules: tuple[Dependency, ...]

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        pairs = _candidates(training)
        needed = {pair.column for pair in pairs if pair.only_filled}
        tallies = training.count(partial(_tally, pairs), needed).frames if pairs else []
        found = (_dependency(training, *both) for both in zip(pairs, tallies, strict=True))
        rules = _within_budget(list(filter(None, found)), training)
        for key, column, only_filled in (rule.pair for rule in rules):
            if not only_filled and training.schema.judged[key].counts[FEW_LEVELS:]:
                training.settled.update([(key, column), (column, key)])  # too many for a network
        return cls(rules) if rules else None

    def assess(self, cells: Cells) -> Evidence:
        nats, broken, kept = np.zeros((3, len(cells.columns), len(cells)), np.float32)
        breaks = [rule.broken(cells) >= 0 for rule in self.rules]
        for rule, own in zip(self.rules, breaks, strict=True):
            key, column, only_filled = rule.pair
            nats[column] = np.maximum(nats[column], rule.nats * own)
            broken[[key, column]] += own
            if not only_filled and cells.has(key) and cells.has(column):
                kept[column] += ~own & (look_up(rule.keys, cells.keys(key)) >= 0)
        # A wrong cell breaks every rule that it is part of. Where other rules vouch for a value
        # and none for its key, it is the key that is wrong.
        accused, worst = np.zeros(nats.shape, bool), nats.max(0)
        for (key, column, _), own in zip((rule.pair for rule in self.rules), breaks, strict=True):
            is_key = (kept[column] > 0) & (kept[key] == 0)
            accused[key] |= own & is_key
            accused[column] |= own & ~is_key
        blame = np.where(accused, worst + broken, (nats > 0) * np.float32(CLEAR))
        return Evidence(blame, broken_rule(nats).signals, conflict=worst / 2)

    def expect(self, cells: Cells, places: np.ndarray, usual: Usual) -> list[Expectation | None]:
        best: dict[tuple[int, int], tuple[tuple[bool, int], Expectation]] = {}
        broken = [rule.broken(cells) for rule in self.rules]
        for rule, groups in zip(self.rules, broken, strict=True):
            rows = places[(places[:, 0] == rule.pair.column) & (groups[places[:, 1]] >= 0), 1]
            for row, answer in zip(rows.tolist(), _expectations(rule, cells, groups, rows), strict=True):
                merit = answer.suggested is not None, int(rule.agreeing[groups[row]])
                if (place := (rule.pair.column, row)) not in best or merit > best[place][0]:
                    best[place] = merit, answer
        answers = {place: answer for place, (_, answer) in best.items()}
        for rule, groups in zip(self.rules, broken, strict=True):  # keys that are at fault themselves
            mismatch = Expectation(given=(rule.pair.column,), kind="mismatch")
            for row in np.flatnonzero(groups >= 0).tolist():
                answers.setdefault((rule.pair.key, row), mismatch)
        return [answers[column, row] for column, row in places.tolist()]

    def owners(self) -> dict[int, int]:
        """For each column that follows from any key, the key with the most values."""
        rules = sorted(self.rules, key=lambda rule: len(rule.keys))
        return {rule.pair.column: rule.pair.key for rule in rules if len(rule.keys) > FEW_LEVELS}

    def dependencies(self) -> list[tuple[int, int]]:
        return [
            (rule.pair.column, rule.pair.key) for rule in self.rules if not rule.pair.only_filled
        ]


def _expectations(
    rule: Dependency, cells: Cells, groups: np.ndarray, rows: np.ndarray
) -> list[Expectation]:
    """For some `rows` that break the rule. `groups` is what `rule.broken` gave."""
    if not len(rows):
        return []
    texts = folded(cells.typed(rule.pair.column).gather(rows)).fill_null("")
    return [
        _expectation(rule, groups[row], cells, row, typed)
        for row, typed in zip(rows.tolist(), texts, strict=True)
    ]


def _expectation(rule: Dependency, group: int, cells: Cells, row: int, typed: str) -> Expectation:
    column, agreeing = cells.columns[rule.pair.column], int(rule.agreeing[group])
    grounds = f"as in {agreeing:,} of {rule.rows[group]:,} such rows"
    answer = Expectation(
        given=(rule.pair.key,), kind="mismatch" if typed else "blank", grounds=grounds
    )
    if rule.pair.only_filled:
        return answer._replace(
            words="a value" + " other than 0" * bool(typed),
            kind="placeholder" if typed else "blank",
        )
    place = look_up(rule.named, rule.usual[group : group + 1])[0]
    if place < 0:
        return answer._replace(words="one and the same value")
    name = rule.names[place]
    # A level that other rows have too is a word of its own, unless it is one key away.
    is_level = column.is_category and cells.values[rule.pair.column, row] < len(column.levels)
    is_typo = not column.is_number and is_garbled(typed, name.lower(), one_slip=is_level)
    # Another number may be a discount, and many rows that differ may be right.
    is_lone = not column.is_number and rule.rows[group] - agreeing <= 2
    is_sure = bool(is_typo or (is_lone and agreeing >= COMMON_ROWS))
    kind = "typo" if is_typo else answer.kind
    return answer._replace(words=name, kind=kind, suggested=name, is_sure=is_sure)


def _candidates(training: Training) -> list[Pair]:
    """The pairs in which rows that share the key nearly always share the value too."""
    if not training.key_columns:
        return []
    cells, width = training.cells, len(training.columns)
    codes = np.array([training.codes(column) for column in range(len(cells.columns))])
    some = codes[:, :STRUCTURE_ROWS]
    filled = np.array([Pair(0, column, True).values(cells) for column in range(width)], np.int32)
    lines = np.vstack([codes, filled])
    by_chance = np.mean(lines[:, : some.shape[1] - 1] != lines[:, 1 : some.shape[1]], 1)

    merits: dict[int, list[tuple[float, int]]] = {}
    for key in training.key_columns:
        order = np.argsort(codes[key], kind="stable")
        own = codes[key, order]
        twins = np.flatnonzero((own[1:] == own[:-1]) & (own[1:] > 0))
        twins = twins[:: len(twins) // STRUCTURE_ROWS + 1]
        if len(twins) < 10 * COMMON_ROWS:
            continue
        differ = np.mean(lines[:, order[twins]] != lines[:, order[twins + 1]], 1)
        for line in np.flatnonzero(
            (differ <= np.minimum(0.75 * by_chance, HABIT)) & (by_chance > 0)
        ):
            if line % len(codes) != key:
                merits.setdefault(int(line), []).append(
                    (differ[line] - SELDOM * np.mean(own > 0) * np.mean(own[1:] == own[:-1]), key)
                )
    pairs = [
        Pair(key, line % len(codes), line >= len(codes))
        for line, keys in merits.items()
        for _, key in sorted(keys)[: 1 if line >= len(codes) else KEYS_A_COLUMN]
    ]
    plain = {pair[:2] for pair in pairs if not pair.only_filled}
    return [pair for pair in pairs if not (pair.only_filled and pair[:2] in plain)][:200]


def _tally(pairs: list[Pair], cells: Cells) -> Tallies:
    return Tallies.of([(cells.keys(pair.key), pair.values(cells)) for pair in pairs])


def _dependency(training: Training, pair: Pair, tally: pl.DataFrame) -> Dependency | None:
    rows = pl.col("rows")
    groups = (
        tally.sort("key", "rows", "value")
        .group_by("key", maintain_order=True)
        .agg(rows.sum(), usual=pl.col("value").last(), agreeing=rows.last())
        .filter(rows > 3, pl.col("usual") != 0)
        .with_columns(breaks=rows - pl.col("agreeing"))
    )
    # One row may differ in any group, a few in a small one, and a twentieth of a large one.
    steady = groups.filter(
        pl.col("breaks") <= pl.max_horizontal((rows / 5).clip(1, COMMON_ROWS), rows * HABIT / 2)
    )
    covered, breaks = int(groups["rows"].sum()), int(groups["breaks"].sum())
    if covered < 10 * COMMON_ROWS or steady.is_empty():
        return None

    common = tally.group_by("value").agg(rows.sum()).filter(rows >= COMMON_ROWS)
    values = common.filter(pl.col("value").is_in(steady["usual"].implode()))["value"].to_numpy()
    names = {} if pair.only_filled else training.names(pair.column, values)
    named = np.array(sorted(names), np.uint64)
    arrays = (steady[name].to_numpy() for name in ("key", "usual", "agreeing", "rows"))
    keys, usual, agreeing, sizes = arrays
    rule = Dependency(
        pair, keys, usual, agreeing, sizes, named, tuple(map(names.__getitem__, named.tolist()))
    )
    before = np.sum(rule.broken(training.cells) >= 0)
    rule = rule._replace(exempt=_exempt(rule, training))

    # Typos say nothing against a rule, so a column may have them in a few percent of its cells.
    share = np.sum(rule.broken(training.cells) >= 0) / before if before else 1
    unexplained = breaks * share * (1 - _share_of_typos(rule, training.cells))
    # Nor do slips that are strewn over the groups as chance would have it, though a key that has
    # two values now and then breaks its rule as often.
    rate, sizes = breaks / covered, groups["rows"].to_numpy()
    clumping = np.mean((groups["breaks"].to_numpy() - rate * sizes) ** 2 / sizes) / (rate or 1)
    is_strewn = clumping < 1.3 and len(groups) > FEW_LEVELS and np.median(sizes) > COMMON_ROWS
    # The key must tell more than the column's commonest value does.
    commonest = tally.group_by("value").agg(rows.sum())["rows"].to_numpy().max()
    others = 1 - commonest / int(tally["rows"].sum())
    most = max(min(SELDOM / 2, others / 3), is_strewn * others * HABIT / 2)
    if unexplained > (0 if training.trusted else most * covered):
        return None
    return rule._replace(nats=counted_nats(unexplained, covered))


def _within_budget(rules: list[Dependency], training: Training) -> tuple[Dependency, ...]:
    """Where many rules are each broken now and then, they are tendencies. The strictest stay."""
    rules, cells = sorted(rules, key=lambda rule: -rule.nats), training.cells
    if not rules:
        return ()
    by_typos = np.array([_share_of_typos(rule, cells) >= 0.5 for rule in rules])
    broken = np.array([rule.broken(cells) >= 0 for rule in rules]) & ~by_typos[:, None]
    shares = np.logical_or.accumulate(broken).mean(1)
    if shares[-1] <= max(SELDOM / 2, 2 * np.mean(broken, 1).max()):
        return tuple(rules)
    return tuple(compress(rules, by_typos | (shares <= SELDOM / 10)))


def _exempt(rule: Dependency, training: Training) -> tuple[tuple[int, int], ...]:
    """The levels, of categories with few, most of whose rows break the rule."""
    breaks, found = rule.broken(training.cells) >= 0, []
    for place, column in enumerate(training.columns if breaks.sum() >= COMMON_ROWS else ()):
        if place not in rule.pair[:2] and column.is_category and len(column.levels) <= FEW_LEVELS:
            levels = np.nan_to_num(training.cells.values[place], nan=FEW_LEVELS + 1).astype(int)
            broken, sizes = (
                np.bincount(levels, own)[: len(column.levels)] for own in (breaks, None)
            )
            found += [
                (place, level)
                for level in np.flatnonzero(
                    (broken >= COMMON_ROWS) & (broken > 0.7 * sizes)
                ).tolist()
            ]
    return tuple(found)


def _share_of_typos(rule: Dependency, cells: Cells) -> float:
    groups = rule.broken(cells)
    kinds = [own.kind for own in _expectations(rule, cells, groups, np.flatnonzero(groups >= 0)[:100])]
    return kinds.count("typo") / max(len(kinds), 1)
