"""Finds the rules of the `Keys` check. They are chosen on the sample, and counted over all rows."""

from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
import polars as pl
import scipy

from whyodd.checks.key_reasons import RuleWitnesses, expectations
from whyodd.checks.key_rules import KeyAndColumn, KeyRule
from whyodd.checks.rules import counted_nats
from whyodd.checks.training import STRUCTURE_ROWS, Training
from whyodd.columns import Cells
from whyodd.columns.categories import FEW_LEVELS
from whyodd.columns.hashing import WHOLE, bits_for, shortened
from whyodd.thresholds import COMMON_ROWS, HABIT, PRIVACY_FLOOR, SELDOM
from whyodd.totals import Total
from whyodd.totals.tallies import Tallies

KEYS_A_COLUMN = 3


def find_rules(training: Training) -> tuple[KeyRule, ...]:
    if not (pairs := _candidates(training)):
        return ()
    tallies = training.totals([ValueCounts(pair) for pair in pairs])
    found = (_dependency(training, *both) for both in zip(pairs, tallies, strict=True))
    return _within_budget(list(filter(None, found)))


class _Tried(NamedTuple):
    """A rule, and how it fares in the sample."""

    rule: KeyRule
    is_broken: np.ndarray  # (rows,)
    typos: float  # the share of those breaks

    @classmethod
    def of(cls, rule: KeyRule, cells: Cells) -> Self:
        groups = rule.broken(cells)
        rows = np.flatnonzero(groups >= 0)[:100]
        witnesses = (
            RuleWitnesses.for_rule(rule).of(cells)
            if len(rows) and not rule.pair.only_filled
            else None
        )
        some = expectations(rule, witnesses, cells, groups, rows)
        return cls(
            rule, groups >= 0, sum(answer.kind == "typo" for answer in some) / max(len(some), 1)
        )


def _candidates(training: Training) -> list[KeyAndColumn]:
    """The pairs in which rows that share the key nearly always share the value too."""
    if not training.key_columns:
        return []
    cells, width = training.cells, len(training.columns)
    codes = np.array([training.codes(column) for column in range(len(cells.columns))])
    some = codes[:, :STRUCTURE_ROWS]
    filled = np.array(
        [KeyAndColumn(0, column, True).values(cells) for column in range(width)], np.int32
    )
    lines = np.vstack([codes, filled])
    by_chance = np.mean(lines[:, : some.shape[1] - 1] != lines[:, 1 : some.shape[1]], 1)

    costs: dict[int, list[tuple[float, int]]] = {}
    for key in training.key_columns:
        order = np.argsort(codes[key], kind="stable")
        key_codes = codes[key, order]
        twins = np.flatnonzero((key_codes[1:] == key_codes[:-1]) & (key_codes[1:] > 0))
        twins = twins[:: len(twins) // STRUCTURE_ROWS + 1]
        if len(twins) < 10 * COMMON_ROWS:
            continue
        differ = np.mean(lines[:, order[twins]] != lines[:, order[twins + 1]], 1)
        # Of two keys that a column follows about as well, one that is filled and repeats is better.
        bonus = SELDOM * np.mean(key_codes > 0) * np.mean(key_codes[1:] == key_codes[:-1])
        for line in np.flatnonzero(
            (differ <= np.minimum(0.75 * by_chance, HABIT)) & (by_chance > 0)
        ):
            if line % len(codes) != key:
                costs.setdefault(int(line), []).append((differ[line] - bonus, key))
    pairs = [
        KeyAndColumn(key, line % len(codes), line >= len(codes))
        for line, keys in costs.items()
        for _, key in sorted(keys)[: 1 if line >= len(codes) else KEYS_A_COLUMN]
    ]
    plain = {pair[:2] for pair in pairs if not pair.only_filled}
    return [pair for pair in pairs if not (pair.only_filled and pair[:2] in plain)][:200]


@dataclass(frozen=True)
class ValueCounts(Total[pl.DataFrame]):
    """How often each key has each value."""

    pair: KeyAndColumn

    @property
    def reads(self) -> list[int]:
        return [self.pair.column] if self.pair.only_filled else []

    def of(self, cells: Cells) -> Tallies:
        return Tallies.of([(cells.keys(self.pair.key), self.pair.values(cells))])

    def result(self, merged: Tallies) -> pl.DataFrame:
        return merged.frames[0]


def _dependency(training: Training, pair: KeyAndColumn, tally: pl.DataFrame) -> _Tried | None:
    rows = pl.col("rows")
    groups = (
        tally.sort("key", "rows", "value")
        .group_by("key", maintain_order=True)
        .agg(rows.sum(), usual=pl.col("value").last(), agreeing=rows.last())
        .filter(rows > 3)
        .with_columns(breaks=rows - pl.col("agreeing"))
    )
    tried_rules = len(training.key_columns) * 2 * len(training.schema.judged)
    if not _beats_chance(tally, groups, tried_rules):
        return None
    groups = groups.filter(pl.col("usual") != 0)
    # One row may differ in any group, a few in a small one, and a twentieth of a large one.
    steady = groups.filter(
        pl.col("breaks") <= pl.max_horizontal((rows / 5).clip(1, COMMON_ROWS), rows * HABIT / 2)
    )
    covered, breaks = int(groups["rows"].sum()), int(groups["breaks"].sum())
    if covered < 10 * COMMON_ROWS or steady.is_empty():
        return None

    rule = _rule(training, pair, steady)
    tried = _Tried.of(rule, training.cells)
    before = tried.is_broken.sum()
    if exempt := _exempt(rule, tried.is_broken, training):
        tried = _Tried.of(rule._replace(exempt=exempt), training.cells)
    # Typos say nothing against a rule, so a column may have them in a few percent of its cells.
    unexplained = breaks * (tried.is_broken.sum() / before if before else 1) * (1 - tried.typos)
    # Nor do slips that are strewn over the groups as chance would have it, though a key that has
    # two values now and then breaks its rule as often.
    rate, sizes = breaks / covered, groups["rows"].to_numpy()
    # The variance of the breaks, over the variance that Poisson's law gives them.
    dispersion = np.mean((groups["breaks"].to_numpy() - rate * sizes) ** 2 / sizes) / (rate or 1)
    is_strewn = dispersion < 1.3 and len(groups) > FEW_LEVELS and np.median(sizes) > COMMON_ROWS
    # The key must tell more than the column's commonest value does.
    commonest = tally.group_by("value").agg(rows.sum())["rows"].to_numpy().max()
    others = 1 - commonest / int(tally["rows"].sum())
    most = max(min(SELDOM / 2, others / 3), is_strewn * others * HABIT / 2)
    if unexplained > (0 if training.trusted else most * covered):
        return None
    return tried._replace(rule=tried.rule._replace(nats=counted_nats(unexplained, covered)))


def _beats_chance(tally: pl.DataFrame, groups: pl.DataFrame, tried_rules: int) -> bool:
    """Whether the key tells far more than a guess at the commonest value, beyond doubt.

    Where one level fills 98% of a column, any key seems to have that level as its usual value.
    """
    grouped = tally.join(groups, "key", "semi")
    by_value = grouped.group_by("value").agg(pl.col("rows").sum())["rows"].to_numpy()
    wrong_guesses, breaks = by_value.sum() - by_value.max(initial=0), groups["breaks"].sum()
    chance = scipy.special.pdtr(breaks, wrong_guesses)  # of so few breaks, were the key no help
    return bool(breaks <= wrong_guesses / 2 and chance * tried_rules < SELDOM)


def _rule(training: Training, pair: KeyAndColumn, groups: pl.DataFrame) -> KeyRule:
    """From each steady group's `key`, `usual` value, `agreeing` rows and `rows`."""
    keys, usual, agreeing, rows = (
        groups[name].to_numpy() for name in ("key", "usual", "agreeing", "rows")
    )
    key_bits = bits_for(len(keys))
    value_bits = WHOLE if pair.only_filled else bits_for(len(np.unique(usual)))
    rule = KeyRule(pair, shortened(keys, key_bits), shortened(usual, value_bits), agreeing, rows)
    rule = rule._replace(key_bits=key_bits, value_bits=value_bits)
    # What follows from a person, such as a salary, is as private as the person's name.
    key, column = (training.schema.judged[place] for place in pair[:2])
    if pair.only_filled or key.is_private or key.is_number or column.is_private:
        return rule
    values = groups.group_by("usual").agg(pl.col("agreeing").sum())
    common = values.filter(pl.col("agreeing") >= PRIVACY_FLOOR)["usual"].to_numpy()
    names = dict(sorted(training.names(pair.column, common).items()))
    named = shortened(np.array(list(names), np.uint64), value_bits)
    return rule._replace(named=named, names=tuple(names.values()))


def _within_budget(tried: list[_Tried]) -> tuple[KeyRule, ...]:
    """Where many rules are each broken now and then, they are tendencies.

    Then only rules that typos break stay, and the strictest as far as they flag very few rows.
    """
    if not (tried := sorted(tried, key=lambda trial: -trial.rule.nats)):
        return ()
    rules = [trial.rule for trial in tried]
    by_typos = np.array([trial.typos >= 0.5 for trial in tried])
    broken = np.array([trial.is_broken for trial in tried]) & ~by_typos[:, None]
    shares = np.logical_or.accumulate(broken).mean(1)
    if shares[-1] <= max(SELDOM / 2, 2 * np.mean(broken, 1).max()):
        return tuple(rules)
    return tuple(compress(rules, by_typos | (shares <= SELDOM / 10)))


def _exempt(rule: KeyRule, breaks: np.ndarray, training: Training) -> tuple[tuple[int, int], ...]:
    """The levels, of categories with few, most of whose rows break the rule."""
    found = []
    for place, column in enumerate(training.columns if breaks.sum() >= COMMON_ROWS else ()):
        if place not in rule.pair[:2] and column.is_category and len(column.levels) <= FEW_LEVELS:
            levels = np.nan_to_num(training.cells.values[place], nan=FEW_LEVELS + 1).astype(int)
            broken, sizes = (
                np.bincount(levels, weights)[: len(column.levels)] for weights in (breaks, None)
            )
            found += [
                (place, level)
                for level in np.flatnonzero(
                    (broken >= COMMON_ROWS) & (broken > 0.7 * sizes)
                ).tolist()
            ]
    return tuple(found)
