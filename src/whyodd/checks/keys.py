"""A column that follows from a key, as a vendor's town does, and the rows that break the rule.

Keys and values are kept as short hashes. A reason spells a value as the table at hand does.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from whyodd.checks.check import (
    CLEAR,
    Check,
    Evidence,
    Expectation,
    Expectations,
    Priority,
    broken_rule,
)
from whyodd.checks.key_reasons import RuleWitnesses, expectations
from whyodd.checks.key_rules import KeyRule
from whyodd.checks.key_search import find_rules
from whyodd.checks.training import Training
from whyodd.columns import Cells, Schema
from whyodd.columns.categories import FEW_LEVELS
from whyodd.context.quantiles import ReferenceQuantiles


@dataclass(frozen=True, eq=False)
class Keys(Check):
    priority = Priority.KEY

    rules: tuple[KeyRule, ...]

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        rules = find_rules(training)
        return cls(rules) if rules else None

    def totals(self, schema: Schema) -> list[RuleWitnesses]:
        return [RuleWitnesses.for_rule(rule) for rule in self.rules if not rule.pair.only_filled]

    def assess(self, cells: Cells) -> Evidence:
        nats, broken, confirmed = np.zeros((3, len(cells.columns), len(cells)), np.float32)
        breaks = [rule.broken(cells) >= 0 for rule in self.rules]
        for rule, is_broken in zip(self.rules, breaks, strict=True):
            key, column, only_filled = rule.pair
            nats[column] = np.maximum(nats[column], rule.nats * is_broken)
            broken[[key, column]] += is_broken
            if not only_filled:
                confirmed[column] += ~is_broken & (rule.groups(cells) >= 0)
        # A wrong cell breaks every rule that it is part of. Where other rules vouch for a value
        # and none for its key, it is the key that is wrong.
        accused, worst = np.zeros(nats.shape, bool), nats.max(0)
        for rule, is_broken in zip(self.rules, breaks, strict=True):
            key, column, _ = rule.pair
            key_is_wrong = (confirmed[column] > 0) & (confirmed[key] == 0)
            accused[key] |= is_broken & key_is_wrong
            accused[column] |= is_broken & ~key_is_wrong
        blame = np.where(accused, worst + broken, (nats > 0) * np.float32(CLEAR))
        return Evidence(blame, broken_rule(nats).signals, conflict=worst / 2)

    def expect(self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles) -> Expectations:
        best: dict[tuple[int, int], tuple[tuple[bool, bool, int], Expectation]] = {}
        broken = [rule.broken(cells) for rule in self.rules]
        for rule, groups in zip(self.rules, broken, strict=True):
            rows = places[(places[:, 0] == rule.pair.column) & (groups[places[:, 1]] >= 0), 1]
            found = expectations(
                rule, RuleWitnesses.for_rule(rule).known_to(cells), cells, groups, rows
            )
            for row, answer in zip(rows.tolist(), found, strict=True):
                merit = (
                    answer.is_sure,
                    answer.suggested is not None,
                    int(rule.agreeing[groups[row]]),
                )
                if (place := (rule.pair.column, row)) not in best or merit > best[place][0]:
                    best[place] = merit, answer
        answers = {place: answer for place, (_, answer) in best.items()}
        # A key may be at fault itself.
        for rule, groups in zip(self.rules, broken, strict=True):
            mismatch = Expectation(given=(rule.pair.column,), kind="mismatch")
            for row in np.flatnonzero(groups >= 0).tolist():
                answers.setdefault((rule.pair.key, row), mismatch)
        return [answers[column, row] for column, row in places.tolist()]

    def accounts_for(self, schema: Schema) -> set[tuple[int, int]]:
        """A key with few levels is left to the network too, which sees it beside other columns."""
        pairs = [rule.pair[:2] for rule in self.rules if not rule.pair.only_filled]
        pairs = [pair for pair in pairs if len(schema.judged[pair[0]].counts) > FEW_LEVELS]
        return {*pairs, *((column, key) for key, column in pairs)}

    def owners(self) -> dict[int, int]:
        """For each column that follows from any key, the key with the most values."""
        rules = sorted(self.rules, key=lambda rule: len(rule.keys))
        return {rule.pair.column: rule.pair.key for rule in rules if len(rule.keys) > FEW_LEVELS}

    def dependencies(self) -> list[tuple[int, int]]:
        return [
            (rule.pair.column, rule.pair.key) for rule in self.rules if not rule.pair.only_filled
        ]
