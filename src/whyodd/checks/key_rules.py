"""One rule of the `Keys` check: each key's usual value, and the rows that lack it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from whyodd.checks.check import Expectation
from whyodd.columns import Cells, State
from whyodd.columns.calendars import DAY
from whyodd.columns.hashing import WHOLE, look_up, shortened
from whyodd.columns.keys import BLANK, folded, reading_keys
from whyodd.columns.misspellings import is_garbled, is_plain_misspelling
from whyodd.columns.moments import DateColumn
from whyodd.context.spellings import Spellings

OUTVOTED = 3  # times as many rows of a key must have a word as may lack it, before it is mended
_FILLED = np.uint64(1)


class Pair(NamedTuple):
    key: int
    column: int
    only_filled: bool  # the key says only that the cell is neither blank nor 0

    def values(self, cells: Cells) -> np.ndarray:
        if not self.only_filled:
            return cells.keys(self.column)
        column, values = cells.columns[self.column], cells.values[self.column]
        is_zero = np.abs(values - column.zero) < column.step / 2
        return np.where(is_zero | (cells.states[self.column] == State.MISSING), BLANK, _FILLED)


class Dependency(NamedTuple):
    """Each array has one entry for each key whose rows nearly all agree."""

    pair: Pair
    keys: np.ndarray  # sorted hashes
    usual: np.ndarray  # the hash of the value that they agree on
    agreeing: np.ndarray
    rows: np.ndarray
    # The sorted usual values that may be named without giving anybody away, and their names.
    named: np.ndarray = np.zeros(0, np.uint64)
    names: tuple[str, ...] = ()
    nats: float = 0.0
    exempt: tuple[tuple[int, int], ...] = ()  # categories and levels whose rows go their own way
    key_bits: int = WHOLE  # the lengths of the hashes
    value_bits: int = WHOLE

    def groups(self, cells: Cells) -> np.ndarray:
        """The place (rows,) of each row's key; -1 where the rule has nothing to say."""
        if not (cells.has(self.pair.key) and cells.has(self.pair.column)):
            return np.full(len(cells), -1)
        return look_up(self.keys, cells.keys(self.pair.key), self.key_bits)

    def agree(self, cells: Cells, groups: np.ndarray) -> np.ndarray:
        """Which rows have their group's usual value."""
        if (groups < 0).all():
            return np.zeros(len(cells), bool)
        values = shortened(self.pair.values(cells), self.value_bits)
        return (groups >= 0) & (self.usual[groups] == values)

    def broken(self, cells: Cells) -> np.ndarray:
        """For each row that breaks the rule, its key's place; -1 for the others."""
        groups = self.groups(cells)
        groups[self.agree(cells, groups)] = -1
        for category, level in self.exempt:
            groups[cells.values[category] == level] = -1
        column, rows = cells.columns[self.pair.column], np.flatnonzero(groups >= 0)
        is_timed = isinstance(column, DateColumn) and 0 < column.tick < DAY
        if isinstance(column, DateColumn) and is_timed and len(rows) and not self.pair.only_filled:
            # The clock may move on by a minute while one invoice's lines are entered.
            offsets = np.arange(-60, 61, min(column.tick, 60))[:, None]
            near = reading_keys(column, cells.readings(self.pair.column)[rows] + offsets)
            is_near = (shortened(near, self.value_bits) == self.usual[groups[rows]]).any(0)
            groups[rows[is_near]] = -1
        return groups


@dataclass(frozen=True, eq=False)
class Witnesses:
    """What the table at hand says of one rule. Those of several slices add up."""

    spellings: Spellings  # of the usual values
    agreeing: np.ndarray  # for each of the rule's keys: its rows that have the usual value,
    rows: np.ndarray  # and all its rows

    @classmethod
    def of(cls, rule: Dependency, cells: Cells) -> Self | None:
        if rule.pair.only_filled or not cells.has(rule.pair.column):
            return None
        groups = rule.groups(cells)
        agree = rule.agree(cells, groups)
        return cls(
            Spellings.of(rule.usual[groups[agree]], cells.typed(rule.pair.column).filter(agree)),
            np.bincount(groups[agree], minlength=len(rule.keys)),
            np.bincount(groups[groups >= 0], minlength=len(rule.keys)),
        )

    def __add__(self, other: Self) -> "Witnesses":
        spellings = self.spellings + other.spellings
        return Witnesses(spellings, self.agreeing + other.agreeing, self.rows + other.rows)

    def outvote(self, group: int) -> bool:
        """If they do not, the new value may be a real change, such as a move to another town."""
        return bool(self.agreeing[group] >= OUTVOTED * (self.rows[group] - self.agreeing[group]))


def expectations(
    rule: Dependency,
    witnesses: Witnesses | None,
    cells: Cells,
    groups: np.ndarray,
    rows: np.ndarray,
) -> list[Expectation]:
    """For some `rows` that break the rule. `groups` is what `rule.broken` gave."""
    if not len(rows):
        return []
    column = cells.columns[rule.pair.column]
    texts = folded(cells.typed(rule.pair.column).gather(rows)).fill_null("")
    names = [_usual_name(rule, witnesses, group) for group in groups[rows].tolist()]
    words = folded(pl.Series(names, dtype=pl.String)).fill_null("")
    # A value that is usual for another key is a word of its own, however near it is.
    values = (
        np.zeros(len(rows), np.uint64)
        if rule.pair.only_filled
        else cells.keys(rule.pair.column)[rows]
    )
    is_proper = np.isin(shortened(values, rule.value_bits), rule.usual)

    found = []
    for place, (group, typed, name) in enumerate(zip(groups[rows], texts, names, strict=True)):
        grounds = f"as in {rule.agreeing[group]:,} of {rule.rows[group]:,} such rows"
        answer = Expectation(
            given=(rule.pair.key,), kind="mismatch" if typed else "blank", grounds=grounds
        )
        if rule.pair.only_filled and typed:
            answer = answer._replace(words="a value other than 0", kind="placeholder")
        elif rule.pair.only_filled:
            answer = answer._replace(words="a value")
        elif name is None:
            answer = answer._replace(words="the value that it had at fit")
        else:
            answer = answer._replace(words=name, suggested=name)
            is_level = column.is_category and cells.values[rule.pair.column, rows[place]] < len(
                column.levels
            )
            may_be_typo = not (column.is_number or is_proper[place])
            if may_be_typo and is_garbled(typed, words[place], one_slip=is_level):
                is_outvoted = witnesses is not None and witnesses.outvote(group)
                is_sure = is_outvoted and is_plain_misspelling(column, typed, words[place])
                answer = answer._replace(kind="typo", is_sure=is_sure)
        found.append(answer)
    return found


def _usual_name(rule: Dependency, witnesses: Witnesses | None, group: int) -> str | None:
    """As the table at hand spells it, or else as the model does."""
    if witnesses and (name := witnesses.spellings.names.get(int(rule.usual[group]))):
        return name
    [place] = look_up(rule.named, rule.usual[group : group + 1])
    return rule.names[place] if place >= 0 else None
