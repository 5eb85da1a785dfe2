"""One rule of the `Keys` check: each key's usual value, and the rows that lack it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from whyodd.checks.check import Expectation
from whyodd.columns import Cells, State
from whyodd.columns.calendars import DAY
from whyodd.columns.keys import BLANK, folded, look_up
from whyodd.columns.misspellings import is_garbled
from whyodd.columns.moments import DateColumn
from whyodd.thresholds import COMMON_ROWS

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


def expectations(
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
