"""What to say of a row that breaks a key's rule, and whether it may be mended unseen."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from whyodd.checks.check import Expectation
from whyodd.checks.key_rules import KeyAndColumn, KeyRule
from whyodd.columns import Cells, Column, Kind
from whyodd.columns.hashing import look_up, shortened
from whyodd.columns.keys import folded
from whyodd.columns.misspellings import is_garbled
from whyodd.columns.safe_changes import is_impossible, is_plain_misspelling
from whyodd.thresholds import COMMON_ROWS, HABIT
from whyodd.totals import Total
from whyodd.totals.spellings import Spellings
from whyodd.totals.tallies import Tallies

LEAST_WITNESSES = 3  # rows of the same key that must have a value, before another is mended to it


@dataclass(frozen=True, eq=False)
class Witnesses:
    """What the table at hand says of one rule. Those of several slices add up."""

    spellings: Spellings  # of the usual values
    agreeing: np.ndarray  # for each of the rule's keys, the rows that have its usual value
    dissent: Tallies  # the other values, under their key's place plus one

    def __add__(self, other: Self) -> "Witnesses":
        spellings = self.spellings + other.spellings
        return Witnesses(spellings, self.agreeing + other.agreeing, self.dissent + other.dissent)

    def rows_with(self, group: int, value: int) -> int:
        """How many rows of a key have this value in place of the usual one."""
        return self._dissenting.get((group + 1, value), 0)

    def allow(self, column: Column, group: int, alike: int, typed: str, name: str) -> bool:
        """Whether to mend a garbled cell without review, which `alike` rows of its key have.

        The key's other rows are the second, independent place that a change needs. But people
        seldom make the very same slip, so several alike may be a real change, such as a new name.
        """
        needed = LEAST_WITNESSES * max(alike, 1) ** 2
        if alike > 2 or self.agreeing[group] < needed:
            return False
        return is_plain_misspelling(column, typed, name) or is_impossible(
            column, typed, name.lower(), self._are_digits
        )

    @cached_property
    def _are_digits(self) -> bool:
        return all(name.isdigit() for name in self.spellings.names.values())

    @cached_property
    def _dissenting(self) -> dict[tuple[int, int], int]:
        return {(key, value): rows for key, value, rows in self.dissent.frames[0].rows()}


@dataclass(frozen=True)
class RuleWitnesses(Total[Witnesses]):
    pair: KeyAndColumn
    rule: KeyRule = field(compare=False)  # a model has only one for each pair

    @classmethod
    def for_rule(cls, rule: KeyRule) -> Self:
        return cls(rule.pair, rule)

    def of(self, cells: Cells) -> Witnesses:
        rule, column = self.rule, self.pair.column
        groups = rule.groups(cells)
        agree = rule.agree(cells, groups)
        differ = (groups >= 0) & ~agree
        typed = cells.typed(column).filter(agree) if agree.any() else pl.Series(dtype=pl.String)
        values = cells.keys(column)[differ] if differ.any() else np.zeros(0, np.uint64)
        return Witnesses(
            Spellings.of(rule.usual[groups[agree]], typed),
            np.bincount(groups[agree], minlength=len(rule.keys)),
            Tallies.of([(groups[differ] + 1, values)]),
        )


def expectations(
    rule: KeyRule,
    witnesses: Witnesses | None,
    cells: Cells,
    groups: np.ndarray,
    rows: np.ndarray,
) -> list[Expectation]:
    """For some `rows` that break the rule. `groups` is what `rule.broken` gave."""
    if not len(rows):
        return []
    column, groups = cells.columns[rule.pair.column], groups[rows]
    texts = folded(cells.typed(rule.pair.column).gather(rows)).fill_null("")
    answers = [_answer(rule, witnesses, *row) for row in zip(groups.tolist(), texts, strict=True)]
    if rule.pair.only_filled:
        return answers

    values = cells.keys(rule.pair.column)[rows]
    usual_words = folded(pl.Series([answer.suggested for answer in answers], dtype=pl.String))
    # A value that is usual for another key is a word of its own, however near it is.
    may_be_typo = ~np.isin(shortened(values, rule.value_bits), rule.usual) & (not column.is_number)
    is_level = np.zeros(len(rows), bool)
    if column.is_category:
        is_level = cells.values[rule.pair.column, rows] < len(column.levels)
    for place, (typed, meant) in enumerate(zip(texts, usual_words, strict=True)):
        group = int(groups[place])
        alike = witnesses.rows_with(group, int(values[place])) if witnesses else 1
        if meant and may_be_typo[place] and is_garbled(typed, meant, one_slip=is_level[place]):
            is_sure = witnesses is not None and witnesses.allow(
                column, group, alike, typed, str(answers[place].suggested)
            )
            answers[place] = answers[place]._replace(kind="typo", is_sure=is_sure)
        elif typed and (alike >= COMMON_ROWS or _may_vary(rule, column, group)):
            answers[place] = answers[place]._replace(suggested=None)
    return answers


def _answer(rule: KeyRule, witnesses: Witnesses | None, group: int, typed: str) -> Expectation:
    grounds = f"as in {rule.agreeing[group]:,} of {rule.rows[group]:,} such rows"
    kind = "mismatch" if typed else "blank"
    answer = Expectation(given=(rule.pair.key,), kind=kind, grounds=grounds)
    if rule.pair.only_filled and typed:
        return answer._replace(words="a value other than 0", kind="placeholder")
    if rule.pair.only_filled:
        return answer._replace(words="a value")
    name = _usual_name(rule, witnesses, group)
    return answer._replace(words=name or "the value that it had at fit", suggested=name)


def _usual_name(rule: KeyRule, witnesses: Witnesses | None, group: int) -> str | None:
    """As the table at hand spells it, or else as the model does."""
    if witnesses and (name := witnesses.spellings.names.get(int(rule.usual[group]))):
        return name
    [place] = look_up(rule.named, rule.usual[group : group + 1])
    return rule.names[place] if place >= 0 else None


def _may_vary(rule: KeyRule, column: Column, group: int) -> bool:
    """A number or a yes may change by right, so it takes a large group to suggest another."""
    may_change = column.is_number or column.kind is Kind.BOOLEAN
    return may_change and bool(rule.agreeing[group] < (1 - HABIT / 2) * rule.rows[group])
