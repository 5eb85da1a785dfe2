"""One rule of the `Keys` check: each key's usual value, and the rows that lack it."""

from typing import NamedTuple

import numpy as np

from whyodd.columns import Cells, State
from whyodd.columns.calendars import DAY
from whyodd.columns.hashing import WHOLE, look_up, shortened
from whyodd.columns.keys import BLANK, reading_keys
from whyodd.columns.moments import DateColumn

_FILLED = np.uint64(1)


class KeyAndColumn(NamedTuple):
    key: int
    column: int
    only_filled: bool  # the key says only that the cell is neither blank nor 0

    def values(self, cells: Cells) -> np.ndarray:
        if not self.only_filled:
            return cells.keys(self.column)
        column, values = cells.columns[self.column], cells.values[self.column]
        slack = min(column.step / 2, 1e-6 * abs(column.zero) + 1e-9)  # what a float32 loses
        is_zero = np.abs(values - column.zero) < slack
        return np.where(is_zero | (cells.states[self.column] == State.MISSING), BLANK, _FILLED)


class KeyRule(NamedTuple):
    """Each array has one entry for each key whose rows nearly all agree."""

    pair: KeyAndColumn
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
